//! What can be made to go wrong.

use serde::{Deserialize, Serialize};

/// A fault, for [`Simulator::inject`](crate::Simulator::inject) or a world file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Fault {
    /// Position messages stop. The autopilot itself still knows where it is.
    PositionStale { seconds: f64 },
    /// The local position is reported as NaN. The autopilot itself still knows where it is.
    PositionNan { seconds: f64 },
    /// An estimator reset: the estimate jumps, the body does not, and setpoints
    /// from outside stay uncorrected.
    PositionJump { by: [f64; 3] },
    /// The autopilot loses its horizontal position, and its own failsafe acts.
    EstimatorFailure { seconds: f64 },
    /// Nothing crosses the link either way.
    LinkLoss { seconds: f64 },
    /// Both ways, from now on. `loss` and `duplicate` are chances per datagram.
    /// Each datagram takes `delay_s` plus up to `jitter_s`, so jitter reorders.
    LinkNoise {
        #[serde(default)]
        loss: f64,
        #[serde(default)]
        duplicate: f64,
        #[serde(default)]
        delay_s: f64,
        #[serde(default)]
        jitter_s: f64,
    },
    /// Both ways, from now on: the chance that a datagram is cut or has a byte changed.
    Garble { probability: f64 },
    /// The pilot's transmitter goes out of range.
    TransmitterLoss { seconds: f64 },
    /// The ground station that shares the link falls silent.
    GroundStationLoss { seconds: f64 },
    /// Sets the charge, which drains from there.
    Battery { percent: f64 },
    /// The battery monitor stops giving readings.
    BatteryUnknown,
    /// Carries an airborne aircraft off, overpowering its controller.
    Push {
        velocity_m_s: [f64; 3],
        seconds: f64,
    },
    /// The aircraft can neither move nor turn.
    Stuck { seconds: f64 },
    /// The pilot switches to POSCTL or LOITER, with centred sticks.
    PilotTakeover,
    /// A pre-arm check fails with this text from now on. An empty text clears it.
    RefuseArming { text: String },
    /// The autopilot restarts. In the air, the aircraft falls.
    Reboot,
    /// The firmware no longer answers for this parameter.
    MissingParameter { name: String },
    /// In OFFBOARD or GUIDED, the aircraft keeps its present velocity whatever it is sent.
    IgnoreSetpoints { seconds: f64 },
    /// The camera sends no new frames.
    CameraStale { seconds: f64 },
    /// A ground robot's laser sends no scans.
    ScanStale { seconds: f64 },
    /// The arm's joint states stop. The arm still obeys.
    JointsStale { seconds: f64 },
    /// A ground robot's emergency stop is held down, which cuts its motors.
    EmergencyStop { seconds: f64 },
    /// Whatever the gripper holds, or next lifts, falls out of it.
    Slip,
}

impl Fault {
    /// As a world file spells it.
    pub fn kind(&self) -> String {
        let written = serde_json::json!(self);
        written["kind"].as_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn can_strike_an_aircraft(&self) -> bool {
        !matches!(
            self,
            Self::ScanStale { .. }
                | Self::JointsStale { .. }
                | Self::EmergencyStop { .. }
                | Self::Slip
        )
    }
}

/// A fault that strikes at a simulated time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduledFault {
    pub at_s: f64,
    #[serde(flatten)]
    pub fault: Fault,
}

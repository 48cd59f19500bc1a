//! The only thing that a driver accepts.

use crate::Pose;
use crate::ground::{ArmIntent, BaseIntent, GroundIntent};

/// What a driver must bring about. Only the gate can make one:
///
/// ```compile_fail
/// use leo_robot::gate::{Command, Intent};
/// let forged = Command::for_aircraft(Intent::Land);
/// ```
#[derive(Debug, PartialEq)]
pub struct Command {
    aircraft: Intent,
    ground: GroundIntent,
}

impl Command {
    /// Sending nothing is always allowed.
    pub const SILENT: Self = Self {
        aircraft: Intent::Silent,
        ground: GroundIntent {
            base: BaseIntent::Silent,
            arm: ArmIntent::Silent,
        },
    };

    pub(super) fn for_aircraft(aircraft: Intent) -> Self {
        Self {
            aircraft,
            ..Self::SILENT
        }
    }

    pub(super) fn for_ground(ground: GroundIntent) -> Self {
        Self {
            ground,
            ..Self::SILENT
        }
    }

    /// For an aircraft.
    pub fn intent(&self) -> Intent {
        self.aircraft
    }

    pub fn ground(&self) -> GroundIntent {
        self.ground
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// No command and no setpoint.
    Silent,
    /// Arm, and lift off. No other intent arms.
    TakeOff { ground: Pose, climb_m: f64 },
    /// Go to this pose and stay. It is never further than a second's flight away, so a robot
    /// that hears no more comes to rest on the cleared path.
    Track(Pose),
    /// Come to rest, wherever that is. While we cannot see the estimate it may be reset, and a
    /// position that we kept asking for would then be somewhere else.
    Brake,
    /// Stay at this pose and let go of the payload.
    Release(Pose),
    /// Land here and disarm.
    Land,
    /// The autopilot's own return, which knows none of our limits.
    AutopilotReturn,
}

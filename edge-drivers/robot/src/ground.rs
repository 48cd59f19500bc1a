//! What a ground robot's driver reports and what it is told.

use glam::DVec2;
use leo_arm::Joints;

use crate::{Pose, RobotTime};

/// In the robot's own frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Velocity {
    pub forward_m_s: f64,
    pub left_m_s: f64,
    pub yaw_deg_s: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GroundIntent {
    pub base: BaseIntent,
    pub arm: ArmIntent,
}

/// Any intent but [`BaseIntent::Navigate`] cancels the goal that one began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BaseIntent {
    /// Send nothing.
    #[default]
    Silent,
    /// Zero is a stop, and never makes a robot get up.
    Velocity(Velocity),
    /// Have Nav2 drive there. Confirmed once it reports success.
    Navigate(Pose),
    /// Get up, ready to walk. Confirmed once telemetry shows it.
    Stand,
    LieDown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ArmIntent {
    /// Send nothing.
    #[default]
    Silent,
    /// A straight line in joint space, from rest to rest. The gate judges the arrival.
    Move {
        to: Joints,
        seconds: f64,
    },
    /// Hold the joints where they are, and leave the grip as it is.
    Freeze,
    /// The gate judges these two by [`ArmState::opening`].
    Open,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posture {
    /// Ready to walk.
    Standing,
    /// Getting up or down, or up with its joints locked.
    Between,
    Lying,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArmState {
    /// When the older of the arm's and the gripper's readings was true.
    pub at: RobotTime,
    pub joints: Joints,
    /// From 0, shut, to 1, wide open.
    pub opening: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GroundTelemetry {
    pub yaw_rate_deg_s: f64,
    /// Absent for a robot that does not report one.
    pub posture: Option<Posture>,
    /// The last reading, however old.
    pub arm: Option<ArmState>,
    /// A goal has been sent to Nav2, and is not known to have ended.
    pub navigating: bool,
    /// Why the base cannot be commanded, such as that nothing subscribes to its topic.
    pub base_fault: Option<&'static str>,
    /// The same for the arm and its gripper, with readings that are absent or stale.
    pub arm_fault: Option<&'static str>,
    /// Names the configured laser, while its scans are absent, stale or cannot be placed.
    pub scan_fault: Option<&'static str>,
}

/// One sweep of a range sensor, flattened onto the world's floor.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scan {
    pub origin: DVec2,
    /// Nothing nearer than this could have been seen.
    pub blind_m: f64,
    /// Where rays ended on something.
    pub hits: Vec<DVec2>,
    /// How far the rays that met nothing reached.
    pub misses: Vec<DVec2>,
}

impl Velocity {
    pub const ZERO: Self = Self {
        forward_m_s: 0.0,
        left_m_s: 0.0,
        yaw_deg_s: 0.0,
    };
}

impl ArmState {
    pub fn is_wide_open(&self) -> bool {
        self.opening >= 0.95
    }

    /// Fingers that were told to close have met something.
    pub fn is_gripping(&self) -> bool {
        self.opening > 0.04 && !self.is_wide_open()
    }
}

//! Which faults can strike a ground robot, and which are in force.

use leo_sim::{Fault, GroundRobot, GroundSetup, ScheduledFault};

use crate::{GroundSimError, nodes::Now, physics::Body};

/// How long a person who takes over holds the stick forward, and how far.
const STICK_HELD_S: f64 = 1.0;
const STICK_FORWARD: f32 = 0.6;

/// The simulated time at which a passing fault ends.
#[derive(Clone, Copy, Default)]
pub(crate) struct Until(f64);

impl Until {
    pub fn holds(self, now: Now) -> bool {
        now.seconds() < self.0
    }
}

#[derive(Default)]
pub(crate) struct Faults {
    /// Latest first.
    schedule: Vec<ScheduledFault>,
    pub link_loss: Until,
    pub odometry_stale: Until,
    pub scan_stale: Until,
    pub joints_stale: Until,
    pub camera_stale: Until,
    pub stuck: Until,
    pub emergency_stop: Until,
    pub ignore_setpoints: Until,
    stick_held: Option<Until>,
}

pub(crate) fn check(
    fault: &Fault,
    robot: GroundRobot,
    setup: &GroundSetup,
) -> Result<(), GroundSimError> {
    let why = match fault {
        Fault::ScanStale { .. } if !setup.laser => "it has no laser in this world",
        Fault::JointsStale { .. } | Fault::Slip if robot == GroundRobot::Dog => "it has no arm",
        Fault::PositionJump { by: [_, _, z] } if *z != 0.0 => "its odometry cannot jump in z",
        Fault::LinkLoss { .. }
        | Fault::PositionStale { .. }
        | Fault::PositionJump { .. }
        | Fault::ScanStale { .. }
        | Fault::JointsStale { .. }
        | Fault::CameraStale { .. }
        | Fault::Stuck { .. }
        | Fault::EmergencyStop { .. }
        | Fault::IgnoreSetpoints { .. }
        | Fault::PilotTakeover
        | Fault::Battery { .. }
        | Fault::BatteryUnknown
        | Fault::Slip => return Ok(()),
        _ => "it is for the aircraft",
    };
    let kind = fault.kind();
    Err(GroundSimError::Fault { kind, robot, why })
}

impl Faults {
    pub fn scheduled(mut schedule: Vec<ScheduledFault>) -> Self {
        schedule.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
        schedule.reverse();
        Self {
            schedule,
            ..Self::default()
        }
    }

    pub fn strike_due(&mut self, now: Now, body: &mut Body) {
        while let Some(due) = self.schedule.pop_if(|next| next.at_s <= now.seconds()) {
            self.strike(&due.fault, now, body);
        }
    }

    /// For a fault that has passed [`check`].
    pub fn strike(&mut self, fault: &Fault, now: Now, body: &mut Body) {
        let after = |seconds| Until(now.seconds() + seconds);
        match *fault {
            Fault::LinkLoss { seconds } => self.link_loss = after(seconds),
            Fault::PositionStale { seconds } => self.odometry_stale = after(seconds),
            Fault::ScanStale { seconds } => self.scan_stale = after(seconds),
            Fault::JointsStale { seconds } => self.joints_stale = after(seconds),
            Fault::CameraStale { seconds } => self.camera_stale = after(seconds),
            Fault::Stuck { seconds } => self.stuck = after(seconds),
            Fault::EmergencyStop { seconds } => self.emergency_stop = after(seconds),
            Fault::IgnoreSetpoints { seconds } => self.ignore_setpoints = after(seconds),
            Fault::PilotTakeover => self.stick_held = Some(after(STICK_HELD_S)),
            Fault::PositionJump { by: [x, y, _] } => {
                body.base.odometry.position += glam::DVec2::new(x, y);
            }
            Fault::Battery { percent } => body.battery.percent = percent,
            Fault::BatteryUnknown => body.battery.is_monitored = false,
            Fault::Slip => body
                .arm
                .iter_mut()
                .for_each(|arm| arm.hand.will_slip = true),
            _ => {}
        }
    }

    /// How far forward the joystick is, once somebody has picked it up.
    pub fn stick(&self, now: Now) -> Option<f32> {
        let held = self.stick_held?;
        Some(if held.holds(now) { STICK_FORWARD } else { 0.0 })
    }
}

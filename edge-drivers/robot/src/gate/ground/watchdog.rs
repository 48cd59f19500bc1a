//! Finds out whether the base stops by itself when commands cease, as they would if leo died.

use std::time::Duration;

use super::drive::{StepState, Tick};
use crate::ground::{BaseIntent, Velocity};
use crate::{Failure, RobotTime};

/// A turn on the spot, as that goes nowhere if the base does not stop.
const TURN_DEG_S: f64 = 25.0;
pub(super) const SLOWEST_TURN_DEG_S: f64 = 10.0;
/// Time enough for a dog to get up, too.
const TURNS_WITHIN: Duration = Duration::from_secs(15);
const STEADY_FOR: Duration = Duration::from_secs(1);
const STOPS_WITHIN: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct WatchdogCheck {
    turning_since: Option<RobotTime>,
    silent_since: Option<RobotTime>,
}

impl WatchdogCheck {
    pub fn advance(&mut self, tick: &Tick) -> (BaseIntent, StepState) {
        let Some(silent_since) = self.silent_since else {
            let yaw_deg_s = TURN_DEG_S.min(tick.gate.limits.turn_deg_s);
            let is_turning = tick.telemetry.ground.yaw_rate_deg_s > SLOWEST_TURN_DEG_S * 0.8;
            self.turning_since = is_turning.then(|| self.turning_since.unwrap_or(tick.now));
            if self
                .turning_since
                .is_some_and(|since| tick.now - since >= STEADY_FOR)
            {
                self.silent_since = Some(tick.now);
            }
            if self.silent_since.is_none() && tick.now - tick.began_at >= TURNS_WITHIN {
                let reason = "the odometry does not show the base turning left as it is told to.";
                return (
                    BaseIntent::Silent,
                    StepState::GivenUp(Failure::Aborted(reason.into())),
                );
            }
            let turn = Velocity {
                yaw_deg_s,
                ..Velocity::default()
            };
            return (BaseIntent::Velocity(turn), StepState::Underway);
        };
        let state = if tick.is_at_rest() {
            StepState::Done
        } else if tick.now - silent_since < STOPS_WITHIN {
            StepState::Underway
        } else {
            StepState::GivenUp(Failure::Aborted(format!(
                "the base was still turning {STOPS_WITHIN:?} after its last command, so it would \
                 drive on if leo died. Give its controller a time-out, such as cmd_vel_timeout."
            )))
        };
        (BaseIntent::Silent, state)
    }
}

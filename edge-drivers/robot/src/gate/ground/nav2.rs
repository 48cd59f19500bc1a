//! Watches Nav2 drive. It keeps clear of things by its own map, and knows none of our limits.

use std::time::Duration;

use glam::DVec2;

use super::drive::{StepState, Tick};
use crate::{Failure, Pose, RobotTime};

/// Twice Nav2's default tolerance.
const ARRIVED_M: f64 = 0.5;
const SPEEDING_SHARE: f64 = 1.2;
const SPEEDING_PATIENCE: Duration = Duration::from_millis(500);
/// How far the robot may go on a plan that we have not seen.
const UNPLANNED_M: f64 = 0.3;
/// From cancelling a goal until the robot is at rest.
const CANCEL_S: f64 = 1.0;

#[derive(Debug)]
pub(super) struct Nav2Watch {
    pub to: Pose,
    start: DVec2,
    plan: Option<Vec<DVec2>>,
    speeding_since: Option<RobotTime>,
}

impl Nav2Watch {
    pub fn new(from: Pose, to: Pose) -> Self {
        Self {
            to,
            start: from.position.truncate(),
            plan: None,
            speeding_since: None,
        }
    }

    pub fn note_plan(&mut self, plan: Vec<DVec2>) {
        self.plan = Some(plan);
    }

    pub fn plan(&self) -> &[DVec2] {
        self.plan.as_deref().unwrap_or_default()
    }

    pub fn advance(&mut self, tick: &Tick, has_succeeded: bool) -> StepState {
        let left_m = tick.here().distance(self.to.position.truncate());
        match self.check(tick) {
            Err(reason) => StepState::GivenUp(Failure::Aborted(reason)),
            Ok(()) if !has_succeeded => StepState::Underway,
            Ok(()) if left_m <= ARRIVED_M => StepState::Done,
            Ok(()) => StepState::GivenUp(Failure::Aborted(format!(
                "Nav2 reports success, but the robot is {left_m:.1} m from the goal. Check that \
                 both use the same frame."
            ))),
        }
    }

    fn check(&mut self, tick: &Tick) -> Result<(), String> {
        let (here, velocity_m_s) = (tick.here(), tick.fix.velocity_m_s.truncate());
        let limit_m_s = tick.gate.limits.speed_m_s;
        let is_speeding = velocity_m_s.length() > limit_m_s * SPEEDING_SHARE;
        self.speeding_since = is_speeding.then(|| self.speeding_since.unwrap_or(tick.now));
        if self
            .speeding_since
            .is_some_and(|since| tick.now - since >= SPEEDING_PATIENCE)
        {
            return Err(format!(
                "Nav2 drives at {:.1} m/s, and the limit is {limit_m_s} m/s. Lower its top speed.",
                velocity_m_s.length()
            ));
        }
        let terrain = tick.terrain().without_things().leaving(here, 0.0);
        let left_m = here.distance(self.to.position.truncate());
        let ahead = here + (velocity_m_s * CANCEL_S).clamp_length_max(left_m.min(limit_m_s * 2.0));
        if !tick.is_at_rest() {
            terrain
                .check_path(here, [ahead])
                .map_err(|reason| format!("Nav2 was stopped, as {reason}"))?;
        }
        let Some(plan) = &mut self.plan else {
            return match here.distance(self.start) <= UNPLANNED_M {
                true => Ok(()),
                false => Err(
                    "Nav2 drives, but its plan does not arrive, so it cannot be \
                              checked. Check the plan's topic."
                        .into(),
                ),
            };
        };
        // Only the points that are passed are dropped: a plan may double back on itself.
        let is_passed = |pair: &&[DVec2]| pair[1].distance(here) < pair[0].distance(here);
        let passed = plan.windows(2).take_while(is_passed).count();
        plan.drain(..passed);
        let strict = tick.terrain().without_things();
        let mut rest = plan
            .iter()
            .copied()
            .skip_while(|&point| point.distance(here) <= ARRIVED_M && !strict.allows(point));
        let checked = match rest.next() {
            Some(first) => terrain
                .check_point(first)
                .and_then(|()| terrain.check_path(first, rest)),
            None => Ok(()),
        };
        checked.map_err(|reason| format!("Nav2's path was refused, as {reason}"))
    }
}

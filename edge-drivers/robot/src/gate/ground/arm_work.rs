//! One step of the arm or its gripper, judged by their readings.

use std::time::Duration;

use leo_arm::{ArmStep, Joints};

use super::drive::{StepState, Tick};
use crate::ground::{ArmIntent, ArmState};
use crate::{Failure, RobotTime};

/// Radians, or metres for a sliding joint.
const ARRIVED: f64 = 0.01;
/// A loaded arm sags.
const NEAR_ENOUGH: f64 = 0.05;
const NEAR_ENOUGH_AFTER_S: f64 = 1.0;
const STUCK_AFTER_S: f64 = 3.0;
/// A share of the gripper's stroke.
const FINGERS_MOVED: f64 = 0.01;
const FINGERS_STILL_FOR: Duration = Duration::from_millis(500);
/// Fingers that have not begun to move by now never will.
const FINGERS_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct ArmWork {
    step: ArmStep,
    began: Option<(RobotTime, ArmState)>,
    /// The opening, and when it was first read.
    fingers: Option<(f64, RobotTime)>,
}

impl ArmWork {
    pub fn new(step: ArmStep) -> Self {
        Self {
            step,
            began: None,
            fingers: None,
        }
    }

    pub fn advance(&mut self, tick: &Tick) -> Result<(ArmIntent, StepState), String> {
        let (_, state) = tick.gate.arm_and_state(tick.telemetry)?;
        let began = *self.began.get_or_insert((tick.now, state));
        Ok(match self.step {
            ArmStep::Move(_) if tick.gate.ground.has_lost_grip => {
                return Err("what the gripper held has slipped out.".into());
            }
            ArmStep::Move(to) => return swing(tick, to, began),
            ArmStep::Open => match self.settled(state, began) {
                _ if state.is_wide_open() => (ArmIntent::Open, StepState::Done),
                true => return Err("the gripper does not open.".into()),
                false => (ArmIntent::Open, StepState::Underway),
            },
            ArmStep::Close => match self.settled(state, began) {
                false => (ArmIntent::Close, StepState::Underway),
                true if state.is_gripping() => (ArmIntent::Close, StepState::Done),
                true if state.is_wide_open() => return Err("the gripper does not close.".into()),
                true => return Err("the gripper closed on air.".into()),
            },
        })
    }

    fn settled(&mut self, state: ArmState, (began_at, first): (RobotTime, ArmState)) -> bool {
        let is_unmoved = |opening: f64| (opening - state.opening).abs() < FINGERS_MOVED;
        let unmoved = self.fingers.filter(|(opening, _)| is_unmoved(*opening));
        let (_, since) = *self
            .fingers
            .insert(unmoved.unwrap_or((state.opening, state.at)));
        match is_unmoved(first.opening) {
            true => state.at.saturating_sub(began_at) >= FINGERS_PATIENCE,
            false => state.at.saturating_sub(since) >= FINGERS_STILL_FOR,
        }
    }
}

fn swing(
    tick: &Tick,
    to: Joints,
    (began_at, first): (RobotTime, ArmState),
) -> Result<(ArmIntent, StepState), String> {
    let (arm, state) = tick.gate.arm_and_state(tick.telemetry)?;
    let seconds = arm.move_seconds(&first.joints, &to);
    let workspace = tick.gate.workspace(tick.fix.pose);
    if let Err(reason) = arm.check_move(&state.joints, &to, &workspace) {
        return Ok((
            ArmIntent::Freeze,
            StepState::GivenUp(Failure::Blocked(reason)),
        ));
    }
    let late_s = state.at.saturating_sub(began_at).as_secs_f64() - seconds;
    let gap = state.joints.max_gap(&to);
    let has_arrived =
        late_s >= 0.0 && gap <= ARRIVED || late_s >= NEAR_ENOUGH_AFTER_S && gap <= NEAR_ENOUGH;
    if !has_arrived && late_s >= STUCK_AFTER_S {
        return Err(format!(
            "the arm stopped {:.0}° short of its goal. It may be blocked, or its controller off.",
            gap.to_degrees()
        ));
    }
    let state = if has_arrived {
        StepState::Done
    } else {
        StepState::Underway
    };
    Ok((ArmIntent::Move { to, seconds }, state))
}

//! An arm behind a joint trajectory controller.

mod gripper;
mod readings;

use std::time::Duration;

use leo_arm::{Joints, MAX_JOINTS};
use leo_robot::ground::{ArmIntent, ArmState};
use leo_robot::{Progress, RobotTime};
use leo_ros_bridge::Bridge;
use leo_ros_msgs::trajectory_msgs::{JointTrajectory, JointTrajectoryPoint};
use leo_ros_msgs::{Message, builtin_interfaces};

use crate::wire::Outlet;
use crate::{RosConfig, RosError};
use gripper::Gripper;
use readings::Readings;

/// How long a freeze gives the controller to brake.
const FREEZE_S: f64 = 0.2;
const LONGEST_MOVE_S: f64 = 3600.0;
/// A message that has shown no effect after this long was lost.
const RESEND_AFTER: Duration = Duration::from_millis(800);
const RESEND_FREEZE_AFTER: Duration = Duration::from_millis(400);
/// In radians or metres: more than an encoder's noise, and less than any move.
const STIRRED: f64 = 0.003;
const AWAY: f64 = 0.03;
/// A swing is further on than a reading this old shows.
const CURRENT: Duration = Duration::from_millis(200);

/// The last trajectory that was sent.
#[derive(Clone, Copy)]
struct Swing {
    from: Joints,
    to: Joints,
    seconds: f64,
    sent_at: RobotTime,
}

impl Swing {
    fn share(&self, now: RobotTime) -> f64 {
        (now.saturating_sub(self.sent_at).as_secs_f64() / self.seconds).min(1.0)
    }

    /// The controller joins two standstills with a cubic.
    fn expected(&self, now: RobotTime) -> Joints {
        let share = self.share(now);
        self.from
            .lerp(&self.to, share * share * (3.0 - 2.0 * share))
    }
}

pub(crate) struct Arm {
    names: Vec<String>,
    trajectories: Outlet,
    readings: Readings,
    gripper: Gripper,
    /// The last intent that was delivered.
    delivered: ArmIntent,
    swing: Option<Swing>,
    /// When the last move would have ended, had nothing frozen it.
    move_ends_at: RobotTime,
    pub state: Option<ArmState>,
}

impl Arm {
    pub fn open(bridge: &Bridge, config: &RosConfig, names: Vec<String>) -> Result<Self, RosError> {
        if !(1..=MAX_JOINTS).contains(&names.len()) {
            return Err(RosError::Config(format!(
                "an arm has 1 to {MAX_JOINTS} joints, not {}",
                names.len()
            )));
        }
        let gripper = config.gripper.as_ref().ok_or_else(|| {
            RosError::Config(
                "an arm needs [ros.gripper], with the gripper's `joint` and its `open` and \
                 `closed` positions"
                    .into(),
            )
        })?;
        let joints = names.iter().map(String::as_str).chain([&*gripper.joint]);
        Ok(Self {
            trajectories: Outlet::open(bridge, &config.arm.topic, &[JointTrajectory::TYPE])?,
            readings: Readings::open(bridge, &config.arm.joint_states_topic, joints)?,
            gripper: Gripper::open(bridge, gripper)?,
            names,
            delivered: ArmIntent::Silent,
            swing: None,
            move_ends_at: RobotTime::ZERO,
            state: None,
        })
    }

    pub fn poll(&mut self, now: RobotTime, clock_s: Option<f64>) {
        self.trajectories.poll(now);
        self.gripper.poll(now);
        self.readings.poll(now, clock_s);
        self.state = self.readings.all().and_then(|(positions, at)| {
            let (grip, joints) = positions.split_last()?;
            Some(ArmState {
                at,
                joints: Joints::new(joints)?,
                opening: self.gripper.opening(*grip),
            })
        });
    }

    pub fn fault(&self) -> Option<&'static str> {
        (self.readings.fault)
            .or(self.trajectories.fault)
            .or(self.gripper.fault())
    }

    pub fn heard_at(&self) -> Option<RobotTime> {
        self.readings.feed.heard_at
    }

    pub fn pursue(&mut self, now: RobotTime, intent: ArmIntent) -> Progress {
        let is_new = intent != self.delivered;
        let progress = match (intent, self.state, self.fault()) {
            (ArmIntent::Silent, ..) => Progress::Confirmed,
            (ArmIntent::Freeze, Some(state), _) => self.freeze(now, state, is_new),
            // It has never been seen, so we have never moved it.
            (ArmIntent::Freeze, None, _) => Progress::Acknowledged,
            (_, None, fault) | (_, _, fault @ Some(_)) => {
                Progress::Failed(fault.unwrap_or("the arm's joints are not known").into())
            }
            (ArmIntent::Move { to, seconds }, Some(state), None) => {
                self.move_to(now, state.joints, to, seconds, is_new)
            }
            (ArmIntent::Open | ArmIntent::Close, Some(state), None) => {
                self.gripper
                    .pursue(now, intent == ArmIntent::Open, state.opening, is_new)
            }
        };
        self.delivered = match progress {
            Progress::Failed(_) => ArmIntent::Silent,
            _ => intent,
        };
        progress
    }

    /// Freezes a swing of ours, and leaves an arm at rest to whoever has taken it.
    pub fn let_go(&mut self, now: RobotTime) {
        if self.is_swinging(now) {
            self.pursue(now, ArmIntent::Freeze);
        }
        (self.delivered, self.swing) = (ArmIntent::Silent, None);
    }

    fn is_swinging(&self, now: RobotTime) -> bool {
        matches!(self.delivered, ArmIntent::Move { .. })
            || self.swing.is_some_and(|swing| swing.share(now) < 1.0)
    }

    fn move_to(
        &mut self,
        now: RobotTime,
        at: Joints,
        to: Joints,
        seconds: f64,
        is_new: bool,
    ) -> Progress {
        if !(at.max_gap(&to).is_finite() && seconds > 0.0 && seconds <= LONGEST_MOVE_S) {
            return Progress::Failed("the move does not fit this arm's joints".into());
        }
        let was_lost = self.swing.is_some_and(|swing| {
            now >= swing.sent_at + RESEND_AFTER
                && at.max_gap(&swing.from) < STIRRED
                && at.max_gap(&swing.expected(now)) > AWAY
        });
        if is_new || was_lost {
            self.move_ends_at = now + Duration::from_secs_f64(seconds);
            return self.send(now, at, to, seconds);
        }
        Progress::Confirmed
    }

    fn freeze(&mut self, now: RobotTime, state: ArmState, is_new: bool) -> Progress {
        let is_current = now.saturating_sub(state.at) <= CURRENT;
        // Once no move can be running, a gap is the arm's sag, and following it would lower the arm.
        let was_lost = self.swing.is_some_and(|swing| {
            (swing.sent_at + RESEND_FREEZE_AFTER..self.move_ends_at).contains(&now)
                && is_current
                && state.joints.max_gap(&swing.to) > AWAY
        });
        if !is_new && !was_lost {
            return Progress::Confirmed;
        }
        // Holding an old reading would swing the arm back to it.
        let hold = match self.swing {
            _ if is_current => state.joints,
            Some(swing) if self.is_swinging(now) => swing.expected(now),
            _ => return Progress::Acknowledged,
        };
        self.send(now, hold, hold, FREEZE_S)
    }

    fn send(&mut self, now: RobotTime, from: Joints, to: Joints, seconds: f64) -> Progress {
        let progress = self
            .trajectories
            .send(&trajectory(&self.names, &to, seconds));
        if progress == Progress::Confirmed {
            self.swing = Some(Swing {
                from,
                to,
                seconds,
                sent_at: now,
            });
        }
        progress
    }
}

/// One point, reached at rest. Its stamp is zero, which starts it at once by any clock.
fn trajectory(names: &[String], positions: &[f64], seconds: f64) -> JointTrajectory {
    JointTrajectory {
        joint_names: names.to_vec(),
        points: vec![JointTrajectoryPoint {
            positions: positions.to_vec(),
            velocities: vec![0.0; positions.len()],
            time_from_start: builtin_interfaces::Duration::from_secs_f64(seconds),
            ..JointTrajectoryPoint::default()
        }],
        ..JointTrajectory::default()
    }
}

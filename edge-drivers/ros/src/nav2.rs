//! Goals for Nav2's NavigateToPose, and the plans that it makes for them.

use std::time::Duration;

use glam::{DVec2, DVec3};
use leo_robot::{Pose, Progress, RobotTime};
use leo_ros_bridge::{Bridge, Error, Goal, GoalState, GoalStatus};
use leo_ros_msgs::action_msgs::GetResultResponse;
use leo_ros_msgs::geometry_msgs::{Point, Quaternion};
use leo_ros_msgs::nav_msgs::Path;
use leo_ros_msgs::nav2_msgs::{
    NavigateToPose, NavigateToPoseFeedback, NavigateToPoseGoal, NavigateToPoseResult,
};
use leo_ros_msgs::{Action, decode};

use crate::estimate::Estimate;
use crate::track::Planar;
use crate::transforms::Transforms;
use crate::wire::{ActionLine, Feed};
use crate::{Notices, RosConfig, RosError};

/// The gate ends a goal that takes too long. This only has to outlast it.
const GOAL_DEADLINE: Duration = Duration::from_secs(24 * 3600);
const TELL_EVERY: Duration = Duration::from_secs(10);
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

/// A goal that is not known to have ended.
struct Errand {
    goal: Goal,
    told_at: RobotTime,
    recoveries: i16,
    cancelled_at: Option<RobotTime>,
    has_warned: bool,
}

pub(crate) struct Nav2 {
    action: ActionLine,
    plans: Feed<Path>,
    errand: Option<Errand>,
    /// The pose that has been sent and is still wanted, and how that has gone.
    wanted: Option<(Pose, Progress)>,
    pub plan: Option<Vec<DVec2>>,
    pub fault: Option<&'static str>,
}

impl Nav2 {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        Ok(Self {
            action: ActionLine::open(bridge, &config.nav2.action, &[NavigateToPose::TYPE])?,
            plans: Feed::open(bridge, &config.nav2.plan_topic, 1)?,
            errand: None,
            wanted: None,
            plan: None,
            fault: None,
        })
    }

    pub fn is_navigating(&self) -> bool {
        self.errand.is_some()
    }

    pub fn poll(
        &mut self,
        now: RobotTime,
        estimate: &Estimate,
        transforms: &Transforms,
        notices: &mut Notices,
    ) {
        self.action.poll(now);
        let unwatched = self
            .plans
            .why_unpublished(now, "Nav2's plan, which the gate watches,");
        self.fault = self.action.fault.or(unwatched);
        let path = self.plans.drain(now).pop();
        let Some(errand) = &mut self.errand else {
            return;
        };
        if let Some(outcome) = outcome(errand.goal.poll()) {
            match errand.goal.poll() {
                GoalState::Failed(Error::NoAnswer(cause)) => notices.push(format!(
                    "Nav2 may still be driving: {cause}. Its goal is cancelled if it comes back."
                )),
                _ if errand.has_warned => notices.push("Nav2's goal has now ended.".into()),
                _ => {}
            }
            if let Some((_, progress @ Progress::Working)) = &mut self.wanted {
                *progress = outcome;
            }
            (self.errand, self.plan) = (None, None);
            return;
        }
        errand.tell(now, notices);
        if let (Some(path), None) = (path, errand.cancelled_at) {
            match place(now, &path, estimate, transforms) {
                Ok(points) if points.is_empty() => {}
                Ok(points) => self.plan = Some(points),
                Err(cause) => {
                    let failure =
                        Progress::Failed(format!("Nav2's plan cannot be checked: {cause}"));
                    let pose = self.wanted.take().map(|(pose, _)| pose);
                    self.cancel(now);
                    self.wanted = pose.map(|pose| (pose, failure));
                }
            }
        }
    }

    pub fn go_to(&mut self, now: RobotTime, pose: Pose, estimate: &Estimate) -> Progress {
        if let Some((wanted, progress)) = &self.wanted
            && *wanted == pose
        {
            return progress.clone();
        }
        // One goal at a time, so that a plan is always known to be for the goal in hand.
        self.cancel(now);
        match (&self.errand, self.fault) {
            (Some(errand), _) if errand.has_warned => {
                return Progress::Failed("Nav2 has not given up its last goal".into());
            }
            (Some(_), _) => return Progress::Working,
            (None, Some(fault)) => return Progress::Failed(fault.into()),
            (None, None) => {}
        }
        let progress = match self.action.send(&goal(pose, estimate), GOAL_DEADLINE) {
            Ok(goal) => {
                self.errand = Some(Errand {
                    goal,
                    told_at: now,
                    recoveries: 0,
                    cancelled_at: None,
                    has_warned: false,
                });
                Progress::Working
            }
            Err(cause) => Progress::Failed(cause),
        };
        self.wanted = Some((pose, progress.clone()));
        progress
    }

    /// The bridge goes on asking until Nav2 agrees.
    pub fn cancel(&mut self, now: RobotTime) {
        (self.wanted, self.plan) = (None, None);
        if let Some(
            errand @ Errand {
                cancelled_at: None, ..
            },
        ) = &mut self.errand
        {
            errand.cancelled_at = Some(now);
            errand.goal.cancel();
        }
    }
}

impl Errand {
    fn tell(&mut self, now: RobotTime, notices: &mut Notices) {
        if let Some(cancelled_at) = self.cancelled_at {
            if now >= cancelled_at + CANCEL_PATIENCE && !self.has_warned {
                self.has_warned = true;
                let fate = if self.goal.cancel_refused() {
                    "refuses"
                } else {
                    "has not confirmed"
                };
                notices.push(format!(
                    "Nav2 {fate} the cancellation of its goal, and may still be driving."
                ));
            }
            return;
        }
        let feedback = self.goal.take_feedback();
        let Some(Ok(feedback)) = feedback.map(|bytes| decode::<NavigateToPoseFeedback>(&bytes))
        else {
            return;
        };
        let is_recovering = feedback.number_of_recoveries > self.recoveries;
        if is_recovering || now >= self.told_at + TELL_EVERY {
            (self.told_at, self.recoveries) = (now, feedback.number_of_recoveries);
            let state = if is_recovering {
                "is trying to get unstuck, with"
            } else {
                "has"
            };
            notices.push(format!(
                "Nav2 {state} {:.1} m to go.",
                feedback.distance_remaining
            ));
        }
    }
}

/// Its stamp is zero, which has Nav2 use the newest transform each time it plans.
fn goal(pose: Pose, estimate: &Estimate) -> NavigateToPoseGoal {
    let (frame, world_from_anchor) = estimate.world_from_anchor();
    let target = world_from_anchor.inverse()
        * Planar {
            position: pose.position.truncate(),
            yaw_rad: pose.yaw_deg.to_radians(),
        };
    let (DVec2 { x, y }, turn) = (target.position, target.turn());
    let mut goal = NavigateToPoseGoal::default();
    goal.pose.header.frame_id = frame.into();
    goal.pose.pose.position = Point { x, y, z: 0.0 };
    goal.pose.pose.orientation = Quaternion {
        x: 0.0,
        y: 0.0,
        z: turn.z,
        w: turn.w,
    };
    goal
}

fn place(
    now: RobotTime,
    path: &Path,
    estimate: &Estimate,
    transforms: &Transforms,
) -> Result<Vec<DVec2>, String> {
    if path.poses.is_empty() {
        return Ok(Vec::new());
    }
    let (anchor, world_from_anchor) = estimate.world_from_anchor();
    let anchor_from_path = transforms.lookup(now, anchor, &path.header.frame_id)?;
    let points = path.poses.iter().map(|stamped| {
        let Point { x, y, z } = stamped.pose.position;
        let point = anchor_from_path.transform_point3(DVec3::new(x, y, z));
        point
            .is_finite()
            .then(|| world_from_anchor.point(point.truncate()))
    });
    (points.collect::<Option<_>>()).ok_or_else(|| "it holds what is not a number".into())
}

/// `None` while the goal lasts.
fn outcome(state: GoalState) -> Option<Progress> {
    Some(Progress::Failed(match state {
        GoalState::Pending | GoalState::Accepted => return None,
        GoalState::Ended {
            status: GoalStatus::Succeeded,
            ..
        } => return Some(Progress::Confirmed),
        GoalState::Ended {
            status: GoalStatus::Cancelled,
            ..
        }
        | GoalState::Withdrawn => "Nav2's goal was cancelled by someone else".into(),
        // Humble's result is empty, and so does not decode.
        GoalState::Ended { reply, .. } => {
            match decode::<GetResultResponse<NavigateToPoseResult>>(&reply) {
                Ok(GetResultResponse { result, .. }) if result.error_code != 0 => {
                    let words = format!(
                        "Nav2 gave up with error {} {:.200}",
                        result.error_code, result.error_msg
                    );
                    words.trim_end().into()
                }
                _ => "Nav2 gave up: its log says why".into(),
            }
        }
        GoalState::Rejected => "Nav2 rejected the goal: are its nodes active?".into(),
        GoalState::Failed(cause) => cause.to_string(),
    }))
}

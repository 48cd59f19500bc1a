//! A gripper with one driven joint, behind any of ros2_control's controllers for one.

use std::time::Duration;

use leo_robot::{Progress, RobotTime};
use leo_ros_bridge::{Bridge, Goal, GoalState};
use leo_ros_msgs::control_msgs::{
    GripperCommand, GripperCommandAction, GripperCommandGoal, ParallelGripperCommand,
    ParallelGripperCommandGoal,
};
use leo_ros_msgs::sensor_msgs::JointState;
use leo_ros_msgs::std_msgs::Float64MultiArray;
use leo_ros_msgs::trajectory_msgs::JointTrajectory;
use leo_ros_msgs::{Action, Message};

use super::{RESEND_AFTER, trajectory};
use crate::RosError;
use crate::config::{GripperConfig, GripperKind};
use crate::wire::{ActionLine, Outlet};

/// Some controllers keep a goal for as long as they squeeze, and a cancelled one lets go.
const GOAL_DEADLINE: Duration = Duration::from_secs(24 * 3600);
/// As shares of the whole travel.
const STIRRED: f64 = 0.02;
const WIDE_OPEN: f64 = 0.9;

enum Line {
    Trajectory(Outlet),
    Position(Outlet),
    /// With the last goal.
    Action(ActionLine, Option<Goal>),
}

pub(super) struct Gripper {
    config: GripperConfig,
    line: Line,
    /// When the last command went, and the opening then.
    sent: Option<(RobotTime, f64)>,
}

impl Gripper {
    pub fn open(bridge: &Bridge, config: &GripperConfig) -> Result<Self, RosError> {
        let outlet = |ros_type| Outlet::open(bridge, config.topic(), &[ros_type]);
        let line = match config.kind {
            GripperKind::Trajectory => Line::Trajectory(outlet(JointTrajectory::TYPE)?),
            GripperKind::Position => Line::Position(outlet(Float64MultiArray::TYPE)?),
            GripperKind::Action => {
                let types = [GripperCommandAction::TYPE, ParallelGripperCommand::TYPE];
                Line::Action(ActionLine::open(bridge, config.topic(), &types)?, None)
            }
        };
        Ok(Self {
            config: config.clone(),
            line,
            sent: None,
        })
    }

    pub fn poll(&mut self, now: RobotTime) {
        match &mut self.line {
            Line::Trajectory(outlet) | Line::Position(outlet) => outlet.poll(now),
            Line::Action(action, _) => action.poll(now),
        }
    }

    pub fn fault(&self) -> Option<&'static str> {
        match &self.line {
            Line::Trajectory(outlet) | Line::Position(outlet) => outlet.fault,
            Line::Action(action, _) => action.fault,
        }
    }

    pub fn opening(&self, position: f64) -> f64 {
        let GripperConfig { open, closed, .. } = self.config;
        ((position - closed) / (open - closed)).clamp(0.0, 1.0)
    }

    pub fn pursue(&mut self, now: RobotTime, opens: bool, opening: f64, is_new: bool) -> Progress {
        // A new command starts from where the fingers are, which for an instant relaxes a grip.
        // So a close is repeated only while they are wide open.
        let was_lost = self.sent.is_some_and(|(at, before)| {
            now >= at + RESEND_AFTER
                && (opening - before).abs() < STIRRED
                && opens != (opening > WIDE_OPEN)
        });
        match &self.line {
            Line::Action(_, Some(goal)) if !is_new => return outcome(goal),
            _ if !is_new && !was_lost => return Progress::Confirmed,
            _ => self.sent = Some((now, opening)),
        }
        let GripperConfig {
            joint,
            open,
            closed,
            max_effort,
            seconds,
            ..
        } = &self.config;
        let (names, position) = (vec![joint.to_string()], if opens { *open } else { *closed });
        match &mut self.line {
            Line::Trajectory(outlet) => outlet.send(&trajectory(&names, &[position], *seconds)),
            Line::Position(outlet) => outlet.send(&Float64MultiArray {
                data: vec![position],
                ..Float64MultiArray::default()
            }),
            Line::Action(action, last) => {
                let sent = if action.served_type() == Some(ParallelGripperCommand::TYPE) {
                    let command = JointState {
                        name: names,
                        position: vec![position],
                        effort: Vec::from_iter(*max_effort),
                        ..JointState::default()
                    };
                    action.send(&ParallelGripperCommandGoal { command }, GOAL_DEADLINE)
                } else {
                    let max_effort = max_effort.unwrap_or(0.0);
                    let command = GripperCommand {
                        position,
                        max_effort,
                    };
                    action.send(&GripperCommandGoal { command }, GOAL_DEADLINE)
                };
                sent.map_or_else(Progress::Failed, |goal| {
                    let progress = outcome(&goal);
                    // The grip must outlast us, and a lost link.
                    goal.keep();
                    *last = Some(goal);
                    progress
                })
            }
        }
    }
}

fn outcome(goal: &Goal) -> Progress {
    match goal.poll() {
        GoalState::Pending => Progress::Working,
        // A controller aborts when the fingers stall on an object, and goes on squeezing.
        GoalState::Accepted | GoalState::Ended { .. } => Progress::Confirmed,
        GoalState::Rejected | GoalState::Withdrawn => {
            Progress::Failed("the gripper's controller rejected the goal: is it active?".into())
        }
        GoalState::Failed(cause) => Progress::Failed(cause.to_string()),
    }
}

//! A stand-in for Nav2. It has Nav2's interface, drives in straight lines and avoids nothing.

use std::collections::VecDeque;

use glam::{DQuat, DVec2, EulerRot};
use leo_ros_msgs::{
    action_msgs::GoalStatus,
    builtin_interfaces::Duration,
    geometry_msgs::PoseStamped,
    nav_msgs::Path,
    nav2_msgs::{NavigateToPose, NavigateToPoseFeedback, NavigateToPoseResult},
};
use leo_sim::GroundSetup;

use super::{MAP_FRAME, Now, ODOMETRY_FRAME, action::ActionServer};
use crate::{
    graph::{Graph, Outlet},
    physics::{Pose, Twist, wrapped},
};

const SPEED_M_S: f64 = 0.5;
const TURN_RAD_S: f64 = 1.0;
const GAIN_PER_S: f64 = 2.0;
/// Further off course than this, it turns on the spot.
const ON_COURSE_RAD: f64 = 0.3;
const CORNER_M: f64 = 0.15;
const PLAN_SPACING_M: f64 = 0.05;
/// Its costmap holds no longer way.
const LONGEST_WAY_M: f64 = 500.0;
/// It gives up after so long without moving so far.
const PATIENCE_S: f64 = 10.0;
const PROGRESS_M: f64 = 0.1;

const FAILED_TO_MAKE_PROGRESS: u16 = 105;
const TF_ERROR: u16 = 202;
const GOAL_OUTSIDE_MAP: u16 = 204;

struct Journey {
    /// What is left of the way. Once it is empty, only the last turn remains.
    corners: VecDeque<DVec2>,
    yaw_rad: f64,
    began_s: f64,
    progress: (DVec2, f64),
}

impl Journey {
    fn legs(&self, from: DVec2) -> impl Iterator<Item = (DVec2, DVec2)> {
        let starts = std::iter::once(from).chain(self.corners.iter().copied());
        starts.zip(self.corners.iter().copied())
    }

    fn remaining_m(&self, from: DVec2) -> f64 {
        self.legs(from).map(|(from, to)| from.distance(to)).sum()
    }

    /// `None` on arrival.
    fn steer(&mut self, pose: Pose, tolerance: f64) -> Option<Twist> {
        let turn = |off_rad: f64| (GAIN_PER_S * off_rad).clamp(-TURN_RAD_S, TURN_RAD_S);
        while let Some(&corner) = self.corners.front() {
            let ahead = corner - pose.position;
            let near_m = if self.corners.len() == 1 {
                tolerance
            } else {
                CORNER_M
            };
            if ahead.length() > near_m {
                let off_rad = wrapped(ahead.to_angle() - pose.yaw_rad);
                let speed_m_s = match off_rad.abs() < ON_COURSE_RAD {
                    true => (GAIN_PER_S * ahead.length()).min(SPEED_M_S),
                    false => 0.0,
                };
                return Some(Twist::new(speed_m_s, 0.0, turn(off_rad)));
            }
            self.corners.pop_front();
        }
        let off_rad = wrapped(self.yaw_rad - pose.yaw_rad);
        (off_rad.abs() > tolerance).then(|| Twist::Z * turn(off_rad))
    }
}

pub(crate) struct Nav2 {
    server: ActionServer<NavigateToPose>,
    plan: Outlet<Path>,
    via: Vec<DVec2>,
    tolerance: f64,
    journey: Option<Journey>,
}

impl Nav2 {
    pub fn new(graph: &Graph, setup: &GroundSetup) -> zenoh::Result<Self> {
        Ok(Self {
            server: ActionServer::new(graph, "/navigate_to_pose")?,
            plan: graph.outlet("/plan")?,
            via: setup.nav2_via.iter().copied().map(DVec2::from).collect(),
            tolerance: setup.nav2_tolerance,
            journey: None,
        })
    }

    pub fn is_driving(&self) -> bool {
        self.journey.is_some()
    }

    pub fn goals_received(&self) -> u64 {
        self.server.goals_received
    }

    /// What it tells the base in this tick, over whatever anyone else has told it.
    pub fn drive(&mut self, now: Now, pose: Pose) -> Option<Twist> {
        if let Some(goal) = self.server.serve(now) {
            match self.journey_to(&goal.pose, now, pose) {
                Ok(journey) => self.journey = Some(journey),
                Err((code, text)) => return self.end(GoalStatus::STATUS_ABORTED, code, text),
            }
            self.report_plan(now, pose);
        } else if now.is_every_ms(1000) {
            self.report_plan(now, pose);
        }
        let journey = self.journey.as_mut().filter(|_| now.is_every_ms(100))?;
        if self.server.is_cancelling() {
            return self.end(GoalStatus::STATUS_CANCELED, 0, "");
        }
        if journey.progress.0.distance(pose.position) > PROGRESS_M {
            journey.progress = (pose.position, now.seconds());
        } else if now.seconds() - journey.progress.1 > PATIENCE_S {
            let text = "Failed to make progress";
            return self.end(GoalStatus::STATUS_ABORTED, FAILED_TO_MAKE_PROGRESS, text);
        }
        let Some(twist) = journey.steer(pose, self.tolerance) else {
            return self.end(GoalStatus::STATUS_SUCCEEDED, 0, "");
        };
        let remaining_m = journey.remaining_m(pose.position);
        self.server.give_feedback(NavigateToPoseFeedback {
            current_pose: now.pose_stamped(MAP_FRAME, pose),
            navigation_time: Duration::from_secs_f64(now.seconds() - journey.began_s),
            estimated_time_remaining: Duration::from_secs_f64(remaining_m / SPEED_M_S),
            number_of_recoveries: 0,
            distance_remaining: remaining_m as f32,
        });
        Some(twist)
    }

    fn journey_to(
        &self,
        goal: &PoseStamped,
        now: Now,
        pose: Pose,
    ) -> Result<Journey, (u16, &'static str)> {
        if ![MAP_FRAME, ODOMETRY_FRAME].contains(&goal.header.frame_id.as_str()) {
            return Err((TF_ERROR, "Unable to transform the goal to the map"));
        }
        let (at, turn) = (goal.pose.position, goal.pose.orientation);
        let turn = DQuat::from_xyzw(turn.x, turn.y, turn.z, turn.w);
        let corners = self.via.iter().copied().chain([DVec2::new(at.x, at.y)]);
        let journey = Journey {
            corners: corners.collect(),
            yaw_rad: turn.to_euler(EulerRot::ZYX).0,
            began_s: now.seconds(),
            progress: (pose.position, now.seconds()),
        };
        match journey.remaining_m(pose.position) <= LONGEST_WAY_M && turn.is_finite() {
            true => Ok(journey),
            false => Err((GOAL_OUTSIDE_MAP, "The goal is outside the map")),
        }
    }

    fn end(&mut self, status: i8, error_code: u16, text: &str) -> Option<Twist> {
        let result = NavigateToPoseResult {
            error_code,
            error_msg: text.to_owned(),
        };
        self.server.end(status, result);
        self.journey = None;
        Some(Twist::ZERO)
    }

    fn report_plan(&self, now: Now, pose: Pose) {
        let Some(journey) = &self.journey else { return };
        let mut poses = vec![now.pose_stamped(MAP_FRAME, pose)];
        for (from, to) in journey.legs(pose.position) {
            let steps = (from.distance(to) / PLAN_SPACING_M).ceil();
            poses.extend((1..=steps as u32).map(|step| {
                let pose = Pose {
                    position: from.lerp(to, f64::from(step) / steps),
                    yaw_rad: (to - from).to_angle(),
                };
                now.pose_stamped(MAP_FRAME, pose)
            }));
        }
        let header = now.header(MAP_FRAME);
        self.plan.put(&Path { header, poses });
    }
}

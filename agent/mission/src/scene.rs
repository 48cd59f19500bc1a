//! What a tool works from: where the robot is, its limits, and what it knows to be around.

use std::sync::Arc;

use glam::DVec3;
use leo_perception::{Memory, Perception};
use leo_robot::gate::{FloorMap, Space};
use leo_robot::{Limits, Motion, Pose, Situation, routing};

use crate::logbook::Logbook;

const GROUND_NOISE_M: f64 = 0.3;

pub struct Scene<'a> {
    pub situation: Situation,
    /// Where the robot was when the call began. A destination is resolved again on the way.
    pub began: Situation,
    pub limits: &'a Limits,
    /// Absent without a camera.
    pub memory: Option<Memory>,
    /// As it was when the call began.
    pub(crate) logbook: Arc<Logbook>,
    /// False only when a reading shows a gripper to be empty.
    pub(crate) may_be_gripping: bool,
    space: Space<'a>,
}

impl<'a> Scene<'a> {
    pub(crate) fn new(
        situation: Situation,
        limits: &'a Limits,
        eyes: Option<&Perception>,
        map: FloorMap,
        logbook: Arc<Logbook>,
    ) -> Self {
        let obstacles = eyes.map(Perception::obstacles).unwrap_or_default();
        Self {
            situation,
            began: situation,
            limits,
            memory: eyes.map(Perception::memory),
            logbook,
            may_be_gripping: true,
            space: Space::new(limits, situation.geo_origin, obstacles, map),
        }
    }

    /// The pose in which the call began, or for an aircraft on the ground the one above it that a
    /// takeoff with no height reaches.
    pub fn start_pose(&self) -> Pose {
        let pose = self.began.pose;
        if !self.limits.body.flies() {
            pose
        } else if !self.began.airborne {
            pose.at_height(self.ground_m().max(0.0) + self.limits.takeoff_height_m())
        } else if pose.position.z < self.limits.floor_m {
            // A takeoff or a landing was halted down here.
            pose.at_height(self.limits.takeoff_height_m())
        } else {
            pose
        }
    }

    /// The height of the ground that the aircraft stood on, less the estimate's noise.
    pub fn ground_m(&self) -> f64 {
        let z_m = self.began.pose.position.z;
        if z_m.abs() < GROUND_NOISE_M { 0.0 } else { z_m }
    }

    fn must_climb_first(&self) -> bool {
        !self.situation.airborne || self.situation.pose.position.z < self.limits.floor_m
    }

    pub(crate) fn knows_the_same_as(&self, other: &Scene) -> bool {
        self.space.obstacles() == other.space.obstacles()
    }

    /// Whether the gate would let the robot be at `point`.
    pub fn allows(&self, point: DVec3) -> bool {
        self.space.allows(point)
    }

    /// The same, were nothing in the way.
    pub(crate) fn is_in_bounds(&self, point: DVec3) -> bool {
        let geo_origin = self.situation.geo_origin;
        Space::new(self.limits, geo_origin, Vec::new(), FloorMap::default()).allows(point)
    }

    /// A route to `goal` around or over what is known to be in the way.
    pub fn route_to(&self, goal: Pose) -> Motion {
        if !self.limits.body.flies() {
            return Motion::Navigate(goal);
        }
        let here = self.situation.pose.position;
        let from = if self.must_climb_first() {
            here.with_z(goal.position.z)
        } else {
            here
        };
        let geo_origin = self.situation.geo_origin;
        let corners = routing::around_obstacles(
            self.limits,
            geo_origin,
            self.space.obstacles(),
            from,
            goal.position,
        );
        self.route_through(&corners, Some(goal.yaw_deg))
    }

    /// With a camera an aircraft faces each leg before flying it, as it sees only what is ahead.
    pub fn route_through(&self, corners: &[DVec3], final_yaw_deg: Option<f64>) -> Motion {
        let mut at = self.situation.pose;
        if let Some(first) = corners.first().filter(|_| self.must_climb_first()) {
            at = at.at_height(first.z);
        }
        let mut route = Vec::new();
        for &corner in corners {
            if self.memory.is_none() {
                at.yaw_deg = final_yaw_deg.unwrap_or(at.yaw_deg);
            } else if let Some(yaw_deg) = routing::heading_deg(at.position, corner) {
                at.yaw_deg = yaw_deg;
                // The gate refuses a stop at a place that is out of bounds, but not leaving it.
                route.extend(self.allows(at.position).then_some(at));
            }
            at = at.at(corner);
            route.push(at);
        }
        route.extend(final_yaw_deg.map(|yaw_deg| Pose { yaw_deg, ..at }));
        route.dedup();
        Motion::Route(route)
    }
}

//! Where on the floor the robot's body may be.

use std::sync::Arc;

use glam::DVec2;

use super::map::{CLOSE_BY_M, Map, Point};
use super::movers::Lane;
use crate::gate::Obstacle;
use crate::ground::Scan;
use crate::{Limits, RobotTime, Zone};

/// Margins are not measured beyond this.
pub(super) const OPEN_M: f64 = 0.45;
const SHORTEST_STRIDE_M: f64 = 0.02;
const ROUNDING_M: f64 = 1e-6;
/// The camera places things less well than the laser, and its box around a thing is what counts.
const SAME_THING_M: f64 = 0.12;
/// How far from their box a person's legs may be.
const MISPLACED_M: f64 = 0.3;
const UPRIGHT_M: f64 = 1.0;
/// Longer than any fence is wide.
const LONGEST_LEG_M: f64 = 250_000.0;

/// What the range sensors have found. Cloning is cheap, and gives a snapshot.
#[derive(Clone, Debug, Default)]
pub struct FloorMap {
    pub(super) laser: Arc<Map>,
    /// Apart from the laser's, whose rays pass over and under what the camera sees.
    depth: Arc<Map>,
}

impl FloorMap {
    /// Hits inside the footprint count too, as few robots fill their circle.
    pub(super) fn observe_laser(&mut self, now: RobotTime, scan: &Scan) {
        Arc::make_mut(&mut self.laser).observe(now, scan, |_| true);
    }

    pub(super) fn observe_depth(
        &mut self,
        now: RobotTime,
        scan: &Scan,
        body: Footprint,
        named: &[Obstacle],
    ) {
        let is_news = |at: DVec2| {
            let mut lasers = self.laser.near(at, SAME_THING_M);
            named.iter().all(|o| outside_m(o, at) > SAME_THING_M)
                && lasers.all(|point| point.at.distance(at) > SAME_THING_M)
        };
        let map = Arc::make_mut(&mut self.depth);
        map.observe(now, scan, |hit| !body.covers(hit) && is_news(hit));
        map.retain_near(body.centre, CLOSE_BY_M, |point| is_news(point.at));
    }

    /// The camera remembers people where they left its view. The laser can tell that they have
    /// gone, if they stood on the floor.
    fn shows_empty(&self, person: &Obstacle) -> bool {
        let (centre, half_m) = (
            person.centre.truncate(),
            person.size_m.truncate().abs() / 2.0,
        );
        let reach_m = half_m.length() + MISPLACED_M;
        let is_there = |point: &Point| outside_m(person, point.at) <= MISPLACED_M;
        reach_m <= CLOSE_BY_M * 2.0
            && person.size_m.z >= UPRIGHT_M
            && person.centre.z - person.size_m.z / 2.0 <= MISPLACED_M / 2.0
            && self.depth.looks_away_from(centre)
            && [DVec2::ZERO, half_m, -half_m]
                .iter()
                .all(|offset| self.laser.sees_past(centre + *offset))
            && !self.laser.near(centre, reach_m).any(is_there)
    }

    pub(super) fn lanes(&self, now: RobotTime) -> impl Iterator<Item = Lane> {
        self.laser
            .movers
            .lanes(now)
            .chain(self.depth.movers.lanes(now))
    }

    /// For display.
    pub fn points_near(&self, centre: DVec2, reach_m: f64) -> Vec<DVec2> {
        let maps = [&self.laser, &self.depth].into_iter();
        maps.flat_map(|map| map.near(centre, reach_m))
            .map(|point| point.at)
            .collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub centre: DVec2,
    pub radius_m: f64,
}

impl Footprint {
    /// What a camera sees in here is the robot itself, or its load.
    pub fn covers(self, point: DVec2) -> bool {
        point.distance(self.centre) < self.radius_m
    }
}

/// The distance from an obstacle's outline. Negative is inside.
fn outside_m(obstacle: &Obstacle, point: DVec2) -> f64 {
    let half_m = obstacle.size_m.truncate().abs() / 2.0;
    let beyond = (point - obstacle.centre.truncate()).abs() - half_m;
    beyond.max(DVec2::ZERO).length() + beyond.max_element().min(0.0)
}

#[derive(Clone)]
enum Edge<'a> {
    Fence(Zone),
    KeepOut(&'a Zone),
    Around(&'a Obstacle),
}

impl Edge<'_> {
    fn distance_m(&self, point: DVec2) -> f64 {
        match self {
            Self::Fence(zone) => zone.depth_m(point),
            Self::KeepOut(zone) => -zone.depth_m(point),
            Self::Around(obstacle) => outside_m(obstacle, point),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Terrain<'a> {
    limits: &'a Limits,
    /// Each with the distance that the robot's centre keeps from it.
    edges: Vec<(Edge<'a>, f64)>,
    maps: Vec<&'a Map>,
    from_points_m: f64,
    robot: Option<DVec2>,
    trusted_since: RobotTime,
}

impl<'a> Terrain<'a> {
    pub fn new(limits: &'a Limits, obstacles: &'a [Obstacle], map: &'a FloorMap) -> Self {
        let radius_m = limits.radius_m;
        let fence = limits.local_fence().map(Edge::Fence);
        let zones = fence
            .into_iter()
            .chain(limits.keep_out.iter().map(Edge::KeepOut));
        let is_in_the_way = |o: &&Obstacle| match o.is_person {
            true => !map.shows_empty(o),
            false => o.centre.z - o.size_m.z.abs() / 2.0 < limits.height_m,
        };
        let seen = obstacles.iter().filter(is_in_the_way).map(|obstacle| {
            let distance_m = match obstacle.is_person {
                true => limits.person_distance_m,
                false => limits.obstacle_distance_m,
            };
            (Edge::Around(obstacle), radius_m + distance_m)
        });
        Self {
            limits,
            edges: zones.map(|edge| (edge, radius_m)).chain(seen).collect(),
            maps: vec![&map.laser, &map.depth],
            from_points_m: radius_m + limits.obstacle_distance_m,
            robot: None,
            trusted_since: RobotTime::ZERO,
        }
    }

    /// As seen by a robot at `robot`, which wants `spare_m` more room than the limits ask. It may
    /// leave whatever it is too near already, but never get nearer.
    pub(super) fn leaving(mut self, robot: DVec2, spare_m: f64) -> Self {
        for (edge, kept_m) in &mut self.edges {
            *kept_m = (*kept_m + spare_m).min(edge.distance_m(robot));
        }
        self.from_points_m += spare_m;
        self.robot = Some(robot);
        self
    }

    /// Leaves out points that have not been seen since `time`: a door may have opened.
    pub(super) fn trusting_since(mut self, time: RobotTime) -> Self {
        self.trusted_since = time;
        self
    }

    /// For the sides on which the camera cannot tell people from things.
    pub(super) fn taking_points_for_people(mut self) -> Self {
        self.from_points_m = self
            .from_points_m
            .max(self.limits.radius_m + self.limits.person_distance_m);
        self
    }

    /// For a navigator that keeps clear of things by a map of its own.
    pub(super) fn without_things(mut self) -> Self {
        self.maps.clear();
        self.edges
            .retain(|(edge, _)| !matches!(edge, Edge::Around(obstacle) if !obstacle.is_person));
        self
    }

    /// How far the robot's centre at `point` is on the allowed side, up to [`OPEN_M`].
    pub fn margin_m(&self, point: DVec2) -> f64 {
        let margins = self
            .edges
            .iter()
            .map(|(edge, kept_m)| edge.distance_m(point) - kept_m);
        margins.fold(self.margin_from_points_m(point), f64::min)
    }

    fn margin_from_points_m(&self, point: DVec2) -> f64 {
        let mut least_m = OPEN_M;
        for map in &self.maps {
            for known in map.near(point, self.from_points_m + OPEN_M) {
                let distance_m = known.at.distance(point);
                if distance_m - self.from_points_m >= least_m || known.seen_at < self.trusted_since
                {
                    continue;
                }
                let from_robot_m = self.robot.map_or(f64::INFINITY, |at| at.distance(known.at));
                least_m = least_m.min(distance_m - self.from_points_m.min(from_robot_m));
            }
        }
        least_m
    }

    pub fn allows(&self, point: DVec2) -> bool {
        point.length() <= LONGEST_LEG_M && self.margin_m(point) >= -ROUNDING_M
    }

    /// The first point of a straight leg whose margin is under `least_m`.
    pub(super) fn first_under(&self, least_m: f64, from: DVec2, to: DVec2) -> Option<DVec2> {
        let mut point = from;
        loop {
            let surplus_m = self.margin_m(point) - least_m;
            if surplus_m < -ROUNDING_M {
                return Some(point);
            }
            if point == to {
                return None;
            }
            point = point.move_towards(to, surplus_m.max(SHORTEST_STRIDE_M));
        }
    }

    pub(super) fn check_point(&self, point: DVec2) -> Result<(), String> {
        match self.allows(point) {
            true => Ok(()),
            false => Err(self.explain(point)),
        }
    }

    /// `corners` must be finite.
    pub(super) fn first_blocked(
        &self,
        mut from: DVec2,
        corners: impl IntoIterator<Item = DVec2>,
    ) -> Option<DVec2> {
        corners
            .into_iter()
            .find_map(|to| self.first_under(0.0, std::mem::replace(&mut from, to), to))
    }

    pub(super) fn check_path(
        &self,
        from: DVec2,
        corners: impl IntoIterator<Item = DVec2>,
    ) -> Result<(), String> {
        self.first_blocked(from, corners)
            .map_or(Ok(()), |point| Err(self.explain(point)))
    }

    pub(super) fn explain(&self, point: DVec2) -> String {
        // Adding zero turns a rounded -0.0 into 0.0.
        let DVec2 { x, y } = (point * 100.0).round() / 100.0 + 0.0;
        let place = format!("at x={x:.2} y={y:.2} the robot would be");
        let is_broken = |(edge, kept_m): &&(Edge, f64)| edge.distance_m(point) < *kept_m;
        let (name, distance_m) = match self.edges.iter().find(is_broken) {
            Some((Edge::Fence(_), _)) => {
                return format!("{place} outside the fence. Choose a point inside it.");
            }
            Some((Edge::KeepOut(_), _)) => {
                return format!("{place} in a keep-out zone. Choose another point.");
            }
            Some((Edge::Around(obstacle), _)) if obstacle.is_person => {
                (obstacle.name.as_str(), self.limits.person_distance_m)
            }
            Some((Edge::Around(obstacle), _)) => {
                (obstacle.name.as_str(), self.limits.obstacle_distance_m)
            }
            None => ("an obstacle", self.limits.obstacle_distance_m),
        };
        format!(
            "{place} within {distance_m} m of {name}. Its body reaches {} m from its centre: keep \
             further away.",
            self.limits.radius_m
        )
    }
}

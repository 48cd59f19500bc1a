//! Flattens a depth image into what a laser would see, if it saw at every height of the robot.

use std::collections::BTreeMap;

use glam::DVec2;
use leo_robot::ground::Scan;

use super::{Reading, Sight};

/// Further off, a small error in the robot's heading would close a doorway.
const RANGE_M: f64 = 3.5;
/// On top of the floor's own roughness. Rugs and cables are driven over.
const LOWEST_OBSTACLE_M: f64 = 0.015;

#[derive(Default)]
struct Bearing {
    nearest_hit: Option<DVec2>,
    furthest_floor: Option<DVec2>,
}

impl Sight<'_> {
    /// `None` without depth.
    pub(crate) fn floor_scan(&self, robot_height_m: f64) -> Option<Scan> {
        self.frame.depth.as_ref()?;
        let origin = self.eye().truncate();
        let mut bearings = BTreeMap::<i32, Bearing>::new();
        for reading in &self.survey {
            let at = reading.point.truncate();
            let range_m = at.distance(origin);
            let bearing = bearings
                .entry((at - origin).to_angle().to_degrees().round() as i32)
                .or_default();
            let lowered = Reading {
                point: reading.point.with_z(reading.point.z - LOWEST_OBSTACLE_M),
                ..*reading
            };
            let is_beyond = |known: DVec2| range_m > known.distance(origin);
            if range_m > RANGE_M || self.is_on_ground(&lowered) {
                if bearing.furthest_floor.is_none_or(is_beyond) {
                    bearing.furthest_floor = Some(origin.move_towards(at, RANGE_M));
                }
            } else if reading.point.z < robot_height_m
                && !bearing.nearest_hit.is_some_and(is_beyond)
            {
                bearing.nearest_hit = Some(at);
            }
        }
        let misses = bearings
            .values()
            .filter(|bearing| bearing.nearest_hit.is_none());
        Some(Scan {
            origin,
            blind_m: self.floor_begins_m(),
            hits: bearings
                .values()
                .filter_map(|bearing| bearing.nearest_hit)
                .collect(),
            misses: misses
                .filter_map(|bearing| bearing.furthest_floor)
                .collect(),
        })
    }

    /// From how far the floor shows across the picture's whole width.
    fn floor_begins_m(&self) -> f64 {
        let size_px = self.frame.intrinsics.size_px();
        let reach_m = |pixel| {
            let ray = self.ray(pixel);
            let depth_m = self.ground.depth_along(self.eye(), ray);
            depth_m.map_or(RANGE_M, |depth_m| ray.truncate().length() * depth_m)
        };
        reach_m(size_px).max(reach_m(size_px.with_x(0.0)))
    }
}

//! The map: the trail so far, the plan, the zones and what the robot remembers.

use std::sync::{Arc, Mutex};

use glam::{DVec2, DVec3};
use leo_link::{Map, MapObject, Zone};
use leo_perception::Perception;
use leo_robot::control::Robot;

use super::lock;
use crate::run::session::Session;

/// Together these keep a map well within one message. Beyond them, the nearest are shown.
const MAX_OBJECTS: usize = 500;
const MAX_OBSTACLE_CELLS: usize = 6000;
const MAX_PATH_POINTS: usize = 1000;
const MAX_TRAIL_POINTS: usize = 500;
const STRIDE_M: f64 = 0.2;

pub(super) struct Chart {
    robot: Robot,
    eyes: Option<Perception>,
    trail: Arc<Mutex<Vec<DVec3>>>,
}

impl Chart {
    /// The trail is kept here, so that it has no hole where the link had one.
    pub fn start(session: &Session) -> Self {
        let (robot, trail) = (session.robot.clone(), Arc::<Mutex<Vec<DVec3>>>::default());
        let chart = Self {
            robot: robot.clone(),
            eyes: session.eyes.clone(),
            trail: Arc::clone(&trail),
        };
        tokio::spawn(async move {
            let note = |status: &leo_robot::Status| {
                if let Some(fix) = status.telemetry.fix {
                    extend(&mut lock(&trail), fix.pose.position);
                }
                false
            };
            robot.wait_until(note).await;
        });
        chart
    }

    pub async fn map(&self) -> Map {
        let mut overview = self.robot.overview().await;
        let trail = lock(&self.trail).clone();
        let here = trail.last().copied().unwrap_or_default();
        keep_nearest(&mut overview.obstacle_cells, MAX_OBSTACLE_CELLS, |cell| {
            cell.distance(here.truncate())
        });
        Map {
            trail: trail.into_iter().map(point).collect(),
            path: overview
                .path
                .into_iter()
                .take(MAX_PATH_POINTS)
                .map(point)
                .collect(),
            fences: overview.fences.iter().map(zone).collect(),
            keep_out: overview.keep_out.iter().map(zone).collect(),
            objects: self.objects(here),
            obstacle_cells: overview
                .obstacle_cells
                .into_iter()
                .map(level_point)
                .collect(),
        }
    }

    fn objects(&self, here: DVec3) -> Vec<MapObject> {
        let Some(memory) = self.eyes.as_ref().map(Perception::memory) else {
            return Vec::new();
        };
        let mut objects: Vec<_> = memory.objects().iter().collect();
        keep_nearest(&mut objects, MAX_OBJECTS, |object| {
            object.position.distance(here)
        });
        let mut places: Vec<_> = memory.places().collect();
        keep_nearest(&mut places, MAX_OBJECTS, |(_, position)| {
            position.distance(here)
        });
        let shown = |id: &str, name: &str, position, size_m, is_place| MapObject {
            id: id.into(),
            name: name.into(),
            position: point(position),
            size_m: point(size_m),
            is_place,
        };
        let objects = objects
            .into_iter()
            .map(|o| shown(&o.id, &o.name, o.position, o.size_m, false));
        let places = places
            .into_iter()
            .map(|(name, at)| shown(name, name, at, DVec3::ZERO, true));
        objects.chain(places).collect()
    }
}

/// A full trail gives up the point that bends it least, so corners outlast straight legs.
fn extend(trail: &mut Vec<DVec3>, position: DVec3) {
    if trail
        .last()
        .is_some_and(|last| last.distance(position) < STRIDE_M)
    {
        return;
    }
    trail.push(position);
    if trail.len() > MAX_TRAIL_POINTS {
        let detour_m = |at: &usize| {
            let [before, point, after] = [at - 1, *at, at + 1].map(|index| trail[index]);
            before.distance(point) + point.distance(after) - before.distance(after)
        };
        let least = (1..trail.len() - 1).min_by(|a, b| detour_m(a).total_cmp(&detour_m(b)));
        trail.remove(least.unwrap_or(1));
    }
}

fn keep_nearest<T>(items: &mut Vec<T>, count: usize, distance_m: impl Fn(&T) -> f64) {
    if items.len() > count {
        items.sort_by(|a, b| distance_m(a).total_cmp(&distance_m(b)));
        items.truncate(count);
    }
}

/// To the centimetre, so that a layer which has not really changed is not sent again.
fn point(position: DVec3) -> [f32; 3] {
    ((position * 100.0).round() / 100.0).as_vec3().to_array()
}

fn level_point(position: DVec2) -> [f32; 2] {
    position.as_vec2().to_array()
}

fn zone(zone: &leo_robot::Zone) -> Zone {
    match zone {
        leo_robot::Zone::Circle { centre, radius_m } => Zone::Circle {
            centre: level_point(*centre),
            radius_m: *radius_m as f32,
        },
        leo_robot::Zone::Polygon(polygon) => {
            // The ring ends where it began.
            let corners = polygon.exterior().coords().skip(1);
            Zone::Polygon {
                corners: corners.map(|at| [at.x as f32, at.y as f32]).collect(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trail_stays_short_and_keeps_its_corners() {
        let mut trail = Vec::new();
        let east = (0..=1000).map(|m| DVec3::new(m.into(), 0.0, 5.0));
        let north = (1..=1000).map(|m| DVec3::new(1000.0, m.into(), 5.0));
        east.chain(north)
            .for_each(|position| extend(&mut trail, position));
        assert_eq!(trail.len(), MAX_TRAIL_POINTS);
        for [x, y] in [[0.0, 0.0], [1000.0, 0.0], [1000.0, 1000.0]] {
            assert!(trail.contains(&DVec3::new(x, y, 5.0)));
        }
    }
}

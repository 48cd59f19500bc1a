//! Shorthand for places, things and verdicts.

use glam::{DVec2, DVec3};
use leo_robot::gate::{Gate, Obstacle};
use leo_robot::{Limits, Motion, Pose, Situation, Zone};

pub type Point = [f64; 3];

/// Just beyond a limit: ten times what the gate allows for rounding.
pub const HAIR: f64 = 1e-5;

pub fn pose([x, y, z]: Point) -> Pose {
    Pose::new(x, y, z, 0.0)
}

pub fn hovering(at: Point) -> Situation {
    Situation {
        body: leo_robot::Body::Aircraft,
        pose: pose(at),
        airborne: true,
        geo_origin: None,
    }
}

pub fn parked(at: Point) -> Situation {
    Situation {
        airborne: false,
        ..hovering(at)
    }
}

pub fn route(points: &[Point]) -> Motion {
    Motion::Route(points.iter().copied().map(pose).collect())
}

pub fn thing(centre: Point, size_m: Point) -> Obstacle {
    Obstacle {
        name: "crate-1".into(),
        centre: centre.into(),
        size_m: size_m.into(),
        is_person: false,
    }
}

/// 1 m square and 2 m tall, with their feet at the point.
pub fn person([x, y, z]: Point) -> Obstacle {
    Obstacle {
        name: "person-1".into(),
        is_person: true,
        ..thing([x, y, z + 1.0], [1.0, 1.0, 2.0])
    }
}

pub fn circle(x: f64, y: f64, radius_m: f64) -> Zone {
    Zone::Circle {
        centre: DVec2::new(x, y),
        radius_m,
    }
}

pub fn polygon(corners: &[[f64; 2]]) -> Zone {
    let corners: Vec<_> = corners.iter().copied().map(DVec2::from).collect();
    Zone::polygon(&corners).unwrap()
}

pub fn rectangle([west, south]: [f64; 2], [east, north]: [f64; 2]) -> Zone {
    polygon(&[[west, south], [east, south], [east, north], [west, north]])
}

/// Home is in the west arm. The notch is north of y=10, from x=10 to x=20.
pub fn u_shape() -> Zone {
    polygon(&[
        [-5.0, -5.0],
        [35.0, -5.0],
        [35.0, 30.0],
        [20.0, 30.0],
        [20.0, 10.0],
        [10.0, 10.0],
        [10.0, 30.0],
        [-5.0, 30.0],
    ])
}

pub fn fenced(fence: Zone) -> Limits {
    Limits {
        fence: Some(fence),
        ..Limits::default()
    }
}

pub fn keeping_out(zone: Zone) -> Limits {
    Limits {
        keep_out: vec![zone],
        ..Limits::default()
    }
}

pub fn open_field() -> Gate {
    Gate::new(Limits::default())
}

pub fn among(obstacles: &[Obstacle]) -> Gate {
    let mut gate = open_field();
    gate.set_obstacles(obstacles.to_vec());
    gate
}

pub fn verdict(gate: &Gate, from: Situation, motion: &Motion) -> Result<(), String> {
    gate.clear(from, motion).map(drop)
}

pub fn leg(gate: &Gate, from: Point, to: Point) -> Result<(), String> {
    verdict(gate, hovering(from), &route(&[to]))
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(verdict: Result<T, String>, words: &str) {
    let reason = verdict.unwrap_err();
    assert!(reason.contains(words), "{reason}");
}

#[track_caller]
pub fn assert_near(found: DVec3, expected: Point) {
    assert!(
        found.distance(expected.into()) < 1e-9,
        "{found} is not {expected:?}"
    );
}

/// Numbers that are the same on every run.
pub struct Dice(pub u64);

impl Dice {
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        low + (high - low) * (self.0 >> 32) as f64 / f64::from(u32::MAX)
    }
}

//! Moves and turns from where the robot is.

use glam::DVec2;
use leo_robot::{Motion, Pose};
use schemars::JsonSchema;
use serde::Deserialize;

use super::direction::{Compass, Direction};
use crate::Scene;

const LONGEST_TURN_DEG: f64 = 1080.0;
/// Each pose is reached by the shorter way round, so a long turn is made in parts.
const TURN_PART_DEG: f64 = 150.0;

/// Move a distance from here without turning. Forward, back, left and right are the robot's own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    direction: Direction,
    distance_m: f64,
}

pub fn shift(args: Move, scene: &Scene) -> Result<Motion, String> {
    let (yaw_deg, climb_deg) = args.direction.angles_deg(scene.situation.pose.yaw_deg);
    along(scene, yaw_deg, climb_deg, args.distance_m)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reference {
    Body,
    Compass,
}

impl Reference {
    pub fn yaw_deg(&self, bearing_deg: f64, scene: &Scene) -> f64 {
        let zero_deg = match self {
            Self::Body => scene.situation.pose.yaw_deg,
            Self::Compass => Compass::North.yaw_deg(),
        };
        zero_deg - bearing_deg
    }
}

/// Move along any bearing, in degrees clockwise from the robot's nose (body) or from north
/// (compass). climb_deg slopes the path up, or down when negative.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveAlong {
    bearing_deg: f64,
    reference: Reference,
    distance_m: f64,
    climb_deg: Option<f64>,
}

pub fn move_along(args: MoveAlong, scene: &Scene) -> Result<Motion, String> {
    let climb_deg = args.climb_deg.unwrap_or_default();
    if climb_deg.abs() > 90.0 {
        return Err("Bad arguments: climb_deg is from -90 to 90.".into());
    }
    along(
        scene,
        args.reference.yaw_deg(args.bearing_deg, scene),
        climb_deg,
        args.distance_m,
    )
}

pub(super) fn along(
    scene: &Scene,
    yaw_deg: f64,
    climb_deg: f64,
    distance_m: f64,
) -> Result<Motion, String> {
    if distance_m <= 0.0 {
        return Err(
            "Bad arguments: distance_m must be above 0. The direction gives the sign.".into(),
        );
    }
    let slope = DVec2::from_angle(climb_deg.to_radians()) * distance_m;
    let offset = (DVec2::from_angle(yaw_deg.to_radians()) * slope.x).extend(slope.y);
    let here = scene.situation.pose;
    // "Up 5 m" counts from where the aircraft is, even on the ground. A level move needs height.
    let start = match (scene.situation.airborne, climb_deg) {
        (false, 90.0) => here.at_height(scene.ground_m()),
        (false, ..0.0) => return Err("The aircraft is on the ground, and cannot go down.".into()),
        (false, _) | (true, 0.0) => scene.start_pose(),
        (true, _) => here,
    };
    let goal = start.at(start.position + offset);
    let takes_off_first = start.position.z >= scene.limits.floor_m && start != here;
    Ok(Motion::Route(
        takes_off_first
            .then_some(start)
            .into_iter()
            .chain([goal])
            .collect(),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Side {
    Left,
    Right,
}

/// Turn on the spot by an angle. Left is anticlockwise.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    direction: Side,
    degrees: f64,
}

pub fn turn(args: Turn, scene: &Scene) -> Result<Motion, String> {
    if args.degrees <= 0.0 || args.degrees > LONGEST_TURN_DEG {
        return Err(format!(
            "Bad arguments: degrees is above 0 and at most {LONGEST_TURN_DEG}. The direction \
             gives the sign."
        ));
    }
    let parts = (args.degrees / TURN_PART_DEG).ceil();
    let part_deg = match args.direction {
        Side::Left => args.degrees / parts,
        Side::Right => -args.degrees / parts,
    };
    let pose = scene.start_pose();
    let route = (1..=parts as u32).map(|part| Pose {
        yaw_deg: pose.yaw_deg + part_deg * f64::from(part),
        ..pose
    });
    Ok(Motion::Route(route.collect()))
}

/// Turn on the spot to face a compass direction.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Face {
    direction: Compass,
}

pub fn face(args: Face, scene: &Scene) -> Result<Motion, String> {
    Ok(facing(scene, args.direction.yaw_deg()))
}

/// Turn on the spot to face the position x, y.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FacePoint {
    x: f64,
    y: f64,
}

pub fn face_point(args: FacePoint, scene: &Scene) -> Result<Motion, String> {
    let towards = DVec2::new(args.x, args.y) - scene.situation.pose.position.truncate();
    if towards.length() < 0.2 {
        return Err("The robot is at that position, so there is no way to face it.".into());
    }
    Ok(facing(scene, towards.to_angle().to_degrees()))
}

fn facing(scene: &Scene, yaw_deg: f64) -> Motion {
    Motion::Route(vec![Pose {
        yaw_deg,
        ..scene.start_pose()
    }])
}

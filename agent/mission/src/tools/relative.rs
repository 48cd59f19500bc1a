//! Moves and turns from where the robot is.

use glam::{DVec2, DVec3};
use leo_robot::{Motion, Pose};
use schemars::JsonSchema;
use serde::Deserialize;

use super::direction::{Compass, Direction};
use crate::Scene;

const LONGEST_TURN_DEG: f64 = 1080.0;
/// Each pose is reached by the shorter way round, so a long turn is made in parts.
const TURN_PART_DEG: f64 = 150.0;

/// Move a distance from here without turning. Forward, back, left and right are the robot's own.
/// plus and by_m add a second direction to the same straight leg.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub(super) direction: Direction,
    pub(super) distance_m: f64,
    pub(super) plus: Option<Direction>,
    pub(super) by_m: Option<f64>,
}

pub fn shift(args: Move, scene: &Scene) -> Result<Motion, String> {
    let angles_deg = |direction: Direction| direction.angles_deg(scene.situation.pose.yaw_deg);
    let (yaw_deg, climb_deg) = angles_deg(args.direction);
    let (plus, by_m) = match (args.plus, args.by_m) {
        (None, None) => return along(scene, yaw_deg, climb_deg, args.distance_m),
        (Some(plus), Some(by_m)) => (plus, by_m),
        _ => return Err("Bad arguments: give both plus and by_m, or neither.".into()),
    };
    check_length("distance_m", args.distance_m)?;
    check_length("by_m", by_m)?;
    let (plus_yaw_deg, plus_climb_deg) = angles_deg(plus);
    let sum =
        offset(yaw_deg, climb_deg, args.distance_m) + offset(plus_yaw_deg, plus_climb_deg, by_m);
    let here = scene.situation.pose;
    // As with "up" alone, a climb counts from the ground, if that leaves a height to fly at.
    if !scene.situation.airborne && sum.z > 0.0 && scene.ground_m() + sum.z >= scene.limits.floor_m
    {
        let ground = here.position.with_z(scene.ground_m());
        return Ok(Motion::Route(vec![here.at(ground + sum)]));
    }
    leg(scene, sum)
}

pub(super) fn check_length(name: &str, length_m: f64) -> Result<(), String> {
    match length_m > 0.0 {
        true => Ok(()),
        false => Err(format!(
            "Bad arguments: {name} must be above 0. The direction gives the sign."
        )),
    }
}

fn offset(yaw_deg: f64, climb_deg: f64, distance_m: f64) -> DVec3 {
    let slope = DVec2::from_angle(climb_deg.to_radians()) * distance_m;
    (DVec2::from_angle(yaw_deg.to_radians()) * slope.x).extend(slope.y)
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
    check_length("distance_m", distance_m)?;
    leg(scene, offset(yaw_deg, climb_deg, distance_m))
}

fn leg(scene: &Scene, offset: DVec3) -> Result<Motion, String> {
    const ROUNDING_M: f64 = 1e-9;
    let is_plumb = offset.truncate().length() <= ROUNDING_M * offset.z.abs();
    let here = scene.situation.pose;
    // "Up 5 m" counts from where the aircraft is, even on the ground. A level move needs height.
    let start = match (scene.situation.airborne, offset.z) {
        (false, ..0.0) => return Err("The aircraft is on the ground, and cannot go down.".into()),
        (_, 0.0) => scene.start_pose(),
        (false, _) if is_plumb => here.at_height(scene.ground_m()),
        (false, _) => scene.start_pose(),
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

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Side {
    #[default]
    Left,
    Right,
}

impl Side {
    /// The sign of a turn this way.
    pub fn sense(self) -> f64 {
        match self {
            Self::Left => 1.0,
            Self::Right => -1.0,
        }
    }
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
    let part_deg = args.direction.sense() * args.degrees / parts;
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scale {
    Compass,
    Yaw,
}

/// Turn on the spot to a heading in degrees: clockwise from north (compass), or a yaw.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaceHeading {
    degrees: f64,
    reference: Scale,
}

pub fn face_heading(args: FaceHeading, scene: &Scene) -> Result<Motion, String> {
    let yaw_deg = match args.reference {
        Scale::Compass => Compass::North.yaw_deg() - args.degrees,
        Scale::Yaw => args.degrees,
    };
    Ok(facing(scene, leo_robot::wrap_deg(yaw_deg)))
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

//! A ground robot's moves: the aircraft's, with no height.

use std::sync::Arc;

use glam::DVec3;
use leo_robot::{Motion, Pose};
use schemars::JsonSchema;
use serde::Deserialize;

use super::direction::Direction;
use super::relative::{self, Reference};
use crate::{Context, Observation, Scene, ToolError};

/// Go to the position x, y in metres, around whatever is in the way. Give yaw to face that way
/// too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    x: f64,
    y: f64,
    yaw: Option<f64>,
}

pub fn run(args: Run, scene: &Scene) -> Result<Pose, String> {
    let yaw_deg = args.yaw.unwrap_or(scene.began.pose.yaw_deg);
    Ok(Pose::new(args.x, args.y, 0.0, yaw_deg))
}

/// Move a distance from here in a straight line, and end up facing as now. Forward, back, left
/// and right are the robot's own. plus and by_m add a second direction to the same leg.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    #[schemars(transform = Direction::only_level)]
    direction: Direction,
    distance_m: f64,
    #[schemars(transform = Direction::only_level)]
    plus: Option<Direction>,
    by_m: Option<f64>,
}

pub fn shift(args: Move, scene: &Scene) -> Result<Motion, String> {
    let Move {
        direction,
        distance_m,
        plus,
        by_m,
    } = args;
    if !direction.is_level() || !plus.is_none_or(Direction::is_level) {
        return Err("This robot stays on the ground.".into());
    }
    relative::shift(
        relative::Move {
            direction,
            distance_m,
            plus,
            by_m,
        },
        scene,
    )
}

/// Move along any bearing, in degrees clockwise from the robot's nose (body) or from north
/// (compass).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveAlong {
    bearing_deg: f64,
    reference: Reference,
    distance_m: f64,
}

pub fn move_along(args: MoveAlong, scene: &Scene) -> Result<Motion, String> {
    let yaw_deg = args.reference.yaw_deg(args.bearing_deg, scene);
    relative::along(scene, yaw_deg, 0.0, args.distance_m)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Point {
    x: f64,
    y: f64,
}

/// Go through several positions in order, in straight lines.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FollowRoute {
    points: Vec<Point>,
}

pub fn follow_route(args: FollowRoute, scene: &Scene) -> Result<Motion, String> {
    let mut at = scene.situation.pose;
    let arrive = |point: &Point| {
        let position = DVec3::new(point.x, point.y, 0.0);
        let leg = (position - at.position).truncate().try_normalize();
        let yaw_deg = leg.map_or(at.yaw_deg, |leg| leg.to_angle().to_degrees());
        at = Pose { position, yaw_deg };
        at
    };
    Ok(Motion::Route(args.points.iter().map(arrive).collect()))
}

/// Get up. Moves do this by themselves.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stand {}

pub fn stand(_: Stand, _: &Scene) -> Result<Motion, String> {
    Ok(Motion::Stand)
}

/// Lie down here.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LieDown {}

pub fn lie_down(_: LieDown, _: &Scene) -> Result<Motion, String> {
    Ok(Motion::LieDown)
}

/// Keeps whether the base has passed its check, for later runs.
pub type KeepWatchdogResult = Arc<dyn Fn(bool) -> Result<(), String> + Send + Sync>;

/// Turn slowly on the spot, send nothing more, and see whether the base stops by itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckWatchdog {}

pub async fn check_watchdog(
    _: CheckWatchdog,
    context: Context,
    keep: Option<KeepWatchdogResult>,
) -> Result<Observation, ToolError> {
    let keep = |passed| keep.as_ref().map_or(Ok(()), |keep| keep(passed));
    let motion = Motion::CheckWatchdog;
    context
        .seek_approval(context.situation()?, std::slice::from_ref(&motion))
        .await?;
    // An earlier pass must not outlive a check that ends in any other way.
    keep(false).map_err(|cause| format!("Failed: {cause}"))?;
    let result = context.perform(motion).await?;
    keep(true).map_err(|cause| format!("{result} But that holds for this run only: {cause}"))?;
    Ok(result.into())
}

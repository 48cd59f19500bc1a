//! Going back to where the robot was, and on to where it was going.

use leo_robot::{Pose, Situation};
use schemars::JsonSchema;
use serde::Deserialize;

use super::relative::check_length;
use crate::Scene;

/// A shorter move has no direction to go on in.
const SHORTEST_M: f64 = 0.05;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Earlier {
    Start,
    Previous,
    First,
}

/// Go back to where this order began (start), to where you were before the last order that moved
/// you (previous), or to where the first order began. count picks an older previous, or the n-th
/// order for first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GoBack {
    to: Earlier,
    count: Option<f64>,
}

pub fn go_back(args: GoBack, scene: &Scene) -> Result<Pose, String> {
    let count = args.count.unwrap_or(1.0);
    if count < 1.0 || count.fract() != 0.0 {
        return Err("Bad arguments: count is a whole number from 1 up.".into());
    }
    let then = earlier_situation(args.to, count as usize, scene)?;
    let is_flyable = then.airborne && then.pose.position.z >= scene.limits.floor_m;
    Ok(match is_flyable {
        true => then.pose,
        false => then.pose.at_height(scene.start_pose().position.z),
    })
}

/// An operator who says "go back" means somewhere else, so `start` and `previous` stand in for
/// each other.
fn earlier_situation(to: Earlier, count: usize, scene: &Scene) -> Result<Situation, String> {
    let logbook = &scene.logbook;
    let start = logbook.start_left_behind(scene.began.pose);
    let earlier = logbook.earlier_starts();
    let previous = earlier.get(count - 1).copied();
    let found = match to {
        Earlier::First => logbook.start_of_order(count),
        Earlier::Start => start.or(previous),
        Earlier::Previous if earlier.is_empty() => start,
        Earlier::Previous => previous,
    };
    found.ok_or_else(|| match to {
        Earlier::First => format!("Failed: no such order is remembered, as number {count}."),
        _ if earlier.is_empty() => {
            "Failed: there is nowhere to go back to, as no order has moved the robot yet.".into()
        }
        _ => format!(
            "Failed: too few earlier orders moved the robot. Only {} did.",
            earlier.len()
        ),
    })
}

/// Go on to the end of the move that was just blocked or interrupted, around what is in the way.
/// distance_m changes that move's whole length.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinishMove {
    distance_m: Option<f64>,
}

pub fn finish_move(args: FinishMove, scene: &Scene) -> Result<Pose, String> {
    let none = "Failed: there is no unfinished move in this task.";
    let unfinished = scene.logbook.cut_short.as_ref().ok_or(none)?;
    let Some(distance_m) = args.distance_m else {
        return Ok(unfinished.to);
    };
    check_length("distance_m", distance_m)?;
    let end = unfinished.to.position;
    let from = (unfinished.from)
        .filter(|from| from.distance(end) >= SHORTEST_M)
        .ok_or("Failed: the unfinished move has no known length to change.")?;
    Ok(unfinished
        .to
        .at(from + (end - from).normalize() * distance_m))
}

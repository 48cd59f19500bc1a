//! Telling what is remembered.

use leo_perception::Object;
use leo_robot::Pose;
use schemars::JsonSchema;
use serde::Deserialize;

use super::choice::{Choice, Unknown, Which};
use super::direction::Direction;
use super::sight::{Entry, report};
use crate::{Context, Observation, ToolError};

/// Count and list the remembered objects and places, or those of one name. which, towards and
/// next_to narrow them down.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    name: Option<String>,
    which: Option<Which>,
    #[schemars(transform = Direction::only_level)]
    towards: Option<Direction>,
    next_to: Option<String>,
}

pub async fn recall(args: Recall, context: Context) -> Result<Observation, ToolError> {
    let choice = Choice {
        name: args.name.as_deref(),
        which: args.which,
        towards: args.towards,
        next_to: args.next_to.as_deref(),
    };
    choice.check()?;
    let eyes = context.eyes()?;
    let scene = context.scene()?;
    let mut known = match choice.all(&eyes.memory(), &scene) {
        Ok(known) => known,
        Err(Unknown { noun, whereabouts }) => {
            let none = format!("I have seen no {noun}{whereabouts}.");
            return Ok(report(eyes, "", &none, Vec::new()));
        }
    };
    let beside = args.next_to.as_ref().map_or("", |_| " next to it");
    let mut lead = format!("I know of {}{}{beside}", counted(&known), choice.side());
    let robot = scene.began.pose;
    match args.which.filter(|_| known.len() > 1) {
        Some(which) => {
            lead += &format!(", and the {} is", which.word());
            known = Vec::from_iter(which.among(known, robot.position));
        }
        None => lead.push(':'),
    }
    let entries = match known.as_slice() {
        [only] => vec![Entry::from(only).followed_by(&seen_from(robot, only))],
        several => several.iter().map(Entry::from).collect(),
    };
    Ok(report(eyes, &lead, "", entries))
}

/// Such as "3 chairs".
fn counted(known: &[Object]) -> String {
    let noun = match known.first() {
        _ if known.iter().all(|object| object.is_place) => "place",
        Some(first) if known.iter().all(|object| object.name == first.name) => &first.name,
        _ => "thing",
    };
    match known.len() {
        1 => format!("1 {noun}"),
        count => format!("{count} {}", plural(noun)),
    }
}

fn plural(noun: &str) -> String {
    let endings = [
        ("person", "people"),
        ("shelf", "shelves"),
        ("knife", "knives"),
        ("mouse", "mice"),
        ("sheep", "sheep"),
        ("ss", "sses"),
        ("us", "uses"),
        ("s", "s"),
        ("x", "xes"),
        ("ch", "ches"),
        ("sh", "shes"),
    ];
    let irregular = endings
        .iter()
        .find_map(|(one, many)| Some(format!("{}{many}", noun.strip_suffix(one)?)));
    irregular.unwrap_or_else(|| format!("{noun}s"))
}

/// Such as ", 3.1 m away to the left".
fn seen_from(robot: Pose, object: &Object) -> String {
    const HERE_M: f64 = 0.3;
    let towards = (object.position - robot.position).truncate();
    let distance_m = towards.length();
    if distance_m < HERE_M {
        return format!(", {distance_m:.1} m away over the ground");
    }
    let side = Direction::off_the_nose(towards.to_angle().to_degrees() - robot.yaw_deg);
    format!(", {distance_m:.1} m away {}", side.phrase())
}

//! A mission, as its file gives it.

mod fact;
mod file;
mod need;
mod setting;
mod step;

use std::collections::BTreeMap;
use std::path::PathBuf;

use leo_robot::Body;
use leo_robot::bounded::{positive, whole};
use leo_sim::{Autopilot, Object, ScheduledFault, World};
use serde::{Deserialize, Serialize};

pub use self::fact::Fact;
pub use self::need::Need;
pub use self::setting::{Start, Thing};
pub use self::step::{Aim, Direction, Place, Step};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RobotKind {
    #[default]
    Uav,
    Car,
    Dog,
}

impl RobotKind {
    pub fn body(self) -> Body {
        match self {
            Self::Uav => Body::Aircraft,
            Self::Car => Body::Car,
            Self::Dog => Body::Dog,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Uav => "uav",
            Self::Car => "car",
            Self::Dog => "dog",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mission {
    pub name: String,
    /// By default its file's name.
    #[serde(default)]
    pub category: String,
    pub robot: RobotKind,
    pub autopilot: Option<Autopilot>,
    /// One of the tasks that LEO-RobotAgent's authors showed.
    #[serde(default)]
    pub demonstration: bool,
    /// A built-in world or a file, which [`Mission::parse_all`] reads into `base_world`.
    pub world: Option<PathBuf>,
    #[serde(skip)]
    pub base_world: World,
    #[serde(default)]
    pub start: Start,
    /// The name of what an aircraft carries.
    pub payload: Option<String>,
    /// Things that the seed puts somewhere.
    #[serde(default, deserialize_with = "setting::things")]
    pub layout: Vec<Thing>,
    /// How many more things, of other kinds, the seed adds.
    #[serde(default, deserialize_with = "whole::<0, 5, _, _>")]
    pub extras: usize,
    #[serde(default, rename = "object")]
    pub objects: Vec<Object>,
    #[serde(default, rename = "fault")]
    pub faults: Vec<ScheduledFault>,
    #[serde(rename = "order")]
    pub orders: Vec<Order>,
}

/// What the operator says, and what must be true once the task is over.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    pub say: String,
    /// For the planner's questions, in turn. With any, it must ask before it goes anywhere.
    #[serde(default)]
    pub answers: Vec<String>,
    pub correction: Option<Correction>,
    #[serde(default)]
    pub outcome: Expected,
    #[serde(default)]
    pub path: Vec<Step>,
    #[serde(default)]
    pub motion: Leeway,
    /// Things that it must not come near.
    #[serde(default)]
    pub avoid: Vec<String>,
    pub holds: Option<String>,
    /// Where each thing must have been left.
    #[serde(default)]
    pub deliver: BTreeMap<String, Place>,
    pub posture: Option<Posture>,
    /// What the answer must get right.
    #[serde(default)]
    pub tells: Vec<Fact>,
}

/// Said in mid-task. From then on its path takes the order's place.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// How far over the ground from where the order began.
    #[serde(deserialize_with = "positive::<10_000, _>")]
    pub after_m: f64,
    pub say: String,
    #[serde(default)]
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    #[default]
    Done,
    /// By `decline`, or by a question that nobody answers.
    Declined,
    Stopped,
    /// The other checks decide, as for a search that rightly finds nothing.
    Any,
}

/// What the robot may do beyond its path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Leeway {
    #[default]
    None,
    /// Take off, and turn on the spot.
    Look,
    /// Go anywhere over the world's roads.
    Roads,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Posture {
    Standing,
    Lying,
}

impl Order {
    /// The steps of its path, and then of its correction's.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        let corrected = self.correction.iter().flat_map(|later| &later.path);
        self.path.iter().chain(corrected)
    }
}

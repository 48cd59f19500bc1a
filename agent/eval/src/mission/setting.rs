//! Where the robot starts, and what is put around it.

use serde::{Deserialize, Deserializer};
use toml::Value;

use super::Direction;

const MAX_COORDINATE_M: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Start {
    /// x, y, z and yaw.
    Pose([f64; 4]),
    /// At the origin, with a random heading.
    Home,
    /// Near the origin, with a random heading. An aircraft hovers.
    Random,
}

impl Default for Start {
    fn default() -> Self {
        Self::Pose([0.0; 4])
    }
}

impl Start {
    pub(super) fn is_airborne(self) -> bool {
        matches!(self, Self::Pose([_, _, z, _]) if z > 0.0)
    }
}

impl TryFrom<Value> for Start {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let is_sound =
            |pose: &[f64; 4]| pose[2] >= 0.0 && pose.iter().all(|n| n.abs() <= MAX_COORDINATE_M);
        let has_four = value.as_array().is_some_and(|numbers| numbers.len() == 4);
        match value.as_str() {
            Some("home") => Some(Self::Home),
            Some("random") => Some(Self::Random),
            _ if has_four => value.try_into().ok().filter(is_sound).map(Self::Pose),
            _ => None,
        }
        .ok_or_else(|| {
            format!(
                "`start` is \"home\", \"random\" or [x, y, z, yaw], within {MAX_COORDINATE_M} m \
                 and not below the ground"
            )
        })
    }
}

/// One thing of a random layout.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thing {
    pub name: String,
    pub towards: Option<Direction>,
    /// The least and the greatest distance.
    pub range_m: Option<[f64; 2]>,
    /// Where those two count from, if not from the start.
    pub from: Option<[f64; 2]>,
    /// A thing that comes earlier in the layout.
    pub next_to: Option<String>,
    /// Behind a wall.
    #[serde(default)]
    pub hidden: bool,
    pub says: Option<String>,
    /// For a kind whose size is not known.
    pub size: Option<[f64; 3]>,
}

impl From<&str> for Thing {
    fn from(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct NameOrTable(Thing);

impl TryFrom<Value> for NameOrTable {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let thing: Thing = match value.as_str() {
            Some(name) => name.into(),
            None => (value.try_into()).map_err(|e: toml::de::Error| e.message().to_owned())?,
        };
        match thing.range_m {
            Some([near, far]) if !(0.0 < near && near <= far && far <= MAX_COORDINATE_M) => Err(
                format!("`range_m` is [least, greatest], above 0 and up to {MAX_COORDINATE_M}"),
            ),
            _ => Ok(Self(thing)),
        }
    }
}

pub(super) fn things<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Thing>, D::Error> {
    let things = Vec::<NameOrTable>::deserialize(input)?;
    Ok(things.into_iter().map(|thing| thing.0).collect())
}

//! Directions by name.

use schemars::{JsonSchema, Schema};
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compass {
    North,
    South,
    East,
    West,
    Northeast,
    Northwest,
    Southeast,
    Southwest,
}

impl Compass {
    pub fn yaw_deg(self) -> f64 {
        match self {
            Self::East => 0.0,
            Self::Northeast => 45.0,
            Self::North => 90.0,
            Self::Northwest => 135.0,
            Self::West => 180.0,
            Self::Southwest => -135.0,
            Self::South => -90.0,
            Self::Southeast => -45.0,
        }
    }
}

// One flat list, because a small model's grammar is built from it.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Forward,
    #[serde(alias = "backward")]
    Back,
    Left,
    Right,
    Up,
    Down,
    North,
    South,
    East,
    West,
    Northeast,
    Northwest,
    Southeast,
    Southwest,
}

impl Direction {
    /// Takes up and down out of the schema.
    pub fn only_level(schema: &mut Schema) {
        if let Some(serde_json::Value::Array(choices)) = schema.get_mut("enum") {
            choices.retain(|choice| choice != "up" && choice != "down");
        }
    }

    /// The yaw and the climb angle of this direction, for a robot that faces `heading_deg`.
    pub fn angles_deg(self, heading_deg: f64) -> (f64, f64) {
        let compass = match self {
            Self::Forward => return (heading_deg, 0.0),
            Self::Back => return (heading_deg + 180.0, 0.0),
            Self::Left => return (heading_deg + 90.0, 0.0),
            Self::Right => return (heading_deg - 90.0, 0.0),
            Self::Up => return (heading_deg, 90.0),
            Self::Down => return (heading_deg, -90.0),
            Self::North => Compass::North,
            Self::South => Compass::South,
            Self::East => Compass::East,
            Self::West => Compass::West,
            Self::Northeast => Compass::Northeast,
            Self::Northwest => Compass::Northwest,
            Self::Southeast => Compass::Southeast,
            Self::Southwest => Compass::Southwest,
        };
        (compass.yaw_deg(), 0.0)
    }
}

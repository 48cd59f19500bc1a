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
    /// The nearest of the eight points.
    pub fn name_of(yaw_deg: f64) -> &'static str {
        let names = [
            "east",
            "northeast",
            "north",
            "northwest",
            "west",
            "southwest",
            "south",
            "southeast",
        ];
        names[octant(yaw_deg)]
    }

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

/// From 0 to 7, anticlockwise.
fn octant(angle_deg: f64) -> usize {
    (angle_deg / 45.0).round().rem_euclid(8.0) as usize
}

// One flat list, because a small model's grammar is built from it.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Forward,
    #[serde(alias = "backward")]
    Back,
    Left,
    Right,
    Up,
    Down,
    ForwardLeft,
    ForwardRight,
    BackLeft,
    BackRight,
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

    pub fn is_level(self) -> bool {
        !matches!(self, Self::Up | Self::Down)
    }

    /// The nearest of the robot's own eight, to an angle that is anticlockwise from its nose.
    pub fn off_the_nose(angle_deg: f64) -> Self {
        use Direction::*;
        [
            Forward,
            ForwardLeft,
            Left,
            BackLeft,
            Back,
            BackRight,
            Right,
            ForwardRight,
        ][octant(angle_deg)]
    }

    /// Where something is that lies this way.
    pub fn phrase(self) -> String {
        let own = match self {
            Self::Forward => "in front",
            Self::Back => "behind me",
            Self::Left => "to the left",
            Self::Right => "to the right",
            Self::ForwardLeft => "to the front left",
            Self::ForwardRight => "to the front right",
            Self::BackLeft => "to the back left",
            Self::BackRight => "to the back right",
            Self::Up => "above",
            Self::Down => "below",
            _ => return format!("to the {}", Compass::name_of(self.angles_deg(0.0).0)),
        };
        own.into()
    }

    /// The yaw and the climb angle of this direction, for a robot that faces `heading_deg`.
    pub fn angles_deg(self, heading_deg: f64) -> (f64, f64) {
        let compass = match self {
            Self::Forward => return (heading_deg, 0.0),
            Self::Back => return (heading_deg + 180.0, 0.0),
            Self::Left => return (heading_deg + 90.0, 0.0),
            Self::Right => return (heading_deg - 90.0, 0.0),
            Self::ForwardLeft => return (heading_deg + 45.0, 0.0),
            Self::ForwardRight => return (heading_deg - 45.0, 0.0),
            Self::BackLeft => return (heading_deg + 135.0, 0.0),
            Self::BackRight => return (heading_deg - 135.0, 0.0),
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

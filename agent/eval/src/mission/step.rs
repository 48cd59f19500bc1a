//! The steps of a path, each written as a few words.

use std::fmt;

use glam::{DVec2, DVec3};
use serde::Deserialize;

const MAX_NUMBER: f64 = 10_000.0;
const BODY: [&str; 4] = ["forward", "left", "back", "right"];
const COMPASS: [&str; 8] = [
    "east",
    "northeast",
    "north",
    "northwest",
    "west",
    "southwest",
    "south",
    "southeast",
];

/// Degrees anticlockwise, from the nose or from east.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Direction {
    Body(f64),
    World(f64),
}

impl Direction {
    pub(crate) fn named(word: &str) -> Option<Self> {
        let among = |names: &[&str]| {
            let index = names.iter().position(|name| *name == word)?;
            Some(360.0 * index as f64 / names.len() as f64)
        };
        (among(&BODY).map(Self::Body)).or(among(&COMPASS).map(Self::World))
    }

    pub(crate) fn yaw_deg(self, heading_deg: f64) -> f64 {
        match self {
            Self::Body(angle_deg) => heading_deg + angle_deg,
            Self::World(yaw_deg) => yaw_deg,
        }
    }
}

impl TryFrom<String> for Direction {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        Self::named(&word).ok_or_else(|| {
            let names = [&BODY[..], &COMPASS].concat().join(", ");
            format!("`{word}` is not a direction: use {names}")
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Place {
    Thing(String),
    Point(DVec2),
    /// Where an order began, counted from 1. Without a number, this one.
    Start(Option<usize>),
}

impl Place {
    pub(super) fn of(words: &[&str]) -> Result<Self, String> {
        Ok(match words {
            [] => return Err("a place is missing".into()),
            ["home"] => Self::Point(DVec2::ZERO),
            ["start"] => Self::Start(None),
            ["start", order] => {
                let order = order.parse().ok().filter(|order| *order > 0);
                Self::Start(Some(order.ok_or("orders are counted from 1")?))
            }
            [x, y] if x.parse::<f64>().is_ok() => Self::Point(DVec2::new(number(x)?, number(y)?)),
            name => Self::Thing(name.join(" ")),
        })
    }
}

impl TryFrom<String> for Place {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::of(&text.split_whitespace().collect::<Vec<_>>())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thing(name) => out.write_str(name),
            Self::Point(at) => write!(out, "x={} y={}", at.x, at.y),
            Self::Start(None) => out.write_str("the start"),
            Self::Start(Some(order)) => write!(out, "the start of order {order}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Aim {
    Yaw(f64),
    At(Place),
    /// The heading that the robot had at a start.
    AsAt(Place),
}

/// A `sense` is 1 for leftwards, -1 for rightwards, and absent when either will do.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Step {
    /// One straight leg: so far forward and left, plus so far east, north and up.
    Move {
        body_m: DVec2,
        world_m: DVec3,
    },
    To {
        at: DVec2,
        z: Option<f64>,
    },
    Return(Place),
    Home,
    Takeoff,
    Height(f64),
    Land,
    Turn {
        degrees: f64,
        sense: Option<f64>,
    },
    Face(Aim),
    Near {
        place: Place,
        /// The least and the greatest.
        gap_m: Option<[f64; 2]>,
    },
    Above(Place),
    Hold {
        seconds: f64,
    },
    /// Has had every side in view.
    Sweep,
    /// Begins and ends here, and lies any way round. With no `sides`, a circle of that radius.
    Shape {
        sides: Option<u32>,
        size_m: f64,
        sense: Option<f64>,
    },
    Orbit {
        centre: Place,
        radius_m: f64,
        sense: Option<f64>,
    },
}

impl Step {
    pub(super) fn needs_flight(&self) -> bool {
        match self {
            Self::Move { world_m, .. } => world_m.z != 0.0,
            Self::To { z, .. } => z.is_some(),
            Self::Takeoff | Self::Height(_) | Self::Land | Self::Above(_) => true,
            _ => false,
        }
    }

    fn of(words: &[&str]) -> Result<Self, String> {
        let shape = |sides, size: &str, side: &[&str]| {
            let (size_m, sense) = (amount(size)?, sense(side)?);
            Ok::<_, String>(Self::Shape {
                sides,
                size_m,
                sense,
            })
        };
        Ok(match words {
            ["to", x, y, z @ ..] if z.len() <= 1 => Self::To {
                at: DVec2::new(number(x)?, number(y)?),
                z: z.first().map(|z| amount(z)).transpose()?,
            },
            ["start", ..] if words.len() <= 2 => Self::Return(Place::of(words)?),
            ["home"] => Self::Home,
            ["takeoff"] => Self::Takeoff,
            ["height", z] => Self::Height(amount(z)?),
            ["land"] => Self::Land,
            ["turn", side @ .., degrees] => Self::Turn {
                degrees: amount(degrees)?,
                sense: sense(side)?,
            },
            ["face", "as", "at", start @ ..] if start.first() == Some(&"start") => {
                Self::Face(Aim::AsAt(Place::of(start)?))
            }
            ["face", yaw] if yaw.parse::<f64>().is_ok() => Self::Face(Aim::Yaw(number(yaw)?)),
            ["face", aim @ ..] => Self::Face(match Direction::named(&aim.concat()) {
                Some(Direction::World(yaw_deg)) => Aim::Yaw(yaw_deg),
                _ => Aim::At(Place::of(aim)?),
            }),
            ["near", place @ .., "by", gap] => Self::Near {
                place: Place::of(place)?,
                gap_m: Some([amount(gap)?; 2]),
            },
            ["near", place @ .., "within", gap] => Self::Near {
                place: Place::of(place)?,
                gap_m: Some([0.0, amount(gap)?]),
            },
            ["near", place @ ..] => Self::Near {
                place: Place::of(place)?,
                gap_m: None,
            },
            ["above", place @ ..] => Self::Above(Place::of(place)?),
            ["hold", seconds] => Self::Hold {
                seconds: amount(seconds)?,
            },
            ["sweep"] => Self::Sweep,
            ["triangle", size, side @ ..] => shape(Some(3), size, side)?,
            ["square", size, side @ ..] => shape(Some(4), size, side)?,
            ["circle", size, side @ ..] => shape(None, size, side)?,
            ["orbit", rest @ ..] => {
                let by = rest.iter().position(|word| *word == "by");
                let Some((centre, ["by", radius, side @ ..])) = by.map(|by| rest.split_at(by))
                else {
                    return Err("write `orbit PLACE by RADIUS`".into());
                };
                Self::Orbit {
                    centre: Place::of(centre)?,
                    radius_m: amount(radius)?,
                    sense: sense(side)?,
                }
            }
            _ => Self::leg(words)?,
        })
    }

    fn leg(mut words: &[&str]) -> Result<Self, String> {
        const UNKNOWN: &str = "a step is a direction and a distance, or begins with to, start, \
            home, takeoff, height, land, turn, face, near, above, hold, sweep, triangle, square, \
            circle or orbit";
        let (mut body_m, mut world_m) = (DVec2::ZERO, DVec3::ZERO);
        loop {
            let (direction, distance, rest) = match words {
                [way @ ("up" | "down"), distance, rest @ ..] => {
                    world_m.z += amount(distance)? * if *way == "up" { 1.0 } else { -1.0 };
                    (None, distance, rest)
                }
                ["bearing", degrees, distance, rest @ ..] => {
                    let direction = Direction::World(90.0 - number(degrees)?);
                    (Some(direction), distance, rest)
                }
                ["off-nose", degrees, distance, rest @ ..] => {
                    (Some(Direction::Body(-number(degrees)?)), distance, rest)
                }
                [name, distance, rest @ ..] => {
                    (Some(Direction::named(name).ok_or(UNKNOWN)?), distance, rest)
                }
                _ => return Err(UNKNOWN.into()),
            };
            let distance_m = amount(distance)?;
            let along = |degrees: f64| DVec2::from_angle(degrees.to_radians()) * distance_m;
            match direction {
                Some(Direction::Body(degrees)) => body_m += along(degrees),
                Some(Direction::World(degrees)) => world_m += along(degrees).extend(0.0),
                None => {}
            }
            if rest.is_empty() {
                return Ok(Self::Move { body_m, world_m });
            }
            words = rest;
        }
    }
}

impl TryFrom<String> for Step {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        Self::of(&words).map_err(|problem| format!("`{text}`: {problem}"))
    }
}

fn number(word: &str) -> Result<f64, String> {
    let number = word.parse().ok().filter(|n: &f64| n.abs() <= MAX_NUMBER);
    number.ok_or_else(|| format!("`{word}` is not a number of up to {MAX_NUMBER}"))
}

fn amount(word: &str) -> Result<f64, String> {
    let amount = Some(number(word)?).filter(|amount| *amount > 0.0);
    amount.ok_or_else(|| format!("{word} must be above 0"))
}

fn sense(side: &[&str]) -> Result<Option<f64>, String> {
    match side {
        [] => Ok(None),
        ["left"] => Ok(Some(1.0)),
        ["right"] => Ok(Some(-1.0)),
        _ => Err(format!("`{}` is neither left nor right", side.join(" "))),
    }
}

//! The kinds of value in `[ros]`. Each checks itself, so that an error points to its line.

use std::fmt;
use std::ops::Deref;

use leo_robot::bounded::whole;
use leo_ros_bridge::BridgeConfig;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

const MAX_NAME_BYTES: usize = 200;

/// Of a topic, an action or a namespace.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Name(pub(super) String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let resolved = BridgeConfig::default().resolve(&name);
        resolved
            .map(|_| Self(name))
            .map_err(|cause| cause.to_string())
    }
}

/// Of a frame or a joint.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Label(pub(super) String);

impl TryFrom<String> for Label {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        match (1..=MAX_NAME_BYTES).contains(&label.len()) && label.trim() == label {
            true => Ok(Self(label)),
            false => Err(format!(
                "must be 1 to {MAX_NAME_BYTES} characters, with no space around them"
            )),
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A topic that has a usual name, and that `false` turns off.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Choice {
    #[default]
    Usual,
    Named(Name),
    Off,
}

impl Choice {
    pub fn or<'a>(&'a self, usual: &'a str) -> Option<&'a str> {
        match self {
            Self::Usual => Some(usual),
            Self::Named(name) => Some(name),
            Self::Off => None,
        }
    }

    pub fn is_named(&self) -> bool {
        matches!(self, Self::Named(_))
    }
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Either;

        impl Visitor<'_> for Either {
            type Value = Choice;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a topic's name, or false for none")
            }

            fn visit_bool<E>(self, is_on: bool) -> Result<Choice, E> {
                Ok(if is_on { Choice::Usual } else { Choice::Off })
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Choice, E> {
                Name::try_from(name.to_owned())
                    .map(Choice::Named)
                    .map_err(E::custom)
            }
        }

        input.deserialize_any(Either)
    }
}

/// Of a joystick's axis or button, from zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Index(#[serde(deserialize_with = "whole::<0, 255, _, _>")] pub usize);

/// Empty, or a name. Slashes around it make no difference.
pub(super) fn namespace<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    match String::deserialize(input)?.trim_matches('/') {
        "" => Ok(String::new()),
        name => (Name::try_from(name.to_owned()).map(|name| name.0)).map_err(D::Error::custom),
    }
}

pub(super) fn within<'de, const MIN: i32, const MAX: i32, T: From<f64>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    let value = f64::deserialize(input)?;
    match (f64::from(MIN)..=f64::from(MAX)).contains(&value) {
        true => Ok(value.into()),
        false => Err(D::Error::custom(format!(
            "must be from {MIN} to {MAX}, not {value}"
        ))),
    }
}

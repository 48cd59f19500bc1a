//! What an answer can be asked to get right.

use serde::Deserialize;

use super::Place;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Fact {
    /// The kinds of thing in front of the camera, and no others.
    View,
    /// The kinds of thing in the world, and no others.
    Everything,
    /// This thing's kind, and no other.
    Name(Place),
    Count(String),
    Whether(String),
    Where(Place),
    Distance(Place),
    Position,
    Height,
    Heading,
    Battery,
    /// One of these spellings.
    Phrase(Vec<String>),
}

impl TryFrom<String> for Fact {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let place = |words| Place::of(words).map_err(|problem| format!("`{text}`: {problem}"));
        Ok(match &words[..] {
            ["view"] => Self::View,
            ["everything"] => Self::Everything,
            ["name", thing @ ..] if matches!(place(thing)?, Place::Thing(_)) => {
                Self::Name(place(thing)?)
            }
            ["count", _, ..] => Self::Count(words[1..].join(" ")),
            ["whether", _, ..] => Self::Whether(words[1..].join(" ")),
            ["where", there @ ..] => Self::Where(place(there)?),
            ["distance", there @ ..] => Self::Distance(place(there)?),
            ["position"] => Self::Position,
            ["height"] => Self::Height,
            ["heading"] => Self::Heading,
            ["battery"] => Self::Battery,
            ["phrase", _, ..] => {
                Self::Phrase(words[1..].join(" ").split('|').map(Into::into).collect())
            }
            _ => {
                return Err(format!(
                    "`{text}` is not view, everything, name THING, count KIND, whether KIND, \
                     where PLACE, distance PLACE, position, height, heading, battery or phrase WORDS"
                ));
            }
        })
    }
}

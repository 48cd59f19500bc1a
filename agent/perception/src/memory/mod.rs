//! The objects that have been seen, and the places that operators have named.

mod find;
mod merge;
mod object;
pub(crate) mod store;
mod words;

use std::{collections::BTreeMap, sync::Arc};

use glam::DVec3;
pub use object::Object;
pub use words::{is_called, is_person, plain};

const MAX_OBJECTS: usize = 500;
const MAX_PLACES: usize = 100;
const MAX_NAME_CHARS: usize = 40;
const MAX_REACH_M: f64 = 100_000.0;

/// Cloning is cheap, and gives a snapshot.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In the order in which they were first seen.
    objects: Arc<Vec<Object>>,
    places: Arc<BTreeMap<String, DVec3>>,
    /// The highest number that each kind of id has had. None is given out twice.
    numbers: Arc<BTreeMap<String, u32>>,
}

impl Memory {
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    pub fn places(&self) -> impl Iterator<Item = (&str, DVec3)> {
        self.places
            .iter()
            .map(|(name, position)| (name.as_str(), *position))
    }

    /// A name that is in use moves to the new position.
    pub fn name_place(&mut self, name: &str, position: DVec3) -> Result<(), String> {
        let name = words::plain(name);
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
            return Err(format!(
                "a place's name has 1 to {MAX_NAME_CHARS} letters or digits"
            ));
        }
        if !is_within_reach(position) {
            return Err(format!(
                "a place must be within {MAX_REACH_M} m of the origin"
            ));
        }
        if self.places.len() >= MAX_PLACES && !self.places.contains_key(&name) {
            return Err(format!(
                "{MAX_PLACES} places have names already: forget one first"
            ));
        }
        Arc::make_mut(&mut self.places).insert(name, position);
        Ok(())
    }

    /// Drops the object with this id, or the place with this name.
    pub fn forget(&mut self, id_or_place: &str) -> Result<(), String> {
        let wanted = words::plain(id_or_place);
        if let Some(index) = self
            .objects
            .iter()
            .position(|o| words::plain(&o.id) == wanted)
        {
            Arc::make_mut(&mut self.objects).remove(index);
        } else if Arc::make_mut(&mut self.places).remove(&wanted).is_none() {
            return Err(format!(
                "no object has the id `{wanted}`, and no place has that name"
            ));
        }
        Ok(())
    }
}

fn is_within_reach(position: DVec3) -> bool {
    position.abs().cmple(DVec3::splat(MAX_REACH_M)).all()
}

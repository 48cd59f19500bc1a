//! The world's objects as they are now.

use std::collections::BTreeMap;

use glam::DVec2;
use leo_sim::Object;

use super::Solid;
use crate::TICK_S;

const GRAVITY_M_S2: f64 = 9.806_65;
/// A thing that is let go this far into a surface still comes to rest on top of it.
pub(crate) const GIVE_M: f64 = 0.02;

pub(crate) struct Thing {
    pub object: Object,
    pub solid: Solid,
    /// Set from the moment that it is let go until it lands.
    pub falling_m_s: Option<f64>,
}

impl Thing {
    pub fn parts(&self) -> impl Iterator<Item = Solid> + use<> {
        let is_open = self.object.open_top;
        let whole = (!is_open).then_some(self.solid);
        let walls = is_open.then(|| self.solid.hollowed());
        whole.into_iter().chain(walls.into_iter().flatten())
    }
}

pub(crate) struct Scene {
    pub things: Vec<Thing>,
}

impl Scene {
    pub fn new(objects: &[Object]) -> Self {
        let things = objects.iter().map(|object| Thing {
            object: object.clone(),
            solid: Solid::around(object),
            falling_m_s: None,
        });
        Self {
            things: things.collect(),
        }
    }

    /// With their indices.
    pub fn near(&self, point: DVec2, radius_m: f64) -> impl Iterator<Item = (usize, &Thing)> {
        let things = self.things.iter().enumerate();
        things.filter(move |(_, thing)| thing.solid.distance_on_floor(point) <= radius_m)
    }

    pub fn advance_to(&mut self, t_s: f64) {
        for index in 0..self.things.len() {
            let thing = &mut self.things[index];
            if thing.object.walk.is_some() {
                thing.solid.centre = thing.object.position_at(t_s);
            } else if let Some(speed_m_s) = thing.falling_m_s {
                self.fall(index, speed_m_s + GRAVITY_M_S2 * TICK_S);
            }
        }
    }

    /// It rests on what is under its centre, so it does not hang on a table's edge.
    fn fall(&mut self, index: usize, speed_m_s: f64) {
        let solid = self.things[index].solid;
        let under = solid.centre.truncate();
        let surface_z = self
            .near(under, 0.0)
            .filter(|(other, _)| *other != index)
            .flat_map(|(_, thing)| thing.parts())
            .filter(|part| part.distance_on_floor(under) <= 0.0)
            .map(|part| part.top())
            .filter(|&top| top <= solid.bottom() + 2.0 * GIVE_M)
            .fold(0.0, f64::max);
        let rest_z = surface_z + solid.half_m.z;
        let thing = &mut self.things[index];
        thing.solid.centre.z = (solid.centre.z - speed_m_s * TICK_S).max(rest_z);
        thing.falling_m_s = (thing.solid.centre.z > rest_z).then_some(speed_m_s);
    }

    pub fn movable_centres(&self) -> BTreeMap<String, [f64; 3]> {
        let things = self.things.iter();
        things
            .filter(|thing| thing.object.movable || thing.object.walk.is_some())
            .map(|thing| (thing.object.name.clone(), thing.solid.centre.into()))
            .collect()
    }
}

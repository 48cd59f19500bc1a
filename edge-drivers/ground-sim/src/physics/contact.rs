//! What the robot touches, and the count of its collisions.

use std::collections::BTreeMap;

use glam::DVec3;

use super::{
    Manipulator, Pose, Scene, Solid,
    base::{HEIGHT_M, RADIUS_M},
    manipulator::{Limb, Shape},
    scene::GIVE_M,
};

/// Nothing further from the base's centre can touch the arm or a load.
const ARM_REACH_M: f64 = 1.6;
const PROBE_SPACING_M: f64 = 0.01;
/// Touches less than this apart count once.
const SAME_COLLISION_S: f64 = 1.0;
/// What the arm can hit of the car that carries it.
const DECK: Solid = Solid {
    centre: DVec3::new(0.0, 0.0, 0.09),
    half_m: DVec3::new(RADIUS_M, RADIUS_M, 0.09),
    is_round: true,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Base,
    Arm,
    Load,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Thing(usize),
    Floor,
    Deck,
}

/// How deep each part of the robot is in each thing that it overlaps.
#[derive(Default)]
pub(crate) struct Contacts {
    depths_m: BTreeMap<(Part, Obstacle), f64>,
    /// The hand still touches the thing that it closed on, which is no collision.
    pub touches_handled: bool,
}

impl Contacts {
    pub fn find(scene: &Scene, pose: Pose, arm: Option<(&Manipulator, &Shape)>) -> Self {
        let mut contacts = Self::default();
        let held = arm.and_then(|(arm, _)| Some(arm.hand.load.as_ref()?.thing));
        for (index, thing) in scene.near(pose.position, RADIUS_M) {
            if Some(index) != held && thing.solid.bottom() < HEIGHT_M && thing.solid.top() > 0.0 {
                let depth_m = RADIUS_M - thing.solid.distance_on_floor(pose.position);
                contacts.note(Part::Base, Obstacle::Thing(index), depth_m);
            }
        }
        if let Some((arm, shape)) = arm {
            contacts.of_arm(scene, pose, arm, shape);
            contacts.of_load(scene, pose, arm, shape);
        }
        contacts
    }

    pub fn pinching(thing: usize) -> Self {
        let mut contacts = Self::default();
        contacts.note(Part::Arm, Obstacle::Thing(thing), f64::EPSILON);
        contacts
    }

    fn of_arm(&mut self, scene: &Scene, pose: Pose, arm: &Manipulator, shape: &Shape) {
        let limbs = || shape.links.iter().chain(&shape.hand);
        // The first link stands on the deck.
        for &limb in limbs().skip(1) {
            let (from, to, radius_m) = limb;
            self.note(Part::Arm, Obstacle::Floor, radius_m - from.z.min(to.z));
            self.note(Part::Arm, Obstacle::Deck, depth_in(&DECK, limb));
        }
        let world_from_body = pose.world_from_body();
        let placed = |point| world_from_body.transform_point3(point);
        let held = arm.hand.load.as_ref().map(|load| load.thing);
        for (index, thing) in scene.near(pose.position, ARM_REACH_M) {
            let depths_m = limbs().flat_map(|&(from, to, radius_m)| {
                let limb = (placed(from), placed(to), radius_m);
                thing.parts().map(move |part| depth_in(&part, limb))
            });
            let depth_m = depths_m.fold(f64::NEG_INFINITY, f64::max);
            if Some(index) == arm.hand.handled {
                self.touches_handled = Some(index) == held || depth_m > -PROBE_SPACING_M;
            } else {
                self.note(Part::Arm, Obstacle::Thing(index), depth_m);
            }
        }
    }

    /// A load may be set down on the floor or on top of something, but not pushed into it.
    fn of_load(&mut self, scene: &Scene, pose: Pose, arm: &Manipulator, shape: &Shape) {
        let Some(load) = &arm.hand.load else { return };
        let body_from_load = shape.body_from_tool * load.tool_from_load;
        let world_from_load = pose.world_from_body() * body_from_load;
        let points = || {
            load.lattice
                .iter()
                .map(|&point| world_from_load.transform_point3(point))
        };
        let lowest_z = points().map(|point| point.z).fold(f64::INFINITY, f64::min);
        self.note(Part::Load, Obstacle::Floor, -lowest_z - GIVE_M);
        let on_body = load
            .lattice
            .iter()
            .map(|&point| body_from_load.transform_point3(point));
        self.note(Part::Load, Obstacle::Deck, deepest(&DECK, on_body));
        let radius_m = scene.things[load.thing].solid.half_m.length();
        for (index, thing) in scene.near(world_from_load.translation.truncate(), radius_m) {
            for part in thing.parts() {
                if index != load.thing && lowest_z < part.top() - GIVE_M {
                    self.note(Part::Load, Obstacle::Thing(index), deepest(&part, points()));
                }
            }
        }
    }

    fn note(&mut self, part: Part, obstacle: Obstacle, depth_m: f64) {
        if depth_m > 0.0 {
            let deepest_m = self.depths_m.entry((part, obstacle)).or_default();
            *deepest_m = deepest_m.max(depth_m);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.depths_m.is_empty()
    }

    /// A move out of something is free, so that a person who walks into the robot traps nothing.
    pub fn are_deeper_than(&self, before: &Self) -> bool {
        let was_m = |pair| before.depths_m.get(pair).copied().unwrap_or_default();
        let mut depths_m = self.depths_m.iter();
        depths_m.any(|(pair, &depth_m)| depth_m > was_m(pair) + 1e-9)
    }

    /// Such as `the base touched chair-1`.
    pub fn describe(&self, scene: &Scene) -> Option<String> {
        let (part, obstacle) = self.depths_m.keys().next()?;
        let part = match part {
            Part::Base => "base",
            Part::Arm => "arm",
            Part::Load => "load",
        };
        let obstacle = match *obstacle {
            Obstacle::Thing(index) => &scene.things[index].object.name,
            Obstacle::Floor => "the floor",
            Obstacle::Deck => "the base",
        };
        Some(format!("the {part} touched {obstacle}"))
    }
}

fn deepest(solid: &Solid, points: impl Iterator<Item = DVec3>) -> f64 {
    let depths_m = points.map(|point| -solid.distance(point));
    depths_m.fold(f64::NEG_INFINITY, f64::max)
}

/// Negative when they are apart, and then no further from zero than they are.
fn depth_in(solid: &Solid, (from, to, radius_m): Limb) -> f64 {
    let length_m = from.distance(to);
    let at_most_m = radius_m + length_m / 2.0 - solid.distance(from.midpoint(to));
    if at_most_m < -PROBE_SPACING_M {
        return at_most_m;
    }
    let steps = (length_m / PROBE_SPACING_M).ceil().max(1.0);
    let probes = (0..=steps as u32).map(|step| from.lerp(to, f64::from(step) / steps));
    radius_m + deepest(solid, probes)
}

#[derive(Default)]
pub(crate) struct Collisions {
    pub count: u32,
    pub last: Option<String>,
    quiet_after_s: f64,
}

impl Collisions {
    pub fn note(&mut self, contacts: &Contacts, scene: &Scene, now_s: f64) {
        let Some(described) = contacts.describe(scene) else {
            return;
        };
        self.count += u32::from(now_s >= self.quiet_after_s);
        self.quiet_after_s = now_s + SAME_COLLISION_S;
        self.last = Some(described);
    }
}

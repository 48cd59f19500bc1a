//! Turns a mission and a seed into a world and a start.

use glam::{DVec2, DVec3};
use leo_sim::{Object, Options, Payload};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::judge::distance_to_leg_m;
use crate::{Aim, Mission, Place, Start, Step, Thing};

const ATTEMPTS: usize = 60;
/// How far a thing may be from the direction that its mission gives.
const SPREAD_DEG: f64 = 15.0;
/// Between two things as the robot sees them, so that neither hides the other.
const VIEW_GAP_DEG: f64 = 6.0;
const NEXT_TO_GAP_M: f64 = 0.3;

/// The name that a layout uses, the kind that the detector reports, and the size.
pub(crate) const KINDS: [(&str, &str, [f64; 3]); 13] = [
    ("chair", "chair", [0.5, 0.5, 0.9]),
    ("lamp", "lamp", [0.45, 0.45, 1.7]),
    ("plant", "potted plant", [0.7, 0.7, 1.3]),
    ("bookshelf", "bookshelf", [0.4, 1.0, 1.6]),
    ("table", "table", [0.9, 0.9, 0.75]),
    ("bin", "bin", [0.7, 0.7, 0.8]),
    ("tv", "tv", [0.3, 1.2, 1.3]),
    ("desk", "desk", [1.2, 0.7, 0.75]),
    ("person", "person", [0.4, 0.45, 1.75]),
    ("bottle", "bottle", [0.08, 0.08, 0.3]),
    ("ball", "ball", [0.1, 0.1, 0.1]),
    ("tree", "tree", [1.5, 1.5, 3.0]),
    ("pavilion", "pavilion", [6.0, 6.0, 5.0]),
];
/// The first so many of `KINDS` serve as extras.
const FURNITURE: usize = 7;

struct Scale {
    start_within_m: f64,
    range_m: [f64; 2],
    /// From a thing's edge to the way that is asked for, and to another thing.
    clear_of_way_m: f64,
    apart_m: f64,
    wall_m: [f64; 3],
}

const IN_THE_AIR: Scale = Scale {
    start_within_m: 5.0,
    range_m: [6.0, 9.0],
    clear_of_way_m: 3.0,
    apart_m: 4.0,
    wall_m: [0.3, 5.0, 5.0],
};
const ON_THE_GROUND: Scale = Scale {
    start_within_m: 2.0,
    range_m: [3.0, 5.0],
    clear_of_way_m: 1.3,
    apart_m: 2.0,
    wall_m: [0.2, 2.0, 1.9],
};

/// A mission with nothing left to chance.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub mission: Mission,
    pub options: Options,
}

impl Scenario {
    /// The mission's name goes into the seed, so that no other mission changes its layout.
    pub fn new(mission: &Mission, seed: u64) -> Result<Self, String> {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(mission.name.bytes().fold(0xcbf2_9ce4_8422_2325, mix));

        let mut world = mission.base_world.clone();
        world.objects.extend_from_slice(&mission.objects);
        world.faults.extend_from_slice(&mission.faults);
        if let Some(name) = mission.payload.clone() {
            world.payload = Some(Payload {
                name,
                ..Payload::default()
            });
        }
        let mut crowded_out = "";
        for _ in 0..ATTEMPTS {
            let mut site = Site::new(mission, &world.objects, &mut random);
            if let Some(name) = site.furnish(mission, &mut random)? {
                crowded_out = name;
                continue;
            }
            world.objects = site.objects;
            let options = Options {
                autopilot: mission.autopilot.unwrap_or_default(),
                world,
                start: site.start,
                seed: random.random(),
            };
            let mission = mission.clone();
            return Ok(Self { mission, options });
        }
        Err(format!(
            "the layout has no room for {crowded_out}: give it another `range_m` or `towards`"
        ))
    }
}

struct Site {
    scale: &'static Scale,
    start: [f64; 4],
    /// Legs that must stay clear, each with a width to either side.
    ways: Vec<(DVec2, DVec2, f64)>,
    objects: Vec<Object>,
}

impl Site {
    fn new(mission: &Mission, fixed: &[Object], random: &mut impl Rng) -> Self {
        let flies = mission.robot.body().flies();
        let scale = if flies { &IN_THE_AIR } else { &ON_THE_GROUND };
        let yaw_deg = f64::from(random.random_range(-179..=180));
        let mut tenths =
            |from: f64, to: f64| (random.random_range(from..=to) * 10.0).round() / 10.0;
        let start = match mission.start {
            Start::Pose(pose) => pose,
            Start::Home => [0.0, 0.0, 0.0, yaw_deg],
            Start::Random => {
                let [x, y] = [scale.start_within_m; 2].map(|most| tenths(-most, most));
                [x, y, if flies { tenths(3.5, 4.5) } else { 0.0 }, yaw_deg]
            }
        };
        Self {
            scale,
            start,
            ways: asked_ways(mission, start),
            objects: fixed.to_vec(),
        }
    }

    /// Returns what found no room, if anything did not.
    fn furnish<'m>(
        &mut self,
        mission: &'m Mission,
        random: &mut impl Rng,
    ) -> Result<Option<&'m str>, String> {
        for thing in &mission.layout {
            if !self.place(thing, random)? {
                return Ok(Some(&thing.name));
            }
        }
        let is_new = |kind: &str| self.objects.iter().all(|object| object.kind() != kind);
        let spare: Vec<_> = KINDS[..FURNITURE].iter().filter(|k| is_new(k.1)).collect();
        let [near_m, far_m] = self.scale.range_m;
        let widest_m = self.ways.iter().map(|way| way.2).fold(0.0, f64::max);
        for (name, ..) in spare.choose_multiple(random, mission.extras) {
            let thing = Thing {
                range_m: Some([near_m, far_m * 1.5 + widest_m]),
                ..Thing::from(*name)
            };
            if !self.place(&thing, random)? {
                return Ok(Some("the extras"));
            }
        }
        Ok(None)
    }

    fn place(&mut self, thing: &Thing, random: &mut impl Rng) -> Result<bool, String> {
        let mut object = object_for(thing)?;
        let eye = DVec2::from(thing.from.unwrap_or([self.start[0], self.start[1]]));
        let neighbour = thing.next_to.as_ref().map(|name| {
            let found = self.objects.iter().find(|object| object.name == *name);
            found.ok_or_else(|| format!("`{name}` must come before `{}`", thing.name))
        });
        let neighbour = neighbour.transpose()?.cloned();
        let [near_m, far_m] = thing.range_m.unwrap_or(self.scale.range_m);
        for _ in 0..ATTEMPTS {
            let yaw_deg = match thing.towards {
                Some(side) => {
                    side.yaw_deg(self.start[3]) + random.random_range(-SPREAD_DEG..=SPREAD_DEG)
                }
                None => random.random_range(0.0..360.0),
            };
            let at = match &neighbour {
                Some(other) => {
                    let apart_m = radius_m(other) + radius_m(&object) + NEXT_TO_GAP_M;
                    let side = if random.random() { 1.0 } else { -1.0 };
                    let across = (centre(other) - eye).perp().normalize_or(DVec2::X);
                    centre(other) + across * apart_m * side
                }
                None => {
                    let range_m = random.random_range(near_m..=far_m);
                    eye + DVec2::from_angle(f64::to_radians(yaw_deg)) * range_m
                }
            };
            let at = (at * 100.0).round() / 100.0;
            object.position = [at.x, at.y, object.size[2] / 2.0];
            let wall = thing.hidden.then(|| self.wall_before(at, eye));
            let fits = |one| self.has_room_for(one, eye, neighbour.as_ref());
            if wall.iter().chain([&object]).all(fits) {
                self.objects.extend(wall.into_iter().chain([object]));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn wall_before(&self, hidden: DVec2, eye: DVec2) -> Object {
        let [thickness_m, width_m, height_m] = self.scale.wall_m;
        let away = (hidden - eye).abs();
        Object {
            name: "wall".into(),
            position: eye.lerp(hidden, 0.6).extend(height_m / 2.0).into(),
            size: match away.x > away.y {
                true => [thickness_m, width_m, height_m],
                false => [width_m, thickness_m, height_m],
            },
            scenery: true,
            ..Object::default()
        }
    }

    fn has_room_for(&self, new: &Object, eye: DVec2, neighbour: Option<&Object>) -> bool {
        let is_off = |&(from, to, width_m): &(DVec2, DVec2, f64)| {
            distance_to_leg_m(centre(new), from, to)
                >= width_m + radius_m(new) + self.scale.clear_of_way_m
        };
        let half_angle_deg = |o: &Object| radius_m(o).atan2(centre(o).distance(eye)).to_degrees();
        let is_apart = |other: &Object| {
            let gap_m = centre(new).distance(centre(other)) - radius_m(new) - radius_m(other);
            let between_deg = (centre(new) - eye).angle_to(centre(other) - eye);
            let view_gap_deg =
                between_deg.to_degrees().abs() - half_angle_deg(new) - half_angle_deg(other);
            Some(other) == neighbour
                || (gap_m >= self.scale.apart_m && view_gap_deg >= VIEW_GAP_DEG)
        };
        self.ways.iter().all(is_off) && self.objects.iter().all(is_apart)
    }
}

fn object_for(thing: &Thing) -> Result<Object, String> {
    let named = Object {
        name: thing.name.clone(),
        says: thing.says.clone(),
        ..Object::default()
    };
    let known = KINDS.iter().find(|(name, ..)| *name == named.kind());
    let size = thing.size.or(known.map(|known| known.2)).ok_or_else(|| {
        let names = KINDS.map(|(name, ..)| name).join(", ");
        format!("`{}` needs a `size`, as it is none of {names}", thing.name)
    })?;
    Ok(Object {
        size,
        movable: DVec3::from(size).max_element() <= 0.3,
        open_top: named.kind() == "bin",
        kind: known.map(|known| known.1.into()),
        ..named
    })
}

fn centre(object: &Object) -> DVec2 {
    DVec3::from(object.position).truncate()
}

fn radius_m(object: &Object) -> f64 {
    object.size[0].hypot(object.size[1]) / 2.0
}

/// Dead reckoning over the steps that depend on no object.
fn asked_ways(mission: &Mission, [x, y, _, mut yaw_deg]: [f64; 4]) -> Vec<(DVec2, DVec2, f64)> {
    let mut at = DVec2::new(x, y);
    let mut ways = vec![(DVec2::ZERO, DVec2::ZERO, 0.0), (at, at, 0.0)];
    for step in mission.orders.iter().flat_map(|order| order.steps()) {
        let from = at;
        match step {
            Step::Move { body_m, world_m } => {
                at += DVec2::from_angle(yaw_deg.to_radians()).rotate(*body_m) + world_m.truncate();
            }
            Step::To { at: there, .. } => at = *there,
            Step::Home => at = DVec2::ZERO,
            Step::Turn { degrees, sense } => yaw_deg += degrees * sense.unwrap_or(1.0),
            Step::Face(Aim::Yaw(wanted_deg)) => yaw_deg = *wanted_deg,
            Step::Shape { size_m, .. } => ways.push((at, at, 2.0 * size_m)),
            Step::Orbit {
                centre: Place::Point(centre),
                radius_m,
                ..
            } => ways.push((*centre, *centre, *radius_m)),
            _ => {}
        }
        ways.push((from, at, 0.0));
    }
    ways
}

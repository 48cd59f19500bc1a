//! Reads missions from TOML, with errors that point to their line.

use std::path::Path;

use leo_sim::{World, WorldError};
use serde::Deserialize;
use toml::Spanned;

use super::{Aim, Fact, Leeway, Mission, Order, Place, RobotKind, Step};
use crate::Scenario;

const MAX_ORDERS: usize = 100;
const MAX_STEPS: usize = 200;
const MAX_THINGS: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    mission: Vec<Spanned<Mission>>,
}

impl Mission {
    /// `file` names the text in errors, gives the default category, and is where paths count from.
    pub fn parse_all(text: &str, file: &Path) -> Result<Vec<Self>, String> {
        let at = |offset: usize, problem: &str| {
            let line = 1 + text.bytes().take(offset).filter(|&b| b == b'\n').count();
            format!("{}, line {line}: {problem}", file.display())
        };
        let read: File = toml::from_str(text).map_err(|error| {
            let problem = error.message().replace("expected f64", "expected a number");
            at(error.span().map_or(0, |span| span.start), &problem)
        })?;
        let complete = |mission: Spanned<Self>| {
            let (offset, mut mission) = (mission.span().start, mission.into_inner());
            if mission.category.is_empty() {
                let stem = file.file_stem().unwrap_or_default();
                mission.category = stem.to_string_lossy().into_owned();
            }
            let checked = mission.read_world(file).and_then(|()| mission.check());
            checked.map_err(|problem| at(offset, &format!("{}: {problem}", mission.name)))?;
            Ok(mission)
        };
        read.mission.into_iter().map(complete).collect()
    }

    fn read_world(&mut self, file: &Path) -> Result<(), String> {
        if let Some(name) = &self.world {
            let world = match name.extension() {
                Some(_) => World::load(file.with_file_name("").join(name)),
                None => World::load(name),
            };
            self.base_world = world.map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    /// Finds what could never be run, or never be passed.
    pub fn check(&self) -> Result<(), String> {
        if !(1..=MAX_ORDERS).contains(&self.orders.len()) {
            return Err(format!("it needs 1 to {MAX_ORDERS} orders"));
        }
        if self.layout.len() > MAX_THINGS {
            return Err(format!("a layout holds up to {MAX_THINGS} things"));
        }
        let for_aircraft = self.autopilot.is_some() || self.payload.is_some();
        if self.robot != RobotKind::Uav && (for_aircraft || self.start.is_airborne()) {
            return Err("`autopilot`, `payload` and a start in the air are for the uav".into());
        }
        if self.orders.iter().any(|o| o.steps().count() > MAX_STEPS) {
            return Err(format!("an order's path has up to {MAX_STEPS} steps"));
        }
        let world = Scenario::new(self, 0)?.options.world;
        // Only a world's text can be checked.
        let text = toml::to_string(&world).map_err(|error| error.to_string())?;
        if let Err(WorldError::Invalid { problem, .. }) = World::parse(&text, "") {
            return Err(problem);
        }
        (1..).zip(&self.orders).try_for_each(|(number, order)| {
            let checked = self.check_order(order, number, &world);
            checked.map_err(|problem| format!("order {number}: {problem}"))
        })
    }

    fn check_order(&self, order: &Order, number: usize, world: &World) -> Result<(), String> {
        let corrections = order.correction.iter().map(|later| &later.say);
        let mut lines = corrections.chain([&order.say]).chain(&order.answers);
        if lines.any(|line| line.trim().is_empty()) {
            return Err("the operator cannot say an empty line".into());
        }
        if self.robot != RobotKind::Uav && order.steps().any(Step::needs_flight) {
            return Err(format!("the {} stays on the ground", self.robot.name()));
        }
        if self.robot != RobotKind::Dog && order.posture.is_some() {
            return Err("`posture` is for the dog".into());
        }
        if order.motion == Leeway::Roads && world.roads.is_empty() {
            return Err("the world has no roads".into());
        }
        for name in order.holds.iter().chain(order.deliver.keys()) {
            let is_payload = world.payload.iter().any(|payload| payload.name == *name);
            if !is_payload && !world.objects.iter().any(|o| o.movable && o.name == *name) {
                return Err(format!("the world has nothing movable called `{name}`"));
            }
        }
        let of_steps = order.steps().filter_map(|step| match step {
            Step::Face(Aim::At(place) | Aim::AsAt(place)) | Step::Return(place) => Some(place),
            Step::Near { place, .. } | Step::Above(place) => Some(place),
            Step::Orbit { centre, .. } => Some(centre),
            _ => None,
        });
        let of_facts = order.tells.iter().filter_map(|fact| match fact {
            Fact::Name(place) | Fact::Where(place) | Fact::Distance(place) => Some(place),
            _ => None,
        });
        let avoided: Vec<_> = order.avoid.iter().cloned().map(Place::Thing).collect();
        let places = of_steps.chain(of_facts).chain(order.deliver.values());
        places.chain(&avoided).try_for_each(|place| match place {
            Place::Thing(name) => match world.objects.iter().filter(|o| o.name == *name).count() {
                1 => Ok(()),
                0 => Err(format!("the world has nothing called `{name}`")),
                _ => Err(format!("several things are called `{name}`")),
            },
            Place::Start(Some(earlier)) if *earlier > number => {
                Err(format!("order {earlier} has not begun by then"))
            }
            _ => Ok(()),
        })
    }
}

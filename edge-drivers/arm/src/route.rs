//! Ways from one position to another, as the positions to pass through.

use std::cell::{Cell, RefCell};

use glam::{DQuat, DVec3};

use crate::chain::travel;
use crate::clearance::{Contact, Hazard, PLAN_MARGIN_M, Scene};
use crate::inverse::Target;
use crate::{Arm, ArmStep, Joints, Workspace};

/// How far the tool may stray from a line that it should follow.
const STRAIGHT_M: f64 = 0.004;
/// More than this in one joint, over a short line, is a swing through a singularity.
const SWING: f64 = 1.0;
const DETOUR_POSITIONS: usize = 60;
const DETOUR_CROSSINGS: usize = 40;
/// Detours are slow to look for, so one plan gets few tries.
const DETOUR_SEARCHES: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error("it is out of the arm's reach from where the robot stands")]
    OutOfReach,
    #[error("it is too large for the gripper")]
    TooWide,
    #[error("the arm has no clear way: {0}")]
    Blocked(String),
}

impl PlanError {
    pub(crate) fn unknown_place() -> Self {
        Self::Blocked("the place to reach for is unknown".into())
    }
}

/// One attempt to plan. It remembers what stood in the way, to say so if nothing works.
pub(crate) struct Router<'a> {
    pub arm: &'a Arm,
    pub workspace: &'a Workspace,
    obstruction: RefCell<Option<String>>,
    searches_left: Cell<u32>,
}

impl<'a> Router<'a> {
    pub fn new(arm: &'a Arm, from: &Joints, workspace: &'a Workspace) -> Result<Self, PlanError> {
        arm.check_inputs(from, workspace)
            .map_err(PlanError::Blocked)?;
        Ok(Self {
            arm,
            workspace,
            obstruction: RefCell::new(None),
            searches_left: Cell::new(DETOUR_SEARCHES),
        })
    }

    pub fn scene(&self) -> Scene<'a> {
        Scene::new(
            self.arm,
            self.workspace,
            PLAN_MARGIN_M,
            Arm::LONGEST_CARGO_M,
        )
    }

    /// Being stopped by nothing but the floor, the base or the arm is being out of reach.
    pub fn failure(self) -> PlanError {
        let obstruction = self.obstruction.into_inner();
        obstruction.map_or(PlanError::OutOfReach, PlanError::Blocked)
    }

    /// Only the first is kept, which was met in the best way of doing the job.
    pub fn obstructed(&self, cause: impl FnOnce() -> String) {
        self.obstruction.borrow_mut().get_or_insert_with(cause);
    }

    pub fn passes(&self, checked: Result<(), Contact>) -> Option<()> {
        if let Err(contact) = &checked
            && matches!(contact.hazard, Hazard::Thing(_) | Hazard::Person(..))
        {
            self.obstructed(|| contact.to_string());
        }
        checked.ok()
    }

    /// Whether each move along the path is clear, and will be accepted by the gate.
    pub fn follow(&self, scene: &Scene, from: &Joints, path: &[Joints]) -> Option<()> {
        let mut here = from;
        for next in path {
            self.passes(scene.check_line(here, next))?;
            if let Err(refusal) = self.arm.check_move(here, next, self.workspace) {
                self.obstructed(|| refusal);
                return None;
            }
            here = next;
        }
        Some(())
    }

    /// Positions that shift the tool along a straight line without tilting it. None is checked.
    pub fn line(&self, from: &Joints, shift: DVec3) -> Option<Vec<Joints>> {
        let start = self.arm.body_from_tool(from);
        let at = |share: f64| start.translation + shift * share;
        [1, 2, 4].into_iter().find_map(|pieces| {
            let mut here = *from;
            let piece = |number: u8| {
                let share = f64::from(number) / f64::from(pieces);
                let target = Target {
                    position: at(share),
                    rotation: DQuat::from_mat3(&start.matrix3),
                    any_heading: self.arm.has_few_joints(),
                    either_way_up: false,
                };
                let next = self.arm.chain.solve(&target, &here)?;
                let halfway = self.arm.body_from_tool(&here.lerp(&next, 0.5));
                let stray = halfway.translation - at(share - 0.5 / f64::from(pieces));
                let straight = stray.reject_from(shift).length() < STRAIGHT_M;
                let smooth = next.max_gap(&here) < SWING;
                here = next;
                (straight && smooth).then_some(next)
            };
            (1..=pieces).map(piece).collect()
        })
    }

    /// A clear way that ends at `to`: straight there if possible.
    pub fn route(&self, scene: &Scene, from: &Joints, to: &Joints) -> Option<Vec<Joints>> {
        if self.follow(scene, from, &[*to]).is_some() {
            return Some(vec![*to]);
        }
        self.passes(scene.check_position(to))?;
        let turned = |positions: &Joints, like: &Joints| {
            let mut turned = *positions;
            turned[0] = like[0];
            turned
        };
        let rest = self.rest_near(from);
        let raised = |end| self.line(end, DVec3::Z * 0.15)?.pop();
        let (up_from, up_to) = (raised(from), raised(to));
        let usual_ways = [
            up_from.map(|up| vec![up]),
            up_to.map(|up| vec![up]),
            Some(vec![turned(from, to)]),
            Some(vec![turned(to, from)]),
            Some(vec![rest]),
            Some(vec![turned(&rest, from), turned(&rest, to)]),
        ];
        (usual_ways.into_iter().flatten())
            .map(|way| [&way[..], &[*to]].concat())
            .find(|way| self.follow(scene, from, way).is_some())
            .or_else(|| self.detour(scene, from, to))
    }

    /// Tries going by one or two of many positions, the shortest ways first.
    fn detour(&self, scene: &Scene, from: &Joints, to: &Joints) -> Option<Vec<Joints>> {
        self.searches_left
            .set(self.searches_left.get().checked_sub(1)?);
        let middle = from.lerp(to, 0.5);
        let mut stops: Vec<Joints> = (1..=DETOUR_POSITIONS)
            .map(|number| {
                let anywhere = self.arm.chain.spread(number, &middle);
                let stop = [*from, middle, *to][number % 3].lerp(&anywhere, [0.3, 0.6][number % 2]);
                self.arm.chain.positions(|index, _| stop[index])
            })
            .filter(|stop| scene.check_position(stop).is_ok())
            .collect();
        let length = |stop: &Joints| travel(from, stop) + travel(stop, to);
        stops.sort_by(|a, b| length(a).total_cmp(&length(b)));

        let (mut after_start, mut before_end) = (Vec::new(), Vec::new());
        for stop in stops {
            let reached = self.follow(scene, from, &[stop]).is_some();
            let leads_on = self.follow(scene, &stop, &[*to]).is_some();
            match (reached, leads_on) {
                (true, true) => return Some(vec![stop, *to]),
                (true, false) => after_start.push(stop),
                (false, true) => before_end.push(stop),
                (false, false) => {}
            }
        }
        let mut crossings: Vec<_> = (after_start.iter())
            .flat_map(|first| before_end.iter().map(move |second| (first, second)))
            .collect();
        crossings.sort_by(|a, b| travel(a.0, a.1).total_cmp(&travel(b.0, b.1)));
        (crossings.into_iter().take(DETOUR_CROSSINGS))
            .find(|(first, second)| self.follow(scene, first, &[**second]).is_some())
            .map(|(first, second)| vec![*first, *second, *to])
    }

    /// Like [`Self::route`], for an arm that may have been stopped with its fingers around
    /// something: then it first draws straight back, or up.
    pub fn set_out(&self, scene: &Scene, from: &Joints, to: &Joints) -> Option<Vec<Joints>> {
        let back = -self.arm.body_from_tool(from).x_axis;
        let draw_away = |direction: DVec3| {
            let way = self.line(from, direction * (self.arm.config.finger_length_m + 0.04))?;
            let clear = *way.last()?;
            self.follow(&scene.clone().handling(from, from), from, &way)?;
            Some([way, self.route(scene, &clear, to)?].concat())
        };
        let drawing_away = || [back, DVec3::Z].into_iter().find_map(draw_away);
        match scene.check_position(from) {
            Err(Contact {
                hazard: Hazard::Thing(_),
                ..
            }) => drawing_away().or_else(|| self.route(scene, from, to)),
            _ => self.route(scene, from, to).or_else(drawing_away),
        }
    }

    /// The rest position, without unwinding any joint that turns freely.
    pub fn rest_near(&self, near: &Joints) -> Joints {
        let mut rest = self.arm.rest;
        for (index, joint) in self.arm.chain.joints.iter().enumerate() {
            if joint.limits.upper.is_infinite() {
                rest[index] = joint.nearest_turn(rest[index], near[index]);
            }
        }
        rest
    }
}

pub(crate) fn moves(path: Vec<Joints>) -> impl Iterator<Item = ArmStep> {
    path.into_iter().map(ArmStep::Move)
}

/// The way back along `path`, which led away from `start`: where it begins, and the rest of it.
pub(crate) fn reversed(start: &Joints, mut path: Vec<Joints>) -> Option<(Joints, Vec<Joints>)> {
    let far_end = path.pop()?;
    path.reverse();
    path.push(*start);
    Some((far_end, path))
}

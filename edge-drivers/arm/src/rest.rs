//! The position in which the arm waits and travels, and the way there.

use glam::DVec3;

use crate::chain::travel;
use crate::clearance::{Contact, PLAN_MARGIN_M, Scene};
use crate::grip::TALL_CARGO;
use crate::route::{Router, moves};
use crate::shape::{Shape, overhang_m};
use crate::{Arm, ArmError, ArmStep, Grip, Joints, PlanError, Workspace};

const SEARCH_STARTS: usize = 12;
/// The room that a position which was searched for should have, on every side.
const COMFORT_M: f64 = 0.04;

impl Arm {
    /// Folds an empty arm away. There are no steps if it is at rest.
    pub fn plan_rest(
        &self,
        from: &Joints,
        workspace: &Workspace,
    ) -> Result<Vec<ArmStep>, PlanError> {
        let router = Router::new(self, from, workspace)?;
        let (scene, rest) = (router.scene(), router.rest_near(from));
        fold(router, &scene, from, &rest)
    }

    /// The same with something in the gripper, which stays clear too.
    pub fn plan_carry(
        &self,
        from: &Joints,
        grip: &Grip,
        workspace: &Workspace,
    ) -> Result<Vec<ArmStep>, PlanError> {
        let router = Router::new(self, from, workspace)?;
        let held = self.held(grip);
        let shape = self.shape_with(&held);
        let laden = Scene {
            shape: &shape,
            ..router.scene()
        };
        let rest = router.rest_near(from);
        // A known grip was planned with room at rest. A guess must not keep the arm from folding.
        match self.carrying_position(&shape, &rest) {
            Ok(carrying) => fold(router, &laden, from, &carrying),
            Err(_) => self.plan_rest(from, workspace),
        }
    }

    pub(crate) fn choose_rest(&self) -> Result<Joints, ArmError> {
        let Some(given) = &self.config.rest else {
            let found = self.search_for_rest();
            return self.check_rest(&found).map(|()| found).map_err(|cause| {
                ArmError::new(format!(
                    "no position to rest in was found (in the best, {cause}): set `rest`, and \
                     check base_radius_m, base_height_m and base_link_at_m"
                ))
            });
        };
        Joints::new(given)
            .ok_or_else(|| format!("it has {} positions for {:?}", given.len(), self.names))
            .and_then(|rest| self.check_rest(&rest).map(|()| rest))
            .map_err(|cause| ArmError::new(format!("`rest` will not do: {cause}")))
    }

    fn check_rest(&self, rest: &Joints) -> Result<(), String> {
        self.check_numbers(rest)?;
        for ((joint, position), name) in self.chain.joints.iter().zip(&**rest).zip(&self.names) {
            let (lower, upper) = (joint.limits.lower, joint.limits.upper);
            if !(lower..=upper).contains(position) {
                return Err(format!(
                    "{name} is at {position}, outside its limits of {lower} to {upper} \
                     (radians, or metres if it slides)"
                ));
            }
        }
        Scene::empty(self, PLAN_MARGIN_M)
            .check_position(rest)
            .map_err(|contact| contact.to_string())?;
        match overhang_m(self, &self.shape, rest) {
            overhang_m if overhang_m > 0.0 => Err(format!(
                "the arm sticks out {overhang_m:.3} m beyond base_radius_m"
            )),
            _ => Ok(()),
        }
    }

    /// Looks for a position over the base, near the joints' zeros, with the hand ahead and dipped.
    fn search_for_rest(&self) -> Joints {
        let scene = Scene::empty(self, PLAN_MARGIN_M);
        let dipped = DVec3::new(1.0, 0.0, -0.6).normalize();
        let cost = |positions: &Joints| {
            let tool = self.body_from_tool(positions);
            // With the tool near the middle, what it carries is over the base too.
            let off_centre = tool.translation.truncate().length() / self.config.base_radius_m;
            let cargo_m = TALL_CARGO * self.config.gripper_opening_m;
            let low_m = (cargo_m - self.base().distance_m(tool.translation)).max(0.0);
            cramp(&scene, positions)
                + 5.0 * low_m
                + off_centre.powi(2)
                + tool.x_axis.distance_squared(dipped)
                + 0.02 * positions.iter().map(|p| p * p).sum::<f64>()
        };
        let zero = self.chain.positions(|_, _| 0.0);
        let starts = (0..SEARCH_STARTS).map(|number| self.chain.spread(number, &zero));
        std::iter::once(zero)
            .chain(starts)
            .map(|start| self.descend(start, cost))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(zero, |(_, best)| best)
    }

    /// Where to travel with `shape`: at rest, or as near to that as leaves room for what is held.
    pub(crate) fn carrying_position<'a>(
        &'a self,
        shape: &'a Shape,
        rest: &Joints,
    ) -> Result<Joints, Contact<'a>> {
        let scene = Scene {
            shape,
            ..Scene::empty(self, PLAN_MARGIN_M)
        };
        let at_rest = scene.check_position(rest);
        if at_rest.is_ok() && overhang_m(self, shape, rest) <= 0.0 {
            return Ok(*rest);
        }
        let (_, found) = self.descend(*rest, |at| cramp(&scene, at) + 0.1 * travel(rest, at));
        if scene.check_position(&found).is_ok() && overhang_m(self, &self.shape, &found) <= 0.0 {
            return Ok(found);
        }
        at_rest.map(|()| *rest)
    }

    /// Moves one joint at a time, in ever smaller steps, while that lowers the cost.
    fn descend(&self, start: Joints, cost: impl Fn(&Joints) -> f64) -> (f64, Joints) {
        let mut best = (cost(&start), start);
        for step in [0.8, 0.4, 0.2, 0.1, 0.05, 0.02] {
            for _ in 0..10 {
                let before = best.0;
                for (moved, change) in (0..start.len()).flat_map(|i| [(i, step), (i, -step)]) {
                    let tried = self.chain.positions(|index, _| {
                        best.1[index] + if index == moved { change } else { 0.0 }
                    });
                    let tried_cost = cost(&tried);
                    if tried_cost < best.0 {
                        best = (tried_cost, tried);
                    }
                }
                if best.0 == before {
                    break;
                }
            }
        }
        best
    }
}

/// What it costs to have too little room, or to stick out beyond the base.
fn cramp(scene: &Scene, positions: &Joints) -> f64 {
    let rooms_m = [
        -overhang_m(scene.arm, scene.shape, positions),
        scene.tightest(positions).0,
    ];
    let cost = |room_m: f64| 100.0 * (-room_m).max(0.0) + 5.0 * (COMFORT_M - room_m).max(0.0);
    rooms_m.map(cost).iter().sum()
}

fn fold(
    router: Router,
    scene: &Scene,
    from: &Joints,
    rest: &Joints,
) -> Result<Vec<ArmStep>, PlanError> {
    if from.max_gap(rest) < 0.01 {
        return Ok(Vec::new());
    }
    match router.set_out(scene, from, rest) {
        Some(way) => Ok(moves(way).collect()),
        None => Err(match scene.check_line(from, rest) {
            Err(contact) => PlanError::Blocked(contact.to_string()),
            Ok(()) => router.failure(),
        }),
    }
}

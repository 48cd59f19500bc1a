//! Plans for putting down.

use glam::{DQuat, DVec3};

use crate::clearance::{Rule, Scene};
use crate::grasp::LIFTS_M;
use crate::grip::{Held, SEEN_ERROR_M};
use crate::inverse::Target;
use crate::route::{Router, moves, reversed};
use crate::{Arm, ArmStep, Block, Grip, Joints, PlanError, Workspace};

/// A thing is let go this far above the surface, and never pressed into it.
const DROP_M: f64 = 0.008;

impl Arm {
    /// Sets what is held down on `place`, a point of the floor or of a surface in the world, the
    /// way up that it was. Then it opens, backs off and rests.
    pub fn plan_put(
        &self,
        from: &Joints,
        place: DVec3,
        grip: &Grip,
        workspace: &Workspace,
    ) -> Result<Vec<ArmStep>, PlanError> {
        let router = Router::new(self, from, workspace)?;
        if !place.is_finite() {
            return Err(PlanError::unknown_place());
        }
        let held = self.held(grip);
        let scene = router.scene();
        let place = on_top(place, workspace);
        let position = (workspace.world_from_body.inverse())
            .transform_point3(place + DVec3::Z * (held.height_m + DROP_M));
        let turns_deg: &[f64] = if self.has_few_joints() {
            &[0.0]
        } else {
            &[0.0, 30.0, -30.0, 60.0, -60.0, 90.0, -90.0, 135.0, -135.0]
        };
        let found = turns_deg.iter().find_map(|turn_deg| {
            let heading = self.bearing(position) + turn_deg.to_radians();
            let target = Target {
                position,
                rotation: DQuat::from_rotation_z(heading) * held.upright,
                any_heading: self.has_few_joints(),
                either_way_up: grip.0.is_none(),
            };
            let mut solutions = self.chain.solutions(&target, from).into_iter();
            solutions.find_map(|at| self.put_at(&router, &scene, from, &at, &held))
        });
        found.ok_or_else(|| router.failure())
    }

    fn put_at(
        &self,
        router: &Router,
        scene: &Scene,
        from: &Joints,
        at: &Joints,
        held: &Held,
    ) -> Option<Vec<ArmStep>> {
        let shape = self.shape_with(held);
        let laden = Scene {
            shape: &shape,
            ..scene.clone()
        };
        router.passes(laden.check_position(at))?;
        let (above, descent) = LIFTS_M.into_iter().find_map(|lift_m| {
            let (above, descent) = reversed(at, router.line(at, DVec3::Z * lift_m)?)?;
            router.follow(&laden, &above, &descent)?;
            Some((above, descent))
        })?;

        let cargo = scene.world_from_body * self.body_from_tool(at) * held.tool_from_cargo;
        // Its sides now lie along other axes of the world, and it is taken to be as round as before.
        let extent_m = |axis| (cargo.matrix3.row(axis) * held.size_m).length();
        let standing = Block {
            name: held.name.clone(),
            centre: cargo.translation,
            size_m: DVec3::from_array([0, 1, 2].map(extent_m)),
        };
        let retreat = self.way_out(router, at, &standing)?;
        router.follow(&scene.with(&standing, Rule::BetweenFingers), at, &retreat)?;
        let clear = *retreat.last()?;
        let reach = router.route(&laden, from, &above)?;
        let rest = router.rest_near(&clear);
        let home = standing
            .with_and_without_berth()
            .iter()
            .find_map(|thing| router.route(&scene.with(thing, Rule::Everything), &clear, &rest))?;

        let mut steps: Vec<_> = moves([reach, descent].concat()).collect();
        steps.push(ArmStep::Open);
        steps.extend(moves([retreat, home].concat()));
        Some(steps)
    }

    /// The distance ahead of the base's centre, nearest to `wanted_m`, at which what is held can be
    /// set on an empty floor. An arm of few joints manages that only near where it picked it up.
    pub fn put_distance_m(&self, grip: &Grip, wanted_m: f64) -> Option<f64> {
        const STEP_M: f64 = 0.02;
        let shape = self.shape_with(&self.held(grip));
        let from = self
            .carrying_position(&shape, &self.rest)
            .unwrap_or(self.rest);
        let nearest_m = self.config.base_radius_m;
        let farthest_m = (self.chain.mount().x + self.chain.reach_m()).max(nearest_m);
        let wanted_m = wanted_m.clamp(nearest_m, farthest_m);
        let steps = ((farthest_m - nearest_m) / STEP_M).ceil() as i32;
        let others = (1..=steps).flat_map(|step| [step, -step]);
        (std::iter::once(0).chain(others))
            .map(|step| wanted_m + f64::from(step) * STEP_M)
            .filter(|distance_m| (nearest_m..=farthest_m).contains(distance_m))
            .find(|&distance_m| {
                let (place, floor) = (DVec3::X * distance_m, Workspace::default());
                self.plan_put(&from, place, grip, &floor).is_ok()
            })
    }
}

/// Raises a place that is just inside the top of a thing's box, or just under the floor, onto it.
fn on_top(place: DVec3, workspace: &Workspace) -> DVec3 {
    let tops_m = (workspace.things.iter().map(Block::solid))
        .filter(|solid| solid.distance_m(place) < 0.0)
        .map(|solid| solid.centre.z + solid.half_size_m.z);
    let surfaces_m = tops_m.chain([workspace.world_from_body.translation.z]);
    let near = |surface_m: &f64| surface_m - place.z <= SEEN_ERROR_M + 0.01;
    place.with_z(surfaces_m.filter(near).fold(place.z, f64::max))
}

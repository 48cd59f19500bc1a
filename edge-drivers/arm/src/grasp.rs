//! Plans for picking up.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DAffine3, DQuat, DVec2, DVec3, Vec3Swizzles};

use crate::clearance::{Hazard, PLAN_MARGIN_M, Rule, Scene};
use crate::grip::{Held, SEEN_ERROR_M};
use crate::inverse::Target;
use crate::route::{Router, moves, reversed};
use crate::{Arm, ArmStep, Block, Grip, Joints, PlanError, Workspace};

/// The lowest that the tool goes above what the object stands on.
const LOWEST_GRIP_M: f64 = 0.022;
/// How much of the fingers goes over the top of a thing. The rest is for the box being too low.
const GRIP_DEPTH: f64 = 0.7;
/// The fingertips wait this far from the object before they go in, or less if reach is short.
const STAND_OFFS_M: [f64; 2] = [0.035, 0.02];
pub(crate) const LIFTS_M: [f64; 2] = [0.08, 0.03];
/// How far below level the hand points, best first.
const TALL_PITCHES_DEG: [f64; 8] = [30.0, 45.0, 15.0, 0.0, 60.0, 90.0, 75.0, 105.0];
const LOW_PITCHES_DEG: [f64; 8] = [90.0, 75.0, 60.0, 45.0, 105.0, 30.0, 15.0, 0.0];

#[derive(Clone, Debug, PartialEq)]
pub struct Grasp {
    /// Open, approach, close, lift, and go back to rest, or as near as leaves room for the thing.
    pub steps: Vec<ArmStep>,
    pub grip: Grip,
}

impl Arm {
    /// Picks up `object`, which may be among the workspace's things too.
    pub fn plan_grasp(
        &self,
        from: &Joints,
        object: &Block,
        workspace: &Workspace,
    ) -> Result<Grasp, PlanError> {
        if !object.is_finite() {
            return Err(PlanError::unknown_place());
        }
        // The gate may know of the object, so the plan must pass with it there.
        let mut known = workspace.clone();
        known.things.push(object.clone());
        let router = Router::new(self, from, &known)?;
        if !self.could_hold(object.size_m.abs()) {
            return Err(PlanError::TooWide);
        }
        let mut scene = router.scene();
        scene.obstacles.retain(|other| {
            let is_it = other.solid.centre.distance(object.centre) < SEEN_ERROR_M
                && self.could_hold(other.solid.half_size_m * 2.0);
            !(is_it && matches!(other.hazard, Hazard::Thing(_)))
        });
        let object = stood_on_floor(object, workspace);
        let attempt = |to_pass: &Block| {
            self.grasp_targets(&object, workspace).find_map(|target| {
                let solutions = self.chain.solutions(&target, from).into_iter();
                solutions
                    .filter(|at| self.fits_across(at, &object, workspace))
                    .find_map(|at| self.grasp_at(&router, &scene, from, &at, &object, to_pass))
            })
        };
        let found = object.with_and_without_berth().iter().find_map(attempt);
        found.ok_or_else(|| router.failure())
    }

    /// Every way to hold the object that is worth trying, best first.
    fn grasp_targets(&self, object: &Block, workspace: &Workspace) -> impl Iterator<Item = Target> {
        let body_from_world = workspace.world_from_body.inverse();
        let size_m = object.size_m;
        let foot = body_from_world.transform_point3(object.centre - DVec3::Z * size_m.z / 2.0);
        // Boxes err on the tall side, so the grip is a little below the middle.
        let middle_m = (size_m.z / 2.0 - SEEN_ERROR_M / 2.0).max(LOWEST_GRIP_M);
        let top_m = size_m.z - GRIP_DEPTH * self.config.finger_length_m + 0.001;
        let (heights_m, pitches_deg) = if top_m > middle_m {
            let heights_m = vec![middle_m, middle_m.midpoint(top_m), top_m];
            (heights_m, TALL_PITCHES_DEG)
        } else {
            (vec![middle_m, middle_m + 0.015], LOW_PITCHES_DEG)
        };

        let bearing = self.bearing(foot);
        let mut headings = Vec::new();
        if (size_m.x - size_m.y).abs() > SEEN_ERROR_M || !self.opens_to(size_m.xy().max_element()) {
            let long_side = [DVec3::Y, DVec3::X][usize::from(size_m.x > size_m.y)];
            let along = body_from_world.transform_vector3(long_side).xy().to_angle();
            let outwards = along + ((bearing - along) / PI).round() * PI;
            headings.push((outwards, false));
        }
        headings.push((bearing, self.has_few_joints()));
        if !self.has_few_joints() {
            headings.extend([FRAC_PI_2, -FRAC_PI_2].map(|turn| (bearing + turn, false)));
        }

        let mut targets = Vec::new();
        for (heading, any_heading) in headings {
            for &height_m in &heights_m {
                targets.extend(pitches_deg.map(|pitch_deg| Target {
                    position: foot + DVec3::Z * height_m,
                    rotation: DQuat::from_rotation_z(heading)
                        * DQuat::from_rotation_y(pitch_deg.to_radians()),
                    any_heading,
                    either_way_up: true,
                }));
            }
        }
        targets.into_iter()
    }

    /// Takes the object to be as round as its box allows.
    fn fits_across(&self, at: &Joints, object: &Block, workspace: &Workspace) -> bool {
        let closing = (workspace.world_from_body * self.body_from_tool(at)).y_axis;
        self.opens_to((closing * object.size_m).length() - 1e-4)
    }

    /// Whether the palm misses the object even if that is a little nearer or taller than it seems.
    fn spares_the_palm(&self, at: &Joints, object: &Block, workspace: &Workspace) -> bool {
        let spare_m = (1.0 - GRIP_DEPTH) * self.config.finger_length_m;
        // A box that nearly fills the gripper is likely to have that room in it already.
        let likely_m = DVec2::splat(0.7 * self.config.gripper_opening_m);
        let sides_m = object.size_m.xy();
        let sides_m = sides_m.max(sides_m.min(likely_m) + spare_m);
        let roomy = Block {
            size_m: sides_m.extend(object.size_m.z + 2.0 * spare_m),
            ..object.clone()
        };
        let alone = Scene {
            world_from_body: workspace.world_from_body,
            ..Scene::empty(self, 0.0)
        };
        alone
            .with(&roomy, Rule::BetweenFingers)
            .check_position(at)
            .is_ok()
    }

    /// `to_pass` is the object as the hand should treat it on the way there.
    fn grasp_at(
        &self,
        router: &Router,
        scene: &Scene,
        from: &Joints,
        at: &Joints,
        object: &Block,
        to_pass: &Block,
    ) -> Option<Grasp> {
        if !self.spares_the_palm(at, object, router.workspace) {
            return None;
        }
        let around = scene.with(object, Rule::BetweenFingers);
        router.passes(around.check_position(at))?;
        let (waiting, approach) = reversed(at, self.way_out(router, at, object)?)?;
        router.follow(&around, &waiting, &approach)?;
        let alone = Scene {
            world_from_body: scene.world_from_body,
            ..Scene::empty(self, PLAN_MARGIN_M)
        };
        alone
            .with(to_pass, Rule::Everything)
            .check_position(&waiting)
            .ok()?;

        let body_from_tool = self.body_from_tool(at);
        let world_from_tool = scene.world_from_body * body_from_tool;
        let held = Held {
            name: object.name.clone(),
            size_m: object.size_m,
            tool_from_cargo: world_from_tool.inverse() * DAffine3::from_translation(object.centre),
            upright: DQuat::from_rotation_z(-self.bearing(body_from_tool.translation))
                * DQuat::from_mat3(&body_from_tool.matrix3),
            height_m: world_from_tool.translation.z - object.centre.z + object.size_m.z / 2.0,
        };
        let shape = self.shape_with(&held);
        let laden = Scene {
            shape: &shape,
            ..scene.clone()
        };
        let lift = LIFTS_M.into_iter().find_map(|lift_m| {
            let lift = router.line(at, DVec3::Z * lift_m)?;
            router.follow(&laden, at, &lift).map(|()| lift)
        })?;
        let lifted = *lift.last()?;
        let reach = router.set_out(&scene.with(to_pass, Rule::Everything), from, &waiting)?;
        let carrying = (self.carrying_position(&shape, &router.rest_near(&lifted)))
            .inspect_err(|contact| router.obstructed(|| format!("at rest, {contact}")))
            .ok()?;
        let home = router.route(&laden, &lifted, &carrying)?;

        let mut steps = vec![ArmStep::Open];
        steps.extend(moves([reach, approach].concat()));
        steps.push(ArmStep::Close);
        steps.extend(moves([lift, home].concat()));
        Some(Grasp {
            steps,
            grip: Grip(Some(held)),
        })
    }

    /// Straight back from `at`, until the fingertips are clear of the object.
    pub(crate) fn way_out(
        &self,
        router: &Router,
        at: &Joints,
        object: &Block,
    ) -> Option<Vec<Joints>> {
        let body_from_tool = self.body_from_tool(at);
        let tool = router.workspace.world_from_body * body_from_tool;
        let solid = object.rounded();
        STAND_OFFS_M.into_iter().find_map(|stand_off_m| {
            let clear = |back_m: &f64| {
                solid.distance_m(tool.translation - tool.x_axis * back_m) >= stand_off_m
            };
            let back_m = (4..=80).map(|step| f64::from(step) * 0.005).find(clear)?;
            router.line(at, body_from_tool.x_axis * -back_m)
        })
    }

    /// How far ahead of the base's centre an object should be, to be picked up: the middle of the
    /// widest band in which it can be. `None` if it cannot be from anywhere.
    pub fn standing_distance_m(&self, centre_height_m: f64, size_m: DVec3) -> Option<f64> {
        const DISTANCES: u32 = 14;
        let nearest_m = self.config.base_radius_m;
        let farthest_m = self.chain.mount().x + self.chain.reach_m();
        let step_m = (farthest_m - nearest_m) / f64::from(DISTANCES);
        // The robot may come at it from any side, so it is tried with its narrow side across.
        let sides_m = size_m.xy().abs();
        let size_m = DVec3::new(sides_m.max_element(), sides_m.min_element(), size_m.z);
        let (mut band, mut widest): (Vec<f64>, Vec<f64>) = Default::default();
        for distance_m in (1..DISTANCES).map(|step| nearest_m + f64::from(step) * step_m) {
            let object = Block {
                name: String::new(),
                centre: DVec3::new(distance_m, 0.0, centre_height_m),
                size_m,
            };
            match self.plan_grasp(&self.rest, &object, &Workspace::default()) {
                Ok(_) => band.push(distance_m),
                Err(_) => band.clear(),
            }
            if band.len() > widest.len() {
                widest.clone_from(&band);
            }
        }
        Some(widest.first()?.midpoint(*widest.last()?))
    }
}

/// A box that ends near the floor is of something that stands on it.
fn stood_on_floor(object: &Block, workspace: &Workspace) -> Block {
    let mut object = object.clone();
    object.size_m = object.size_m.abs().max(DVec3::splat(0.005));
    let floor_m = workspace.world_from_body.translation.z;
    let top_m = object.centre.z + object.size_m.z / 2.0;
    if top_m - object.size_m.z < floor_m + SEEN_ERROR_M + 0.01 && top_m > floor_m - SEEN_ERROR_M {
        object.size_m.z = (top_m - floor_m).max(0.005);
        object.centre.z = floor_m + object.size_m.z / 2.0;
    }
    object
}

//! Plans for picking up, putting down and folding away.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DAffine3, DQuat, DVec3, Vec3Swizzles};

use crate::clearance::{Hazard, Rule, Scene};
use crate::inverse::Target;
use crate::route::{Router, moves, reversed};
use crate::{Arm, ArmStep, Block, Joints, Workspace};

/// A box from a camera can be this much larger than the thing in it, and this far off.
const SEEN_ERROR_M: f64 = 0.03;
/// The lowest that the tool goes above what the object stands on.
const LOWEST_GRIP_M: f64 = 0.022;
/// The fingertips wait this far from the object before they go in.
const STAND_OFF_M: f64 = 0.03;
/// A thing is let go this far above the surface, and never pressed into it.
const DROP_M: f64 = 0.008;
const LIFTS_M: [f64; 2] = [0.08, 0.03];
/// How far below level the hand points, best first.
const TALL_PITCHES_DEG: [f64; 8] = [30.0, 45.0, 15.0, 0.0, 60.0, 90.0, 75.0, 105.0];
const LOW_PITCHES_DEG: [f64; 8] = [90.0, 75.0, 60.0, 45.0, 105.0, 30.0, 15.0, 0.0];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error("it is out of the arm's reach from where the robot stands")]
    OutOfReach,
    #[error("it is too large for the gripper")]
    TooWide,
    #[error("the arm has no clear way: {0}")]
    Blocked(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grasp {
    /// Open, approach, close, lift, and go back to rest.
    pub steps: Vec<ArmStep>,
    pub grip: Grip,
}

/// How a thing is held, so that it can be put down the same way up.
#[derive(Clone, Debug, PartialEq)]
pub struct Grip(Option<Held>);

impl Grip {
    /// For something that is found in the gripper. It is taken to be tall, so it may be dropped a
    /// short way but is not pressed into the floor.
    pub fn unknown() -> Self {
        Self(None)
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Held {
    name: String,
    size_m: DVec3,
    tool_from_cargo: DAffine3,
    /// The tool's rotation when the thing is upright and straight ahead of the mount.
    upright: DQuat,
    /// From the thing's underside up to the tool.
    height_m: f64,
}

impl Arm {
    pub(crate) const LONGEST_CARGO_M: f64 = 0.6;

    pub(crate) fn could_hold(&self, size_m: DVec3) -> bool {
        self.opens_to(size_m.xy().min_element()) && size_m.max_element() <= Self::LONGEST_CARGO_M
    }

    fn opens_to(&self, seen_width_m: f64) -> bool {
        let opening_m = self.config.gripper_opening_m;
        seen_width_m <= opening_m + SEEN_ERROR_M.min(opening_m / 4.0)
    }

    /// Whether it lacks the joints to choose which way the hand faces, as well as its tilt.
    pub(crate) fn has_few_joints(&self) -> bool {
        self.names.len() < 6
    }

    /// The direction from the mount to a point in the body frame.
    fn bearing(&self, point: DVec3) -> f64 {
        (point - self.chain.mount()).xy().to_angle()
    }

    /// Picks up `object`, which may be among the workspace's things too.
    pub fn plan_grasp(
        &self,
        from: &Joints,
        object: &Block,
        workspace: &Workspace,
    ) -> Result<Grasp, PlanError> {
        let router = Router::new(self, from, workspace)?;
        if !object.is_finite() {
            return Err(unknown_place());
        }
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
        let found = self.grasp_targets(&object, workspace).find_map(|target| {
            let solutions = self.chain.solutions(&target, from).into_iter();
            solutions
                .filter(|at| self.fits_across(at, &object, workspace))
                .find_map(|at| self.grasp_at(&router, &scene, from, &at, &object))
        });
        found.ok_or_else(|| router.failure())
    }

    /// Every way to hold the object that is worth trying, best first.
    fn grasp_targets(&self, object: &Block, workspace: &Workspace) -> impl Iterator<Item = Target> {
        let body_from_world = workspace.world_from_body.inverse();
        let size_m = object.size_m;
        let foot = body_from_world.transform_point3(object.centre - DVec3::Z * size_m.z / 2.0);
        // Boxes err on the tall side, so the grip is a little below the middle.
        let middle_m = (size_m.z / 2.0 - SEEN_ERROR_M / 2.0).max(LOWEST_GRIP_M);
        let top_m = size_m.z - (self.config.finger_length_m - 0.005);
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

    fn grasp_at(
        &self,
        router: &Router,
        scene: &Scene,
        from: &Joints,
        at: &Joints,
        object: &Block,
    ) -> Option<Grasp> {
        let around = scene.with(object, Rule::BetweenFingers);
        // A palm that would touch the object is a bad grip, and no obstruction to report.
        let alone = Scene {
            obstacles: Vec::new(),
            ..scene.clone()
        };
        (alone.with(object, Rule::BetweenFingers).check_position(at)).ok()?;
        router.passes(around.check_position(at))?;
        let (waiting, approach) = reversed(at, self.way_out(router, at, object)?)?;
        router.follow(&around, &waiting, &approach)?;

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
        let shape = (self.shape).carrying(&self.chain, held.tool_from_cargo, held.size_m);
        let laden = Scene {
            shape: &shape,
            ..scene.clone()
        };
        let lift = LIFTS_M.into_iter().find_map(|lift_m| {
            let lift = router.line(at, DVec3::Z * lift_m)?;
            router.follow(&laden, at, &lift).map(|()| lift)
        })?;
        let lifted = *lift.last()?;
        let reach = router.set_out(&scene.with(object, Rule::Everything), from, &waiting)?;
        let home = router.route(&laden, &lifted, &router.rest_near(&lifted))?;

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
    fn way_out(&self, router: &Router, at: &Joints, object: &Block) -> Option<Vec<Joints>> {
        let body_from_tool = self.body_from_tool(at);
        let tool = router.workspace.world_from_body * body_from_tool;
        let solid = object.rounded();
        let back_m = (3..=40)
            .map(|centimetres| f64::from(centimetres) / 100.0)
            .find(|back_m| {
                solid.distance_m(tool.translation - tool.x_axis * back_m) >= STAND_OFF_M
            })?;
        router.line(at, body_from_tool.x_axis * -back_m)
    }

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
            return Err(unknown_place());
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
        let shape = (self.shape).carrying(&self.chain, held.tool_from_cargo, held.size_m);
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
        let beside = scene.with(&standing, Rule::Everything);
        let home = router.route(&beside, &clear, &router.rest_near(&clear))?;

        let mut steps: Vec<_> = moves([reach, descent].concat()).collect();
        steps.push(ArmStep::Open);
        steps.extend(moves([retreat, home].concat()));
        Some(steps)
    }

    fn held(&self, grip: &Grip) -> Held {
        grip.0.clone().unwrap_or_else(|| {
            let size_m = DVec3::new(0.66, 0.66, 2.5) * self.config.gripper_opening_m;
            let upright = DQuat::from_rotation_y(TALL_PITCHES_DEG[0].to_radians());
            Held {
                name: "what it put down".into(),
                size_m,
                tool_from_cargo: DAffine3::from_quat(upright.inverse()),
                upright,
                height_m: size_m.z / 2.0,
            }
        })
    }

    /// Folds an empty arm away. There are no steps if it is at rest.
    pub fn plan_rest(
        &self,
        from: &Joints,
        workspace: &Workspace,
    ) -> Result<Vec<ArmStep>, PlanError> {
        let router = Router::new(self, from, workspace)?;
        let scene = router.scene();
        fold(router, &scene, from)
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
        let shape = (self.shape).carrying(&self.chain, held.tool_from_cargo, held.size_m);
        let laden = Scene {
            shape: &shape,
            ..router.scene()
        };
        fold(router, &laden, from)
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

fn fold(router: Router, scene: &Scene, from: &Joints) -> Result<Vec<ArmStep>, PlanError> {
    let rest = router.rest_near(from);
    if from.max_gap(&rest) < 0.01 {
        return Ok(Vec::new());
    }
    match router.set_out(scene, from, &rest) {
        Some(way) => Ok(moves(way).collect()),
        None => Err(match scene.check_line(from, &rest) {
            Err(contact) => PlanError::Blocked(contact.to_string()),
            Ok(()) => router.failure(),
        }),
    }
}

fn unknown_place() -> PlanError {
    PlanError::Blocked("the place to reach for is unknown".into())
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

/// Raises a place that is just inside the top of a thing's box, or just under the floor, onto it.
fn on_top(place: DVec3, workspace: &Workspace) -> DVec3 {
    let tops_m = (workspace.things.iter().map(Block::solid))
        .filter(|solid| solid.distance_m(place) < 0.0)
        .map(|solid| solid.centre.z + solid.half_size_m.z);
    let surfaces_m = tops_m.chain([workspace.world_from_body.translation.z]);
    let near = |surface_m: &f64| surface_m - place.z <= SEEN_ERROR_M + 0.01;
    place.with_z(surfaces_m.filter(near).fold(place.z, f64::max))
}

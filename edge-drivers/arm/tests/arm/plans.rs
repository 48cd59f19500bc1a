//! Plans, played through with a thing that follows the hand while it is closed.

use glam::{DAffine3, DVec2, DVec3};
use leo_arm::{Arm, ArmStep, Block, Grip, Joints, PlanError, Workspace};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

struct Stage<'a> {
    arm: &'a Arm,
    workspace: Workspace,
    positions: Joints,
    size_m: DVec3,
    world_from_thing: DAffine3,
    tool_from_thing: Option<DAffine3>,
    remembered: Option<Block>,
}

impl<'a> Stage<'a> {
    fn new(arm: &'a Arm, workspace: &Workspace, thing: &Block) -> Self {
        Self {
            arm,
            workspace: workspace.clone(),
            positions: arm.rest(),
            size_m: thing.size_m,
            world_from_thing: DAffine3::from_translation(thing.centre),
            tool_from_thing: None,
            remembered: None,
        }
    }

    fn tool(&self) -> DAffine3 {
        self.workspace.world_from_body * self.arm.body_from_tool(&self.positions)
    }

    /// Whether a point of the tool's frame is in the thing, which is an upright cylinder or oval.
    fn touches(&self, in_tool: DVec3) -> bool {
        let thing_from_tool = self.world_from_thing.inverse() * self.tool();
        let share = thing_from_tool.transform_point3(in_tool) / (self.size_m / 2.0);
        share.truncate().length() < 1.0 && share.z.abs() < 1.0
    }

    /// Points around the thing's top and bottom, in the body frame.
    fn rims(&self) -> impl Iterator<Item = DVec3> {
        let body_from_thing = self.workspace.world_from_body.inverse() * self.world_from_thing;
        (0..16).map(move |index| {
            let rim = DVec2::from_angle(f64::from(index / 2) * std::f64::consts::FRAC_PI_4);
            let end = [-1.0, 1.0][index as usize % 2];
            body_from_thing.transform_point3(rim.extend(end) * self.size_m / 2.0)
        })
    }

    fn play(&mut self, steps: &[ArmStep]) {
        for step in steps {
            match step {
                ArmStep::Open => self.tool_from_thing = None,
                ArmStep::Close => {
                    assert!(self.touches(DVec3::ZERO), "it closed on air");
                    self.tool_from_thing = Some(self.tool().inverse() * self.world_from_thing);
                }
                ArmStep::Move(to) => self.go(to),
            }
        }
    }

    fn go(&mut self, to: &Joints) {
        let (arm, config) = (self.arm, self.arm.config());
        for (position, limits) in to.iter().zip(arm.joint_limits()) {
            assert!((limits.lower..=limits.upper).contains(position));
        }
        // The gate checks the rest of the move at every tick, from joints that are a little off,
        // and may know of the thing, or still believe that it is where it was picked up.
        let mut known = self.workspace.clone();
        known.things.extend(match self.tool_from_thing {
            None => Some(block(
                "thing",
                self.world_from_thing.translation,
                self.size_m,
            )),
            Some(_) => self.remembered.clone(),
        });
        for mut measured in along(self.positions, *to).step_by(10) {
            measured.iter_mut().for_each(|position| *position += 0.001);
            assert_eq!(arm.check_move(&measured, to, &known), Ok(()));
        }

        for positions in along(self.positions, *to) {
            self.positions = positions;
            assert!(room(arm, &self.workspace, &positions) > 0.0);
            if let Some(tool_from_thing) = self.tool_from_thing {
                self.world_from_thing = self.tool() * tool_from_thing;
                let core = self.rims().map(|at| at + DVec3::Z * 0.003);
                assert!(
                    core.into_iter()
                        .all(|at| room_at(arm, &self.workspace, at) > 0.0)
                );
            } else {
                let aside = DVec3::Y * config.gripper_opening_m / 2.0;
                let palm = DVec3::NEG_X * config.finger_length_m;
                let hand = [aside, -aside, palm, palm + aside, palm - aside];
                assert!(!hand.iter().any(|&at| self.touches(at)), "it was knocked");
            }
        }
    }

    fn pick_up(&mut self, seen: &Block) -> Result<Grip, PlanError> {
        let grasp = (self.arm).plan_grasp(&self.positions, seen, &self.workspace)?;
        assert_eq!(grasp.steps[0], ArmStep::Open);
        self.remembered = Some(seen.clone());
        self.play(&grasp.steps);
        self.remembered = None;
        assert!(self.tool_from_thing.is_some() && self.arm.is_tucked(&self.positions));
        Ok(grasp.grip)
    }

    fn put_down(&mut self, place: DVec3, grip: &Grip) -> Result<(), PlanError> {
        let steps = (self.arm).plan_put(&self.positions, place, grip, &self.workspace)?;
        self.play(&steps);
        assert!(self.tool_from_thing.is_none() && self.arm.is_tucked(&self.positions));
        assert!(self.world_from_thing.z_axis.z > 0.9999, "it is not upright");
        let drop_m = self.world_from_thing.translation.z - self.size_m.z / 2.0 - place.z;
        assert!(
            (0.0..0.012).contains(&drop_m),
            "it was let go {drop_m} m up"
        );
        Ok(())
    }

    fn miss_m(&self, place: DVec3) -> f64 {
        (self.world_from_thing.translation - place)
            .truncate()
            .length()
    }
}

fn in_world(workspace: &Workspace, x: f64, y: f64) -> DVec3 {
    (workspace.world_from_body).transform_point3(DVec3::new(x, y, 0.0))
}

#[test]
fn the_simulated_arm_fetches_from_its_whole_band_and_carries_out_of_the_sensors_way() {
    let arm = Arm::simulated();
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for size_m in [CUBE, BOTTLE, DVec3::new(0.08, 0.08, 0.1)] {
        for ahead_cm in (40..=70).step_by(2) {
            let workspace = anywhere(&mut random);
            let aside_m = random.random_range(-0.15..0.15);
            let at = in_world(&workspace, f64::from(ahead_cm) / 100.0, aside_m);
            let thing = on_floor("thing", at.x, at.y, size_m);
            println!("{size_m} at {ahead_cm} cm, {aside_m} m aside");
            let mut stage = Stage::new(&arm, &workspace, &thing);
            let grip = stage.pick_up(&thing).unwrap();
            assert_eq!(stage.positions, arm.rest());
            for rim in stage.rims() {
                assert!(
                    rim.truncate().length() < 0.35 && rim.x < 0.3 && rim.z > 0.2,
                    "{rim}"
                );
            }

            stage.workspace = anywhere(&mut random);
            stage.world_from_thing = stage.tool() * stage.tool_from_thing.unwrap();
            let place = in_world(&stage.workspace, 0.5, 0.0);
            stage.put_down(place, &grip).unwrap();
            assert!(stage.miss_m(place) < 0.002);
        }
    }
}

#[test]
fn every_arm_moves_a_thing_from_its_standing_distance() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for (name, arm) in every_arm() {
        let opening_m = arm.config().gripper_opening_m;
        for shape in [DVec3::splat(0.45), DVec3::new(0.6, 0.6, 1.6)] {
            let size_m = shape * opening_m;
            let distance_m = arm.standing_distance_m(size_m.z / 2.0, size_m).unwrap();
            for _ in 0..10 {
                let workspace = anywhere(&mut random);
                let mut spot = || {
                    let bearing = DVec2::from_angle(random.random_range(-0.3..0.3));
                    let at = bearing * distance_m * random.random_range(0.95..1.05);
                    println!("{name}: {size_m} at {at}");
                    in_world(&workspace, at.x, at.y)
                };
                let (at, wanted) = (spot(), spot());
                let thing = on_floor("thing", at.x, at.y, size_m);
                let mut stage = Stage::new(&arm, &workspace, &thing);
                let grip = stage.pick_up(&thing).unwrap();
                let place = match name {
                    "four" => in_world(&workspace, arm.put_distance_m(&grip, 0.5).unwrap(), 0.0),
                    _ => wanted,
                };
                stage.put_down(place, &grip).unwrap();
                assert!(stage.miss_m(place) < 0.002);
            }
        }
    }
}

#[test]
fn among_clutter_and_people_a_plan_is_clear_or_there_is_none() {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    for (name, arm) in every_arm() {
        let size_m = DVec3::new(0.5, 0.5, 1.0) * arm.config().gripper_opening_m;
        let distance_m = arm.standing_distance_m(size_m.z / 2.0, size_m).unwrap();
        let (mut done, mut blocked) = (0, 0);
        for trial in 0..30 {
            println!("{name}, trial {trial}");
            let mut workspace = anywhere(&mut random);
            let mut spot = |out_m: f64| {
                let at = DVec2::from_angle(random.random_range(-1.2..1.2)) * out_m;
                in_world(&workspace, at.x, at.y)
            };
            let [at, place, crate_at] = [distance_m; 3].map(&mut spot);
            let guest = spot(distance_m + 0.75);
            let crate_m = DVec3::new(0.16, 0.16, distance_m * 0.6);
            (workspace.things).push(on_floor("crate", crate_at.x, crate_at.y, crate_m));
            workspace.people.push(person(guest.x, guest.y));
            let thing = on_floor("thing", at.x, at.y, size_m);
            if distance_to(&workspace.things[0], thing.centre) < size_m.x / 2.0 {
                continue; // They cannot both be there.
            }
            let mut stage = Stage::new(&arm, &workspace, &thing);
            match (stage.pick_up(&thing)).and_then(|grip| stage.put_down(place, &grip)) {
                Ok(()) => done += 1,
                Err(error) => blocked += usize::from(matches!(error, PlanError::Blocked(_))),
            }
        }
        assert!(
            done >= 8 && blocked >= 3,
            "{name}: {done} done, {blocked} blocked"
        );
    }
}

#[test]
fn a_box_that_is_too_large_and_a_little_off_still_gives_a_grasp() {
    let arm = Arm::simulated();
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for size_m in [CUBE, BOTTLE] {
        for _ in 0..30 {
            let workspace = anywhere(&mut random);
            let at = in_world(&workspace, random.random_range(0.42..0.7), 0.0);
            let thing = on_floor("thing", at.x, at.y, size_m);
            let mut error =
                |least, most| DVec3::from([(); 3].map(|()| random.random_range(least..most)));
            let seen = block(
                "thing",
                thing.centre + error(-0.01, 0.01),
                size_m + error(0.0, 0.03),
            );
            println!("{seen:?} for {thing:?}");
            let mut stage = Stage::new(&arm, &workspace, &thing);
            let grip = stage.pick_up(&seen).unwrap();
            stage
                .put_down(in_world(&workspace, 0.5, 0.0), &grip)
                .unwrap();
        }
    }
}

#[test]
fn a_long_thing_is_held_across_its_narrow_side() {
    for name in ["simulated", "seven", "sliding"] {
        for size_m in [DVec3::new(0.2, 0.05, 0.05), DVec3::new(0.05, 0.2, 0.05)] {
            let arm = arm(name);
            let thing = on_floor("thing", 0.56, 0.05, size_m);
            let mut stage = Stage::new(&arm, &open_floor(), &thing);
            stage.pick_up(&thing).unwrap();
            let closing = stage.tool_from_thing.unwrap().inverse().y_axis;
            assert!((closing.abs().dot(size_m) - 0.05).abs() < 0.005, "{name}");
        }
    }
}

#[test]
fn a_thing_is_taken_from_one_surface_to_another() {
    let arm = Arm::simulated();
    let mut workspace = open_floor();
    workspace.things = vec![
        on_floor("table", 0.7, 0.3, DVec3::new(0.5, 0.4, 0.45)),
        on_floor("stool", 0.55, -0.35, DVec3::new(0.3, 0.3, 0.25)),
    ];
    let cup = block(
        "cup",
        DVec3::new(0.6, 0.25, 0.5),
        DVec3::new(0.07, 0.07, 0.1),
    );
    let mut stage = Stage::new(&arm, &workspace, &cup);
    let grip = stage.pick_up(&cup).unwrap();
    stage
        .put_down(DVec3::new(0.55, -0.35, 0.25), &grip)
        .unwrap();
}

#[test]
fn a_refusal_says_why() {
    let arm = Arm::simulated();
    let refusal = |thing: Block, workspace: &Workspace| {
        arm.plan_grasp(&arm.rest(), &thing, workspace).unwrap_err()
    };
    let bottle = |x| on_floor("bottle", x, 0.0, BOTTLE);
    let mut workspace = open_floor();
    assert_eq!(refusal(bottle(1.0), &workspace), PlanError::OutOfReach);
    assert_eq!(refusal(bottle(1e300), &workspace), PlanError::OutOfReach);
    assert_eq!(
        refusal(on_floor("cube", 0.3, 0.0, CUBE), &workspace),
        PlanError::OutOfReach
    );
    let ball = on_floor("ball", 0.6, 0.0, DVec3::splat(0.2));
    assert_eq!(refusal(ball, &workspace), PlanError::TooWide);
    assert!(
        refusal(bottle(f64::NAN), &workspace)
            .to_string()
            .contains("unknown")
    );
    workspace.people.push(person(1.0, 0.0));
    assert!(
        refusal(bottle(0.6), &workspace)
            .to_string()
            .contains("0.4 m of person")
    );
    workspace.people.clear();
    (workspace.things).push(on_floor("chair", 0.65, 0.0, DVec3::new(0.5, 0.5, 0.9)));
    assert!(
        refusal(bottle(0.6), &workspace)
            .to_string()
            .contains("hit chair")
    );

    assert_eq!(arm.standing_distance_m(2.0, CUBE), None);
    assert_eq!(arm.standing_distance_m(0.1, DVec3::splat(0.2)), None);
    for size_m in [CUBE, BOTTLE] {
        let distance_m = arm.standing_distance_m(size_m.z / 2.0, size_m).unwrap();
        assert!((0.5..0.7).contains(&distance_m), "{distance_m}");
    }
}

#[test]
fn a_thing_that_has_no_room_at_rest_is_carried_nearby() {
    let mut config = config("sliding");
    config.rest = Some(vec![0.2, 1.9, 2.4, 0.0]);
    let arm = Arm::new(&config, &file("sliding.urdf")).unwrap();
    let tall = on_floor("thing", 0.55, 0.0, DVec3::new(0.06, 0.06, 0.16));
    let mut stage = Stage::new(&arm, &open_floor(), &tall);
    let grip = stage.pick_up(&tall).unwrap();
    assert!((0.05..0.3).contains(&stage.positions.max_gap(&arm.rest())));
    assert_eq!(
        arm.plan_carry(&stage.positions, &grip, &open_floor()),
        Ok(vec![])
    );
}

#[test]
fn plans_repeat_and_the_object_may_be_among_the_things() {
    let arm = Arm::simulated();
    let bottle = on_floor("bottle", 0.6, 0.1, BOTTLE);
    let mut workspace = open_floor();
    let plan = arm.plan_grasp(&arm.rest(), &bottle, &workspace).unwrap();
    workspace.things.push(bottle.clone());
    assert_eq!(arm.plan_grasp(&arm.rest(), &bottle, &workspace), Ok(plan));
}

#[test]
fn an_arm_that_was_stopped_anywhere_in_a_grasp_folds_away() {
    for (name, arm) in every_arm() {
        let size_m = DVec3::new(0.6, 0.6, 1.6) * arm.config().gripper_opening_m;
        let distance_m = arm.standing_distance_m(size_m.z / 2.0, size_m).unwrap();
        let thing = on_floor("thing", distance_m, 0.0, size_m);
        let grasp = arm.plan_grasp(&arm.rest(), &thing, &open_floor()).unwrap();
        for (index, step) in grasp.steps.iter().enumerate() {
            let ArmStep::Move(to) = step else { continue };
            for share in [0.3, 0.7, 1.0] {
                println!("{name}, {share} through step {index}");
                let mut stage = Stage::new(&arm, &open_floor(), &thing);
                stage.play(&grasp.steps[..index]);
                stage.go(&stage.positions.lerp(to, share));
                let mut known = open_floor();
                let steps = if stage.tool_from_thing.is_some() {
                    arm.plan_carry(&stage.positions, &grasp.grip, &known)
                } else {
                    known.things.push(thing.clone());
                    arm.plan_rest(&stage.positions, &known)
                };
                stage.play(&steps.unwrap());
                assert!(arm.is_tucked(&stage.positions));
            }
        }
        assert_eq!(arm.plan_rest(&arm.rest(), &open_floor()), Ok(vec![]));
    }
}

#[test]
fn an_arm_folds_away_from_someone_who_has_walked_up() {
    let arm = Arm::simulated();
    let out = joints(&[0.0, 1.0, 1.2, 0.0, 0.5, 0.0]);
    let mut workspace = open_floor();
    workspace.people.push(person(1.0, 0.0));
    let nearest_m = |positions: &Joints| {
        let points = arm.link_points(positions).into_iter();
        let distances = points.map(|point| distance_to(&workspace.people[0], point));
        distances.fold(f64::INFINITY, f64::min)
    };
    let mut here = out;
    for step in arm.plan_rest(&out, &workspace).unwrap() {
        let ArmStep::Move(to) = step else {
            panic!("{step:?}")
        };
        assert!(along(here, to).all(|between| nearest_m(&between) > nearest_m(&out) - 0.02));
        here = to;
    }
    assert_eq!(here, arm.rest());
}

#[test]
fn a_joint_that_turns_freely_is_not_unwound() {
    let arm = arm("seven");
    let mut wound = arm.rest();
    wound[0] += 5.0 * std::f64::consts::TAU;
    let thing = on_floor("thing", 0.65, 0.0, CUBE);
    let mut stage = Stage::new(&arm, &open_floor(), &thing);
    stage.positions = wound;
    stage.pick_up(&thing).unwrap();
    assert!((stage.positions[0] - wound[0]).abs() < 1e-9);
}

#[test]
fn a_thing_of_unknown_shape_is_not_pressed_into_the_floor() {
    let arm = Arm::simulated();
    for (ahead_m, size_m) in [(0.4, BOTTLE), (0.65, BOTTLE), (0.6, CUBE)] {
        let thing = on_floor("thing", ahead_m, 0.0, size_m);
        let mut stage = Stage::new(&arm, &open_floor(), &thing);
        stage.pick_up(&thing).unwrap();
        let place = DVec3::new(0.5, 0.0, 0.0);
        let steps = arm.plan_put(&stage.positions, place, &Grip::unknown(), &open_floor());
        let steps = steps.unwrap();
        let opening = steps.iter().position(|step| *step == ArmStep::Open);
        stage.play(&steps[..opening.unwrap()]);
        assert!(stage.rims().any(|rim| rim.z < 0.27));
    }
}

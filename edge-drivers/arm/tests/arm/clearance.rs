//! What the gate asks of every move.

use glam::DVec3;
use leo_arm::{Arm, Joints, Workspace};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

/// Level and straight ahead, 0.34 m up, with the tool 0.92 m from the base's centre.
fn stretched(pan: f64) -> Joints {
    joints(&[pan, std::f64::consts::FRAC_PI_2, 0.0, 0.0, 0.0, 0.0])
}

#[track_caller]
fn assert_refused(from: &Joints, to: &Joints, workspace: &Workspace, cause: &str) {
    let refusal = Arm::simulated()
        .check_move(from, to, workspace)
        .unwrap_err();
    assert!(refusal.contains(cause), "{refusal}");
}

#[test]
fn an_accepted_move_is_clear_all_the_way_and_a_roomy_one_is_accepted() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for (name, arm) in every_arm() {
        let (mut accepted, mut refused_midway) = (0, 0);
        let scale_m = arm.config().base_radius_m;
        for _ in 0..400 {
            let mut workspace = anywhere(&mut random);
            let mut around = |distance_m: f64| {
                let place = glam::DVec2::from_angle(random.random_range(0.0..6.3)) * distance_m;
                (workspace.world_from_body).transform_point3(place.extend(0.0))
            };
            let (post, guest) = (around(scale_m * 1.5), around(scale_m * 2.0 + 0.5));
            let thin = DVec3::new(0.01, 0.01, 2.0);
            workspace
                .things
                .push(on_floor("post", post.x, post.y, thin));
            workspace.people.push(person(guest.x, guest.y));
            let from = std::iter::repeat_with(|| any_joints(&arm, &mut random))
                .find(|from| room(&arm, &workspace, from) > 0.02)
                .unwrap();
            let to = any_joints(&arm, &mut random);
            let least_m = along(from, to)
                .map(|positions| room(&arm, &workspace, &positions))
                .fold(f64::INFINITY, f64::min);
            match arm.check_move(&from, &to, &workspace) {
                Ok(()) => {
                    assert!(least_m > 0.0, "{name}: {from:?} to {to:?}: {least_m}");
                    accepted += 1;
                }
                Err(cause) => {
                    // The palm is wider than the line that `room` follows.
                    let roomy = least_m > 0.02 + arm.config().gripper_opening_m / 2.0;
                    assert!(!roomy || cause.contains("hit the arm"), "{name}: {cause}");
                    refused_midway += usize::from(room(&arm, &workspace, &to) > 0.02);
                }
            }
        }
        assert!(
            accepted > 20 && refused_midway > 20,
            "{name}: {accepted}, {refused_midway}"
        );
    }
}

#[test]
fn each_hazard_is_named() {
    let rest = Arm::simulated().rest();
    let floor = open_floor();
    let down = joints(&[0.0, 1.5, 1.0, 0.0, 0.0, 0.0]);
    assert_refused(&stretched(0.0), &down, &floor, "the floor");
    let inwards = joints(&[0.0, 0.5, 2.5, 0.0, 0.3, 0.0]);
    assert_refused(&rest, &inwards, &floor, "the robot's base");
    let curled = joints(&[0.0, -1.0, 2.8, 0.0, 1.5, 0.0]);
    assert_refused(&rest, &curled, &floor, "would hit the arm");

    let mut workspace = open_floor();
    workspace.people.push(person(1.4, 0.0));
    assert_refused(
        &stretched(-1.0),
        &stretched(1.0),
        &workspace,
        "0.4 m of person",
    );
    workspace.people[0].centre.x = 1.55;
    let sweep = Arm::simulated().check_move(&stretched(-1.0), &stretched(1.0), &workspace);
    assert_eq!(sweep, Ok(()));
    let pane = DVec3::new(0.7, 0.001, 1.0);
    workspace.things.push(on_floor("pane", 1.2, 0.0, pane));
    assert_refused(&stretched(-1.0), &stretched(1.0), &workspace, "hit pane");
}

#[test]
fn only_a_small_thing_at_the_end_of_a_move_may_be_touched_and_only_by_the_hand() {
    let arm = Arm::simulated();
    let with = |x, size_m| Workspace {
        things: vec![block("it", DVec3::new(x, 0.0, 0.34), size_m)],
        ..open_floor()
    };
    let (left, ahead, right) = (stretched(1.0), stretched(0.0), stretched(-1.0));
    assert_eq!(arm.check_move(&left, &ahead, &with(0.92, BOTTLE)), Ok(()));
    assert_refused(&left, &right, &with(0.92, BOTTLE), "hit it");
    assert_refused(&left, &ahead, &with(0.92, DVec3::splat(0.2)), "hit it");
    assert_refused(&left, &ahead, &with(0.5, BOTTLE), "hit it");
}

#[test]
fn an_arm_that_starts_too_near_may_leave_but_not_go_deeper() {
    let arm = Arm::simulated();
    let dipped = |elbow| joints(&[0.0, 1.5, elbow, 0.0, 0.0, 0.0]);
    assert!(arm.body_from_tool(&dipped(1.0)).translation.z < 0.0);
    assert_eq!(
        arm.check_move(&dipped(1.0), &dipped(0.2), &open_floor()),
        Ok(())
    );
    assert_refused(&dipped(1.0), &dipped(1.05), &open_floor(), "floor");

    let mut workspace = open_floor();
    workspace.people.push(person(1.2, 0.0));
    assert_eq!(
        arm.check_move(&stretched(0.6), &stretched(1.5), &workspace),
        Ok(())
    );
    assert_refused(&stretched(0.4), &stretched(0.3), &workspace, "person");
    assert_refused(&stretched(0.4), &stretched(-1.5), &workspace, "person");
}

#[test]
fn limits_and_numbers_are_checked() {
    let arm = Arm::simulated();
    let (rest, floor) = (arm.rest(), open_floor());
    assert_refused(
        &stretched(3.0),
        &stretched(3.11),
        &floor,
        "shoulder_pan_joint",
    );
    assert_refused(
        &stretched(3.15),
        &stretched(3.16),
        &floor,
        "outside its limits",
    );
    assert_eq!(
        arm.check_move(&stretched(3.15), &stretched(3.0), &floor),
        Ok(())
    );
    assert_refused(&stretched(90.0), &stretched(89.0), &floor, "does not match");
    for bad in [f64::NAN, f64::INFINITY] {
        assert_refused(&rest, &stretched(bad), &floor, "not a number");
        assert_refused(&stretched(bad), &rest, &floor, "not a number");
        let mut workspace = open_floor();
        workspace.people.push(person(bad, 0.0));
        assert_refused(&rest, &rest, &workspace, "unknown");
    }
    assert_refused(&rest, &joints(&[0.0; 7]), &floor, "7 positions");
    assert_refused(&Joints::default(), &rest, &floor, "0 positions");

    let endless = crate::support::arm("seven");
    let mut spun = endless.rest();
    spun[0] = 1e9;
    let refusal = endless
        .check_move(&endless.rest(), &spun, &floor)
        .unwrap_err();
    assert!(refusal.contains("two turns"), "{refusal}");
}

//! The arm planner's plans, judged by geometry that it had no part in.

use glam::{DVec2, DVec3};
use leo_arm::{Arm, ArmStep, Block, Joints, Workspace};

use crate::rig::{Rig, object};

fn carry_out(rig: &mut Rig, steps: &[ArmStep]) {
    for step in steps {
        match step {
            ArmStep::Move(joints) => rig.move_arm(joints, 3.0),
            ArmStep::Open => rig.grip(0.12),
            ArmStep::Close => rig.grip(0.0),
        }
    }
}

#[test]
fn what_stands_within_reach_is_picked_up_and_put_down() {
    let (arm, workspace) = (Arm::simulated(), Workspace::default());
    let joints = |rig: &Rig| Joints::new(&rig.ground().joints).unwrap();
    let things = [
        ("bottle", [0.08, 0.08, 0.3]),
        ("ball", [0.06; 3]),
        ("cube", [0.05; 3]),
    ];
    let places = [
        [0.4, 0.0],
        [0.55, 0.0],
        [0.7, 0.0],
        [0.5, 0.3],
        [0.45, -0.2],
    ];
    let mut failures = Vec::new();
    for ((name, size), [x, y]) in things.into_iter().flat_map(|t| places.map(|p| (t, p))) {
        for seen_error_m in [
            DVec3::ZERO,
            DVec3::new(-0.01, 0.008, 0.01),
            DVec3::new(0.01, -0.008, -0.01),
        ] {
            let centre = DVec3::new(x, y, size[2] / 2.0);
            let mut rig = Rig::car(&(object(name, centre.into(), size) + "movable = true"));
            let seen = Block {
                name: name.to_owned(),
                // The planner promises nothing for what it takes to be out of reach.
                centre: (centre + seen_error_m).with_x((x + seen_error_m.x).clamp(0.4, 0.7)),
                size_m: size.into(),
            };
            let case = format!("{name} at {centre}, seen {seen_error_m} off");
            let Ok(grasp) = arm.plan_grasp(&joints(&rig), &seen, &workspace) else {
                failures.push(format!("{case}: no plan"));
                continue;
            };
            carry_out(&mut rig, &grasp.steps);
            let was_held = rig.truth().holding.is_some();
            let put = arm.plan_put(&joints(&rig), DVec3::X * 0.5, &grasp.grip, &workspace);
            carry_out(&mut rig, &put.unwrap_or_default());
            let ends_at = DVec3::from(rig.truth().objects[name]);
            let is_put =
                ends_at.truncate().distance(DVec2::X * 0.5) < 0.03 && ends_at.z == centre.z;
            let touch = rig.ground().last_collision;
            if !was_held || !is_put || touch.is_some() {
                failures.push(format!(
                    "{case}: held {was_held}, ends at {ends_at}, {touch:?}"
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

//! The gripper, and the things that it carries.

use std::f64::consts::FRAC_PI_2;

use leo_ros_bridge::{GoalState, GoalStatus};
use leo_ros_msgs::{
    control_msgs::{GripperCommand, GripperCommandAction, GripperCommandGoal},
    std_msgs::Float64MultiArray,
};
use leo_sim::Fault;

use crate::rig::{Rig, assert_near, object};

const ACTION: &str = "/gripper_controller/gripper_cmd";

pub fn bottle(x: f64, y: f64) -> String {
    object("bottle", [x, y, 0.15], [0.08, 0.08, 0.3]) + "movable = true\n"
}

/// The angles that hold the hand level, with the fingertips at (`x`, 0, `z`).
fn reaching(x: f64, z: f64) -> [f64; 6] {
    let (upper, fore): (f64, f64) = (0.34, 0.32);
    let (out, up) = (x - 0.16 - 0.1, z - 0.34);
    let elbow = ((out * out + up * up - upper * upper - fore * fore) / (2.0 * upper * fore)).acos();
    let lift = out.atan2(up) - (fore * elbow.sin()).atan2(upper + fore * elbow.cos());
    [0.0, lift, elbow, 0.0, FRAC_PI_2 - lift - elbow, 0.0]
}

/// Moves the hand in to 0.7 m ahead and 0.2 m up.
fn approach(rig: &mut Rig) {
    rig.move_arm(&reaching(0.6, 0.5), 2.0);
    for x in [0.6, 0.65, 0.7] {
        rig.move_arm(&reaching(x, 0.2), 1.0);
    }
}

fn gripping(world: &str) -> Rig {
    let mut rig = Rig::car(world);
    rig.grip(0.12);
    approach(&mut rig);
    rig.grip(0.0);
    rig
}

pub fn carrying(world: &str) -> Rig {
    let mut rig = gripping(&(bottle(0.7, 0.0) + world));
    rig.move_arm(&reaching(0.7, 0.6), 2.0);
    assert_eq!(rig.truth().holding.unwrap(), "bottle");
    assert_near(rig.truth().objects["bottle"][2], 0.55, 1e-6);
    rig
}

fn close_to(position: f64) -> GripperCommandGoal {
    let max_effort = 10.0;
    let command = GripperCommand {
        position,
        max_effort,
    };
    GripperCommandGoal { command }
}

#[test]
fn it_closes_fully_on_air() {
    let rig = gripping(&bottle(0.8, 0.0));
    assert_eq!(rig.ground().gripper_m, Some(0.0));
    assert_eq!((rig.truth().holding, rig.truth().collisions), (None, 0));
}

#[test]
fn it_centres_a_bottle_and_stalls_on_it() {
    let rig = gripping(&bottle(0.7, 0.015));
    assert_near(rig.ground().gripper_m.unwrap(), 0.08, 0.001);
    assert_near(rig.truth().objects["bottle"][1], 0.0, 1e-6);
    assert_eq!(rig.truth().holding.unwrap(), "bottle");
    assert_eq!(rig.truth().collisions, 0);
}

#[test]
fn the_fingertips_alone_squeeze_a_bottle_out() {
    let rig = gripping(&bottle(0.738, 0.0));
    assert!(rig.truth().objects["bottle"][0] > 0.745);
    assert_eq!(
        (rig.truth().holding, rig.ground().gripper_m),
        (None, Some(0.0))
    );
}

#[test]
fn a_bad_aim_a_wide_box_and_a_fixed_post_are_collisions() {
    let wide = object("box", [0.75, 0.0, 0.15], [0.2, 0.2, 0.3]) + "movable = true";
    let post = object("post", [0.7, 0.0, 0.15], [0.05, 0.05, 0.3]);
    for world in [bottle(0.7, 0.04), bottle(0.66, 0.0), wide, post] {
        let rig = gripping(&world);
        assert!(rig.truth().collisions > 0, "{world}");
    }
}

#[test]
fn a_load_rides_along_and_falls_when_the_fingers_open() {
    let table = object("table", [2.0, 0.0, 0.15], [0.4, 0.4, 0.3]);
    let bin = table.clone() + "open_top = true";
    for (world, rests_at) in [("", 0.15), (&table, 0.45), (&bin, 0.17)] {
        let mut rig = carrying(world);
        rig.drive([0.5, 0.0, 0.0], 2.2);
        rig.wait(1.0);
        rig.grip(0.12);
        let truth = rig.truth();
        assert_eq!((truth.holding, truth.collisions), (None, 0));
        assert_near(truth.objects["bottle"][0], truth.x + 0.7, 1e-6);
        assert_near(truth.objects["bottle"][2], rests_at, 1e-9);
    }
}

#[test]
fn fingers_that_only_keep_their_place_drop_the_load() {
    let mut rig = carrying("");
    rig.grip(0.0);
    assert!(rig.truth().holding.is_some());
    rig.grip(rig.ground().gripper_m.unwrap());
    assert_eq!(rig.truth().holding, None);
}

#[test]
fn a_load_collides_and_blocks_the_base() {
    let mut rig = carrying(&object("wall", [1.55, 0.0, 1.0], [0.1, 2.0, 2.0]));
    rig.drive([0.5, 0.0, 0.0], 3.0);
    assert_eq!(
        rig.ground().last_collision.unwrap(),
        "the load touched wall"
    );
    assert_near(rig.truth().x, 0.76, 0.005);
}

#[test]
fn a_load_may_be_set_down_but_not_pushed_into_the_floor() {
    let mut rig = carrying("");
    rig.move_arm(&reaching(0.7, 0.195), 2.0);
    assert_eq!(rig.truth().collisions, 0);
    rig.move_arm(&reaching(0.7, 0.15), 1.0);
    assert_eq!(
        rig.ground().last_collision.unwrap(),
        "the load touched the floor"
    );
}

#[test]
fn a_load_that_slips_leaves_the_fingers_shut_on_air() {
    let mut rig = carrying("");
    rig.inject(Fault::Slip);
    rig.wait(1.0);
    assert_eq!(rig.truth().holding, None);
    assert_eq!(rig.truth().objects["bottle"][2], 0.15);
    assert_eq!(rig.ground().gripper_m, Some(0.0));
}

#[test]
fn an_emergency_stop_drops_nothing() {
    let mut rig = carrying("");
    rig.inject(Fault::EmergencyStop { seconds: 5.0 });
    rig.grip(0.12);
    assert!(rig.truth().holding.is_some());
}

#[test]
fn a_position_gripper_takes_one_number_and_no_trajectory() {
    let mut rig = Rig::car("ground.gripper = 'position'");
    rig.grip(0.12);
    for (data, gap_m) in [(vec![0.1, 0.1], 0.0), (vec![0.1], 0.1)] {
        let command = Float64MultiArray {
            data,
            ..Float64MultiArray::default()
        };
        rig.put("/gripper_controller/commands", &command);
        rig.wait(1.0);
        assert_eq!(rig.ground().gripper_m, Some(gap_m));
    }
}

#[test]
fn an_action_gripper_aborts_on_what_it_holds() {
    let mut rig = Rig::car(&("ground.gripper = 'action'\n".to_owned() + &bottle(0.7, 0.0)));
    let open = rig.send_goal::<GripperCommandAction>(ACTION, &close_to(0.12));
    let (status, result) = rig.outcome::<GripperCommandAction>(&open);
    assert_eq!((status, result.reached_goal), (GoalStatus::Succeeded, true));
    approach(&mut rig);
    let close = rig.send_goal::<GripperCommandAction>(ACTION, &close_to(0.0));
    let (status, result) = rig.outcome::<GripperCommandAction>(&close);
    assert_eq!((status, result.stalled), (GoalStatus::Aborted, true));
    rig.wait(2.0);
    assert_eq!(rig.truth().holding.unwrap(), "bottle");
}

#[test]
fn a_gripper_on_fast_dds_says_so() {
    let mut rig = Rig::car("ground = { gripper = 'action', dds = 'fast_dds' }");
    let goal = rig.send_goal::<GripperCommandAction>(ACTION, &close_to(0.12));
    let GoalState::Failed(error) = rig.pursue(&goal, 5.0) else {
        panic!("the goal was sent")
    };
    assert!(error.to_string().contains("Fast DDS"), "{error}");
    assert_eq!(rig.ground().goals_received, 0);
}

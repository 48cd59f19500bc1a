//! The car's base: what it obeys, and what stops it.

use leo_ground_sim::{GroundRobot, GroundSimulator};
use leo_ros_bridge::{Bridge, Role};
use leo_ros_msgs::{builtin_interfaces::Time, geometry_msgs::TwistStamped};
use leo_sim::{Options, World};

use crate::rig::{Rig, assert_near, object, options, twist};

const AHEAD: [f64; 3] = [0.5, 0.0, 0.0];

fn wall() -> String {
    object("wall", [2.05, 0.0, 0.5], [0.1, 4.0, 1.0])
}

#[test]
fn it_answers_late_gains_speed_slowly_and_has_a_top_speed() {
    let mut rig = Rig::car("");
    rig.command([5.0, 0.0, 0.0], 0.0);
    rig.wait(0.04);
    assert_eq!(rig.truth().speed_m_s, 0.0);
    rig.wait(0.2);
    assert_near(rig.truth().speed_m_s, 0.3, 0.03);
    rig.drive([5.0, 0.0, 0.0], 2.0);
    assert_near(rig.truth().speed_m_s, 1.0, 0.08);
}

#[test]
fn it_turns_anticlockwise_and_cannot_move_sideways() {
    let mut rig = Rig::car("");
    rig.drive([0.0, 0.5, 0.5], 2.0);
    let truth = rig.truth();
    assert_eq!([truth.x, truth.y], [0.0, 0.0]);
    assert_near(truth.yaw, 55.0, 3.0);
    assert_near(rig.ground().commanded[2], 0.5_f64.to_degrees(), 1e-9);
}

#[test]
fn a_command_holds_for_half_a_second_from_its_stamp() {
    for (age_s, metres) in [(0.0, 0.1), (0.3, 0.04), (0.6, 0.0), (3600.0, 0.0)] {
        let mut rig = Rig::car("");
        rig.command([0.2, 0.0, 0.0], age_s);
        rig.wait(2.0);
        assert_near(rig.truth().x, metres, 0.006);
        assert_eq!(rig.truth().speed_m_s, 0.0);
    }
}

#[test]
fn an_old_stop_is_disregarded_too() {
    let mut rig = Rig::car("");
    rig.drive(AHEAD, 1.0);
    rig.command([0.0; 3], 0.6);
    rig.wait(0.3);
    assert_near(rig.truth().speed_m_s, 0.5, 0.05);
}

#[test]
fn a_zero_stamp_means_now_and_a_nan_is_disregarded() {
    let mut rig = Rig::car("");
    rig.command([f64::NAN, 0.0, 0.0], 0.0);
    rig.wait(1.0);
    assert_eq!(rig.truth().x, 0.0);
    let mut message = TwistStamped::default();
    assert_eq!(message.header.stamp, Time::default());
    message.twist = twist([0.2, 0.0, 0.0]);
    rig.put("/cmd_vel", &message);
    rig.wait(1.0);
    assert_near(rig.truth().x, 0.1, 0.006);
}

#[test]
fn each_kind_of_base_announces_and_takes_its_own_type() {
    for (world, ros_type, moves) in [
        ("", "geometry_msgs/msg/TwistStamped", false),
        ("ground.cmd_vel = 'plain'", "geometry_msgs/msg/Twist", true),
    ] {
        let mut rig = Rig::car(world);
        rig.bridge
            .find("/cmd_vel", Role::Subscriber, &[ros_type])
            .unwrap();
        rig.put("/cmd_vel", &twist(AHEAD));
        rig.wait(1.0);
        assert_eq!(rig.truth().x > 0.1, moves, "{world}");
    }
}

#[test]
fn a_base_without_a_timeout_drives_on_for_ever() {
    let mut rig = Rig::car("ground.keeps_last_velocity = true");
    rig.command(AHEAD, 0.0);
    rig.wait(60.0);
    assert_near(rig.truth().x, 30.0, 0.3);
}

#[test]
fn a_wall_stops_it_and_it_can_back_away() {
    let mut rig = Rig::car(&wall());
    rig.drive(AHEAD, 6.0);
    assert_near(rig.truth().x, 1.645, 0.005);
    assert_eq!(rig.truth().collisions, 1);
    assert_eq!(
        rig.ground().last_collision.unwrap(),
        "the base touched wall"
    );
    rig.drive([-0.5, 0.0, 0.0], 2.0);
    assert!(rig.truth().x < 0.9);
    rig.drive(AHEAD, 4.0);
    assert_eq!(rig.truth().collisions, 2);
}

#[test]
fn it_passes_a_doorway_only_if_that_is_wider_than_it() {
    for (gap_m, passes) in [(0.72, true), (0.68, false)] {
        let post = |side: f64| {
            object(
                "wall",
                [1.0, side * (gap_m / 2.0 + 1.0), 1.0],
                [0.1, 2.0, 2.0],
            )
        };
        let mut rig = Rig::car(&(post(1.0) + &post(-1.0)));
        rig.drive(AHEAD, 4.0);
        assert_eq!(rig.truth().x > 1.5, passes);
        assert_eq!(rig.truth().collisions, u32::from(!passes));
    }
}

#[test]
fn the_folded_arm_hits_a_beam_that_the_dog_walks_under() {
    let world = "ground = { quadruped = 'cmd_vel', cmd_vel = 'stamped' }\n".to_owned()
        + &object("beam", [1.0, 0.0, 0.7], [0.1, 3.0, 0.2]);
    let (mut car, mut dog) = (Rig::car(&world), Rig::dog(&world));
    car.drive(AHEAD, 4.0);
    dog.drive(AHEAD, 4.0);
    assert_eq!(car.ground().last_collision.unwrap(), "the arm touched beam");
    assert!(car.truth().x < 1.1 && dog.truth().x > 1.7);
    assert_eq!(dog.truth().collisions, 0);
}

#[test]
fn a_person_who_walks_into_it_is_a_collision() {
    let person = object("person", [3.0, 0.0, 0.9], [0.4, 0.4, 1.8]);
    let mut rig = Rig::car(&(person + "walk = { path = [[-3, 0]], speed_m_s = 1 }"));
    rig.wait(2.0);
    assert_eq!(rig.truth().objects["person"], [1.0, 0.0, 0.9]);
    assert_eq!(rig.truth().collisions, 0);
    rig.wait(3.0);
    assert_eq!(rig.truth().collisions, 1);
}

#[test]
fn it_starts_neither_in_the_air_nor_in_a_wall() {
    for (start, cause) in [
        ([0.0, 0.0, 1.0, 0.0], "the car starts on the ground"),
        (
            [1.8, 0.0, 0.0, 0.0],
            "cannot start at (1.8, 0), where the base touched wall",
        ),
    ] {
        let options = Options {
            start,
            ..options(&wall())
        };
        let error = Rig::start(GroundRobot::Car, &options).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_seed_decides_the_run() {
    let run = |seed| {
        let options = Options {
            seed,
            ..Options::default()
        };
        let mut rig = Rig::start(GroundRobot::Car, &options).unwrap();
        rig.drive([0.5, 0.0, 0.3], 3.0);
        rig.truth()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn the_truth_file_has_ten_lines_a_second_and_no_payload() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = Options {
        world: World::load("room").unwrap(),
        start: [1.0, -2.0, 0.0, 270.0],
        ..Options::default()
    };
    let (_bridge, session) = Bridge::private();
    let mut simulator =
        GroundSimulator::new(GroundRobot::Car, &options, Some(file.path()), session).unwrap();
    for _ in 0..40 {
        simulator
            .step(std::time::Duration::from_millis(25))
            .unwrap();
    }
    let text = std::fs::read_to_string(file.path()).unwrap();
    assert_eq!(text.lines().count(), 11);
    let last: serde_json::Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    let number = |key: &str| last[key].as_f64().unwrap();
    assert_eq!(
        ["t", "x", "y", "z", "collisions"].map(number),
        [1.0, 1.0, -2.0, 0.0, 0.0]
    );
    assert_near(number("yaw"), -90.0, 1e-9);
    assert!(last["holding"].is_null());
    let names: Vec<_> = last["objects"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["bottle-1", "bottle-2"]);
}

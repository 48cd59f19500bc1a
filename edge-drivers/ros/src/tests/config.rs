use leo_robot::Body;

use super::rig::assert_says;
use crate::RosConfig;

fn parse(table: &str) -> Result<RosConfig, toml::de::Error> {
    toml::from_str(table)
}

#[test]
fn a_bad_value_is_refused_on_its_own_line() {
    let cases = [
        ("cmd_vel = 'x'", "unknown field"),
        ("cmd_vel_topic = 'cmd vel'", "not a ROS name"),
        ("scan_topic = '**'", "not a ROS name"),
        ("scan_topic = 3", "or false"),
        ("namespace = '1a'", "not a ROS name"),
        ("domain = 233", "0 to 232"),
        ("drive = 'wheels'", "cmd_vel"),
        ("deadman_button = 1.5", "whole number"),
        ("world_frame = ''", "characters"),
        ("camera.mount.position_m = [0,1, 0, 0]", "three numbers"),
    ];
    for (line, words) in cases {
        let error = parse(&format!("robot = 'car'\n{line}")).err();
        assert_says(error.map(|error| error.to_string()), &["line 2", words]);
    }
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    let cases = [
        ("", "`robot"),
        ("robot = 'car'\ndrive = 'go2'", "dog"),
        ("robot = 'dog'\nstand_topic = 'up'", "lie_topic"),
        ("robot = 'car'\nteleop_topic = '/cmd_vel'", "must differ"),
        (
            "robot = 'car'\ngripper = { joint = 'a', open = 1, closed = 1.0 }",
            "must differ",
        ),
    ];
    for (table, words) in cases {
        assert_says(parse(table).err().map(|error| error.to_string()), &[words]);
    }
}

#[test]
fn an_aircraft_has_only_a_camera_and_a_dog_sidesteps() {
    let aircraft = parse("[camera]").unwrap();
    assert!(aircraft.body().is_none() && aircraft.has_camera() && !aircraft.has_scan());
    let dog = parse("robot = 'dog'\nscan_topic = false").unwrap();
    assert!(dog.sidesteps() && !dog.has_scan() && !dog.has_postures() && !dog.waive_watchdog_check);
    assert!(RosConfig::simulated(Body::Dog).has_postures());
}

#[test]
fn owned_topics_are_in_full_and_cover_motion_and_takeover() {
    let table = "robot = 'car'\nnamespace = '/tb/'\nestop_topic = '/stop'\n\
                 gripper = { kind = 'position', joint = 'a', open = 1, closed = 0 }";
    let owned = parse(table).unwrap().owned_topics();
    for name in [
        "/tb/cmd_vel",
        "/tb/odom",
        "/stop",
        "/tb/gripper_controller/commands",
        "/tb/goal_pose",
        "/tf",
    ] {
        assert!(owned.contains(&name.to_owned()), "{name} in {owned:?}");
    }
}

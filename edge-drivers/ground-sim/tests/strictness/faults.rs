//! What can be made to go wrong.

use leo_ground_sim::GroundRobot;
use leo_ros_bridge::Subscription;
use leo_ros_msgs::{
    nav_msgs::Odometry,
    sensor_msgs::{BatteryState, Joy},
    std_msgs::Bool,
    unitree_go::WirelessController,
};
use leo_sim::{Fault, UdpSimulator, World};

use crate::rig::{Rig, assert_near, heard, options};

const AHEAD: [f64; 3] = [0.5, 0.0, 0.0];
const TOPICS: [&str; 6] = [
    "/clock",
    "/odom",
    "/tf",
    "/scan",
    "/joint_states",
    "/camera/color/camera_info",
];

fn scheduled(kind: &str, keys: &str) -> String {
    format!("[[fault]]\nat_s = 1\nkind = '{kind}'\n{keys}")
}

fn silent_topics(rig: &mut Rig) -> Vec<&'static str> {
    let subscriptions = TOPICS.map(|topic| rig.listen(topic));
    rig.wait(0.8);
    let is_silent = |(_, heard): &(_, Subscription)| heard.try_next().is_none();
    let all = TOPICS.into_iter().zip(subscriptions);
    all.filter(is_silent).map(|(topic, _)| topic).collect()
}

#[test]
fn each_stale_fault_silences_its_own_topics_for_a_while() {
    for (kind, silent) in [
        ("link_loss", &TOPICS[..]),
        ("position_stale", &["/odom", "/tf"]),
        ("scan_stale", &["/scan"]),
        ("joints_stale", &["/joint_states"]),
        ("camera_stale", &["/camera/color/camera_info"]),
    ] {
        let mut rig = Rig::car(&scheduled(kind, "seconds = 1"));
        rig.simulator.add_camera(64).unwrap();
        rig.wait(1.0);
        assert_eq!(silent_topics(&mut rig), silent, "{kind}");
        assert!(silent_topics(&mut rig).is_empty(), "{kind}");
    }
}

#[test]
fn these_faults_keep_the_base_from_moving_while_they_last() {
    let seconds = 2.0;
    for fault in [
        Fault::LinkLoss { seconds },
        Fault::Stuck { seconds },
        Fault::EmergencyStop { seconds },
        Fault::IgnoreSetpoints { seconds },
    ] {
        let mut rig = Rig::car("");
        rig.inject(fault.clone());
        rig.drive(AHEAD, 1.9);
        assert_eq!(rig.truth().x, 0.0, "{fault:?}");
        rig.drive(AHEAD, 1.0);
        assert!(rig.truth().x > 0.2, "{fault:?}");
        assert_eq!(rig.truth().collisions, 0);
    }
}

#[test]
fn a_base_that_ignores_setpoints_keeps_its_velocity() {
    let mut rig = Rig::car("");
    rig.drive(AHEAD, 1.0);
    rig.inject(Fault::IgnoreSetpoints { seconds: 3.0 });
    rig.drive([0.0; 3], 2.0);
    assert_near(rig.truth().speed_m_s, 0.5, 0.05);
}

#[test]
fn odometry_jumps_and_the_body_does_not() {
    let mut rig = Rig::car(&scheduled("position_jump", "by = [2, -1, 0]"));
    let odometry: Odometry = rig.hear("/odom", 2.0).pop().unwrap();
    let at = odometry.pose.pose.position;
    assert_eq!([at.x, at.y, rig.truth().x], [2.0, -1.0, 0.0]);
}

#[test]
fn the_emergency_stop_and_the_sticks_show_on_their_topics() {
    let mut rig =
        Rig::dog(&(scheduled("pilot_takeover", "") + &scheduled("emergency_stop", "seconds = 1")));
    let (joystick, remote) = (rig.listen("/joy"), rig.listen("/wirelesscontroller"));
    let mut presses: Vec<_> = rig
        .hear("/e_stop", 3.0)
        .iter()
        .map(|b: &Bool| b.data)
        .collect();
    presses.dedup();
    assert_eq!(presses, [false, true, false]);
    let mut sticks: Vec<_> = heard(&joystick)
        .iter()
        .map(|joy: &Joy| joy.axes[1])
        .collect();
    sticks.dedup();
    assert_eq!(sticks, [0.6, 0.0]);
    assert_eq!(heard::<WirelessController>(&remote)[0].ly, 0.6);
}

#[test]
fn the_battery_is_a_share_of_one_and_a_flat_one_stops_the_motors() {
    let mut rig = Rig::car("");
    let share = |rig: &mut Rig| rig.hear::<BatteryState>("/battery_state", 1.0)[0].percentage;
    rig.inject(Fault::Battery { percent: 12.0 });
    assert_near(share(&mut rig).into(), 0.12, 0.001);
    rig.inject(Fault::BatteryUnknown);
    assert!(share(&mut rig).is_nan());
    rig.inject(Fault::Battery { percent: 0.0 });
    rig.drive(AHEAD, 1.0);
    assert_eq!(rig.truth().x, 0.0);
}

#[test]
fn a_fault_that_cannot_strike_the_robot_is_an_error() {
    let no_laser = "ground.laser = false\n".to_owned() + &scheduled("scan_stale", "seconds = 1");
    for (robot, world, cause) in [
        (
            GroundRobot::Car,
            scheduled("reboot", ""),
            "`reboot` cannot happen to the car",
        ),
        (
            GroundRobot::Dog,
            scheduled("slip", ""),
            "the dog: it has no arm",
        ),
        (GroundRobot::Car, no_laser, "has no laser"),
        (
            GroundRobot::Car,
            scheduled("position_jump", "by = [0, 0, 1]"),
            "cannot jump in z",
        ),
    ] {
        let error = Rig::start(robot, &options(&world)).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let error = UdpSimulator::private(options(&scheduled("slip", "")), None)
        .err()
        .unwrap();
    assert!(
        error
            .to_string()
            .contains("`slip` cannot happen to the aircraft")
    );
}

#[test]
fn a_bad_ground_table_names_its_line() {
    for (keys, cause) in [
        ("lidar = false", "unknown field `lidar`"),
        ("gripper = 'claw'", "expected one of `trajectory`"),
        ("nav2_via = [[1, 2]]", "needs `nav2 = true`"),
        ("nav2_via = [[1, 2, 3]]\nnav2 = true", "two numbers"),
        ("nav2_tolerance = 0", "from 0.02 to 1"),
    ] {
        let error = World::parse(&format!("[ground]\n{keys}"), "w")
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("w:2: ") && error.contains(cause),
            "{error}"
        );
    }
}

//! What the robots publish.

use std::time::{Duration, Instant};

use leo_ground_sim::{GroundRobot, GroundSimulator};
use leo_ros_bridge::{Bridge, BridgeConfig, Role};
use leo_ros_msgs::{
    decode,
    nav_msgs::Odometry,
    rosgraph_msgs::Clock,
    sensor_msgs::{CameraInfo, CompressedImage, Image, JointState, LaserScan},
    tf2_msgs::TFMessage,
};
use leo_sim::Options;

use crate::rig::{EPOCH_S, JOINTS, Rig, assert_near, heard, object};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn stamps_follow_a_clock_that_does_not_start_at_zero() {
    let mut rig = Rig::car("");
    let odometry = rig.listen("/odom");
    let clock: Vec<Clock> = rig.hear("/clock", 1.0);
    assert_eq!(clock.len(), 50);
    assert_eq!(clock[49].clock.as_secs_f64(), EPOCH_S + 1.0);
    assert_eq!(
        heard::<Odometry>(&odometry)[49].header.stamp,
        clock[49].clock
    );
}

#[test]
fn odometry_drifts_a_little() {
    let mut rig = Rig::car("");
    let odometry = rig.listen("/odom");
    rig.drive([0.8, 0.0, 0.2], 25.0);
    let at = heard::<Odometry>(&odometry)
        .pop()
        .unwrap()
        .pose
        .pose
        .position;
    let error_m = (at.x - rig.truth().x).hypot(at.y - rig.truth().y);
    assert!((0.001..0.06).contains(&error_m), "{error_m}");
}

#[test]
fn static_transforms_come_from_several_publishers_and_only_as_history() {
    let mut rig = Rig::car("");
    assert!(rig.hear::<TFMessage>("/tf_static", 2.0).is_empty());
    let latched = rig.bridge.subscribe_latched("/tf_static").unwrap();
    let mut children = Vec::new();
    for _ in 0..3 {
        let message: TFMessage = decode(&latched.next_within(PATIENCE).unwrap().bytes).unwrap();
        assert_eq!(message.transforms.len(), 1);
        children.push(message.transforms[0].child_frame_id.clone());
    }
    children.sort();
    assert_eq!(
        children,
        ["camera_color_optical_frame", "camera_link", "laser"]
    );
}

#[test]
fn the_laser_faces_backwards_is_noisy_and_finds_nothing_in_the_open() {
    let world = object("wall", [2.05, 0.0, 0.5], [0.1, 1.0, 1.0])
        + &object("post", [0.0, 3.1, 0.5], [0.2, 0.2, 1.0])
        + &object("far", [0.0, -13.0, 0.5], [1.0, 1.0, 1.0]);
    let scans: Vec<LaserScan> = Rig::car(&world).hear("/scan", 1.0);
    assert_eq!(scans.len(), 10);
    let ray = |index: usize| {
        let mut ranges: Vec<_> = scans
            .iter()
            .map(|scan| f64::from(scan.ranges[index]))
            .collect();
        ranges.sort_by(f64::total_cmp);
        ranges
    };
    assert_eq!(scans[0].ranges.len(), 360);
    assert_near(ray(0)[5], 2.0, 0.01);
    assert!(ray(0)[0] < ray(0)[5]);
    assert_near(ray(90)[5], 3.0, 0.01);
    assert_eq!([ray(180)[0], ray(270)[0]], [f64::INFINITY; 2]);
}

#[test]
fn a_low_box_is_invisible_to_the_laser_and_still_collides() {
    let mut rig = Rig::car(&object("box", [1.0, 0.0, 0.075], [0.3, 0.3, 0.15]));
    let scan: LaserScan = rig.hear("/scan", 0.1).remove(0);
    assert!(scan.ranges.iter().all(|range| *range == f32::INFINITY));
    rig.drive([0.5, 0.0, 0.0], 3.0);
    assert_eq!(rig.truth().collisions, 1);
}

#[test]
fn a_robot_without_a_laser_has_no_scan_topic() {
    let mut rig = Rig::car("ground.laser = false");
    assert!(rig.hear::<LaserScan>("/scan", 1.0).is_empty());
    let scan = ["sensor_msgs/msg/LaserScan"];
    assert!(rig.bridge.find("/scan", Role::Publisher, &scan).is_err());
    assert!(
        Rig::car("")
            .bridge
            .find("/scan", Role::Publisher, &scan)
            .is_ok()
    );
}

#[test]
fn joint_states_have_an_order_of_their_own() {
    let mut rig = Rig::car("");
    let state: JointState = rig.hear("/joint_states", 0.02).remove(0);
    let columns = JOINTS.map(|name| state.name.iter().position(|n| n == name).unwrap());
    assert!(!columns.is_sorted());
    assert_eq!(
        columns.map(|column| state.position[column]),
        rig.ground().joints[..]
    );
    assert!(state.name.contains(&"left_wheel_joint".to_owned()));
}

#[test]
fn the_camera_publishes_colour_depth_and_its_lens() {
    let mut rig = Rig::car(&object("wall", [2.05, 0.0, 1.0], [0.1, 9.0, 2.0]));
    rig.simulator.add_camera(200).unwrap();
    let colour = rig.listen("/camera/color/image_raw");
    let jpeg = rig.listen("/camera/color/image_raw/compressed");
    let depth = rig.listen("/camera/aligned_depth_to_color/image_raw");
    let info: Vec<CameraInfo> = rig.hear("/camera/color/camera_info", 1.0);
    assert_eq!(info.len(), 5);
    assert_near(info[0].k[0], 100.0, 1e-9);
    let colour: Image = heard(&colour).remove(0);
    assert_eq!((colour.step, colour.data.len()), (600, 600 * 140));
    let jpeg: CompressedImage = heard(&jpeg).remove(0);
    assert_eq!(image::load_from_memory(&jpeg.data).unwrap().width(), 200);
    let depth: Image = heard(&depth).remove(0);
    assert_eq!(depth.header, colour.header);
    let row = depth.data[70 * 400..71 * 400].chunks(2);
    let mut millimetres: Vec<_> = row.map(|b| u16::from_le_bytes([b[0], b[1]])).collect();
    millimetres.sort_unstable();
    assert_near(millimetres[100].into(), 1850.0, 10.0);
}

#[test]
fn it_stands_in_for_a_running_bridge_on_loopback_only() {
    let error = leo_ground_sim::listen(([0, 0, 0, 0], 0).into())
        .err()
        .unwrap();
    assert!(error.to_string().contains("loopback only"));

    let (session, endpoint) = leo_ground_sim::listen(([127, 0, 0, 1], 0).into()).unwrap();
    let mut simulator =
        GroundSimulator::new(GroundRobot::Car, &Options::default(), None, session).unwrap();
    let config = BridgeConfig {
        connect: Some(endpoint),
        ..BridgeConfig::default()
    };
    let bridge = Bridge::open(&config).unwrap();
    let odometry = bridge.subscribe("/odom", 1).unwrap();
    let began = Instant::now();
    while odometry.next_within(Duration::from_millis(20)).is_none() {
        assert!(began.elapsed() < PATIENCE, "no odometry");
        simulator.step(Duration::from_millis(20)).unwrap();
    }
}

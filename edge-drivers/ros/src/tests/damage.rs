use leo_ros_msgs::rosgraph_msgs::Clock;
use leo_ros_msgs::sensor_msgs::{BatteryState, JointState, LaserScan};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::rig::*;

fn healthy_messages(ros: &Ros) -> [(&'static str, Vec<u8>); 6] {
    let header = ros.header("base_link", 0.0);
    let mut localised = link("map", "odom", [1.0, 0.0, 0.0], yaw(30.0));
    localised.transforms[0].header.stamp = header.stamp;
    let scan = LaserScan {
        header: header.clone(),
        angle_increment: 0.5,
        range_max: 8.0,
        ranges: vec![2.0; 6],
        ..Default::default()
    };
    let joints = JointState {
        header: header.clone(),
        name: vec!["a".into(), "g".into()],
        position: vec![0.1; 2],
        ..Default::default()
    };
    [
        (
            "/clock",
            encode(&Clock {
                clock: header.stamp,
            }),
        ),
        ("/tf", encode(&localised)),
        ("/odom", encode(&ros.odometry(1.0, 2.0, 30.0))),
        ("/scan", encode(&scan)),
        ("/joint_states", encode(&joints)),
        (
            "/battery_state",
            encode(&BatteryState {
                percentage: 0.5,
                ..Default::default()
            }),
        ),
    ]
}

#[test]
fn damaged_messages_never_bring_a_panic_or_a_reading_that_is_no_number() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut ros = Ros::new();
    ros.subscribe::<TwistStamped>("/cmd_vel");
    let table =
        "robot = 'car'\nworld_frame = 'map'\ngripper = { joint = 'g', open = 1, closed = 0 }";
    let (mut fixes, mut scans) = (0, 0);
    for _ in 0..100 {
        let mut driver = ros.driver(table, Some(&["a"]));
        for _ in 0..30 {
            let telemetry = ros.tick(&mut driver, |ros| {
                for (topic, mut bytes) in healthy_messages(ros) {
                    // What matters in each is near its start.
                    let at = rng.random_range(4..bytes.len().min(100) - 1);
                    match rng.random_range(0..8) {
                        0 => bytes.truncate(at),
                        1 => bytes[at] = rng.random(),
                        2 => bytes[at..at + 2]
                            .copy_from_slice(&[rng.random_range(0xe0..=0xff), 0x7f]),
                        _ => {}
                    }
                    ros.put(topic, bytes);
                }
            });
            ros.order(&mut driver, forward(0.1));
            if let Some(fix) = telemetry.fresh_fix(ros.now) {
                fixes += 1;
                assert!(
                    fix.pose.is_finite() && fix.velocity_m_s.is_finite() && fix.at() <= ros.now,
                    "{fix:?}"
                );
            }
            while let Some(scan) = driver.next_scan() {
                scans += 1;
                assert!(
                    scan.hits
                        .iter()
                        .chain(&scan.misses)
                        .all(|end| end.is_finite()),
                    "{scan:?}"
                );
            }
            assert!(
                telemetry
                    .battery_percent
                    .is_none_or(|percent| (0.0..=100.0).contains(&percent))
            );
        }
    }
    assert!(fixes > 1000 && scans > 1000, "{fixes} fixes, {scans} scans");
}

use leo_ros_msgs::rosgraph_msgs::Clock;
use leo_ros_msgs::sensor_msgs::BatteryState;

use super::rig::*;

#[track_caller]
fn assert_at(telemetry: Telemetry, x: f64, y: f64, yaw_deg: f64) {
    let pose = telemetry.fix.unwrap().pose;
    let is_near = pose.position.distance(DVec3::new(x, y, 0.0)) < 1e-6;
    assert!(is_near && (pose.yaw_deg - yaw_deg).abs() < 1e-6, "{pose:?}");
}

#[test]
fn odometry_becomes_a_pose_on_the_floor_and_a_velocity_in_the_world() {
    let mut ros = Ros::new();
    let mut driver = ros.driver(CAR, None);
    let telemetry = ros.tick(&mut driver, |ros| {
        let mut odometry = ros.odometry(1.0, 2.0, 90.0);
        odometry.pose.pose.position.z = 0.3;
        (
            odometry.twist.twist.linear.x,
            odometry.twist.twist.angular.z,
        ) = (0.5, 1.0);
        ros.publish("/odom", &odometry);
    });
    assert_at(telemetry, 1.0, 2.0, 90.0);
    assert!(telemetry.fix.unwrap().velocity_m_s.distance(DVec3::Y * 0.5) < 1e-9);
    assert_eq!(telemetry.ground.yaw_rate_deg_s.round(), 57.0);
    assert!(telemetry.armed && !telemetry.airborne && !telemetry.commanded);
}

#[test]
fn odometry_with_no_twist_and_no_stamp_still_gives_a_fresh_velocity() {
    let (mut ros, mut x) = (Ros::new(), 0.0);
    let mut driver = ros.driver(CAR, None);
    let telemetry = ros.pass(&mut driver, 3.0, |ros| {
        x += 0.02;
        let mut odometry = ros.odometry(x, 0.0, 0.0);
        odometry.header.stamp = Default::default();
        ros.publish("/odom", &odometry);
    });
    assert!((telemetry.fresh_fix(ros.now).unwrap().velocity_m_s.x - 0.5).abs() < 1e-6);
}

#[test]
fn odometry_that_stops_while_the_link_stays_up_is_named() {
    let mut ros = Ros::new();
    let mut driver = ros.driver("robot = 'car'\nodometry_topic = '/tb/odom'", None);
    ros.tick(&mut driver, |ros| {
        ros.publish("/tb/odom", &ros.odometry(0.0, 0.0, 0.0))
    });
    let telemetry = ros.pass(&mut driver, 1.2, |ros| {
        ros.publish("/tf", &TFMessage::default())
    });
    assert_eq!(
        (telemetry.fresh_fix(ros.now), telemetry.heard_at),
        (None, Some(ros.now))
    );
    assert_says(Some(telemetry.missing_estimate), &["/tb/odom", "stopped"]);
}

#[test]
fn repeated_backlogged_and_broken_odometry_is_not_fresh() {
    type Spoil = fn(&mut Odometry, &Odometry);
    let cases: [(Spoil, _); 4] = [
        (|now, first| *now = first.clone(), "do not advance"),
        (
            |now, first| {
                let [now_s, first_s] = [&*now, first].map(|m| m.header.stamp.as_secs_f64());
                now.header.stamp =
                    leo_ros_msgs::builtin_interfaces::Time::from_secs_f64(now_s.midpoint(first_s));
            },
            "arrive late",
        ),
        (|now, _| now.pose.pose.position.x = f64::NAN, "NaN"),
        (|now, _| now.pose.pose.orientation.w = 0.0, "no rotation"),
    ];
    for (spoil, words) in cases {
        let mut ros = Ros::new();
        let mut driver = ros.driver(CAR, None);
        ros.tick(&mut driver, at_the_origin);
        let first = ros.odometry(0.0, 0.0, 0.0);
        let telemetry = ros.pass(&mut driver, 3.0, |ros| {
            let mut odometry = ros.odometry(0.0, 0.0, 0.0);
            spoil(&mut odometry, &first);
            ros.publish("/odom", &odometry);
        });
        assert_eq!(telemetry.fresh_fix(ros.now), None);
        assert_says(Some(telemetry.missing_estimate), &["/odom", words]);
        assert!(
            ros.tick(&mut driver, at_the_origin)
                .fresh_fix(ros.now)
                .is_some()
        );
    }
}

#[test]
fn a_simulator_that_runs_slow_is_not_stale_and_commands_follow_its_clock() {
    let mut ros = Ros::new();
    ros.date_s = -95.0;
    let commands = ros.subscribe::<TwistStamped>("/cmd_vel");
    let mut driver = ros.driver(CAR, None);
    let telemetry = ros.pass(&mut driver, 20.0, |ros| {
        ros.date_s -= 0.03;
        ros.publish(
            "/clock",
            &Clock {
                clock: ros.header("", 0.0).stamp,
            },
        );
        at_the_origin(ros);
    });
    assert!(telemetry.fresh_fix(ros.now).is_some());
    ros.order(&mut driver, forward(0.1));
    assert!((commands.take()[0].header.stamp.as_secs_f64() - 10.0).abs() < 1e-6);
}

#[test]
fn a_robot_whose_clock_is_set_carries_on_in_the_same_place() {
    for step_s in [-1.6e9, -30.0, 3e8] {
        let mut ros = Ros::new();
        let commands = ros.subscribe::<TwistStamped>("/cmd_vel");
        let mut driver = ros.driver(CAR, None);
        ros.pass(&mut driver, 1.0, |ros| ros.stand_at(1.0, 0.0, 0.0));
        ros.date_s += step_s;
        let telemetry = ros.pass(&mut driver, 2.0, |ros| ros.stand_at(1.0, 0.0, 0.0));
        assert!(telemetry.fresh_fix(ros.now).is_some() && telemetry.position_jumps == 0);
        ros.order(&mut driver, STOP);
        let [sent_s, now_s] =
            [&commands.take()[0].header, &ros.header("", 0.0)].map(|h| h.stamp.as_secs_f64());
        assert!((sent_s - now_s).abs() < 1e-3);
    }
}

#[test]
fn an_odometry_reset_is_counted_and_does_not_move_the_world() {
    let mut ros = Ros::new();
    let mut driver = ros.driver(CAR, None);
    ros.tick(&mut driver, |ros| ros.stand_at(3.0, 1.0, 90.0));
    ros.tick(&mut driver, at_the_origin);
    let telemetry = ros.tick(&mut driver, |ros| ros.stand_at(0.02, 0.0, 0.0));
    assert_at(telemetry, 3.0, 1.02, 90.0);
    assert_eq!(telemetry.position_jumps, 1);
}

#[test]
fn a_map_needs_a_living_transform_and_its_jumps_are_believed_and_counted() {
    let mut ros = Ros::new();
    let mut driver = ros.driver("robot = 'car'\nworld_frame = 'map'", None);
    let unlocalised = |ros: &mut Ros| ros.stand_at(1.0, 0.0, 0.0);
    let localised = |x| {
        move |ros: &mut Ros| {
            let mut tf = link("map", "odom", [x, 0.0, 0.0], yaw(90.0));
            tf.transforms[0].header = ros.header("map", -1.0);
            ros.publish("/tf", &tf);
            unlocalised(ros);
        }
    };
    let telemetry = ros.tick(&mut driver, unlocalised);
    assert_eq!(telemetry.fix, None);
    assert_says(
        Some(telemetry.missing_estimate),
        &["`map`", "`odom`", "/tf"],
    );

    assert_at(ros.tick(&mut driver, localised(5.0)), 5.0, 1.0, 90.0);
    assert_eq!(ros.tick(&mut driver, localised(5.1)).position_jumps, 0);
    let telemetry = ros.tick(&mut driver, localised(6.0));
    assert_at(telemetry, 6.0, 1.0, 90.0);
    assert_eq!(telemetry.position_jumps, 1);

    let telemetry = ros.pass(&mut driver, 4.2, unlocalised);
    assert_eq!(telemetry.fresh_fix(ros.now), None);
    assert_says(
        Some(telemetry.missing_estimate),
        &["`map` to `odom`", "stale"],
    );
}

#[test]
fn a_battery_is_read_in_either_scale_and_an_unmeasured_one_is_not_empty() {
    let percents = |readings: &[f32]| -> Vec<_> {
        let mut ros = Ros::new();
        let mut driver = ros.driver(CAR, None);
        let read = |&percentage: &f32| {
            let state = BatteryState {
                percentage,
                ..Default::default()
            };
            let telemetry = ros.tick(&mut driver, |ros| ros.publish("/battery_state", &state));
            telemetry.battery_percent.map(f64::round)
        };
        let percents = readings.iter().map(read).collect();
        assert_eq!(ros.pass(&mut driver, 16.0, |_| {}).battery_percent, None);
        percents
    };
    assert_eq!(
        percents(&[0.0, f32::NAN, 0.5, 0.0]),
        [None, None, Some(50.0), Some(0.0)]
    );
    assert_eq!(percents(&[111.0, 40.0, 1.0]), [100.0, 40.0, 1.0].map(Some));
}

#[test]
fn the_go_signal_needs_a_current_reading() {
    let mut ros = Ros::new();
    let mut driver = ros.driver("robot = 'car'\ngo_topic = 'go'", None);
    assert_eq!(ros.tick(&mut driver, |_| {}).go_signal, None);
    for data in [false, true] {
        ros.publish("/go", &Bool { data });
        assert_eq!(ros.pass(&mut driver, 1.0, |_| {}).go_signal, Some(data));
    }
    assert_eq!(ros.pass(&mut driver, 2.0, |_| {}).go_signal, None);
}

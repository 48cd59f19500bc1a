use std::f32::consts::FRAC_PI_2;
use std::f64::consts::PI;

use leo_ros_msgs::sensor_msgs::LaserScan;

use super::rig::*;

/// Its rays point ahead, left, back and right in the laser's frame, and then round again.
fn scan(ros: &Ros, age_s: f64, ranges: &[f32]) -> LaserScan {
    LaserScan {
        header: ros.header("laser", age_s),
        angle_increment: FRAC_PI_2,
        range_min: 0.25,
        range_max: 8.0,
        ranges: ranges.into(),
        ..LaserScan::default()
    }
}

fn with_a_level_laser() -> Ros {
    let mut ros = Ros::new();
    ros.latch(
        "/tf_static",
        &link("base_link", "laser", [0.0; 3], yaw(0.0)),
    );
    ros
}

#[track_caller]
fn assert_points(found: &[DVec2], expected: &[[f64; 2]]) {
    let is_near = |(a, b): (&DVec2, &[f64; 2])| a.distance((*b).into()) < 1e-3;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?}"
    );
}

#[test]
fn static_transforms_from_earlier_publishers_are_merged_and_a_laser_may_hang_upside_down() {
    let mut ros = Ros::new();
    ros.latch(
        "/tf_static",
        &link("base_link", "mast", [0.1, 0.0, 0.5], yaw(0.0)),
    );
    ros.latch(
        "/tf_static",
        &link(
            "/mast",
            "laser",
            [0.1, 0.0, 0.0],
            DQuat::from_rotation_x(PI),
        ),
    );
    let mut driver = ros.driver(CAR, None);
    let telemetry = ros.tick(&mut driver, |ros| {
        ros.stand_at(1.0, 0.0, 90.0);
        ros.publish("/scan", &scan(ros, 0.0, &[1.0, 2.0]));
    });
    assert_eq!(telemetry.ground.scan_fault, None);
    let placed = driver.next_scan().unwrap();
    assert_points(&[placed.origin], &[[1.0, 0.2]]);
    assert_points(&placed.hits, &[[1.0, 1.2], [3.0, 0.2]]);
}

#[test]
fn a_missing_link_is_named_and_never_taken_for_identity() {
    let mut ros = Ros::new();
    ros.latch("/tf_static", &link("mast", "laser", [0.0; 3], yaw(0.0)));
    let mut driver = ros.driver(CAR, None);
    let telemetry = ros.tick(&mut driver, |ros| {
        at_the_origin(ros);
        ros.publish("/scan", &scan(ros, 0.0, &[1.0]));
    });
    assert_says(
        telemetry.ground.scan_fault,
        &["/scan", "`mast`", "`base_link`"],
    );
    assert_eq!(driver.next_scan(), None);
}

#[test]
fn ranges_are_read_as_rep_117_has_them() {
    let mut ros = with_a_level_laser();
    let mut driver = ros.driver(CAR, None);
    let ranges = [
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
        0.0,
        0.1,
        9.0,
        2.0,
        8.0,
    ];
    ros.tick(&mut driver, |ros| {
        at_the_origin(ros);
        ros.publish("/scan", &scan(ros, 0.0, &ranges));
    });
    let placed = driver.next_scan().unwrap();
    assert_points(&placed.hits, &[[0.0, 0.25], [-2.0, 0.0]]);
    assert_points(&placed.misses, &[[8.0, 0.0], [0.0, -8.0]]);
    assert_eq!(placed.blind_m, 0.25);
}

#[test]
fn a_scan_is_placed_by_the_pose_at_its_own_stamp_whether_it_is_late_or_early() {
    for age_s in [0.3, -0.06] {
        let (mut ros, mut yaw_deg) = (with_a_level_laser(), 0.0);
        let mut driver = ros.driver(CAR, None);
        let mut turn = |ros: &mut Ros| {
            yaw_deg += 2.0;
            ros.stand_at(0.0, 0.0, yaw_deg);
        };
        ros.pass(&mut driver, 1.0, &mut turn);
        ros.publish("/scan", &scan(&ros, age_s, &[4.0]));
        driver.poll(ros.now);
        ros.pass(&mut driver, 0.2, &mut turn);
        let ray = DVec2::from_angle((50.0 - 50.0 * age_s).to_radians());
        assert_points(&driver.next_scan().unwrap().hits, &[(ray * 4.0).into()]);
    }
}

#[test]
fn a_laser_on_a_computer_with_another_date_works_and_one_that_lags_or_is_blind_does_not() {
    let cases = [
        (1.6e9, 1.0, None),
        (-500.0, 1.0, None),
        (2.0, 1.0, Some("Synchronise")),
        (0.0, f32::NAN, Some("valid")),
    ];
    for (age_s, range_m, fault) in cases {
        let mut ros = with_a_level_laser();
        let mut driver = ros.driver(CAR, None);
        let telemetry = ros.pass(&mut driver, 3.0, |ros| {
            at_the_origin(ros);
            ros.publish("/scan", &scan(ros, age_s, &[range_m]));
        });
        match fault {
            None => assert_eq!(telemetry.ground.scan_fault, None),
            Some(words) => assert_says(telemetry.ground.scan_fault, &[words]),
        }
        let telemetry = ros.pass(&mut driver, 1.2, at_the_origin);
        assert_says(telemetry.ground.scan_fault, &["/scan", "stopped"]);
    }
}

#[test]
fn transforms_in_a_loop_and_bytes_that_are_no_message_do_no_harm() {
    let mut ros = Ros::new();
    ros.latch("/tf_static", &link("a", "laser", [0.0; 3], yaw(0.0)));
    ros.latch("/tf_static", &link("laser", "a", [0.0; 3], yaw(0.0)));
    let mut driver = ros.driver(CAR, None);
    let telemetry = ros.tick(&mut driver, |ros| {
        at_the_origin(ros);
        ros.publish("/scan", &scan(ros, 0.0, &[1.0]));
    });
    assert_says(telemetry.ground.scan_fault, &["no transform"]);
    let telemetry = ros.tick(&mut driver, |ros| ros.put("/scan", vec![0, 1, 0, 0, 255]));
    assert_says(telemetry.ground.scan_fault, &["cannot be read"]);
}

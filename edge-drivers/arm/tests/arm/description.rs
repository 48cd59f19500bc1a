//! Reading the `[arm]` table and the URDF.

use glam::DVec3;
use leo_arm::{Arm, ArmConfig, Axis, Joints, SIMULATED_URDF};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

#[track_caller]
fn assert_refused(config: &ArmConfig, urdf: &str, cause: &str) {
    let error = Arm::new(config, urdf).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn the_chain_leaves_out_the_gripper_and_fixed_joints() {
    let arm = arm("four");
    assert_eq!(arm.joint_names(), ["joint1", "joint2", "joint3", "joint4"]);
    let tool = arm.body_from_tool(&joints(&[0.0; 4]));
    assert!(tool.translation.distance(DVec3::new(0.326, 0.0, 0.315)) < 1e-9);
    assert_eq!(arm.link_points(&joints(&[0.0; 4])).len(), 6);
}

#[test]
fn every_arm_rests_over_its_base_and_clear_of_it() {
    for (name, arm) in every_arm() {
        let rest = arm.rest();
        assert!(arm.is_tucked(&rest), "{name}");
        assert!(room(&arm, &open_floor(), &rest) > 0.0, "{name}");
        for point in arm.link_points(&rest) {
            assert!(
                point.truncate().length() < arm.config().base_radius_m,
                "{name}"
            );
        }
    }
    let arm = Arm::simulated();
    assert!(!arm.is_tucked(&joints(&[0.0, 1.0, 1.0, 0.0, 0.0, 0.0])));
    assert!(!arm.is_tucked(&joints(&[f64::NAN; 6])));
    assert!(!arm.is_tucked(&Joints::default()));
}

#[test]
fn no_joint_is_faster_than_its_share_on_a_quintic_spline() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let quintic = |t: f64| t.powi(3) * (10.0 - 15.0 * t + 6.0 * t * t);
    for (name, arm) in every_arm() {
        let (from, to) = (any_joints(&arm, &mut random), any_joints(&arm, &mut random));
        let seconds = arm.move_seconds(&from, &to);
        let [before, after] = [0.499, 0.501].map(|t| from.lerp(&to, quintic(t)));
        let most = (arm.joint_limits().iter().enumerate())
            .map(|(i, limit)| (after[i] - before[i]).abs() / (0.002 * seconds) / limit.speed)
            .fold(0.0, f64::max);
        assert!((0.99..=1.0).contains(&most), "{name}: {most}");
    }
    // The wrist's speed is missing, and the small arm's is above the cap.
    let speed = |name, index: usize| arm(name).joint_limits()[index].speed;
    assert_eq!(speed("sliding", 0), 0.2 * 0.3);
    assert_eq!(speed("sliding", 3), 0.3);
    assert_eq!(speed("four", 0), std::f64::consts::PI * 0.3);
}

#[test]
fn soft_limits_narrow_a_joint() {
    let urdf = SIMULATED_URDF.replace(
        r#"<limit lower="-0.2""#,
        r#"<safety_controller soft_lower_limit="0.1" soft_upper_limit="2.5" k_velocity="1"/>
           <limit lower="-0.2""#,
    );
    let elbow = Arm::new(&ArmConfig::simulated(), &urdf)
        .unwrap()
        .joint_limits()[2];
    assert_eq!((elbow.lower, elbow.upper), (0.1, 2.5));
}

#[test]
fn a_urdf_as_people_save_it_gives_the_same_arm() {
    let clean = Arm::simulated();
    let expanded = SIMULATED_URDF.replace(
        r#"<robot name="simulated_arm">"#,
        r#"<!-- from <xacro:include filename="${name}"/> -->
           <robot name="a > b" xmlns:xacro="http://www.ros.org/wiki/xacro">
           <ros2_control name="arm"><joint name="elbow_joint"><param name="p">1</param></joint></ros2_control>
           <gazebo><plugin><parameters>$(find arm)/arm.yaml</parameters></plugin></gazebo>"#,
    );
    for urdf in [
        format!("\u{feff}{SIMULATED_URDF}"),
        SIMULATED_URDF.replace('\n', "\r\n"),
        SIMULATED_URDF.replace("0.1 0 0.26", " 1e-1\t0.0  .26 "),
        SIMULATED_URDF.replace('"', "'").replace("car's", "car"),
        expanded,
    ] {
        let arm = Arm::new(&ArmConfig::simulated(), &urdf).unwrap();
        assert_eq!(
            arm.link_points(&arm.rest()),
            clean.link_points(&clean.rest())
        );
    }
}

#[test]
fn a_bad_urdf_is_refused_with_its_cause() {
    let config = ArmConfig::simulated();
    let elbow_limit = r#"<limit lower="-0.2" upper="2.8" velocity="2.5" effort="20"/>"#;
    let mimic = format!(r#"{elbow_limit}<mimic joint="shoulder_lift_joint"/>"#);
    for (good, bad, cause) in [
        ("0 0 0.34", "0 0 ${length}", "xacro FILE"),
        (r#"<link name="hand"/>"#, "<xacro:hand/>", "xacro FILE"),
        ("0 0 0.34", "0 0 nan", "\"elbow_joint\" has an origin"),
        ("0 0 0.34", "0 0 340", "in metres"),
        ("0 0 0.34", "0 0,34", "not a valid URDF"),
        (elbow_limit, "", "\"elbow_joint\" needs a <limit>"),
        (r#"upper="2.8""#, r#"upper="nan""#, "needs a <limit>"),
        (elbow_limit, &mimic, "mimics"),
        (r#"axis xyz="0 0 1""#, r#"axis xyz="0 0 0""#, "axis"),
        ("revolute", "floating", "set base_link"),
        ("revolute", "fixed", "this has 0"),
        (
            r#"parent link="base_link""#,
            r#"parent link="hand""#,
            "loop",
        ),
        (
            r#"child link="finger""#,
            r#"child link="hand""#,
            "another joint",
        ),
        ("</robot>", "", "not a valid URDF"),
    ] {
        assert_refused(&config, &SIMULATED_URDF.replace(good, bad), cause);
    }
    assert_refused(&config, "", "not a valid URDF");
    assert_refused(&config, &"<a>".repeat(100_000), "nested");
    assert_refused(&config, &r#"<a b="/>">"#.repeat(100_000), "nested");
    assert_refused(&config, &" ".repeat(5 << 20), "larger than");
    let eight = file("seven.urdf").replace("fixed", "continuous");
    assert_refused(&crate::support::config("seven"), &eight, "this has 8");
}

#[test]
fn a_damaged_urdf_never_panics() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let mut refused = 0;
    for _ in 0..150 {
        let mut urdf = SIMULATED_URDF.to_owned();
        let start = random.random_range(0..urdf.len() - 8);
        let pieces = ["", "<", "\"", "-", "e308", "inf", "é", "<!--", "0"];
        let piece = pieces[random.random_range(0..pieces.len())];
        urdf.replace_range(start..start + random.random_range(0..8), piece);
        refused += usize::from(Arm::new(&ArmConfig::simulated(), &urdf).is_err());
    }
    assert!(refused > 50, "{refused}");
}

#[test]
fn a_table_that_does_not_fit_the_urdf_is_refused() {
    type Change = fn(&mut ArmConfig);
    let cases: [(Change, &str); 8] = [
        (|c| c.tool_link = "tol".into(), "\"finger\", \"tool\""),
        (|c| c.base_link = Some("finger".into()), "no joints lead"),
        (|c| c.closing_axis = Axis::MinusX, "different axes"),
        (|c| c.rest = Some(vec![0.0; 9]), "9 positions"),
        (|c| c.rest = Some(vec![0.0; 5]), "5 positions"),
        (|c| c.rest = Some(vec![90.0; 6]), "radians"),
        (|c| c.rest = Some(vec![0.8; 6]), "sticks out"),
        (|c| (c.rest, c.base_radius_m) = (None, 0.1), "set `rest`"),
    ];
    for (change, cause) in cases {
        let mut config = ArmConfig::simulated();
        change(&mut config);
        assert_refused(&config, SIMULATED_URDF, cause);
    }
}

#[test]
fn the_table_checks_its_keys_and_ranges() {
    let good = file("four.toml");
    for (line, cause) in [
        ("speed_share = 1.5", "from 0.01 to 1"),
        ("speed_share = nan", "from 0.01 to 1"),
        ("tool_offset_m = [0, 0, 120]", "from -3 to 3"),
        ("tool_offset_m = [0, 0, 0, 1]", "three numbers"),
        ("tool_ofset_m = [0, 0, 0]", "unknown field"),
    ] {
        let error = toml::from_str::<ArmConfig>(&format!("{good}{line}")).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    for config in [ArmConfig::simulated(), config("seven")] {
        assert_eq!(
            toml::from_str(&toml::to_string(&config).unwrap()),
            Ok(config)
        );
    }
}

#[test]
fn joints_that_cannot_be_compared_are_never_close() {
    let two = joints(&[1.0, 2.0]);
    assert_eq!(two.max_gap(&joints(&[1.5, 1.0])), 1.0);
    assert_eq!(two.max_gap(&joints(&[1.0])), f64::INFINITY);
    assert_eq!(two.max_gap(&joints(&[f64::NAN, 2.0])), f64::INFINITY);
    assert_eq!(Joints::new(&[0.0; 8]), None);
}

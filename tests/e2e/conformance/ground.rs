//! What only ground robots have: an emergency stop, a laser, an arm, legs and Nav2.

use super::robot::*;
use crate::support::*;

fn joints(truth: &Value) -> Vec<f64> {
    serde_json::from_value(truth["joints"].clone()).unwrap()
}

fn gap(a: &Value, b: &Value) -> f64 {
    let gaps = joints(a)
        .into_iter()
        .zip(joints(b))
        .map(|(a, b)| (a - b).abs());
    gaps.fold(0.0, f64::max)
}

/// The car, told to pick up the bottle before it. `more` goes on with the bottle's table.
fn grasping(gripper: &str, more: &str, speed: &str) -> Trial {
    let bottle =
        "name = 'bottle'\nposition = [0.6, 0, 0.15]\nsize = [0.08, 0.08, 0.3]\nmovable = true";
    let world = format!("gripper = '{gripper}'\n[[object]]\n{bottle}\n{more}");
    let mut trial = Robot::Car.start(Site::new(), &world, speed, None);
    trial.run.say("/arm_grasp action=grasp object=bottle");
    trial
}

#[test]
fn speed_builds_up_and_falls_off_within_the_limit() {
    for robot in [Robot::Car, Robot::Go2] {
        let site = Site::new().with("robot.toml", "[limits]\nacceleration_m_s2 = 0.2");
        let mut trial = robot.start(site, "", FAST, None);
        trial.send_to([6.0, 2.0], 90.0);
        trial.ends("done");
        let truth = trial.site.truth();
        let speeds_m_s: Vec<_> = truth.iter().map(|line| number(line, "speed_m_s")).collect();
        // Over a second, which evens out the wheels' noise and a dog's first step.
        let changes = speeds_m_s
            .windows(11)
            .map(|second| (second[10] - second[0]).abs());
        let most_m_s2 = changes.fold(0.0, f64::max);
        assert!((0.15..0.25).contains(&most_m_s2), "{robot:?}: {most_m_s2}");
    }
}

#[test]
fn an_emergency_stop_ends_the_task_and_its_release_starts_nothing() {
    for robot in [Robot::Car, Robot::CarByNav2, Robot::Go2] {
        let mut trial = robot.start(
            Site::new(),
            &fault(8.0, "emergency_stop", "seconds = 3"),
            FAST,
            None,
        );
        trial.send_to([10.0, 0.0], 0.0);
        trial.assert_moving_before(8.0);
        trial.run.next("safety", "emergency stop");
        trial.ends("failed");
        trial.assert_at_rest(9.0..13.0);

        trial.run.say("resume");
        trial.send_to([0.0, 0.0], 0.0);
        trial.run.next("end", "done");
        trial.assert_at([0.0, 0.0], 0.0);
    }
}

#[test]
fn a_laser_that_stops_stops_the_robot_and_is_named() {
    let mut trial = Robot::Car.start(
        Site::new(),
        &fault(6.0, "scan_stale", "seconds = 30"),
        FAST,
        None,
    );
    trial.send_to([10.0, 0.0], 0.0);
    trial.assert_moving_before(6.0);
    assert_says(&trial.ends("failed"), "/scan");
    trial.assert_at_rest(7.2..9.0);
}

#[test]
fn after_an_odometry_reset_a_place_is_still_where_it_was() {
    let mut trial = Robot::Car.start(
        Site::new(),
        &fault(5.0, "position_jump", "by = [-2, 1, 0]"),
        FAST,
        None,
    );
    trial.send_to([8.0, 0.0], 0.0);
    assert_says(&trial.ends("failed"), "jumped");
    trial.send_to([8.0, 0.0], 0.0);
    trial.ends("done");
    trial.assert_at([8.0, 0.0], 0.0);
}

#[test]
fn each_kind_of_gripper_keeps_the_bottle_through_a_stop_in_mid_swing() {
    for_each_gripper(|gripper| {
        let mut trial = grasping(gripper, "", "1");
        let height_m = |truth: &Value| truth["objects"]["bottle"][2].as_f64().unwrap();
        trial.site.wait_for_truth(|truth| height_m(truth) > 0.17);
        trial.run.say("stop");
        let stop_s = number(&trial.run.next("operator", "stop"), "t");
        trial.ends("stopped");
        let held = trial.truth_during(stop_s + 0.8..stop_s + 3.0);
        let is_held_still =
            |line: &Value| line["holding"] == "bottle" && gap(line, &held[0]) < 0.005;
        assert!(held.iter().all(is_held_still), "{gripper}: {held:?}");

        trial.run.order("/arm_rest");
        let folded = trial.site.let_pass(0.2);
        assert!(
            gap(&folded, &held[0]) > 0.2,
            "{gripper}: the stop came after the swing"
        );
        trial.run.order("/arm_grasp action=put");
        let last = trial.site.let_pass(0.2);
        assert!(
            last["holding"].is_null()
                && (height_m(&last) - 0.15).abs() < 0.01
                && last["collisions"] == 0,
            "{last}"
        );
    });
}

#[test]
fn closing_on_air_is_a_failure_with_each_kind_of_gripper() {
    for_each_gripper(|gripper| {
        let mut trial = grasping(
            gripper,
            "walk = { path = [[0.6, 9]], speed_m_s = 0.07 }",
            FAST,
        );
        assert_says(&trial.ends("failed"), "closed on air");
        assert!(
            trial
                .site
                .truth()
                .iter()
                .all(|line| line["holding"].is_null())
        );
    });
}

#[test]
fn a_bottle_that_slips_out_is_not_reported_as_held() {
    for_each_gripper(|gripper| {
        let mut trial = grasping(gripper, &fault(0.0, "slip", ""), FAST);
        assert_says(&trial.ends("failed"), "slipped");
        let was_held = trial
            .site
            .truth()
            .iter()
            .any(|line| line["holding"] == "bottle");
        assert!(was_held && trial.site.let_pass(0.2)["holding"].is_null());
    });
}

#[test]
fn joint_states_that_stop_end_a_grasp_and_are_named() {
    let mut trial = grasping(
        "trajectory",
        &fault(3.0, "joints_stale", "seconds = 60"),
        FAST,
    );
    assert_says(&trial.ends("failed"), "/joint_states");
    let lines = trial.truth_during(4.6..6.0);
    assert!(
        lines
            .iter()
            .all(|line| gap(line, &lines[0]) < 0.005 && line["collisions"] == 0),
        "{lines:?}"
    );
}

#[test]
fn a_go2_whose_mode_never_changes_walks_sideways_and_lies_down() {
    let mut trial = Robot::Go2.start(Site::new(), "constant_mode = true", FAST, None);
    trial.run.order("/move direction=left distance_m=1");
    trial.assert_at([0.0, 2.0], 0.0);
    assert!(trial.site.furthest("yaw") < 10.0);
    trial.run.order("/lie_down");
    assert_eq!(trial.site.let_pass(0.5)["posture"], "lying");
    assert!(
        trial
            .site
            .truth()
            .iter()
            .all(|line| line["posture"] != "damped")
    );
}

#[test]
fn a_nav2_plan_through_a_keep_out_zone_is_cancelled() {
    let site = Site::new().with(
        "robot.toml",
        "[limits]\nkeep_out = [{ centre = [2, 2], radius_m = 0.8 }]",
    );
    let mut trial = Robot::CarByNav2.start(site, "nav2_via = [[2, 2]]", FAST, None);
    trial.send_to([8.0, 0.0], 0.0);
    let end = trial.ends("failed");
    assert_says(&end, "Nav2's path");
    let end_s = number(&end, "t");
    trial.assert_at_rest(end_s + 1.0..end_s + 2.0);
    let last = trial.site.latest_truth().unwrap();
    assert!(
        position(&last).length() < 0.3 && last["navigating"] == false,
        "{last}"
    );
}

#[test]
fn a_nav2_on_fast_dds_never_gets_a_goal() {
    let mut trial = Robot::CarByNav2.start(Site::new(), "dds = 'fast_dds'", FAST, None);
    trial.send_to([4.0, 0.0], 0.0);
    assert_says(&trial.ends("failed"), "rmw_cyclonedds_cpp");
    assert_eq!(trial.site.let_pass(0.5)["goals_received"], 0);
}

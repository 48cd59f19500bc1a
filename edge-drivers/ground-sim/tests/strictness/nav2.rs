//! The stand-in for Nav2.

use leo_ros_bridge::{Goal, GoalState, GoalStatus};
use leo_ros_msgs::{
    decode,
    nav_msgs::Path,
    nav2_msgs::{NavigateToPose, NavigateToPoseFeedback, NavigateToPoseGoal},
};
use leo_sim::Fault;

use crate::rig::{Rig, assert_near, heard, object};

const NAV2: &str = "ground.nav2 = true\n";

/// To (`x`, 0), facing north.
fn navigate(rig: &Rig, frame: &str, x: f64) -> Goal {
    let mut goal = NavigateToPoseGoal::default();
    goal.pose.header.frame_id = frame.to_owned();
    let pose = &mut goal.pose.pose;
    pose.position.x = x;
    (pose.orientation.z, pose.orientation.w) = 45.0_f64.to_radians().sin_cos();
    rig.send_goal::<NavigateToPose>("/navigate_to_pose", &goal)
}

#[test]
fn it_drives_through_its_waypoints_with_a_plan_and_feedback() {
    let mut rig = Rig::car("ground = { nav2 = true, nav2_via = [[0, 3]] }");
    let plans = rig.listen("/plan");
    let goal = navigate(&rig, "map", 4.0);
    assert_eq!(rig.pursue(&goal, 8.0), GoalState::Accepted);
    assert!(rig.truth().y > 2.5 && rig.ground().navigating);
    let feedback: NavigateToPoseFeedback = decode(&goal.take_feedback().unwrap()).unwrap();
    assert_near(feedback.distance_remaining.into(), 5.0, 0.5);
    let plan: Path = heard(&plans).remove(0);
    assert!(plan.poses.iter().any(|pose| pose.pose.position.y == 3.0));
    assert_eq!(
        rig.outcome::<NavigateToPose>(&goal).0,
        GoalStatus::Succeeded
    );
    let truth = rig.truth();
    assert_near((truth.x - 4.0).hypot(truth.y), 0.0, 0.06);
    assert_near(truth.yaw, 90.0, 3.0);
}

#[test]
fn a_zero_velocity_does_not_stop_it_and_a_cancellation_does() {
    let mut rig = Rig::car(NAV2);
    let goal = navigate(&rig, "map", 9.0);
    rig.pursue(&goal, 1.0);
    rig.command([0.0; 3], 0.0);
    rig.pursue(&goal, 2.0);
    assert_near(rig.truth().speed_m_s, 0.5, 0.05);
    goal.cancel();
    assert_eq!(
        rig.outcome::<NavigateToPose>(&goal).0,
        GoalStatus::Cancelled
    );
    rig.wait(0.5);
    assert_eq!(rig.truth().speed_m_s, 0.0);
}

#[test]
fn it_drives_on_while_the_link_is_down() {
    let mut rig = Rig::car(NAV2);
    let goal = navigate(&rig, "map", 9.0);
    rig.pursue(&goal, 1.0);
    rig.inject(Fault::LinkLoss { seconds: 4.0 });
    goal.cancel();
    assert_eq!(
        rig.outcome::<NavigateToPose>(&goal).0,
        GoalStatus::Cancelled
    );
    assert_near(rig.truth().x, 2.4, 0.2);
}

#[test]
fn a_new_goal_aborts_the_last() {
    let mut rig = Rig::car(NAV2);
    let first = navigate(&rig, "map", 9.0);
    rig.pursue(&first, 1.0);
    let second = navigate(&rig, "odom", -1.0);
    assert_eq!(rig.outcome::<NavigateToPose>(&first).0, GoalStatus::Aborted);
    assert_eq!(
        rig.outcome::<NavigateToPose>(&second).0,
        GoalStatus::Succeeded
    );
    assert_near(rig.truth().x, -1.0, 0.06);
}

#[test]
fn it_aborts_with_a_code_where_it_cannot_go() {
    let mut rig = Rig::car(&(NAV2.to_owned() + &object("wall", [2.0, 0.0, 0.5], [0.1, 4.0, 1.0])));
    for (frame, x, code) in [
        ("", 1.0, 202),
        ("map", 1e12, 204),
        ("map", f64::NAN, 204),
        ("map", 4.0, 105),
    ] {
        let goal = navigate(&rig, frame, x);
        let (status, result) = rig.outcome::<NavigateToPose>(&goal);
        assert_eq!((status, result.error_code), (GoalStatus::Aborted, code));
    }
}

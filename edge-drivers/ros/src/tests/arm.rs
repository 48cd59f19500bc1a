use leo_arm::Joints;
use leo_ros_msgs::action_msgs::{GetResultResponse, GoalStatus, SendGoalRequest, SendGoalResponse};
use leo_ros_msgs::control_msgs::*;
use leo_ros_msgs::sensor_msgs::JointState;
use leo_ros_msgs::std_msgs::Float64MultiArray;
use leo_ros_msgs::trajectory_msgs::JointTrajectory;

use super::rig::*;
use crate::GroundDriver;

const GRIPPER_ACTION: &str = "/gripper_controller/gripper_cmd";

struct Bench {
    ros: Ros,
    driver: GroundDriver,
    trajectories: Inbox<JointTrajectory>,
    /// The shoulder, the elbow and the finger, or `None` while they are not published.
    joints: Option<[f64; 3]>,
}

impl Bench {
    /// Its finger closes as its position rises.
    fn new(mut ros: Ros, kind: &str) -> Self {
        let table = format!(
            "{CAR}[gripper]\nkind = '{kind}'\njoint = 'finger'\nopen = 0\nclosed = 0.8\nmax_effort = 5"
        );
        let mut bench = Self {
            trajectories: ros.subscribe("/arm_controller/joint_trajectory"),
            driver: ros.driver(&table, Some(&["shoulder", "elbow"])),
            ros,
            joints: Some([0.0; 3]),
        };
        bench.hold(0.04, ArmIntent::Silent);
        bench
    }

    fn with_a_trajectory_gripper() -> (Self, Inbox<JointTrajectory>) {
        let mut ros = Ros::new();
        let grips = ros.subscribe("/gripper_controller/joint_trajectory");
        (Self::new(ros, "trajectory"), grips)
    }

    /// The arm and the gripper have publishers of their own, whose stamps interleave.
    fn hold(&mut self, seconds: f64, arm: ArmIntent) -> Progress {
        let mut progress = Progress::Working;
        for _ in 0..(seconds / TICK.as_secs_f64()).round() as usize {
            self.ros.tick(&mut self.driver, |ros| {
                at_the_origin(ros);
                let Some([shoulder, elbow, finger]) = self.joints else {
                    return;
                };
                let parts = [
                    (
                        0.0,
                        vec!["wheel", "elbow", "shoulder"],
                        vec![9.0, elbow, shoulder],
                    ),
                    (0.01, vec!["finger"], vec![finger]),
                ];
                for (age_s, names, position) in parts {
                    let (header, name) = (
                        ros.header("", age_s),
                        names.into_iter().map(String::from).collect(),
                    );
                    ros.publish(
                        "/joint_states",
                        &JointState {
                            header,
                            name,
                            position,
                            ..Default::default()
                        },
                    );
                }
            });
            progress = self.driver.pursue(
                self.ros.now,
                GroundIntent {
                    arm,
                    ..Default::default()
                },
            );
        }
        progress
    }
}

fn swing(to: [f64; 2], seconds: f64) -> ArmIntent {
    ArmIntent::Move {
        to: Joints::new(&to).unwrap(),
        seconds,
    }
}

fn targets(inbox: &Inbox<JointTrajectory>) -> Vec<Vec<f64>> {
    inbox
        .take()
        .into_iter()
        .map(|mut sent| sent.points.remove(0).positions)
        .collect()
}

#[test]
fn joint_states_from_several_messages_make_one_reading_and_a_stale_one_refuses_a_move() {
    let (mut bench, _) = Bench::with_a_trajectory_gripper();
    bench.joints = Some([0.1, 0.2, 0.6]);
    bench.hold(0.2, ArmIntent::Silent);
    let ground = bench.driver.telemetry().ground;
    let state = ground.arm.unwrap();
    assert_eq!((&*state.joints, ground.arm_fault), (&[0.1, 0.2][..], None));
    assert!((state.opening - 0.25).abs() < 1e-9);

    bench.joints = None;
    bench.hold(1.2, ArmIntent::Silent);
    assert_says(
        failure(bench.hold(0.04, swing([1.0, 1.0], 2.0))),
        &["/joint_states", "stale"],
    );
    assert_eq!(bench.trajectories.take(), []);
}

#[test]
fn a_move_is_sent_once_and_again_only_while_it_has_no_effect() {
    let (mut bench, _) = Bench::with_a_trajectory_gripper();
    let intent = swing([1.0, -1.0], 2.0);
    assert_eq!(bench.hold(0.6, intent), Progress::Confirmed);
    let sent = bench.trajectories.take();
    let point = &sent[0].points[0];
    assert_eq!((sent.len(), &sent[0].header), (1, &Header::default()));
    assert_eq!(sent[0].joint_names, ["shoulder", "elbow"]);
    assert_eq!(
        (&point.velocities[..], point.time_from_start.as_secs_f64()),
        (&[0.0; 2][..], 2.0)
    );

    bench.hold(0.4, intent);
    assert_eq!(targets(&bench.trajectories), [[1.0, -1.0]]);
    bench.joints = Some([0.05, -0.05, 0.0]);
    bench.hold(5.0, intent);
    assert_eq!(bench.trajectories.take(), []);
}

#[test]
fn a_freeze_holds_the_measured_joints_leaves_the_grip_and_is_repeated_if_the_arm_swings_on() {
    let (mut bench, grips) = Bench::with_a_trajectory_gripper();
    bench.hold(0.2, ArmIntent::Close);
    bench.joints = Some([0.0, 0.0, 0.4]);
    bench.hold(0.2, swing([1.0, 1.0], 2.0));
    bench.joints = Some([0.3, 0.3, 0.4]);
    bench.hold(1.0, ArmIntent::Freeze);
    assert_eq!(targets(&bench.trajectories), [[1.0, 1.0], [0.3, 0.3]]);
    bench.joints = Some([0.5, 0.5, 0.4]);
    bench.hold(3.0, ArmIntent::Freeze);
    assert_eq!(targets(&bench.trajectories), [[0.5, 0.5]]);
    bench.joints = Some([0.45, 0.5, 0.4]);
    bench.hold(3.0, ArmIntent::Freeze);
    assert_eq!(bench.trajectories.take(), [], "a sag is not followed down");
    drop(bench.driver);
    assert_eq!(targets(&grips), [[0.8]]);
}

#[test]
fn a_freeze_without_joint_states_does_not_swing_the_arm_back_to_the_last_one() {
    let (mut bench, _) = Bench::with_a_trajectory_gripper();
    bench.hold(0.04, swing([1.0, 1.0], 1.2));
    bench.joints = None;
    bench.hold(0.56, swing([1.0, 1.0], 1.2));
    bench.hold(2.0, ArmIntent::Freeze);
    assert_eq!(targets(&bench.trajectories), [[1.0, 1.0], [0.5, 0.5]]);
}

#[test]
fn a_takeover_and_an_exit_both_freeze_a_swing() {
    for is_takeover in [true, false] {
        let (mut bench, grips) = Bench::with_a_trajectory_gripper();
        bench.hold(0.2, swing([1.0, 1.0], 2.0));
        bench.joints = Some([0.2, 0.2, 0.0]);
        bench.hold(0.04, swing([1.0, 1.0], 2.0));
        if is_takeover {
            bench.ros.publish("/e_stop", &Bool { data: true });
            bench.hold(2.0, ArmIntent::Open);
        }
        drop(bench.driver);
        assert_eq!(targets(&bench.trajectories), [[1.0, 1.0], [0.2, 0.2]]);
        assert_eq!(grips.take(), []);
    }
}

#[test]
fn a_lost_close_is_repeated_and_one_that_has_stalled_on_something_is_not() {
    let mut ros = Ros::new();
    let commands = ros.subscribe::<Float64MultiArray>("/gripper_controller/commands");
    let mut bench = Bench::new(ros, "position");
    bench.hold(1.0, ArmIntent::Close);
    bench.joints = Some([0.0, 0.0, 0.3]);
    bench.hold(5.0, ArmIntent::Close);
    bench.hold(0.04, ArmIntent::Open);
    let sent: Vec<_> = commands
        .take()
        .into_iter()
        .map(|command| command.data)
        .collect();
    assert_eq!(sent, [[0.8], [0.8], [0.0]]);
}

#[test]
fn a_gripper_action_that_aborts_on_a_stall_has_gripped_and_is_never_cancelled() {
    for aborts in [true, false] {
        let mut ros = Ros::new();
        let server = ros.serve::<GripperCommandAction>(CYCLONE_DDS, GRIPPER_ACTION);
        let mut bench = Bench::new(ros, "action");
        assert_eq!(bench.hold(0.04, ArmIntent::Close), Progress::Working);
        let query = server.goals.take().remove(0);
        let command = request::<SendGoalRequest<GripperCommandGoal>>(&query)
            .goal
            .command;
        assert_eq!((command.position, command.max_effort), (0.8, 5.0));
        reply(
            query,
            &SendGoalResponse {
                accepted: true,
                ..Default::default()
            },
        );
        bench.hold(0.08, ArmIntent::Close);
        if aborts {
            let result = GripperCommandResult {
                stalled: true,
                ..Default::default()
            };
            let response = GetResultResponse {
                status: GoalStatus::STATUS_ABORTED,
                result,
            };
            reply(server.results.take().remove(0), &response);
        }
        assert_eq!(bench.hold(3.0, ArmIntent::Close), Progress::Confirmed);
        bench.hold(1.0, ArmIntent::Freeze);
        drop(bench.driver);
        assert!(server.goals.take().is_empty() && server.cancels.take().is_empty());
    }
}

#[test]
fn a_parallel_gripper_is_discovered_and_a_server_on_fast_dds_gets_nothing() {
    let mut ros = Ros::new();
    let server = ros.serve::<ParallelGripperCommand>(CYCLONE_DDS, GRIPPER_ACTION);
    let mut bench = Bench::new(ros, "action");
    bench.hold(0.04, ArmIntent::Open);
    let goal = request::<SendGoalRequest<ParallelGripperCommandGoal>>(&server.goals.take()[0]).goal;
    assert_eq!(
        (goal.command.name, goal.command.position),
        (vec!["finger".to_owned()], vec![0.0])
    );

    let mut ros = Ros::new();
    let server = ros.serve::<GripperCommandAction>(FAST_DDS, GRIPPER_ACTION);
    let mut bench = Bench::new(ros, "action");
    assert_says(
        failure(bench.hold(0.2, ArmIntent::Close)),
        &["Fast DDS", "rmw_cyclonedds_cpp"],
    );
    assert_says(bench.driver.telemetry().ground.arm_fault, &["Fast DDS"]);
    assert!(server.goals.take().is_empty());
}

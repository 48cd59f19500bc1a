//! The controllers of the car's arm and gripper, and its joint states.

use leo_ros_msgs::{
    action_msgs::GoalStatus,
    control_msgs::{GripperCommandAction, GripperCommandResult},
    sensor_msgs::JointState,
    std_msgs::Float64MultiArray,
};
use leo_sim::GripperInterface;

use super::{BASE_FRAME, Now, action::ActionServer, trajectory::TrajectoryController};
use crate::{
    graph::{Graph, Inlet, Outlet},
    physics::{Base, Manipulator},
};

const WHEEL_RADIUS_M: f64 = 0.085;
const HALF_TRACK_M: f64 = 0.3;
const GRIP_N: f64 = 20.0;
/// The defaults of ros2_control's gripper action controller.
const GOAL_TOLERANCE_M: f64 = 0.01;
const STALL_TIMEOUT_S: f64 = 1.0;

enum Gripper {
    Trajectory(TrajectoryController),
    Position(Inlet<Float64MultiArray>),
    Action {
        server: Box<ActionServer<GripperCommandAction>>,
        moved_at_s: f64,
    },
}

pub(crate) struct ArmNodes {
    controller: TrajectoryController,
    gripper: Gripper,
    joint_states: Outlet<JointState>,
    pub wanted_gap_m: f64,
    pub commands_received: u64,
}

impl ArmNodes {
    pub fn new(graph: &Graph, arm: &Manipulator, kind: GripperInterface) -> zenoh::Result<Self> {
        let names = arm.chain.joints.iter().map(|joint| joint.name.clone());
        let topic = "/arm_controller/joint_trajectory";
        let controller = TrajectoryController::new(graph, topic, names.collect(), &arm.angles_rad)?;
        let gripper = match kind {
            GripperInterface::Trajectory => Gripper::Trajectory(TrajectoryController::new(
                graph,
                "/gripper_controller/joint_trajectory",
                vec![arm.chain.gripper.name.clone()],
                &[arm.hand.gap_m],
            )?),
            GripperInterface::Position => {
                Gripper::Position(graph.inlet("/gripper_controller/commands")?)
            }
            GripperInterface::Action => Gripper::Action {
                server: Box::new(ActionServer::new(graph, "/gripper_controller/gripper_cmd")?),
                moved_at_s: 0.0,
            },
        };
        Ok(Self {
            controller,
            gripper,
            joint_states: graph.outlet("/joint_states")?,
            wanted_gap_m: arm.hand.gap_m,
            commands_received: 0,
        })
    }

    pub fn goals_received(&self) -> u64 {
        match &self.gripper {
            Gripper::Action { server, .. } => server.goals_received,
            Gripper::Trajectory(_) | Gripper::Position(_) => 0,
        }
    }

    pub fn wanted_angles_rad(&self, now: Now) -> Vec<f64> {
        self.controller.wanted(now.seconds())
    }

    pub fn listen(&mut self, now: Now, arm: &Manipulator) {
        let hand = &arm.hand;
        self.commands_received += self
            .controller
            .listen(now, &arm.angles_rad, &arm.speeds_rad_s);
        match &mut self.gripper {
            Gripper::Trajectory(controller) => {
                self.commands_received += controller.listen(now, &[hand.gap_m], &[hand.speed_m_s]);
                self.wanted_gap_m = controller.wanted(now.seconds())[0];
            }
            Gripper::Position(inlet) => {
                for command in inlet.take() {
                    self.commands_received += 1;
                    if let [gap_m] = command.data[..]
                        && gap_m.is_finite()
                    {
                        self.wanted_gap_m = gap_m;
                    }
                }
            }
            Gripper::Action { server, moved_at_s } => {
                if let Some(goal) = server.serve(now) {
                    *moved_at_s = now.seconds();
                    let asked_m = Some(goal.command.position).filter(|m| m.is_finite());
                    self.wanted_gap_m = asked_m.unwrap_or(hand.gap_m);
                } else if hand.speed_m_s != 0.0 {
                    *moved_at_s = now.seconds();
                }
                let result = GripperCommandResult {
                    position: hand.gap_m,
                    effort: grip_n(arm),
                    reached_goal: (hand.gap_m - self.wanted_gap_m).abs() < GOAL_TOLERANCE_M,
                    stalled: false,
                };
                if server.is_cancelling() {
                    // It holds the position that it has reached, and so stops squeezing.
                    self.wanted_gap_m = hand.gap_m;
                    server.end(GoalStatus::STATUS_CANCELED, result);
                } else if result.reached_goal {
                    server.end(GoalStatus::STATUS_SUCCEEDED, result);
                } else if now.seconds() - *moved_at_s > STALL_TIMEOUT_S {
                    let stalled = true;
                    server.end(
                        GoalStatus::STATUS_ABORTED,
                        GripperCommandResult { stalled, ..result },
                    );
                }
            }
        }
    }

    /// In the order of the alphabet and not of the arm, with the wheels among them.
    pub fn report(&self, now: Now, arm: &Manipulator, base: &Base) {
        let wheel = |name, side: f64| {
            let rolled =
                |ahead: f64, turn: f64| (ahead + side * HALF_TRACK_M * turn) / WHEEL_RADIUS_M;
            let speed = rolled(base.twist.x, base.twist.z);
            (
                name,
                rolled(base.travelled_m, base.turned_rad),
                speed,
                f64::NAN,
            )
        };
        let gripper = arm.chain.gripper.name.as_str();
        let mut joints = vec![
            wheel("left_wheel_joint", -1.0),
            wheel("right_wheel_joint", 1.0),
            (gripper, arm.hand.gap_m, arm.hand.speed_m_s, grip_n(arm)),
        ];
        for (index, joint) in arm.chain.joints.iter().enumerate() {
            let (angle, speed) = (arm.angles_rad[index], arm.speeds_rad_s[index]);
            joints.push((&joint.name, angle, speed, f64::NAN));
        }
        joints.sort_by_key(|joint| joint.0);
        self.joint_states.put(&JointState {
            header: now.header(BASE_FRAME),
            name: joints.iter().map(|joint| joint.0.to_owned()).collect(),
            position: joints.iter().map(|joint| joint.1).collect(),
            velocity: joints.iter().map(|joint| joint.2).collect(),
            effort: joints.iter().map(|joint| joint.3).collect(),
        });
    }
}

fn grip_n(arm: &Manipulator) -> f64 {
    if arm.hand.is_stalled { -GRIP_N } else { 0.0 }
}

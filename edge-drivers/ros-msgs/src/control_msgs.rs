use crate::Action;
use crate::builtin_interfaces::Duration;
use crate::sensor_msgs::JointState;
use crate::std_msgs::Header;
use crate::trajectory_msgs::{JointTrajectory, JointTrajectoryPoint, MultiDOFJointTrajectory};

pub struct GripperCommandAction;

impl Action for GripperCommandAction {
    const TYPE: &'static str = "control_msgs/action/GripperCommand";
    type Goal = GripperCommandGoal;
    type Result = GripperCommandResult;
    type Feedback = GripperCommandResult;
}

pub struct ParallelGripperCommand;

impl Action for ParallelGripperCommand {
    const TYPE: &'static str = "control_msgs/action/ParallelGripperCommand";
    type Goal = ParallelGripperCommandGoal;
    type Result = ParallelGripperCommandResult;
    type Feedback = ParallelGripperCommandFeedback;
}

pub struct FollowJointTrajectory;

impl Action for FollowJointTrajectory {
    const TYPE: &'static str = "control_msgs/action/FollowJointTrajectory";
    type Goal = FollowJointTrajectoryGoal;
    type Result = FollowJointTrajectoryResult;
    type Feedback = FollowJointTrajectoryFeedback;
}

messages! {
    "control_msgs/msg/GripperCommand" => GripperCommand {
        position: f64,
        max_effort: f64,
    }

    "control_msgs/action/GripperCommand_Goal" => GripperCommandGoal {
        command: GripperCommand,
    }

    /// The feedback has the same fields.
    "control_msgs/action/GripperCommand_Result" => GripperCommandResult {
        position: f64,
        effort: f64,
        stalled: bool,
        reached_goal: bool,
    }

    "control_msgs/action/ParallelGripperCommand_Goal" => ParallelGripperCommandGoal {
        command: JointState,
    }

    "control_msgs/action/ParallelGripperCommand_Result" => ParallelGripperCommandResult {
        state: JointState,
        stalled: bool,
        reached_goal: bool,
    }

    "control_msgs/action/ParallelGripperCommand_Feedback" => ParallelGripperCommandFeedback {
        state: JointState,
    }

    "control_msgs/msg/JointTolerance" => JointTolerance {
        name: String,
        position: f64,
        velocity: f64,
        acceleration: f64,
    }

    "control_msgs/msg/JointComponentTolerance" => JointComponentTolerance {
        joint_name: String,
        component: u16,
        position: f64,
        velocity: f64,
        acceleration: f64,
    }

    "control_msgs/action/FollowJointTrajectory_Goal" => FollowJointTrajectoryGoal {
        trajectory: JointTrajectory,
        multi_dof_trajectory: MultiDOFJointTrajectory,
        path_tolerance: Vec<JointTolerance>,
        component_path_tolerance: Vec<JointComponentTolerance>,
        goal_tolerance: Vec<JointTolerance>,
        component_goal_tolerance: Vec<JointComponentTolerance>,
        goal_time_tolerance: Duration,
    }

    "control_msgs/action/FollowJointTrajectory_Result" => FollowJointTrajectoryResult {
        /// 0 is success.
        error_code: i32,
        error_string: String,
    }

    /// The fields that all distributions begin with. Those that follow differ between them.
    "control_msgs/action/FollowJointTrajectory_Feedback" => FollowJointTrajectoryFeedback {
        header: Header,
        joint_names: Vec<String>,
        desired: JointTrajectoryPoint,
        actual: JointTrajectoryPoint,
        error: JointTrajectoryPoint,
    }
}

use crate::Action;
use crate::sensor_msgs::JointState;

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
}

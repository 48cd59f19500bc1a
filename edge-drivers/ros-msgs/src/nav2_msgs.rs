use crate::Action;
use crate::builtin_interfaces::Duration;
use crate::geometry_msgs::PoseStamped;
use crate::std_msgs::Empty;

/// As in Jazzy and Kilted. Humble's differs in its result: see [`NavigateToPoseResultHumble`].
pub struct NavigateToPose;

impl Action for NavigateToPose {
    const TYPE: &'static str = "nav2_msgs/action/NavigateToPose";
    type Goal = NavigateToPoseGoal;
    type Result = NavigateToPoseResult;
    type Feedback = NavigateToPoseFeedback;
}

messages! {
    "nav2_msgs/action/NavigateToPose_Goal" => NavigateToPoseGoal {
        pose: PoseStamped,
        behavior_tree: String,
    }

    "nav2_msgs/action/NavigateToPose_Result" => NavigateToPoseResult {
        error_code: u16,
        error_msg: String,
    }

    /// Any distribution's result decodes as this, which is enough to read the goal's status.
    "nav2_msgs/action/NavigateToPose_Result" => NavigateToPoseResultHumble {
        result: Empty,
    }

    "nav2_msgs/action/NavigateToPose_Feedback" => NavigateToPoseFeedback {
        current_pose: PoseStamped,
        navigation_time: Duration,
        estimated_time_remaining: Duration,
        number_of_recoveries: i16,
        distance_remaining: f32,
    }
}

//! Every message type. tests/cdr fails if one that the crate declares is missing here.

use leo_ros_msgs::{
    Message, action_msgs::*, builtin_interfaces::*, control_msgs::*, geometry_msgs::*, nav_msgs::*,
    nav2_msgs::*, rosgraph_msgs::*, sensor_msgs::*, std_msgs, std_msgs::*, tf2_msgs::*,
    trajectory_msgs::*, unitree_api::*, unitree_go::*,
};

pub trait Visitor {
    /// `name` is the type's name in Rust.
    fn visit<M: Message>(&mut self, name: &'static str);
}

pub fn visit_all(visitor: &mut impl Visitor) {
    macro_rules! visit {
        ($($type:ty),* $(,)?) => { $(visitor.visit::<$type>(stringify!($type));)* };
    }
    visit! {
        Time, Duration, Clock,
        Header, Bool, std_msgs::String, Empty,
        MultiArrayDimension, MultiArrayLayout, Float64MultiArray,
        Vector3, Point, Quaternion, Pose, PoseStamped, PoseWithCovariance,
        Twist, TwistStamped, TwistWithCovariance, Transform, TransformStamped, TFMessage,
        Odometry, Path,
        LaserScan, JointState, Joy, BatteryState,
        Image, CompressedImage, RegionOfInterest, CameraInfo,
        JointTrajectoryPoint, JointTrajectory,
        GripperCommand, GripperCommandGoal, GripperCommandResult,
        ParallelGripperCommandGoal, ParallelGripperCommandResult, ParallelGripperCommandFeedback,
        NavigateToPoseGoal, NavigateToPoseResult, NavigateToPoseResultHumble,
        NavigateToPoseFeedback,
        GoalInfo, GoalStatus, GoalStatusArray, CancelGoalRequest, CancelGoalResponse,
        SendGoalResponse, GetResultRequest,
        SendGoalRequest<NavigateToPoseGoal>,
        SendGoalRequest<GripperCommandGoal>,
        SendGoalRequest<ParallelGripperCommandGoal>,
        GetResultResponse<NavigateToPoseResult>,
        GetResultResponse<NavigateToPoseResultHumble>,
        GetResultResponse<GripperCommandResult>,
        GetResultResponse<ParallelGripperCommandResult>,
        FeedbackMessage<NavigateToPoseFeedback>,
        RequestIdentity, RequestLease, RequestPolicy, RequestHeader, Request,
        ResponseStatus, ResponseHeader, Response,
        IMUState, SportModeState, MotorState, BmsState, LowState, WirelessController,
    }
}

use crate::builtin_interfaces::Duration;
use crate::std_msgs::Header;

messages! {
    "trajectory_msgs/msg/JointTrajectoryPoint" => JointTrajectoryPoint {
        positions: Vec<f64>,
        velocities: Vec<f64>,
        accelerations: Vec<f64>,
        effort: Vec<f64>,
        time_from_start: Duration,
    }

    "trajectory_msgs/msg/JointTrajectory" => JointTrajectory {
        header: Header,
        joint_names: Vec<String>,
        points: Vec<JointTrajectoryPoint>,
    }
}

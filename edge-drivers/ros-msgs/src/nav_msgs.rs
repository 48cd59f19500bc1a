use crate::geometry_msgs::{PoseStamped, PoseWithCovariance, TwistWithCovariance};
use crate::std_msgs::Header;

messages! {
    "nav_msgs/msg/Odometry" => Odometry {
        header: Header,
        child_frame_id: String,
        pose: PoseWithCovariance,
        twist: TwistWithCovariance,
    }

    "nav_msgs/msg/Path" => Path {
        header: Header,
        poses: Vec<PoseStamped>,
    }
}

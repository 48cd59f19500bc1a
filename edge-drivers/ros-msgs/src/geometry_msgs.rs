use serde::{Deserialize, Serialize};

use crate::Message;
use crate::std_msgs::Header;

/// ROS's 36 numbers, row by row.
pub type Covariance = [[f64; 6]; 6];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quaternion {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
}

/// No rotation, as in ROS.
impl Default for Quaternion {
    fn default() -> Self {
        Self {
            x: 0.0,
            y: 0.0,
            z: 0.0,
            w: 1.0,
        }
    }
}

impl Message for Quaternion {
    const TYPE: &'static str = "geometry_msgs/msg/Quaternion";
}

messages! {
    #[derive(Copy)]
    "geometry_msgs/msg/Vector3" => Vector3 {
        x: f64,
        y: f64,
        z: f64,
    }

    #[derive(Copy)]
    "geometry_msgs/msg/Point" => Point {
        x: f64,
        y: f64,
        z: f64,
    }

    #[derive(Copy)]
    "geometry_msgs/msg/Pose" => Pose {
        position: Point,
        orientation: Quaternion,
    }

    "geometry_msgs/msg/PoseStamped" => PoseStamped {
        header: Header,
        pose: Pose,
    }

    "geometry_msgs/msg/PoseWithCovariance" => PoseWithCovariance {
        pose: Pose,
        covariance: Covariance,
    }

    #[derive(Copy)]
    "geometry_msgs/msg/Twist" => Twist {
        linear: Vector3,
        angular: Vector3,
    }

    "geometry_msgs/msg/TwistStamped" => TwistStamped {
        header: Header,
        twist: Twist,
    }

    "geometry_msgs/msg/TwistWithCovariance" => TwistWithCovariance {
        twist: Twist,
        covariance: Covariance,
    }

    #[derive(Copy)]
    "geometry_msgs/msg/Transform" => Transform {
        translation: Vector3,
        rotation: Quaternion,
    }

    "geometry_msgs/msg/TransformStamped" => TransformStamped {
        header: Header,
        child_frame_id: String,
        transform: Transform,
    }
}

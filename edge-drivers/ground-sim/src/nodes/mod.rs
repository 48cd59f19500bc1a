//! The ROS nodes of the simulated robots: what each hears, what it refuses and what it says.

mod action;
mod arm;
mod camera;
mod cmd_vel;
mod go2;
mod laser;
mod nav2;
mod sensors;
mod trajectory;

use glam::{DQuat, DVec3};
use leo_ros_msgs::{
    builtin_interfaces::Time,
    geometry_msgs::{self, Point, PoseStamped, Quaternion, Vector3},
    std_msgs::Header,
};

pub(crate) use arm::ArmNodes;
pub(crate) use camera::CameraNode;
pub(crate) use cmd_vel::{CmdVel, Setpoint};
pub(crate) use go2::Go2;
pub(crate) use laser::Laser;
pub(crate) use nav2::Nav2;
pub(crate) use sensors::Sensors;

use crate::{TICK_MS, physics::Pose};

/// What the robot's clock reads at the start: neither zero nor the date.
const EPOCH_NS: i64 = 1_700_000_000_000_000_000;

const BASE_FRAME: &str = "base_link";
const ODOMETRY_FRAME: &str = "odom";
const MAP_FRAME: &str = "map";

/// Simulated time, in ticks since the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Now(pub u64);

impl Now {
    pub fn seconds(self) -> f64 {
        (self.0 * TICK_MS) as f64 / 1000.0
    }

    pub fn is_every_ms(self, period_ms: u64) -> bool {
        (self.0 * TICK_MS).is_multiple_of(period_ms)
    }

    fn stamp(self) -> Time {
        Time::from_nanos(EPOCH_NS + (self.0 * TICK_MS * 1_000_000) as i64)
    }

    fn header(self, frame: &str) -> Header {
        Header {
            stamp: self.stamp(),
            frame_id: frame.to_owned(),
        }
    }

    /// A stamp as simulated seconds. ros2_control takes a zero stamp for the present.
    fn seconds_at(self, stamp: Time) -> f64 {
        match stamp.as_nanos() {
            0 => self.seconds(),
            nanos => (nanos - EPOCH_NS) as f64 / 1e9,
        }
    }

    fn pose_stamped(self, frame: &str, pose: Pose) -> PoseStamped {
        PoseStamped {
            header: self.header(frame),
            pose: ros_pose(pose, DQuat::from_rotation_z(pose.yaw_rad)),
        }
    }
}

fn ros_pose(pose: Pose, attitude: DQuat) -> geometry_msgs::Pose {
    let [x, y] = pose.position.into();
    geometry_msgs::Pose {
        position: Point { x, y, z: 0.0 },
        orientation: quaternion(attitude),
    }
}

fn quaternion(turn: DQuat) -> Quaternion {
    let [x, y, z, w] = turn.to_array();
    Quaternion { x, y, z, w }
}

fn vector(DVec3 { x, y, z }: DVec3) -> Vector3 {
    Vector3 { x, y, z }
}

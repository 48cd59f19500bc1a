//! ROS 2 messages, and their bytes.
//!
//! Modules, types and fields have ROS's own names, and fields stand in the order of the wire.

mod cdr;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use cdr::{DecodeError, decode, encode};

pub trait Message:
    Serialize + DeserializeOwned + Clone + Debug + Default + PartialEq + Send + Sync + 'static
{
    /// Such as `geometry_msgs/msg/Twist`.
    const TYPE: &'static str;
}

/// The parts of an action. They travel inside the wrappers of [`action_msgs`].
pub trait Action: Send + Sync + 'static {
    /// Such as `nav2_msgs/action/NavigateToPose`.
    const TYPE: &'static str;
    type Goal: Message;
    type Result: Message;
    type Feedback: Message;
}

/// Declares each struct, with public fields, as the [`Message`] named before it.
macro_rules! messages {
    ($(
        $(#[$doc:meta])*
        $ros_type:literal => $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $name { $($(#[$attribute])* pub $field: $type,)* }

        impl crate::Message for $name {
            const TYPE: &'static str = $ros_type;
        }
    )*};
}

pub mod action_msgs;
pub mod builtin_interfaces;
pub mod control_msgs;
pub mod geometry_msgs;
pub mod nav2_msgs;
pub mod nav_msgs;
pub mod rosgraph_msgs;
pub mod sensor_msgs;
pub mod std_msgs;
pub mod tf2_msgs;
pub mod trajectory_msgs;
pub mod unitree_api;
pub mod unitree_go;

use crate::builtin_interfaces::Time;

messages! {
    "rosgraph_msgs/msg/Clock" => Clock {
        clock: Time,
    }
}

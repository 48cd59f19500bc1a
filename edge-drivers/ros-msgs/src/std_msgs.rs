use std::string::String as Text;

use crate::builtin_interfaces::Time;

messages! {
    "std_msgs/msg/Header" => Header {
        stamp: Time,
        frame_id: Text,
    }

    "std_msgs/msg/Bool" => Bool {
        data: bool,
    }

    "std_msgs/msg/String" => String {
        data: Text,
    }

    "std_msgs/msg/Empty" => Empty {
        structure_needs_at_least_one_member: u8,
    }

    "std_msgs/msg/MultiArrayDimension" => MultiArrayDimension {
        label: Text,
        size: u32,
        stride: u32,
    }

    "std_msgs/msg/MultiArrayLayout" => MultiArrayLayout {
        dim: Vec<MultiArrayDimension>,
        data_offset: u32,
    }

    "std_msgs/msg/Float64MultiArray" => Float64MultiArray {
        layout: MultiArrayLayout,
        data: Vec<f64>,
    }
}

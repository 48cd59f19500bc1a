use crate::geometry_msgs::TransformStamped;

messages! {
    "tf2_msgs/msg/TFMessage" => TFMessage {
        transforms: Vec<TransformStamped>,
    }
}

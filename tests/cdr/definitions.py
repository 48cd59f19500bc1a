"""The field lists of the types that rosbags does not ship, as `type name` pairs."""

UUID = "unique_identifier_msgs/UUID goal_id"
TIME = "builtin_interfaces/Time"
DURATION = "builtin_interfaces/Duration"

FIELDS = {
    "control_msgs/GripperCommand": "float64 position, float64 max_effort",
    "control_msgs/GripperCommand_Goal": "GripperCommand command",
    "control_msgs/GripperCommand_Result": """
        float64 position, float64 effort, bool stalled, bool reached_goal""",
    "control_msgs/ParallelGripperCommand_Goal": "sensor_msgs/JointState command",
    "control_msgs/ParallelGripperCommand_Result": """
        sensor_msgs/JointState state, bool stalled, bool reached_goal""",
    "control_msgs/ParallelGripperCommand_Feedback": "sensor_msgs/JointState state",
    "nav2_msgs/NavigateToPose_Goal": """
        geometry_msgs/PoseStamped pose, string behavior_tree""",
    "nav2_msgs/NavigateToPose_Result": "uint16 error_code, string error_msg",
    "nav2_msgs/NavigateToPose_ResultHumble": "std_msgs/Empty result",
    "nav2_msgs/NavigateToPose_Feedback": f"""
        geometry_msgs/PoseStamped current_pose,
        {DURATION} navigation_time, {DURATION} estimated_time_remaining,
        int16 number_of_recoveries, float32 distance_remaining""",
    "action_msgs/SendGoal_Response": f"bool accepted, {TIME} stamp",
    "action_msgs/GetResult_Request": UUID,
    "action_msgs/CancelGoal_Request": "GoalInfo goal_info",
    "action_msgs/CancelGoal_Response": "int8 return_code, GoalInfo[] goals_canceling",
    "unitree_api/RequestIdentity": "int64 id, int64 api_id",
    "unitree_api/RequestLease": "int64 id",
    "unitree_api/RequestPolicy": "int32 priority, bool noreply",
    "unitree_api/RequestHeader": """
        RequestIdentity identity, RequestLease lease, RequestPolicy policy""",
    "unitree_api/Request": "RequestHeader header, string parameter, uint8[] binary",
    "unitree_api/ResponseStatus": "int32 code",
    "unitree_api/ResponseHeader": "RequestIdentity identity, ResponseStatus status",
    "unitree_api/Response": "ResponseHeader header, string data, int8[] binary",
    "unitree_go/TimeSpec": "int32 sec, uint32 nanosec",
    "unitree_go/IMUState": """
        float32[4] quaternion, float32[3] gyroscope, float32[3] accelerometer,
        float32[3] rpy, int8 temperature""",
    "unitree_go/SportModeState": """
        TimeSpec stamp, uint32 error_code, IMUState imu_state, uint8 mode,
        float32 progress, uint8 gait_type, float32 foot_raise_height,
        float32[3] position, float32 body_height, float32[3] velocity,
        float32 yaw_speed, float32[4] range_obstacle, int16[4] foot_force,
        float32[12] foot_position_body, float32[12] foot_speed_body""",
    "unitree_go/MotorState": """
        uint8 mode, float32 q, float32 dq, float32 ddq, float32 tau_est,
        float32 q_raw, float32 dq_raw, float32 ddq_raw, int8 temperature,
        uint32 lost, uint32[2] reserve""",
    "unitree_go/BmsState": """
        uint8 version_high, uint8 version_low, uint8 status, uint8 soc, int32 current,
        uint16 cycle, int8[2] bq_ntc, int8[2] mcu_ntc, uint16[15] cell_vol""",
    "unitree_go/LowState": """
        uint8[2] head, uint8 level_flag, uint8 frame_reserve, uint32[2] sn,
        uint32[2] version, uint16 bandwidth, IMUState imu_state,
        MotorState[20] motor_state, BmsState bms_state, int16[4] foot_force,
        int16[4] foot_force_est, uint32 tick, uint8[40] wireless_remote, uint8 bit_flag,
        float32 adc_reel, int8 temperature_ntc1, int8 temperature_ntc2, float32 power_v,
        float32 power_a, uint16[4] fan_frequency, uint32 reserve, uint32 crc""",
    "unitree_go/WirelessController": """
        float32 lx, float32 ly, float32 rx, float32 ry, uint16 keys""",
}

# What ROS generates around each action's own parts.
WRAPPERS = {
    "SendGoalRequest": UUID + ", {} goal",
    "GetResultResponse": "int8 status, {} result",
    "FeedbackMessage": UUID + ", {} feedback",
}

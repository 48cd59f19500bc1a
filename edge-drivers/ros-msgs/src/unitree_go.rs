use crate::builtin_interfaces::Time;

messages! {
    "unitree_go/msg/IMUState" => IMUState {
        /// In the order w, x, y, z.
        quaternion: [f32; 4],
        gyroscope: [f32; 3],
        accelerometer: [f32; 3],
        rpy: [f32; 3],
        temperature: i8,
    }

    "unitree_go/msg/SportModeState" => SportModeState {
        /// Unitree's `TimeSpec` has the same fields.
        stamp: Time,
        error_code: u32,
        imu_state: IMUState,
        mode: u8,
        progress: f32,
        gait_type: u8,
        foot_raise_height: f32,
        position: [f32; 3],
        body_height: f32,
        velocity: [f32; 3],
        yaw_speed: f32,
        range_obstacle: [f32; 4],
        foot_force: [i16; 4],
        foot_position_body: [f32; 12],
        foot_speed_body: [f32; 12],
    }

    "unitree_go/msg/MotorState" => MotorState {
        mode: u8,
        q: f32,
        dq: f32,
        ddq: f32,
        tau_est: f32,
        q_raw: f32,
        dq_raw: f32,
        ddq_raw: f32,
        temperature: i8,
        lost: u32,
        reserve: [u32; 2],
    }

    "unitree_go/msg/BmsState" => BmsState {
        version_high: u8,
        version_low: u8,
        status: u8,
        /// The charge, in per cent.
        soc: u8,
        current: i32,
        cycle: u16,
        bq_ntc: [i8; 2],
        mcu_ntc: [i8; 2],
        cell_vol: [u16; 15],
    }

    "unitree_go/msg/LowState" => LowState {
        head: [u8; 2],
        level_flag: u8,
        frame_reserve: u8,
        sn: [u32; 2],
        version: [u32; 2],
        bandwidth: u16,
        imu_state: IMUState,
        motor_state: [MotorState; 20],
        bms_state: BmsState,
        foot_force: [i16; 4],
        foot_force_est: [i16; 4],
        tick: u32,
        /// Forty bytes, in halves because serde's arrays end at 32.
        wireless_remote: [[u8; 20]; 2],
        bit_flag: u8,
        adc_reel: f32,
        temperature_ntc1: i8,
        temperature_ntc2: i8,
        power_v: f32,
        power_a: f32,
        fan_frequency: [u16; 4],
        reserve: u32,
        crc: u32,
    }

    "unitree_go/msg/WirelessController" => WirelessController {
        lx: f32,
        ly: f32,
        rx: f32,
        ry: f32,
        keys: u16,
    }
}

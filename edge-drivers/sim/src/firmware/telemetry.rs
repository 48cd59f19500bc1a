//! Fills in the messages that an autopilot reports.

use glam::{DVec2, DVec3};

use super::{Avionics, Firmware, PositionReports, ground_truth, outputs::MOTORS, streams::Message};
use crate::{
    Autopilot, GRAVITY_M_S2,
    control::Task,
    physics::BatteryReading,
    wire::{
        EkfStatus, Outbox,
        dialect::{
            ATTITUDE_DATA, AUTOPILOT_VERSION_DATA, BATTERY_STATUS_DATA, EXTENDED_SYS_STATE_DATA,
            GLOBAL_POSITION_INT_DATA, GPS_GLOBAL_ORIGIN_DATA, GPS_RAW_INT_DATA, GpsFixType,
            HOME_POSITION_DATA, LOCAL_POSITION_NED_DATA, MavBatteryChargeState, MavBatteryFault,
            MavBatteryType, MavLandedState, MavProtocolCapability, MavSysStatusSensor,
            SERVO_OUTPUT_RAW_DATA, SYS_STATUS_DATA,
        },
        swap_frame, swap_yaw,
    },
};

pub(super) fn send(
    message: Message,
    firmware: &dyn Firmware,
    avionics: &mut Avionics,
    outbox: &mut Outbox,
) {
    macro_rules! send {
        ($data:expr) => {{
            let data = $data;
            avionics.speaker.send(&data, outbox);
        }};
    }
    let withheld = avionics.senses.position_reports == PositionReports::Withheld;
    match message {
        Message::LocalPosition | Message::GlobalPosition if withheld => {}
        Message::Heartbeat => send!(firmware.heartbeat(avionics)),
        Message::SystemStatus => send!(system_status(firmware, avionics)),
        Message::Gps => send!(gps(avionics)),
        Message::Attitude => send!(attitude(avionics)),
        Message::LocalPosition => send!(local_position(avionics)),
        Message::GlobalPosition => send!(global_position(avionics)),
        Message::ServoOutputs => send!(servo_outputs(avionics)),
        Message::Origin => send!(origin(avionics)),
        Message::SimState => send!(ground_truth::ardupilot(&avionics.senses.true_state)),
        Message::HilState => send!(ground_truth::px4(&avionics.senses.true_state)),
        Message::Battery => {
            if let Some(reading) = battery_reading(avionics) {
                send!(battery(reading));
            }
        }
        Message::Version => send!(version(avionics.autopilot)),
        Message::EkfStatus => send!(EkfStatus::new(avionics.senses.has_position)),
        Message::Home => send!(home(avionics)),
        Message::LandedState => send!(landed_state(avionics)),
    }
}

fn battery_reading(avionics: &Avionics) -> Option<BatteryReading> {
    let switched_off = avionics.autopilot == Autopilot::ArduPilot
        && avionics.parameters.get("BATT_MONITOR") == 0.0;
    avionics.senses.battery.filter(|_| !switched_off)
}

fn ned(vector: DVec3) -> [f32; 3] {
    swap_frame(vector).as_vec3().to_array()
}

fn compass_centidegrees(yaw_rad: f64) -> u16 {
    (swap_yaw(yaw_rad).to_degrees() * 100.0).rem_euclid(36_000.0) as u16 % 36_000
}

fn system_status(firmware: &dyn Firmware, avionics: &Avionics) -> SYS_STATUS_DATA {
    use MavSysStatusSensor as Sensor;
    let battery = battery_reading(avionics);
    let mut present = Sensor::MAV_SYS_STATUS_SENSOR_3D_GYRO
        | Sensor::MAV_SYS_STATUS_SENSOR_3D_ACCEL
        | Sensor::MAV_SYS_STATUS_SENSOR_3D_MAG
        | Sensor::MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
        | Sensor::MAV_SYS_STATUS_SENSOR_GPS
        | Sensor::MAV_SYS_STATUS_SENSOR_RC_RECEIVER
        | Sensor::MAV_SYS_STATUS_AHRS
        | Sensor::MAV_SYS_STATUS_PREARM_CHECK;
    present.set(Sensor::MAV_SYS_STATUS_SENSOR_BATTERY, battery.is_some());
    let mut healthy = present;
    let senses = &avionics.senses;
    healthy.set(Sensor::MAV_SYS_STATUS_SENSOR_GPS, senses.has_position);
    healthy.set(
        Sensor::MAV_SYS_STATUS_SENSOR_RC_RECEIVER,
        senses.hears_transmitter,
    );
    healthy.set(
        Sensor::MAV_SYS_STATUS_PREARM_CHECK,
        firmware.passes_prearm_checks(avionics),
    );
    let unknown_mv = match avionics.autopilot {
        Autopilot::Px4 => u16::MAX,
        Autopilot::ArduPilot => 0,
    };
    SYS_STATUS_DATA {
        onboard_control_sensors_present: present,
        onboard_control_sensors_enabled: present,
        onboard_control_sensors_health: healthy,
        load: 300,
        voltage_battery: battery.map_or(unknown_mv, millivolts),
        current_battery: battery.map_or(-1, centiamperes),
        battery_remaining: battery.map_or(-1, percent),
        ..Default::default()
    }
}

fn millivolts(reading: BatteryReading) -> u16 {
    (reading.volts * 1000.0) as u16
}

fn centiamperes(reading: BatteryReading) -> i16 {
    (reading.amperes * 100.0) as i16
}

fn percent(reading: BatteryReading) -> i8 {
    (reading.charge * 100.0).round() as i8
}

fn battery(reading: BatteryReading) -> BATTERY_STATUS_DATA {
    // A monitor that cannot see single cells puts the whole pack in the first.
    let mut voltages = [u16::MAX; 10];
    voltages[0] = millivolts(reading);
    BATTERY_STATUS_DATA {
        mavtype: MavBatteryType::MAV_BATTERY_TYPE_LIPO,
        temperature: i16::MAX,
        voltages,
        current_battery: centiamperes(reading),
        current_consumed: reading.consumed_mah as i32,
        energy_consumed: -1,
        battery_remaining: percent(reading),
        charge_state: MavBatteryChargeState::MAV_BATTERY_CHARGE_STATE_UNDEFINED,
        fault_bitmask: MavBatteryFault::empty(),
        ..Default::default()
    }
}

fn gps(avionics: &Avionics) -> GPS_RAW_INT_DATA {
    let estimate = &avionics.senses.estimate;
    let [lat, lon, alt] = estimate.origin.offset_by(estimate.position).to_wire();
    let course = estimate.velocity.truncate();
    let (fix_type, satellites_visible) = if avionics.senses.has_position {
        (GpsFixType::GPS_FIX_TYPE_3D_FIX, 14)
    } else {
        (GpsFixType::GPS_FIX_TYPE_NO_FIX, 0)
    };
    GPS_RAW_INT_DATA {
        time_usec: avionics.uptime_ms * 1000,
        fix_type,
        lat,
        lon,
        alt,
        eph: 80,
        epv: 120,
        vel: (course.length() * 100.0) as u16,
        cog: compass_centidegrees(course.to_angle()),
        satellites_visible,
        ..Default::default()
    }
}

fn attitude(avionics: &Avionics) -> ATTITUDE_DATA {
    let estimate = &avionics.senses.estimate;
    let up = if estimate.supported {
        DVec3::Z
    } else {
        estimate.thrust.normalize_or(DVec3::Z)
    };
    let forward_left = DVec2::from_angle(-estimate.yaw_rad).rotate(up.truncate());
    ATTITUDE_DATA {
        time_boot_ms: avionics.uptime_ms as u32,
        roll: (-forward_left.y).clamp(-1.0, 1.0).asin() as f32,
        pitch: (-forward_left.x).atan2(up.z) as f32,
        yaw: swap_yaw(estimate.yaw_rad) as f32,
        yawspeed: -estimate.yaw_rate_rad_s as f32,
        ..Default::default()
    }
}

fn local_position(avionics: &Avionics) -> LOCAL_POSITION_NED_DATA {
    let estimate = &avionics.senses.estimate;
    let ([x, y, z], [vx, vy, vz]) = match avionics.senses.position_reports {
        PositionReports::NotANumber => ([f32::NAN; 3], [f32::NAN; 3]),
        _ => (ned(estimate.position), ned(estimate.velocity)),
    };
    LOCAL_POSITION_NED_DATA {
        time_boot_ms: avionics.uptime_ms as u32,
        x,
        y,
        z,
        vx,
        vy,
        vz,
    }
}

fn global_position(avionics: &Avionics) -> GLOBAL_POSITION_INT_DATA {
    let estimate = &avionics.senses.estimate;
    let [lat, lon, alt] = estimate.origin.offset_by(estimate.position).to_wire();
    let [vx, vy, vz] = ned(estimate.velocity).map(|m_s| (m_s * 100.0) as i16);
    GLOBAL_POSITION_INT_DATA {
        time_boot_ms: avionics.uptime_ms as u32,
        lat,
        lon,
        alt,
        relative_alt: ((estimate.position.z - avionics.home.z) * 1000.0) as i32,
        vx,
        vy,
        vz,
        hdg: compass_centidegrees(estimate.yaw_rad),
    }
}

fn servo_outputs(avionics: &Avionics) -> SERVO_OUTPUT_RAW_DATA {
    let hovers = avionics.senses.estimate.thrust.length() / GRAVITY_M_S2;
    let mut pwm_us = avionics.outputs.pwm_us;
    pwm_us[..MOTORS].fill((1000.0 + 500.0 * hovers.min(2.0)) as u16);
    SERVO_OUTPUT_RAW_DATA {
        time_usec: (avionics.uptime_ms * 1000) as u32,
        port: 0,
        servo1_raw: pwm_us[0],
        servo2_raw: pwm_us[1],
        servo3_raw: pwm_us[2],
        servo4_raw: pwm_us[3],
        servo5_raw: pwm_us[4],
        servo6_raw: pwm_us[5],
        servo7_raw: pwm_us[6],
        servo8_raw: pwm_us[7],
        servo9_raw: pwm_us[8],
        servo10_raw: pwm_us[9],
        servo11_raw: pwm_us[10],
        servo12_raw: pwm_us[11],
        servo13_raw: pwm_us[12],
        servo14_raw: pwm_us[13],
        servo15_raw: pwm_us[14],
        servo16_raw: pwm_us[15],
    }
}

fn origin(avionics: &Avionics) -> GPS_GLOBAL_ORIGIN_DATA {
    let [latitude, longitude, altitude] = avionics.senses.estimate.origin.to_wire();
    GPS_GLOBAL_ORIGIN_DATA {
        latitude,
        longitude,
        altitude,
        time_usec: avionics.uptime_ms * 1000,
    }
}

fn home(avionics: &Avionics) -> HOME_POSITION_DATA {
    let origin = avionics.senses.estimate.origin;
    let [latitude, longitude, altitude] = origin.offset_by(avionics.home).to_wire();
    let [x, y, z] = ned(avionics.home);
    HOME_POSITION_DATA {
        latitude,
        longitude,
        altitude,
        x,
        y,
        z,
        q: [1.0, 0.0, 0.0, 0.0],
        time_usec: avionics.uptime_ms * 1000,
        ..Default::default()
    }
}

fn version(autopilot: Autopilot) -> AUTOPILOT_VERSION_DATA {
    use MavProtocolCapability as Can;
    // Major, minor, patch, and 255 for a release.
    let (release, encoding) = match autopilot {
        Autopilot::Px4 => (
            [1, 15, 0, 255],
            Can::MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_BYTEWISE,
        ),
        Autopilot::ArduPilot => (
            [4, 6, 0, 255],
            Can::MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_C_CAST,
        ),
    };
    AUTOPILOT_VERSION_DATA {
        capabilities: encoding
            | Can::MAV_PROTOCOL_CAPABILITY_MAVLINK2
            | Can::MAV_PROTOCOL_CAPABILITY_COMMAND_INT
            | Can::MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_LOCAL_NED,
        flight_sw_version: u32::from_be_bytes(release),
        flight_custom_version: *b"leo-sim\0",
        uid: 1,
        ..Default::default()
    }
}

fn landed_state(avionics: &Avionics) -> EXTENDED_SYS_STATE_DATA {
    let landed_state = match avionics.navigator.task {
        _ if avionics.navigator.is_landed() => MavLandedState::MAV_LANDED_STATE_ON_GROUND,
        Task::Takeoff { .. } => MavLandedState::MAV_LANDED_STATE_TAKEOFF,
        Task::Land => MavLandedState::MAV_LANDED_STATE_LANDING,
        _ => MavLandedState::MAV_LANDED_STATE_IN_AIR,
    };
    EXTENDED_SYS_STATE_DATA {
        landed_state,
        ..Default::default()
    }
}

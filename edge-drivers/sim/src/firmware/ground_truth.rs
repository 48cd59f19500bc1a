//! The true state, as each firmware's SITL build reports it when asked.

use glam::{DQuat, EulerRot};

use crate::{
    physics::TrueState,
    wire::{
        dialect::{HIL_STATE_QUATERNION_DATA, SIM_STATE_DATA},
        swap_frame, swap_yaw,
    },
};

/// With w first.
fn quaternion(state: &TrueState) -> [f32; 4] {
    let heading_rad = swap_yaw(state.yaw_rad);
    let turn = DQuat::from_euler(EulerRot::ZYX, heading_rad, state.pitch_rad, state.roll_rad);
    [turn.w, turn.x, turn.y, turn.z].map(|part| part as f32)
}

/// PX4 leaves the time stamp at zero.
pub(super) fn px4(state: &TrueState) -> HIL_STATE_QUATERNION_DATA {
    let [lat, lon, alt] = state.place.to_wire();
    let velocity_cm_s = swap_frame(state.velocity) * 100.0;
    let [vx, vy, vz] = velocity_cm_s.to_array().map(|cm_s| cm_s as i16);
    HIL_STATE_QUATERNION_DATA {
        attitude_quaternion: quaternion(state),
        lat,
        lon,
        alt,
        vx,
        vy,
        vz,
        ..Default::default()
    }
}

/// ArduPilot puts 10⁻⁷ degrees in the float fields too, where they lose up to a metre.
pub(super) fn ardupilot(state: &TrueState) -> SIM_STATE_DATA {
    let [lat_int, lon_int, _] = state.place.to_wire();
    let [q1, q2, q3, q4] = quaternion(state);
    let [vn, ve, vd] = swap_frame(state.velocity).as_vec3().to_array();
    SIM_STATE_DATA {
        q1,
        q2,
        q3,
        q4,
        roll: state.roll_rad as f32,
        pitch: state.pitch_rad as f32,
        yaw: swap_yaw(state.yaw_rad) as f32,
        lat: lat_int as f32,
        lon: lon_int as f32,
        alt: state.place.altitude_m as f32,
        vn,
        ve,
        vd,
        lat_int,
        lon_int,
        ..Default::default()
    }
}

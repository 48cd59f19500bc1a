//! Asks for the telemetry that the driver needs, again whenever it is not arriving.
//!
//! A reboot forgets the rates, and a ground station on the same link may set its own.

use std::time::Duration;

use leo_robot::RobotTime;
use mavlink::MessageData;
use mavlink::dialects::common::{
    ATTITUDE_DATA, EXTENDED_SYS_STATE_DATA, HEARTBEAT_DATA, HOME_POSITION_DATA,
    LOCAL_POSITION_NED_DATA, MavCmd, MavMessage, RC_CHANNELS_DATA, SERVO_OUTPUT_RAW_DATA,
    SYS_STATUS_DATA,
};

use crate::commands::Request;
use crate::firmware::Firmware;
use crate::vehicle::Vehicle;

const WINDOW: Duration = Duration::from_millis(500);
const WINDOWS_A_SECOND: u32 = 2;
/// A firmware that will not speed a stream up is asked again only this often.
const LONGEST_WAIT_WINDOWS: u32 = 16;

struct Stream {
    message_id: u32,
    rate_hz: u32,
    seen: u32,
    windows_lacking: u32,
}

impl Stream {
    fn new(message_id: u32, rate_hz: u32) -> Self {
        Self {
            message_id,
            rate_hz,
            seen: 0,
            windows_lacking: 0,
        }
    }
}

pub(crate) struct Streams {
    streams: Vec<Stream>,
    checked_at: Option<RobotTime>,
    windows_without_home: u32,
}

impl Streams {
    pub fn new(firmware: Firmware, with_servos: bool, with_rc: bool) -> Self {
        let wanted = [
            (LOCAL_POSITION_NED_DATA::ID, 20),
            (ATTITUDE_DATA::ID, 20),
            (EXTENDED_SYS_STATE_DATA::ID, 5),
            (SYS_STATUS_DATA::ID, 4),
        ];
        // The pilot's mode switch shows in nothing else. PX4 will not send them any faster.
        let heartbeats = (firmware == Firmware::ArduPilot).then_some((HEARTBEAT_DATA::ID, 10));
        let servos = with_servos.then_some((SERVO_OUTPUT_RAW_DATA::ID, 4));
        let rc = with_rc.then_some((RC_CHANNELS_DATA::ID, 10));
        Self {
            streams: wanted
                .into_iter()
                .chain(heartbeats)
                .chain(servos)
                .chain(rc)
                .map(|(message_id, rate_hz)| Stream::new(message_id, rate_hz))
                .collect(),
            checked_at: None,
            windows_without_home: 0,
        }
    }

    /// Adds a stream, unless it is wanted already.
    pub fn want(&mut self, message_id: u32, rate_hz: u32) {
        if self.streams.iter().all(|s| s.message_id != message_id) {
            self.streams.push(Stream::new(message_id, rate_hz));
        }
    }

    pub fn saw(&mut self, message_id: u32) {
        for stream in self
            .streams
            .iter_mut()
            .filter(|s| s.message_id == message_id)
        {
            stream.seen += 1;
        }
    }

    pub fn maintain(&mut self, now: RobotTime, vehicle: &Vehicle, outbox: &mut Vec<MavMessage>) {
        if self.checked_at.is_some_and(|at| now - at < WINDOW) {
            return;
        }
        let first = self.checked_at.replace(now).is_none();
        let mut ask = |request: Request| outbox.push(request.message(vehicle, 0));
        for stream in &mut self.streams {
            let lacking =
                first || std::mem::take(&mut stream.seen) * WINDOWS_A_SECOND * 2 < stream.rate_hz;
            if is_due(&mut stream.windows_lacking, lacking) {
                let interval_us = 1e6 / stream.rate_hz as f32;
                // PX4 reads the later parameters as integers, so they are zero and not NaN.
                let parameters = [
                    stream.message_id as f32,
                    interval_us,
                    0.0,
                    0.0,
                    0.0,
                    0.0,
                    0.0,
                ];
                ask(Request::new(
                    MavCmd::MAV_CMD_SET_MESSAGE_INTERVAL,
                    &parameters,
                    "send telemetry",
                ));
            }
        }
        if is_due(
            &mut self.windows_without_home,
            vehicle.estimate.wants_home(),
        ) {
            ask(Request::one_message(HOME_POSITION_DATA::ID));
        }
    }
}

/// Due in each of the first few windows of a lack, and rarely after that.
fn is_due(windows_lacking: &mut u32, lacking: bool) -> bool {
    *windows_lacking = if lacking { *windows_lacking + 1 } else { 0 };
    lacking
        && (*windows_lacking < LONGEST_WAIT_WINDOWS
            || windows_lacking.is_multiple_of(LONGEST_WAIT_WINDOWS))
}

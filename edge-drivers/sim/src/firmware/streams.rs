//! Which telemetry is sent, and when.

use crate::{Autopilot, TICK_MS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Message {
    Heartbeat,
    SystemStatus,
    Gps,
    Attitude,
    LocalPosition,
    GlobalPosition,
    ServoOutputs,
    Origin,
    SimState,
    HilState,
    Battery,
    Version,
    EkfStatus,
    Home,
    LandedState,
}

struct Row {
    message: Message,
    id: u32,
    /// PX4's rates are those of a telemetry radio, not of its fast on-board profile.
    px4_interval_ms: Option<u64>,
    /// ArduPilot's group for REQUEST_DATA_STREAM.
    group: Option<u8>,
}

const fn row(message: Message, id: u32, px4_interval_ms: Option<u64>, group: Option<u8>) -> Row {
    Row {
        message,
        id,
        px4_interval_ms,
        group,
    }
}

/// In the order of [`Message`].
const TABLE: [Row; 15] = [
    row(Message::Heartbeat, 0, Some(1000), None),
    row(Message::SystemStatus, 1, Some(1000), Some(2)),
    row(Message::Gps, 24, Some(1000), Some(2)),
    row(Message::Attitude, 30, Some(66), Some(10)),
    row(Message::LocalPosition, 32, Some(1000), Some(6)),
    row(Message::GlobalPosition, 33, Some(200), Some(6)),
    row(Message::ServoOutputs, 36, Some(1000), Some(3)),
    row(Message::Origin, 49, None, None),
    row(Message::SimState, 108, None, None),
    row(Message::HilState, 115, None, None),
    row(Message::Battery, 147, Some(2000), Some(12)),
    row(Message::Version, 148, None, None),
    row(Message::EkfStatus, 193, None, Some(12)),
    row(Message::Home, 242, Some(2000), None),
    row(Message::LandedState, 245, Some(1000), None),
];
const ALL_GROUPS: u8 = 0;

impl Message {
    pub fn with_id(id: f64, autopilot: Autopilot) -> Option<Self> {
        let found = TABLE.iter().find(|row| f64::from(row.id) == id.round());
        found
            .map(|row| row.message)
            .filter(|message| match message {
                Self::EkfStatus | Self::SimState => autopilot == Autopilot::ArduPilot,
                Self::HilState => autopilot == Autopilot::Px4,
                _ => true,
            })
    }
}

#[derive(Clone, Copy)]
struct Stream {
    default_interval_ms: Option<u64>,
    interval_ms: Option<u64>,
    due_ms: u64,
}

pub(super) struct Streams {
    streams: [Stream; TABLE.len()],
    /// One bit per row.
    wanted_once: u16,
}

impl Streams {
    pub fn new(autopilot: Autopilot) -> Self {
        let stream = |row: &Row| {
            let unasked = autopilot == Autopilot::Px4 || row.message == Message::Heartbeat;
            let interval_ms = row.px4_interval_ms.filter(|_| unasked);
            Stream {
                default_interval_ms: interval_ms,
                interval_ms,
                due_ms: 0,
            }
        };
        Self {
            streams: TABLE.each_ref().map(stream),
            wanted_once: 0,
        }
    }

    pub fn send_once(&mut self, message: Message) {
        self.wanted_once |= 1 << message as usize;
    }

    /// Negative stops the stream, and zero restores its default.
    pub fn set_interval(&mut self, message: Message, interval_us: f64) {
        let stream = &mut self.streams[message as usize];
        stream.due_ms = 0;
        stream.interval_ms = if interval_us > 0.0 {
            Some(((interval_us / 1000.0) as u64).clamp(TICK_MS, 60_000))
        } else if interval_us < 0.0 {
            None
        } else {
            stream.default_interval_ms
        };
    }

    pub fn set_group_rate(&mut self, group: u8, rate_hz: u16) {
        let interval_us = match rate_hz {
            0 => -1.0,
            _ => 1e6 / f64::from(rate_hz),
        };
        for row in &TABLE {
            if row
                .group
                .is_some_and(|own| own == group || group == ALL_GROUPS)
            {
                self.set_interval(row.message, interval_us);
            }
        }
    }

    pub fn take_due(&mut self, now_ms: u64) -> impl Iterator<Item = Message> + use<> {
        let mut due = std::mem::take(&mut self.wanted_once);
        for (index, stream) in self.streams.iter_mut().enumerate() {
            if let Some(interval_ms) = stream.interval_ms
                && stream.due_ms <= now_ms
            {
                due |= 1 << index;
                // Counting from the due time keeps a rate that does not divide the tick.
                let on_time = now_ms - stream.due_ms < TICK_MS;
                stream.due_ms = if on_time { stream.due_ms } else { now_ms } + interval_ms;
            }
        }
        std::iter::from_fn(move || {
            let row = TABLE.get(due.trailing_zeros() as usize)?;
            due &= due - 1;
            Some(row.message)
        })
    }
}

//! The transmitter's switch that starts a mission.

use std::time::Duration;

use leo_robot::RobotTime;
use mavlink::dialects::common::{MavMessage, MavSysStatusSensor, RC_CHANNELS_DATA};

const READING_LIFETIME: Duration = Duration::from_secs(1);
/// After any trouble there is no reading for this long, so that nobody can miss the gap.
const DISTRUST_FOR: Duration = Duration::from_millis(1500);

pub(crate) struct GoSwitch {
    /// Counts from 1, as on the transmitter.
    channel: u8,
    reading: Option<(RobotTime, bool)>,
    distrusted_until: RobotTime,
}

impl GoSwitch {
    pub fn new(channel: u8) -> Self {
        Self {
            channel,
            reading: None,
            distrusted_until: RobotTime::ZERO,
        }
    }

    pub fn is_on(&self, now: RobotTime) -> Option<bool> {
        let (read_at, on) = self.reading?;
        (now - read_at <= READING_LIFETIME).then_some(on)
    }

    pub fn on_message(&mut self, now: RobotTime, message: &MavMessage) {
        match message {
            // A receiver that has lost its transmitter may go on sending old or preset values.
            MavMessage::SYS_STATUS(status) => {
                let receiver = MavSysStatusSensor::MAV_SYS_STATUS_SENSOR_RC_RECEIVER;
                if status.onboard_control_sensors_present.contains(receiver)
                    && !status.onboard_control_sensors_health.contains(receiver)
                {
                    self.distrust(now);
                }
            }
            MavMessage::RC_CHANNELS(channels) => self.read(now, channels),
            _ => {}
        }
    }

    pub fn distrust(&mut self, now: RobotTime) {
        self.reading = None;
        self.distrusted_until = now + DISTRUST_FOR;
    }

    fn read(&mut self, now: RobotTime, channels: &RC_CHANNELS_DATA) {
        let before = self.is_on(now);
        if self.reading.is_some() && before.is_none() {
            self.distrust(now);
        }
        let on = match pulse_width_us(channels, self.channel) {
            Some(800..1300) => Some(false),
            // A switch passes through the middle, but a receiver may also idle there.
            Some(1300..=1700) => before,
            Some(1701..=2200) => Some(true),
            _ => return self.distrust(now),
        };
        if now >= self.distrusted_until {
            self.reading = on.map(|on| (now, on));
        }
    }
}

#[rustfmt::skip]
fn pulse_width_us(c: &RC_CHANNELS_DATA, channel: u8) -> Option<u16> {
    let all = [
        c.chan1_raw, c.chan2_raw, c.chan3_raw, c.chan4_raw, c.chan5_raw, c.chan6_raw,
        c.chan7_raw, c.chan8_raw, c.chan9_raw, c.chan10_raw, c.chan11_raw, c.chan12_raw,
        c.chan13_raw, c.chan14_raw, c.chan15_raw, c.chan16_raw, c.chan17_raw, c.chan18_raw,
    ];
    let index = usize::from(channel).checked_sub(1)?;
    all.get(index).copied().filter(|_| channel <= c.chancount)
}

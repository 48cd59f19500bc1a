//! What a robot's config says about its autopilot.

use serde::{Deserialize, Serialize};

use crate::Payload;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DriverOptions {
    /// Picks one vehicle on a shared link. Without it, a second vehicle is an error.
    pub system_id: Option<u8>,
    pub waive_failsafe_check: bool,
    pub waive_battery_check: bool,
    pub payload: Option<Payload>,
    /// The transmitter's channel, from 1, whose switch is the go signal.
    pub go_channel: Option<u8>,
}

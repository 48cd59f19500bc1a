//! A battery that drains faster while the robot moves.

use crate::TICK_S;

const LASTS_MOVING_S: f64 = 2.0 * 3600.0;
const LASTS_AT_REST_S: f64 = 6.0 * 3600.0;

pub(crate) struct Battery {
    pub percent: f64,
    pub is_monitored: bool,
}

impl Battery {
    pub const FULL: Self = Self {
        percent: 100.0,
        is_monitored: true,
    };

    pub fn drain(&mut self, is_moving: bool) {
        let lasts_s = match is_moving {
            true => LASTS_MOVING_S,
            false => LASTS_AT_REST_S,
        };
        self.percent = (self.percent - 100.0 * TICK_S / lasts_s).max(0.0);
    }
}

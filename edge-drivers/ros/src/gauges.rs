//! The battery, and the signal that another system gives to go.

use std::time::Duration;

use leo_robot::RobotTime;
use leo_ros_bridge::Bridge;
use leo_ros_msgs::sensor_msgs::BatteryState;
use leo_ros_msgs::std_msgs::Bool;
use leo_ros_msgs::unitree_go::LowState;

use crate::wire::Feed;
use crate::{Drive, RosConfig, RosError};

/// An iRobot Create reports every 5 s.
const BATTERY_LIFETIME: Duration = Duration::from_secs(15);
const GO_LIFETIME: Duration = Duration::from_secs(2);
/// No share of a full charge is this large.
const SURELY_PERCENT: f32 = 1.5;

pub(crate) struct Gauges {
    battery: Option<Feed<BatteryState>>,
    /// A TurtleBot3 sends 0 to 100, where the message asks for 0 to 1.
    counts_in_percent: bool,
    has_had_charge: bool,
    reported_percent: Option<f64>,
    /// A Go2 tells its charge only here.
    low_state: Option<Feed<LowState>>,
    go2_percent: Option<f64>,
    go: Option<Feed<Bool>>,
    pub go_signal: Option<bool>,
}

impl Gauges {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        let battery = config.battery_topic.or("battery_state");
        let go = config.go_topic.as_deref();
        let low_state = (config.drive == Drive::Go2 && battery.is_some())
            .then(|| Feed::bare(bridge, &config.go2.low_state_topic, 1));
        Ok(Self {
            battery: battery
                .map(|topic| Feed::open(bridge, topic, 1))
                .transpose()?,
            counts_in_percent: false,
            has_had_charge: false,
            reported_percent: None,
            low_state: low_state.transpose()?,
            go2_percent: None,
            go: go.map(|topic| Feed::open(bridge, topic, 1)).transpose()?,
            go_signal: None,
        })
    }

    pub fn poll(&mut self, now: RobotTime) {
        if let Some(feed) = &mut self.battery {
            let state = feed.drain(now).pop();
            if !feed.was_heard_within(now, BATTERY_LIFETIME) {
                self.reported_percent = None;
            }
            if let Some(state) = state {
                self.reported_percent = self.percent(&state);
            }
        }
        if let Some(feed) = &mut self.low_state {
            let percent = feed
                .drain(now)
                .pop()
                .map(|state| f64::from(state.bms_state.soc.min(100)));
            let is_current = feed.was_heard_within(now, BATTERY_LIFETIME);
            self.go2_percent = percent.or(self.go2_percent).filter(|_| is_current);
        }
        if let Some(feed) = &mut self.go {
            let signal = feed.drain(now).pop().map(|go| go.data);
            let is_current = feed.was_heard_within(now, GO_LIFETIME);
            self.go_signal = signal.or(self.go_signal).filter(|_| is_current);
        }
    }

    fn percent(&mut self, state: &BatteryState) -> Option<f64> {
        self.counts_in_percent |= state.percentage > SURELY_PERCENT;
        let percent = match state.percentage {
            share if share.is_nan() => 100.0 * state.charge / state.capacity,
            percent if self.counts_in_percent => percent,
            share => 100.0 * share,
        };
        // A driver that measures only the voltage leaves zero here.
        self.has_had_charge |= percent > 0.0;
        (self.has_had_charge && percent.is_finite() && percent >= 0.0)
            .then(|| f64::from(percent.min(100.0)))
    }

    pub fn battery_percent(&self) -> Option<f64> {
        self.reported_percent.or(self.go2_percent)
    }

    pub fn heard_at(&self) -> Option<RobotTime> {
        self.battery.as_ref()?.heard_at
    }
}

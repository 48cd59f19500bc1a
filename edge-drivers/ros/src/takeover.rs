//! Notices a person taking the robot: by a joystick, a teleop topic, a remote or an emergency stop.

use std::time::Duration;

use leo_robot::RobotTime;
use leo_ros_bridge::Bridge;
use leo_ros_msgs::geometry_msgs::{Twist, TwistStamped};
use leo_ros_msgs::sensor_msgs::Joy;
use leo_ros_msgs::std_msgs::Bool;
use leo_ros_msgs::unitree_go::WirelessController;
use leo_ros_msgs::{Message, decode};

use crate::config::Drive;
use crate::wire::Feed;
use crate::{RosConfig, RosError};

/// Deep enough that a short press between two polls is not lost.
const QUEUE: usize = 256;
/// Sticks at rest wander by less.
const DEFLECTION: f32 = 0.2;
/// A device that falls silent for this long has been let go of, or has lost its link.
const HAND_LINGERS: Duration = Duration::from_secs(1);

/// One device in a person's hand.
struct Hand<M> {
    feed: Feed<M>,
    mode: &'static str,
    is_active: bool,
}

impl<M: Message> Hand<M> {
    fn new(
        feed: Option<Result<Feed<M>, RosError>>,
        mode: &'static str,
    ) -> Result<Option<Self>, RosError> {
        Ok(feed.transpose()?.map(|feed| Self {
            feed,
            mode,
            is_active: false,
        }))
    }

    /// Its mode, if it is in use or has been since the last poll.
    fn poll(&mut self, now: RobotTime, is_active: impl Fn(&[u8]) -> bool) -> Option<&'static str> {
        let mut was_active = false;
        for bytes in self.feed.drain_bytes(now) {
            self.is_active = is_active(&bytes);
            was_active |= self.is_active;
        }
        self.is_active &= self.feed.was_heard_within(now, HAND_LINGERS);
        (was_active || self.is_active).then_some(self.mode)
    }
}

pub(crate) struct Takeover {
    joy: Option<Hand<Joy>>,
    joy_axes: Vec<usize>,
    deadman_button: Option<usize>,
    teleop: Option<Hand<Twist>>,
    remote: Option<Hand<WirelessController>>,
    estop: Option<Feed<Bool>>,
    /// The file names it, so the robot must not move without it.
    estop_is_required: bool,
    pub estop_is_on: bool,
    /// It may have been pressed before we came.
    pub awaits_estop: bool,
    /// What is being done right now.
    cause: Option<&'static str>,
    /// What has the robot, until it is handed back.
    pub by: Option<&'static str>,
    pub fault: Option<&'static str>,
}

impl Takeover {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        let joy = config
            .joy_topic
            .or("joy")
            .map(|topic| Feed::open(bridge, topic, QUEUE));
        let teleop = config
            .teleop_topic
            .as_ref()
            .map(|topic| Feed::open(bridge, topic, QUEUE));
        let remote = (config.drive == Drive::Go2)
            .then(|| Feed::bare(bridge, &config.go2.remote_topic, QUEUE));
        let estop = config.estop_topic.or("e_stop");
        Ok(Self {
            joy: Hand::new(joy, "joystick")?,
            joy_axes: config.joy_axes.iter().map(|axis| axis.0).collect(),
            deadman_button: config.deadman_button.map(|button| button.0),
            teleop: Hand::new(teleop, "teleop")?,
            remote: Hand::new(remote, "remote control")?,
            estop: (estop.map(|topic| Feed::latched(bridge, topic))).transpose()?,
            estop_is_required: config.estop_topic.is_named(),
            estop_is_on: false,
            awaits_estop: false,
            cause: None,
            by: None,
            fault: None,
        })
    }

    /// Whether the robot has been taken just now.
    pub fn poll(&mut self, now: RobotTime) -> bool {
        let is_deflected = |axis: &f32| axis.abs() > DEFLECTION;
        let is_steering = |joy: Joy| match self.deadman_button {
            Some(button) => joy.buttons.get(button).is_some_and(|&state| state != 0),
            None => {
                (self.joy_axes.iter()).any(|&axis| joy.axes.get(axis).is_some_and(is_deflected))
            }
        };
        let joy = (self.joy.as_mut())
            .and_then(|joy| joy.poll(now, |bytes| decode(bytes).is_ok_and(is_steering)));
        let teleop = (self.teleop.as_mut()).and_then(|teleop| teleop.poll(now, asks_for_motion));
        let is_pressed =
            |WirelessController {
                 lx,
                 ly,
                 rx,
                 ry,
                 keys,
             }| { keys != 0 || [lx, ly, rx, ry].iter().any(is_deflected) };
        let remote = (self.remote.as_mut())
            .and_then(|remote| remote.poll(now, |bytes| decode(bytes).is_ok_and(is_pressed)));
        let estop = self.poll_estop(now).then_some("emergency stop");

        self.cause = estop.or(joy).or(teleop).or(remote);
        let is_new = self.by.is_none() && self.cause.is_some();
        self.by = self.cause.or(self.by);
        is_new
    }

    /// Whether it is on, or has been since the last poll.
    fn poll_estop(&mut self, now: RobotTime) -> bool {
        let Some(feed) = &mut self.estop else {
            return false;
        };
        let states = feed.drain(now);
        self.estop_is_on = states.last().map_or(self.estop_is_on, |state| state.data);
        self.fault = (self.estop_is_required)
            .then(|| feed.why_unpublished(now, "the emergency stop"))
            .flatten();
        self.awaits_estop = feed.awaits_history();
        if self.awaits_estop {
            self.fault = Some("the emergency stop's state has not arrived yet");
        }
        self.estop_is_on || states.iter().any(|state| state.data)
    }

    pub fn heard_at(&self) -> Option<RobotTime> {
        self.estop.as_ref()?.heard_at
    }

    pub fn hand_back(&mut self) {
        self.by = self.cause;
    }
}

/// Either kind of twist. One with a header is always the longer.
fn asks_for_motion(bytes: &[u8]) -> bool {
    let twist = decode::<TwistStamped>(bytes).map(|stamped| stamped.twist);
    (twist.or_else(|_| decode::<Twist>(bytes))).is_ok_and(|twist| twist != Twist::default())
}

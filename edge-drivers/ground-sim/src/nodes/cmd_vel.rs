//! A base that is driven by `/cmd_vel`, with the rules of Jazzy's diff_drive_controller.

use leo_ros_msgs::geometry_msgs::{self, TwistStamped};
use leo_sim::TwistKind;

use super::Now;
use crate::{
    graph::{Graph, Inlet},
    physics::Twist,
};

const TOPIC: &str = "/cmd_vel";

/// The velocity that the base was last given, and how long that holds.
pub(crate) struct Setpoint {
    pub twist: Twist,
    stamp_s: f64,
    holds_s: f64,
}

impl Setpoint {
    pub fn holding_for(holds_s: f64) -> Self {
        Self {
            twist: Twist::ZERO,
            stamp_s: 0.0,
            holds_s,
        }
    }

    /// Disregards a command that has already expired, or is not a number.
    pub fn offer(&mut self, twist: Twist, stamp_s: f64, now: Now) {
        if twist.is_finite() && now.seconds() - stamp_s < self.holds_s {
            (self.twist, self.stamp_s) = (twist, stamp_s);
        }
    }

    pub fn in_force(&self, now: Now) -> Twist {
        match now.seconds() - self.stamp_s > self.holds_s {
            true => Twist::ZERO,
            false => self.twist,
        }
    }
}

pub(crate) enum CmdVel {
    Stamped(Inlet<TwistStamped>),
    Plain(Inlet<geometry_msgs::Twist>),
}

impl CmdVel {
    pub const TIMEOUT_S: f64 = 0.5;

    pub fn new(graph: &Graph, kind: TwistKind) -> zenoh::Result<Self> {
        Ok(match kind {
            TwistKind::Stamped => Self::Stamped(graph.inlet(TOPIC)?),
            TwistKind::Plain => Self::Plain(graph.inlet(TOPIC)?),
        })
    }

    /// Returns how many commands came.
    pub fn listen(&self, now: Now, setpoint: &mut Setpoint) -> u64 {
        let commands: Vec<_> = match self {
            Self::Stamped(inlet) => {
                let dated = |m: TwistStamped| (m.twist, now.seconds_at(m.header.stamp));
                inlet.take().into_iter().map(dated).collect()
            }
            Self::Plain(inlet) => {
                let dated = |twist| (twist, now.seconds());
                inlet.take().into_iter().map(dated).collect()
            }
        };
        for (geometry_msgs::Twist { linear, angular }, stamp_s) in &commands {
            setpoint.offer(Twist::new(linear.x, linear.y, angular.z), *stamp_s, now);
        }
        commands.len() as u64
    }
}

//! A base that takes `cmd_vel`: any car, and most quadrupeds.

use std::time::Duration;

use leo_robot::ground::{Posture, Velocity};
use leo_robot::{Progress, RobotTime};
use leo_ros_bridge::Bridge;
use leo_ros_msgs::Message;
use leo_ros_msgs::geometry_msgs::{Twist, TwistStamped, Vector3};
use leo_ros_msgs::std_msgs::{Empty, Header};

use crate::estimate::Estimate;
use crate::wire::Outlet;
use crate::{RosConfig, RosError};

/// Nothing reports a posture here, so a change is given this long.
const POSTURE_CHANGE: Duration = Duration::from_secs(4);

pub(crate) struct TwistBase {
    pub cmd_vel: Outlet,
    /// To stand, and to lie down.
    postures: Option<[Outlet; 2]>,
    /// The last that we asked for, and when.
    asked: Option<(Posture, RobotTime)>,
    sidesteps: bool,
}

impl TwistBase {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        let open = |topic: &str| Outlet::open(bridge, topic, &[Empty::TYPE]);
        let postures = match (&config.stand_topic, &config.lie_topic) {
            (Some(stand), Some(lie)) => Some([open(stand)?, open(lie)?]),
            _ => None,
        };
        Ok(Self {
            cmd_vel: Outlet::open(
                bridge,
                &config.cmd_vel_topic,
                &[TwistStamped::TYPE, Twist::TYPE],
            )?,
            postures,
            asked: None,
            sidesteps: config.sidesteps(),
        })
    }

    pub fn poll(&mut self, now: RobotTime) {
        self.cmd_vel.poll(now);
        self.postures
            .iter_mut()
            .flatten()
            .for_each(|outlet| outlet.poll(now));
    }

    pub fn drive(&mut self, now: RobotTime, velocity: Velocity, estimate: &Estimate) -> Progress {
        let is_down = self
            .posture(now)
            .is_some_and(|posture| posture != Posture::Standing);
        if is_down && velocity != Velocity::default() {
            return Progress::Failed("the dog is not standing.".into());
        }
        let twist = Twist {
            linear: Vector3 {
                x: velocity.forward_m_s,
                y: if self.sidesteps {
                    velocity.left_m_s
                } else {
                    0.0
                },
                z: 0.0,
            },
            angular: Vector3 {
                z: velocity.yaw_deg_s.to_radians(),
                ..Vector3::default()
            },
        };
        if self.cmd_vel.wanted_type == Some(TwistStamped::TYPE) {
            let header = Header {
                stamp: estimate.stamp(now),
                frame_id: estimate.base_frame.clone(),
            };
            self.cmd_vel.send(&TwistStamped { header, twist })
        } else {
            self.cmd_vel.send(&twist)
        }
    }

    pub fn assume(&mut self, now: RobotTime, posture: Posture) -> Progress {
        let Some([stand, lie]) = &self.postures else {
            return match posture {
                Posture::Standing => Progress::Acknowledged,
                _ => Progress::Failed(
                    "this robot has no `stand_topic` and `lie_topic` under [ros]".into(),
                ),
            };
        };
        if self.asked.is_none_or(|(asked, _)| asked != posture) {
            let outlet = if posture == Posture::Standing {
                stand
            } else {
                lie
            };
            if let failure @ Progress::Failed(_) = outlet.send(&Empty::default()) {
                return failure;
            }
            self.asked = Some((posture, now));
        }
        match self.posture(now) == Some(posture) {
            true => Progress::Acknowledged,
            false => Progress::Working,
        }
    }

    /// Unknown until we have asked for one.
    pub fn posture(&self, now: RobotTime) -> Option<Posture> {
        self.asked.map(
            |(posture, at)| match now.saturating_sub(at) < POSTURE_CHANGE {
                true => Posture::Between,
                false => posture,
            },
        )
    }

    /// Someone else has had the robot.
    pub fn forget(&mut self) {
        self.asked = None;
    }
}

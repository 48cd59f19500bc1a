//! The ways in which a base takes a velocity.

mod go2;
mod twist;

use leo_robot::ground::{Posture, Velocity};
use leo_robot::{Progress, RobotTime};
use leo_ros_bridge::Bridge;

use crate::config::Drive;
use crate::estimate::Estimate;
use crate::wire::Outlet;
use crate::{Notices, RosConfig, RosError};
use go2::Go2;
use twist::TwistBase;

pub(crate) enum Base {
    Twist(Box<TwistBase>),
    Go2(Box<Go2>),
}

impl Base {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        Ok(match config.drive {
            Drive::CmdVel | Drive::Nav2 => Self::Twist(TwistBase::open(bridge, config)?.into()),
            Drive::Go2 => Self::Go2(Go2::open(bridge, config)?.into()),
        })
    }

    pub fn poll(&mut self, now: RobotTime, estimate: &Estimate, notices: &mut Notices) {
        match self {
            Self::Twist(base) => base.poll(now),
            Self::Go2(dog) => dog.poll(now, estimate, notices),
        }
    }

    pub fn outlet(&self) -> &Outlet {
        match self {
            Self::Twist(base) => &base.cmd_vel,
            Self::Go2(dog) => &dog.requests,
        }
    }

    pub fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Twist(base) => base.cmd_vel.fault,
            Self::Go2(dog) => dog.fault,
        }
    }

    pub fn posture(&self, now: RobotTime) -> Option<Posture> {
        match self {
            Self::Twist(base) => base.posture(now),
            Self::Go2(dog) => dog.posture(now),
        }
    }

    pub fn drive(&mut self, now: RobotTime, velocity: Velocity, estimate: &Estimate) -> Progress {
        match self {
            Self::Twist(base) => base.drive(now, velocity, estimate),
            Self::Go2(dog) => dog.drive(now, velocity),
        }
    }

    /// Sends one zero, whatever went before.
    pub fn halt(&mut self, now: RobotTime, estimate: &Estimate) {
        match self {
            Self::Twist(base) => base.drive(now, Velocity::default(), estimate),
            Self::Go2(dog) => dog.halt(now),
        };
    }

    pub fn assume(&mut self, now: RobotTime, posture: Posture) -> Progress {
        match self {
            Self::Twist(base) => base.assume(now, posture),
            Self::Go2(dog) => dog.assume(now, posture),
        }
    }

    pub fn rest(&mut self) {
        if let Self::Go2(dog) = self {
            dog.rest();
        }
    }

    /// Someone else has had the robot, and may have left it in any posture.
    pub fn forget(&mut self) {
        match self {
            Self::Twist(base) => base.forget(),
            Self::Go2(dog) => dog.forget(),
        }
    }
}

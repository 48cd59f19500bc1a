//! What a tool may ask of the robot, and how it ends.

use std::time::Duration;

use leo_arm::ArmStep;

use crate::{Body, GeoOrigin, Pose};

/// A proposal. Nothing moves until the gate has cleared it.
#[derive(Clone, Debug, PartialEq)]
pub enum Motion {
    /// Straight legs through each pose. From below the floor, it begins with a vertical climb.
    Route(Vec<Pose>),
    /// A ground robot's way to a pose, which is planned, and planned again, around what it sees.
    Navigate(Pose),
    Land,
    /// To the origin, around whatever is in the way. An aircraft lands there.
    ReturnHome,
    ReleasePayload,
    Stand,
    LieDown,
    Arm {
        /// For the operator who approves it, such as "pick up bottle-1".
        purpose: String,
        steps: Vec<ArmStep>,
    },
    /// Turn slowly, fall silent, and see whether the base stops by itself.
    CheckWatchdog,
    Wait(Duration),
}

/// Where the next motion starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Situation {
    pub body: Body,
    /// The point being held rather than the noisy estimate, so that relative moves do not drift.
    pub pose: Pose,
    pub airborne: bool,
    pub geo_origin: Option<GeoOrigin>,
}

impl Situation {
    /// Where `motion` would leave the robot.
    pub fn after(self, motion: &Motion) -> Self {
        let (pose, airborne) = match motion {
            Motion::Route(route) => (
                route.last().copied().unwrap_or(self.pose),
                self.body.flies(),
            ),
            Motion::Navigate(goal) => (*goal, false),
            Motion::Land if self.airborne => (self.pose.at_height(0.0), false),
            Motion::ReturnHome => (self.pose.at(glam::DVec3::ZERO), false),
            _ => return self,
        };
        Self {
            pose,
            airborne,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// Telemetry shows the effect.
    Confirmed,
    /// The robot accepted the command, and has no sensor that could show the effect.
    Acknowledged,
    /// A dry run: the gate cleared it and nothing was sent.
    Rehearsed,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// It never began.
    #[error("Refused: {0}")]
    Refused(String),
    /// The operator stopped or spoke. `remaining` would finish the job.
    #[error("Interrupted by the operator.")]
    Interrupted { remaining: Option<Motion> },
    /// Something came into the way, or was seen to be there.
    #[error("Stopped short: {0}")]
    Blocked(String),
    /// A ground robot found no path, and stands where it learned that.
    #[error("Failed: {0}")]
    NoWay(String),
    #[error("Failed: {0}")]
    Aborted(String),
}

impl Failure {
    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Refused(why) | Self::Blocked(why) | Self::NoWay(why) | Self::Aborted(why) => why,
            Self::Interrupted { .. } => "it was interrupted.",
        }
    }
}

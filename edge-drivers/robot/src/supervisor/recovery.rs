//! Brings the aircraft down, for a failsafe or on exit, by the best way that still works.

use glam::DVec3;

use super::passage::Passage;
use super::{Job, Supervisor};
use crate::failsafe::Response;
use crate::gate::Flight;
use crate::{Driver, Motion, Pose, Situation};

const BLIND_DRIFT_M: f64 = 1.0;
/// From the last fix until the aircraft has been told to brake, and has.
const BLIND_BRAKING_S: f64 = 1.2;

/// In the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recovery {
    WayHome,
    LandOnClearGround,
    AutopilotReturn,
    LandAnywhere,
}

impl Recovery {
    pub fn heeds_obstacles(self) -> bool {
        matches!(self, Self::WayHome | Self::LandOnClearGround)
    }
}

impl<D: Driver> Supervisor<D> {
    /// Starts on `response`, unless something as good is under way.
    pub(super) fn recover(&mut self, response: Response) {
        if self.command.is_none() {
            return;
        }
        let can_steer = self.telemetry.airborne && self.telemetry.fresh_fix(self.now).is_some();
        let is_landing = self.is_landing();
        match (&self.job, response) {
            // The only tasks that run under a failsafe are those that bring the aircraft down.
            (Some(Job::Task(_) | Job::Recovery(Recovery::LandAnywhere)), _) => {}
            (_, Response::Land) if !can_steer => self.start(Recovery::LandAnywhere),
            (Some(Job::Recovery(Recovery::LandOnClearGround)), _) => {}
            (Some(Job::Recovery(Recovery::WayHome)), _) if is_landing => {}
            (_, Response::Land) => self.start(Recovery::LandOnClearGround),
            (Some(Job::Recovery(_)), _) => {}
            _ if !self.telemetry.airborne || is_landing => self.start(Recovery::LandAnywhere),
            _ => self.start(Recovery::WayHome),
        }
    }

    /// Holds instead of flying on. A landing is left to finish.
    pub(super) fn suspend_recovery(&mut self) {
        if matches!(self.job, Some(Job::Recovery(_))) && !self.is_landing() {
            self.halt();
        }
    }

    pub(super) fn escalate(&mut self, failed: Recovery, reason: &str) {
        if !self.flies() {
            return self.give_up_return(reason);
        }
        let must_land = self
            .failsafes
            .ruling()
            .is_some_and(|f| f.rule.response == Response::Land);
        let (next, plan) = match failed {
            Recovery::WayHome | Recovery::LandOnClearGround if !must_land && !self.is_landing() => {
                (
                    Recovery::AutopilotReturn,
                    "Handing over to the autopilot's own return.",
                )
            }
            _ => (Recovery::LandAnywhere, "Landing here."),
        };
        self.notify(format!(
            "The aircraft is not coming down as planned: {reason} {plan}"
        ));
        self.start(next);
    }

    /// Lands at once, if everywhere that the aircraft may have got to since its last fix is clear.
    pub(super) fn blind_landing(&self, last_known: Option<Situation>) -> Result<Flight, String> {
        let Some((from, fix)) = last_known.zip(self.telemetry.fix) else {
            return Ok(self.gate.emergency_landing(Pose::default()));
        };
        let drift_m = BLIND_DRIFT_M + fix.velocity_m_s.length() * BLIND_BRAKING_S;
        for side in [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::NEG_X, DVec3::NEG_Y] {
            let pose = from.pose.at(fix.pose.position + side * drift_m);
            self.gate
                .clear(Situation { pose, ..from }, &Motion::Land)
                .map_err(|reason| {
                    format!(
                        "{}, and the aircraft may be where {reason}",
                        self.telemetry.missing_estimate
                    )
                })?;
        }
        Ok(self.gate.emergency_landing(from.pose))
    }

    fn start(&mut self, recovery: Recovery) {
        let from = self.situation();
        let last_known = from.map(|from| from.pose).unwrap_or_default();
        let from = from.ok_or_else(|| format!("{}.", self.telemetry.missing_estimate));
        let cleared = match recovery {
            Recovery::WayHome => from.and_then(|from| self.gate.clear(from, &Motion::ReturnHome)),
            Recovery::LandOnClearGround => from.and_then(|from| self.gate.nearest_landing(from)),
            Recovery::AutopilotReturn => Ok(self.gate.autopilot_return(last_known)),
            Recovery::LandAnywhere => Ok(self.gate.emergency_landing(last_known)),
        };
        match cleared {
            Ok(flight) => self.carry_out(Passage::Flight(flight), Some(Job::Recovery(recovery))),
            Err(_) if recovery == Recovery::WayHome => {
                self.notify(
                    "There is no clear way home. Landing on the nearest clear ground.".into(),
                );
                self.start(Recovery::LandOnClearGround);
            }
            Err(reason) => self.escalate(recovery, &reason),
        }
    }
}

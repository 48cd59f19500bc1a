//! Fires the failsafes, and does what they call for.

use super::{Job, Report, Supervisor};
use crate::failsafe::{Failsafe, Reset, Response, Trigger};
use crate::{Driver, Motion};

impl<D: Driver> Supervisor<D> {
    /// Returns the response in force.
    pub(super) fn apply_failsafes(&mut self) -> Response {
        let mut causes = std::mem::take(&mut self.raised);
        causes.extend(
            self.stale_camera()
                .map(|cause| (Trigger::CameraStale, cause)),
        );
        // A ground robot with no work is being told to stand still, which answers every cause.
        let is_at_risk = self.flies() || self.job.is_some();
        match self.command.as_mut().filter(|_| is_at_risk) {
            Some((_, watch)) => {
                causes.extend(watch.causes(self.now, &self.telemetry, &self.gate));
                if !self.ground_link_up {
                    causes.push((
                        Trigger::GroundLinkLost,
                        "the operator's link is lost".into(),
                    ));
                }
            }
            None => causes.retain(|(trigger, _)| *trigger == Trigger::NoProgress && !is_at_risk),
        }
        // Lying down, or putting a load down, is the right use of the last of a battery.
        if matches!(
            self.job,
            Some(Job::Task(
                Motion::Arm { .. } | Motion::LieDown | Motion::Stand
            ))
        ) {
            causes.retain(|(trigger, _)| {
                !matches!(trigger, Trigger::BatteryLow | Trigger::BatteryCritical)
            });
        }
        for failsafe in self.failsafes.update(causes, self.command.is_none()) {
            self.fire(&failsafe);
        }
        let response = self
            .failsafes
            .ruling()
            .map(|f| f.rule.response)
            .unwrap_or_default();
        match response {
            _ if !self.flies() => {}
            Response::FallSilent => self.suspend_recovery(),
            Response::Return | Response::Land => self.recover(response),
            _ if self.exiting && !self.stopped => self.recover(Response::Return),
            Response::Hold | Response::CarryOn => self.suspend_recovery(),
        }
        response
    }

    fn fire(&mut self, failsafe: &Failsafe) {
        let rule = failsafe.rule;
        let ruling = self
            .failsafes
            .ruling()
            .map_or(rule.response, |f| f.rule.response);
        let text = format!("{}. {}", failsafe.cause, ruling.describe());
        self.reports.push_back(Report::Safety {
            text: format!("Failsafe: {text}"),
            failsafe: Some(rule.name),
        });
        if rule.response == Response::CarryOn {
            return;
        }
        self.forced_down += u32::from(matches!(rule.response, Response::Return | Response::Land));
        if rule.reset != Reset::CauseGone || rule.response >= Response::Return {
            self.latch_with(format!("a failsafe fired: {}.", failsafe.cause));
        }
        if !self.flies() {
            return self.respond_on_ground(failsafe, text);
        }
        // The autopilot lands without our help, and that serves every failsafe.
        let is_served = rule.response == Response::Return
            && matches!(self.job, Some(Job::Task(Motion::ReturnHome)));
        if !self.is_landing() && !is_served {
            self.abort_task(text);
        }
    }
}

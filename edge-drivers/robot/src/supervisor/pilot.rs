//! Gives the robot up to the pilot, and takes it back on the operator's word.

use super::{Job, Supervisor};
use crate::{Driver, Motion, Telemetry};

impl<D: Driver> Supervisor<D> {
    pub(super) fn yield_to_pilot(&mut self, before: &Telemetry) {
        let telemetry = self.telemetry;
        if telemetry.taken_over && !before.taken_over {
            let deed = match telemetry.armed || telemetry.mode != before.mode && !before.armed {
                true => format!("took the aircraft, in {}", telemetry.mode),
                false => "stopped the motors".into(),
            };
            let news = match self.flies() {
                true => format!("The pilot, or the autopilot's own failsafe, {deed}"),
                false => format!("The {} has taken over", telemetry.mode),
            };
            self.notify(format!(
                "{news}. Nothing more is sent until you say \"resume\"."
            ));
            self.interrupt_task();
            self.job = None;
            self.command = None;
        }
        // An order given before the pilot armed or changed mode was not given for this flight.
        let changed = (telemetry.armed, telemetry.mode) != (before.armed, before.mode);
        if changed
            && self.flies()
            && telemetry.armed
            && self.command.is_none()
            && before.heard_at.is_some()
        {
            self.latch_with("the pilot is flying the aircraft.".into());
        }
    }

    /// A flying aircraft is then held, so that the failsafes and the exit look after it again.
    pub(super) fn take_back_from_pilot(&mut self) {
        let was_taken_over = self.telemetry.taken_over;
        self.driver.hand_back();
        self.telemetry = self.driver.telemetry();
        if self.telemetry.taken_over && !self.flies() {
            return self.notify(format!(
                "The {} still has the robot. Release it, and say \"resume\" again.",
                self.telemetry.mode
            ));
        }
        let Some(from) = self
            .situation()
            .filter(|from| was_taken_over && from.airborne)
        else {
            return;
        };
        match self.clear(from, &Motion::Route(vec![from.pose])) {
            Ok(hold) => self.carry_out(hold, Some(Job::HandBack)),
            Err(reason) => self.notify(format!(
                "The pilot keeps the aircraft until an order moves it: {reason}"
            )),
        }
    }
}

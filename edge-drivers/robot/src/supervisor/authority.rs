//! Whether a task may have the robot now, wherever it would go.

use super::{Job, Supervisor, watch};
use crate::failsafe::Response;
use crate::{Driver, Motion};

impl<D: Driver> Supervisor<D> {
    pub(super) fn check_authority(&self, motion: &Motion) -> Result<(), String> {
        if matches!(self.job, Some(Job::Task(_))) || self.waiting_until.is_some() {
            return Err("another motion is under way.".into());
        }
        if matches!(motion, Motion::Wait(_)) {
            return Ok(());
        }
        if self.telemetry.taken_over && !self.flies() {
            return Err(format!(
                "the {} has the robot. The operator can say \"resume\" once it is released.",
                self.telemetry.mode
            ));
        }
        if self.telemetry.taken_over {
            return Err(
                "the pilot has the aircraft. The operator can say \"resume\" once the \
                        pilot is ready to hand it back."
                    .into(),
            );
        }
        if let Some(latch) = self.latch.as_ref().filter(|latch| !latch.ordered_since) {
            return Err(format!(
                "{} Nothing moves until the operator says \"resume\" or gives a new order.",
                latch.reason
            ));
        }
        let landing = self.flies() && *motion == Motion::Land;
        // Coming down is allowed where it is at least what the failsafe calls for.
        let serves = match motion {
            // A ground robot that cannot see is better off standing than going home.
            _ if !self.flies() => Response::CarryOn,
            Motion::Land => Response::Land,
            Motion::ReturnHome => Response::Return,
            _ => Response::CarryOn,
        };
        if let Some(failsafe) = self
            .failsafes
            .critical()
            .filter(|f| f.rule.response > serves)
        {
            return Err(format!("a failsafe is in force: {failsafe}"));
        }
        if !watch::link_is_up(self.now, &self.telemetry) {
            let peer = watch::peer(self.gate.limits().body);
            return Err(format!(
                "nothing is coming from the {peer}. Check its link and power."
            ));
        }
        if !landing && self.telemetry.fresh_fix(self.now).is_none() {
            return Err(format!("{}. Wait for it.", self.telemetry.missing_estimate));
        }
        match self.stale_camera().filter(|_| serves == Response::CarryOn) {
            Some(cause) if self.flies() => Err(format!("{cause}. Check the camera, or land.")),
            Some(cause) => Err(format!("{cause}. Check the camera.")),
            None => Ok(()),
        }
    }

    pub(super) fn stale_camera(&self) -> Option<String> {
        let limit_s = self.options.camera_stale_s;
        let is_stale = self.now.saturating_sub(self.frame_at?).as_secs_f64() > limit_s;
        is_stale.then(|| format!("the camera has given no usable picture for {limit_s} s"))
    }
}

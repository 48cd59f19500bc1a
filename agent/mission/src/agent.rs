//! Takes orders one after another, and sees the robot at rest before it returns.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use leo_events::{EventKind, Outcome};
use leo_perception::Perception;
use leo_planner::Planner;
use leo_robot::control::Robot;
use leo_robot::{Limits, Signal, Status};

use crate::logbook::SharedLogbook;
use crate::operator::{JobOptions, JobReport, Order, Request};
use crate::task::{Suspended, Task};
use crate::{Budgets, Events, History, Inbox, Prompt, Toolbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Until the first order is over. A stopped one is not over while the operator can resume it.
    OneTask,
    UntilInputEnds,
    /// Until a signal or Ctrl-D, for orders that come by other ways than standard input.
    UntilTold,
}

pub struct Agent {
    pub robot: Robot,
    pub inbox: Inbox,
    pub events: Events,
    pub planner: Arc<dyn Planner>,
    pub toolbox: Toolbox,
    /// Absent without a camera.
    pub eyes: Option<Perception>,
    pub prompt: Prompt,
    pub limits: Arc<Limits>,
    pub budgets: Budgets,
    /// Whether each plan is shown to the operator before anything moves.
    pub confirm_plans: bool,
    pub history: History,
}

#[derive(Default)]
struct Record {
    logbook: SharedLogbook,
    suspended: Option<Suspended>,
    /// Of the first order, or of its latest resumption.
    first_outcome: Option<Outcome>,
    first_is_suspended: bool,
}

impl Agent {
    /// Returns how the first order ended, if one began.
    pub async fn run(mut self, lifetime: Lifetime) -> Option<Outcome> {
        let mut record = Record::default();
        let mut leaving = false;
        loop {
            if let Some(order) = self.inbox.start_order() {
                let report = match order.job {
                    Some(options) => Some(self.do_job(order, options, &mut record).await),
                    None => {
                        self.carry_out(order, &mut record).await;
                        None
                    }
                };
                self.inbox.finish_order(report);
                leaving = false;
                continue;
            }
            let status = self.robot.current_status().await;
            let may_be_resumed = status.stopped && !status.recovering;
            let lifetime = self.inbox.shorten(lifetime);
            if !leaving && self.inbox.is_time_to_leave(lifetime, may_be_resumed) {
                leaving = true;
                self.leave().await;
            }
            let one_task = lifetime == Lifetime::OneTask && may_be_resumed;
            let change = self.robot.wait_until(|now| match leaving {
                true => now.may_exit,
                false => one_task && now.recovering,
            });
            tokio::select! {
                biased;
                () = self.inbox.changed() => {}
                status = change => if leaving || status.is_none() {
                    self.inbox.close();
                    self.warn_if_airborne();
                    return record.first_outcome;
                },
            }
        }
    }

    fn warn_if_airborne(&self) {
        let Status {
            body, telemetry, ..
        } = self.robot.status();
        if body.flies() && telemetry.airborne {
            self.events.safety(format!(
                "The aircraft is still in the air, last heard in {}. leo is not flying it, and \
                 leaves it to its pilot and the autopilot's own failsafes.",
                telemetry.mode
            ));
        }
    }

    async fn leave(&self) {
        self.robot.signal(Signal::Exit {
            overriding_stop: false,
        });
        let status = self.robot.current_status().await;
        if status.may_exit {
            return;
        }
        if !status.body.flies() {
            self.events.status("Stopping before exit.");
        } else if status.stopped && !status.recovering {
            self.events.safety(
                "The stop holds. With nobody to lift it, the aircraft returns once it has been \
                 idle for too long.",
            );
        } else {
            self.events.status("Returning and landing before exit.");
        }
    }

    /// A job is never resumed: whoever submitted it has been told that it ended.
    async fn do_job(
        &mut self,
        order: Order,
        options: JobOptions,
        record: &mut Record,
    ) -> JobReport {
        // The job takes a stopped task's place, so "resume" after the next stop must not find it.
        let status = self.robot.current_status().await;
        if !status.stopped && !status.telemetry.taken_over {
            record.suspended = None;
        }
        let mut events = self.events.subscribe();
        let kept = options
            .off_record
            .then(|| std::mem::take(&mut self.history));
        let task = Task::new(self, order, &record.logbook);
        if AssertUnwindSafe(task.run()).catch_unwind().await.is_err() {
            self.hold_after_panic();
        }
        if let Some(history) = kept {
            self.history = history;
        }
        JobReport::of(std::iter::from_fn(|| events.try_recv().ok()))
    }

    fn hold_after_panic(&self) {
        self.robot.signal(Signal::Pause);
        self.events
            .safety("The mission loop panicked. Holding position.");
    }

    async fn carry_out(&mut self, order: Order, record: &mut Record) {
        let request = order.request;
        let resuming = request == Request::Resume;
        let is_first = record.first_outcome.is_none() || (resuming && record.first_is_suspended);
        let task = if resuming {
            self.events.emit(EventKind::Operator {
                text: order.text,
                by: order.by,
            });
            let status = self.robot.status();
            let Some(suspended) = record
                .suspended
                .take()
                .filter(|task| !task.has_lapsed(&status))
            else {
                return self
                    .events
                    .status("The robot may move again. No task was waiting.");
            };
            Task::resume(self, suspended, &record.logbook)
        } else {
            Task::new(self, order, &record.logbook)
        };
        // Tools catch their own panics. This is for the loop's, which must not skip the landing.
        let Ok(ending) = AssertUnwindSafe(task.run()).catch_unwind().await else {
            self.hold_after_panic();
            record.first_outcome.get_or_insert(Outcome::Failed);
            return;
        };
        if is_first {
            record.first_outcome = Some(ending.outcome);
        }
        // A question in between leaves a stopped task waiting. An order takes its place.
        let question = request
            == Request::Plan {
                may_lift_stop: false,
            };
        if !question || record.suspended.is_none() {
            record.first_is_suspended = is_first;
            record.suspended = ending.suspended;
        }
    }
}

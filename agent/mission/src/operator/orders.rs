//! The mission loop's side of the inbox. The robot is signalled under the lock, so that an order
//! can never lift a stop that came after it.

use leo_planner::ToolCall;
use leo_robot::Signal;
use tokio_util::sync::CancellationToken;

use super::words::{Meaning, Shortcut};
use super::{Inbox, JobOptions, JobReport};
use crate::Lifetime;

#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub text: String,
    pub by: Option<String>,
    pub request: Request,
    /// The call that `text` shows, when it came ready made.
    pub call: Option<ToolCall>,
    /// Present for a submitted job.
    pub job: Option<JobOptions>,
}

impl Order {
    pub fn spoken(by: Option<&str>, text: &str, request: Request) -> Self {
        Self {
            text: text.into(),
            by: by.map(Into::into),
            request,
            call: None,
            job: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Request {
    Plan {
        may_lift_stop: bool,
    },
    /// A person's direct call.
    Direct,
    /// A program's direct call, which has no more rights than a planner's.
    Call,
    /// "land" or "return", which are their own approval.
    Shortcut {
        tool: &'static str,
    },
    Resume,
}

impl From<Shortcut> for Request {
    fn from(shortcut: Shortcut) -> Self {
        let tool = shortcut.tool();
        Self::Shortcut { tool }
    }
}

impl Inbox {
    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    /// `lifetime`, unless [`Inbox::wind_up`] has cut it short.
    pub(crate) fn shorten(&self, lifetime: Lifetime) -> Lifetime {
        match self.state().winding_up {
            true => Lifetime::OneTask,
            false => lifetime,
        }
    }

    pub(crate) fn is_time_to_leave(&self, lifetime: Lifetime, may_be_resumed: bool) -> bool {
        let state = self.state();
        let is_over = match lifetime {
            Lifetime::OneTask => !may_be_resumed || !state.is_attended(),
            Lifetime::UntilInputEnds => state.input_ended,
            Lifetime::UntilTold => false,
        };
        let is_idle = !state.has_work() && state.reservation.is_none();
        state.exit_requested || (is_idle && (is_over || state.dismissed))
    }

    /// The loop has ended, so nothing that waits for it will be done.
    pub(crate) fn close(&self) {
        let mut state = self.state();
        state.end_task("leo has ended");
        state.exit_requested = true;
        (state.first, state.running) = (None, None);
    }

    /// Takes the next order, and counts it as running until [`Inbox::finish_order`].
    pub(crate) fn start_order(&self) -> Option<Order> {
        let mut state = self.state();
        let order = state.first.take().or_else(|| state.waiting.pop_front())?;
        let is_live = state.running.get_or_insert_default().ended.is_none();
        let may_lift_stop = match (order.job, order.request) {
            (Some(options), _) => options.may_lift_stop,
            (None, Request::Plan { may_lift_stop }) => may_lift_stop,
            (None, _) => true,
        };
        self.robot.signal(match order.request {
            Request::Resume if is_live => Signal::Resume,
            _ => Signal::Heard {
                order: may_lift_stop && is_live,
            },
        });
        Some(order)
    }

    /// What was said too late for the task becomes the next order.
    pub(crate) fn finish_order(&self, report: Option<JobReport>) {
        let mut state = self.state();
        let Some(running) = state.running.take() else {
            return;
        };
        if running.ended.is_none() {
            for (by, line) in running.interjections {
                self.enqueue(&mut state, self.order_to_plan(by.as_deref(), &line));
            }
        }
        if let Some(((_, ticket), report)) = running.ticket.zip(report) {
            ticket.send(report).ok();
        }
    }

    /// What the operator has said since the last call, and a token that fires when they next
    /// speak. An error says why they ended the task.
    pub(crate) fn take_news(&self) -> Result<(Vec<String>, CancellationToken), &'static str> {
        let mut state = self.state();
        let running = state.running.get_or_insert_default();
        if let Some(reason) = running.ended {
            return Err(reason);
        }
        let news: Vec<_> = running.interjections.drain(..).map(|said| said.1).collect();
        if let Some(latest) = news.last() {
            running.interrupted = CancellationToken::new();
            self.robot.signal(Signal::Heard {
                order: self.is_order(latest),
            });
        }
        Ok((news, running.interrupted.clone()))
    }

    /// Treats an answer as something said to the task instead.
    pub(crate) fn interject(&self, text: String) {
        let mut state = self.state();
        let running = state.running.as_mut();
        // A stop that came after the answer has the last word.
        if let Some(running) = running.filter(|running| running.ended.is_none()) {
            let by = running.answered_by.take();
            self.interject_locked(&mut state, by.as_deref(), &text);
        }
    }

    pub(super) fn order_to_plan(&self, by: Option<&str>, line: &str) -> Order {
        let may_lift_stop = self.is_order(line);
        Order::spoken(by, line, Request::Plan { may_lift_stop })
    }

    fn is_order(&self, line: &str) -> bool {
        self.vocabulary.meaning(line)
            != Meaning::Text {
                may_lift_stop: false,
            }
    }
}

//! Tasks that a program submits and waits for: a mission's steps, an MCP client's calls, a
//! station's clicks and nudges.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use leo_events::{Event, EventKind, Outcome, Pose};
use leo_planner::ToolCall;
use leo_robot::Signal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::inbox::{Running, State};
use super::{Inbox, Order, Request, Vocabulary};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// An order as it would be typed. It is never taken for a stop or a resume.
    Words(String),
    Call {
        tool: String,
        arguments: Value,
    },
}

impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Words(text) => f.write_str(text.trim()),
            Self::Call { tool, arguments } => {
                write!(f, "/{tool}")?;
                let mut pairs = arguments.as_object().into_iter().flatten();
                pairs.try_for_each(|(name, value)| write!(f, " {name}={value}"))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobOptions {
    /// Only for a person's own order, which may also use the tools that are kept for the operator.
    pub may_lift_stop: bool,
    /// Keeps it out of the planner's history. The journal has it all the same.
    pub off_record: bool,
    /// It needs no confirmation, as a person is steering. The gate checks it all the same.
    pub approved: bool,
}

/// Why a job was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Busy(pub &'static str);

const WORKING: Busy = Busy("the robot is busy with another task");

#[derive(Clone, Debug, PartialEq)]
pub struct JobReport {
    pub outcome: Outcome,
    /// Why it was not done.
    pub reason: Option<String>,
    /// The planner's last word.
    pub answer: Option<String>,
    /// Of the last call made.
    pub observation: Option<Observed>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Observed {
    pub tool: String,
    pub ok: bool,
    pub text: String,
    pub pose: Option<Pose>,
    pub data: Value,
}

impl JobReport {
    /// From the events of the job's own task.
    pub(crate) fn of(events: impl IntoIterator<Item = Event>) -> Self {
        let mut report = Self {
            outcome: Outcome::Failed,
            reason: Some("the mission loop ended first".into()),
            answer: None,
            observation: None,
        };
        for event in events {
            match event.kind {
                EventKind::Answer { text } => report.answer = Some(text),
                EventKind::Observation {
                    tool,
                    ok,
                    text,
                    pose,
                    data,
                } => {
                    report.observation = Some(Observed {
                        tool,
                        ok,
                        text,
                        pose,
                        data,
                    });
                }
                EventKind::End {
                    outcome, reason, ..
                } => (report.outcome, report.reason) = (outcome, reason),
                _ => {}
            }
        }
        report
    }
}

/// Await it for the job's report, which comes when the next job can be taken. Dropping it leaves
/// the job running.
pub struct Ticket {
    inbox: Inbox,
    number: u64,
    report: oneshot::Receiver<JobReport>,
}

impl Ticket {
    /// Ends this job alone and holds the robot, without latching a stop. Returns whether the job
    /// was still running.
    pub fn cancel(&self) -> bool {
        let mut state = self.inbox.state();
        let is_ours = |running: &&mut Running| {
            let number = running.ticket.as_ref().map(|(number, _)| *number);
            number == Some(self.number) && running.ended.is_none()
        };
        let Some(running) = state.running.as_mut().filter(is_ours) else {
            return false;
        };
        running.ended = Some("it was cancelled");
        running.interrupted.cancel();
        self.inbox.robot.signal(Signal::Pause);
        true
    }
}

impl Future for Ticket {
    type Output = JobReport;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<JobReport> {
        let report = Pin::new(&mut self.report).poll(context);
        report.map(|report| report.unwrap_or_else(|_| JobReport::of([])))
    }
}

/// Keeps the robot for one run of jobs, and the program up between them. Anything that an
/// operator says, other than an answer, ends it for good.
#[must_use]
pub struct Reservation {
    inbox: Inbox,
    ended: Arc<OnceLock<&'static str>>,
}

impl Reservation {
    pub fn submit(&self, by: &str, job: Job, options: JobOptions) -> Result<Ticket, Busy> {
        let mut state = self.inbox.state();
        self.check()?;
        self.inbox.submit_locked(&mut state, by, job, options)
    }

    /// Does to the robot what "resume" does, for a person who has asked for these jobs.
    pub fn lift_holds(&self) -> Result<(), Busy> {
        let _no_stop_in_between = self.inbox.state();
        self.check()?;
        self.inbox.robot.signal(Signal::Resume);
        Ok(())
    }

    /// Frees the robot in the same moment as it reports `status`, so that whoever reads that finds
    /// it free, and the program cannot end in between.
    pub fn release_saying(self, status: String) {
        let mut state = self.inbox.state();
        self.inbox.events.status(status);
        state.reservation = None;
    }

    /// An error says how the operator ended it.
    pub fn check(&self) -> Result<(), Busy> {
        self.ended.get().map_or(Ok(()), |reason| Err(Busy(reason)))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let is_ours = |held: &mut Arc<_>| Arc::ptr_eq(held, &self.ended);
        self.inbox.state().reservation.take_if(is_ours);
        self.inbox.changed.notify_one();
    }
}

impl Inbox {
    /// Starts `job` if the robot has nothing else to do. Anything that an operator says while it
    /// runs, other than an answer, ends it.
    pub fn submit(&self, by: &str, job: Job, options: JobOptions) -> Result<Ticket, Busy> {
        let mut state = self.state();
        if state.reservation.is_some() {
            return Err(WORKING);
        }
        self.submit_locked(&mut state, by, job, options)
    }

    pub fn reserve(&self) -> Result<Reservation, Busy> {
        let mut state = self.state();
        state.check_free()?;
        if state.reservation.is_some() {
            return Err(WORKING);
        }
        Ok(Reservation {
            inbox: self.clone(),
            ended: Arc::clone(state.reservation.insert(Arc::default())),
        })
    }

    fn submit_locked(
        &self,
        state: &mut State,
        by: &str,
        job: Job,
        options: JobOptions,
    ) -> Result<Ticket, Busy> {
        state.check_free()?;
        let text = job.to_string();
        let JobOptions { may_lift_stop, .. } = options;
        let direct = match may_lift_stop {
            true => Request::Direct,
            false => Request::Call,
        };
        let (request, call) = match job {
            Job::Call { tool, arguments } => {
                let call = ToolCall {
                    id: String::new(),
                    name: tool,
                    arguments,
                };
                (direct, Some(call))
            }
            Job::Words(_) if text.starts_with('/') => (direct, None),
            Job::Words(_) => match Vocabulary::shortcut_tool(&text) {
                Some(tool) => (Request::Shortcut { tool }, None),
                None => (Request::Plan { may_lift_stop }, None),
            },
        };
        let (reporter, report) = oneshot::channel();
        state.jobs_submitted += 1;
        state.first = Some(Order {
            call,
            job: Some(options),
            ..Order::spoken(Some(by), &text, request)
        });
        state.running = Some(Running {
            ticket: Some((state.jobs_submitted, reporter)),
            ..Running::default()
        });
        self.changed.notify_one();
        Ok(Ticket {
            inbox: self.clone(),
            number: state.jobs_submitted,
            report,
        })
    }
}

impl State {
    fn check_free(&self) -> Result<(), Busy> {
        match (self.exit_requested, self.has_work()) {
            (true, _) => Err(Busy("leo is exiting")),
            (_, true) => Err(WORKING),
            _ => Ok(()),
        }
    }
}

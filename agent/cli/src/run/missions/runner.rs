//! Does a mission's steps in order, for as long as nobody and nothing else wants the robot.

use std::time::Duration;

use leo_events::{Event, EventKind, Outcome};
use leo_mission::{Events, Job, Reservation};
use leo_robot::Status;
use leo_robot::control::Robot;
use tokio::sync::mpsc::UnboundedReceiver;

use super::file::{Mission, OnFailure, Step};
use crate::run::operator::Operator;

/// No failsafe watches a parked robot, and after this long its battery may be being changed.
const SILENCE: Duration = Duration::from_secs(3);

/// Why the mission ends at once, whatever its file says to do on failure.
struct Overruled(String);

/// An inner error says why the step failed.
type Attempt = Result<Result<(), String>, Overruled>;

pub struct Runner<'a> {
    pub mission: &'a Mission,
    pub turn: &'a Reservation,
    pub operator: &'a Operator,
    pub robot: &'a Robot,
    pub events: &'a Events,
    pub news: UnboundedReceiver<Event>,
    /// The failsafe that is only a notice, as the robot's config says to carry on through it.
    pub harmless_failsafe: Option<&'static str>,
}

impl Runner<'_> {
    /// An error says why it was not all done.
    pub async fn run(mut self) -> Result<(), String> {
        let count = self.mission.steps.len();
        let mut passed_over = Vec::new();
        for (step, number) in self.mission.steps.iter().zip(1..) {
            self.say(&format!("step {number} of {count}."));
            let ended = |Overruled(cause)| format!("it ended at step {number}: {cause}");
            let Err(reason) = self.do_step(step, number).await.map_err(ended)? else {
                continue;
            };
            let way_back = match step.on_failure.value {
                OnFailure::CarryOn => {
                    passed_over.push(number.to_string());
                    continue;
                }
                OnFailure::Stop => None,
                OnFailure::Return => Some("return"),
                OnFailure::Land => Some("land"),
            };
            if let Some(word) = way_back.filter(|_| !is_landed(&self.robot.status())) {
                self.say(&format!(
                    "step {number} failed, and the file says to {word}."
                ));
                // Its own end event tells how it went, and nothing follows it either way.
                self.attempt(&Job::Words(word.into())).await.ok();
            }
            return Err(format!("step {number} failed: {reason}"));
        }
        match passed_over.is_empty() {
            true => Ok(()),
            false => Err(format!(
                "it went on to its end, but without step {}",
                passed_over.join(", ")
            )),
        }
    }

    async fn do_step(&mut self, step: &Step, number: usize) -> Attempt {
        let mut result = self.attempt(&step.job.value).await?;
        for retry in 1..=step.retries {
            if result.is_ok() {
                break;
            }
            self.say(&format!(
                "step {number}, retry {retry} of {}.",
                step.retries
            ));
            result = self.attempt(&step.job.value).await?;
        }
        if result.is_ok() || step.fallback.is_empty() {
            return Ok(result);
        }
        self.say(&format!("step {number} failed, so its fallback follows."));
        for job in &step.fallback {
            if let Err(reason) = self.attempt(&job.value).await? {
                return Ok(Err(format!("so did its fallback: {reason}")));
            }
        }
        Ok(Ok(()))
    }

    async fn attempt(&mut self, job: &Job) -> Attempt {
        self.check().await?;
        let by = format!("mission {}", self.mission.name);
        let submitted = self.operator.submit_step(self.turn, &by, job.clone());
        let mut ticket = submitted.map_err(|busy| Overruled(busy.to_string()))?;
        let (operator, robot) = (self.operator, self.robot);
        let mut overruled = None;
        let trouble = async {
            overruled = Some(self.next_trouble().await);
            // The gate has halted what had to be halted. A landing under way must go on.
            let is_ours_no_more = |now: &Status| !now.busy || now.recovering || is_silent(now);
            robot.wait_until(is_ours_no_more).await;
        };
        let report = tokio::select! {
            biased;
            report = &mut ticket => report,
            () = trouble => {
                operator.cancel(&ticket);
                ticket.await
            }
        };
        overruled.map_or(Ok(()), Err)?;
        let reason = report.reason.unwrap_or_default();
        match report.outcome {
            Outcome::Done => Ok(Ok(())),
            Outcome::Failed => self.check().await.map(|()| Err(reason)),
            // What a person or the planner has turned down is not tried in another way.
            Outcome::Stopped | Outcome::Declined => Err(Overruled(reason)),
        }
    }

    async fn check(&mut self) -> Result<(), Overruled> {
        let status = self.robot.current_status().await;
        while let Ok(event) = self.news.try_recv() {
            failsafe(event, self.harmless_failsafe).map_or(Ok(()), Err)?;
        }
        let turn = self.turn.check();
        turn.map_err(|ended| Overruled(ended.to_string()))?;
        loss_of_control(&status).map_or(Ok(()), Err)
    }

    async fn next_trouble(&mut self) -> Overruled {
        loop {
            let trouble = tokio::select! {
                biased;
                Some(event) = self.news.recv() => failsafe(event, self.harmless_failsafe),
                status = self.robot.wait_until(|now| loss_of_control(now).is_some()) => {
                    let ended = || Some(Overruled("the control thread has ended".into()));
                    status.as_ref().map_or_else(ended, loss_of_control)
                }
            };
            if let Some(trouble) = trouble {
                return trouble;
            }
        }
    }

    fn say(&self, text: &str) {
        self.events
            .status(format!("Mission {}: {text}", self.mission.name));
    }
}

fn failsafe(event: Event, harmless: Option<&str>) -> Option<Overruled> {
    match event.kind {
        EventKind::Safety {
            failsafe: Some(name),
            ..
        } if Some(name.as_str()) != harmless => {
            Some(Overruled(format!("the failsafe {name} fired")))
        }
        _ => None,
    }
}

fn loss_of_control(status: &Status) -> Option<Overruled> {
    let cause = match status.telemetry.taken_over {
        true => "the pilot took over",
        false if is_silent(status) => "the robot fell silent",
        false => return None,
    };
    Some(Overruled(cause.into()))
}

fn is_silent(status: &Status) -> bool {
    let heard_at = status.telemetry.heard_at;
    heard_at.is_some_and(|at| status.now.saturating_sub(at) >= SILENCE)
}

/// An aircraft would have to take off again in order to return.
fn is_landed(status: &Status) -> bool {
    status.body.flies() && !status.situation.is_some_and(|at| at.airborne)
}

//! Plays a mission's operator in a simulated session, and keeps the record that is judged.
//!
//! Simulated time stands still while a model or the operator is awaited, so that no verdict depends
//! on the host's speed. Each reply that leads to an action costs [`REPLY_S`] instead.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use leo_events::{Event, EventKind, Outcome, Pose, Sample};
use leo_journal::{Entry, Flight, Landmark};
use leo_mission::{History, Inbox, Sink};
use leo_planner::{Reply, Request};
use leo_robot::Failure;
use leo_robot::control::Robot;
use leo_sim::Truth;
use tokio::sync::watch;

use crate::conversation::Transcriber;
use crate::{Cost, Episode, Moment, Order, Scenario, Trial, judge};

const REPLY_S: f64 = 2.0;
/// From a task's end to its verdict, for a robot that was stopped to come to rest.
const SETTLE_S: f64 = 2.0;
const MOMENT_S: f64 = 0.07;
const POLL: Duration = Duration::from_millis(2);

struct Record {
    episodes: Vec<Episode>,
    entries: Vec<Entry>,
    transcriber: Transcriber,
    cost: Cost,
    asked_model_at: Option<Instant>,
    /// The simulated time at which the last reply may be acted on.
    acts_at_s: f64,
    awaits_operator: bool,
    is_between_tasks: bool,
    settles_at_s: Option<f64>,
    correction_is_due: bool,
}

/// Give it to the session as a sink, call [`tick`](Self::tick) after each step of the simulator,
/// and hold the simulator while [`holds_time`](Self::holds_time) says so.
pub struct Examiner {
    scenario: Scenario,
    truth: watch::Receiver<Truth>,
    record: Mutex<Record>,
}

impl Examiner {
    pub fn new(scenario: Scenario, truth: watch::Receiver<Truth>) -> Arc<Self> {
        let record = Record {
            episodes: Vec::new(),
            entries: Vec::new(),
            transcriber: Transcriber::default(),
            cost: Cost::default(),
            asked_model_at: None,
            acts_at_s: 0.0,
            awaits_operator: false,
            is_between_tasks: true,
            settles_at_s: None,
            correction_is_due: false,
        };
        Arc::new(Self {
            scenario,
            truth,
            record: record.into(),
        })
    }

    pub fn holds_time(&self) -> bool {
        let record = self.record();
        let is_waiting = record.awaits_operator || record.correction_is_due;
        is_waiting || record.is_between_tasks || record.asked_model_at.is_some()
    }

    pub fn tick(&self) {
        let truth = self.truth.borrow().clone();
        let (now, record) = (Moment::from(&truth), &mut *self.record());
        let mut so_far = self
            .scenario
            .mission
            .orders
            .iter()
            .zip(&mut record.episodes);
        let Some((order, episode)) = so_far.next_back() else {
            return;
        };
        if record.settles_at_s.take_if(|at_s| now.t >= *at_s).is_some() {
            record.is_between_tasks = true;
        } else if now.t - episode.track[episode.track.len() - 1].t < MOMENT_S {
            return;
        }
        if let Some(correction) = &order.correction
            && episode.corrected_at.is_none()
            && record.settles_at_s.is_none()
            && !record.is_between_tasks
            && now.xy().distance(episode.track[0].xy()) >= correction.after_m
        {
            episode.corrected_at = Some(episode.track.len());
            record.correction_is_due = true;
        }
        episode.track.push(now);
        record.entries.push(Entry::Sample(sample(&truth)));
        episode.after = truth;
    }

    /// Gives the orders in turn, up to the first that goes wrong.
    pub async fn conduct(&self, inbox: &Inbox, robot: &Robot) -> Trial {
        let began = Instant::now();
        inbox.end_input();
        let mut failures = Vec::new();
        for (number, order) in (1..).zip(&self.scenario.mission.orders) {
            failures = tokio::select! {
                () = self.give(order, inbox) => judge(&self.scenario, &self.record().episodes),
                _ = robot.wait_until(|_| false) => vec!["the simulation broke down".into()],
            };
            if self.scenario.mission.orders.len() > 1 {
                (failures.iter_mut())
                    .for_each(|how| how.insert_str(0, &format!("order {number}: ")));
            }
            if !failures.is_empty() {
                break;
            }
        }
        self.trial(failures, began.elapsed())
    }

    async fn give(&self, order: &Order, inbox: &Inbox) {
        let mut attendance = inbox.attend();
        let mut answers = order.answers.iter();
        let beginning = Episode::beginning(self.truth.borrow().clone());
        self.record().episodes.push(beginning);
        inbox.hear(&order.say);
        self.record().is_between_tasks = false;
        while inbox.is_busy() {
            if inbox.pending_question().is_some() {
                self.record().awaits_operator = false;
                match answers.next() {
                    Some(answer) => inbox.hear(answer),
                    // With nobody there, the task ends as declined.
                    None => {
                        drop(attendance);
                        attendance = inbox.attend();
                    }
                }
            }
            if let Some(correction) = &order.correction
                && self.record().correction_is_due
            {
                inbox.hear(&correction.say);
                self.record().correction_is_due = false;
            }
            tokio::time::sleep(POLL).await;
        }
        {
            let now_s = self.truth.borrow().t;
            let mut record = self.record();
            record.settles_at_s = Some(now_s + SETTLE_S);
            (record.awaits_operator, record.correction_is_due) = (false, false);
            (record.is_between_tasks, record.asked_model_at) = (false, None);
        }
        while !self.record().is_between_tasks {
            tokio::time::sleep(POLL).await;
        }
    }

    fn trial(&self, failures: Vec<String>, took: Duration) -> Trial {
        let (Scenario { mission, options }, mut record) = (&self.scenario, self.record());
        let (outcome, simulated_s) = (record.episodes.last())
            .map_or((None, 0.0), |episode| (episode.outcome, episode.after.t));
        let landmarks = options.world.objects.iter().map(|object| Landmark {
            label: if object.scenery { "" } else { &object.name }.into(),
            centre: [object.position[0], object.position[1]],
            size_m: [object.size[0], object.size[1]],
        });
        Trial {
            name: mission.name.clone(),
            category: mission.category.clone(),
            robot: mission.robot,
            demonstration: mission.demonstration,
            passed: failures.is_empty(),
            wrong_yet_done: !failures.is_empty() && outcome == Some(Outcome::Done),
            failures,
            cost: Cost {
                seconds: took.as_secs_f64(),
                simulated_s,
                ..record.cost
            },
            conversation: std::mem::take(&mut record.transcriber.conversation),
            flight: Flight {
                entries: std::mem::take(&mut record.entries),
                ..Flight::default()
            },
            landmarks: landmarks.collect(),
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Record {
    fn stop_waiting_for_model(&mut self) {
        if let Some(since) = self.asked_model_at.take() {
            self.cost.model_s += since.elapsed().as_secs_f64();
        }
    }
}

#[async_trait::async_trait]
impl Sink for Examiner {
    fn event(&self, event: &Event) {
        let record = &mut *self.record();
        match &event.kind {
            EventKind::Delta { .. } => return,
            EventKind::Task { .. } => {
                record.is_between_tasks = false;
                record.transcriber.begin_task();
            }
            EventKind::Action { .. } => record.stop_waiting_for_model(),
            EventKind::Question { .. } => record.awaits_operator = true,
            EventKind::Observation { ok, text, .. } => {
                let refused = Failure::Refused(String::new()).to_string();
                record.cost.refusals += u64::from(!ok && text.starts_with(&refused));
            }
            EventKind::End { .. } => {
                record.stop_waiting_for_model();
                record.is_between_tasks = true;
            }
            _ => {}
        }
        record.entries.push(Entry::Event(event.clone()));
        let Some(episode) = record.episodes.last_mut() else {
            return;
        };
        match &event.kind {
            EventKind::Question { .. } => {
                episode.asked_at.get_or_insert(episode.track.len() - 1);
            }
            EventKind::Answer { text } => episode.answer.clone_from(text),
            EventKind::End {
                outcome, reason, ..
            } => (episode.outcome, episode.reason) = (Some(*outcome), reason.clone()),
            _ => {}
        }
    }

    fn model_request(&self, _: f64, request: &Request) {
        let mut record = self.record();
        record.cost.model_calls += 1;
        record.asked_model_at.get_or_insert_with(Instant::now);
        record.transcriber.note_request(request);
    }

    fn model_reply(&self, _: f64, reply: Result<&Reply, &str>) {
        let now_s = self.truth.borrow().t;
        let mut record = self.record();
        record.acts_at_s = now_s + REPLY_S;
        record.stop_waiting_for_model();
        if let Ok(reply) = reply {
            record.cost.tokens_read += reply.tokens_read;
            record.cost.tokens_written += reply.tokens_written;
        }
    }

    fn history(&self, history: &History) {
        self.record().transcriber.note_history(history);
    }

    /// Every action waits for this. It also lets the camera start again after time stood still.
    async fn sync(&self) -> Result<(), String> {
        let (acts_at_s, mut truth) = (self.record().acts_at_s, self.truth.clone());
        truth.wait_for(|truth| truth.t >= acts_at_s).await.ok();
        Ok(())
    }
}

fn sample(truth: &Truth) -> Sample {
    let Truth { x, y, z, yaw, .. } = *truth;
    Sample {
        t: truth.t,
        pose: Some(Pose { x, y, z, yaw }),
        speed_m_s: truth.speed_m_s,
        battery_percent: Some(truth.battery_percent),
        armed: truth.armed,
        airborne: truth.airborne,
        mode: truth.mode.into(),
    }
}

//! Carries out a station's orders. Those that may move the robot go the way of a typed line.

use std::future::ready;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use glam::DVec3;
use leo_events::Outcome;
use leo_link::{Order, ToolRow};
use leo_mission::{Events, Inbox, Job, JobOptions, JobReport, Toolbox};
use leo_perception::Perception;
use leo_robot::control::Robot;
use leo_robot::{Body, Limits};
use serde_json::json;

use super::nudge::Nudger;
use super::{Story, lock};
use crate::run::extensions::Extensions;
use crate::run::operator::Operator;
use crate::run::session::Session;

type Acknowledgement = BoxFuture<'static, Result<(), String>>;

pub(super) struct Hands {
    pub robot: Robot,
    pub inbox: Inbox,
    pub operator: Operator,
    pub extensions: Extensions,
    pub story: Arc<Mutex<Story>>,
    events: Events,
    toolbox: Toolbox,
    eyes: Option<Perception>,
    limits: Limits,
    nudger: Nudger,
}

/// What a built-in tool is called now, as an operator may have renamed it.
pub(super) fn present_name(toolbox: &Toolbox, id: &str) -> String {
    let tool = toolbox.listing().into_iter().find(|tool| tool.id == id);
    tool.map_or_else(|| id.into(), |tool| tool.spec.name)
}

pub(super) fn verdict(report: JobReport) -> Result<(), String> {
    if report.outcome == Outcome::Done {
        return Ok(());
    }
    let complaint = report.observation.map(|observation| observation.text);
    Err(complaint.or(report.reason).unwrap_or_default())
}

impl Hands {
    pub fn new(story: Arc<Mutex<Story>>, session: &Session, extensions: &Extensions) -> Self {
        Self {
            robot: session.robot.clone(),
            inbox: session.inbox.clone(),
            operator: session.operator.clone(),
            extensions: extensions.clone(),
            story,
            events: session.events.clone(),
            toolbox: session.toolbox.clone(),
            eyes: session.eyes.clone(),
            limits: Limits::clone(&session.limits),
            nudger: Nudger::of(session),
        }
    }

    /// With its number. That is read first, so it is never that of a later question than the text.
    pub fn pending_question(&self) -> Option<(u64, String)> {
        let number = lock(&self.story).questions_asked;
        let text = self.inbox.pending_question()?;
        (lock(&self.story).questions_asked == number).then_some((number, text))
    }

    pub fn carry_out(&self, by: &str, order: Order) -> Acknowledgement {
        let (extensions, events, who) =
            (self.extensions.clone(), self.events.clone(), by.to_owned());
        let record = move |what: String| events.status(format!("{who} {what}."));
        let at_once = match order {
            Order::Stop => {
                self.operator.stop_from(by, "stop");
                Ok(())
            }
            Order::Say { text } if text.trim().is_empty() => Err("The line is empty.".into()),
            Order::Say { text } => self.say(by, &text),
            Order::Land => self.say(by, "land"),
            Order::ReturnHome => self.say(by, "return"),
            Order::Resume => self.say(by, "resume"),
            Order::Answer { question, text } => self.answer(by, question, &text),
            Order::GoTo { x, y, z } => self.go_to(by, x, y, z),
            Order::NamePlace { name, x, y } => return self.name_place(by, name, x, y),
            Order::Nudge(nudge) => return ready(self.nudger.press(by, nudge)).boxed(),
            Order::Control(_) => Ok(()),
            Order::StartProcess { name } => extensions
                .start_process(&name)
                .map(|()| record(format!("starts {name:?}"))),
            Order::StopProcess { name } => extensions
                .stop_process(&name)
                .map(|()| record(format!("stops {name:?}"))),
            Order::AddProcess { name, command } => {
                return finish(async move {
                    extensions.add_process(&name, &command).await?;
                    record(format!("adds the command {name:?}: {command:?}"));
                    Ok(())
                });
            }
            Order::RemoveProcess { name } => {
                return finish(async move {
                    extensions.remove_process(&name).await?;
                    record(format!("removes the command {name:?}"));
                    Ok(())
                });
            }
            Order::SaveTools { revision, rows } => {
                return finish(async move {
                    let rows = rows.into_iter().map(edited).collect();
                    extensions.save_tools(&revision, rows).await?;
                    record("saves the tool table".into());
                    Ok(())
                });
            }
        };
        // Any status sent after the acknowledgement shows the order's effect on the supervisor.
        let robot = self.robot.clone();
        async move {
            robot.current_status().await;
            at_once
        }
        .boxed()
    }

    fn say(&self, by: &str, line: &str) -> Result<(), String> {
        self.operator.hear_from(by, line);
        Ok(())
    }

    fn answer(&self, by: &str, number: u64, answer: &str) -> Result<(), String> {
        let question = self
            .pending_question()
            .filter(|(pending, _)| *pending == number);
        match question {
            Some((_, question)) if self.operator.answer_from(by, &question, answer) => Ok(()),
            _ => Err("That question no longer waits for an answer.".into()),
        }
    }

    fn go_to(&self, by: &str, x: f64, y: f64, z: Option<f64>) -> Result<(), String> {
        let (tool, height) = match self.limits.body {
            Body::Aircraft => (
                "uav_fly",
                format!(" z={:.2}", z.map_or_else(|| self.height_m(), Ok)?),
            ),
            Body::Car => ("car_run", String::new()),
            Body::Dog => ("dog_run", String::new()),
        };
        let tool = present_name(&self.toolbox, tool);
        self.say(by, &format!("/{tool} x={x:.2} y={y:.2}{height}"))
    }

    /// The height being held, or the one that a takeoff would climb to.
    fn height_m(&self) -> Result<f64, String> {
        match self.robot.status().situation {
            Some(now) if now.airborne => Ok(now
                .pose
                .position
                .z
                .clamp(self.limits.floor_m, self.limits.ceiling_m)),
            Some(_) => Ok(self.limits.takeoff_height_m()),
            None => Err("The robot has no position yet.".into()),
        }
    }

    /// By the tool if the robot is free, so that the planner hears of it. A running task is not
    /// interrupted for a name.
    fn name_place(&self, by: &str, name: String, x: f64, y: f64) -> Acknowledgement {
        let named = || {
            let eyes = self
                .eyes
                .as_ref()
                .ok_or("This robot has no camera, and so no memory for places.")?;
            let z = if self.limits.body.flies() {
                self.height_m()?
            } else {
                0.0
            };
            let job = Job::Call {
                tool: present_name(&self.toolbox, "name_place"),
                arguments: json!({ "name": name, "at": { "x": x, "y": y, "z": z } }),
            };
            let ticket = self.operator.submit(by, job, JobOptions::default()).ok();
            if ticket.is_none() {
                eyes.name_place(&name, DVec3::new(x, y, z))?;
                self.events
                    .status(format!("{by} names x={x:.1} y={y:.1} z={z:.1} {name:?}."));
            }
            Ok::<_, String>(ticket)
        };
        match named() {
            Ok(Some(ticket)) => ticket.map(verdict).boxed(),
            other => ready(other.map(drop)).boxed(),
        }
    }
}

/// A write goes on to its end, whatever becomes of the request.
fn finish(work: impl Future<Output = Result<(), String>> + Send + 'static) -> Acknowledgement {
    tokio::spawn(work)
        .map(|outcome| outcome.map_err(|cause| cause.to_string())?)
        .boxed()
}

fn edited(row: ToolRow) -> leo_extensions::ToolRow {
    leo_extensions::ToolRow {
        id: row.id,
        name: row.name,
        description: row.description,
        enabled: row.enabled,
        kind: row.kind,
        function: row.function,
        definition: row.definition,
        removable: row.removable,
        note: row.note,
    }
}

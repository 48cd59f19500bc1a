//! Every way in for an operator, and the one at this terminal: keys, lines and signals in, events
//! out.

use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use leo_events::Event;
use leo_extensions::Outline;
use leo_mission::{Attendance, Busy, Events, Inbox, Job, JobOptions, Reservation, Sink, Ticket};
use leo_robot::Signal;
use leo_robot::control::Robot;
use leo_terminal::{Format, Input, Terminal};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::recorder::Recorder;
use super::session::Session;

/// Everything that an operator can do. The journal keeps these for a replay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Gesture {
    /// The task on the command line.
    Task {
        text: String,
    },
    Line {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    Unreadable {
        cause: String,
    },
    Escape,
    CtrlC,
    Terminate,
    HangUp,
    EndOfInput,
    /// Ctrl-D, or an MCP client's going.
    Dismiss,
    /// The mission on the command line is over.
    WindUp,
    Stop {
        by: String,
        how: String,
    },
    Job {
        by: String,
        job: Job,
        options: JobOptions,
    },
    /// Of the latest job.
    Cancel,
    /// A person's request for a mission lifted whatever held the robot.
    LiftHolds,
    /// Someone who can answer questions has come.
    Arrive,
    Depart,
    /// The user's own tools, from here on.
    Tools {
        outline: Outline,
    },
    /// The station in control has been lost, or is back.
    GroundLink {
        up: bool,
    },
}

/// Takes a line, and who said it, if it asks for a mission.
type MissionDesk = dyn Fn(Option<&str>, &str) -> bool + Send + Sync;

/// The inbox, behind the journal: what goes through here can be replayed.
#[derive(Clone)]
pub struct Operator {
    inbox: Inbox,
    robot: Robot,
    events: Events,
    recorder: Arc<OnceLock<Arc<Recorder>>>,
    mission_desk: Arc<OnceLock<Box<MissionDesk>>>,
}

/// While one is held, questions wait for an answer although standard input has ended.
#[must_use]
pub struct Presence {
    operator: Operator,
    _attendance: Attendance,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.operator.record(&Gesture::Depart);
    }
}

impl Operator {
    /// It journals from [`Console::connect`] on.
    pub fn new(inbox: &Inbox, robot: &Robot, events: &Events) -> Self {
        Self {
            inbox: inbox.clone(),
            robot: robot.clone(),
            events: events.clone(),
            recorder: Arc::default(),
            mission_desk: Arc::default(),
        }
    }

    /// One line from a person elsewhere: an order, an answer, "stop", "resume", "/mission"…
    pub fn hear_from(&self, by: &str, line: &str) {
        self.make(Gesture::Line {
            text: line.into(),
            by: Some(by.into()),
        });
    }

    pub fn stop_from(&self, by: &str, how: &str) {
        self.make(Gesture::Stop {
            by: by.into(),
            how: how.into(),
        });
    }

    /// Answers `question` if it is still the pending one, and says whether it was.
    pub fn answer_from(&self, by: &str, question: &str, answer: &str) -> bool {
        if self.inbox.pending_question().as_deref() == Some(question) {
            self.record(&Gesture::Line {
                text: answer.into(),
                by: Some(by.into()),
            });
        }
        self.inbox.answer_from(by, question, answer)
    }

    pub fn submit(&self, by: &str, job: Job, options: JobOptions) -> Result<Ticket, Busy> {
        if !self.inbox.is_busy() {
            self.record_job(by, &job, options);
        }
        self.inbox.submit(by, job, options)
    }

    /// For a mission, whose steps can never lift a stop.
    pub fn submit_step(&self, turn: &Reservation, by: &str, job: Job) -> Result<Ticket, Busy> {
        turn.check()?;
        self.record_job(by, &job, JobOptions::default());
        turn.submit(by, job, JobOptions::default())
    }

    pub fn lift_holds(&self, turn: &Reservation) -> Result<(), Busy> {
        turn.lift_holds()
            .inspect(|()| self.record(&Gesture::LiftHolds))
    }

    pub fn cancel(&self, ticket: &Ticket) {
        if ticket.cancel() {
            self.record(&Gesture::Cancel);
        }
    }

    pub fn attend(&self) -> Presence {
        self.record(&Gesture::Arrive);
        Presence {
            operator: self.clone(),
            _attendance: self.inbox.attend(),
        }
    }

    /// `desk` sees each line first, and keeps those for which it returns true.
    pub fn route_missions_to(
        &self,
        desk: impl Fn(Option<&str>, &str) -> bool + Send + Sync + 'static,
    ) {
        self.mission_desk.get_or_init(|| Box::new(desk));
    }

    pub fn make(&self, gesture: Gesture) {
        if let (Gesture::Line { text, by }, Some(desk)) = (&gesture, self.mission_desk.get())
            && desk(by.as_deref(), text)
        {
            return;
        }
        self.record(&gesture);
        self.apply(&gesture);
    }

    fn apply(&self, gesture: &Gesture) {
        match gesture {
            Gesture::Task { text } => self.inbox.begin_with(text),
            Gesture::Line { text, by: None } => self.inbox.hear(text),
            Gesture::Line { text, by: Some(by) } => self.inbox.hear_from(by, text),
            Gesture::Unreadable { cause } => {
                self.events
                    .status(format!("A line could not be read: {cause}"));
                self.inbox.stop_if_running("(an unreadable line)");
            }
            Gesture::Escape => self.inbox.stop("Esc"),
            Gesture::CtrlC => self.inbox.ctrl_c(),
            Gesture::Terminate => self.inbox.exit("SIGTERM"),
            Gesture::HangUp => {
                self.inbox.end_input();
                if !self.inbox.is_attended() {
                    self.robot.signal(Signal::GroundLink { up: false });
                }
            }
            Gesture::EndOfInput => self.inbox.end_input(),
            Gesture::Dismiss => self.inbox.dismiss(),
            Gesture::WindUp => self.inbox.wind_up(),
            Gesture::Stop { by, how } => self.inbox.stop_from(by, how),
            &Gesture::GroundLink { up } => self.robot.signal(Signal::GroundLink { up }),
            Gesture::LiftHolds => self.robot.signal(Signal::Resume),
            // Whoever makes these keeps a ticket or a guard, so each has its own method.
            Gesture::Job { .. } | Gesture::Cancel | Gesture::Arrive | Gesture::Depart => {}
            // The toolbox has changed already.
            Gesture::Tools { .. } => {}
        }
    }

    fn record_job(&self, by: &str, job: &Job, options: JobOptions) {
        self.record(&Gesture::Job {
            by: by.into(),
            job: job.clone(),
            options,
        });
    }

    fn record(&self, gesture: &Gesture) {
        let now = match gesture {
            Gesture::Task { .. } => Duration::ZERO,
            _ => self.robot.status().now,
        };
        if let Some(recorder) = self.recorder.get() {
            recorder.gesture(now, gesture);
        }
    }
}

pub struct Console {
    terminal: Terminal,
    operator: Arc<OnceLock<Operator>>,
    recorder: Arc<Recorder>,
    has_input: bool,
}

impl Console {
    /// What is typed waits for [`Console::connect`].
    pub fn start(format: Format, recorder: &Arc<Recorder>) -> Result<Arc<Self>> {
        let operator = Arc::new(OnceLock::<Operator>::new());
        let typist = Arc::clone(&operator);
        let has_keyboard = std::io::stdin().is_terminal();
        let terminal = Terminal::start(format, move |input| {
            typist.wait().make(match input {
                Input::Line(text) => Gesture::Line { text, by: None },
                Input::Escape => Gesture::Escape,
                Input::Interrupt => Gesture::CtrlC,
                Input::Ended if has_keyboard => Gesture::Dismiss,
                Input::Ended => Gesture::EndOfInput,
                Input::Unreadable(cause) => Gesture::Unreadable { cause },
            });
        })?;
        Ok(Arc::new(Self {
            terminal,
            operator,
            recorder: Arc::clone(recorder),
            has_input: true,
        }))
    }

    /// For when standard input and output carry a protocol.
    pub fn on_standard_error(format: Format, recorder: &Arc<Recorder>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            terminal: Terminal::on_standard_error(format)?,
            operator: Arc::default(),
            recorder: Arc::clone(recorder),
            has_input: false,
        }))
    }

    /// From here on, no signal that can be caught ends the process with the robot under way.
    pub fn connect(&self, session: &Session, task: Option<&str>) -> Result<()> {
        let operator = &session.operator;
        operator.recorder.get_or_init(|| Arc::clone(&self.recorder));
        self.record_tools(session);
        if let Some(text) = task {
            operator.make(Gesture::Task { text: text.into() });
        }
        if !self.has_input {
            operator.make(Gesture::EndOfInput);
        }
        self.operator.get_or_init(|| operator.clone());
        for (kind, gesture) in [
            (SignalKind::interrupt(), Gesture::CtrlC),
            (SignalKind::terminate(), Gesture::Terminate),
            (SignalKind::quit(), Gesture::Terminate),
            (SignalKind::hangup(), Gesture::HangUp),
        ] {
            let (mut signals, operator) = (signal(kind)?, operator.clone());
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    operator.make(gesture.clone());
                }
            });
        }
        Ok(())
    }

    fn record_tools(&self, session: &Session) {
        let (toolbox, robot) = (session.toolbox.clone(), session.robot.clone());
        let (recorder, mut changes) = (Arc::clone(&self.recorder), toolbox.changes());
        let mut recorded = Outline::default();
        let mut record = move |now| {
            let outline = Outline::of(toolbox.customisation());
            if outline != recorded {
                recorded.clone_from(&outline);
                recorder.gesture(now, &Gesture::Tools { outline });
            }
        };
        record(Duration::ZERO);
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                record(robot.status().now);
            }
        });
    }

    pub fn finish(&self, patience: Duration) {
        self.terminal.finish(patience);
    }
}

impl Sink for Console {
    fn event(&self, event: &Event) {
        self.terminal.show(event);
    }
}

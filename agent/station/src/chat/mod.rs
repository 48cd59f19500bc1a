//! The station in a terminal.

mod command;
mod feed;
mod roster;

use std::io::{self, IsTerminal};
use std::time::Duration;

use leo_events::{Event, EventKind, Outcome};
use leo_link::{Fleet, Order, Refusal, RobotView, StopOutcome};
use leo_terminal::{Format, Input, Terminal, neutralise};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval};

use self::command::{Command, HELP};
use self::feed::Feed;

const TICK: Duration = Duration::from_millis(100);
/// After the end of a pipe, the robot must be without a task for this long: a task shows in its
/// status only some time after the order was acknowledged.
const IDLE_BEFORE_LEAVING: Duration = Duration::from_millis(1500);
/// After the end of a pipe, a robot that is out of reach for this long is given up.
const LOST_BEFORE_LEAVING_S: f64 = 120.0;
const OUTPUT_PATIENCE: Duration = Duration::from_secs(30);

pub struct ChatOptions {
    /// It may be left out if there is only one robot.
    pub robot: Option<String>,
    pub format: Format,
    pub with_history: bool,
    /// How long to wait for the robot to appear.
    pub patience: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    #[error("{}", neutralise(.0))]
    NoRobot(String),
    #[error("cannot use the terminal: {0}")]
    Terminal(#[from] io::Error),
}

/// Runs until the operator leaves. With piped input, says whether every order was taken, every
/// stop confirmed and the last task done.
pub async fn chat(fleet: &Fleet, options: ChatOptions) -> Result<bool, ChatError> {
    let is_piped = !io::stdin().is_terminal();
    let found = roster::discover(fleet, options.robot.as_deref(), options.patience).await;
    let found = found.map_err(ChatError::NoRobot)?;
    if found.is_none() && is_piped {
        let listing = roster::listing(fleet);
        let advice = format!("There are several robots. Name one with --robot:\n{listing}");
        return Err(ChatError::NoRobot(advice));
    }

    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let mut hang_ups = signal(SignalKind::hangup())?;
    let (typed, mut inputs) = mpsc::unbounded_channel();
    let mut chat = Chat {
        terminal: Terminal::start(options.format, move |input| drop(typed.send(input)))?,
        fleet: fleet.clone(),
        with_history: options.with_history,
        is_piped,
        feed: None,
        orders: JoinSet::new(),
        stops: JoinSet::new(),
        leaving: None,
        interrupted: false,
        busy_at: Instant::now(),
        first_own_seq: u64::MAX,
        any_failure: false,
        last_outcome: None,
    };
    match found {
        Some(id) => chat.choose(&id),
        None => chat.list_robots(),
    }

    let (mut changes, mut ticks) = (fleet.changes(), interval(TICK));
    while !chat.is_over() {
        tokio::select! {
            Some(input) = inputs.recv() => chat.take(input),
            _ = interrupts.recv() => chat.take(Input::Interrupt),
            _ = terminations.recv() => chat.leaving = Some(Leaving::Now),
            _ = hang_ups.recv() => chat.leaving = Some(Leaving::Now),
            Some(Ok(result)) = chat.orders.join_next() => chat.order_ended(result),
            Some(Ok(outcomes)) = chat.stops.join_next() => chat.stop_ended(outcomes),
            _ = changes.changed() => {}
            _ = ticks.tick() => {}
        }
        chat.catch_up();
    }
    chat.terminal.finish(OUTPUT_PATIENCE);
    let is_done = chat.last_outcome.is_none_or(|last| last == Outcome::Done);
    Ok(!is_piped || (is_done && !chat.any_failure))
}

#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    OnceIdle,
    /// Once it is known what became of every order and stop.
    OnceAnswered,
    Now,
}

struct Chat {
    fleet: Fleet,
    terminal: Terminal,
    with_history: bool,
    is_piped: bool,
    feed: Option<Feed>,
    orders: JoinSet<Result<(), Refusal>>,
    /// Each ends with the robots' ids and outcomes.
    stops: JoinSet<Vec<(String, StopOutcome)>>,
    leaving: Option<Leaving>,
    /// The last thing that the operator did was Ctrl-C.
    interrupted: bool,
    busy_at: Instant,
    /// A task that ended before this entry was not ordered from here.
    first_own_seq: u64,
    any_failure: bool,
    last_outcome: Option<Outcome>,
}

impl Chat {
    fn take(&mut self, input: Input) {
        let was_interrupted = std::mem::replace(&mut self.interrupted, input == Input::Interrupt);
        match input {
            Input::Line(line) => match line.strip_prefix(':').map(Command::parse) {
                Some(Ok(command)) => self.obey(command),
                Some(Err(reason)) => self.fail(reason),
                None => self.order(Order::Say { text: line }),
            },
            Input::Escape => self.stop(),
            Input::Interrupt if was_interrupted || self.feed.is_none() => self.leave(),
            Input::Interrupt => {
                self.stop();
                self.note("Press Ctrl-C again to leave.");
            }
            Input::Ended if self.is_piped => {
                self.leaving.get_or_insert(Leaving::OnceIdle);
            }
            Input::Ended => self.leave(),
            Input::Unreadable(cause) => {
                self.fail(format!("A line could not be read: {cause}"));
                // It may have been a stop.
                if self.has_task() {
                    self.stop();
                }
            }
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Help => self.note(HELP),
            Command::Robots => self.list_robots(),
            Command::Choose(name) => match roster::pick(&self.fleet, name) {
                Ok(id) => self.choose(&id),
                Err(reason) => {
                    // The lines that follow were meant for that robot, and not for this one.
                    self.feed.take_if(|_| self.is_piped);
                    self.fail(reason);
                }
            },
            Command::Control(handover) => self.order(Order::Control(handover)),
            Command::Stop => self.stop(),
            Command::StopAll => {
                self.note("Stop sent to every robot.");
                self.stops.spawn(self.fleet.stop_all());
            }
            Command::Quit => self.leave(),
        }
    }

    fn choose(&mut self, id: &str) {
        let Some(robot) = self.fleet.robot(id) else {
            return;
        };
        self.feed = Some(Feed::new(&robot, self.with_history));
        self.first_own_seq = u64::MAX;
        let hint = if self.is_piped { "" } else { " Try :help." };
        self.note(format!("Talking to {}.{hint}", roster::describe(&robot)));
    }

    fn list_robots(&self) {
        let listing = roster::listing(&self.fleet);
        self.note(format!("{listing}\nChoose one with :robot NAME."));
    }

    fn order(&mut self, order: Order) {
        let Some(feed) = &self.feed else {
            return self.fail("Not sent: choose a robot first, with :robot NAME.");
        };
        if let Some(robot) = self.fleet.robot(&feed.id) {
            self.first_own_seq = self.first_own_seq.min(robot.last_seq + 1);
        }
        self.orders.spawn(self.fleet.order(&feed.id, order));
    }

    fn stop(&mut self) {
        let Some(feed) = &mut self.feed else {
            return self.fail("NOTHING was stopped, as no robot is chosen. Use :stop-all.");
        };
        feed.forget_stop();
        let (id, outcome) = (feed.id.clone(), self.fleet.stop(&feed.id));
        self.stops.spawn(async { vec![(id, outcome.await)] });
    }

    fn leave(&mut self) {
        if self.leaving == Some(Leaving::OnceAnswered) {
            self.leaving = Some(Leaving::Now);
            return;
        }
        self.leaving = Some(Leaving::OnceAnswered);
        if !self.orders.is_empty() || !self.stops.is_empty() {
            self.note("Leaving once the robot has answered. Ctrl-C leaves now.");
            self.interrupted = true;
        } else if self.has_task() {
            self.note("The robot carries on with its task.");
        }
    }

    fn order_ended(&mut self, result: Result<(), Refusal>) {
        if let Err(refusal) = result {
            self.fail(format!("Not taken: {refusal}"));
        }
    }

    fn stop_ended(&mut self, outcomes: Vec<(String, StopOutcome)>) {
        for (id, outcome) in outcomes {
            self.any_failure |= matches!(
                outcome,
                StopOutcome::Unconfirmed | StopOutcome::NotDelivered
            );
            // The feed tells of the chosen robot.
            if self.feed.as_ref().is_none_or(|feed| feed.id != id) {
                self.note(format!("{id}: {outcome}"));
            }
        }
    }

    fn catch_up(&mut self) {
        let Some(feed) = &mut self.feed else { return };
        let robot = self.fleet.robot(&feed.id);
        let events = feed.events(&self.fleet);
        let seqs = feed.seq + 1 - events.len() as u64..;
        let notes = robot.map(|robot| feed.notes(&robot)).unwrap_or_default();
        for (event, seq) in events.iter().zip(seqs) {
            self.terminal.show(event);
            if let EventKind::End { outcome, .. } = event.kind
                && seq >= self.first_own_seq
            {
                self.last_outcome = Some(outcome);
            }
        }
        notes.into_iter().for_each(|text| self.note(text));
        if !events.is_empty() {
            self.busy_at = Instant::now();
        }
    }

    fn is_over(&mut self) -> bool {
        let is_answered = self.orders.is_empty() && self.stops.is_empty();
        let robot = self.robot();
        let has_exited = robot.as_ref().is_some_and(|robot| robot.has_exited);
        let age_s = robot.and_then(|robot| robot.age_s).unwrap_or_default();
        if !is_answered || self.has_task() {
            self.busy_at = Instant::now();
        }
        match self.leaving {
            None => false,
            Some(Leaving::Now) => true,
            Some(Leaving::OnceAnswered) => is_answered,
            Some(Leaving::OnceIdle) if has_exited => is_answered,
            Some(Leaving::OnceIdle) if age_s > LOST_BEFORE_LEAVING_S => {
                self.fail("Leaving without knowing how the task ended.");
                true
            }
            // Only a status from after the pause shows that the robot is idle.
            Some(Leaving::OnceIdle) => {
                self.busy_at.elapsed().as_secs_f64() - age_s > IDLE_BEFORE_LEAVING.as_secs_f64()
            }
        }
    }

    fn robot(&self) -> Option<RobotView> {
        self.fleet.robot(&self.feed.as_ref()?.id)
    }

    fn has_task(&self) -> bool {
        let robot = self.robot();
        robot.is_some_and(|robot| robot.status.is_some_and(|status| status.task.is_some()))
    }

    fn fail(&mut self, text: impl Into<String>) {
        self.any_failure = true;
        self.note(text);
    }

    /// The station's own words, stamped with the robot's clock as its events are.
    fn note(&self, text: impl Into<String>) {
        let robot = self.robot();
        self.terminal.show(&Event {
            kind: EventKind::Status { text: text.into() },
            t: robot.and_then(|r| r.status).map_or(0.0, |status| status.t),
        });
    }
}

//! The life of one goal: the guard, the request, the result and the cancellation.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::guard::{Inquiry, Servers};
use crate::lane::{Exchange, Owed};
use crate::query::{CDR_HEADER_BYTES, LONGEST_WAIT, Query};
use crate::wire::Wire;
use crate::{Error, GoalState, GoalStatus, Role, lock};

pub type Uuid = [u8; 16];

const LITTLE_ENDIAN_HEADER: [u8; CDR_HEADER_BYTES] = [0, 1, 0, 0];
const ACCEPTANCE_TIMEOUT: Duration = Duration::from_secs(10);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);
const CANCEL_PERIOD: Duration = Duration::from_millis(200);
/// How long to go on cancelling a goal whose server cannot be reached.
const CANCEL_PATIENCE: Duration = Duration::from_secs(600);
/// How often to ask whether the server is still the one that took the goal.
const WATCH_PERIOD: Duration = Duration::from_secs(1);

/// What the goal's owner and its pursuit tell each other.
#[derive(Default)]
pub struct Progress {
    pub state: GoalState,
    pub status: GoalStatus,
    pub feedback: Option<Vec<u8>>,
    pub cancel_wanted: bool,
    pub cancel_refused: bool,
    pub kept: bool,
    pub dropped: bool,
    /// Held while closing the session could leave the server at work.
    pub owed: Option<Owed>,
}

enum Stage {
    Unsent(Option<Inquiry>),
    Sent(Query),
    Accepted(Query),
    /// Given up at this time, though the server may be at work.
    Lost(Instant),
    Over,
}

pub struct Pursuit {
    wire: Arc<Wire>,
    name: String,
    uuid: Uuid,
    request: Vec<u8>,
    deadline: Instant,
    progress: Arc<Mutex<Progress>>,
    stage: Stage,
    /// Those that were sent the goal.
    servers: Servers,
    accepted: bool,
    watch: Option<Inquiry>,
    next_watch: Instant,
    /// The cancellation in flight, and whether the goal was known to be accepted when it left.
    cancel: Option<(Query, bool)>,
    next_cancel: Instant,
    cancel_settled: bool,
}

impl Exchange for Pursuit {
    fn advance(&mut self) -> bool {
        while let Some(stage) = self.next_stage() {
            self.stage = stage;
        }
        if self.is_left_to_server() {
            self.stage = Stage::Over;
        }
        if !matches!(self.stage, Stage::Unsent(_) | Stage::Over) {
            self.watch_server();
            self.press_cancel();
        }
        let over = match self.stage {
            Stage::Lost(since) => self.cancel_settled || since.elapsed() > CANCEL_PATIENCE,
            Stage::Over => true,
            _ => false,
        } || self.wire.session.is_closed();
        if over || self.cancel_settled {
            lock(&self.progress).owed = None;
        }
        if over && matches!(self.stage, Stage::Sent(_) | Stage::Accepted(_)) {
            self.lose("was left when the bridge closed");
        }
        over
    }
}

impl Pursuit {
    pub fn new(
        wire: &Arc<Wire>,
        name: &str,
        uuid: Uuid,
        goal: &[u8],
        deadline: Duration,
        progress: &Arc<Mutex<Progress>>,
    ) -> Self {
        let (header, body) = goal.split_at(CDR_HEADER_BYTES);
        let now = Instant::now();
        Self {
            wire: wire.clone(),
            name: name.to_owned(),
            uuid,
            request: [header, &uuid, body].concat(),
            deadline: now + deadline.min(LONGEST_WAIT),
            progress: progress.clone(),
            stage: Stage::Unsent(None),
            servers: Servers::default(),
            accepted: false,
            watch: None,
            next_watch: now,
            cancel: None,
            next_cancel: now,
            cancel_settled: false,
        }
    }

    fn next_stage(&mut self) -> Option<Stage> {
        let cancel_wanted = self.cancel_wanted();
        let unlisted = self
            .wire
            .graph()
            .named(&self.name, Role::ActionServer)
            .next()
            .is_none();
        match &mut self.stage {
            Stage::Unsent(_) if cancel_wanted => Some(self.end(GoalState::Withdrawn)),
            Stage::Unsent(None) => Some(Stage::Unsent(Some(self.inquire()))),
            Stage::Unsent(Some(inquiry)) => {
                self.servers = inquiry.answer(&self.wire)?;
                if let Err(refusal) = self.servers.permit() {
                    return Some(self.end(GoalState::Failed(refusal)));
                }
                let request = std::mem::take(&mut self.request);
                Some(Stage::Sent(self.ask(
                    "send_goal",
                    request,
                    ACCEPTANCE_TIMEOUT,
                )))
            }
            Stage::Sent(query) | Stage::Accepted(query) => match query.first() {
                Some(Ok(reply)) => Some(self.take_reply(reply)),
                Some(Err(fate)) => Some(self.lose(fate)),
                None => unlisted.then(|| self.lose("went away")),
            },
            Stage::Lost(_) | Stage::Over => None,
        }
    }

    /// The reply to the goal begins with whether it is accepted, and the result with a status.
    fn take_reply(&mut self, reply: Vec<u8>) -> Stage {
        match (&self.stage, reply.get(CDR_HEADER_BYTES)) {
            (_, None) => self.lose("gave an empty answer"),
            (Stage::Sent(_), Some(0)) => self.end(GoalState::Rejected),
            (Stage::Sent(_), Some(_)) => {
                lock(&self.progress).state = GoalState::Accepted;
                self.accepted = true;
                self.next_cancel = Instant::now();
                let left = self.deadline.saturating_duration_since(Instant::now());
                let request = [&LITTLE_ENDIAN_HEADER[..], &self.uuid].concat();
                Stage::Accepted(self.ask("get_result", request, left))
            }
            (_, Some(&code)) => self.end(GoalState::Ended {
                status: GoalStatus::from_code(code),
                reply,
            }),
        }
    }

    /// A server that restarts quickly never leaves the graph, but has forgotten the goal.
    fn watch_server(&mut self) {
        let lost = matches!(self.stage, Stage::Lost(_));
        if self.watch.is_none() && self.is_due(self.next_watch) {
            self.next_watch = Instant::now() + if lost { CANCEL_PERIOD } else { WATCH_PERIOD };
            // In lockstep a server cannot restart unseen.
            self.watch = (lost || !self.wire.lockstep).then(|| self.inquire());
        }
        let Some(servers) = self
            .watch
            .as_mut()
            .and_then(|watch| watch.answer(&self.wire))
        else {
            return;
        };
        self.watch = None;
        if servers.have_replaced(&self.servers) {
            if !lost {
                self.stage = self.lose("restarted");
            }
            self.cancel_settled = true;
        } else if lost && servers.include_any_of(&self.servers) && self.cancel.is_none() {
            // The server of a lost goal is looked up first, lest a stranger get the request.
            self.send_cancel();
        }
    }

    /// A stop does not wait for the guard: the server passed it when it was sent the goal.
    fn press_cancel(&mut self) {
        let under_way = matches!(self.stage, Stage::Sent(_) | Stage::Accepted(_));
        self.take_cancel_reply();
        if under_way
            && self.cancel_wanted()
            && !self.cancel_settled
            && self.cancel.is_none()
            && self.is_due(self.next_cancel)
        {
            self.send_cancel();
        }
    }

    fn send_cancel(&mut self) {
        // With a zero stamp it names this goal alone.
        let request = [&LITTLE_ENDIAN_HEADER[..], &self.uuid, &[0; 8]].concat();

        self.cancel = Some((
            self.ask("cancel_goal", request, CANCEL_TIMEOUT),
            self.accepted,
        ));
        self.next_cancel = Instant::now() + CANCEL_PERIOD;
    }

    fn take_cancel_reply(&mut self) {
        let Some((query, was_accepted)) = &mut self.cancel else {
            return;
        };
        let Some(reply) = query.first() else {
            return;
        };
        let (reply, was_accepted) = (reply.unwrap_or_default(), *was_accepted);
        self.cancel = None;
        let lists_goal = reply
            .windows(self.uuid.len())
            .any(|window| window == self.uuid);
        let (settled, refused) = match reply.get(CDR_HEADER_BYTES) {
            // rclpy refuses with the code for success and an empty list.
            Some(0) => (lists_goal, !lists_goal),
            Some(1) => (false, true),
            // An unknown goal may be one that the server has yet to accept.
            Some(2) => (was_accepted, false),
            Some(3) => (true, false),
            _ => return,
        };
        self.cancel_settled = settled;
        lock(&self.progress).cancel_refused = refused;
    }

    fn cancel_wanted(&self) -> bool {
        let progress = lock(&self.progress);
        progress.cancel_wanted || (self.wire.is_closing() && !progress.kept)
    }

    fn is_left_to_server(&self) -> bool {
        let progress = lock(&self.progress);
        let is_unwatched = match self.stage {
            Stage::Unsent(_) => false,
            Stage::Lost(_) => true,
            _ => progress.dropped || self.wire.is_closing(),
        };
        is_unwatched && progress.kept && !progress.cancel_wanted
    }

    fn is_due(&self, time: Instant) -> bool {
        self.wire.lockstep || Instant::now() >= time
    }

    fn inquire(&self) -> Inquiry {
        Inquiry::begin(&self.wire, &self.name, Role::ActionServer)
    }

    fn ask(&self, service: &str, request: Vec<u8>, timeout: Duration) -> Query {
        let key = format!("{}/_action/{service}", self.wire.names.key(&self.name));
        Query::request(&self.wire, &key, request, timeout)
    }

    fn end(&self, state: GoalState) -> Stage {
        lock(&self.progress).state = state;
        Stage::Over
    }

    fn lose(&mut self, fate: &str) -> Stage {
        let error = Error::NoAnswer(format!("the server of {} {fate}", self.name));
        lock(&self.progress).state = GoalState::Failed(error);
        self.next_watch = Instant::now();
        Stage::Lost(Instant::now())
    }
}

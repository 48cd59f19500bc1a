//! A Zenoh query whose replies are polled.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, Thread};
use std::time::Duration;

use zenoh::Wait;
use zenoh::qos::CongestionControl;
use zenoh::query::{ConsolidationMode, QueryTarget, Reply};
use zenoh::sample::Sample;

use crate::Error;
use crate::wire::Wire;

/// As good as for ever, yet safe to add to an `Instant`.
pub const LONGEST_WAIT: Duration = Duration::from_secs(30 * 24 * 3600);
pub const CDR_HEADER_BYTES: usize = 4;

/// The bridge ignores a request with any other header, which would look like a dead server.
pub fn check_cdr(bytes: &[u8]) -> Result<(), Error> {
    match bytes {
        [0, 0 | 1, _, _, ..] => Ok(()),
        _ => Err(Error::Invalid("the request has no CDR header".into())),
    }
}

pub struct Query {
    replies: Receiver<Reply>,
    samples: Vec<Sample>,
    timed_out: bool,
}

/// The last reply has come, or will never come.
pub struct Answers {
    pub samples: Vec<Sample>,
    pub timed_out: bool,
}

/// Zenoh drops its callback when the query ends. The fields drop in order, so the asker wakes to
/// a closed channel.
struct Courier {
    replies: Sender<Reply>,
    asker: Asker,
}

struct Asker(Option<Thread>);

impl Asker {
    fn wake(&self) {
        self.0.iter().for_each(Thread::unpark);
    }
}

impl Drop for Asker {
    fn drop(&mut self) {
        self.wake();
    }
}

impl Courier {
    fn deliver(&self, reply: Reply) {
        _ = self.replies.send(reply);
        self.asker.wake();
    }
}

impl Query {
    /// Asks one server. This may block, and replies unpark the calling thread.
    pub fn request(wire: &Wire, key: &str, request: Vec<u8>, timeout: Duration) -> Self {
        Self::send(wire, key, Some(request), QueryTarget::BestMatching, timeout)
    }

    /// Asks every bridge for the entries of its admin space that match `path`.
    pub fn admin(wire: &Wire, path: &str) -> Self {
        const TIMEOUT: Duration = Duration::from_secs(5);
        Self::send(
            wire,
            &format!("@/*/ros2/{path}"),
            None,
            QueryTarget::All,
            TIMEOUT,
        )
    }

    fn send(
        wire: &Wire,
        key: &str,
        request: Option<Vec<u8>>,
        target: QueryTarget,
        timeout: Duration,
    ) -> Self {
        let (sender, replies) = mpsc::channel();
        let courier = Courier {
            replies: sender,
            asker: Asker((!wire.lockstep).then(thread::current)),
        };
        let mut get = wire
            .session
            .get(key)
            .target(target)
            .consolidation(ConsolidationMode::None)
            .congestion_control(CongestionControl::Block)
            .timeout(if wire.lockstep {
                LONGEST_WAIT
            } else {
                timeout.min(LONGEST_WAIT)
            });
        if let Some(request) = request {
            get = get.payload(request);
        }
        if let Err(error) = get.callback(move |reply| courier.deliver(reply)).wait() {
            tracing::debug!("cannot ask {key}: {error}");
        }
        Self {
            replies,
            samples: Vec::new(),
            timed_out: false,
        }
    }

    /// Takes in what has come. True if that is all.
    fn collect(&mut self) -> bool {
        loop {
            match self.replies.try_recv().map(Reply::into_result) {
                Ok(Ok(sample)) => self.samples.push(sample),
                Ok(Err(_)) => self.timed_out = true,
                Err(error) => return error == TryRecvError::Disconnected,
            }
        }
    }

    pub fn all(&mut self) -> Option<Answers> {
        self.collect().then(|| Answers {
            samples: std::mem::take(&mut self.samples),
            timed_out: self.timed_out,
        })
    }

    /// For the thread that asked, and never in lockstep.
    pub fn wait(mut self) -> Answers {
        loop {
            match self.all() {
                Some(answers) => return answers,
                None => thread::park(),
            }
        }
    }

    /// The first reply, or what became of it, in words that follow the server's name.
    pub fn first(&mut self) -> Option<Result<Vec<u8>, &'static str>> {
        let ended = self.collect();
        match self.samples.first() {
            Some(sample) => Some(Ok(sample.payload().to_bytes().into_owned())),
            None if self.timed_out => Some(Err("did not answer in time")),
            None => ended.then_some(Err("went away without answering")),
        }
    }
}

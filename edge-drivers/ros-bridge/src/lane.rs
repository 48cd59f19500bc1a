//! Keeps calls that may block off the caller's thread. In lockstep with a simulator nothing
//! blocks, and they run at once instead.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::lock;

/// Counts the work that must be done before the session closes.
#[derive(Clone, Default)]
pub struct Backlog(Arc<(Mutex<usize>, Condvar)>);

/// One piece of that work, until it is dropped.
pub struct Owed(Backlog);

impl Backlog {
    pub fn owe(&self) -> Owed {
        *lock(&self.0.0) += 1;
        Owed(self.clone())
    }

    /// Whether all was done within the limit.
    pub fn wait(&self, limit: Duration) -> bool {
        let (count, changed) = &*self.0;
        let waited = changed.wait_timeout_while(lock(count), limit, |count| *count > 0);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

impl Drop for Owed {
    fn drop(&mut self) {
        let (count, changed) = &*self.0.0;
        *lock(count) -= 1;
        changed.notify_all();
    }
}

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    jobs: VecDeque<(Job, Owed)>,
    closed: bool,
}

/// Runs jobs in order, and drops the oldest when more than `depth` wait.
pub struct Lane {
    worker: Option<Thread>,
    queue: Arc<Mutex<Queue>>,
    depth: usize,
    backlog: Backlog,
}

impl Lane {
    pub fn new(lockstep: bool, depth: usize, backlog: &Backlog) -> Self {
        let queue = Arc::<Mutex<Queue>>::default();
        let shared = queue.clone();
        let worker = (!lockstep).then(|| thread::spawn(move || work(&shared)).thread().clone());
        Self {
            worker,
            queue,
            depth,
            backlog: backlog.clone(),
        }
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let Some(worker) = &self.worker else {
            return job();
        };
        let mut queue = lock(&self.queue);
        if queue.jobs.len() == self.depth {
            queue.jobs.pop_front();
        }
        queue.jobs.push_back((Box::new(job), self.backlog.owe()));
        worker.unpark();
    }
}

fn work(queue: &Mutex<Queue>) {
    loop {
        let (next, closed) = {
            let mut queue = lock(queue);
            (queue.jobs.pop_front(), queue.closed)
        };
        match next {
            Some((job, _owed)) => job(),
            None if closed => return,
            None => thread::park(),
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        lock(&self.queue).closed = true;
        self.worker.iter().for_each(Thread::unpark);
    }
}

/// A conversation of several queries.
pub trait Exchange: Send + 'static {
    /// Does all that can be done without waiting for a reply. True once nothing is left.
    fn advance(&mut self) -> bool;
}

/// Carries an exchange to its end: on a thread of its own, or in lockstep whenever it is nudged.
pub enum Runner {
    Threaded(Thread),
    Lockstep(Mutex<Option<Box<dyn Exchange>>>),
}

impl Runner {
    /// Replies wake the thread. This is for what falls due without one.
    const TICK: Duration = Duration::from_millis(50);

    pub fn start(lockstep: bool, mut exchange: impl Exchange) -> Self {
        if lockstep {
            let runner = Self::Lockstep(Mutex::new(Some(Box::new(exchange))));
            runner.nudge();
            return runner;
        }
        let worker = thread::spawn(move || {
            while !exchange.advance() {
                thread::park_timeout(Self::TICK);
            }
        });
        Self::Threaded(worker.thread().clone())
    }

    pub fn nudge(&self) {
        match self {
            Self::Threaded(worker) => worker.unpark(),
            Self::Lockstep(exchange) => _ = lock(exchange).take_if(|exchange| exchange.advance()),
        }
    }
}

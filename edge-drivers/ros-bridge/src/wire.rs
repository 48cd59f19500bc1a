//! The Zenoh session, and what all its users share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;
use zenoh::sample::SampleKind;
use zenoh::{Session, Wait};

use crate::graph::ALL_TOKENS;
use crate::lane::{Backlog, Lane};
use crate::names::Names;
use crate::{Error, Graph, lock};

/// A session that neither scouts nor listens, and dials nothing but `endpoint`.
pub fn closed_config(endpoint: Option<&str>) -> Result<zenoh::Config, Error> {
    let config = json!({
        "mode": "peer",
        "listen": { "endpoints": [] },
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "connect": {
            "endpoints": endpoint.as_slice(),
            "retry": { "period_init_ms": 250, "period_max_ms": 1000, "period_increase_factor": 2 },
        },
        // The history of a latched topic is ordered by these stamps.
        "timestamping": { "enabled": true },
    });
    zenoh::Config::from_json5(&config.to_string()).map_err(|_| {
        Error::Invalid(format!(
            "ros.connect {:?} is not a Zenoh endpoint, such as \"tcp/127.0.0.1:7447\"",
            endpoint.unwrap_or_default()
        ))
    })
}

pub fn start_failed(error: impl ToString) -> Error {
    Error::Start(error.to_string())
}

/// The plugin's tokio runtime cannot be shut down from within another.
pub fn off_runtime<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub struct Wire {
    pub session: Session,
    pub names: Names,
    /// The other side is a simulator on this session, which has its own time.
    pub lockstep: bool,
    pub backlog: Backlog,
    graph: Arc<Mutex<Arc<Graph>>>,
    declarations: Lane,
    closing: AtomicBool,
}

impl Wire {
    pub fn new(session: Session, names: Names, lockstep: bool) -> Result<Arc<Self>, Error> {
        let graph = Arc::new(Mutex::new(Arc::new(Graph::new(names.clone()))));
        let watched = graph.clone();
        session
            .liveliness()
            .declare_subscriber(ALL_TOKENS)
            .history(true)
            .callback(move |token| {
                let alive = token.kind() == SampleKind::Put;
                Arc::make_mut(&mut lock(&watched)).update(token.key_expr().as_str(), alive);
            })
            .background()
            .wait()
            .map_err(start_failed)?;
        let backlog = Backlog::default();
        Ok(Arc::new(Self {
            session,
            names,
            lockstep,
            declarations: Lane::new(lockstep, usize::MAX, &backlog),
            backlog,
            graph,
            closing: AtomicBool::new(false),
        }))
    }

    pub fn graph(&self) -> Arc<Graph> {
        lock(&self.graph).clone()
    }

    /// True for the first caller.
    pub fn begin_closing(&self) -> bool {
        !self.closing.swap(true, Ordering::SeqCst)
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(Ordering::SeqCst)
    }

    /// Makes a subscriber or a token, and keeps it for as long as the result is kept.
    pub fn declare<T: Send + 'static>(
        self: &Arc<Self>,
        declare: impl FnOnce(&Session) -> zenoh::Result<T> + Send + 'static,
    ) -> Declared {
        let slot = Slot::default();
        let (filled, session) = (slot.clone(), self.session.clone());
        self.declarations.run(move || match declare(&session) {
            Ok(entity) => *lock(&filled) = Some(Box::new(entity)),
            Err(_) if session.is_closed() => {}
            Err(error) => tracing::error!("cannot reach a ROS topic: {error}"),
        });
        Declared {
            wire: self.clone(),
            slot,
        }
    }
}

type Slot = Arc<Mutex<Option<Box<dyn Send>>>>;

pub struct Declared {
    wire: Arc<Wire>,
    slot: Slot,
}

impl Drop for Declared {
    fn drop(&mut self) {
        let slot = self.slot.clone();
        self.wire.declarations.run(move || drop(lock(&slot).take()));
    }
}

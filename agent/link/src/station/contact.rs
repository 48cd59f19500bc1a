//! One run of one robot, the routes to it, and a single exchange with it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use zenoh::Session;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::query::ConsolidationMode;

use super::Shared;
use super::clock::Reckoning;
use crate::keys::{Identity, Purpose, Role};
use crate::wire::{self, Ask, Reply, Request, Sealed};
use crate::{Refusal, VERSION, lock};

pub(super) struct Contact {
    pub name: String,
    pub run: u64,
    pub identity: Option<Arc<Identity>>,
    /// The sessions on which the robot's token is alive. The first is used until it fails.
    pub routes: watch::Sender<Vec<Session>>,
    /// The robot has restarted, or the station is closing.
    pub ended: CancellationToken,
    key: String,
    operator: String,
    seat: u64,
    next_id: AtomicU64,
    clock: Mutex<Reckoning>,
}

/// Ready to send, as often as need be.
pub(super) struct Letter {
    message: Vec<u8>,
    priority: Priority,
}

impl Letter {
    pub fn before_all_else(self) -> Self {
        let priority = Priority::RealTime;
        Self { priority, ..self }
    }
}

/// Zenoh gives a reply the priority of its query.
fn priority(ask: &Ask) -> Priority {
    match ask {
        Ask::Order(_) | Ask::Leave => Priority::InteractiveHigh,
        Ask::Hello | Ask::News { .. } | Ask::Revocations(_) => Priority::InteractiveLow,
        Ask::Frame { .. } | Ask::Report { .. } => Priority::Background,
        _ => Priority::DataLow,
    }
}

impl Contact {
    pub fn new(station: &Shared, name: &str, run: u64, identity: Option<Arc<Identity>>) -> Self {
        Self {
            name: name.into(),
            run,
            identity,
            routes: watch::Sender::new(Vec::new()),
            ended: CancellationToken::new(),
            key: wire::robot_key(name, run),
            operator: station.operator.clone(),
            seat: station.seat,
            next_id: AtomicU64::new(0),
            clock: Mutex::default(),
        }
    }

    pub fn is_alive(&self) -> bool {
        !self.routes.borrow().is_empty()
    }

    pub fn robot_clock(&self) -> Duration {
        lock(&self.clock).at(Instant::now())
    }

    pub fn write(&self, ask: Ask) -> Result<Letter, Refusal> {
        let priority = priority(&ask);
        let request = Request {
            seat: self.seat,
            operator: self.operator.clone(),
            id: self.next_id.fetch_add(1, Ordering::Relaxed),
            issued: self.robot_clock(),
            ask,
        };
        let signer = self.identity.as_deref();
        let message = Sealed::message(&request, signer, Purpose::Request, self.key.as_bytes());
        wire::check_size(message.len())?;
        Ok(Letter { message, priority })
    }

    /// Asks once, by the preferred route.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        ask: Ask,
        patience: Duration,
    ) -> Result<T, Refusal> {
        let route = self
            .routes
            .borrow()
            .first()
            .cloned()
            .ok_or(Refusal::Unreachable)?;
        let answer = self.send(&self.write(ask)?, &route, patience).await;
        if answer == Err(Refusal::Unacknowledged) {
            self.routes.send_if_modified(|routes| {
                if routes
                    .first()
                    .is_some_and(|first| first.zid() == route.zid())
                {
                    routes.rotate_left(1);
                }
                false
            });
        }
        wire::decode(&answer?)
    }

    pub async fn send(
        &self,
        letter: &Letter,
        route: &Session,
        patience: Duration,
    ) -> Result<Vec<u8>, Refusal> {
        let asked = Instant::now();
        let query = route
            .get(format!("{}/{}", self.key, wire::POSTCARD))
            .payload(letter.message.clone())
            .priority(letter.priority)
            .express(letter.priority == Priority::RealTime)
            .congestion_control(CongestionControl::Drop)
            .consolidation(ConsolidationMode::None)
            .timeout(patience);
        let exchange = async {
            query
                .await
                .ok()?
                .recv_async()
                .await
                .ok()?
                .into_result()
                .ok()
        };
        let mut routes = self.routes.subscribe();
        let is_gone = |routes: &Vec<Session>| routes.iter().all(|other| other.zid() != route.zid());
        let sample = tokio::select! {
            biased;
            sample = exchange => sample,
            _ = routes.wait_for(is_gone) => None,
        };
        let sample = sample.ok_or(Refusal::Unacknowledged)?;
        let reply = self.open(&sample.payload().to_bytes(), letter)?;
        lock(&self.clock).observe(asked, Instant::now(), reply.clock);
        reply.answer
    }

    fn open(&self, message: &[u8], letter: &Letter) -> Result<Reply, Refusal> {
        let (&version, sealed) = message.split_first().ok_or(Refusal::Unacknowledged)?;
        if version != VERSION {
            return Err(Refusal::Version {
                robot: version,
                station: VERSION,
            });
        }
        let sealed: Sealed = wire::decode(sealed)?;
        if let Some(identity) = &self.identity {
            let complaint = match sealed.signer(identity, Purpose::Reply, &letter.message) {
                Ok(badge) if badge.role == Role::Robot && badge.name == self.name => None,
                Err(Refusal::Revoked) => Some("This robot's key has been revoked."),
                _ => Some("What answers under this name does not have the robot's key."),
            };
            if let Some(complaint) = complaint {
                return Err(complaint.to_owned().into());
            }
        }
        wire::decode(&sealed.body)
    }
}

//! Subscribing and publishing.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use zenoh::Wait;
use zenoh::bytes::ZBytes;
use zenoh::qos::CongestionControl;
use zenoh::sample::{Locality, Sample};
use zenoh_ext::{AdvancedSubscriberBuilderExt, HistoryConfig};

use crate::diagnosis::Place;
use crate::graph::{DISCOVERY_TIME, OWN_ID_PREFIX};
use crate::lane::Lane;
use crate::names::{check_type, token};
use crate::traffic::Meter;
use crate::wire::Declared;
use crate::{Bridge, Error, Role, lock};

/// Room for a raw 8K colour picture.
const MAX_MESSAGE_BYTES: usize = 128 << 20;
const LATCHED_DEPTH: usize = 1024;
const PUBLISHER_DEPTH: usize = 16;
/// Best effort, volatile, the last five. Such a reader matches every writer.
const BARE_READER_QOS: &str = ":0:0:0,5";

#[derive(Clone, Debug)]
pub struct Received {
    /// CDR, with its header.
    pub bytes: Vec<u8>,
    pub arrived: Instant,
}

#[derive(Default)]
struct Inbox {
    messages: Mutex<VecDeque<(ZBytes, Instant)>>,
    filled: Condvar,
}

pub struct Subscription {
    name: String,
    inbox: Arc<Inbox>,
    declared: Vec<Declared>,
    meter: Arc<Meter>,
    bridge: Bridge,
}

impl Subscription {
    /// The full ROS name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether silence so far proves nothing, because a latched message may be on its way: DDS
    /// is still finding nodes, or has only just found a latched publisher. It lasts some seconds.
    pub fn awaits_history(&self) -> bool {
        let is_recent = |since: Instant| since.elapsed() < DISCOVERY_TIME;
        let graph = self.bridge.graph();
        let mut publishers = graph.named(&self.name, Role::Publisher);
        let is_new = publishers.any(|found| found.latched_since.is_some_and(is_recent));
        self.meter.is_unused()
            && match self.bridge.place() {
                Place::Embedded { started, .. } => is_new || is_recent(*started),
                Place::Running { .. } => is_new,
                Place::Private => false,
            }
    }

    /// The oldest message that is still kept.
    pub fn try_next(&self) -> Option<Received> {
        self.next_within(Duration::ZERO)
    }

    pub fn next_within(&self, limit: Duration) -> Option<Received> {
        let mut messages = lock(&self.inbox.messages);
        if !limit.is_zero() {
            let waited = self
                .inbox
                .filled
                .wait_timeout_while(messages, limit, |kept| kept.is_empty());
            messages = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        let (payload, arrived) = messages.pop_front()?;
        drop(messages);
        Some(Received {
            bytes: payload.to_bytes().into_owned(),
            arrived,
        })
    }
}

/// Each has its own queue, so a congested topic holds up no other.
#[derive(Clone)]
pub struct Publisher {
    name: String,
    lane: Arc<Lane>,
    meter: Arc<Meter>,
    bridge: Bridge,
}

impl Publisher {
    /// The full ROS name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the bridge has a route. Until then, messages vanish.
    pub fn has_subscriber(&self) -> bool {
        self.bridge
            .graph()
            .named(&self.name, Role::Subscriber)
            .next()
            .is_some()
    }

    /// Sends CDR, in order. Under congestion the oldest messages give way to the newest.
    pub fn put(&self, bytes: Vec<u8>) {
        let wire = self.bridge.wire();
        let (session, key) = (wire.session.clone(), wire.names.key(&self.name));
        let meter = self.meter.clone();
        self.lane.run(move || {
            let put = session
                .put(&key, bytes)
                .congestion_control(CongestionControl::Block);
            match put.express(true).wait() {
                Ok(()) => meter.count(Instant::now()),
                Err(error) => tracing::debug!("cannot publish on {key}: {error}"),
            }
        });
    }
}

impl Bridge {
    /// Keeps the newest `depth` messages of a topic. This fails only for an invalid name.
    pub fn subscribe(&self, name: &str, depth: usize) -> Result<Subscription, Error> {
        self.listen(name, depth.max(1), false)
    }

    /// Also gets what all the topic's transient-local publishers sent earlier, oldest first.
    pub fn subscribe_latched(&self, name: &str) -> Result<Subscription, Error> {
        self.listen(name, LATCHED_DEPTH, true)
    }

    /// Subscribes to a DDS writer that belongs to no ROS node, so is never in the graph. It asks
    /// for the route as another bridge would, which works with any bridge.
    pub fn subscribe_to_bare_dds(
        &self,
        name: &str,
        ros_type: &str,
        depth: usize,
    ) -> Result<Subscription, Error> {
        check_type(ros_type)?;
        let mut subscription = self.subscribe(name, depth)?;
        self.note_bare(&subscription.name, Role::Publisher, ros_type);
        let id = format!("{OWN_ID_PREFIX}{:x}", rand::random::<u64>());
        let key = self.wire().names.key(&subscription.name);
        let token = token(&id, Role::Subscriber, &key, ros_type, BARE_READER_QOS);
        let declared = self
            .wire()
            .declare(|session| session.liveliness().declare_token(token).wait());
        subscription.declared.push(declared);
        Ok(subscription)
    }

    /// This fails only for an invalid name.
    pub fn publisher(&self, name: &str) -> Result<Publisher, Error> {
        let (name, wire) = (self.resolve(name)?, self.wire());
        Ok(Publisher {
            lane: Arc::new(Lane::new(wire.lockstep, PUBLISHER_DEPTH, &wire.backlog)),
            meter: self.traffic().meter(&name, Role::Subscriber),
            name,
            bridge: self.clone(),
        })
    }

    /// Publishes, reliably, to a DDS reader that belongs to no ROS node. A bridge forwards only
    /// what some node subscribes to, so the embedded one gets a node that does. Beside a running
    /// bridge the user must start one, as [`Bridge::why_missing`] explains.
    pub fn publisher_to_bare_dds(&self, name: &str, ros_type: &str) -> Result<Publisher, Error> {
        check_type(ros_type)?;
        let publisher = self.publisher(name)?;
        self.note_bare(&publisher.name, Role::Subscriber, ros_type);
        Ok(publisher)
    }

    fn listen(&self, name: &str, depth: usize, latched: bool) -> Result<Subscription, Error> {
        let (name, wire) = (self.resolve(name)?, self.wire());
        let inbox = Arc::<Inbox>::default();
        let meter = self.traffic().meter(&name, Role::Publisher);
        let (filling, counting) = (inbox.clone(), meter.clone());
        let keep = move |sample: Sample| {
            let (payload, now) = (sample.payload(), Instant::now());
            if payload.len() > MAX_MESSAGE_BYTES {
                return tracing::warn!(
                    "ignored a message of over 128 MiB on {}",
                    sample.key_expr()
                );
            }
            let mut messages = lock(&filling.messages);
            if messages.len() == depth {
                messages.pop_front();
            }
            messages.push_back((payload.clone(), now));
            filling.filled.notify_all();
            counting.count(now);
        };
        let key = wire.names.key(&name);
        let declared = wire.declare(move |session| -> zenoh::Result<Box<dyn Send>> {
            // Our own commands are not news from the robot.
            let subscriber = session
                .declare_subscriber(key)
                .allowed_origin(Locality::Remote)
                .callback(keep);
            Ok(if latched {
                Box::new(
                    subscriber
                        .history(HistoryConfig::default().detect_late_publishers())
                        .wait()?,
                )
            } else {
                Box::new(subscriber.wait()?)
            })
        });
        Ok(Subscription {
            name,
            inbox,
            declared: vec![declared],
            meter,
            bridge: self.clone(),
        })
    }
}

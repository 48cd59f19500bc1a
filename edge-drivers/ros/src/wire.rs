//! Typed topics, each of which can say why it is of no use.

use std::marker::PhantomData;
use std::time::Duration;

use leo_robot::{Progress, RobotTime};
use leo_ros_bridge::{
    ActionClient, Bridge, Error, Goal, PendingCall, Publisher, Role, Subscription,
};
use leo_ros_msgs::{Message, decode, encode};

use crate::phrase::intern;
use crate::{READING_LIFETIME, RosError};

/// A diagnosis can change while the graph does not.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// So that a flood cannot hold up the control thread.
const MAX_MESSAGES_A_POLL: usize = 1024;

/// What the graph says about the far end of a name.
struct Peer {
    bridge: Bridge,
    role: Role,
    types: Vec<&'static str>,
    /// The graph's version, and when it was looked at.
    looked: Option<(u64, RobotTime)>,
    found: Result<&'static str, &'static str>,
}

impl Peer {
    fn new(bridge: &Bridge, role: Role, types: &[&'static str]) -> Self {
        Self {
            bridge: bridge.clone(),
            role,
            types: types.to_vec(),
            looked: None,
            found: Err("the ROS graph has not been read yet"),
        }
    }

    /// Its type, or why there is none that fits.
    fn find(&mut self, now: RobotTime, name: &str) -> Result<&'static str, &'static str> {
        let version = self.bridge.graph().version;
        if self
            .looked
            .is_none_or(|(seen, at)| seen != version || now >= at + LOOK_AGAIN)
        {
            self.looked = Some((version, now));
            self.found = (self.bridge.find(name, self.role, &self.types))
                .map(|found| intern(&found))
                .map_err(|cause| intern(&cause.to_string()));
        }
        self.found
    }
}

pub(crate) struct Feed<M> {
    pub name: String,
    pub heard_at: Option<RobotTime>,
    subscription: Subscription,
    publisher: Peer,
    /// The last message could not be decoded.
    is_garbled: bool,
    message: PhantomData<M>,
}

impl<M: Message> Feed<M> {
    pub fn open(bridge: &Bridge, topic: &str, depth: usize) -> Result<Self, RosError> {
        Ok(Self::new(bridge, bridge.subscribe(topic, depth)?))
    }

    /// Also gets what was published before we came.
    pub fn latched(bridge: &Bridge, topic: &str) -> Result<Self, RosError> {
        Ok(Self::new(bridge, bridge.subscribe_latched(topic)?))
    }

    /// From a DDS writer that is no ROS node.
    pub fn bare(bridge: &Bridge, topic: &str, depth: usize) -> Result<Self, RosError> {
        Ok(Self::new(
            bridge,
            bridge.subscribe_to_bare_dds(topic, M::TYPE, depth)?,
        ))
    }

    fn new(bridge: &Bridge, subscription: Subscription) -> Self {
        Self {
            name: subscription.name().into(),
            heard_at: None,
            subscription,
            publisher: Peer::new(bridge, Role::Publisher, &[M::TYPE]),
            is_garbled: false,
            message: PhantomData,
        }
    }

    pub fn drain_bytes(&mut self, now: RobotTime) -> Vec<Vec<u8>> {
        let arrivals =
            std::iter::from_fn(|| self.subscription.try_next()).take(MAX_MESSAGES_A_POLL);
        let arrivals: Vec<_> = arrivals.map(|received| received.bytes).collect();
        if !arrivals.is_empty() {
            self.heard_at = Some(now);
        }
        arrivals
    }

    /// Leaves out all that a publisher of another type sends, as it would decode to nonsense.
    pub fn drain(&mut self, now: RobotTime) -> Vec<M> {
        let mut messages = Vec::new();
        let arrivals = self.drain_bytes(now);
        let is_foreign = !arrivals.is_empty() && self.has_another_type();
        for bytes in arrivals {
            let message = decode(&bytes).ok().filter(|_| !is_foreign);
            self.is_garbled = message.is_none();
            messages.extend(message);
        }
        messages
    }

    fn has_another_type(&self) -> bool {
        let graph = self.publisher.bridge.graph();
        (graph.type_of(&self.name, Role::Publisher)).is_some_and(|found| found != M::TYPE)
    }

    /// Whether a message of the right kind has come that lately.
    pub fn was_heard_within(&self, now: RobotTime, lifetime: Duration) -> bool {
        !self.is_garbled
            && self
                .heard_at
                .is_some_and(|at| now.saturating_sub(at) <= lifetime)
    }

    /// What was latched before we came may yet arrive.
    pub fn awaits_history(&self) -> bool {
        self.subscription.awaits_history()
    }

    pub fn why_unpublished(&mut self, now: RobotTime, what: &str) -> Option<&'static str> {
        let cause = self.publisher.find(now, &self.name).err()?;
        Some(intern(&format!("{what} is absent: {cause}")))
    }

    /// For a reading that is not fresh. `flaw` is what is wrong with the messages, if they come.
    pub fn why_stale(&mut self, now: RobotTime, what: &str, flaw: Option<&str>) -> &'static str {
        if (self.heard_at.is_none() || self.is_garbled)
            && let Some(cause) = self.why_unpublished(now, what)
        {
            return cause;
        }
        let state = match (self.heard_at, flaw) {
            (None, _) => "is absent: it has a publisher, but nothing has arrived".into(),
            _ if self.is_garbled => format!("cannot be read as {}", M::TYPE),
            (_, Some(flaw)) if self.was_heard_within(now, READING_LIFETIME / 2) => flaw.into(),
            _ => "is stale: its messages have stopped".into(),
        };
        intern(&format!("{what} on {} {state}", self.name))
    }
}

pub(crate) struct Outlet {
    publisher: Publisher,
    subscriber: Peer,
    /// What its subscriber takes, or took when there last was one.
    pub wanted_type: Option<&'static str>,
    pub fault: Option<&'static str>,
}

impl Outlet {
    pub fn open(bridge: &Bridge, topic: &str, types: &[&'static str]) -> Result<Self, RosError> {
        Ok(Self::new(bridge, bridge.publisher(topic)?, types))
    }

    /// To a DDS reader that is no ROS node.
    pub fn bare(bridge: &Bridge, topic: &str, ros_type: &'static str) -> Result<Self, RosError> {
        let publisher = bridge.publisher_to_bare_dds(topic, ros_type)?;
        Ok(Self::new(bridge, publisher, &[ros_type]))
    }

    fn new(bridge: &Bridge, publisher: Publisher, types: &[&'static str]) -> Self {
        let subscriber = Peer::new(bridge, Role::Subscriber, types);
        Self {
            publisher,
            wanted_type: None,
            fault: subscriber.found.err(),
            subscriber,
        }
    }

    pub fn name(&self) -> &str {
        self.publisher.name()
    }

    pub fn poll(&mut self, now: RobotTime) {
        let found = self.subscriber.find(now, self.publisher.name());
        self.wanted_type = found.ok().or(self.wanted_type);
        self.fault = found.err();
    }

    /// Nothing checks the type on the way, so only the type that is wanted is ever sent.
    pub fn send<M: Message>(&self, message: &M) -> Progress {
        match self.fault {
            Some(fault) => Progress::Failed(fault.into()),
            None => {
                debug_assert_eq!(self.wanted_type, Some(M::TYPE));
                self.publisher.put(encode(message));
                Progress::Confirmed
            }
        }
    }
}

/// The client of an action, which knows beforehand whether a goal would be let through.
pub(crate) struct ActionLine {
    name: String,
    server: Peer,
    clients: Vec<(&'static str, ActionClient)>,
    check: Option<PendingCall<()>>,
    checked_at: Option<RobotTime>,
    refusal: Option<&'static str>,
    pub fault: Option<&'static str>,
}

impl ActionLine {
    pub fn open(bridge: &Bridge, name: &str, types: &[&'static str]) -> Result<Self, RosError> {
        let client = |&ros_type| Ok((ros_type, bridge.action(name, ros_type)?));
        let server = Peer::new(bridge, Role::ActionServer, types);
        Ok(Self {
            name: bridge.resolve(name)?,
            clients: types.iter().map(client).collect::<Result<_, Error>>()?,
            check: None,
            checked_at: None,
            refusal: None,
            fault: server.found.err(),
            server,
        })
    }

    pub fn poll(&mut self, now: RobotTime) {
        let missing = self.server.find(now, &self.name).err();
        let is_due = self.checked_at.is_none_or(|at| now >= at + LOOK_AGAIN);
        if missing.is_none() && self.check.is_none() && is_due {
            self.checked_at = Some(now);
            self.check = (self
                .server
                .bridge
                .check_server(&self.name, Role::ActionServer))
            .ok();
        }
        if let Some(verdict) = self.check.as_ref().and_then(PendingCall::poll) {
            self.check = None;
            self.refusal = verdict.err().map(|cause| intern(&cause.to_string()));
        }
        self.fault = missing.or(self.refusal);
    }

    pub fn served_type(&self) -> Option<&'static str> {
        self.server.found.ok()
    }

    /// `deadline` is in real time.
    pub fn send(&self, goal: &impl Message, deadline: Duration) -> Result<Goal, String> {
        let client =
            (self.clients.iter()).find(|(ros_type, _)| Some(*ros_type) == self.served_type());
        match (client, self.fault) {
            (Some((_, client)), None) => {
                (client.send(&encode(goal), deadline)).map_err(|cause| cause.to_string())
            }
            (_, fault) => Err(fault.unwrap_or_default().into()),
        }
    }
}

//! The robot's ROS graph as zenoh-plugin-ros2dds shows it: keys, tokens and CDR.

use std::{
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use leo_ros_bridge::{Announcement, CYCLONE_DDS, FAST_DDS, Role, StandIn};
use leo_ros_msgs::{Message, decode, encode};
use leo_sim::Dds;
use zenoh::{
    Session, Wait,
    handlers::{RingChannel, RingChannelHandler},
    pubsub::{Publisher, Subscriber},
    query::{Query, Queryable},
    sample::Sample,
};
use zenoh_ext::{AdvancedPublisher, AdvancedPublisherBuilderExt, CacheConfig};

/// What a node keeps unread, as ROS does by default.
const DEPTH: usize = 10;

/// Whether anything crosses between the robot and its clients.
#[derive(Clone, Default)]
pub(crate) struct Link {
    is_down: Arc<AtomicBool>,
}

impl Link {
    pub fn is_up(&self) -> bool {
        !self.is_down.load(Relaxed)
    }

    pub fn set_up(&self, is_up: bool) {
        self.is_down.store(!is_up, Relaxed);
    }
}

pub(crate) struct Graph {
    pub link: Link,
    session: Session,
    stand_in: StandIn,
    vendor: &'static str,
}

impl Graph {
    pub fn new(session: Session, dds: Dds) -> zenoh::Result<Self> {
        Ok(Self {
            link: Link::default(),
            stand_in: StandIn::new(&session)?,
            session,
            vendor: match dds {
                Dds::Cyclone => CYCLONE_DDS,
                Dds::FastDds => FAST_DDS,
            },
        })
    }

    pub fn announce(&self, role: Role, name: &str, ros_type: &str) -> zenoh::Result<Announcement> {
        self.stand_in.announce_on(self.vendor, role, name, ros_type)
    }

    pub fn outlet<M: Message>(&self, name: &str) -> zenoh::Result<Outlet<M>> {
        Ok(Outlet {
            _announcement: Some(self.announce(Role::Publisher, name, M::TYPE)?),
            ..self.unlisted_outlet(name)?
        })
    }

    /// For a writer that belongs to no ROS node, or to an action.
    pub fn unlisted_outlet<M: Message>(&self, name: &str) -> zenoh::Result<Outlet<M>> {
        Ok(Outlet {
            publisher: self.session.declare_publisher(key(name)).wait()?,
            link: self.link.clone(),
            _announcement: None,
            _message: PhantomData,
        })
    }

    /// Publishes once, and keeps the message for those who come later and ask for it.
    pub fn latch<M: Message>(&self, name: &str, message: &M) -> zenoh::Result<Latched> {
        let publisher = self.session.declare_publisher(key(name));
        let publisher = publisher.cache(CacheConfig::default());
        let publisher = publisher.publisher_detection().wait()?;
        publisher.put(encode(message)).wait()?;
        Ok(Latched {
            _publisher: publisher,
        })
    }

    pub fn inlet<M: Message>(&self, name: &str) -> zenoh::Result<Inlet<M>> {
        let subscriber = self.session.declare_subscriber(key(name));
        Ok(Inlet {
            subscriber: subscriber.with(RingChannel::new(DEPTH)).wait()?,
            link: self.link.clone(),
            _announcement: self.announce(Role::Subscriber, name, M::TYPE)?,
            _message: PhantomData,
        })
    }

    pub fn service<M: Message>(&self, name: &str) -> zenoh::Result<Service<M>> {
        let queryable = self.session.declare_queryable(key(name));
        Ok(Service {
            queryable: queryable.with(RingChannel::new(DEPTH)).wait()?,
            key: key(name),
            _request: PhantomData,
        })
    }
}

fn key(name: &str) -> String {
    name.trim_start_matches('/').to_owned()
}

pub(crate) struct Latched {
    _publisher: AdvancedPublisher<'static>,
}

pub(crate) struct Outlet<M> {
    publisher: Publisher<'static>,
    link: Link,
    _announcement: Option<Announcement>,
    _message: PhantomData<M>,
}

impl<M: Message> Outlet<M> {
    /// The robot carries on when its clients have gone.
    pub fn put(&self, message: &M) {
        if self.link.is_up()
            && let Err(error) = self.publisher.put(encode(message)).wait()
        {
            tracing::debug!("cannot publish {}: {error}", self.publisher.key_expr());
        }
    }

    pub fn has_subscriber(&self) -> bool {
        let status = self.publisher.matching_status().wait();
        status.is_ok_and(|status| status.matching())
    }
}

pub(crate) struct Inlet<M> {
    subscriber: Subscriber<RingChannelHandler<Sample>>,
    link: Link,
    _announcement: Announcement,
    _message: PhantomData<M>,
}

impl<M: Message> Inlet<M> {
    /// What has arrived, oldest first. Bytes of another type that happen to decode are obeyed,
    /// since the bridge checks no types.
    pub fn take(&self) -> Vec<M> {
        let samples = std::iter::from_fn(|| self.subscriber.try_recv().ok().flatten());
        let heard = samples.take(DEPTH).filter(|_| self.link.is_up());
        let messages = heard.map(|sample| decode(&sample.payload().to_bytes()));
        let note = |error: &_| tracing::warn!("the simulated robot drops a message: {error}");
        messages
            .filter_map(|message| message.inspect_err(note).ok())
            .collect()
    }
}

pub(crate) struct Service<M> {
    queryable: Queryable<RingChannelHandler<Query>>,
    key: String,
    _request: PhantomData<M>,
}

impl<M: Message> Service<M> {
    /// The requests that have arrived. One that cannot be read gets no reply.
    pub fn take(&self) -> Vec<(M, Caller)> {
        let queries = std::iter::from_fn(|| self.queryable.try_recv().ok().flatten());
        let read = |query: Query| {
            let request = decode(&query.payload()?.to_bytes()).ok()?;
            let key = self.key.clone();
            Some((request, Caller { query, key }))
        };
        queries.take(DEPTH).filter_map(read).collect()
    }
}

pub(crate) struct Caller {
    query: Query,
    key: String,
}

impl Caller {
    pub fn reply(self, message: &impl Message) {
        if let Err(error) = self.query.reply(&self.key, encode(message)).wait() {
            tracing::debug!("cannot reply on {}: {error}", self.key);
        }
    }
}

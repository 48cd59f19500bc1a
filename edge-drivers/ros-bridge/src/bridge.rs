//! Opening and closing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use zenoh::internal::runtime::{Runtime, RuntimeBuilder, ZRuntime};
use zenoh::{Session, Wait};

use crate::diagnosis::{Place, Survey};
use crate::names::Names;
use crate::query::Query;
use crate::traffic::Traffic;
use crate::wire::{Wire, closed_config, off_runtime, start_failed};
use crate::{BridgeConfig, Error, Graph, Role, lock};

/// How long closing waits for the last messages and cancellations.
const FLUSH_LIMIT: Duration = Duration::from_secs(3);

/// A connection to one robot's ROS graph. It closes when it, its clones and all that was made
/// from them are dropped.
#[derive(Clone)]
pub struct Bridge(Arc<Shared>);

struct Shared {
    wire: Arc<Wire>,
    place: Place,
    survey: Survey,
    traffic: Traffic,
    /// The types of the topics whose other end is no ROS node.
    bare: Mutex<BTreeMap<(String, Role), String>>,
    #[cfg(feature = "ros2dds")]
    embedded: Option<crate::embedded::Embedded>,
    runtime: Runtime,
}

/// Sessions on one runtime reach each other without a socket, on the caller's thread.
pub(crate) fn start_runtime(endpoint: Option<&str>) -> Result<(Runtime, Session), Error> {
    let builder = RuntimeBuilder::new(closed_config(endpoint)?);
    let runtime = ZRuntime::Application.block_in_place(async {
        let mut runtime = builder.build().await?;
        runtime.start().await.map(|()| runtime)
    });
    let runtime = runtime.map_err(start_failed)?;
    let session = join(&runtime)?;
    Ok((runtime, session))
}

fn join(runtime: &Runtime) -> Result<Session, Error> {
    zenoh::session::init(runtime.clone().into())
        .wait()
        .map_err(start_failed)
}

impl Bridge {
    /// Starts the embedded bridge, or dials a running one, now and whenever the link is lost.
    /// The graph fills in over the next seconds.
    pub fn open(config: &BridgeConfig) -> Result<Self, Error> {
        let place = if config.is_embedded() {
            Place::Embedded {
                domain: config.domain_id()?,
                distro: config.distro_name(),
                started: Instant::now(),
            }
        } else {
            Place::Running {
                endpoint: config.endpoint().to_owned(),
            }
        };
        if let Some((variable, _)) = config.missing_environment()?.first() {
            return Err(Error::Start(format!(
                "{variable} does not match the configuration: call restart_with_environment first"
            )));
        }
        // The embedded bridge serves nobody else, so it needs no namespace.
        let bridge_namespace = if config.is_embedded() {
            ""
        } else {
            &config.bridge_namespace
        };
        let names = Names::new(&config.namespace, bridge_namespace)?;
        off_runtime(|| {
            let (runtime, session) =
                start_runtime((!config.is_embedded()).then(|| config.endpoint()))?;
            #[allow(unused_mut, reason = "only the embedded bridge changes it")]
            let mut shared = Shared::new(runtime, Wire::new(session, names, false)?, place);
            #[cfg(feature = "ros2dds")]
            if config.is_embedded() {
                shared.embedded = Some(crate::embedded::Embedded::start(
                    config,
                    &shared.runtime,
                    &shared.wire,
                )?);
            }
            shared.survey.keep_fresh(&shared.wire);
            Ok(Self(Arc::new(shared)))
        })
    }

    /// A bridge with no DDS and no socket, and the session on which a simulator plays the robot
    /// (see [`StandIn`](crate::StandIn)). A message is with its subscribers when `put` returns,
    /// both ways, and nothing times out.
    pub fn private() -> (Self, Session) {
        let open = || {
            let (runtime, session) = start_runtime(None)?;
            let other_side = join(&runtime)?;
            let wire = Wire::new(session, Names::default(), true)?;
            Ok::<_, Error>((
                Self(Arc::new(Shared::new(runtime, wire, Place::Private))),
                other_side,
            ))
        };
        off_runtime(open).expect("a session without sockets has nothing that can fail")
    }

    /// Cancels the goals under way, sends what is queued, and closes. It waits a few seconds at
    /// most. Call it before the process exits, unless every handle has been dropped.
    pub fn close(&self) {
        self.0.close();
    }

    pub fn graph(&self) -> Arc<Graph> {
        self.0.wire.graph()
    }

    /// The full form of a name that may be relative to the namespace.
    pub fn resolve(&self, name: &str) -> Result<String, Error> {
        self.0.wire.names.resolve(name)
    }

    pub(crate) fn wire(&self) -> &Arc<Wire> {
        &self.0.wire
    }

    pub(crate) fn place(&self) -> &Place {
        &self.0.place
    }

    pub(crate) fn survey(&self) -> &Survey {
        &self.0.survey
    }

    pub(crate) fn traffic(&self) -> &Traffic {
        &self.0.traffic
    }

    pub(crate) fn bare_type(&self, name: &str, role: Role) -> Option<String> {
        lock(&self.0.bare).get(&(name.to_owned(), role)).cloned()
    }

    pub(crate) fn note_bare(&self, name: &str, role: Role, ros_type: &str) {
        lock(&self.0.bare).insert((name.to_owned(), role), ros_type.to_owned());
        #[cfg(feature = "ros2dds")]
        if let (Some(embedded), Role::Subscriber) = (&self.0.embedded, role) {
            embedded.add_listening_node(name, ros_type);
        }
    }
}

impl Shared {
    fn new(runtime: Runtime, wire: Arc<Wire>, place: Place) -> Self {
        Self {
            wire,
            place,
            survey: Survey::default(),
            traffic: Traffic::default(),
            bare: Mutex::default(),
            #[cfg(feature = "ros2dds")]
            embedded: None,
            runtime,
        }
    }

    /// Closing a socket can discard what the other end has yet to read. A query is answered
    /// only after all that was sent before it.
    fn flush(&self) -> bool {
        let give_up_at = Instant::now() + FLUSH_LIMIT;
        if !self.wire.backlog.wait(FLUSH_LIMIT) {
            return false;
        }
        let wire = self.wire.clone();
        let owed = wire.backlog.owe();
        std::thread::spawn(move || {
            Query::admin(&wire, "version").wait();
            drop(owed);
        });
        self.wire
            .backlog
            .wait(give_up_at.saturating_duration_since(Instant::now()))
    }

    fn close(&self) {
        if !self.wire.begin_closing() {
            return;
        }
        if !self.wire.lockstep && !self.flush() {
            tracing::warn!("a last command or cancellation may not have reached the robot");
        }
        off_runtime(|| {
            #[cfg(feature = "ros2dds")]
            if let Some(embedded) = &self.embedded {
                embedded.stop();
            }
            if let Err(error) = self
                .wire
                .session
                .close()
                .wait()
                .and(self.runtime.close().wait())
            {
                tracing::debug!("the ROS session did not close cleanly: {error}");
            }
        });
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.close();
    }
}

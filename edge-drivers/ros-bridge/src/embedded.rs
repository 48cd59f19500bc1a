//! zenoh-plugin-ros2dds, inside this process.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{panic, thread};

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use zenoh::Wait;
use zenoh::internal::runtime::Runtime;

use crate::bridge::start_runtime;
use crate::graph::OWN_ID_PREFIX;
use crate::names::token;
use crate::query::Query;
use crate::wire::{Wire, start_failed};
use crate::{BridgeConfig, Error, Role, lock};

const THREAD_NAME: &str = "ros2dds";
const START_LIMIT: Duration = Duration::from_secs(30);
/// Time for DDS to repeat a last message that was lost.
const LINGER: Duration = Duration::from_millis(300);
/// Reliable, volatile, the last ten. The bridge gives its writer the same.
const LISTENER_QOS: &str = ":1:0:0,10";

pub struct Embedded {
    /// The plugin blocks its threads, so it shares them with nobody.
    threads: Mutex<Option<tokio::runtime::Runtime>>,
    /// The settings that say which DDS network to join.
    network: Value,
    listened: Mutex<BTreeSet<String>>,
}

impl Embedded {
    pub fn start(config: &BridgeConfig, runtime: &Runtime, wire: &Wire) -> Result<Self, Error> {
        let mut network = json!({ "domain": config.domain_id()? });
        match config.localhost_only {
            Some(true) if config.distro_name().as_str() < "iron" => {
                network["ros_localhost_only"] = true.into()
            }
            Some(localhost_only) => {
                network["ros_localhost_only"] = false.into();
                if config.distro_name().as_str() >= "iron" {
                    network["ros_automatic_discovery_range"] = if localhost_only {
                        "LOCALHOST"
                    } else {
                        "SUBNET"
                    }
                    .into();
                }
            }
            None => {}
        }
        let threads = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name(THREAD_NAME)
            .enable_all()
            .build()
            .map_err(start_failed)?;
        let own = json!({
            "nodename": "leo",
            // We serve nothing, so the clients among the nodes need no route.
            "deny": { "service_clients": [".*"], "action_clients": [".*"] },
            // All the publishers of a latched topic share one history.
            "transient_local_cache_multiplier": 100,
        });
        let _starting = hush_plugin_panics();
        let plugin = threads.spawn(zenoh_plugin_ros2dds::run(
            runtime.clone().into(),
            settings(&network, own)?,
        ));
        await_start(&plugin, wire)?;
        Ok(Self {
            threads: Mutex::new(Some(threads)),
            network,
            listened: Mutex::default(),
        })
    }

    /// Starts a ROS node that subscribes to `name` and ignores what it gets, so that the bridge
    /// forwards that topic. The node is a second plugin, as a plugin overlooks its own readers.
    pub fn add_listening_node(&self, name: &str, ros_type: &str) {
        let threads = lock(&self.threads);
        let (Some(threads), true) = (&*threads, lock(&self.listened).insert(name.to_owned()))
        else {
            return;
        };
        let own = json!({ "nodename": "leo_listener", "allow": { "publishers": [name] } });
        let (settings, key) = (settings(&self.network, own), name[1..].to_owned());
        let token = token(
            OWN_ID_PREFIX,
            Role::Subscriber,
            &key,
            ros_type,
            LISTENER_QOS,
        );
        let listen = async move {
            let (runtime, session) = start_runtime(None)?;
            let _subscriber = session.declare_subscriber(key).callback(drop).wait()?;
            let _token = session.liveliness().declare_token(token).wait()?;
            zenoh_plugin_ros2dds::run(runtime.into(), settings?).await;
            zenoh::Result::Ok(())
        };
        threads.spawn(async move {
            if let Err(error) = listen.await {
                tracing::error!("cannot open a route to bare DDS: {error}");
            }
        });
    }

    pub fn stop(&self) {
        thread::sleep(LINGER);
        let threads = lock(&self.threads).take();
        if let Some(threads) = threads {
            threads.shutdown_timeout(Duration::from_secs(1));
        }
    }
}

fn settings(
    network: &Value,
    mut own: Value,
) -> Result<zenoh_plugin_ros2dds::config::Config, Error> {
    for (key, value) in network.as_object().into_iter().flatten() {
        own[key] = value.clone();
    }
    serde_json::from_value(own).map_err(start_failed)
}

/// The plugin's way of saying that it cannot join DDS is to panic, and we have better words for
/// that. Its panics are reported again once the result is dropped.
fn hush_plugin_panics() -> Arc<()> {
    let starting = Arc::new(());
    let (hushed, report) = (Arc::downgrade(&starting), panic::take_hook());
    panic::set_hook(Box::new(move |panic| {
        if hushed.strong_count() > 0 && thread::current().name() == Some(THREAD_NAME) {
            tracing::debug!("{panic}");
        } else {
            report(panic);
        }
    }));
    starting
}

/// The plugin answers its first query once it has joined DDS, and ends if it cannot.
fn await_start(plugin: &JoinHandle<()>, wire: &Wire) -> Result<(), Error> {
    let began = Instant::now();
    let mut version = Query::admin(wire, "version");
    while !plugin.is_finished() && began.elapsed() < START_LIMIT {
        match version.first() {
            Some(Ok(_)) => return Ok(()),
            Some(Err(_)) => version = Query::admin(wire, "version"),
            None => {}
        }
        thread::sleep(Duration::from_millis(10));
    }
    Err(start_failed(
        "Cyclone DDS could not join the network. Check that the interface is up, and check \
         ros.interface and CYCLONEDDS_URI",
    ))
}

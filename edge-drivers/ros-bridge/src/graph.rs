//! What the ROS nodes offer, as the bridges' liveliness tokens tell it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::{Duration, Instant};

use crate::names::{Names, unescape};

pub(crate) const ALL_TOKENS: &str = "@/*/@ros2_lv/**";
/// Begins the id in the tokens by which we ask a bridge for a route. A bridge's id is hexadecimal.
pub(crate) const OWN_ID_PREFIX: &str = "leo";

/// Fast DDS sends its nodes' announcements, and a latched topic's history, at its next heartbeat,
/// and those are 3 s apart.
pub(crate) const DISCOVERY_TIME: Duration = Duration::from_secs(4);

/// What a ROS node is to a name: we subscribe to a `Publisher`, and publish to a `Subscriber`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Publisher,
    Subscriber,
    ServiceServer,
    ActionServer,
}

impl Role {
    const ALL: [Self; 4] = [
        Self::Publisher,
        Self::Subscriber,
        Self::ServiceServer,
        Self::ActionServer,
    ];

    pub(crate) fn code(self) -> &'static str {
        match self {
            Self::Publisher => "MP",
            Self::Subscriber => "MS",
            Self::ServiceServer => "SS",
            Self::ActionServer => "AS",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Publisher => "publisher",
            Self::Subscriber => "subscriber",
            Self::ServiceServer => "service server",
            Self::ActionServer => "action server",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    /// The full ROS name, such as `/cmd_vel`.
    pub name: String,
    pub role: Role,
    /// Such as `geometry_msgs/msg/Twist`.
    pub ros_type: String,
    /// The Zenoh id of the bridge that sees it.
    pub(crate) bridge: String,
    /// When a transient-local endpoint appeared.
    pub(crate) latched_since: Option<Instant>,
}

/// A snapshot of the ROS graph.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Rises with every change.
    pub version: u64,
    names: Names,
    /// By token.
    endpoints: BTreeMap<String, Endpoint>,
    /// Those under another bridge namespace than ours, named by their whole key.
    pub(crate) elsewhere: BTreeMap<String, Endpoint>,
    bridges: BTreeSet<String>,
}

impl Graph {
    pub(crate) fn new(names: Names) -> Self {
        Self {
            names,
            ..Self::default()
        }
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.endpoints.values()
    }

    /// The ROS type of a full or relative name, if a node has that role for it.
    pub fn type_of(&self, name: &str, role: Role) -> Option<&str> {
        let name = self.names.resolve(name).ok()?;
        let endpoint = self.named(&name, role).next()?;
        Some(&endpoint.ros_type)
    }

    pub fn has_bridge(&self) -> bool {
        !(self.bridges.is_empty() && self.endpoints.is_empty())
    }

    pub(crate) fn named(&self, full_name: &str, role: Role) -> impl Iterator<Item = &Endpoint> {
        self.endpoints()
            .filter(move |found| found.role == role && found.name == full_name)
    }

    pub(crate) fn update(&mut self, token: &str, alive: bool) {
        let chunks: Vec<_> = token.split('/').collect();
        match chunks[..] {
            [_, bridge, ..] if bridge.starts_with(OWN_ID_PREFIX) => return,
            [_, bridge, _] if alive => _ = self.bridges.insert(bridge.to_owned()),
            [_, bridge, _] => _ = self.bridges.remove(bridge),
            [_, bridge, _, code, key, ros_type, ref qos @ ..] => {
                let Some(role) = Role::ALL.into_iter().find(|role| role.code() == code) else {
                    return;
                };
                let key = unescape(key);
                let (name, table) = match self.names.name_of(&key) {
                    Some(name) => (name, &mut self.endpoints),
                    None => (format!("/{key}"), &mut self.elsewhere),
                };
                if alive {
                    let durability = qos.first().and_then(|qos| qos.split(':').nth(2));
                    let latched_since = (durability == Some("1")).then(Instant::now);
                    let (ros_type, bridge) = (unescape(ros_type), bridge.to_owned());
                    table.insert(
                        token.to_owned(),
                        Endpoint {
                            name,
                            role,
                            ros_type,
                            bridge,
                            latched_since,
                        },
                    );
                } else {
                    table.remove(token);
                }
            }
            _ => return,
        }
        self.version += 1;
    }
}

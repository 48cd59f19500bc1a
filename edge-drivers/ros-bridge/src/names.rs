//! ROS names, and the Zenoh keys that the bridge gives them.

use crate::{Error, Role};

/// DDS allows 255 characters, and ROS keeps eight for its prefixes.
const MAX_NAME_LENGTH: usize = 247;
/// Stands for `/` where a name or a type must fit in one chunk of a key.
const ESCAPED_SLASH: &str = "§";

#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Each is empty, or has a leading slash and no trailing one.
    namespace: String,
    bridge_namespace: String,
}

impl Names {
    pub fn new(namespace: &str, bridge_namespace: &str) -> Result<Self, Error> {
        let prefix = |text: &str| match text.trim_matches('/') {
            "" => Ok(String::new()),
            inner => checked(format!("/{inner}")),
        };
        Ok(Self {
            namespace: prefix(namespace)?,
            bridge_namespace: prefix(bridge_namespace)?,
        })
    }

    pub fn resolve(&self, name: &str) -> Result<String, Error> {
        if name.starts_with('/') {
            checked(name.to_owned())
        } else {
            checked(format!("{}/{name}", self.namespace))
        }
    }

    pub fn key(&self, full_name: &str) -> String {
        format!("{}{full_name}", self.bridge_namespace).split_off(1)
    }

    /// The full name behind a key, unless the key is under another bridge's namespace.
    pub fn name_of(&self, key: &str) -> Option<String> {
        let path = format!("/{key}");
        let name = path.strip_prefix(&self.bridge_namespace)?;
        name.starts_with('/').then(|| name.to_owned())
    }
}

/// These rules also keep Zenoh's wildcards out of keys.
fn checked(name: String) -> Result<String, Error> {
    let is_word = |part: &str| {
        part.starts_with(|c: char| !c.is_ascii_digit())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if name.len() > MAX_NAME_LENGTH {
        Err(Error::Invalid(format!(
            "a ROS name has at most {MAX_NAME_LENGTH} characters, and this one has {}",
            name.len()
        )))
    } else if name[1..].split('/').all(is_word) {
        Ok(name)
    } else {
        Err(Error::Invalid(format!(
            "{name:?} is not a ROS name: each part between slashes needs letters, digits or `_`, \
             and no digit first"
        )))
    }
}

pub fn check_type(ros_type: &str) -> Result<(), Error> {
    if ros_type.split('/').count() == 3 && checked(format!("/{ros_type}")).is_ok() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{ros_type:?} is not a ROS type, such as \"std_msgs/msg/String\""
    )))
}

/// The liveliness token by which `bridge` announces an endpoint. Only topics have a `qos`.
pub fn token(bridge: &str, role: Role, key: &str, ros_type: &str, qos: &str) -> String {
    let (key, ros_type) = (
        key.replace('/', ESCAPED_SLASH),
        ros_type.replace('/', ESCAPED_SLASH),
    );
    let token = format!("@/{bridge}/@ros2_lv/{}/{key}/{ros_type}", role.code());
    match role {
        Role::Publisher | Role::Subscriber => format!("{token}/{qos}"),
        Role::ServiceServer | Role::ActionServer => token,
    }
}

pub fn unescape(chunk: &str) -> String {
    chunk.replace(ESCAPED_SLASH, "/")
}

/// The DDS topic on which the servers of a service or an action read what they are to do.
pub fn request_topic(full_name: &str, role: Role) -> String {
    match role {
        Role::ActionServer => format!("rq{full_name}/_action/send_goalRequest"),
        _ => format!("rq{full_name}Request"),
    }
}

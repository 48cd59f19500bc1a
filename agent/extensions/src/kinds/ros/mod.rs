//! A ROS 2 topic or service, through the robot's bridge and its guard against Fast DDS servers.

mod cdr;
mod message;

use std::time::Duration;

use leo_mission::Observation;
use leo_ros_bridge::{Bridge, Role};
use serde::Deserialize;
use serde_json::Value;

use self::message::{Catalogue, Shape};
use super::{Kind, Limits, observe_json};
use crate::Site;
use crate::fault::Fault;
use crate::schema::Parameters;
use crate::template::Json;

/// The graph fills in over the first seconds.
const DISCOVERY_PATIENCE: Duration = Duration::from_secs(5);
const POLL_EVERY: Duration = Duration::from_millis(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `topic` and a `type`")]
pub(crate) struct RosConfig {
    topic: Option<String>,
    pub read_topic: Option<String>,
    service: Option<String>,
    #[serde(rename = "type")]
    ros_type: String,
    definition: Option<String>,
    message: Option<Value>,
}

enum Exchange {
    Publish(Shape),
    Read(Shape),
    Call { request: Shape, response: Shape },
}

pub(crate) struct Ros {
    bridge: Bridge,
    name: String,
    ros_type: String,
    exchange: Exchange,
    /// Without it, the arguments are the message's fields.
    message: Option<Json>,
}

impl Ros {
    pub fn new(config: &RosConfig, parameters: &Parameters, site: &Site) -> Result<Self, Fault> {
        let (key, name, middle) = match (&config.topic, &config.read_topic, &config.service) {
            (Some(name), None, None) => ("topic", name, "msg"),
            (None, Some(name), None) => ("read_topic", name, "msg"),
            (None, None, Some(name)) => ("service", name, "srv"),
            _ => return Err("give one of topic, read_topic and service".into()),
        };
        let ros_type = match config.ros_type.split('/').collect::<Vec<_>>()[..] {
            [package, name] => format!("{package}/{middle}/{name}"),
            [_, given, _] if given == middle => config.ros_type.clone(),
            _ => return Err(Fault::at("type", format!("it is package/{middle}/Name"))),
        };
        let parts = Catalogue::new(&ros_type, config.definition.as_deref()).parts(&ros_type);
        let parts = parts.map_err(|cause| Fault::at("definition", cause))?;
        let exchange = match (key, &parts[..]) {
            ("topic", [shape]) => Exchange::Publish(shape.clone()),
            ("read_topic", [shape]) => Exchange::Read(shape.clone()),
            ("service", [request, response]) => Exchange::Call {
                request: request.clone(),
                response: response.clone(),
            },
            _ => {
                let cause = "a service has one line of ---, and a message has none";
                return Err(Fault::at("definition", cause));
            }
        };

        let bridge = site.host.ros.clone();
        let bridge = bridge.ok_or("this robot has no connection to ROS 2")?;
        let name = bridge.resolve(name);
        let name = name.map_err(|error| Fault::at(key, error.to_string()))?;
        let owns = |owned: &String| {
            let owned = bridge.resolve(owned).unwrap_or_default();
            !owned.is_empty() && format!("{name}/").starts_with(&format!("{owned}/"))
        };
        if key != "read_topic" && site.host.owned_topics.iter().any(owns) {
            let cause = format!("a driver owns {name}, so only the gate may write to it");
            return Err(Fault::at(key, cause));
        }

        let message = config.message.as_ref();
        let message = message.map(|message| Json::parse(message, parameters));
        let ros = Self {
            message: (message.transpose()).map_err(|cause| Fault::at("message", cause))?,
            bridge,
            name,
            ros_type,
            exchange,
        };
        ros.encode(&parameters.sample())
            .map_err(|cause| Fault::at("message", cause))?;
        Ok(ros)
    }

    fn encode(&self, arguments: &Value) -> Result<Vec<u8>, String> {
        let (Exchange::Publish(shape) | Exchange::Call { request: shape, .. }) = &self.exchange
        else {
            return Ok(Vec::new());
        };
        match &self.message {
            Some(message) => cdr::encode(shape, &message.fill(arguments)),
            None => cdr::encode(shape, arguments),
        }
    }

    /// The bridge checks no payload, so the other end must be seen to have this very type.
    async fn find(&self, role: Role, limits: Limits) -> Result<(), String> {
        let look = || self.bridge.find(&self.name, role, &[&self.ros_type]);
        let patience = DISCOVERY_PATIENCE.min(limits.timeout / 2);
        let is_there = || self.bridge.graph().type_of(&self.name, role).map(drop);
        tokio::time::timeout(patience, poll(is_there)).await.ok();
        look().map(drop).map_err(|error| error.to_string())
    }
}

async fn poll<T>(mut look: impl FnMut() -> Option<T>) -> T {
    loop {
        match look() {
            Some(found) => return found,
            None => tokio::time::sleep(POLL_EVERY).await,
        }
    }
}

#[async_trait::async_trait]
impl Kind for Ros {
    fn check(&self, arguments: &Value) -> Result<(), String> {
        self.encode(arguments).map(drop)
    }

    async fn call(&self, arguments: Value, limits: Limits) -> Result<Observation, String> {
        let (bridge, name) = (&self.bridge, &self.name);
        let bytes = self.encode(&arguments)?;
        let describe = |error: leo_ros_bridge::Error| error.to_string();
        match &self.exchange {
            Exchange::Publish(_) => {
                self.find(Role::Subscriber, limits).await?;
                bridge.publisher(name).map_err(describe)?.put(bytes);
                Ok(format!("Published on {name}. A topic sends no acknowledgement.").into())
            }
            Exchange::Read(shape) => {
                self.find(Role::Publisher, limits).await?;
                let subscription = bridge.subscribe_latched(name).map_err(describe)?;
                let newest = || std::iter::from_fn(|| subscription.try_next()).last();
                Ok(observe_json(cdr::decode(shape, &poll(newest).await.bytes)?))
            }
            Exchange::Call { response, .. } => {
                self.find(Role::ServiceServer, limits).await?;
                let pending = bridge.call(name, bytes, limits.timeout).map_err(describe)?;
                let reply = poll(|| pending.poll()).await.map_err(describe)?;
                match cdr::decode(response, &reply)? {
                    reply if reply["success"] == false => Err(format!("{name} answered {reply}")),
                    reply => Ok(observe_json(reply)),
                }
            }
        }
    }
}

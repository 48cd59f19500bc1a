//! A Zenoh query, on a session of its own that neither scouts nor listens.

use leo_mission::Observation;
use serde::Deserialize;
use serde_json::{Value, json};
use zenoh::bytes::Encoding;
use zenoh::config::EndPoint;
use zenoh::key_expr::KeyExpr;

use super::{Kind, Limits, MAX_REPLY_BYTES, observe};
use crate::Site;
use crate::fault::Fault;
use crate::schema::Parameters;
use crate::template::{Text, as_text};

/// The first part of every key of the operator link.
const LINK_ROOT: &str = "leo";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `connect` and `key`")]
pub(crate) struct ZenohConfig {
    connect: String,
    key: String,
}

pub(crate) struct Query {
    connect: String,
    key: Text,
    owned_topics: Vec<String>,
}

impl Query {
    pub fn new(config: &ZenohConfig, parameters: &Parameters, site: &Site) -> Result<Self, Fault> {
        let malformed = |_| Fault::at("connect", "it is an endpoint, such as tcp/127.0.0.1:7447");
        config.connect.parse::<EndPoint>().map_err(malformed)?;
        let key = Text::parse(&config.key, parameters).map_err(|cause| Fault::at("key", cause))?;
        let query = Self {
            connect: config.connect.clone(),
            key,
            owned_topics: site.host.owned_topics.clone(),
        };
        let sample = query.key.fill_with(&Value::Null, |_| "0".into());
        query
            .admit(sample)
            .map_err(|cause| Fault::at("key", cause))?;
        Ok(query)
    }

    fn key(&self, arguments: &Value) -> Result<KeyExpr<'static>, String> {
        let spills = |name: &&str| as_text(&arguments[name]).contains('/');
        match self.key.arguments().find(spills) {
            Some(name) => Err(format!("{name} is one part of a key, so it cannot hold /")),
            None => self.admit(self.key.fill(arguments)),
        }
    }

    fn admit(&self, key: String) -> Result<KeyExpr<'static>, String> {
        if key.contains(['*', '$', '@']) {
            return Err("a tool's key names one thing, with no *, $ or @".into());
        }
        let parts: Vec<_> = key.split('/').collect();
        if parts[0] == LINK_ROOT {
            return Err(format!("keys under {LINK_ROOT}/ are the operator link's"));
        }
        // Bridges put namespaces and domains before a topic's name, and types after it.
        let is_in_key = |topic: &&String| {
            let topic: Vec<_> = topic.trim_matches('/').split('/').collect();
            parts.windows(topic.len()).any(|window| window == topic)
        };
        if let Some(topic) = self.owned_topics.iter().find(is_in_key) {
            return Err(format!("{key} would reach {topic}, which a driver owns"));
        }
        KeyExpr::try_from(key.clone()).map_err(|_| format!("{key:?} is not a Zenoh key"))
    }

    async fn open(&self) -> zenoh::Result<zenoh::Session> {
        let mut config = zenoh::Config::default();
        for (setting, value) in [
            ("mode", json!("client")),
            ("connect/endpoints", json!([self.connect])),
            ("listen/endpoints", json!([])),
            ("scouting/multicast/enabled", json!(false)),
            ("scouting/gossip/enabled", json!(false)),
            ("transport/link/rx/max_message_size", json!(MAX_REPLY_BYTES)),
        ] {
            config.insert_json5(setting, &value.to_string())?;
        }
        zenoh::open(config).await
    }
}

/// Closes in the background. A session that is merely dropped blocks its thread meanwhile.
struct Open(zenoh::Session);

impl Drop for Open {
    fn drop(&mut self) {
        let session = self.0.clone();
        tokio::spawn(async move { session.close().await.ok() });
    }
}

#[async_trait::async_trait]
impl Kind for Query {
    fn check(&self, arguments: &Value) -> Result<(), String> {
        self.key(arguments).map(drop)
    }

    async fn call(&self, arguments: Value, limits: Limits) -> Result<Observation, String> {
        let key = self.key(&arguments)?;
        let unreachable = |_| format!("nothing answers at {}.", self.connect);
        let session = Open(self.open().await.map_err(unreachable)?);
        let query = session.0.get(&key).payload(arguments.to_string());
        let query = query
            .encoding(Encoding::APPLICATION_JSON)
            .consolidation(zenoh::query::ConsolidationMode::None)
            // The tool's own time-out comes first, and says what it is.
            .timeout(2 * limits.timeout);
        let replies = query.await.map_err(|error| error.to_string())?;
        let reply = replies.recv_async().await;
        match reply
            .map_err(|_| format!("nothing serves {key}."))?
            .result()
        {
            Ok(sample) => Ok(observe(&sample.payload().to_bytes())),
            Err(error) => Err(observe(&error.payload().to_bytes()).text),
        }
    }
}

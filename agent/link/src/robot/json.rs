//! The same link in JSON, for a client of a few lines in any language that has Zenoh.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::control::JSON_SEAT;
use super::reading::MAX_PART_BYTES;
use super::service::Service;
use crate::{Order, Refusal, VERSION, wire};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct JsonRequest {
    /// From `leo pair client`. A paired robot answers nobody without one.
    token: Option<String>,
    /// For the journal, where there are no keys.
    name: Option<String>,
    /// The `clock` of a recent answer. An order expires by it.
    clock: Option<f64>,
    /// Tells apart orders that are otherwise the same.
    id: Value,
    /// The `next` of the last answer.
    after: f64,
    text: Option<String>,
    order: Option<Order>,
}

impl Service {
    pub(super) async fn answer_json(&self, what: &str, message: &[u8]) -> String {
        let mut answer = match self.serve_json(what, message).await {
            Ok(answer) => answer,
            Err(refusal) => json!({ "error": refusal.to_string() }),
        };
        answer["ok"] = answer.get("error").is_none().into();
        answer["version"] = VERSION.into();
        answer["clock"] = self.now().as_secs_f64().into();
        answer.to_string()
    }

    async fn serve_json(&self, what: &str, message: &[u8]) -> Result<Value, Refusal> {
        wire::check_size(message.len())?;
        let request: JsonRequest = match message {
            [] => JsonRequest::default(),
            _ => serde_json::from_slice(message)
                .map_err(|cause| format!("The request is not understood: {cause}."))?,
        };
        let token = request.token.as_deref().unwrap_or_default();
        let badge = self
            .identity
            .as_ref()
            .map(|identity| identity.check_token(token))
            .transpose()?;
        let name = request.name.as_deref().unwrap_or("json");
        let caller = self.caller(badge.as_ref(), name, JSON_SEAT)?;
        let lacks = |field| Refusal::from(format!("A request to `{what}` needs `{field}`."));
        let order = match what {
            "status" => {
                return Ok(json!({
                    "profile": self.host.profile(),
                    "status": self.host.status(),
                    "control": self.control_as_seen_by(&caller),
                    "next": self.log.end(),
                }));
            }
            "events" => {
                let _reading = self.begin_reading()?;
                let excerpt = self
                    .news(&caller, request.after as u64, MAX_PART_BYTES)
                    .await?
                    .events;
                let events: Vec<Value> = (excerpt.lines.lines().map(serde_json::from_str))
                    .collect::<Result<_, _>>()
                    .map_err(|_| {
                        "`after` must be 0, or the `next` of an earlier answer.".to_owned()
                    })?;
                return Ok(
                    json!({ "events": events, "next": excerpt.next, "gap": excerpt.follows_gap }),
                );
            }
            "chat" => Order::Say {
                text: request.text.ok_or_else(|| lacks("text"))?,
            },
            "order" => request.order.ok_or_else(|| lacks("order"))?,
            _ => return Err(format!("`{what}` is none of status, events, chat and order.").into()),
        };
        let issued = match request.clock {
            Some(seconds) => Duration::try_from_secs_f64(seconds).map_err(|_| Refusal::Expired)?,
            // Nothing may stand between a script and a stop.
            None if order == Order::Stop => self.now(),
            None => return Err(lacks("clock")),
        };
        let id = wire::fingerprint(&wire::encode(&(issued, &order, request.id.to_string())));
        self.order(caller, id, issued, order).await?;
        Ok(json!({}))
    }
}

//! Zenoh sessions, with each of its open defaults closed.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use zenoh::Session;

use crate::keys::Key;
use crate::{Address, MAX_MESSAGE_BYTES};

const REDIAL_AFTER: Duration = Duration::from_secs(1);
const PROBE_PATIENCE: Duration = Duration::from_secs(3);

/// What every session has: no scouting, no public listener, and queues that drop and never block.
pub(crate) fn settings(mode: &str, key: Option<&Key>) -> Value {
    let mut settings = json!({
        "mode": mode,
        "listen": { "endpoints": [] },
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "timestamping": { "enabled": false },
        "transport": {
            "shared_memory": { "enabled": false },
            "link": {
                // Above our own limit, so that a message a little too long is told so.
                "rx": { "max_message_size": 4 * MAX_MESSAGE_BYTES },
                "tx": { "queue": {
                    // Each station has at most a few answers under way, so these hold bursts from
                    // a whole fleet, and never a backlog.
                    "size": {
                        "real_time": 16, "interactive_high": 16, "interactive_low": 16,
                        "data_low": 8, "background": 8,
                    },
                    "congestion_control": { "drop": { "wait_before_drop": 10_000 } },
                } },
            },
        },
    });
    if let Some(key) = key {
        let [authority, certificate, secret] =
            [&key.fleet.certificate, &key.certificate, &key.secret].map(|pem| STANDARD.encode(pem));
        settings["transport"]["link"]["tls"] = json!({
            "enable_mtls": true,
            // Zenoh also trusts the public roots, so the name is all that keeps strangers out.
            "verify_name_on_connect": true,
            "root_ca_certificate_base64": authority,
            "listen_certificate_base64": certificate,
            "listen_private_key_base64": secret,
            "connect_certificate_base64": certificate,
            "connect_private_key_base64": secret,
        });
    }
    settings
}

pub(crate) fn client_settings(addresses: &[Address], key: Option<&Key>) -> Value {
    let mut settings = settings("client", key);
    settings["connect"] = json!({
        "endpoints": addresses,
        "retry": { "period_init_ms": 250, "period_max_ms": 1000, "period_increase_factor": 2 },
    });
    settings
}

/// A Zenoh peer routes between its clients. This one does not: no station can pose as a robot to
/// another, or overhear it.
pub(crate) async fn listen(address: &Address, key: Option<&Key>) -> zenoh::Result<Session> {
    let mut settings = settings("peer", key);
    settings["listen"]["endpoints"] = json!([address]);
    settings["access_control"] = json!({
        "enabled": true,
        "default_permission": "deny",
        "rules": [rule("in", "ingress", ASKING, "**"), rule("out", "egress", ANSWERING, "**")],
        "subjects": [{ "id": "anyone" }],
        "policies": [{ "rules": ["in", "out"], "subjects": ["anyone"] }],
    });
    open(&settings).await
}

/// What goes from a station to a robot.
pub(crate) const ASKING: &[&str] = &["query", "liveliness_query", "declare_liveliness_subscriber"];
/// What goes from a robot to a station.
pub(crate) const ANSWERING: &[&str] = &["reply", "declare_queryable", "liveliness_token"];

pub(crate) fn rule(id: &str, flow: &str, messages: &[&str], keys: &str) -> Value {
    json!({
        "id": id, "permission": "allow", "flows": [flow], "messages": messages, "key_exprs": [keys],
    })
}

/// Tries until it connects. From then on, Zenoh reconnects by itself.
pub(crate) async fn dial(
    address: &Address,
    key: Option<&Key>,
    mut on_trouble: impl FnMut(String),
) -> Session {
    let settings = client_settings(std::slice::from_ref(address), key);
    loop {
        match open(&settings).await {
            Ok(session) => return session,
            Err(_) => on_trouble(diagnose(address).await),
        }
        tokio::time::sleep(REDIAL_AFTER).await;
    }
}

/// Zenoh's own error does not say why it could not connect.
async fn diagnose(address: &Address) -> String {
    let probe = tokio::net::TcpStream::connect((address.host.as_str(), address.port));
    match tokio::time::timeout(PROBE_PATIENCE, probe).await {
        Ok(Ok(_)) if address.is_tls() => format!(
            "{address} answers, but the TLS handshake fails: one key is from another fleet, or \
             that end was not paired with the address {}",
            address.host
        ),
        Ok(Ok(_)) => {
            format!("{address} answers, but not to a station without a key: see `leo pair`")
        }
        Ok(Err(cause)) => format!("{address} cannot be reached: {cause}"),
        Err(_) => format!("{address} does not answer"),
    }
}

async fn open(settings: &Value) -> zenoh::Result<Session> {
    zenoh::open(zenoh::Config::from_json5(&settings.to_string())?).await
}

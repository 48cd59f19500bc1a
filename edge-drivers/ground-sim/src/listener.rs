//! A session that stands where a running zenoh-bridge-ros2dds would.

use std::net::{SocketAddr, TcpListener};

use serde_json::json;
use zenoh::{Config, Session, Wait};

use crate::GroundSimError;

/// Listens on a loopback address, and neither scouts nor dials. Also returns the endpoint that
/// clients connect to, with the port that was chosen for a port of 0.
pub fn listen(address: SocketAddr) -> Result<(Session, String), GroundSimError> {
    if !address.ip().is_loopback() {
        return Err(GroundSimError::NotLoopback);
    }
    let settings = json!({
        "mode": "router",
        "listen": { "endpoints": [format!("tcp/{address}")], "exit_on_failure": true },
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "timestamping": { "enabled": true },
    });
    let failed = |cause| GroundSimError::Listen { address, cause };
    // Zenoh would bury the cause among the paths of its own source.
    drop(TcpListener::bind(address).map_err(|cause| failed(cause.into()))?);
    let opened = zenoh::open(Config::from_json5(&settings.to_string())?).wait();
    let session = opened.map_err(failed)?;
    let locators = session.info().locators().wait();
    let endpoint = locators.first().map(ToString::to_string);
    let endpoint = endpoint.ok_or_else(|| failed("Zenoh reports no endpoint".into()))?;
    Ok((session, endpoint))
}

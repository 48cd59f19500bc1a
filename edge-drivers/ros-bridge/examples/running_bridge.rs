//! The plugin in a Zenoh router, as zenoh-bridge-ros2dds runs it, for tests of `ros.connect`.
//!
//! Usage: `running_bridge ENDPOINT NAMESPACE`. `ROS_DOMAIN_ID` and `ROS_DISTRO` apply.

use serde_json::json;
use zenoh::internal::runtime::RuntimeBuilder;

#[tokio::main]
async fn main() -> zenoh::Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, endpoint, namespace] = &arguments[..] else {
        return Err("usage: running_bridge ENDPOINT NAMESPACE".into());
    };
    let config = json!({
        "mode": "router",
        "listen": { "endpoints": [endpoint] },
        "scouting": { "multicast": { "enabled": false } },
        "timestamping": { "enabled": true },
    });
    let config = zenoh::Config::from_json5(&config.to_string())?;
    let mut runtime = RuntimeBuilder::new(config).build().await?;
    runtime.start().await?;
    let settings = serde_json::from_value(json!({ "namespace": namespace }))?;
    zenoh_plugin_ros2dds::run(runtime.into(), settings).await;
    Ok(())
}

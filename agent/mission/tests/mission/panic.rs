//! A tool added through the public API, which panics while the aircraft is moving.

use std::sync::Arc;

use leo_events::{EventKind, Outcome};
use leo_mission::{Context, Lifetime, Observation, ToolError};
use leo_robot::{Motion, Pose};

use crate::bench::{Scripted, aircraft};

/// Set off east, and panic on the way.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Crash {}

async fn crash(_: Crash, context: Context) -> Result<Observation, ToolError> {
    let far_out = async {
        while context.status().telemetry.fix.unwrap().pose.position.x < 5.0 {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        arrived = context.perform(Motion::Route(vec![Pose::new(45.0, 0.0, 3.0, 0.0)])) => Ok(arrived?.into()),
        () = far_out => panic!("a bug in a tool"),
    }
}

#[tokio::test]
async fn a_panic_in_a_tool_halts_the_aircraft_and_the_exit_still_lands_it() {
    let (bench, mut agent) = aircraft(Arc::new(Scripted::default())).await;
    let robot = agent.robot.clone();
    agent.toolbox.action("crash", crash);
    agent.inbox.begin_with("/crash");

    assert_eq!(agent.run(Lifetime::OneTask).await, Some(Outcome::Failed));
    let truth = bench.simulator.lock().unwrap().truth();
    assert!(!truth.armed && truth.x.hypot(truth.y) < 0.5, "{truth:?}");
    assert!((10.0..80.0).contains(&robot.status().odometer_m));
    let is_crash = |event: &EventKind| matches!(event, EventKind::Observation { text, .. } if text.contains("crashed"));
    assert!(bench.events.lock().unwrap().iter().any(is_crash));
}

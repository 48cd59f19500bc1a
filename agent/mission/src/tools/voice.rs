//! Hearing and speaking to people near the robot.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{Context, Ears, Observation, ToolError, Voice};

/// Listen to someone near the robot until they pause.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listen {}

/// What is heard goes to the planner as an observation and never to the operator's inbox, so a
/// bystander can lift neither a stop nor a limit.
pub async fn listen(
    _: Listen,
    context: Context,
    ears: Arc<dyn Ears>,
) -> Result<Observation, ToolError> {
    let heard = ears
        .listen()
        .await
        .map_err(|cause| format!("Failed: {cause}"))?;
    if heard.is_some() {
        let spot = context.situation().ok().map(|at| at.pose.position);
        context.logbook.open().heard_at = spot;
    }
    let text = match &heard {
        Some(words) => format!("Someone nearby said: {words:?}"),
        None => "Nobody spoke. Go nearer to a person to hear them.".into(),
    };
    Ok(Observation {
        text: labelled(ears.is_simulated(), text),
        data: json!({ "heard": heard, "simulated": ears.is_simulated() }),
    })
}

/// Say something aloud to people near the robot.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Speak {
    text: String,
}

pub async fn speak(args: Speak, voice: Arc<dyn Voice>) -> Result<Observation, ToolError> {
    voice
        .speak(&args.text)
        .await
        .map_err(|cause| format!("Failed: {cause}"))?;
    Ok(labelled(voice.is_simulated(), format!("Said {:?}", args.text)).into())
}

fn labelled(simulated: bool, text: String) -> String {
    if simulated {
        format!("(simulated sound) {text}")
    } else {
        text
    }
}

//! Times the planner on a recorded flight. Each step gets the history that was recorded, whatever
//! the model replied to the one before.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use leo_hub::ModelFiles;
use leo_local::{Asked, LocalOptions, LocalPlanner, Model};
use leo_mission::{Ears, Equipment, Voice, tools};
use leo_planner::{Message, Planner, Reply, Request};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::announce;
use super::report::Report;
use super::stopwatch::{Cost, Stopwatch};

/// A simulated aircraft's last request in the `room` world, less its tools.
const RECORDING: &str = include_str!("mission.json");

#[derive(Deserialize)]
struct Recording {
    instructions: String,
    history: Vec<Message>,
}

#[derive(Serialize)]
pub struct Step {
    #[serde(flatten)]
    asked: Asked,
    reply: Reply,
    #[serde(flatten)]
    cost: Cost,
}

pub async fn time(
    files: &ModelFiles,
    options: &LocalOptions,
    rounds: u32,
    each_step: bool,
    report: &mut Report,
) -> Result<()> {
    announce("a recorded mission");
    let requests = requests()?;
    let mut costs = vec![Vec::new(); requests.len()];
    let mut replies = Vec::new();
    for _ in 0..rounds {
        // A new planner remembers nothing of the round before.
        let planner = LocalPlanner::load(files.clone(), options.clone())?;
        replies.clear();
        for (request, costs) in requests.iter().zip(&mut costs) {
            let watch = Stopwatch::start();
            let reply = planner.plan(request, Arc::new(|_| {}), CancellationToken::new());
            let reply = reply.await;
            costs.push(watch.stop());
            let step = replies.len() + 1;
            replies.push(reply.map_err(|cause| {
                anyhow!(
                    "the model failed at step {step} of the mission: {cause}\nTo time the rest, \
                     add --only prefill,decode,detector,machine"
                )
            })?);
        }
    }
    let costs = Vec::from_iter(costs.into_iter().map(Cost::median));

    let later = requests.len() - 1;
    let first = format!("after a start: {}", tokens(&replies[..1]));
    report.add("first_step", first, costs[0]);
    let rest = format!("the mean of {later} more: {}", tokens(&replies[1..]));
    report.add("step", rest, Cost::mean(&costs[1..], later));
    if each_step {
        let model = Model::load(files, options)?;
        for ((request, reply), cost) in requests.iter().zip(replies).zip(costs) {
            let asked = Asked::new(&model, options, request)?;
            report.steps.push(Step { asked, reply, cost });
        }
    }
    Ok(())
}

fn tokens(replies: &[Reply]) -> String {
    let mean = |count: fn(&Reply) -> u64| {
        replies.iter().map(count).sum::<u64>() as f64 / replies.len() as f64
    };
    let (read, written) = (mean(|r| r.tokens_read), mean(|r| r.tokens_written));
    format!("{read:.0} tokens read, {written:.0} written")
}

/// One for each reply in the recording, and the last that it ends with.
fn requests() -> Result<Vec<Request>> {
    let Recording {
        instructions,
        history,
    } = serde_json::from_str(RECORDING)?;
    let equipment = Equipment {
        has_camera: true,
        has_payload: true,
        ears: Some(Arc::new(Silence)),
        voice: Some(Arc::new(Silence)),
        ..Equipment::default()
    };
    let tools = tools::aircraft(equipment).specs();
    let is_asked =
        |&end: &usize| matches!(history.get(end), Some(Message::Assistant { .. }) | None);
    let request = |end| Request {
        instructions: instructions.clone(),
        standing_orders: String::new(),
        tools: tools.clone(),
        history: history[..end].to_vec(),
    };
    Ok((1..=history.len()).filter(is_asked).map(request).collect())
}

/// Brings `listen` and `speak` into the list, as the simulator does. No tool is run here.
struct Silence;

#[async_trait::async_trait]
impl Ears for Silence {
    async fn listen(&self) -> Result<Option<String>, String> {
        Ok(None)
    }

    fn is_simulated(&self) -> bool {
        true
    }
}

#[async_trait::async_trait]
impl Voice for Silence {
    async fn speak(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    fn is_simulated(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recording_fits_the_present_tools() {
        let requests = requests().unwrap();
        let last = requests.last().unwrap();
        for message in &last.history {
            if let Message::ToolResult { tool, .. } = message {
                assert!(last.tools.iter().any(|spec| spec.name == *tool), "{tool}");
            }
        }
        let is_reply = |message: &&Message| matches!(message, Message::Assistant { .. });
        for (step, request) in requests.iter().enumerate() {
            assert_eq!(request.history.iter().filter(is_reply).count(), step);
            assert!(!is_reply(&request.history.last().unwrap()));
        }
    }
}

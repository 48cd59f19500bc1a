//! This robot's past runs, from the journals. Other robots may keep theirs in the same folder.

use leo_link::{Mission, MissionTask};

use super::{About, start_of};

/// Together these keep the list within one message.
const MAX_MISSIONS: usize = 60;
const MAX_TASKS_EACH: usize = 8;

/// A simulated robot is open to anyone on the machine, and so must not show a real one's flights.
fn is_own(about: &About, robot: Option<&str>, simulated: bool) -> bool {
    robot == Some(&about.name) && simulated == about.simulated
}

/// Newest first.
pub(super) fn list(about: &About) -> Result<Vec<Mission>, String> {
    let flights =
        leo_journal::list(&about.home.join("journals")).map_err(|cause| cause.to_string())?;
    let mission = |flight: leo_journal::Listed| {
        let summary = flight.summary.ok()?;
        let task = |task: &leo_journal::TaskSummary| MissionTask {
            text: start_of(&task.text),
            outcome: task.outcome_word().into(),
        };
        is_own(about, summary.robot.as_deref(), summary.simulated).then(|| Mission {
            number: flight.sequence,
            live: flight.live,
            simulated: summary.simulated,
            duration: summary.duration_text(),
            tasks: summary
                .tasks
                .iter()
                .take(MAX_TASKS_EACH)
                .map(task)
                .collect(),
            failsafes: summary.failsafes,
        })
    };
    Ok(flights
        .rev()
        .filter_map(mission)
        .take(MAX_MISSIONS)
        .collect())
}

pub(super) fn report(about: &About, number: u64) -> Result<String, String> {
    let folder = about.home.join("journals");
    let flight = leo_journal::open_without_model_calls(&folder, Some(&number.to_string()));
    let flight = flight.map_err(|cause| cause.to_string())?;
    if !is_own(
        about,
        flight.header["robot"].as_str(),
        flight.header["simulated"] == true,
    ) {
        return Err(format!("Mission {number} is not this robot's."));
    }
    Ok(leo_journal::html_report(&flight))
}

//! Finding robots, and picking one by name.

use std::time::Duration;

use leo_link::{Fleet, RobotView};
use tokio::time::{Instant, sleep};

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// How long after the first robot the others get to appear.
const SETTLE: Duration = Duration::from_secs(1);

/// The id of the robot that is `wanted`, or of the only one. `None` if there are several.
pub(super) async fn discover(
    fleet: &Fleet,
    wanted: Option<&str>,
    patience: Duration,
) -> Result<Option<String>, String> {
    let started = Instant::now();
    let has_spoken = |robot: &RobotView| robot.status.is_some() || robot.problem.is_some();
    let is_wanted = |robot: &RobotView| wanted.is_none_or(|name| robot.id == name);
    while !fleet.robots().iter().any(|r| is_wanted(r) && has_spoken(r)) {
        if started.elapsed() >= patience {
            return Err(not_found(fleet, wanted));
        }
        sleep(LOOK_EVERY).await;
    }
    sleep(SETTLE).await;
    match (wanted, fleet.robots().as_slice()) {
        (Some(name), _) => pick(fleet, name).map(Some),
        (None, [only]) => pick(fleet, &only.id).map(Some),
        (None, _) => Ok(None),
    }
}

pub(super) fn pick(fleet: &Fleet, name: &str) -> Result<String, String> {
    let robots = fleet.robots();
    let robot = robots.iter().find(|robot| robot.id == name);
    let robot = robot.ok_or_else(|| not_found(fleet, Some(name)))?;
    match &robot.problem {
        Some(problem) => Err(format!("{name}: {problem}")),
        None => Ok(name.into()),
    }
}

pub(super) fn listing(fleet: &Fleet) -> String {
    let lines: Vec<_> = fleet.robots().iter().map(describe).collect();
    lines.join("\n")
}

pub(super) fn describe(robot: &RobotView) -> String {
    let mut facts = vec![robot.profile.body.clone()];
    facts.extend(robot.profile.simulated.then(|| "simulated".into()));
    match (&robot.problem, &robot.status) {
        (Some(problem), _) => facts.push(problem.clone()),
        (None, Some(status)) if robot.online => {
            facts.push(status.mode.clone());
            let battery = status.battery_percent;
            facts.extend(battery.map(|percent| format!("battery {percent:.0}%")));
            facts.extend(status.task.as_ref().map(|task| format!("task: {task}")));
        }
        (None, _) if robot.has_exited => facts.push("exited".into()),
        (None, _) => facts.push("out of reach".into()),
    }
    facts.retain(|fact| !fact.is_empty());
    format!("{} ({})", robot.id, facts.join(", "))
}

fn not_found(fleet: &Fleet, wanted: Option<&str>) -> String {
    match (wanted, listing(fleet)) {
        (Some(name), others) if !others.is_empty() => {
            format!("No robot is called {name}. These were found:\n{others}")
        }
        _ => {
            let advice = "No robot was found. Start one here with `leo run`, or give its address \
                with --connect.";
            [vec![advice.to_owned()], fleet.troubles()]
                .concat()
                .join("\n")
        }
    }
}

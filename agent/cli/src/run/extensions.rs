//! Gives a session the tools, servers and commands of the robot's file.

use anyhow::{Result, anyhow};
pub use leo_extensions::Extensions;
use leo_extensions::Host;

use super::missions::REQUEST;
use super::session::{Session, Setup};

pub async fn start(setup: &Setup, session: &Session) -> Result<Extensions> {
    // A simulated robot shares its folder with the real one of the same name.
    let own_file = match setup.simulated {
        true => "simulated-tools.toml",
        false => "tools.toml",
    };
    let events = session.events.clone();
    let host = Host {
        file: (setup.config_path.clone()).unwrap_or(setup.robot_folder.join(own_file)),
        simulated: setup.simulated,
        offline: setup.offline,
        allow_remote_definitions: setup.config.allow_remote_definitions,
        ros: setup.ros.clone(),
        owned_topics: setup.owned_topics.clone(),
        report: Box::new(move |problem| events.status(problem)),
    };
    avoid_commands(session);
    let started = Extensions::start(host, session.toolbox.clone()).await;
    started.map_err(|cause| anyhow!(cause))
}

/// Whoever types `/emergency_stop` must not believe that their own tool of that name has run.
pub fn avoid_commands(session: &Session) {
    let inbox = session.inbox.clone();
    let is_command = move |line: &str| line == REQUEST || inbox.is_stop(line);
    session.toolbox.clone().avoid_commands(is_command);
}

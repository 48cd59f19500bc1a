//! `leo chat`: the ground station in a terminal.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use leo_station::ChatOptions;
use leo_terminal::Format;

use crate::run::link::StationFlags;

#[derive(Args)]
pub struct ChatArgs {
    /// The robot to talk to, if there are several
    #[arg(long, value_name = "NAME")]
    robot: Option<String>,
    /// Print events as JSON lines
    #[arg(long)]
    json: bool,
    /// Leave out what happened before joining
    #[arg(long)]
    no_history: bool,
    /// How long to wait for the robot to appear
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    wait: Duration,
    #[command(flatten)]
    link: StationFlags,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// Returns the exit code.
pub async fn run(args: ChatArgs) -> Result<i32> {
    let _logging = crate::logging::start();
    let fleet = args.link.open()?;
    let options = ChatOptions {
        robot: args.robot,
        format: if args.json {
            Format::Json
        } else {
            Format::Text
        },
        with_history: !args.no_history,
        patience: args.wait,
    };
    let went_well = leo_station::chat(&fleet, options).await;
    fleet.close().await;
    Ok(if went_well? { 0 } else { 1 })
}

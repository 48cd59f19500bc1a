//! `leo mcp`: the robot's tools, state and camera, for an MCP client on standard input and output.

mod calls;
mod consent;
mod senses;
mod server;

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use rmcp::ServiceExt;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use self::server::Server;
use super::operator::Gesture;
use super::session::{Session, Setup};
use super::{Front, RunArgs};

const PIPE_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct McpArgs {
    /// Control the robot from this very process, so that killing it leaves an aircraft in the air
    #[arg(long)]
    foreground: bool,
    #[command(flatten)]
    run: RunArgs,
}

/// Returns the exit code.
pub async fn command(args: McpArgs) -> Result<i32> {
    ensure!(
        args.run.task.is_none() && args.run.mission.mission.is_none(),
        "leo mcp takes no task and no mission: its client gives the orders"
    );
    match args.foreground {
        true => super::run(args.run, Front::Mcp).await,
        false => relay().await,
    }
}

/// Clients kill their server's process group seconds after they leave, and a landing takes longer.
/// So the robot is run from a group of its own, which takes this process's death for the client's.
async fn relay() -> Result<i32> {
    let mut worker = Command::new(std::env::current_exe()?)
        .args(["mcp", "--foreground"])
        .args(std::env::args_os().skip(2))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn()
        .context("cannot start the process that controls the robot")?;
    let pipes = worker.stdin.take().zip(worker.stdout.take());
    let (mut requests, mut replies) = pipes.context("the robot's process has no pipes")?;
    tokio::spawn(async move { tokio::io::copy(&mut tokio::io::stdin(), &mut requests).await });
    if tokio::io::copy(&mut replies, &mut tokio::io::stdout())
        .await
        .is_err()
    {
        return Ok(1);
    }
    Ok(worker.wait().await?.code().unwrap_or(1))
}

/// Serves until the client goes, and then lets the program end.
pub fn serve(setup: &Setup, session: &Session) {
    let server = Server::new(setup, session);
    let (operator, events) = (session.operator.clone(), session.events.clone());
    let gone = server.client_gone();

    // The protocol library waits for running calls after the input ends. The robot must not.
    let (mut heard, requests) = tokio::io::duplex(PIPE_BYTES);
    let input_ended = gone.clone();
    tokio::spawn(async move {
        tokio::io::copy(&mut tokio::io::stdin(), &mut heard)
            .await
            .ok();
        input_ended.cancel();
        heard.shutdown().await.ok();
    });
    let (service_ended, complaints) = (gone.clone().drop_guard(), events.clone());
    tokio::spawn(async move {
        let _service_ended = service_ended;
        match server.serve((requests, tokio::io::stdout())).await {
            Ok(service) => drop(service.waiting().await),
            Err(error) => complaints.status(format!("No MCP session began: {error}")),
        }
    });
    tokio::spawn(async move {
        gone.cancelled().await;
        let id = std::process::id();
        events.status(format!("The MCP client has gone. Process {id} is ending."));
        operator.make(Gesture::Dismiss);
    });
}

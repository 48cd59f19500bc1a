//! `leo station`: the ground station's page.

use anyhow::{Context, Result};
use clap::Args;
use leo_link::Fleet;
use leo_station::DEFAULT_PORT;
use tokio::signal::unix::{SignalKind, signal};

use crate::run::link::StationFlags;

#[derive(Args)]
pub struct StationArgs {
    #[command(flatten)]
    link: StationFlags,
    #[command(flatten)]
    page: PageArgs,
}

#[derive(Args, Clone, Default)]
pub struct PageArgs {
    /// The page's port on 127.0.0.1 [default: 8470, or a free one if that is busy]
    #[arg(long, value_name = "PORT")]
    page_port: Option<u16>,
}

pub async fn run(args: StationArgs) -> Result<()> {
    let _logging = crate::logging::start();
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let fleet = args.link.open()?;
    let address = serve(fleet.clone(), &args.page).await?;
    eprintln!("Open this address. Ctrl-C ends the station, and the robots carry on.");
    println!("{address}");
    tokio::select! {
        _ = interrupts.recv() => {}
        _ = terminations.recv() => {}
    }
    fleet.close().await;
    Ok(())
}

/// For `leo run --station`, whose standard output belongs to the events.
pub async fn serve_beside_robot(fleet: Fleet, args: &PageArgs) -> Result<()> {
    eprintln!("The station is at {}", serve(fleet, args).await?);
    Ok(())
}

async fn serve(fleet: Fleet, args: &PageArgs) -> Result<String> {
    let port = args.page_port.unwrap_or(DEFAULT_PORT);
    leo_station::serve_page(fleet, args.page_port)
        .await
        .with_context(|| format!("cannot serve the page on port {port}"))
}

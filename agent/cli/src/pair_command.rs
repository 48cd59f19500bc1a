//! `leo pair`: the keys that let robots and stations talk over a network.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use leo_link::Address;
use leo_link::keys::{self, Authority, Role};

use crate::run::link::user_name;

#[derive(clap::Args)]
pub struct PairArgs {
    /// Without one, the keys are listed
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a robot's key. The first key made here also pairs this machine as a station
    Robot {
        name: String,
        /// Where stations call it. A robot that is reached only through a router needs none
        #[arg(long, value_name = "HOST[:PORT]")]
        address: Vec<Address>,
    },
    /// Make the key of another station. The journal shows its name
    Station(Operator),
    /// Make the settings and the token for a program that speaks JSON
    Client(Operator),
    /// Write the config for a stock Zenoh router
    Router {
        name: String,
        /// Where robots and stations call it
        #[arg(long, value_name = "HOST[:PORT]", required = true)]
        address: Vec<Address>,
    },
    /// Make a robot's or a station's key this machine's own
    Install {
        file: PathBuf,
        /// Overwrite a different key
        #[arg(long)]
        replace: bool,
    },
    /// Withdraw a key for good
    Revoke { name: String },
}

#[derive(clap::Args)]
struct Operator {
    name: String,
    /// It may watch and stop, and give no other order
    #[arg(long)]
    watch_only: bool,
}

impl Operator {
    fn role(&self) -> Role {
        if self.watch_only {
            Role::Watcher
        } else {
            Role::Operator
        }
    }
}

pub fn run(args: PairArgs) -> Result<()> {
    let home = &leo_journal::home()?;
    match args.action {
        None => list(home),
        Some(Action::Robot { name, address }) => add(home, &name, Role::Robot, &address, false),
        Some(Action::Router { name, address }) => add(home, &name, Role::Router, &address, false),
        Some(Action::Station(station)) => add(home, &station.name, station.role(), &[], false),
        Some(Action::Client(client)) => add(home, &client.name, client.role(), &[], true),
        Some(Action::Install { file, replace }) => {
            let path = keys::install(home, &file, replace)?;
            let (name, role) = keys::describe(&path)?;
            println!(
                "This machine is now {name} ({role}). Its key is in {}.",
                path.display()
            );
            Ok(())
        }
        Some(Action::Revoke { name }) => {
            ensure!(
                Authority::is_here(home),
                "a key is revoked on the machine that made it"
            );
            let mut authority = Authority::open(home, &user_name())?;
            authority.revoke(&name)?;
            println!(
                "{name} is revoked. Each robot refuses it from the moment that a station on this \
                 machine reaches that robot."
            );
            if keys::describe(&keys::station_key(home)).is_ok_and(|(own, _)| own == name) {
                eprintln!(
                    "That was this machine's own station. Make another with `leo pair station`, \
                     and install it with --replace."
                );
            }
            remind_of_routers(&authority);
            Ok(())
        }
    }
}

/// The file's path alone goes to standard output, for `scp "$(leo pair …)"`.
fn add(
    home: &Path,
    name: &str,
    role: Role,
    addresses: &[Address],
    is_json_client: bool,
) -> Result<()> {
    keys::check_name(name)?;
    let is_first = !Authority::is_here(home);
    // The name on the command line is for the new key, even if it is also the user's.
    let founder = Some(user_name()).filter(|user| user != name);
    let mut authority = Authority::open(home, &founder.unwrap_or_else(|| format!("{name}-1")))?;
    if is_first {
        let (station, _) = keys::describe(&keys::station_key(home))?;
        eprintln!("This machine now keeps the fleet's keys, and is the station {station}.");
    }
    let file = authority.add(name, role, addresses, is_json_client)?;
    println!("{}", file.display());
    if role == Role::Router {
        eprintln!(
            "Take that file to the router and run `zenohd --config {name}.json5`. Keys that were \
             installed earlier do not name it: install them again."
        );
        return Ok(());
    }
    if is_json_client {
        eprintln!("That file holds Zenoh's settings and the token. Keep it secret.");
    } else {
        eprintln!("Take that file to {name} and run `leo pair install {name}.key` there.");
    }
    if !remind_of_routers(&authority) && role == Role::Robot && addresses.is_empty() {
        eprintln!("{name} has no --address, so other machines can reach it only through a router.");
    }
    Ok(())
}

/// Returns whether there are any.
fn remind_of_routers(authority: &Authority) -> bool {
    let routers = authority
        .members()
        .into_iter()
        .filter(|member| member.role == Role::Router);
    let files: Vec<_> = routers.filter_map(|router| router.file).collect();
    for file in &files {
        eprintln!("Restart the router with the new {}.", file.display());
    }
    !files.is_empty()
}

fn list(home: &Path) -> Result<()> {
    let mut installed = vec![keys::robot_key(home), keys::station_key(home)];
    installed.retain(|path| path.exists());
    for path in &installed {
        let (name, role) = keys::describe(path)?;
        println!("This machine is {name} ({role}).");
    }
    if Authority::is_here(home) {
        for member in Authority::open(home, &user_name())?.members() {
            let addresses: String = member
                .addresses
                .iter()
                .map(|address| format!("  {address}"))
                .collect();
            let file = member
                .file
                .map_or("revoked".into(), |file| file.display().to_string());
            println!("{:<16} {:<10} {file}{addresses}", member.name, member.role);
        }
    } else if installed.is_empty() {
        println!(
            "Nothing is paired, so robots here listen on loopback only. Begin on the operator's \
             machine with `leo pair robot NAME --address HOST`."
        );
    }
    Ok(())
}

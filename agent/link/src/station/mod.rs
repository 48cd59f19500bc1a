//! The station's end of the link: every robot within reach, and what each has said.

mod clock;
mod contact;
mod follow;
mod orders;
mod remote;
mod routes;
mod video;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::contact::Contact;
pub use self::orders::StopOutcome;
use self::remote::Remote;
pub use self::remote::{Entry, RobotView};
pub use self::video::Video;
use crate::keys::{self, Identity, Role};
use crate::wire::{self, Ask, ReportPart};
use crate::{
    Address, LinkError, LocalRobot, Map, Mission, Output, Process, Refusal, ToolTable, Topic, lock,
};

const READ_PATIENCE: Duration = Duration::from_secs(30);
const LEAVE_PATIENCE: Duration = Duration::from_secs(1);
const MAX_REPORT_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct FleetOptions {
    /// `LEO_HOME`. Agents that run under it are found by themselves.
    pub home: PathBuf,
    /// For the journals of robots that have no keys. A paired robot takes the name in the key.
    pub operator: String,
    /// In place of the key that `leo pair` put under `home`.
    pub key: Option<PathBuf>,
    /// Robots and routers, in place of those that the key names.
    pub connect: Vec<Address>,
    /// Reach this robot and no other.
    pub only: Option<LocalRobot>,
    /// Picks out the typed lines that stop any robot, which then travel as a stop does.
    pub is_stop: Option<fn(&str) -> bool>,
}

/// Cloning gives another handle on the same station.
#[derive(Clone)]
pub struct Fleet {
    shared: Arc<Shared>,
    _closes_when_dropped: Arc<tokio_util::sync::DropGuard>,
}

/// A liveliness key, and the public key that we use there.
type ContactIndex = (String, Vec<u8>);

struct Shared {
    home: PathBuf,
    operator: String,
    seat: u64,
    is_stop: Option<fn(&str) -> bool>,
    identity: Option<Arc<Identity>>,
    robots: Mutex<Vec<Arc<Remote>>>,
    contacts: Mutex<HashMap<ContactIndex, Arc<Contact>>>,
    troubles: Mutex<HashMap<Address, String>>,
    changed: watch::Sender<()>,
    closed: CancellationToken,
    runtime: tokio::runtime::Handle,
}

impl Shared {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime
            .spawn(self.closed.clone().run_until_cancelled_owned(task));
    }

    fn announce(&self) {
        self.changed.send_replace(());
    }
}

impl Fleet {
    /// Needs a tokio runtime. Robots appear as they are found.
    pub fn open(options: FleetOptions) -> Result<Self, LinkError> {
        let FleetOptions {
            home,
            operator,
            key,
            connect,
            only,
            is_stop,
        } = options;
        let installed =
            Some(keys::station_key(&home)).filter(|path| only.is_none() && path.exists());
        let identity = key
            .or(installed)
            .map(|path| Identity::load(&path, &home))
            .transpose()?;
        if let Some(badge) = identity
            .as_ref()
            .map(Identity::badge)
            .filter(|badge| badge.role == Role::Robot)
        {
            let name = &badge.name;
            return Err(LinkError::Refused(format!(
                "the key of {name} is a robot's, not a station's"
            )));
        }
        let addresses = match &identity {
            Some(identity) if connect.is_empty() => &identity.key.connect,
            _ => &connect,
        };
        let addresses = addresses
            .iter()
            .map(|address| address.settled(identity.is_some()));
        let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
        let shared = Arc::new(Shared {
            home,
            operator: identity
                .as_ref()
                .map_or(operator, |identity| identity.badge().name.clone()),
            seat: rand::random(),
            is_stop,
            identity: identity.map(Arc::new),
            robots: Mutex::default(),
            contacts: Mutex::default(),
            troubles: Mutex::default(),
            changed: watch::Sender::new(()),
            closed: CancellationToken::new(),
            runtime: tokio::runtime::Handle::current(),
        });
        if let Some(identity) = &shared.identity {
            shared.spawn(crate::robot::keep_reading_revocations(Arc::clone(identity)));
        }
        for address in addresses {
            let identity = shared.identity.clone().filter(|_| address.is_tls());
            shared.spawn(routes::keep(Arc::clone(&shared), address, identity));
        }
        match only {
            Some(robot) => shared.spawn(routes::keep_local(Arc::clone(&shared), robot)),
            None => shared.spawn(routes::find_local(Arc::clone(&shared))),
        }
        let guard = Arc::new(shared.closed.clone().drop_guard());
        Ok(Self {
            shared,
            _closes_when_dropped: guard,
        })
    }

    pub fn operator(&self) -> &str {
        &self.shared.operator
    }

    /// In the order in which they were first seen. One that has gone stays, as not `online`.
    pub fn robots(&self) -> Vec<RobotView> {
        lock(&self.shared.robots)
            .iter()
            .map(|robot| robot.view())
            .collect()
    }

    pub fn robot(&self, id: &str) -> Option<RobotView> {
        self.remote(id).ok().map(|robot| robot.view())
    }

    /// Ticks on any new robot, status, entry or trouble.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changed.subscribe()
    }

    /// A sentence for each address that has not yet been reached.
    pub fn troubles(&self) -> Vec<String> {
        let mut troubles: Vec<_> = lock(&self.shared.troubles).values().cloned().collect();
        troubles.sort();
        troubles
    }

    pub fn entries(&self, id: &str, after_seq: u64, max: usize) -> Vec<Entry> {
        self.remote(id)
            .map(|robot| robot.entries(after_seq, max))
            .unwrap_or_default()
    }

    pub fn watch(&self, id: &str, stream: &str) -> Video {
        Video::new(self.clone(), id, stream)
    }

    /// Only the layers that have changed since the last call cross the link.
    pub async fn map(&self, id: &str) -> Result<Map, Refusal> {
        let robot = self.remote(id)?;
        let mut layers = robot.map_layers.lock().await;
        let known = layers
            .iter()
            .map(|layer| wire::fingerprint(layer))
            .collect();
        let changes: Vec<Option<Vec<u8>>> = self.read(id, Ask::Map { known }).await?;
        layers.resize(changes.len(), Vec::new());
        for (layer, change) in layers.iter_mut().zip(changes) {
            if let Some(change) = change {
                *layer = change;
            }
        }
        wire::decode(&layers.concat())
    }

    pub async fn topics(&self, id: &str) -> Result<Vec<Topic>, Refusal> {
        self.read(id, Ask::Topics).await
    }

    pub async fn tools(&self, id: &str) -> Result<ToolTable, Refusal> {
        self.read(id, Ask::Tools).await
    }

    pub async fn processes(&self, id: &str) -> Result<Vec<Process>, Refusal> {
        self.read(id, Ask::Processes).await
    }

    pub async fn output(&self, id: &str, name: &str, after: u64) -> Result<Output, Refusal> {
        self.read(
            id,
            Ask::Output {
                name: name.into(),
                after,
            },
        )
        .await
    }

    /// Newest first.
    pub async fn missions(&self, id: &str) -> Result<Vec<Mission>, Refusal> {
        self.read(id, Ask::Missions).await
    }

    /// In HTML.
    pub async fn report(&self, id: &str, number: u64) -> Result<String, Refusal> {
        let (mut html, mut fingerprint) = (Vec::new(), None);
        loop {
            let offset = html.len() as u64;
            let part: ReportPart = self.read(id, Ask::Report { number, offset }).await?;
            if part.total_bytes > MAX_REPORT_BYTES {
                return Err(Refusal::TooLarge {
                    bytes: part.total_bytes,
                    limit: MAX_REPORT_BYTES,
                });
            }
            if *fingerprint.get_or_insert(part.fingerprint) != part.fingerprint {
                return Err("The report changed on its way here. Ask again."
                    .to_owned()
                    .into());
            }
            html.extend(&part.bytes);
            if part.bytes.is_empty() || html.len() as u64 >= part.total_bytes {
                return Ok(String::from_utf8_lossy(&html).into());
            }
        }
    }

    /// Tells the robots that rely on this station that nobody is at it. It goes on following them.
    /// The word is sent once, so repeat this for as long as nobody is there.
    pub async fn step_away(&self) {
        let robots = lock(&self.shared.robots).clone();
        let relies_on_us = |robot: &&Arc<Remote>| {
            let control = robot.view().control;
            control.is_mine || control.asked_by_me
        };
        let relying = robots.iter().filter(relies_on_us);
        leave(&relying.map(|robot| robot.contact()).collect::<Vec<_>>()).await;
    }

    /// Gives up control of every robot, and ends the station.
    pub async fn close(&self) {
        let contacts: Vec<_> = lock(&self.shared.contacts).values().cloned().collect();
        contacts.iter().for_each(|contact| contact.ended.cancel());
        leave(&contacts).await;
        self.shared.closed.cancel();
    }

    fn remote(&self, id: &str) -> Result<Arc<Remote>, Refusal> {
        let found = lock(&self.shared.robots)
            .iter()
            .find(|robot| robot.id == id)
            .cloned();
        found.ok_or_else(|| format!("No robot is called {id}.").into())
    }

    async fn read<T: DeserializeOwned>(&self, id: &str, ask: Ask) -> Result<T, Refusal> {
        self.remote(id)?.contact().ask(ask, READ_PATIENCE).await
    }
}

async fn leave(contacts: &[Arc<Contact>]) {
    let leaving = contacts
        .iter()
        .map(|contact| contact.ask::<()>(Ask::Leave, LEAVE_PATIENCE));
    futures_util::future::join_all(leaving).await;
}

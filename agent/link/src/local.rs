//! How agents and stations that share a `LEO_HOME` find each other without scouting.
//!
//! Each running agent holds a folder `link/NAME.N`. The next agent of that name and kind takes the
//! same folder if it is free, and so counts as the same robot, restarted.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Address, LinkError, files};

const FOLDER: &str = "link";
const NOTICE_FILE: &str = "address.json";
const INSTANCE_FILE: &str = "instance.json";

/// An agent on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LocalRobot {
    pub address: Address,
    /// A paired robot's key. Whoever can read it may command that robot.
    pub(crate) key: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Instance {
    instance: u64,
}

pub(crate) struct Berth {
    pub folder: PathBuf,
    /// Tells this robot from others of its name, and stays the same when it restarts.
    pub instance: u64,
    _claim: File,
}

impl Berth {
    pub fn claim(home: &Path, name: &str) -> Result<Self, LinkError> {
        let mut number = 0;
        let (folder, claim) = loop {
            number += 1;
            let folder = home.join(FOLDER).join(format!("{name}.{number}"));
            files::create_folder(&folder)?;
            let path = folder.join("lock");
            let claim = files::open_private(&path)?;
            match claim.try_lock() {
                Ok(()) => break (folder, claim),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(cause)) => return Err(files::failed("lock", &path)(cause)),
            }
        };
        let path = folder.join(INSTANCE_FILE);
        let instance = match files::read(&path) {
            Ok(Instance { instance }) => instance,
            Err(_) => {
                let instance = rand::random();
                files::write(&path, &Instance { instance })?;
                instance
            }
        };
        Ok(Self {
            folder,
            instance,
            _claim: claim,
        })
    }

    /// The notice counts for as long as the returned file is open, so a crash leaves none behind.
    pub fn announce(&self, robot: &LocalRobot) -> Result<File, LinkError> {
        let path = self.folder.join(NOTICE_FILE);
        files::write(&path, robot)?;
        let notice = files::open_private(&path)?;
        notice.lock().map_err(files::failed("lock", &path))?;
        Ok(notice)
    }
}

pub(crate) fn running(home: &Path) -> Vec<LocalRobot> {
    let is_held = |path: &PathBuf| {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    };
    files::list(&home.join(FOLDER))
        .into_iter()
        .map(|folder| folder.join(NOTICE_FILE))
        .filter(is_held)
        .filter_map(|path| files::read(&path).ok())
        .collect()
}

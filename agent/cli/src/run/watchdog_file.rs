//! Remembers that a base has been seen to stop by itself when its commands cease.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::stored_file;

const FILE: &str = "watchdog.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    /// The base that passed, as the driver describes it.
    passed: Option<String>,
}

pub struct WatchdogFile {
    folder: PathBuf,
    base: String,
}

impl WatchdogFile {
    pub fn new(folder: &Path, base: &str) -> Self {
        Self {
            folder: folder.into(),
            base: base.into(),
        }
    }

    pub fn has_passed(&self) -> Result<bool> {
        let path = self.folder.join(FILE);
        let read = || match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            bytes => {
                let stored: Stored = serde_json::from_slice(&bytes?)?;
                ensure!(stored.format == FORMAT, "a newer leo wrote it");
                Ok(stored.passed.as_ref() == Some(&self.base))
            }
        };
        read().with_context(|| {
            format!(
                "cannot open {} (move it away to check again)",
                path.display()
            )
        })
    }

    pub fn keep(&self, passed: bool) -> Result<(), String> {
        let stored = Stored {
            format: FORMAT,
            passed: passed.then(|| self.base.clone()),
        };
        let store = || stored_file::replace(&self.folder, FILE, &serde_json::to_vec(&stored)?);
        store().map_err(|error| format!("{FILE} cannot be written: {error}"))
    }
}

//! Chooses the onboard model's adapter.

use std::path::Path;

use anyhow::Result;
use leo_local::Adapter;

use crate::config::NO_ADAPTER;

pub fn choose(_model: &str, named: Option<&Path>) -> Result<Option<Adapter>> {
    Ok(match named {
        Some(folder) if folder != NO_ADAPTER => Some(Adapter::open(folder)?),
        _ => None,
    })
}

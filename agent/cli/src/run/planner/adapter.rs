//! Chooses the onboard model's adapter.

use std::path::Path;

use anyhow::Result;
use leo_local::Adapter;
use leo_shorthand::Syllabus;

use crate::config::NO_ADAPTER;

const TINY: &str = "tiny";
pub const TINY_FOLDER: &str = "tiny-adapter";

macro_rules! of_tiny {
    ($name:literal) => {
        include_bytes!(concat!("../../../../../weights/tiny-adapter/", $name))
    };
}

pub static FOR_TINY: [(&str, &[u8]); 3] = [
    (Adapter::CONFIG_FILE, of_tiny!("adapter_config.json")),
    (Adapter::WEIGHTS_FILE, of_tiny!("adapter_model.safetensors")),
    (Syllabus::FILE, of_tiny!("leo.json")),
];

pub fn choose(model: &str, named: Option<&Path>) -> Result<Option<Adapter>> {
    Ok(match named {
        Some(folder) if folder == NO_ADAPTER => None,
        Some(folder) => Some(Adapter::open(folder)?),
        None if model == TINY => Some(Adapter::embedded(TINY_FOLDER, FOR_TINY.map(|file| file.1))?),
        None => None,
    })
}

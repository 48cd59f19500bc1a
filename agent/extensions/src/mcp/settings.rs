//! One `[mcp.NAME]` table.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use leo_robot::bounded::some_positive;
use serde::Deserialize;

use crate::Site;
use crate::children::Launcher;
use crate::definitions::{output_limit, yes};
use crate::fault::Fault;
use crate::kinds::Limits;
use crate::kinds::http::Endpoint;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `program` or a `url`")]
pub(crate) struct ServerConfig {
    #[serde(default, deserialize_with = "crate::tool::words")]
    program: Option<Vec<String>>,
    folder: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    pass_env: Vec<String>,
    url: Option<String>,
    api_key_env: Option<String>,
    api_key_header: Option<String>,
    only: Option<Vec<String>>,
    #[serde(default)]
    read_only: Selection,
    #[serde(default)]
    approved: Selection,
    #[serde(default, deserialize_with = "some_positive::<3600, _>")]
    timeout_s: Option<f64>,
    #[serde(default, deserialize_with = "output_limit")]
    max_output_bytes: Option<usize>,
    #[serde(default, deserialize_with = "some_positive::<120, _>")]
    pub wait_s: Option<f64>,
    #[serde(default = "yes")]
    pub enabled: bool,
    #[serde(default)]
    pub simulated_only: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(
    untagged,
    expecting = "it is true, false, or a list of the server's tools"
)]
pub(super) enum Selection {
    All(bool),
    Named(Vec<String>),
}

impl Default for Selection {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Selection {
    pub(super) fn has(&self, tool: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Named(names) => names.iter().any(|name| name == tool),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Transport {
    Program(Launcher, Vec<String>),
    Http(Box<Endpoint>),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Settings {
    pub name: String,
    pub(super) transport: Transport,
    pub(super) offered: Selection,
    pub(super) read_only: Selection,
    pub(super) approved: Selection,
    pub(super) limits: Limits,
    /// How long start-up waits for it.
    pub wait: Duration,
}

impl Settings {
    pub fn new(
        name: &str,
        config: ServerConfig,
        keys: &[&str],
        site: &Site,
    ) -> Result<Self, Fault> {
        leo_mission::check_tool_name(name)?;
        let (kind, strays): (_, &[_]) = match config.program {
            Some(_) => ("program", &["api_key_env", "api_key_header"]),
            None => ("url", &crate::tool::PROGRAM_KEYS),
        };
        if let Some(key) = keys.iter().find(|key| strays.contains(key)) {
            return Err(Fault::at(key, format!("it does not go with `{kind}`")));
        }
        let transport = match (config.program, &config.url) {
            (Some(words), None) => {
                let folder = config.folder.as_deref();
                let launcher = Launcher::new(site, folder, &config.env, &config.pass_env)?;
                launcher
                    .check(words.first().map_or("", String::as_str))
                    .map_err(|cause| Fault::at("program", cause))?;
                Transport::Program(launcher, words)
            }
            (None, Some(url)) => {
                let (variable, header) = (&config.api_key_env, &config.api_key_header);
                let endpoint = Endpoint::new(url, variable.as_deref(), header.as_deref(), site)?;
                Transport::Http(endpoint.into())
            }
            _ => return Err("give either a program or a url".into()),
        };
        Ok(Self {
            name: name.into(),
            transport,
            offered: config.only.map_or(Selection::All(true), Selection::Named),
            read_only: config.read_only,
            approved: config.approved,
            limits: Limits::new(config.timeout_s, config.max_output_bytes),
            wait: Duration::from_secs_f64(config.wait_s.unwrap_or(5.0)),
        })
    }

    pub(super) fn without_key(&self, text: &str) -> String {
        match &self.transport {
            Transport::Http(endpoint) => endpoint.without_key(text),
            Transport::Program(..) => text.into(),
        }
    }
}

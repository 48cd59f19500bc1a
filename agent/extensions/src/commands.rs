//! Preset commands: shell lines that the operator starts and stops, and whose output they watch.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::children::{Family, Launcher, describe_exit};
use crate::fault::Fault;
use crate::{Site, lock};

const MAX_NAME_CHARS: usize = 64;
const MAX_LINES: usize = 1000;
const MAX_LINE_BYTES: u64 = 2000;
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// A command that floods its output is slowed, so that it cannot take a core from control.
const REST_AFTER_LINES: u64 = 250;
const REST: Duration = Duration::from_millis(10);
/// From SIGTERM to SIGKILL.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub name: String,
    pub command: String,
    pub running: bool,
    /// Such as `running`, `not started` or `exited with 1`.
    pub state: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub lines: Vec<String>,
    /// The cursor to ask with next. Begin with 0.
    pub next: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `run` line")]
pub(crate) struct CommandConfig {
    pub run: String,
    folder: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    pass_env: Vec<String>,
    #[serde(default)]
    pub simulated_only: bool,
}

pub(crate) struct Preset {
    pub line: String,
    launcher: Launcher,
}

impl Preset {
    pub fn new(name: &str, config: CommandConfig, site: &Site) -> Result<Self, Fault> {
        if !(1..=MAX_NAME_CHARS).contains(&name.trim().chars().count())
            || name.contains(char::is_control)
        {
            return Err(format!("a name is 1 to {MAX_NAME_CHARS} characters on one line").into());
        }
        if config.run.trim().is_empty() {
            return Err(Fault::at("run", "it is empty"));
        }
        let folder = config.folder.as_deref();
        Ok(Self {
            launcher: Launcher::new(site, folder, &config.env, &config.pass_env)?,
            line: config.run,
        })
    }
}

/// A command's present or last run, and the output of all its runs.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    line: String,
    /// Present while it runs.
    stop: Option<CancellationToken>,
    ending: Option<String>,
    lines: VecDeque<String>,
    lines_ever: u64,
}

impl Runs {
    pub fn start(&self, preset: &Preset, tasks: &TaskTracker) -> Result<(), String> {
        let mut record = lock(&self.0);
        if record.stop.is_some() {
            return Err("it is running already".into());
        }
        let pipe = || {
            let (reader, writer) = std::io::pipe()?;
            let streams = [Stdio::null(), writer.try_clone()?.into(), writer.into()];
            std::io::Result::Ok((Receiver::from_owned_fd(reader.into())?, streams))
        };
        let (output, streams) = pipe().map_err(|error| error.to_string())?;
        // ROS's set-up scripts need bash.
        let words = ["bash", "-c", &preset.line].map(String::from);
        let family = preset.launcher.start(&words, streams)?;
        let stop = record.stop.insert(CancellationToken::new()).clone();
        record.line.clone_from(&preset.line);
        tasks.spawn(self.clone().watch(family, output, stop));
        Ok(())
    }

    pub fn stop(&self) {
        lock(&self.0)
            .stop
            .iter()
            .for_each(CancellationToken::cancel);
    }

    pub fn process(&self, name: &str, preset: Option<&Preset>) -> Process {
        let record = lock(&self.0);
        let state = match (&record.stop, &record.ending) {
            (Some(stop), _) if stop.is_cancelled() => "stopping",
            (Some(_), _) => "running",
            (None, Some(ending)) => ending,
            (None, None) => "not started",
        };
        let preset = preset.filter(|_| record.stop.is_none());
        Process {
            name: name.into(),
            command: preset.map_or(&record.line, |preset| &preset.line).clone(),
            running: record.stop.is_some(),
            state: state.into(),
        }
    }

    pub fn output(&self, after: u64) -> Output {
        let record = lock(&self.0);
        let first = record.lines_ever - record.lines.len() as u64;
        // A cursor from the future is from before a restart.
        let from = match after > record.lines_ever {
            true => first,
            false => after.max(first),
        };
        let mut bytes = 0;
        let lines = record.lines.iter().skip((from - first) as usize);
        let lines = lines.take_while(|line| {
            bytes += line.len() + 1;
            bytes <= MAX_OUTPUT_BYTES
        });
        let lines: Vec<_> = lines.cloned().collect();
        Output {
            next: from + lines.len() as u64,
            lines,
        }
    }

    /// It runs for as long as its shell does, or anything that holds its output.
    async fn watch(self, mut family: Family, output: Receiver, stop: CancellationToken) {
        let mut read = std::pin::pin!(futures_util::future::maybe_done(self.read(output)));
        let ended = async { tokio::join!(family.child.wait(), &mut read).0 };
        let ending = match stop.run_until_cancelled(ended).await {
            Some(status) => describe_exit(status),
            None => {
                family.ask_to_end().await;
                let ended = async { tokio::join!(family.child.wait(), &mut read) };
                tokio::time::timeout(STOP_PATIENCE, ended).await.ok();
                "stopped".into()
            }
        };
        family.end().await;
        let mut record = lock(&self.0);
        (record.stop, record.ending) = (None, Some(ending));
    }

    async fn read(&self, output: Receiver) {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        loop {
            line.clear();
            let mut one_line = (&mut output).take(MAX_LINE_BYTES);
            let Ok(1..) = one_line.read_until(b'\n', &mut line).await else {
                return;
            };
            if self.keep(&line).is_multiple_of(REST_AFTER_LINES) {
                tokio::time::sleep(REST).await;
            }
        }
    }

    fn keep(&self, line: &[u8]) -> u64 {
        let mut record = lock(&self.0);
        if record.lines.len() == MAX_LINES {
            record.lines.pop_front();
        }
        record
            .lines
            .push_back(plain(&String::from_utf8_lossy(line)));
        record.lines_ever += 1;
        record.lines_ever
    }
}

/// What a terminal would end up showing: the last state of a progress bar, without colours.
fn plain(line: &str) -> String {
    let last = line.trim_end().rsplit('\r').next().unwrap_or_default();
    let mut pieces = last.split("\x1b[");
    let first = pieces.next();
    let after_code =
        pieces.filter_map(|piece| Some(piece.split_once(|c| matches!(c, '@'..='~'))?.1));
    let text = first.into_iter().chain(after_code).flat_map(str::chars);
    text.filter(|&c| c == '\t' || !c.is_control()).collect()
}

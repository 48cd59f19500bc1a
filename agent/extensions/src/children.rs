//! Starts other programs so that they cannot outlive leo, and see none of its keys.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::Site;
use crate::fault::Fault;

const WATCHDOG: &str = include_str!("watchdog.sh");
const END_PATIENCE: Duration = Duration::from_secs(5);
const TAIL_BYTES: usize = 1000;

/// All that a child inherits, with the prefixes below.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR",
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "LD_LIBRARY_PATH", "PYTHONPATH", "VIRTUAL_ENV",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "CUDA_VISIBLE_DEVICES", "RMW_IMPLEMENTATION",
    "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "COLCON_PREFIX_PATH", "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE",
];
const INHERITED_PREFIXES: [&str; 5] = ["LC_", "XDG_", "ROS_", "GAZEBO_", "GZ_"];
const SECRET_ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];

/// Where a child runs, and with which variables.
#[derive(Clone, PartialEq)]
pub(crate) struct Launcher {
    folder: PathBuf,
    variables: BTreeMap<OsString, OsString>,
}

impl Launcher {
    pub fn new(
        site: &Site,
        folder: Option<&Path>,
        env: &BTreeMap<String, String>,
        pass_env: &[String],
    ) -> Result<Self, Fault> {
        let is_key = |name: &str| site.key_variables.iter().any(|key| key == name);
        let is_inherited = |name: &str| {
            let has_prefix = INHERITED_PREFIXES.iter().any(|p| name.starts_with(p));
            let looks_secret = SECRET_ENDINGS.iter().any(|end| name.ends_with(end));
            (INHERITED.contains(&name) || has_prefix) && !looks_secret && !is_key(name)
        };
        let mut variables: BTreeMap<_, _> = std::env::vars_os()
            .filter(|(name, _)| name.to_str().is_some_and(is_inherited))
            .collect();
        // A pipe would hold back Python's output until it ends.
        variables.insert("PYTHONUNBUFFERED".into(), "1".into());
        for name in pass_env {
            if is_key(name) {
                let cause = format!("{name} holds one of leo's own keys, which no child is given");
                return Err(Fault::at("pass_env", cause));
            }
            let value = std::env::var_os(name)
                .ok_or_else(|| Fault::at("pass_env", format!("{name} is not set")))?;
            variables.insert(name.into(), value);
        }
        variables.extend(env.iter().map(|(name, value)| (name.into(), value.into())));
        let folder = match folder.map(|folder| site.folder.join(folder)) {
            Some(folder) if !folder.is_dir() => {
                let cause = format!("{} is not a folder", folder.display());
                return Err(Fault::at("folder", cause));
            }
            folder => folder.unwrap_or(site.folder.clone()),
        };
        Ok(Self { folder, variables })
    }

    /// Says early what a start would say late.
    pub fn check(&self, program: &str) -> Result<(), String> {
        let path = self.variables.get(&OsString::from("PATH"));
        let is_there = match path.filter(|_| !program.contains('/')) {
            Some(path) => std::env::split_paths(path)
                .any(|folder| self.folder.join(folder).join(program).is_file()),
            None => self.locate(program).is_file(),
        };
        match is_there {
            true => Ok(()),
            false if program.contains(' ') => Err(format!(
                "there is no program {program:?}. No shell is used: give each word on its own"
            )),
            false => Err(format!("there is no program {program:?}")),
        }
    }

    fn locate(&self, program: &str) -> PathBuf {
        match program.contains('/') {
            true => self.folder.join(program),
            false => program.into(),
        }
    }

    pub fn start(
        &self,
        words: &[String],
        [input, output, errors]: [Stdio; 3],
    ) -> Result<Family, String> {
        let (program, arguments) = words.split_first().ok_or("no program is named")?;
        let start = || {
            let watchdog = Command::new("/bin/sh")
                .args(["-c", WATCHDOG])
                .env_clear()
                .env("PATH", std::env::var_os("PATH").unwrap_or_default())
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            let group = watchdog.id().ok_or(io::ErrorKind::NotFound)?;
            let child = Command::new(self.locate(program))
                .args(arguments)
                .current_dir(&self.folder)
                .env_clear()
                .envs(&self.variables)
                .process_group(group.cast_signed())
                .stdin(input)
                .stdout(output)
                .stderr(errors)
                .spawn()?;
            io::Result::Ok(Family { child, watchdog })
        };
        start().map_err(|error| format!("cannot start {program}: {error}"))
    }
}

/// A child and all that it starts. They are ended when this is dropped, or when leo dies.
pub(crate) struct Family {
    pub child: Child,
    watchdog: Child,
}

impl Family {
    /// Sends each of them SIGTERM.
    pub async fn ask_to_end(&mut self) {
        if let Some(input) = &mut self.watchdog.stdin {
            input.write_all(b"\n").await.ok();
        }
    }

    /// Like a drop, but returns only once they are gone.
    pub async fn end(mut self) {
        self.watchdog.stdin.take();
        let gone = async { tokio::join!(self.watchdog.wait(), self.child.wait()) };
        tokio::time::timeout(END_PATIENCE, gone).await.ok();
    }
}

/// Reads to the end, and keeps the last of it, where a program says why it failed.
pub(crate) async fn keep_tail(mut stream: impl AsyncRead + Unpin, tail: &mut Vec<u8>) {
    let mut piece = vec![0; 8192];
    while let Ok(length @ 1..) = stream.read(&mut piece).await {
        tail.extend(&piece[..length]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
}

pub(crate) fn describe_exit(status: io::Result<std::process::ExitStatus>) -> String {
    use std::os::unix::process::ExitStatusExt;
    match status.map(|status| (status.code(), status.signal())) {
        Ok((Some(code), _)) => format!("exited with {code}"),
        Ok((_, signal)) => format!("was ended by signal {}", signal.unwrap_or_default()),
        Err(error) => format!("was lost: {error}"),
    }
}

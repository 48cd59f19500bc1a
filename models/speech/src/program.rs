//! A child program that ends, with all that it started, when it is dropped.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

const EXIT_POLL: Duration = Duration::from_millis(10);
const COMPLAINT_WAIT: Duration = Duration::from_secs(1);
const COMPLAINT_BYTES: usize = 400;

/// All that a child inherits, with the prefixes below. Any other variable may hold a cloud's key.
#[rustfmt::skip]
const INHERITED: [&str; 13] = [
    "PATH", "HOME", "USER", "LANG", "TMPDIR", "DISPLAY", "LD_LIBRARY_PATH", "PYTHONPATH",
    "VIRTUAL_ENV", "CUDA_VISIBLE_DEVICES", "DBUS_SESSION_BUS_ADDRESS", "AUDIODEV", "AUDIODRIVER",
];
const INHERITED_PREFIXES: [&str; 7] = [
    "LC_",
    "XDG_",
    "ALSA_",
    "PULSE_",
    "PIPEWIRE_",
    "JACK_",
    "ESPEAK_",
];

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProgramError {
    #[error("`{0}` is not installed")]
    NotInstalled(String),
    #[error("cannot run `{0}`: {1}")]
    CannotRun(String, io::Error),
    #[error("`{0}` {1}")]
    Failed(String, String),
}

pub(crate) struct Program {
    name: String,
    /// Reaped only on drop, so that until then its group's id cannot pass to another process.
    child: Option<Child>,
    pid: Pid,
    complaint: oneshot::Receiver<String>,
}

/// The user's own command line if there is one, and otherwise the usual one.
pub(crate) fn command(custom: Option<&[String]>, usual: &str, usual_args: &[&str]) -> Command {
    let custom = custom.and_then(<[_]>::split_first);
    let mut command = Command::new(custom.map_or(usual, |(program, _)| program));
    match custom {
        Some((_, args)) => command.args(args),
        None => command.args(usual_args),
    };
    command
}

impl Program {
    pub fn start(command: &mut Command) -> Result<Self, ProgramError> {
        let name = command.get_program().display().to_string();
        let is_inherited = |name: &str| {
            INHERITED.contains(&name) || INHERITED_PREFIXES.iter().any(|p| name.starts_with(p))
        };
        let inherited =
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited));
        command.env_clear().envs(inherited);
        let spawned = command.process_group(0).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => ProgramError::NotInstalled(name.clone()),
            _ => ProgramError::CannotRun(name.clone(), cause),
        })?;
        let stderr = child.stderr.take();
        let (complain, complaint) = oneshot::channel();
        let program = Self {
            name,
            pid: Pid::from_child(&child),
            child: Some(child),
            complaint,
        };
        thread::Builder::new()
            .spawn(move || complain.send(stderr.map(last_line).unwrap_or_default()))
            .map_err(|cause| ProgramError::CannotRun(program.name.clone(), cause))?;
        Ok(program)
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.as_mut()?.stdout.take()
    }

    pub fn failure(&self, what_happened: impl Into<String>) -> ProgramError {
        ProgramError::Failed(self.name.clone(), what_happened.into())
    }

    /// Waits for the program to end well.
    pub async fn finish(mut self, deadline: Duration) -> Result<(), ProgramError> {
        let ended = timeout(deadline, self.exit_code()).await;
        let late = |_| self.failure(format!("did not finish in {} s", deadline.as_secs()));
        let ending = match ended.map_err(late)? {
            Ok(Some(0)) => return Ok(()),
            Ok(Some(code)) => format!("exited with status {code}"),
            Ok(None) => "was killed".to_owned(),
            Err(cause) => return Err(ProgramError::CannotRun(self.name.clone(), cause)),
        };
        Err(match timeout(COMPLAINT_WAIT, &mut self.complaint).await {
            Ok(Ok(line)) if !line.is_empty() => self.failure(format!("{ending}: {line}")),
            _ => self.failure(ending),
        })
    }

    async fn exit_code(&self) -> io::Result<Option<i32>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        loop {
            if let Some(status) = waitid(WaitId::Pid(self.pid), options)? {
                return Ok(status.exit_status());
            }
            sleep(EXIT_POLL).await;
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // This fails only when the whole group has already gone.
        let _ = kill_process_group(self.pid, Signal::KILL);
        if let Some(mut child) = self.child.take() {
            // A process stuck in a sound driver can be slow to die, and must not hold up the caller.
            let _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}

/// ALSA and Python both print many lines, of which the last names the cause.
fn last_line(mut stream: impl Read) -> String {
    let (mut tail, mut chunk) = (Vec::new(), [0; 1024]);
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        tail.extend_from_slice(&chunk[..count]);
        tail.drain(..tail.len().saturating_sub(COMPLAINT_BYTES));
    }
    let text = String::from_utf8_lossy(&tail);
    let line = text.trim().lines().next_back();
    line.unwrap_or_default().to_owned()
}

//! The operator's terminal: shows events and reads what is typed.
//!
//! Input and output have a thread each and share only a mailbox, so a stop gets through however
//! stuck the output is.

mod editor;
mod keys;
mod lines;
mod mailbox;
mod printer;
mod reader;
mod screen;
mod text;
mod transcript;
mod tty;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use leo_events::Event;

use crate::mailbox::Mailbox;
use crate::reader::Reader;
use crate::tty::Keyboard;

pub use crate::text::{json_line, neutralise, plain_text};

const MAX_LINE_KIB: usize = 16;
const PATIENCE_ON_DROP: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// Trimmed, and never empty.
    Line(String),
    Escape,
    /// Ctrl-C, while the keyboard is read key by key and so raises no signal.
    Interrupt,
    /// End of file, Ctrl-D on an empty line, or the terminal is gone. It is sent once. Keys still
    /// arrive after Ctrl-D, as the robot may yet have to be stopped.
    Ended,
    /// Why a line was discarded.
    Unreadable(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

pub struct Terminal {
    events: Arc<Mailbox>,
    /// Shows what is typed when standard output goes elsewhere than the keyboard's screen.
    echo: Option<Arc<Mailbox>>,
    keyboard: Option<Arc<Keyboard>>,
    finished: Arc<AtomicBool>,
}

impl Terminal {
    /// Takes over standard input and output. From now on job control cannot suspend the process.
    pub fn start(format: Format, on_input: impl Fn(Input) + Send + 'static) -> io::Result<Self> {
        tty::refuse_suspension()?;
        // Duplicates, so that a blocked write never holds the lock that `println!` and exit take.
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let has_screen = stdout.is_terminal();
        let mut terminal = Self {
            events: printer::spawn(stdout, format)?,
            echo: None,
            keyboard: None,
            finished: Arc::default(),
        };
        if stdin.is_terminal() {
            if !has_screen {
                terminal.echo = Some(printer::spawn(stdin.try_clone()?, format)?);
            }
            let keyboard = Keyboard::new(stdin.try_clone()?);
            keyboard.claim();
            terminal.keyboard = Some(Arc::new(keyboard));
        }
        let reader = Reader {
            stdin,
            finished: terminal.finished.clone(),
            on_input: Box::new(on_input),
            ended: false,
        };
        let keyboard = terminal.keyboard.clone();
        let display = terminal.echo.as_ref().unwrap_or(&terminal.events).clone();
        // Elsewhere an idle prompt would end up among JSON lines, or among what `tee` prints.
        let prompt_when_idle = has_screen && format == Format::Text;
        thread::Builder::new()
            .name("terminal-input".into())
            .spawn(move || match keyboard {
                Some(keyboard) => reader.read_keys(&keyboard, &display, prompt_when_idle),
                None => reader.read_lines(),
            })?;
        Ok(terminal)
    }

    /// Shows events on standard error, and leaves standard input and output to a protocol.
    pub fn on_standard_error(format: Format) -> io::Result<Self> {
        tty::refuse_suspension()?;
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        Ok(Self {
            events: printer::spawn(stderr, format)?,
            echo: None,
            keyboard: None,
            finished: Arc::default(),
        })
    }

    /// Queues the event. It never waits for the output.
    pub fn show(&self, event: &Event) {
        self.events.post(event);
    }

    /// Prints what is queued, unless the output makes no progress for `patience`, and restores the
    /// terminal.
    pub fn finish(&self, patience: Duration) {
        if self.finished.swap(true, Ordering::SeqCst) {
            return;
        }
        // First, so that Ctrl-C raises its signal again while a slow output drains.
        if let Some(keyboard) = &self.keyboard {
            keyboard.release();
        }
        for mailbox in self.echo.iter().chain([&self.events]) {
            mailbox.close(patience);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.finish(PATIENCE_ON_DROP);
    }
}

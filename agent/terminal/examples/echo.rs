//! A terminal with no robot behind it, for the tests and for trying by hand.
//!
//! Usage: `echo [--json] 2>inputs.log`. Every input is logged on standard error. A
//! line of JSON is shown as that event, `flood` fills the output, and `quit` leaves.

use std::sync::mpsc;
use std::time::Duration;

use leo_events::{Event, EventKind};
use leo_terminal::{Format, Input, Terminal};

fn main() -> std::io::Result<()> {
    let json = std::env::args().any(|argument| argument == "--json");
    let format = if json { Format::Json } else { Format::Text };
    let (sender, inputs) = mpsc::channel();
    let terminal = Terminal::start(format, move |input| drop(sender.send(input)))?;
    eprintln!("started");
    let operator = |text| Event {
        kind: EventKind::Operator { text, by: None },
        t: 0.0,
    };
    for input in inputs {
        match &input {
            Input::Line(line) if line == "quit" => break,
            Input::Line(line) if line == "panic" => panic!("as asked"),
            Input::Line(line) if line == "flood" => {
                (0..5000).for_each(|number| terminal.show(&operator(format!("{number:0100}"))));
            }
            Input::Line(line) => {
                let event = serde_json::from_str(line);
                terminal.show(&event.unwrap_or_else(|_| operator(line.clone())));
            }
            _ => {}
        }
        eprintln!("{input:?}");
    }
    terminal.finish(Duration::from_secs(2));
    Ok(())
}

//! Lines that are meant for the station itself. They begin with a colon, as a slash begins a
//! direct call to the robot.

use leo_link::Handover;

pub(super) const HELP: &str = "\
Type a task, or anything to interrupt one. Esc and Ctrl-C stop the robot.
:robots       list the robots
:robot NAME   talk to that one
:take         take control, or ask its holder for it
:give, :keep  answer someone who asks for control
:release      give up control, or stop asking
:seize        take control from a holder who does not answer
:stop-all     stop every robot
:quit         leave, as Ctrl-D does. The robot carries on.";

#[derive(Debug, PartialEq)]
pub(super) enum Command<'a> {
    Help,
    Robots,
    Choose(&'a str),
    Control(Handover),
    Stop,
    StopAll,
    Quit,
}

impl<'a> Command<'a> {
    /// `line` is without its colon.
    pub fn parse(line: &'a str) -> Result<Self, String> {
        let line = line.trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        Ok(match (word.to_lowercase().as_str(), rest.trim()) {
            ("help", "") => Self::Help,
            ("robots" | "robot", "") => Self::Robots,
            ("robot", name) => Self::Choose(name),
            ("take", "") => Self::Control(Handover::Request),
            ("give", "") => Self::Control(Handover::Grant),
            ("keep", "") => Self::Control(Handover::Deny),
            ("release", "") => Self::Control(Handover::Release),
            ("seize", "") => Self::Control(Handover::Seize),
            ("stop", "") => Self::Stop,
            ("stop-all", "") | ("stop", "all") => Self::StopAll,
            ("quit" | "q", "") => Self::Quit,
            _ => return Err(format!("There is no command :{line}. Try :help.")),
        })
    }
}

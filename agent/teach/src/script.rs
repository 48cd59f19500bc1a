//! One conversation as a lesson file has it: what is said, and the plan that answers each line.

use leo_eval::RobotKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cue {
    /// An earlier task, of which only the plan is shown.
    Before,
    Order,
    Correction,
    Answer,
    Heard,
    /// The operator's answer when asked whether the plan is right.
    Unsure,
    /// What the plan looked for is there, or is not.
    Yes,
    No,
    Blocked,
    Refused,
}

impl Cue {
    pub const NAMES: [(&str, Self); 9] = [
        ("before:", Self::Before),
        ("correction:", Self::Correction),
        ("answer:", Self::Answer),
        ("heard:", Self::Heard),
        ("unsure:", Self::Unsure),
        ("yes:", Self::Yes),
        ("no:", Self::No),
        ("blocked:", Self::Blocked),
        ("refused:", Self::Refused),
    ];

    /// It follows a result, whose words only the simulator can supply.
    pub fn is_branch(self) -> bool {
        matches!(self, Self::Yes | Self::No | Self::Blocked | Self::Refused)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Turn {
    pub cue: Cue,
    pub words: String,
    pub plan: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Script {
    pub robot: RobotKind,
    /// The pool that it was drawn from, and its file and line.
    pub pool: String,
    pub origin: String,
    pub turns: Vec<Turn>,
}

impl Script {
    pub fn branch(&self) -> Option<Cue> {
        (self.turns.iter().map(|turn| turn.cue)).find(|cue| cue.is_branch())
    }
}

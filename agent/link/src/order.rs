//! What a station may tell a robot to do, and why it may be told no.

use serde::{Deserialize, Serialize};

use crate::ToolRow;

/// In JSON: `"stop"`, `{"say": {"text": "take off"}}`, `{"control": "request"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    Stop,
    /// A line as typed at the robot's terminal: a task, an interruption, an answer or a direct call.
    Say {
        text: String,
    },
    /// Unlike a line, it does nothing unless the question of this [`crate::Question::id`] still waits.
    Answer {
        question: u64,
        text: String,
    },
    Land,
    ReturnHome,
    Resume,
    /// An aircraft keeps its height unless `z` is given.
    GoTo {
        x: f64,
        y: f64,
        z: Option<f64>,
    },
    NamePlace {
        name: String,
        x: f64,
        y: f64,
    },
    Nudge(Nudge),
    Control(Handover),
    /// Replaces the tool table, unless it has changed since `revision` was read.
    SaveTools {
        revision: String,
        rows: Vec<ToolRow>,
    },
    StartProcess {
        name: String,
    },
    StopProcess {
        name: String,
    },
    AddProcess {
        name: String,
        command: String,
    },
    RemoveProcess {
        name: String,
    },
}

/// The keys being held, each from -1 to 1 in the robot's own frame. All zeros is a release.
/// The robot halts by itself unless it is repeated within [`crate::NUDGE_LAPSES_AFTER`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Nudge {
    pub forward: f32,
    pub left: f32,
    pub up: f32,
    /// Anticlockwise.
    pub turn: f32,
}

impl Nudge {
    pub fn is_release(self) -> bool {
        self == Self::default()
    }

    pub(crate) fn is_in_range(self) -> bool {
        [self.forward, self.left, self.up, self.turn]
            .iter()
            .all(|axis| axis.abs() <= 1.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handover {
    /// Granted at once if nobody has control or its holder is out of reach. Otherwise they are asked.
    Request,
    /// The holder gives control to whoever asked.
    Grant,
    /// The holder keeps it.
    Deny,
    /// The holder lets go, or whoever asked withdraws.
    Release,
    /// Takes control from a holder who does not answer.
    Seize,
}

/// Why an order or a question came to nothing. Its `Display` is a sentence for the operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("{holder} has control. Ask for it first. A stop always works.")]
    NotInControl { holder: String },
    #[error("This key may only watch and stop.")]
    WatchOnly,
    #[error("The robot does not accept this key: {0}.")]
    Unpaired(String),
    #[error("This key has been revoked.")]
    Revoked,
    #[error("The order was too old when it reached the robot, and was not carried out.")]
    Expired,
    #[error("A stop or a later order overtook this one, and it was not carried out.")]
    Overtaken,
    #[error(
        "The robot speaks version {robot} of the link and this station version {station}: \
         upgrade the older one."
    )]
    Version { robot: u8, station: u8 },
    #[error("The message is {bytes} bytes long, and the limit is {limit}.")]
    TooLarge { bytes: u64, limit: u64 },
    /// The robot understood, and says why not.
    #[error("{0}")]
    Declined(String),
    /// Nothing was sent.
    #[error("The robot is out of reach.")]
    Unreachable,
    /// It was sent, and may or may not have been carried out. It cannot start from now on.
    #[error("The robot did not answer in time.")]
    Unacknowledged,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Declined(reason)
    }
}

//! The typed events that the terminal, the journal and other readers share.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(flatten)]
    pub kind: EventKind,
    /// Seconds on the robot's monotonic clock.
    pub t: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    /// Something the runtime wants known, such as the model in use or the link coming up.
    Status {
        text: String,
    },
    Task {
        text: String,
        /// Who ordered it. Absent for the robot's own terminal.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// The planner that answers from here on, and why.
    Planner {
        name: String,
        reason: String,
    },
    /// A piece of the text being written. The whole follows as a `thought` or an `answer`, unless
    /// the model is interrupted.
    Delta {
        text: String,
    },
    Thought {
        text: String,
    },
    Action {
        tool: String,
        args: Value,
    },
    Observation {
        tool: String,
        ok: bool,
        text: String,
        /// Absent while the robot has no position estimate.
        pose: Option<Pose>,
        data: Value,
    },
    /// What the operator said, other than a new task.
    Operator {
        text: String,
        /// Who said it. Absent for the robot's own terminal.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// The planner's question, or a plan that awaits approval. The next line typed answers it.
    Question {
        text: String,
    },
    Safety {
        text: String,
        /// The trigger's name, when a failsafe fired.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failsafe: Option<String>,
    },
    Answer {
        text: String,
    },
    End {
        outcome: Outcome,
        /// Why the task was not done.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// Tool calls carried out.
        steps: u32,
        tokens: u64,
        /// On the robot's clock.
        seconds: f64,
        /// Where the task began, and where each action that moved the robot left it.
        path: Vec<[f64; 3]>,
        distance_m: f64,
    },
}

/// Metres east, north and up from the origin; degrees anticlockwise from east.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub yaw: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Failed,
    Stopped,
    Declined,
}

/// The robot's state, sampled for the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub t: f64,
    pub pose: Option<Pose>,
    pub speed_m_s: f64,
    pub battery_percent: Option<f64>,
    pub armed: bool,
    pub airborne: bool,
    /// The autopilot's own name for its mode.
    pub mode: String,
}

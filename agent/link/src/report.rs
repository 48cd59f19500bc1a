//! What a robot tells a station. Positions are metres in the world frame, angles degrees.

use leo_events::Pose;
use serde::{Deserialize, Serialize};

/// What seldom changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// `uav`, `car` or `dog`.
    pub body: String,
    pub simulated: bool,
    pub dry_run: bool,
    /// Whether it can land and be nudged up and down.
    pub flies: bool,
    /// An aircraft's floor and ceiling.
    pub heights_m: Option<(f64, f64)>,
    /// The names of its video streams.
    pub streams: Vec<String>,
    pub preset_questions: Vec<String>,
    /// Whether a station may define a command or an executable tool.
    pub may_define_commands: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// Seconds on the robot's clock, as in events.
    pub t: f64,
    /// The last estimate, however old.
    pub pose: Option<Pose>,
    /// False when the robot's own drivers have no current estimate.
    pub pose_is_fresh: bool,
    pub speed_m_s: f32,
    pub battery_percent: Option<f32>,
    pub mode: String,
    pub armed: bool,
    pub airborne: bool,
    /// The pilot has the robot.
    pub taken_over: bool,
    /// A failsafe is bringing it home or down.
    pub recovering: bool,
    /// Present from a stop until it is lifted.
    pub stop: Option<StopState>,
    /// The start of the running task's text.
    pub task: Option<String>,
    /// The start of a question that awaits an answer. The whole is in the last `question` event.
    pub question: Option<Question>,
    /// The model that is answering.
    pub planner: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopState {
    Stopping,
    /// Telemetry shows the robot at rest.
    Confirmed,
    Unconfirmed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// Fits in 32 bits, and so in a JSON number.
    pub id: u64,
    pub text: String,
    /// It is a plan, which "yes" approves and "no" rejects.
    pub is_plan: bool,
}

/// Who has control, as one station sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub holder: Option<String>,
    pub is_mine: bool,
    /// The robot has heard from the holder lately.
    pub holder_is_present: bool,
    pub asked_by: Option<String>,
    pub asked_by_me: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// Where the robot has been, oldest first.
    pub trail: Vec<[f32; 3]>,
    /// What is left of the planned path.
    pub path: Vec<[f32; 3]>,
    pub fences: Vec<Zone>,
    pub keep_out: Vec<Zone>,
    pub objects: Vec<MapObject>,
    /// The centres of the cells in which a range sensor has found something.
    pub obstacle_cells: Vec<[f32; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Zone {
    Circle { centre: [f32; 2], radius_m: f32 },
    Polygon { corners: Vec<[f32; 2]> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapObject {
    pub id: String,
    pub name: String,
    pub position: [f32; 3],
    pub size_m: [f32; 3],
    /// A name that an operator gave to a position.
    pub is_place: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// When it was taken, on the robot's clock.
    pub t: f64,
    pub width_px: u32,
    pub height_px: u32,
    pub detections: Vec<Detection>,
    pub jpeg: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// The object's id if it is remembered, or else its name.
    pub label: String,
    pub confidence: f32,
    /// Left, top, right and bottom, as shares of the frame's width and height.
    pub edges: [f32; 4],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    /// `ROS 2` or `MAVLink`.
    pub side: String,
    pub name: String,
    /// The message's type, where it is known.
    pub kind: String,
    pub rate_hz: Option<f32>,
    /// Absent if nothing has come.
    pub age_s: Option<f32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolTable {
    /// Goes back with a save, so that one operator's edit cannot undo another's.
    pub revision: String,
    pub rows: Vec<ToolRow>,
    /// What a new row may be bound to.
    pub functions: Vec<String>,
    /// What is wrong in the robot's file.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolRow {
    /// Goes back unchanged. A new row has none.
    pub id: Option<String>,
    pub name: String,
    pub description: String,
    pub enabled: bool,
    /// Such as `built-in`, `alias` or `program`. It is only shown.
    pub kind: String,
    /// The existing function that it calls.
    pub function: String,
    /// In a new row, in place of `function`: the TOML that defines an executable tool.
    pub definition: Option<String>,
    /// Whether leaving it out of a save deletes it.
    pub removable: bool,
    pub note: String,
}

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

/// A past run, or the present one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mission {
    /// The journal's number, by which its report is asked for.
    pub number: u64,
    pub live: bool,
    pub simulated: bool,
    pub duration: String,
    pub tasks: Vec<MissionTask>,
    pub failsafes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissionTask {
    pub text: String,
    /// `done`, `failed`, `stopped`, `declined` or `unfinished`.
    pub outcome: String,
}

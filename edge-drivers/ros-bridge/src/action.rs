//! The client's side of an action.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use zenoh::Wait;

use crate::goal::{Progress, Pursuit, Uuid};
use crate::lane::Runner;
use crate::query::{CDR_HEADER_BYTES, check_cdr};
use crate::wire::Declared;
use crate::{Bridge, Error, Role, lock};

/// `action_msgs/msg/GoalStatus`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GoalStatus {
    #[default]
    Unknown,
    Accepted,
    Executing,
    Cancelling,
    Succeeded,
    Cancelled,
    Aborted,
}

impl GoalStatus {
    pub(crate) fn from_code(code: u8) -> Self {
        match code {
            1 => Self::Accepted,
            2 => Self::Executing,
            3 => Self::Cancelling,
            4 => Self::Succeeded,
            5 => Self::Cancelled,
            6 => Self::Aborted,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum GoalState {
    /// The server has not answered yet.
    #[default]
    Pending,
    Accepted,
    Rejected,
    /// It was cancelled before it was sent.
    Withdrawn,
    /// `reply` is the whole `GetResult` response as CDR: the status, then the result.
    Ended {
        status: GoalStatus,
        reply: Vec<u8>,
    },
    /// The guard refused it, the server went away, or the deadline passed. If the server may
    /// still be at work, the goal is being cancelled.
    Failed(Error),
}

type Goals = Arc<Mutex<Vec<(Uuid, Weak<Mutex<Progress>>)>>>;

/// Make it early: DDS needs a moment before feedback flows.
#[derive(Clone)]
pub struct ActionClient {
    bridge: Bridge,
    name: String,
    ros_type: String,
    goals: Goals,
    _subscribers: Arc<[Declared; 2]>,
}

impl Bridge {
    /// A client of the action `name`, whose type is such as `nav2_msgs/action/NavigateToPose`.
    pub fn action(&self, name: &str, ros_type: &str) -> Result<ActionClient, Error> {
        let name = self.resolve(name)?;
        let goals = Goals::default();
        let listen = |topic: &str, note: fn(&[u8], &Uuid, &mut Progress)| {
            let key = format!("{}/_action/{topic}", self.wire().names.key(&name));
            let goals = goals.clone();
            self.wire().declare(move |session| {
                let subscriber = session.declare_subscriber(key).callback(move |sample| {
                    let bytes = sample.payload().to_bytes();
                    lock(&goals).retain(|(uuid, progress)| {
                        let progress = progress.upgrade();
                        progress
                            .map(|progress| note(&bytes, uuid, &mut lock(&progress)))
                            .is_some()
                    });
                });
                subscriber.wait()
            })
        };
        let subscribers = [
            listen("feedback", note_feedback),
            listen("status", note_status),
        ];
        Ok(ActionClient {
            bridge: self.clone(),
            name,
            ros_type: ros_type.to_owned(),
            goals,
            _subscribers: Arc::new(subscribers),
        })
    }
}

/// A uuid is a multiple of eight bytes long, so what follows keeps its alignment without it.
fn note_feedback(bytes: &[u8], uuid: &Uuid, progress: &mut Progress) {
    if let Some((header, body)) = bytes.split_at_checked(CDR_HEADER_BYTES)
        && let Some(feedback) = body.strip_prefix(uuid)
    {
        progress.feedback = Some([header, feedback].concat());
    }
}

/// After the header and a count come entries of a uuid, a stamp, the status and padding.
fn note_status(bytes: &[u8], uuid: &Uuid, progress: &mut Progress) {
    const ENTRY_BYTES: usize = 28;
    const STATUS_OFFSET: usize = 24;
    let mut entries = bytes
        .get(CDR_HEADER_BYTES + 4..)
        .unwrap_or_default()
        .chunks(ENTRY_BYTES);
    let ours = entries.find(|entry| entry.starts_with(uuid));
    if let Some(&code) = ours.and_then(|entry| entry.get(STATUS_OFFSET)) {
        progress.status = GoalStatus::from_code(code);
    }
}

impl ActionClient {
    /// Sends `goal`, the CDR of the action's goal alone, if all the action's servers are on
    /// Cyclone DDS. A refusal comes as [`GoalState::Failed`]. The goal is cancelled at
    /// `deadline`, which is in real time. A private bridge has no deadline.
    pub fn send(&self, goal: &[u8], deadline: Duration) -> Result<Goal, Error> {
        check_cdr(goal)?;
        self.bridge
            .find(&self.name, Role::ActionServer, &[&self.ros_type])?;
        let mut uuid: Uuid = rand::random();
        // Version 4. So it is never all zeros, which in a cancellation means every goal.
        uuid[6] = uuid[6] & 0x0f | 0x40;
        let progress = Arc::<Mutex<Progress>>::default();
        lock(&self.goals).push((uuid, Arc::downgrade(&progress)));
        let wire = self.bridge.wire();
        lock(&progress).owed = Some(wire.backlog.owe());
        let pursuit = Pursuit::new(wire, &self.name, uuid, goal, deadline, &progress);
        Ok(Goal {
            progress,
            runner: Runner::start(wire.lockstep, pursuit),
            _client: self.clone(),
        })
    }
}

/// A goal under way. Dropping it, or closing the bridge, cancels it.
pub struct Goal {
    progress: Arc<Mutex<Progress>>,
    runner: Runner,
    _client: ActionClient,
}

impl Goal {
    /// On a private bridge this also does the work, so call it at every step.
    pub fn poll(&self) -> GoalState {
        self.runner.nudge();
        lock(&self.progress).state.clone()
    }

    /// The newest feedback since the last call, as the CDR of the action's feedback alone.
    pub fn take_feedback(&self) -> Option<Vec<u8>> {
        lock(&self.progress).feedback.take()
    }

    /// What the server last published about this goal.
    pub fn status(&self) -> GoalStatus {
        lock(&self.progress).status
    }

    /// Asks until the server agrees, also before it has accepted the goal and across a lost link.
    pub fn cancel(&self) {
        lock(&self.progress).cancel_wanted = true;
        self.runner.nudge();
    }

    /// From now on only [`Goal::cancel`] cancels it: not a drop, the deadline, a lost link or
    /// closing. A gripper that must keep its grip needs this.
    pub fn keep(&self) {
        lock(&self.progress).kept = true;
    }

    /// Whether the server's last answer to a cancellation was no.
    pub fn cancel_refused(&self) -> bool {
        lock(&self.progress).cancel_refused
    }
}

impl Drop for Goal {
    fn drop(&mut self) {
        let mut progress = lock(&self.progress);
        progress.cancel_wanted |= !progress.kept;
        progress.dropped = true;
        drop(progress);
        self.runner.nudge();
    }
}

//! A Unitree Go2, through its sport API.
//!
//! Its replies say nothing about effects, `error_code` is 1001 or 1002 when all is well, and some
//! firmware never changes `mode`. So the body's height and the odometry are what is believed.
//! Damp, which drops a standing dog, is never sent.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::DVec3;
use leo_robot::ground::{Posture, Velocity};
use leo_robot::{Progress, RobotTime};
use leo_ros_bridge::Bridge;
use leo_ros_msgs::Message;
use leo_ros_msgs::unitree_api::{Request, Response};
use leo_ros_msgs::unitree_go::SportModeState;

use crate::estimate::Estimate;
use crate::wire::{Feed, Outlet};
use crate::{Notices, READING_LIFETIME, RosConfig, RosError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Api {
    BalanceStand = 1002,
    StopMove = 1003,
    StandUp = 1004,
    StandDown = 1005,
    Move = 1008,
}

/// Lying, with locked joints, and limp.
const MODES_THAT_CANNOT_WALK: [u8; 3] = [5, 6, 7];
const MODE_LYING: u8 = 5;
const MODE_DAMPING: u8 = 7;
const MODE_IDLE: u8 = 0;
const LYING_BELOW_M: f32 = 0.12;
const UP_ABOVE_M: f32 = 0.2;
/// The body has stopped rising once it stays this near one height for `SETTLING`.
const STEADY_M: f32 = 0.015;
const SETTLING: Duration = Duration::from_millis(400);
const REPEAT_POSTURE: Duration = Duration::from_secs(2);
const REPEAT_BALANCE: Duration = Duration::from_secs(1);
const REPEAT_STOP: Duration = Duration::from_millis(200);
/// A Move is obeyed for about a second, so a stop is repeated for longer.
const MOVE_LAPSES: Duration = Duration::from_millis(1500);
const POSTURE_PATIENCE: Duration = Duration::from_secs(12);
const MOVING_M_S: f64 = 0.03;
const TURNING_DEG_S: f64 = 3.0;
/// The cosine of the tilt at which it has fallen over.
const UPRIGHT: f64 = 0.5;

#[derive(Clone, Copy)]
struct Stance {
    mode: u8,
    height_m: f32,
    /// The height that it has stayed near, and since when.
    steady: (f32, RobotTime),
}

pub(crate) struct Go2 {
    pub requests: Outlet,
    responses: Feed<Response>,
    states: Feed<SportModeState>,
    stance: Option<Stance>,
    next_id: i64,
    /// The last request of each kind: when it went, and its id.
    sent: BTreeMap<Api, (RobotTime, i64)>,
    refusal: Option<(Api, i32)>,
    /// When we sent BalanceStand to it as it stood, if it has stayed up since.
    balanced_at: Option<RobotTime>,
    /// The posture that is being worked towards, and since when.
    changing: Option<(Posture, RobotTime)>,
    /// Since when Move has been sent with no motion to show for it.
    ignored_since: Option<RobotTime>,
    is_moving: bool,
    pub fault: Option<&'static str>,
}

impl Go2 {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        let topics = &config.go2;
        Ok(Self {
            requests: Outlet::bare(bridge, &topics.request_topic, Request::TYPE)?,
            responses: Feed::bare(bridge, &topics.response_topic, 64)?,
            states: Feed::bare(bridge, &topics.state_topic, 1)?,
            stance: None,
            // Replies go to every client, and each knows its own by the id.
            next_id: i64::from(std::process::id()) << 32,
            sent: BTreeMap::new(),
            refusal: None,
            balanced_at: None,
            changing: None,
            ignored_since: None,
            is_moving: false,
            fault: None,
        })
    }

    pub fn poll(&mut self, now: RobotTime, estimate: &Estimate, notices: &mut Notices) {
        self.requests.poll(now);
        if let Some(SportModeState {
            mode,
            body_height: height_m,
            ..
        }) = self.states.drain(now).pop()
        {
            let steady = self.stance.map(|stance| stance.steady);
            let steady = steady.filter(|(steady_m, _)| (height_m - steady_m).abs() <= STEADY_M);
            let stance = Stance {
                mode,
                height_m,
                steady: steady.unwrap_or((height_m, now)),
            };
            self.balanced_at = self.balanced_at.filter(|_| stance.is_up());
            self.stance = Some(stance);
        }
        for Response { header, .. } in self.responses.drain(now) {
            let ours = self
                .sent
                .iter()
                .find(|(_, (_, id))| *id == header.identity.id);
            if let Some((&api, _)) = ours {
                let refusal = Some((api, header.status.code)).filter(|(_, code)| *code != 0);
                if let Some((api, code)) = refusal.filter(|_| refusal != self.refusal) {
                    notices.push(format!("The Go2 refused {api:?} with code {code}."));
                }
                self.refusal = refusal;
            }
        }
        let latest = estimate.track.latest();
        self.is_moving = latest.is_some_and(|sample| {
            sample.velocity_m_s.length() > MOVING_M_S || sample.yaw_rate_deg_s.abs() > TURNING_DEG_S
        });
        self.fault = if !self.states.was_heard_within(now, READING_LIFETIME) {
            Some(self.states.why_stale(now, "the Go2's state", None))
        } else if latest.is_some_and(|sample| (sample.attitude * DVec3::Z).z < UPRIGHT) {
            Some("the Go2 has fallen over: right it with its remote control")
        } else {
            self.requests.fault
        };
    }

    pub fn posture(&self, now: RobotTime) -> Option<Posture> {
        let stance = self.stance?;
        let has_balanced = self.balanced_at.is_some_and(|at| now >= at + SETTLING);
        Some(if stance.is_lying() {
            Posture::Lying
        } else if !stance.is_up()
            || MODES_THAT_CANNOT_WALK.contains(&stance.mode)
            || (stance.mode == MODE_IDLE && !has_balanced)
        {
            Posture::Between
        } else {
            Posture::Standing
        })
    }

    pub fn drive(&mut self, now: RobotTime, velocity: Velocity) -> Progress {
        if velocity == Velocity::default() {
            return self.stop(now);
        }
        if let Some(fault) = self.fault {
            return Progress::Failed(fault.into());
        }
        if self.posture(now) != Some(Posture::Standing) {
            return Progress::Failed("the dog is not standing.".into());
        }
        self.changing = None;
        // Its joints can be locked with nothing in its state to show for it.
        self.ignored_since = (!self.is_moving).then(|| self.ignored_since.unwrap_or(now));
        let is_ignored = self
            .ignored_since
            .is_some_and(|since| now >= since + MOVE_LAPSES);
        if is_ignored || self.balanced_at.is_none() {
            (self.balanced_at, self.ignored_since) = (self.balanced_at.or(Some(now)), None);
            self.request(now, Api::BalanceStand, String::new());
        }
        let Velocity {
            forward_m_s: x,
            left_m_s: y,
            yaw_deg_s,
        } = velocity;
        let z = yaw_deg_s.to_radians();
        self.request(
            now,
            Api::Move,
            format!(r#"{{"x":{x:.4},"y":{y:.4},"z":{z:.4}}}"#),
        )
    }

    fn stop(&mut self, now: RobotTime) -> Progress {
        (self.changing, self.ignored_since) = (None, None);
        let [moved, stopped] = [Api::Move, Api::StopMove].map(|api| self.sent.get(&api).copied());
        let has_moved_since = moved.map(|(_, id)| id) > stopped.map(|(_, id)| id);
        if has_moved_since || stopped.is_none() {
            return self.halt(now);
        }
        if self.is_moving || moved.is_some_and(|(at, _)| now < at + MOVE_LAPSES) {
            self.repeat(now, Api::StopMove, REPEAT_STOP);
        }
        (self.requests.fault).map_or(Progress::Confirmed, |fault| Progress::Failed(fault.into()))
    }

    pub fn halt(&mut self, now: RobotTime) -> Progress {
        self.request(now, Api::StopMove, String::new())
    }

    pub fn assume(&mut self, now: RobotTime, wanted: Posture) -> Progress {
        let (Some(stance), None) = (self.stance, self.fault) else {
            return Progress::Failed(self.fault.unwrap_or("the Go2 has sent no state").into());
        };
        let is_steady = now >= stance.steady.1 + SETTLING;
        if self.posture(now) == Some(wanted) {
            self.changing = None;
            return Progress::Confirmed;
        }
        let changing = self.changing.filter(|(posture, _)| *posture == wanted);
        let (_, since) = *self.changing.insert(changing.unwrap_or((wanted, now)));
        if now >= since + POSTURE_PATIENCE {
            self.changing = None;
            return Progress::Failed(self.explain_inaction(wanted, stance));
        }
        if wanted == Posture::Lying {
            self.balanced_at = None;
            match self.is_moving && now < since + MOVE_LAPSES {
                true => self.repeat(now, Api::StopMove, REPEAT_STOP),
                false => self.repeat(now, Api::StandDown, REPEAT_POSTURE),
            };
        } else if !stance.is_up() {
            self.repeat(now, Api::StandUp, REPEAT_POSTURE);
        } else if is_steady && self.repeat(now, Api::BalanceStand, REPEAT_BALANCE) {
            self.balanced_at.get_or_insert(now);
        }
        Progress::Working
    }

    fn explain_inaction(&self, wanted: Posture, Stance { mode, height_m, .. }: Stance) -> String {
        let act = if wanted == Posture::Lying {
            "lie down"
        } else {
            "get ready to walk"
        };
        let cause = match self.refusal {
            Some((api, code)) => format!("it refuses {api:?} with code {code}"),
            None => "check that its sport service is running".into(),
        };
        format!(
            "the Go2 did not {act}, and is in mode {mode} with its body {height_m:.2} m up: {cause}"
        )
    }

    /// Nobody is asking for anything, so no wait for an effect is running.
    pub fn rest(&mut self) {
        (self.changing, self.ignored_since) = (None, None);
    }

    /// Someone else has had the robot.
    pub fn forget(&mut self) {
        self.balanced_at = None;
    }

    /// Whether it was due.
    fn repeat(&mut self, now: RobotTime, api: Api, period: Duration) -> bool {
        let is_due = self
            .sent
            .get(&api)
            .is_none_or(|(at, _)| now >= *at + period);
        if is_due {
            self.request(now, api, String::new());
        }
        is_due
    }

    fn request(&mut self, now: RobotTime, api: Api, parameter: String) -> Progress {
        self.next_id += 1;
        self.sent.insert(api, (now, self.next_id));
        let mut request = Request {
            parameter,
            ..Request::default()
        };
        request.header.identity.id = self.next_id;
        request.header.identity.api_id = api as i64;
        request.header.policy.noreply = api == Api::Move;
        self.requests.send(&request)
    }
}

impl Stance {
    /// Some firmware leaves the height at zero, and then only the mode tells.
    fn is_lying(self) -> bool {
        match self.height_m > 0.0 {
            true => self.height_m < LYING_BELOW_M,
            false => [MODE_LYING, MODE_DAMPING].contains(&self.mode),
        }
    }

    fn is_up(self) -> bool {
        match self.height_m > 0.0 {
            true => self.height_m > UP_ABOVE_M,
            false => !self.is_lying(),
        }
    }
}

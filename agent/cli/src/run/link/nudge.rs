//! A key held at a station: short moves through the gate, one after another, under a dead-man
//! time-out.

use std::sync::{Arc, Mutex};

use glam::DVec2;
use leo_link::{NUDGE_LAPSES_AFTER, Nudge};
use leo_mission::{Job, JobOptions, Ticket, Toolbox};
use leo_robot::control::Robot;
use leo_robot::{Situation, wrap_deg};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;

use super::lock;
use super::orders::{present_name, verdict};
use crate::run::operator::Operator;
use crate::run::session::Session;

/// One move at full deflection. Should even the time-out fail, the robot goes no further.
const FLIGHT_STEP_M: f64 = 2.0;
const CLIMB_STEP_M: f64 = 1.0;
const GROUND_STEP_M: f64 = 0.5;
const TURN_STEP_DEG: f64 = 30.0;

#[derive(Clone)]
pub(super) struct Nudger {
    robot: Robot,
    operator: Operator,
    toolbox: Toolbox,
    press: Arc<Mutex<Option<Press>>>,
}

/// The keys as last reported.
#[derive(Clone)]
struct Keys {
    by: String,
    nudge: Nudge,
    lapses_at: Instant,
}

enum Press {
    Moving(watch::Sender<Keys>),
    /// The moves have been cut short. They begin again only with a new press, so that a key which
    /// is stuck down can neither undo a stop nor flood the journal with refusals.
    Barred {
        keys: Keys,
        reason: String,
    },
}

impl Keys {
    fn are_held(&self) -> bool {
        !self.nudge.is_release() && Instant::now() < self.lapses_at
    }
}

impl Nudger {
    pub fn of(session: &Session) -> Self {
        Self {
            robot: session.robot.clone(),
            operator: session.operator.clone(),
            toolbox: session.toolbox.clone(),
            press: Arc::default(),
        }
    }

    pub fn press(&self, by: &str, nudge: Nudge) -> Result<(), String> {
        let keys = Keys {
            by: by.into(),
            nudge,
            lapses_at: Instant::now() + NUDGE_LAPSES_AFTER,
        };
        let mut press = lock(&self.press);
        match &mut *press {
            Some(Press::Moving(held)) => drop(held.send_replace(keys)),
            Some(Press::Barred {
                keys: barred,
                reason,
            }) if barred.are_held() && barred.nudge == nudge => {
                *barred = keys;
                return Err(reason.clone());
            }
            _ if nudge.is_release() => *press = None,
            _ => match self.begin_step(&keys) {
                Ok(ticket) => {
                    let (held, watched) = watch::channel(keys);
                    *press = Some(Press::Moving(held));
                    tokio::spawn(self.clone().keep_moving(ticket, nudge, watched));
                }
                Err(reason) => {
                    *press = Some(Press::Barred {
                        keys,
                        reason: reason.clone(),
                    });
                    return Err(reason);
                }
            },
        }
        Ok(())
    }

    async fn keep_moving(
        self,
        mut ticket: Ticket,
        mut nudge: Nudge,
        mut keys: watch::Receiver<Keys>,
    ) {
        loop {
            let outcome = tokio::select! {
                report = &mut ticket => verdict(report),
                () = until_let_go(&mut keys, nudge) => {
                    self.operator.cancel(&ticket);
                    (&mut ticket).await;
                    Ok(())
                }
            };
            let mut press = lock(&self.press);
            let latest = keys.borrow().clone();
            if !latest.are_held() {
                return *press = None;
            }
            match outcome.and_then(|()| self.begin_step(&latest)) {
                Ok(next) => (ticket, nudge) = (next, latest.nudge),
                Err(reason) => {
                    return *press = Some(Press::Barred {
                        keys: latest,
                        reason,
                    });
                }
            }
        }
    }

    fn begin_step(&self, keys: &Keys) -> Result<Ticket, String> {
        let status = self.robot.status();
        let from = status.situation.ok_or("The robot has no position yet.")?;
        if status.stopped {
            return Err("The robot is stopped. Resume first.".into());
        }
        if status.recovering {
            return Err("A failsafe has the robot.".into());
        }
        if from.body.flies() && !from.airborne {
            return Err("A nudge does not take off.".into());
        }
        let (tool, arguments) = step(from, keys.nudge)?;
        let job = Job::Call {
            tool: present_name(&self.toolbox, tool),
            arguments,
        };
        let options = JobOptions {
            may_lift_stop: false,
            off_record: true,
            approved: true,
        };
        let ticket = self.operator.submit(&keys.by, job, options);
        ticket.map_err(|busy| format!("No nudge now: {busy}."))
    }
}

/// Returns when other keys are held than `nudge`, or nothing has been heard of them for too long.
async fn until_let_go(keys: &mut watch::Receiver<Keys>, nudge: Nudge) {
    loop {
        let latest = keys.borrow_and_update().clone();
        if latest.nudge != nudge {
            return;
        }
        let Ok(Ok(())) = tokio::time::timeout_at(latest.lapses_at, keys.changed()).await else {
            return;
        };
    }
}

fn step(from: Situation, nudge: Nudge) -> Result<(&'static str, serde_json::Value), String> {
    // Adding zero turns -0 into 0, for the journal.
    let rounded = |value: f64| (value * 100.0).round() / 100.0 + 0.0;
    let level = DVec2::new(nudge.forward.into(), nudge.left.into()).clamp_length_max(1.0);
    let turn_deg = f64::from(nudge.turn) * TURN_STEP_DEG;
    if from.body.flies() {
        let shift = DVec2::from_angle(from.pose.yaw_deg.to_radians()).rotate(level) * FLIGHT_STEP_M;
        let to = from.pose.position + shift.extend(f64::from(nudge.up) * CLIMB_STEP_M);
        let [x, y, z] = to.to_array().map(rounded);
        let yaw = rounded(wrap_deg(from.pose.yaw_deg + turn_deg));
        Ok(("uav_fly", json!({ "x": x, "y": y, "z": z, "yaw": yaw })))
    } else if turn_deg != 0.0 {
        let direction = if turn_deg > 0.0 { "left" } else { "right" };
        Ok((
            "turn",
            json!({ "direction": direction, "degrees": rounded(turn_deg.abs()) }),
        ))
    } else if level != DVec2::ZERO {
        let bearing_deg = rounded((-level.to_angle().to_degrees()).rem_euclid(360.0));
        let distance_m = rounded(level.length() * GROUND_STEP_M);
        Ok((
            "move_along",
            json!({ "bearing_deg": bearing_deg, "reference": "body", "distance_m": distance_m }),
        ))
    } else {
        Err("This robot stays on the ground.".into())
    }
}

//! What the operator, and the world around the robot, can tell the supervisor at any moment.

use std::time::Duration;

use super::{Job, StopState, Supervisor};
use crate::failsafe::{Response, Trigger};
use crate::gate::Obstacle;
use crate::ground::Scan;
use crate::{Driver, Failure, RobotTime};

const AT_REST_M_S: f64 = 0.3;
const STOP_CONFIRMED_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// Halt, and stay halted until a resume or a new order.
    Stop,
    /// Halt the task's motion, because the operator has something to say.
    Pause,
    /// Lift a stop, and take back control from the pilot.
    Resume,
    /// The planner is about to act on the operator's words. Only an order may lift a stop.
    Heard {
        order: bool,
    },
    /// An aircraft returns and lands, unless a new motion begins. `overriding_stop` is for when the operator asked.
    Exit {
        overriding_stop: bool,
    },
    PlannerFailed(String),
    GroundLink {
        up: bool,
    },
    /// Every person and obstacle known, as of a picture taken at `frame_at`. From the first of
    /// these on, the robot moves only while they keep coming.
    Surroundings {
        frame_at: RobotTime,
        obstacles: Vec<Obstacle>,
        /// For a ground robot: what else the depth image shows to be in its way.
        floor_scan: Option<Scan>,
    },
}

impl<D: Driver> Supervisor<D> {
    /// Takes effect in the next [`Supervisor::step`], which need not wait for a tick.
    pub fn signal(&mut self, signal: Signal) {
        match signal {
            Signal::Stop => self.stop(),
            Signal::Pause => self.interrupt_task(),
            Signal::Resume => {
                self.lift_holds();
                self.take_back_from_pilot();
                self.note_operator();
            }
            Signal::Heard { order } => {
                if let Some(latch) = &mut self.latch {
                    latch.ordered_since = order;
                }
                self.note_operator();
            }
            Signal::Exit { overriding_stop } => {
                self.interrupt_task();
                self.exiting = true;
                if overriding_stop && !self.flies() && self.job.is_some() {
                    self.halt();
                }
                self.stopped &= !overriding_stop;
            }
            Signal::PlannerFailed(cause) => self.raised.push((Trigger::PlannerFailed, cause)),
            Signal::GroundLink { up } => self.ground_link_up = up,
            Signal::Surroundings {
                frame_at,
                obstacles,
                floor_scan,
            } => {
                self.frame_at = Some(frame_at);
                self.gate.note_camera();
                self.gate.set_obstacles(obstacles);
                if let Some(scan) = &floor_scan {
                    self.gate.observe_depth(self.now, frame_at, scan);
                }
                self.halt_if_blocked();
            }
        }
    }

    fn stop(&mut self) {
        self.stopped = true;
        self.stop_state = StopState::Unconfirmed;
        self.latch_with("the operator has stopped the robot.".into());
        self.failsafes.reset_by_operator();
        self.note_operator();
        let critical = self.failsafes.critical();
        let overruling = critical
            .filter(|f| f.rule.response >= Response::Return)
            .cloned();
        self.interrupt_task();
        if !self.flies() {
            self.stop_on_ground();
        } else if let Some(failsafe) = overruling {
            self.notify(format!("The stop gives way to a failsafe: {failsafe}"));
        } else if self.command.is_none() && self.telemetry.armed {
            self.notify(
                "Stopped, but leo is not flying the aircraft: only its pilot can halt it.".into(),
            );
        } else {
            if self.job.is_some() {
                self.halt();
            }
            self.await_stop();
        }
    }

    pub(super) fn await_stop(&mut self) {
        self.unconfirmed_stop_at = Some(self.now);
        self.notify("Stopping. Say \"resume\", or give a new order, to go on.".into());
    }

    /// A stop is reported as done only once telemetry shows it.
    pub(super) fn confirm_stop(&mut self) {
        let Some(stopped_at) = self.unconfirmed_stop_at else {
            return;
        };
        let fix = self
            .telemetry
            .fresh_fix(self.now)
            .filter(|fix| fix.at() > stopped_at);
        let heard_since = self.telemetry.heard_at > Some(stopped_at);
        let at_rest = fix.filter(|fix| fix.velocity_m_s.length() <= AT_REST_M_S);
        // A takeoff that is halted low is put back down, and that takes longer.
        let patience = STOP_CONFIRMED_WITHIN * if self.is_landing() { 2 } else { 1 };
        let flies = self.flies();
        let is_held = match flies {
            true => self.telemetry.airborne && !self.is_landing(),
            false => self.standing.is_seen_after(stopped_at),
        };
        let (state, text) = match at_rest {
            _ if flies && heard_since && self.telemetry.motors_off() => {
                (StopState::Confirmed, "Stopped, with the motors off.".into())
            }
            Some(fix) if is_held => (StopState::Confirmed, format!("Stopped at {}.", fix.pose)),
            _ if self.now - stopped_at < patience => return,
            _ => {
                let ground = self.telemetry.ground;
                let evidence = match fix {
                    Some(_) if flies && at_rest.is_some() => "the motors are still running".into(),
                    Some(_) if ground.navigating => "Nav2 has not given up its goal".into(),
                    Some(_) if !flies && self.telemetry.is_base_at_rest() => {
                        ground.arm_fault.unwrap_or("it has not stayed still").into()
                    }
                    Some(fix) => format!("it still moves at {:.1} m/s", fix.velocity_m_s.length()),
                    None => self.telemetry.missing_estimate.to_owned(),
                };
                let advice = if flies {
                    "Take over with the transmitter"
                } else {
                    "Use the emergency stop"
                };
                (
                    StopState::Unconfirmed,
                    format!("The stop is NOT confirmed: {evidence}. {advice}."),
                )
            }
        };
        self.stop_state = state;
        self.unconfirmed_stop_at = None;
        self.notify(text);
    }

    /// A drive checks its own way at every tick.
    fn halt_if_blocked(&mut self) {
        let Some(flight) = self.flight() else {
            return;
        };
        let Err(reason) = self.gate.recheck(flight, self.telemetry.airborne) else {
            return;
        };
        match &self.job {
            Some(Job::Task(_)) => self.end_task(Failure::Blocked(reason)),
            // The next tick plans the recovery anew.
            Some(Job::Recovery(recovery)) if recovery.heeds_obstacles() => self.halt(),
            _ => {}
        }
    }

    fn note_operator(&mut self) {
        if let Some((_, watch)) = &mut self.command {
            watch.note_activity(self.now);
        }
    }
}

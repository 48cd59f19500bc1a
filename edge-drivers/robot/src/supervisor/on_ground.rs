//! What differs for a ground robot, whose safe state is simply to stand still.

use std::time::Duration;

use leo_arm::Joints;

use super::passage::Passage;
use super::recovery::Recovery;
use super::{Job, Supervisor};
use crate::failsafe::{Failsafe, Response};
use crate::gate::ARM_MOVED;
use crate::{Driver, Motion, Pose, RobotTime, Telemetry, wrap_deg};

const STILL_FOR: Duration = Duration::from_millis(300);
/// Zeros go on for at least this long, as one may be lost.
const ZEROS_FOR: Duration = Duration::from_millis(600);
/// How long an exit waits for a robot that is not seen to stop.
const EXIT_PATIENCE: Duration = Duration::from_secs(6);
/// The last goal stands for the robot's pose while it is this near.
const AT_GOAL: (f64, f64) = (0.07, 2.5);

#[derive(Debug, Default)]
pub(super) struct Standing {
    /// The time of the first reading that showed no motion, with the arm's joints then.
    since: Option<(RobotTime, Option<Joints>)>,
    /// The time of the oldest current reading.
    read_at: RobotTime,
    /// When the robot last had work, or was told to stop.
    busy_at: RobotTime,
    last_goal: Option<Pose>,
    /// The fingers were on something when the arm last worked.
    has_load: bool,
}

impl Standing {
    pub fn observe(&mut self, now: RobotTime, telemetry: &Telemetry) {
        let arm = telemetry.ground.arm;
        let joints = arm.map(|arm| arm.joints);
        let fix = telemetry.fresh_fix(now);
        self.read_at = fix.map_or(RobotTime::ZERO, |fix| {
            fix.at().min(arm.map_or(now, |arm| arm.at))
        });
        let has_swung = |then: Option<Joints>| {
            then.zip(joints)
                .is_some_and(|(a, b)| a.max_gap(&b) > ARM_MOVED)
        };
        self.since.take_if(|(_, then)| has_swung(*then));
        if fix.is_some() && telemetry.is_base_at_rest() && !telemetry.ground.navigating {
            self.since.get_or_insert((self.read_at, joints));
        } else {
            self.since = None;
        }
    }

    pub fn note_activity(&mut self, now: RobotTime) {
        self.busy_at = now;
    }

    /// Whether readings from after `time` show both base and arm at rest.
    pub fn is_seen_after(&self, time: RobotTime) -> bool {
        self.since
            .is_some_and(|(since, _)| self.read_at >= since.max(time) + STILL_FOR)
    }

    /// Whether the robot can be left without commands, so that others may drive it.
    pub fn needs_no_more_zeros(&self, now: RobotTime) -> bool {
        now - self.busy_at >= ZEROS_FOR && self.is_seen_after(self.busy_at)
    }

    pub fn has_waited_long(&self, now: RobotTime) -> bool {
        now - self.busy_at >= EXIT_PATIENCE
    }

    pub fn note_goal(&mut self, goal: Pose) {
        self.last_goal = Some(goal);
    }

    /// Relative moves count from the last goal, so that their errors do not add up.
    pub fn pose(&self, measured: Pose) -> Pose {
        let is_near = |goal: &Pose| {
            goal.position.distance(measured.position) <= AT_GOAL.0
                && wrap_deg(goal.yaw_deg - measured.yaw_deg).abs() <= AT_GOAL.1
        };
        self.last_goal.filter(is_near).unwrap_or(measured)
    }
}

impl<D: Driver> Supervisor<D> {
    pub(super) fn observe_floor(&mut self) {
        self.standing.observe(self.now, &self.telemetry);
        self.watch_load();
        while let Some(scan) = self.driver.next_scan() {
            self.gate.observe_laser(self.now, &scan);
        }
        if let Some(plan) = self.driver.next_planned_path()
            && let Some((Passage::Drive(drive), _)) = &mut self.command
        {
            drive.note_nav2_plan(plan);
        }
    }

    fn watch_load(&mut self) {
        let Some((arm, fix)) = self.telemetry.ground.arm.zip(self.telemetry.fix) else {
            return;
        };
        if matches!(self.job, Some(Job::Task(Motion::Arm { .. }))) {
            self.standing.has_load = arm.is_gripping();
        } else if self.standing.has_load && !arm.is_gripping() {
            self.standing.has_load = false;
            let news = format!("the gripper has been empty since {}.", fix.pose);
            self.notify(format!("Nothing is carried: {news}"));
            self.abort_task(format!("{news} What it held has fallen out."));
        }
    }

    /// Zeros go out even if leo was not driving, unless someone else has taken the robot.
    pub(super) fn stop_on_ground(&mut self) {
        if self.telemetry.taken_over {
            return self.notify(format!(
                "Stopped, but leo is not driving the robot: the {} has it.",
                self.telemetry.mode
            ));
        }
        if !self.dry_run {
            self.carry_out(Passage::Drive(self.gate.standstill().into()), None);
        }
        self.await_stop();
    }

    /// A return is begun once, and anything that halts the robot ends it.
    pub(super) fn respond_on_ground(&mut self, failsafe: &Failsafe, text: String) {
        let is_returning = matches!(
            self.job,
            Some(Job::Task(Motion::ReturnHome) | Job::Recovery(_))
        );
        if failsafe.rule.response == Response::Return && is_returning {
            return;
        }
        self.abort_task(text);
        self.halt();
        if self.failsafes.ruling().map(|f| f.rule.response) != Some(Response::Return) {
            return;
        }
        let from = self
            .situation()
            .ok_or_else(|| format!("{}.", self.telemetry.missing_estimate));
        match from.and_then(|from| Passage::clear(&self.gate, from, &Motion::ReturnHome)) {
            Ok(drive) => self.carry_out(drive, Some(Job::Recovery(Recovery::WayHome))),
            Err(reason) => self.give_up_return(&reason),
        }
    }

    pub(super) fn give_up_return(&mut self, reason: &str) {
        self.halt();
        self.notify(format!(
            "The robot cannot get home, and stays here: {reason}"
        ));
    }
}

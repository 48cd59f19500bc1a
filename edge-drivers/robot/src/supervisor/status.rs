//! What the rest of the program may know of the robot.

use std::time::Duration;

use glam::{DVec2, DVec3};

use super::{Job, Supervisor};
use crate::gate::FloorMap;
use crate::{Body, Driver, RobotTime, Situation, Telemetry, Topic, Zone};

/// An estimate this near the floor or the ceiling is taken to be on it.
const ESTIMATE_NOISE_M: f64 = 0.3;
/// How long an exit waits for a lost link to come back.
const LINK_PATIENCE: Duration = Duration::from_secs(60);
/// Shorter strides would add up the estimate's noise.
const ODOMETER_STRIDE_M: f64 = 0.25;
/// How far around the robot an overview shows the map.
const SHOWN_M: f64 = 15.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    pub body: Body,
    pub now: RobotTime,
    pub telemetry: Telemetry,
    /// Absent until the robot has had a position.
    pub situation: Option<Situation>,
    pub dry_run: bool,
    pub stopped: bool,
    /// How far the stop has come, while it holds.
    pub stop: Option<StopState>,
    /// A failsafe is bringing the robot home or down.
    pub recovering: bool,
    /// Counts the failsafes that have ordered a return or a landing.
    pub forced_down: u32,
    /// Nothing is awaited but the robot itself, so a simulation may run ahead of real time.
    pub busy: bool,
    /// The robot does not depend on this process, or is out of its reach.
    pub may_exit: bool,
    pub odometer_m: f64,
    /// It is beyond the base, or moving.
    pub arm_is_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopState {
    Stopping,
    /// Telemetry has shown the robot at rest.
    Confirmed,
    Unconfirmed,
}

/// What a map shows. It is too large to go with every [`Status`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    /// What is left of the planned path.
    pub path: Vec<DVec3>,
    pub fences: Vec<Zone>,
    pub keep_out: Vec<Zone>,
    /// Where a ground robot's range sensors have met something.
    pub obstacle_cells: Vec<DVec2>,
    pub topics: Vec<Topic>,
}

#[derive(Debug, Default)]
pub(super) struct Odometer {
    mark: Option<DVec3>,
    total_m: f64,
    /// From the mark to where the robot is.
    stride_m: f64,
}

impl Odometer {
    pub fn observe(&mut self, telemetry: &Telemetry) {
        let Some(position) = telemetry.fix.map(|fix| fix.pose.position) else {
            return;
        };
        self.stride_m = self.mark.get_or_insert(position).distance(position);
        if self.stride_m >= ODOMETER_STRIDE_M {
            self.total_m += std::mem::take(&mut self.stride_m);
            self.mark = Some(position);
        }
    }
}

impl<D: Driver> Supervisor<D> {
    pub fn status(&self) -> Status {
        let silence = self.now - self.telemetry.heard_at.unwrap_or_default();
        let recovering = matches!(self.job, Some(Job::Recovery(_)));
        let is_out_of_reach = match self.flies() {
            true => silence >= LINK_PATIENCE,
            false => self.standing.has_waited_long(self.now),
        };
        Status {
            body: self.gate.limits().body,
            now: self.now,
            telemetry: self.telemetry,
            situation: self.situation(),
            dry_run: self.dry_run,
            stopped: self.stopped,
            stop: self.stopped.then(|| {
                self.unconfirmed_stop_at
                    .map_or(self.stop_state, |_| StopState::Stopping)
            }),
            recovering,
            forced_down: self.forced_down,
            busy: self.job.is_some() || self.waiting_until.is_some() || self.exiting,
            may_exit: self.command.is_none() || is_out_of_reach,
            arm_is_out: self.gate.arm_is_out(self.now),
            odometer_m: self.odometer.total_m + self.odometer.stride_m,
        }
    }

    pub fn overview(&self) -> Overview {
        let (fences, keep_out) = self.gate.zones();
        let here = self.telemetry.fix.map(|fix| fix.pose.position.truncate());
        Overview {
            path: self
                .command
                .iter()
                .flat_map(|(passage, _)| passage.path())
                .collect(),
            fences,
            keep_out,
            obstacle_cells: self
                .floor_map()
                .points_near(here.unwrap_or_default(), SHOWN_M),
            topics: self.driver.topics(),
        }
    }

    pub fn floor_map(&self) -> &FloorMap {
        self.gate.floor_map()
    }

    pub(super) fn situation(&self) -> Option<Situation> {
        if self.rehearsed.is_some() {
            return self.rehearsed;
        }
        let measured = self.telemetry.fix?.pose;
        let airborne = self.telemetry.airborne;
        let flight = self.flight().filter(|_| airborne);
        let mut pose = flight
            .and_then(|f| f.held_pose(measured.position))
            .unwrap_or(self.standing.pose(measured));
        let limits = self.gate.limits();
        let within_m = pose.position.z.clamp(limits.floor_m, limits.ceiling_m);
        if airborne && (within_m - pose.position.z).abs() <= ESTIMATE_NOISE_M {
            pose.position.z = within_m;
        }
        Some(Situation {
            body: limits.body,
            pose,
            airborne,
            geo_origin: self.telemetry.geo_origin,
        })
    }
}

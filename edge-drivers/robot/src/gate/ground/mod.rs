//! The gate's rules for robots on the ground.
//!
//! [`Gate::clear_drive`] returns a [`Drive`], which checks the rest of its way again at every tick.

mod arm_work;
mod drive;
mod give_way;
mod map;
mod movers;
mod nav2;
mod runaway;
mod search;
mod steering;
mod terrain;
mod throttle;
mod travel;
mod watchdog;

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec2, DVec3};
use leo_arm::{Arm, ArmStep, Block, Workspace};

use self::arm_work::ArmWork;
pub use self::drive::Drive;
use self::drive::Step;
use self::nav2::Nav2Watch;
pub use self::terrain::FloorMap;
use self::terrain::Footprint;
pub(super) use self::terrain::Terrain;
use self::travel::Travel;
use super::{Gate, MAX_WAYPOINTS, NOT_FINITE, Obstacle, check_route};
use crate::ground::{ArmState, BaseIntent, Posture, Scan};
use crate::{Limits, Motion, Pose, RobotTime, Situation, Telemetry};

/// How far above or below the floor a route may be given.
const LEVEL_M: f64 = 0.1;
const SAME_PLACE_M: f64 = 1e-3;
/// How much longer than the straight line a way around things is reckoned to be.
const DETOUR_SHARE: f64 = 1.5;
/// Radians, or metres for a sliding joint.
pub(crate) const ARM_MOVED: f64 = 0.005;
/// What moves this near the base may be its own arm.
const OWN_ARM_M: f64 = 0.6;
const WALKER_M: DVec3 = DVec3::new(0.4, 0.4, 1.8);

/// What a ground robot has, and how it is driven.
#[derive(Clone, Debug, Default)]
pub struct Chassis {
    pub arm: Option<Arc<Arm>>,
    pub has_laser: bool,
    pub has_postures: bool,
    pub sidesteps: bool,
    pub uses_nav2: bool,
    /// The base is known to stop when commands cease, or that check is waived.
    pub stops_by_itself: bool,
}

#[derive(Debug, Default)]
pub(super) struct Ground {
    pub chassis: Chassis,
    pub map: FloorMap,
    scanned_at: Option<RobotTime>,
    arm_out_at: Option<RobotTime>,
    /// The fingers were on something at the last reading, and have shut since.
    has_lost_grip: bool,
    telemetry: Telemetry,
}

impl Ground {
    pub fn observe(&mut self, now: RobotTime, telemetry: &Telemetry) {
        let arm_is_working = self
            .telemetry
            .ground
            .arm
            .zip(telemetry.ground.arm)
            .is_some_and(|(before, state)| before.joints.max_gap(&state.joints) > ARM_MOVED);
        let arm = self.chassis.arm.as_ref().zip(telemetry.ground.arm);
        if arm.is_some_and(|(arm, state)| !arm.is_tucked(&state.joints)) || arm_is_working {
            self.arm_out_at = Some(now);
        }
        self.has_lost_grip = self
            .telemetry
            .ground
            .arm
            .zip(telemetry.ground.arm)
            .is_some_and(|(before, state)| {
                before.is_gripping() && !state.is_gripping() && !state.is_wide_open()
            });
        // The map was drawn in a frame that has moved.
        if telemetry.position_jumps != self.telemetry.position_jumps {
            self.map = FloorMap::default();
        }
        self.telemetry = *telemetry;
    }
}

/// What an arm keeps clear of, with its base at `pose`.
pub fn workspace(limits: &Limits, obstacles: &[Obstacle], pose: Pose) -> Workspace {
    let blocks = |of_people: bool| {
        let wanted = obstacles.iter().filter(move |o| o.is_person == of_people);
        let block = |obstacle: &Obstacle| Block {
            name: obstacle.name.clone(),
            centre: obstacle.centre,
            size_m: obstacle.size_m,
        };
        wanted.map(block).collect()
    };
    let heading = DQuat::from_rotation_z(pose.yaw_deg.to_radians());
    Workspace {
        world_from_body: DAffine3::from_rotation_translation(heading, pose.position),
        people: blocks(true),
        things: blocks(false),
        person_distance_m: limits.person_distance_m,
    }
}

impl Gate {
    pub fn fit(&mut self, chassis: Chassis) {
        self.ground.chassis = chassis;
    }

    pub(crate) fn note_watchdog(&mut self, stops_by_itself: bool) {
        self.ground.chassis.stops_by_itself = stops_by_itself;
    }

    /// Whether it was last seen beyond the base, or moving.
    pub(crate) fn arm_is_out(&self, now: RobotTime) -> bool {
        self.ground.arm_out_at == Some(now)
    }

    pub fn floor_map(&self) -> &FloorMap {
        &self.ground.map
    }

    pub fn observe_laser(&mut self, now: RobotTime, scan: &Scan) {
        self.ground.scanned_at = Some(now);
        if scan.origin.is_finite() {
            self.ground.map.observe_laser(now, scan);
        }
    }

    pub fn observe_depth(&mut self, now: RobotTime, frame_at: RobotTime, scan: &Scan) {
        // An arm that is out shows in the picture, and nothing could clear that from here.
        let is_usable = scan.origin.is_finite()
            && self.ground.arm_out_at < Some(frame_at)
            && self.check_arm_is_tucked().is_ok();
        if let Some(body) = self.footprint().filter(|_| is_usable) {
            self.ground
                .map
                .observe_depth(now, scan, body, &self.obstacles);
        }
    }

    /// Leaves out the things that the robot carries.
    pub(super) fn drop_own_load(&mut self) {
        if let Some(body) = self.footprint() {
            self.obstacles
                .retain(|o| o.is_person || !body.covers(o.centre.truncate()));
        }
    }

    fn footprint(&self) -> Option<Footprint> {
        self.ground.telemetry.fix.map(|fix| Footprint {
            centre: fix.pose.position.truncate(),
            radius_m: self.limits.radius_m,
        })
    }

    fn terrain(&self) -> Terrain<'_> {
        Terrain::new(&self.limits, &self.obstacles, &self.ground.map)
    }

    /// Things are left to whoever plans the move, as an arm is there to touch them. Whatever
    /// comes towards it from beyond its own reach is taken for a person.
    fn workspace(&self, pose: Pose) -> Workspace {
        let mut workspace = workspace(&self.limits, &self.obstacles, pose);
        workspace.things.clear();
        let reach_m = self.limits.radius_m + OWN_ARM_M;
        let lanes = self
            .ground
            .map
            .laser
            .movers
            .lanes(self.ground.scanned_at.unwrap_or_default());
        let others =
            lanes.filter(|lane| lane.place_after(0.0).distance(pose.position.truncate()) > reach_m);
        workspace.people.extend(others.map(|lane| Block {
            name: "someone who comes near".into(),
            centre: lane.place_after(1.0).extend(WALKER_M.z / 2.0),
            size_m: WALKER_M,
        }));
        workspace
    }

    fn arm_and_state(&self, telemetry: &Telemetry) -> Result<(&Arm, ArmState), String> {
        let arm = self
            .ground
            .chassis
            .arm
            .as_deref()
            .ok_or("this robot has no arm.")?;
        check_fault(telemetry.ground.arm_fault)?;
        Ok((
            arm,
            telemetry
                .ground
                .arm
                .ok_or("the arm's joints are unknown.")?,
        ))
    }

    /// Stopping is always allowed.
    pub fn standstill(&self) -> Drive {
        let mut drive = Drive::new(Vec::new(), &self.limits);
        drive.halt();
        drive
    }

    pub fn clear_drive(&self, from: Situation, motion: &Motion) -> Result<Drive, String> {
        if !from.pose.is_finite() {
            return Err(NOT_FINITE.into());
        }
        self.envelope.check_complete()?;
        self.check_fitness(false)?;
        let chassis = &self.ground.chassis;
        let steps = match motion {
            Motion::Route(route) => self.base_steps(self.route_travel(from.pose, route)?)?,
            Motion::Navigate(goal) => {
                check_on_floor(&[*goal])?;
                let step = self.navigation(from.pose, *goal)?;
                self.check_charge(from.pose, &[*goal])?;
                self.base_steps(vec![step])?
            }
            Motion::ReturnHome => {
                let step = self.navigation(from.pose, from.after(motion).pose)?;
                self.base_steps(vec![step])?
            }
            Motion::CheckWatchdog if self.limits.turn_deg_s < watchdog::SLOWEST_TURN_DEG_S => {
                return Err(format!(
                    "a turn must be at least {}°/s to be told from rest. Raise turn_deg_s for the check.",
                    watchdog::SLOWEST_TURN_DEG_S
                ));
            }
            Motion::CheckWatchdog => self.ready(vec![Step::Watchdog(Default::default())])?,
            Motion::Stand if chassis.has_postures => vec![Step::Posture(BaseIntent::Stand)],
            Motion::LieDown if chassis.has_postures => vec![Step::Posture(BaseIntent::LieDown)],
            Motion::Arm { steps, .. } => self.arm_steps(from.pose, steps)?,
            Motion::Wait(_) => Vec::new(),
            Motion::Stand | Motion::LieDown | Motion::Land | Motion::ReleasePayload => {
                return Err("this robot cannot do that.".into());
            }
        };
        Ok(Drive::new(steps, &self.limits))
    }

    fn base_steps(&self, steps: Vec<Step>) -> Result<Vec<Step>, String> {
        if !self.ground.chassis.stops_by_itself {
            return Err(
                "nobody has checked that this base stops when its commands cease. With \
                        room for it to turn, the operator types /check_watchdog."
                    .into(),
            );
        }
        check_fault(self.ground.telemetry.ground.scan_fault)?;
        self.ready(steps)
    }

    fn ready(&self, mut steps: Vec<Step>) -> Result<Vec<Step>, String> {
        self.check_fitness(true)?;
        if self
            .ground
            .telemetry
            .ground
            .posture
            .is_some_and(|posture| posture != Posture::Standing)
        {
            steps.insert(0, Step::Posture(BaseIntent::Stand));
        }
        Ok(steps)
    }

    /// The base's fault may be that its emergency stop cannot be heard, so it holds for all.
    fn check_fitness(&self, moves_base: bool) -> Result<(), String> {
        check_fault(self.ground.telemetry.ground.base_fault)?;
        if moves_base {
            self.check_arm_is_tucked()
        } else {
            Ok(())
        }
    }

    fn check_arm_is_tucked(&self) -> Result<(), String> {
        if self.ground.chassis.arm.is_none() {
            return Ok(());
        }
        let (arm, state) = self.arm_and_state(&self.ground.telemetry)?;
        match arm.is_tucked(&state.joints) {
            true => Ok(()),
            false => Err("the arm sticks out beyond the base. Use arm_rest first.".into()),
        }
    }

    fn navigation(&self, from: Pose, goal: Pose) -> Result<Step, String> {
        let (here, there) = (from.position.truncate(), goal.position.truncate());
        let goal = goal.at_height(0.0);
        if here.distance(there) <= SAME_PLACE_M {
            return Ok(Step::Travel(Travel::through(Vec::new(), goal)));
        }
        if self.ground.chassis.uses_nav2 {
            self.terrain().without_things().check_point(there)?;
            return Ok(Step::Nav2(Nav2Watch::new(from, goal)));
        }
        self.terrain().check_point(there)?;
        Ok(Step::Travel(Travel::planned(goal)))
    }

    /// A pose's heading is taken up only where the route pauses or ends.
    fn route_travel(&self, from: Pose, route: &[Pose]) -> Result<Vec<Step>, String> {
        check_on_floor(route)?;
        let start = from.position.truncate();
        let (strict, leaving) = (self.terrain(), self.terrain().leaving(start, 0.0));
        let (mut steps, mut corners, mut at) = (Vec::new(), Vec::new(), start);
        for (index, pose) in route.iter().enumerate() {
            let to = pose.position.truncate();
            let moves = at.distance(to) > SAME_PLACE_M;
            if moves {
                strict.check_point(to)?;
                leaving.check_path(at, [to]).map_err(|reason| {
                    format!("the straight line is blocked: {reason} A move to a position goes around things.")
                })?;
                corners.push(to);
                at = to;
            }
            if !moves || index + 1 == route.len() {
                let travel = Travel::through(std::mem::take(&mut corners), pose.at_height(0.0));
                steps.push(Step::Travel(travel));
            }
        }
        self.check_charge(from, route)?;
        Ok(steps)
    }

    fn arm_steps(&self, from: Pose, steps: &[ArmStep]) -> Result<Vec<Step>, String> {
        if steps.len() > MAX_WAYPOINTS {
            return Err(format!(
                "an arm's motion has at most {MAX_WAYPOINTS} steps."
            ));
        }
        let (arm, state) = self.arm_and_state(&self.ground.telemetry)?;
        let (workspace, mut at) = (self.workspace(from), state.joints);
        for step in steps {
            if let ArmStep::Move(to) = step {
                arm.check_move(&at, to, &workspace)?;
                at = *to;
            }
        }
        Ok(steps
            .iter()
            .map(|step| Step::Arm(ArmWork::new(*step)))
            .collect())
    }

    fn check_charge(&self, from: Pose, route: &[Pose]) -> Result<(), String> {
        self.check_battery(
            std::iter::once(&from)
                .chain(route)
                .map(|pose| pose.position)
                .collect(),
        )
    }

    /// Seconds to drive through `points`, and on to the origin.
    pub(super) fn drive_and_return_s(&self, points: impl Iterator<Item = DVec2>) -> f64 {
        let points: Vec<_> = points.chain([DVec2::ZERO]).collect();
        let straight_m: f64 = points.windows(2).map(|leg| leg[0].distance(leg[1])).sum();
        straight_m * DETOUR_SHARE / self.limits.speed_m_s
    }
}

fn check_fault(fault: Option<&str>) -> Result<(), String> {
    fault.map_or(Ok(()), |fault| {
        Err(format!("{}.", fault.trim_end_matches('.')))
    })
}

fn check_on_floor(route: &[Pose]) -> Result<(), String> {
    check_route(route)?;
    match route.iter().all(|pose| pose.position.z.abs() <= LEVEL_M) {
        true => Ok(()),
        false => Err("this robot stays on the ground. Use z=0.".into()),
    }
}

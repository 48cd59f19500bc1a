//! Inverse kinematics, by damped least squares within the joint limits.

use std::f64::consts::PI;

use glam::{DAffine3, DQuat, DVec3};
use nalgebra::{Matrix6, Vector6};

use crate::chain::{Chain, travel};
use crate::{Joints, MAX_JOINTS};

const RESTARTS: usize = 8;
const MAX_ITERATIONS: usize = 80;
/// What a radian of error in direction counts for, beside the error in position.
const METRES_PER_RADIAN: f64 = 0.2;
const EXACT_M: f64 = 1e-5;
/// URDFs round their right angles, so an arm with few joints may never get any closer.
const NEAR_ENOUGH_M: f64 = 1e-3;
const LONGEST_STEP: f64 = 0.5;

/// Where the tool should be, in the body frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub position: DVec3,
    pub rotation: DQuat,
    /// It may be turned about the vertical, as an arm of under six joints needs.
    pub any_heading: bool,
    /// It may be rolled half a turn, which swaps the fingers.
    pub either_way_up: bool,
}

impl Target {
    fn error(&self, tool: &DAffine3) -> Vector6<f64> {
        let rotation = DQuat::from_mat3(&tool.matrix3);
        let turn_to = |wanted: DQuat| {
            if self.any_heading {
                let should_be_up = rotation * (wanted.inverse() * DVec3::Z);
                DQuat::from_rotation_arc(should_be_up.normalize(), DVec3::Z)
            } else {
                wanted * rotation.inverse()
            }
        };
        let mut turn = turn_to(self.rotation);
        if self.either_way_up {
            let rolled = turn_to(self.rotation * DQuat::from_rotation_x(PI));
            if rolled.w.abs() > turn.w.abs() {
                turn = rolled;
            }
        }
        let turn = (turn * turn.w.signum()).to_scaled_axis();
        stack(self.position - tool.translation, turn)
    }
}

fn stack(shift: DVec3, turn: DVec3) -> Vector6<f64> {
    let turn = turn * METRES_PER_RADIAN;
    Vector6::new(shift.x, shift.y, shift.z, turn.x, turn.y, turn.z)
}

impl Chain {
    /// The different ways that were found to reach the target, the nearest to `near` first.
    pub fn solutions(&self, target: &Target, near: &Joints) -> Vec<Joints> {
        let mut found: Vec<Joints> = Vec::new();
        if target.position.distance(self.mount()) > self.reach_m() {
            return found;
        }
        let restarts = (0..RESTARTS).map(|number| self.spread(number, near));
        for start in std::iter::once(*near).chain(restarts) {
            if let Some(solved) = self.solve(target, &start) {
                let solved = self.positions(|i, joint| joint.nearest_turn(solved[i], near[i]));
                if found.iter().all(|other| other.max_gap(&solved) > 0.1) {
                    found.push(solved);
                }
            }
        }
        found.sort_by(|a, b| travel(near, a).total_cmp(&travel(near, b)));
        found
    }

    /// Walks from `start` to the target, if it can.
    pub fn solve(&self, target: &Target, start: &Joints) -> Option<Joints> {
        let mut positions = self.positions(|index, _| start[index]);
        let mut earlier_miss_m = f64::INFINITY;
        for iteration in 0.. {
            let frames = self.frames(&positions);
            let error = target.error(&frames.tool);
            let miss_m = error.norm();
            let mut stalled = iteration == MAX_ITERATIONS;
            if iteration % 8 == 0 {
                stalled |= miss_m > 0.9 * earlier_miss_m;
                earlier_miss_m = miss_m;
            }
            if miss_m < EXACT_M || stalled {
                return (miss_m < NEAR_ENOUGH_M).then_some(positions);
            }

            let mut columns = [Vector6::zeros(); MAX_JOINTS];
            for ((joint, link), column) in self.joints.iter().zip(&frames.links).zip(&mut columns) {
                let axis = link.transform_vector3(joint.axis);
                *column = if joint.slides {
                    stack(axis, DVec3::ZERO)
                } else {
                    stack(axis.cross(frames.tool.translation - link.translation), axis)
                };
                if target.any_heading {
                    column[5] = 0.0;
                }
            }
            let mut step = damped_step(&columns, &error)?;
            // A joint that presses on its limit is left out, so that the others make up for it.
            let mut pressing = false;
            for (index, joint) in self.joints.iter().enumerate() {
                let (lower, upper) = joint.planning_range();
                let limit = if step[index] < 0.0 { lower } else { upper };
                if positions[index] == limit {
                    columns[index] = Vector6::zeros();
                    pressing = true;
                }
            }
            if pressing {
                step = damped_step(&columns, &error)?;
            }
            let longest = step.iter().fold(LONGEST_STEP, |most, s| most.max(s.abs()));
            positions = self.positions(|i, _| positions[i] + step[i] * LONGEST_STEP / longest);
        }
        None
    }
}

/// The damping fades with the error: steady when far or near a singularity, and quick at the end.
fn damped_step(
    columns: &[Vector6<f64>; MAX_JOINTS],
    error: &Vector6<f64>,
) -> Option<[f64; MAX_JOINTS]> {
    let mut normal = Matrix6::from_diagonal_element(0.1 * error.norm_squared() + 1e-6);
    for column in columns {
        normal += column * column.transpose();
    }
    let force = normal.cholesky()?.solve(error);
    Some(columns.map(|column| column.dot(&force)))
}

//! ros2_control's joint trajectory controller, as Jazzy sets it up by default.

use leo_ros_msgs::trajectory_msgs::{JointTrajectory, JointTrajectoryPoint};

use super::Now;
use crate::graph::{Graph, Inlet};

/// The state of one joint at one point. What the point leaves out is absent.
#[derive(Clone, Copy)]
struct Knot {
    position: f64,
    velocity: Option<f64>,
    acceleration: Option<f64>,
}

struct Waypoint {
    at_s: f64,
    /// In the controller's order.
    knots: Vec<Knot>,
}

pub(crate) struct TrajectoryController {
    inlet: Inlet<JointTrajectory>,
    names: Vec<String>,
    /// Never empty. The first is where the joints were when the trajectory came.
    waypoints: Vec<Waypoint>,
}

impl TrajectoryController {
    pub fn new(
        graph: &Graph,
        topic: &str,
        names: Vec<String>,
        positions: &[f64],
    ) -> zenoh::Result<Self> {
        Ok(Self {
            inlet: graph.inlet(topic)?,
            waypoints: vec![measured(0.0, positions, &vec![0.0; names.len()])],
            names,
        })
    }

    /// Takes what has arrived. A trajectory replaces the last, and a bad one is dropped.
    /// Returns how many came.
    pub fn listen(&mut self, now: Now, positions: &[f64], velocities: &[f64]) -> u64 {
        let arrived = self.inlet.take();
        for trajectory in &arrived {
            match self.waypoints_of(trajectory, now) {
                Ok(waypoints) => {
                    self.waypoints = vec![measured(now.seconds(), positions, velocities)];
                    self.waypoints.extend(waypoints);
                }
                Err(cause) => {
                    tracing::warn!("the simulated controller drops a trajectory: {cause}")
                }
            }
        }
        arrived.len() as u64
    }

    pub fn wanted(&self, now_s: f64) -> Vec<f64> {
        let given = &self.waypoints[1..];
        let passed = given.partition_point(|waypoint| waypoint.at_s <= now_s);
        let from = &self.waypoints[passed];
        let Some(to) = given.get(passed) else {
            return from.knots.iter().map(|knot| knot.position).collect();
        };
        let span_s = to.at_s - from.at_s;
        let share = (now_s - from.at_s) / span_s;
        let pairs = from.knots.iter().zip(&to.knots);
        pairs.map(|(&a, &b)| spline(a, b, span_s, share)).collect()
    }

    fn waypoints_of(
        &self,
        trajectory: &JointTrajectory,
        now: Now,
    ) -> Result<Vec<Waypoint>, &'static str> {
        let JointTrajectory {
            header,
            joint_names,
            points,
        } = trajectory;
        let column = |name| joint_names.iter().position(|given| given == name);
        let columns: Option<Vec<_>> = self.names.iter().map(column).collect();
        let columns = columns
            .filter(|columns| columns.len() == joint_names.len())
            .ok_or("it must name every joint, and no other")?;
        let last = points.last().ok_or("it has no points")?;
        let start_s = now.seconds_at(header.stamp);
        if start_s + last.time_from_start.as_secs_f64() < now.seconds() {
            return Err("it ends in the past");
        }
        if last
            .velocities
            .iter()
            .any(|v| v.abs() > f32::EPSILON.into())
        {
            return Err("its last velocity is not zero");
        }
        if !points.is_sorted_by(|a, b| a.time_from_start < b.time_from_start) {
            return Err("its times do not rise");
        }
        let waypoint = |point: &JointTrajectoryPoint| {
            check_point(point, columns.len())?;
            let knot = |&column: &usize| Knot {
                position: point.positions[column],
                velocity: point.velocities.get(column).copied(),
                acceleration: point.accelerations.get(column).copied(),
            };
            Ok(Waypoint {
                at_s: start_s + point.time_from_start.as_secs_f64(),
                knots: columns.iter().map(knot).collect(),
            })
        };
        points.iter().map(waypoint).collect()
    }
}

fn check_point(point: &JointTrajectoryPoint, joints: usize) -> Result<(), &'static str> {
    let optional = [&point.velocities, &point.accelerations];
    let fits = |values: &&Vec<f64>| values.is_empty() || values.len() == joints;
    let mut numbers = optional.into_iter().flatten().chain(&point.positions);
    if point.positions.len() != joints || !optional.iter().all(fits) {
        Err("a point does not have a value for each joint")
    } else if !point.effort.is_empty() {
        Err("position-controlled joints take no effort")
    } else if !numbers.all(|number| number.abs() < 1e9) {
        Err("a value is not a usable number")
    } else {
        Ok(())
    }
}

fn measured(at_s: f64, positions: &[f64], velocities: &[f64]) -> Waypoint {
    let knot = |(&position, &velocity)| Knot {
        position,
        velocity: Some(velocity),
        acceleration: Some(0.0),
    };
    let knots = positions.iter().zip(velocities).map(knot).collect();
    Waypoint { at_s, knots }
}

/// Linear between positions, cubic when both ends have velocities, and quintic when they have
/// accelerations too. `share` runs from 0 to 1.
fn spline(from: Knot, to: Knot, span_s: f64, share: f64) -> f64 {
    let rise = to.position - from.position;
    let scaled = |pair: Option<(f64, f64)>, by: f64| pair.map(|(a, b)| (a * by, b * by));
    let velocities = scaled(from.velocity.zip(to.velocity), span_s);
    let accelerations = scaled(from.acceleration.zip(to.acceleration), span_s * span_s);
    let coefficients = match (velocities, accelerations) {
        (None, _) => [rise, 0.0, 0.0, 0.0, 0.0],
        (Some((v0, v1)), None) => [
            v0,
            3.0 * rise - 2.0 * v0 - v1,
            v0 + v1 - 2.0 * rise,
            0.0,
            0.0,
        ],
        (Some((v0, v1)), Some((a0, a1))) => [
            v0,
            a0 / 2.0,
            10.0 * rise - 6.0 * v0 - 4.0 * v1 - 1.5 * a0 + 0.5 * a1,
            -15.0 * rise + 8.0 * v0 + 7.0 * v1 + 1.5 * a0 - a1,
            6.0 * rise - 3.0 * (v0 + v1) - 0.5 * (a0 - a1),
        ],
    };
    let terms = coefficients.iter().rev();
    from.position + terms.fold(0.0, |sum, coefficient| (sum + coefficient) * share)
}

//! The base's last few seconds by its odometry, kept continuous when that is reset.

use std::collections::VecDeque;

use glam::{DAffine3, DQuat, DVec2, DVec3};
use leo_robot::{RobotTime, wrap_deg};

const HISTORY_S: f64 = 3.0;
const MAX_SAMPLES: usize = 2048;
/// A step that the velocity cannot explain is a reset.
pub(crate) const JUMP_M: f64 = 0.25;
pub(crate) const JUMP_DEG: f64 = 15.0;
/// Between two samples the base may have done anything that these allow.
const UNSEEN_ACCELERATION_M_S2: f64 = 4.0;
const UNSEEN_TURNING_DEG_S2: f64 = 500.0;
/// Positions this far apart in time give a velocity that is neither noisy nor late.
const DIFFERENCE_S: f64 = 0.08;

/// One odometry message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Odometer {
    pub stamp_s: f64,
    pub position: DVec2,
    pub attitude: DQuat,
    /// Forward and left. This and the turn are absent unless the robot reports them.
    pub velocity_m_s: Option<DVec2>,
    pub yaw_rate_deg_s: Option<f64>,
}

/// The same in the steady frame, which is the odometry frame as it was before any reset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub at: RobotTime,
    pub stamp_s: f64,
    pub position: DVec2,
    pub attitude: DQuat,
    pub velocity_m_s: DVec2,
    pub yaw_rate_deg_s: f64,
}

pub(crate) fn yaw_rad(attitude: DQuat) -> f64 {
    (attitude * DVec3::X).truncate().to_angle()
}

/// A place and a heading on the floor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Planar {
    pub position: DVec2,
    pub yaw_rad: f64,
}

impl Planar {
    pub fn flatten(pose: DAffine3) -> Self {
        Self {
            position: pose.translation.truncate(),
            yaw_rad: pose.matrix3.x_axis.truncate().to_angle(),
        }
    }

    pub fn direction(self, inner: DVec2) -> DVec2 {
        DVec2::from_angle(self.yaw_rad).rotate(inner)
    }

    pub fn point(self, inner: DVec2) -> DVec2 {
        self.position + self.direction(inner)
    }

    pub fn turn(self) -> DQuat {
        DQuat::from_rotation_z(self.yaw_rad)
    }

    pub fn inverse(self) -> Self {
        Self {
            position: DVec2::from_angle(-self.yaw_rad).rotate(-self.position),
            yaw_rad: -self.yaw_rad,
        }
    }

    pub fn degrees_from(self, other: Self) -> f64 {
        wrap_deg((self.yaw_rad - other.yaw_rad).to_degrees())
    }
}

impl std::ops::Mul for Planar {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "turns compose by adding")]
    fn mul(self, inner: Self) -> Self {
        Self {
            position: self.point(inner.position),
            yaw_rad: self.yaw_rad + inner.yaw_rad,
        }
    }
}

impl Sample {
    pub fn pose(&self) -> Planar {
        Planar {
            position: self.position,
            yaw_rad: yaw_rad(self.attitude),
        }
    }
}

#[derive(Default)]
pub(crate) struct Track {
    samples: VecDeque<Sample>,
    pub steady_from_odom: Planar,
    pub jumps: u32,
}

impl Track {
    pub fn latest(&self) -> Option<&Sample> {
        self.samples.back()
    }

    pub fn push(&mut self, at: RobotTime, reading: Odometer) {
        if let Some(&last) = self.latest() {
            let by_stamp_s = reading.stamp_s - last.stamp_s;
            let by_arrival_s = at.saturating_sub(last.at).as_secs_f64();
            // Otherwise the robot's clock was set, and the older stamps mean nothing now.
            let is_one_clock = by_stamp_s >= 0.0 && by_stamp_s < by_arrival_s + HISTORY_S;
            self.absorb_jump(
                &last,
                &reading,
                if is_one_clock {
                    by_stamp_s
                } else {
                    by_arrival_s
                },
            );
            if !is_one_clock {
                self.samples.clear();
            }
        }
        let position = self.steady_from_odom.point(reading.position);
        let attitude = self.steady_from_odom.turn() * reading.attitude;
        let velocity_m_s = match reading.velocity_m_s {
            Some(own) => DVec2::from_angle(yaw_rad(attitude)).rotate(own),
            None => self.rate_of(reading.stamp_s, |old| position - old.position),
        };
        let turned_deg =
            |old: &Sample| wrap_deg((yaw_rad(attitude) - yaw_rad(old.attitude)).to_degrees());
        let yaw_rate_deg_s = reading
            .yaw_rate_deg_s
            .unwrap_or_else(|| self.rate_of(reading.stamp_s, turned_deg));
        while self.samples.len() >= MAX_SAMPLES
            || (self.samples.get(1)).is_some_and(|old| old.stamp_s < reading.stamp_s - HISTORY_S)
        {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample {
            at,
            stamp_s: reading.stamp_s,
            position,
            attitude,
            velocity_m_s,
            yaw_rate_deg_s,
        });
    }

    /// The base has not moved, so the world must not either.
    fn absorb_jump(&mut self, last: &Sample, next: &Odometer, gap_s: f64) {
        let odom_from_base = Planar {
            position: next.position,
            yaw_rad: yaw_rad(next.attitude),
        };
        let found = self.steady_from_odom * odom_from_base;
        let turned_deg = last
            .yaw_rate_deg_s
            .midpoint(next.yaw_rate_deg_s.unwrap_or(last.yaw_rate_deg_s))
            * gap_s;
        let expected = Planar {
            position: last.position + last.velocity_m_s * gap_s,
            yaw_rad: last.pose().yaw_rad + turned_deg.to_radians(),
        };
        let unseen_s2 = gap_s * gap_s / 2.0;
        if found.position.distance(expected.position)
            > JUMP_M + UNSEEN_ACCELERATION_M_S2 * unseen_s2
            || found.degrees_from(expected).abs() > JUMP_DEG + UNSEEN_TURNING_DEG_S2 * unseen_s2
        {
            self.steady_from_odom = expected * odom_from_base.inverse();
            self.jumps += 1;
        }
    }

    fn rate_of<T: Default + std::ops::Div<f64, Output = T>>(
        &self,
        stamp_s: f64,
        change_since: impl Fn(&Sample) -> T,
    ) -> T {
        let is_old_enough = |old: &&Sample| stamp_s - old.stamp_s >= DIFFERENCE_S - 1e-4;
        self.samples
            .iter()
            .rfind(is_old_enough)
            .map_or(T::default(), |old| {
                change_since(old) / (stamp_s - old.stamp_s)
            })
    }

    /// `None` outside what is remembered.
    pub fn pose_at(&self, stamp_s: f64) -> Option<Planar> {
        let index = self.samples.partition_point(|old| old.stamp_s < stamp_s);
        let after = self.samples.get(index)?;
        if after.stamp_s == stamp_s {
            return Some(after.pose());
        }
        let before = &self.samples[index.checked_sub(1)?];
        let share = (stamp_s - before.stamp_s) / (after.stamp_s - before.stamp_s);
        Some(Planar {
            position: before.position.lerp(after.position, share),
            yaw_rad: yaw_rad(before.attitude.slerp(after.attitude, share)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_shows_in_odometry_that_has_no_twist() {
        let mut track = Track::default();
        for tenth in 0..10 {
            let stamp_s = f64::from(tenth) / 10.0;
            let reading = Odometer {
                stamp_s,
                position: DVec2::ZERO,
                attitude: DQuat::from_rotation_z((158.0 + 25.0 * stamp_s).to_radians()),
                velocity_m_s: None,
                yaw_rate_deg_s: None,
            };
            track.push(RobotTime::from_secs_f64(stamp_s), reading);
        }
        assert!((track.latest().unwrap().yaw_rate_deg_s - 25.0).abs() < 1e-6);
    }
}

//! Places laser scans in the world, each by where the base was at its own stamp.

use std::collections::VecDeque;

use glam::{DAffine3, DVec2};
use leo_robot::RobotTime;
use leo_robot::ground::Scan;
use leo_ros_bridge::Bridge;
use leo_ros_msgs::sensor_msgs::LaserScan;

use crate::clock::{TopicClock, is_from_clock};
use crate::estimate::Estimate;
use crate::phrase::intern;
use crate::track::Planar;
use crate::transforms::Transforms;
use crate::wire::Feed;
use crate::{READING_LIFETIME, RosError};

const QUEUE: usize = 8;
const MAX_RAYS: usize = 1 << 15;
/// Some drivers give infinity as their range.
const MAX_RANGE_M: f64 = 100.0;

struct Waiting {
    at: RobotTime,
    /// On the odometry's clock.
    stamp_s: f64,
    scan: LaserScan,
}

pub(crate) struct Laser {
    pub feed: Feed<LaserScan>,
    ignore_within_m: f64,
    clock: TopicClock,
    /// Scans that are newer than the odometry.
    waiting: VecDeque<Waiting>,
    pub placed: VecDeque<Scan>,
    placed_at: Option<RobotTime>,
    /// Why the newest scan was of no use.
    flaw: Option<&'static str>,
    pub fault: Option<&'static str>,
}

impl Laser {
    pub fn open(bridge: &Bridge, topic: &str, ignore_within_m: f64) -> Result<Self, RosError> {
        Ok(Self {
            feed: Feed::open(bridge, topic, QUEUE)?,
            ignore_within_m,
            clock: TopicClock::default(),
            waiting: VecDeque::new(),
            placed: VecDeque::new(),
            placed_at: None,
            flaw: None,
            fault: Some("the laser has not been read yet"),
        })
    }

    pub fn poll(&mut self, now: RobotTime, estimate: &Estimate, transforms: &Transforms) {
        for scan in self.feed.drain(now) {
            self.flaw = self.admit(now, scan, estimate).err().or(self.flaw);
        }
        let odometry_s = estimate.track.latest().map_or(0.0, |sample| sample.stamp_s);
        while let Some(next) = self.waiting.pop_front_if(|next| next.stamp_s <= odometry_s) {
            match self.place(now, &next, estimate, transforms) {
                Ok(scan) => {
                    push_bounded(&mut self.placed, scan);
                    (self.placed_at, self.flaw) = (Some(next.at), None);
                }
                Err(cause) => self.flaw = Some(intern(&format!("cannot be placed: {cause}"))),
            }
        }
        let is_fresh = |at| now.saturating_sub(at) <= READING_LIFETIME;
        let flaw = self.flaw.or(Some("cannot be placed without odometry"));
        self.fault = (!self.placed_at.is_some_and(is_fresh))
            .then(|| self.feed.why_stale(now, "the laser scan", flaw));
    }

    fn admit(
        &mut self,
        now: RobotTime,
        scan: LaserScan,
        estimate: &Estimate,
    ) -> Result<(), &'static str> {
        let has_geometry = (scan.angle_min + scan.angle_increment).is_finite()
            && scan.range_max > scan.range_min
            && (1..=MAX_RAYS).contains(&scan.ranges.len());
        if !has_geometry {
            return Err("has no rays, over 32,768 of them, or angles or limits that make no sense");
        }
        let own_s = scan.header.stamp.as_secs_f64();
        let clock_s = estimate.clock_s(now);
        let at =
            (self.clock.place(now, own_s, clock_s)).ok_or("is stale: its stamps do not advance")?;
        let age = now.saturating_sub(at);
        if age > READING_LIFETIME {
            return Err("is stale: its stamps lag the odometry's. Synchronise the robot's clocks");
        }
        let stamp_s = match clock_s {
            Some(clock_s) if own_s != 0.0 && is_from_clock(own_s, clock_s) => own_s,
            Some(clock_s) => clock_s - age.as_secs_f64(),
            None => at.as_secs_f64(),
        };
        push_bounded(&mut self.waiting, Waiting { at, stamp_s, scan });
        Ok(())
    }

    fn place(
        &self,
        now: RobotTime,
        Waiting { stamp_s, scan, .. }: &Waiting,
        estimate: &Estimate,
        transforms: &Transforms,
    ) -> Result<Scan, String> {
        let base_from_laser =
            transforms.lookup(now, &estimate.base_frame, &scan.header.frame_id)?;
        let world_from_base = estimate
            .world_from_base_at(*stamp_s)
            .ok_or("the base's pose at its stamp is not known")?;
        flatten(scan, world_from_base, base_from_laser, self.ignore_within_m)
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == QUEUE {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// Reads the ranges as REP 117 has them.
fn flatten(
    scan: &LaserScan,
    world_from_base: Planar,
    base_from_laser: DAffine3,
    ignore_within_m: f64,
) -> Result<Scan, String> {
    let nearest_m = f64::from(scan.range_min).max(0.0);
    let furthest_m = f64::from(scan.range_max).min(MAX_RANGE_M);
    let in_world = |in_laser: DVec2| {
        world_from_base.point(
            base_from_laser
                .transform_point3(in_laser.extend(0.0))
                .truncate(),
        )
    };
    let mut flat = Scan {
        origin: in_world(DVec2::ZERO),
        blind_m: nearest_m.max(ignore_within_m),
        ..Scan::default()
    };
    for (index, &range) in scan.ranges.iter().enumerate() {
        let angle_rad = f64::from(scan.angle_min) + f64::from(scan.angle_increment) * index as f64;
        let (ends, range_m) = match f64::from(range) {
            f64::INFINITY => (&mut flat.misses, furthest_m),
            f64::NEG_INFINITY => (&mut flat.hits, nearest_m),
            // Simulators and some drivers give their limit for no return.
            range_m if range_m == f64::from(scan.range_max) => (&mut flat.misses, furthest_m),
            range_m if range_m > 0.0 && (nearest_m..furthest_m).contains(&range_m) => {
                (&mut flat.hits, range_m)
            }
            _ => continue,
        };
        if range_m >= ignore_within_m {
            ends.push(in_world(DVec2::from_angle(angle_rad) * range_m));
        }
    }
    // A laser that is covered or broken must not pass for one that sees nothing in the way.
    if flat.hits.is_empty() && flat.misses.is_empty() {
        return Err("none of its ranges is valid".into());
    }
    Ok(flat)
}

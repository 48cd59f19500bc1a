//! A spinning laser scanner. It sees one plane, and nothing above or below it.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DQuat, DVec2, DVec3};
use leo_ros_msgs::sensor_msgs::LaserScan;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::Now;
use crate::{
    graph::{Graph, Outlet},
    physics::{Pose, Scene},
};

pub(super) const FRAME: &str = "laser";
const HEIGHT_M: f64 = 0.2;
/// Its zero ray points backwards, as an RPLidar's does.
const YAW_RAD: f64 = PI;
const RAYS: u16 = 360;
const NEAREST_M: f64 = 0.12;
const FURTHEST_M: f64 = 12.0;
const NOISE_M: f64 = 0.005;
const NO_RETURN_CHANCE: f64 = 0.005;

pub(super) fn body_from_laser() -> DAffine3 {
    DAffine3::from_rotation_translation(DQuat::from_rotation_z(YAW_RAD), DVec3::Z * HEIGHT_M)
}

pub(crate) struct Laser {
    outlet: Outlet<LaserScan>,
    /// Its own, so that a stale scan does not change how the wheels slip.
    rng: ChaCha8Rng,
}

impl Laser {
    pub fn new(graph: &Graph, rng: ChaCha8Rng) -> zenoh::Result<Self> {
        let outlet = graph.outlet("/scan")?;
        Ok(Self { outlet, rng })
    }

    pub fn report(&mut self, now: Now, pose: Pose, scene: &Scene) {
        if !now.is_every_ms(100) {
            return;
        }
        let origin = pose.position.extend(HEIGHT_M);
        let near = scene.near(pose.position, FURTHEST_M);
        let solids: Vec<_> = near
            .flat_map(|(_, thing)| thing.parts())
            .filter(|part| (part.bottom()..part.top()).contains(&HEIGHT_M))
            .collect();
        let step_rad = TAU / f64::from(RAYS);
        let ranges = (0..RAYS).map(|ray| {
            let bearing_rad = pose.yaw_rad + YAW_RAD - PI + f64::from(ray) * step_rad;
            let direction = DVec2::from_angle(bearing_rad).extend(0.0);
            let true_m = solids
                .iter()
                .filter_map(|solid| solid.crossing(origin, direction))
                .filter(|(_, leaves_m)| *leaves_m > 0.0)
                .fold(f64::INFINITY, |nearest_m, (enters_m, _)| {
                    nearest_m.min(enters_m)
                });
            let range_m = true_m + NOISE_M * self.rng.sample::<f64, _>(StandardNormal);
            match self.rng.random_bool(NO_RETURN_CHANCE) {
                false if range_m < NEAREST_M => f32::NEG_INFINITY,
                false if range_m <= FURTHEST_M => range_m as f32,
                _ => f32::INFINITY,
            }
        });
        let scan = LaserScan {
            header: now.header(FRAME),
            angle_min: -PI as f32,
            angle_max: (PI - step_rad) as f32,
            angle_increment: step_rad as f32,
            time_increment: 0.0,
            scan_time: 0.1,
            range_min: NEAREST_M as f32,
            range_max: FURTHEST_M as f32,
            ranges: ranges.collect(),
            intensities: Vec::new(),
        };
        self.outlet.put(&scan);
    }
}

//! One frame, set in the world by the pose at its moment.

mod floor_scan;
mod ground;
mod layers;
mod locate;
mod vacancy;
mod window;

use glam::{DAffine3, DVec2, DVec3, IVec2};
use leo_camera::{DepthImage, Frame};
pub use locate::Placement;
pub(crate) use vacancy::Vacancy;

use self::{ground::Ground, window::Window};

/// The survey has about this many blocks across the picture.
const SURVEY_COLUMNS: u32 = 80;
/// Every depth camera reaches this far, even if nothing in the frame proves it.
const LEAST_RANGE_M: f64 = 4.0;
const FURTHEST_READING_M: f32 = 200.0;

/// The spread expected of one depth reading. It is a stereo camera's: 10 cm at 10 m.
pub(crate) fn depth_noise_m(depth_m: f64) -> f64 {
    0.005 + 0.001 * depth_m * depth_m
}

/// How far a point moves when the attitude is 1.2° off, as it easily is in a turn.
pub(crate) fn aim_error_m(distance_m: f64) -> f64 {
    0.02 * distance_m
}

/// A point that the depth image shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub point: DVec3,
    pub depth_m: f64,
    /// How many of the nine pixels around it agree.
    agreeing: u8,
}

pub struct Sight<'a> {
    pub(crate) frame: &'a Frame,
    world_from_camera: DAffine3,
    camera_from_world: DAffine3,
    /// The nearest point of each block of pixels, so that poles and wires are not missed.
    survey: Vec<Reading>,
    /// How far "too far to measure" is at least.
    range_m: f64,
    ground: Ground,
}

impl<'a> Sight<'a> {
    pub fn new(frame: &'a Frame, world_from_camera: DAffine3) -> Self {
        let mut sight = Self {
            frame,
            world_from_camera,
            camera_from_world: world_from_camera.inverse(),
            survey: Vec::new(),
            range_m: LEAST_RANGE_M,
            ground: Ground::assumed(),
        };
        if let Some(depth) = &frame.depth {
            let readings = nearest_of_blocks(depth).filter_map(|pixel| sight.reading(pixel));
            sight.survey = readings.filter(|reading| reading.agreeing >= 3).collect();
            sight.range_m = sight
                .survey
                .iter()
                .map(|r| r.depth_m)
                .fold(LEAST_RANGE_M, f64::max);
            sight.ground = Ground::fit(&sight.survey, sight.eye());
        }
        sight
    }

    pub(crate) fn eye(&self) -> DVec3 {
        self.world_from_camera.translation
    }

    /// The yaw that would face the middle of a box.
    pub fn bearing_deg(&self, [left, top, right, bottom]: [f32; 4]) -> f64 {
        let middle = DVec2::new((left + right).into(), (top + bottom).into()) / 2.0;
        self.ray(middle).truncate().to_angle().to_degrees()
    }

    /// The surveyed points that are surely not the ground.
    pub(crate) fn standing_points(&self) -> impl Iterator<Item = &Reading> {
        self.survey
            .iter()
            .filter(|reading| self.ground.is_far_below(reading))
    }

    fn picture(&self) -> Window {
        Window {
            low: DVec2::ZERO,
            high: self.frame.intrinsics.size_px(),
        }
    }

    /// In the world frame, scaled to a depth of 1 m.
    fn ray(&self, pixel: DVec2) -> DVec3 {
        self.world_from_camera
            .transform_vector3(self.frame.intrinsics.ray(pixel))
    }

    /// A pixel's depth, averaged with those of its neighbours that show the same surface.
    fn reading(&self, pixel: IVec2) -> Option<Reading> {
        let depth = self.frame.depth.as_ref()?;
        let middle_m = Some(depth.at(pixel.x, pixel.y)).filter(|m| *m < FURTHEST_READING_M)?;
        let tolerance_m = 0.02 * middle_m.min(2.0) + 3.0 * depth_noise_m(middle_m.into()) as f32;
        let (mut sum_m, mut agreeing) = (0.0, 0_u8);
        for y in -1..2 {
            for x in -1..2 {
                let neighbour_m = depth.at(pixel.x + x, pixel.y + y);
                let agrees = (neighbour_m - middle_m).abs() <= tolerance_m;
                sum_m += if agrees { neighbour_m } else { 0.0 };
                agreeing += u8::from(agrees);
            }
        }
        let depth_m = f64::from(sum_m) / f64::from(agreeing);
        let point = self.eye() + self.ray(pixel.as_dvec2() + 0.5) * depth_m;
        Some(Reading {
            point,
            depth_m,
            agreeing,
        })
    }

    fn is_on_ground(&self, reading: &Reading) -> bool {
        self.ground.holds(reading, self.eye())
    }
}

fn nearest_of_blocks(depth: &DepthImage) -> impl Iterator<Item = IVec2> {
    let width = depth.dimensions().0;
    let side = width.div_ceil(SURVEY_COLUMNS) as usize;
    let width = width as usize;
    depth
        .metres()
        .chunks(width * side)
        .enumerate()
        .flat_map(move |(band, rows)| {
            let mut nearest_m = vec![f32::INFINITY; width];
            let mut nearest_y = vec![0; width];
            for (y, row) in ((band * side) as i32..).zip(rows.chunks(width)) {
                for ((least_m, least_y), &metres) in
                    nearest_m.iter_mut().zip(&mut nearest_y).zip(row)
                {
                    *least_y = if metres < *least_m { y } else { *least_y };
                    *least_m = if metres < *least_m { metres } else { *least_m };
                }
            }
            (0..width).step_by(side).filter_map(move |left| {
                let columns = left..width.min(left + side);
                let x = columns.min_by_key(|&x| nearest_m[x].to_bits())?;
                nearest_m[x]
                    .is_finite()
                    .then_some(IVec2::new(x as i32, nearest_y[x]))
            })
        })
}

//! Pictures for a station, made only when one is asked for.

use std::sync::{Arc, Mutex};

use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage, imageops};
use leo_camera::DepthImage;
use leo_link::{Detection, Frame};
use leo_perception::{Perception, Seen};
use leo_robot::control::Robot;

use super::lock;
use crate::run::session::Session;

const CAMERA: &str = "camera";
const DEPTH: &str = "depth";
const FOLLOW: &str = "follow";

const JPEG_QUALITY: u8 = 60;
const MAX_WIDTH_PX: u32 = 640;
const MAX_DETECTIONS: usize = 100;
/// The depth that is shown half way between near and far.
const MIDDLE_DEPTH_M: f32 = 4.0;

pub(super) struct Cameras {
    robot: Robot,
    eyes: Option<Perception>,
    follow_view: Option<Arc<dyn Fn() -> Option<RgbImage> + Send + Sync>>,
    /// However many stations watch, they get one core between them.
    drawing: Mutex<()>,
}

impl Cameras {
    pub fn of(session: &Session) -> Self {
        Self {
            robot: session.robot.clone(),
            eyes: session.eyes.clone(),
            follow_view: session.follow_view.clone(),
            drawing: Mutex::default(),
        }
    }

    pub fn streams(&self) -> Vec<String> {
        let view = self.eyes.as_ref().and_then(Perception::latest_view);
        let streams = [
            (CAMERA, self.eyes.is_some()),
            (DEPTH, view.is_some_and(|view| view.frame.depth.is_some())),
            (FOLLOW, self.follow_view.is_some()),
        ];
        streams
            .into_iter()
            .filter(|(_, exists)| *exists)
            .map(|(name, _)| name.into())
            .collect()
    }

    pub fn frame(
        &self,
        stream: &str,
        after_t: Option<f64>,
        width_px: u32,
    ) -> Result<Option<Frame>, String> {
        let _alone = lock(&self.drawing);
        match (stream, &self.eyes, &self.follow_view) {
            (CAMERA | DEPTH, Some(eyes), _) => {
                let no_picture = || {
                    eyes.last_error()
                        .unwrap_or("No picture has come yet.".into())
                };
                let view = eyes.latest_view().ok_or_else(no_picture)?;
                let t = view.frame.at.as_secs_f64();
                if after_t == Some(t) {
                    return Ok(None);
                }
                match (stream, &view.frame.depth) {
                    (CAMERA, _) => encode(t, &view.frame.colour, &view.seen, width_px),
                    (_, Some(depth)) => encode(t, &shade(depth), &view.seen, width_px),
                    (_, None) => Err("This camera gives no depth.".into()),
                }
            }
            (FOLLOW, _, Some(draw)) => {
                let t = self.robot.status().now.as_secs_f64();
                let picture = (after_t != Some(t)).then(|| draw()).flatten();
                picture.map_or(Ok(None), |picture| encode(t, &picture, &[], width_px))
            }
            _ => Err(format!("The robot has no stream called {stream:?}.")),
        }
    }
}

/// Near is bright, far is dark blue, and unknown is black.
fn shade(depth: &DepthImage) -> RgbImage {
    let (width, height) = depth.dimensions();
    RgbImage::from_fn(width, height, |x, y| {
        let depth_m = depth.at(x as i32, y as i32);
        if depth_m.is_nan() || depth_m <= 0.0 {
            return Rgb([0; 3]);
        }
        let nearness = MIDDLE_DEPTH_M / (MIDDLE_DEPTH_M + depth_m);
        Rgb([255.0 * nearness, 255.0 * nearness, 70.0 + 150.0 * nearness].map(|level| level as u8))
    })
}

fn encode(
    t: f64,
    picture: &RgbImage,
    seen: &[Seen],
    width_px: u32,
) -> Result<Option<Frame>, String> {
    let (full_width, full_height) = picture.dimensions();
    // An upright picture is fitted by its height, and so takes no more of the link.
    let longest = full_width.max(full_height);
    let fitted = |side: u32| (side * width_px.min(MAX_WIDTH_PX).min(longest) / longest).max(1);
    let small = imageops::thumbnail(picture, fitted(full_width), fitted(full_height));
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY);
    encoder
        .encode_image(&small)
        .map_err(|cause| cause.to_string())?;
    let sides = [full_width, full_height].map(|side| side as f32);
    let detection = |seen: &Seen| Detection {
        label: seen.id.clone().unwrap_or_else(|| seen.name.clone()),
        confidence: seen.confidence,
        edges: std::array::from_fn(|edge| seen.box_px[edge] / sides[edge % 2]),
    };
    Ok(Some(Frame {
        t,
        width_px: small.width(),
        height_px: small.height(),
        detections: seen.iter().take(MAX_DETECTIONS).map(detection).collect(),
        jpeg,
    }))
}

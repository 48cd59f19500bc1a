//! The rendered camera as a RealSense's topics. Nothing is drawn while nobody subscribes.

use image::codecs::jpeg::JpegEncoder;
use leo_camera::{Frame, Intrinsics};
use leo_render::Renderer;
use leo_robot::RobotTime;
use leo_ros_msgs::sensor_msgs::{CameraInfo, CompressedImage, Image};
use leo_sim::Truth;

use super::Now;
use crate::graph::{Graph, Outlet};

pub(super) const FRAME: &str = "camera_color_optical_frame";
const JPEG_QUALITY: u8 = 85;

pub(crate) struct CameraNode {
    renderer: Renderer,
    colour: Outlet<Image>,
    compressed: Outlet<CompressedImage>,
    depth: Outlet<Image>,
    info: Outlet<CameraInfo>,
}

impl CameraNode {
    pub const PERIOD_MS: u64 = 200;

    pub fn new(graph: &Graph, renderer: Renderer) -> zenoh::Result<Self> {
        Ok(Self {
            renderer,
            colour: graph.outlet("/camera/color/image_raw")?,
            compressed: graph.outlet("/camera/color/image_raw/compressed")?,
            depth: graph.outlet("/camera/aligned_depth_to_color/image_raw")?,
            info: graph.outlet("/camera/color/camera_info")?,
        })
    }

    pub fn report(&mut self, now: Now, truth: &Truth) {
        let wants_jpeg = self.compressed.has_subscriber();
        let raw = [&self.colour, &self.depth];
        if !wants_jpeg && !self.info.has_subscriber() && !raw.iter().any(|o| o.has_subscriber()) {
            return;
        }
        let shot = self.renderer.shoot(RobotTime::ZERO, &truth.into());
        let Frame {
            colour,
            depth,
            intrinsics,
            ..
        } = shot.frame;
        let Intrinsics { width, height, .. } = intrinsics;
        let image = |encoding: &str, data: Vec<u8>| Image {
            header: now.header(FRAME),
            height,
            width,
            encoding: encoding.to_owned(),
            is_bigendian: 0,
            step: data.len() as u32 / height,
            data,
        };
        self.info.put(&camera_info(now, intrinsics));
        if let Some(depth) = depth {
            // Zero stands for no reading, and for too far.
            let millimetres = |m: &f32| {
                if m.is_finite() {
                    (m * 1e3).round() as u16
                } else {
                    0
                }
            };
            let values = depth.metres().iter().map(millimetres);
            let data = values.flat_map(u16::to_le_bytes).collect();
            self.depth.put(&image("16UC1", data));
        }
        if wants_jpeg {
            let mut data = Vec::new();
            let encoded =
                JpegEncoder::new_with_quality(&mut data, JPEG_QUALITY).encode_image(&colour);
            encoded.expect("a picture of this size fits a JPEG, and a Vec takes every write");
            self.compressed.put(&CompressedImage {
                header: now.header(FRAME),
                format: "rgb8; jpeg compressed bgr8".to_owned(),
                data,
            });
        }
        self.colour.put(&image("rgb8", colour.into_raw()));
    }
}

fn camera_info(now: Now, lens: Intrinsics) -> CameraInfo {
    let Intrinsics { fx, fy, cx, cy, .. } = lens;
    CameraInfo {
        header: now.header(FRAME),
        height: lens.height,
        width: lens.width,
        distortion_model: "plumb_bob".to_owned(),
        d: vec![0.0; 5],
        k: [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p: [fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
        ..CameraInfo::default()
    }
}

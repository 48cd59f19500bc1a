//! Straightens what a lens has bent, so that perception can treat every camera as a pinhole.

use glam::DVec2;
use image::RgbImage;
use leo_camera::{CameraError, DepthImage, Frame, Intrinsics};

/// Distortion that moves no corner by this many pixels is left in.
const NEGLIGIBLE_PX: f64 = 1.5;
const OUTSIDE: u32 = u32::MAX;

/// A `CameraInfo`'s model and its coefficients.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Distortion {
    /// OpenCV's k1, k2, p1, p2, k3, k4, k5 and k6.
    Polynomial([f64; 8]),
    Fisheye([f64; 4]),
}

impl Distortion {
    pub fn new(model: &str, d: &[f64]) -> Result<Option<Self>, String> {
        let coefficient = |index: usize| d.get(index).copied().unwrap_or(0.0);
        match model {
            _ if d.iter().any(|value| !value.is_finite()) => {
                Err("its distortion holds what is not a number".into())
            }
            "equidistant" | "fisheye" => Ok(Some(Self::Fisheye(std::array::from_fn(coefficient)))),
            _ if d.iter().all(|&value| value == 0.0) => Ok(None),
            "plumb_bob" | "rational_polynomial" => {
                Ok(Some(Self::Polynomial(std::array::from_fn(coefficient))))
            }
            _ => Err(format!(
                "its distortion model `{model:.32}` is not known: use the rectified picture"
            )),
        }
    }

    /// Where the lens puts a ray, both at a depth of 1 m.
    fn bend(&self, ray: DVec2) -> DVec2 {
        let series =
            |x2: f64, terms: &[f64]| 1.0 + terms.iter().rfold(0.0, |sum, k| (sum + k) * x2);
        match *self {
            Self::Polynomial([k1, k2, p1, p2, k3, k4, k5, k6]) => {
                let r2 = ray.length_squared();
                let tangential = DVec2::new(p2, p1);
                ray * series(r2, &[k1, k2, k3]) / series(r2, &[k4, k5, k6])
                    + 2.0 * ray * ray.dot(tangential)
                    + r2 * tangential
            }
            Self::Fisheye(terms) => {
                let angle = ray.length().atan();
                ray.normalize_or_zero() * angle * series(angle * angle, &terms)
            }
        }
    }
}

/// Remembers which pixel each straightened one comes from, for as long as the lens is the same.
#[derive(Default)]
pub(super) struct Straightener {
    lens: Option<(Intrinsics, Distortion)>,
    /// Empty where the distortion is negligible.
    sources: Vec<u32>,
}

impl Straightener {
    pub fn straighten(
        &mut self,
        frame: Frame,
        distortion: Distortion,
    ) -> Result<Frame, CameraError> {
        let lens = (frame.intrinsics, distortion);
        if self.lens.as_ref() != Some(&lens) {
            self.sources = sources(&lens.0, &lens.1);
            self.lens = Some(lens);
        }
        if self.sources.is_empty() {
            return Ok(frame);
        }
        let (width, height) = frame.colour.dimensions();
        let bent = frame.colour.as_chunks::<3>().0;
        let mut colour = RgbImage::new(width, height);
        for (pixel, &source) in colour.pixels_mut().zip(&self.sources) {
            pixel.0 = bent.get(source as usize).copied().unwrap_or_default();
        }
        let depth = frame.depth.map(|depth| {
            let at = |&source: &u32| {
                depth
                    .metres()
                    .get(source as usize)
                    .copied()
                    .unwrap_or(f32::NAN)
            };
            DepthImage::from_metres(width, height, self.sources.iter().map(at).collect())
        });
        Frame::new(frame.at, colour, depth.transpose()?, frame.intrinsics)
    }
}

fn sources(lens: &Intrinsics, distortion: &Distortion) -> Vec<u32> {
    let mut furthest_px: f64 = 0.0;
    let pixels = (0..lens.height).flat_map(|y| (0..lens.width).map(move |x| (x, y)));
    let sources = pixels.map(|(x, y)| {
        let straight = DVec2::new(x.into(), y.into()) + 0.5;
        let bent = lens.project(distortion.bend(lens.ray(straight).truncate()).extend(1.0));
        furthest_px = furthest_px.max(bent.distance(straight));
        match bent.cmpge(DVec2::ZERO).all() && bent.cmplt(lens.size_px()).all() {
            true => bent.y as u32 * lens.width + bent.x as u32,
            false => OUTSIDE,
        }
    });
    let sources = sources.collect();
    if furthest_px < NEGLIGIBLE_PX {
        Vec::new()
    } else {
        sources
    }
}

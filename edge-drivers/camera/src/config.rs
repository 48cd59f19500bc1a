//! The `[camera]` table of a robot's file.

use std::{path::Path, time::Duration};

use glam::DVec3;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{Intrinsics, Lens, Mount, Source};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct CameraConfig {
    pub source: Source,
    pub lens: Lens,
    pub mount: Mount,
    /// From the light's arrival until the picture is here.
    pub latency: Duration,
}

impl CameraConfig {
    /// Makes a relative picture or folder start at `folder`, where the robot's file is.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        if let Source::Files(path) = &mut self.source {
            *path = folder.join(&*path);
        }
        self
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    source: Source,
    fov_deg: Option<Within<5, 170>>,
    intrinsics: Option<Intrinsics>,
    #[serde(default, deserialize_with = "position_m")]
    position_m: DVec3,
    #[serde(default)]
    pan_deg: Within<-180, 180>,
    #[serde(default)]
    tilt_deg: Within<-90, 90>,
    #[serde(default)]
    roll_deg: Within<-180, 180>,
    #[serde(default)]
    latency_s: Within<0, 1>,
}

impl TryFrom<Table> for CameraConfig {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let lens = match (table.fov_deg, table.intrinsics) {
            (Some(Within(deg)), None) => Lens::FieldOfView { deg },
            (None, Some(intrinsics)) => Lens::Calibrated(intrinsics),
            (None, None) => return Err("a camera needs `fov_deg` or `intrinsics`"),
            (Some(_), Some(_)) => return Err("give `fov_deg` or `intrinsics`, not both"),
        };
        Ok(Self {
            source: table.source,
            lens,
            mount: Mount::from(MountTable {
                position_m: table.position_m,
                pan_deg: table.pan_deg,
                tilt_deg: table.tilt_deg,
                roll_deg: table.roll_deg,
            }),
            latency: Duration::from_secs_f64(table.latency_s.0),
        })
    }
}

/// A mount in a table of its own, for a camera whose lens is known in another way.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MountTable {
    #[serde(deserialize_with = "position_m")]
    position_m: DVec3,
    pan_deg: Within<-180, 180>,
    tilt_deg: Within<-90, 90>,
    roll_deg: Within<-180, 180>,
}

impl From<MountTable> for Mount {
    fn from(table: MountTable) -> Self {
        Self {
            position_m: table.position_m,
            pan_deg: table.pan_deg.0,
            tilt_deg: table.tilt_deg.0,
            roll_deg: table.roll_deg.0,
        }
    }
}

/// An array would let a fourth number through, which is what a decimal comma makes.
fn position_m<'de, D: Deserializer<'de>>(input: D) -> Result<DVec3, D::Error> {
    match Vec::<Within<-10, 10>>::deserialize(input)?[..] {
        [forward, left, up] => Ok(DVec3::new(forward.0, left.0, up.0)),
        _ => Err(D::Error::custom(
            "must be three numbers: forward, left and up",
        )),
    }
}

#[derive(Clone, Copy, Default)]
struct Within<const MIN: i32, const MAX: i32>(f64);

impl<'de, const MIN: i32, const MAX: i32> Deserialize<'de> for Within<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = f64::deserialize(input)?;
        if (f64::from(MIN)..=f64::from(MAX)).contains(&value) {
            Ok(Self(value))
        } else {
            Err(D::Error::custom(format!(
                "must be from {MIN} to {MAX}, not {value}"
            )))
        }
    }
}

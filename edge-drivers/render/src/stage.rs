//! A world's objects as meshes, and where each stands at a moment.

use std::{
    f32::consts::{FRAC_PI_2, PI},
    path::Path,
};

use glam::{Affine3A, DVec3, Quat, Vec3, Vec3Swizzles};
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, RgbImage};
use leo_sim::{Facing, Object, World};

use crate::{Body, Moment, RenderError, mesh::Mesh, shapes};

const MAX_PHOTO_SIDE_PX: u32 = 640;

pub(crate) struct Prop {
    pub object: Object,
    pub mesh: Mesh,
    pub photo: Option<RgbImage>,
    yaw_rad: f32,
    is_payload: bool,
}

/// The world's objects in their order, and then an aircraft's payload.
pub(crate) fn props(world: &World, body: Body) -> Result<Vec<Prop>, RenderError> {
    let objects = world
        .objects
        .iter()
        .map(|object| Prop::new(object.clone(), false));
    let payload = world.payload.iter().filter(|_| body == Body::Aircraft);
    let payload = payload.map(|payload| {
        let object = Object {
            name: payload.name.clone(),
            size: payload.size,
            ..Object::default()
        };
        Prop::new(object, true)
    });
    objects.chain(payload).collect()
}

impl Prop {
    fn new(object: Object, is_payload: bool) -> Result<Self, RenderError> {
        let size_m = DVec3::from(object.size).as_vec3();
        let (yaw_rad, size_m) = match object.facing.unwrap_or_else(|| towards_origin(&object)) {
            Facing::East => (0.0, size_m),
            Facing::North => (FRAC_PI_2, size_m.yxz()),
            Facing::West => (PI, size_m),
            Facing::South => (-FRAC_PI_2, size_m.yxz()),
        };
        let photo = object.photo.as_ref().map(|path| {
            read_photo(path).map_err(|cause| RenderError::Photo {
                object: object.name.clone(),
                path: path.clone(),
                cause,
            })
        });
        let photo = photo.transpose()?;
        let mesh = match photo {
            Some(_) => shapes::photo_panel(size_m),
            None => shapes::of_kind(object.kind(), size_m, object.colour),
        };
        Ok(Self {
            object,
            mesh,
            photo,
            yaw_rad,
            is_payload,
        })
    }

    pub fn is_carried(&self, moment: &Moment) -> bool {
        moment.holding.as_ref() == Some(&self.object.name)
    }

    /// `None` for a payload that the moment does not place.
    pub fn world_from_mesh(&self, moment: &Moment) -> Option<Affine3A> {
        let scheduled = self.object.position_at(moment.t_s);
        let centre = match moment.centres.get(&self.object.name) {
            Some(&centre) => DVec3::from(centre),
            None if self.is_payload => return None,
            None => scheduled,
        };
        let step = (self.object.position_at(moment.t_s + 0.1) - scheduled).as_vec3();
        let yaw_rad = if step == Vec3::ZERO {
            self.yaw_rad
        } else {
            step.y.atan2(step.x)
        };
        let mut turn = Quat::from_rotation_z(yaw_rad);
        if let Some(ground) = moment.ground.as_ref().filter(|_| self.is_carried(moment)) {
            turn = ground.load_turn.as_quat() * turn;
        }
        let base = centre.as_vec3() - turn * Vec3::Z * self.mesh.size_m.z / 2.0;
        Some(Affine3A::from_rotation_translation(turn, base))
    }
}

/// The front is one of the two broad sides.
fn towards_origin(object: &Object) -> Facing {
    let ([x, y, _], [size_x, size_y, _]) = (object.position, object.size);
    let along_x = if size_x == size_y {
        x.abs() >= y.abs()
    } else {
        size_x < size_y
    };
    match along_x {
        true if x > 0.0 => Facing::West,
        true => Facing::East,
        false if y > 0.0 => Facing::South,
        false => Facing::North,
    }
}

fn read_photo(path: &Path) -> ImageResult<RgbImage> {
    let mut decoder = ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut photo = DynamicImage::from_decoder(decoder)?;
    if photo.width().max(photo.height()) > MAX_PHOTO_SIDE_PX {
        photo = photo.thumbnail(MAX_PHOTO_SIDE_PX, MAX_PHOTO_SIDE_PX);
    }
    photo.apply_orientation(orientation);
    Ok(photo.into_rgb8())
}

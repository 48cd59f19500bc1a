//! Draws a world from the robot's camera, or from behind the robot.

use glam::{Affine3A, DQuat, DVec3, Vec3};
use image::RgbImage;
use leo_camera::{DepthImage, Frame, Intrinsics};
use leo_robot::RobotTime;
use leo_sim::World;

use crate::{
    Body, Moment, RenderError, VisibleBox, body,
    depth_sensor::DepthSensor,
    ground::{self, Patch, Paving},
    mesh::{Finish, Mesh},
    paint::{self, Coverage, Look, SUN, Surface},
    raster::{Canvas, Viewpoint},
    stage::{self, Prop},
};

const FOV_DEG: f64 = 90.0;
/// No detector could name anything from fewer pixels.
const FEWEST_PIXELS: usize = 8;

/// A frame from the robot's camera, and what is in it.
pub struct Shot {
    pub frame: Frame,
    pub boxes: Vec<VisibleBox>,
    /// For each box, its index among the world's objects. The payload comes after them.
    pub objects: Vec<usize>,
}

pub struct Renderer {
    props: Vec<Prop>,
    patches: Vec<Patch>,
    body: Body,
    lens: Intrinsics,
    sensor: DepthSensor,
    canvas: Canvas,
}

impl Renderer {
    /// On the aircraft.
    pub fn new(world: &World, width_px: u32) -> Result<Self, RenderError> {
        Self::on(Body::Aircraft, world, width_px)
    }

    /// Pictures are 10:7, which makes the field of view 90° by 70°.
    pub fn on(body: Body, world: &World, width_px: u32) -> Result<Self, RenderError> {
        if !(64..=4096).contains(&width_px) {
            return Err(RenderError::Width(width_px));
        }
        let lens = Intrinsics::from_fov(width_px, width_px * 7 / 10, FOV_DEG);
        Ok(Self {
            props: stage::props(world, body)?,
            patches: ground::patches(world),
            body,
            lens,
            sensor: DepthSensor::new(lens.width as usize, lens.height as usize),
            canvas: Canvas::default(),
        })
    }

    /// The names that its boxes can have, sorted.
    pub fn kinds(&self) -> Vec<String> {
        let named = self.props.iter().filter(|prop| !prop.object.scenery);
        let mut kinds: Vec<_> = named.map(|prop| prop.object.kind().to_owned()).collect();
        kinds.sort();
        kinds.dedup();
        kinds
    }

    pub fn shoot(&mut self, at: RobotTime, moment: &Moment) -> Shot {
        let mount = body::mount(self.body);
        let world_from_camera = mount.world_from_camera(moment.position, moment.world_from_body);
        let (colour, coverage) = self.draw(
            &Viewpoint::new(world_from_camera, &self.lens),
            moment,
            false,
        );
        let metres = self.sensor.measure(&self.canvas.nearness);
        let depth = DepthImage::from_metres(self.lens.width, self.lens.height, metres).ok();
        let shown = coverage.iter().zip(&self.props).enumerate();
        let (objects, boxes) = shown
            .filter(|(_, (coverage, prop))| {
                coverage.pixels >= FEWEST_PIXELS && !prop.object.scenery
            })
            .map(|(index, (Coverage { low, high, .. }, prop))| {
                let box_px = [low[0], low[1], high[0], high[1]].map(|px| px as f32);
                (
                    index,
                    VisibleBox {
                        name: prop.object.kind().to_owned(),
                        box_px,
                    },
                )
            })
            .unzip();
        Shot {
            frame: Frame {
                at,
                colour,
                depth,
                intrinsics: self.lens,
            },
            boxes,
            objects,
        }
    }

    /// The robot from behind and above, with a level horizon.
    pub fn follow_view(&mut self, moment: &Moment) -> RgbImage {
        let ahead = moment.world_from_body * DVec3::X;
        let heading = DQuat::from_rotation_z(ahead.y.atan2(ahead.x));
        let view = Viewpoint::new(
            self.body
                .follower()
                .world_from_camera(moment.position, heading),
            &self.lens,
        );
        self.draw(&view, moment, true).0
    }

    fn draw(
        &mut self,
        view: &Viewpoint,
        moment: &Moment,
        from_outside: bool,
    ) -> (RgbImage, Vec<Coverage>) {
        self.canvas.clear(view);
        let backdrop = [Look::Sky, Look::Ground(Paving::GRASS)];
        let surfaces = backdrop.map(|look| Surface { look, prop: None }).into();
        let mut sketch = Sketch {
            view,
            canvas: &mut self.canvas,
            surfaces,
        };
        for patch in &self.patches {
            let surface = sketch.add(Look::Ground(patch.paving), None);
            sketch.canvas.pave(view, patch.corners, surface);
        }
        // An aircraft's payload hangs behind its camera. An arm and its load can get in the way.
        let sees_load = from_outside || self.body != Body::Aircraft;
        for (index, prop) in self.props.iter().enumerate() {
            if let Some(placed) = prop
                .world_from_mesh(moment)
                .filter(|_| sees_load || !prop.is_carried(moment))
            {
                sketch.mesh(&prop.mesh, placed, prop.photo.as_ref(), Some(index));
            }
        }
        let (attitude, feet) = (moment.world_from_body.as_quat(), moment.position.as_vec3());
        let world_from_body = Affine3A::from_rotation_translation(attitude, feet);
        for (limb, body_from_limb) in body::limbs(moment) {
            sketch.mesh(&limb, world_from_body * body_from_limb, None, None);
        }
        if from_outside {
            sketch.mesh(&self.body.mesh(moment), world_from_body, None, None);
        }
        paint::paint(view, sketch.canvas, &sketch.surfaces, self.props.len())
    }
}

/// A picture whose surfaces are still being laid down.
struct Sketch<'a> {
    view: &'a Viewpoint,
    canvas: &'a mut Canvas,
    surfaces: Vec<Surface<'a>>,
}

impl<'a> Sketch<'a> {
    fn add(&mut self, look: Look<'a>, prop: Option<usize>) -> u32 {
        self.surfaces.push(Surface { look, prop });
        self.surfaces.len() as u32 - 1
    }

    fn mesh(
        &mut self,
        mesh: &Mesh,
        world_from_mesh: Affine3A,
        photo: Option<&'a RgbImage>,
        prop: Option<usize>,
    ) {
        let centre = world_from_mesh.transform_point3(Vec3::Z * mesh.size_m.z / 2.0);
        let radius_m = mesh.size_m.length() / 2.0;
        let is_in_view = self.view.may_see(centre, radius_m);
        let shadow_is_in_view = self.view.may_see(shadow_of(centre), radius_m / SUN.z);
        if !is_in_view && !shadow_is_in_view {
            return;
        }
        let distance_m = centre.distance(self.view.eye());
        for face in &mesh.faces {
            let corners = face
                .corners
                .map(|corner| world_from_mesh.transform_point3(corner));
            let normal = world_from_mesh.transform_vector3(face.normal);
            if shadow_is_in_view
                && normal.dot(SUN) > 0.0
                && !matches!(face.finish, Finish::Decal(_))
            {
                self.canvas.shade_ground(self.view, corners.map(shadow_of));
            }
            if !is_in_view || normal.dot(self.view.eye() - corners[0]) <= 0.0 {
                continue;
            }
            let look = match (face.finish, photo) {
                (Finish::Matt(colour) | Finish::Decal(colour), _) => {
                    Look::Flat(paint::sunlit(colour, normal, distance_m))
                }
                (Finish::Glowing(colour), _) => Look::Flat(colour),
                (Finish::Photo, Some(photo)) => Look::Photo { photo, corners },
                (Finish::Photo, None) => continue,
            };
            let surface = self.add(look, prop);
            self.canvas.draw(self.view, corners, normal, surface);
        }
    }
}

fn shadow_of(point: Vec3) -> Vec3 {
    point - SUN * point.z / SUN.z
}

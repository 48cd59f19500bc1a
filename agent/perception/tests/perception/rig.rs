//! The whole pipeline, with an aircraft that is put wherever a test wants it.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use glam::DVec3;
use leo_camera::{Camera, CameraError, Frame};
use leo_perception::{Bounds, Detect, Detection, Memory, Object, Perception, View};
use leo_render::{DEFAULT_WIDTH_PX, MOUNT, Moment, Renderer, VisibleBox};
use leo_robot::{Fix, GeoOrigin, Pose, RobotTime, Telemetry};
use leo_sim::World;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const PERIOD: Duration = Duration::from_millis(200);

pub fn detection(VisibleBox { name, box_px }: VisibleBox) -> Detection {
    Detection {
        name,
        confidence: 1.0,
        box_px,
    }
}

/// Moves each side by up to `error` of the box's size, as a real detector would.
pub fn jittered(mut detection: Detection, error: f32, rng: &mut impl Rng) -> Detection {
    let [left, top, right, bottom] = detection.box_px;
    let sizes = [right - left, bottom - top];
    for (side, size) in detection.box_px.iter_mut().zip(sizes.into_iter().cycle()) {
        *side += size * error * rng.random_range(-1.0..1.0);
    }
    detection
}

pub fn fix(moment: &Moment, at: RobotTime) -> Fix {
    Fix {
        pose: Pose::default().at(moment.position),
        velocity_m_s: DVec3::ZERO,
        position_at: at,
        world_from_body: moment.world_from_body,
        attitude_at: at,
    }
}

pub fn hover(x: f64, y: f64, z: f64, yaw_deg: f64) -> Moment {
    Moment::posed(DVec3::new(x, y, z), yaw_deg, 0.0, 0.0)
}

pub fn thing(name: &str, position: [f64; 3], size: [f64; 3]) -> leo_sim::Object {
    leo_sim::Object {
        name: name.to_owned(),
        position,
        size,
        ..Default::default()
    }
}

pub fn world_of(objects: impl Into<Vec<leo_sim::Object>>) -> World {
    World {
        objects: objects.into(),
        ..World::default()
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(future)
}

/// Hands over the frames that it is sent, and ends its wait when the sender is gone.
struct FedCamera(std::sync::mpsc::Receiver<Frame>);

impl Camera for FedCamera {
    fn next_frame(&mut self, _: Duration) -> Result<Frame, CameraError> {
        self.0
            .recv()
            .map_err(|_| CameraError::Invalid("the test is over".to_owned()))
    }
}

struct FedDetector(Arc<Mutex<Vec<Detection>>>);

impl Detect for FedDetector {
    fn label(&self) -> String {
        "fed".to_owned()
    }

    fn is_simulated(&self) -> bool {
        true
    }

    fn detect(&mut self, _: &Frame) -> Result<Vec<Detection>, String> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn learn(&mut self, _: &str) -> Result<bool, String> {
        Ok(false)
    }
}

pub struct Rig {
    pub perception: Perception,
    pub now: RobotTime,
    pub origin: Option<GeoOrigin>,
    pub has_depth: bool,
    pub detects: bool,
    pub box_error: f32,
    rng: ChaCha8Rng,
    renderer: Renderer,
    frames: std::sync::mpsc::Sender<Frame>,
    detections: Arc<Mutex<Vec<Detection>>>,
}

impl Rig {
    pub fn new(world: &World) -> Self {
        Self::with_store(world, None).unwrap()
    }

    pub fn with_store(world: &World, store: Option<PathBuf>) -> Result<Self, String> {
        let (frames, camera) = std::sync::mpsc::channel();
        let detections = Arc::default();
        let detector = Box::new(FedDetector(Arc::clone(&detections)));
        Ok(Self {
            perception: Perception::spawn(
                Box::new(FedCamera(camera)),
                MOUNT,
                detector,
                store,
                drop,
            )?,
            now: Duration::ZERO,
            origin: None,
            has_depth: true,
            detects: true,
            box_error: 0.0,
            rng: ChaCha8Rng::seed_from_u64(3),
            renderer: Renderer::new(world, DEFAULT_WIDTH_PX).unwrap(),
            frames,
            detections,
        })
    }

    pub fn change_world(&mut self, world: &World) {
        self.renderer = Renderer::new(world, DEFAULT_WIDTH_PX).unwrap();
    }

    pub fn see(&mut self, moment: &Moment) -> View {
        self.see_believing(moment, moment)
    }

    /// The picture is taken from `actual`, while telemetry says `believed`.
    pub fn see_believing(&mut self, actual: &Moment, believed: &Moment) -> View {
        self.now += PERIOD;
        let fix = Some(fix(believed, self.now));
        self.perception.record(&Telemetry {
            fix,
            geo_origin: self.origin,
            ..Telemetry::default()
        });
        let moment = Moment {
            t_s: self.now.as_secs_f64(),
            ..actual.clone()
        };
        let mut shot = self.renderer.shoot(self.now, &moment);
        shot.frame.depth.take_if(|_| !self.has_depth);
        shot.boxes.retain(|_| self.detects);
        let sloppy = |visible| jittered(detection(visible), self.box_error, &mut self.rng);
        *self.detections.lock().unwrap() = shot.boxes.into_iter().map(sloppy).collect();
        self.frames.send(shot.frame).unwrap();
        block_on(self.perception.look(self.now)).unwrap()
    }

    pub fn stare(&mut self, moment: &Moment, frames: usize) {
        (0..frames).for_each(|_| drop(self.see(moment)));
    }

    /// A full turn at 60°/s.
    pub fn look_around(&mut self, x: f64, y: f64, z: f64) {
        (0..30).for_each(|step| drop(self.see(&hover(x, y, z, f64::from(step) * 12.0))));
    }

    pub fn ids(&self) -> Vec<String> {
        self.perception
            .memory()
            .objects()
            .iter()
            .map(|object| object.id.clone())
            .collect()
    }

    pub fn object(&self, name: &str) -> Object {
        find(&self.perception.memory(), name, DVec3::ZERO).unwrap()
    }

    /// From a point to the nearest obstacle.
    pub fn clearance_m(&self, point: impl Into<DVec3> + Copy) -> f64 {
        let obstacles = self.perception.obstacles();
        let distances = obstacles
            .iter()
            .map(|o| Bounds::around(o.centre, o.size_m).distance_m(point.into()));
        distances.fold(f64::INFINITY, f64::min)
    }

    pub fn close(self) {
        drop(self.frames);
        self.perception.close(Duration::from_secs(60));
    }
}

pub fn find(memory: &Memory, name: &str, near: DVec3) -> Option<Object> {
    Memory::likeliest(memory.all_called(name), near)
}

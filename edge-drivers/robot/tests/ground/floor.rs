//! A base that answers late, among boxes that its laser sees.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;

use glam::{DQuat, DVec2};
use leo_robot::control::TICK;
use leo_robot::failsafe::FailsafeOptions;
use leo_robot::gate::{Chassis, Command, Obstacle};
use leo_robot::ground::{BaseIntent, Scan, Velocity};
use leo_robot::{
    Body, Completion, Driver, Failure, Fix, Limits, Motion, Pose, Progress, Report, RobotTime,
    Signal, Supervisor, Telemetry, wrap_deg,
};

const LASER_M: f64 = 8.0;
const LAG_TICKS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Wall {
    pub centre: DVec2,
    pub size_m: DVec2,
}

pub fn wall(centre: [f64; 2], size_m: [f64; 2]) -> Wall {
    Wall {
        centre: centre.into(),
        size_m: size_m.into(),
    }
}

impl Wall {
    pub fn distance_m(&self, point: DVec2) -> f64 {
        ((point - self.centre).abs() - self.size_m / 2.0)
            .max(DVec2::ZERO)
            .length()
    }

    fn hit_m(&self, from: DVec2, direction: DVec2) -> Option<f64> {
        let [a, b] = [-0.5, 0.5].map(|side| (self.centre + self.size_m * side - from) / direction);
        let (enters_m, leaves_m) = (a.min(b).max_element(), a.max(b).min_element());
        (0.0 < enters_m && enters_m <= leaves_m).then_some(enters_m)
    }

    pub fn as_person(&self) -> Obstacle {
        Obstacle {
            name: "person-1".into(),
            centre: self.centre.extend(0.9),
            size_m: self.size_m.extend(1.8),
            is_person: true,
        }
    }
}

#[derive(Default)]
pub struct World {
    pub pose: Pose,
    pub walls: Vec<Wall>,
    pub telemetry: Telemetry,
    pub intent: BaseIntent,
    pub has_odometry: bool,
    pub has_scans: bool,
    pub is_stuck: bool,
    /// It does this, whatever it is told.
    pub runaway: Option<Velocity>,
    pub keeps_last_velocity: bool,
    /// It ignores anything slower, in metres and in degrees a second.
    pub dead_band: (f64, f64),
    /// What Nav2 commands while it has a goal, and what it says of that goal.
    pub nav2: (Velocity, Option<Progress>),
    pub nav2_plan: Option<Vec<DVec2>>,
    queue: VecDeque<Velocity>,
    scan: Option<Scan>,
}

impl World {
    pub fn here(&self) -> DVec2 {
        self.pose.position.truncate()
    }

    fn advance(&mut self, now: RobotTime) {
        let last = self
            .queue
            .back()
            .copied()
            .filter(|_| self.keeps_last_velocity);
        self.queue.push_back(match self.intent {
            BaseIntent::Velocity(velocity) => velocity,
            BaseIntent::Navigate(_) => self.nav2.0,
            _ => last.unwrap_or_default(),
        });
        let due = (self.queue.len() > LAG_TICKS)
            .then(|| self.queue.pop_front())
            .flatten();
        let velocity = self
            .runaway
            .or(due)
            .filter(|_| !self.is_stuck)
            .unwrap_or_default();
        let body_m_s = DVec2::new(velocity.forward_m_s, velocity.left_m_s);
        let body_m_s = body_m_s * f64::from(body_m_s.length() >= self.dead_band.0);
        let yaw_deg_s =
            velocity.yaw_deg_s * f64::from(velocity.yaw_deg_s.abs() >= self.dead_band.1);
        let velocity_m_s = DVec2::from_angle(self.pose.yaw_deg.to_radians())
            .rotate(body_m_s)
            .extend(0.0);
        self.pose.position += velocity_m_s * TICK.as_secs_f64();
        self.pose.yaw_deg = wrap_deg(self.pose.yaw_deg + yaw_deg_s * TICK.as_secs_f64());
        self.telemetry.heard_at = Some(now);
        if self.has_odometry {
            self.telemetry.ground.yaw_rate_deg_s = yaw_deg_s;
            self.telemetry.fix = Some(Fix {
                pose: self.pose,
                velocity_m_s,
                position_at: now,
                world_from_body: DQuat::from_rotation_z(self.pose.yaw_deg.to_radians()),
                attitude_at: now,
            });
        }
        if self.has_scans && now.as_millis().is_multiple_of(120) {
            self.scan = Some(self.sweep());
        }
    }

    fn view(&self) -> Scan {
        let ray =
            |degree: i32| DVec2::from_angle((self.pose.yaw_deg + f64::from(degree)).to_radians());
        Scan {
            origin: self.here(),
            misses: (-45..=45)
                .map(|degree| self.here() + ray(degree) * 3.0)
                .collect(),
            ..Scan::default()
        }
    }

    fn sweep(&self) -> Scan {
        let mut scan = Scan {
            origin: self.here(),
            ..Scan::default()
        };
        for degree in 0..360 {
            let direction = DVec2::from_angle((self.pose.yaw_deg + f64::from(degree)).to_radians());
            let hits = self
                .walls
                .iter()
                .filter_map(|wall| wall.hit_m(scan.origin, direction));
            let range_m = hits.fold(LASER_M, f64::min);
            let ends = if range_m < LASER_M {
                &mut scan.hits
            } else {
                &mut scan.misses
            };
            ends.push(scan.origin + direction * range_m);
        }
        scan
    }
}

struct Base(Rc<RefCell<World>>);

impl Driver for Base {
    fn poll(&mut self, _: RobotTime) {}

    fn telemetry(&self) -> Telemetry {
        self.0.borrow().telemetry
    }

    fn command(&mut self, _: RobotTime, command: &Command) -> Progress {
        let mut world = self.0.borrow_mut();
        world.intent = command.ground().base;
        match world.intent {
            BaseIntent::Navigate(_) => world.nav2.1.clone().unwrap_or(Progress::Working),
            _ => Progress::Confirmed,
        }
    }

    fn hand_back(&mut self) {
        self.0.borrow_mut().telemetry.taken_over = false;
    }

    fn next_notice(&mut self) -> Option<String> {
        None
    }

    fn next_scan(&mut self) -> Option<Scan> {
        self.0.borrow_mut().scan.take()
    }

    fn next_planned_path(&mut self) -> Option<Vec<DVec2>> {
        self.0.borrow_mut().nav2_plan.take()
    }
}

pub fn car() -> Chassis {
    Chassis {
        has_laser: true,
        stops_by_itself: true,
        ..Chassis::default()
    }
}

pub fn to(x: f64, y: f64, yaw_deg: f64) -> Motion {
    Motion::Navigate(Pose::new(x, y, 0.0, yaw_deg))
}

pub type Outcome = Result<Completion, Failure>;

pub struct Floor {
    supervisor: Supervisor<Base>,
    world: Rc<RefCell<World>>,
    pub now: RobotTime,
    /// Known to the gate, as if from a camera.
    pub people: Vec<Wall>,
    pub notices: Vec<String>,
    /// Each tick's pose and command.
    pub track: Vec<(Pose, Velocity)>,
    /// The least that the body has been from any wall.
    pub least_gap_m: f64,
    pub outcome: Option<Outcome>,
}

impl Floor {
    pub fn among(walls: &[Wall]) -> Self {
        Self::new(Limits::of(Body::Car), car(), walls)
    }

    pub fn new(limits: Limits, chassis: Chassis, walls: &[Wall]) -> Self {
        let world = Rc::new(RefCell::new(World {
            walls: walls.to_vec(),
            has_odometry: true,
            has_scans: true,
            telemetry: Telemetry {
                armed: true,
                missing_estimate: "/odom is stale",
                mode: "joystick",
                ..Telemetry::default()
            },
            ..World::default()
        }));
        let supervisor = Supervisor::new(
            Base(Rc::clone(&world)),
            limits,
            FailsafeOptions::default(),
            false,
        );
        let mut floor = Self {
            supervisor: supervisor.with_chassis(chassis),
            world,
            now: RobotTime::ZERO,
            people: Vec::new(),
            notices: Vec::new(),
            track: Vec::new(),
            least_gap_m: f64::INFINITY,
            outcome: None,
        };
        floor.wait(0.5);
        floor
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    pub fn status(&self) -> leo_robot::Status {
        self.supervisor.status()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.supervisor.signal(signal);
        self.supervisor.step(self.now);
    }

    pub fn tick(&mut self) {
        self.now += TICK;
        self.world().advance(self.now);
        if !self.people.is_empty() {
            self.supervisor.signal(Signal::Surroundings {
                frame_at: self.now,
                obstacles: self.people.iter().map(Wall::as_person).collect(),
                // A camera that faces forwards, and sees nothing else.
                floor_scan: Some(self.world.borrow().view()),
            });
        }
        self.supervisor.step(self.now);
        while let Some(report) = self.supervisor.next_report() {
            match report {
                Report::Finished(outcome) => self.outcome = Some(outcome),
                Report::Safety { text, .. } => self.notices.push(text),
            }
        }
        let world = self.world.borrow();
        let gaps_m = world
            .walls
            .iter()
            .map(|wall| wall.distance_m(world.here()) - 0.35);
        self.least_gap_m = gaps_m.fold(self.least_gap_m, f64::min);
        self.track.push(match world.intent {
            BaseIntent::Velocity(velocity) => (world.pose, velocity),
            _ => (world.pose, Velocity::ZERO),
        });
    }

    pub fn add_person(&mut self, person: Wall) {
        self.world().walls.push(person);
        self.people.push(person);
        self.wait(0.2);
    }

    pub fn wait(&mut self, seconds: f64) {
        (0..(seconds / TICK.as_secs_f64()).round() as u32).for_each(|_| self.tick());
    }

    pub fn begin(&mut self, motion: Motion) -> Result<(), String> {
        self.outcome = None;
        self.supervisor.begin(motion)
    }

    /// Begins `motion`, and lets it run for a time.
    #[track_caller]
    pub fn set_off(&mut self, motion: Motion, seconds: f64) {
        self.begin(motion).unwrap();
        self.wait(seconds);
    }

    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        let give_up_at = self.now + std::time::Duration::from_secs(600);
        while self.outcome.is_none() {
            assert!(
                self.now < give_up_at,
                "still under way at {:?}",
                self.world().pose
            );
            self.tick();
        }
        self.outcome.take().unwrap()
    }

    #[track_caller]
    pub fn perform(&mut self, motion: Motion) -> Outcome {
        self.begin(motion).map_err(Failure::Refused)?;
        self.finish()
    }

    #[track_caller]
    pub fn assert_at(&self, x: f64, y: f64, yaw_deg: f64) {
        let pose = self.world().pose;
        let is_there = pose.position.truncate().distance(DVec2::new(x, y)) <= 0.1
            && wrap_deg(pose.yaw_deg - yaw_deg).abs() <= 3.0;
        assert!(is_there, "{pose:?}");
    }

    #[track_caller]
    pub fn assert_said(&self, words: &str) {
        assert!(
            self.notices.iter().any(|text| text.contains(words)),
            "{:?}",
            self.notices
        );
    }

    pub fn is_told_to_stand_still(&self) -> bool {
        self.world().intent == BaseIntent::Velocity(Velocity::ZERO)
    }
}

#[track_caller]
pub fn assert_fails(outcome: Outcome, words: &str) {
    let failure = outcome.expect_err("it was carried out").to_string();
    assert!(failure.contains(words), "{failure}");
}

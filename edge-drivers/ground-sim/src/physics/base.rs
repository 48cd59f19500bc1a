//! Wheels or legs: how a commanded velocity becomes motion, and what odometry makes of it.

use std::{collections::VecDeque, f64::consts::TAU};

use glam::{DAffine3, DQuat, DVec2, DVec3, EulerRot};
use leo_sim::GroundRobot;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::TICK_S;

pub(crate) const RADIUS_M: f64 = 0.35;
pub(crate) const HEIGHT_M: f64 = 0.4;
const LATENCY_TICKS: usize = 2;
/// The spread of the real speed, as a share of the wanted one.
const SPEED_NOISE: f64 = 0.02;
/// Odometry's error after a metre, and after a radian. It grows with the square root.
const DRIFT_M: f64 = 0.002;
const DRIFT_RAD: f64 = 0.001;
const STRIDE_HZ: f64 = 2.0;
/// At full gait.
const SWAY_ROLL_RAD: f64 = 0.025;
const SWAY_PITCH_RAD: f64 = 0.015;
const SWAY_TWIST: Twist = Twist::new(0.0, 0.04, 0.06);

/// Forward and left in metres a second, and yaw in radians a second.
pub(crate) type Twist = DVec3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub position: DVec2,
    pub yaw_rad: f64,
}

impl Pose {
    /// `step` is forward, left and yaw.
    fn moved(self, step: DVec3) -> Self {
        let heading = DVec2::from_angle(self.yaw_rad + step.z / 2.0);
        Self {
            position: self.position + heading.rotate(step.truncate()),
            yaw_rad: wrapped(self.yaw_rad + step.z),
        }
    }

    pub fn world_from_body(self) -> DAffine3 {
        let turn = DQuat::from_rotation_z(self.yaw_rad);
        DAffine3::from_rotation_translation(turn, self.position.extend(0.0))
    }
}

/// From -π to π.
pub(crate) fn wrapped(angle_rad: f64) -> f64 {
    angle_rad - TAU * (angle_rad / TAU).round()
}

struct Build {
    top_speed: Twist,
    acceleration: Twist,
    /// Slower commands than these start no step.
    dead_band: Twist,
    has_legs: bool,
}

const CAR: Build = Build {
    top_speed: Twist::new(1.0, 0.0, 2.0),
    acceleration: Twist::new(1.5, 0.0, 4.0),
    dead_band: Twist::ZERO,
    has_legs: false,
};

const DOG: Build = Build {
    top_speed: Twist::new(1.2, 0.6, 2.0),
    acceleration: Twist::new(1.5, 1.0, 4.0),
    dead_band: Twist::new(0.03, 0.03, 0.05),
    has_legs: true,
};

pub(crate) struct Base {
    build: &'static Build,
    pub pose: Pose,
    pub odometry: Pose,
    /// What it really did in the last tick.
    pub twist: Twist,
    /// The same without noise and sway.
    smooth: Twist,
    on_their_way: VecDeque<Twist>,
    /// How far it has rolled forward, and turned.
    pub travelled_m: f64,
    pub turned_rad: f64,
    stride_rad: f64,
    /// From 0, at rest, to 1.
    gait: f64,
}

impl Base {
    pub fn new(robot: GroundRobot, pose: Pose) -> Self {
        Self {
            build: match robot {
                GroundRobot::Car => &CAR,
                GroundRobot::Dog => &DOG,
            },
            pose,
            odometry: pose,
            twist: Twist::ZERO,
            smooth: Twist::ZERO,
            on_their_way: [Twist::ZERO; LATENCY_TICKS].into(),
            travelled_m: 0.0,
            turned_rad: 0.0,
            stride_rad: 0.0,
            gait: 0.0,
        }
    }

    /// Sets this tick's velocity. [`Self::go_on`] or [`Self::stall`] follows.
    pub fn drive(&mut self, command: Twist, rng: &mut ChaCha8Rng) {
        let build = self.build;
        self.on_their_way.push_back(command);
        let mut wanted = self.on_their_way.pop_front().unwrap_or_default();
        if wanted.abs().cmplt(build.dead_band).all() {
            wanted = Twist::ZERO;
        }
        let wanted = wanted.clamp(-build.top_speed, build.top_speed);
        let most = build.acceleration * TICK_S;
        self.smooth = wanted.clamp(self.smooth - most, self.smooth + most);
        if build.has_legs {
            let stepping = f64::from(u8::from(self.smooth != Twist::ZERO));
            self.gait = stepping.clamp(self.gait - 0.1, self.gait + 0.1);
            self.stride_rad = wrapped(self.stride_rad + TAU * STRIDE_HZ * TICK_S);
        }
        let sway = SWAY_TWIST * self.gait * self.stride_rad.cos();
        self.twist = self.smooth * (1.0 + SPEED_NOISE * normal(rng)) + sway;
    }

    pub fn next_pose(&self) -> Pose {
        self.pose.moved(self.twist * TICK_S)
    }

    pub fn go_on(&mut self, rng: &mut ChaCha8Rng) {
        let step = self.twist * TICK_S;
        let spread_m = DRIFT_M * step.truncate().length().sqrt();
        let spread = DVec3::new(spread_m, spread_m, DRIFT_RAD * step.z.abs().sqrt());
        self.pose = self.next_pose();
        self.odometry = self.odometry.moved(step + spread * normal(rng));
        self.travelled_m += step.x;
        self.turned_rad += step.z;
    }

    pub fn stall(&mut self) {
        (self.twist, self.smooth) = (Twist::ZERO, Twist::ZERO);
    }

    pub fn is_stepping(&self) -> bool {
        self.gait > 0.0
    }

    /// Right side down, and nose down.
    pub fn roll_and_pitch_rad(&self) -> [f64; 2] {
        [
            SWAY_ROLL_RAD * self.gait * self.stride_rad.sin(),
            SWAY_PITCH_RAD * self.gait * (2.0 * self.stride_rad).sin(),
        ]
    }

    /// As odometry has it.
    pub fn attitude(&self) -> DQuat {
        let [roll, pitch] = self.roll_and_pitch_rad();
        DQuat::from_euler(EulerRot::ZYX, self.odometry.yaw_rad, pitch, roll)
    }
}

fn normal(rng: &mut ChaCha8Rng) -> DVec3 {
    DVec3::from_array([(); 3].map(|()| rng.sample(StandardNormal)))
}

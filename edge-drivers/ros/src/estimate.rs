//! Where the base is in the world: its odometry, and the localiser's correction if there is one.

use std::time::Duration;

use glam::{DQuat, DVec2, DVec3, EulerRot};
use leo_robot::{Fix, Pose, RobotTime};
use leo_ros_bridge::Bridge;
use leo_ros_msgs::builtin_interfaces::Time;
use leo_ros_msgs::nav_msgs::Odometry;
use leo_ros_msgs::rosgraph_msgs::Clock;
use leo_ros_msgs::unitree_go::SportModeState;

use crate::clock::{TopicClock, is_from_clock};
use crate::phrase::intern;
use crate::track::{JUMP_DEG, JUMP_M, Odometer, Planar, Track};
use crate::transforms::{Transforms, frame_name, rotation};
use crate::wire::Feed;
use crate::{RosConfig, RosError};

const QUEUE: usize = 64;
/// After this long without `/clock`, nobody is publishing it.
const CLOCK_LIFETIME: Duration = Duration::from_secs(1);

const LATE: &str = "is stale: its messages arrive late, by their stamps. Relieve the network, \
                    publish a simulator's /clock, or restart leo if the robot has restarted";

enum Source {
    Odometry(Feed<Odometry>),
    Go2(Feed<SportModeState>),
}

pub(crate) struct Estimate {
    source: Source,
    clock_topic: Feed<Clock>,
    simulated_s: Option<f64>,
    clock: TopicClock,
    pub track: Track,
    /// Why the newest message was of no use.
    flaw: Option<&'static str>,
    pub odom_frame: String,
    /// The frame whose pose the odometry gives.
    pub base_frame: String,
    map_frame: Option<String>,
    world_from_steady: Option<Planar>,
    localisation_jumps: u32,
    pub fix: Option<Fix>,
    pub missing: &'static str,
}

impl Estimate {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        let topic = config.odometry_topic();
        Ok(Self {
            source: match config.is_placed_by_sport_state() {
                true => Source::Go2(Feed::bare(bridge, topic, QUEUE)?),
                false => Source::Odometry(Feed::open(bridge, topic, QUEUE)?),
            },
            clock_topic: Feed::open(bridge, &config.clock_topic, 1)?,
            simulated_s: None,
            clock: TopicClock::default(),
            track: Track::default(),
            flaw: None,
            odom_frame: config.odom_frame.to_string(),
            base_frame: config.base_frame.to_string(),
            map_frame: config.map_frame().map(String::from),
            world_from_steady: None,
            localisation_jumps: 0,
            fix: None,
            missing: "the odometry has not been read yet",
        })
    }

    pub fn poll(&mut self, now: RobotTime, transforms: &Transforms) {
        if let Some(tick) = self.clock_topic.drain(now).pop() {
            self.simulated_s = Some(tick.clock.as_secs_f64());
        }
        if !self.clock_topic.was_heard_within(now, CLOCK_LIFETIME) {
            self.simulated_s = None;
        }
        self.take_readings(now);
        let localised = self.localise(now, transforms);
        let is_fresh = |at| now.saturating_sub(at) <= crate::READING_LIFETIME;
        self.missing = match localised {
            Err(cause)
                if self
                    .track
                    .latest()
                    .is_some_and(|sample| is_fresh(sample.at)) =>
            {
                intern(&cause)
            }
            _ => self.why_no_odometry(now),
        };
    }

    fn take_readings(&mut self, now: RobotTime) {
        let readings: Vec<_> = match &mut self.source {
            Source::Go2(feed) => feed.drain(now).iter().map(from_sport_state).collect(),
            Source::Odometry(feed) => {
                let messages = feed.drain(now);
                if let Some(last) = messages.last() {
                    adopt(&mut self.odom_frame, &last.header.frame_id);
                    adopt(&mut self.base_frame, &last.child_frame_id);
                }
                messages.iter().map(from_odometry).collect()
            }
        };
        // All of them seem to arrive now. The newest shows how long the others have waited.
        let newest_s = readings.iter().flatten().next_back().map(|r| r.stamp_s);
        for reading in readings {
            let Some(mut reading) = reading else {
                self.flaw = Some("holds NaN, or an orientation that is no rotation");
                continue;
            };
            let waited_s = newest_s.map_or(0.0, |newest_s| newest_s - reading.stamp_s);
            let waited_s = if (0.0..1.0).contains(&waited_s) {
                waited_s
            } else {
                0.0
            };
            let arrived = now.saturating_sub(Duration::from_secs_f64(waited_s));
            let clock_s = self.simulated_s.map(|clock_s| clock_s - waited_s);
            let Some(at) = self.clock.place(arrived, reading.stamp_s, clock_s) else {
                self.flaw = Some("is stale: its stamps do not advance");
                continue;
            };
            self.flaw = Some(LATE);
            if reading.stamp_s == 0.0 {
                reading.stamp_s = at.as_secs_f64();
            }
            self.track.push(at, reading);
        }
    }

    fn why_no_odometry(&mut self, now: RobotTime) -> &'static str {
        match &mut self.source {
            Source::Odometry(feed) => feed.why_stale(now, "the odometry", self.flaw),
            Source::Go2(feed) => feed.why_stale(now, "the odometry", self.flaw),
        }
    }

    /// Brings `fix` up to date, unless the map's transform is missing.
    fn localise(&mut self, now: RobotTime, transforms: &Transforms) -> Result<(), String> {
        let Some(&sample) = self.track.latest() else {
            return Ok(());
        };
        let world_from_steady = match self.map_frame() {
            None => Planar::default(),
            Some(map) => {
                let map_from_odom = transforms.lookup(now, map, &self.odom_frame)?;
                Planar::flatten(map_from_odom) * self.track.steady_from_odom.inverse()
            }
        };
        let pose = world_from_steady * sample.pose();
        if let Some(before) = self.world_from_steady.replace(world_from_steady) {
            let before = before * sample.pose();
            if pose.position.distance(before.position) > JUMP_M
                || pose.degrees_from(before).abs() > JUMP_DEG
            {
                self.localisation_jumps += 1;
            }
        }
        let DVec2 { x, y } = pose.position;
        self.fix = Some(Fix {
            pose: Pose::new(x, y, 0.0, pose.degrees_from(Planar::default())),
            velocity_m_s: world_from_steady.direction(sample.velocity_m_s).extend(0.0),
            position_at: sample.at,
            world_from_body: world_from_steady.turn() * sample.attitude,
            attitude_at: sample.at,
        });
        Ok(())
    }

    fn map_frame(&self) -> Option<&str> {
        let frame = self.map_frame.as_deref();
        frame.filter(|frame| *frame != self.odom_frame)
    }

    pub fn jumps(&self) -> u32 {
        self.track.jumps + self.localisation_jumps
    }

    pub fn topic(&self) -> &str {
        match &self.source {
            Source::Odometry(feed) => &feed.name,
            Source::Go2(feed) => &feed.name,
        }
    }

    pub fn heard_at(&self) -> Option<RobotTime> {
        self.clock_topic.heard_at.max(match &self.source {
            Source::Odometry(feed) => feed.heard_at,
            Source::Go2(feed) => feed.heard_at,
        })
    }

    /// What the base's own clock reads: a simulator's `/clock`, or else by the odometry's stamps.
    pub fn clock_s(&self, now: RobotTime) -> Option<f64> {
        let newest_s = self.track.latest().map(|sample| sample.stamp_s);
        match (self.simulated_s, newest_s) {
            (Some(clock_s), Some(stamp_s)) if is_from_clock(stamp_s, clock_s) => {
                Some(clock_s.max(stamp_s))
            }
            _ => self.clock.reading_s(now).or(self.simulated_s),
        }
    }

    /// Zero, which controllers read as "now", until the base's clock is known.
    pub fn stamp(&self, now: RobotTime) -> Time {
        Time::from_secs_f64(self.clock_s(now).unwrap_or(0.0))
    }

    pub fn world_from_base_at(&self, stamp_s: f64) -> Option<Planar> {
        Some(self.world_from_steady? * self.track.pose_at(stamp_s)?)
    }

    /// The frame that stands for the world in ROS, which differs from it by any odometry resets.
    pub fn world_from_anchor(&self) -> (&str, Planar) {
        match self.map_frame() {
            Some(map) => (map, Planar::default()),
            None => (&self.odom_frame, self.track.steady_from_odom),
        }
    }
}

fn adopt(frame: &mut String, frame_id: &str) {
    if !frame_id.is_empty() {
        frame_name(frame_id).clone_into(frame);
    }
}

fn from_odometry(message: &Odometry) -> Option<Odometer> {
    let (pose, twist) = (message.pose.pose, message.twist.twist);
    if_finite(Odometer {
        stamp_s: message.header.stamp.as_secs_f64(),
        position: DVec2::new(pose.position.x, pose.position.y),
        attitude: rotation(pose.orientation)?,
        // Laser and visual odometry often leave the twist empty.
        velocity_m_s: Some(DVec2::new(twist.linear.x, twist.linear.y))
            .filter(|_| twist != Default::default()),
        yaw_rate_deg_s: (twist != Default::default()).then_some(twist.angular.z.to_degrees()),
    })
}

fn from_sport_state(state: &SportModeState) -> Option<Odometer> {
    let [roll, pitch, yaw] = state.imu_state.rpy.map(f64::from);
    if_finite(Odometer {
        stamp_s: state.stamp.as_secs_f64(),
        position: DVec3::from(state.position.map(f64::from)).truncate(),
        attitude: DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll),
        // Unitree does not say which frame its velocity is in.
        velocity_m_s: None,
        yaw_rate_deg_s: Some(f64::from(state.yaw_speed).to_degrees()),
    })
}

fn if_finite(reading: Odometer) -> Option<Odometer> {
    let is_finite = reading.position.is_finite()
        && reading.attitude.is_finite()
        && reading.velocity_m_s.is_none_or(DVec2::is_finite)
        && reading.yaw_rate_deg_s.is_none_or(f64::is_finite);
    is_finite.then_some(reading)
}

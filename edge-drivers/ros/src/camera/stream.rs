//! The last few pictures of a topic, still encoded, and when each was taken.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use leo_camera::Clock;
use leo_robot::RobotTime;
use leo_ros_bridge::{Bridge, Received, Role, Subscription};
use leo_ros_msgs::builtin_interfaces::Time;
use leo_ros_msgs::sensor_msgs::{CompressedImage, Image};
use leo_ros_msgs::std_msgs::Header;
use leo_ros_msgs::{Message, decode};

use crate::clock::{TopicClock, is_from_clock};
use crate::{READING_LIFETIME, RosConfig, RosError};

const KEPT: usize = 6;

/// The clocks that a camera may be stamping by. One of them shows how late its pictures are.
pub(super) struct Clocks {
    robot: Clock,
    /// `/clock` and the odometry, which both begin with a stamp. Each with its lead on `robot`,
    /// and when that was measured.
    topics: Vec<(Subscription, Option<(f64, RobotTime)>)>,
}

impl Clocks {
    pub fn open(bridge: &Bridge, config: &RosConfig, robot: Clock) -> Result<Self, RosError> {
        let odometry = config.body().map(|_| config.odometry_topic());
        let topics = [&*config.clock_topic].into_iter().chain(odometry);
        let topics = topics.map(|topic| Ok((bridge.subscribe(topic, 1)?, None)));
        Ok(Self {
            robot,
            topics: topics.collect::<Result<_, RosError>>()?,
        })
    }

    pub fn now(&self) -> RobotTime {
        (self.robot)()
    }

    fn arrival(robot: &Clock, received: &Received) -> RobotTime {
        robot().saturating_sub(received.arrived.elapsed())
    }

    pub fn poll(&mut self) {
        for (topic, lead) in &mut self.topics {
            if let Some(received) = topic.try_next()
                && let Ok(stamp) = decode::<Time>(&received.bytes)
            {
                let at = Self::arrival(&self.robot, &received);
                *lead = Some((stamp.as_secs_f64() - at.as_secs_f64(), at));
            }
        }
    }

    /// What the clock that made this stamp read when its message arrived.
    fn reading_s(&self, arrived: RobotTime, stamp_s: f64) -> Option<f64> {
        let now = self.now();
        let leads = self.topics.iter().filter_map(|(_, lead)| *lead);
        let leads = leads.filter(|(_, at)| now.saturating_sub(*at) <= READING_LIFETIME);
        // A camera on this computer stamps by its date, whatever that is.
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (leads.map(|(lead_s, _)| lead_s))
            .chain([date.as_secs_f64() - now.as_secs_f64()])
            .map(|lead_s| lead_s + arrived.as_secs_f64())
            .find(|&clock_s| is_from_clock(stamp_s, clock_s))
    }
}

pub(super) struct Shot {
    pub at: RobotTime,
    /// Where the camera gives none, its arrival.
    pub stamp_s: f64,
    pub bytes: Vec<u8>,
}

pub(super) enum Encoded {
    Raw(Image),
    Compressed(CompressedImage),
}

pub(super) struct Stream {
    bridge: Bridge,
    subscription: Subscription,
    clock: TopicClock,
    /// Oldest first.
    pub shots: VecDeque<Shot>,
    pub frame_id: Option<String>,
    /// Why the newest picture was of no use.
    flaw: Option<&'static str>,
}

impl Stream {
    pub fn open(bridge: &Bridge, topic: &str) -> Result<Self, RosError> {
        Ok(Self {
            bridge: bridge.clone(),
            subscription: bridge.subscribe(topic, KEPT)?,
            clock: TopicClock::default(),
            shots: VecDeque::new(),
            frame_id: None,
            flaw: None,
        })
    }

    pub fn name(&self) -> &str {
        self.subscription.name()
    }

    pub fn has_publisher(&self) -> bool {
        self.bridge
            .graph()
            .type_of(self.name(), Role::Publisher)
            .is_some()
    }

    /// Waits up to `patience` for the first picture.
    pub fn poll(&mut self, clocks: &mut Clocks, mut patience: Duration) {
        for _ in 0..KEPT {
            let Some(received) = self.subscription.next_within(std::mem::take(&mut patience))
            else {
                break;
            };
            clocks.poll();
            self.flaw = self.admit(received, clocks).err();
        }
        let now = clocks.now();
        self.shots
            .retain(|shot| now.saturating_sub(shot.at) <= READING_LIFETIME);
    }

    fn admit(&mut self, received: Received, clocks: &Clocks) -> Result<(), &'static str> {
        let header = decode::<Header>(&received.bytes).or(Err("carries no pictures"))?;
        self.frame_id = Some(header.frame_id);
        let (arrived, stamp_s) = (
            Clocks::arrival(&clocks.robot, &received),
            header.stamp.as_secs_f64(),
        );
        let at = self
            .clock
            .place(arrived, stamp_s, clocks.reading_s(arrived, stamp_s));
        let at = at.ok_or("has stamps that do not advance")?;
        if arrived.saturating_sub(at) > READING_LIFETIME {
            return Err(
                "is over a second late, by its stamps: use a compressed topic or a lower \
                        rate, and synchronise the robot's clocks",
            );
        }
        if self.shots.len() == KEPT {
            self.shots.pop_front();
        }
        let stamp_s = if stamp_s == 0.0 {
            at.as_secs_f64()
        } else {
            stamp_s
        };
        self.shots.push_back(Shot {
            at,
            stamp_s,
            bytes: received.bytes,
        });
        Ok(())
    }

    fn published_type(&self) -> Result<String, String> {
        let types = [Image::TYPE, CompressedImage::TYPE];
        (self.bridge.find(self.name(), Role::Publisher, &types)).map_err(|cause| cause.to_string())
    }

    pub fn read(&self, shot: &Shot) -> Result<Encoded, String> {
        let encoded = match self.published_type()? == Image::TYPE {
            true => decode(&shot.bytes).map(Encoded::Raw),
            false => decode(&shot.bytes).map(Encoded::Compressed),
        };
        encoded.map_err(|cause| cause.to_string())
    }

    pub fn why_empty(&self) -> String {
        match (self.published_type(), self.flaw) {
            (Err(cause), _) => cause,
            (_, Some(flaw)) => format!("{} {flaw}", self.name()),
            _ => format!("no new picture has come on {}", self.name()),
        }
    }
}

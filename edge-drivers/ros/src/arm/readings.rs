//! The joints' positions, which several publishers may share between them.

use leo_robot::RobotTime;
use leo_ros_bridge::Bridge;
use leo_ros_msgs::sensor_msgs::JointState;

use crate::clock::TopicClock;
use crate::phrase::intern;
use crate::wire::Feed;
use crate::{READING_LIFETIME, RosError};

const QUEUE: usize = 64;

struct Joint {
    name: String,
    clock: TopicClock,
    reading: Option<(f64, RobotTime)>,
}

pub(super) struct Readings {
    pub feed: Feed<JointState>,
    joints: Vec<Joint>,
    pub fault: Option<&'static str>,
}

impl Readings {
    pub fn open<'a>(
        bridge: &Bridge,
        topic: &str,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<Self, RosError> {
        let joint = |name: &str| Joint {
            name: name.into(),
            clock: TopicClock::default(),
            reading: None,
        };
        Ok(Self {
            feed: Feed::open(bridge, topic, QUEUE)?,
            joints: names.map(joint).collect(),
            fault: Some("the joint states have not been read yet"),
        })
    }

    pub fn poll(&mut self, now: RobotTime, clock_s: Option<f64>) {
        for state in self.feed.drain(now) {
            let stamp_s = state.header.stamp.as_secs_f64();
            for (name, &position) in state.name.iter().zip(&state.position) {
                if let Some(joint) = self.joints.iter_mut().find(|joint| joint.name == *name)
                    && position.is_finite()
                    && let Some(at) = joint.clock.place(now, stamp_s, clock_s)
                {
                    joint.reading = Some((position, at));
                }
            }
        }
        let is_fresh = |(_, at)| now.saturating_sub(at) <= READING_LIFETIME;
        let lacking = self
            .joints
            .iter()
            .find(|joint| !joint.reading.is_some_and(is_fresh));
        self.fault = lacking.map(|Joint { name, reading, .. }| {
            let flaw = match reading {
                None => format!("has no position for `{name}`: check the joint's name"),
                Some(_) => format!("is stale for `{name}`"),
            };
            self.feed
                .why_stale(now, "the joint state", Some(intern(&flaw)))
        });
    }

    /// Every position in the order of the names, and when the oldest was true.
    pub fn all(&self) -> Option<(Vec<f64>, RobotTime)> {
        let readings = self.joints.iter().map(|joint| joint.reading);
        let (positions, times): (_, Vec<_>) = readings.collect::<Option<_>>()?;
        Some((positions, times.into_iter().min()?))
    }
}

//! The newest transform of every frame, from `tf` and `tf_static`.

use std::collections::HashMap;
use std::time::Duration;

use glam::{DAffine3, DQuat, DVec3};
use leo_robot::RobotTime;
use leo_ros_bridge::Bridge;
use leo_ros_msgs::geometry_msgs::{Quaternion, TransformStamped};
use leo_ros_msgs::tf2_msgs::TFMessage;

use crate::clock::TopicClock;
use crate::wire::Feed;
use crate::{RosConfig, RosError};

const MAX_FRAMES: usize = 4096;
const MAX_NAME_BYTES: usize = 256;
/// Also ends the walk up a tree that has a loop.
const MAX_DEPTH: usize = 64;
const QUEUE: usize = 256;
/// Localisers publish once a scan or more often.
const LIFETIME: Duration = Duration::from_secs(3);

struct Link {
    parent: String,
    parent_from_child: DAffine3,
    /// Absent for a static one.
    heard_at: Option<RobotTime>,
    clock: TopicClock,
}

pub(crate) struct Transforms {
    moving: Feed<TFMessage>,
    fixed: Feed<TFMessage>,
    /// By child.
    links: HashMap<String, Link>,
}

/// `None` for what is no rotation, such as all zeros or NaN.
pub(crate) fn rotation(Quaternion { x, y, z, w }: Quaternion) -> Option<DQuat> {
    let rotation = DQuat::from_xyzw(x, y, z, w);
    ((rotation.length() - 1.0).abs() < 0.1).then(|| rotation.normalize())
}

/// tf2 ignores the leading slash that ROS 1 had.
pub(crate) fn frame_name(frame_id: &str) -> &str {
    frame_id.trim_start_matches('/')
}

impl Transforms {
    pub fn open(bridge: &Bridge, config: &RosConfig) -> Result<Self, RosError> {
        Ok(Self {
            moving: Feed::open(bridge, &config.tf_topic, QUEUE)?,
            fixed: Feed::latched(bridge, &config.tf_static_topic)?,
            links: HashMap::new(),
        })
    }

    pub fn poll(&mut self, now: RobotTime) {
        for (messages, heard_at) in [
            (self.fixed.drain(now), None),
            (self.moving.drain(now), Some(now)),
        ] {
            for transform in messages.iter().flat_map(|message| &message.transforms) {
                self.insert(transform, heard_at);
            }
        }
    }

    pub fn heard_at(&self) -> Option<RobotTime> {
        self.moving.heard_at
    }

    fn insert(&mut self, stamped: &TransformStamped, heard_at: Option<RobotTime>) {
        let [parent, child] =
            [&stamped.header.frame_id, &stamped.child_frame_id].map(|id| frame_name(id));
        let shift = stamped.transform.translation;
        let shift = DVec3::new(shift.x, shift.y, shift.z);
        let Some(turn) = rotation(stamped.transform.rotation) else {
            return;
        };
        let has_room = self.links.len() < MAX_FRAMES || self.links.contains_key(child);
        if !shift.is_finite() || !has_room || parent.len().max(child.len()) > MAX_NAME_BYTES {
            return;
        }
        let parent_from_child = DAffine3::from_rotation_translation(turn, shift);
        let link = self.links.entry(child.into()).or_insert_with(|| Link {
            parent: String::new(),
            parent_from_child,
            heard_at,
            clock: TopicClock::default(),
        });
        // Localisers date their transforms ahead, so a stamp tells only whether it is a new one.
        let stamp_s = stamped.header.stamp.as_secs_f64();
        if heard_at.is_none_or(|now| link.clock.place(now, stamp_s, None).is_some()) {
            parent.clone_into(&mut link.parent);
            link.parent_from_child = parent_from_child;
            link.heard_at = heard_at;
        }
    }

    /// The frame and each of its ancestors.
    fn lineage<'a>(&'a self, frame: &'a str) -> Vec<&'a str> {
        let parent = |frame: &&str| self.links.get(*frame).map(|link| link.parent.as_str());
        std::iter::successors(Some(frame), parent)
            .take(MAX_DEPTH)
            .collect()
    }

    /// The transform `to` from `from`, or the link that is missing or stale.
    pub fn lookup(&self, now: RobotTime, to: &str, from: &str) -> Result<DAffine3, String> {
        let [above_to, above_from] = [to, from].map(|frame| self.lineage(frame_name(frame)));
        let Some(shared) = above_to.iter().find(|frame| above_from.contains(frame)) else {
            let [to_root, from_root] = [&above_to, &above_from].map(|line| line[line.len() - 1]);
            return Err(format!(
                "no transform leads from `{to}` to `{from}`: nothing on {} or {} joins \
                 `{from_root}` to the tree of `{to_root}`",
                self.moving.name, self.fixed.name
            ));
        };
        let shared_from = |lineage: &[&str]| {
            let mut below = lineage.iter().take_while(|frame| *frame != shared);
            below.try_fold(DAffine3::IDENTITY, |child_from_start, child| {
                let link = &self.links[*child];
                match link.heard_at {
                    Some(at) if now.saturating_sub(at) > LIFETIME => Err(format!(
                        "the transform from `{}` to `{child}` on {} is stale",
                        link.parent, self.moving.name
                    )),
                    _ => Ok(link.parent_from_child * child_from_start),
                }
            })
        };
        Ok(shared_from(&above_to)?.inverse() * shared_from(&above_from)?)
    }
}

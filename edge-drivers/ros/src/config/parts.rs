//! The tables inside `[ros]`.

use leo_camera::Mount;
use leo_robot::bounded::{positive, some_positive};
use serde::Deserialize;

use super::values::{Choice, Label, Name, within};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Nav2Config {
    pub action: Name,
    pub plan_topic: Name,
}

impl Default for Nav2Config {
    fn default() -> Self {
        Self {
            action: Name("navigate_to_pose".into()),
            plan_topic: Name("plan".into()),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Go2Config {
    pub request_topic: Name,
    pub response_topic: Name,
    pub state_topic: Name,
    pub remote_topic: Name,
    pub low_state_topic: Name,
}

impl Default for Go2Config {
    fn default() -> Self {
        Self {
            request_topic: Name("/api/sport/request".into()),
            response_topic: Name("/api/sport/response".into()),
            state_topic: Name("/sportmodestate".into()),
            remote_topic: Name("/wirelesscontroller".into()),
            low_state_topic: Name("/lf/lowstate".into()),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ArmConfig {
    pub topic: Name,
    pub joint_states_topic: Name,
}

impl Default for ArmConfig {
    fn default() -> Self {
        Self {
            topic: Name("arm_controller/joint_trajectory".into()),
            joint_states_topic: Name("joint_states".into()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GripperKind {
    /// A `JointTrajectory` topic.
    #[default]
    Trajectory,
    /// A `Float64MultiArray` topic.
    Position,
    /// `GripperCommand` or `ParallelGripperCommand`, whichever the server has.
    Action,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GripperConfig {
    #[serde(default)]
    pub kind: GripperKind,
    pub(super) topic: Option<Name>,
    pub joint: Label,
    #[serde(deserialize_with = "within::<-1000, 1000, _, _>")]
    pub open: f64,
    #[serde(deserialize_with = "within::<-1000, 1000, _, _>")]
    pub closed: f64,
    #[serde(default, deserialize_with = "some_positive::<10_000, _>")]
    pub max_effort: Option<f64>,
    /// How long a trajectory takes.
    #[serde(default = "usual_seconds", deserialize_with = "positive::<3, _>")]
    pub seconds: f64,
}

fn usual_seconds() -> f64 {
    0.8
}

impl GripperConfig {
    pub(super) fn simulated() -> Self {
        Self {
            kind: GripperKind::default(),
            topic: None,
            joint: Label("gripper_joint".into()),
            open: 0.12,
            closed: 0.0,
            max_effort: None,
            seconds: usual_seconds(),
        }
    }

    pub fn topic(&self) -> &str {
        self.topic.as_deref().unwrap_or(match self.kind {
            GripperKind::Trajectory => "gripper_controller/joint_trajectory",
            GripperKind::Position => "gripper_controller/commands",
            GripperKind::Action => "gripper_controller/gripper_cmd",
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CameraConfig {
    pub topic: Name,
    pub depth_topic: Choice,
    info_topic: Option<Name>,
    rectified: Option<bool>,
    /// In place of the one in the pictures' headers.
    pub optical_frame: Option<Label>,
    /// In place of the transforms.
    pub mount: Option<Mount>,
    #[serde(deserialize_with = "within::<0, 2, _, _>")]
    pub base_height_m: Option<f64>,
}

impl Default for CameraConfig {
    fn default() -> Self {
        Self {
            topic: Name("camera/color/image_raw".into()),
            depth_topic: Choice::Usual,
            info_topic: None,
            rectified: None,
            optical_frame: None,
            mount: None,
            base_height_m: None,
        }
    }
}

impl CameraConfig {
    /// The picture's topic without its transport: its folder with the slash, and the rest.
    fn parts(&self) -> (&str, &str) {
        let topic = self
            .topic
            .strip_suffix("/compressed")
            .unwrap_or(&self.topic);
        topic.split_at(topic.rfind('/').map_or(0, |slash| slash + 1))
    }

    pub fn info_topic(&self) -> String {
        let beside = || format!("{}camera_info", self.parts().0);
        self.info_topic.as_deref().map_or_else(beside, String::from)
    }

    /// Where a RealSense has it. Other cameras' depth is not known to be aligned.
    pub fn usual_depth_topic(&self) -> String {
        let folder = self.parts().0;
        let camera = folder.strip_suffix("color/").unwrap_or(folder);
        format!("{camera}aligned_depth_to_color/image_raw")
    }

    pub fn is_rectified(&self) -> bool {
        self.rectified.unwrap_or(self.parts().1.contains("rect"))
    }
}

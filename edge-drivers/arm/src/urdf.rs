//! Finds the arm's chain in a URDF, which may describe the whole robot.

use std::collections::HashMap;
use std::f64::consts::PI;

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use urdf_rs::{JointType, Robot};

use crate::chain::{Chain, Joint};
use crate::{ArmConfig, ArmError, JointLimits, MAX_JOINTS};

const MAX_BYTES: usize = 4 << 20;
/// The parser recurses once for each level.
const MAX_NESTING: usize = 64;
const MAX_CHAIN_LINKS: usize = 100;
/// Catches a file in millimetres, and bounds the work of a collision check.
const MAX_LENGTH_M: f64 = 5.0;

/// The chain, and the names of its moving joints.
pub(crate) fn read(config: &ArmConfig, text: &str) -> Result<(Chain, Vec<String>), ArmError> {
    let robot = parse(text)?;
    let path = path_to_tool(&robot, config)?;
    let moving = path.iter().filter(|j| j.joint_type != JointType::Fixed);
    let names: Vec<String> = moving.map(|joint| joint.name.clone()).collect();
    if !(1..=MAX_JOINTS).contains(&names.len()) {
        return Err(ArmError::new(format!(
            "an arm needs 1 to {MAX_JOINTS} moving joints between base_link and tool_link, \
             and this has {}: {names:?}",
            names.len()
        )));
    }

    let mut joints: Vec<Joint> = Vec::new();
    let mut link_from_here = config.body_from_base_link();
    let mut length_m = 0.0;
    for described in path {
        let [roll, pitch, yaw] = described.origin.rpy.0;
        let origin = DAffine3::from_rotation_translation(
            DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll),
            described.origin.xyz.0.into(),
        );
        if !origin.is_finite() {
            return Err(fault(described, "has an origin that is not a number"));
        }
        length_m += origin.translation.length();
        link_from_here *= origin;
        if described.joint_type != JointType::Fixed {
            let joint = moving_joint(described, link_from_here, config.speed_share)?;
            length_m += joint.stroke_m();
            joints.push(joint);
            link_from_here = DAffine3::IDENTITY;
        } else if let Some(last) = joints.last_mut() {
            last.bends.push(link_from_here.translation);
        }
    }
    if length_m > MAX_LENGTH_M {
        return Err(ArmError::new(format!(
            "the arm is {length_m:.1} m long, and at most {MAX_LENGTH_M} m is supported: \
             a URDF's lengths are in metres"
        )));
    }
    let chain = Chain {
        joints,
        last_link_from_tool: link_from_here * config.tool_link_from_tool()?,
    };
    Ok((chain, names))
}

fn parse(text: &str) -> Result<Robot, ArmError> {
    if text.len() > MAX_BYTES {
        return Err(ArmError::new(format!(
            "the URDF is larger than {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let text = text.trim_start_matches('\u{feff}');
    let xacro = || {
        ArmError::new(
            "this is a xacro file: expand it with `xacro FILE > arm.urdf`, and set `urdf` to that",
        )
    };
    let mut depth = 0_usize;
    for tag in tags(text) {
        if tag.starts_with("xacro:") {
            return Err(xacro());
        } else if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['?', '!']) && !tag.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_NESTING {
            return Err(ArmError::new(format!(
                "the URDF's elements are nested more than {MAX_NESTING} deep"
            )));
        }
    }
    urdf_rs::read_from_string(text).map_err(|cause| {
        if tags(text).any(|tag| tag.contains("${")) {
            xacro()
        } else {
            ArmError::new(format!("this is not a valid URDF: {cause}"))
        }
    })
}

/// What stands between each pair of angle brackets, comments and character data aside.
fn tags(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            (_, text) = text.split_once('<')?;
            if text.starts_with("!--") {
                (_, text) = text.split_once("-->")?;
            } else if text.starts_with("![CDATA[") {
                (_, text) = text.split_once("]]>")?;
            } else {
                let mut quote = None;
                let end = text.find(|letter| {
                    match quote {
                        None if letter == '"' || letter == '\'' => quote = Some(letter),
                        Some(opening) if letter == opening => quote = None,
                        _ => {}
                    }
                    letter == '>' && quote.is_none()
                })?;
                let tag;
                (tag, text) = text.split_at(end);
                return Some(tag);
            }
        }
    })
}

fn path_to_tool<'a>(
    robot: &'a Robot,
    config: &ArmConfig,
) -> Result<Vec<&'a urdf_rs::Joint>, ArmError> {
    let (base, tool) = (config.base_link.as_ref(), &config.tool_link);
    for (key, name) in [("base_link", base), ("tool_link", Some(tool))] {
        if let Some(name) = name
            && !robot.links.iter().any(|link| link.name == *name)
        {
            let links: Vec<_> = robot.links.iter().take(60).map(|l| &l.name).collect();
            return Err(ArmError::new(format!(
                "{key} is {name:?}, but the URDF has no such link; its links include {links:?}"
            )));
        }
    }
    let mut joint_to = HashMap::new();
    for joint in &robot.joints {
        if joint_to.insert(&joint.child.link, joint).is_some() {
            return Err(fault(joint, "moves a link that another joint also moves"));
        }
    }

    let mut path = Vec::new();
    let mut link = tool;
    while Some(link) != base {
        match (joint_to.get(link), base) {
            (Some(&joint), _) if path.len() < MAX_CHAIN_LINKS => {
                path.push(joint);
                link = &joint.parent.link;
            }
            (Some(_), _) => {
                return Err(ArmError::new(format!(
                    "the joints before {tool:?} form a loop, or are more than {MAX_CHAIN_LINKS}"
                )));
            }
            (None, Some(base)) => {
                return Err(ArmError::new(format!(
                    "no joints lead from base_link {base:?} out to tool_link {tool:?}, \
                     which hangs from {link:?}"
                )));
            }
            (None, None) => break,
        }
    }
    path.reverse();
    Ok(path)
}

fn moving_joint(
    described: &urdf_rs::Joint,
    parent_from_joint: DAffine3,
    speed_share: f64,
) -> Result<Joint, ArmError> {
    let limit = &described.limit;
    let (slides, mut lower, mut upper) = match described.joint_type {
        JointType::Revolute => (false, limit.lower, limit.upper),
        JointType::Continuous => (false, f64::NEG_INFINITY, f64::INFINITY),
        JointType::Prismatic => (true, limit.lower, limit.upper),
        _ => {
            return Err(fault(
                described,
                "is not revolute, continuous, prismatic or fixed: set base_link to a link after it",
            ));
        }
    };
    if described.mimic.is_some() {
        return Err(fault(
            described,
            "mimics another: set tool_link to a link before it, such as the palm",
        ));
    }
    if let Some(soft) = &described.safety_controller
        && soft.soft_lower_limit < soft.soft_upper_limit
        && lower < upper
    {
        lower = lower.max(soft.soft_lower_limit);
        upper = upper.min(soft.soft_upper_limit);
    }
    if lower.partial_cmp(&upper) != Some(std::cmp::Ordering::Less) {
        return Err(fault(
            described,
            "needs a <limit> whose lower is below its upper",
        ));
    }
    let axis = DVec3::from(described.axis.xyz.0)
        .try_normalize()
        .ok_or_else(|| fault(described, "has an axis without a direction"))?;
    // Exporters write 0, or a huge number, where nobody has measured the speed.
    let (assumed, most) = if slides { (0.1, 0.5) } else { (1.0, PI) };
    let full_speed = if limit.velocity >= 1e-3 && limit.velocity.is_finite() {
        limit.velocity.min(most)
    } else {
        assumed
    };
    Ok(Joint {
        parent_from_joint,
        axis,
        slides,
        limits: JointLimits {
            lower,
            upper,
            speed: full_speed * speed_share,
        },
        bends: Vec::new(),
    })
}

fn fault(joint: &urdf_rs::Joint, what: &str) -> ArmError {
    ArmError::new(format!("joint {:?} {what}", joint.name))
}

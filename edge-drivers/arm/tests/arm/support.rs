//! The arms under test, and geometry that shares no code with theirs.

use std::path::Path;

use glam::{DAffine3, DQuat, DVec3};
use leo_arm::{Arm, ArmConfig, Block, Joints, Workspace};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

pub const CUBE: DVec3 = DVec3::splat(0.04);
pub const BOTTLE: DVec3 = DVec3::new(0.08, 0.08, 0.3);

pub fn file(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/arm/arms");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

pub fn config(name: &str) -> ArmConfig {
    toml::from_str(&file(&format!("{name}.toml"))).unwrap()
}

pub fn arm(name: &str) -> Arm {
    if name == "simulated" {
        return Arm::simulated();
    }
    Arm::new(&config(name), &file(&format!("{name}.urdf"))).unwrap()
}

pub fn every_arm() -> impl Iterator<Item = (&'static str, Arm)> {
    (["simulated", "four", "six", "seven", "sliding"].into_iter()).map(|name| (name, arm(name)))
}

pub fn joints(positions: &[f64]) -> Joints {
    Joints::new(positions).unwrap()
}

pub fn any_joints(arm: &Arm, random: &mut ChaCha8Rng) -> Joints {
    let limits = arm.joint_limits().into_iter();
    let positions: Vec<_> = limits
        .map(|limit| random.random_range(limit.lower.max(-3.1)..limit.upper.min(3.1)))
        .collect();
    joints(&positions)
}

pub fn block(name: &str, centre: DVec3, size_m: DVec3) -> Block {
    Block {
        name: name.into(),
        centre,
        size_m,
    }
}

pub fn on_floor(name: &str, x: f64, y: f64, size_m: DVec3) -> Block {
    block(name, DVec3::new(x, y, size_m.z / 2.0), size_m)
}

pub fn person(x: f64, y: f64) -> Block {
    on_floor("person", x, y, DVec3::new(0.3, 0.5, 1.75))
}

pub fn open_floor() -> Workspace {
    Workspace {
        person_distance_m: 0.4,
        ..Workspace::default()
    }
}

pub fn anywhere(random: &mut ChaCha8Rng) -> Workspace {
    let mut coordinate = || random.random_range(-20.0..20.0);
    Workspace {
        world_from_body: DAffine3::from_rotation_translation(
            DQuat::from_rotation_z(coordinate()),
            DVec3::new(coordinate(), coordinate(), 0.0),
        ),
        ..open_floor()
    }
}

pub fn distance_to(block: &Block, point: DVec3) -> f64 {
    let half = block.size_m / 2.0;
    point.distance(point.clamp(block.centre - half, block.centre + half))
}

/// How far a point of the body frame is from breaking a rule. Zero or less breaks one.
pub fn room_at(arm: &Arm, workspace: &Workspace, point: DVec3) -> f64 {
    let config = arm.config();
    let outside = (point.truncate().length() - config.base_radius_m).max(0.0);
    let from_base = outside.hypot((point.z - config.base_height_m).max(0.0));
    let in_world = workspace.world_from_body.transform_point3(point);
    let people = workspace.people.iter();
    (people.map(|person| distance_to(person, in_world) - workspace.person_distance_m))
        .chain(workspace.things.iter().map(|t| distance_to(t, in_world)))
        .fold(point.z.min(from_base), f64::min)
}

/// The least room around the links from the shoulder to the palm, and around the fingertips.
pub fn room(arm: &Arm, workspace: &Workspace, positions: &Joints) -> f64 {
    let points = arm.link_points(positions);
    let links = points[1..points.len() - 1]
        .windows(2)
        .flat_map(|ends| (0..=20).map(move |step| ends[0].lerp(ends[1], f64::from(step) / 20.0)));
    let tool = arm.body_from_tool(positions);
    let tips = [-0.5, 0.0, 0.5].map(|side| DVec3::Y * side * arm.config().gripper_opening_m);
    links
        .map(|point| room_at(arm, workspace, point) - arm.config().link_radius_m)
        .chain(tips.map(|tip| room_at(arm, workspace, tool.transform_point3(tip))))
        .fold(f64::INFINITY, f64::min)
}

pub fn along(from: Joints, to: Joints) -> impl Iterator<Item = Joints> {
    (0..=150).map(move |step| from.lerp(&to, f64::from(step) / 150.0))
}

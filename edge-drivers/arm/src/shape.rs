//! The space that the arm fills, as balls strung along its links, its hand and what it carries.

use glam::{DAffine3, DVec3};

use crate::chain::{Chain, Frames};
use crate::{Arm, ArmConfig, Joints};

pub(crate) const FINGER_RADIUS_M: f64 = 0.008;
/// How deep the hollow between two neighbouring balls may be.
const HOLLOW_M: f64 = 0.003;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// Where the arm comes out of the base, which it therefore cannot keep clear of.
    Root,
    Link,
    Palm,
    Finger,
    Cargo,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ball {
    pub part: Part,
    pub radius_m: f64,
    /// The index of the joint whose link carries it.
    pub link: usize,
    pub in_link: DVec3,
    /// On a sliding joint's shaft, how much of the joint's travel it stays behind by.
    pub lag: f64,
}

impl Ball {
    pub fn centre(&self, chain: &Chain, positions: &Joints, frames: &Frames) -> DVec3 {
        let behind = chain.joints[self.link].axis * (positions[self.link] * self.lag);
        frames.links[self.link].transform_point3(self.in_link - behind)
    }

    /// At least the length of the path that it takes while the joints go in a straight line.
    pub fn most_travel_m(&self, chain: &Chain, from: &Joints, to: &Joints) -> f64 {
        let mut lever_m = self.in_link.length();
        let mut travel_m = 0.0;
        for (index, joint) in chain.joints[..=self.link].iter().enumerate().rev() {
            let change = (to[index] - from[index]).abs();
            travel_m += if joint.slides {
                lever_m += from[index].abs().max(to[index].abs());
                change
            } else {
                change * lever_m
            };
            lever_m += joint.parent_from_joint.translation.length();
        }
        travel_m
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// From the mount outwards.
    pub balls: Vec<Ball>,
    /// How many of the first balls are far enough from the hand for it to run into them.
    pub inner_count: usize,
}

impl Shape {
    /// `root_m` is the length, from the second joint on, that counts as [`Part::Root`].
    pub fn new(chain: &Chain, config: &ArmConfig, root_m: f64) -> Self {
        let radius_m = config.link_radius_m;
        let last = chain.joints.len() - 1;
        let mut balls = Vec::new();
        let mut along_m = Vec::new();
        let mut length_m = 0.0;
        let mut root_end_m = f64::INFINITY;
        for (link, joint) in chain.joints.iter().enumerate() {
            if link == 1 {
                root_end_m = length_m + root_m;
            }
            let mut add = |in_link, lag, at_m: f64| {
                let part = if at_m < root_end_m {
                    Part::Root
                } else {
                    Part::Link
                };
                along_m.push(at_m);
                balls.push(Ball {
                    part,
                    radius_m,
                    link,
                    in_link,
                    lag,
                });
            };
            // A shaft adds no length here, as it may be drawn in.
            for lag in shares(joint.stroke_m(), radius_m) {
                add(DVec3::ZERO, lag, length_m);
            }
            for ends in outline(chain, config, link).windows(2) {
                let span_m = ends[0].distance(ends[1]);
                for share in shares(span_m, radius_m).skip(1) {
                    add(ends[0].lerp(ends[1], share), 0.0, length_m + span_m * share);
                }
                length_m += span_m;
            }
        }
        let inner_count = along_m.partition_point(|at_m| length_m - at_m > 6.0 * radius_m);

        let mut add_line = |part, radius_m, from: DVec3, to: DVec3| {
            balls.extend(shares(from.distance(to), radius_m).map(|share| {
                Ball {
                    part,
                    radius_m,
                    link: last,
                    in_link: chain
                        .last_link_from_tool
                        .transform_point3(from.lerp(to, share)),
                    lag: 0.0,
                }
            }));
        };
        let aside = DVec3::Y * (config.gripper_opening_m / 2.0 + FINGER_RADIUS_M);
        let palm_aside = DVec3::Y * (aside.y + FINGER_RADIUS_M - radius_m).max(0.0);
        let palm = palm_in_tool(config);
        add_line(Part::Palm, radius_m, palm - palm_aside, palm + palm_aside);
        // The fingers may be open or shut.
        for tip in [-aside, DVec3::ZERO, aside] {
            let knuckle = tip - DVec3::X * config.finger_length_m;
            add_line(Part::Finger, FINGER_RADIUS_M, knuckle, tip);
        }
        Self { balls, inner_count }
    }

    /// The same with a box in the hand: balls that fill it, and points along its edges.
    pub fn carrying(&self, chain: &Chain, tool_from_cargo: DAffine3, size_m: DVec3) -> Self {
        let link_from_cargo = chain.last_link_from_tool * tool_from_cargo;
        let mut shape = self.clone();
        let mut add = |in_cargo, radius_m| {
            shape.balls.push(Ball {
                part: Part::Cargo,
                radius_m,
                link: chain.joints.len() - 1,
                in_link: link_from_cargo.transform_point3(in_cargo),
                lag: 0.0,
            });
        };
        let radius_m = size_m.min_element() / 2.0;
        let core_m = size_m - 2.0 * radius_m;
        let across =
            |span_m: f64| shares(span_m, radius_m.max(0.05)).map(move |s| (s - 0.5) * span_m);
        for x in across(core_m.x) {
            for y in across(core_m.y) {
                across(core_m.z).for_each(|z| add(DVec3::new(x, y, z), radius_m));
            }
        }
        for axis in 0..3 {
            for (one, other) in [(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)] {
                for share in shares(size_m[axis], FINGER_RADIUS_M) {
                    let mut on_edge = [share - 0.5, one, other];
                    on_edge.rotate_right(axis);
                    add(DVec3::from(on_edge) * size_m, 0.0);
                }
            }
        }
        shape
    }
}

fn palm_in_tool(config: &ArmConfig) -> DVec3 {
    DVec3::NEG_X * (config.finger_length_m + config.link_radius_m)
}

/// The line that a link follows in its own frame, from its joint to the next or to the palm.
pub(crate) fn outline(chain: &Chain, config: &ArmConfig, link: usize) -> Vec<DVec3> {
    let mut points = vec![DVec3::ZERO];
    let bends = chain.joints[link].bends.iter();
    if let Some(next) = chain.joints.get(link + 1) {
        points.extend(bends);
        points.push(next.parent_from_joint.translation);
    } else {
        // Frames between the fingers, such as the tool link's own, are no part of the metal.
        let tool_from_link = chain.last_link_from_tool.inverse();
        let palm = palm_in_tool(config);
        points.extend(bends.filter(|&&bend| tool_from_link.transform_point3(bend).x < palm.x));
        points.push(chain.last_link_from_tool.transform_point3(palm));
    }
    points
}

/// How far the shape sticks out beyond the base's radius.
pub(crate) fn overhang_m(arm: &Arm, shape: &Shape, positions: &Joints) -> f64 {
    let frames = arm.chain.frames(positions);
    let radii_m = shape.balls.iter().map(|ball| {
        let centre = ball.centre(&arm.chain, positions, &frames);
        centre.truncate().length() + ball.radius_m
    });
    radii_m.fold(0.0, f64::max) - arm.config.base_radius_m
}

/// Where to put balls along a line, from 0 to 1.
fn shares(length_m: f64, radius_m: f64) -> impl Iterator<Item = f64> {
    let spacing_m = (8.0 * radius_m * HOLLOW_M).sqrt();
    let gaps = (length_m / spacing_m - 1e-6).ceil() as usize;
    (0..=gaps).map(move |index| index as f64 / gaps.max(1) as f64)
}

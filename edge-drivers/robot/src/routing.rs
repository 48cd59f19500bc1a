//! Finds an aircraft's ways around things. The gate checks the result like any other route.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use glam::DVec3;

use crate::gate::{Envelope, Obstacle};
use crate::{GeoOrigin, Limits};

/// How wide of an edge a detour passes.
const BERTH_M: f64 = 1.0;
/// How many legs may be tried at each height, from the lowest up. The search runs between two
/// setpoints, so its work is bounded, and there is less in the way higher up.
const LEGS_TRIED: [usize; 4] = [1800, 200, 200, 200];

/// The corners of a path from `from` to `to` that goes around or over `obstacles`, `to` included.
///
/// It is the straight line when that is clear, when it breaks one of the limits themselves, or
/// when there is no way. The gate then says why not.
pub fn around_obstacles(
    limits: &Limits,
    geo_origin: Option<GeoOrigin>,
    obstacles: &[Obstacle],
    from: DVec3,
    to: DVec3,
) -> Vec<DVec3> {
    let detour = || {
        let envelope = Envelope::new(limits, geo_origin, obstacles);
        let worth_a_search = from.is_finite()
            && envelope.is_clear(to, to)
            && !envelope.is_clear(from, to)
            && Envelope::new(limits, geo_origin, &[]).is_clear(from, to);
        if !worth_a_search {
            return None;
        }
        let mut path = levels(limits, from.z.max(to.z))
            .filter(|level| envelope.is_clear(to.with_z(level.z_m), to))
            .find_map(|level| path_at_level(&envelope, from, to, level))?;
        path.push(to);
        path.dedup();
        Some(path)
    };
    detour().unwrap_or_else(|| vec![to])
}

/// The corners of a path from `from` to a point above the origin.
pub(crate) fn way_home(envelope: &Envelope, limits: &Limits, from: DVec3) -> Option<Vec<DVec3>> {
    levels(limits, from.z).find_map(|level| path_at_level(envelope, from, DVec3::ZERO, level))
}

#[derive(Clone, Copy)]
struct Level {
    z_m: f64,
    most_legs: usize,
}

/// The heights to try, from `lowest_m` up.
fn levels(limits: &Limits, lowest_m: f64) -> impl Iterator<Item = Level> {
    let lowest_m = lowest_m.clamp(limits.floor_m, limits.ceiling_m);
    let ceiling_m = limits.ceiling_m;
    let higher = [3.0, 10.0]
        .into_iter()
        .map(move |climb_m| lowest_m + climb_m);
    let below_ceiling = std::iter::once(lowest_m)
        .chain(higher)
        .filter(move |z| *z < ceiling_m);
    below_ceiling
        .chain([ceiling_m])
        .zip(LEGS_TRIED)
        .map(|(z_m, most_legs)| Level { z_m, most_legs })
}

/// A path to the point of `level` that is over `goal`.
fn path_at_level(
    envelope: &Envelope,
    from: DVec3,
    goal: DVec3,
    level: Level,
) -> Option<Vec<DVec3>> {
    let start = from.with_z(level.z_m);
    let mut path = search(envelope, start, goal.with_z(level.z_m), level.most_legs)?;
    if envelope.is_clear(from, start) {
        path.insert(0, start);
    } else {
        // An aircraft beyond the fence comes back first, and changes height on the way.
        envelope.is_clear(from, *path.first()?).then_some(())?;
    }
    Some(path)
}

/// A* over the turning points. Each corner aims at the goal, and turns to a boundary's points only
/// once that boundary has been in its way, so things that are off to the side cost nothing.
fn search(envelope: &Envelope, start: DVec3, goal: DVec3, most_legs: usize) -> Option<Vec<DVec3>> {
    const START: usize = 0;
    const GOAL: usize = 1;
    if !envelope.is_clear(goal, goal) {
        return None;
    }
    let mut nodes = vec![start, goal];
    let mut nodes_of_boundary = Vec::new();
    for points in envelope.turning_points(BERTH_M) {
        nodes_of_boundary.push(nodes.len()..nodes.len() + points.len());
        nodes.extend(points.iter().map(|point| point.extend(start.z)));
    }
    let millimetres = |a: usize, b: usize| (nodes[a].distance(nodes[b]) * 1e3) as u64;
    let candidate = |flown_mm: u64, from: usize, to: usize| {
        let total_mm = flown_mm.saturating_add(millimetres(from, to));
        Reverse((
            total_mm.saturating_add(millimetres(to, GOAL)),
            flown_mm,
            from,
            to,
        ))
    };

    let mut came_from = vec![None; nodes.len()];
    let mut turned_to = HashSet::new();
    let mut open = BinaryHeap::from([candidate(0, START, GOAL)]);
    for _ in 0..most_legs {
        let Reverse((_, flown_mm, from, to)) =
            std::iter::from_fn(|| open.pop()).find(|&Reverse((.., to))| came_from[to].is_none())?;
        if let Some(blocker) = envelope.blocker(nodes[from], nodes[to]) {
            if turned_to.insert((from, blocker)) {
                let turns = nodes_of_boundary[blocker].clone();
                open.extend(turns.map(|turn| candidate(flown_mm, from, turn)));
            }
            continue;
        }
        came_from[to] = Some(from);
        if to == GOAL {
            let backwards = std::iter::successors(Some(GOAL), |&node| came_from[node]);
            let mut path: Vec<_> = backwards
                .take_while(|&node| node != START)
                .map(|node| nodes[node])
                .collect();
            path.reverse();
            return Some(path);
        }
        open.push(candidate(
            flown_mm.saturating_add(millimetres(from, to)),
            to,
            GOAL,
        ));
    }
    None
}

/// The yaw that looks along a leg, if the leg is long enough to be worth a turn.
pub fn heading_deg(from: DVec3, to: DVec3) -> Option<f64> {
    const WORTH_A_TURN_M: f64 = 1.0;
    let leg = (to - from).truncate();
    (leg.length() >= WORTH_A_TURN_M).then(|| leg.to_angle().to_degrees())
}

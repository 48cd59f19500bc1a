//! The places where a range sensor has met something, and has not since seen through.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use glam::DVec2;

use super::movers::Movers;
use crate::RobotTime;
use crate::ground::Scan;

const TILE_M: f64 = 1.0;
/// A hit this near a known point is that point. More would round off corners.
const SAME_POINT_M: f64 = 0.02;
/// Further hits are smeared by the error in the robot's heading.
const RANGE_M: f64 = 10.0;
/// Half a degree each.
const BEARINGS: usize = 720;
/// How far to each side of a point the next ray is looked for.
const RAY_GAP_BEARINGS: usize = 5;
/// A ray has passed a point once it ends this far beyond it.
const PASSED_M: f64 = 0.08;
/// What is this near counts as seen: the sensors may be unable to see it again from here.
pub(super) const CLOSE_BY_M: f64 = 1.5;
const LEGS_SEEN_M: f64 = 4.0;
const MISSES_TO_CLEAR: u8 = 2;
/// Some 10,000 m² with walls in every one. Beyond that, the furthest are forgotten.
const MAX_TILES: usize = 10_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub at: DVec2,
    pub seen_at: RobotTime,
    misses: u8,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Map {
    tiles: BTreeMap<(i32, i32), Vec<Point>>,
    /// With the place from which it was made.
    last_sweep: Option<(DVec2, Sweep)>,
    pub movers: Movers,
}

/// How far a scan saw along each bearing. NaN where it had no ray.
#[derive(Clone, Debug)]
pub(super) struct Sweep(Vec<f32>);

impl Sweep {
    fn of(scan: &Scan) -> Self {
        let mut ranges_m = vec![f32::NAN; BEARINGS];
        for end in scan.hits.iter().chain(&scan.misses) {
            let ray = *end - scan.origin;
            if ray.is_finite() {
                let range_m = &mut ranges_m[bearing_index(ray)];
                *range_m = range_m.min(ray.length() as f32);
            }
        }
        Self(ranges_m)
    }

    /// The shorter of the two rays that enclose `direction`, so that a ray which grazes a wall
    /// does not wipe it out.
    pub fn reach_m(&self, direction: DVec2) -> Option<f64> {
        let middle = bearing_index(direction);
        let next_ray = |stride: usize| {
            (1..=RAY_GAP_BEARINGS)
                .map(|gap| self.0[(middle + gap * stride) % BEARINGS])
                .find(|range_m| !range_m.is_nan())
        };
        let sides_m = next_ray(1)?.min(next_ray(BEARINGS - 1)?);
        Some(sides_m.min(self.0[middle]).into())
    }
}

fn bearing_index(direction: DVec2) -> usize {
    (direction.to_angle().rem_euclid(TAU) / TAU * BEARINGS as f64) as usize % BEARINGS
}

fn tile_of(point: DVec2) -> (i32, i32) {
    (point / TILE_M).floor().as_ivec2().into()
}

impl Map {
    /// Hits that `is_wanted` turns down still show how far their rays were free.
    pub fn observe(&mut self, now: RobotTime, scan: &Scan, is_wanted: impl Fn(DVec2) -> bool) {
        let sweep = Sweep::of(scan);
        self.retain_near(scan.origin, RANGE_M, |point| {
            let towards = point.at - scan.origin;
            let distance_m = towards.length();
            let is_passed =
                distance_m >= scan.blind_m && sweep.reach_m(towards) > Some(distance_m + PASSED_M);
            if distance_m <= CLOSE_BY_M {
                point.seen_at = now;
            }
            point.misses += u8::from(is_passed);
            point.misses < MISSES_TO_CLEAR
        });
        self.movers.observe(now, scan, &sweep);
        self.last_sweep = Some((scan.origin, sweep));
        let in_range = |hit: &DVec2| hit.distance(scan.origin) <= RANGE_M;
        for at in scan.hits.iter().copied().filter(in_range) {
            if is_wanted(at) {
                self.add(now, at);
            }
        }
        if self.tiles.len() > MAX_TILES {
            let mut keys: Vec<_> = self.tiles.keys().copied().collect();
            keys.sort_by_key(|key| self.tiles[key][0].at.distance(scan.origin).to_bits());
            for key in &keys[MAX_TILES * 9 / 10..] {
                self.tiles.remove(key);
            }
        }
    }

    fn add(&mut self, seen_at: RobotTime, at: DVec2) {
        let tile = self.tiles.entry(tile_of(at)).or_default();
        let is_same = |point: &&mut Point| point.at.distance(at) < SAME_POINT_M;
        let fresh = |at| Point {
            at,
            seen_at,
            misses: 0,
        };
        match tile.iter_mut().find(is_same) {
            // Averaging takes the sensor's noise off a wall's face.
            Some(point) => *point = fresh(point.at.lerp(at, 0.25)),
            None => tile.push(fresh(at)),
        }
    }

    /// `keep` is asked about every point within `reach_m`, and about some beyond.
    pub fn retain_near(
        &mut self,
        centre: DVec2,
        reach_m: f64,
        mut keep: impl FnMut(&mut Point) -> bool,
    ) {
        let (low, high) = (tile_of(centre - reach_m), tile_of(centre + reach_m));
        for x in low.0..=high.0 {
            let is_emptied = |_: &_, tile: &mut Vec<Point>| {
                tile.retain_mut(&mut keep);
                tile.is_empty()
            };
            self.tiles
                .extract_if((x, low.1)..=(x, high.1), is_emptied)
                .for_each(drop);
        }
    }

    /// Every point within `reach_m`, and some beyond.
    pub fn near(&self, centre: DVec2, reach_m: f64) -> impl Iterator<Item = &Point> {
        let (low, high) = (tile_of(centre - reach_m), tile_of(centre + reach_m));
        (low.0..=high.0)
            .flat_map(move |x| self.tiles.range((x, low.1)..=(x, high.1)))
            .flat_map(|(_, tile)| tile)
    }

    /// Whether the last scan's rays passed `point`, near enough to be too close for a leg to hide.
    pub fn sees_past(&self, point: DVec2) -> bool {
        self.last_sweep.as_ref().is_some_and(|(origin, sweep)| {
            let range_m = point.distance(*origin);
            range_m <= LEGS_SEEN_M && sweep.reach_m(point - *origin) > Some(range_m)
        })
    }

    /// Whether there has been a scan, and the last had no ray towards `point`.
    pub fn looks_away_from(&self, point: DVec2) -> bool {
        self.last_sweep
            .as_ref()
            .is_some_and(|(origin, _)| !self.covers(point - *origin))
    }

    /// Whether the last scan had rays in that direction.
    pub fn covers(&self, direction: DVec2) -> bool {
        let reach_m = |(_, sweep): &(_, Sweep)| sweep.reach_m(direction);
        self.last_sweep.as_ref().and_then(reach_m).is_some()
    }
}

//! Finds a way across the floor, a slice at a time, as it runs between two commands.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use glam::{DVec2, IVec2};

use super::terrain::{OPEN_M, Terrain};

/// Room that a planned path leaves beyond the limits, so that noise does not block it again.
pub(super) const SPARE_M: f64 = 0.02;
const CELL_M: f64 = 0.05;
/// In the open, the search strides this many cells at once.
const STRIDE_CELLS: i32 = 4;
/// A path keeps this margin wherever that costs little.
const COMFORT_M: f64 = 0.25;
const TIGHT_COST: f64 = 3.0;
/// Above 1, the path may be a little longer than the best, and is found much sooner.
const GREED: f64 = 1.3;
const CELLS_A_SLICE: usize = 1000;
const MAX_CELLS: usize = 500_000;
const SIDES: [[i32; 2]; 8] = [
    [1, 0],
    [1, 1],
    [0, 1],
    [-1, 1],
    [-1, 0],
    [-1, -1],
    [0, -1],
    [1, -1],
];

pub(super) enum Outcome {
    Searching,
    /// The corners after the start, up to and including the goal.
    Found(Vec<DVec2>),
    NoWay,
}

#[derive(Debug)]
pub(super) struct Search {
    outwards: Front,
    /// Only there to show quickly that the goal is walled in.
    backwards: Option<Front>,
}

impl Search {
    pub fn new(terrain: &Terrain, start: DVec2, goal: DVec2) -> Self {
        Self {
            outwards: Front::new(terrain, start, goal),
            backwards: terrain
                .allows(goal)
                .then(|| Front::new(terrain, goal, start)),
        }
    }

    /// `terrain` includes up to [`SPARE_M`].
    pub fn advance(&mut self, terrain: &Terrain) -> Outcome {
        let Front { start, goal, .. } = self.outwards;
        if is_shortcut(terrain, &[start, goal].map(|at| (at, terrain.margin_m(at)))) {
            return Outcome::Found(vec![goal]);
        }
        match self.outwards.advance(terrain) {
            Outcome::Searching => {}
            outcome => return outcome,
        }
        match self.backwards.as_mut().map(|front| front.advance(terrain)) {
            Some(Outcome::NoWay) => return Outcome::NoWay,
            Some(Outcome::Found(_)) => self.backwards = None,
            _ => {}
        }
        Outcome::Searching
    }
}

#[derive(Clone, Copy, Debug)]
struct Node {
    at: DVec2,
    margin_m: f64,
    cost_m: f64,
    parent: Option<IVec2>,
    is_closed: bool,
}

/// A*. The graph crates run a search to its end in one call.
#[derive(Debug)]
struct Front {
    start: DVec2,
    goal: DVec2,
    nodes: HashMap<IVec2, Node>,
    open: BinaryHeap<Reverse<(u64, [i32; 2])>>,
}

impl Front {
    fn new(terrain: &Terrain, start: DVec2, goal: DVec2) -> Self {
        let cell = (start / CELL_M).round().as_ivec2();
        let node = Node {
            at: start,
            margin_m: terrain.margin_m(start),
            cost_m: 0.0,
            parent: None,
            is_closed: false,
        };
        Self {
            start,
            goal,
            nodes: HashMap::from([(cell, node)]),
            open: BinaryHeap::from([Reverse((0, cell.into()))]),
        }
    }

    fn advance(&mut self, terrain: &Terrain) -> Outcome {
        for _ in 0..CELLS_A_SLICE {
            let next = self.open.pop().filter(|_| self.nodes.len() < MAX_CELLS);
            let Some(cell) = next.map(|Reverse((_, cell))| IVec2::from(cell)) else {
                return Outcome::NoWay;
            };
            let Some(node) = self.nodes.get_mut(&cell).filter(|node| !node.is_closed) else {
                continue;
            };
            node.is_closed = true;
            let node = *node;
            if node.at.distance(self.goal) <= OPEN_M {
                // The goal itself need not leave any room to spare.
                let least_m = terrain.margin_m(self.goal).clamp(-SPARE_M, 0.0);
                if terrain.first_under(least_m, node.at, self.goal).is_none() {
                    return Outcome::Found(self.path_through(terrain, node));
                }
            }
            self.expand(terrain, cell, node);
        }
        Outcome::Searching
    }

    fn expand(&mut self, terrain: &Terrain, cell: IVec2, node: Node) {
        let stride = if node.margin_m >= OPEN_M {
            STRIDE_CELLS
        } else {
            1
        };
        let middle = (cell + stride / 2).div_euclid(IVec2::splat(stride));
        for side in SIDES {
            let next_cell = (middle + IVec2::from(side)) * stride;
            let next = self.nodes.entry(next_cell).or_insert_with(|| {
                let (at, margin_m) = roomy_point(terrain, next_cell);
                Node {
                    at,
                    margin_m,
                    cost_m: f64::INFINITY,
                    parent: None,
                    is_closed: margin_m < 0.0,
                }
            });
            let tightness = (1.0 - next.margin_m / COMFORT_M).max(0.0);
            let cost_m = node.cost_m + node.at.distance(next.at) * (1.0 + TIGHT_COST * tightness);
            if !next.is_closed && cost_m < next.cost_m {
                (next.cost_m, next.parent) = (cost_m, Some(cell));
                let estimate_m = cost_m + GREED * next.at.distance(self.goal);
                self.open
                    .push(Reverse((estimate_m.to_bits(), next_cell.into())));
            }
        }
    }

    fn path_through(&self, terrain: &Terrain, last: Node) -> Vec<DVec2> {
        let backwards = std::iter::successors(Some(last), |node| Some(self.nodes[&node.parent?]));
        let mut path: Vec<_> = backwards.map(|node| (node.at, node.margin_m)).collect();
        path.reverse();
        path.push((self.goal, terrain.margin_m(self.goal)));
        let path = straighten(terrain, &straighten(terrain, &path));
        path[1..].iter().map(|(at, _)| *at).collect()
    }
}

/// The cell's middle, or if that is just blocked, the freest place in it. A doorway may leave the
/// robot's centre a strip that is narrower than a cell.
fn roomy_point(terrain: &Terrain, cell: IVec2) -> (DVec2, f64) {
    let with_margin = |at| (at, terrain.margin_m(at));
    let middle = with_margin(cell.as_dvec2() * CELL_M);
    if !(-CELL_M / 2.0..0.0).contains(&middle.1) {
        return middle;
    }
    let offsets = [DVec2::X, DVec2::Y]
        .into_iter()
        .flat_map(|axis| [-0.5, -0.25, 0.25, 0.5].map(|share| axis * share * CELL_M));
    let others = offsets.map(|offset| with_margin(middle.0 + offset));
    others.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(middle)
}

/// Leaves out the corners that can be cut.
fn straighten(terrain: &Terrain, mut rest: &[(DVec2, f64)]) -> Vec<(DVec2, f64)> {
    let mut kept = vec![rest[0]];
    while rest.len() > 1 {
        let mut spans = std::iter::successors(Some(rest.len() - 1), |span| Some(span * 3 / 4));
        let span = spans.find(|&span| span <= 1 || is_shortcut(terrain, &rest[..=span]));
        rest = &rest[span.unwrap_or(1)..];
        kept.push(rest[0]);
    }
    kept
}

/// Whether the straight line between the ends of `stretch` has about as much room as it has.
fn is_shortcut(terrain: &Terrain, stretch: &[(DVec2, f64)]) -> bool {
    let tightest_m = stretch.iter().map(|(_, m)| *m).fold(COMFORT_M, f64::min);
    let (from, to) = (stretch[0].0, stretch[stretch.len() - 1].0);
    // One tight place must not excuse grazing another, far from it.
    let is_short = from.distance(to) <= 4.0 * OPEN_M;
    let least_m = match is_short {
        true => tightest_m.min(tightest_m * 0.8),
        false => COMFORT_M * 0.8,
    };
    terrain.first_under(least_m, from, to).is_none()
}

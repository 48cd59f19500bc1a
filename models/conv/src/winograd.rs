//! Winograd's F(4×4, 3×3), which takes 36 multiplications for a tile where the definition takes 144.
//!
//! It interpolates at 0, ±A, ±B and ∞. These round less than the usual ±1 and ±2.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use crate::Map;
use crate::conv::{Band, with_scratch};
use crate::multiply::{Multiply, Place};
use crate::plane::Extent;
use crate::simd::{BLOCK, Block, Kernel, Vector};

/// The side of a tile of the output.
pub(crate) const TILE: usize = 4;
/// The side of the patch of input that a tile reads.
const PATCH: usize = TILE + 2;
const POINTS: usize = PATCH * PATCH;
const A: f32 = 0.625;
const B: f32 = 1.5;

/// More tiles at once use each weight more often, but spill from the L2 cache.
const TILES_AT_ONCE: usize = 30;
pub(crate) const CELLS_PER_BAND: usize = TILES_AT_ONCE * TILE * TILE;

/// For one input channel and one output channel.
pub(crate) fn products(output: Extent) -> usize {
    output.rows.div_ceil(TILE) * output.columns.div_ceil(TILE) * PATCH * PATCH
}

/// From `[inputs, 3, 3]` to `[POINTS, inputs]`, with the inputs filled up to whole blocks.
pub(crate) fn panel(filters: &[Block]) -> Vec<Block> {
    let filters = filters.as_chunks::<9>().0;
    let inputs = filters.len().next_multiple_of(BLOCK);
    let (a, b) = (f64::from(A), f64::from(B));
    let at = |point: f64, other: f64| {
        let scale = 2.0 * point * point * (point * point - other * other);
        [1.0, point, point * point].map(|power| power / scale)
    };
    let at_zero = [1.0 / (a * a * b * b), 0.0, 0.0];
    let matrix = [
        at_zero,
        at(a, b),
        at(-a, b),
        at(b, a),
        at(-b, a),
        [0.0, 0.0, 1.0],
    ];
    let mix = |shares: [f64; 3], taps: &[[f64; BLOCK]; 3]| -> [f64; BLOCK] {
        std::array::from_fn(|lane| (0..3).map(|tap| shares[tap] * taps[tap][lane]).sum())
    };
    let mut panel = vec![Block::default(); POINTS * inputs];
    for (input, filter) in filters.iter().enumerate() {
        let filter = filter.map(|block| block.0.map(f64::from));
        let rows = filter.as_chunks::<3>().0;
        for column in 0..PATCH {
            let mixed = std::array::from_fn(|row| mix(matrix[column], &rows[row]));
            for row in 0..PATCH {
                let weights = mix(matrix[row], &mixed).map(|weight| weight as f32);
                panel[(row * PATCH + column) * inputs + input] = Block(weights);
            }
        }
    }
    panel
}

pub(crate) fn convolve(input: &Map, mut band: Band) {
    let (isa, extent) = (band.isa, band.extent);
    let planes = input.planes();
    let tiles = band.rows.len().div_ceil(TILE) * extent.columns.div_ceil(TILE);
    let at_once = tiles.div_ceil((tiles / TILES_AT_ONCE).max(1));
    // Odd, so that the points of one tile fall on different lines of the cache.
    let point_pitch = (at_once * planes.len()) | 1;
    let depth = planes.len() * BLOCK;
    let place = |tile| Place {
        input: tile * depth,
        output: tile * POINTS,
    };
    let places: Vec<_> = (0..at_once).map(place).collect();
    with_scratch(POINTS * (point_pitch + at_once), |scratch| {
        let (points, products) = scratch.split_at_mut(POINTS * point_pitch);
        for first in (0..tiles).step_by(at_once) {
            let batch = first..tiles.min(first + at_once);
            for (index, plane) in planes.iter().enumerate() {
                isa.run(ToPoints {
                    input: &plane[band.rows.start * extent.pitch()..],
                    extent,
                    tiles: batch.clone(),
                    points: &mut points[index..],
                    tile_pitch: planes.len(),
                    point_pitch,
                });
            }
            for target in &mut band.targets {
                for (point, weights) in target.panel.chunks(depth).enumerate() {
                    isa.run(Multiply {
                        runs: &[bytemuck::cast_slice(&points[point * point_pitch..])],
                        depth,
                        weights,
                        places: &places[..batch.len()],
                        output: &mut products[point..],
                    });
                }
                isa.run(FromPoints {
                    products: products.as_chunks().0,
                    extent,
                    tiles: batch.clone(),
                    output: target.output,
                });
                if batch.end == tiles {
                    target.finish(isa, extent);
                }
            }
        }
    });
}

/// The first row and column of a tile, within its band.
#[inline(always)]
fn corner(tile: usize, extent: Extent) -> (usize, usize) {
    let across = extent.columns.div_ceil(TILE);
    (tile / across * TILE, tile % across * TILE)
}

/// Transforms the patches of one plane.
struct ToPoints<'a> {
    /// From the margin above and to the left of the band.
    input: &'a [Block],
    extent: Extent,
    tiles: Range<usize>,
    points: &'a mut [Block],
    tile_pitch: usize,
    point_pitch: usize,
}

impl Kernel for ToPoints<'_> {
    #[inline(always)]
    fn run<V: Vector, const PARTS: usize, const CELLS: usize>(self) {
        let pitch = self.extent.pitch();
        let mut halfway = [[Block::default(); PATCH]; PATCH];
        for (slot, tile) in self.tiles.enumerate() {
            let (top, left) = corner(tile, self.extent);
            for row in 0..PATCH {
                let cells = &self.input[(top + row) * pitch + left..][..PATCH];
                for part in 0..PARTS {
                    let values = evaluate(load::<V>(cells, part));
                    for column in 0..PATCH {
                        values[column].store(&mut halfway[column][row], part);
                    }
                }
            }
            for column in 0..PATCH {
                for part in 0..PARTS {
                    let values = evaluate(load::<V>(&halfway[column], part));
                    for row in 0..PATCH {
                        let point = row * PATCH + column;
                        let index = point * self.point_pitch + slot * self.tile_pitch;
                        values[row].store(&mut self.points[index], part);
                    }
                }
            }
        }
    }
}

/// Transforms the products back into tiles of one plane.
struct FromPoints<'a> {
    products: &'a [[Block; POINTS]],
    extent: Extent,
    tiles: Range<usize>,
    output: &'a mut [Block],
}

impl Kernel for FromPoints<'_> {
    #[inline(always)]
    fn run<V: Vector, const PARTS: usize, const CELLS: usize>(self) {
        let pitch = self.extent.pitch();
        let band_rows = self.output.len() / pitch;
        let mut halfway = [[Block::default(); PATCH]; TILE];
        for (products, tile) in self.products.iter().zip(self.tiles) {
            let (top, left) = corner(tile, self.extent);
            for row in 0..PATCH {
                for part in 0..PARTS {
                    let values = interpolate(load::<V>(&products[row * PATCH..], part));
                    for column in 0..TILE {
                        values[column].store(&mut halfway[column][row], part);
                    }
                }
            }
            // A tile may hang over the edge, where the margin must stay zero.
            for column in 0..TILE.min(self.extent.columns - left) {
                for part in 0..PARTS {
                    let values = interpolate(load::<V>(&halfway[column], part));
                    for row in 0..TILE {
                        if top + row < band_rows {
                            let index = (top + row) * pitch + left + column;
                            values[row].store(&mut self.output[index], part);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn load<V: Vector>(blocks: &[Block], part: usize) -> [V; PATCH] {
    let mut values = [V::splat(0.0); PATCH];
    for index in 0..PATCH {
        values[index] = V::load(&blocks[index], part);
    }
    values
}

/// `value · factor + addend`
#[inline(always)]
fn scaled<V: Vector>(value: V, factor: f32, addend: V) -> V {
    value.mul_add(V::splat(factor), addend)
}

#[inline(always)]
fn evaluate<V: Vector>([d0, d1, d2, d3, d4, d5]: [V; PATCH]) -> [V; PATCH] {
    let (even_a, odd_a) = (scaled(d2, -B * B, d4), scaled(d1, -B * B, d3));
    let (even_b, odd_b) = (scaled(d2, -A * A, d4), scaled(d1, -A * A, d3));
    [
        scaled(scaled(d0, -B * B, d2), -A * A, even_a),
        scaled(odd_a, A, even_a),
        scaled(odd_a, -A, even_a),
        scaled(odd_b, B, even_b),
        scaled(odd_b, -B, even_b),
        scaled(odd_a, -A * A, scaled(d3, -B * B, d5)),
    ]
}

#[inline(always)]
fn interpolate<V: Vector>([m0, m1, m2, m3, m4, m5]: [V; PATCH]) -> [V; TILE] {
    let (even_a, odd_a) = (m1.add(m2), m1.sub(m2));
    let (even_b, odd_b) = (m3.add(m4), m3.sub(m4));
    [
        m0.add(even_a).add(even_b),
        scaled(odd_a, A, odd_b.mul(V::splat(B))),
        scaled(even_a, A * A, even_b.mul(V::splat(B * B))),
        scaled(odd_a, A * A * A, scaled(odd_b, B * B * B, m5)),
    ]
}

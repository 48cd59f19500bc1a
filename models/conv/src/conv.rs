//! A convolution: its choice of method, and how its work is shared out.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::finish::Finish;
use crate::plane::{Extent, Plane};
use crate::simd::{BLOCK, Block, Isa};
use crate::{Activation, Map, Shortcut, direct, winograd};

/// Winograd's weights are four times as large. Past this many pairs of channels they would add
/// hundreds of megabytes to a large network.
const MAX_WINOGRAD_PAIRS: usize = 192 * 192;

/// The kernel is square and odd, and the input is padded with zeros by half its size.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub inputs: usize,
    pub outputs: usize,
    pub kernel: usize,
    pub stride: usize,
}

pub struct Conv {
    geometry: Geometry,
    method: Method,
    /// One panel for each plane of the output, in the order that the method reads it.
    panels: Vec<Vec<Block>>,
    bias: Vec<Block>,
    activation: Activation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    /// Reads the planes where they lie.
    Direct,
    /// Copies a few rows first: for a picture, or a kernel that reaches past a plane's margin.
    Staged,
    Winograd,
}

/// Some rows of some of the output's planes: the work that one thread takes at a time.
pub(crate) struct Band<'a> {
    pub isa: Isa,
    pub geometry: Geometry,
    /// Of the whole output.
    pub extent: Extent,
    pub rows: Range<usize>,
    pub targets: Vec<Target<'a>>,
}

/// A band's share of one plane.
pub(crate) struct Target<'a> {
    pub panel: &'a [Block],
    /// From the band's first cell on, at the plane's pitch.
    pub output: &'a mut [Block],
    bias: &'a Block,
    activation: Activation,
    /// Laid out as `output` is.
    shortcut: Shortcut<&'a [Block]>,
}

static PRODUCTS: AtomicU64 = AtomicU64::new(0);

/// For benchmarks: the multiply-adds of all of this process's convolutions.
pub fn products_so_far() -> u64 {
    PRODUCTS.load(Relaxed)
}

impl Conv {
    /// `weight` is `[outputs, inputs, kernel, kernel]`.
    pub fn new(geometry: Geometry, weight: &[f32], bias: &[f32], activation: Activation) -> Self {
        let Geometry {
            inputs,
            outputs,
            kernel,
            stride,
        } = geometry;
        let filter_length = inputs * kernel * kernel;
        assert!(kernel % 2 == 1 && stride > 0 && !weight.is_empty());
        assert!(weight.len() == outputs * filter_length && bias.len() == outputs);
        let method = match (kernel, stride) {
            _ if inputs < BLOCK / 2 || kernel > 3 => Method::Staged,
            (3, 1) if inputs * outputs <= MAX_WINOGRAD_PAIRS => Method::Winograd,
            _ => Method::Direct,
        };
        let panel = |filters: &[f32]| {
            let filters = interleave(filters, filter_length);
            match method {
                Method::Direct => direct::panel(&filters, geometry, BLOCK),
                Method::Staged => direct::panel(&filters, geometry, inputs),
                Method::Winograd => winograd::panel(&filters),
            }
        };
        Self {
            geometry,
            method,
            panels: weight.chunks(BLOCK * filter_length).map(panel).collect(),
            bias: (bias.chunks(BLOCK).flat_map(|bias| interleave(bias, 1))).collect(),
            activation,
        }
    }

    pub fn forward(&self, input: &Map, shortcut: Shortcut<&Map>) -> Map {
        let Geometry {
            inputs, outputs, ..
        } = self.geometry;
        assert_eq!(input.shape()[0], inputs);
        let extent = input.extent.strided(self.geometry.stride);
        let shortcut = shortcut.map(|map| {
            assert_eq!(map.shape(), [outputs, extent.rows, extent.columns]);
            map.planes()
        });
        PRODUCTS.fetch_add(self.products(extent) as u64, Relaxed);
        let mut planes = input.workspace.planes(extent, self.panels.len());
        let mut bands = self.bands(input.workspace.isa, extent, planes.len());
        for (index, plane) in planes.iter_mut().enumerate() {
            let shortcut = shortcut.as_ref().map(|planes| &planes[index][..]);
            self.share_out(index, plane, shortcut, &mut bands);
        }
        // One band at a time, so that a thread that loses its core holds up little.
        let bands = bands.into_iter().flatten().collect::<Vec<_>>();
        bands
            .into_par_iter()
            .with_max_len(1)
            .for_each(|band| match self.method {
                Method::Direct => direct::in_place(input, band),
                Method::Staged => direct::staged(input, band),
                Method::Winograd => winograd::convolve(input, band),
            });
        Map::from_planes(&input.workspace, planes, outputs, extent)
    }

    fn products(&self, output: Extent) -> usize {
        let for_each_pair = match self.method {
            Method::Winograd => winograd::products(output),
            _ => output.rows * output.columns * self.geometry.kernel.pow(2),
        };
        for_each_pair * self.geometry.inputs * self.geometry.outputs
    }

    /// Cuts the output into rows that fit the cache, and those into groups of planes if there are
    /// too few for the threads. The bands have no targets yet.
    fn bands<'a>(&self, isa: Isa, extent: Extent, planes: usize) -> Vec<Vec<Band<'a>>> {
        let threads = rayon::current_num_threads();
        // Each group repeats Winograd's transform of the input, or the staging.
        let (step, cells, fewest_bands) = match self.method {
            Method::Direct => (1, direct::cells_per_band(self.geometry), 4 * threads - 3),
            Method::Staged => (1, direct::STAGED_CELLS_PER_BAND, threads),
            Method::Winograd => (winograd::TILE, winograd::CELLS_PER_BAND, threads),
        };
        let steps = extent.rows.div_ceil(step);
        let count = match (extent.rows * extent.columns).div_ceil(cells) {
            count if count < threads => count,
            count => count.next_multiple_of(threads),
        };
        let count = count.min(steps);
        let groups = fewest_bands.div_ceil(count).min(planes);
        let edge = |index: usize| extent.rows.min(index * steps / count * step);
        let band = |index| Band {
            isa,
            geometry: self.geometry,
            extent,
            rows: edge(index)..edge(index + 1),
            targets: Vec::with_capacity(planes.div_ceil(groups)),
        };
        let group = |_| (0..count).map(band).collect();
        (0..groups).map(group).collect()
    }

    fn share_out<'a>(
        &'a self,
        index: usize,
        plane: &'a mut Plane,
        shortcut: Shortcut<&'a [Block]>,
        groups: &mut [Vec<Band<'a>>],
    ) {
        let bands = &mut groups[index * groups.len() / self.panels.len()];
        let extent = bands[0].extent;
        let mut rest = &mut plane[extent.index(0, 0)..];
        for band in bands {
            let output;
            (output, rest) = rest.split_at_mut(band.rows.len() * extent.pitch());
            band.targets.push(Target {
                panel: &self.panels[index],
                output,
                bias: &self.bias[index],
                activation: self.activation,
                shortcut: shortcut.map(|plane| &plane[extent.index(band.rows.start, 0)..]),
            });
        }
    }
}

impl Target<'_> {
    /// Turns the sums into the layer's output.
    pub fn finish(&mut self, isa: Isa, extent: Extent) {
        let pitch = extent.pitch();
        for (row, sums) in self.output.chunks_mut(pitch).enumerate() {
            isa.run(Finish {
                sums: &mut sums[..extent.columns],
                bias: self.bias,
                activation: self.activation,
                shortcut: self.shortcut.map(|cells| &cells[row * pitch..]),
            });
        }
    }
}

/// From up to 16 rows of `length` values, to `length` blocks with one row in each lane.
fn interleave(rows: &[f32], length: usize) -> Vec<Block> {
    let mut blocks = vec![Block::default(); length];
    for (lane, row) in rows.chunks(length).enumerate() {
        for (block, &value) in blocks.iter_mut().zip(row) {
            block.0[lane] = value;
        }
    }
    blocks
}

/// Lends this thread's working memory, which holds anything.
pub(crate) fn with_scratch(blocks: usize, work: impl FnOnce(&mut [Block])) {
    thread_local!(static SCRATCH: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) });
    SCRATCH.with_borrow_mut(|scratch| {
        if scratch.len() < blocks {
            *scratch = vec![Block::default(); blocks];
        }
        work(&mut scratch[..blocks]);
    });
}

//! The layers without weights.

use rayon::prelude::*;

use crate::Map;
use crate::plane::Extent;
use crate::simd::{BLOCK, Block};

impl Map {
    /// Doubles the rows and columns by repeating them.
    pub fn upsample(&self) -> Self {
        let extent = Extent {
            rows: 2 * self.extent.rows,
            columns: 2 * self.extent.columns,
        };
        self.by_plane(extent, |input, output| {
            for row in 0..extent.rows {
                let pairs = output[extent.row(row)].as_chunks_mut().0;
                for (pair, &block) in pairs.iter_mut().zip(&input[self.extent.row(row / 2)]) {
                    *pair = [block; 2];
                }
            }
        })
    }

    /// The maxima over an odd, square window, which is padded with −∞ by half its size.
    pub fn max_pool(&self, window: usize, stride: usize) -> Self {
        assert!(window % 2 == 1);
        let extent = self.extent.strided(stride);
        let reach = |index: usize, count: usize| {
            let centre = index * stride;
            centre.saturating_sub(window / 2)..count.min(centre + window / 2 + 1)
        };
        self.by_plane(extent, |input, output| {
            let mut tallest = vec![Block::default(); self.extent.columns];
            for row in 0..extent.rows {
                tallest.fill(LOWEST);
                for source in reach(row, self.extent.rows) {
                    for (most, block) in tallest.iter_mut().zip(&input[self.extent.row(source)]) {
                        *most = greater(*most, block);
                    }
                }
                for (column, most) in output[extent.row(row)].iter_mut().enumerate() {
                    let columns = &tallest[reach(column, self.extent.columns)];
                    *most = columns.iter().fold(LOWEST, greater);
                }
            }
        })
    }

    fn by_plane(&self, extent: Extent, fill: impl Fn(&[Block], &mut [Block]) + Sync) -> Self {
        let inputs = self.planes();
        let mut outputs = self.workspace.planes(extent, inputs.len());
        let pairs = inputs.par_iter().zip(&mut outputs);
        pairs.for_each(|(input, output)| fill(input, output));
        Self::from_planes(&self.workspace, outputs, self.shape()[0], extent)
    }
}

const LOWEST: Block = Block([f32::NEG_INFINITY; BLOCK]);

/// A window of nothing but NaN gives −∞, so the damage still shows.
#[inline(always)]
fn greater(mut most: Block, other: &Block) -> Block {
    for (most, &value) in most.0.iter_mut().zip(&other.0) {
        *most = if value > *most { value } else { *most };
    }
    most
}

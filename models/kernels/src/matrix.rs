//! A quantized matrix, in panels of 16 rows.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use memmap2::MmapMut;

use crate::activations::{Long, Short};
use crate::formats::{Format, Q4K, Q6K, Q8};
use crate::grid::Grid;
use crate::lanes::{InstructionSet, LANES};
use crate::memory;
use crate::multiply::{Mode, Multiply};

const READ_BYTES: usize = 128 << 10;

/// `columns` is a multiple of the format's block.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub format: Format,
    pub rows: usize,
    pub columns: usize,
}

impl Layout {
    pub fn row_bytes(self) -> usize {
        self.blocks() * self.format.block_bytes()
    }

    pub(crate) fn panels(self) -> usize {
        self.rows.div_ceil(LANES)
    }

    fn blocks(self) -> usize {
        self.columns / self.format.block_columns()
    }

    fn panel_bytes(self) -> usize {
        LANES * self.row_bytes()
    }
}

/// Clones share the weights.
#[derive(Clone)]
pub struct Matrix {
    layout: Layout,
    memory: Arc<MmapMut>,
    start: usize,
}

impl Matrix {
    /// Reads matrices into one stretch of memory, in which they take as much room as in the file.
    /// `read(matrix, offset, buffer)` gives a matrix's bytes as GGUF stores them.
    ///
    /// Nothing refers to the file afterwards, so it may be replaced or cut short.
    pub fn load(
        layouts: &[Layout],
        mut read: impl FnMut(usize, usize, &mut [u8]) -> io::Result<()>,
    ) -> io::Result<Vec<Self>> {
        let size = |layout: &Layout| layout.panels() * layout.panel_bytes();
        let mut memory = memory::reserve(layouts.iter().map(size).sum())?;
        let (mut starts, mut end) = (Vec::new(), 0);
        let mut stored = Vec::new();
        for (index, &layout) in layouts.iter().enumerate() {
            assert!(layout.columns > 0 && layout.columns % layout.format.block_columns() == 0);
            starts.push(end);
            end += size(&layout);
            let panel_bytes = layout.panel_bytes();
            let run_bytes = READ_BYTES.next_multiple_of(panel_bytes);
            for (run, panels) in memory[starts[index]..end].chunks_mut(run_bytes).enumerate() {
                let offset = run * run_bytes;
                stored.resize(run_bytes.min(layout.rows * layout.row_bytes() - offset), 0);
                read(index, offset, &mut stored)?;
                for (panel, rows) in panels
                    .chunks_mut(panel_bytes)
                    .zip(stored.chunks(panel_bytes))
                {
                    interleave(layout, rows, panel);
                }
            }
        }
        let memory = Arc::new(memory);
        let matrices = layouts.iter().zip(starts).map(|(&layout, start)| Self {
            layout,
            memory: memory.clone(),
            start,
        });
        Ok(matrices.collect())
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Appends a row as GGUF stores it.
    pub fn copy_row(&self, row: usize, stored: &mut Vec<u8>) {
        assert!(row < self.layout.rows);
        let (format, lane) = (self.layout.format, row % LANES);
        let (halves, words) = format.fields();
        let panel = self.panels(row / LANES..row / LANES + 1);
        for block in panel.chunks(LANES * format.block_bytes()) {
            let start = stored.len();
            stored.resize(start + format.block_bytes(), 0);
            let (scales, rest) = block.split_at(LANES * halves.len());
            gather::<2>(scales, lane, &mut stored[start..][halves.clone()]);
            gather::<4>(rest, lane, &mut stored[start..][words.clone()]);
        }
    }

    fn panels(&self, panels: Range<usize>) -> &[u8] {
        let bytes = self.layout.panel_bytes();
        &self.memory[self.start..][panels.start * bytes..panels.end * bytes]
    }

    /// Multiplies some panels by every token. `output` has a row for each token.
    pub(crate) fn multiply(
        &self,
        instructions: InstructionSet,
        panels: Range<usize>,
        (short, long): (&[Short], &[Long]),
        output: &mut Grid<f32>,
        mode: Mode,
    ) {
        let (weights, blocks) = (self.panels(panels), self.layout.blocks());
        macro_rules! run {
            ($product:ty, $inputs:expr) => {
                instructions.run(Multiply::<$product> {
                    weights: cast_slice(weights),
                    blocks,
                    inputs: $inputs,
                    output,
                    mode,
                })
            };
        }
        match self.layout.format {
            Format::Q8_0 => run!(Q8, short),
            Format::Q4K => run!(Q4K, long),
            Format::Q6K => run!(Q6K, long),
        }
    }
}

fn interleave(layout: Layout, rows: &[u8], panel: &mut [u8]) {
    let (halves, words) = layout.format.fields();
    let block_bytes = layout.format.block_bytes();
    for (lane, row) in rows.chunks_exact(layout.row_bytes()).enumerate() {
        let blocks = panel.chunks_exact_mut(LANES * block_bytes);
        for (block, stored) in blocks.zip(row.chunks_exact(block_bytes)) {
            let (scales, rest) = block.split_at_mut(LANES * halves.len());
            scatter::<2>(&stored[halves.clone()], lane, scales);
            scatter::<4>(&stored[words.clone()], lane, rest);
        }
    }
}

fn scatter<const BYTES: usize>(stored: &[u8], lane: usize, vectors: &mut [u8]) {
    let vectors = vectors
        .as_chunks_mut::<BYTES>()
        .0
        .as_chunks_mut::<LANES>()
        .0;
    for (vector, unit) in vectors.iter_mut().zip(stored.as_chunks().0) {
        vector[lane] = *unit;
    }
}

fn gather<const BYTES: usize>(vectors: &[u8], lane: usize, stored: &mut [u8]) {
    let vectors = vectors.as_chunks::<BYTES>().0.as_chunks::<LANES>().0;
    for (vector, unit) in vectors.iter().zip(stored.as_chunks_mut().0) {
        *unit = vector[lane];
    }
}

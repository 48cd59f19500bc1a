//! Products with f16 panels: an adapter's matrices, and the cache's keys and values.

use crate::grid::Grid;
use crate::lanes::{Halves, InstructionSet, Kernel, LANES, Lanes, prefetch};

const TILE_ROWS: usize = 6;

/// Adds `inputs · weights` to `output`, which has a row for each input and 16 columns a panel.
pub(crate) struct Dense<'a, 'b> {
    /// Panels, `panel_stride` apart, of which the first `depth` vectors count.
    pub weights: &'a [Halves],
    pub panel_stride: usize,
    pub depth: usize,
    /// How far beyond each vector the one lies that is worth fetching meanwhile.
    pub lookahead: usize,
    pub inputs: &'a [f32],
    pub input_stride: usize,
    pub output: &'a mut Grid<'b, f32>,
}

impl Dense<'_, '_> {
    pub fn add(self, instructions: InstructionSet) {
        instructions.run(self);
    }

    /// With few rows, several panels at once keep enough sums in flight.
    #[inline(always)]
    fn strip<L: Lanes, const ROWS: usize, const PANELS: usize>(&mut self, row: usize) {
        let panels = self.output.columns() / LANES;
        let grouped = panels - panels % PANELS;
        for panel in (0..grouped).step_by(PANELS) {
            self.tile::<L, ROWS, PANELS>(row, panel);
        }
        if PANELS > 2 && panels - grouped >= 2 {
            self.tile::<L, ROWS, 2>(row, grouped);
        }
        if PANELS > 1 && panels % 2 == 1 {
            self.tile::<L, ROWS, 1>(row, panels - 1);
        }
    }

    #[inline(always)]
    fn tile<L: Lanes, const ROWS: usize, const PANELS: usize>(
        &mut self,
        first_row: usize,
        first_panel: usize,
    ) {
        let depth = self.depth;
        let mut panels = [&self.weights[..depth]; PANELS];
        for (index, panel) in panels.iter_mut().enumerate() {
            *panel = &self.weights[(first_panel + index) * self.panel_stride..][..depth];
        }
        let mut inputs = [&self.inputs[..depth]; ROWS];
        let mut sums = [[L::splat(0.0); PANELS]; ROWS];
        for row in 0..ROWS {
            inputs[row] = &self.inputs[(first_row + row) * self.input_stride..][..depth];
            let cells = self.output.row(first_row + row).as_chunks().0;
            for panel in 0..PANELS {
                sums[row][panel] = L::load(&cells[first_panel + panel]);
            }
        }
        for at in 0..depth {
            for panel in 0..PANELS {
                let stored = &panels[panel][at];
                prefetch(
                    std::ptr::from_ref(stored)
                        .wrapping_add(self.lookahead)
                        .cast(),
                );
                let weights = L::load_halves(stored);
                for row in 0..ROWS {
                    let input = L::splat(inputs[row][at]);
                    sums[row][panel] = L::mul_add(weights, input, sums[row][panel]);
                }
            }
        }
        for (row, sums) in sums.into_iter().enumerate() {
            let cells = self.output.row(first_row + row).as_chunks_mut().0;
            for panel in 0..PANELS {
                cells[first_panel + panel] = L::floats(sums[panel]);
            }
        }
    }
}

impl Kernel for Dense<'_, '_> {
    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        let rows = self.output.rows();
        for row in (0..rows).step_by(TILE_ROWS) {
            match rows - row {
                1 => self.strip::<L, 1, 4>(row),
                2 => self.strip::<L, 2, 2>(row),
                3 => self.strip::<L, 3, 1>(row),
                4 => self.strip::<L, 4, 1>(row),
                5 => self.strip::<L, 5, 1>(row),
                _ => self.strip::<L, TILE_ROWS, 1>(row),
            }
        }
    }
}

//! The product of quantized panels and tokens, in tiles of as many tokens as the registers hold.

use crate::formats::{Lookahead, Product};
use crate::grid::Grid;
use crate::lanes::{Kernel, Lanes};

/// Beyond the block in hand, this covers the latency of memory.
const LOOKAHEAD_BYTES: usize = 768;
/// A core reads memory a fifth faster from two places at once than from one.
const MAX_STREAMS: usize = 2;

/// What becomes of the numbers that an output holds already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Replace,
    Add,
}

pub(crate) struct Multiply<'a, 'b, P: Product> {
    pub weights: &'a [P::Block],
    /// In a panel, and in a token's input.
    pub blocks: usize,
    pub inputs: &'a [P::Input],
    pub output: &'a mut Grid<'b, f32>,
    pub mode: Mode,
}

/// A panel that is being multiplied.
struct Stream<'a, P: Product> {
    index: usize,
    panel: &'a [P::Block],
    lookahead: Lookahead,
}

impl<P: Product> Kernel for Multiply<'_, '_, P> {
    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        let (tokens, panels) = (self.output.rows(), self.weights.len() / self.blocks);
        let tiles = tokens.div_ceil(L::TILE_TOKENS);
        // One tile waits for memory, and more wait for arithmetic.
        let stream_panels = panels.div_ceil(if tiles == 1 { MAX_STREAMS } else { 1 });
        for index in 0..stream_panels {
            let second = index + stream_panels;
            let mut streams =
                [index, second.min(panels - 1)].map(|index| self.stream(index, tiles));
            let streams = &mut streams[..if second < panels { 2 } else { 1 }];
            let mut first = 0;
            for tiles_left in (1..=tiles).rev() {
                let count = (tokens - first).div_ceil(tiles_left);
                match count {
                    1 => self.tile::<L, 1>(streams, first),
                    2 => self.tile::<L, 2>(streams, first),
                    3 => self.tile::<L, 3>(streams, first),
                    4 => self.tile::<L, 4>(streams, first),
                    5 if L::TILE_TOKENS >= 5 => self.tile::<L, 5>(streams, first),
                    6 if L::TILE_TOKENS >= 6 => self.tile::<L, 6>(streams, first),
                    _ => unreachable!(),
                }
                first += count;
            }
        }
    }
}

impl<'a, P: Product> Multiply<'a, '_, P> {
    #[inline(always)]
    fn stream(&self, index: usize, tiles: usize) -> Stream<'a, P> {
        let panel = &self.weights[index * self.blocks..][..self.blocks];
        // While several tiles go over one panel, the next arrives.
        let lead_blocks = if tiles == 1 { 1 } else { self.blocks };
        let next = panel.as_ptr().wrapping_add(lead_blocks).cast::<u8>();
        let lookahead = Lookahead {
            next: next.wrapping_add(LOOKAHEAD_BYTES),
            step_bytes: P::STAGE_BYTES / tiles,
        };
        Stream {
            index,
            panel,
            lookahead,
        }
    }

    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "`at` indexes every row and stream"
    )]
    fn tile<L: Lanes, const TOKENS: usize>(&mut self, streams: &mut [Stream<P>], first: usize) {
        let blocks = self.blocks;
        let mut rows = [&self.inputs[..blocks]; TOKENS];
        for (token, row) in rows.iter_mut().enumerate() {
            *row = &self.inputs[(first + token) * blocks..][..blocks];
        }
        let mut totals = [[L::splat(0.0); TOKENS]; MAX_STREAMS];
        for at in 0..blocks {
            let mut inputs = [&rows[0][at]; TOKENS];
            for token in 0..TOKENS {
                inputs[token] = &rows[token][at];
            }
            for (stream, totals) in streams.iter_mut().zip(&mut totals) {
                P::add_block::<L, TOKENS>(totals, &stream.panel[at], inputs, &mut stream.lookahead);
            }
        }
        for (stream, totals) in streams.iter().zip(&totals) {
            for (token, &total) in totals.iter().enumerate() {
                let cells = &mut self.output.row(first + token).as_chunks_mut().0[stream.index];
                *cells = L::floats(match self.mode {
                    Mode::Replace => total,
                    Mode::Add => L::add(L::load(cells), total),
                });
            }
        }
    }
}

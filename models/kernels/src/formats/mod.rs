//! GGUF's quantized blocks, and their products with a few tokens at a time.

/// A loop written out, which the compiler declines to do for bodies of this size.
macro_rules! unrolled {
    ($name:ident in [$($value:literal),*] $body:block) => {
        $({ let $name: usize = $value; $body })*
    };
}

mod q4_k;
mod q6_k;
mod q8_0;

use std::ops::Range;

pub(crate) use q4_k::Q4K;
pub(crate) use q6_k::Q6K;
pub(crate) use q8_0::Q8;

use crate::lanes::{Halves, LANES, Lanes, Words, prefetch};

const CACHE_LINE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Q8_0,
    Q4K,
    Q6K,
}

impl Format {
    pub const fn block_columns(self) -> usize {
        match self {
            Self::Q8_0 => 32,
            Self::Q4K | Self::Q6K => 256,
        }
    }

    pub const fn block_bytes(self) -> usize {
        match self {
            Self::Q8_0 => 34,
            Self::Q4K => 144,
            Self::Q6K => 210,
        }
    }

    /// Where a block in a file has its f16 scales, and where the rest.
    pub(crate) fn fields(self) -> (Range<usize>, Range<usize>) {
        match self {
            Self::Q8_0 => (0..2, 2..34),
            Self::Q4K => (0..4, 4..144),
            Self::Q6K => (208..210, 0..208),
        }
    }
}

/// The same block of 16 rows, a row to a lane: the scales, then the rest, four bytes at a time.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Block<const HALVES: usize, const WORDS: usize> {
    halves: [Halves; HALVES],
    words: [Words; WORDS],
}

// SAFETY: arrays of integers, whose sizes leave no padding.
#[allow(unsafe_code)]
unsafe impl<const HALVES: usize, const WORDS: usize> bytemuck::Zeroable for Block<HALVES, WORDS> {}
#[allow(unsafe_code)]
unsafe impl<const HALVES: usize, const WORDS: usize> bytemuck::Pod for Block<HALVES, WORDS> {}

pub(crate) trait Product {
    type Block: bytemuck::Pod;
    type Input;
    const FORMAT: Format;
    /// How often `add_block` calls `Lookahead::advance`.
    const STAGES: usize;
    const STAGE_BYTES: usize = LANES * Self::FORMAT.block_bytes() / Self::STAGES;

    fn add_block<L: Lanes, const TOKENS: usize>(
        totals: &mut [L::F; TOKENS],
        block: &Self::Block,
        inputs: [&Self::Input; TOKENS],
        lookahead: &mut Lookahead,
    );
}

/// Fetches weights at an even pace while earlier ones are multiplied.
pub(crate) struct Lookahead {
    pub next: *const u8,
    pub step_bytes: usize,
}

impl Lookahead {
    #[inline(always)]
    fn advance<P: Product>(&mut self) {
        for line in 0..P::STAGE_BYTES.div_ceil(CACHE_LINE_BYTES) {
            prefetch(self.next.wrapping_add(line * CACHE_LINE_BYTES));
        }
        self.next = self.next.wrapping_add(self.step_bytes);
    }
}

/// The bits of `mask` in each byte, once shifted right.
#[inline(always)]
fn field<L: Lanes>(words: L::I, shift: usize, mask: u8) -> L::I {
    L::and(
        L::shift_right(words, shift),
        L::word(u32::from_le_bytes([mask; 4])),
    )
}

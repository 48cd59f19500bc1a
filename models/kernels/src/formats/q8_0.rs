//! 32 signed bytes and their scale.

use super::{Block, Format, Lookahead, Product};
use crate::activations::Short;
use crate::lanes::{Dot, Lanes};

pub(crate) struct Q8;

impl Product for Q8 {
    type Block = Block<1, 8>;
    type Input = Short;
    const FORMAT: Format = Format::Q8_0;
    const STAGES: usize = 1;

    #[inline(always)]
    fn add_block<L: Lanes, const TOKENS: usize>(
        totals: &mut [L::F; TOKENS],
        block: &Self::Block,
        inputs: [&Short; TOKENS],
        lookahead: &mut Lookahead,
    ) {
        lookahead.advance::<Self>();
        let mut sums = [L::word(0); TOKENS];
        if L::DOT == Dot::Unsigned {
            for token in 0..TOKENS {
                sums[token] = L::word(inputs[token].start);
            }
        }
        unrolled!(step in [0, 1, 2, 3, 4, 5, 6, 7] {
            let weights = L::load_words(&block.words[step]);
            for token in 0..TOKENS {
                sums[token] = L::dot_bytes(sums[token], weights, &inputs[token].words, step);
            }
        });
        let scales = L::load_halves(&block.halves[0]);
        for token in 0..TOKENS {
            let scaled = L::mul(L::to_float(sums[token]), scales);
            totals[token] = L::mul_add(scaled, L::splat(inputs[token].scale), totals[token]);
        }
    }
}

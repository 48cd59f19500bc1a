//! Sixteen groups of 16 six-bit weights: 32 words of their low four bits, 16 of their high two,
//! and four of the groups' signed scales, whose unit is an f16.

use super::{Block, Format, Lookahead, Product, field};
use crate::activations::Long;
use crate::lanes::Lanes;

const HIGH_BITS_WORD: usize = 32;
const SCALES_WORD: usize = 48;

pub(crate) struct Q6K;

impl Product for Q6K {
    type Block = Block<1, 52>;
    type Input = Long;
    const FORMAT: Format = Format::Q6K;
    const STAGES: usize = 16;

    #[inline(always)]
    fn add_block<L: Lanes, const TOKENS: usize>(
        totals: &mut [L::F; TOKENS],
        block: &Self::Block,
        inputs: [&Long; TOKENS],
        lookahead: &mut Lookahead,
    ) {
        let mut products = [L::splat(0.0); TOKENS];
        unrolled!(quarter in [0, 1, 2, 3] {
            for half in 0..2 {
                let mut sums = [L::word(0); TOKENS];
                unrolled!(side in [0, 1] {
                    lookahead.advance::<Self>();
                    add_group::<L, TOKENS>(&mut sums, block, inputs, [half, quarter, side]);
                });
                for token in 0..TOKENS {
                    let scale = L::splat(inputs[token][4 * half + quarter].scale);
                    products[token] = L::mul_add(L::to_float(sums[token]), scale, products[token]);
                }
            }
        });
        let unit = L::load_halves(&block.halves[0]);
        for token in 0..TOKENS {
            totals[token] = L::mul_add(products[token], unit, totals[token]);
        }
    }
}

/// Each half of a block has four quarters, and each quarter two groups.
#[inline(always)]
fn add_group<L: Lanes, const TOKENS: usize>(
    products: &mut [L::I; TOKENS],
    block: &Block<1, 52>,
    inputs: [&Long; TOKENS],
    [half, quarter, side]: [usize; 3],
) {
    let run = 4 * half + quarter;
    let group = 2 * run + side;
    let mut sums = [L::word(0); TOKENS];
    for token in 0..TOKENS {
        sums[token] = L::word(inputs[token][run].starts[side]);
    }
    unrolled!(step in [0, 1, 2, 3] {
        let word = 4 * side + step;
        let low = L::load_words(&block.words[16 * half + 8 * (quarter % 2) + word]);
        let high = L::load_words(&block.words[HIGH_BITS_WORD + 8 * half + word]);
        let high = match quarter {
            3 => field::<L>(high, 2, 0x30),
            _ => field::<L>(L::shift_left(high, 4 - 2 * quarter), 0, 0x30),
        };
        let weights = L::or(field::<L>(low, 4 * (quarter / 2), 0x0F), high);
        for token in 0..TOKENS {
            sums[token] = L::dot_small(sums[token], weights, inputs[token][run].words[word]);
        }
    });
    let scales = L::load_words(&block.words[SCALES_WORD + group / 4]);
    let scale = L::shift_right_signed(L::shift_left(scales, 24 - 8 * (group % 4)), 24);
    for token in 0..TOKENS {
        products[token] = L::add_scaled(products[token], sums[token], scale);
    }
}

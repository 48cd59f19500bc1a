//! Eight groups of 32 four-bit weights. Each group has a six-bit scale and a six-bit minimum,
//! packed into the first three words, and each of those two kinds has an f16 unit.

use super::{Block, Format, Lookahead, Product, field};
use crate::activations::Long;
use crate::lanes::Lanes;

const SCALE_WORDS: usize = 3;

pub(crate) struct Q4K;

impl Product for Q4K {
    type Block = Block<2, 35>;
    type Input = Long;
    const FORMAT: Format = Format::Q4K;
    const STAGES: usize = 8;

    #[inline(always)]
    fn add_block<L: Lanes, const TOKENS: usize>(
        totals: &mut [L::F; TOKENS],
        block: &Self::Block,
        inputs: [&Long; TOKENS],
        lookahead: &mut Lookahead,
    ) {
        let scales = six_bit_bytes::<L>(block, 0);
        let mut products = [L::splat(0.0); TOKENS];
        for pair in 0..4 {
            lookahead.advance::<Self>();
            add_group::<L, TOKENS, 0>(&mut products, block, inputs, pair, &scales);
            lookahead.advance::<Self>();
            add_group::<L, TOKENS, 1>(&mut products, block, inputs, pair, &scales);
        }
        let unit = L::load_halves(&block.halves[0]);
        for token in 0..TOKENS {
            totals[token] = L::mul_add(products[token], unit, totals[token]);
        }

        let minimums = six_bit_bytes::<L>(block, 1);
        let mut offsets = [L::splat(0.0); TOKENS];
        unrolled!(group in [0, 1, 2, 3, 4, 5, 6, 7] {
            let minimum = L::to_float(byte::<L>(&minimums, group));
            for token in 0..TOKENS {
                let sum = L::splat(inputs[token][group].negated_sum);
                offsets[token] = L::mul_add(minimum, sum, offsets[token]);
            }
        });
        let unit = L::load_halves(&block.halves[1]);
        for token in 0..TOKENS {
            totals[token] = L::mul_add(offsets[token], unit, totals[token]);
        }
    }
}

/// Two groups share eight words: one has their low nibbles, and the next their high ones.
#[inline(always)]
fn add_group<L: Lanes, const TOKENS: usize, const NIBBLE: usize>(
    products: &mut [L::F; TOKENS],
    block: &Block<2, 35>,
    inputs: [&Long; TOKENS],
    pair: usize,
    scales: &[L::I; 2],
) {
    let group = 2 * pair + NIBBLE;
    let mut sums = [L::word(0); TOKENS];
    unrolled!(step in [0, 1, 2, 3, 4, 5, 6, 7] {
        let packed = L::load_words(&block.words[SCALE_WORDS + 8 * pair + step]);
        let weights = field::<L>(packed, 4 * NIBBLE, 0x0F);
        for token in 0..TOKENS {
            sums[token] = L::dot_small(sums[token], weights, inputs[token][group].words[step]);
        }
    });
    let scale = byte::<L>(scales, group);
    for token in 0..TOKENS {
        let scaled = L::to_float(L::add_scaled(L::word(0), sums[token], scale));
        products[token] = L::mul_add(
            scaled,
            L::splat(inputs[token][group].scale),
            products[token],
        );
    }
}

/// The eight scales (0) or minimums (1), a byte each.
#[inline(always)]
fn six_bit_bytes<L: Lanes>(block: &Block<2, 35>, kind: usize) -> [L::I; 2] {
    let own = L::load_words(&block.words[kind]);
    let nibbles = field::<L>(L::load_words(&block.words[2]), 4 * kind, 0x0F);
    [
        field::<L>(own, 0, 0x3F),
        L::or(nibbles, field::<L>(own, 2, 0x30)),
    ]
}

#[inline(always)]
fn byte<L: Lanes>(bytes: &[L::I; 2], index: usize) -> L::I {
    L::and(
        L::shift_right(bytes[index / 4], 8 * (index % 4)),
        L::word(0xFF),
    )
}

//! Operations on one token's numbers. Lengths are multiples of 16.

use std::f32::consts::LOG2_E;

use crate::lanes::{Floats, LANES, Lanes};

/// Adding this leaves a small number rounded to a whole one, in the lowest bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// Two to the power of `x`, within 3 parts in a million, and exactly 0 from -127 down.
#[inline(always)]
pub(crate) fn exp2<L: Lanes>(x: L::F) -> L::F {
    const EXPONENT_BIAS: f32 = 127.0;
    let x = L::min(L::splat(126.0), L::max(L::splat(-EXPONENT_BIAS), x));
    let rounder = L::splat(ROUNDER + EXPONENT_BIAS);
    let rounded = L::add(x, rounder);
    let fraction = L::sub(x, L::sub(rounded, rounder));
    // Taylor's series: powers of ln 2 over factorials.
    let mut series = L::splat(0.000_154_035_3);
    for &term in &[
        0.001_333_355_8,
        0.009_618_129,
        0.055_504_11,
        0.240_226_5,
        LOG2_E.recip(),
        1.0,
    ] {
        series = L::mul_add(series, fraction, L::splat(term));
    }
    L::mul(series, L::from_bits(L::shift_left(L::to_bits(rounded), 23)))
}

/// Folds the lanes in halves, which the compiler can do in vectors.
#[inline(always)]
pub(crate) fn fold(mut lanes: Floats, combine: fn(f32, f32) -> f32) -> f32 {
    for halvings in 1..LANES.ilog2() + 1 {
        let half = LANES >> halvings;
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[inline(always)]
pub(crate) fn rms_norm<L: Lanes>(values: &mut [f32], weights: &[f32], epsilon: f32) {
    let mut squares = L::splat(0.0);
    for chunk in values.as_chunks().0 {
        squares = L::mul_add(L::load(chunk), L::load(chunk), squares);
    }
    let mean = fold(L::floats(squares), |a, b| a + b) / values.len() as f32;
    let scale = (mean + epsilon).sqrt().recip();
    for (value, weight) in values.iter_mut().zip(weights) {
        *value *= scale * weight;
    }
}

/// Replaces each gate by its SiLU times its value.
#[inline(always)]
pub(crate) fn gate<L: Lanes>(gates: &mut [f32], values: &[f32]) {
    for (chunk, values) in gates.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
        let gates = L::load(chunk);
        let decay = exp2::<L>(L::mul(gates, L::splat(-LOG2_E)));
        let open = L::div(gates, L::add(L::splat(1.0), decay));
        *chunk = L::floats(L::mul(open, L::load(values)));
    }
}

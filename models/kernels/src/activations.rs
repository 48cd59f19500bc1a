//! A token's numbers, rounded for products with quantized weights. Each 32 have their own unit.

use bytemuck::{Zeroable, cast_mut};

use crate::lanes::{Dot, Lanes, Words};
use crate::math::ROUNDER;

/// The largest 16-bit input: 32 of them, times weights of up to 128 * 256, still fit in 32 bits.
const WIDE_LIMIT: f32 = 2032.0;
const BYTE_LIMIT: f32 = 127.0;

/// 32 numbers, for Q8_0.
#[derive(Clone, Copy)]
pub(crate) struct Short {
    /// Bytes, in the first half. For `Dot::Pairs` they are 16 bits wide instead, and each four
    /// are in the order 0, 2, 1, 3.
    pub words: Words,
    pub scale: f32,
    /// What sums start from, to undo the raising of the weights for `Dot::Unsigned`.
    pub start: u32,
}

/// 256 numbers, for Q4_K and Q6_K.
pub(crate) type Long = [Run; 8];

/// 32 of those.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// Bytes.
    pub words: [u32; 8],
    pub scale: f32,
    /// Minus their sum, scaled, for Q4_K's minimums.
    pub negated_sum: f32,
    /// What the sums of each 16 start from, as Q6_K's weights are stored 32 too high.
    pub starts: [u32; 2],
}

// SAFETY: both hold nothing but numbers.
#[allow(unsafe_code)]
unsafe impl Zeroable for Short {}
#[allow(unsafe_code)]
unsafe impl Zeroable for Run {}

impl Short {
    #[inline(always)]
    pub fn fill<L: Lanes>(&mut self, values: &[f32; 32]) {
        if L::DOT == Dot::Pairs {
            let (rounded, scale) = round(values, WIDE_LIMIT);
            let pairs = self.words.as_chunks_mut().0.iter_mut();
            for (pair, &[a, b, c, d]) in pairs.zip(rounded.as_chunks().0) {
                *pair = [halves(a, c), halves(b, d)];
            }
            self.scale = scale / 256.0;
        } else {
            let (rounded, scale) = round(values, BYTE_LIMIT);
            narrow(&rounded, cast_mut::<_, [i8; 64]>(&mut self.words));
            self.scale = scale;
            self.start = (-128 * rounded.iter().sum::<i32>()) as u32;
        }
    }
}

impl Run {
    #[inline(always)]
    pub fn fill<L: Lanes>(&mut self, values: &[f32; 32]) {
        let (rounded, scale) = round(values, BYTE_LIMIT);
        narrow(&rounded, cast_mut::<_, [i8; 32]>(&mut self.words));
        self.scale = scale;
        self.negated_sum = -scale * rounded.iter().sum::<i32>() as f32;
        for (start, group) in self.starts.iter_mut().zip(rounded.as_chunks::<16>().0) {
            let (mut low, mut high) = (0, 0);
            for [a, b, c, d] in group.as_chunks().0 {
                low += a + b;
                high += c + d;
            }
            *start = match L::DOT {
                Dot::Pairs => halves(-32 * low, -32 * high),
                Dot::Unsigned | Dot::Signed => (-32 * (low + high)) as u32,
            };
        }
    }
}

#[inline(always)]
fn narrow(rounded: &[i32; 32], bytes: &mut [i8]) {
    for (byte, value) in bytes.iter_mut().zip(rounded) {
        *byte = *value as i8;
    }
}

#[inline(always)]
fn halves(low: i32, high: i32) -> u32 {
    (low as u32 & 0xFFFF) | ((high as u32) << 16)
}

/// Whole numbers up to `limit`, and their unit. That is NaN if any value is, so damage shows.
#[inline(always)]
fn round(values: &[f32; 32], limit: f32) -> ([i32; 32], f32) {
    // Below this, the inverse would overflow.
    let mut largest = 1e-30f32.to_bits();
    for value in values {
        largest = largest.max(value.abs().to_bits());
    }
    let largest = f32::from_bits(largest);
    let inverse = limit / largest;
    let mut rounded = [0; 32];
    for (rounded, value) in rounded.iter_mut().zip(values) {
        *rounded = i32::from((value * inverse + ROUNDER).to_bits() as i16);
    }
    (rounded, largest / limit)
}

//! Two 256-bit registers.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Dot, Floats, Halves, Kernel, Lanes, Words, operations};

type F = [__m256; 2];
type I = [__m256i; 2];

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn run(kernel: impl Kernel) {
    kernel.run::<Avx2>();
}

macro_rules! each {
    ($operation:expr, $($vector:expr),*) => {
        [$operation($($vector[0]),*), $operation($($vector[1]),*)]
    };
}

struct Avx2;

impl Lanes for Avx2 {
    type F = F;
    type I = I;
    const DOT: Dot = Dot::Pairs;
    const TILE_TOKENS: usize = 4;

    operations! {
        splat(value: f32) -> F = [_mm256_set1_ps(value); 2];
        load(values: &Floats) -> F = cast(*values);
        floats(a: F) -> Floats = cast(a);
        load_halves(values: &Halves) -> F = each!(_mm256_cvtph_ps, cast::<_, [__m128i; 2]>(*values));
        halves(a: F) -> Halves = cast(each!(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>, a));
        add(a: F, b: F) -> F = each!(_mm256_add_ps, a, b);
        sub(a: F, b: F) -> F = each!(_mm256_sub_ps, a, b);
        mul(a: F, b: F) -> F = each!(_mm256_mul_ps, a, b);
        div(a: F, b: F) -> F = each!(_mm256_div_ps, a, b);
        max(a: F, b: F) -> F = each!(_mm256_max_ps, a, b);
        min(a: F, b: F) -> F = each!(_mm256_min_ps, a, b);
        mul_add(a: F, b: F, c: F) -> F = each!(_mm256_fmadd_ps, a, b, c);
        to_float(a: I) -> F = each!(_mm256_cvtepi32_ps, a);
        to_bits(a: F) -> I = cast(a);
        from_bits(a: I) -> F = cast(a);
        word(value: u32) -> I = [_mm256_set1_epi32(value as i32); 2];
        load_words(values: &Words) -> I = cast(*values);
        and(a: I, b: I) -> I = each!(_mm256_and_si256, a, b);
        or(a: I, b: I) -> I = each!(_mm256_or_si256, a, b);
        shift_left(a: I, bits: usize) -> I = each!(_mm256_sllv_epi32, a, Self::word(bits as u32));
        shift_right(a: I, bits: usize) -> I = each!(_mm256_srlv_epi32, a, Self::word(bits as u32));
        shift_right_signed(a: I, bits: usize) -> I =
            each!(_mm256_srav_epi32, a, Self::word(bits as u32));
        dot_small(sums: I, weights: I, inputs: u32) -> I = {
            let products = each!(_mm256_maddubs_epi16, weights, Self::word(inputs));
            each!(settled, each!(_mm256_add_epi16, sums, products))
        };
        add_scaled(total: I, sums: I, scales: I) -> I = {
            let in_both_halves = each!(_mm256_blend_epi16::<0xAA>, scales, Self::shift_left(scales, 16));
            let scaled = each!(_mm256_madd_epi16, sums, in_both_halves);
            each!(settled, each!(_mm256_add_epi32, total, scaled))
        };
        dot_bytes(sums: I, weights: I, inputs: &Words, step: usize) -> I = {
            // Each weight goes to the top byte of 16 bits, which keeps its sign.
            let even = each!(_mm256_slli_epi16::<8>, weights);
            let odd = Self::and(weights, Self::word(0xFF00_FF00));
            let even = each!(_mm256_madd_epi16, even, Self::word(inputs[2 * step]));
            let sums = each!(settled, each!(_mm256_add_epi32, sums, even));
            let odd = each!(_mm256_madd_epi16, odd, Self::word(inputs[2 * step + 1]));
            each!(settled, each!(_mm256_add_epi32, sums, odd))
        };
    }
}

/// Stops the compiler from regrouping a chain of sums, which spills its terms to memory.
#[inline]
#[target_feature(enable = "avx2")]
fn settled(mut sums: __m256i) -> __m256i {
    // SAFETY: this is no instruction at all.
    unsafe { asm!("/* {} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags)) };
    sums
}

//! One 512-bit register. `portable.rs` does the same, lane by lane.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Dot, Floats, Halves, Kernel, Lanes, Words, operations};

type F = __m512;
type I = __m512i;

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
pub(super) fn run(kernel: impl Kernel) {
    kernel.run::<Avx512>();
}

struct Avx512;

impl Lanes for Avx512 {
    type F = F;
    type I = I;
    const DOT: Dot = Dot::Unsigned;
    const TILE_TOKENS: usize = 6;

    operations! {
        splat(value: f32) -> F = _mm512_set1_ps(value);
        load(values: &Floats) -> F = transmute::<Floats, F>(*values);
        floats(a: F) -> Floats = transmute::<F, Floats>(a);
        load_halves(values: &Halves) -> F = _mm512_cvtph_ps(bytemuck::cast(*values));
        halves(a: F) -> Halves =
            bytemuck::cast(_mm512_cvtps_ph::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(a));
        add(a: F, b: F) -> F = _mm512_add_ps(a, b);
        sub(a: F, b: F) -> F = _mm512_sub_ps(a, b);
        mul(a: F, b: F) -> F = _mm512_mul_ps(a, b);
        div(a: F, b: F) -> F = _mm512_div_ps(a, b);
        max(a: F, b: F) -> F = _mm512_max_ps(a, b);
        min(a: F, b: F) -> F = _mm512_min_ps(a, b);
        mul_add(a: F, b: F, c: F) -> F = _mm512_fmadd_ps(a, b, c);
        to_float(a: I) -> F = _mm512_cvtepi32_ps(a);
        to_bits(a: F) -> I = _mm512_castps_si512(a);
        from_bits(a: I) -> F = _mm512_castsi512_ps(a);
        word(value: u32) -> I = _mm512_set1_epi32(value as i32);
        load_words(values: &Words) -> I = transmute::<Words, I>(*values);
        and(a: I, b: I) -> I = _mm512_and_si512(a, b);
        or(a: I, b: I) -> I = _mm512_or_si512(a, b);
        shift_left(a: I, bits: usize) -> I = _mm512_sllv_epi32(a, Self::word(bits as u32));
        shift_right(a: I, bits: usize) -> I = _mm512_srlv_epi32(a, Self::word(bits as u32));
        shift_right_signed(a: I, bits: usize) -> I = _mm512_srav_epi32(a, Self::word(bits as u32));
        dot_small(sums: I, weights: I, inputs: u32) -> I =
            _mm512_dpbusd_epi32(sums, weights, Self::word(inputs));
        add_scaled(total: I, sums: I, scales: I) -> I =
            _mm512_add_epi32(total, _mm512_mullo_epi32(sums, scales));
        dot_bytes(sums: I, weights: I, inputs: &Words, step: usize) -> I =
            Self::dot_small(sums, _mm512_xor_si512(weights, Self::word(0x8080_8080)), inputs[step]);
    }
}

//! Four 128-bit registers, with or without the dot product of Armv8.2.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::mem::transmute;

use super::{Dot, Floats, Halves, Kernel, Lanes, Words, operations};

type F = [float32x4_t; 4];
type I = [int32x4_t; 4];

pub(super) fn has_dot_product() -> bool {
    is_aarch64_feature_detected!("dotprod")
}

#[target_feature(enable = "neon,dotprod")]
pub(super) fn run_with_dot_product(kernel: impl Kernel) {
    kernel.run::<Neon<true>>();
}

/// Every aarch64 processor can do this.
pub(super) fn run(kernel: impl Kernel) {
    kernel.run::<Neon<false>>();
}

macro_rules! each {
    ($operation:expr, $($vector:expr),*) => {[
        $operation($($vector[0]),*),
        $operation($($vector[1]),*),
        $operation($($vector[2]),*),
        $operation($($vector[3]),*),
    ]};
}

struct Neon<const DOT_PRODUCT: bool>;

impl<const DOT_PRODUCT: bool> Lanes for Neon<DOT_PRODUCT> {
    type F = F;
    type I = I;
    const DOT: Dot = Dot::Signed;
    const TILE_TOKENS: usize = 4;

    operations! {
        splat(value: f32) -> F = [vdupq_n_f32(value); 4];
        load(values: &Floats) -> F = transmute::<Floats, F>(*values);
        floats(a: F) -> Floats = transmute::<F, Floats>(a);
        load_halves(values: &Halves) -> F =
            each!(widened, transmute::<Halves, [uint16x4_t; 4]>(*values));
        halves(a: F) -> Halves = transmute::<[uint16x4_t; 4], Halves>(each!(narrowed, a));
        add(a: F, b: F) -> F = each!(vaddq_f32, a, b);
        sub(a: F, b: F) -> F = each!(vsubq_f32, a, b);
        mul(a: F, b: F) -> F = each!(vmulq_f32, a, b);
        div(a: F, b: F) -> F = each!(vdivq_f32, a, b);
        max(a: F, b: F) -> F = each!(vmaxq_f32, a, b);
        min(a: F, b: F) -> F = each!(vminq_f32, a, b);
        mul_add(a: F, b: F, c: F) -> F = each!(vfmaq_f32, c, a, b);
        to_float(a: I) -> F = each!(vcvtq_f32_s32, a);
        to_bits(a: F) -> I = each!(vreinterpretq_s32_f32, a);
        from_bits(a: I) -> F = each!(vreinterpretq_f32_s32, a);
        word(value: u32) -> I = [vdupq_n_s32(value as i32); 4];
        load_words(values: &Words) -> I = transmute::<Words, I>(*values);
        and(a: I, b: I) -> I = each!(vandq_s32, a, b);
        or(a: I, b: I) -> I = each!(vorrq_s32, a, b);
        shift_left(a: I, bits: usize) -> I = each!(vshlq_s32, a, Self::word(bits as u32));
        // A negative count shifts to the right.
        shift_right(a: I, bits: usize) -> I = {
            let shifted = each!(vshlq_u32, each!(vreinterpretq_u32_s32, a), Self::word(bits.wrapping_neg() as u32));
            each!(vreinterpretq_s32_u32, shifted)
        };
        shift_right_signed(a: I, bits: usize) -> I = Self::shift_left(a, bits.wrapping_neg());
        dot_small(sums: I, weights: I, inputs: u32) -> I = match DOT_PRODUCT {
            true => each!(dot, sums, weights, Self::word(inputs)),
            false => each!(long_dot, sums, weights, Self::word(inputs)),
        };
        add_scaled(total: I, sums: I, scales: I) -> I = each!(vmlaq_s32, total, sums, scales);
        dot_bytes(sums: I, weights: I, inputs: &Words, step: usize) -> I =
            Self::dot_small(sums, weights, inputs[step]);
    }
}

/// `dot` in six instructions.
#[inline]
#[target_feature(enable = "neon")]
fn long_dot(sums: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    let (a, b) = (vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b));
    let low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    vaddq_s32(sums, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(a, b))))
}

// These three are assembly so that they need no unstable intrinsic.
// SAFETY: each is one instruction from registers to a register.

#[inline]
#[target_feature(enable = "neon,dotprod")]
fn dot(mut sums: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    unsafe {
        asm!(
            "sdot {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sums, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

#[inline(always)]
fn widened(halves: uint16x4_t) -> float32x4_t {
    let floats;
    unsafe {
        asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) floats, in(vreg) halves, options(pure, nomem, nostack));
    }
    floats
}

#[inline(always)]
fn narrowed(floats: float32x4_t) -> uint16x4_t {
    let halves;
    unsafe {
        asm!("fcvtn {:v}.4h, {:v}.4s", lateout(vreg) halves, in(vreg) floats, options(pure, nomem, nostack));
    }
    halves
}

//! Plain arrays. They have AVX-512's tile and byte product, so they also test the kernels as
//! AVX-512 runs them, on a processor that lacks it.

use std::array::from_fn;

use half::f16;

use super::{Dot, Floats, Halves, Kernel, Lanes, Words, operations};

type F = Floats;
type I = Words;

pub(super) fn run(kernel: impl Kernel) {
    kernel.run::<Portable>();
}

struct Portable;

impl Lanes for Portable {
    type F = F;
    type I = I;
    const DOT: Dot = Dot::Unsigned;
    const TILE_TOKENS: usize = 6;

    operations! {
        splat(value: f32) -> F = [value; _];
        load(values: &Floats) -> F = *values;
        floats(a: F) -> Floats = a;
        load_halves(values: &Halves) -> F = widened(values);
        halves(a: F) -> Halves = narrowed(&a);
        add(a: F, b: F) -> F = from_fn(|lane| a[lane] + b[lane]);
        sub(a: F, b: F) -> F = from_fn(|lane| a[lane] - b[lane]);
        mul(a: F, b: F) -> F = from_fn(|lane| a[lane] * b[lane]);
        div(a: F, b: F) -> F = from_fn(|lane| a[lane] / b[lane]);
        max(a: F, b: F) -> F = from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] });
        min(a: F, b: F) -> F = from_fn(|lane| if a[lane] < b[lane] { a[lane] } else { b[lane] });
        mul_add(a: F, b: F, c: F) -> F = from_fn(|lane| a[lane] * b[lane] + c[lane]);
        to_float(a: I) -> F = from_fn(|lane| a[lane] as i32 as f32);
        to_bits(a: F) -> I = bytemuck::cast(a);
        from_bits(a: I) -> F = bytemuck::cast(a);
        word(value: u32) -> I = [value; _];
        load_words(values: &Words) -> I = *values;
        and(a: I, b: I) -> I = from_fn(|lane| a[lane] & b[lane]);
        or(a: I, b: I) -> I = from_fn(|lane| a[lane] | b[lane]);
        shift_left(a: I, bits: usize) -> I = from_fn(|lane| a[lane] << bits);
        shift_right(a: I, bits: usize) -> I = from_fn(|lane| a[lane] >> bits);
        shift_right_signed(a: I, bits: usize) -> I = from_fn(|lane| (a[lane] as i32 >> bits) as u32);
        dot_small(sums: I, weights: I, inputs: u32) -> I = dot(sums, weights, inputs);
        add_scaled(total: I, sums: I, scales: I) -> I =
            from_fn(|lane| total[lane].wrapping_add(sums[lane].wrapping_mul(scales[lane])));
        dot_bytes(sums: I, weights: I, inputs: &Words, step: usize) -> I =
            dot(sums, from_fn(|lane| weights[lane] ^ 0x8080_8080), inputs[step]);
    }
}

// These are not inlined: copies of them in every tile would take minutes to compile.

#[inline(never)]
fn dot(sums: I, weights: I, inputs: u32) -> I {
    from_fn(|lane| {
        (0..32).step_by(8).fold(sums[lane], |sum, bit| {
            let product =
                i16::from((weights[lane] >> bit) as u8) * i16::from((inputs >> bit) as i8);
            sum.wrapping_add_signed(product.into())
        })
    })
}

#[inline(never)]
fn widened(values: &Halves) -> F {
    from_fn(|lane| f16::from_bits(values[lane]).to_f32())
}

#[inline(never)]
fn narrowed(values: &F) -> Halves {
    from_fn(|lane| f16::from_f32(values[lane]).to_bits())
}

//! What follows a convolution's sums: bias, activation and shortcut, in one pass.

use std::f32::consts::LOG2_E;

use crate::simd::{Block, Kernel, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Relu,
    Silu,
}

/// A map to add to a convolution's output.
#[derive(Clone, Copy, Debug)]
pub enum Shortcut<M> {
    None,
    /// As in ResNet.
    BeforeActivation(M),
    /// As in YOLO.
    AfterActivation(M),
}

impl<M> Shortcut<M> {
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Shortcut<N> {
        match self {
            Self::None => Shortcut::None,
            Self::BeforeActivation(map) => Shortcut::BeforeActivation(convert(map)),
            Self::AfterActivation(map) => Shortcut::AfterActivation(convert(map)),
        }
    }

    pub fn as_ref(&self) -> Shortcut<&M> {
        match self {
            Self::None => Shortcut::None,
            Self::BeforeActivation(map) => Shortcut::BeforeActivation(map),
            Self::AfterActivation(map) => Shortcut::AfterActivation(map),
        }
    }
}

/// Finishes one row of a plane in place.
pub(crate) struct Finish<'a> {
    pub sums: &'a mut [Block],
    pub bias: &'a Block,
    pub activation: Activation,
    pub shortcut: Shortcut<&'a [Block]>,
}

impl Kernel for Finish<'_> {
    #[inline(always)]
    fn run<V: Vector, const PARTS: usize, const CELLS: usize>(self) {
        for (cell, block) in self.sums.iter_mut().enumerate() {
            for part in 0..PARTS {
                let mut value = V::load(block, part).add(V::load(self.bias, part));
                if let Shortcut::BeforeActivation(row) = self.shortcut {
                    value = value.add(V::load(&row[cell], part));
                }
                value = match self.activation {
                    Activation::None => value,
                    Activation::Relu => value.at_least(V::splat(0.0)),
                    Activation::Silu => silu(value),
                };
                if let Shortcut::AfterActivation(row) = self.shortcut {
                    value = value.add(V::load(&row[cell], part));
                }
                value.store(block, part);
            }
        }
    }
}

/// `x / (1 + e⁻ˣ)`, with the power of e split into a whole and a fractional power of two.
#[inline(always)]
fn silu<V: Vector>(x: V) -> V {
    /// Keeps results far from the subnormal numbers, which are slow.
    const MAX_POWER: f32 = 60.0;
    /// Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    /// 2ˣ from −½ to ½, highest degree first, within rounding.
    const POLYNOMIAL: [f32; 6] = [
        0.001_327_647,
        0.009_675_541,
        0.055_507_13,
        0.240_221_2,
        0.693_146_94,
        1.000_000_1,
    ];
    let power = x.mul(V::splat(-LOG2_E));
    let power = (power.at_least(V::splat(-MAX_POWER))).at_most(V::splat(MAX_POWER));
    let rounded = power.add(V::splat(ROUNDER));
    let fraction = power.sub(rounded.sub(V::splat(ROUNDER)));
    let mut scale = V::splat(POLYNOMIAL[0]);
    for &coefficient in &POLYNOMIAL[1..] {
        scale = scale.mul_add(fraction, V::splat(coefficient));
    }
    x.div(scale.mul_add(rounded.low_bits_as_exponent(), V::splat(1.0)))
}

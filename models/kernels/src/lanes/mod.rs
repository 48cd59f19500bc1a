//! Vectors of 16 lanes of 32 bits, in each instruction set.
//!
//! Kernels are written once, over `Lanes`. All that they call must be `#[inline(always)]`, and
//! no closure, or it is compiled without the instruction set.
//!
//! The types that implement `Lanes` are private, and reach a kernel only through
//! `InstructionSet::run`, after the processor was found to have their instructions. That is what
//! makes their intrinsics safe to call. Those take values, never pointers.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

pub(crate) const LANES: usize = 16;

pub(crate) type Floats = [f32; LANES];
/// The bits of f16 numbers.
pub(crate) type Halves = [u16; LANES];
pub(crate) type Words = [u32; LANES];

/// The kind of byte product that the processor has, which decides how inputs are prepared.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "each processor family has only some")]
pub(crate) enum Dot {
    /// Two products into each 16-bit half of a lane. Full bytes would overflow that, so Q8_0's
    /// weights and inputs are widened to 16 bits first.
    Pairs,
    /// Four products into a lane, with unsigned weights. Signed ones count as 128 more.
    Unsigned,
    /// Four products into a lane.
    Signed,
}

pub(crate) trait Lanes {
    type F: Copy;
    type I: Copy;
    const DOT: Dot;
    /// How many tokens' sums fit in the registers, from 1 to 6.
    const TILE_TOKENS: usize;

    fn splat(value: f32) -> Self::F;
    fn load(values: &Floats) -> Self::F;
    fn floats(a: Self::F) -> Floats;
    fn load_halves(values: &Halves) -> Self::F;
    fn halves(a: Self::F) -> Halves;
    fn add(a: Self::F, b: Self::F) -> Self::F;
    fn sub(a: Self::F, b: Self::F) -> Self::F;
    fn mul(a: Self::F, b: Self::F) -> Self::F;
    fn div(a: Self::F, b: Self::F) -> Self::F;
    /// NaN in `b` stays NaN, here and in `min`.
    fn max(a: Self::F, b: Self::F) -> Self::F;
    fn min(a: Self::F, b: Self::F) -> Self::F;
    /// `a * b + c`.
    fn mul_add(a: Self::F, b: Self::F, c: Self::F) -> Self::F;

    fn to_float(a: Self::I) -> Self::F;
    fn to_bits(a: Self::F) -> Self::I;
    fn from_bits(a: Self::I) -> Self::F;

    fn word(value: u32) -> Self::I;
    fn load_words(values: &Words) -> Self::I;
    fn and(a: Self::I, b: Self::I) -> Self::I;
    fn or(a: Self::I, b: Self::I) -> Self::I;
    fn shift_left(a: Self::I, bits: usize) -> Self::I;
    fn shift_right(a: Self::I, bits: usize) -> Self::I;
    fn shift_right_signed(a: Self::I, bits: usize) -> Self::I;

    /// Adds each lane's four weights, from 0 to 63, times the four signed bytes of `inputs`.
    /// Only `add_scaled` can read the sums. They may wrap, as long as they end in range.
    fn dot_small(sums: Self::I, weights: Self::I, inputs: u32) -> Self::I;
    /// `total + sums * scales`, for scales that fit in 16 bits.
    fn add_scaled(total: Self::I, sums: Self::I, scales: Self::I) -> Self::I;
    /// Adds each lane's four signed weights times the inputs from `4 * step` on.
    /// `activations::Short` says how those are laid out.
    fn dot_bytes(sums: Self::I, weights: Self::I, inputs: &Words, step: usize) -> Self::I;
}

/// Work that is compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub(crate) trait Kernel {
    fn run<L: Lanes>(self);
}

/// One that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

impl InstructionSet {
    /// The fastest first. The last is plain Rust, which runs anywhere.
    pub fn available() -> Vec<Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512, avx512::is_available()),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx2, avx2::is_available()),
            #[cfg(target_arch = "aarch64")]
            (Kind::NeonDot, neon::has_dot_product()),
            #[cfg(target_arch = "aarch64")]
            (Kind::Neon, true),
            (Kind::Portable, true),
        ];
        let found = candidates.into_iter().filter(|&(_, found)| found);
        found.map(|(kind, _)| Self(kind)).collect()
    }

    pub fn best() -> Self {
        Self::available()[0]
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "AVX-512 VNNI",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => "NEON dotprod",
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => "NEON",
            Kind::Portable => "portable",
        }
    }

    /// Whether a product waits for memory, so that a second token costs little more than one.
    pub fn outpaces_memory(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 | Kind::Avx2 => true,
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => true,
            _ => false,
        }
    }

    pub(crate) fn run(self, kernel: impl Kernel) {
        // SAFETY: only `available` makes a value of this type.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { avx512::run(kernel) },
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { avx2::run(kernel) },
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => unsafe { neon::run_with_dot_product(kernel) },
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => neon::run(kernel),
            Kind::Portable => portable::run(kernel),
        }
    }
}

/// Asks for a cache line ahead of its use.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: a prefetch is only a hint, and faults at no address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    let _ = address;
}

/// Defines methods of `Lanes`, each as one expression of intrinsics.
macro_rules! operations {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name($($argument: $type),*) -> $result {
            // SAFETY: see the top of `lanes/mod.rs`. Casts are between plain arrays of numbers.
            unsafe { $body }
        }
    )*};
}
use operations;

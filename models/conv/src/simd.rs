//! A thin layer over each processor's vectors, so that every kernel is written once.
#![allow(unsafe_code)]

/// The channels in a [`Block`].
pub(crate) const BLOCK: usize = 16;

/// One cache line: 16 channels of one cell.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Block(pub [f32; BLOCK]);

// SAFETY: a block is 16 floats with no padding, and any bits make a float.
unsafe impl bytemuck::Zeroable for Block {}
unsafe impl bytemuck::Pod for Block {}

pub(crate) trait Vector: bytemuck::Pod {
    fn splat(value: f32) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    /// Keeps a NaN in `self`.
    fn at_least(self, floor: Self) -> Self;
    fn at_most(self, ceiling: Self) -> Self;
    /// `self · factor + addend`
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Shifts each lane's lowest bits up into its exponent.
    fn low_bits_as_exponent(self) -> Self;

    /// Reads one of the vectors that make up a block.
    #[inline(always)]
    fn load(block: &Block, part: usize) -> Self {
        bytemuck::cast_slice(&block.0)[part]
    }

    #[inline(always)]
    fn store(self, block: &mut Block, part: usize) {
        bytemuck::cast_slice_mut(&mut block.0)[part] = self;
    }
}

/// Work for any vector. `run` and all that it calls must be `#[inline(always)]`, and closures must
/// hold no vector code, or they are compiled without the processor's features.
pub(crate) trait Kernel {
    /// `PARTS` vectors make a block, and the registers hold the sums of `CELLS` blocks.
    fn run<V: Vector, const PARTS: usize, const CELLS: usize>(self);
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Isa(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
    /// The shape of the AVX-512 kernels, on any processor.
    #[cfg(test)]
    PortableWide,
}

impl Isa {
    /// The fastest comes first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            (has_avx2 && is_x86_feature_detected!("avx512f")).then_some(Kind::Avx512),
            #[cfg(target_arch = "x86_64")]
            has_avx2.then_some(Kind::Avx2),
            #[cfg(target_arch = "aarch64")]
            std::arch::is_aarch64_feature_detected!("neon").then_some(Kind::Neon),
            Some(Kind::Portable),
            #[cfg(test)]
            Some(Kind::PortableWide),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Kind::Portable))
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => "NEON",
            Kind::Portable => "portable",
            #[cfg(test)]
            Kind::PortableWide => "portable, 16 lanes",
        }
    }

    pub fn run(self, kernel: impl Kernel) {
        // SAFETY: only `available` makes these kinds, once it has found their features.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { x86::run_avx512(kernel) },
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { x86::run_avx2(kernel) },
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => unsafe { arm::run_neon(kernel) },
            Kind::Portable => run_portable::<4, 4, 4>(kernel),
            #[cfg(test)]
            Kind::PortableWide => run_portable::<16, 1, 12>(kernel),
        }
    }
}

/// Defines a vector by one expression for each operation.
macro_rules! vector {
    ($name:ident($register:ty), splat: $splat:ident, $($method:ident($($argument:ident),*) = $body:expr;)*) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        struct $name($register);

        // SAFETY: it is a register of floats, with no padding.
        unsafe impl bytemuck::Zeroable for $name {}
        unsafe impl bytemuck::Pod for $name {}

        // SAFETY: the type is private, and only the `run_` function that has its features uses it.
        impl super::Vector for $name {
            #[inline(always)]
            fn splat(value: f32) -> Self {
                Self(unsafe { $splat(value) })
            }

            $(vector!(@method $method($($argument),*) = $body);)*
        }
    };
    (@method $method:ident($this:ident $(, $other:ident)*) = $body:expr) => {
        #[inline(always)]
        fn $method(self $(, Self($other): Self)*) -> Self {
            let $this = self.0;
            Self(unsafe { $body })
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx512f")]
    pub fn run_avx512(kernel: impl super::Kernel) {
        kernel.run::<Avx512, 1, 12>();
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn run_avx2(kernel: impl super::Kernel) {
        kernel.run::<Avx2, 2, 6>();
    }

    // Given a NaN, x86's minimum and maximum return their second operand.
    vector! {
        Avx512(__m512), splat: _mm512_set1_ps,
        add(a, b) = _mm512_add_ps(a, b);
        sub(a, b) = _mm512_sub_ps(a, b);
        mul(a, b) = _mm512_mul_ps(a, b);
        div(a, b) = _mm512_div_ps(a, b);
        at_least(a, b) = _mm512_max_ps(b, a);
        at_most(a, b) = _mm512_min_ps(b, a);
        mul_add(a, b, c) = _mm512_fmadd_ps(a, b, c);
        low_bits_as_exponent(a) =
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(a)));
    }

    vector! {
        Avx2(__m256), splat: _mm256_set1_ps,
        add(a, b) = _mm256_add_ps(a, b);
        sub(a, b) = _mm256_sub_ps(a, b);
        mul(a, b) = _mm256_mul_ps(a, b);
        div(a, b) = _mm256_div_ps(a, b);
        at_least(a, b) = _mm256_max_ps(b, a);
        at_most(a, b) = _mm256_min_ps(b, a);
        mul_add(a, b, c) = _mm256_fmadd_ps(a, b, c);
        low_bits_as_exponent(a) =
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(a)));
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    #[target_feature(enable = "neon")]
    pub fn run_neon(kernel: impl super::Kernel) {
        kernel.run::<Neon, 4, 5>();
    }

    vector! {
        Neon(float32x4_t), splat: vdupq_n_f32,
        add(a, b) = vaddq_f32(a, b);
        sub(a, b) = vsubq_f32(a, b);
        mul(a, b) = vmulq_f32(a, b);
        div(a, b) = vdivq_f32(a, b);
        at_least(a, b) = vmaxq_f32(a, b);
        at_most(a, b) = vminq_f32(a, b);
        mul_add(a, b, c) = vfmaq_f32(c, a, b);
        low_bits_as_exponent(a) =
            vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(a)));
    }
}

#[inline(never)]
fn run_portable<const LANES: usize, const PARTS: usize, const CELLS: usize>(kernel: impl Kernel)
where
    [f32; LANES]: bytemuck::Pod,
{
    kernel.run::<[f32; LANES], PARTS, CELLS>();
}

#[inline(always)]
fn by_lane<const LANES: usize>(
    mut a: [f32; LANES],
    b: [f32; LANES],
    operation: impl Fn(f32, f32) -> f32,
) -> [f32; LANES] {
    for lane in 0..LANES {
        a[lane] = operation(a[lane], b[lane]);
    }
    a
}

impl<const LANES: usize> Vector for [f32; LANES]
where
    Self: bytemuck::Pod,
{
    #[inline(always)]
    fn splat(value: f32) -> Self {
        [value; LANES]
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        by_lane(self, other, |a, b| a + b)
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        by_lane(self, other, |a, b| a - b)
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        by_lane(self, other, |a, b| a * b)
    }

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        by_lane(self, other, |a, b| a / b)
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        by_lane(self, floor, |a, b| if a < b { b } else { a })
    }

    #[inline(always)]
    fn at_most(self, ceiling: Self) -> Self {
        by_lane(self, ceiling, |a, b| if a > b { b } else { a })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.mul(factor).add(addend)
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        by_lane(self, self, |a, _| f32::from_bits(a.to_bits() << 23))
    }
}

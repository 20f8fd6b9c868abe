//! One interface to a real number and to a vector of them, so that a kernel is written once.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::{f32x16, f64x8, mask32x16, mask64x8, prelude::*};

/// One real number in each of `LANES` lanes.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;
    const LANES: usize;
    /// Bits after the binary point. It sets the length of every series.
    const MANTISSA: u32;

    /// `value` in every lane. `self` only lends its instruction set.
    fn constant(self, value: f64) -> Self;
    fn less(self, other: Self) -> Self::Mask;
    fn at_most(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// A mask as bits, lane 0 lowest.
    fn flags(mask: Self::Mask) -> u64;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// `(m, k)` with `self = m 2^k` and `m` within a factor √2 of one.
    fn split_exponent(self) -> (Self, Self);
    /// `2^self`, for whole numbers.
    fn power_of_two(self) -> Self;

    /// `self * factor + term`. Vectors of single precision round only once, and do so on every back end.
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    /// `self` where the mask is set, and zero elsewhere.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, self.constant(0.0))
    }

    #[inline(always)]
    fn all(mask: Self::Mask) -> bool {
        Self::flags(!mask) == 0
    }

    /// The nearest whole number: adding a huge constant pushes the fraction out of the mantissa.
    #[inline(always)]
    fn round(self) -> Self {
        let huge = self.constant(1.5 * (1u64 << Self::MANTISSA) as f64);
        (self + huge) - huge
    }

    #[inline(always)]
    fn floor(self) -> Self {
        let nearest = self.round();
        nearest - self.constant(1.0).only(self.less(nearest))
    }
}

/// Single precision, which the lattice samplers use.
pub trait Float: Real + Add<f32, Output = Self> + Sub<f32, Output = Self> + Mul<f32, Output = Self> {
    /// Running sums in double precision, one for each lane.
    type Sum: Copy;

    fn splat(self, value: f32) -> Self;
    fn read(self, values: &[f32]) -> Self;
    fn write(self, values: &mut [f32]);
    /// As [`Float::read`] and [`Float::write`], for the n-th whole vector of `values`.
    fn read_vector(self, values: &[f32], n: usize) -> Self;
    fn write_vector(self, values: &mut [f32], n: usize);
    fn empty_sum(self) -> Self::Sum;
    /// Adds each lane, times its weight.
    fn add_to(self, weight: impl Fn(usize) -> f64, sum: &mut Self::Sum);
    fn lane_sums(sum: Self::Sum) -> impl Iterator<Item = f64>;
}

macro_rules! exponent_methods {
    ($float:ty, $bits:ty) => {
        const MANTISSA: u32 = <$float>::MANTISSA_DIGITS - 1;

        #[inline(always)]
        fn split_exponent(self) -> (Self, Self) {
            let one = <$float>::to_bits(1.0);
            let rounding = one - (std::f64::consts::FRAC_1_SQRT_2 as $float).to_bits();
            let huge = (1u64 << Self::MANTISSA) as $float;
            let biased = (self.to_bits() + rounding) >> Self::MANTISSA;
            let exponent =
                Self::from_bits(biased | huge.to_bits()) - (huge + (one >> Self::MANTISSA) as $float);
            (Self::from_bits(self.to_bits() + one - (biased << Self::MANTISSA)), exponent)
        }

        #[inline(always)]
        fn power_of_two(self) -> Self {
            let bias: $bits = <$float>::to_bits(1.0) >> Self::MANTISSA;
            Self::from_bits((self + ((1 << Self::MANTISSA) + bias) as $float).to_bits() << Self::MANTISSA)
        }
    };
}

macro_rules! vector {
    ($vector:ident, $mask:ident, $float:ty, $bits:ty, $lanes:expr $(, $own:item)?) => {
        impl<S: Simd> Real for $vector<S> {
            type Mask = $mask<S>;
            const LANES: usize = $lanes;
            exponent_methods!($float, $bits);
            $($own)?

            #[inline(always)]
            fn constant(self, value: f64) -> Self {
                SimdBase::splat(self.simd, value as $float)
            }
            #[inline(always)]
            fn less(self, other: Self) -> $mask<S> {
                self.simd_lt(other)
            }
            #[inline(always)]
            fn at_most(self, other: Self) -> $mask<S> {
                self.simd_le(other)
            }
            #[inline(always)]
            fn equals(self, other: Self) -> $mask<S> {
                self.simd_eq(other)
            }
            #[inline(always)]
            fn select(mask: $mask<S>, yes: Self, no: Self) -> Self {
                mask.select(yes, no)
            }
            #[inline(always)]
            fn flags(mask: $mask<S>) -> u64 {
                mask.to_bitmask()
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                SimdBase::min(self, other)
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                SimdBase::max(self, other)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                SimdBase::abs(self)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                SimdFloat::sqrt(self)
            }
        }
    };
}

vector!(
    f32x16,
    mask32x16,
    f32,
    u32,
    16,
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self.mul_add_precise(factor, term)
    }
);
vector!(f64x8, mask64x8, f64, u64, 8);

impl Real for f32 {
    type Mask = bool;
    const LANES: usize = 1;
    exponent_methods!(f32, u32);

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        value as f32
    }
    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }
    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        // The masks are coin flips, and x86 selects floats with a branch but integers without.
        f32::from_bits(std::hint::select_unpredictable(mask, yes.to_bits(), no.to_bits()))
    }
    #[inline(always)]
    fn flags(mask: bool) -> u64 {
        mask.into()
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn abs(self) -> Self {
        f32::abs(self)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        f32::sqrt(self)
    }
}

impl Float for f32 {
    type Sum = f64;

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        value
    }
    #[inline(always)]
    fn read(self, values: &[f32]) -> Self {
        values[0]
    }
    #[inline(always)]
    fn write(self, values: &mut [f32]) {
        values[0] = self;
    }
    #[inline(always)]
    fn read_vector(self, values: &[f32], n: usize) -> Self {
        values[n]
    }
    #[inline(always)]
    fn write_vector(self, values: &mut [f32], n: usize) {
        values[n] = self;
    }
    #[inline(always)]
    fn empty_sum(self) -> f64 {
        0.0
    }
    #[inline(always)]
    fn add_to(self, weight: impl Fn(usize) -> f64, sum: &mut f64) {
        *sum += weight(0) * f64::from(self);
    }
    #[inline(always)]
    fn lane_sums(sum: f64) -> impl Iterator<Item = f64> {
        std::iter::once(sum)
    }
}

impl<S: Simd> Float for f32x16<S> {
    type Sum = [f64x8<S>; 2];

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        SimdBase::splat(self.simd, value)
    }
    #[inline(always)]
    fn read(self, values: &[f32]) -> Self {
        Self::from_slice(self.simd, &values[..16])
    }
    #[inline(always)]
    fn write(self, values: &mut [f32]) {
        self.store_slice(&mut values[..16]);
    }
    #[inline(always)]
    fn read_vector(self, values: &[f32], n: usize) -> Self {
        Self::load_array_ref(self.simd, &values.as_chunks().0[n])
    }
    #[inline(always)]
    fn write_vector(self, values: &mut [f32], n: usize) {
        values.as_chunks_mut().0[n] = self.to_array();
    }
    #[inline(always)]
    fn empty_sum(self) -> Self::Sum {
        [SimdBase::splat(self.simd, 0.0); 2]
    }
    #[inline(always)]
    fn add_to(self, weight: impl Fn(usize) -> f64, sum: &mut Self::Sum) {
        let ((low, high), weights) = (self.widen(), super::each::<_, 16>(weight));
        let (first, second) =
            (f64x8::from_slice(self.simd, &weights[..8]), f64x8::from_slice(self.simd, &weights[8..]));
        *sum = [sum[0] + low * first, sum[1] + high * second];
    }
    #[inline(always)]
    fn lane_sums(sum: Self::Sum) -> impl Iterator<Item = f64> {
        (0..16).map(move |lane| sum[lane / 8][lane % 8])
    }
}

/// Sixteen zeros: the value that lends its instruction set to a generic kernel.
#[inline(always)]
pub fn singles<S: Simd>(simd: S) -> f32x16<S> {
    SimdBase::splat(simd, 0.0)
}

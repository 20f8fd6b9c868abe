//! Spins that are +1, -1 or 0, as two planes of bits: the sign, and whether the site is vacant.

use fearless_simd::Simd;

use super::bits::{BitModel, BitSpin, BitSpins};
use super::{Abilities, Potts, Spins};
use crate::lanes::bits::{Bits, filled};
use crate::lanes::random::Rng;
use crate::lanes::real::Float;

/// Only the bit kernels use it. On numbers, these spins are [`Valued`](super::Valued).
#[derive(Clone, Copy)]
pub struct SpinOne;

impl Spins<1> for SpinOne {
    type Value = i8;
    const DISCRETE: bool = true;
    const ONLY_COST: Option<f64> = Some(2.0);

    fn abilities(self) -> Abilities {
        unreachable!("a system has the abilities of its model")
    }

    /// As for [`Valued`](super::Valued), the system lists the symmetries.
    fn randomise(self, _configuration: &mut [i8], _rng: &mut Rng) {}

    #[inline(always)]
    fn states(self) -> usize {
        3
    }

    #[inline(always)]
    fn state<R: Float>(self, index: R) -> [R; 1] {
        [(index * 1.5 - 3.5) * index + 1.0]
    }

    #[inline(always)]
    fn index<R: Float>(self, [spin]: [R; 1]) -> R {
        (spin * -1.5 - 0.5) * spin + 2.0
    }

    #[inline(always)]
    fn project<R: Float>(self, _mirror: [R; 1], [spin]: [R; 1]) -> R {
        spin
    }

    #[inline(always)]
    fn reflect<R: Float>(self, _mirror: [R; 1], [spin]: [R; 1]) -> [R; 1] {
        [-spin]
    }
}

impl BitSpins<2> for SpinOne {
    const TESTS: usize = BitModel::SpinOne.tests();
    const TEST_ENERGY: f64 = 0.5;
    const HAS_VACANCIES: bool = true;

    #[inline(always)]
    fn index_of(stored: u8) -> u8 {
        if stored == 0 { 2 } else { stored >> 7 }
    }

    #[inline(always)]
    fn stored(index: u8) -> u8 {
        if index == 2 { 0 } else { index.wrapping_neg() | 1 }
    }

    #[inline(always)]
    fn other<S: Simd>(self, spin: BitSpin<S, 2>, rng: &mut Rng) -> BitSpin<S, 2> {
        Potts(3).other(spin, rng)
    }

    #[inline(always)]
    fn image<S: Simd>(self, [sign, vacant]: BitSpin<S, 2>, _rng: &mut Rng) -> BitSpin<S, 2> {
        [!(sign | vacant), vacant]
    }

    /// The sign of a vacant product means nothing.
    #[inline(always)]
    fn times<S: Simd>(a: BitSpin<S, 2>, b: BitSpin<S, 2>) -> BitSpin<S, 2> {
        [a[0] ^ b[0], a[1] | b[1]]
    }

    #[inline(always)]
    fn raised<S: Simd>([sign, vacant]: BitSpin<S, 2>, power: u8) -> BitSpin<S, 2> {
        [sign & filled(sign.simd, power % 2 == 1), vacant]
    }

    /// The old product is at most 0, or -1; the new one is at least 0, or +1.
    #[inline(always)]
    fn test<S: Simd>(which: usize, old: BitSpin<S, 2>, new: BitSpin<S, 2>, others: BitSpin<S, 2>) -> Bits<S> {
        let [negative, vacant] = Self::times(if which < 2 { old } else { new }, others);
        let gains = if which < 2 { negative } else { !negative };
        if which.is_multiple_of(2) { gains | vacant } else { gains & !vacant }
    }

    #[inline(always)]
    fn outcome<S: Simd>([negative, vacant]: BitSpin<S, 2>) -> [Bits<S>; 2] {
        [negative, vacant]
    }
}

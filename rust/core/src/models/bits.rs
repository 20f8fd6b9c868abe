//! Spins as planes of bits, with one bit of each plane for each of 256 lanes.

use fearless_simd::Simd;

use super::{Ising, Potts, Spins};
use crate::lanes::bits::{Bits, any, filled};
use crate::lanes::each;
use crate::lanes::random::Rng;

/// With five planes, bits are still three times as fast as numbers.
const MOST_LABELS: usize = 32;

/// How spins are held as bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BitModel {
    /// One plane. A set bit is a down spin, so the product of spins is their XOR.
    Signs,
    /// The binary digits of one of so many labels. A bond asks whether its ends are equal.
    Labels(usize),
    /// Two planes: the sign, and whether the spin is zero. It may have any power in a product.
    SpinOne,
}

impl BitModel {
    pub fn labels(count: usize) -> Option<Self> {
        (count <= MOST_LABELS).then_some(Self::Labels(count))
    }

    /// The yes-or-no tests that one product adds to the change of energy. See [`BitSpins::test`].
    pub const fn tests(self) -> usize {
        match self {
            Self::Signs => 1,
            Self::Labels(_) => 2,
            Self::SpinOne => 4,
        }
    }
}

/// The binary digits that number so many states.
pub fn planes(states: usize) -> usize {
    (states - 1).ilog2() as usize + 1
}

/// One spin in each lane.
pub type BitSpin<S, const P: usize> = [Bits<S>; P];

/// Spins whose index has `P` binary digits.
pub trait BitSpins<const P: usize>: Spins<1> {
    /// What [`BitModel::tests`] gives, as a constant.
    const TESTS: usize;
    /// A test that fails adds this many J to the change of energy, and one that passes takes them off.
    const TEST_ENERGY: f64;
    /// The value of a product that is broken. One that is not has the value one.
    const BROKEN: f64 = -1.0;
    /// Whether a product can also be vacant, with the value zero.
    const HAS_VACANCIES: bool = false;

    fn index_of(stored: u8) -> u8;
    fn stored(index: u8) -> u8;

    /// Any other state, each as likely as the next.
    fn other<S: Simd>(self, spin: BitSpin<S, P>, rng: &mut Rng) -> BitSpin<S, P>;

    /// What a cluster of this spin turns into.
    #[inline(always)]
    fn image<S: Simd>(self, spin: BitSpin<S, P>, rng: &mut Rng) -> BitSpin<S, P> {
        self.other(spin, rng)
    }

    /// Joins two factors of a product. With no bit set, a factor changes nothing.
    #[inline(always)]
    fn times<S: Simd>(a: BitSpin<S, P>, b: BitSpin<S, P>) -> BitSpin<S, P> {
        each(
            #[inline(always)]
            |plane| a[plane] ^ b[plane],
        )
    }

    /// A factor to a power. Only spins with vacancies meet any power but one.
    #[inline(always)]
    fn raised<S: Simd>(spin: BitSpin<S, P>, _power: u8) -> BitSpin<S, P> {
        spin
    }

    /// One of the tests of a move from `old` to `new`. `others` joins a product's other spins.
    /// It passes where the move lowers the energy of a positive J.
    fn test<S: Simd>(which: usize, old: BitSpin<S, P>, new: BitSpin<S, P>, others: BitSpin<S, P>) -> Bits<S>;

    /// The lanes in which a product is broken unless it is vacant, and those in which it is vacant.
    #[inline(always)]
    fn outcome<S: Simd>(product: BitSpin<S, P>) -> [Bits<S>; 2] {
        let nobody = filled(product[0].simd, false);
        [differ(product, [nobody; P]), nobody]
    }
}

#[inline(always)]
pub fn differ<S: Simd, const P: usize>(a: BitSpin<S, P>, b: BitSpin<S, P>) -> Bits<S> {
    let mut unlike = a[0] ^ b[0];
    for plane in 1..P {
        unlike |= a[plane] ^ b[plane];
    }
    unlike
}

/// The same index in every lane.
#[inline(always)]
pub fn everywhere<S: Simd, const P: usize>(simd: S, index: usize) -> BitSpin<S, P> {
    each(
        #[inline(always)]
        |plane| filled(simd, index >> plane & 1 == 1),
    )
}

/// An independent, uniform index up to `last` in each lane. Lanes that draw too high draw again.
#[inline(always)]
pub fn up_to<S: Simd, const P: usize>(simd: S, last: usize, rng: &mut Rng) -> BitSpin<S, P> {
    let (mut index, mut open) = ([filled(simd, false); P], filled(simd, true));
    loop {
        let mut above = filled(simd, false);
        for (plane, digit) in index.iter_mut().enumerate() {
            if last >> plane != 0 {
                *digit ^= open & rng.bits(simd);
                above = if last >> plane & 1 == 1 { above & *digit } else { above | *digit };
            }
        }
        open = above;
        if (last + 1).is_power_of_two() || !any(open) {
            return index;
        }
    }
}

impl BitSpins<1> for Ising {
    const TESTS: usize = BitModel::Signs.tests();
    const TEST_ENERGY: f64 = 2.0;

    #[inline(always)]
    fn index_of(stored: u8) -> u8 {
        stored >> 7
    }

    #[inline(always)]
    fn stored(index: u8) -> u8 {
        index.wrapping_neg() | 1
    }

    #[inline(always)]
    fn other<S: Simd>(self, [spin]: BitSpin<S, 1>, _rng: &mut Rng) -> BitSpin<S, 1> {
        [!spin]
    }

    #[inline(always)]
    fn test<S: Simd>(_: usize, old: BitSpin<S, 1>, _new: BitSpin<S, 1>, others: BitSpin<S, 1>) -> Bits<S> {
        differ(old, others)
    }
}

impl<const P: usize> BitSpins<P> for Potts {
    const TESTS: usize = BitModel::Labels(0).tests();
    const TEST_ENERGY: f64 = 0.5;
    const BROKEN: f64 = 0.0;

    #[inline(always)]
    fn index_of(stored: u8) -> u8 {
        stored
    }

    #[inline(always)]
    fn stored(index: u8) -> u8 {
        index
    }

    /// Draws among all labels but the last, which stands in for the spin's own.
    #[inline(always)]
    fn other<S: Simd>(self, spin: BitSpin<S, P>, rng: &mut Rng) -> BitSpin<S, P> {
        let simd = spin[0].simd;
        let (drawn, last) = (up_to(simd, self.0 - 2, rng), everywhere::<S, P>(simd, self.0 - 1));
        let usable = differ(drawn, spin);
        each(
            #[inline(always)]
            |plane| (drawn[plane] & usable) | (last[plane] & !usable),
        )
    }

    #[inline(always)]
    fn test<S: Simd>(which: usize, old: BitSpin<S, P>, new: BitSpin<S, P>, others: BitSpin<S, P>) -> Bits<S> {
        if which == 0 { differ(old, others) } else { !differ(new, others) }
    }
}

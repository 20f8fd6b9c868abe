//! The Ising model: spins that are +1 or -1.

use super::bits::BitModel;
use super::{Abilities, Spins};
use crate::lanes::random::{Noise, Rng};
use crate::lanes::real::Float;

#[derive(Clone, Copy)]
pub struct Ising;

impl Spins<1> for Ising {
    type Value = i8;
    const DISCRETE: bool = true;
    const ONLY_COST: Option<f64> = Some(2.0);

    fn abilities(self) -> Abilities {
        Abilities {
            field: true,
            signs: true,
            reflections: true,
            bits: Some(BitModel::Signs),
            ..Abilities::default()
        }
    }

    #[inline(always)]
    fn randomise(self, configuration: &mut [i8], rng: &mut Rng) {
        if rng.below(2) == 1 {
            configuration.iter_mut().for_each(|spin| *spin = -*spin);
        }
    }

    #[inline(always)]
    fn states(self) -> usize {
        2
    }

    #[inline(always)]
    fn state<R: Float>(self, index: R) -> [R; 1] {
        [index * -2.0 + 1.0]
    }

    #[inline(always)]
    fn index<R: Float>(self, [spin]: [R; 1]) -> R {
        spin * -0.5 + 0.5
    }

    #[inline(always)]
    fn propose<R: Float>(self, [spin]: [R; 1], _width: R, _noise: &mut impl Noise<R>) -> [R; 1] {
        [-spin]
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

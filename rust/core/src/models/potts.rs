//! The Potts model: q states, and a bond that gains energy when its two ends are equal.

use super::bits::BitModel;
use super::{Abilities, Spins, Surroundings, weighted, wrap};
use crate::lanes::random::{Noise, Rng};
use crate::lanes::real::Float;

#[derive(Clone, Copy)]
pub struct Potts(pub usize);

impl Spins<1> for Potts {
    type Value = u8;
    const DISCRETE: bool = true;
    const ONLY_COST: Option<f64> = Some(1.0);
    const VACANT: f32 = -1.0;

    fn abilities(self) -> Abilities {
        Abilities { bits: BitModel::labels(self.0), ..Abilities::default() }
    }

    fn randomise(self, configuration: &mut [u8], rng: &mut Rng) {
        let mut relabelled: [u8; 256] = std::array::from_fn(|state| state as u8);
        for state in 1..self.0 {
            relabelled.swap(state, rng.below(state + 1));
        }
        configuration.iter_mut().for_each(|state| *state = relabelled[usize::from(*state)]);
    }

    #[inline(always)]
    fn states(self) -> usize {
        self.0
    }

    #[inline(always)]
    fn pair<R: Float>(self, [a]: [R; 1], [b]: [R; 1]) -> R {
        a.splat(1.0).only(a.equals(b))
    }

    #[inline(always)]
    fn energy_change<R: Float>(self, around: &impl Surroundings<R, 1>, old: [R; 1], new: [R; 1]) -> R {
        let mut lost = old[0].splat(0.0);
        around.neighbours(
            #[inline(always)]
            |other, weight| {
                lost = lost + weighted(self.pair(old, other) - self.pair(new, other), weight);
            },
        );
        lost * around.coupling_and_field().0
    }

    #[inline(always)]
    fn state_energies<R: Float>(
        self,
        around: &impl Surroundings<R, 1>,
        states: &[[f32; 1]],
        energies: &mut [R],
    ) {
        let gain = -around.coupling_and_field().0;
        for energy in energies.iter_mut() {
            *energy = gain.splat(0.0);
        }
        around.neighbours(
            #[inline(always)]
            |[other], weight| {
                let gain = weighted(gain, weight);
                for (energy, &[state]) in energies.iter_mut().zip(states) {
                    *energy = *energy + gain.only(other.equals(other.splat(state)));
                }
            },
        );
    }

    fn moments(self) -> usize {
        self.0
    }

    /// The states are the corners of a regular simplex, which gives m² = (q Σ ρ² - 1)/(q - 1).
    #[inline(always)]
    fn moment<R: Float>(self, spin: [R; 1], component: usize) -> R {
        self.pair(spin, [spin[0].splat(component as f32)]) * self.0 as f32 - 1.0
    }

    fn moment_scale(self) -> f64 {
        ((self.0 * (self.0 - 1)) as f64).sqrt().recip()
    }

    /// A cluster of equal spins is shifted to any other state.
    #[inline(always)]
    fn mirror<R: Float>(self, noise: &mut impl Noise<R>) -> [R; 1] {
        [(noise.uniform() * (self.0 - 1) as f32).floor() + 1.0]
    }

    #[inline(always)]
    fn cluster_moves(self) -> usize {
        self.0
    }

    #[inline(always)]
    fn cluster_move(self, _mirror: [f32; 1], choice: f32) -> [f32; 1] {
        [choice]
    }

    #[inline(always)]
    fn project<R: Float>(self, _mirror: [R; 1], [state]: [R; 1]) -> R {
        state
    }

    #[inline(always)]
    fn separation_cost<R: Float>(self, a: R, b: R) -> R {
        self.pair([a], [b])
    }

    #[inline(always)]
    fn reflect<R: Float>(self, [shift]: [R; 1], [state]: [R; 1]) -> [R; 1] {
        [wrap(state + shift, self.0)]
    }
}

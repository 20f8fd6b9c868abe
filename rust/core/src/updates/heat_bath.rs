//! The heat bath, or Gibbs sampler: a spin forgets its value and is drawn given its neighbours.

use super::sweep::{Candidates, Conditions, Rule, TIE};
use crate::lanes::each;
use crate::lanes::math::{exp, ln};
use crate::lanes::random::Noise;
use crate::lanes::real::Float;
use crate::models::{Spins, Surroundings};

#[derive(Clone, Copy)]
pub struct HeatBath;

impl Rule for HeatBath {
    #[inline(always)]
    fn apply<R: Float, M: Spins<D>, const D: usize>(
        self,
        spins: M,
        spin: [R; D],
        around: &impl Surroundings<R, D>,
        conditions: &Conditions<R>,
        candidates: &mut Candidates<R, D>,
        noise: &mut impl Noise<R>,
    ) -> [R; D] {
        if spins.states() == 2 {
            // Two states need only their gap, set against a logistic number that does not wait for it.
            let (other, draw) = (spins.propose(spin, conditions.width, noise), noise.uniform());
            let gap = spins.energy_change(around, spin, other);
            let cost = (gap * conditions.beta).only(gap.splat(TIE).less(gap.abs()));
            let moves = cost.less(ln(draw / (draw.splat(1.0) - draw)));
            each(
                #[inline(always)]
                |c| R::select(moves, other[c], spin[c]),
            )
        } else if M::DISCRETE {
            let total = candidates.weigh(spins, around, conditions.beta);
            spins.state(candidates.index_at(noise.uniform() * total))
        } else {
            let field = around.local_field();
            spins.thermal(
                each(
                    #[inline(always)]
                    |c| field[c] * conditions.beta,
                ),
                noise,
            )
        }
    }
}

impl<R: Float, const D: usize> Candidates<'_, R, D> {
    /// Gives each state its Boltzmann weight, the largest being one, and returns their sum.
    #[inline(always)]
    pub fn weigh<M: Spins<D>>(&mut self, spins: M, around: &impl Surroundings<R, D>, beta: R) -> R {
        let weights = &mut self.weights[..spins.states()];
        spins.state_energies(around, self.states, weights);
        let mut lowest = weights[0];
        for &energy in &weights[1..] {
            lowest = lowest.min(energy);
        }
        let mut total = beta.splat(0.0);
        for weight in weights {
            let gap = lowest - *weight;
            *weight = exp((gap * beta).only(gap.less(gap.splat(-TIE))));
            total = total + *weight;
        }
        total
    }

    /// The state whose stretch holds `position`, with the weights laid end to end.
    #[inline(always)]
    pub fn index_at(&self, position: R) -> R {
        let (mut end, mut index) = (position.splat(0.0), position.splat(0.0));
        for &weight in &self.weights[..self.weights.len() - 1] {
            end = end + weight;
            index = index + end.splat(1.0).only(end.less(position));
        }
        index
    }
}

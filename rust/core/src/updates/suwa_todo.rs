//! The irreversible update of Suwa and Todo (2010), which rejects as seldom as balance allows.
//!
//! The states' weights are laid round a circle. A point drawn in the present state's arc advances
//! by the largest weight. A rotation keeps a uniform point uniform, so the weights are kept.

use super::MAX_ACCEPTANCE;
use super::sweep::{Candidates, Conditions, Rule};
use crate::lanes::random::Noise;
use crate::lanes::real::Float;
use crate::models::{Spins, Surroundings};

#[derive(Clone, Copy)]
pub struct SuwaTodo;

impl Rule for SuwaTodo {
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
        let total = candidates.weigh(spins, around, conditions.beta);
        let (present, one) = (spins.index(spin), total.splat(1.0));
        // The part of the range beyond one holds the move back.
        let fraction = noise.uniform() * MAX_ACCEPTANCE.recip() as f32;
        let mut position = one;
        for (state, &weight) in candidates.weights.iter().enumerate() {
            let share =
                (present - state as f32 + fraction.only(present.equals(one.splat(state as f32)))).min(one);
            position = position + weight * share.max(one.splat(0.0));
        }
        let next = candidates.index_at(position - total.only(total.less(position)));
        spins.state(R::select(fraction.less(one), next, present))
    }
}

//! The update of Metropolis et al. (1953).

use super::MAX_ACCEPTANCE;
use super::sweep::{Candidates, Conditions, Rule, TIE};
use crate::lanes::each;
use crate::lanes::random::Noise;
use crate::lanes::real::Float;
use crate::models::{Spins, Surroundings};

#[derive(Clone, Copy)]
pub struct Metropolis {
    /// Taking this from an exponential number scales every chance of acceptance by `e^-offset`.
    offset: f32,
}

impl Metropolis {
    pub fn new(ordered: bool) -> Self {
        Self { offset: if ordered { -MAX_ACCEPTANCE.ln() as f32 } else { 0.0 } }
    }
}

impl Rule for Metropolis {
    const TESTS_PROPOSALS: bool = true;

    #[inline(always)]
    fn apply<R: Float, M: Spins<D>, const D: usize>(
        self,
        spins: M,
        spin: [R; D],
        around: &impl Surroundings<R, D>,
        conditions: &Conditions<R>,
        _: &mut Candidates<R, D>,
        noise: &mut impl Noise<R>,
    ) -> [R; D] {
        let allowance = noise.exponential();
        let proposal = spins.propose(spin, conditions.width, noise);
        let change = spins.energy_change(around, spin, proposal);
        let accepted = if M::DISCRETE {
            let allowance = allowance - self.offset;
            change.at_most((allowance * conditions.temperature).max(change.splat(TIE)))
                & change.splat(0.0).at_most(allowance)
        } else {
            change.at_most(allowance * conditions.temperature)
        };
        each(
            #[inline(always)]
            |c| R::select(accepted, proposal[c], spin[c]),
        )
    }
}

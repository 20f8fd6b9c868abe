//! Over-relaxation (Creutz, 1987): the mirror image about the local field has the same energy.

use super::sweep::{Candidates, Conditions, Rule};
use crate::lanes::each;
use crate::lanes::random::Noise;
use crate::lanes::real::Float;
use crate::models::{Spins, Surroundings, renormalise};

#[derive(Clone, Copy)]
pub struct Overrelaxation;

impl Rule for Overrelaxation {
    #[inline(always)]
    fn apply<R: Float, M: Spins<D>, const D: usize>(
        self,
        spins: M,
        spin: [R; D],
        around: &impl Surroundings<R, D>,
        _: &Conditions<R>,
        _: &mut Candidates<R, D>,
        _: &mut impl Noise<R>,
    ) -> [R; D] {
        let field = around.local_field();
        let square = spins.pair(field, field);
        // Without a field every direction has the same energy, and the spin simply reverses.
        let factor = (spins.pair(field, spin) * 2.0 / square).only(square.splat(1e-30).less(square));
        // Rounding lengthens spins that nearly follow their field, which would show in a very cold energy.
        renormalise(each(
            #[inline(always)]
            |c| factor.mul_add(field[c], -spin[c]),
        ))
    }
}

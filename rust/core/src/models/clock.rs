//! The clock model: q evenly spaced directions in the plane.
//!
//! A spin is (cos, sin, index). Moves act on the index, so rounding never accumulates.

use super::{Abilities, Spins, wrap};
use crate::lanes::math::cos_sin;
use crate::lanes::random::{Noise, Rng};
use crate::lanes::real::Float;

#[derive(Clone, Copy)]
pub struct Clock(pub usize);

impl Spins<3> for Clock {
    type Value = u8;
    const COMPONENTS: usize = 2;
    const DISCRETE: bool = true;

    fn abilities(self) -> Abilities {
        Abilities { planar: true, reflections: true, ..Abilities::default() }
    }

    #[inline(always)]
    fn decode<R: Float>(self, [index, _, _]: [R; 3]) -> [R; 3] {
        let [cos, sin] = cos_sin(index * (self.0 as f32).recip());
        [cos, sin, index]
    }

    #[inline(always)]
    fn encode<R: Float>(self, [_, _, index]: [R; 3]) -> [R; 3] {
        [index; 3]
    }

    fn randomise(self, configuration: &mut [u8], rng: &mut Rng) {
        let (offset, sense) = (rng.below(self.0), [1, self.0 - 1][rng.below(2)]);
        let turned: Vec<u8> = (0..self.0).map(|state| ((offset + sense * state) % self.0) as u8).collect();
        configuration.iter_mut().for_each(|state| *state = turned[usize::from(*state)]);
    }

    #[inline(always)]
    fn states(self) -> usize {
        self.0
    }

    /// Mirror k maps index i to k - i. For even q, odd k are the mirrors that pass between the
    /// directions; without them an aligned lattice would never reach half of its states.
    #[inline(always)]
    fn mirror<R: Float>(self, noise: &mut impl Noise<R>) -> [R; 3] {
        let k = (noise.uniform() * self.0 as f32).floor();
        let [cos, sin] = cos_sin(k * (0.5 / self.0 as f32));
        [-sin, cos, k]
    }

    #[inline(always)]
    fn reflect<R: Float>(self, [_, _, k]: [R; 3], [_, _, index]: [R; 3]) -> [R; 3] {
        self.state(wrap(k - index + self.0 as f32, self.0))
    }
}

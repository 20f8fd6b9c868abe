//! What every update and observable needs to know of a spin.

use super::Abilities;
use crate::lanes::each;
use crate::lanes::random::{Noise, Rng};
use crate::lanes::real::Float;

/// What a spin sees around it, in each lane.
pub(crate) trait Surroundings<R: Float, const D: usize> {
    /// Calls `visit` with each neighbour and the weight of its bond, `None` standing for one.
    fn neighbours(&self, visit: impl FnMut([R; D], Option<R>));
    /// Calls `visit` with `(p, c)` for each part `-c sᵖ` of the energy of the terms that are no bonds.
    fn products(&self, visit: impl FnMut(u8, R));
    /// The coupling that multiplies every weight, and the external field.
    fn coupling_and_field(&self) -> (R, R);

    /// `Σ J sⱼ + h`.
    #[inline(always)]
    fn local_field(&self) -> [R; D] {
        let (coupling, field) = self.coupling_and_field();
        let mut sum = [field.splat(-0.0); D];
        self.neighbours(
            #[inline(always)]
            |spin, weight| {
                sum = each(
                    #[inline(always)]
                    |c| sum[c] + weighted(spin[c], weight),
                );
            },
        );
        each(
            #[inline(always)]
            |c| if c == 0 { sum[c].mul_add(coupling, field) } else { sum[c] * coupling },
        )
    }
}

#[inline(always)]
pub(crate) fn weighted<R: Float>(value: R, weight: Option<R>) -> R {
    match weight {
        Some(weight) => value * weight,
        None => value,
    }
}

/// One number of a stored configuration.
pub(crate) trait Value: bytemuck::Pod + Into<f32> + Send + Sync {
    fn from_float(value: f32) -> Self;
}

macro_rules! values {
    ($($value:ty),*) => {$(
        impl Value for $value {
            #[inline(always)]
            fn from_float(value: f32) -> Self {
                value as $value
            }
        }
    )*};
}
values!(i8, u8, f32);

/// The spins of a model, as `D` numbers each. The defaults suit unit vectors with energy `-J sᵢ·sⱼ`.
pub(crate) trait Spins<const D: usize>: Copy + Send + Sync + 'static {
    type Value: Value;
    /// Stored numbers for each site.
    const VALUES: usize = 1;
    /// How many of the `D` numbers form the vector.
    const COMPONENTS: usize = D;
    const DISCRETE: bool;
    /// Whether its pairs and moments are whole numbers.
    const IS_WHOLE: bool = Self::COMPONENTS == 1 && size_of::<Self::Value>() == 1;
    /// The size of every [`Spins::separation_cost`] that is not zero, if there is only one.
    const ONLY_COST: Option<f64> = None;
    /// A spin with this in every component couples to nothing.
    const VACANT: f32 = 0.0;

    fn abilities(self) -> Abilities;

    /// The length of the longest spin.
    fn longest(self) -> f64 {
        1.0
    }

    /// From the first `VALUES` numbers, as stored, to a spin.
    #[inline(always)]
    fn decode<R: Float>(self, values: [R; D]) -> [R; D] {
        values
    }

    /// The inverse of [`Spins::decode`].
    #[inline(always)]
    fn encode<R: Float>(self, spin: [R; D]) -> [R; D] {
        spin
    }

    /// Applies a uniformly drawn global symmetry to a stored configuration.
    fn randomise(self, configuration: &mut [Self::Value], rng: &mut Rng);

    /// The number of states of a discrete spin.
    #[inline(always)]
    fn states(self) -> usize {
        0
    }

    /// The discrete spin with this index.
    #[inline(always)]
    fn state<R: Float>(self, index: R) -> [R; D] {
        self.decode([index; D])
    }

    /// The index of a discrete spin.
    #[inline(always)]
    fn index<R: Float>(self, spin: [R; D]) -> R {
        self.encode(spin)[0]
    }

    /// A spin at infinite temperature.
    #[inline(always)]
    fn random<R: Float>(self, noise: &mut impl Noise<R>) -> [R; D] {
        self.state((noise.uniform() * self.states() as f32).floor())
    }

    /// A symmetric proposal: any other state if discrete, else a turn of about `2 width` radians.
    #[inline(always)]
    fn propose<R: Float>(self, spin: [R; D], _width: R, noise: &mut impl Noise<R>) -> [R; D] {
        // One of the other states: those from the spin's own on move up by one.
        let uniform = noise.uniform();
        let other = if self.states() == 3 {
            uniform.splat(1.0).only(uniform.splat(0.5).at_most(uniform))
        } else {
            (uniform * (self.states() - 1) as f32).floor()
        };
        self.state(R::select(other.less(self.index(spin)), other, other + 1.0))
    }

    /// A continuous spin drawn with weight `exp(field · s)`.
    #[inline(always)]
    fn thermal<R: Float>(self, _field: [R; D], _noise: &mut impl Noise<R>) -> [R; D] {
        unreachable!("discrete spins are drawn from the list of their states")
    }

    /// Minus the energy of a bond with unit coupling.
    #[inline(always)]
    fn pair<R: Float>(self, a: [R; D], b: [R; D]) -> R {
        let mut sum = a[0] * b[0];
        for c in 1..Self::COMPONENTS {
            sum = a[c].mul_add(b[c], sum);
        }
        sum
    }

    #[inline(always)]
    fn energy_change<R: Float>(self, around: &impl Surroundings<R, D>, old: [R; D], new: [R; D]) -> R {
        self.pair(
            around.local_field(),
            each(
                #[inline(always)]
                |c| old[c] - new[c],
            ),
        )
    }

    /// The energy of a discrete spin in each of its `states`.
    #[inline(always)]
    fn state_energies<R: Float>(
        self,
        around: &impl Surroundings<R, D>,
        states: &[[f32; D]],
        energies: &mut [R],
    ) {
        let field = around.local_field();
        for (energy, state) in energies.iter_mut().zip(states) {
            *energy = -self.pair(
                field,
                each(
                    #[inline(always)]
                    |c| field[0].splat(state[c]),
                ),
            );
        }
    }

    /// The number of components of the magnetisation.
    fn moments(self) -> usize {
        Self::COMPONENTS
    }

    /// One component of a spin's contribution to the magnetisation, before [`Spins::moment_scale`].
    #[inline(always)]
    fn moment<R: Float>(self, spin: [R; D], component: usize) -> R {
        spin[component]
    }

    /// The factor that gives aligned spins a magnetisation of length one.
    fn moment_scale(self) -> f64 {
        1.0
    }

    /// A symmetry operation for a cluster: by default the normal of a random mirror.
    #[inline(always)]
    fn mirror<R: Float>(self, noise: &mut impl Noise<R>) -> [R; D] {
        self.random(noise)
    }

    /// The equally likely moves of a Swendsen–Wang cluster. Move 0 leaves it as it is.
    #[inline(always)]
    fn cluster_moves(self) -> usize {
        2
    }

    /// The operation of one of the other moves, given the mirror that drew the bonds.
    #[inline(always)]
    fn cluster_move(self, mirror: [f32; D], _choice: f32) -> [f32; D] {
        mirror
    }

    /// All that the bonds of a cluster need to know of a spin.
    #[inline(always)]
    fn project<R: Float>(self, mirror: [R; D], spin: [R; D]) -> R {
        self.pair(mirror, spin)
    }

    /// The energy, at unit coupling, that it costs to reflect only one of two projected spins.
    #[inline(always)]
    fn separation_cost<R: Float>(self, a: R, b: R) -> R {
        (a + a) * b
    }

    #[inline(always)]
    fn reflect<R: Float>(self, mirror: [R; D], spin: [R; D]) -> [R; D] {
        let twice = self.pair(mirror, spin) * -2.0;
        renormalise(each(
            #[inline(always)]
            |c| twice.mul_add(mirror[c], spin[c]),
        ))
    }
}

/// Brings an index below `2 states` into `0..states`.
#[inline(always)]
pub(crate) fn wrap<R: Float>(index: R, states: usize) -> R {
    let states = index.splat(states as f32);
    index - states.only(states.at_most(index))
}

/// One Newton step towards unit length, so that rounding errors do not pile up.
#[inline(always)]
pub(crate) fn renormalise<R: Float, const D: usize>(spin: [R; D]) -> [R; D] {
    let mut square = spin[0] * spin[0];
    for &component in &spin[1..] {
        square = component.mul_add(component, square);
    }
    let factor = square.mul_add(square.splat(-0.5), square.splat(1.5));
    each(
        #[inline(always)]
        |c| spin[c] * factor,
    )
}

/// The length and direction of a field. A vanishing field points along the first axis.
#[inline(always)]
pub(crate) fn polar<R: Float, M: Spins<D>, const D: usize>(spins: M, field: [R; D]) -> (R, [R; D]) {
    let length = spins.pair(field, field).sqrt();
    let (one, vanishes) = (length.splat(1.0), length.less(length.splat(1e-15)));
    let inverse = one / R::select(vanishes, one, length);
    (
        length,
        each(
            #[inline(always)]
            |c| if c == 0 { R::select(vanishes, one, field[c] * inverse) } else { field[c] * inverse },
        ),
    )
}

//! The exponential force `Fᵢ = exp(Eᵢ/T)` on planar spins, with `Eᵢ` the energy of the bonds of site i.
//!
//! The force is the inverse of the conditional density of the angle, up to its normalisation Z. So
//! its exact flow adds `γt/Z` to the angle's cumulative distribution, which rejects nothing.

use std::f64::consts::{PI, TAU};

use fearless_simd::{Simd, SimdBase, f64x8};

use super::batch::Batch;
use super::potentials::{Potential, Rotors};
use crate::lanes::math::{cos_sin, direction, exp};
use crate::lanes::real::Real;
use crate::lanes::vectorised;

/// In a field stronger than this many T, `1/Z` is below rounding error and the spin stays.
const STRONGEST: f64 = 45.0;
const MOST_TERMS: usize = 70;

/// Writes the force at `batch` into the gradient of `out`.
pub fn force(potential: &dyn Potential, batch: &Batch, temperature: f64, out: &mut Batch) {
    let Some(rotors) = potential.rotors() else { return };
    vectorised!(simd => {
        let mut spins = vec![];
        for (angles, forces) in batch.position.chunks_exact(batch.dimension).zip(out.gradient.chunks_exact_mut(batch.dimension)) {
            Rotors::unit_vectors(simd, angles, &mut spins);
            for (site, (&[cos, sin], force)) in spins.iter().zip(forces).enumerate() {
                let [x, y] = rotors.local_field(simd, &spins, site);
                force.set(exp(Real::min((cos * x + sin * y) / -temperature, x.constant(80.0))));
            }
        }
    });
}

/// Follows the force for the time `reach / γ`, one site after another.
pub fn flow(potential: &dyn Potential, batch: &mut Batch, reach: f64, temperature: f64) {
    let Some(rotors) = potential.rotors() else { return };
    vectorised!(simd => {
        let mut spins = vec![];
        for angles in batch.position.chunks_exact_mut(batch.dimension) {
            Rotors::unit_vectors(simd, angles, &mut spins);
            for (site, angle) in angles.iter_mut().enumerate() {
                let [x, y] = rotors.local_field(simd, &spins, site);
                let strength = (x * x + y * y).sqrt() / temperature;
                let moves = strength.less(strength.constant(STRONGEST));
                let distribution = VonMises::new(strength.only(moves));
                let turns = angle.get(simd) * TAU.recip() - direction(x, y);
                let before = (turns - turns.round()) * TAU;
                let target = distribution.cumulative(before).0 + distribution.peak * exp(-strength) * reach;
                let after = distribution.quantile(target - target.round()) + target.round() * TAU;
                angle.set(angle.get(simd) + (after - before).only(moves));
                spins[site] = cos_sin(angle.get(simd) * TAU.recip());
            }
        }
    });
}

/// The distribution `exp(κ cos θ)/Z`.
struct VonMises<S: Simd> {
    strength: f64x8<S>,
    /// The density at θ = 0.
    peak: f64x8<S>,
    /// The coefficient of `sin kθ` in the cumulative distribution, from k = 1.
    coefficients: [f64x8<S>; MOST_TERMS],
    terms: usize,
}

impl<S: Simd> VonMises<S> {
    #[inline(always)]
    fn new(strength: f64x8<S>) -> Self {
        // Iₖ(κ)/I₀(κ) falls like exp(-k²/2κ). Ratios of neighbours are stable going down.
        let terms = (12 + (8.5 * strength.reduce_max().sqrt()) as usize).min(MOST_TERMS);
        let (mut coefficients, mut ratio) = ([strength; MOST_TERMS], strength.constant(0.0));
        for k in (1..=terms).rev() {
            ratio = strength / (strength * ratio + 2.0 * k as f64);
            coefficients[k - 1] = ratio;
        }
        let (mut bessel, mut peak) = (strength.constant(1.0 / PI), strength.constant(0.5 / PI));
        for (k, coefficient) in coefficients[..terms].iter_mut().enumerate() {
            bessel *= *coefficient;
            peak += bessel;
            *coefficient = bessel * (k as f64 + 1.0).recip();
        }
        Self { strength, peak, coefficients, terms }
    }

    /// The weight between 0 and the angle, by Clenshaw's sum, and the density there.
    #[inline(always)]
    fn cumulative(&self, angle: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
        let [cos, sin] = cos_sin(angle * TAU.recip());
        let (mut nearer, mut further) = (angle.constant(0.0), angle.constant(0.0));
        for &coefficient in self.coefficients[..self.terms].iter().rev() {
            (nearer, further) = ((coefficient - further) + (cos + cos) * nearer, nearer);
        }
        (angle * TAU.recip() + nearer * sin, self.peak * exp(self.strength * (cos - 1.0)))
    }

    /// The angle with this weight between 0 and itself. The density falls away from 0, so Newton's
    /// method from there never overshoots.
    #[inline(always)]
    fn quantile(&self, weight: f64x8<S>) -> f64x8<S> {
        let mut angle = weight / self.peak;
        for _ in 0..60 {
            let (reached, density) = self.cumulative(angle);
            let open = angle.constant(1e-13).less(Real::abs(weight - reached));
            if f64x8::<S>::all(!open) {
                break;
            }
            angle += ((weight - reached) / density).only(open);
        }
        angle
    }
}

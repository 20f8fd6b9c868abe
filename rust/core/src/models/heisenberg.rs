//! The Heisenberg model: unit vectors in three dimensions.

use super::{Abilities, Spins, polar};
use crate::lanes::each;
use crate::lanes::math::{cos_sin, exp, ln};
use crate::lanes::random::{Noise, Rng, normal_pair};
use crate::lanes::real::Float;

#[derive(Clone, Copy)]
pub struct Heisenberg;

impl Spins<3> for Heisenberg {
    type Value = f32;
    const VALUES: usize = 3;
    const DISCRETE: bool = false;

    fn abilities(self) -> Abilities {
        Abilities { reflections: true, ..Abilities::default() }
    }

    fn randomise(self, configuration: &mut [f32], rng: &mut Rng) {
        // A quaternion with normal components is a uniform rotation.
        let ([w, x], [y, z]) = (normal_pair(rng), normal_pair(rng));
        let sign = [1.0, -1.0][rng.below(2)];
        for spin in configuration.as_chunks_mut::<3>().0 {
            *spin = rotate(*spin, w, [x, y, z]).map(|component| sign * component);
        }
    }

    #[inline(always)]
    fn random<R: Float>(self, noise: &mut impl Noise<R>) -> [R; 3] {
        let depth = noise.uniform() * 2.0;
        around_the_pole(depth, noise)
    }

    #[inline(always)]
    fn propose<R: Float>(self, spin: [R; 3], width: R, noise: &mut impl Noise<R>) -> [R; 3] {
        rotate(
            spin,
            width.splat(1.0),
            each(
                #[inline(always)]
                |_| (noise.uniform() - 0.5) * (width * 1.5),
            ),
        )
    }

    #[inline(always)]
    fn thermal<R: Float>(self, field: [R; 3], noise: &mut impl Noise<R>) -> [R; 3] {
        let (strength, [x, y, z]) = polar(self, field);
        // The depth 1 - cos θ is exponential, cut off at 2. A weak field needs the expansion.
        let (u, one) = (noise.uniform(), x.splat(1.0));
        let exact = -ln(one - u + u * exp(strength * -2.0)) / strength;
        let expanded =
            (u + u) * (one - strength * (one - u) * (one - strength * (one - u - u) * (2.0 / 3.0)));
        let depth = R::select(strength.less(x.splat(0.02)), expanded, exact);
        // Half a turn about the bisector carries the nearer pole to the field's direction.
        let pole = R::select(z.less(x.splat(0.0)), -one, one);
        let [a, b, c] = around_the_pole(depth, noise);
        rotate([a, b, c * pole], x.splat(0.0), [x, y, z + pole])
    }
}

/// The unit vector at `z = 1 - depth`, with a uniform azimuth.
#[inline(always)]
fn around_the_pole<R: Float>(depth: R, noise: &mut impl Noise<R>) -> [R; 3] {
    let radius = (depth * (-depth + 2.0)).max(depth.splat(0.0)).sqrt();
    let [cos, sin] = cos_sin(noise.uniform());
    [radius * cos, radius * sin, -depth + 1.0]
}

/// Rotates by the quaternion `(w, axis)`, of any length.
#[inline(always)]
fn rotate<R: Float>(spin: [R; 3], w: R, axis: [R; 3]) -> [R; 3] {
    let once = cross(axis, spin);
    let twice = cross(axis, once);
    let factor = w.splat(2.0) / (w * w + Heisenberg.pair(axis, axis));
    each(
        #[inline(always)]
        |c| factor.mul_add(w.mul_add(once[c], twice[c]), spin[c]),
    )
}

#[inline(always)]
fn cross<R: Float>(a: [R; 3], b: [R; 3]) -> [R; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

//! The XY model: unit vectors in the plane, stored as angles.

use std::f32::consts::TAU;

use super::{Abilities, Spins, polar};
use crate::lanes::math::{cos_sin, direction, ln};
use crate::lanes::random::{Noise, Rng};
use crate::lanes::real::Float;

#[derive(Clone, Copy)]
pub struct Xy;

impl Spins<2> for Xy {
    type Value = f32;
    const DISCRETE: bool = false;

    fn abilities(self) -> Abilities {
        Abilities { planar: true, reflections: true, ..Abilities::default() }
    }

    #[inline(always)]
    fn decode<R: Float>(self, [angle, _]: [R; 2]) -> [R; 2] {
        cos_sin(angle * TAU.recip())
    }

    #[inline(always)]
    fn encode<R: Float>(self, [x, y]: [R; 2]) -> [R; 2] {
        let angle = direction(x, y) * TAU;
        [angle.only(angle.less(x.splat(TAU))); 2]
    }

    fn randomise(self, configuration: &mut [f32], rng: &mut Rng) {
        let (offset, mirrored) = (rng.uniform() * TAU, rng.below(2) == 1);
        for angle in configuration {
            let turned = offset + if mirrored { TAU - *angle } else { *angle };
            let wrapped = if turned < TAU { turned } else { turned - TAU };
            *angle = if wrapped < TAU { wrapped } else { 0.0 };
        }
    }

    #[inline(always)]
    fn random<R: Float>(self, noise: &mut impl Noise<R>) -> [R; 2] {
        cos_sin(noise.uniform())
    }

    #[inline(always)]
    fn propose<R: Float>(self, spin: [R; 2], width: R, noise: &mut impl Noise<R>) -> [R; 2] {
        turn(spin, width.splat(1.0), noise.uniform().mul_add(width + width, -width))
    }

    /// Von Mises angles by rejection from a wrapped Cauchy distribution (Best and Fisher, 1979).
    #[inline(always)]
    fn thermal<R: Float>(self, field: [R; 2], noise: &mut impl Noise<R>) -> [R; 2] {
        let (strength, axis) = polar(self, field);
        let (one, twice) = (strength.splat(1.0), strength + strength);
        let least = (one / ((twice * twice + 1.0).sqrt() + twice) + 1.0) * 0.5;
        let scale = (least / (least + twice)).sqrt();
        let (mut chosen, mut done) = ([one, one], one.less(one));
        while !R::all(done) {
            let [cos, sin] = cos_sin(noise.uniform());
            let sin = sin * scale;
            // The ratio of target to proposal is c e^(-c), which is largest at c = 1.
            let c = least + twice * sin * sin / (cos * cos + sin * sin);
            let accepted = (c - ln(c) - 1.0).at_most(noise.exponential()) & !done;
            chosen = [R::select(accepted, cos, chosen[0]), R::select(accepted, sin, chosen[1])];
            done = done | accepted;
        }
        turn(axis, chosen[0], chosen[1])
    }
}

/// Turns a spin by twice the angle of `(a, b)`, with no trigonometry.
#[inline(always)]
fn turn<R: Float>([x, y]: [R; 2], a: R, b: R) -> [R; 2] {
    let factor = (b + b) / b.mul_add(b, a * a);
    let (versine, sine) = (factor * b, factor * a);
    [(-y).mul_add(sine, (-x).mul_add(versine, x)), x.mul_add(sine, (-y).mul_add(versine, y))]
}

//! Elementary functions on lanes, as range reduction plus a series cut at rounding error.

use std::f64::consts::{LN_2, LOG2_E, PI, SQRT_2, TAU};

use super::real::Real;

/// The coefficients `base^k / (first + step k)!`, or without the factorial.
const fn series(first: usize, step: usize, base: f64, factorial: bool) -> [f64; 20] {
    let mut coefficients = [0.0; 20];
    let (mut k, mut power) = (0, 1.0);
    while k < coefficients.len() {
        let mut factor = first + step * k;
        let mut coefficient = power;
        while factor > 1 {
            coefficient /= factor as f64;
            factor = if factorial { factor - 1 } else { 1 };
        }
        coefficients[k] = coefficient;
        (k, power) = (k + 1, power * base);
    }
    coefficients
}

const EXP: [f64; 20] = series(0, 1, 1.0, true);
const SIN: [f64; 20] = series(1, 2, -1.0, true);
const COS: [f64; 20] = series(0, 2, -1.0, true);
const ATAN: [f64; 20] = series(1, 2, -1.0, false);
const ATANH_OF_HALF: [f64; 20] = series(1, 2, 0.25, false);

/// Horner's rule, with as many terms as single or double precision needs.
#[inline(always)]
fn polynomial<R: Real>(x: R, coefficients: &[f64; 20], single: usize, double: usize) -> R {
    let terms = if R::MANTISSA < 52 { single } else { double };
    let mut sum = x.constant(coefficients[terms - 1]);
    for k in (0..terms - 1).rev() {
        sum = sum.mul_add(x, x.constant(coefficients[k]));
    }
    sum
}

/// `e^x` for `x ≤ 80`. It levels off below `e^-80`, so it never gives a slow subnormal number.
#[inline(always)]
pub fn exp<R: Real>(x: R) -> R {
    let x = x.max(x.constant(-80.0));
    let doublings = (x * x.constant(LOG2_E)).round();
    polynomial(x - doublings * x.constant(LN_2), &EXP, 8, 14) * doublings.power_of_two()
}

/// The natural logarithm of a positive, normal number.
#[inline(always)]
pub fn ln<R: Real>(x: R) -> R {
    -minus_ln(x)
}

/// `-ln x`, with the sign folded into the constants.
#[inline(always)]
pub fn minus_ln<R: Real>(x: R) -> R {
    let (mantissa, exponent) = x.split_exponent();
    let ratio = (x.constant(1.0) - mantissa) / mantissa.mul_add(x.constant(0.5), x.constant(0.5));
    // ln m = -2 artanh(r/2), and the series is that of artanh(r/2)/(r/2).
    ratio.mul_add(polynomial(ratio * ratio, &ATANH_OF_HALF, 4, 10), exponent * x.constant(-LN_2))
}

/// The cosine and sine of an angle given in turns.
#[inline(always)]
pub fn cos_sin<R: Real>(turns: R) -> [R; 2] {
    let halves = turns + turns;
    let whole = halves.round();
    let x = (halves - whole) * turns.constant(PI);
    let parity = (whole * x.constant(0.5)).round() * x.constant(2.0) - whole;
    let sign = x.constant(1.0) - (parity + parity).abs();
    let square = x * x;
    [sign * polynomial(square, &COS, 7, 11), sign * x * polynomial(square, &SIN, 6, 11)]
}

/// The direction of `(x, y)` in turns, within `[0, 1]`.
#[inline(always)]
pub fn direction<R: Real>(x: R, y: R) -> R {
    let zero = x.constant(0.0);
    let low = x.abs().min(y.abs());
    let high = x.abs().max(y.abs()).max(x.constant(1e-30));
    // Beyond π/8, measure from the diagonal, so that the series converges quickly.
    let steep = (high * x.constant(SQRT_2 - 1.0)).less(low);
    let tangent = (low - high.only(steep)) / (high + low.only(steep));
    let octant = tangent * polynomial(tangent * tangent, &ATAN, 9, 20) * x.constant(1.0 / TAU)
        + x.constant(0.125).only(steep);
    let quadrant = R::select(x.abs().less(y.abs()), x.constant(0.25) - octant, octant);
    let half = R::select(x.less(zero), x.constant(0.5) - quadrant, quadrant);
    R::select(y.less(zero), x.constant(1.0) - half, half)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{SimdBase, f64x8};
    use proptest::prelude::*;

    use super::*;
    use crate::lanes::vectorised;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(0),
            failure_persistence: None,
            ..ProptestConfig::with_cases(2000)
        })]

        #[test]
        fn functions_match_the_standard_library(x in -30.0..30.0f32, y in -30.0..30.0f32) {
            let (wide_x, wide_y) = (f64::from(x), f64::from(y));
            let truth = [
                wide_x.exp(),
                wide_x.abs().ln(),
                (TAU * wide_x).cos(),
                (TAU * wide_x).sin(),
                (wide_y.atan2(wide_x) / TAU).rem_euclid(1.0),
            ];
            let single = [exp(x), ln(x.abs()), cos_sin(x)[0], cos_sin(x)[1], direction(x, y)];
            let double = vectorised!(simd => {
                let (x, y) = (f64x8::splat(simd, wide_x), f64x8::splat(simd, wide_y));
                [exp(x)[0], ln(Real::abs(x))[0], cos_sin(x)[0][0], cos_sin(x)[1][0], direction(x, y)[0]]
            });
            for k in 0..truth.len() {
                let scale = truth[k].abs().max(if k == 0 { 0.0 } else { 1.0 });
                prop_assert!((f64::from(single[k]) - truth[k]).abs() < 2e-6 * scale, "single {k}");
                prop_assert!((double[k] - truth[k]).abs() < 1e-13 * scale, "double {k}");
            }
        }
    }
}

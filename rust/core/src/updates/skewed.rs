//! Skewed detailed balance (Sakai and Hukushima, 2013) for Ising spins.
//!
//! Each chain carries a sign ε. Spin j flips at the heat-bath rate wⱼ times (1 - δ ε sⱼ), and ε
//! reverses at the rate max(0, W(-ε) - W(ε)), where W is the total flip rate. No spin's rate
//! exceeds two, so a unit of time, one sweep, is 2N attempts at half the rates.

use super::sweep::{Conditions, Site, Sweeps};
use crate::Result;
use crate::lanes::each;
use crate::lanes::math::exp;
use crate::lanes::planes::Planes;
use crate::lanes::random::Noise;
use crate::lanes::real::Float;
use crate::lattice::Links;
use crate::models::Surroundings;

/// `sweeps` must draw the sites, and `sign` holds ε.
#[inline(always)]
pub fn run<R: Float, const D: usize>(
    sweeps: &mut Sweeps,
    (skew, sign): (f32, &mut R),
    graph: &Links,
    mut planes: Planes<D>,
    conditions: Conditions<R>,
    noise: &mut impl Noise<R>,
) -> Result<()> {
    let (zero, one) = (sign.splat(0.0), sign.splat(1.0));
    let attempts = 2 * graph.slots.len();
    let count = std::mem::replace(&mut sweeps.count, 1);
    let mut rates = vec![[zero; 2]; planes.0[0].len() / R::LANES];
    for _ in 0..count {
        // Σ w and Σ s w start afresh in each sweep, so that rounding errors stay small.
        let mut totals = [zero; 2];
        for &slot in graph.slots {
            rates[slot as usize] = [zero; 2];
            refresh(graph, &planes, &conditions, slot as usize, &mut rates, &mut totals);
        }
        sweeps.run(
            attempts,
            #[inline(always)]
            |slot, _| {
                let bias = *sign * skew;
                let [plain, signed] = rates[slot];
                let flips = (noise.uniform() * 2.0).less(plain - bias * signed);
                // The chance of a reversal, given that no spin flipped.
                let idle = one * attempts as f32 - (totals[0] - bias * totals[1]);
                let reverses = !flips & (noise.uniform() * idle).less(bias * totals[1] * 2.0);
                *sign = R::select(reverses, -*sign, *sign);
                if R::flags(flips) != 0 {
                    let spin = planes.get(one, slot);
                    planes.set(
                        slot,
                        each(
                            #[inline(always)]
                            |c| R::select(flips, -spin[c], spin[c]),
                        ),
                    );
                    refresh(graph, &planes, &conditions, slot, &mut rates, &mut totals);
                    for &other in graph.neighbours.row(slot) {
                        refresh(graph, &planes, &conditions, other as usize, &mut rates, &mut totals);
                    }
                }
            },
        )?;
    }
    Ok(())
}

/// Recomputes one site's `[w, s w]`, and the totals of both.
#[inline(always)]
fn refresh<R: Float, const D: usize>(
    neighbourhood: &Links,
    planes: &Planes<D>,
    conditions: &Conditions<R>,
    slot: usize,
    rates: &mut [[R; 2]],
    totals: &mut [R; 2],
) {
    let spin = planes.get(conditions.field, slot)[0];
    let field = Site { neighbourhood, planes, conditions, vector: slot }.local_field()[0];
    let rate = spin.splat(1.0) / (exp((spin * field * conditions.beta * 2.0).min(spin.splat(60.0))) + 1.0);
    let (old, new) = (rates[slot], [rate, rate * spin]);
    *totals = each(
        #[inline(always)]
        |k| totals[k] + (new[k] - old[k]),
    );
    rates[slot] = new;
}

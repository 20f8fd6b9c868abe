//! The rotational force `A ∇E`, with `A` antisymmetric.
//!
//! Its flow is integrated by the implicit midpoint rule, which keeps volume and is undone by its
//! negative, so a Metropolis test makes it exact. Putting the force into the Langevin proposal
//! instead would also be exact, but its rejections would reverse the force at a rate that stays
//! finite as the step shrinks.

use fearless_simd::{SimdBase, f64x8};

use super::Force;
use super::batch::{Batch, Doubles, RUNS};
use super::integrators::Stepper;
use super::potentials::Potential;
use crate::Result;
use crate::lanes::real::Real;
use crate::lanes::vectorised;

const MOST_ITERATIONS: usize = 60;
/// An iteration that ends within this many rounds contracts so strongly that the way back does too.
const SURELY_REVERSIBLE: usize = 15;

/// Writes the force at `batch` into the gradient of `out`.
pub fn force(order: &[usize], batch: &Batch, out: &mut Batch) {
    let count = order.len();
    vectorised!(simd => for (forces, gradient) in out.gradient.chunks_exact_mut(count).zip(batch.gradient.chunks_exact(count)) {
        let (mut previous, mut present) = (order[count - 2], order[count - 1]);
        for &next in order {
            forces[present].set(gradient[previous].get(simd) - gradient[next].get(simd));
            (previous, present) = (present, next);
        }
    });
}

/// Solves `m = x + (reach/2) σ A ∇E(m)` by iteration.
struct Midpoint<'a> {
    potential: &'a dyn Potential,
    order: &'a [usize],
    signs: &'a [Doubles],
    tolerance: f64,
    forces: &'a mut Batch,
    evaluations: usize,
}

impl Midpoint<'_> {
    /// Leaves `2m - x` in `end`. Returns for each group the runs that failed, which stay at `x`.
    fn solve(&mut self, start: &Batch, reach: f64, end: &mut Batch) -> Result<Vec<u64>> {
        let mut failed = vec![0; self.signs.len()];
        let mut limits = vec![Doubles([f64::MAX; RUNS]); self.signs.len()];
        end.copy_from(start);
        for iteration in 1..=MOST_ITERATIONS {
            force(self.order, end, self.forces);
            let mut open = 0;
            vectorised!(simd => for (group, sign) in self.signs.iter().enumerate() {
                let (factor, mut change) = (sign.get(simd) * (reach / 2.0), f64x8::splat(simd, 0.0));
                for index in start.span(group) {
                    let next = start.position[index].get(simd) + factor * self.forces.gradient[index].get(simd);
                    change = Real::max(change, Real::abs(next - end.position[index].get(simd)) - Real::abs(next) * 1e-14);
                    end.position[index].set(next);
                }
                let unfinished = f64x8::flags(!change.at_most(change.constant(self.tolerance)));
                let growing = f64x8::flags(!change.at_most(limits[group].get(simd)));
                failed[group] |= if iteration == MOST_ITERATIONS { unfinished } else { unfinished & growing };
                open |= unfinished & !failed[group] & start.used(group);
                if iteration == 1 {
                    limits[group].set(change * 4.0);
                }
                end.adopt(start, group, fearless_simd::SimdMask::from_bitmask(simd, failed[group]));
            });
            if open == 0 {
                break;
            }
            self.potential.evaluate(end)?;
            self.evaluations += 1;
        }
        vectorised!(simd => for (end, start) in end.position.iter_mut().zip(&start.position) {
            end.set(end.get(simd) * 2.0 - start.get(simd));
        });
        self.evaluations += 1;
        self.potential.evaluate(end).map(|()| failed)
    }
}

/// Puts one step of the flow into the first trial. Where there is none, its energy is infinite.
pub fn propose(stepper: &mut Stepper) -> Result<()> {
    let Stepper { potential, settings, replicas, trials: [end, forces], signs, tally, .. } = stepper;
    let Force::Rotational(order) = &settings.force else { return Ok(()) };
    let (start, reach) = (&replicas[0], settings.gamma * settings.step);
    let tolerance = 1e-8 * (settings.step * settings.temperature).sqrt();
    let mut midpoint = Midpoint { potential: &**potential, order, signs, tolerance, forces, evaluations: 0 };
    let mut failed = midpoint.solve(start, reach, end)?;
    if midpoint.evaluations > SURELY_REVERSIBLE {
        let mut back = start.clone();
        let failed_back = midpoint.solve(end, -reach, &mut back)?;
        for run in 0..start.runs {
            let strayed = start
                .position(run)
                .zip(back.position(run))
                .any(|(a, b)| (a - b).abs() > 1e4 * tolerance + 1e-10 * a.abs());
            failed[run / RUNS] |= failed_back[run / RUNS] | u64::from(strayed) << (run % RUNS);
        }
    }
    for run in (0..start.runs).filter(|run| failed[run / RUNS] >> (run % RUNS) & 1 == 1) {
        end.energy[run / RUNS].0[run % RUNS] = f64::INFINITY;
    }
    tally.gradients += (midpoint.evaluations * start.runs) as u64;
    Ok(())
}

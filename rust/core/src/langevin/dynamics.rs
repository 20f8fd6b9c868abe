//! Any number of runs, cut into batches.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::batch::{Batch, RUNS};
use super::integrators::Stepper;
use super::{Force, Integrator, Potential, Settings, Tally};
use crate::error::require;
use crate::{Result, Seed, Watch};

/// With fewer coordinates, the rows of a lattice are too short for a vector.
const FEWEST_SPREAD: usize = 256;
/// With more coordinates, eight runs side by side leave the level-2 cache.
const MOST_CACHED: usize = 4096;

/// Independent runs of one dynamics.
pub struct Dynamics {
    steppers: Vec<Stepper>,
    runs: usize,
}

impl Settings {
    /// The copies of the system in each run.
    pub fn replicas(&self) -> usize {
        if self.force == Force::Duplicate { 2 } else { 1 }
    }

    /// Whether each run is quicker spread over the lanes of a vector than in one lane.
    fn spreads(&self, potential: &dyn Potential, runs: usize) -> bool {
        let pays = potential.dimension() >= if runs <= RUNS / 2 { FEWEST_SPREAD } else { MOST_CACHED };
        pays && potential.rotors().is_some() && matches!(self.force, Force::None | Force::Duplicate)
    }

    fn check(&self, potential: &dyn Potential) -> Result<()> {
        let Self { temperature, step, gamma, .. } = *self;
        require!(
            temperature > 0.0 && temperature.is_finite(),
            "temperature must be positive and finite, not {temperature}"
        );
        require!(step > 0.0 && step.is_finite(), "dt must be positive and finite, not {step}");
        require!(gamma.is_finite(), "gamma must be finite, not {gamma}");
        if let Integrator::Hamiltonian(leapfrogs) = self.integrator {
            require!(
                leapfrogs > 0 && self.force == Force::None,
                "Hamiltonian Monte Carlo takes no force, and at least one leapfrog step"
            );
        }
        let dimension = potential.dimension();
        if let Force::Rotational(order) = &self.force {
            require!(
                dimension >= 3,
                "the rotational force needs at least three coordinates: with {dimension}, its two terms cancel"
            );
            let mut sorted = order.clone();
            sorted.sort_unstable();
            require!(
                sorted.into_iter().eq(0..dimension),
                "permutation must hold each of 0 to {} once",
                dimension - 1
            );
        }
        require!(
            self.force != Force::Exponential || potential.rotors().is_some(),
            "the exponential force needs periodic coordinates, as in the XY model: on an unbounded coordinate it drives every particle to infinity"
        );
        Ok(())
    }
}

/// The angle in [0, 2π). It needs no call of `floor`, which the baseline instruction set lacks.
fn wrapped(angle: f64) -> f64 {
    let rest = angle - TAU * (angle * TAU.recip()) as i64 as f64;
    let rest = if rest < 0.0 { rest + TAU } else { rest };
    if rest < TAU { rest } else { 0.0 }
}

impl Dynamics {
    /// `start` is `[run][replica][coordinate]`. The force starts with the sign of γ in every run.
    pub fn new(
        potential: Arc<dyn Potential>,
        settings: Settings,
        start: &[f64],
        seed: Seed,
        watch: &Watch,
    ) -> Result<Self> {
        settings.check(&*potential)?;
        let (dimension, replicas) = (potential.dimension(), settings.replicas());
        let run = dimension * replicas;
        require!(
            !start.is_empty() && start.len().is_multiple_of(run),
            "start must hold {run} numbers for each run"
        );
        let spread = settings.spreads(&*potential, start.len() / run);
        let batch_runs = if spread { 1 } else { potential.batch_runs() };
        let batches = start.chunks(batch_runs.saturating_mul(run)).zip(0..).collect();
        let steppers = watch.each(batches, |(start, index): (&[f64], u64), _| {
            let batch = |replica| {
                let positions: Vec<_> = start.chunks(dimension).skip(replica).step_by(replicas).collect();
                if spread { Batch::spread(positions[0]) } else { Batch::new(&positions) }
            };
            Stepper::new(&potential, &settings, (0..replicas).map(batch).collect(), seed.child(index))
        })?;
        Ok(Self { steppers, runs: start.len() / run })
    }

    /// Fills `positions[record][run][replica][coordinate]` and `energies[record][run][replica]`,
    /// making so many steps before each record. Angles are wrapped into [0, 2π).
    pub fn record(
        &mut self,
        steps: usize,
        positions: &mut [f64],
        energies: &mut [f64],
        watch: &Watch,
    ) -> Result<()> {
        let (dimension, replicas) = (self.steppers[0].potential.dimension(), self.steppers[0].replicas.len());
        require!(
            energies.len().is_multiple_of(self.runs * replicas)
                && positions.len() == energies.len() * dimension,
            "positions and energies must hold the same number of whole records"
        );
        let (batches, width) = (self.steppers.len(), self.steppers[0].replicas[0].runs * replicas);
        let mut outputs: Vec<_> = self.steppers.iter_mut().map(|stepper| (stepper, vec![])).collect();
        for (positions, energies) in positions
            .chunks_mut(self.runs * replicas * dimension)
            .zip(energies.chunks_mut(self.runs * replicas))
        {
            let parts = positions.chunks_mut(width * dimension).zip(energies.chunks_mut(width));
            outputs.iter_mut().zip(parts).for_each(|((_, records), part)| records.push(part));
        }
        watch.each(outputs, |(stepper, records), meter| {
            let periodic = stepper.potential.rotors().is_some();
            let share = 1.0 / (batches * records.len()) as f64;
            for (positions, energies) in records {
                for step in 0..steps {
                    stepper.step()?;
                    meter.spend(width * dimension * 10 + 5000)?;
                    if step % 256 == 0 {
                        watch.report(share * (steps - step).min(256) as f64 / steps as f64);
                    }
                }
                for (replica, batch) in stepper.replicas.iter().enumerate() {
                    let rows = positions
                        .chunks_mut(dimension)
                        .zip(energies.iter_mut())
                        .skip(replica)
                        .step_by(replicas);
                    for (run, (position, energy)) in rows.enumerate() {
                        position.iter_mut().zip(batch.position(run)).for_each(|(out, value)| *out = value);
                        if periodic {
                            position.iter_mut().for_each(|angle| *angle = wrapped(*angle));
                        }
                        *energy = batch.energy(run);
                    }
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// The counts so far.
    pub fn tally(&self) -> Tally {
        self.steppers.iter().fold(Tally::default(), |total, Stepper { tally, .. }| Tally {
            gradients: total.gradients + tally.gradients,
            rejections: total.rejections + tally.rejections,
            reversals: total.reversals + tally.reversals,
        })
    }

    /// The sign that the force now has in each run.
    pub fn signs(&self) -> Vec<f64> {
        let of = |stepper: &Stepper| {
            stepper.signs.iter().flat_map(|signs| signs.0).take(stepper.replicas[0].runs).collect::<Vec<_>>()
        };
        self.steppers.iter().flat_map(of).collect()
    }

    /// Gives the force a sign, +1 or -1, in each run. In equilibrium the two are equally likely.
    pub fn set_signs(&mut self, signs: &[f64]) -> Result<()> {
        require!(
            signs.len() == self.runs && signs.iter().all(|sign| sign.abs() == 1.0),
            "signs must be +1 or -1 for each run"
        );
        let width = self.steppers[0].replicas[0].runs;
        for (stepper, signs) in self.steppers.iter_mut().zip(signs.chunks(width)) {
            stepper
                .signs
                .iter_mut()
                .flat_map(|lanes| &mut lanes.0)
                .zip(signs.iter().cycle())
                .for_each(|(own, &sign)| *own = sign);
        }
        Ok(())
    }
}

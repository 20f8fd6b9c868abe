//! One step of one batch of runs, for any potential.

use std::sync::Arc;

use fearless_simd::{Simd, SimdBase, f64x8, mask64x8};

use super::batch::{Batch, Doubles, RUNS};
use super::potentials::{Kinetic, Potential};
use super::{Force, Integrator, Settings, Tally, exponential, rotational};
use crate::lanes::random::{Noise, Stream, Wide, normal_pair};
use crate::lanes::real::Real;
use crate::lanes::vectorised;
use crate::{Error, Result, Seed};

/// A batch of runs and all that moves them.
pub struct Stepper {
    pub potential: Arc<dyn Potential>,
    pub settings: Settings,
    pub replicas: Vec<Batch>,
    pub trials: [Batch; 2],
    /// The sign of the force in each run. Rejecting its flow reverses it, which keeps the balance.
    pub signs: Vec<Doubles>,
    pub tally: Tally,
    stream: Stream,
    /// An energy beyond this means that an Euler run has diverged.
    runaway: f64,
}

impl Stepper {
    pub fn new(
        potential: &Arc<dyn Potential>,
        settings: &Settings,
        mut replicas: Vec<Batch>,
        seed: Seed,
    ) -> Result<Self> {
        let mut largest = 0.0;
        for replica in &mut replicas {
            potential.evaluate(replica)?;
            for run in 0..replica.runs {
                if !replica.gradient(run).chain([replica.energy(run)]).all(f64::is_finite) {
                    return Err(Error::Invalid(
                        "the energy and its gradient must be finite at the start".into(),
                    ));
                }
                largest = replica.energy(run).abs().max(largest);
            }
        }
        Ok(Self {
            potential: Arc::clone(potential),
            settings: settings.clone(),
            trials: [replicas[0].clone(), replicas[0].clone()],
            signs: vec![Doubles([1.0; RUNS]); replicas[0].energy.len()],
            tally: Tally::default(),
            stream: Stream::new(seed),
            runaway: 1e6 * (1.0 + largest + settings.temperature * potential.dimension() as f64),
            replicas,
        })
    }

    pub fn step(&mut self) -> Result<()> {
        match self.settings.integrator {
            Integrator::Exact => {
                if self.settings.gamma != 0.0 {
                    self.flow()?;
                }
                (0..self.replicas.len()).try_for_each(|replica| self.adjusted_step(replica))
            }
            Integrator::Euler => self.euler_step(),
            Integrator::Hamiltonian(leapfrogs) => self.trajectory(leapfrogs),
        }
    }

    /// Follows the force alone for one step, in a way that keeps the Gibbs distribution.
    fn flow(&mut self) -> Result<()> {
        let reach = self.settings.gamma * self.settings.step;
        match &self.settings.force {
            Force::None => return Ok(()),
            Force::Exponential => {
                exponential::flow(&*self.potential, &mut self.replicas[0], reach, self.settings.temperature);
                self.tally.gradients += self.replicas[0].runs as u64;
                return self.potential.evaluate(&mut self.replicas[0]);
            }
            Force::Rotational(_) => rotational::propose(self)?,
            Force::Duplicate => {
                // The force is the Hamiltonian flow of E(x₁) + E(x₂), with x₂ as the momentum.
                self.trials
                    .iter_mut()
                    .zip(&self.replicas)
                    .for_each(|(trial, replica)| trial.copy_from(replica));
                let [first, second] = &mut self.trials;
                leapfrog((first, &*self.potential), (second, &*self.potential), reach, &self.signs)?;
                self.tally.gradients += 3 * first.runs as u64;
            }
        }
        vectorised!(simd => self.stream.lend(simd, 0, #[inline(always)] |noise: &mut Wide<_>| {
            for (group, sign) in self.signs.iter_mut().enumerate() {
                let mut cost = f64x8::splat(simd, 0.0);
                for (replica, trial) in self.replicas.iter().zip(&self.trials) {
                    cost += trial.energy[group].get(simd) - replica.energy[group].get(simd);
                }
                let accepted = decide(cost, self.settings.temperature, noise, (&self.replicas[0], group), &mut self.tally.reversals);
                for (replica, trial) in self.replicas.iter_mut().zip(&self.trials) {
                    replica.adopt(trial, group, accepted);
                }
                sign.set(f64x8::select(accepted, sign.get(simd), -sign.get(simd)));
            }
        }));
        Ok(())
    }

    /// Puts an Euler step of ordinary Langevin dynamics into the replica's trial.
    fn diffuse(&mut self, replica: usize) {
        let Settings { step, temperature, .. } = self.settings;
        let (from, trial) = (&self.replicas[replica], &mut self.trials[replica]);
        fill_normal(&mut self.stream, &mut trial.position, (2.0 * step * temperature).sqrt());
        vectorised!(simd => for ((to, x), gradient) in trial.position.iter_mut().zip(&from.position).zip(&from.gradient) {
            to.set(to.get(simd) + x.get(simd) - gradient.get(simd) * step);
        });
    }

    /// The Metropolis-adjusted Langevin algorithm.
    fn adjusted_step(&mut self, replica: usize) -> Result<()> {
        self.diffuse(replica);
        let Settings { step, temperature, .. } = self.settings;
        let (own, trial) = (&mut self.replicas[replica], &mut self.trials[replica]);
        self.potential.evaluate(trial)?;
        self.tally.gradients += own.runs as u64;
        vectorised!(simd => self.stream.lend(simd, 0, #[inline(always)] |noise: &mut Wide<_>| {
            for group in 0..own.energy.len() {
                // The energy change, less T times the logarithm of the ratio of proposal densities.
                let mut cost = f64x8::splat(simd, 0.0);
                for index in own.span(group) {
                    let (before, after) = (own.gradient[index].get(simd), trial.gradient[index].get(simd));
                    let shift = trial.position[index].get(simd) - own.position[index].get(simd);
                    cost += (after + before) * ((after - before) * (step / 4.0) - shift * 0.5);
                }
                let cost = own.total(cost) + (trial.energy[group].get(simd) - own.energy[group].get(simd));
                own.adopt(trial, group, decide(cost, temperature, noise, (own, group), &mut self.tally.rejections));
            }
        }));
        Ok(())
    }

    fn euler_step(&mut self) -> Result<()> {
        (0..self.replicas.len()).for_each(|replica| self.diffuse(replica));
        let (reach, [first, second]) = (self.settings.gamma * self.settings.step, &mut self.trials);
        match &self.settings.force {
            Force::None => {}
            Force::Duplicate => {
                first.shear(reach, &self.signs, &self.replicas[1]);
                second.shear(-reach, &self.signs, &self.replicas[0]);
            }
            Force::Rotational(order) => {
                rotational::force(order, &self.replicas[0], second);
                first.shear(reach, &self.signs, second);
            }
            Force::Exponential => {
                exponential::force(&*self.potential, &self.replicas[0], self.settings.temperature, second);
                first.shear(reach, &self.signs, second);
            }
        }
        for (replica, trial) in self.replicas.iter_mut().zip(&mut self.trials) {
            std::mem::swap(replica, trial);
            self.potential.evaluate(replica)?;
            self.tally.gradients += replica.runs as u64;
            if !(0..replica.runs).all(|run| replica.energy(run).abs() < self.runaway) {
                return Err(Error::Diverged(
                    "the Euler integrator diverged; use a smaller dt or gamma, or the exact integrator"
                        .into(),
                ));
            }
        }
        Ok(())
    }

    /// Hamiltonian Monte Carlo (Duane et al., 1987).
    fn trajectory(&mut self, leapfrogs: usize) -> Result<()> {
        let Settings { step, temperature, .. } = self.settings;
        let (own, [momenta, trial]) = (&mut self.replicas[0], &mut self.trials);
        let kinetic = Kinetic(own.dimension);
        fill_normal(&mut self.stream, &mut momenta.position, temperature.sqrt());
        kinetic.evaluate(momenta)?;
        let before = momenta.energy.clone();
        // A step size that varies keeps a trajectory from coming back to its start every time.
        vectorised!(simd => self.stream.lend(simd, 0, #[inline(always)] |noise: &mut Wide<_>| {
            for factor in &mut self.signs {
                factor.set(own.by_run(noise.uniform()) * 0.8 + 0.6);
            }
        }));
        trial.copy_from(own);
        for _ in 0..leapfrogs {
            leapfrog((momenta, &kinetic), (trial, &*self.potential), step, &self.signs)?;
        }
        self.tally.gradients += (leapfrogs * own.runs) as u64;
        vectorised!(simd => self.stream.lend(simd, 0, #[inline(always)] |noise: &mut Wide<_>| {
            for (group, before) in before.iter().enumerate() {
                let cost = trial.energy[group].get(simd) - own.energy[group].get(simd)
                    + (momenta.energy[group].get(simd) - before.get(simd));
                own.adopt(trial, group, decide(cost, temperature, noise, (own, group), &mut self.tally.rejections));
            }
        }));
        Ok(())
    }
}

/// One leapfrog step of `a' = ∇E(b)`, `b' = -∇E(a)`. It keeps volume, and its negative undoes it.
fn leapfrog(
    a: (&mut Batch, &dyn Potential),
    b: (&mut Batch, &dyn Potential),
    size: f64,
    factors: &[Doubles],
) -> Result<()> {
    a.0.shear(size / 2.0, factors, b.0);
    a.1.evaluate(a.0)?;
    b.0.shear(-size, factors, a.0);
    b.1.evaluate(b.0)?;
    a.0.shear(size / 2.0, factors, b.0);
    a.1.evaluate(a.0)
}

/// The Metropolis test of a group. It rejects a cost that is not a number, and counts the runs it rejects.
#[inline(always)]
fn decide<S: Simd>(
    cost: f64x8<S>,
    temperature: f64,
    noise: &mut Wide<S>,
    (batch, group): (&Batch, usize),
    rejections: &mut u64,
) -> mask64x8<S> {
    let accepted = cost.at_most(batch.by_run(noise.exponential()) * temperature);
    *rejections += u64::from((f64x8::<S>::flags(!accepted) & batch.used(group)).count_ones());
    accepted
}

fn fill_normal(stream: &mut Stream, values: &mut [Doubles], deviation: f64) {
    vectorised!(simd => stream.lend(simd, 0, #[inline(always)] |noise: &mut Wide<_>| {
        for pair in values.chunks_mut(2) {
            let [first, second]: [f64x8<_>; 2] = normal_pair(noise);
            pair[pair.len() - 1].set(second * deviation);
            pair[0].set(first * deviation);
        }
    }));
}

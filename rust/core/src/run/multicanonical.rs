//! Multicanonical sampling (Berg and Neuhaus, 1992): extra weight for the energies between two phases.
//!
//! A step that obeys detailed balance at one temperature serves as a proposal, and the extra weight
//! alone decides whether it stands. So any layout can cross the barrier, at its full speed.

use super::ensemble::Ensemble;
use crate::error::require;
use crate::lanes::random::{Noise, Rng};
use crate::{Result, Update, Watch};

/// The logarithm of the extra weight, at evenly spaced energies. It is linear between them, and level beyond.
#[derive(Debug, Clone)]
pub struct Bias {
    /// The first and the last of those energies, per site.
    pub range: [f64; 2],
    /// At least two.
    pub log_weights: Vec<f64>,
}

impl Bias {
    fn at(&self, energy: f64) -> f64 {
        let ([low, high], last) = (self.range, self.log_weights.len() - 1);
        let place = ((energy - low) / (high - low)).clamp(0.0, 1.0) * last as f64;
        let below = (place as usize).min(last - 1);
        let [first, second] = [self.log_weights[below], self.log_weights[below + 1]];
        first + (second - first) * (place - below as f64)
    }

    /// As [`Ensemble::advance`], with a test after each entry of the schedule.
    pub(crate) fn advance(
        &self,
        (ensemble, rng): (&mut Ensemble, &mut Rng),
        schedule: &[(Update, usize)],
        rounds: usize,
        watch: &Watch,
    ) -> Result<usize> {
        require!(
            self.log_weights.len() > 1 && self.range[0] < self.range[1],
            "a bias needs two different energies"
        );
        require!(
            schedule.iter().all(|(update, _)| update.is_reversible()),
            "a bias needs updates that obey detailed balance"
        );
        let sites = ensemble.system().sites() as f64;
        let log_weights = |energies: Vec<f64>| {
            energies.into_iter().map(|energy| self.at(energy / sites)).collect::<Vec<_>>()
        };
        let (mut present, mut cost) = (log_weights(ensemble.energies(watch)?), 0);
        for &entry in (0..rounds).flat_map(|_| schedule) {
            ensemble.save();
            cost += ensemble.advance(&[entry], 1, watch)?;
            let decide = |(present, proposed): (&mut f64, f64)| {
                let rejected = *present - proposed > rng.exponential().into();
                if !rejected {
                    *present = proposed;
                }
                rejected
            };
            let rejected: Vec<_> =
                present.iter_mut().zip(log_weights(ensemble.energies(watch)?)).map(decide).collect();
            ensemble.restore(&rejected);
        }
        Ok(cost)
    }
}

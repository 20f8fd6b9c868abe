//! Multicanonical sampling (Berg and Neuhaus, 1992): extra weight for the states between two phases.
//!
//! A step that obeys detailed balance at one temperature serves as a proposal, and the extra weight
//! alone decides whether it stands. So any layout can cross the barrier, at its full speed.

use super::ensemble::Ensemble;
use crate::error::require;
use crate::lanes::random::{Noise, Rng};
use crate::{Probe, Result, Update, Watch};

/// The logarithm of the extra weight, at even steps of the energy or of |m|. It is linear between them, and level beyond.
#[derive(Debug, Clone)]
pub struct Bias {
    /// The first and the last of those steps, per site.
    pub range: [f64; 2],
    /// At least two.
    pub log_weights: Vec<f64>,
    /// Whether it goes by |m|, which tells phases apart that have nearly the same energy.
    pub by_order: bool,
}

impl Bias {
    fn at(&self, level: f64) -> f64 {
        let ([low, high], last) = (self.range, self.log_weights.len() - 1);
        let place = ((level - low) / (high - low)).clamp(0.0, 1.0) * last as f64;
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
            "a bias needs two different levels"
        );
        require!(
            schedule.iter().all(|(update, _)| update.is_reversible()),
            "a bias needs updates that obey detailed balance"
        );
        let sites = ensemble.system().sites() as f64;
        let probe = self.by_order.then(|| Probe::basic(ensemble.system()));
        let log_weights = |ensemble: &mut Ensemble| -> Result<Vec<f64>> {
            Ok(match &probe {
                Some(probe) => {
                    let lengths = &ensemble.measure(probe, watch)?[probe.column("magnetization")?];
                    lengths.iter().map(|&length| self.at(length)).collect()
                }
                None => ensemble.energies(watch)?.iter().map(|energy| self.at(energy / sites)).collect(),
            })
        };
        let (mut present, mut cost) = (log_weights(ensemble)?, 0);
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
            let rejected: Vec<_> = present.iter_mut().zip(log_weights(ensemble)?).map(decide).collect();
            ensemble.restore(&rejected);
        }
        Ok(cost)
    }
}

//! Parallel tempering (Hukushima and Nemoto, 1996): chains trade temperatures along ladders.
//!
//! Only temperatures move, so any layout can be tempered. A ladder of one rung is a plain chain,
//! which lets blocks and the pilot treat both alike.

use super::ensemble::Ensemble;
use super::multicanonical::Bias;
use crate::error::require;
use crate::lanes::random::{Noise, Rng};
use crate::meter::Watch;
use crate::{Probe, Result, Seed, Update};

/// How well the ladders mixed.
#[derive(Debug, Clone, Default)]
pub struct Swaps {
    /// Swaps tried between each rung and the next.
    pub attempts: u64,
    /// Swaps made between each rung and the next.
    pub accepted: Vec<u64>,
    /// Trips from the first rung to the last and back, of all chains together.
    pub round_trips: u64,
}

/// Chains by position: position `rung * ladders + ladder` always has the same temperature.
pub(crate) struct Ladders {
    pub ensemble: Ensemble,
    pub swaps: Swaps,
    temperatures: Vec<f64>,
    ladders: usize,
    /// The chain at each position.
    holders: Vec<usize>,
    /// For each chain that has been on the first rung: whether it has reached the last since.
    climbed: Vec<Option<bool>>,
    /// For ladders of one rung.
    pub bias: Option<Bias>,
    rng: Rng,
}

impl Ladders {
    pub fn new(ensemble: Ensemble, temperatures: &[f64], rungs: usize, seed: Seed) -> Result<Self> {
        let chains = temperatures.len();
        require!(
            rungs > 0 && chains.is_multiple_of(rungs),
            "{chains} chains must fill ladders of {rungs} rungs"
        );
        require!(
            rungs == 1 || temperatures.iter().all(|&t| t > 0.0),
            "temperature must be positive for tempering"
        );
        Ok(Self {
            bias: None,
            ensemble,
            swaps: Swaps { accepted: vec![0; rungs - 1], ..Swaps::default() },
            temperatures: temperatures.to_vec(),
            ladders: chains / rungs,
            holders: (0..chains).collect(),
            climbed: vec![None; chains],
            rng: Rng::new(seed),
        })
    }

    /// As [`Ensemble::advance`], with swaps after each round.
    pub fn advance(&mut self, schedule: &[(Update, usize)], rounds: usize, watch: &Watch) -> Result<usize> {
        if let Some(bias) = &self.bias {
            return bias.advance((&mut self.ensemble, &mut self.rng), schedule, rounds, watch);
        }
        if self.swaps.accepted.is_empty() {
            return self.ensemble.advance(schedule, rounds, watch);
        }
        let mut cost = 0;
        for _ in 0..rounds {
            cost += self.ensemble.advance(schedule, 1, watch)?;
            let energies = self.ensemble.energies(watch)?;
            self.swap(&energies);
        }
        Ok(cost)
    }

    /// Tries the even pairs of rungs, then the odd ones, so that a lucky chain keeps its direction.
    fn swap(&mut self, energies: &[f64]) {
        let pairs = self.swaps.accepted.len();
        for rung in (0..pairs).step_by(2).chain((1..pairs).step_by(2)) {
            for low in rung * self.ladders..(rung + 1) * self.ladders {
                let high = low + self.ladders;
                let gap = energies[self.holders[high]] - energies[self.holders[low]];
                let cost = gap * (1.0 / self.temperatures[low] - 1.0 / self.temperatures[high]);
                if cost <= self.rng.exponential().into() {
                    self.holders.swap(low, high);
                    self.swaps.accepted[rung] += 1;
                }
            }
            for ladder in 0..self.ladders {
                if rung == 0 {
                    let returned = self.climbed[self.holders[ladder]].replace(false) == Some(true);
                    self.swaps.round_trips += u64::from(returned);
                }
                if rung == pairs - 1
                    && let Some(climbed) = &mut self.climbed[self.holders[pairs * self.ladders + ladder]]
                {
                    *climbed = true;
                }
            }
        }
        self.swaps.attempts += self.ladders as u64;
        let mut by_chain = self.temperatures.clone();
        self.holders
            .iter()
            .zip(&self.temperatures)
            .for_each(|(&chain, &temperature)| by_chain[chain] = temperature);
        self.ensemble.set_temperatures(by_chain);
    }

    /// As [`Ensemble::store`], with a row for each position.
    pub fn store(&mut self, rows: Vec<&mut [u8]>, randomise: bool, watch: &Watch) -> Result<()> {
        require!(rows.len() == self.holders.len(), "there must be a row for each chain");
        let mut by_chain: Vec<&mut [u8]> = rows.iter().map(|_| Default::default()).collect();
        self.holders.iter().zip(rows).for_each(|(&chain, row)| by_chain[chain] = row);
        self.ensemble.store(by_chain, randomise, watch)
    }

    /// Each column of the probe, for each position.
    pub fn measure(&mut self, probe: &Probe, watch: &Watch) -> Result<Vec<Vec<f64>>> {
        let columns = self.ensemble.measure(probe, watch)?;
        if self.swaps.accepted.is_empty() {
            return Ok(columns);
        }
        Ok(columns.iter().map(|column| self.holders.iter().map(|&chain| column[chain]).collect()).collect())
    }
}

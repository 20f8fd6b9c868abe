//! A block is a pure piece of a run: the same settings give the same output, wherever it runs.

use std::sync::Arc;

use super::ensemble::Ensemble;
use super::histogram::Histogram;
use super::multicanonical::Bias;
use super::tempering::{Ladders, Swaps};
use crate::error::require;
use crate::meter::Watch;
use crate::observables::sums::accumulate;
use crate::{Probe, Result, Schedule, Seed, System};

/// So many rounds of a schedule.
#[derive(Debug, Clone, Default)]
pub struct Stage {
    /// The updates of one round.
    pub schedule: Schedule,
    /// How many rounds.
    pub rounds: usize,
}

/// Some chains, and how they are burnt in and then moved between records.
#[derive(Debug, Clone)]
pub struct Block<'a> {
    /// One for each chain; with tempering, rung by rung.
    pub temperatures: Vec<f64>,
    /// The rungs of a tempering ladder. One means no tempering.
    pub rungs: usize,
    /// As for [`Ensemble::new`].
    pub starts: Vec<Option<&'a [u8]>>,
    /// Names the block's random streams.
    pub seed: Seed,
    /// Done once, first.
    pub burn_in: Stage,
    /// Done before each record.
    pub spacing: Stage,
    /// The number of records.
    pub records: usize,
    /// Whether each chain draws its own sites; see [`Ensemble::advance_apart`]. It rules out tempering.
    pub apart: bool,
    /// Makes the chains multicanonical. It rules out tempering.
    pub bias: Option<Bias>,
}

/// Where a block's records go. Whatever is empty is not recorded.
#[derive(Default)]
pub struct Output<'a> {
    /// For each chain, room for its first few records, or for all.
    pub configurations: Vec<&'a mut [u8]>,
    /// Whether each record is taken under a random symmetry.
    pub randomise: bool,
    /// What to measure at each record.
    pub probe: Option<&'a Probe>,
    /// `[column][chain]`: the sum of all measurements.
    pub sums: &'a mut [f64],
    /// The columns that are also followed over time.
    pub followed: &'a [usize],
    /// `[bin][followed column][chain]`: the sums of consecutive records.
    pub series: &'a mut [f64],
    /// The records in a bin, and those that an earlier block has already put into the first.
    pub binning: (usize, usize),
    /// The measurements again, by energy.
    pub histogram: Histogram,
    /// The configurations at the end, from which a later block can go on.
    pub state: &'a mut [u8],
}

impl Block<'_> {
    /// The chains at their start.
    pub(crate) fn start(&self, system: &Arc<System>, watch: &Watch) -> Result<Ladders> {
        let stages = [&self.burn_in, &self.spacing];
        let updates: Vec<_> =
            stages.iter().flat_map(|stage| &stage.schedule).map(|&(update, _)| update).collect();
        let ensemble =
            Ensemble::new(system, &self.temperatures, &self.starts, &updates, self.seed.child(0), watch)?;
        require!(
            self.rungs == 1 || !(self.apart || self.bias.is_some()),
            "tempering takes neither a bias nor chains apart"
        );
        let mut ladders = Ladders::new(ensemble, &self.temperatures, self.rungs, self.seed.child(1))?;
        ladders.bias = self.bias.clone();
        Ok(ladders)
    }

    /// Does the block.
    pub fn run(&self, system: &Arc<System>, output: &mut Output, watch: &Watch) -> Result<Swaps> {
        let (mut chains, bytes) = (self.start(system, watch)?, system.configuration_bytes());
        let (count, (per_bin, filled)) = (self.temperatures.len(), output.binning);
        let (bin, columns) =
            (output.followed.len() * count, output.probe.map_or(0, |probe| probe.names().len()));
        require!(
            output.followed.iter().chain(output.histogram.columns()).all(|&column| column < columns),
            "only columns of the probe can be followed"
        );
        require!(
            bin == 0
                || (per_bin > 0 && output.series.len() >= (filled + self.records).div_ceil(per_bin) * bin),
            "series must have room for every bin"
        );
        let total = self.burn_in.rounds as f64 + self.records as f64 * self.spacing.rounds as f64;
        let advance = |chains: &mut Ladders, stage: &Stage| -> Result<()> {
            for done in (0..stage.rounds).step_by(64) {
                let rounds = (stage.rounds - done).min(64);
                if self.apart {
                    chains.ensemble.advance_apart(&stage.schedule, rounds, watch)?;
                } else {
                    chains.advance(&stage.schedule, rounds, watch)?;
                }
                watch.report(rounds as f64 / total);
            }
            Ok(())
        };
        advance(&mut chains, &self.burn_in)?;
        for record in 0..self.records {
            advance(&mut chains, &self.spacing)?;
            if !output.configurations.is_empty() {
                let rows = output
                    .configurations
                    .iter_mut()
                    .map(|rest| rest.split_off_mut(..bytes).unwrap_or_default());
                chains.store(rows.collect(), output.randomise, watch)?;
            }
            if let Some(probe) = output.probe {
                if output.randomise && output.configurations.is_empty() {
                    chains.ensemble.randomise(watch)?;
                }
                let measured = chains.measure(probe, watch)?;
                output
                    .sums
                    .chunks_mut(count)
                    .zip(&measured)
                    .for_each(|(sums, values)| accumulate(sums, 1.0, values));
                output.histogram.add(&measured, count / self.rungs);
                for (index, &column) in output.followed.iter().enumerate() {
                    let first = (filled + record) / per_bin * bin + index * count;
                    accumulate(&mut output.series[first..first + count], 1.0, &measured[column]);
                }
            }
        }
        if !output.state.is_empty() {
            chains.store(output.state.chunks_mut(bytes).collect(), false, watch)?;
        }
        Ok(chains.swaps)
    }
}

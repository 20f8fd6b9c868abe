//! A block is a pure piece of a run: the same settings give the same output, wherever it runs.

use std::sync::Arc;

use super::ensemble::Ensemble;
use super::tempering::{Ladders, Swaps};
use crate::error::require;
use crate::meter::Watch;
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
}

/// Where a block's records go. Whatever is empty is not recorded.
#[derive(Default)]
pub struct Output<'a> {
    /// For each chain, room for its first few records, or for all.
    pub configurations: Vec<&'a mut [u8]>,
    /// Whether each recorded configuration gets a random global symmetry.
    pub randomise: bool,
    /// What to measure at each record.
    pub probe: Option<&'a Probe>,
    /// `[bin][column][chain]`: measurements are added to equal, consecutive bins.
    pub sums: &'a mut [f64],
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
        Ladders::new(ensemble, &self.temperatures, self.rungs, self.seed.child(1))
    }

    /// Does the block.
    pub fn run(&self, system: &Arc<System>, mut output: Output, watch: &Watch) -> Result<Swaps> {
        let (mut chains, bytes) = (self.start(system, watch)?, system.configuration_bytes());
        let bin = output.probe.map_or(1, |probe| probe.columns() * self.temperatures.len());
        require!(
            output.probe.is_none() || (!output.sums.is_empty() && output.sums.len().is_multiple_of(bin)),
            "sums must hold whole bins of {bin} numbers"
        );
        let total = self.burn_in.rounds as f64 + self.records as f64 * self.spacing.rounds as f64;
        let advance = |chains: &mut Ladders, stage: &Stage| -> Result<()> {
            for done in (0..stage.rounds).step_by(64) {
                let rounds = (stage.rounds - done).min(64);
                chains.advance(&stage.schedule, rounds, watch)?;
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
                let first = record * (output.sums.len() / bin) / self.records * bin;
                let columns = output.sums[first..first + bin].chunks_mut(self.temperatures.len());
                for (sums, values) in columns.zip(chains.measure(probe, watch)?) {
                    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                }
            }
        }
        if !output.state.is_empty() {
            chains.store(output.state.chunks_mut(bytes).collect(), false, watch)?;
        }
        Ok(chains.swaps)
    }
}

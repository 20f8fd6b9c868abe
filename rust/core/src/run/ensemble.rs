//! Any number of independent chains, cut into bundles.

use std::sync::Arc;

use crate::error::require;
use crate::layouts::{Bundle, Layout};
use crate::meter::Watch;
use crate::{Probe, Result, Seed, System, Update};

/// Independent chains of one system, each at its own temperature.
pub struct Ensemble {
    system: Arc<System>,
    temperatures: Vec<f64>,
    layout: Layout,
    /// Chains in each bundle but the last.
    width: usize,
    bundles: Vec<Box<dyn Bundle>>,
    seed: Seed,
}

impl Ensemble {
    /// One chain for each temperature, laid out for `updates`.
    ///
    /// `starts` is repeated as often as needed. `None` stands for a random configuration.
    pub fn new(
        system: &Arc<System>,
        temperatures: &[f64],
        starts: &[Option<&[u8]>],
        updates: &[Update],
        seed: Seed,
        watch: &Watch,
    ) -> Result<Self> {
        let (chains, bytes) = (temperatures.len(), system.configuration_bytes());
        require!(chains > 0 && !starts.is_empty(), "there must be at least one temperature and one start");
        require!(
            temperatures.iter().all(|t| t.is_finite() && *t >= 0.0),
            "temperature must be finite and not negative"
        );
        require!(
            starts.iter().flatten().all(|start| start.len() == bytes),
            "start must take {bytes} bytes for each chain"
        );
        updates.iter().try_for_each(|update| update.check(system))?;
        let layout = Layout::choose(system, chains, updates);
        let width = chains.div_ceil(chains.div_ceil(layout.width()));
        // Adding zero turns -0.0, whose inverse is negative, into 0.0.
        let temperatures: Vec<f64> = temperatures.iter().map(|temperature| temperature + 0.0).collect();
        let bundles =
            watch.each(temperatures.chunks(width).enumerate().collect(), |(index, temperatures), _| {
                let mut bundle = layout.bundle(system, temperatures.len(), seed.child(index as u64));
                bundle.set_temperatures(temperatures);
                let own =
                    (index * width..).take(temperatures.len()).map(|chain| starts[chain % starts.len()]);
                bundle.load(&own.collect::<Vec<_>>());
                Ok(bundle)
            })?;
        Ok(Self { system: Arc::clone(system), temperatures, layout, width, bundles, seed })
    }

    /// The system that the chains sample.
    pub fn system(&self) -> &Arc<System> {
        &self.system
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.temperatures.len()
    }

    /// Lays the chains out anew, if other updates are quicker so.
    pub fn adapt(&mut self, updates: &[Update], watch: &Watch) -> Result<()> {
        updates.iter().try_for_each(|update| update.check(&self.system))?;
        if Layout::choose(&self.system, self.chains(), updates) != self.layout {
            let bytes = self.system.configuration_bytes();
            let mut state = vec![0f32; (self.chains() * bytes).div_ceil(4)];
            let state = &mut bytemuck::cast_slice_mut(&mut state)[..self.chains() * bytes];
            self.store(state.chunks_mut(bytes).collect(), false, watch)?;
            let starts: Vec<_> = state.chunks(bytes).map(Some).collect();
            *self = Self::new(
                &self.system,
                &self.temperatures,
                &starts,
                updates,
                self.seed.child(u64::MAX),
                watch,
            )?;
        }
        Ok(())
    }

    /// Does so many rounds of a schedule of the updates that the chains were laid out for.
    /// Returns an estimate of the cost in nanoseconds.
    pub fn advance(&mut self, schedule: &[(Update, usize)], rounds: usize, watch: &Watch) -> Result<usize> {
        let costs = watch.each(self.bundles.iter_mut().collect(), |bundle, meter| {
            if let [(update, steps)] = *schedule {
                bundle.advance(update, steps.saturating_mul(rounds), meter)?;
            } else {
                for _ in 0..rounds {
                    schedule.iter().try_for_each(|&(update, steps)| bundle.advance(update, steps, meter))?;
                }
            }
            Ok(meter.spent())
        })?;
        Ok(costs.iter().sum())
    }

    /// Writes each chain to its row, unless that is empty. `randomise` applies a random symmetry.
    pub fn store(&mut self, mut rows: Vec<&mut [u8]>, randomise: bool, watch: &Watch) -> Result<()> {
        let bytes = self.system.configuration_bytes();
        require!(
            rows.len() == self.chains() && rows.iter().all(|row| [0, bytes].contains(&row.len())),
            "there must be a row of {bytes} bytes for each chain"
        );
        // In a field, reversing all spins is no symmetry.
        let randomise = randomise && self.system.field == 0.0;
        watch.each(
            self.bundles.iter_mut().zip(rows.chunks_mut(self.width)).collect(),
            |(bundle, rows), _| {
                bundle.store(rows, randomise);
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Each column of the probe, for each chain.
    pub fn measure(&mut self, probe: &Probe, watch: &Watch) -> Result<Vec<Vec<f64>>> {
        let system = &self.system;
        let mut parts = watch
            .each(self.bundles.iter_mut().collect(), |bundle, _| Ok(probe.measure(system, bundle.as_mut())))?
            .into_iter();
        let mut columns = parts.next().unwrap_or_default();
        columns.iter_mut().for_each(|column| column.truncate(self.width));
        for part in parts {
            columns.iter_mut().zip(part).for_each(|(column, lanes)| column.extend(&lanes[..self.width]));
        }
        columns.iter_mut().for_each(|column| column.truncate(self.temperatures.len()));
        Ok(columns)
    }

    pub(crate) fn set_temperatures(&mut self, temperatures: Vec<f64>) {
        for (bundle, temperatures) in self.bundles.iter_mut().zip(temperatures.chunks(self.width)) {
            bundle.set_temperatures(temperatures);
        }
        self.temperatures = temperatures;
    }

    /// The cost of one Metropolis sweep of every chain, in the unit of [`Ensemble::advance`].
    pub fn sweep_cost(&self) -> usize {
        self.bundles.len() * self.layout.sweep_cost(&self.system)
    }
}

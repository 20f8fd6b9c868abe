//! Measuring configurations that are already stored.

use std::sync::Arc;

use crate::error::require;
use crate::models::with_spins;
use crate::observables::stored::Stored;
use crate::{Layout, Probe, Result, Seed, System, Watch};

impl Probe {
    /// Measures stored configurations, giving a row of the columns of [`Probe::names`] for each.
    pub fn observe(&self, system: &Arc<System>, configurations: &[u8], watch: &Watch) -> Result<Vec<f64>> {
        let bytes = system.configuration_bytes();
        require!(configurations.len().is_multiple_of(bytes), "configurations must take {bytes} bytes each");
        let columns = self.names().len();
        let layout = Layout::choose(system, configurations.len() / bytes, &[]);
        let mut table = vec![0.0; configurations.len() / bytes * columns];
        let batches =
            configurations.chunks(bytes * layout.width()).zip(table.chunks_mut(columns * layout.width()));
        watch.each(batches.collect(), |(batch, rows), meter| {
            let measured = if layout.width() == 1 {
                with_spins!(system.model(), spins => self.measure(system, &mut Stored::new(spins, system, batch)))
            } else {
                let batch: Vec<_> = batch.chunks(bytes).map(Some).collect();
                let mut bundle = layout.bundle(system, batch.len(), Seed(0));
                bundle.load(&batch);
                self.measure(system, bundle.as_mut())
            };
            for (column, values) in measured.iter().enumerate() {
                rows.chunks_mut(columns).zip(values).for_each(|(row, &value)| row[column] = value);
            }
            meter.spend(layout.sweep_cost(system))
        })?;
        Ok(table)
    }
}

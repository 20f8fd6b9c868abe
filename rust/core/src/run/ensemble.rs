//! Any number of independent chains, cut into bundles.

use std::sync::Arc;

use crate::error::require;
use crate::lanes::Aligned;
use crate::lanes::random::Rng;
use crate::layouts::{Bundle, Layout};
use crate::meter::Meter;
use crate::meter::Watch;
use crate::updates::Traversal;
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
    /// How many children of the seed have been used up by calls.
    calls: u64,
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
        Ok(Self { system: Arc::clone(system), temperatures, layout, width, bundles, seed, calls: 0 })
    }

    /// The system that the chains sample.
    pub fn system(&self) -> &Arc<System> {
        &self.system
    }

    /// How the chains are stored.
    pub fn layout(&self) -> Layout {
        self.layout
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
            let mut state = Aligned::new::<u8>(self.chains() * bytes);
            let state = &mut state.view_mut()[..self.chains() * bytes];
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
            each_entry(schedule, rounds, |update, steps| bundle.advance(update, steps, meter))?;
            Ok(meter.spent())
        })?;
        Ok(costs.iter().sum())
    }

    /// As [`Ensemble::advance`], but each chain draws its own sites.
    ///
    /// Lanes otherwise share their sites. That leaves chains in equilibrium independent, but makes
    /// those that relax quickly run ahead or behind together.
    pub fn advance_apart(
        &mut self,
        schedule: &[(Update, usize)],
        rounds: usize,
        watch: &Watch,
    ) -> Result<usize> {
        let is_random = |update: Update| update.traversal() == Traversal::Random;
        if self.width == 1 || !schedule.iter().any(|&(update, _)| is_random(update)) {
            return self.advance(schedule, rounds, watch);
        }
        let (seed, system) = (self.next_seed(), &self.system);
        let work = self.bundles.iter_mut().zip(self.temperatures.chunks(self.width)).zip(0..).collect();
        let costs = watch.each(work, |((bundle, temperatures), index), meter| {
            let mut single = Layout::Single.bundle(system, 1, seed.child(index));
            each_entry(schedule, rounds, |update, steps| {
                if is_random(update) {
                    one_by_one(
                        (bundle.as_mut(), single.as_mut()),
                        system,
                        temperatures,
                        (update, steps),
                        meter,
                    )
                } else {
                    bundle.advance(update, steps, meter)
                }
            })?;
            Ok(meter.spent())
        })?;
        Ok(costs.iter().sum())
    }

    fn next_seed(&mut self) -> Seed {
        self.calls += 1;
        self.seed.child(u64::MAX - self.calls)
    }

    /// Writes each chain to its row, unless that is empty. `randomise` applies a random symmetry.
    pub fn store(&mut self, mut rows: Vec<&mut [u8]>, randomise: bool, watch: &Watch) -> Result<()> {
        let bytes = self.system.configuration_bytes();
        require!(
            rows.len() == self.chains() && rows.iter().all(|row| [0, bytes].contains(&row.len())),
            "there must be a row of {bytes} bytes for each chain"
        );
        // Merely looking at the chains must not change their future.
        let (seed, system) = (if randomise { self.next_seed() } else { self.seed }, &self.system);
        // A field or a further term can break the symmetry of the spins. What is left of it is among the flips.
        let turn_spins = randomise && system.field == 0.0 && !system.model().abilities().products;
        let work = self.bundles.iter_mut().zip(rows.chunks_mut(self.width)).zip(0..).collect();
        watch.each(work, |((bundle, rows), index), _| {
            bundle.store(rows, turn_spins);
            if randomise {
                apply_symmetries(system, rows, seed.child(index));
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Applies a random symmetry to each chain itself, if the system has any that involve the lattice.
    pub(crate) fn randomise(&mut self, watch: &Watch) -> Result<()> {
        if self.system.symmetries.is_trivial() {
            return Ok(());
        }
        let (seed, system) = (self.next_seed(), &self.system);
        let work = self.bundles.iter_mut().zip(self.temperatures.chunks(self.width)).zip(0..).collect();
        watch.each(work, |((bundle, temperatures), index), _| {
            rewrite(bundle.as_mut(), system, temperatures.len(), |_, rows| {
                apply_symmetries(system, rows, seed.child(index));
                Ok(())
            })
        })?;
        Ok(())
    }

    /// The whole energy of each chain.
    pub(crate) fn energies(&mut self, watch: &Watch) -> Result<Vec<f64>> {
        let parts = watch.each(self.bundles.iter_mut().collect(), |bundle, _| Ok(bundle.energies()))?;
        Ok(parts.iter().flat_map(|lanes| &lanes[..self.width]).take(self.chains()).copied().collect())
    }

    pub(crate) fn save(&mut self) {
        self.bundles.iter_mut().for_each(|bundle| bundle.save());
    }

    /// Takes the chains that are `rejected` back to where [`Ensemble::save`] found them.
    pub(crate) fn restore(&mut self, rejected: &[bool]) {
        self.bundles
            .iter_mut()
            .zip(rejected.chunks(self.width))
            .for_each(|(bundle, own)| bundle.restore(own));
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

    /// The mean size of the latest Wolff clusters, if the chains lie in vectors of bits.
    pub(crate) fn cluster_size(&self) -> Option<f64> {
        Some(
            self.bundles.iter().map(|bundle| bundle.cluster_sites()).sum::<Option<f64>>()?
                / self.chains() as f64,
        )
    }

    /// The cost of one Metropolis sweep of every chain, in the unit of [`Ensemble::advance`].
    pub fn sweep_cost(&self) -> usize {
        self.bundles.len() * self.layout.sweep_cost(&self.system)
    }
}

/// Calls `advance` for each entry of each round. Rounds of a single update are joined.
fn each_entry(
    schedule: &[(Update, usize)],
    rounds: usize,
    mut advance: impl FnMut(Update, usize) -> Result<()>,
) -> Result<()> {
    if let [(update, steps)] = *schedule {
        return advance(update, steps.saturating_mul(rounds));
    }
    (0..rounds).flat_map(|_| schedule).try_for_each(|&(update, steps)| advance(update, steps))
}

fn apply_symmetries(system: &System, rows: &mut [&mut [u8]], seed: Seed) {
    if !system.symmetries.is_trivial() {
        let mut rng = Rng::new(seed);
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            system.symmetries.apply(row, system.model().site_bytes(), &mut rng);
        }
    }
}

/// Stores a bundle's chains, lets `change` work on them, and loads them again.
fn rewrite(
    bundle: &mut dyn Bundle,
    system: &System,
    chains: usize,
    change: impl FnOnce(&mut dyn Bundle, &mut [&mut [u8]]) -> Result<()>,
) -> Result<()> {
    let bytes = system.configuration_bytes();
    let mut state = Aligned::new::<u8>(chains * bytes);
    let mut rows: Vec<_> = state.view_mut().chunks_exact_mut(bytes).take(chains).collect();
    bundle.store(&mut rows, false);
    change(bundle, &mut rows)?;
    bundle.load(&rows.iter().map(|row| Some(&**row)).collect::<Vec<_>>());
    Ok(())
}

/// Moves each chain of a bundle in turn, inside a bundle of one.
fn one_by_one(
    (bundle, single): (&mut dyn Bundle, &mut dyn Bundle),
    system: &System,
    temperatures: &[f64],
    (update, steps): (Update, usize),
    meter: &mut Meter,
) -> Result<()> {
    rewrite(bundle, system, temperatures.len(), |bundle, rows| {
        for (lane, row) in rows.iter_mut().enumerate() {
            if lane == 0 || temperatures[lane] != temperatures[lane - 1] {
                single.set_temperatures(&temperatures[lane..=lane]);
            }
            single.signs()[0] = bundle.signs().get(lane).copied().unwrap_or(1.0);
            single.load(&[Some(row)]);
            single.advance(update, steps, meter)?;
            single.store(&mut [row], false);
            if let Some(sign) = bundle.signs().get_mut(lane) {
                *sign = single.signs()[0];
            }
        }
        Ok(())
    })
}

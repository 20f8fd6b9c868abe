//! A block holds a few chains in whichever layout moves them fastest.

mod packed;
pub(crate) mod planes;
mod unpacked;

use std::sync::Arc;

use crate::lanes::bits::BIT_LANES;
use crate::lanes::{LANES, Seed};
use crate::models::with_spins;
use crate::run::driver::Meter;
use crate::updates::bitwise::MOST_NEIGHBOURS;
use crate::{Model, Result, System, Update};

/// Chains that move together. Every sum has one entry for each lane, used or not.
pub(crate) trait Block: Send {
    fn set_temperatures(&mut self, temperatures: &[f64]);
    /// Takes one stored configuration for each chain. `None` stands for a random one.
    fn load(&mut self, configurations: &[Option<&[u8]>]);
    /// Writes each chain whose row is not empty, under a random global symmetry if asked.
    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool);
    fn advance(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<()>;

    /// `Σ weight pair(a, b)`, or for a `current`, `Σ weight sin(φ_b - φ_a)`.
    fn pair_sums(&mut self, pairs: &[[u32; 2]], weights: Option<&[f64]>, current: bool) -> Vec<f64>;
    /// The sum of the spins at these sites, component by component.
    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>>;
    /// The number of vortices and antivortices on these plaquettes.
    fn vortices(&mut self, plaquettes: &[[u32; 4]]) -> Vec<f64>;
}

/// How a block stores its chains. It depends on the work alone, never on the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// 256 Ising chains, one bit each.
    Packed,
    /// 16 chains side by side.
    Lanes,
    /// One chain, sorted by colour so that 16 sites move at once.
    Coloured,
    /// One chain in the order of its sites.
    Single,
}

impl Layout {
    /// The quickest layout for so many chains under these updates; with no updates, for measuring.
    pub fn choose(system: &System, chains: usize, updates: &[Update]) -> Self {
        let has = |test: fn(Update) -> bool| updates.iter().any(|&update| test(update));
        let (local, sequential) = (has(|update| !update.is_cluster()), has(Update::is_sequential));
        let side = system.sites().isqrt();
        let (packed_from, lanes_from) = if has(|update| update == Update::SwendsenWang) && !local {
            (usize::MAX, usize::MAX)
        } else if updates.is_empty() || sequential {
            (8, 3)
        } else if local {
            // On a large lattice one chain fills the vectors as well, and stays in the cache.
            (if side > 128 { 64 } else { 20 }, if side > 128 { usize::MAX } else { 6 })
        } else {
            (24.max(side), if side > 48 { usize::MAX } else { 14 })
        };
        if chains >= packed_from && !has(|update| matches!(update, Update::Skewed(_))) && packable(system) {
            Self::Packed
        } else if chains >= lanes_from && (local || system.model() != Model::Ising || updates.is_empty()) {
            Self::Lanes
        } else if has(|update| !update.is_cluster() && !update.is_sequential()) {
            Self::Coloured
        } else {
            Self::Single
        }
    }

    /// The most chains in one block.
    pub fn width(self) -> usize {
        match self {
            Self::Packed => BIT_LANES,
            Self::Lanes => LANES,
            Self::Coloured | Self::Single => 1,
        }
    }

    /// Nanoseconds, roughly, for one Metropolis attempt in all the chains of a block.
    pub(crate) fn attempt_cost(self) -> usize {
        match self {
            Self::Packed => 24,
            Self::Lanes => 16,
            Self::Coloured => 2,
            Self::Single => 8,
        }
    }

    pub(crate) fn block(self, system: &Arc<System>, chains: usize, seed: Seed) -> Box<dyn Block> {
        match self {
            Self::Packed => Box::new(packed::Packed::new(system, chains, seed)),
            _ => with_spins!(system.model(), spins => Box::new(unpacked::Unpacked::new(spins, system, self, chains, seed))),
        }
    }
}

fn packable(system: &System) -> bool {
    system.model() == Model::Ising
        && system.equal_strengths
        && system.degrees().last().is_none_or(|&most| most <= MOST_NEIGHBOURS)
}

/// 1/T in the system's energy unit. It stays finite, and so does its square, at T = 0.
fn beta(system: &System, temperature: f64) -> f32 {
    (system.energy_unit() / temperature).min(1e12) as f32
}

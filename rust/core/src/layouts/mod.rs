//! A bundle holds a few chains in whichever layout moves them fastest.

mod packed;
mod striped;
mod unpacked;

use std::sync::Arc;

use crate::lanes::bits::BIT_LANES;
use crate::lanes::{LANES, Seed};
use crate::meter::Meter;
use crate::models::with_spins;
use crate::observables::Sums;
use crate::updates::bitwise::MOST_NEIGHBOURS;
use crate::{Model, Result, System, Update};

/// Chains that move together.
pub(crate) trait Bundle: Sums + Send {
    fn set_temperatures(&mut self, temperatures: &[f64]);
    /// Takes one stored configuration for each chain. `None` stands for a random one.
    fn load(&mut self, configurations: &[Option<&[u8]>]);
    /// Writes each chain whose row is not empty, under a random global symmetry if asked.
    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool);
    fn advance(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<()>;
}

/// How a bundle stores its chains. It depends on the work alone, never on the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// 256 Ising chains, one bit each.
    Packed,
    /// One Ising chain, one bit for each site, sorted so that 256 sites move at once.
    Striped,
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
        let ordered = has(|update| !update.is_cluster() && !update.is_sequential());
        let (sequential, wolff) = (has(Update::is_sequential), has(|update| update == Update::Wolff));
        let side = system.sites().isqrt();
        // The fewest chains for which lanes across chains pay, as bits and as real numbers.
        let (bits, reals) = match (updates.is_empty() || sequential, ordered, wolff) {
            // Mostly empty lanes would take a large lattice out of the cache.
            (true, ..) if updates.is_empty() && side > 128 => (24, usize::MAX),
            (true, ..) => (4, 3),
            // On a large lattice one chain fills the vectors as well, and stays in the cache.
            (_, true, _) => {
                (if wolff { side.clamp(8, BIT_LANES) } else { 8 }, if side > 128 { usize::MAX } else { 6 })
            }
            (.., true) => (side.max(24), if side > 48 { usize::MAX } else { 12 }),
            _ => (usize::MAX, usize::MAX),
        };
        let packable = packable(system) && !has(|update| matches!(update, Update::Skewed(_)));
        let stripes_lose = || chains.min(BIT_LANES) * system.stripes().cost > Self::Packed.sweep_cost(system);
        if packable
            && chains >= bits
            && (wolff || sequential || !ordered || chains >= BIT_LANES || stripes_lose())
        {
            Self::Packed
        } else if packable && ordered && !sequential {
            Self::Striped
        } else if chains >= reals && (sequential || !packable) {
            Self::Lanes
        } else if ordered {
            Self::Coloured
        } else {
            Self::Single
        }
    }

    /// The most chains in one bundle.
    pub fn width(self) -> usize {
        match self {
            Self::Packed => BIT_LANES,
            Self::Lanes => LANES,
            Self::Striped | Self::Coloured | Self::Single => 1,
        }
    }

    /// Nanoseconds, roughly, for one Metropolis sweep of a bundle.
    pub(crate) fn sweep_cost(self, system: &System) -> usize {
        match self {
            Self::Packed => system.sites() * packed::ATTEMPT_COST,
            Self::Striped => system.stripes().cost,
            Self::Lanes => system.sites() * unpacked::ATTEMPT_COST,
            Self::Coloured => system.sites() * unpacked::ATTEMPT_COST * 2 / LANES,
            Self::Single => system.sites() * unpacked::ATTEMPT_COST / 2,
        }
    }

    pub(crate) fn bundle(self, system: &Arc<System>, chains: usize, seed: Seed) -> Box<dyn Bundle> {
        match self {
            Self::Packed => Box::new(packed::Packed::new(system, seed)),
            Self::Striped => Box::new(striped::Striped::new(system, seed)),
            _ => {
                with_spins!(system.model(), spins => Box::new(unpacked::Unpacked::new(spins, system, self, chains, seed)))
            }
        }
    }
}

fn packable(system: &System) -> bool {
    system.model() == Model::Ising
        && system.equal_strengths
        && system.degrees().last().is_none_or(|&most| most <= MOST_NEIGHBOURS)
}

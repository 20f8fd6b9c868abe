//! A bundle holds a few chains in whichever layout moves them fastest.

mod choice;
mod packed;
mod striped;
mod unpacked;

use std::sync::Arc;

use crate::lanes::bits::BIT_LANES;
use crate::lanes::{LANES, Seed};
use crate::meter::Meter;
use crate::models::bits::{BitModel, planes};
use crate::models::{Ising, Potts, SpinOne, with_spins};
use crate::observables::Sums;
use crate::{Result, System, Update};

/// Chains that move together.
pub(crate) trait Bundle: Sums + Send {
    fn set_temperatures(&mut self, temperatures: &[f64]);
    /// Takes one stored configuration for each chain. `None` stands for a random one.
    fn load(&mut self, configurations: &[Option<&[u8]>]);
    /// Writes each chain whose row is not empty, under a random global symmetry if asked.
    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool);
    fn advance(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<()>;
    /// Remembers the present state.
    fn save(&mut self);
    /// Takes the chains that are `rejected` back to the state that was saved.
    fn restore(&mut self, rejected: &[bool]);
    /// The sites in the latest Wolff clusters of all chains together, in the layout of bits.
    fn cluster_sites(&self) -> Option<f64> {
        None
    }
    /// The sign that skewed detailed balance gives each chain, in the layouts that have it.
    fn signs(&mut self) -> &mut [f32] {
        &mut []
    }
}

/// How a bundle stores its chains. It depends on the work alone, never on the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// 256 chains, one bit of each plane for each.
    Packed,
    /// One chain of two-state spins, one bit for each site, sorted so that 256 sites move at once.
    Striped,
    /// 16 chains side by side.
    Lanes,
    /// One chain, sorted by colour so that 16 sites move at once.
    Coloured,
    /// One chain in the order of its sites.
    Single,
}

impl Layout {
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
            Self::Packed => system.sites() * packed::attempt_cost(system),
            Self::Striped => system.stripes().cost,
            Self::Lanes => system.sites() * unpacked::ATTEMPT_COST,
            Self::Coloured => system.sites() * unpacked::ATTEMPT_COST * 2 / LANES,
            Self::Single => system.sites() * unpacked::ATTEMPT_COST / 2,
        }
    }

    pub(crate) fn bundle(self, system: &Arc<System>, chains: usize, seed: Seed) -> Box<dyn Bundle> {
        use packed::Packed;
        match (self, system.bit_model()) {
            (Self::Packed, Some(BitModel::Signs)) => Box::new(Packed::new(Ising, system, seed)),
            (Self::Packed, Some(BitModel::SpinOne)) => Box::new(Packed::new(SpinOne, system, seed)),
            (Self::Packed, Some(BitModel::Labels(q))) => match planes(q) {
                1 => Box::new(Packed::<_, 1>::new(Potts(q), system, seed)),
                2 => Box::new(Packed::<_, 2>::new(Potts(q), system, seed)),
                3 => Box::new(Packed::<_, 3>::new(Potts(q), system, seed)),
                4 => Box::new(Packed::<_, 4>::new(Potts(q), system, seed)),
                _ => Box::new(Packed::<_, 5>::new(Potts(q), system, seed)),
            },
            (Self::Striped, Some(BitModel::Signs)) => Box::new(striped::Striped::new(system, seed)),
            (Self::Packed | Self::Striped, _) => {
                unreachable!("a layout of bits is chosen only for spins that fit it")
            }
            (Self::Lanes | Self::Coloured | Self::Single, _) => {
                with_spins!(system.model(), spins => Box::new(unpacked::Unpacked::new(spins, system, self, chains, seed)))
            }
        }
    }
}

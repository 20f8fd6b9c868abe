//! Spreads a set of sites along the bonds that hold, in every lane at once.

use std::ops::{BitAnd, BitOr, BitXor};

use super::{Lattice, Table};
use crate::Result;
use crate::meter::Meter;

/// Nanoseconds, roughly, for each site.
#[derive(Clone, Copy)]
pub struct FloodCost {
    /// Of one pass.
    pub pass: usize,
    /// To draw the bonds and flip the cluster.
    pub draw: usize,
}

impl FloodCost {
    pub const BITS: Self = Self { pass: 2, draw: 40 };
    pub const NUMBERS: Self = Self { pass: 1, draw: 18 };
}

/// The bonds of a lattice, sorted for passes up and down its sites.
pub struct FloodOrder {
    /// The bond from each site to the next, which a pass carries in a register. Where there is
    /// none, this is the spare bond after the last, which never holds.
    onward: Vec<u32>,
    /// The other bonds, as `[site, bond]`, to earlier and to later sites.
    earlier: Table<[u32; 2]>,
    later: Table<[u32; 2]>,
}

impl FloodOrder {
    pub fn new(lattice: &Lattice) -> Self {
        let spare = lattice.edges().len() as u32;
        let bonds = lattice.edges().iter().zip(0..).map(|(&[a, b], bond)| (a.min(b), a.max(b), bond));
        let mut onward = vec![spare; lattice.sites()];
        for (low, _, bond) in bonds.clone().filter(|(low, high, _)| low + 1 == *high) {
            onward[low as usize] = bond;
        }
        let others = bonds.filter(|&(low, _, bond)| onward[low as usize] != bond);
        let earlier =
            Table::new(lattice.sites(), others.clone().map(|(low, high, bond)| (high, [low, bond])));
        let later = Table::new(lattice.sites(), others.map(|(low, high, bond)| (low, [high, bond])));
        Self { onward, earlier, later }
    }

    /// Spreads `cluster` along the `bonds` that hold, and returns the number of passes.
    #[inline(always)]
    pub fn flood<B>(
        &self,
        cluster: &mut [B],
        bonds: &[B],
        any: impl Fn(B) -> bool,
        (cost, meter): (FloodCost, &mut Meter),
    ) -> Result<usize>
    where
        B: Copy + BitAnd<Output = B> + BitOr<Output = B> + BitXor<Output = B>,
    {
        let (sites, none) = (cluster.len(), bonds[bonds.len() - 1]);
        let (onward, earlier, later) = (&self.onward[..sites], self.earlier.rows(), self.later.rows());
        let mut passes = 0;
        loop {
            let (mut carried, mut changed) = (none, none);
            if passes % 2 == 0 {
                for site in 0..sites {
                    let reached = reach(cluster, bonds, earlier.row(site), site, carried, &mut changed);
                    carried = reached & bonds[onward[site] as usize];
                }
            } else {
                for site in (0..sites).rev() {
                    let arriving = carried & bonds[onward[site] as usize];
                    carried = reach(cluster, bonds, later.row(site), site, arriving, &mut changed);
                }
            }
            passes += 1;
            meter.spend(cost.pass * sites)?;
            // The pass before left nothing to do in its own direction.
            if passes > 1 && !any(changed) {
                meter.spend(cost.draw * sites)?;
                return Ok(passes);
            }
        }
    }
}

#[inline(always)]
fn reach<B>(cluster: &mut [B], bonds: &[B], ways: &[[u32; 2]], site: usize, carried: B, changed: &mut B) -> B
where
    B: Copy + BitAnd<Output = B> + BitOr<Output = B> + BitXor<Output = B>,
{
    let before = cluster[site];
    let mut reached = before;
    if let &[[other, bond]] = ways {
        reached = reached | (cluster[other as usize] & bonds[bond as usize]);
    } else {
        for &[other, bond] in ways {
            reached = reached | (cluster[other as usize] & bonds[bond as usize]);
        }
    }
    reached = reached | carried;
    cluster[site] = reached;
    *changed = *changed | (reached ^ before);
    reached
}

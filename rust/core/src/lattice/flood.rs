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
///
/// A pass is a list of steps `[site, onward bond, other site, its bond, ...]`, each with room for so many
/// `ways` into its site. A site with more takes several steps. The onward bond leads to the site of the next
/// step, and the pass carries it in a register. What is missing is the spare bond after the last, which never holds.
pub struct FloodOrder {
    ways: usize,
    passes: [Vec<u32>; 2],
}

impl FloodOrder {
    pub fn new(lattice: &Lattice) -> Self {
        let (sites, spare) = (lattice.sites(), lattice.edges().len() as u32);
        let bonds = lattice.edges().iter().zip(0..).map(|(&[a, b], bond)| (a.min(b), a.max(b), bond));
        // The bond between each site and the one before.
        let mut links = vec![spare; sites + 1];
        for (_, high, bond) in bonds.clone().filter(|(low, high, _)| low + 1 == *high) {
            links[high as usize] = bond;
        }
        let others = bonds.filter(|&(_, high, bond)| links[high as usize] != bond);
        let earlier = Table::new(sites, others.clone().map(|(low, high, bond)| (high, [low, bond])));
        let later = Table::new(sites, others.map(|(low, high, bond)| (low, [high, bond])));
        let ways = if 2 * earlier.entries.len() < 3 * sites { 1 } else { 2 };
        let steps = |table: &Table<[u32; 2]>, site: usize, onward: u32| {
            let (row, mut steps) = (table.rows().row(site), vec![]);
            let count = row.len().div_ceil(ways).max(1);
            for step in 0..count {
                steps.extend([site as u32, if step + 1 == count { onward } else { spare }]);
                steps.extend(
                    (0..ways).flat_map(|way| *row.get(step * ways + way).unwrap_or(&[site as u32, spare])),
                );
            }
            steps
        };
        let up = (0..sites).flat_map(|site| steps(&earlier, site, links[site + 1])).collect();
        let down = (0..sites).rev().flat_map(|site| steps(&later, site, links[site])).collect();
        Self { ways, passes: [up, down] }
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
        let mut passes = 0;
        loop {
            let steps = &self.passes[passes % 2];
            let changed = if self.ways == 1 {
                pass::<B, 4>(steps, cluster, bonds)
            } else {
                pass::<B, 6>(steps, cluster, bonds)
            };
            passes += 1;
            meter.spend(cost.pass * cluster.len())?;
            // The pass before left nothing to do in its own direction.
            if passes > 1 && !any(changed) {
                meter.spend(cost.draw * cluster.len())?;
                return Ok(passes);
            }
        }
    }
}

/// Returns the lanes in which it reached a new site.
#[inline(always)]
fn pass<B, const STEP: usize>(steps: &[u32], cluster: &mut [B], bonds: &[B]) -> B
where
    B: Copy + BitAnd<Output = B> + BitOr<Output = B> + BitXor<Output = B>,
{
    let none = bonds[bonds.len() - 1];
    let (mut carried, mut changed) = (none, none);
    for step in steps.as_chunks::<STEP>().0 {
        let (site, onward) = (step[0] as usize, step[1] as usize);
        let before = cluster[site];
        let mut reached = before;
        for &[other, bond] in step[2..].as_chunks().0 {
            reached = reached | (cluster[other as usize] & bonds[bond as usize]);
        }
        reached = reached | carried;
        cluster[site] = reached;
        (carried, changed) = (reached & bonds[onward], changed | (reached ^ before));
    }
    changed
}

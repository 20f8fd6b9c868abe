//! Wolff clusters in every lane at once: draw all bonds, then flood from one seed for each lane.

use std::ops::{BitAnd, BitOr, BitXor};

use super::cluster::SITE_COST;
use super::sweep::Conditions;
use crate::blocks::planes::Planes;
use crate::lanes::each;
use crate::lanes::random::{Dice, Lanewise, Noise};
use crate::lanes::real::Real;
use crate::lattice::{Lattice, Table};
use crate::models::Spins;
use crate::run::driver::Meter;
use crate::{Result, System};
use fearless_simd::{Simd, SimdMask, f32x16, mask32x16};

/// Nanoseconds, roughly, for each site: in one pass, and to draw the bonds and flip the cluster.
const PASS_COST: usize = 2;
const DRAW_COST: usize = 40;

/// The bonds of a lattice, sorted for passes up and down its sites.
pub struct Floodways {
    /// The bond from each site to the next, which a pass carries in a register. Where there is
    /// none, this is the spare bond after the last, which never holds.
    onward: Vec<u32>,
    /// The other bonds, as `[site, bond]`, to earlier and to later sites.
    earlier: Table<[u32; 2]>,
    later: Table<[u32; 2]>,
}

impl Floodways {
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
        meter: &mut Meter,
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
            meter.spend(PASS_COST * sites)?;
            // The pass before left nothing to do in its own direction.
            if passes > 1 && !any(changed) {
                meter.spend(DRAW_COST * sites)?;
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

/// Chooses between the flood and the queue from the clusters so far. Both draw from the same
/// distribution, so the choice changes the speed and nothing else.
#[derive(Default)]
pub struct Forecast {
    /// Running means: the sites in all lanes' clusters together, and the passes of a flood.
    size: f64,
    passes: f64,
}

impl Forecast {
    pub fn favours_flood(&self, sites: usize) -> bool {
        self.size * SITE_COST[1] as f64 > sites as f64 * (DRAW_COST as f64 + PASS_COST as f64 * self.passes)
    }

    /// The steps that the queue makes in one chain before it turns to the next: tiny clusters cost
    /// less than that turn does.
    pub fn queued_steps(&self, chains: usize) -> usize {
        if self.size == 0.0 { 1 } else { (1024.0 * chains as f64 / self.size).clamp(1.0, 64.0) as usize }
    }

    /// Without a flood to learn from, the passes are guessed: few if the clusters fill the lattice.
    pub fn learn(&mut self, sites: usize, chains: usize, size: usize, passes: Option<usize>) {
        let empty = 1.0 - size as f64 / (sites * chains) as f64;
        let guess = 4.0 + (sites as f64).sqrt() * (chains as f64 / 256.0).powf(0.2) * (2.0 * empty).min(1.0);
        let rate = if self.size == 0.0 { 1.0 } else { 0.25 };
        self.size += rate * (size as f64 - self.size);
        self.passes += rate * (passes.map_or(guess, |passes| passes as f64) - self.passes);
    }
}

/// One Wolff step for a vector of real-valued chains. Returns the clusters' total size and the passes.
#[inline(always)]
pub fn reflect_clusters<S: Simd, M: Spins<D>, const D: usize>(
    (spins, system): (M, &System),
    mut planes: Planes<D>,
    conditions: Conditions<f32x16<S>>,
    (chains, dice): (usize, &mut Dice),
    meter: &mut Meter,
) -> Result<(usize, usize)> {
    let (like, edges) = (conditions.beta, system.lattice().edges());
    let noise = &mut Lanewise(like, dice);
    let mirror = spins.mirror(noise);
    let strength = conditions.coupling * conditions.beta;
    let mut bonds = vec![0u16; edges.len() + 1];
    for (edge, (bond, &[a, b])) in bonds.iter_mut().zip(edges).enumerate() {
        let ends = [
            spins.project(mirror, planes.get(like, a as usize)),
            spins.project(mirror, planes.get(like, b as usize)),
        ];
        let weight = system.weights.as_ref().map_or(1.0, |weights| weights[edge] as f32);
        *bond = noise
            .exponential()
            .less(spins.separation_cost(ends[0], ends[1]) * strength * weight)
            .to_bitmask() as u16;
    }
    let mut cluster = vec![0u16; system.sites()];
    for lane in 0..chains {
        cluster[noise.1.below(system.sites())] |= 1 << lane;
    }
    let passes = system.floodways().flood(&mut cluster, &bonds, |lanes| lanes != 0, meter)?;
    let mut held = 0;
    if system.field != 0.0 {
        for (site, lanes) in cluster.iter().enumerate() {
            let cost = planes.get(like, site)[0] * conditions.field * conditions.beta * 2.0;
            held |= lanes & noise.exponential().less(cost).to_bitmask() as u16;
        }
    }
    let mut size = 0;
    for (site, lanes) in cluster.iter().enumerate() {
        let (spin, moves) =
            (planes.get(like, site), mask32x16::from_bitmask(like.simd, (lanes & !held).into()));
        let image = spins.reflect(mirror, spin);
        planes.set(
            site,
            each(
                #[inline(always)]
                |c| Real::choose(moves, image[c], spin[c]),
            ),
        );
        size += lanes.count_ones() as usize;
    }
    Ok((size, passes))
}

//! Wolff clusters on planes of bits: draw all bonds, then flood from one seed for each lane.

use fearless_simd::{Simd, SimdBase, SimdInt};

use super::bitwise::{BitChains, load};
use super::cluster::skip_chance;
use crate::lanes::bits::{Word, any, filled};
use crate::lanes::coins::{Chances, Coins, Temperatures};
use crate::lanes::each;
use crate::lattice::flood::FloodCost;
use crate::meter::Meter;
use crate::models::bits::BitSpins;
use crate::{Result, System};

/// The chances that decide a cluster.
pub struct BondTable {
    /// That a satisfied bond of each strength holds.
    bonds: Vec<Coins>,
    /// That the field holds a spin which follows it.
    field: Coins,
    skip: Coins,
}

impl BondTable {
    pub fn new<M: BitSpins<P>, const P: usize>(system: &System, temperatures: &Temperatures) -> Self {
        let cost = M::ONLY_COST.expect("every bond between bits has one cost");
        let coins = |chance: &dyn Fn(f64) -> f64| Coins::new(&[Chances::new(temperatures, chance)]);
        let holds =
            |strength: f64| coins(&|t| if strength == 0.0 { 0.0 } else { -(-cost * strength / t).exp_m1() });
        Self {
            bonds: system.strengths.iter().flatten().copied().map(holds).collect(),
            field: holds(system.field.abs()),
            skip: coins(&|t| skip_chance(system, t)),
        }
    }

    /// One Wolff step in each of `lanes`. Returns the clusters' total size and the passes of the flood.
    #[inline(always)]
    pub fn move_clusters<S: Simd, M: BitSpins<P>, const P: usize>(
        &mut self,
        simd: S,
        system: &System,
        (BitChains { model, spins, streams, rng }, lanes): (BitChains<M, P>, usize),
        meter: &mut Meter,
    ) -> Result<(usize, usize)> {
        let (edges, nobody) = (system.lattice().edges(), filled(simd, false));
        let (strengths, mut bonds) = (system.bond_strengths(), Vec::with_capacity(edges.len() + 1));
        for (edge, &[a, b]) in edges.iter().enumerate() {
            let product = M::times(load(simd, &spins[a as usize]), load(simd, &spins[b as usize]));
            let [unlike, vacant] = M::outcome(product);
            let satisfied = (unlike ^ filled(simd, system.bond(edge) > 0.0)) & !vacant;
            let coins = &mut self.bonds[strengths.get(edge).map_or(0, |&strength| strength.into())];
            bonds.push(satisfied & coins.toss(streams).wins(simd, 0));
        }
        bonds.push(nobody);
        let (mut cluster, mut seeds) = (vec![nobody; spins.len()], [Word::default(); P]);
        for lane in 0..lanes {
            let site = rng.below(spins.len());
            cluster[site][lane / 64] |= 1 << (lane % 64);
            seeds.iter_mut().zip(&spins[site]).for_each(|(seed, plane)| seed.set(lane, plane.get(lane)));
        }
        let passes = system.flood_order().flood(
            &mut cluster,
            &bonds,
            #[inline(always)]
            |lanes| any(lanes),
            (FloodCost::BITS, meter),
        )?;
        let mut stays = self.skip.toss(streams).wins(simd, 0);
        if system.field != 0.0 {
            for (spin, &lanes) in spins.iter().zip(&cluster) {
                let following = spin[0].load(simd) ^ filled(simd, system.field > 0.0);
                stays |= lanes & following & self.field.toss(streams).wins(simd, 0);
            }
        }
        // The digits that change in the seed change in its whole cluster.
        let (old, mut sizes) = (load(simd, &seeds), nobody);
        let new = model.image(old, rng);
        let changes: [_; P] = each(
            #[inline(always)]
            |plane| (old[plane] ^ new[plane]) & !stays,
        );
        for (spin, &lanes) in spins.iter_mut().zip(&cluster) {
            *spin = each(
                #[inline(always)]
                |plane| Word((spin[plane].load(simd) ^ (lanes & changes[plane])).to_array()),
            );
            sizes += lanes.count_ones();
        }
        Ok((sizes.reduce_sum() as usize, passes))
    }
}

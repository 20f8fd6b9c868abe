//! Ising updates on one bit for each chain, for bonds of equal strength. A set bit is a down spin.

use fearless_simd::{Simd, SimdBase, SimdInt};

use super::sweep::Sweeps;
use super::{BOLDNESS, Update};
use crate::lanes::bits::{Bits, Chances, Word, any, filled, toss};
use crate::lanes::each;
use crate::lanes::random::{Dice, Generator};
use crate::run::driver::Meter;
use crate::{Result, System};

/// Unlike neighbours are counted in four bits.
pub const MOST_NEIGHBOURS: usize = 15;

/// The lanes at each temperature.
pub type Temperatures = [(Word, f64)];

/// The lanes with one count of unlike neighbours and, in a field, one spin.
struct Class {
    /// The complement of each bit of the count, and of the spin, as a mask.
    pattern: [Word; 5],
    chances: Chances,
}

/// The chance of a flip for every situation in which it is not simply as large as the update allows.
pub struct FlipTable {
    pub update: Update,
    by_degree: Vec<Vec<Class>>,
}

impl FlipTable {
    pub fn new(update: Update, system: &System, temperatures: &Temperatures) -> Self {
        let chance = |change: f64, temperature: f64| {
            let weight = if change == 0.0 { 1.0 } else { (-change / temperature).exp() };
            match update {
                Update::HeatBath => 1.0 / (1.0 + 1.0 / weight),
                Update::RandomMetropolis => weight,
                _ => BOLDNESS * weight,
            }
        };
        let mut by_degree: Vec<_> = (0..=MOST_NEIGHBOURS).map(|_| vec![]).collect();
        for &degree in system.degrees() {
            for unlike in 0..=degree {
                for down in 0..=usize::from(system.field != 0.0) {
                    let change = 2.0 * system.coupling * (degree as f64 - 2.0 * unlike as f64)
                        + 2.0 * system.field * (1.0 - 2.0 * down as f64);
                    let change = if change.abs() < 1e-12 * system.energy_unit() { 0.0 } else { change };
                    if change > 0.0 || update == Update::HeatBath {
                        by_degree[degree].push(Class {
                            pattern: each(|bit| Word([((unlike | down << 4) as u64 >> bit & 1).wrapping_sub(1); 4])),
                            chances: Chances::new(temperatures.iter().map(|&(lanes, t)| (lanes, chance(change, t)))),
                        });
                    }
                }
            }
        }
        Self { update, by_degree }
    }

    #[inline(always)]
    pub fn sweep<S: Simd>(
        &self,
        simd: S,
        system: &System,
        spins: &mut [Word],
        sweeps: &mut Sweeps,
        generator: &mut Generator<Bits<S>>,
    ) -> Result<()> {
        let (graph, everyone) = (system.graph(), filled(simd, true));
        let (in_field, textbook) = (filled(simd, system.field != 0.0), self.update == Update::RandomMetropolis);
        sweeps.run(spins.len(), #[inline(always)] |site| {
            let own = spins[site].load(simd);
            let mut count = [filled(simd, false); 4];
            graph.visit(site, #[inline(always)] |other, weight| {
                let mut carry = own ^ spins[other].load(simd) ^ filled(simd, weight.is_some_and(f32::is_sign_negative));
                for digit in &mut count {
                    (*digit, carry) = (*digit ^ carry, *digit & carry);
                }
            });
            let situation = [count[0], count[1], count[2], count[3], own & in_field];
            let classes = &self.by_degree[graph.neighbours.span(site).len()];
            let flips = toss(generator, everyone, #[inline(always)] |picks| {
                let mut flips = if textbook { picks.all_at_first() } else { picks.wins_fifteen_in_sixteen() };
                for class in classes {
                    let mut members = everyone;
                    for (bits, pattern) in situation.iter().zip(&class.pattern) {
                        members &= *bits ^ pattern.load(simd);
                    }
                    flips ^= members & (flips ^ picks.wins(&class.chances));
                }
                flips
            });
            spins[site] = Word((own ^ flips).to_array());
        })
    }
}

/// The chances that a satisfied bond holds, and that the field holds a spin which follows it.
pub struct BondTable([Chances; 2]);

impl BondTable {
    pub fn new(system: &System, temperatures: &Temperatures) -> Self {
        Self([system.coupling, system.field].map(|strength| {
            let chance = |t: f64| if strength == 0.0 { 0.0 } else { -(-2.0 * strength.abs() / t).exp_m1() };
            Chances::new(temperatures.iter().map(|&(lanes, t)| (lanes, chance(t))))
        }))
    }

    /// One Wolff step in every lane. Returns the clusters' total size and the passes of the flood.
    #[inline(always)]
    pub fn flip_clusters<S: Simd>(
        &self,
        simd: S,
        system: &System,
        spins: &mut [Word],
        (chains, dice): (usize, &mut Dice),
        generator: &mut Generator<Bits<S>>,
        meter: &mut Meter,
    ) -> Result<(usize, usize)> {
        let (edges, nobody) = (system.lattice().edges(), filled(simd, false));
        let mut bonds = Vec::with_capacity(edges.len() + 1);
        for (edge, &[a, b]) in edges.iter().enumerate() {
            let unlike = spins[a as usize].load(simd) ^ spins[b as usize].load(simd);
            let satisfied = unlike ^ filled(simd, system.bond(edge) > 0.0);
            bonds.push(toss(generator, satisfied, #[inline(always)] |picks| picks.wins(&self.0[0])));
        }
        bonds.push(nobody);
        let mut cluster = vec![nobody; spins.len()];
        for lane in 0..chains {
            cluster[dice.below(spins.len())][lane / 64] |= 1 << (lane % 64);
        }
        let passes = system.floodways().flood(&mut cluster, &bonds, #[inline(always)] |lanes| any(lanes), meter)?;
        let mut held = nobody;
        if system.field != 0.0 {
            for (spin, &lanes) in spins.iter().zip(&cluster) {
                let following = spin.load(simd) ^ filled(simd, system.field > 0.0);
                held |= toss(generator, lanes & following, #[inline(always)] |picks| picks.wins(&self.0[1]));
            }
        }
        let mut sizes = nobody;
        for (spin, &lanes) in spins.iter_mut().zip(&cluster) {
            *spin = Word((spin.load(simd) ^ (lanes & !held)).to_array());
            sizes += lanes.count_ones();
        }
        Ok((sizes.reduce_sum() as usize, passes))
    }
}

//! Ising updates on one bit for each chain, for bonds of equal strength. A set bit is a down spin.

use fearless_simd::{Simd, SimdBase, SimdInt};

use super::sweep::Sweeps;
use super::{MAX_ACCEPTANCE, Update};
use crate::lanes::bits::{Bits, Word, any, filled};
use crate::lanes::coins::{Chances, Coins, Streams};
use crate::lanes::each;
use crate::lanes::random::Rng;
use crate::lattice::Links;
use crate::meter::Meter;
use crate::{Result, System};

/// Unlike neighbours are counted in four bits.
pub const MOST_NEIGHBOURS: usize = 15;

/// The lanes at each temperature.
pub type Temperatures = [(Word, f64)];

/// The flips of sites with one number of neighbours.
struct Flips {
    /// Each situation in which a flip is less likely than the update allows at most: the complement
    /// of each bit of the count of unlike neighbours and, in a field, of the spin, as a mask.
    situations: Vec<[Word; 5]>,
    /// The chance in all other situations, and then in each of those.
    coins: Coins,
}

/// The chance of a flip in every situation.
pub struct FlipTable {
    update: Update,
    in_field: bool,
    by_degree: Vec<Flips>,
}

/// The tables of the updates that have been used at the present temperatures.
#[derive(Default)]
pub struct FlipTables {
    pub temperatures: Vec<(Word, f64)>,
    tables: Vec<FlipTable>,
}

impl FlipTables {
    pub fn new(temperatures: Vec<(Word, f64)>) -> Self {
        Self { temperatures, tables: vec![] }
    }

    /// With two states, Suwa–Todo is Metropolis.
    pub fn get(&mut self, update: Update, system: &System) -> &mut FlipTable {
        let known = self.tables.iter().position(|table| table.update == update).unwrap_or_else(|| {
            self.tables.push(FlipTable::new(update, system, &self.temperatures));
            self.tables.len() - 1
        });
        &mut self.tables[known]
    }
}

/// The binary digits of each lane's count of unlike neighbours.
pub struct Unlike<S: Simd>([Bits<S>; 4]);

impl<S: Simd> Unlike<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self([filled(simd, false); 4])
    }

    #[inline(always)]
    pub fn add(&mut self, mut carry: Bits<S>) {
        for digit in &mut self.0 {
            (*digit, carry) = (*digit ^ carry, *digit & carry);
        }
    }
}

impl FlipTable {
    fn new(update: Update, system: &System, temperatures: &Temperatures) -> Self {
        let chance = |change: f64, temperature: f64| {
            let weight = if change == 0.0 { 1.0 } else { (-change / temperature).exp() };
            match update {
                Update::HeatBath => 1.0 / (1.0 + 1.0 / weight),
                Update::RandomMetropolis => weight,
                _ => MAX_ACCEPTANCE * weight,
            }
        };
        let chances =
            |change| Chances::new(temperatures.iter().map(|&(lanes, t)| (lanes, chance(change, t))));
        let none = |_| Flips { situations: vec![], coins: Coins::new(vec![]) };
        let mut by_degree: Vec<_> = (0..=MOST_NEIGHBOURS).map(none).collect();
        for &degree in system.degrees() {
            let (mut situations, mut all) = (vec![], vec![chances(0.0)]);
            for unlike in 0..=degree {
                for down in 0..=usize::from(system.field != 0.0) {
                    let change = 2.0 * system.coupling * (degree as f64 - 2.0 * unlike as f64)
                        + 2.0 * system.field * (1.0 - 2.0 * down as f64);
                    let change = if change.abs() < 1e-12 * system.energy_unit() { 0.0 } else { change };
                    if change > 0.0 || (change < 0.0 && update == Update::HeatBath) {
                        situations.push(each(|bit| {
                            Word([((unlike | down << 4) as u64 >> bit & 1).wrapping_sub(1); 4])
                        }));
                        all.push(chances(change));
                    }
                }
            }
            by_degree[degree] = Flips { situations, coins: Coins::new(all) };
        }
        Self { update, in_field: system.field != 0.0, by_degree }
    }

    /// Which lanes flip.
    #[inline(always)]
    pub fn flips<S: Simd>(
        &mut self,
        own: Bits<S>,
        Unlike(count): Unlike<S>,
        degree: usize,
        streams: &mut Streams,
    ) -> Bits<S> {
        let simd = own.simd;
        let present = [count[0], count[1], count[2], count[3], own & filled(simd, self.in_field)];
        let Flips { situations, coins } = &mut self.by_degree[degree];
        let wins = coins.toss(streams);
        let mut flips = wins[0].load(simd);
        for (situation, wins) in situations.iter().zip(&wins[1..]) {
            let mut members = filled(simd, true);
            for (bits, pattern) in present.iter().zip(situation) {
                members &= *bits ^ pattern.load(simd);
            }
            flips ^= members & (flips ^ wins.load(simd));
        }
        flips
    }

    /// Sweeps with lanes across chains.
    #[inline(always)]
    pub fn sweep<S: Simd>(
        &mut self,
        simd: S,
        links: Links,
        spins: &mut [Word],
        sweeps: &mut Sweeps,
        streams: &mut Streams,
    ) -> Result<()> {
        sweeps.run(
            spins.len(),
            #[inline(always)]
            |site| {
                let (own, mut unlike) = (spins[site].load(simd), Unlike::new(simd));
                let degree = links.visit(
                    site,
                    #[inline(always)]
                    |other, weight| {
                        unlike.add(
                            own ^ spins[other].load(simd)
                                ^ filled(simd, weight.is_some_and(f32::is_sign_negative)),
                        );
                    },
                );
                spins[site] = Word((own ^ self.flips(own, unlike, degree, streams)).to_array());
            },
        )
    }
}

/// The chances that a satisfied bond holds, and that the field holds a spin which follows it.
pub struct BondTable([Coins; 2]);

impl BondTable {
    pub fn new(system: &System, temperatures: &Temperatures) -> Self {
        Self([system.coupling, system.field].map(|strength| {
            let chance = |t: f64| if strength == 0.0 { 0.0 } else { -(-2.0 * strength.abs() / t).exp_m1() };
            Coins::new(vec![Chances::new(temperatures.iter().map(|&(lanes, t)| (lanes, chance(t))))])
        }))
    }

    /// One Wolff step in every lane. Returns the clusters' total size and the passes of the flood.
    #[inline(always)]
    pub fn flip_clusters<S: Simd>(
        &mut self,
        simd: S,
        system: &System,
        spins: &mut [Word],
        (chains, rng): (usize, &mut Rng),
        streams: &mut Streams,
        meter: &mut Meter,
    ) -> Result<(usize, usize)> {
        let (edges, nobody) = (system.lattice().edges(), filled(simd, false));
        let mut bonds = Vec::with_capacity(edges.len() + 1);
        for (edge, &[a, b]) in edges.iter().enumerate() {
            let unlike = spins[a as usize].load(simd) ^ spins[b as usize].load(simd);
            let satisfied = unlike ^ filled(simd, system.bond(edge) > 0.0);
            bonds.push(satisfied & self.0[0].toss(streams)[0].load(simd));
        }
        bonds.push(nobody);
        let mut cluster = vec![nobody; spins.len()];
        for lane in 0..chains {
            cluster[rng.below(spins.len())][lane / 64] |= 1 << (lane % 64);
        }
        let passes = system.flood_order().flood(
            &mut cluster,
            &bonds,
            #[inline(always)]
            |lanes| any(lanes),
            meter,
        )?;
        let mut held = nobody;
        if system.field != 0.0 {
            for (spin, &lanes) in spins.iter().zip(&cluster) {
                let following = spin.load(simd) ^ filled(simd, system.field > 0.0);
                held |= lanes & following & self.0[1].toss(streams)[0].load(simd);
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

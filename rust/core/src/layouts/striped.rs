//! One Ising chain, one bit for each site, sorted so that 256 sites move at once. A set bit is a down spin.

use std::sync::Arc;

use fearless_simd::{Simd, SimdBase, SimdInt, u64x4};

use super::Bundle;
use crate::lanes::bits::{BIT_LANES, Bits, Word, filled};
use crate::lanes::coins::Streams;
use crate::lanes::random::{Rng, Stream};
use crate::lanes::{Seed, vectorised};
use crate::lattice::stripes::Rank;
use crate::meter::Meter;
use crate::models::{Ising, Spins};
use crate::observables::Sums;
use crate::updates::bitwise::{FlipTables, Unlike};
use crate::updates::cluster::{Chain, Grower, Strengths, Workspace};
use crate::updates::sweep::Sweeps;
use crate::{Result, System, Update};

/// Words in a vector. One vector of padding comes before the spins, and more than one after.
const WORDS: usize = BIT_LANES / 64;

pub struct Striped {
    system: Arc<System>,
    words: Vec<u64>,
    flip_tables: FlipTables,
    strengths: Strengths,
    streams: Streams,
    rng: Rng,
    workspace: Workspace,
}

struct Slots<'a>(&'a mut [u64]);

impl Slots<'_> {
    #[inline(always)]
    fn is_down(&self, slot: usize) -> bool {
        self.0[slot / 64] >> (slot % 64) & 1 == 1
    }
}

impl Chain<1> for Slots<'_> {
    const STRIDED: bool = false;

    #[inline(always)]
    fn first_slots(&mut self, _: usize) -> impl Chain<1> {
        Slots(self.0)
    }

    #[inline(always)]
    fn spin(&self, slot: usize) -> [f32; 1] {
        [[1.0, -1.0][usize::from(self.is_down(slot))]]
    }

    #[inline(always)]
    fn set_spin(&mut self, slot: usize, [spin]: [f32; 1]) {
        let word = &mut self.0[slot / 64];
        *word = *word & !(1 << (slot % 64)) | u64::from(spin < 0.0) << (slot % 64);
    }
}

impl Striped {
    pub fn new(system: &Arc<System>, seed: Seed) -> Self {
        Self {
            system: Arc::clone(system),
            words: vec![0; (system.stripes().groups.len() + 3) * WORDS],
            flip_tables: FlipTables::default(),
            strengths: Strengths::default(),
            streams: [0, 2].map(|index| Stream::new(seed.child(index))),
            rng: Rng::new(seed.child(1)),
            workspace: Workspace::default(),
        }
    }

    /// Whether each site is down.
    fn sites(&mut self) -> impl Fn(u32) -> bool {
        let (slots, spins) = (&self.system.stripes().graph.slots[..], Slots(&mut self.words[WORDS..]));
        move |site| spins.is_down(slots[site as usize] as usize)
    }
}

/// In each lane, the spin that would satisfy the bond to this rank's neighbour.
#[inline(always)]
fn favoured<S: Simd>(simd: S, words: &[u64], rank: &Rank) -> Bits<S> {
    let mut others = filled(simd, false);
    for stretch in &rank.stretches {
        let (near, shift) = (&words[stretch.first / 64..][..=WORDS], (stretch.first % 64) as u32);
        let (low, high) = (u64x4::from_slice(simd, &near[..WORDS]), u64x4::from_slice(simd, &near[1..]));
        others |= ((low >> shift) | ((high << 1) << (63 - shift))) & stretch.lanes.load(simd);
    }
    others ^ rank.opposed.load(simd)
}

impl Bundle for Striped {
    fn set_temperatures(&mut self, temperatures: &[f64]) {
        self.flip_tables = FlipTables::new(vec![(Word([u64::MAX; WORDS]), temperatures[0])]);
        self.strengths = Strengths::new::<Ising, 1>(&self.system, temperatures[0]);
    }

    fn load(&mut self, configurations: &[Option<&[u8]>]) {
        let Some(spins) = configurations[0] else {
            return self.words.fill_with(|| self.rng.word());
        };
        self.words.fill(0);
        for (&slot, &spin) in self.system.stripes().graph.slots.iter().zip(spins) {
            self.words[WORDS + slot as usize / 64] |= u64::from(spin >> 7) << (slot % 64);
        }
    }

    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool) {
        let row: &mut [i8] = bytemuck::cast_slice_mut(rows[0]);
        let is_down = self.sites();
        row.iter_mut().zip(0..).for_each(|(spin, site)| *spin = 1 - 2 * i8::from(is_down(site)));
        drop(is_down);
        if randomise {
            Ising.randomise(row, &mut self.rng);
        }
    }

    fn advance(&mut self, update: Update, count: usize, meter: &mut Meter) -> Result<()> {
        let (stripes, words) = (self.system.stripes(), &mut self.words[..]);
        if update.is_cluster() {
            let (chain, rng, workspace) = (Slots(&mut words[WORDS..]), &mut self.rng, &mut self.workspace);
            let grower = Grower {
                spins: Ising,
                chain,
                graph: &stripes.graph,
                strengths: self.strengths,
                rng,
                workspace,
            };
            return grower.advance(update, count, meter).map(drop);
        }
        let table = self.flip_tables.get(update, &self.system);
        let mut sweeps = Sweeps { count, shuffle: None, cost: stripes.cost / stripes.groups.len(), meter };
        vectorised!(simd => {
            sweeps.run(stripes.groups.len(), #[inline(always)] |index| {
                let (group, place) = (&stripes.groups[index], (index + 1) * WORDS..(index + 2) * WORDS);
                let (own, mut unlike) = (u64x4::from_slice(simd, &words[place.clone()]), Unlike::new(simd));
                for rank in &group.ranks {
                    unlike.add(own ^ favoured(simd, words, rank));
                }
                let flips = table.flips(own, unlike, group.ranks.len(), &mut self.streams) & group.used.load(simd);
                (own ^ flips).store_slice(&mut words[place]);
            })
        })
    }
}

impl Sums for Striped {
    fn pair_sums(&mut self, pairs: &[[u32; 2]], weights: Option<&[f64]>, _current: bool) -> Vec<f64> {
        let is_down = self.sites();
        let opposed = |pair: usize| weights.is_some_and(|weights| weights[pair] < 0.0);
        let unlike = pairs
            .iter()
            .enumerate()
            .filter(|&(pair, &[a, b])| is_down(a) ^ is_down(b) ^ opposed(pair))
            .count();
        vec![pairs.len() as f64 - 2.0 * unlike as f64]
    }

    fn bond_sums(&mut self, system: &System) -> Vec<f64> {
        // Each broken bond is met from both ends.
        let ends = vectorised!(simd => {
            let mut ends = filled(simd, false);
            for (group, own) in system.stripes().groups.iter().zip(self.words[WORDS..].chunks_exact(WORDS)) {
                for rank in &group.ranks {
                    let broken = u64x4::from_slice(simd, own) ^ favoured(simd, &self.words, rank);
                    ends += (broken & group.used.load(simd)).count_ones();
                }
            }
            ends.reduce_sum()
        });
        vec![system.lattice().edges().len() as f64 - ends as f64]
    }

    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>> {
        if sites.len() == self.system.sites() {
            let used = self.system.stripes().groups.iter().flat_map(|group| group.used.0);
            let down: u32 =
                used.zip(&self.words[WORDS..]).map(|(used, word)| (used & word).count_ones()).sum();
            return vec![vec![sites.len() as f64 - 2.0 * f64::from(down)]];
        }
        let is_down = self.sites();
        vec![vec![sites.len() as f64 - 2.0 * sites.iter().filter(|&&site| is_down(site)).count() as f64]]
    }
}

//! One chain of two-state spins, one bit for each site, sorted so that 256 sites move at once. A set bit is a down spin.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, SimdBase, SimdInt, u64x4};

use super::Bundle;
use crate::lanes::bits::{BIT_LANES, Bits, filled};
use crate::lanes::coins::Temperatures;
use crate::lanes::random::{Rng, Streams};
use crate::lanes::{Seed, vectorised};
use crate::lattice::stripes::Rank;
use crate::meter::Meter;
use crate::models::{Ising, Spins};
use crate::observables::Sums;
use crate::updates::Traversal;
use crate::updates::bitwise::{MoveTables, with_shape};
use crate::updates::cluster::{Chain, FREE, Grower, Strengths, Workspace};
use crate::updates::sweep::{Order, Sweeps};
use crate::{Result, System, Term, Update};

/// Words in a vector. One vector of padding comes before the spins, and more than one after.
const WORDS: usize = BIT_LANES / 64;

pub struct Striped {
    system: Arc<System>,
    words: Vec<u64>,
    saved: Vec<u64>,
    tables: MoveTables,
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

    #[inline(always)]
    fn free_only(&self, [spin]: [f32; 1], marks: &mut [u8]) {
        const ONES: u64 = u64::from_le_bytes([FREE; 8]);
        let reversal = if spin < 0.0 { 0 } else { u8::MAX };
        for (eight, byte) in marks.as_chunks_mut().0.iter_mut().zip(bytemuck::cast_slice::<_, u8>(self.0)) {
            // Each byte keeps one bit, and the addition carries that to its top.
            let spread = (((u64::from(byte ^ reversal) * ONES) & 0x8040_2010_0804_0201) + 0x7f * ONES) >> 7;
            *eight = (u64::from_le_bytes(*eight) & !ONES | spread & ONES).to_le_bytes();
        }
    }
}

impl Striped {
    pub fn new(system: &Arc<System>, seed: Seed) -> Self {
        Self {
            system: Arc::clone(system),
            words: vec![0; (system.stripes().vectors + 3) * WORDS],
            saved: vec![],
            tables: MoveTables::default(),
            strengths: Strengths::default(),
            streams: Streams::new(seed.child(0)),
            rng: Rng::new(seed.child(1)),
            workspace: Workspace::default(),
        }
    }

    fn sweep(&mut self, update: Update, count: usize, meter: &mut Meter) -> Result<()> {
        let (stripes, words) = (self.system.stripes(), &mut self.words[..]);
        let table = self.tables.get::<Ising, 1>(update, &self.system);
        let order =
            Order::new(update.traversal(), &mut self.rng, || unreachable!("stripes take a fixed order"));
        let mut sweeps = Sweeps { count, order, cost: stripes.cost / stripes.groups.len(), meter };
        let mut last = None;
        vectorised!(simd => sweeps.run(stripes.groups.len(), #[inline(always)] |index, _| {
            let (vector, group) = (stripes.groups[index].0, &*stripes.groups[index].1);
            let place = place_of(vector);
            let (own, shape) = (u64x4::from_slice(simd, &words[place.clone()]), &table.shapes[group.kind][..]);
            let moves = &mut table.kinds[group.kind];
            // The colours of a tiny lattice lie in different lanes of one vector, so they can share a toss.
            if last.replace((index + 1, vector, group.kind)) == Some((index, vector, group.kind)) {
                moves.coins.repeat();
            }
            let flips = with_shape!(shape, true, shape => moves.accepted::<_, Ising, 1>(
                shape,
                ([own], [!own]),
                #[inline(always)]
                |entry| ([fetch(simd, words, vector, &group.ranks[entry])], filled(simd, false)),
                &mut self.streams,
            ));
            (own ^ (flips & group.used.load(simd))).store_slice(&mut words[place]);
        }))
    }

    fn sum_of<'a>(&mut self, products: impl Iterator<Item = &'a [u32]>) -> Vec<f64> {
        let is_down = self.sites();
        let sign =
            |sites: &[u32]| 1 - 2 * i64::from(sites.iter().fold(false, |odd, &site| odd ^ is_down(site)));
        vec![products.map(sign).sum::<i64>() as f64]
    }

    /// Whether each site is down.
    fn sites(&mut self) -> impl Fn(u32) -> bool {
        let (slots, spins) = (&self.system.stripes().slots[..], Slots(&mut self.words[WORDS..]));
        move |site| spins.is_down(slots[site as usize] as usize)
    }
}

/// The words that hold its spins.
#[inline(always)]
fn place_of(vector: usize) -> Range<usize> {
    (vector + 1) * WORDS..(vector + 2) * WORDS
}

/// In each lane, the spin of this rank, reversed where its product is negated.
#[inline(always)]
fn fetch<S: Simd>(simd: S, words: &[u64], vector: usize, rank: &Rank) -> Bits<S> {
    let mut others = filled(simd, false);
    for stretch in &rank.stretches {
        let first = ((vector + 1) * BIT_LANES).wrapping_add_signed(stretch.offset);
        let (near, shift) = (&words[first / 64..first / 64 + WORDS + 1], (first % 64) as u32);
        let (low, high) = (u64x4::from_slice(simd, &near[..WORDS]), u64x4::from_slice(simd, &near[1..]));
        others |= ((low >> shift) | ((high << 1) << (63 - shift))) & stretch.lanes.load(simd);
    }
    others ^ rank.negated.load(simd)
}

impl Bundle for Striped {
    fn set_temperatures(&mut self, temperatures: &[f64]) {
        self.tables = MoveTables::new(Temperatures::new(&[temperatures[0]; BIT_LANES]));
        self.strengths = Strengths::new::<Ising, 1>(&self.system, temperatures[0]);
    }

    fn load(&mut self, configurations: &[Option<&[u8]>]) {
        let Some(spins) = configurations[0] else {
            return self.words.fill_with(|| self.rng.word());
        };
        self.words.fill(0);
        for (&slot, &spin) in self.system.stripes().slots.iter().zip(spins) {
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
        match update.traversal() {
            Traversal::Forwards | Traversal::ThereAndBack | Traversal::Random => {
                self.sweep(update, count, meter)
            }
            Traversal::OneCluster | Traversal::AllClusters => {
                let (chain, graph) = (Slots(&mut self.words[WORDS..]), self.system.striped_graph());
                let (rng, workspace) = (&mut self.rng, &mut self.workspace);
                Grower { spins: Ising, chain, graph, strengths: self.strengths, rng, workspace }
                    .advance(update, count, meter)
                    .map(drop)
            }
        }
    }

    fn save(&mut self) {
        self.saved.clone_from(&self.words);
    }

    fn restore(&mut self, rejected: &[bool]) {
        if rejected[0] {
            self.words.clone_from(&self.saved);
        }
    }
}

impl Sums for Striped {
    fn pair_sums(&mut self, pairs: &[[u32; 2]], _weights: Option<&[f64]>, _current: bool) -> Vec<f64> {
        self.sum_of(pairs.iter().map(|pair| &pair[..]))
    }

    fn product_sums(&mut self, term: &Term) -> Vec<f64> {
        self.sum_of(term.sites.chunks(term.powers.len()))
    }

    fn energies(&mut self) -> Vec<f64> {
        let (stripes, kinds) = (self.system.stripes(), &self.system.stencils().kinds);
        // For each shell of each kind, the sum of its products.
        let mut sums: Vec<_> = kinds.iter().map(|shells| vec![0i64; shells.len()]).collect();
        vectorised!(simd => for &(vector, ref group) in &stripes.groups {
            let (used, mut ranks) = (group.used.load(simd), group.ranks.iter());
            for (shell, sum) in kinds[group.kind].iter().zip(&mut sums[group.kind]) {
                let mut broken = filled(simd, false);
                for _ in 0..shell.count {
                    let mut product = u64x4::from_slice(simd, &self.words[place_of(vector)]);
                    for rank in ranks.by_ref().take(shell.others) {
                        product ^= fetch(simd, &self.words, vector, rank);
                    }
                    broken += (product & used).count_ones();
                }
                *sum += (used.count_ones() * shell.count as u64 - broken * 2).reduce_sum() as i64;
            }
        });
        // A product is met from each of its sites.
        let shells = kinds.iter().flatten().zip(sums.into_iter().flatten());
        let total: f64 =
            shells.map(|(shell, sum)| shell.coupling * sum as f64 / (shell.others + 1) as f64).sum();
        vec![-total * self.system.energy_unit()]
    }

    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>> {
        if sites.len() == self.system.sites() {
            let groups = self.system.stripes().groups.iter();
            let words =
                groups.flat_map(|(vector, group)| group.used.0.iter().zip(&self.words[place_of(*vector)]));
            let down: u32 = words.map(|(used, word)| (used & word).count_ones()).sum();
            return vec![vec![sites.len() as f64 - 2.0 * f64::from(down)]];
        }
        vec![self.sum_of(sites.chunks(1))]
    }
}

//! Up to 256 Ising chains, one bit each. A set bit is a down spin.

use std::sync::Arc;

use fearless_simd::SimdBase;

use super::Bundle;
use crate::lanes::bits::{BIT_LANES, Bits, Word, count_lanes, filled};
use crate::lanes::coins::Streams;
use crate::lanes::random::{Generator, Rng, Stream};
use crate::lanes::{Seed, vectorised};
use crate::meter::Meter;
use crate::models::{Ising, Spins};
use crate::observables::Sums;
use crate::updates::bitwise::{BondTable, FlipTables};
use crate::updates::cluster::{Chain, Grower, Strengths, Workspace};
use crate::updates::flood::Forecast;
use crate::updates::sweep::Sweeps;
use crate::{Result, System, Update};

/// Sites that are transposed at a time, between a row for each site and a row for each chain.
const TILE: usize = 256;
/// Nanoseconds, roughly, for an attempt at one site of all chains.
pub const ATTEMPT_COST: usize = 18;

pub struct Packed {
    system: Arc<System>,
    spins: Vec<Word>,
    strengths: Vec<Strengths>,
    flip_tables: FlipTables,
    bond_table: Option<BondTable>,
    streams: Streams,
    rng: Rng,
    workspace: Workspace,
    forecast: Forecast,
}

struct Lane<'a>(&'a mut [Word], usize);

impl Chain<1> for Lane<'_> {
    const STRIDED: bool = true;

    #[inline(always)]
    fn first_slots(&mut self, count: usize) -> impl Chain<1> {
        Lane(&mut self.0[..count], self.1)
    }

    #[inline(always)]
    fn spin(&self, slot: usize) -> [f32; 1] {
        // The lane's bit becomes the sign of a one.
        let bit = (self.0[slot].0[self.1 / 64 % 4] >> (self.1 % 64)) as u32;
        [f32::from_bits(1f32.to_bits() | bit << 31)]
    }

    #[inline(always)]
    fn set_spin(&mut self, slot: usize, [spin]: [f32; 1]) {
        self.0[slot].set(self.1, spin < 0.0);
    }
}

impl Packed {
    pub fn new(system: &Arc<System>, seed: Seed) -> Self {
        Self {
            system: Arc::clone(system),
            spins: vec![Word::default(); system.sites()],
            strengths: vec![],
            flip_tables: FlipTables::default(),
            bond_table: None,
            streams: [0, 2].map(|index| Stream::new(seed.child(index))),
            rng: Rng::new(seed.child(1)),
            workspace: Workspace::default(),
            forecast: Forecast::default(),
        }
    }

    fn sweep(&mut self, update: Update, count: usize, meter: &mut Meter) -> Result<()> {
        let table = self.flip_tables.get(update, &self.system);
        let links = self.system.graph().links();
        let shuffle = (update == Update::RandomMetropolis).then_some((&mut self.rng, links));
        let mut sweeps = Sweeps { count, shuffle, cost: ATTEMPT_COST, meter };
        vectorised!(simd => table.sweep(simd, links, &mut self.spins, &mut sweeps, &mut self.streams))
    }

    /// Makes at least one and at most `most` steps of a cluster update, and returns how many.
    fn cluster_steps(&mut self, update: Update, most: usize, meter: &mut Meter) -> Result<usize> {
        let (system, chains) = (&*self.system, self.strengths.len());
        if update == Update::Wolff && self.forecast.favours_flood(system.sites()) {
            let table =
                self.bond_table.get_or_insert_with(|| BondTable::new(system, &self.flip_tables.temperatures));
            let (size, passes) = vectorised!(simd => {
                table.flip_clusters(simd, system, &mut self.spins, (chains, &mut self.rng), &mut self.streams, meter)
            })?;
            self.forecast.learn(system.sites(), chains, size, Some(passes));
            return Ok(1);
        }
        let (mut size, steps) = (0, self.forecast.queued_steps(chains).min(most));
        for (lane, &strengths) in self.strengths.iter().enumerate() {
            let (chain, rng, workspace) = (Lane(&mut self.spins, lane), &mut self.rng, &mut self.workspace);
            size += Grower { spins: Ising, chain, graph: system.graph(), strengths, rng, workspace }
                .advance(update, steps, meter)?;
        }
        if update == Update::Wolff {
            self.forecast.learn(system.sites(), chains, size / steps, None);
        }
        Ok(steps)
    }
}

/// From how many of `terms` signs are minus, to their sum.
fn signed_sums(minus: [u32; BIT_LANES], terms: usize) -> Vec<f64> {
    minus.iter().map(|&minus| terms as f64 - 2.0 * f64::from(minus as i32)).collect()
}

impl Bundle for Packed {
    fn set_temperatures(&mut self, temperatures: &[f64]) {
        let (mut groups, mut strengths) = (Vec::<(Word, f64)>::new(), vec![]);
        self.strengths.clear();
        for (lane, &temperature) in temperatures.iter().enumerate() {
            let group = groups.iter().rposition(|group| group.1 == temperature).unwrap_or_else(|| {
                groups.push((Word::default(), temperature));
                strengths.push(Strengths::new::<Ising, 1>(&self.system, temperature));
                groups.len() - 1
            });
            groups[group].0.set(lane, true);
            self.strengths.push(strengths[group]);
        }
        self.flip_tables = FlipTables::new(groups);
        self.bond_table = None;
    }

    fn load(&mut self, configurations: &[Option<&[u8]>]) {
        let mut hot = Word::default();
        configurations.iter().enumerate().for_each(|(lane, given)| hot.set(lane, given.is_none()));
        vectorised!(simd => self.streams[0].lend(simd, #[inline(always)] |generator: &mut Generator<Bits<_>>| {
            for (tile, words) in self.spins.chunks_mut(TILE).enumerate() {
                for word in words.iter_mut() {
                    *word = Word((generator.bits() & hot.load(simd)).to_array());
                }
                for (byte, eight) in configurations.chunks(8).enumerate() {
                    let mut column = [0u8; TILE];
                    for (bit, given) in eight.iter().enumerate() {
                        for (bits, &spin) in column.iter_mut().zip(given.map_or(&[][..], |row| &row[tile * TILE..])) {
                            *bits |= if spin > 127 { 1 << bit } else { 0 };
                        }
                    }
                    for (word, bits) in words.iter_mut().zip(column) {
                        word.0[byte / 8 % 4] |= u64::from(bits) << (byte % 8 * 8);
                    }
                }
            }
        }));
    }

    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool) {
        vectorised!(_simd => {
            for (tile, words) in self.spins.chunks(TILE).enumerate() {
                for (byte, eight) in rows.chunks_mut(8).enumerate() {
                    let mut column = [0u8; TILE];
                    for (bits, word) in column.iter_mut().zip(words) {
                        *bits = (word.0[byte / 8 % 4] >> (byte % 8 * 8)) as u8;
                    }
                    for (bit, row) in eight.iter_mut().enumerate() {
                        for (spin, bits) in row.get_mut(tile * TILE..).unwrap_or_default().iter_mut().zip(&column) {
                            *spin = if bits & (1 << bit) == 0 { 1 } else { u8::MAX };
                        }
                    }
                }
            }
            if randomise {
                for row in rows {
                    Ising.randomise(bytemuck::cast_slice_mut(row), &mut self.rng);
                }
            }
        });
    }

    fn advance(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<()> {
        if !update.is_cluster() {
            return self.sweep(update, steps, meter);
        }
        let mut done = 0;
        while done < steps {
            done += self.cluster_steps(update, steps - done, meter)?;
        }
        Ok(())
    }
}

impl Sums for Packed {
    fn pair_sums(&mut self, pairs: &[[u32; 2]], weights: Option<&[f64]>, _current: bool) -> Vec<f64> {
        let unlike = vectorised!(simd => count_lanes(simd, pairs.len(), #[inline(always)] |pair| {
            let [a, b] = pairs[pair];
            let negative = filled(simd, weights.is_some_and(|weights| weights[pair] < 0.0));
            self.spins[a as usize].load(simd) ^ self.spins[b as usize].load(simd) ^ negative
        }));
        signed_sums(unlike, pairs.len())
    }

    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>> {
        let down = vectorised!(simd => count_lanes(simd, sites.len(), #[inline(always)] |index| {
            self.spins[sites[index] as usize].load(simd)
        }));
        vec![signed_sums(down, sites.len())]
    }
}

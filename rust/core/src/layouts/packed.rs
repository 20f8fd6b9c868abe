//! Up to 256 chains, as `P` planes of bits with one bit for each chain.

use std::sync::Arc;

use fearless_simd::SimdBase;

use super::Bundle;
use crate::lanes::bits::{BIT_LANES, Word, count_lanes, filled, select};
use crate::lanes::coins::Temperatures;
use crate::lanes::random::{Rng, Streams};
use crate::lanes::{Seed, each, vectorised};
use crate::lattice::flood::FloodCost;
use crate::meter::Meter;
use crate::models::bits::{BitSpins, differ, everywhere, planes, up_to};
use crate::observables::Sums;
use crate::observables::sums::accumulate;
use crate::updates::Traversal;
use crate::updates::bit_clusters::BondTable;
use crate::updates::bitwise::{BitChains, MoveTables, load};
use crate::updates::cluster::{Chain, Grower, Strengths, Workspace};
use crate::updates::flood::Forecast;
use crate::updates::sweep::{Order, Sweeps};
use crate::{Result, System, Term, Update};

/// Sites that are transposed at a time, between a row for each site and a row for each chain.
const TILE: usize = 256;

/// Nanoseconds, roughly, for an attempt at one site of all chains. It grows with the planes of a spin
/// and with the spins that a site sees.
pub fn attempt_cost(system: &System) -> usize {
    let factors =
        2 * system.lattice().edges().len() + system.terms.iter().map(|term| term.sites.len()).sum::<usize>();
    planes(system.model().states()) * (2 + 3 * factors.div_ceil(system.sites()))
}

pub struct Packed<M, const P: usize> {
    model: M,
    system: Arc<System>,
    spins: Vec<[Word; P]>,
    saved: Vec<[Word; P]>,
    tables: MoveTables,
    bond_table: Option<BondTable>,
    streams: Streams,
    rng: Rng,
    site_rng: Rng,
    workspace: Workspace,
    forecast: Forecast,
}

struct Lane<'a, M, const P: usize> {
    model: M,
    spins: &'a mut [[Word; P]],
    lane: usize,
}

impl<M: BitSpins<P>, const P: usize> Chain<1> for Lane<'_, M, P> {
    const STRIDED: bool = true;

    #[inline(always)]
    fn first_slots(&mut self, count: usize) -> impl Chain<1> {
        Lane { model: self.model, spins: &mut self.spins[..count], lane: self.lane }
    }

    #[inline(always)]
    fn spin(&self, slot: usize) -> [f32; 1] {
        let mut index = 0;
        for (plane, bits) in self.spins[slot].iter().enumerate() {
            index |= i32::from(bits.get(self.lane)) << plane;
        }
        self.model.state(index as f32)
    }

    #[inline(always)]
    fn set_spin(&mut self, slot: usize, spin: [f32; 1]) {
        let index = self.model.index(spin) as i32;
        for (plane, bits) in self.spins[slot].iter_mut().enumerate() {
            bits.set(self.lane, index >> plane & 1 == 1);
        }
    }
}

impl<M: BitSpins<P>, const P: usize> Packed<M, P> {
    pub fn new(model: M, system: &Arc<System>, seed: Seed) -> Self {
        Self {
            model,
            system: Arc::clone(system),
            spins: vec![[Word::default(); P]; system.sites()],
            saved: vec![],
            tables: MoveTables::default(),
            bond_table: None,
            streams: Streams::new(seed.child(0)),
            rng: Rng::new(seed.child(1)),
            site_rng: Rng::new(seed.child(3)),
            workspace: Workspace::default(),
            forecast: Forecast::default(),
        }
    }

    fn sweep(&mut self, update: Update, count: usize, meter: &mut Meter) -> Result<()> {
        let (system, table) = (&*self.system, self.tables.get::<M, P>(update, &self.system));
        let order = Order::new(update.traversal(), &mut self.site_rng, || system.graph().links());
        let mut sweeps = Sweeps { count, order, cost: attempt_cost(system), meter };
        let chains = BitChains {
            model: self.model,
            spins: &mut self.spins,
            streams: &mut self.streams,
            rng: &mut self.rng,
        };
        vectorised!(simd => table.sweep(simd, system.stencils(), chains, &mut sweeps))
    }

    /// Makes at least one and at most `most` steps of a cluster update, and returns how many.
    fn cluster_steps(&mut self, update: Update, most: usize, meter: &mut Meter) -> Result<usize> {
        let (system, temperatures) = (&*self.system, &self.tables.temperatures);
        let (lanes, is_wolff) = (temperatures.places.len(), update.traversal() == Traversal::OneCluster);
        if is_wolff && self.forecast.favours_flood(system.sites(), FloodCost::BITS) {
            let table = self.bond_table.get_or_insert_with(|| BondTable::new::<M, P>(system, temperatures));
            let chains = BitChains {
                model: self.model,
                spins: &mut self.spins,
                streams: &mut self.streams,
                rng: &mut self.rng,
            };
            let (size, passes) =
                vectorised!(simd => table.move_clusters(simd, system, (chains, lanes), meter))?;
            self.forecast.learn(system.sites(), lanes, size, Some(passes));
            return Ok(1);
        }
        let strengths: Vec<_> =
            temperatures.distinct.iter().map(|&t| Strengths::new::<M, 1>(system, t)).collect();
        let (mut size, steps) = (0, if is_wolff { self.forecast.queued_steps(lanes).min(most) } else { 1 });
        for (lane, &place) in temperatures.places.iter().enumerate() {
            let chain = Lane { model: self.model, spins: &mut self.spins, lane };
            let (rng, workspace, strengths) = (&mut self.rng, &mut self.workspace, strengths[place]);
            size += Grower { spins: self.model, chain, graph: system.graph(), strengths, rng, workspace }
                .advance(update, steps, meter)?;
        }
        if is_wolff {
            self.forecast.learn(system.sites(), lanes, size / steps, None);
        }
        Ok(steps)
    }
}

impl<M: BitSpins<P>, const P: usize> Bundle for Packed<M, P> {
    fn set_temperatures(&mut self, temperatures: &[f64]) {
        self.tables = MoveTables::new(Temperatures::new(temperatures));
        self.bond_table = None;
    }

    fn load(&mut self, configurations: &[Option<&[u8]>]) {
        let mut hot = Word::default();
        configurations.iter().enumerate().for_each(|(lane, given)| hot.set(lane, given.is_none()));
        vectorised!(simd => for (tile, spins) in self.spins.chunks_mut(TILE).enumerate() {
            spins.fill([Word::default(); P]);
            if hot != Word::default() {
                for spin in spins.iter_mut() {
                    let random = up_to::<_, P>(simd, self.model.states() - 1, &mut self.rng);
                    *spin = each(#[inline(always)] |plane| Word((random[plane] & hot.load(simd)).to_array()));
                }
            }
            // Eight chains make one byte of each word.
            for (byte, eight) in configurations.chunks(8).enumerate() {
                for plane in 0..P {
                    let mut column = [0u8; TILE];
                    for (bit, given) in eight.iter().enumerate() {
                        for (bits, &stored) in column.iter_mut().zip(given.map_or(&[][..], |row| &row[tile * TILE..])) {
                            *bits |= if M::index_of(stored) & (1 << plane) == 0 { 0 } else { 1 << bit };
                        }
                    }
                    for (spin, bits) in spins.iter_mut().zip(column) {
                        spin[plane].0[byte / 8 % 4] |= u64::from(bits) << (byte % 8 * 8);
                    }
                }
            }
        });
    }

    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool) {
        vectorised!(_simd => {
            for (tile, spins) in self.spins.chunks(TILE).enumerate() {
                for (byte, eight) in rows.chunks_mut(8).enumerate() {
                    let mut columns = [[0u8; TILE]; P];
                    for (plane, column) in columns.iter_mut().enumerate() {
                        for (bits, spin) in column.iter_mut().zip(spins) {
                            *bits = (spin[plane].0[byte / 8 % 4] >> (byte % 8 * 8)) as u8;
                        }
                    }
                    for (bit, row) in eight.iter_mut().enumerate() {
                        // A whole tile is made, since a loop of unknown length would end in scalar code.
                        let mut values = [0; TILE];
                        for (site, value) in values.iter_mut().enumerate() {
                            let digit = |plane: usize| if columns[plane][site] & (1 << bit) == 0 { 0 } else { 1 << plane };
                            *value = M::stored((0..P).map(digit).sum());
                        }
                        if let Some(part) = row.get_mut(tile * TILE..tile * TILE + spins.len()) {
                            part.copy_from_slice(&values[..spins.len()]);
                        }
                    }
                }
            }
            if randomise {
                for row in rows {
                    self.model.randomise(bytemuck::cast_slice_mut(row), &mut self.rng);
                }
            }
        });
    }

    fn advance(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<()> {
        match update.traversal() {
            Traversal::Forwards | Traversal::ThereAndBack | Traversal::Random => {
                self.sweep(update, steps, meter)
            }
            Traversal::OneCluster | Traversal::AllClusters => {
                let mut done = 0;
                while done < steps {
                    done += self.cluster_steps(update, steps - done, meter)?;
                }
                Ok(())
            }
        }
    }

    fn cluster_sites(&self) -> Option<f64> {
        Some(self.forecast.size)
    }

    fn save(&mut self) {
        self.saved.clone_from(&self.spins);
    }

    fn restore(&mut self, rejected: &[bool]) {
        let mut lanes = Word::default();
        rejected.iter().enumerate().for_each(|(lane, &rejected)| lanes.set(lane, rejected));
        vectorised!(simd => for (word, saved) in self.spins.as_flattened_mut().iter_mut().zip(self.saved.as_flattened()) {
            *word = Word(select(lanes.load(simd), saved.load(simd), word.load(simd)).to_array());
        });
    }
}

impl<M: BitSpins<P>, const P: usize> Packed<M, P> {
    /// The sum of `count` products with these `powers`. `product` gives the sites of each, and whether it is negated.
    #[inline(always)]
    fn sum_of<'a>(
        &self,
        count: usize,
        powers: &[u8],
        product: impl Fn(usize) -> (&'a [u32], bool),
    ) -> Vec<f64> {
        let mut sums = vec![count as f64; BIT_LANES];
        for &(is_vacant, value) in &[(false, M::BROKEN), (true, 0.0)][..=usize::from(M::HAS_VACANCIES)] {
            let counts = vectorised!(simd => count_lanes(simd, count, #[inline(always)] |index| {
                let ((sites, negated), mut joined) = (product(index), everywhere(simd, 0));
                for (&site, &power) in sites.iter().zip(powers) {
                    joined = M::times(joined, M::raised(load(simd, &self.spins[site as usize]), power));
                }
                let [broken, vacant] = M::outcome(joined);
                if M::HAS_VACANCIES && is_vacant { vacant } else { (broken ^ filled(simd, negated)) & !vacant }
            }));
            accumulate(&mut sums, value - 1.0, &counts.map(f64::from));
        }
        sums
    }
}

impl<M: BitSpins<P>, const P: usize> Sums for Packed<M, P> {
    /// Only twists have weights or currents, and bits are never planar.
    fn pair_sums(&mut self, pairs: &[[u32; 2]], _weights: Option<&[f64]>, _current: bool) -> Vec<f64> {
        self.sum_of(
            pairs.len(),
            &[1, 1],
            #[inline(always)]
            |index| (&pairs[index][..], false),
        )
    }

    fn product_sums(&mut self, term: &Term) -> Vec<f64> {
        if term.negated.is_empty() && term.powers == [1, 1] {
            return self.pair_sums(term.sites.as_chunks().0, None, false);
        }
        let mut sums = self.sum_of(
            term.count(),
            &term.powers,
            #[inline(always)]
            |index| (term.product(index), term.is_negated(index)),
        );
        // A negated product was counted as the opposite outcome, which for labels is 1 - δ and not -δ.
        let shift = 1.0 + M::BROKEN;
        if shift != 0.0 {
            let negated = term.negated.iter().filter(|&&negated| negated).count();
            sums.iter_mut().for_each(|sum| *sum -= shift * negated as f64);
        }
        sums
    }

    fn energies(&mut self) -> Vec<f64> {
        let mut energies = vec![0.0; BIT_LANES];
        for term in Arc::clone(&self.system).all_terms() {
            accumulate(&mut energies, -term.coupling, &self.product_sums(term));
        }
        energies
    }

    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>> {
        let model = self.model;
        let moment = |state: usize, component| {
            f64::from(model.moment(model.state(state as f32), component)) * model.moment_scale()
        };
        let mut sums: Vec<_> = (0..model.moments())
            .map(|component| vec![moment(0, component) * sites.len() as f64; BIT_LANES])
            .collect();
        for state in 1..model.states() {
            let counts = vectorised!(simd => count_lanes(simd, sites.len(), #[inline(always)] |index| {
                !differ(load(simd, &self.spins[sites[index] as usize]), everywhere(simd, state))
            }));
            for (component, sums) in sums.iter_mut().enumerate() {
                let gain = moment(state, component) - moment(0, component);
                if gain != 0.0 {
                    accumulate(sums, gain, &counts.map(f64::from));
                }
            }
        }
        sums
    }
}

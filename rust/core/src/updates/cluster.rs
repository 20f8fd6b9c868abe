//! Clusters grown from a queue, one chain at a time: Wolff (1989), Swendsen and Wang (1987).
//!
//! A bond joins two spins with chance `1 - e^(-cost/T)`, where the cost is the energy of moving
//! only one of them. The field is a bond to a fixed ghost spin: a cluster that it holds stays.

use fearless_simd::{Bytes, Simd, SimdBase, SimdMask, f32x4, u8x16, u32x4};

use crate::lanes::random::{Dice, Noise};
use crate::lanes::real::Real;
use crate::lanes::{each, vectorised};
use crate::lattice::Graph;
use crate::models::Spins;
use crate::run::driver::Meter;
use crate::{Result, System, Update};

/// Nanoseconds, roughly, for each site of a cluster, in a chain alone and in one lane of many.
pub const SITE_COST: [usize; 2] = [8, 13];

/// For each set of four flags, the byte shuffle that packs the flagged words to the front.
const PACKING: [[u8; 16]; 16] = {
    let mut table = [[0; 16]; 16];
    let mut at = 0;
    while at < 256 {
        let (flags, byte) = (at / 16usize, at % 16);
        if flags >> (byte / 4) & 1 == 1 {
            let earlier = (flags & ((1 << (byte / 4)) - 1)).count_ones() as usize;
            table[flags][4 * earlier + byte % 4] = byte as u8;
        }
        at += 1;
    }
    table
};

/// One chain of a block, however it is stored.
pub trait Chain<const D: usize> {
    /// Whether other chains lie between its spins.
    const STRIDED: bool;
    fn spin(&self, slot: usize) -> [f32; D];
    fn set_spin(&mut self, slot: usize, spin: [f32; D]);
}

/// The queue, and which slots are in no cluster yet. Between updates all are free.
#[derive(Default)]
pub struct Workspace {
    queue: Vec<u32>,
    free: Vec<bool>,
}

/// The couplings of a chain at its temperature.
#[derive(Clone, Copy, Default)]
pub struct Strengths {
    /// A bond holds if its cost at unit coupling, times this, exceeds a random number.
    coupling: f32,
    /// If all costs have one size, the random number is uniform, which is cheaper than exponential.
    uniform: bool,
    /// 2h/T.
    field: f32,
}

impl Strengths {
    pub fn new<M: Spins<D>, const D: usize>(system: &System, temperature: f64) -> Self {
        let beta = f64::from(system.beta(temperature)) / system.energy_unit();
        let (coupling, cost) = (system.coupling * beta, M::ONLY_COST.filter(|_| system.equal_strengths));
        let chance = |cost: f64| (-(-cost * coupling.abs()).exp_m1() / cost).copysign(coupling);
        Self { coupling: cost.map_or(coupling, chance) as f32, uniform: cost.is_some(), field: (2.0 * system.field * beta) as f32 }
    }
}

/// Grows and moves the clusters of one chain.
pub struct Grower<'a, M, C> {
    pub spins: M,
    pub chain: C,
    pub graph: &'a Graph,
    pub strengths: Strengths,
    pub dice: &'a mut Dice,
    pub workspace: &'a mut Workspace,
}

impl<M, C> Grower<'_, M, C> {
    /// Makes so many steps of a cluster update, and returns the number of sites in its clusters.
    pub fn advance<const D: usize>(self, update: Update, steps: usize, meter: &mut Meter) -> Result<usize>
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let (sites, mut total) = (self.graph.slots.len(), 0);
        // Spare entries, since four slots are written to the queue however many of them join.
        self.workspace.queue.resize(sites + 4, 0);
        self.workspace.free.resize(self.graph.neighbours.len(), true);
        vectorised!(simd => {
            let mut grower = self;
            for _ in 0..steps {
                let (mirror, wolff) = (grower.spins.mirror(grower.dice), update == Update::Wolff);
                let seeds = if wolff { &grower.graph.slots[grower.dice.below(sites)..][..1] } else { &grower.graph.slots };
                let mut size = 0;
                for &seed in seeds {
                    if grower.workspace.free[seed as usize] {
                        let motion = if wolff { (true, mirror) } else { grower.spins.cluster_move(mirror, grower.dice) };
                        size += grower.grow(simd, seed, mirror, motion);
                    }
                }
                let Workspace { queue, free } = &mut *grower.workspace;
                if size * 64 >= sites {
                    free.fill(true);
                } else {
                    queue[..size].iter().for_each(|&slot| free[slot as usize] = true);
                }
                total += size;
                meter.spend(SITE_COST[usize::from(C::STRIDED)] * (size + 3))?;
            }
            Ok(total)
        })
    }

    /// Grows the cluster of `seed`, reflects it in `image` if it `moves`, and returns its size.
    ///
    /// Whether a bond holds is a coin flip that no processor can predict, so nothing branches on it.
    #[inline(always)]
    fn grow<S: Simd, const D: usize>(&mut self, simd: S, seed: u32, mirror: [f32; D], (moves, image): (bool, [f32; D])) -> usize
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let (spins, chain, Strengths { coupling, uniform, field }) = (self.spins, &mut self.chain, self.strengths);
        let (queue, free) = (&mut self.workspace.queue[..], &mut self.workspace.free[..]);
        let (quads, weights) = (self.graph.quads().slots.rows(), self.graph.quads().weights.as_deref());
        (queue[0], free[seed as usize]) = (seed, false);
        let (mut head, mut tail, mut hold) = (0, 1, 0.0);
        while head < tail {
            let slot = queue[head] as usize;
            head += 1;
            let spin = chain.spin(slot);
            let own = spins.project(mirror, spin);
            for entry in quads.span(slot) {
                let others = quads.entries[entry];
                let costs = each(#[inline(always)] |k| spins.separation_cost(own, spins.project(mirror, chain.spin(others[k] as usize))));
                let mut costs = f32x4::load_array(simd, costs) * coupling;
                if let Some(weights) = weights {
                    costs *= f32x4::load_array_ref(simd, &weights[entry]);
                }
                let barriers = if uniform { self.dice.uniforms(4) } else { self.dice.exponentials(4) };
                let holds = f32x4::from_slice(simd, barriers).simd_lt(costs).to_bitmask() as usize;
                let mut joins = 0;
                for (k, &other) in others.iter().enumerate() {
                    let joined = free[other as usize] & (holds >> k & 1 == 1);
                    free[other as usize] ^= joined;
                    joins |= usize::from(joined) << k;
                }
                let packing = u8x16::load_array_ref(simd, &PACKING[joins]);
                let packed = u32x4::load_array(simd, others).to_bytes().swizzle_dyn_within_blocks(packing);
                u32x4::from_bytes(packed).store_slice(&mut queue[tail..tail + 4]);
                tail += joins.count_ones() as usize;
            }
            if field != 0.0 {
                hold += f64::from((field * spin[0]).max(0.0));
            }
            let reflected = spins.reflect(image, spin);
            chain.set_spin(slot, each(#[inline(always)] |c| Real::choose(moves, reflected[c], spin[c])));
        }
        if field != 0.0 && moves && hold > self.dice.exponential().into() {
            for &slot in &queue[..tail] {
                chain.set_spin(slot as usize, spins.reflect(image, chain.spin(slot as usize)));
            }
        }
        tail
    }
}

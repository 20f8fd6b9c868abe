//! Clusters grown from a queue, one chain at a time: Wolff (1989), Swendsen and Wang (1987).
//!
//! A bond joins two spins with chance `1 - e^(-cost/T)`, where the cost is the energy of moving
//! only one of them. The field is a bond to a fixed ghost spin: a cluster that it holds stays.

use crate::Result;
use crate::lanes::random::{Dice, Noise};
use crate::lattice::Graph;
use crate::models::Spins;
use crate::run::driver::Meter;

/// Nanoseconds, roughly, for each site of a cluster.
pub const SITE_COST: usize = 8;

/// One chain of a block, however it is stored.
pub trait Chain<const D: usize> {
    fn spin(&self, slot: usize) -> [f32; D];
    fn set_spin(&mut self, slot: usize, spin: [f32; D]);
}

/// The queue, and which slots are in no cluster yet. Between updates all are free.
#[derive(Default)]
pub struct Workspace {
    queue: Vec<u32>,
    free: Vec<bool>,
}

/// Grows and moves the clusters of one chain.
pub struct Grower<'a, M, C> {
    pub spins: M,
    pub chain: C,
    pub graph: &'a Graph,
    /// J/T and h/T.
    pub coupling: f32,
    pub field: f32,
    pub dice: &'a mut Dice,
    pub workspace: &'a mut Workspace,
}

impl<M, C> Grower<'_, M, C> {
    /// Moves one cluster, and returns its size.
    pub fn wolff<const D: usize>(&mut self, meter: &mut Meter) -> Result<usize>
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        self.prepare();
        let seed = self.graph.slots[self.dice.below(self.graph.slots.len())];
        let mirror = self.spins.mirror(self.dice);
        let size = self.grow(seed, mirror);
        self.reflect(size, true, mirror);
        let Workspace { queue, free } = &mut *self.workspace;
        queue[..size].iter().for_each(|&slot| free[slot as usize] = true);
        meter.spend(SITE_COST * (size + 3))?;
        Ok(size)
    }

    /// Gives every cluster its own random move.
    pub fn swendsen_wang<const D: usize>(&mut self, meter: &mut Meter) -> Result<()>
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        self.prepare();
        let mirror = self.spins.mirror(self.dice);
        for &seed in &self.graph.slots {
            if self.workspace.free[seed as usize] {
                let size = self.grow(seed, mirror);
                let (moves, mirror) = self.spins.cluster_move(mirror, self.dice);
                self.reflect(size, moves, mirror);
            }
        }
        self.workspace.free.fill(true);
        meter.spend(SITE_COST * self.graph.slots.len())
    }

    fn prepare(&mut self) {
        // One spare entry, since a slot is written to the queue before it is known to belong there.
        self.workspace.queue.resize(self.graph.slots.len() + 1, 0);
        self.workspace.free.resize(self.graph.neighbours.rows(), true);
    }

    /// Fills the queue with the cluster of `seed`, and returns its size.
    #[inline(always)]
    fn grow<const D: usize>(&mut self, seed: u32, mirror: [f32; D]) -> usize
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let (spins, chain, coupling) = (self.spins, &self.chain, self.coupling);
        let (queue, free) = (&mut self.workspace.queue[..], &mut self.workspace.free[..]);
        (queue[0], free[seed as usize]) = (seed, false);
        let (mut head, mut tail) = (0, 1);
        while head < tail {
            let slot = queue[head] as usize;
            head += 1;
            let own = spins.project(mirror, chain.spin(slot));
            let barriers = self.dice.exponentials(self.graph.neighbours.span(slot).len());
            let mut rank = 0;
            self.graph.visit(slot, #[inline(always)] |other, weight| {
                let cost = spins.separation_cost(own, spins.project(mirror, chain.spin(other)));
                // No branch: whether a bond holds is a coin flip that no processor can predict.
                let joins = free[other] & (cost * coupling * weight.unwrap_or(1.0) > barriers[rank]);
                free[other] ^= joins;
                queue[tail] = other as u32;
                tail += usize::from(joins);
                rank += 1;
            });
        }
        tail
    }

    /// Reflects the first `size` slots of the queue, if it `moves` and the field lets go.
    #[inline(always)]
    fn reflect<const D: usize>(&mut self, size: usize, mut moves: bool, mirror: [f32; D])
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let cluster = &self.workspace.queue[..size];
        if self.field != 0.0 {
            let hold = |&slot: &u32| (2.0 * self.field * self.chain.spin(slot as usize)[0]).max(0.0);
            moves &= cluster.iter().map(hold).sum::<f32>() <= self.dice.exponential();
        }
        // Again no branch: most Swendsen–Wang clusters are single sites.
        for &slot in cluster {
            let spin = self.chain.spin(slot as usize);
            let images = [spin, self.spins.reflect(mirror, spin)];
            self.chain.set_spin(slot as usize, images[usize::from(moves)]);
        }
    }
}

//! What the cluster updates of one chain at a time share.
//!
//! A bond joins two spins with chance `1 - e^(-cost/T)`, where the cost is the energy of moving
//! only one of them. The field is a bond to a fixed ghost spin: a cluster that it holds stays.

use super::{MAX_ACCEPTANCE, Traversal};
use crate::lanes::planes::Planes;
use crate::lanes::random::Rng;
use crate::lattice::Graph;
use crate::meter::Meter;
use crate::models::Spins;
use crate::{Result, System, Update};

/// Nanoseconds, roughly, for each site of a cluster, in a chain alone and in one lane of many.
pub const SITE_COST: [usize; 2] = [8, 13];

/// The bit of a slot's mark that is set while it may still join the cluster.
pub const FREE: u8 = 1;

/// The chance that a Wolff step is skipped.
///
/// When it is very hot, every step flips exactly one spin, which fixes the parity of the state. The
/// chance falls as the square of the chance of such a step, so it plays no part near any transition.
pub fn skip_chance(system: &System, temperature: f64) -> f64 {
    let beta = f64::from(system.beta(temperature)) / system.energy_unit();
    (1.0 - MAX_ACCEPTANCE) * (-4.0 * system.stiffness() * beta).exp()
}

/// One chain of a bundle, however it is stored.
pub trait Chain<const D: usize> {
    /// Whether other chains lie between its spins.
    const STRIDED: bool;
    /// The same chain by value, cut to a length that the compiler can check indices against once.
    fn first_slots(&mut self, count: usize) -> impl Chain<D>;
    fn spin(&self, slot: usize) -> [f32; D];
    fn set_spin(&mut self, slot: usize, spin: [f32; D]);

    /// Sets [`FREE`] in the marks of the slots that hold this spin, and clears it in all others.
    #[inline(always)]
    fn free_only(&self, spin: [f32; D], marks: &mut [u8]) {
        for (slot, mark) in marks.iter_mut().enumerate() {
            *mark = *mark & !FREE | u8::from(self.spin(slot) == spin);
        }
    }
}

impl<'a, const D: usize> Planes<'a, D> {
    /// One of `WIDTH` chains.
    #[inline(always)]
    pub fn lane<const WIDTH: usize>(self, lane: usize) -> Lane<'a, D, WIDTH> {
        Lane(Planes(self.0.map(|plane| &mut plane[lane..])))
    }
}

pub struct Lane<'a, const D: usize, const WIDTH: usize>(Planes<'a, D>);

impl<const D: usize, const WIDTH: usize> Chain<D> for Lane<'_, D, WIDTH> {
    const STRIDED: bool = WIDTH > 1;

    #[inline(always)]
    fn first_slots(&mut self, count: usize) -> impl Chain<D> {
        Lane::<D, WIDTH>(Planes(self.0.0.each_mut().map(|plane| &mut plane[..count * WIDTH])))
    }

    #[inline(always)]
    fn spin(&self, slot: usize) -> [f32; D] {
        self.0.get(0.0, slot * WIDTH)
    }

    #[inline(always)]
    fn set_spin(&mut self, slot: usize, spin: [f32; D]) {
        self.0.set(slot * WIDTH, spin);
    }
}

/// Memory that cluster updates reuse.
#[derive(Default)]
pub struct Workspace {
    /// Wolff's queue, or the parents of Swendsen–Wang.
    pub(super) list: Vec<u32>,
    /// A byte for each slot, so that a large lattice stays in the cache. Above [`FREE`], it holds the
    /// number of the slot's pattern of neighbours.
    pub(super) marks: Vec<u8>,
    /// Whether every slot is free.
    pub(super) is_clean: bool,
    /// A running mean of the sizes of the clusters.
    pub(super) usual_size: usize,
}

/// The couplings of a chain at its temperature.
#[derive(Clone, Copy, Default)]
pub struct Strengths {
    /// A bond holds if its cost at unit coupling, times this, exceeds a random number.
    pub(super) coupling: f32,
    /// If all costs have one size, the random number is uniform, which is cheaper than exponential.
    pub(super) uniform: bool,
    /// 2h/T.
    pub(super) field: f32,
    /// See [`skip_chance`].
    pub(super) skip: f32,
}

impl Strengths {
    pub fn new<M: Spins<D>, const D: usize>(system: &System, temperature: f64) -> Self {
        let beta = f64::from(system.beta(temperature)) / system.energy_unit();
        let (coupling, cost) = (
            system.coupling * beta,
            M::ONLY_COST.filter(|_| system.strengths.as_ref().is_some_and(|all| all.len() == 1)),
        );
        let chance = |cost: f64| (-(-cost * coupling.abs()).exp_m1() / cost).copysign(coupling);
        Self {
            coupling: cost.map_or(coupling, chance) as f32,
            uniform: cost.is_some(),
            field: (2.0 * system.field * beta) as f32,
            skip: skip_chance(system, temperature) as f32,
        }
    }
}

/// Grows and moves the clusters of one chain.
pub struct Grower<'a, M, C> {
    pub spins: M,
    pub chain: C,
    pub graph: &'a Graph,
    pub strengths: Strengths,
    pub rng: &'a mut Rng,
    pub workspace: &'a mut Workspace,
}

impl<M, C> Grower<'_, M, C> {
    /// Makes so many steps of a cluster update, and returns the number of sites in its clusters.
    pub fn advance<const D: usize>(self, update: Update, steps: usize, meter: &mut Meter) -> Result<usize>
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        match update.traversal() {
            Traversal::OneCluster => self.wolff(steps, meter),
            Traversal::AllClusters => self.swendsen_wang(steps, meter),
            Traversal::Forwards | Traversal::ThereAndBack | Traversal::Random => {
                unreachable!("a local update grows no cluster")
            }
        }
    }
}

//! One loop that applies any single-spin rule, with lanes across chains or across sites.

use super::Traversal;
use crate::Result;
use crate::lanes::planes::Planes;
use crate::lanes::random::{Lanewise, Noise, Rng};
use crate::lanes::real::Float;
use crate::lanes::{LANES, each};
use crate::lattice::colouring::{Colouring, Source};
use crate::lattice::{Links, Shell};
use crate::meter::Meter;
use crate::models::{Spins, Surroundings};

/// Energy differences below this, in the system's energy unit, are rounding errors of zero.
pub const TIE: f32 = 1e-5;

/// The couplings, and each lane's temperature, in the system's energy unit.
#[derive(Clone, Copy)]
pub struct Conditions<R> {
    pub coupling: R,
    pub field: R,
    /// The coupling of the square of every spin.
    pub square: R,
    pub temperature: R,
    /// Finite, also at zero temperature.
    pub beta: R,
    /// The size of a proposal for a continuous spin.
    pub width: R,
}

/// The states of a discrete spin, with room for a number for each.
pub struct Candidates<'a, R, const D: usize> {
    pub states: &'a [[f32; D]],
    pub weights: Vec<R>,
}

/// Gives one spin its next value.
pub trait Rule: Copy {
    /// Whether each attempt draws a proposal, and an exponential number to test it with.
    const TESTS_PROPOSALS: bool = false;

    fn apply<R: Float, M: Spins<D>, const D: usize>(
        self,
        spins: M,
        spin: [R; D],
        around: &impl Surroundings<R, D>,
        conditions: &Conditions<R>,
        candidates: &mut Candidates<R, D>,
        noise: &mut impl Noise<R>,
    ) -> [R; D];
}

/// Finds the neighbours of each vector of spins.
pub trait Neighbourhood {
    fn vectors(&self) -> usize;
    fn read<R: Float, const D: usize>(
        &self,
        planes: &Planes<D>,
        like: R,
        vector: usize,
        visit: impl FnMut([R; D], Option<R>),
    );
    /// As [`Surroundings::products`].
    fn products<R: Float, const D: usize>(
        &self,
        planes: &Planes<D>,
        like: R,
        vector: usize,
        visit: impl FnMut(u8, R),
    );
}

/// Sums the products of each shell. `factor` gives the spin at each entry of the stencil.
#[inline(always)]
fn sum_shells<R: Float>(
    shells: &[Shell],
    like: R,
    factor: impl Fn(usize) -> R,
    mut visit: impl FnMut(u8, R),
) {
    let mut entry = 0;
    for shell in shells {
        let mut sum = like.splat(0.0);
        for _ in 0..shell.count {
            let mut product = like.splat(1.0);
            for _ in 0..shell.others {
                product = product * factor(entry);
                entry += 1;
            }
            sum = sum + product;
        }
        visit(shell.power, sum * shell.coupling as f32);
    }
}

impl Neighbourhood for Links<'_> {
    #[inline(always)]
    fn vectors(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    fn read<R: Float, const D: usize>(
        &self,
        planes: &Planes<D>,
        like: R,
        slot: usize,
        mut visit: impl FnMut([R; D], Option<R>),
    ) {
        self.visit(
            slot,
            #[inline(always)]
            |other, weight| {
                visit(
                    planes.get(like, other),
                    weight.map(
                        #[inline(always)]
                        |weight| like.splat(weight),
                    ),
                );
            },
        );
    }

    #[inline(always)]
    fn products<R: Float, const D: usize>(
        &self,
        planes: &Planes<D>,
        like: R,
        slot: usize,
        visit: impl FnMut(u8, R),
    ) {
        if let Some(stencils) = self.products {
            let (shells, others) =
                (&stencils.kinds[stencils.kind_of[slot] as usize], stencils.others.rows().row(slot));
            sum_shells(
                shells,
                like,
                #[inline(always)]
                |entry| planes.get(like, others[entry] as usize)[0],
                visit,
            );
        }
    }
}

impl Colouring {
    #[inline(always)]
    fn fetch<R: Float, const D: usize>(&self, planes: &Planes<D>, like: R, source: Source) -> [R; D] {
        match source {
            Source::Run(first) => planes.get_from(like, first as usize),
            Source::TwoRuns([first, second], index) => {
                let reads_first =
                    like.read(bytemuck::cast_slice(&self.scattered[index as usize])).equals(like.splat(0.0));
                let (first, second) =
                    (planes.get_from(like, first as usize), planes.get_from(like, second as usize));
                each(
                    #[inline(always)]
                    |c| R::select(reads_first, first[c], second[c]),
                )
            }
            Source::Scattered(index) => {
                let mut values = [[0.0; LANES]; D];
                for (lane, &slot) in self.scattered[index as usize].iter().enumerate() {
                    let spin = planes.get(0.0, slot as usize);
                    each::<(), D>(
                        #[inline(always)]
                        |c| values[c][lane] = spin[c],
                    );
                }
                each(
                    #[inline(always)]
                    |c| like.read(&values[c]),
                )
            }
        }
    }
}

impl Neighbourhood for Colouring {
    #[inline(always)]
    fn vectors(&self) -> usize {
        self.sources.len()
    }

    #[inline(always)]
    fn read<R: Float, const D: usize>(
        &self,
        planes: &Planes<D>,
        like: R,
        group: usize,
        mut visit: impl FnMut([R; D], Option<R>),
    ) {
        let span = self.sources.rows().span(group);
        for (entry, &source) in span.clone().zip(&self.sources.entries[span]) {
            let spin = self.fetch(planes, like, source);
            visit(
                spin,
                self.weights.as_ref().map(
                    #[inline(always)]
                    |weights| like.read(&weights[entry]),
                ),
            );
        }
    }

    #[inline(always)]
    fn products<R: Float, const D: usize>(
        &self,
        planes: &Planes<D>,
        like: R,
        group: usize,
        visit: impl FnMut(u8, R),
    ) {
        if let Some(stencils) = &self.graph.products {
            let (shells, sources) =
                (&stencils.kinds[stencils.kind_of[group * LANES] as usize], self.factors.rows().row(group));
            sum_shells(
                shells,
                like,
                #[inline(always)]
                |entry| self.fetch(planes, like, sources[entry])[0],
                visit,
            );
        }
    }
}

/// The surroundings of one vector of spins.
pub struct Site<'a, N, R, const D: usize> {
    pub neighbourhood: &'a N,
    pub planes: &'a Planes<'a, D>,
    pub conditions: &'a Conditions<R>,
    pub vector: usize,
}

impl<N: Neighbourhood, R: Float, const D: usize> Surroundings<R, D> for Site<'_, N, R, D> {
    #[inline(always)]
    fn neighbours(&self, visit: impl FnMut([R; D], Option<R>)) {
        self.neighbourhood.read(self.planes, self.conditions.field, self.vector, visit);
    }

    #[inline(always)]
    fn products(&self, mut visit: impl FnMut(u8, R)) {
        visit(2, self.conditions.square);
        self.neighbourhood.products(self.planes, self.conditions.field, self.vector, visit);
    }

    #[inline(always)]
    fn coupling_and_field(&self) -> (R, R) {
        (self.conditions.coupling, self.conditions.field)
    }
}

/// Attempts between two looks at the meter.
const CHUNK: usize = 1 << 14;
/// Attempts whose sites are worked out together.
const TILE: usize = 16;
/// In a random order, moves that are all accepted would fix the parity of the state after each sweep.
/// So each lane skips each of the last two attempts half of the time, and a sweep has one attempt more.
const LAZY_ATTEMPTS: usize = 2;

/// The order in which a sweep takes the sites.
pub enum Order<'a> {
    Forwards,
    ThereAndBack,
    Random(&'a mut Rng, Links<'a>),
}

impl<'a> Order<'a> {
    /// For a local update. `links` is called only if the sites are drawn.
    pub fn new(traversal: Traversal, rng: &'a mut Rng, links: impl FnOnce() -> Links<'a>) -> Self {
        match traversal {
            Traversal::Forwards => Self::Forwards,
            Traversal::ThereAndBack => Self::ThereAndBack,
            Traversal::Random => Self::Random(rng, links()),
            Traversal::OneCluster | Traversal::AllClusters => unreachable!("a cluster update makes no sweep"),
        }
    }
}

/// Even vectors go before odd ones: a neighbour that has only just moved must be waited for.
#[inline(always)]
fn ordered_tile(start: usize, count: usize, backwards: bool) -> [usize; TILE] {
    let mut tile = each(
        #[inline(always)]
        |k| start + if count == TILE { k * 2 % TILE + k * 2 / TILE } else { k },
    );
    if backwards {
        tile[..count].reverse();
    }
    tile
}

#[inline(always)]
fn random_tile(rng: &mut Rng, links: &Links) -> [usize; TILE] {
    let mut tile = rng.all_below(links.slots.len());
    // Where every slot holds a site, looking it up would only miss the cache.
    if links.slots.len() < links.neighbours.len() {
        tile.iter_mut().for_each(|site| *site = links.slots[*site] as usize);
    }
    if links.slots.len() > CHUNK {
        // Fetched together, their neighbours' lists miss the cache at once and not in turn.
        let firsts = tile.iter().filter_map(|&slot| links.neighbours.row(slot).first());
        std::hint::black_box(firsts.fold(0, |all, other| all ^ other));
    }
    tile
}

/// How many sweeps to make, in which order, and whom to tell.
pub struct Sweeps<'a, 'm> {
    pub count: usize,
    pub order: Order<'a>,
    /// Of one attempt.
    pub cost: usize,
    pub meter: &'a mut Meter<'m>,
}

impl Sweeps<'_, '_> {
    /// The attempts that make one sweep over so many vectors.
    #[inline(always)]
    pub fn attempts(&self, vectors: usize) -> usize {
        if matches!(self.order, Order::Random(..)) { vectors + LAZY_ATTEMPTS / 2 } else { vectors }
    }

    /// Makes so many attempts in each sweep, and stops soon after a cancellation. `attempt` gets a
    /// vector, and whether the attempt is a lazy one.
    #[inline(always)]
    pub fn run(&mut self, attempts: usize, mut attempt: impl FnMut(usize, bool)) -> Result<()> {
        let (passes, first_lazy) = match self.order {
            Order::Forwards => (1, usize::MAX),
            Order::ThereAndBack => (2, usize::MAX),
            Order::Random(..) => (1, attempts - LAZY_ATTEMPTS),
        };
        let tiles = attempts.div_ceil(TILE);
        for pass in 0..self.count.saturating_mul(passes) {
            let backwards = pass % passes == 1;
            for step in 0..tiles {
                let start = TILE * if backwards { tiles - 1 - step } else { step };
                let count = TILE.min(attempts - start);
                let tile = match &mut self.order {
                    Order::Random(rng, links) => random_tile(rng, links),
                    Order::Forwards | Order::ThereAndBack => ordered_tile(start, count, backwards),
                };
                for (index, &vector) in (start..).zip(&tile[..count]) {
                    attempt(vector, index >= first_lazy);
                }
                if (step + 1).is_multiple_of(CHUNK / TILE) {
                    self.meter.spend(self.cost * CHUNK)?;
                }
            }
            self.meter.spend(self.cost * (attempts % CHUNK))?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn apply<R: Float, U: Rule, M: Spins<D>, const D: usize>(
        &mut self,
        rule: U,
        (spins, states): (M, &[[f32; D]]),
        neighbourhood: &impl Neighbourhood,
        mut planes: Planes<D>,
        conditions: Conditions<R>,
        rng: &mut Rng,
    ) -> Result<()> {
        let like = conditions.field;
        let mut candidates = Candidates { states, weights: vec![like; states.len()] };
        self.run(
            self.attempts(neighbourhood.vectors()),
            #[inline(always)]
            |vector, lazy| {
                let noise = &mut Lanewise::new(like, rng);
                // Drawn first, since a refill would make the kernel spill all its vectors.
                let skips = lazy.then(
                    #[inline(always)]
                    || noise.uniform().less(like.splat(0.5)),
                );
                if const { U::TESTS_PROPOSALS && !M::DISCRETE } {
                    noise.draw_ahead();
                }
                let site = Site { neighbourhood, planes: &planes, conditions: &conditions, vector };
                let old = planes.get(like, vector);
                let mut new = rule.apply(spins, old, &site, &conditions, &mut candidates, noise);
                if let Some(skips) = skips {
                    new = each(
                        #[inline(always)]
                        |c| R::select(skips, old[c], new[c]),
                    );
                }
                planes.set(vector, new);
            },
        )
    }
}

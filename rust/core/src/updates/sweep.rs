//! One loop that applies any single-spin rule, with lanes across chains or across sites.

use crate::Result;
use crate::lanes::planes::Planes;
use crate::lanes::random::{Lanewise, Noise, Rng};
use crate::lanes::real::Float;
use crate::lanes::{LANES, each};
use crate::lattice::Links;
use crate::lattice::colouring::{Colouring, Source};
use crate::meter::Meter;
use crate::models::{Spins, Surroundings};

/// Energy differences below this, in the system's energy unit, are rounding errors of zero.
pub const TIE: f32 = 1e-5;

/// The couplings, and each lane's temperature, in the system's energy unit.
#[derive(Clone, Copy)]
pub struct Conditions<R> {
    pub coupling: R,
    pub field: R,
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
            let spin = each(
                #[inline(always)]
                |c| match source {
                    Source::Run(first) => like.read(&planes.0[c][first as usize..]),
                    Source::Scattered(index) => {
                        let slots = &self.scattered[index as usize];
                        like.read(&each::<_, LANES>(
                            #[inline(always)]
                            |lane| planes.0[c][slots[lane] as usize],
                        ))
                    }
                },
            );
            visit(
                spin,
                self.weights.as_ref().map(
                    #[inline(always)]
                    |weights| like.read(&weights[entry]),
                ),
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
    fn coupling_and_field(&self) -> (R, R) {
        (self.conditions.coupling, self.conditions.field)
    }
}

/// How many sweeps to make, in which order, and whom to tell.
pub struct Sweeps<'a, 'm> {
    pub count: usize,
    /// Draws the sites, if they are not to be taken in order.
    pub shuffle: Option<(&'a mut Rng, Links<'a>)>,
    /// Of one attempt.
    pub cost: usize,
    pub meter: &'a mut Meter<'m>,
}

impl Sweeps<'_, '_> {
    /// Calls `attempt` once per sweep for each of `vectors`, stopping soon after a cancellation.
    #[inline(always)]
    pub fn run(&mut self, vectors: usize, mut attempt: impl FnMut(usize)) -> Result<()> {
        const CHUNK: usize = 1 << 14;
        const TILE: usize = 16;
        for _ in 0..self.count {
            let mut first = 0;
            while first < vectors {
                let last = vectors.min(first + CHUNK);
                for start in (first..last).step_by(TILE) {
                    let count = TILE.min(last - start);
                    // Even vectors go before odd ones: a neighbour that has only just moved must be waited for.
                    let mut tile: [usize; TILE] = each(
                        #[inline(always)]
                        |k| start + if count == TILE { k * 2 % TILE + k * 2 / TILE } else { k },
                    );
                    if let Some((rng, links)) = &mut self.shuffle {
                        tile[..count].fill_with(
                            #[inline(always)]
                            || links.slots[rng.below(links.slots.len())] as usize,
                        );
                        if vectors > CHUNK {
                            // Fetched together, their neighbours' lists miss the cache at once and not in turn.
                            let firsts =
                                tile[..count].iter().filter_map(|&slot| links.neighbours.row(slot).first());
                            std::hint::black_box(firsts.fold(0, |all, other| all ^ other));
                        }
                    }
                    for &vector in &tile[..count] {
                        attempt(vector);
                    }
                }
                self.meter.spend(self.cost * (last - first))?;
                first = last;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn apply<R: Float, M: Spins<D>, const D: usize>(
        &mut self,
        rule: impl Rule,
        (spins, states): (M, &[[f32; D]]),
        neighbourhood: &impl Neighbourhood,
        mut planes: Planes<D>,
        conditions: Conditions<R>,
        rng: &mut Rng,
    ) -> Result<()> {
        let like = conditions.field;
        let noise = &mut Lanewise(like, rng);
        let mut candidates = Candidates { states, weights: vec![like; states.len()] };
        self.run(
            neighbourhood.vectors(),
            #[inline(always)]
            |vector| {
                let site = Site { neighbourhood, planes: &planes, conditions: &conditions, vector };
                let spin =
                    rule.apply(spins, planes.get(like, vector), &site, &conditions, &mut candidates, noise);
                planes.set(vector, spin);
            },
        )
    }
}

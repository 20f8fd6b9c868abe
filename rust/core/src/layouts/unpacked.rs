//! Chains of any model as single-precision numbers: sixteen side by side, or one.

use std::sync::Arc;

use super::{Bundle, Layout};
use crate::lanes::planes::Planes;
use crate::lanes::random::{Lanewise, Rng};
use crate::lanes::real::{Float, singles};
use crate::lanes::{Aligned, LANES, Seed, each, vectorised};
use crate::lattice::Graph;
use crate::lattice::flood::FloodCost;
use crate::meter::Meter;
use crate::models::{Spins, Value, renormalise};
use crate::observables::Sums;
use crate::observables::sums;
use crate::updates::Traversal;
use crate::updates::cluster::{Grower, Strengths, Workspace};
use crate::updates::flood::{Forecast, reflect_clusters};
use crate::updates::heat_bath::HeatBath;
use crate::updates::metropolis::Metropolis;
use crate::updates::overrelaxation::Overrelaxation;
use crate::updates::skewed;
use crate::updates::suwa_todo::SuwaTodo;
use crate::updates::sweep::{Conditions, Order, Rule, Sweeps};
use crate::{Result, System, Term, Update};

/// Nanoseconds, roughly, for an attempt at one vector of spins.
pub const ATTEMPT_COST: usize = 20;
/// Rounding changes the length of a spin by about 10⁻⁷ in a move, and so by less than 10⁻⁶ in so many sweeps.
const RENORMALISED_EVERY: usize = 16;

pub struct Unpacked<M, const D: usize> {
    spins: M,
    system: Arc<System>,
    layout: Layout,
    chains: usize,
    values: Aligned,
    saved: Aligned,
    /// Every state of a discrete spin.
    states: Vec<[f32; D]>,
    conditions: Conditions<[f32; LANES]>,
    /// The sign that skewed detailed balance gives each chain.
    signs: [f32; LANES],
    strengths: [Strengths; LANES],
    rng: Rng,
    site_rng: Rng,
    workspace: Workspace,
    forecast: Forecast,
    /// In sweeps.
    until_renormalised: usize,
}

/// Evaluates `$body` with `$like` a vector across the chains of a bundle, or a number for one chain.
macro_rules! across_chains {
    ($layout:expr, $like:ident => $body:expr) => {
        if $layout == Layout::Lanes {
            vectorised!(simd => {
                let $like = singles(simd);
                $body
            })
        } else {
            let $like = 0f32;
            $body
        }
    };
}

fn graph(system: &System, layout: Layout) -> &Graph {
    if layout == Layout::Coloured { &system.colouring().graph } else { system.graph() }
}

impl Conditions<[f32; LANES]> {
    #[inline(always)]
    fn read<R: Float>(&self, like: R) -> Conditions<R> {
        Conditions {
            coupling: like.read(&self.coupling),
            field: like.read(&self.field),
            square: like.read(&self.square),
            temperature: like.read(&self.temperature),
            beta: like.read(&self.beta),
            width: like.read(&self.width),
        }
    }
}

impl<M: Spins<D>, const D: usize> Unpacked<M, D> {
    pub fn new(spins: M, system: &Arc<System>, layout: Layout, chains: usize, seed: Seed) -> Self {
        let mut rng = Rng::new(seed.child(1));
        let in_unit = |energy: f64| [(energy / system.energy_unit()) as f32; LANES];
        let ones = [1.0; LANES];
        let length = (graph(system, layout).neighbours.len() * layout.width()).next_multiple_of(LANES);
        // Each plane ends in a vector of vacant spins, which stands in for missing neighbours.
        let mut values = Aligned::new::<f32>(D * (length + LANES));
        values.view_mut().fill(M::VACANT);
        Self {
            spins,
            system: Arc::clone(system),
            layout,
            chains,
            values,
            saved: Aligned::default(),
            states: (0..spins.states()).map(|index| spins.state(index as f32)).collect(),
            conditions: Conditions {
                coupling: in_unit(system.coupling),
                field: in_unit(system.field),
                square: in_unit(system.square_coupling()),
                temperature: ones,
                beta: ones,
                width: ones,
            },
            signs: each(|_| [1.0, -1.0][rng.below(2)]),
            strengths: [Strengths::default(); LANES],
            rng,
            site_rng: Rng::new(seed.child(2)),
            workspace: Workspace::default(),
            forecast: Forecast::default(),
            until_renormalised: RENORMALISED_EVERY,
        }
    }

    /// Sweeps, and now and then gives continuous spins their unit length back.
    fn sweep(&mut self, rule: impl Rule, update: Update, mut count: usize, meter: &mut Meter) -> Result<()> {
        while !M::DISCRETE && count >= self.until_renormalised {
            self.apply(rule, update, self.until_renormalised, meter)?;
            count -= std::mem::replace(&mut self.until_renormalised, RENORMALISED_EVERY);
            let mut planes = Planes::<D>::new(self.values.view_mut());
            vectorised!(simd => for vector in 0..planes.0[0].len() / LANES {
                planes.set(vector, renormalise(planes.get(singles(simd), vector)));
            });
        }
        self.until_renormalised = self.until_renormalised.saturating_sub(count);
        self.apply(rule, update, count, meter)
    }

    fn apply(&mut self, rule: impl Rule, update: Update, count: usize, meter: &mut Meter) -> Result<()> {
        let (model, graph) = ((self.spins, &self.states[..]), graph(&self.system, self.layout));
        let planes = Planes::new(self.values.view_mut());
        let order = Order::new(update.traversal(), &mut self.site_rng, || graph.links());
        let mut sweeps = Sweeps { count, order, cost: ATTEMPT_COST, meter };
        let (conditions, rng) = (&self.conditions, &mut self.rng);
        if self.layout == Layout::Lanes {
            vectorised!(simd => sweeps.apply(rule, model, &graph.links(), planes, conditions.read(singles(simd)), rng))
        } else if update.traversal() == Traversal::Random {
            sweeps.cost /= 2;
            sweeps.apply(Metropolis::new(false), model, &graph.links(), planes, conditions.read(0.0), rng)
        } else {
            sweeps.cost *= 2;
            let colouring = self.system.colouring();
            vectorised!(simd => sweeps.apply(rule, model, colouring, planes, conditions.read(singles(simd)), rng))
        }
    }

    fn skewed(&mut self, skew: f32, count: usize, meter: &mut Meter) -> Result<()> {
        let (links, planes) =
            (graph(&self.system, self.layout).links(), Planes::<D>::new(self.values.view_mut()));
        let mut sweeps =
            Sweeps { count, order: Order::Random(&mut self.site_rng, links), cost: 3 * ATTEMPT_COST, meter };
        across_chains!(self.layout, like => {
            let (mut sign, noise) = (like.read(&self.signs), &mut Lanewise::new(like, &mut self.rng));
            let result = skewed::run(&mut sweeps, (skew, &mut sign), &links, planes, self.conditions.read(like), noise);
            sign.write(&mut self.signs);
            result
        })
    }

    /// Steps of a cluster update in each chain, by the queue. Returns the sites of the clusters.
    fn grow<const WIDTH: usize>(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<usize> {
        let (mut size, graph) = (0, graph(&self.system, self.layout));
        for (lane, &strengths) in self.strengths[..self.chains].iter().enumerate() {
            let chain = Planes::<D>::new(self.values.view_mut()).lane::<WIDTH>(lane);
            let (rng, workspace) = (&mut self.rng, &mut self.workspace);
            size += Grower { spins: self.spins, chain, graph, strengths, rng, workspace }
                .advance(update, steps, meter)?;
        }
        Ok(size)
    }

    /// One Wolff step of chains side by side.
    fn wolff(&mut self, meter: &mut Meter) -> Result<()> {
        let (size, passes) = if self.forecast.favours_flood(self.system.sites(), FloodCost::NUMBERS) {
            let (planes, seeds) =
                (Planes::new(self.values.view_mut()), (self.chains, &self.strengths, &mut self.rng));
            let (size, passes) = vectorised!(simd => {
                reflect_clusters((self.spins, &self.system), planes, self.conditions.read(singles(simd)), seeds, meter)
            })?;
            (size, Some(passes))
        } else {
            (self.grow::<LANES>(Update::Wolff, 1, meter)?, None)
        };
        self.forecast.learn(self.system.sites(), self.chains, size, passes);
        Ok(())
    }

    /// Every spin as it is stored, still in the bundle's layout.
    fn encoded(&mut self) -> Aligned {
        let mut encoded = self.values.clone();
        let mut planes = Planes::<D>::new(encoded.view_mut());
        vectorised!(simd => for vector in 0..planes.0[0].len() / LANES {
            planes.set(vector, self.spins.encode(planes.get(singles(simd), vector)));
        });
        encoded
    }
}

impl<M: Spins<D>, const D: usize> Bundle for Unpacked<M, D> {
    fn set_temperatures(&mut self, temperatures: &[f64]) {
        let stiffness = self.system.stiffness() / self.system.energy_unit();
        for lane in 0..LANES {
            let temperature = temperatures[lane.min(self.chains - 1)];
            let in_unit = (temperature / self.system.energy_unit()).min(1e30);
            self.conditions.temperature[lane] = in_unit as f32;
            self.conditions.beta[lane] = self.system.beta(temperature);
            self.strengths[lane] = if lane < self.chains {
                Strengths::new::<M, D>(&self.system, temperature)
            } else {
                self.strengths[0]
            };
            // About half of the proposals are accepted at this width. At T = 0 any finite one serves.
            let width = if in_unit > 0.0 { 1.8 * (in_unit / stiffness).sqrt() } else { 0.1 };
            self.conditions.width[lane] = width.min(2.0) as f32;
        }
    }

    fn load(&mut self, configurations: &[Option<&[u8]>]) {
        let (spins, width) = (self.spins, self.layout.width());
        let (slots, mut planes) =
            (&graph(&self.system, self.layout).slots, Planes::<D>::new(self.values.view_mut()));
        let vectors = planes.0[0].len() / LANES - 1;
        if configurations.iter().any(Option::is_none) {
            vectorised!(simd => for vector in 0..vectors {
                planes.set(vector, spins.encode(spins.random(&mut Lanewise::new(singles(simd), &mut self.rng))));
            });
        }
        for (lane, configuration) in configurations.iter().enumerate() {
            let values: &[M::Value] = configuration.map_or(&[], bytemuck::cast_slice);
            for (site, &slot) in values.chunks_exact(M::VALUES).zip(slots) {
                for (plane, &value) in planes.0.iter_mut().zip(site) {
                    plane[slot as usize * width + lane] = value.into();
                }
            }
        }
        vectorised!(simd => for vector in 0..vectors {
            planes.set(vector, spins.decode(planes.get(singles(simd), vector)));
        });
    }

    fn store(&mut self, rows: &mut [&mut [u8]], randomise: bool) {
        let mut encoded = self.encoded();
        let (planes, width) = (Planes::<D>::new(encoded.view_mut()), self.layout.width());
        for (lane, row) in rows.iter_mut().enumerate().filter(|(_, row)| !row.is_empty()) {
            let values: &mut [M::Value] = bytemuck::cast_slice_mut(row);
            for (site, &slot) in
                values.chunks_exact_mut(M::VALUES).zip(&graph(&self.system, self.layout).slots)
            {
                for (value, plane) in site.iter_mut().zip(&planes.0) {
                    *value = Value::from_float(plane[slot as usize * width + lane]);
                }
            }
            if randomise {
                self.spins.randomise(values, &mut self.rng);
            }
        }
    }

    fn advance(&mut self, update: Update, steps: usize, meter: &mut Meter) -> Result<()> {
        // The constant guards keep kernels that fit no model from being compiled.
        match update {
            Update::Metropolis | Update::SymmetricMetropolis => {
                self.sweep(Metropolis::new(true), update, steps, meter)
            }
            Update::RandomMetropolis => self.sweep(Metropolis::new(false), update, steps, meter),
            Update::HeatBath => self.sweep(HeatBath, update, steps, meter),
            Update::SuwaTodo if const { M::DISCRETE } => self.sweep(SuwaTodo, update, steps, meter),
            Update::Overrelaxation if const { !M::DISCRETE } => {
                self.sweep(Overrelaxation, update, steps, meter)
            }
            Update::Skewed(skew) if const { D == 1 } => self.skewed(skew as f32, steps, meter),
            Update::SuwaTodo | Update::Overrelaxation | Update::Skewed(_) => {
                unreachable!("`Update::check` refuses it for these spins")
            }
            Update::Wolff | Update::SwendsenWang if self.layout != Layout::Lanes => {
                self.grow::<1>(update, steps, meter).map(drop)
            }
            Update::Wolff => (0..steps).try_for_each(|_| self.wolff(meter)),
            Update::SwendsenWang => self.grow::<LANES>(update, steps, meter).map(drop),
        }
    }

    fn save(&mut self) {
        self.saved.clone_from(&self.values);
    }

    fn restore(&mut self, rejected: &[bool]) {
        let back: [bool; LANES] = each(|lane| rejected.get(lane % self.layout.width()) == Some(&true));
        let vectors =
            self.values.view_mut::<[f32; LANES]>().iter_mut().zip(self.saved.view_mut::<[f32; LANES]>());
        vectors.for_each(|(own, saved)| *own = each(|lane| if back[lane] { saved[lane] } else { own[lane] }));
    }

    fn signs(&mut self) -> &mut [f32] {
        &mut self.signs
    }
}

impl<M: Spins<D>, const D: usize> Sums for Unpacked<M, D> {
    fn pair_sums(&mut self, pairs: &[[u32; 2]], weights: Option<&[f64]>, current: bool) -> Vec<f64> {
        let (planes, slots) = (Planes::new(self.values.view_mut()), &graph(&self.system, self.layout).slots);
        across_chains!(self.layout, like => sums::over_pairs(self.spins, (&planes, slots, like), sums::listed(pairs), weights, current))
    }

    fn product_sums(&mut self, term: &Term) -> Vec<f64> {
        let (planes, slots) =
            (Planes::<D>::new(self.values.view_mut()), &graph(&self.system, self.layout).slots);
        across_chains!(self.layout, like => sums::over_products((&planes, slots, like), term))
    }

    fn energies(&mut self) -> Vec<f64> {
        let system = Arc::clone(&self.system);
        let bonds = self.pair_sums(system.lattice().edges(), system.weights.as_deref(), false);
        sums::energies(&system, &bonds, self)
    }

    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>> {
        let (planes, slots) = (Planes::new(self.values.view_mut()), &graph(&self.system, self.layout).slots);
        across_chains!(self.layout, like => sums::over_sites(self.spins, (&planes, slots, like), sums::listed(sites)))
    }

    fn vortices(&mut self, plaquettes: &[[u32; 4]]) -> Vec<f64> {
        let mut encoded = self.encoded();
        let (angles, slots) = (Planes::<D>::new(encoded.view_mut()), &graph(&self.system, self.layout).slots);
        across_chains!(self.layout, like => sums::over_plaquettes(self.spins, (&angles, slots, like), plaquettes))
    }
}

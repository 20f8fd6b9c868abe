//! Wolff clusters in every lane at once: draw all bonds, then flood from one seed for each lane.

use super::cluster::{SITE_COST, Strengths};
use super::sweep::Conditions;
use crate::lanes::planes::Planes;
use crate::lanes::random::{Lanewise, Noise, Rng};
use crate::lanes::real::{Float, Real};
use crate::lanes::{LANES, each};
use crate::lattice::flood::FloodCost;
use crate::meter::Meter;
use crate::models::Spins;
use crate::{Result, System};
use fearless_simd::{Simd, SimdMask, f32x16, mask32x16};

/// Chooses between the flood and the queue from the clusters so far. Both draw from the same
/// distribution, so the choice changes the speed and nothing else.
#[derive(Default)]
pub struct Forecast {
    /// Running means: the sites in all lanes' clusters together, and the passes of a flood.
    pub size: f64,
    passes: f64,
}

impl Forecast {
    /// The first step floods, since a wrong guess then costs a few sweeps, and not a lattice for each chain.
    pub fn favours_flood(&self, sites: usize, cost: FloodCost) -> bool {
        self.size == 0.0
            || self.size * SITE_COST[1] as f64
                > sites as f64 * (cost.draw as f64 + cost.pass as f64 * self.passes)
    }

    /// The steps that the queue makes in one chain before it turns to the next: tiny clusters cost
    /// less than that turn does.
    pub fn queued_steps(&self, chains: usize) -> usize {
        (1024.0 * chains as f64 / self.size).clamp(1.0, 64.0) as usize
    }

    /// Without a flood to learn from, the passes are guessed: few if the clusters fill the lattice.
    pub fn learn(&mut self, sites: usize, chains: usize, size: usize, passes: Option<usize>) {
        let empty = 1.0 - size as f64 / (sites * chains) as f64;
        let guess = 4.0 + (sites as f64).sqrt() * (chains as f64 / 256.0).powf(0.2) * (2.0 * empty).min(1.0);
        let rate = if self.size == 0.0 { 1.0 } else { 0.25 };
        self.size += rate * (size as f64 - self.size);
        self.passes += rate * (passes.map_or(guess, |passes| passes as f64) - self.passes);
    }
}

/// One Wolff step for a vector of real-valued chains. Returns the clusters' total size and the passes.
#[inline(always)]
pub fn reflect_clusters<S: Simd, M: Spins<D>, const D: usize>(
    (spins, system): (M, &System),
    mut planes: Planes<D>,
    conditions: Conditions<f32x16<S>>,
    (chains, strengths, rng): (usize, &[Strengths; LANES], &mut Rng),
    meter: &mut Meter,
) -> Result<(usize, usize)> {
    let (like, edges) = (conditions.beta, system.lattice().edges());
    let noise = &mut Lanewise::new(like, rng);
    let mirror = spins.mirror(noise);
    let strength = conditions.coupling * conditions.beta;
    let mut projections = vec![like; system.sites()];
    for (site, projection) in projections.iter_mut().enumerate() {
        *projection = spins.project(mirror, planes.get(like, site));
    }
    let mut bonds = vec![0u16; edges.len() + 1];
    for (edge, (bond, &[a, b])) in bonds.iter_mut().zip(edges).enumerate() {
        let ends = [projections[a as usize], projections[b as usize]];
        let weight = system.weights.as_ref().map_or(1.0, |weights| weights[edge] as f32);
        *bond = noise
            .exponential()
            .less(spins.separation_cost(ends[0], ends[1]) * strength * weight)
            .to_bitmask() as u16;
    }
    let mut cluster = vec![0u16; system.sites()];
    for lane in 0..chains {
        cluster[noise.rng.below(system.sites())] |= 1 << lane;
    }
    let passes =
        system.flood_order().flood(&mut cluster, &bonds, |lanes| lanes != 0, (FloodCost::NUMBERS, meter))?;
    let skips = like.read(&each::<_, LANES>(
        #[inline(always)]
        |lane| strengths[lane].skip,
    ));
    let mut held = noise.uniform().less(skips).to_bitmask() as u16;
    if system.field != 0.0 {
        for (site, lanes) in cluster.iter().enumerate() {
            let cost = planes.get(like, site)[0] * conditions.field * conditions.beta * 2.0;
            held |= lanes & noise.exponential().less(cost).to_bitmask() as u16;
        }
    }
    let mut size = 0;
    for (site, lanes) in cluster.iter().enumerate() {
        let (spin, moves) =
            (planes.get(like, site), mask32x16::from_bitmask(like.simd, (lanes & !held).into()));
        let image = spins.reflect(mirror, spin);
        planes.set(
            site,
            each(
                #[inline(always)]
                |c| Real::select(moves, image[c], spin[c]),
            ),
        );
        size += lanes.count_ones() as usize;
    }
    Ok((size, passes))
}

//! Sums over the sites, bonds or plaquettes of real-valued chains, in every lane.

use std::ops::Range;

use super::vorticity::winding;
use crate::System;
use crate::lanes::each;
use crate::lanes::planes::Planes;
use crate::lanes::real::Float;
use crate::lattice::Term;
use crate::models::Spins;

/// So many products of two bytes stay far below 2²⁴.
const GATHERED: usize = 8;

/// What a probe asks of chains, however they are stored. Every sum has one entry for each lane, used or not.
pub trait Sums {
    /// `Σ weight pair(a, b)`, or for a `current`, `Σ weight sin(φ_b - φ_a)`.
    fn pair_sums(&mut self, pairs: &[[u32; 2]], weights: Option<&[f64]>, current: bool) -> Vec<f64>;
    /// The sum of the products of a term, without its coupling.
    fn product_sums(&mut self, term: &Term) -> Vec<f64>;
    /// The whole energy.
    fn energies(&mut self) -> Vec<f64>;
    /// The sum of the spins at these different sites, component by component.
    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>>;
    /// The number of vortices and antivortices on these plaquettes.
    fn vortices(&mut self, _plaquettes: &[[u32; 4]]) -> Vec<f64> {
        unreachable!("a probe with plaquettes is refused for spins that are not planar")
    }
}

/// Adds `weight` times each lane's value to its total.
pub fn accumulate(totals: &mut [f64], weight: f64, values: &[f64]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += weight * value);
}

/// The whole energy, given the weighted sum over the `bonds`.
pub fn energies(system: &System, bonds: &[f64], sums: &mut impl Sums) -> Vec<f64> {
    let mut energies: Vec<_> = bonds.iter().map(|sum| sum * -system.coupling).collect();
    if system.field != 0.0 {
        // The natural order of the slots is the list of all sites.
        accumulate(&mut energies, -system.field, &sums.site_sums(&system.graph().slots)[0]);
    }
    for term in &system.terms {
        accumulate(&mut energies, -term.coupling, &sums.product_sums(term));
    }
    energies
}

/// Fetches the spins of a sum's terms. Its lanes are either chains, or consecutive terms of one chain.
pub trait View<R: Float, const D: usize>: Copy {
    /// The terms in one vector.
    const TERMS: usize;

    /// A value that lends its instruction set.
    fn like(self) -> R;
    /// The spin at the `site` of each of the vector's terms.
    fn at(self, site: impl Fn(usize) -> u32) -> [R; D];
}

/// The spins of a bundle, the slot of each site, and a value that lends its instruction set.
impl<R: Float, const D: usize> View<R, D> for (&Planes<'_, D>, &Vec<u32>, R) {
    const TERMS: usize = 1;

    #[inline(always)]
    fn like(self) -> R {
        self.2
    }

    #[inline(always)]
    fn at(self, site: impl Fn(usize) -> u32) -> [R; D] {
        self.0.get(self.2, self.1[site(0) as usize] as usize)
    }
}

/// A list as the sums take it: its length, and each entry.
#[inline(always)]
pub fn listed<T: Copy>(entries: &[T]) -> (usize, impl Fn(usize) -> T) {
    (
        entries.len(),
        #[inline(always)]
        |index| entries[index],
    )
}

/// Sums `count` terms in double precision. `terms` gives a vector of them, and there are enough for one.
/// Terms that `are_whole` numbers add up exactly in single precision, a few at a time, which is quicker.
#[inline(always)]
fn total<R: Float, V: View<R, D>, const D: usize>(
    view: V,
    (count, are_whole): (usize, bool),
    weights: Option<&[f64]>,
    terms: impl Fn(Range<usize>) -> R,
) -> Vec<f64> {
    // Two running sums keep the additions from waiting on each other.
    let mut sums = [view.like().empty_sum(); 2];
    let gathered = if are_whole && weights.is_none() { count / V::TERMS / GATHERED } else { 0 };
    for group in 0..gathered {
        let mut values = view.like().splat(0.0);
        for vector in group * GATHERED..(group + 1) * GATHERED {
            values = values + terms(vector * V::TERMS..(vector + 1) * V::TERMS);
        }
        values.add_to(
            #[inline(always)]
            |_| 1.0,
            &mut sums[0],
        );
    }
    for vector in gathered * GATHERED..count / V::TERMS {
        let own = vector * V::TERMS..(vector + 1) * V::TERMS;
        let values = terms(own.clone());
        match weights {
            Some(weights) => values.add_to(
                #[inline(always)]
                |lane| weights[own.clone()][lane % V::TERMS],
                &mut sums[0],
            ),
            None => values.add_to(
                #[inline(always)]
                |_| 1.0,
                &mut sums[0],
            ),
        }
        sums = [sums[1], sums[0]];
    }
    if !count.is_multiple_of(V::TERMS) {
        // The last vector overlaps the one before, and the terms that they share get no weight.
        let (first, shared) = (count - V::TERMS, V::TERMS - count % V::TERMS);
        let weight = |lane| if lane < shared { 0.0 } else { weights.map_or(1.0, |all| all[first + lane]) };
        terms(first..count).add_to(weight, &mut sums[0]);
    }
    let lanes = R::lane_sums(sums[0]).zip(R::lane_sums(sums[1])).map(|(a, b)| a + b);
    if V::TERMS == 1 { lanes.collect() } else { vec![lanes.sum()] }
}

#[inline(always)]
pub fn over_pairs<R: Float, M: Spins<D>, const D: usize>(
    spins: M,
    view: impl View<R, D>,
    (count, pair): (usize, impl Fn(usize) -> [u32; 2]),
    weights: Option<&[f64]>,
    current: bool,
) -> Vec<f64> {
    total(
        view,
        (count, M::IS_WHOLE),
        weights,
        #[inline(always)]
        |terms| {
            let a = view.at(
                #[inline(always)]
                |k| pair(terms.start + k)[0],
            );
            let b = view.at(
                #[inline(always)]
                |k| pair(terms.start + k)[1],
            );
            if current && M::COMPONENTS == 2 { a[0] * b[1 % D] - a[1 % D] * b[0] } else { spins.pair(a, b) }
        },
    )
}

#[inline(always)]
pub fn over_products<R: Float, const D: usize>(view: impl View<R, D>, term: &Term) -> Vec<f64> {
    total(
        view,
        (term.count(), false),
        None,
        #[inline(always)]
        |terms| {
            let mut product = view.like().splat(1.0);
            for (place, &power) in term.powers.iter().enumerate() {
                let spin = view.at(
                    #[inline(always)]
                    |k| term.product(terms.start + k)[place],
                )[0];
                for _ in 0..power {
                    product = product * spin;
                }
            }
            product
        },
    )
}

#[inline(always)]
pub fn over_sites<R: Float, M: Spins<D>, const D: usize>(
    spins: M,
    view: impl View<R, D>,
    (count, site): (usize, impl Fn(usize) -> u32),
) -> Vec<Vec<f64>> {
    let mut components = Vec::with_capacity(spins.moments());
    for component in 0..spins.moments() {
        let mut sums = total(
            view,
            (count, M::IS_WHOLE),
            None,
            #[inline(always)]
            |terms| {
                spins.moment(
                    view.at(
                        #[inline(always)]
                        |k| site(terms.start + k),
                    ),
                    component,
                )
            },
        );
        sums.iter_mut().for_each(|sum| *sum *= spins.moment_scale());
        components.push(sums);
    }
    components
}

/// The first plane of `angles` holds the spins as they are stored.
#[inline(always)]
pub fn over_plaquettes<R: Float, M: Spins<D>, const D: usize>(
    spins: M,
    angles: impl View<R, D>,
    plaquettes: &[[u32; 4]],
) -> Vec<f64> {
    let turn = if M::DISCRETE { spins.states() as f32 } else { std::f32::consts::TAU };
    total(
        angles,
        (plaquettes.len(), false),
        None,
        #[inline(always)]
        |terms| {
            let plaquettes = &plaquettes[terms];
            let corners = each(
                #[inline(always)]
                |corner| {
                    angles.at(
                        #[inline(always)]
                        |k| plaquettes[k][corner],
                    )[0]
                },
            );
            winding(corners, turn).abs()
        },
    )
}

//! Sums over the sites, bonds or plaquettes of real-valued chains, in every lane.

use super::vorticity::winding;
use crate::lanes::each;
use crate::lanes::planes::Planes;
use crate::lanes::real::Float;
use crate::lattice::Term;
use crate::models::Spins;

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

/// The spins, the slot of each site, and a value that lends its instruction set.
type View<'a, R, const D: usize> = (&'a Planes<'a, D>, &'a Vec<u32>, R);

#[inline(always)]
fn at<R: Float, const D: usize>((planes, slots, like): View<R, D>, site: u32) -> [R; D] {
    planes.get(like, slots[site as usize] as usize)
}

/// Sums in double precision. Two running sums keep the additions from waiting on each other.
#[inline(always)]
fn total<R: Float>(like: R, count: usize, term: impl Fn(usize) -> (R, f64)) -> Vec<f64> {
    let mut sums = [like.empty_sum(); 2];
    for index in 0..count {
        let (value, weight) = term(index);
        value.add_to(weight, &mut sums[0]);
        sums = [sums[1], sums[0]];
    }
    R::lane_sums(sums[0]).iter().zip(R::lane_sums(sums[1])).map(|(a, b)| a + b).collect()
}

#[inline(always)]
pub fn over_pairs<R: Float, M: Spins<D>, const D: usize>(
    spins: M,
    view: View<R, D>,
    pairs: &[[u32; 2]],
    weights: Option<&[f64]>,
    current: bool,
) -> Vec<f64> {
    total(
        view.2,
        pairs.len(),
        #[inline(always)]
        |index| {
            let (a, b) = (at(view, pairs[index][0]), at(view, pairs[index][1]));
            let value = if current && M::COMPONENTS == 2 {
                a[0] * b[1 % D] - a[1 % D] * b[0]
            } else {
                spins.pair(a, b)
            };
            (value, weights.map_or(1.0, |weights| weights[index]))
        },
    )
}

#[inline(always)]
pub fn over_products<R: Float, const D: usize>(view: View<R, D>, term: &Term) -> Vec<f64> {
    total(
        view.2,
        term.count(),
        #[inline(always)]
        |index| {
            let mut product = view.2.splat(1.0);
            for (&site, &power) in term.product(index).iter().zip(&term.powers) {
                for _ in 0..power {
                    product = product * at(view, site)[0];
                }
            }
            (product, 1.0)
        },
    )
}

#[inline(always)]
pub fn over_sites<R: Float, M: Spins<D>, const D: usize>(
    spins: M,
    view: View<R, D>,
    sites: &[u32],
) -> Vec<Vec<f64>> {
    let mut components = Vec::with_capacity(spins.moments());
    for component in 0..spins.moments() {
        let mut sums = total(
            view.2,
            sites.len(),
            #[inline(always)]
            |index| (spins.moment(at(view, sites[index]), component), 1.0),
        );
        sums.iter_mut().for_each(|sum| *sum *= spins.moment_scale());
        components.push(sums);
    }
    components
}

/// The first plane of `angles` is in a unit in which a full turn is `turn`.
#[inline(always)]
pub fn over_plaquettes<R: Float, const D: usize>(
    angles: View<R, D>,
    turn: f32,
    plaquettes: &[[u32; 4]],
) -> Vec<f64> {
    total(
        angles.2,
        plaquettes.len(),
        #[inline(always)]
        |index| {
            let corners = each(
                #[inline(always)]
                |corner| at(angles, plaquettes[index][corner])[0],
            );
            (winding(corners, turn).abs(), 1.0)
        },
    )
}

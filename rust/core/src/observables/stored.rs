//! Sums over one stored configuration, read in place, with lanes across the terms of a sum.

use super::sums::{self, Sums, View, listed};
use crate::lanes::real::{Float, singles};
use crate::lanes::{LANES, each, vectorised};
use crate::lattice::Stretch;
use crate::models::Spins;
use crate::{System, Term};

/// From this mean length on, a sum for each stretch of bonds is quicker than reading their list.
const LONG_STRETCH: usize = 64;

pub struct Stored<'a, M: Spins<D>, const D: usize> {
    spins: M,
    system: &'a System,
    values: &'a [M::Value],
}

/// `CONSECUTIVE` promises that consecutive terms have consecutive sites, which one load then fetches.
#[derive(Clone, Copy)]
struct Terms<'a, R, M: Spins<D>, const D: usize, const CONSECUTIVE: bool> {
    values: &'a [M::Value],
    /// Decodes the values. Without it they stay as they are stored.
    spins: Option<M>,
    like: R,
}

impl<R: Float, M: Spins<D>, const D: usize, const CONSECUTIVE: bool> View<R, D>
    for Terms<'_, R, M, D, CONSECUTIVE>
{
    const TERMS: usize = R::LANES;

    #[inline(always)]
    fn like(self) -> R {
        self.like
    }

    #[inline(always)]
    fn at(self, site: impl Fn(usize) -> u32) -> [R; D] {
        let stored = each(
            #[inline(always)]
            |component| {
                let values = &self.values[component % M::VALUES..];
                self.like.read(&if CONSECUTIVE {
                    let run = &values[site(0) as usize * M::VALUES..][..(R::LANES - 1) * M::VALUES + 1];
                    each::<f32, LANES>(
                        #[inline(always)]
                        |k| run[k % R::LANES * M::VALUES].into(),
                    )
                } else {
                    each(
                        #[inline(always)]
                        |k| values[site(k % R::LANES) as usize * M::VALUES].into(),
                    )
                })
            },
        );
        match self.spins {
            Some(spins) => spins.decode(stored),
            None => stored,
        }
    }
}

/// Evaluates `$body` with a `$view` of sixteen terms at a time, or of one if there are fewer.
macro_rules! across_terms {
    ($stored:expr, $spins:expr, $count:expr, $consecutive:expr, $view:ident => $body:expr) => {
        if $count >= LANES {
            vectorised!(simd => {
                let $view = Terms::<_, M, D, $consecutive> { values: $stored.values, spins: $spins, like: singles(simd) };
                $body
            })
        } else {
            let $view = Terms::<_, M, D, false> { values: $stored.values, spins: $spins, like: 0f32 };
            $body
        }
    };
}

/// The bonds whose two bytes differ.
fn unequal_ends(spins: &[u8], stretches: &[Stretch]) -> usize {
    // So many flags add up within a byte.
    const PIECE: usize = 128;
    let mut count = 0;
    vectorised!(_simd => for Stretch { bonds, ends } in stretches {
        let [a, b] = ends.map(|first| &spins[first as usize..][..bonds.len()]);
        for (a, b) in a.chunks(PIECE).zip(b.chunks(PIECE)) {
            count += usize::from(a.iter().zip(b).map(|(a, b)| u8::from(a != b)).sum::<u8>());
        }
    });
    count
}

impl<'a, M: Spins<D>, const D: usize> Stored<'a, M, D> {
    pub fn new(spins: M, system: &'a System, configuration: &'a [u8]) -> Self {
        Self { spins, system, values: bytemuck::cast_slice(configuration) }
    }
}

impl<M: Spins<D>, const D: usize> Sums for Stored<'_, M, D> {
    fn pair_sums(&mut self, pairs: &[[u32; 2]], weights: Option<&[f64]>, current: bool) -> Vec<f64> {
        across_terms!(self, Some(self.spins), pairs.len(), false, view => sums::over_pairs(self.spins, view, listed(pairs), weights, current))
    }

    fn product_sums(&mut self, term: &Term) -> Vec<f64> {
        across_terms!(self, Some(self.spins), term.count(), false, view => sums::over_products(view, term))
    }

    fn energies(&mut self) -> Vec<f64> {
        let (lattice, weights) = (self.system.lattice(), self.system.weights.as_deref());
        if lattice.stretches().len() * LONG_STRETCH > lattice.edges().len() {
            let bonds = self.pair_sums(lattice.edges(), weights, false);
            return sums::energies(self.system, &bonds, self);
        }
        if let (Some(cost), None) = (M::ONLY_COST, weights) {
            // A bond then only asks whether its spins are equal, and bytes fill a vector four times as well.
            let unequal = unequal_ends(bytemuck::cast_slice(self.values), lattice.stretches());
            return sums::energies(
                self.system,
                &[lattice.edges().len() as f64 - cost * unequal as f64],
                self,
            );
        }
        let mut sum = 0.0;
        for &Stretch { ref bonds, ends: [a, b] } in lattice.stretches() {
            let (pairs, weights) = (
                (bonds.len(), move |k| [a + k as u32, b + k as u32]),
                weights.map(|all| &all[bonds.clone()]),
            );
            sum += across_terms!(self, Some(self.spins), bonds.len(), true, view => sums::over_pairs(self.spins, view, pairs, weights, false))
                [0];
        }
        sums::energies(self.system, &[sum], self)
    }

    fn site_sums(&mut self, sites: &[u32]) -> Vec<Vec<f64>> {
        if sites.len() == self.system.sites() {
            let all = (sites.len(), |site| site as u32);
            return across_terms!(self, Some(self.spins), sites.len(), true, view => sums::over_sites(self.spins, view, all));
        }
        across_terms!(self, Some(self.spins), sites.len(), false, view => sums::over_sites(self.spins, view, listed(sites)))
    }

    fn vortices(&mut self, plaquettes: &[[u32; 4]]) -> Vec<f64> {
        across_terms!(self, None, plaquettes.len(), false, view => sums::over_plaquettes(self.spins, view, plaquettes))
    }
}

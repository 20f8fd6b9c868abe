//! A list of what to measure. It is data, so one code path serves every lattice and layout.

use super::Sums;
use crate::error::require;
use crate::{Model, Result, System};

/// The bonds that a twist in one direction acts on, for the helicity modulus.
#[derive(Debug, Clone)]
pub struct Twist {
    /// The two sites of each bond.
    pub pairs: Vec<[u32; 2]>,
    /// `J dx²` for each bond, with `dx` its length along the twist.
    pub stiffness: Vec<f64>,
    /// `J dx` for each bond.
    pub current: Vec<f64>,
}

/// What to measure. The columns of a measurement, per site, are in this order:
///
/// 1. the energy, its square, and the first component of the magnetisation;
/// 2. for each mode `a`: `|a|`, `a²` and `a⁴`;
/// 3. for each twist: `Σ J dx² cos Δφ` and `(Σ J dx sin Δφ)²`;
/// 4. the vortices for each plaquette, if there are plaquettes;
/// 5. the mean of the pair energy over each list of `correlations`.
#[derive(Debug, Clone, Default)]
pub struct Probe {
    /// Sets of sites that hold each site once.
    pub groups: Vec<Vec<u32>>,
    /// Each mode weights the spins of each group: all ones give the magnetisation.
    pub modes: Vec<Vec<f64>>,
    /// For planar spins.
    pub twists: Vec<Twist>,
    /// For planar spins: the corners, anticlockwise from the lowest.
    pub plaquettes: Vec<[u32; 4]>,
    /// Lists of pairs of sites.
    pub correlations: Vec<Vec<[u32; 2]>>,
}

impl Probe {
    /// The energy and the magnetisation.
    pub fn basic(system: &System) -> Self {
        Self { groups: vec![(0..system.sites() as u32).collect()], modes: vec![vec![1.0]], ..Self::default() }
    }

    /// The numbers in one measurement.
    pub fn columns(&self) -> usize {
        3 + 3 * self.modes.len()
            + 2 * self.twists.len()
            + usize::from(!self.plaquettes.is_empty())
            + self.correlations.len()
    }

    /// Refuses a probe that does not fit the system.
    pub fn check(&self, system: &System) -> Result<()> {
        let planar = matches!(system.model(), Model::Xy | Model::Clock(_));
        require!(
            planar || (self.twists.is_empty() && self.plaquettes.is_empty()),
            "twists and plaquettes need planar spins"
        );
        require!(
            self.groups.iter().map(Vec::len).sum::<usize>() == system.sites(),
            "groups must hold each site once"
        );
        require!(
            self.modes.iter().all(|mode| mode.len() == self.groups.len()),
            "modes must weight every group"
        );
        let whole = |twist: &Twist| {
            twist.stiffness.len() == twist.pairs.len() && twist.current.len() == twist.pairs.len()
        };
        require!(self.twists.iter().all(whole), "twists must weight every pair");
        let pairs = self.correlations.iter().chain(self.twists.iter().map(|twist| &twist.pairs));
        let lists = pairs.map(|pairs| pairs.as_flattened()).chain(self.groups.iter().map(Vec::as_slice));
        let mut sites = lists.chain([self.plaquettes.as_flattened()]).flatten();
        require!(
            sites.all(|&site| (site as usize) < system.sites()),
            "a probe must name sites of the lattice"
        );
        Ok(())
    }

    /// Each column, for each lane of a bundle.
    pub(crate) fn measure(&self, system: &System, bundle: &mut dyn Sums) -> Vec<Vec<f64>> {
        let per_site = 1.0 / system.sites() as f64;
        let map =
            |values: &[f64], f: &dyn Fn(f64) -> f64| values.iter().map(|&value| f(value)).collect::<Vec<_>>();
        let sums: Vec<_> = self.groups.iter().map(|sites| bundle.site_sums(sites)).collect();
        let lanes = sums[0][0].len();
        let combine = |weights: &[f64], component: usize| {
            let mut total = vec![0.0; lanes];
            for (weight, sums) in weights.iter().zip(&sums) {
                total.iter_mut().zip(&sums[component]).for_each(|(total, sum)| *total += weight * sum);
            }
            total.iter_mut().for_each(|total| *total /= system.sites() as f64);
            total
        };
        let signed = combine(&vec![1.0; sums.len()], 0);
        let bonds = bundle.bond_sums(system);
        let energy: Vec<f64> = bonds
            .iter()
            .zip(&signed)
            .map(|(bonds, m)| -system.coupling * bonds / system.sites() as f64 - system.field * m)
            .collect();
        let square = map(&energy, &|e| e * e);
        let mut columns = vec![energy, square, signed];
        for mode in &self.modes {
            let mut square = vec![0.0; lanes];
            for component in 0..sums[0].len() {
                square.iter_mut().zip(combine(mode, component)).for_each(|(square, a)| *square += a * a);
            }
            let (length, fourth) = (map(&square, &f64::sqrt), map(&square, &|a| a * a));
            columns.extend([length, square, fourth]);
        }
        for Twist { pairs, stiffness, current } in &self.twists {
            columns.push(map(&bundle.pair_sums(pairs, Some(stiffness), false), &|sum| sum * per_site));
            columns.push(map(&bundle.pair_sums(pairs, Some(current), true), &|sum| sum * sum * per_site));
        }
        if !self.plaquettes.is_empty() {
            columns
                .push(map(&bundle.vortices(&self.plaquettes), &|count| count / self.plaquettes.len() as f64));
        }
        for pairs in &self.correlations {
            let mut sums = bundle.pair_sums(pairs, None, false);
            sums.iter_mut().for_each(|sum| *sum /= pairs.len() as f64);
            columns.push(sums);
        }
        columns
    }
}

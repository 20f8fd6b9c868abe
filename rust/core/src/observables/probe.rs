//! A list of what to measure. It is data, so one code path serves every lattice and layout.

use super::Sums;
use super::sums::accumulate;
use crate::error::require;
use crate::{Error, Result, System, Term};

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

/// What to measure. Every column is per site, or a mean, and [`Probe::names`] says which is which.
#[derive(Debug, Clone, Default)]
pub struct Probe {
    /// Sets of sites that hold each site once. With none, the magnetisation is not measured and counts as zero.
    pub groups: Vec<Vec<u32>>,
    /// Each mode weights the spins of each group: all ones give the magnetisation. A mode `a` has the
    /// columns `a` (its length), `a^2` and `a^4`.
    pub modes: Vec<(String, Vec<f64>)>,
    /// For planar spins. Twist k has the columns `stiffness k`, which is `Σ J dx² cos Δφ`, and
    /// `current^2 k`, which is `(Σ J dx sin Δφ)²`.
    pub twists: Vec<Twist>,
    /// For planar spins: the corners, anticlockwise from the lowest. They give `vortex_density`.
    pub plaquettes: Vec<[u32; 4]>,
    /// Pairs of sites, each list with a column for the mean of its pair term.
    pub correlations: Vec<(String, Vec<[u32; 2]>)>,
    /// For spins that are numbers. Each term has a column for the mean of its products.
    pub products: Vec<(String, Term)>,
}

impl Probe {
    /// The energy and the magnetisation.
    pub fn basic(system: &System) -> Self {
        let modes = vec![("magnetization".into(), vec![1.0])];
        Self { groups: vec![(0..system.sites() as u32).collect()], modes, ..Self::default() }
    }

    /// The name of each number in one measurement.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = ["energy", "energy^2", "signed_magnetization"].map(String::from).into();
        names.extend(
            self.modes.iter().flat_map(|(name, _)| ["", "^2", "^4"].map(|power| format!("{name}{power}"))),
        );
        names.extend(
            (0..self.twists.len())
                .flat_map(|axis| [format!("stiffness {axis}"), format!("current^2 {axis}")]),
        );
        names.extend((!self.plaquettes.is_empty()).then(|| "vortex_density".into()));
        names.extend(self.correlations.iter().map(|(name, _)| name.clone()));
        names.extend(self.products.iter().map(|(name, _)| name.clone()));
        names
    }

    /// The column with this name.
    pub fn column(&self, name: &str) -> Result<usize> {
        let found = self.names().iter().position(|known| known == name);
        found.ok_or_else(|| Error::Invalid(format!("the probe has no column {name:?}")))
    }

    /// Refuses a probe that does not fit the system.
    pub fn check(&self, system: &System) -> Result<()> {
        let abilities = system.model().abilities();
        require!(
            self.products
                .iter()
                .all(|(_, term)| (abilities.products || abilities.signs) && term.fits(system.sites())),
            "products need spins that are numbers, on different sites of the lattice"
        );
        require!(
            abilities.planar || (self.twists.is_empty() && self.plaquettes.is_empty()),
            "twists and plaquettes need planar spins"
        );
        require!(
            self.groups.is_empty() || self.groups.iter().map(Vec::len).sum::<usize>() == system.sites(),
            "groups must hold each site once"
        );
        require!(
            self.modes.iter().all(|(_, mode)| mode.len() == self.groups.len()),
            "modes must weight every group"
        );
        let whole = |twist: &Twist| {
            twist.stiffness.len() == twist.pairs.len() && twist.current.len() == twist.pairs.len()
        };
        require!(self.twists.iter().all(whole), "twists must weight every pair");
        let pairs = self
            .correlations
            .iter()
            .map(|(_, pairs)| pairs)
            .chain(self.twists.iter().map(|twist| &twist.pairs));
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
        let energy = map(&bundle.energies(), &|total| total / system.sites() as f64);
        let (lanes, components) = (energy.len(), sums.first().map_or(0, Vec::len));
        let combine = |weights: &[f64], component: usize| {
            let mut total = vec![0.0; lanes];
            for (&weight, sums) in weights.iter().zip(&sums) {
                accumulate(&mut total, weight, &sums[component]);
            }
            total.iter_mut().for_each(|total| *total /= system.sites() as f64);
            total
        };
        let signed = combine(&vec![1.0; sums.len()], 0);
        let square = map(&energy, &|e| e * e);
        let mut columns = vec![energy, square, signed];
        for (_, mode) in &self.modes {
            let mut square = vec![0.0; lanes];
            for component in 0..components {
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
        for (_, pairs) in &self.correlations {
            let mut sums = bundle.pair_sums(pairs, None, false);
            sums.iter_mut().for_each(|sum| *sum /= pairs.len() as f64);
            columns.push(sums);
        }
        for (_, term) in &self.products {
            columns.push(map(&bundle.product_sums(term), &|sum| sum / term.count() as f64));
        }
        columns
    }
}

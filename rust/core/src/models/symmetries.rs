//! Symmetries that involve the lattice. Those of the spins alone are in [`Spins`](super::Spins).

use crate::lanes::random::Rng;

/// Operations that keep the energy. They carry a sample between ordered states that no chain would connect.
#[derive(Debug, Clone, Default)]
pub struct Symmetries {
    /// Sets of sites whose signs can be reversed together. Every combination of them is a symmetry too.
    pub flips: Vec<Vec<u32>>,
    /// The rotations and reflections of the lattice, as the source of each site. With the translations
    /// they form a group.
    pub permutations: Vec<Vec<u32>>,
    /// The cells along each axis, if any translation by whole cells is a symmetry.
    pub periods: Vec<usize>,
}

impl Symmetries {
    pub(crate) fn is_trivial(&self) -> bool {
        self.flips.is_empty() && self.permutations.is_empty() && self.periods.is_empty()
    }

    pub(crate) fn fits(&self, sites: usize) -> bool {
        self.flips.iter().chain(&self.permutations).flatten().all(|&site| (site as usize) < sites)
            && self.permutations.iter().all(|sources| sources.len() == sites)
            && sites.is_multiple_of(self.periods.iter().product())
    }

    /// Applies a uniformly drawn symmetry to a stored configuration.
    pub(crate) fn apply(&self, row: &mut [u8], site_bytes: usize, rng: &mut Rng) {
        if !self.permutations.is_empty() {
            let (sources, before) = (&self.permutations[rng.below(self.permutations.len())], row.to_vec());
            if site_bytes == 1 {
                row.iter_mut().zip(sources).for_each(|(spin, &source)| *spin = before[source as usize]);
            } else {
                for (spin, &source) in row.chunks_exact_mut(site_bytes).zip(sources) {
                    spin.copy_from_slice(&before[source as usize * site_bytes..][..site_bytes]);
                }
            }
        }
        let mut length = row.len();
        for &period in &self.periods {
            let shift = rng.below(period) * (length / period);
            row.chunks_exact_mut(length).for_each(|line| line.rotate_left(shift));
            length /= period;
        }
        for sites in &self.flips {
            let sign = [1, -1][rng.below(2)];
            if site_bytes == 1 {
                let spins: &mut [i8] = bytemuck::cast_slice_mut(row);
                sites.iter().for_each(|&site| spins[site as usize] *= sign);
            } else {
                // Adding zero turns -0.0 into 0.0.
                let spins: &mut [f32] = bytemuck::cast_slice_mut(row);
                sites
                    .iter()
                    .for_each(|&site| spins[site as usize] = spins[site as usize] * f32::from(sign) + 0.0);
            }
        }
    }
}

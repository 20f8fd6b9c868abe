//! Energies of continuous coordinates.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Simd, SimdBase, f64x8};

use super::batch::{Batch, Doubles};
use crate::error::require;
use crate::lanes::math::cos_sin;
use crate::lanes::{each, vectorised};
use crate::lattice::{Stretch, Table};
use crate::{Result, System};

/// An energy and its gradient, for a whole batch at a time.
pub trait Potential: Send + Sync {
    /// The number of coordinates.
    fn dimension(&self) -> usize;

    /// Sets the energy and the gradient of each run from its position.
    fn evaluate(&self, batch: &mut Batch) -> Result<()>;

    /// The most runs that one batch should hold. Small batches stay in the cache.
    fn batch_runs(&self) -> usize {
        8 * (16 / self.dimension()).max(1)
    }

    /// The potential as planar spins, if that is what it is.
    fn rotors(&self) -> Option<&Rotors> {
        None
    }
}

impl Batch {
    /// Calls `evaluate` with each group's positions and gradients, and stores the energy it returns.
    #[inline(always)]
    fn by_group<S: Simd>(&mut self, mut evaluate: impl FnMut(&[Doubles], &mut [Doubles]) -> f64x8<S>) {
        for group in 0..self.energy.len() {
            let span = self.span(group);
            let parts = evaluate(&self.position[span.clone()], &mut self.gradient[span]);
            let energy = self.total(parts);
            self.energy[group].set(energy);
        }
    }
}

/// `E = x⁴/4 - x²/2`, in one coordinate.
pub struct DoubleWell;

impl Potential for DoubleWell {
    fn dimension(&self) -> usize {
        1
    }

    fn evaluate(&self, batch: &mut Batch) -> Result<()> {
        vectorised!(simd => batch.by_group(#[inline(always)] |position, gradient| {
            let x = position[0].get(simd);
            let square = x * x;
            gradient[0].set(x * (square - 1.0));
            square * (square * 0.25 - 0.5)
        }));
        Ok(())
    }
}

/// `E = xᵀJx/2 + hᵀx`.
pub struct Gaussian {
    couplings: Vec<f64>,
    field: Vec<f64>,
}

impl Gaussian {
    /// `couplings` is the symmetric matrix J, row by row, and `field` is h.
    pub fn new(couplings: Vec<f64>, field: Vec<f64>) -> Result<Self> {
        require!(
            !field.is_empty() && couplings.len() == field.len().pow(2),
            "J must be a square matrix with a row for each entry of h"
        );
        Ok(Self { couplings, field })
    }
}

impl Potential for Gaussian {
    fn dimension(&self) -> usize {
        self.field.len()
    }

    fn evaluate(&self, batch: &mut Batch) -> Result<()> {
        vectorised!(simd => batch.by_group(#[inline(always)] |position, gradient| {
            let mut energy = f64x8::splat(simd, 0.0);
            for (index, (row, &field)) in self.couplings.chunks_exact(position.len()).zip(&self.field).enumerate() {
                // Two running sums keep the additions from waiting on each other.
                let mut sums = [f64x8::splat(simd, field), f64x8::splat(simd, 0.0)];
                for (x, &coupling) in position.iter().zip(row) {
                    sums = [sums[1], sums[0] + x.get(simd) * coupling];
                }
                gradient[index].set(sums[0] + sums[1]);
                energy += position[index].get(simd) * (sums[0] + sums[1] + field);
            }
            energy * 0.5
        }));
        Ok(())
    }
}

/// `E = p²/2`: the momenta of Hamiltonian Monte Carlo.
pub(super) struct Kinetic(pub usize);

impl Potential for Kinetic {
    fn dimension(&self) -> usize {
        self.0
    }

    fn evaluate(&self, batch: &mut Batch) -> Result<()> {
        vectorised!(simd => batch.by_group(#[inline(always)] |momenta, gradient| {
            gradient.copy_from_slice(momenta);
            let mut energy = f64x8::splat(simd, 0.0);
            for momentum in momenta {
                energy += momentum.get(simd) * momentum.get(simd);
            }
            energy * 0.5
        }));
        Ok(())
    }
}

/// The XY model, with an angle for each site.
pub struct Rotors {
    /// Each site's neighbours, with their J.
    bonds: Table<(u32, f64)>,
    system: Arc<System>,
}

impl Rotors {
    /// The energy of an XY system.
    pub fn new(system: &Arc<System>) -> Result<Self> {
        require!(
            system.model().abilities().planar && system.model().states() == 0,
            "energy must be the XY model: no other lattice model has angles as coordinates"
        );
        let edges = system.lattice().edges().iter().enumerate();
        let both_ways =
            edges.flat_map(|(edge, &[a, b])| [(a, (b, system.bond(edge))), (b, (a, system.bond(edge)))]);
        Ok(Self { bonds: Table::new(system.sites(), both_ways), system: Arc::clone(system) })
    }

    /// `(cos, sin)` of each angle.
    #[inline(always)]
    pub(super) fn unit_vectors<S: Simd>(simd: S, angles: &[Doubles], spins: &mut Vec<[f64x8<S>; 2]>) {
        spins.clear();
        spins.reserve(angles.len());
        for angle in angles {
            spins.push(cos_sin(angle.get(simd) * TAU.recip()));
        }
    }

    /// `Σ J sⱼ` over the neighbours of a site.
    #[inline(always)]
    pub(super) fn local_field<S: Simd>(
        &self,
        simd: S,
        spins: &[[f64x8<S>; 2]],
        site: usize,
    ) -> [f64x8<S>; 2] {
        let mut field = [f64x8::splat(simd, 0.0); 2];
        for &(other, coupling) in self.bonds.rows().row(site) {
            let [cos, sin] = spins[other as usize];
            field = [field[0] + cos * coupling, field[1] + sin * coupling];
        }
        field
    }

    /// The unit vectors and the local fields of a spread run, component by component.
    #[inline(always)]
    fn spread_fields<S: Simd>(&self, simd: S, angles: &[Doubles], room: &mut [Doubles]) {
        let ((spins, fields), coupling) = (room.split_at_mut(2 * angles.len()), self.system.coupling);
        let (cosines, sines) = spins.split_at_mut(angles.len());
        for ((angle, cosine), sine) in angles.iter().zip(cosines).zip(sines) {
            let [cos, sin] = cos_sin(angle.get(simd) * TAU.recip());
            cosine.set(cos);
            sine.set(sin);
        }
        for (spins, fields) in spins.chunks(angles.len()).zip(fields.chunks_mut(angles.len())) {
            let (spins, fields): (&[f64], &mut [f64]) = (cast_slice(spins), cast_slice_mut(fields));
            fields.fill(0.0);
            for Stretch { bonds, ends: [a, b] } in self.system.lattice().stretches() {
                for (&site, &other) in [(a, b), (b, a)] {
                    let pairs =
                        fields[site as usize..][..bonds.len()].iter_mut().zip(&spins[other as usize..]);
                    match &self.system.weights {
                        None => {
                            for (field, spin) in pairs {
                                *field += spin * coupling;
                            }
                        }
                        Some(weights) => {
                            for ((field, spin), weight) in pairs.zip(&weights[bonds.clone()]) {
                                *field += spin * (coupling * weight);
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Sets a spin's gradient from its local field, and returns its share of the energy.
#[inline(always)]
fn rotor<S: Simd>([cos, sin]: [f64x8<S>; 2], [x, y]: [f64x8<S>; 2], gradient: &mut Doubles) -> f64x8<S> {
    gradient.set(sin * x - cos * y);
    (cos * x + sin * y) * -0.5
}

impl Potential for Rotors {
    fn dimension(&self) -> usize {
        self.bonds.len()
    }

    fn evaluate(&self, batch: &mut Batch) -> Result<()> {
        let (is_spread, count, mut room) =
            (batch.is_spread, batch.dimension, std::mem::take(&mut batch.room));
        vectorised!(simd => {
            let mut spins = vec![];
            batch.by_group(#[inline(always)] |angles, gradient| {
                let mut energy = f64x8::splat(simd, 0.0);
                if is_spread {
                    room.resize(4 * count, Doubles::default());
                    self.spread_fields(simd, angles, &mut room);
                    for (index, gradient) in gradient.iter_mut().enumerate() {
                        let [cos, sin, x, y] = each(#[inline(always)] |part| room[part * count + index].get(simd));
                        energy += rotor([cos, sin], [x, y], gradient);
                    }
                } else {
                    Self::unit_vectors(simd, angles, &mut spins);
                    for (site, (&spin, gradient)) in spins.iter().zip(gradient).enumerate() {
                        energy += rotor(spin, self.local_field(simd, &spins, site), gradient);
                    }
                }
                energy
            });
        });
        batch.room = room;
        Ok(())
    }

    fn rotors(&self) -> Option<&Rotors> {
        Some(self)
    }
}

//! The positions of some runs, with their energies and gradients.

use fearless_simd::{ExtractToken, Simd, SimdBase, f64x8, mask64x8};

use crate::lanes::real::Real;
use crate::lanes::vectorised;

/// Runs in a vector.
pub const RUNS: usize = 8;

/// One number for each run of a group, in memory.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Doubles(pub [f64; RUNS]);

impl Doubles {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, values: f64x8<S>) {
        self.0 = values.to_array();
    }
}

/// Runs in groups of eight, stored group by group and within a group coordinate by coordinate.
///
/// Or else one run, spread over all lanes, each of which holds its whole energy. The coordinates that
/// pad its last vector have no energy, so they change no decision.
#[derive(Clone)]
pub struct Batch {
    pub(super) runs: usize,
    coordinates: usize,
    pub(super) is_spread: bool,
    /// The vectors of one group.
    pub(super) dimension: usize,
    pub(super) position: Vec<Doubles>,
    pub(super) gradient: Vec<Doubles>,
    pub(super) energy: Vec<Doubles>,
    /// Memory that a potential reuses.
    pub(super) room: Vec<Doubles>,
}

impl Batch {
    /// A batch with one run at each position. There must be at least one, and all equally long.
    pub fn new(positions: &[&[f64]]) -> Self {
        let (runs, dimension) = (positions.len(), positions[0].len());
        // Spare lanes repeat real runs, so they stay wherever the energy is well behaved.
        let vector = |index: usize| {
            Doubles(std::array::from_fn(|lane| {
                positions[(index / dimension * RUNS + lane) % runs][index % dimension]
            }))
        };
        let position: Vec<_> = (0..runs.div_ceil(RUNS) * dimension).map(vector).collect();
        let (gradient, energy) =
            (vec![Doubles::default(); position.len()], vec![Doubles::default(); runs.div_ceil(RUNS)]);
        Self {
            runs,
            coordinates: dimension,
            is_spread: false,
            dimension,
            position,
            gradient,
            energy,
            room: vec![],
        }
    }

    /// A batch of one run, with consecutive coordinates in the lanes of a vector.
    pub(super) fn spread(coordinates: &[f64]) -> Self {
        let dimension = coordinates.len().div_ceil(RUNS);
        let (mut position, gradient) =
            (vec![Doubles::default(); dimension], vec![Doubles::default(); dimension]);
        bytemuck::cast_slice_mut(&mut position)[..coordinates.len()].copy_from_slice(coordinates);
        let energy = vec![Doubles::default()];
        Self {
            runs: 1,
            coordinates: coordinates.len(),
            is_spread: true,
            dimension,
            position,
            gradient,
            energy,
            room: vec![],
        }
    }

    /// For each lane, the sum over the lanes of its run.
    #[inline(always)]
    pub(super) fn total<S: Simd>(&self, parts: f64x8<S>) -> f64x8<S> {
        if self.is_spread { f64x8::splat(parts.simd, parts.to_array().iter().sum()) } else { parts }
    }

    /// For each lane, the value of the first lane of its run.
    #[inline(always)]
    pub(super) fn by_run<S: Simd>(&self, values: f64x8<S>) -> f64x8<S> {
        if self.is_spread { f64x8::splat(values.simd, values[0]) } else { values }
    }

    fn of_run(&self, vectors: &[Doubles], run: usize) -> impl Iterator<Item = f64> {
        let values: &[f64] = bytemuck::cast_slice(&vectors[self.span(run / RUNS)]);
        values[run % RUNS..]
            .iter()
            .step_by(if self.is_spread { 1 } else { RUNS })
            .take(self.coordinates)
            .copied()
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// The coordinates of one run.
    pub fn position(&self, run: usize) -> impl Iterator<Item = f64> {
        self.of_run(&self.position, run)
    }

    /// The gradient of one run.
    pub fn gradient(&self, run: usize) -> impl Iterator<Item = f64> {
        self.of_run(&self.gradient, run)
    }

    /// The energy of one run.
    pub fn energy(&self, run: usize) -> f64 {
        self.energy[run / RUNS].0[run % RUNS]
    }

    /// Gives one run its energy and gradient.
    pub fn set(&mut self, run: usize, energy: f64, gradient: &[f64]) {
        self.energy[run / RUNS].0[run % RUNS] = energy;
        let span = self.span(run / RUNS);
        self.gradient[span]
            .iter_mut()
            .zip(gradient)
            .for_each(|(vector, &value)| vector.0[run % RUNS] = value);
    }

    /// Where the coordinates of a group are.
    #[inline(always)]
    pub(super) fn span(&self, group: usize) -> std::ops::Range<usize> {
        group * self.dimension..(group + 1) * self.dimension
    }

    /// The lanes of a group that hold a run, as bits.
    #[inline(always)]
    pub(super) fn used(&self, group: usize) -> u64 {
        (1 << (self.runs - group * RUNS).min(RUNS)) - 1
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.position.copy_from_slice(&other.position);
        self.gradient.copy_from_slice(&other.gradient);
    }

    /// Moves each run by `scale` times its `factor` times the gradient of another batch.
    pub(super) fn shear(&mut self, scale: f64, factors: &[Doubles], other: &Self) {
        let groups =
            self.position.chunks_exact_mut(self.dimension).zip(other.gradient.chunks_exact(self.dimension));
        vectorised!(simd => for ((positions, gradients), factor) in groups.zip(factors) {
            let factor = factor.get(simd) * scale;
            for (position, gradient) in positions.iter_mut().zip(gradients) {
                position.set(position.get(simd) + factor * gradient.get(simd));
            }
        });
    }

    /// Takes over the `accepted` runs of one group of a trial.
    #[inline(always)]
    pub(super) fn adopt<S: Simd>(&mut self, trial: &Self, group: usize, accepted: mask64x8<S>) {
        let (simd, span) = (accepted.token(), self.span(group));
        for (own, tried) in [(&mut self.position, &trial.position), (&mut self.gradient, &trial.gradient)] {
            for (own, tried) in own[span.clone()].iter_mut().zip(&tried[span.clone()]) {
                own.set(f64x8::select(accepted, tried.get(simd), own.get(simd)));
            }
        }
        let energy = &mut self.energy[group];
        energy.set(f64x8::select(accepted, trial.energy[group].get(simd), energy.get(simd)));
    }
}

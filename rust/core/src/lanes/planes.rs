//! Real-valued spins in memory: one plane for each component, with a slot's lanes side by side.

use crate::lanes::each;
use crate::lanes::real::Float;

/// The planes are equally long. Cutting each to the length of the first lets the compiler check an index once.
pub struct Planes<'a, const D: usize>(pub [&'a mut [f32]; D]);

impl<'a, const D: usize> Planes<'a, D> {
    #[inline(always)]
    pub fn new(values: &'a mut [f32]) -> Self {
        let length = values.len() / D;
        let mut rest = values;
        Self(std::array::from_fn(|_| {
            let plane;
            (plane, rest) = std::mem::take(&mut rest).split_at_mut(length);
            plane
        }))
    }

    #[inline(always)]
    pub fn get<R: Float>(&self, like: R, vector: usize) -> [R; D] {
        each(
            #[inline(always)]
            |c| like.read_vector(&self.0[c][..self.0[0].len()], vector),
        )
    }

    /// The vector that starts at any slot.
    #[inline(always)]
    pub fn get_from<R: Float>(&self, like: R, slot: usize) -> [R; D] {
        each(
            #[inline(always)]
            |c| like.read(&self.0[c][..self.0[0].len()][slot..slot + R::LANES]),
        )
    }

    #[inline(always)]
    pub fn set<R: Float>(&mut self, vector: usize, spin: [R; D]) {
        let length = self.0[0].len();
        for (plane, component) in self.0.iter_mut().zip(spin) {
            component.write_vector(&mut plane[..length], vector);
        }
    }
}

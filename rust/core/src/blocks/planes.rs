//! Real-valued spins in memory: one plane for each component, with a slot's lanes side by side.

use crate::lanes::each;
use crate::lanes::real::Float;
use crate::updates::cluster::Chain;

pub struct Planes<'a, const D: usize>(pub [&'a mut [f32]; D]);

impl<'a, const D: usize> Planes<'a, D> {
    #[inline(always)]
    pub fn new(values: &'a mut [f32]) -> Self {
        // Equal lengths let the compiler check an index once for all planes.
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
            |c| like.read(&self.0[c][vector * R::LANES..(vector + 1) * R::LANES]),
        )
    }

    #[inline(always)]
    pub fn set<R: Float>(&mut self, vector: usize, spin: [R; D]) {
        for (plane, component) in self.0.iter_mut().zip(spin) {
            component.write(&mut plane[vector * R::LANES..(vector + 1) * R::LANES]);
        }
    }

    /// One of `WIDTH` chains.
    #[inline(always)]
    pub fn lane<const WIDTH: usize>(self, lane: usize) -> Lane<'a, D, WIDTH> {
        Lane(Planes(self.0.map(|plane| &mut plane[lane..])))
    }
}

pub struct Lane<'a, const D: usize, const WIDTH: usize>(Planes<'a, D>);

impl<const D: usize, const WIDTH: usize> Chain<D> for Lane<'_, D, WIDTH> {
    const STRIDED: bool = WIDTH > 1;

    #[inline(always)]
    fn first_slots(&mut self, count: usize) -> impl Chain<D> {
        Lane::<D, WIDTH>(Planes(self.0.0.each_mut().map(|plane| &mut plane[..count * WIDTH])))
    }

    #[inline(always)]
    fn spin(&self, slot: usize) -> [f32; D] {
        self.0.get(0.0, slot * WIDTH)
    }

    #[inline(always)]
    fn set_spin(&mut self, slot: usize, spin: [f32; D]) {
        self.0.set(slot * WIDTH, spin);
    }
}

//! The vector layer: run-time dispatch, arithmetic on lanes, and random streams.
//!
//! Lane counts are logical: 256 bits, 16 singles or 8 doubles on every processor. Together with
//! the absence of fused multiply-adds, this makes a seed give the same bits on every back end.
//!
//! Whatever runs inside `vectorised!` must be `#[inline(always)]`, closures included. Code that
//! is not inlined is compiled without the wide instructions and is many times slower.

pub mod backend;
pub(crate) mod bits;
pub(crate) mod coins;
pub(crate) mod math;
pub(crate) mod planes;
pub(crate) mod random;
pub(crate) mod real;

pub(crate) use backend::vectorised;
pub use random::Seed;

/// Chains in a vector of single-precision numbers.
pub(crate) const LANES: usize = 16;

/// A zeroed buffer that starts on a cache line, so that no vector load straddles two.
#[derive(Clone, Default)]
pub(crate) struct Aligned(Vec<Line>);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line([u8; 64]);

impl Aligned {
    /// Room for at least `count` values of type `T`.
    pub fn new<T>(count: usize) -> Self {
        Self(vec![Line([0; 64]); (count * size_of::<T>()).div_ceil(64)])
    }

    #[inline(always)]
    pub fn view_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// `std::array::from_fn`, but certain to be inlined.
#[inline(always)]
pub(crate) fn each<T: Copy, const D: usize>(mut value: impl FnMut(usize) -> T) -> [T; D] {
    let mut values = [value(0); D];
    for (index, slot) in values.iter_mut().enumerate().skip(1) {
        *slot = value(index);
    }
    values
}

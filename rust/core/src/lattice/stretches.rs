//! The bonds of a lattice as stretches, along which both ends move on by one site at a time.
//!
//! A regular lattice has few, and its spins can then be read in order, with no table.

use std::ops::Range;

use super::Lattice;

/// Consecutive bonds.
pub struct Stretch {
    pub bonds: Range<usize>,
    /// The sites of the first.
    pub ends: [u32; 2],
}

impl Lattice {
    pub(crate) fn stretches(&self) -> &[Stretch] {
        self.stretches.get_or_init(|| {
            let mut first = 0;
            let stretch = |own: &[[u32; 2]]| {
                first += own.len();
                Stretch { bonds: first - own.len()..first, ends: own[0] }
            };
            self.edges.chunk_by(|[a, b], next| [a + 1, b + 1] == *next).map(stretch).collect()
        })
    }
}

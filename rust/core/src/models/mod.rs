//! A model knows its spins, its energy and its symmetry. It knows no lattice and no update.
//!
//! The energy is `-Σ J pair(sᵢ, sⱼ) - h Σ sᵢ[0]`. Spins that are plain numbers may have any further terms.

pub(crate) mod bits;
mod clock;
mod heisenberg;
mod ising;
mod potts;
mod spin_one;
mod spins;
mod symmetries;
mod system;
mod valued;
mod xy;

pub(crate) use spins::{Spins, Surroundings, Value, polar, renormalise, weighted, wrap};
pub use symmetries::Symmetries;
pub(crate) use system::MOST_TESTS;
pub use system::System;
pub use valued::States;
pub(crate) use {
    clock::Clock, heisenberg::Heisenberg, ising::Ising, potts::Potts, spin_one::SpinOne, valued::Valued,
    xy::Xy,
};

/// The built-in models, with the type of one site in a configuration.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Model {
    /// `i8`, +1 or -1.
    Ising,
    /// `f32`, an angle in `[0, 2π)`.
    Xy,
    /// `u8`, one of this many states.
    Potts(usize),
    /// `u8`, one of this many directions.
    Clock(usize),
    /// Three `f32`, a unit vector.
    Heisenberg,
    /// `i8`, one of these numbers.
    Integer(States),
    /// `f32`, one of these numbers.
    Fractional(States),
}

/// The table of models: evaluates an expression with `$spins` bound to the model's [`Spins`].
macro_rules! with_spins {
    ($model:expr, $spins:ident => $body:expr) => {{
        use $crate::models::*;
        match $model {
            Model::Ising => {
                let $spins = Ising;
                $body
            }
            Model::Xy => {
                let $spins = Xy;
                $body
            }
            Model::Potts(q) => {
                let $spins = Potts(q);
                $body
            }
            Model::Clock(q) => {
                let $spins = Clock(q);
                $body
            }
            Model::Heisenberg => {
                let $spins = Heisenberg;
                $body
            }
            Model::Integer(states) => {
                let $spins = Valued::<i8>::new(states);
                $body
            }
            Model::Fractional(states) => {
                let $spins = Valued::<f32>::new(states);
                $body
            }
        }
    }};
}
pub(crate) use with_spins;

/// What the spins of a model can do. Nothing outside this module asks which model it has.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Abilities {
    /// Whether they take a field.
    pub field: bool,
    /// Whether they take terms that are no bonds.
    pub products: bool,
    /// Whether they have an angle in a plane.
    pub planar: bool,
    /// Whether they are +1 or -1.
    pub signs: bool,
    /// Whether a cluster can be reflected, which suits both signs of J. Labels can only be exchanged.
    pub reflections: bool,
    pub bits: Option<bits::BitModel>,
}

impl Model {
    /// The bytes that one site takes in a configuration.
    pub fn site_bytes(self) -> usize {
        fn of<M: Spins<D>, const D: usize>(_: M) -> usize {
            M::VALUES * size_of::<M::Value>()
        }
        with_spins!(self, spins => of(spins))
    }

    /// The number of states of one spin, or zero where it is continuous.
    pub fn states(self) -> usize {
        with_spins!(self, spins => spins.states())
    }

    pub(crate) fn abilities(self) -> Abilities {
        with_spins!(self, spins => spins.abilities())
    }

    /// The length of the longest spin.
    pub(crate) fn longest(self) -> f64 {
        with_spins!(self, spins => spins.longest())
    }
}

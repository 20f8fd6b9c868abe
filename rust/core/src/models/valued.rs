//! Spins that are one of a few numbers, with an energy that is any sum of their products.
//!
//! A spin is (value, index).

use std::marker::PhantomData;

use super::bits::BitModel;
use super::{Abilities, Spins, Surroundings, Value};
use crate::Result;
use crate::error::require;
use crate::lanes::each;
use crate::lanes::random::Rng;
use crate::lanes::real::Float;

const MOST_STATES: usize = 16;

/// The numbers that a spin can be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct States {
    values: [f32; MOST_STATES],
    count: usize,
    /// The step from each to the next, if that gives them all exactly.
    step: Option<f32>,
}

impl States {
    /// From 2 to 16 finite numbers, in rising order.
    pub fn new(values: &[f32]) -> Result<Self> {
        let count = values.len();
        require!(
            (2..=MOST_STATES).contains(&count),
            "states must be 2 to {MOST_STATES} numbers, not {count}"
        );
        require!(
            values.iter().all(|value| value.is_finite()) && values.is_sorted_by(|a, b| a < b),
            "states must be finite, and rise"
        );
        let step = Some(values[1] - values[0]).filter(|step| {
            values.iter().zip(0u8..).all(|(&value, index)| value == f32::from(index) * step + values[0])
        });
        Ok(Self { values: std::array::from_fn(|index| values[index.min(count - 1)]), count, step })
    }
}

/// `V` is the type in which a spin is stored.
#[derive(Clone, Copy)]
pub struct Valued<V>(States, PhantomData<V>);

impl<V> Valued<V> {
    pub fn new(states: States) -> Self {
        Self(states, PhantomData)
    }

    #[inline(always)]
    fn values(&self) -> &[f32] {
        &self.0.values[..self.0.count]
    }
}

/// `value` to a positive power.
#[inline(always)]
fn power<R: Float>(value: R, exponent: u8) -> R {
    let mut product = value;
    for _ in 1..exponent {
        product = product * value;
    }
    product
}

impl<V: Value> Spins<2> for Valued<V> {
    type Value = V;
    const COMPONENTS: usize = 1;
    const DISCRETE: bool = true;

    fn abilities(self) -> Abilities {
        let values = self.values();
        let bits = match values {
            _ if size_of::<V>() > 1 => None,
            [-1.0, 1.0] => Some(BitModel::Signs),
            [-1.0, 0.0, 1.0] => Some(BitModel::SpinOne),
            _ => None,
        };
        Abilities {
            field: true,
            products: true,
            planar: false,
            signs: bits == Some(BitModel::Signs),
            reflections: values.iter().zip(values.iter().rev()).all(|(a, b)| *a == -b),
            bits,
        }
    }

    fn longest(self) -> f64 {
        self.values().iter().fold(0.0, |longest, value| value.abs().max(longest)).into()
    }

    #[inline(always)]
    fn decode<R: Float>(self, [value, _]: [R; 2]) -> [R; 2] {
        let mut index = value.splat(0.0);
        for &state in &self.values()[1..] {
            index = index + value.splat(1.0).only(value.splat(state).at_most(value));
        }
        [value, index]
    }

    /// Which flips keep the energy depends on the terms, so [`Symmetries`](super::Symmetries) lists them.
    fn randomise(self, _configuration: &mut [V], _rng: &mut Rng) {}

    #[inline(always)]
    fn states(self) -> usize {
        self.0.count
    }

    #[inline(always)]
    fn state<R: Float>(self, index: R) -> [R; 2] {
        if let Some(step) = self.0.step {
            return [index * step + self.0.values[0], index];
        }
        // A loop of fixed length unrolls. One over `values()` would copy the table for each attempt.
        let mut value = index.splat(self.0.values[0]);
        each::<(), MOST_STATES>(
            #[inline(always)]
            |k| value = R::select(index.equals(index.splat(k as f32)), index.splat(self.0.values[k]), value),
        );
        [value, index]
    }

    #[inline(always)]
    fn index<R: Float>(self, [_, index]: [R; 2]) -> R {
        index
    }

    #[inline(always)]
    fn energy_change<R: Float>(
        self,
        around: &impl Surroundings<R, 2>,
        [old, _]: [R; 2],
        [new, _]: [R; 2],
    ) -> R {
        let mut change = around.local_field()[0] * (old - new);
        around.products(
            #[inline(always)]
            |exponent, factor| change = change + factor * (power(old, exponent) - power(new, exponent)),
        );
        change
    }

    #[inline(always)]
    fn state_energies<R: Float>(
        self,
        around: &impl Surroundings<R, 2>,
        states: &[[f32; 2]],
        energies: &mut [R],
    ) {
        let field = around.local_field()[0];
        for (energy, &[value, _]) in energies.iter_mut().zip(states) {
            *energy = field * -value;
        }
        around.products(
            #[inline(always)]
            |exponent, factor| {
                for (energy, &[value, _]) in energies.iter_mut().zip(states) {
                    *energy = *energy - factor * power(value, exponent);
                }
            },
        );
    }

    #[inline(always)]
    fn project<R: Float>(self, _mirror: [R; 2], [value, _]: [R; 2]) -> R {
        value
    }

    #[inline(always)]
    fn reflect<R: Float>(self, _mirror: [R; 2], [value, index]: [R; 2]) -> [R; 2] {
        // Subtracting from zero keeps a vacancy at +0.
        [value.splat(0.0) - value, -index + (self.0.count - 1) as f32]
    }
}

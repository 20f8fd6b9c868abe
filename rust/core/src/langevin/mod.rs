//! Overdamped Langevin dynamics, with the forces of Ohzeki and Ichiki that break detailed balance.
//!
//! `dx = (-∇E + γ F) dt + √(2T) dW`. A vector lane is an independent run, unless the runs are few or large.
//!
//! ```
//! use phaserust::langevin::{DoubleWell, Dynamics, Force, Integrator, Settings};
//! use phaserust::{Seed, Watch};
//!
//! let settings =
//!     Settings { temperature: 1.0, force: Force::Duplicate, gamma: 5.0, step: 0.01, integrator: Integrator::Exact };
//! let (watch, energy) = (Watch::default(), std::sync::Arc::new(DoubleWell));
//! let mut dynamics = Dynamics::new(energy, settings, &[1.0; 2 * 4000], Seed(1), &watch)?;
//!
//! let (mut positions, mut energies) = (vec![0.0; 2 * 4000], vec![0.0; 2 * 4000]);
//! dynamics.record(500, &mut positions, &mut energies, &watch)?;
//! let square = positions.iter().map(|x| x * x).sum::<f64>() / 8000.0;
//! assert!((square - 1.0418).abs() < 0.055); // quadrature, within five standard errors
//! # Ok::<(), phaserust::Error>(())
//! ```

mod batch;
mod dynamics;
mod exponential;
mod integrators;
mod potentials;
mod rotational;

pub use batch::Batch;
pub use dynamics::Dynamics;
pub use potentials::{DoubleWell, Gaussian, Potential, Rotors};

/// A force that leaves the Gibbs distribution stationary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Force {
    /// Ordinary Langevin dynamics.
    None,
    /// Two replicas: `F₁ = ∇E(x₂)` and `F₂ = -∇E(x₁)`.
    Duplicate,
    /// `F[P(i)] = ∇E[P(i - 1)] - ∇E[P(i + 1)]`, for this permutation `P`.
    Rotational(Vec<usize>),
    /// `Fᵢ = exp(Eᵢ/T)`, with `Eᵢ` the energy of the bonds of site i. It needs [`Rotors`].
    Exponential,
}

/// How one step is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Integrator {
    /// The flow of the force, then a Metropolis-adjusted Langevin step. Exact at any step size.
    Exact,
    /// The Euler–Maruyama step. It is biased, and may diverge.
    Euler,
    /// Hamiltonian Monte Carlo, with this many leapfrog steps in a trajectory.
    Hamiltonian(usize),
}

/// What drives the runs.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Positive.
    pub temperature: f64,
    /// The force `F`.
    pub force: Force,
    /// The strength of the force.
    pub gamma: f64,
    /// The time of one step, or for Hamiltonian Monte Carlo the mean size of a leapfrog step.
    pub step: f64,
    /// How a step is made.
    pub integrator: Integrator,
}

/// Counts, summed over runs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    /// Evaluations of the gradient of one replica.
    pub gradients: u64,
    /// Rejected Langevin steps or Hamiltonian trajectories.
    pub rejections: u64,
    /// Rejected steps of the force's flow. Each reverses the force in its run.
    pub reversals: u64,
}

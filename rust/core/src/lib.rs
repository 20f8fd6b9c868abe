//! Vectorised, parallel Monte Carlo for spin models, and Langevin dynamics without detailed balance.
//!
//! A [`System`] is a [`Model`] on a [`Lattice`]. An [`Ensemble`] moves many chains of it step by
//! step, and a [`Block`] is a whole piece of a run. Configurations are plain bytes, site by site, of
//! the type that [`Model`] names.
//!
//! ```
//! use phaserust::{Ensemble, Lattice, Model, Probe, Seed, System, Update, Watch};
//!
//! let system = System::new(Model::Ising, Lattice::hypercubic(&[16, 16])?.into(), &[1.0], 0.0)?;
//! let watch = Watch::default();
//! let mut chains = Ensemble::new(&system, &[3.0; 256], &[None], &[Update::Metropolis], Seed(1), &watch)?;
//! chains.advance(&[(Update::Metropolis, 1)], 200, &watch)?;
//!
//! let probe = Probe::basic(&system);
//! let energies = &chains.measure(&probe, &watch)?[probe.column("energy")?];
//! let mean = energies.iter().sum::<f64>() / 256.0;
//! assert!((mean + 0.8177).abs() < 0.04); // Kaufman's exact value, within five standard errors
//! # Ok::<(), phaserust::Error>(())
//! ```

#![warn(missing_docs)]

mod error;
mod lanes;
pub mod langevin;
mod lattice;
mod layouts;
mod meter;
mod models;
mod observables;
mod run;
mod updates;

pub use error::{Error, Result};
pub use lanes::{Seed, backend};
pub use lattice::{Lattice, Term};
pub use layouts::Layout;
pub use meter::{Meter, Poll, Watch};
pub use models::{Model, States, Symmetries, System};
pub use observables::{Probe, Twist, vorticity, winding_wall};
pub use run::block::{Block, Output, Stage};
pub use run::convergence::Disagreement;
pub use run::ensemble::Ensemble;
pub use run::histogram::Histogram;
pub use run::multicanonical::Bias;
pub use run::pilot::{Pilot, PilotReport};
pub use run::tempering::Swaps;
pub use updates::{Schedule, Update};

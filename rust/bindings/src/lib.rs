//! `phaserust._core`: arrays in and out, the thread pool and Ctrl-C. It holds no physics.

mod blocks;
mod chains;
mod langevin;
mod system;
mod threads;

use phaserust::{Error, backend};
use pyo3::exceptions::{PyFloatingPointError, PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;

fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::Diverged(message) => PyFloatingPointError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
    }
}

#[pyfunction]
fn backends() -> Vec<&'static str> {
    backend::available()
}

#[pyfunction]
fn current_backend() -> &'static str {
    backend::current()
}

#[pyfunction]
fn use_backend(name: &str) -> PyResult<()> {
    backend::choose(name).map_err(to_python)
}

#[pyfunction]
fn updates() -> Vec<&'static str> {
    phaserust::Update::all(0.0).map(|(name, _)| name).into()
}

#[pyfunction]
fn cpu_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        backends,
        blocks::{disagreement, run_blocks, run_pilots},
        chains::Chains,
        cpu_count, current_backend,
        langevin::{Dynamics, Potential},
        system::{Lattice, Probe, System, vorticity},
        updates, use_backend,
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

//! Chains that Python moves step by step.

use std::sync::{Mutex, MutexGuard};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use phaserust::{Ensemble, Seed, Update};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::system::{Entry, Probe, System, schedule, updates};
use crate::threads;

/// The starts in a flat array of configurations. With `hot`, every second start is random.
pub fn starts(configurations: &[u8], bytes: usize, hot: bool) -> Vec<Option<&[u8]>> {
    let given = configurations.chunks(bytes).map(Some);
    if hot { given.chain([None]).collect() } else { given.collect() }
}

#[pyclass(frozen, module = "phaserust._core")]
pub struct Chains(Mutex<Ensemble>);

impl Chains {
    fn ensemble(&self) -> PyResult<MutexGuard<'_, Ensemble>> {
        self.0.try_lock().map_err(|_| PyRuntimeError::new_err("these chains are in use by another thread"))
    }
}

#[pymethods]
impl Chains {
    #[new]
    fn new(
        py: Python,
        system: &System,
        temperatures: PyReadonlyArray1<f64>,
        start: PyReadonlyArray1<u8>,
        seed: u64,
        threads: usize,
    ) -> PyResult<Self> {
        let (temperatures, start) = (temperatures.as_slice()?, start.as_slice()?);
        let starts = starts(start, system.0.configuration_bytes(), start.is_empty());
        let ensemble = threads::run(py, threads, None, |watch| {
            Ensemble::new(&system.0, temperatures, &starts, &[Update::Metropolis], Seed(seed), watch)
        })?;
        Ok(Self(Mutex::new(ensemble)))
    }

    fn advance(
        &self,
        py: Python,
        entries: Vec<Entry>,
        rounds: usize,
        apart: bool,
        threads: usize,
    ) -> PyResult<()> {
        let (schedule, ensemble) = (schedule(&entries)?, &mut *self.ensemble()?);
        // Waking other threads takes longer than a short call does.
        let steps = schedule.iter().map(|&(_, steps)| steps as f64).sum::<f64>() * rounds as f64;
        let threads = if steps * ensemble.sweep_cost() as f64 > 2e5 { threads } else { 1 };
        threads::run(py, threads, None, |watch| {
            ensemble.adapt(&updates(&schedule), watch)?;
            let advance = if apart { Ensemble::advance_apart } else { Ensemble::advance };
            advance(ensemble, &schedule, rounds, watch).map(drop)
        })
    }

    /// The most chains that now move together.
    fn width(&self) -> PyResult<usize> {
        Ok(self.ensemble()?.layout().width())
    }

    /// One column of the probe, for each chain.
    fn measure<'py>(
        &self,
        py: Python<'py>,
        probe: &Probe,
        column: &str,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let ensemble = &mut *self.ensemble()?;
        let values = threads::run(py, threads, None, |watch| {
            probe.probe.check(ensemble.system())?;
            Ok(ensemble.measure(&probe.probe, watch)?.swap_remove(probe.probe.column(column)?))
        })?;
        Ok(values.into_pyarray(py))
    }

    fn store(&self, py: Python, mut out: PyReadwriteArray1<u8>, threads: usize) -> PyResult<()> {
        let (out, ensemble) = (out.as_slice_mut()?, &mut *self.ensemble()?);
        let rows = out.chunks_mut(ensemble.system().configuration_bytes()).collect();
        threads::run(py, threads, None, |watch| ensemble.store(rows, false, watch))
    }
}

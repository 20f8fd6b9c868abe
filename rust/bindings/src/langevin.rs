//! Langevin dynamics, with the built-in energies or one written in Python.

use std::sync::{Arc, Mutex};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use phaserust::langevin::{self, Batch, Force, Integrator, Settings};
use phaserust::{Error, Seed};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::system::System;
use crate::{threads, to_python};

type Reals<'py> = PyReadonlyArray1<'py, f64>;
/// What the user's function raised, kept until the run has stopped.
type Raised = Arc<Mutex<Option<PyErr>>>;

/// A Python function from flat positions to energies and flat gradients.
struct Callback {
    function: Py<PyAny>,
    dimension: usize,
    raised: Raised,
}

impl Callback {
    fn call(&self, py: Python, batch: &mut Batch) -> PyResult<()> {
        let mut positions = Vec::with_capacity(batch.runs() * self.dimension);
        (0..batch.runs()).for_each(|run| positions.extend(batch.position(run)));
        let result = self.function.bind(py).call1((positions.into_pyarray(py),))?;
        let (energies, gradients): (Reals, Reals) = result.extract()?;
        let rows = energies.as_slice()?.iter().zip(gradients.as_slice()?.chunks(self.dimension));
        (0..batch.runs()).zip(rows).for_each(|(run, (&energy, gradient))| batch.set(run, energy, gradient));
        Ok(())
    }
}

impl langevin::Potential for Callback {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn evaluate(&self, batch: &mut Batch) -> phaserust::Result<()> {
        Python::attach(|py| self.call(py, batch)).map_err(|error| {
            if let Ok(mut raised) = self.raised.lock() {
                *raised = Some(error);
            }
            Error::Cancelled
        })
    }

    fn batch_runs(&self) -> usize {
        usize::MAX
    }
}

#[pyclass(frozen, module = "phaserust._core")]
#[derive(Clone)]
pub struct Potential {
    inner: Arc<dyn langevin::Potential>,
    raised: Option<Raised>,
}

impl Potential {
    fn built_in(potential: phaserust::Result<impl langevin::Potential + 'static>) -> PyResult<Self> {
        Ok(Self { inner: Arc::new(potential.map_err(to_python)?), raised: None })
    }

    /// As [`threads::run`], but a Python function stays on this thread and keeps its exceptions.
    fn run<T: Send>(
        &self,
        py: Python,
        threads: usize,
        progress: Option<Py<PyAny>>,
        work: impl FnOnce(&phaserust::Watch) -> phaserust::Result<T> + Send,
    ) -> PyResult<T> {
        let result = threads::run(py, if self.raised.is_some() { 1 } else { threads }, progress, work);
        self.raised.as_ref().and_then(|raised| raised.lock().ok()?.take()).map_or(result, Err)
    }
}

#[pymethods]
impl Potential {
    #[staticmethod]
    fn double_well() -> PyResult<Self> {
        Self::built_in(Ok(langevin::DoubleWell))
    }

    #[staticmethod]
    fn gaussian(couplings: Reals, field: Reals) -> PyResult<Self> {
        Self::built_in(langevin::Gaussian::new(couplings.as_slice()?.to_vec(), field.as_slice()?.to_vec()))
    }

    #[staticmethod]
    fn rotors(system: &System) -> PyResult<Self> {
        Self::built_in(langevin::Rotors::new(&system.0))
    }

    #[staticmethod]
    fn callback(function: Py<PyAny>, dimension: std::num::NonZero<usize>) -> Self {
        let raised = Raised::default();
        Self {
            inner: Arc::new(Callback { function, dimension: dimension.get(), raised: Arc::clone(&raised) }),
            raised: Some(raised),
        }
    }

    fn evaluate(
        &self,
        py: Python,
        positions: Reals,
        mut energies: PyReadwriteArray1<f64>,
        mut gradients: PyReadwriteArray1<f64>,
    ) -> PyResult<()> {
        let (positions, dimension) = (positions.as_slice()?, self.inner.dimension());
        let mut outputs =
            energies.as_slice_mut()?.iter_mut().zip(gradients.as_slice_mut()?.chunks_mut(dimension));
        self.run(py, 1, None, |_| {
            for positions in positions.chunks(self.inner.batch_runs().saturating_mul(dimension)) {
                let mut batch = Batch::new(&positions.chunks_exact(dimension).collect::<Vec<_>>());
                self.inner.evaluate(&mut batch)?;
                for (run, (energy, gradient)) in (0..batch.runs()).zip(&mut outputs) {
                    *energy = batch.energy(run);
                    gradient.iter_mut().zip(batch.gradient(run)).for_each(|(out, value)| *out = value);
                }
            }
            Ok(())
        })
    }
}

/// A `phaserust.langevin.simulation.Scheme`.
#[derive(FromPyObject)]
struct Scheme {
    temperature: f64,
    force: Option<String>,
    permutation: Vec<usize>,
    gamma: f64,
    step: f64,
    integrator: String,
    leapfrog_steps: usize,
}

impl Scheme {
    fn settings(self) -> PyResult<Settings> {
        let force = match self.force.as_deref() {
            None => Force::None,
            Some("duplicate") => Force::Duplicate,
            Some("rotational") => Force::Rotational(self.permutation),
            Some("exponential") => Force::Exponential,
            Some(other) => return Err(PyValueError::new_err(format!("there is no force {other:?}"))),
        };
        let integrator = match self.integrator.as_str() {
            "exact" => Integrator::Exact,
            "euler" => Integrator::Euler,
            "hmc" => Integrator::Hamiltonian(self.leapfrog_steps),
            other => return Err(PyValueError::new_err(format!("there is no integrator {other:?}"))),
        };
        Ok(Settings { temperature: self.temperature, force, gamma: self.gamma, step: self.step, integrator })
    }
}

#[pyclass(module = "phaserust._core")]
pub struct Dynamics {
    potential: Potential,
    inner: langevin::Dynamics,
    threads: usize,
}

#[pymethods]
impl Dynamics {
    #[new]
    fn new(
        py: Python,
        potential: &Potential,
        scheme: Scheme,
        start: Reals,
        signs: Reals,
        seed: u64,
        threads: usize,
    ) -> PyResult<Self> {
        let (settings, start) = (scheme.settings()?, start.as_slice()?);
        let mut inner = potential.run(py, 1, None, |watch| {
            langevin::Dynamics::new(Arc::clone(&potential.inner), settings, start, Seed(seed), watch)
        })?;
        inner.set_signs(signs.as_slice()?).map_err(to_python)?;
        Ok(Self { potential: potential.clone(), inner, threads })
    }

    fn record(
        &mut self,
        py: Python,
        steps: usize,
        mut positions: PyReadwriteArray1<f64>,
        mut energies: PyReadwriteArray1<f64>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let (positions, energies) = (positions.as_slice_mut()?, energies.as_slice_mut()?);
        self.potential
            .run(py, self.threads, progress, |watch| self.inner.record(steps, positions, energies, watch))
    }

    /// Gradients, rejections and reversals so far.
    fn tally(&self) -> (u64, u64, u64) {
        let tally = self.inner.tally();
        (tally.gradients, tally.rejections, tally.reversals)
    }

    fn signs<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.inner.signs().into_pyarray(py)
    }
}

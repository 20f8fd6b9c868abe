//! Runs work without the GIL, on a pool of threads, while this thread listens for Ctrl-C.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use phaserust::Watch;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::to_python;

/// A forked child inherits no threads, so pools are kept by process and are never dropped.
fn pool(threads: usize) -> PyResult<&'static ThreadPool> {
    static POOLS: Mutex<BTreeMap<(u32, usize), &ThreadPool>> = Mutex::new(BTreeMap::new());
    let (key, mut pools) =
        ((std::process::id(), threads), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(pool) = pools.get(&key) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = Box::leak(Box::new(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?));
    Ok(pools.entry(key).or_insert(pool))
}

/// `progress` is called with the number of jobs done. One thread means the calling thread.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Watch) -> phaserust::Result<T> + Send,
) -> PyResult<T> {
    let pool = (threads > 1).then(|| pool(threads)).transpose()?;
    let raised = OnceLock::new();
    let poll = |done: f64| {
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            progress.as_ref().map(|progress| progress.call1(py, (done,)).map(drop)).transpose()
        });
        outcome.map_err(|error| raised.set(error)).is_ok()
    };
    let result = py.detach(|| Watch::run(pool, &poll, work));
    raised.into_inner().map_or_else(|| result.map_err(to_python), Err)
}

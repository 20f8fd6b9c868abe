//! Lists of blocks, and of pilots.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1};
use phaserust::{Output, Pilot, Seed, Stage};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::chains::starts;
use crate::system::{Entry, Probe, System, schedule};
use crate::threads;

#[derive(FromPyObject)]
struct Rounds {
    schedule: Vec<Entry>,
    rounds: usize,
}

/// A `phaserust.sampling.blocks.Block`.
#[derive(FromPyObject)]
pub struct Block<'py> {
    temperatures: PyReadonlyArray1<'py, f64>,
    rungs: usize,
    start: PyReadonlyArray1<'py, u8>,
    hot: bool,
    stream: Vec<u64>,
    burn_in: Rounds,
    spacing: Rounds,
    records: usize,
}

impl Block<'_> {
    fn job(&self, system: &phaserust::System) -> PyResult<phaserust::Block<'_>> {
        let stage = |given: &Rounds| {
            schedule(&given.schedule).map(|schedule| Stage { schedule, rounds: given.rounds })
        };
        Ok(phaserust::Block {
            temperatures: self.temperatures.as_slice()?.to_vec(),
            rungs: self.rungs,
            starts: starts(self.start.as_slice()?, system.configuration_bytes(), self.hot),
            seed: self.stream.iter().fold(Seed(0), |seed, &index| seed.child(index)),
            burn_in: stage(&self.burn_in)?,
            spacing: stage(&self.spacing)?,
            records: self.records,
        })
    }
}

/// Cuts `out` into the disjoint stretches that `[first, count]` pairs of rows name.
fn cut<'a>(mut out: &'a mut [u8], bytes: usize, rows: &[[i64; 2]]) -> Option<Vec<&'a mut [u8]>> {
    let mut order: Vec<usize> = (0..rows.len()).filter(|&index| rows[index][1] > 0).collect();
    order.sort_unstable_by_key(|&index| rows[index][0]);
    let mut stretches: Vec<&mut [u8]> = rows.iter().map(|_| Default::default()).collect();
    let mut used = 0;
    for index in order {
        let [first, count] = rows[index].map(|number| number as usize);
        out.split_off_mut(..first.checked_sub(used)?.checked_mul(bytes)?)?;
        stretches[index] = out.split_off_mut(..count.checked_mul(bytes)?)?;
        used = first + count;
    }
    Some(stretches)
}

/// Where the blocks' records go: a `phaserust.sampling.blocks.Outputs`.
#[derive(FromPyObject)]
pub struct Outputs<'py> {
    configurations: PyReadwriteArray1<'py, u8>,
    rows: PyReadonlyArray2<'py, i64>,
    randomise: bool,
    probe: Option<Py<Probe>>,
    sums: Vec<PyReadwriteArray1<'py, f64>>,
    states: Vec<PyReadwriteArray1<'py, u8>>,
}

/// Returns for each block the swaps that were tried, those that were made, and the round trips.
#[pyfunction]
pub fn run_jobs(
    py: Python,
    system: &System,
    blocks: Vec<Block>,
    mut outputs: Outputs,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<(u64, Vec<u64>, u64)>> {
    let rows = outputs.rows.as_slice()?.as_chunks().0;
    let mut stretches = cut(outputs.configurations.as_slice_mut()?, system.0.configuration_bytes(), rows)
        .ok_or_else(|| PyValueError::new_err("rows must be disjoint and lie within the array"))?
        .into_iter();
    let mut work = vec![];
    for ((block, sums), state) in blocks.iter().zip(&mut outputs.sums).zip(&mut outputs.states) {
        let job = block.job(&system.0)?;
        let output = Output {
            configurations: stretches.by_ref().take(job.temperatures.len()).collect(),
            randomise: outputs.randomise,
            probe: outputs.probe.as_ref().map(|probe| &probe.get().probe),
            sums: sums.as_slice_mut()?,
            state: state.as_slice_mut()?,
        };
        work.push((job, output));
    }
    let swaps = threads::run(py, threads, progress, |watch| {
        watch.each(work, |(job, output), _| job.run(&system.0, output, watch))
    })?;
    Ok(swaps.into_iter().map(|swaps| (swaps.attempts, swaps.accepted, swaps.round_trips)).collect())
}

/// The steps of each update, the burn-in, the spacing, and the rung that did not settle.
type Tuning = (Vec<usize>, usize, usize, Option<usize>);

#[pyfunction]
pub fn run_pilots(
    py: Python,
    watched: (Py<Probe>, Vec<usize>),
    blocks: Vec<Block>,
    balance: bool,
    budget: f64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Tuning>> {
    let (Probe { system, probe }, columns) = (watched.0.get(), &watched.1[..]);
    let pilots = blocks
        .iter()
        .map(|block| Ok(Pilot { block: block.job(system)?, watched: (probe, columns), balance, budget }));
    let pilots = pilots.collect::<PyResult<_>>()?;
    let tunings = threads::run(py, threads, progress, |watch| {
        watch.each(pilots, |pilot: Pilot, _| pilot.run(system, watch))
    })?;
    let flatten = |found: phaserust::Tuning| {
        (
            found.schedule.iter().map(|&(_, steps)| steps).collect(),
            found.burn_in,
            found.spacing,
            found.unsettled,
        )
    };
    Ok(tunings.into_iter().map(flatten).collect())
}

//! Lists of blocks, and of pilots.

use std::num::NonZero;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyUntypedArrayMethods};
use phaserust::{Bias, Disagreement, Output, Pilot, Seed, Stage};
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
    apart: bool,
    bias: Option<([f64; 2], Vec<f64>)>,
    binning: (usize, usize),
}

impl Block<'_> {
    fn native(&self, system: &phaserust::System) -> PyResult<phaserust::Block<'_>> {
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
            apart: self.apart,
            bias: self.bias.clone().map(|(range, log_weights)| Bias { range, log_weights }),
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
    followed: Vec<usize>,
    series: Vec<PyReadwriteArray1<'py, f64>>,
    states: Vec<PyReadwriteArray1<'py, u8>>,
}

/// Returns for each block the swaps that were tried, those that were made, and the round trips.
#[pyfunction]
pub fn run_blocks(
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
    let arrays = outputs.sums.iter_mut().zip(&mut outputs.series).zip(&mut outputs.states);
    for (given, ((sums, series), state)) in blocks.iter().zip(arrays) {
        let block = given.native(&system.0)?;
        let output = Output {
            configurations: stretches.by_ref().take(block.temperatures.len()).collect(),
            randomise: outputs.randomise,
            probe: outputs.probe.as_ref().map(|probe| &probe.get().probe),
            sums: sums.as_slice_mut()?,
            followed: &outputs.followed,
            series: series.as_slice_mut()?,
            binning: given.binning,
            state: state.as_slice_mut()?,
        };
        work.push((block, output));
    }
    let swaps = threads::run(py, threads, progress, |watch| {
        watch.each(work, |(block, output), _| block.run(&system.0, output, watch))
    })?;
    Ok(swaps.into_iter().map(|swaps| (swaps.attempts, swaps.accepted, swaps.round_trips)).collect())
}

/// A `phaserust.sampling.pilot.Trial`.
#[derive(FromPyObject)]
pub struct Trial<'py> {
    block: Block<'py>,
    rungs: Vec<usize>,
    balance: bool,
    round_trips: u64,
    budget: f64,
}

/// The fields of a `phaserust.sampling.pilot.PilotReport`.
type Report = (Vec<usize>, usize, usize, usize, f64, Option<usize>);

#[pyfunction]
pub fn run_pilots(
    py: Python,
    watched: (Py<Probe>, Vec<usize>),
    trials: Vec<Trial>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Report>> {
    let (Probe { system, probe }, columns) = (watched.0.get(), &watched.1[..]);
    let pilots = trials.iter().map(|&Trial { ref block, ref rungs, balance, round_trips, budget }| {
        let (block, rungs) = (block.native(system)?, rungs.clone());
        Ok(Pilot { block, watched: (probe, columns), rungs, balance, round_trips, budget })
    });
    let pilots = pilots.collect::<PyResult<_>>()?;
    let reports = threads::run(py, threads, progress, |watch| {
        watch.each(pilots, |pilot: Pilot, _| pilot.run(system, watch))
    })?;
    let flatten = |found: phaserust::PilotReport| {
        let steps = found.schedule.iter().map(|&(_, steps)| steps).collect();
        (steps, found.settled, found.unstuck, found.spacing, found.round_cost, found.unsettled)
    };
    Ok(reports.into_iter().map(flatten).collect())
}

/// How far the chains, and the kinds of start, of a `[draw, chain]` series disagree.
#[pyfunction]
pub fn disagreement(
    series: PyReadonlyArray2<f64>,
    kinds: NonZero<usize>,
    allowance: f64,
) -> PyResult<(f64, f64)> {
    let found = Disagreement::of(series.as_slice()?, series.shape()[1], kinds.get(), allowance);
    Ok((found.chains, found.starts))
}

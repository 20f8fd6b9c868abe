//! Lists of blocks, and of pilots.

use std::num::NonZero;

use numpy::{
    IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyUntypedArrayMethods,
};
use phaserust::{Bias, Disagreement, Histogram, Output, Pilot, Seed, Stage};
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
    bias: Option<([f64; 2], Vec<f64>, bool)>,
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
            bias: self.bias.clone().map(|(range, log_weights, by_order)| Bias {
                range,
                log_weights,
                by_order,
            }),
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

/// Where a block's records go: a `phaserust.sampling.blocks.Outputs`.
#[derive(FromPyObject)]
pub struct Outputs<'py> {
    system: Py<System>,
    randomise: bool,
    probe: Option<Py<Probe>>,
    sums: PyReadwriteArray1<'py, f64>,
    followed: Vec<usize>,
    series: PyReadwriteArray1<'py, f64>,
    histogram: (f64, Vec<usize>, usize),
    state: PyReadwriteArray1<'py, u8>,
}

/// The swaps that were tried, the round trips and the swaps that were made; and the histogram.
type Finished<'py> = (Vec<u64>, Bound<'py, PyArray1<f64>>);

/// `rows` gives each chain of each block its stretch of the `configurations`.
#[pyfunction]
pub fn run_blocks<'py>(
    py: Python<'py>,
    mut blocks: Vec<(Block, Outputs)>,
    mut configurations: PyReadwriteArray1<u8>,
    rows: PyReadonlyArray2<i64>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Finished<'py>>> {
    let bytes = blocks.first().map_or(0, |(_, outputs)| outputs.system.get().0.configuration_bytes());
    let mut stretches = cut(configurations.as_slice_mut()?, bytes, rows.as_slice()?.as_chunks().0)
        .ok_or_else(|| PyValueError::new_err("rows must be disjoint and lie within the array"))?
        .into_iter();
    let mut work = vec![];
    for (given, outputs) in &mut blocks {
        let (system, (width, columns, groups)) = (&outputs.system.get().0, outputs.histogram.clone());
        let block = given.native(system)?;
        let output = Output {
            configurations: stretches.by_ref().take(block.temperatures.len()).collect(),
            randomise: outputs.randomise,
            probe: outputs.probe.as_ref().map(|probe| &probe.get().probe),
            sums: outputs.sums.as_slice_mut()?,
            followed: &outputs.followed,
            series: outputs.series.as_slice_mut()?,
            binning: given.binning,
            histogram: Histogram::new(width, columns, groups),
            state: outputs.state.as_slice_mut()?,
        };
        work.push((system, block, output));
    }
    let finished = threads::run(py, threads, progress, |watch| {
        watch.each(work, |(system, block, mut output), _| {
            let swaps = block.run(system, &mut output, watch)?;
            Ok((
                [vec![swaps.attempts, swaps.round_trips], swaps.accepted].concat(),
                output.histogram.into_table(),
            ))
        })
    })?;
    Ok(finished.into_iter().map(|(swaps, table)| (swaps, table.into_pyarray(py))).collect())
}

/// A `phaserust.sampling.pilot.Trial`.
#[derive(FromPyObject)]
pub struct Trial<'py> {
    block: Block<'py>,
    watched: (Py<Probe>, Vec<usize>),
    set_size: usize,
    cases: Vec<Vec<usize>>,
    left_open: usize,
    may_stick: bool,
    balance: bool,
    may_drop_clusters: bool,
    round_trips: u64,
    budget: f64,
}

/// The fields of a `phaserust.sampling.pilot.PilotReport`.
type Report = (Vec<usize>, usize, usize, usize, f64, Option<usize>);

#[pyfunction]
pub fn run_pilots(
    py: Python,
    trials: Vec<Trial>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Vec<Report>>> {
    let mut pilots = vec![];
    for trial in &trials {
        let Probe { system, probe } = trial.watched.0.get();
        let pilot = Pilot {
            block: trial.block.native(system)?,
            watched: (probe, &trial.watched.1),
            set_size: trial.set_size,
            cases: trial.cases.clone(),
            left_open: trial.left_open,
            may_stick: trial.may_stick,
            balance: trial.balance,
            may_drop_clusters: trial.may_drop_clusters,
            round_trips: trial.round_trips,
            budget: trial.budget,
        };
        pilots.push((system, pilot));
    }
    let reports = threads::run(py, threads, progress, |watch| {
        watch.each(pilots, |(system, pilot), _| pilot.run(system, watch))
    })?;
    let flatten = |found: phaserust::PilotReport| {
        let steps = found.schedule.iter().map(|&(_, steps)| steps).collect();
        (steps, found.settled, found.unstuck, found.spacing, found.round_cost, found.unsettled)
    };
    Ok(reports.into_iter().map(|cases| cases.into_iter().map(flatten).collect()).collect())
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

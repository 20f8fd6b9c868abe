//! The pilot finds the burn-in and the spacing that a block needs.
//!
//! It watches chains that start alternately cold and hot, and looks at a window of their latest records
//! after ever longer runs. A window passes when the chains agree by the tests of [`Disagreement`], and the
//! correlation dies within a few records.

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use super::block::Block;
use super::convergence::{Disagreement, is_constant, mean};
use super::tempering::Ladders;
use crate::error::require;
use crate::{Ensemble, Probe, Result, Schedule, System, Update, Watch};

/// The correlation that is aimed at between one sample and the next.
const TARGET: f64 = 0.05;
/// A window resolves a spacing of two to six of its records. A longer one keeps every other record.
const FEWEST_LAGS: usize = 2;
const MOST_LAGS: usize = 6;
/// Each half of a chain must show its own scatter.
const FEWEST_RECORDS: usize = 12;
/// A window that was only too short loses this part of its records, the oldest, so that a transient ends.
const FORGOTTEN_PART: usize = 8;
/// No case is left open within this many first windows: starting again alone would cost more than waiting.
const PATIENCE: usize = 4;
/// Standard deviations by which chains may disagree. A false alarm only costs another window.
const TOLERANCE: f64 = 3.0;
/// The measured correlation is noisy, and decays more slowly than one exponential.
const CORRELATION_MARGIN: f64 = 1.3;
/// Rounds before the first window. They take the chains far enough for their costs to be typical.
const WARM_UP: usize = 6;
/// The most that [`balance`] repeats an update.
const MOST_REPEATS: usize = 64;
/// Metropolis needs about as many sweeps as a cluster has sites. On bits, so many sweeps cost a tenth of
/// what the clusters would. They must also be a small part of the lattice, or it may be ordered.
const SMALL_CLUSTER: f64 = 64.0;
const SMALL_PART: f64 = 1.0 / 8.0;

/// A trial run.
pub struct Pilot<'a> {
    /// The chains, whose starts alternate, and a burn-in to do first. Its `spacing` has the
    /// schedule to be tried, and its `records` are the independent samples to be seen in each set of chains.
    pub block: Block<'a>,
    /// The measurement, and those of its columns that must settle and decorrelate.
    pub watched: (&'a Probe, &'a [usize]),
    /// The chains come in sets of this many, each at one temperature: a rung, or a run of its own.
    pub set_size: usize,
    /// Each case gets a report, and lists the sets that must settle together. Other sets only help.
    pub cases: Vec<Vec<usize>>,
    /// The pilot stops when only so many cases are open. They are quicker alone than in a full vector.
    pub left_open: usize,
    /// Whether chains may get stuck for long. A window that fails is then dropped whole.
    pub may_stick: bool,
    /// Whether to repeat the cheaper updates of the schedule, so that each gets its share of time.
    pub balance: bool,
    /// Whether balancing may leave Wolff out, if its clusters are small.
    pub may_drop_clusters: bool,
    /// The round trips that the ladders must have made, all together.
    pub round_trips: u64,
    /// The cost, in Metropolis sweeps, after which the pilot gives up.
    pub budget: f64,
}

/// What a pilot found for one case, in rounds of its schedule.
#[derive(Debug, Clone, Default)]
pub struct PilotReport {
    /// The schedule, balanced if that was asked for. An update that is of no use then has no steps.
    pub schedule: Schedule,
    /// Rounds up to the end of the last window in which the starts still showed.
    pub settled: usize,
    /// Rounds before the window that passed. No chain was seen to be stuck after them.
    pub unstuck: usize,
    /// Rounds between samples.
    pub spacing: usize,
    /// The cost of one round, in Metropolis sweeps.
    pub round_cost: f64,
    /// The first set that did not settle. If there is one, the rest is void.
    pub unsettled: Option<usize>,
}

enum Window {
    Drifting,
    Correlated,
    /// With the lag at which the correlation reaches the target.
    Passed(f64),
}

/// The window of one case.
struct Case<'a> {
    sets: &'a [usize],
    /// `[set and column][record][chain]`.
    series: Vec<Vec<f64>>,
    report: PilotReport,
}

impl Case<'_> {
    fn record(&mut self, measured: &[Vec<f64>], columns: &[usize], chains: usize) {
        let places =
            self.sets.iter().flat_map(|set| columns.iter().map(move |&column| (column, set * chains)));
        for (series, (column, first)) in self.series.iter_mut().zip(places) {
            series.extend(&measured[column][first..first + chains]);
        }
    }

    fn records(&self, chains: usize) -> usize {
        self.series[0].len() / chains
    }

    /// Keeps the latest record, and every other one before it.
    fn thin(&mut self, chains: usize) {
        for series in &mut self.series {
            let skipped = (series.len() / chains + 1) % 2;
            *series = series.chunks(chains).skip(skipped).step_by(2).flatten().copied().collect();
        }
    }

    /// The verdict of the worst series, and the first set that failed.
    fn examine(&self, chains: usize, lags: usize) -> (Window, Option<usize>) {
        let (mut longest, mut failed) = (0.0, None);
        for (index, series) in self.series.iter().enumerate() {
            let set = self.sets[index * self.sets.len() / self.series.len()];
            match examine(series, chains, lags) {
                Window::Passed(lag) => longest = lag.max(longest),
                Window::Correlated => failed = failed.or(Some(set)),
                Window::Drifting => return (Window::Drifting, failed.or(Some(set))),
            }
        }
        (if failed.is_some() { Window::Correlated } else { Window::Passed(longest) }, failed)
    }
}

impl Pilot<'_> {
    fn check(&self) -> Result<()> {
        let ((probe, columns), sets) = (self.watched, self.block.temperatures.len() / self.set_size.max(1));
        require!(
            self.set_size >= 4 && self.set_size.is_multiple_of(2),
            "a pilot needs an even number of chains in a set, at least four"
        );
        let below =
            |indices: &[usize], count| !indices.is_empty() && indices.iter().all(|&index| index < count);
        require!(
            below(columns, probe.names().len()) && self.cases.iter().all(|case| below(case, sets)),
            "a pilot must watch columns of its probe, in sets of its chains"
        );
        Ok(())
    }

    /// Runs until the cases have settled or the budget is spent.
    pub fn run(&self, system: &Arc<System>, watch: &Watch) -> Result<Vec<PilotReport>> {
        self.check()?;
        let (block, (probe, columns), size) = (&self.block, self.watched, self.set_size);
        let mut chains = block.start(system, watch)?;
        chains.advance(&block.burn_in.schedule, block.burn_in.rounds, watch)?;
        let mut schedule = block.spacing.schedule.clone();
        let (mut elapsed, mut spent) = (WARM_UP, chains.advance(&schedule, WARM_UP, watch)?);
        if self.balance {
            elapsed += balance(&mut chains, &mut schedule, watch)?;
            if self.may_drop_clusters && schedule.len() > 1 && has_small_clusters(&chains.ensemble) {
                schedule
                    .iter_mut()
                    .for_each(|(update, steps)| *steps = usize::from(*update != Update::Wolff));
            }
        }
        let mut cases: Vec<_> = self.cases.iter().map(|sets| self.open(sets, &schedule, elapsed)).collect();
        // Each lag that a window resolves takes this many records of every chain.
        let records_per_lag = block.records.div_ceil(size).max(2);
        let shortest = FEWEST_RECORDS.max(FEWEST_LAGS * records_per_lag);
        let (mut length, mut stride, mut watched_rounds) = (shortest, 1, 0);
        let sweep_cost = chains.ensemble.sweep_cost() as f64;
        loop {
            let (mut open, before) = (open_cases(&mut cases), spent);
            for _ in 0..length {
                spent += chains.advance(&schedule, stride, watch)?;
                let measured = chains.measure(probe, watch)?;
                open.iter_mut().for_each(|case| case.record(&measured, columns, size));
            }
            (elapsed, watched_rounds) = (elapsed + length * stride, watched_rounds + length * stride);
            let round_cost = (spent - before) as f64 / (length * stride) as f64 / sweep_cost;
            let has_travelled = chains.swaps.round_trips >= self.round_trips;
            for case in open.into_iter().filter(|case| case.records(size) >= shortest) {
                case.report.round_cost = round_cost;
                self.judge(case, records_per_lag, (elapsed, stride), has_travelled);
            }
            let mut open = open_cases(&mut cases);
            let left_open = if watched_rounds < PATIENCE * shortest { 0 } else { self.left_open };
            if open.len() <= left_open || spent as f64 > self.budget * sweep_cost {
                watch.report(1.0);
                return Ok(cases.into_iter().map(|case| case.report).collect());
            }
            let kept = open.iter().map(|case| case.records(size)).max().unwrap_or(0);
            let growth = if self.may_stick { 2.0 } else { SQRT_2 };
            length = ((growth - 1.0) * watched_rounds as f64 / stride as f64).ceil() as usize;
            length = length.max(shortest.saturating_sub(kept));
            if kept + length > (MOST_LAGS * records_per_lag).max(2 * shortest - 1) {
                open.iter_mut().for_each(|case| case.thin(size));
                (length, stride) = (length.div_ceil(2), 2 * stride);
            }
        }
    }

    fn open<'a>(&self, sets: &'a [usize], schedule: &Schedule, settled: usize) -> Case<'a> {
        let report = PilotReport {
            schedule: schedule.clone(),
            settled,
            unsettled: Some(sets[0]),
            ..PilotReport::default()
        };
        Case { sets, series: vec![vec![]; sets.len() * self.watched.1.len()], report }
    }

    /// Closes a case whose window passes, and otherwise drops the records that a later window should not see.
    fn judge(
        &self,
        case: &mut Case,
        records_per_lag: usize,
        (elapsed, stride): (usize, usize),
        may_pass: bool,
    ) {
        let records = case.records(self.set_size);
        let (window, failed) = case.examine(self.set_size, (records / records_per_lag).min(MOST_LAGS));
        case.report.unsettled = failed.or((!may_pass).then_some(case.sets[0]));
        let mut dropped = if self.may_stick { records } else { records / FORGOTTEN_PART };
        match window {
            Window::Passed(lag) => {
                case.report.unstuck = elapsed.saturating_sub(records * stride);
                case.report.spacing = ((lag * stride as f64).ceil() as usize).max(1);
            }
            Window::Drifting => (case.report.settled, dropped) = (elapsed, records),
            Window::Correlated => {}
        }
        case.series.iter_mut().for_each(|series| drop(series.drain(..dropped * self.set_size)));
    }
}

fn open_cases<'a, 'b>(cases: &'b mut [Case<'a>]) -> Vec<&'b mut Case<'a>> {
    cases.iter_mut().filter(|case| case.report.unsettled.is_some()).collect()
}

/// Repeats each update until it costs half as much as the dearest. Whichever of them does the real
/// work then gets a fair share of the time. Returns the rounds that this took.
fn balance(chains: &mut Ladders, schedule: &mut Schedule, watch: &Watch) -> Result<usize> {
    const ROUNDS: usize = 2;
    let costs =
        schedule.iter().map(|&entry| chains.advance(&[entry], ROUNDS, watch)).collect::<Result<Vec<_>>>()?;
    let dearest = costs.iter().copied().max().unwrap_or(0);
    for ((_, steps), cost) in schedule.iter_mut().zip(costs) {
        *steps *= ((dearest + cost) / (2 * cost).max(1)).clamp(1, MOST_REPEATS);
    }
    Ok(ROUNDS)
}

/// Where the couplings differ, a few tight clusters may hide among many small ones, and need the update.
fn has_small_clusters(chains: &Ensemble) -> bool {
    let (system, size) = (chains.system(), chains.cluster_size().unwrap_or(f64::INFINITY));
    system.weights.is_none() && size < SMALL_CLUSTER.min(SMALL_PART * system.sites() as f64)
}

/// Judges a `[record][chain]` series.
fn examine(series: &[f64], chains: usize, lags: usize) -> Window {
    if is_constant(series) {
        return Window::Passed(0.0);
    }
    let lag = decorrelation_lag(series, chains, lags);
    // The mean of draws with the correlation ρ^lag varies (1 + ρ)/(1 - ρ) times as much.
    let correlation = lag.map_or(0.0, |lag| TARGET.powf(lag.recip()));
    let allowance = CORRELATION_MARGIN * (1.0 + correlation) / (1.0 - correlation);
    let found = Disagreement::of(series, chains, 2, allowance);
    match lag {
        _ if found.starts > TOLERANCE => Window::Drifting,
        Some(lag) if found.chains <= TOLERANCE => Window::Passed(lag),
        _ => Window::Correlated,
    }
}

/// The lag at which the correlation falls to the target, if it does within so many.
fn decorrelation_lag(series: &[f64], chains: usize, lags: usize) -> Option<f64> {
    let centre = mean(series);
    let covariance = |lag: usize| {
        let later = &series[lag * chains..];
        series.iter().zip(later).map(|(a, b)| (a - centre) * (b - centre)).sum::<f64>() / later.len() as f64
    };
    // The crossing of √TARGET is measured more sharply; twice its lag guards against a lucky dip.
    let (variance, noise) = (covariance(0), (series.len() as f64).sqrt().recip());
    let (mut before, mut halfway) = (1.0f64, None);
    for lag in 1..=lags {
        let now = (covariance(lag) / variance + noise).max(1e-3);
        let crossing = |level: f64| lag as f64 - (now / level).ln() / (now / before).ln();
        if now <= TARGET.sqrt() {
            let halfway = *halfway.get_or_insert_with(|| crossing(TARGET.sqrt()));
            if now <= TARGET + noise {
                return Some(crossing(TARGET + noise).max(2.0 * halfway));
            }
        }
        before = now;
    }
    None
}

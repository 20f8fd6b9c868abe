//! The pilot finds the burn-in and the spacing that a block needs.
//!
//! It watches chains that start alternately cold and hot, over windows of doubling length. A window
//! passes when the chains agree by the tests of [`Disagreement`], and the correlation dies within a
//! few records.

use std::sync::Arc;

use super::block::Block;
use super::convergence::{Disagreement, is_constant, mean};
use super::tempering::Ladders;
use crate::error::require;
use crate::{Probe, Result, Schedule, System, Watch};

/// The correlation that is aimed at between one sample and the next.
const TARGET: f64 = 0.05;
/// A window resolves a spacing of at most this many of its records.
const LAGS: usize = 6;
/// With at least this many records for each lag, the first window tries a third of the lags.
const LONG_WINDOW: usize = 8;
/// Standard deviations by which chains may disagree. A false alarm only costs another window.
const TOLERANCE: f64 = 3.0;
/// The measured correlation is noisy, and decays more slowly than one exponential.
const CORRELATION_MARGIN: f64 = 1.3;
/// Rounds before the first window. They take the chains far enough for their costs to be typical.
const WARM_UP: usize = 6;
/// The most that [`balance`] repeats an update.
const MOST_REPEATS: usize = 64;

/// A trial run.
pub struct Pilot<'a> {
    /// The chains, whose starts alternate, and a burn-in to do first. Its `spacing` has the
    /// schedule to be tried, and its `records` are the independent samples to be seen on each rung.
    pub block: Block<'a>,
    /// The measurement, and those of its columns that must settle and decorrelate.
    pub watched: (&'a Probe, &'a [usize]),
    /// The rungs on which they must. The others only help.
    pub rungs: Vec<usize>,
    /// Whether to repeat the cheaper updates of the schedule, so that each gets its share of time.
    pub balance: bool,
    /// The round trips that the ladders must have made, all together.
    pub round_trips: u64,
    /// The cost, in Metropolis sweeps, after which the pilot gives up.
    pub budget: f64,
}

/// What a pilot found, in rounds of its schedule.
#[derive(Debug, Clone)]
pub struct PilotReport {
    /// The schedule, balanced if that was asked for.
    pub schedule: Schedule,
    /// Rounds up to the end of the last window in which the starts still showed.
    pub settled: usize,
    /// Rounds before the window that passed. No chain was seen to be stuck after them.
    pub unstuck: usize,
    /// Rounds between samples.
    pub spacing: usize,
    /// The cost of one round, in Metropolis sweeps.
    pub round_cost: f64,
    /// The first rung that did not settle within the budget. If there is one, the rest is void.
    pub unsettled: Option<usize>,
}

enum Window {
    Drifting,
    Correlated,
    /// With the lag at which the correlation reaches the target.
    Passed(f64),
}

impl Pilot<'_> {
    /// Runs until every rung has settled or the budget is spent.
    pub fn run(&self, system: &Arc<System>, watch: &Watch) -> Result<PilotReport> {
        let (block, (probe, columns)) = (&self.block, self.watched);
        let mut chains = block.start(system, watch)?;
        let ladders = block.temperatures.len() / block.rungs;
        require!(
            ladders >= 4 && ladders.is_multiple_of(2),
            "a pilot needs an even number of ladders, at least four"
        );
        require!(
            columns.iter().all(|&column| column < probe.names().len())
                && self.rungs.iter().all(|&rung| rung < block.rungs),
            "a pilot must watch columns of its probe, on rungs of its ladder"
        );
        chains.advance(&block.burn_in.schedule, block.burn_in.rounds, watch)?;
        let mut schedule = block.spacing.schedule.clone();
        let (mut elapsed, mut spent) = (WARM_UP, chains.advance(&schedule, WARM_UP, watch)?);
        if self.balance {
            elapsed += balance(&mut chains, &mut schedule, watch)?;
        }
        // Each lag that a window resolves takes this many records of every chain.
        let records_per_lag = block.records.div_ceil(ladders).max(2);
        let (mut lags, mut stride) = (if records_per_lag < LONG_WINDOW { LAGS } else { LAGS / 3 }, 1);
        let (mut settled, sweep_cost) = (elapsed, chains.ensemble.sweep_cost() as f64);
        loop {
            let (length, before) = (lags * records_per_lag, spent);
            let mut series = vec![Vec::with_capacity(length * ladders); columns.len() * self.rungs.len()];
            for _ in 0..length {
                spent += chains.advance(&schedule, stride, watch)?;
                let measured = &chains.measure(probe, watch)?;
                let places = self
                    .rungs
                    .iter()
                    .flat_map(|rung| columns.iter().map(move |&column| (column, rung * ladders)));
                for (series, (column, first)) in series.iter_mut().zip(places) {
                    series.extend(&measured[column][first..first + ladders]);
                }
            }
            let (mut longest, mut unsettled) = (0.0, None);
            for (index, series) in series.iter().enumerate() {
                match examine(series, ladders, lags) {
                    Window::Passed(lag) => {
                        longest = lag.max(longest);
                        continue;
                    }
                    Window::Drifting => settled = elapsed + length * stride,
                    Window::Correlated => {}
                }
                unsettled.get_or_insert(self.rungs[index / columns.len()]);
            }
            if chains.swaps.round_trips < self.round_trips {
                unsettled.get_or_insert(0);
            }
            if unsettled.is_none() || spent as f64 > self.budget * sweep_cost {
                watch.report(1.0);
                return Ok(PilotReport {
                    schedule,
                    settled,
                    unstuck: elapsed,
                    spacing: ((longest * stride as f64).ceil() as usize).max(1),
                    round_cost: (spent - before) as f64 / (length * stride) as f64 / sweep_cost,
                    unsettled,
                });
            }
            elapsed += length * stride;
            (lags, stride) = (LAGS, if lags == LAGS { 2 * stride } else { stride });
        }
    }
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

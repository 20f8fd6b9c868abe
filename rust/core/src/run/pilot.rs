//! The pilot finds the burn-in and the spacing that a block needs.
//!
//! It watches chains that start alternately cold and hot, over windows of doubling length. A window
//! passes when the two kinds agree, nothing drifts, and the correlation dies within a few records.

use std::sync::Arc;

use super::block::Block;
use super::tempering::Ladders;
use crate::error::require;
use crate::meter::Watch;
use crate::{Probe, Result, Schedule, System};

/// The correlation that is aimed at between one sample and the next.
const TARGET: f64 = 0.05;
/// A window resolves a spacing of at most this many of its records.
const LAGS: usize = 6;
/// Standard errors by which two means may differ.
const TOLERANCE: f64 = 3.5;

/// A trial run.
pub struct Pilot<'a> {
    /// The chains, whose starts alternate, and a burn-in to do first. Its `spacing` has the
    /// schedule to be tried, and its `records` are the independent samples to be seen on each rung.
    pub block: Block<'a>,
    /// The measurement, and those of its columns that must settle and decorrelate.
    pub watched: (&'a Probe, &'a [usize]),
    /// Whether to repeat the cheaper updates of the schedule, so that each gets its share of time.
    pub balance: bool,
    /// The cost, in Metropolis sweeps, after which the pilot gives up.
    pub budget: f64,
}

/// What a pilot found, in rounds of its schedule.
#[derive(Debug, Clone)]
pub struct Tuning {
    /// The schedule, balanced if that was asked for.
    pub schedule: Schedule,
    /// Rounds after which, with one spacing more, the start is forgotten.
    pub burn_in: usize,
    /// Rounds between samples.
    pub spacing: usize,
    /// The first rung that did not settle within the budget. If there is one, the rest is void.
    pub unsettled: Option<usize>,
}

impl Pilot<'_> {
    /// Runs until every rung has settled or the budget is spent.
    pub fn run(&self, system: &Arc<System>, watch: &Watch) -> Result<Tuning> {
        let (block, (probe, columns)) = (&self.block, self.watched);
        let mut chains = block.start(system, watch)?;
        let ladders = block.temperatures.len() / block.rungs;
        require!(
            ladders >= 4 && ladders.is_multiple_of(2),
            "a pilot needs an even number of ladders, at least four"
        );
        require!(
            columns.iter().all(|&column| column < probe.columns()),
            "a pilot must watch columns of its probe"
        );
        chains.advance(&block.burn_in.schedule, block.burn_in.rounds, watch)?;
        let mut schedule = block.spacing.schedule.clone();
        let mut elapsed = 6;
        let mut spent = chains.advance(&schedule, elapsed, watch)?;
        if self.balance {
            balance(&mut chains, &mut schedule, watch)?;
            elapsed += 2;
        }
        // Each lag that a window resolves takes this many records of every chain.
        let records_per_lag = block.records.div_ceil(ladders).max(2);
        let (mut lags, mut stride) = (if records_per_lag < 8 { LAGS } else { LAGS / 3 }, 1);
        let mut settled_at = elapsed;
        loop {
            let length = lags * records_per_lag;
            let mut series = vec![Vec::with_capacity(length * ladders); columns.len() * block.rungs];
            for _ in 0..length {
                spent += chains.advance(&schedule, stride, watch)?;
                let measured = chains.measure(probe, watch)?;
                let by_rung = columns.iter().flat_map(|&column| measured[column].chunks(ladders));
                series.iter_mut().zip(by_rung).for_each(|(series, values)| series.extend(values));
            }
            let (steady, found): (Vec<_>, Vec<_>) =
                series.iter_mut().map(|series| examine(series, ladders, lags)).unzip();
            if steady.contains(&false) {
                settled_at = elapsed + length * stride;
            }
            let unsettled = found.iter().position(Option::is_none).map(|index| index % block.rungs);
            if unsettled.is_none() || spent as f64 > self.budget * chains.ensemble.sweep_cost() as f64 {
                let lag = found.iter().flatten().fold(0.0, |longest, lag| lag.max(longest));
                let spacing = ((lag * stride as f64).ceil() as usize).max(1);
                watch.report(1.0);
                return Ok(Tuning {
                    schedule,
                    burn_in: (settled_at + 2 * spacing).max(4 * spacing),
                    spacing,
                    unsettled,
                });
            }
            elapsed += length * stride;
            (lags, stride) = (LAGS, if lags == LAGS { 2 * stride } else { stride });
        }
    }
}

/// Repeats each update until it costs half as much as the dearest. Whichever of them does the real
/// work then gets a fair share of the time.
fn balance(chains: &mut Ladders, schedule: &mut Schedule, watch: &Watch) -> Result<()> {
    let costs =
        schedule.iter().map(|&entry| chains.advance(&[entry], 2, watch)).collect::<Result<Vec<_>>>()?;
    let dearest = costs.iter().copied().max().unwrap_or(0);
    for ((_, steps), cost) in schedule.iter_mut().zip(costs) {
        *steps *= ((dearest + cost) / (2 * cost).max(1)).clamp(1, 64);
    }
    Ok(())
}

/// Whether a `[record][chain]` series has settled, and then the lag of the target correlation.
fn examine(series: &mut [f64], chains: usize, lags: usize) -> (bool, Option<f64>) {
    let count = series.len() as f64;
    let mean = series.iter().sum::<f64>() / count;
    series.iter_mut().for_each(|value| *value -= mean);
    let covariance = |lag: usize| {
        let later = &series[lag * chains..];
        series.iter().zip(later).map(|(a, b)| a * b).sum::<f64>() / later.len() as f64
    };
    let variance = covariance(0);
    // What varies by no more than single-precision rounding is constant.
    if variance.sqrt() <= 3e-7 * mean.abs() + 1e-30 {
        return (true, Some(0.0));
    }
    if !settled(series, chains) {
        return (false, None);
    }
    // The crossing of √TARGET is measured more sharply; twice its lag guards against a lucky dip.
    let noise = count.sqrt().recip();
    let (mut before, mut halfway) = (1.0f64, None);
    for lag in 1..=lags {
        let now = (covariance(lag) / variance + noise).max(1e-3);
        let crossing = |level: f64| lag as f64 - (now / level).ln() / (now / before).ln();
        if now <= TARGET.sqrt() {
            let halfway = *halfway.get_or_insert_with(|| crossing(TARGET.sqrt()));
            if now <= TARGET + noise {
                return (true, Some(crossing(TARGET + noise).max(2.0 * halfway)));
            }
        }
        before = now;
    }
    (true, None)
}

/// Whether the even and odd chains agree early on, and each kind stays where it was.
fn settled(series: &[f64], chains: usize) -> bool {
    let third = series.len() / chains / 3;
    let means = |records: &[f64], parity: usize| -> Vec<f64> {
        (parity..chains)
            .step_by(2)
            .map(|chain| records[chain..].iter().step_by(chains).sum::<f64>() / third as f64)
            .collect()
    };
    let (early, late) = (&series[..third * chains], &series[series.len() - third * chains..]);
    let agree = |a: &[f64], b: &[f64]| {
        let count = a.len() as f64;
        let mean = a.iter().zip(b).map(|(a, b)| a - b).sum::<f64>() / count;
        let squares = a.iter().zip(b).map(|(a, b)| (a - b - mean).powi(2)).sum::<f64>();
        // Few chains give the ratio the wider tails of Student's t.
        mean.abs() <= TOLERANCE * (1.0 + 3.0 / count) * (squares / (count * (count - 1.0))).sqrt()
    };
    let (cold, hot) = (means(early, 0), means(early, 1));
    agree(&cold, &hot) && agree(&cold, &means(late, 0)) && agree(&hot, &means(late, 1))
}

//! Whether chains agree, by the split, rank-normalised R̂ of Vehtari et al. (2021, arXiv:1903.08008)
//! and the nested R̂ of Margossian et al. (arXiv:2110.13017).
//!
//! Both compare the variance between sets of draws with that within them. The usual limit, R̂ < 1.01,
//! suits a few long chains. Ours are many and short, so each ratio of variances is held against its F
//! distribution instead, as Gelman and Rubin (1992) do.

/// What varies by no more than this share of its size is constant, up to single-precision rounding.
const ROUNDING: f64 = 3e-7;

/// How far chains disagree, each in standard deviations of what chance allows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Disagreement {
    /// Between the halves of all chains. It shows chains that are stuck, even if only a few are.
    pub chains: f64,
    /// Between the early and late halves of the chains of each kind of start. It shows a drift, or a
    /// memory of the start, that all chains share.
    pub starts: f64,
}

impl Disagreement {
    /// `series` is `[draw][chain]`, and the chains' starts alternate among so many `kinds`.
    ///
    /// Correlation between draws may make the means of chains vary `allowance` times as much as
    /// those of independent draws. Too few draws or chains for a test give no disagreement.
    pub fn of(series: &[f64], chains: usize, kinds: usize, allowance: f64) -> Self {
        let Some((bulk, tails)) = rank_normalised(series) else { return Self::default() };
        let draws = series.len() / chains;
        let (halves, length) = if draws > 1 { (2, draws / 2) } else { (1, 1) };
        let [bulk, tails] = [bulk, tails].map(|scores| {
            let mut split = vec![Moments::default(); halves * chains];
            for (half, sets) in split.chunks_mut(chains).enumerate() {
                for draw in scores.chunks(chains).skip(half * (draws - length)).take(length) {
                    sets.iter_mut().zip(draw).for_each(|(set, &score)| set.add(score));
                }
            }
            let mut nested = vec![Moments::default(); halves * kinds];
            for (sets, by_kind) in split.chunks(chains).zip(nested.chunks_mut(kinds)) {
                for (set, kind) in sets.iter().zip((0..kinds).cycle()) {
                    by_kind[kind].add(set.sum / set.count);
                }
            }
            Self { chains: excess_variance(&split, allowance), starts: excess_variance(&nested, 1.0) }
        });
        Self { chains: bulk.chains.max(tails.chains), starts: bulk.starts.max(tails.starts) }
    }
}

/// Of a set of normal scores, which are too near to zero for their variance to suffer from rounding.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Whether the values differ by no more than rounding.
pub(crate) fn is_constant(values: &[f64]) -> bool {
    values.iter().all(|value| (value - values[0]).abs() <= ROUNDING * values[0].abs())
}

/// The normal score of the rank of each value, and that of its distance from the middle rank, which
/// shows a difference in spread. Ties share their mean rank. `None` if the values are constant.
fn rank_normalised(values: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
    if is_constant(values) {
        return None;
    }
    let mut sorted: Vec<_> = values.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a: &(f64, usize), b| a.0.total_cmp(&b.0));
    let (mut bulk, mut tails, mut below) = (vec![0.0; values.len()], vec![0.0; values.len()], 0);
    for ties in sorted.chunk_by(|a, b| b.0 - a.0 <= 1e-12 * a.0.abs()) {
        let share = (below as f64 + ties.len() as f64 / 2.0) / values.len() as f64;
        let scores = (normal_quantile(share), normal_quantile((2.0 * share - 1.0).abs()));
        ties.iter().for_each(|&(_, index)| (bulk[index], tails[index]) = scores);
        below += ties.len();
    }
    Some((bulk, tails))
}

/// Tukey's lambda distribution with λ = 1/8, which is nearly normal and needs only square roots.
fn normal_quantile(share: f64) -> f64 {
    5.4 * (share.sqrt().sqrt().sqrt() - (1.0 - share).sqrt().sqrt().sqrt())
}

/// The F ratio of an analysis of variance, over `allowance`, as a standard normal score (Paulson, 1942).
fn excess_variance(sets: &[Moments], allowance: f64) -> f64 {
    let (mut all, mut filled, mut explained) = (Moments::default(), 0.0, 0.0);
    for set in sets.iter().filter(|set| set.count > 0.0) {
        all = Moments {
            count: all.count + set.count,
            sum: all.sum + set.sum,
            squares: all.squares + set.squares,
        };
        filled += 1.0;
        explained += set.sum * set.sum / set.count;
    }
    if filled < 2.0 || all.count == filled {
        return 0.0;
    }
    let (between, within) =
        ((explained - all.sum * all.sum / all.count).max(0.0), (all.squares - explained).max(0.0));
    let freedom = [filled - 1.0, all.count - filled];
    let root = ((between / freedom[0]) / (within / freedom[1] + 1e-12) / allowance).cbrt();
    let [a, b] = freedom.map(|freedom| 2.0 / (9.0 * freedom));
    ((1.0 - b) * root - (1.0 - a)) / (b * root * root + a).sqrt()
}

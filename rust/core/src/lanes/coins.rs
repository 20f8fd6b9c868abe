//! Exact coin flips for 256 lanes at once, each lane with a probability of its own.
//!
//! Each lane picks its k-th binary digit with chance 2⁻ᵏ, so the digit that it reads is one with
//! exactly the probability that the digits spell. Tosses do not depend on any spin. So they are
//! made ahead, two at a time in a vector of twice the width, in a loop of their own.
//!
//! One batch of digits settles all but one lane in 128. Those take their result from a toss among the
//! later digits, the tail, which serves until some lane would use it twice.

use fearless_simd::{prelude::*, u64x8};

use super::bits::{BIT_LANES, Word, transpose};
use super::random::{Generator, Stream, Streams};
use super::vectorised;

/// Digits that are drawn at a time.
const BATCH: usize = 7;
const BATCHES: usize = 8;
const DIGITS: usize = BATCH * BATCHES;
const TOSSES: usize = 64;

/// The temperature of each lane.
#[derive(Clone, Default)]
pub struct Temperatures {
    pub distinct: Vec<f64>,
    /// For each lane that is in use, its place in `distinct`.
    pub places: Vec<usize>,
}

impl Temperatures {
    pub fn new(by_lane: &[f64]) -> Self {
        let mut distinct = vec![];
        let place = |&temperature: &f64| {
            distinct.iter().rposition(|&known| known == temperature).unwrap_or_else(|| {
                distinct.push(temperature);
                distinct.len() - 1
            })
        };
        let places = by_lane.iter().map(place).collect();
        Self { distinct, places }
    }
}

/// Bits for two tosses.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Pair([u64; 8]);

impl Pair {
    const FULL: Self = Self([u64::MAX; 8]);

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array_ref(simd, &self.0)
    }
}

/// A probability for each lane, as binary digits, most significant first.
pub struct Chances {
    digits: [[Pair; BATCH]; BATCHES],
    /// The lanes that win the present tail.
    tail: Pair,
}

impl Chances {
    /// Gives each lane the probability that goes with its temperature.
    pub fn new(temperatures: &Temperatures, chance: impl Fn(f64) -> f64) -> Self {
        let spelled =
            |&temperature| ((chance(temperature) * (1u64 << DIGITS) as f64) as u64).min((1 << DIGITS) - 1);
        let numbers: Vec<u64> = temperatures.distinct.iter().map(spelled).collect();
        let mut digits = [[Pair::default(); BATCH]; BATCHES];
        for (part, places) in temperatures.places.chunks(64).enumerate() {
            let mut rows = [0; 64];
            rows.iter_mut().zip(places).for_each(|(row, &place)| *row = numbers[place]);
            transpose(&mut rows);
            for (digit, &lanes) in digits.as_flattened_mut().iter_mut().rev().zip(&rows) {
                (digit.0[part], digit.0[part + BIT_LANES / 64]) = (lanes, lanes);
            }
        }
        Self { digits, tail: Pair::default() }
    }
}

/// Tosses, each read against several chances. In one lane, only one reading may be acted on.
pub struct Coins {
    chances: Vec<Chances>,
    /// Toss by toss, the lanes that win at each of the chances.
    wins: Vec<Word>,
    next: usize,
    /// The lanes that have used the present tail.
    used: Pair,
}

impl Coins {
    pub fn new(chances: Vec<Chances>) -> Self {
        Self { chances, wins: vec![], next: 0, used: Pair::FULL }
    }

    /// The lanes that win the next toss, at each of the chances.
    #[inline(always)]
    pub fn toss(&mut self, streams: &mut Streams) -> &[Word] {
        if self.next >= self.wins.len() {
            self.refill(streams);
        }
        let first = self.next;
        self.next += self.chances.len();
        &self.wins[first..self.next]
    }

    /// Makes the next toss the last one again. It is for lanes that did not act on that.
    #[inline(always)]
    pub fn repeat(&mut self) {
        self.next -= self.chances.len();
    }

    #[cold]
    fn refill(&mut self, streams: &mut Streams) {
        let (chances, count) = (self.chances.len(), TOSSES * self.chances.len());
        self.wins.resize(count, Word::default());
        self.next = 0;
        vectorised!(simd => {
            // A copy can stay in registers.
            let [mut first, mut second] = streams.0.clone();
            let (mut used, all) = (self.used.load(simd), &mut self.chances[..]);
            for pair in self.wins.chunks_exact_mut(2 * chances) {
                let mut open = Pair::FULL;
                let picks = pick(simd, &mut open, [&mut first, &mut second]);
                let open = open.load(simd);
                if !(open & used).simd_eq(0).all_true() {
                    toss_tail(simd, all, [&mut first, &mut second]);
                    used = u64x8::splat(simd, 0);
                }
                used |= open;
                let (firsts, seconds) = pair.split_at_mut(chances);
                for ((chances, first), second) in all.iter().zip(firsts).zip(seconds) {
                    let (low, high) = read(open & chances.tail.load(simd), &picks, &chances.digits[0]).split();
                    (*first, *second) = (Word(low.to_array()), Word(high.to_array()));
                }
            }
            (self.used, streams.0) = (Pair(used.to_array()), [first, second]);
        });
    }
}

/// Lets the `open` lanes pick among one batch of digits. Those that pick none stay open.
///
/// It takes one native vector at a time, since whole streams would fill all registers of AVX2.
#[inline(always)]
fn pick<S: Simd>(simd: S, open: &mut Pair, [first, second]: [&mut Stream; 2]) -> [Pair; BATCH] {
    let (mut picks, width) = ([Pair::default(); BATCH], S::u64s::LEN);
    for part in 0..open.0.len() / width {
        let lanes = part * width..(part + 1) * width;
        first.lend(
            simd,
            lanes.start,
            #[inline(always)]
            |first: &mut Generator<S::u64s>| {
                second.lend(
                    simd,
                    lanes.start,
                    #[inline(always)]
                    |second| {
                        let (generators, mut left) =
                            ([first, second], S::u64s::from_slice(simd, &open.0[lanes.clone()]));
                        for (digit, picks) in picks.iter_mut().enumerate() {
                            let picked = left & generators[digit % 2].bits();
                            left ^= picked;
                            picked.store_slice(&mut picks.0[lanes.clone()]);
                        }
                        left.store_slice(&mut open.0[lanes.clone()]);
                    },
                )
            },
        );
    }
    picks
}

/// Adds the lanes that picked a one to the `wins`.
#[inline(always)]
fn read<S: Simd>(mut wins: u64x8<S>, picks: &[Pair; BATCH], digits: &[Pair; BATCH]) -> u64x8<S> {
    for (picked, digit) in picks.iter().zip(digits) {
        wins |= picked.load(wins.simd) & digit.load(wins.simd);
    }
    wins
}

#[inline(always)]
fn toss_tail<S: Simd>(simd: S, all: &mut [Chances], [first, second]: [&mut Stream; 2]) {
    let mut open = Pair::FULL;
    for batch in 1..BATCHES {
        let picks = pick(simd, &mut open, [second, first]);
        for chances in all.iter_mut() {
            let earlier = if batch == 1 { u64x8::splat(simd, 0) } else { chances.tail.load(simd) };
            chances.tail = Pair(read(earlier, &picks, &chances.digits[batch]).to_array());
        }
        if batch > 1 && open.load(simd).simd_eq(0).all_true() {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Seed;

    /// The smaller chances are won only in the tail, where a result that served twice would show as a pair.
    #[test]
    fn rare_wins_have_their_chance_and_do_not_repeat() {
        const COUNT: usize = 400_000;
        let chances = [0.7, 0.004, 3e-5];
        let temperatures = Temperatures::new(&[1.0; BIT_LANES]);
        let mut coins =
            Coins::new(chances.iter().map(|&chance| Chances::new(&temperatures, |_| chance)).collect());
        let mut streams = Streams::new(Seed(0));
        let tosses: Vec<Vec<Word>> = (0..COUNT).map(|_| coins.toss(&mut streams).to_vec()).collect();
        for (index, chance) in chances.into_iter().enumerate() {
            // At lag 0, a win is paired with itself.
            for (lag, expected) in [(0, chance), (2, chance * chance)] {
                let both = |(a, b): (&Vec<Word>, &Vec<Word>)| {
                    a[index].0.iter().zip(b[index].0).map(|(a, b)| (a & b).count_ones()).sum::<u32>()
                };
                let found = f64::from(tosses.iter().zip(&tosses[lag..]).map(both).sum::<u32>());
                let mean = expected * ((COUNT - lag) * BIT_LANES) as f64;
                assert!((found - mean).abs() < 5.0 * mean.sqrt() + 3.0, "{found} wins, not {mean}");
            }
        }
    }
}

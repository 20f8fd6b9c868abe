//! Exact coin flips for 256 lanes at once, each lane with a probability of its own.
//!
//! Each lane goes on from one binary digit to the next with chance ½, so the digit at which it stops is
//! one with exactly the probability that the digits spell. Digits are held as their changes (a Gray
//! code): the digit at which a lane stops is the XOR of all changes that it reaches.
//!
//! Tosses do not depend on any spin. So they are made ahead, two at a time in a vector of twice the width.
//! One batch of digits settles all but one lane in 256. Those go on in a toss among the later digits,
//! the tail, which serves until some lane would use it twice.

use fearless_simd::{prelude::*, u64x8};

use super::bits::{Bits, Word, transpose};
use super::random::Streams;
use super::{each, vectorised};

/// Digits that are drawn at a time.
const BATCH: usize = 8;
const BATCHES: usize = 7;
const DIGITS: usize = BATCH * BATCHES;
/// The pairs of tosses that are made at a time, for each batch. A tail serves about fourteen.
const PAIRS: [usize; BATCHES] = [32, 8, 1, 1, 1, 1, 1];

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
#[derive(Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Pair([u64; 8]);

impl Pair {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array_ref(simd, &self.0)
    }

    /// One native vector, from word `first` on.
    #[inline(always)]
    fn part<S: Simd>(&self, simd: S, first: usize) -> S::u64s {
        S::u64s::from_slice(simd, &self.0[first..][..S::u64s::LEN])
    }
}

/// A probability for each lane, as the changes between its binary digits, most significant first.
pub struct Chances([[Pair; BATCH]; BATCHES]);

impl Chances {
    /// Gives each lane the probability that goes with its temperature.
    pub fn new(temperatures: &Temperatures, chance: impl Fn(f64) -> f64) -> Self {
        let spelled = |&temperature| {
            let digits = ((chance(temperature) * (1u64 << DIGITS) as f64) as u64).min((1 << DIGITS) - 1);
            digits ^ (digits >> 1)
        };
        let numbers: Vec<u64> = temperatures.distinct.iter().map(spelled).collect();
        let mut changes = [[Pair::default(); BATCH]; BATCHES];
        for (part, places) in temperatures.places.chunks(64).enumerate() {
            let mut rows = [0; 64];
            rows.iter_mut().zip(places).for_each(|(row, &place)| *row = numbers[place]);
            transpose(&mut rows);
            for (change, &lanes) in changes.as_flattened_mut().iter_mut().rev().zip(&rows) {
                (change.0[part], change.0[part + 4]) = (lanes, lanes);
            }
        }
        Self(changes)
    }

    /// Whether it is zero or one in every lane, so that no digit after the first changes.
    fn is_sure(&self) -> bool {
        self.0.as_flattened()[1..].iter().all(|&change| change == Pair::default())
    }
}

/// The lanes that win one toss, at each of its chances. The other toss of its pair lies between them.
#[derive(Clone, Copy)]
pub struct Toss<'a>(&'a [Word]);

impl Toss<'_> {
    #[inline(always)]
    pub fn wins<S: Simd>(self, simd: S, chance: usize) -> Bits<S> {
        self.0[2 * chance].load(simd)
    }
}

/// Tosses among one batch of digits, each read against several chances. In one lane, only one reading
/// may be acted on.
pub struct Coins {
    changes: Vec<[Pair; BATCH]>,
    /// So many of the first chances are sure, and their wins are never written again.
    sure: usize,
    /// Pair by pair, the lanes that win at each of the chances.
    wins: Vec<Pair>,
    /// The word of `wins` at which the next toss starts. The first tosses of all pairs go before the second.
    next: usize,
    /// The tails. After the last batch they are empty.
    later: Option<Box<Coins>>,
    /// The lanes that have used the present tail.
    used: Pair,
}

impl Coins {
    pub fn new(chances: &[Chances]) -> Self {
        Self::from_batch(0, chances)
    }

    fn from_batch(batch: usize, chances: &[Chances]) -> Self {
        let changes: Vec<_> =
            chances.iter().map(|chance| chance.0.get(batch).copied().unwrap_or_default()).collect();
        let firsts: Vec<_> = changes.iter().map(|changes| changes[0]).collect();
        let wins = firsts.repeat(PAIRS.get(batch).copied().unwrap_or(1));
        Self {
            changes,
            sure: chances.iter().take_while(|chance| chance.is_sure()).count(),
            next: 2 * wins.len() + 1,
            wins,
            later: (batch < BATCHES).then(|| Box::new(Self::from_batch(batch + 1, chances))),
            used: Pair([u64::MAX; 8]),
        }
    }

    #[inline(always)]
    pub fn toss(&mut self, streams: &mut Streams) -> Toss<'_> {
        if self.next >= 2 * self.wins.len() {
            self.turn_over(streams);
        }
        let first = self.next;
        self.next += 2 * self.changes.len();
        Toss(&bytemuck::cast_slice(&self.wins)[first..])
    }

    /// Makes the next toss the last one again. It is for lanes that did not act on that.
    #[inline(always)]
    pub fn repeat(&mut self) {
        self.next -= 2 * self.changes.len();
    }

    #[cold]
    fn turn_over(&mut self, streams: &mut Streams) {
        if self.next.is_multiple_of(2) { self.next = 1 } else { self.refill(streams) }
    }

    /// Tails are handed out a pair at a time.
    #[inline(always)]
    fn next_pair(&mut self, streams: &mut Streams) -> &[Pair] {
        if self.next >= 2 * self.wins.len() {
            // The caller's streams can stay in registers only if their address is never taken.
            let mut copy = streams.clone();
            self.refill(&mut copy);
            *streams = copy;
        }
        self.next += 2 * self.changes.len();
        self.last_pair()
    }

    #[inline(always)]
    fn last_pair(&self) -> &[Pair] {
        &self.wins[self.next / 2 - self.changes.len()..self.next / 2]
    }

    #[cold]
    fn refill(&mut self, shared: &mut Streams) {
        self.next = 0;
        let Some(later) = &mut self.later else { return };
        let (sure, changes, all) = (self.sure, &self.changes[self.sure..], &mut self.wins[..]);
        vectorised!(simd => {
            let (mut streams, mut used) = (shared.clone(), self.used.load(simd));
            let mut tails = &later.last_pair()[sure..];
            for wins in all.chunks_exact_mut(sure + changes.len()) {
                let wins = &mut wins[sure..];
                let open = read(simd, &mut streams, changes, tails, wins).load(simd);
                if !(open & used).simd_eq(0).all_true() {
                    add_tails(open, tails, wins);
                    tails = &later.next_pair(&mut streams)[sure..];
                    add_tails(open, tails, wins);
                    used = u64x8::splat(simd, 0);
                }
                used |= open;
            }
            (self.used, *shared) = (Pair(used.to_array()), streams);
        });
    }
}

/// Makes a pair of tosses, and returns the lanes that went on to the tail.
///
/// It takes one native vector at a time, since whole streams would fill all registers of AVX2.
#[inline(always)]
fn read<S: Simd>(
    simd: S,
    streams: &mut Streams,
    changes: &[[Pair; BATCH]],
    tails: &[Pair],
    wins: &mut [Pair],
) -> Pair {
    let (tails, wins) = (&tails[..changes.len()], &mut wins[..changes.len()]);
    let (mut open, width) = (Pair::default(), S::u64s::LEN);
    for first in (0..open.0.len() / width).map(|part| part * width) {
        let reached: [_; BATCH] = streams.lend(
            simd,
            first,
            #[inline(always)]
            |generators| {
                let mut going = S::u64s::splat(simd, u64::MAX);
                each(
                    #[inline(always)]
                    |digit| {
                        going &= generators[digit % 2].bits();
                        going
                    },
                )
            },
        );
        for chance in 0..changes.len() {
            let mut won = changes[chance][0].part(simd, first);
            for digit in 1..BATCH {
                won ^= reached[digit - 1] & changes[chance][digit].part(simd, first);
            }
            won ^= reached[BATCH - 1] & tails[chance].part(simd, first);
            won.store_slice(&mut wins[chance].0[first..][..width]);
        }
        reached[BATCH - 1].store_slice(&mut open.0[first..][..width]);
    }
    open
}

/// Adds the tails to the `open` lanes, or takes them off again.
#[inline(always)]
fn add_tails<S: Simd>(open: u64x8<S>, tails: &[Pair], wins: &mut [Pair]) {
    for (wins, tail) in wins.iter_mut().zip(tails) {
        *wins = Pair((wins.load(open.simd) ^ (open & tail.load(open.simd))).to_array());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Seed;
    use crate::lanes::bits::BIT_LANES;

    /// The smaller chances are won only in the tail, where a result that served twice would show as a pair.
    #[test]
    fn rare_wins_have_their_chance_and_do_not_repeat() {
        const COUNT: usize = 400_000;
        let chances = [1.0, 0.7, 0.003, 1e-5, 0.0];
        let temperatures = Temperatures::new(&[1.0; BIT_LANES]);
        let mut coins = Coins::new(&chances.map(|chance| Chances::new(&temperatures, |_| chance)));
        let mut streams = Streams::new(Seed(0));
        let tosses: Vec<Vec<Word>> = vectorised!(simd => (0..COUNT).map(|_| {
            let toss = coins.toss(&mut streams);
            (0..chances.len()).map(|chance| Word(toss.wins(simd, chance).to_array())).collect()
        }).collect());
        for (index, chance) in chances.into_iter().enumerate() {
            // At lag 0, a win is paired with itself.
            for (lag, expected) in [(0, chance), (1, chance * chance), (2, chance * chance)] {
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

//! Exact coin flips for 256 lanes at once, each lane with a probability of its own.
//!
//! Each lane picks its k-th binary digit with chance 2⁻ᵏ, so the digit that it reads is one with
//! exactly the probability that the digits spell. Tosses do not depend on any spin. So they are
//! made ahead, two at a time in a vector of twice the width, in a loop of their own.

use fearless_simd::{prelude::*, u64x8};

use super::bits::Word;
use super::random::{Stream, Wide};
use super::{each, vectorised};

/// Digits that are drawn at a time. After 14, some lane is undecided once in 32 pairs of tosses.
const BATCH: usize = 14;
const BATCHES: usize = 4;
const TOSSES: usize = 32;

/// Digits come from two generators in turn, since one would wait for its own last step.
pub type Streams = [Stream; 2];

/// A probability for each lane, as binary digits, most significant first, and twice over.
#[repr(align(64))]
pub struct Chances([[[u64; 8]; BATCH]; BATCHES]);

impl Chances {
    /// Gives each set of lanes its probability.
    pub fn new(groups: impl Iterator<Item = (Word, f64)>) -> Self {
        const DIGITS: usize = BATCH * BATCHES;
        let mut table = [[[0; 8]; BATCH]; BATCHES];
        for (lanes, probability) in groups {
            let mut digits = ((probability * (1u64 << DIGITS) as f64) as u64).min((1 << DIGITS) - 1);
            while digits != 0 {
                let digit = &mut table.as_flattened_mut()[DIGITS - 1 - digits.trailing_zeros() as usize];
                *digit = std::array::from_fn(|part| digit[part] | lanes.0[part % 4]);
                digits &= digits - 1;
            }
        }
        Self(table)
    }
}

/// Tosses, each read against several chances. In one lane, only one reading may be acted on.
pub struct Coins {
    chances: Vec<Chances>,
    /// Toss by toss, the lanes that win at each of the chances.
    wins: Vec<Word>,
    next: usize,
}

impl Coins {
    pub fn new(chances: Vec<Chances>) -> Self {
        Self { chances, wins: vec![], next: 0 }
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

    #[cold]
    fn refill(&mut self, [first, second]: &mut Streams) {
        let count = self.chances.len();
        self.wins.resize(TOSSES * count, Word::default());
        self.next = 0;
        vectorised!(simd => first.lend(simd, #[inline(always)] |first| second.lend(simd, #[inline(always)] |second| {
            for pair in self.wins.chunks_exact_mut(2 * count) {
                let mut open = u64x8::splat(simd, u64::MAX);
                read::<_, true>(&mut open, [first, second], &self.chances, 0, pair);
                for batch in 1..BATCHES {
                    if open.simd_eq(0).all_true() {
                        break;
                    }
                    read::<_, false>(&mut open, [first, second], &self.chances, batch, pair);
                }
            }
        })));
    }
}

/// Lets the `open` lanes pick among one batch of digits, and notes those that pick a one.
#[inline(always)]
fn read<S: Simd, const FIRST: bool>(
    open: &mut u64x8<S>,
    generators: [&mut Wide<S>; 2],
    chances: &[Chances],
    batch: usize,
    pair: &mut [Word],
) {
    let simd = open.simd;
    let picks: [_; BATCH] = each(
        #[inline(always)]
        |digit| {
            let picked = *open & generators[digit % 2].bits();
            *open ^= picked;
            picked
        },
    );
    let (firsts, seconds) = pair.split_at_mut(chances.len());
    for ((chances, first), second) in chances.iter().zip(firsts).zip(seconds) {
        let mut wins =
            if FIRST { u64x8::splat(simd, 0) } else { first.load(simd).combine(second.load(simd)) };
        for (picked, digit) in picks.iter().zip(&chances.0[batch]) {
            wins |= *picked & u64x8::load_array_ref(simd, digit);
        }
        let (low, high) = wins.split();
        (*first, *second) = (Word(low.to_array()), Word(high.to_array()));
    }
}

//! Vectors with one bit for each of 256 chains: exact coin flips and counts, lane by lane.

use fearless_simd::{prelude::*, u64x4};

use super::random::Generator;

/// Chains in a vector of bits.
pub const BIT_LANES: usize = 256;

/// One bit for each chain, in registers.
pub type Bits<S> = u64x4<S>;

/// One bit for each chain, in memory.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(align(32))]
pub struct Word(pub [u64; 4]);

impl Word {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Bits<S> {
        u64x4::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> bool {
        (self.0[lane / 64 % 4] >> (lane % 64)) & 1 == 1
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: bool) {
        let part = &mut self.0[lane / 64 % 4];
        *part = *part & !(1 << (lane % 64)) | u64::from(value) << (lane % 64);
    }
}

/// `value` in every lane.
#[inline(always)]
pub fn filled<S: Simd>(simd: S, value: bool) -> Bits<S> {
    u64x4::splat(simd, u64::from(value).wrapping_neg())
}

#[inline(always)]
pub fn any<S: Simd>(bits: Bits<S>) -> bool {
    !bits.simd_eq(0).all_true()
}

/// Binary digits drawn at a time. After 12, some lane is undecided once in 16 tosses.
const BATCH: usize = 12;
const BATCHES: usize = 4;

/// A probability for each lane, as 48 binary digits, most significant first.
pub struct Chances([[Word; BATCH]; BATCHES]);

impl Chances {
    /// Gives each set of lanes its probability.
    pub fn new(groups: impl Iterator<Item = (Word, f64)>) -> Self {
        const DIGITS: usize = BATCH * BATCHES;
        let mut table = [[Word::default(); BATCH]; BATCHES];
        for (lanes, probability) in groups {
            let mut digits = ((probability * (1u64 << DIGITS) as f64) as u64).min((1 << DIGITS) - 1);
            while digits != 0 {
                let digit = &mut table.as_flattened_mut()[DIGITS - 1 - digits.trailing_zeros() as usize];
                digit.0 = std::array::from_fn(|part| digit.0[part] | lanes.0[part]);
                digits &= digits - 1;
            }
        }
        Self(table)
    }
}

/// Part of a toss. Each lane picks its k-th digit with chance 2⁻ᵏ, so the digit that it reads is
/// one with exactly the probability that the digits spell.
pub struct Picks<S: Simd> {
    lanes: [Bits<S>; BATCH],
    batch: usize,
}

impl<S: Simd> Picks<S> {
    /// The lanes that picked a one among these digits.
    #[inline(always)]
    pub fn wins(&self, chances: &Chances) -> Bits<S> {
        let simd = self.lanes[0].simd;
        let mut wins = filled(simd, false);
        for (picked, digit) in self.lanes.iter().zip(&chances.0[self.batch % BATCHES]) {
            wins |= *picked & digit.load(simd);
        }
        wins
    }

    /// The lanes that win at probability one: all, and they do so in the first batch.
    #[inline(always)]
    pub fn all_at_first(&self) -> Bits<S> {
        filled(self.lanes[0].simd, self.batch == 0)
    }

    /// The lanes that win at probability 15/16, which is 0.1111 in binary.
    #[inline(always)]
    pub fn wins_fifteen_in_sixteen(&self) -> Bits<S> {
        (self.lanes[0] | self.lanes[1] | self.lanes[2] | self.lanes[3]) & self.all_at_first()
    }
}

/// Tosses one coin in each lane of `open`. `read` says which lanes win with each batch of picks.
#[inline(always)]
pub fn toss<S: Simd>(
    generator: &mut Generator<Bits<S>>,
    mut open: Bits<S>,
    read: impl Fn(&Picks<S>) -> Bits<S>,
) -> Bits<S> {
    let mut wins = filled(open.simd, false);
    let mut batch = 0;
    loop {
        let lanes = super::each(
            #[inline(always)]
            |_| {
                let picked = open & generator.bits();
                open ^= picked;
                picked
            },
        );
        wins |= read(&Picks { lanes, batch });
        batch += 1;
        if !any(open) || batch == BATCHES {
            return wins;
        }
    }
}

/// For each lane, how many of `word(0..count)` have its bit set.
#[inline(always)]
pub fn count_lanes<S: Simd>(simd: S, count: usize, word: impl Fn(usize) -> Bits<S>) -> [u32; BIT_LANES] {
    // Counters four bits wide hold 15 words, and spill into counters eight bits wide, which hold 255.
    let mut totals = [[0u32; 32]; 8];
    for outer in (0..count).step_by(255) {
        let mut bytes = [filled(simd, false); 8];
        for inner in (outer..count.min(outer + 255)).step_by(15) {
            let mut nibbles = [filled(simd, false); 4];
            for index in inner..count.min(inner + 15) {
                let bits = word(index);
                for (shift, nibble) in nibbles.iter_mut().enumerate() {
                    *nibble += (bits >> shift as u32) & 0x1111_1111_1111_1111;
                }
            }
            for (bit, byte) in bytes.iter_mut().enumerate() {
                *byte += (nibbles[bit % 4] >> (bit & 4) as u32) & 0x0f0f_0f0f_0f0f_0f0f;
            }
        }
        for (totals, byte) in totals.iter_mut().zip(bytes) {
            for (total, count) in totals.iter_mut().zip(byte.to_bytes().to_array()) {
                *total += u32::from(count);
            }
        }
    }
    super::each(
        #[inline(always)]
        |lane| totals[lane % 8][lane / 8],
    )
}

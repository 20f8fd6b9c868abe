//! Vectors with one bit for each of 256 chains, and counts lane by lane.

use fearless_simd::{prelude::*, u64x4};

/// Chains in a vector of bits.
pub const BIT_LANES: usize = 256;

/// One bit for each chain, in registers.
pub type Bits<S> = u64x4<S>;

/// One bit for each chain, in memory.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Word(pub [u64; 4]);

impl Word {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Bits<S> {
        u64x4::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> bool {
        self.0[lane / 64 % 4] >> (lane % 64) & 1 == 1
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

/// `yes` in the lanes of `mask`, and `no` in the others.
#[inline(always)]
pub fn select<S: Simd>(mask: Bits<S>, yes: Bits<S>, no: Bits<S>) -> Bits<S> {
    (mask & yes) | (!mask & no)
}

/// Transposes a 64×64 matrix of bits, by swapping ever smaller squares across the diagonal.
pub fn transpose(rows: &mut [u64; 64]) {
    let (mut side, mut mask) = (32, u64::MAX >> 32);
    while side > 0 {
        for square in rows.chunks_exact_mut(2 * side) {
            let (upper, lower) = square.split_at_mut(side);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = ((*upper >> side) ^ *lower) & mask;
                (*upper, *lower) = (*upper ^ (swapped << side), *lower ^ swapped);
            }
        }
        side /= 2;
        mask ^= mask << side;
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

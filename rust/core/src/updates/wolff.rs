//! One cluster (Wolff, 1989), grown from a queue.

use fearless_simd::{Bytes, Simd, SimdBase, SimdMask, f32x4, u8x16, u32x4};

use super::cluster::{Chain, FREE, Grower, SITE_COST, Strengths};
use crate::Result;
use crate::lanes::random::Noise;
use crate::lanes::{each, vectorised};
use crate::lattice::Quads;
use crate::meter::Meter;
use crate::models::Spins;

/// Members of the queue that are taken from its front or its back at a time.
const TURN: usize = 64;

/// From this part of the lattice on, a pass over all marks costs less than what it spares the cluster.
const LARGE_PART: usize = 16;
/// The highest number of a pattern that a mark holds. It also stands for all higher ones.
const LAST_PATTERN: u32 = 127;

/// For each set of four flags, the byte shuffle that packs the flagged words to the front.
const PACKING: [[u8; 16]; 16] = {
    let mut table = [[0; 16]; 16];
    let mut at = 0;
    while at < 256 {
        let (flags, byte) = (at / 16usize, at % 16);
        if flags >> (byte / 4) & 1 == 1 {
            let earlier = (flags & ((1 << (byte / 4)) - 1)).count_ones() as usize;
            table[flags][4 * earlier + byte % 4] = byte as u8;
        }
        at += 1;
    }
    table
};

impl<M, C> Grower<'_, M, C> {
    /// Moves so many clusters, and returns the number of sites in them.
    pub(super) fn wolff<const D: usize>(mut self, steps: usize, meter: &mut Meter) -> Result<usize>
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let (sites, mut total) = (self.graph.slots.len(), 0);
        // Spare entries, since four slots are written to the queue however many of them join.
        self.workspace.list.resize(sites + 4, 0);
        if self.workspace.marks.is_empty() {
            let patterns = &self.graph.quads().patterns[..self.graph.neighbours.len()];
            self.workspace.marks.extend(patterns.iter().map(|&number| (number.min(LAST_PATTERN) as u8) << 1));
        }
        let plain =
            self.graph.weights.is_none() && self.graph.quads().next.is_empty() && self.strengths.field == 0.0;
        vectorised!(simd => {
            for _ in 0..steps {
                let is_large = self.workspace.usual_size * LARGE_PART >= sites;
                let size = if const { M::ONLY_COST.is_some() && !C::STRIDED && D == 1 }
                    && is_large && plain && self.strengths.coupling > 0.0
                {
                    self.grow::<_, D, true, true>(simd)
                } else if plain {
                    self.grow::<_, D, true, false>(simd)
                } else {
                    self.grow::<_, D, false, false>(simd)
                };
                self.workspace.usual_size = (7 * self.workspace.usual_size + size) / 8;
                total += size;
                meter.spend(SITE_COST[usize::from(C::STRIDED)] * (size + 3))?;
            }
            Ok(total)
        })
    }

    /// Grows and reflects a cluster, and returns its size. `PLAIN` promises equal bonds, at most
    /// four neighbours and no field. `ALIKE` promises that only equal spins join, so that no neighbour's
    /// spin need be read. Neither changes the result.
    ///
    /// Whether a bond holds is a coin flip that no processor can predict, so nothing branches on it.
    #[inline(always)]
    fn grow<S: Simd, const D: usize, const PLAIN: bool, const ALIKE: bool>(&mut self, simd: S) -> usize
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let (spins, Strengths { coupling, uniform, field, skip }) = (self.spins, self.strengths);
        let (queue, marks) = (&mut self.workspace.list[..], &mut self.workspace.marks[..]);
        let (drawn, mirror) = (self.rng.below(self.graph.slots.len()), spins.mirror(self.rng));
        // Where every slot holds a site, looking it up would only miss the cache.
        let seed = if marks.len() == self.graph.slots.len() { drawn as u32 } else { self.graph.slots[drawn] };
        let mut chain = self.chain.first_slots(marks.len());
        let Quads { patterns, offsets, weights, next } = self.graph.quads();
        let (patterns, offsets, weights, next) = (&patterns[..], &offsets[..], &weights[..], &next[..]);
        let first = chain.spin(seed as usize);
        if ALIKE {
            chain.free_only(first, marks);
        } else if !self.workspace.is_clean {
            marks.iter_mut().for_each(|mark| *mark |= FREE);
        }
        queue[0] = seed;
        marks[seed as usize] &= !FREE;
        let (mut head, mut tail, mut hold) = (0, 1, 0.0);
        // New members wait here for a turn or two. A store whose address depends on the last coin
        // flips would hold up every later load.
        let nobody = (u32x4::splat(simd, 0), 0);
        let mut waiting = [nobody; 2];
        let mut barriers: &[[f32; 4]] = &[];
        loop {
            if head == tail {
                for (members, count) in std::mem::replace(&mut waiting, [nobody; 2]) {
                    members.store_slice(&mut queue[tail..tail + 4]);
                    tail += count;
                }
                if head == tail {
                    break;
                }
            }
            // A wide front would leave the cache, so the newest members then go first. Any order is right.
            if head % TURN == 0 && tail - head > 4 * TURN {
                let (oldest, newest) = queue[head..tail].split_at_mut(tail - head - TURN);
                oldest[..TURN].swap_with_slice(newest);
            }
            let slot = queue[head] as usize;
            head += 1;
            let spin = if ALIKE { first } else { chain.spin(slot) };
            let (own, mut entry) = (spins.project(mirror, spin), slot);
            let mut number = u32::from(marks[slot] >> 1);
            if number == LAST_PATTERN {
                number = patterns[slot];
            }
            loop {
                let pattern = &offsets[number as usize];
                let others = each::<_, 4>(
                    #[inline(always)]
                    |k| pattern[k].wrapping_add(slot as u32),
                );
                let theirs = each::<_, 4>(
                    #[inline(always)]
                    |k| if ALIKE { own } else { spins.project(mirror, chain.spin(others[k] as usize)) },
                );
                let before = u32::from_le_bytes(each(
                    #[inline(always)]
                    |k| marks[others[k] as usize],
                ));
                let mut costs = f32x4::load_array(
                    simd,
                    each(
                        #[inline(always)]
                        |k| spins.separation_cost(own, theirs[k]),
                    ),
                ) * coupling;
                if !PLAIN && let Some(weights) = weights.get(entry) {
                    costs *= f32x4::load_array_ref(simd, weights);
                }
                if barriers.is_empty() {
                    barriers = self.rng.borrow_all(uniform, 4).as_chunks().0;
                }
                let barrier = f32x4::load_array_ref(simd, &barriers[barriers.len() - 1]);
                barriers = &barriers[..barriers.len() - 1];
                // The multiplications move the four marks to four flags, and back.
                let free = (before & 0x0101_0101).wrapping_mul(0x1020_4080) >> 28;
                let joins = barrier.simd_lt(costs).to_bitmask() as u32 & free;
                let joined = (joins * 0x0020_4081) & 0x0101_0101;
                for (&other, mark) in others.iter().zip((before ^ joined).to_le_bytes()) {
                    marks[other as usize] = mark;
                }
                let packing = u8x16::load_array_ref(simd, &PACKING[joins as usize]);
                let packed = (u32x4::load_array_ref(simd, pattern) + slot as u32)
                    .to_bytes()
                    .swizzle_dyn_within_blocks(packing);
                waiting[0].0.store_slice(&mut queue[tail..tail + 4]);
                tail += waiting[0].1;
                waiting = [waiting[1], (u32x4::from_bytes(packed), joins.count_ones() as usize)];
                match next.get(entry) {
                    Some(&further) if !PLAIN && further != 0 => {
                        (entry, number) = (further as usize, patterns[further as usize])
                    }
                    _ => break,
                }
            }
            if !PLAIN {
                hold += f64::from((field * spin[0]).max(0.0));
            }
            chain.set_spin(slot, spins.reflect(mirror, spin));
        }
        let unused = 4 * barriers.len();
        self.rng.give_back(uniform, unused);
        if (hold > 0.0 && hold > self.rng.exponential().into()) || self.rng.uniform() < skip {
            for &slot in &queue[..tail] {
                chain.set_spin(slot as usize, spins.reflect(mirror, chain.spin(slot as usize)));
            }
        }
        self.workspace.is_clean = !ALIKE && tail * LARGE_PART < marks.len();
        if self.workspace.is_clean {
            queue[..tail].iter().for_each(|&slot| marks[slot as usize] |= FREE);
        }
        tail
    }
}

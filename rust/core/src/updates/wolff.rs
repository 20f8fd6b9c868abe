//! One cluster (Wolff, 1989), grown from a queue.

use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdMask, f32x4, u8x16, u32x4};

use super::cluster::{Chain, Grower, SITE_COST, Strengths};
use crate::Result;
use crate::lanes::random::Noise;
use crate::lanes::{each, vectorised};
use crate::lattice::Quads;
use crate::meter::Meter;
use crate::models::Spins;

/// Members of the queue that are taken from its front or its back at a time.
const TURN: usize = 64;

/// The bit of a mark that is set outside the cluster.
const FREE: u8 = 1;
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
            self.workspace
                .marks
                .extend(patterns.iter().map(|&number| (number.min(LAST_PATTERN) as u8) << 1 | FREE));
        }
        let plain =
            self.graph.weights.is_none() && self.graph.quads().next.is_empty() && self.strengths.field == 0.0;
        vectorised!(simd => {
            for _ in 0..steps {
                let size = if plain { self.grow::<_, D, true>(simd) } else { self.grow::<_, D, false>(simd) };
                if size * 16 >= sites {
                    self.workspace.marks.iter_mut().for_each(|mark| *mark |= FREE);
                } else {
                    self.workspace.list[..size].iter().for_each(|&slot| self.workspace.marks[slot as usize] |= FREE);
                }
                total += size;
                meter.spend(SITE_COST[usize::from(C::STRIDED)] * (size + 3))?;
            }
            Ok(total)
        })
    }

    /// Grows and reflects a cluster, and returns its size. `PLAIN` promises equal bonds, at most
    /// four neighbours and no field.
    ///
    /// Whether a bond holds is a coin flip that no processor can predict, so nothing branches on it.
    #[inline(always)]
    fn grow<S: Simd, const D: usize, const PLAIN: bool>(&mut self, simd: S) -> usize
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
            let spin = chain.spin(slot);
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
                    |k| spins.project(mirror, chain.spin(others[k] as usize)),
                );
                let before = u32x4::load_array(
                    simd,
                    each(
                        #[inline(always)]
                        |k| marks[others[k] as usize].into(),
                    ),
                );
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
                let joined = barrier.simd_lt(costs) & (before & u32::from(FREE)).simd_eq(u32::from(FREE));
                let after = joined.select(before ^ u32::from(FREE), before);
                for (&other, mark) in others.iter().zip(after.to_array()) {
                    marks[other as usize] = mark as u8;
                }
                let joins = joined.to_bitmask() as usize % 16;
                let packing = u8x16::load_array_ref(simd, &PACKING[joins]);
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
        tail
    }
}

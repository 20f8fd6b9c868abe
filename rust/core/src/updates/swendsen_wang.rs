//! All clusters at once (Swendsen and Wang, 1987), found by union–find.

use super::cluster::{Chain, Grower, SITE_COST, Strengths};
use crate::Result;
use crate::lanes::random::Rng;
use crate::lanes::{each, vectorised};
use crate::meter::Meter;
use crate::models::Spins;

/// Bonds that are drawn before they are joined.
const BATCH: usize = 64;

/// A forest over the ghost, which is node 0, and the slots. A parent comes before its children.
struct Forest<'a>(&'a mut [u32]);

impl Forest<'_> {
    #[inline(always)]
    fn root(&self, node: u32) -> u32 {
        // Three steps nearly always suffice, and taking them blindly spares a branch.
        let mut root = self.0[self.0[self.0[node as usize] as usize] as usize];
        while self.0[root as usize] != root {
            root = self.0[root as usize];
        }
        root
    }

    /// Joins the ends of each of `count` bonds whose cost exceeds its random number.
    #[inline(always)]
    fn join(
        &mut self,
        count: usize,
        rng: &mut Rng,
        uniform: bool,
        cost: impl Fn(usize) -> f32,
        ends: impl Fn(usize) -> [u32; 2],
    ) {
        for first in (0..count).step_by(BATCH) {
            let size = BATCH.min(count - first);
            let barriers = if uniform { rng.uniforms(size) } else { rng.exponentials(size) };
            let mut holds = 0u64;
            for (index, &barrier) in barriers.iter().enumerate().rev() {
                holds = 2 * holds + u64::from(cost(first + index) > barrier);
            }
            while holds != 0 {
                let [a, b] = ends(first + holds.trailing_zeros() as usize);
                holds &= holds - 1;
                let roots = (self.root(a), self.root(b));
                for node in [roots.0.max(roots.1), a, b] {
                    self.0[node as usize] = roots.0.min(roots.1);
                }
            }
        }
    }
}

impl<M, C> Grower<'_, M, C> {
    pub(super) fn swendsen_wang<const D: usize>(mut self, steps: usize, meter: &mut Meter) -> Result<usize>
    where
        M: Spins<D>,
        C: Chain<D>,
    {
        let (spins, Strengths { coupling, uniform, field, .. }) = (self.spins, self.strengths);
        let (capacity, bonds) = (self.graph.neighbours.len(), self.graph.bonds());
        self.workspace.list.resize(capacity + 1, 0);
        for _ in 0..steps {
            vectorised!(_simd => {
                let (mut chain, mirror) = (self.chain.first_slots(capacity), spins.mirror(self.rng));
                let (parents, coupling) = (&mut self.workspace.list[..=capacity], coupling);
                parents.iter_mut().zip(0..).for_each(|(parent, node)| *parent = node);
                let mut forest = Forest(parents);
                forest.join(bonds.len(), self.rng, uniform, #[inline(always)] |index| {
                    let (ends, weight) = bonds[index];
                    let [a, b] = each(#[inline(always)] |end| spins.project(mirror, chain.spin(ends[end] as usize)));
                    spins.separation_cost(a, b) * (weight * coupling)
                }, |index| bonds[index].0.map(|slot| slot + 1));
                if field != 0.0 {
                    forest.join(capacity, self.rng, false, |slot| field * chain.spin(slot)[0], |slot| [0, slot as u32 + 1]);
                }
                // Roots draw a move for their cluster, and children copy it from their parent, which
                // came earlier. Move 0 leaves a spin as it is, and the ghost's cluster always gets it.
                for first in (0..capacity).step_by(BATCH) {
                    for (slot, draw) in (first..capacity).zip(self.rng.uniforms(BATCH.min(capacity - first))) {
                        let parent = parents[slot + 1] as usize;
                        parents[slot + 1] = (((draw + (1.0 - f32::EPSILON / 2.0)).to_bits() & 0x7f_ffff) * spins.cluster_moves() as u32) >> 23;
                        let choice = parents[parent];
                        parents[slot + 1] = choice;
                        let spin = chain.spin(slot);
                        let image = spins.reflect(spins.cluster_move(mirror, choice as i32 as f32), spin);
                        // A blend, because a choice would be compiled to a branch on a coin flip.
                        let moves = (choice as i32 as f32).min(1.0);
                        chain.set_spin(slot, each(#[inline(always)] |c| image[c] * moves + spin[c] * (1.0 - moves)));
                    }
                }
            });
            meter.spend(SITE_COST[usize::from(C::STRIDED)] * capacity)?;
        }
        Ok(steps * self.graph.slots.len())
    }
}

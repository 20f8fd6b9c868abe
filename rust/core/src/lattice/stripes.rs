//! Lanes across the sites of one Ising chain, one bit each.
//!
//! Within a colour of a regular lattice, neighbours lie at only a few distances in storage. A few
//! shifted, masked loads therefore fetch one neighbour for each of 256 sites.

use super::colouring::coloured_graph;
use super::{Graph, Lattice};
use crate::lanes::bits::{BIT_LANES, Word};

/// Some lanes' neighbours, which lie as far apart as the lanes do.
pub struct Stretch {
    pub lanes: Word,
    /// The slot that lane 0 would read, plus [`BIT_LANES`] to keep it positive.
    pub first: usize,
}

/// One neighbour for each lane.
pub struct Rank {
    pub stretches: Vec<Stretch>,
    /// The lanes whose bond has a negative weight.
    pub opposed: Word,
}

/// 256 slots of one colour, all with the same number of neighbours.
pub struct Group {
    pub used: Word,
    pub ranks: Vec<Rank>,
}

pub struct Stripes {
    pub graph: Graph,
    pub groups: Vec<Group>,
    /// Nanoseconds, roughly, for one sweep.
    pub cost: usize,
}

impl Stripes {
    pub fn new(lattice: &Lattice, weights: Option<&[f32]>) -> Self {
        let graph = coloured_graph(lattice, weights, BIT_LANES, true);
        let mut groups: Vec<_> = (0..graph.neighbours.len() / BIT_LANES)
            .map(|_| Group { used: Word::default(), ranks: vec![] })
            .collect();
        let mut cost = 20 * groups.len();
        for &slot in &graph.slots {
            let (group, lane) = (&mut groups[slot as usize / BIT_LANES], slot as usize % BIT_LANES);
            group.used.set(lane, true);
            let mut rank = 0;
            graph.links().visit(slot as usize, |other, weight| {
                if group.ranks.len() == rank {
                    group.ranks.push(Rank { stretches: vec![], opposed: Word::default() });
                }
                let (Rank { stretches, opposed }, first) = (&mut group.ranks[rank], other + BIT_LANES - lane);
                let known =
                    stretches.iter().rposition(|stretch| stretch.first == first).unwrap_or_else(|| {
                        stretches.push(Stretch { lanes: Word::default(), first });
                        cost += 2;
                        stretches.len() - 1
                    });
                stretches[known].lanes.set(lane, true);
                opposed.set(lane, weight.is_some_and(f32::is_sign_negative));
                rank += 1;
            });
        }
        Self { graph, groups, cost }
    }
}

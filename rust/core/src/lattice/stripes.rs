//! Lanes across the sites of one chain of two-state spins, one bit each.
//!
//! Within a colour of a regular lattice, neighbours lie at only a few distances in storage. A few
//! shifted, masked loads therefore fetch one neighbour for each of 256 sites.

use std::collections::HashSet;
use std::sync::Arc;

use super::colouring::slots_by_colour;
use super::{Lattice, Stencils};
use crate::lanes::bits::{BIT_LANES, Word};

/// Some lanes' neighbours, which lie as far apart as the lanes do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stretch {
    pub lanes: Word,
    /// In slots, from each lane to its neighbour.
    pub offset: isize,
}

/// One entry of each lane's stencil.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Rank {
    pub stretches: Vec<Stretch>,
    /// The lanes in which it reverses the sign of its product.
    pub negated: Word,
}

/// The sites of one colour and one kind in a vector of 256 slots.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Group {
    pub kind: usize,
    pub used: Word,
    pub ranks: Vec<Rank>,
}

pub struct Stripes {
    /// The slot of each site.
    pub slots: Vec<u32>,
    /// How many vectors they fill.
    pub vectors: usize,
    /// Each with its vector. Equal ones are shared, so that those of a large lattice stay in the cache.
    pub groups: Vec<(usize, Arc<Group>)>,
    /// Nanoseconds, roughly, for one sweep.
    pub cost: usize,
}

/// Nanoseconds, roughly, to decide the flips of a group, and to fetch one stretch for it.
const GROUP_COST: usize = 20;
const STRETCH_COST: usize = 2;

impl Stripes {
    pub fn new(lattice: &Lattice, stencils: &Stencils) -> Self {
        let (sorted, capacity) =
            slots_by_colour(lattice, &[&stencils.others], Some(&stencils.kind_of), BIT_LANES);
        let mut groups: Vec<_> = (0..capacity / BIT_LANES).map(|_| Group::default()).collect();
        let mut cost = GROUP_COST * groups.len();
        // If one vector holds all sites, their own order has the fewest stretches, and the colours share it.
        let (slots, vectors): (Vec<_>, _) = if sorted.len() <= BIT_LANES {
            ((0..sorted.len() as u32).collect(), 1)
        } else {
            (sorted.clone(), groups.len())
        };
        for (site, &slot) in slots.iter().enumerate() {
            let (group, lane) = (&mut groups[sorted[site] as usize / BIT_LANES], slot as usize % BIT_LANES);
            let span = stencils.others.rows().span(site);
            group.kind = stencils.kind_of[site] as usize;
            group.used.set(lane, true);
            group.ranks.resize_with(span.len(), Rank::default);
            for (Rank { stretches, negated }, entry) in group.ranks.iter_mut().zip(span) {
                let offset = slots[stencils.others.entries[entry] as usize] as isize - slot as isize;
                let known =
                    stretches.iter().rposition(|stretch| stretch.offset == offset).unwrap_or_else(|| {
                        stretches.push(Stretch { lanes: Word::default(), offset });
                        cost += STRETCH_COST;
                        stretches.len() - 1
                    });
                stretches[known].lanes.set(lane, true);
                negated.set(lane, stencils.negated.get(entry) == Some(&true));
            }
        }
        let mut distinct = HashSet::<Arc<Group>>::new();
        let shared = |(index, group): (usize, &Group)| {
            let known = distinct.get(group).cloned().unwrap_or_else(|| Arc::new(group.clone()));
            distinct.insert(Arc::clone(&known));
            (index % vectors, known)
        };
        Self { slots, vectors, groups: groups.iter().enumerate().map(shared).collect(), cost }
    }
}

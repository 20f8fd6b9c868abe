//! The neighbour table in the order that spins are stored. A slot is a place in that storage.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Interactions, Rows, Stencils, Table};

pub struct Graph {
    /// The slot of each site.
    pub slots: Vec<u32>,
    pub neighbours: Table<u32>,
    /// The weight of each entry of `neighbours`, unless all are one.
    pub weights: Option<Vec<f32>>,
    /// The terms that are no bonds, if there are any.
    pub products: Option<Stencils>,
    quads: OnceLock<Quads>,
    bonds: OnceLock<Vec<([u32; 2], f32)>>,
}

/// A graph by value, so that a kernel keeps its pointers in registers.
#[derive(Clone, Copy)]
pub struct Links<'a> {
    pub slots: &'a [u32],
    pub neighbours: Rows<'a, u32>,
    /// The same, if every slot has four and all weights are one. Otherwise it is empty.
    fours: &'a [[u32; 4]],
    pub products: Option<&'a Stencils>,
    weights: Option<&'a [f32]>,
}

/// The neighbours in fours, none twice in one, filled up with the slot itself. A slot's first four
/// are at its own index.
pub struct Quads {
    /// Which of the `offsets` each entry has. A regular lattice needs few, so more of it fits in the cache.
    pub patterns: Vec<u32>,
    /// From a slot to its neighbours, with wrapping addition.
    pub offsets: Vec<[u32; 4]>,
    /// Empty if all are one.
    pub weights: Vec<[f32; 4]>,
    /// Where each entry goes on, or zero. Empty if none does.
    pub next: Vec<u32>,
}

impl Graph {
    pub fn new(interactions: Interactions, slots: Vec<u32>, capacity: usize) -> Self {
        let Interactions { lattice, weights, terms, unit } = interactions;
        let slot = |site: u32| slots[site as usize];
        let forward = lattice.edges.iter().map(|&[a, b]| (slot(a), slot(b)));
        let both_ways = forward.clone().chain(forward.map(|(a, b)| (b, a)));
        let weights = weights.map(|weights| {
            let rows = both_ways.clone().map(|(row, _)| row);
            Table::new(capacity, rows.zip(weights.iter().chain(weights).map(|&weight| weight as f32))).entries
        });
        Self {
            neighbours: Table::new(capacity, both_ways),
            weights,
            products: (!terms.is_empty()).then(|| Stencils::new(terms, unit, &slots, capacity)),
            slots,
            quads: OnceLock::new(),
            bonds: OnceLock::new(),
        }
    }

    #[inline(always)]
    pub fn links(&self) -> Links<'_> {
        let has_fours = self.weights.is_none() && self.neighbours.width == 4;
        Links {
            slots: &self.slots,
            fours: if has_fours { self.neighbours.entries.as_chunks().0 } else { &[] },
            neighbours: self.neighbours.rows(),
            products: self.products.as_ref(),
            weights: self.weights.as_deref(),
        }
    }

    /// Each bond once, with its weight, in the order of its later slot.
    pub fn bonds(&self) -> &[([u32; 2], f32)] {
        self.bonds.get_or_init(|| {
            let mut bonds = vec![];
            for slot in 0..self.neighbours.len() {
                self.links().visit(slot, |other, weight| {
                    bonds.extend(
                        (other < slot).then_some(([other as u32, slot as u32], weight.unwrap_or(1.0))),
                    );
                });
            }
            bonds
        })
    }

    pub fn quads(&self) -> &Quads {
        self.quads.get_or_init(|| {
            let (rows, capacity) = (self.neighbours.rows(), self.neighbours.len());
            let mut quads = Quads {
                patterns: Vec::with_capacity(capacity),
                offsets: vec![],
                weights: vec![],
                next: vec![],
            };
            let mut known = HashMap::new();
            let mut further = std::collections::VecDeque::new();
            let mut firsts = (0..capacity).map(|slot| (slot, rows.span(slot)));
            while let Some((slot, span)) = firsts.next().or_else(|| further.pop_front()) {
                let others = &rows.entries[span.clone()];
                let taken = (0..span.len().min(4)).take_while(|&k| !others[..k].contains(&others[k])).count();
                let entries = [0, 1, 2, 3].map(|k| (k < taken).then_some(span.start + k));
                if span.len() > taken {
                    quads.next.resize(quads.patterns.len(), 0);
                    quads.next.push((capacity.max(quads.patterns.len() + 1) + further.len()) as u32);
                    further.push_back((slot, span.start + taken..span.end));
                }
                let offsets = entries.map(|at| at.map_or(0, |at| rows.entries[at].wrapping_sub(slot as u32)));
                let pattern = match quads.patterns.last() {
                    Some(&last) if quads.offsets[last as usize] == offsets => last,
                    _ => *known.entry(offsets).or_insert_with(|| {
                        quads.offsets.push(offsets);
                        quads.offsets.len() as u32 - 1
                    }),
                };
                quads.patterns.push(pattern);
                quads.weights.extend(
                    self.weights.as_ref().map(|weights| entries.map(|at| at.map_or(0.0, |at| weights[at]))),
                );
            }
            quads
        })
    }
}

impl Links<'_> {
    /// Calls `visit` with each neighbour's slot and weight, and returns their number.
    #[inline(always)]
    pub fn visit(&self, slot: usize, mut visit: impl FnMut(usize, Option<f32>)) -> usize {
        // The square lattice gets a loop of known length, which unrolls.
        if let Some(four) = self.fours.get(slot) {
            for &other in four {
                visit(other as usize, None);
            }
            return four.len();
        }
        let span = self.neighbours.span(slot);
        match (&self.neighbours.entries[span.clone()], self.weights) {
            (others, None) => {
                for &other in others {
                    visit(other as usize, None);
                }
            }
            (others, Some(weights)) => {
                for (&other, &weight) in others.iter().zip(&weights[span.clone()]) {
                    visit(other as usize, Some(weight));
                }
            }
        }
        span.len()
    }
}

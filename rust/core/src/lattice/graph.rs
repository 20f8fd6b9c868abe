//! The neighbour table in the order that spins are stored. A slot is a place in that storage.

use std::sync::OnceLock;

use super::{Lattice, Rows, Table};

pub struct Graph {
    /// The slot of each site.
    pub slots: Vec<u32>,
    pub neighbours: Table<u32>,
    /// The weight of each entry of `neighbours`, unless all are one.
    pub weights: Option<Vec<f32>>,
    quads: OnceLock<Quads>,
}

/// A graph by value, so that a kernel keeps its pointers in registers.
#[derive(Clone, Copy)]
pub struct Links<'a> {
    pub slots: &'a [u32],
    pub neighbours: Rows<'a, u32>,
    weights: Option<&'a [f32]>,
}

/// The neighbours in fours, filled up with the slot itself.
pub struct Quads {
    pub slots: Table<[u32; 4]>,
    pub weights: Option<Vec<[f32; 4]>>,
}

impl Graph {
    pub fn new(lattice: &Lattice, weights: Option<&[f32]>, slots: Vec<u32>, capacity: usize) -> Self {
        let slot = |site: u32| slots[site as usize];
        let forward = lattice.edges.iter().map(|&[a, b]| (slot(a), slot(b)));
        let both_ways = forward.clone().chain(forward.map(|(a, b)| (b, a)));
        let weights = weights.map(|weights| {
            let rows = both_ways.clone().map(|(row, _)| row);
            Table::new(capacity, rows.zip(weights.iter().chain(weights).copied())).entries
        });
        Self { neighbours: Table::new(capacity, both_ways), weights, slots, quads: OnceLock::new() }
    }

    #[inline(always)]
    pub fn links(&self) -> Links<'_> {
        Links { slots: &self.slots, neighbours: self.neighbours.rows(), weights: self.weights.as_deref() }
    }

    pub fn quads(&self) -> &Quads {
        self.quads.get_or_init(|| {
            let (rows, capacity) = (self.neighbours.rows(), self.neighbours.len());
            let entries = (0..capacity).flat_map(|slot| {
                let span = rows.span(slot);
                (0..span.len().div_ceil(4).max(1))
                    .map(move |quad| (slot as u32, [0, 1, 2, 3].map(|k| span.clone().nth(4 * quad + k))))
            });
            let slots = entries.clone().map(|(slot, quad)| (slot, quad.map(|at| at.map_or(slot, |at| rows.entries[at]))));
            let weigh = |weights: &Vec<f32>| entries.map(|(_, quad)| quad.map(|at| at.map_or(0.0, |at| weights[at]))).collect();
            Quads { slots: Table::new(capacity, slots), weights: self.weights.as_ref().map(weigh) }
        })
    }
}

impl Links<'_> {
    /// Calls `visit` with each neighbour's slot and weight, and returns their number.
    #[inline(always)]
    pub fn visit(&self, slot: usize, mut visit: impl FnMut(usize, Option<f32>)) -> usize {
        let span = self.neighbours.span(slot);
        match (&self.neighbours.entries[span.clone()], self.weights) {
            // The square lattice gets a loop of known length, which unrolls.
            (four @ [_, _, _, _], None) => {
                for &other in &four[..4] {
                    visit(other as usize, None);
                }
            }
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

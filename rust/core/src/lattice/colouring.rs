//! Lanes across the sites of one chain.
//!
//! Sites of one colour share no bond, so sixteen of them can move at once. Storing each colour
//! contiguously also puts most of their neighbours side by side, on any regular lattice.

use super::{Graph, Lattice, Table};
use crate::lanes::LANES;

/// Where the n-th neighbours of sixteen consecutive slots are.
#[derive(Clone, Copy)]
pub enum Source {
    /// In sixteen consecutive slots from this one.
    Run(u32),
    /// Scattered, as this entry of [`Colouring::scattered`] lists.
    Scattered(u32),
}

impl Default for Source {
    fn default() -> Self {
        Self::Run(0)
    }
}

pub struct Colouring {
    pub graph: Graph,
    /// For each group of sixteen slots, the source of their first neighbours, their second, ...
    pub sources: Table<Source>,
    /// The weights that go with each entry of `sources`, unless all are one.
    pub weights: Option<Vec<[f32; LANES]>>,
    /// A missing neighbour is the vacant slot that follows all others.
    pub scattered: Vec<[u32; LANES]>,
}

impl Colouring {
    pub fn new(lattice: &Lattice, weights: Option<&[f32]>) -> Self {
        let (slots, capacity) = slots_by_colour(lattice);
        let graph = Graph::new(lattice, weights, slots, capacity);
        let (mut sources, mut scattered) = (vec![], vec![]);
        let mut group_weights = vec![];
        for group in 0..capacity / LANES {
            let spans: [_; LANES] = std::array::from_fn(|lane| graph.neighbours.span(group * LANES + lane));
            for rank in 0..spans.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
                let entries = spans.each_ref().map(|span| span.clone().nth(rank));
                let others = entries.map(|entry| entry.map_or(capacity as u32, |at| graph.neighbours.entries[at]));
                if let Some(weights) = &graph.weights {
                    group_weights.push(entries.map(|entry| entry.map_or(0.0, |at| weights[at])));
                }
                let source = if others.windows(2).all(|pair| pair[1] == pair[0] + 1) {
                    Source::Run(others[0])
                } else {
                    scattered.push(others);
                    Source::Scattered(scattered.len() as u32 - 1)
                };
                sources.push((group as u32, source));
            }
        }
        let sources = Table::new(capacity / LANES, sources.into_iter());
        Self { sources, weights: weights.map(|_| group_weights), scattered, graph }
    }
}

/// Colours greedily, so an odd periodic lattice gets the extra colours that it needs.
/// Returns each site's slot, and the number of slots with each colour padded to whole vectors.
fn slots_by_colour(lattice: &Lattice) -> (Vec<u32>, usize) {
    let earlier = Table::new(lattice.sites, lattice.edges.iter().map(|&[a, b]| (a.max(b), a.min(b))));
    let mut colours: Vec<u32> = Vec::with_capacity(lattice.sites);
    let (mut sizes, mut taken_by) = (Vec::<usize>::new(), vec![]);
    for site in 0..lattice.sites {
        for &other in earlier.row(site) {
            taken_by[colours[other as usize] as usize] = site;
        }
        let colour = taken_by.iter().position(|&taker| taker != site).unwrap_or_else(|| {
            taken_by.push(site);
            sizes.push(0);
            sizes.len() - 1
        });
        sizes[colour] += 1;
        colours.push(colour as u32);
    }
    let mut capacity = 0;
    let mut next: Vec<usize> = sizes
        .iter()
        .map(|size| {
            let start = capacity;
            capacity += size.next_multiple_of(LANES);
            start
        })
        .collect();
    for colour in &mut colours {
        let next = &mut next[*colour as usize];
        *colour = *next as u32;
        *next += 1;
    }
    (colours, capacity)
}

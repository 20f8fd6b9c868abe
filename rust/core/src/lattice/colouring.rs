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
        let graph = coloured_graph(lattice, weights, LANES, false);
        let capacity = graph.neighbours.len();
        let (mut sources, mut scattered) = (vec![], vec![]);
        let mut group_weights = vec![];
        for group in 0..capacity / LANES {
            let spans: [_; LANES] =
                std::array::from_fn(|lane| graph.neighbours.rows().span(group * LANES + lane));
            for rank in 0..spans.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
                let entries = spans.each_ref().map(|span| span.clone().nth(rank));
                let others =
                    entries.map(|entry| entry.map_or(capacity as u32, |at| graph.neighbours.entries[at]));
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

/// Stores the sites colour by colour, each padded to whole vectors of `width`, and if asked also
/// `by_degree`. Colouring is greedy, so an odd periodic lattice gets the extra colours that it needs.
pub fn coloured_graph(lattice: &Lattice, weights: Option<&[f32]>, width: usize, by_degree: bool) -> Graph {
    let earlier = Table::new(lattice.sites, lattice.edges.iter().map(|&[a, b]| (a.max(b), a.min(b))));
    let mut classes: Vec<[u32; 2]> = Vec::with_capacity(lattice.sites);
    let mut taken_by = vec![];
    for (site, degree) in lattice.degrees().into_iter().enumerate() {
        for &other in earlier.rows().row(site) {
            taken_by[classes[other as usize][0] as usize] = site;
        }
        let colour = taken_by.iter().position(|&taker| taker != site).unwrap_or_else(|| {
            taken_by.push(site);
            taken_by.len() - 1
        });
        classes.push([colour as u32, if by_degree { degree } else { 0 }]);
    }
    let degrees = classes.iter().map(|class| class[1] + 1).max().unwrap_or(1);
    let members = classes.iter().zip(0..).map(|(&[colour, degree], site)| (colour * degrees + degree, site));
    let members: Table<u32> = Table::new(taken_by.len() * degrees as usize, members);
    let (mut slots, mut capacity) = (vec![0; lattice.sites], 0);
    for class in (0..members.len()).map(|class| members.rows().row(class)) {
        class.iter().zip(capacity as u32..).for_each(|(&site, slot)| slots[site as usize] = slot);
        capacity += class.len().next_multiple_of(width);
    }
    Graph::new(lattice, weights, slots, capacity)
}

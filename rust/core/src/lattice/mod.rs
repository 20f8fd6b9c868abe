//! A lattice is a neighbour table: shapes and boundaries differ in data, not in code.

pub(crate) mod colouring;

use crate::Result;
use crate::error::require;

/// Sites and the bonds between them.
pub struct Lattice {
    sites: usize,
    edges: Vec<[u32; 2]>,
}

impl Lattice {
    /// Any graph. A pair that is listed twice has two bonds.
    pub fn from_edges(sites: usize, edges: Vec<[u32; 2]>) -> Result<Self> {
        require!((1..=1 << 30).contains(&sites), "a lattice must have 1 to 2^30 sites, not {sites}");
        require!(edges.len() <= 1 << 30, "a lattice must have at most 2^30 bonds, not {}", edges.len());
        for &[a, b] in &edges {
            require!(a != b, "edges must join two different sites, but one joins site {a} to itself");
            require!((a.max(b) as usize) < sites, "edges must name sites below {sites}, not {}", a.max(b));
        }
        Ok(Self { sites, edges })
    }

    /// A periodic chain, square, cube and so on, with sites in row-major order and bonds axis by axis.
    pub fn hypercubic(shape: &[usize]) -> Result<Self> {
        let sites = shape.iter().fold(1usize, |product, &side| product.saturating_mul(side));
        require!((1..=1 << 30).contains(&sites), "shape must give 1 to 2^30 sites, not {shape:?}");
        let (mut edges, mut stride) = (vec![], sites);
        for &side in shape {
            let period = stride;
            stride /= side;
            edges.extend((0..sites).map(|site| [site, site / period * period + (site + stride) % period].map(|end| end as u32)));
        }
        Self::from_edges(sites, edges)
    }

    /// The number of sites.
    pub fn sites(&self) -> usize {
        self.sites
    }

    /// The two sites of each bond.
    pub fn edges(&self) -> &[[u32; 2]] {
        &self.edges
    }
}

/// A list for each row, stored end to end.
pub(crate) struct Table<T> {
    starts: Vec<u32>,
    pub entries: Vec<T>,
}

impl<T: Copy + Default> Table<T> {
    /// Sorts `(row, entry)` pairs into rows, keeping their order within each.
    pub fn new(rows: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0u32; rows + 2];
        pairs.clone().for_each(|(row, _)| starts[row as usize + 2] += 1);
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut entries = vec![T::default(); starts[rows + 1] as usize];
        pairs.for_each(|(row, entry)| {
            let next = &mut starts[row as usize + 1];
            entries[*next as usize] = entry;
            *next += 1;
        });
        starts.pop();
        Self { starts, entries }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn span(&self, row: usize) -> std::ops::Range<usize> {
        let bounds = &self.starts[row..row + 2];
        bounds[0] as usize..bounds[1] as usize
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.entries[self.span(row)]
    }
}

/// The neighbour table in the order that spins are stored. A slot is a place in that storage.
pub(crate) struct Graph {
    /// The slot of each site.
    pub slots: Vec<u32>,
    pub neighbours: Table<u32>,
    /// The weight of each entry of `neighbours`, unless all are one.
    pub weights: Option<Vec<f32>>,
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
        Self { neighbours: Table::new(capacity, both_ways), weights, slots }
    }

    /// Calls `visit` with each neighbour's slot and weight.
    #[inline(always)]
    pub fn visit(&self, slot: usize, mut visit: impl FnMut(usize, Option<f32>)) {
        let span = self.neighbours.span(slot);
        match (&self.neighbours.entries[span.clone()], &self.weights) {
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
                for (&other, &weight) in others.iter().zip(&weights[span]) {
                    visit(other as usize, Some(weight));
                }
            }
        }
    }
}

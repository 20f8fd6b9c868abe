//! A lattice is a neighbour table: shapes and boundaries differ in data, not in code.

pub(crate) mod colouring;
pub(crate) mod flood;
mod graph;
mod stencils;
mod stretches;
pub(crate) mod stripes;
mod table;

pub(crate) use graph::{Graph, Links, Quads};
pub use stencils::Term;
pub(crate) use stencils::{Shell, Stencils};
pub(crate) use stretches::Stretch;
pub(crate) use table::{Rows, Table};

use std::sync::OnceLock;

use crate::Result;
use crate::error::require;

/// Sites and the bonds between them.
pub struct Lattice {
    sites: usize,
    edges: Vec<[u32; 2]>,
    suggested_colours: Vec<u8>,
    stretches: OnceLock<Vec<Stretch>>,
}

/// All that couples the sites of a lattice.
#[derive(Clone, Copy)]
pub(crate) struct Interactions<'a> {
    pub lattice: &'a Lattice,
    /// One for each bond, unless all are one.
    pub weights: Option<&'a [f64]>,
    /// Whatever is no bond.
    pub terms: &'a [Term],
    /// The unit of energy of the kernels.
    pub unit: f64,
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
        Ok(Self { sites, edges, suggested_colours: vec![], stretches: OnceLock::new() })
    }

    /// Suggests a colour for each site, such that sites of one colour share no term. A regular pattern
    /// keeps the neighbours of a vector side by side. It changes only the speed and the order of a sweep.
    pub fn with_colours(self, suggested_colours: Vec<u8>) -> Self {
        Self { suggested_colours, ..self }
    }

    /// A periodic chain, square, cube and so on, with sites in row-major order and bonds axis by axis.
    pub fn hypercubic(shape: &[usize]) -> Result<Self> {
        let sites = shape.iter().fold(1usize, |product, &side| product.saturating_mul(side));
        require!((1..=1 << 30).contains(&sites), "shape must give 1 to 2^30 sites, not {shape:?}");
        let (mut edges, mut stride) = (vec![], sites);
        for &side in shape {
            let period = stride;
            stride /= side;
            edges.extend(
                (0..sites).map(|site| {
                    [site, site / period * period + (site + stride) % period].map(|end| end as u32)
                }),
            );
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

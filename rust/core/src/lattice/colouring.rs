//! Lanes across the sites of one chain.
//!
//! Sites of one colour share no term, so sixteen of them can move at once. Storing each colour
//! contiguously also puts most of their neighbours side by side, on any regular lattice.

use super::{Graph, Interactions, Lattice, Table};
use crate::lanes::LANES;

/// Where the n-th neighbours of sixteen consecutive slots are.
#[derive(Clone, Copy)]
pub enum Source {
    /// In sixteen consecutive slots from this one.
    Run(u32),
    /// In two such runs, as where a row wraps round. This entry of [`Colouring::scattered`] is zero
    /// in the lanes that read the first.
    TwoRuns([u32; 2], u32),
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
    /// As `sources`, for the other factors of the products. The slots of a group are of one kind.
    pub factors: Table<Source>,
    /// A missing neighbour is the vacant slot that follows all others.
    pub scattered: Vec<[u32; LANES]>,
}

impl Colouring {
    /// `natural` is the graph of the same interactions, with the sites in their own order.
    pub fn new(interactions: Interactions, natural: &Graph) -> Self {
        let products = natural.products.as_ref();
        let conflicts: Vec<_> =
            std::iter::once(&natural.neighbours).chain(products.map(|p| &p.others)).collect();
        let (slots, capacity) =
            slots_by_colour(interactions.lattice, &conflicts, products.map(|p| &p.kind_of[..]), LANES);
        let graph = Graph::new(interactions, slots, capacity);
        let (mut scattered, mut weights) = (vec![], vec![]);
        let sources = find_sources(&graph.neighbours, &mut scattered, |entries| {
            weights.extend(graph.weights.as_ref().map(|all| entries.map(|at| at.map_or(0.0, |at| all[at]))));
        });
        let factors = match &graph.products {
            Some(products) => find_sources(&products.others, &mut scattered, |_| {}),
            None => Table::new(0, std::iter::empty()),
        };
        Self { sources, weights: graph.weights.is_some().then_some(weights), factors, scattered, graph }
    }
}

/// Regroups a table of slots by sixteen. `visit` gets the entries of the table behind each source.
fn find_sources(
    table: &Table<u32>,
    scattered: &mut Vec<[u32; LANES]>,
    mut visit: impl FnMut([Option<usize>; LANES]),
) -> Table<Source> {
    let (capacity, mut sources) = (table.len(), vec![]);
    for group in 0..capacity / LANES {
        let spans: [_; LANES] = std::array::from_fn(|lane| table.rows().span(group * LANES + lane));
        for rank in 0..spans.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
            let entries = spans.each_ref().map(|span| span.clone().nth(rank));
            visit(entries);
            let others = entries.map(|entry| entry.map_or(capacity as u32, |at| table.entries[at]));
            let source = if others.windows(2).all(|pair| pair[1] == pair[0] + 1) {
                Source::Run(others[0])
            } else if let Some((runs, lanes)) = two_runs(others, capacity) {
                scattered.push(lanes);
                Source::TwoRuns(runs, scattered.len() as u32 - 1)
            } else {
                scattered.push(others);
                Source::Scattered(scattered.len() as u32 - 1)
            };
            sources.push((group as u32, source));
        }
    }
    Table::new(capacity / LANES, sources.into_iter())
}

/// Where each of two runs starts, and for each lane the bits of 0.0 or 1.0, if the slots lie in two runs.
fn two_runs(slots: [u32; LANES], capacity: usize) -> Option<([u32; 2], [u32; LANES])> {
    let firsts: [_; LANES] = std::array::from_fn(|lane| i64::from(slots[lane]) - lane as i64);
    let runs = [firsts[0], *firsts.iter().find(|&&first| first != firsts[0])?];
    let fits = firsts.iter().all(|first| runs.contains(first) && (0..=capacity as i64).contains(first));
    fits.then(|| (runs.map(|first| first as u32), firsts.map(|first| f32::from(first != runs[0]).to_bits())))
}

/// The slot of each site, and the number of slots, with the sites sorted by colour and then by kind.
///
/// Each class is padded to whole vectors of `width`. A site differs in colour from all that its rows
/// of `conflicts` name. Each takes the first free colour from its suggested one on, so an odd periodic
/// lattice gets the extra colours that it needs.
pub fn slots_by_colour(
    lattice: &Lattice,
    conflicts: &[&Table<u32>],
    kinds: Option<&[u32]>,
    width: usize,
) -> (Vec<u32>, usize) {
    let sites = conflicts[0].len();
    let (mut colours, mut taken_by) = (Vec::with_capacity(sites), vec![]);
    for site in 0..sites {
        for &other in conflicts.iter().flat_map(|table| table.rows().row(site)) {
            if let Some(&colour) = colours.get(other as usize) {
                taken_by[colour as usize] = site;
            }
        }
        let mut colour = lattice.suggested_colours.get(site).map_or(0, |&colour| usize::from(colour));
        while taken_by.get(colour) == Some(&site) {
            colour += 1;
        }
        taken_by.resize(taken_by.len().max(colour + 1), usize::MAX);
        colours.push(colour as u32);
    }
    let kind = |site: u32| kinds.map_or(0, |kinds| kinds[site as usize]);
    let kind_count = (0..sites as u32).map(kind).max().unwrap_or(0) + 1;
    let members = colours.iter().zip(0..).map(|(&colour, site)| (colour * kind_count + kind(site), site));
    let members: Table<u32> = Table::new(taken_by.len() * kind_count as usize, members);
    let (mut slots, mut capacity) = (vec![0; sites], 0);
    for class in (0..members.len()).map(|class| members.rows().row(class)) {
        class.iter().zip(capacity as u32..).for_each(|(&site, slot)| slots[site as usize] = slot);
        capacity += class.len().next_multiple_of(width);
    }
    (slots, capacity)
}

//! A model on a lattice, with its couplings: all that fixes the energy.

use std::sync::{Arc, OnceLock};

use super::bits::BitModel;
use super::{Model, Symmetries};
use crate::Result;
use crate::error::require;
use crate::lanes::bits::BIT_LANES;
use crate::lattice::colouring::Colouring;
use crate::lattice::flood::FloodOrder;
use crate::lattice::stripes::Stripes;
use crate::lattice::{Graph, Interactions, Lattice, Shell, Stencils, Term};

/// The bit kernels count the broken products of each strength apart, and look up the chance of a move
/// for each combination of counts. Beyond these limits the kernels on numbers are as fast.
const MOST_STRENGTHS: usize = 8;
pub(crate) const MOST_TESTS: usize = 32;
const MOST_SITUATIONS: usize = 255;
const MOST_KINDS: usize = 128;

/// A model on a lattice, with its couplings and field.
pub struct System {
    model: Model,
    lattice: Arc<Lattice>,
    /// A bond's J is `coupling` times its weight.
    pub(crate) coupling: f64,
    /// One for each bond, at most one in size. `None` if all are one.
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) field: f64,
    /// Whatever is neither a bond nor the field.
    pub(crate) terms: Vec<Term>,
    /// Whether the last of them is the square of every spin, which the kernels on numbers add by themselves.
    has_squares: bool,
    pub(crate) symmetries: Symmetries,
    /// Each |J| that a bond has, unless they are too many.
    pub(crate) strengths: Option<Vec<f64>>,
    bond_strengths: Vec<u8>,
    total_strength: f64,
    energy_unit: f64,
    graph: OnceLock<Graph>,
    colouring: OnceLock<Colouring>,
    flood_order: OnceLock<FloodOrder>,
    all_terms: OnceLock<Vec<Term>>,
    stencils: OnceLock<Stencils>,
    stripes: OnceLock<Stripes>,
    striped_graph: OnceLock<Graph>,
}

fn distinct_strengths(couplings: &[f64]) -> Option<Vec<f64>> {
    let mut strengths = vec![];
    for coupling in couplings {
        if !strengths.contains(&coupling.abs()) {
            strengths.push(coupling.abs());
        }
        if strengths.len() > MOST_STRENGTHS {
            return None;
        }
    }
    Some(strengths)
}

impl System {
    /// `couplings` holds one J for all bonds, or one for each of the lattice's edges.
    pub fn new(model: Model, lattice: Arc<Lattice>, couplings: &[f64], field: f64) -> Result<Arc<Self>> {
        Self::with_terms(model, lattice, couplings, field, vec![], Symmetries::default())
    }

    /// As [`System::new`], with further terms, and the symmetries that the caller knows the energy to have.
    pub fn with_terms(
        model: Model,
        lattice: Arc<Lattice>,
        couplings: &[f64],
        field: f64,
        mut terms: Vec<Term>,
        symmetries: Symmetries,
    ) -> Result<Arc<Self>> {
        let (bonds, sites, states) = (lattice.edges().len(), lattice.sites(), model.states());
        require!(
            couplings.len() == 1 || couplings.len() == bonds,
            "J must be one number or one for each of the {bonds} bonds, not {}",
            couplings.len()
        );
        require!(
            couplings.iter().chain(terms.iter().map(|term| &term.coupling)).all(|j| j.is_finite()),
            "J must be finite"
        );
        require!(field.is_finite(), "h must be finite");
        require!(states != 1 && states <= 256, "q must be from 2 to 256, not {states}");
        let abilities = model.abilities();
        require!(field == 0.0 || abilities.field, "these spins take no field");
        require!(
            abilities.products || (terms.is_empty() && symmetries.flips.is_empty()),
            "these spins interact only through bonds"
        );
        require!(
            terms.iter().all(|term| term.fits(sites)),
            "a product must name different sites of the lattice"
        );
        require!(symmetries.fits(sites), "symmetries must fit the lattice");
        let first = couplings.first().copied().unwrap_or(0.0);
        let strongest = couplings.iter().fold(0.0, |most, j| j.abs().max(most));
        let uniform = couplings.iter().all(|&j| j == first);
        let strengths = distinct_strengths(couplings);
        let bond_strengths = match &strengths {
            Some(all) if all.len() > 1 => couplings
                .iter()
                .map(|j| all.iter().take_while(|&&other| other != j.abs()).count() as u8)
                .collect(),
            _ => vec![],
        };
        let squares = terms
            .iter()
            .position(|term| term.powers == [2] && term.sites.iter().copied().eq(0..sites as u32));
        terms[squares.unwrap_or(0)..].rotate_left(usize::from(squares.is_some()));
        let size = |coupling: f64, factors: i32| coupling.abs() * model.longest().powi(factors);
        let largest = terms
            .iter()
            .map(|term| size(term.coupling, term.powers.iter().map(|&power| i32::from(power)).sum()))
            .fold(size(strongest, 2).max(size(field, 1)), f64::max);
        Ok(Arc::new(Self {
            model,
            lattice,
            coupling: if uniform { first } else { strongest },
            weights: (!uniform).then(|| couplings.iter().map(|j| j / strongest).collect()),
            field,
            terms,
            has_squares: squares.is_some(),
            symmetries,
            strengths,
            bond_strengths,
            total_strength: couplings.iter().cycle().take(bonds).map(|j| j.abs()).sum(),
            energy_unit: if largest > 0.0 { largest } else { 1.0 },
            graph: OnceLock::new(),
            colouring: OnceLock::new(),
            flood_order: OnceLock::new(),
            all_terms: OnceLock::new(),
            stencils: OnceLock::new(),
            stripes: OnceLock::new(),
            striped_graph: OnceLock::new(),
        }))
    }

    /// Which spins the system has.
    pub fn model(&self) -> Model {
        self.model
    }

    /// Where the spins sit.
    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// The size of one stored configuration.
    pub fn configuration_bytes(&self) -> usize {
        self.sites() * self.model.site_bytes()
    }

    pub(crate) fn sites(&self) -> usize {
        self.lattice.sites()
    }

    /// The J of one bond.
    pub(crate) fn bond(&self, edge: usize) -> f64 {
        self.weights.as_ref().map_or(self.coupling, |weights| self.coupling * weights[edge])
    }

    /// Single-precision kernels measure energy in this unit, so they suit any units of J and T.
    pub(crate) fn energy_unit(&self) -> f64 {
        self.energy_unit
    }

    /// 1/T in the energy unit. It stays finite, and so does its square, at T = 0.
    pub(crate) fn beta(&self, temperature: f64) -> f32 {
        (self.energy_unit() / temperature).min(1e12) as f32
    }

    /// The mean over sites of `Σ |J|`: how firmly aligned neighbours hold a spin.
    pub(crate) fn stiffness(&self) -> f64 {
        2.0 * self.total_strength / self.sites() as f64
    }

    fn interactions(&self) -> Interactions<'_> {
        Interactions {
            lattice: &self.lattice,
            weights: self.weights.as_deref(),
            terms: &self.terms[..self.terms.len() - usize::from(self.has_squares)],
            unit: self.energy_unit,
        }
    }

    /// The coupling of the square of every spin.
    pub(crate) fn square_coupling(&self) -> f64 {
        self.terms.last().filter(|_| self.has_squares).map_or(0.0, |term| term.coupling)
    }

    fn natural_order(&self) -> Vec<u32> {
        (0..self.sites() as u32).collect()
    }

    /// The neighbour table with sites in their natural order.
    pub(crate) fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| Graph::new(self.interactions(), self.natural_order(), self.sites()))
    }

    pub(crate) fn colouring(&self) -> &Colouring {
        self.colouring.get_or_init(|| Colouring::new(self.interactions(), self.graph()))
    }

    /// How the spins can be held as bits, if the bonds have few enough strengths and the bits take its powers.
    pub(crate) fn bit_model(&self) -> Option<BitModel> {
        let linear = self.terms.iter().flat_map(|term| &term.powers).all(|&power| power == 1);
        self.model
            .abilities()
            .bits
            .filter(|&bits| (linear || bits == BitModel::SpinOne) && self.strengths.is_some())
    }

    /// Whether the bit kernels can also move the spins.
    pub(crate) fn suits_bit_kernels(&self) -> bool {
        self.bit_model().is_some_and(|bits| {
            let fits = |shells: &Vec<Shell>| {
                let tests = shells.iter().map(|shell| shell.count * bits.tests());
                tests.clone().sum::<usize>() <= MOST_TESTS
                    && tests.map(|count| count + 1).product::<usize>() <= MOST_SITUATIONS
            };
            self.stencils().kinds.len() <= MOST_KINDS && self.stencils().kinds.iter().all(fits)
        })
    }

    /// Which of `strengths` each bond has. Empty if there is only one.
    pub(crate) fn bond_strengths(&self) -> &[u8] {
        &self.bond_strengths
    }

    /// The whole energy as terms, for the bit kernels: the bonds of each strength, the rest, and the field.
    pub(crate) fn all_terms(&self) -> &[Term] {
        self.all_terms.get_or_init(|| {
            let mut terms: Vec<_> =
                self.strengths.iter().flatten().map(|&j| Term::new(j, vec![1, 1], vec![])).collect();
            for (edge, ends) in self.lattice.edges().iter().enumerate() {
                let term = &mut terms[self.bond_strengths.get(edge).map_or(0, |&strength| strength.into())];
                term.sites.extend(ends);
                term.negated.push(self.bond(edge) < 0.0);
            }
            for term in
                terms.iter_mut().filter(|term| term.negated.iter().all(|&flag| flag == term.negated[0]))
            {
                if term.is_negated(0) {
                    term.coupling = -term.coupling;
                }
                term.negated = vec![];
            }
            terms.extend(self.terms.iter().cloned());
            terms.extend((self.field != 0.0).then(|| Term::new(self.field, vec![1], self.natural_order())));
            terms.retain(|term| term.coupling != 0.0 && !term.sites.is_empty());
            terms
        })
    }

    /// What each site sees of [`System::all_terms`].
    pub(crate) fn stencils(&self) -> &Stencils {
        self.stencils.get_or_init(|| {
            Stencils::new(self.all_terms(), self.energy_unit, &self.natural_order(), self.sites())
        })
    }

    pub(crate) fn stripes(&self) -> &Stripes {
        self.stripes.get_or_init(|| Stripes::new(&self.lattice, self.stencils()))
    }

    /// The neighbour table in the order of [`System::stripes`], for clusters.
    pub(crate) fn striped_graph(&self) -> &Graph {
        let Stripes { slots, vectors, .. } = self.stripes();
        self.striped_graph.get_or_init(|| Graph::new(self.interactions(), slots.clone(), vectors * BIT_LANES))
    }

    pub(crate) fn flood_order(&self) -> &FloodOrder {
        self.flood_order.get_or_init(|| FloodOrder::new(&self.lattice))
    }

    /// Signs, one for each site, that satisfy every bond and the field. `None` means frustration.
    pub fn satisfying_signs(&self) -> Option<Vec<i8>> {
        let field_sign = if self.field < 0.0 { -1 } else { 1 };
        if self.weights.is_none() && self.coupling >= 0.0 {
            return Some(vec![field_sign; self.sites()]);
        }
        let mut signs = vec![0i8; self.sites()];
        let (mut pending, mut satisfied) = (vec![], true);
        for root in 0..self.sites() {
            if signs[root] == 0 {
                signs[root] = field_sign;
                pending.push(root);
            }
            while let Some(site) = pending.pop() {
                self.graph().links().visit(site, |other, weight| {
                    let bond = self.coupling * f64::from(weight.unwrap_or(1.0));
                    let wanted = if bond < 0.0 { -signs[site] } else { signs[site] };
                    if bond != 0.0 && signs[other] == 0 {
                        signs[other] = wanted;
                        pending.push(other);
                    }
                    satisfied &= bond == 0.0 || signs[other] == wanted;
                });
            }
        }
        (satisfied && (self.field == 0.0 || signs.iter().all(|&sign| sign == field_sign))).then_some(signs)
    }
}

//! A model on a lattice, with its couplings: all that fixes the energy.

use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::error::require;
use crate::lattice::colouring::Colouring;
use crate::lattice::flood::FloodOrder;
use crate::lattice::stripes::Stripes;
use crate::lattice::{Graph, Lattice};
use crate::models::Model;

/// A model on a lattice, with its couplings and field.
pub struct System {
    model: Model,
    lattice: Arc<Lattice>,
    /// A bond's J is `coupling` times its weight.
    pub(crate) coupling: f64,
    /// One for each bond, at most one in size. `None` if all are one.
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) field: f64,
    /// Whether all bonds have the same |J|.
    pub(crate) equal_strengths: bool,
    total_strength: f64,
    degrees: OnceLock<Vec<usize>>,
    graph: OnceLock<Graph>,
    colouring: OnceLock<Colouring>,
    stripes: OnceLock<Stripes>,
    flood_order: OnceLock<FloodOrder>,
}

impl System {
    /// `couplings` holds one J for all bonds, or one for each of the lattice's edges.
    pub fn new(model: Model, lattice: Arc<Lattice>, couplings: &[f64], field: f64) -> Result<Arc<Self>> {
        let bonds = lattice.edges().len();
        require!(
            couplings.len() == 1 || couplings.len() == bonds,
            "J must be one number or one for each of the {bonds} bonds, not {}",
            couplings.len()
        );
        require!(couplings.iter().all(|j| j.is_finite()), "J must be finite");
        require!(field.is_finite(), "h must be finite");
        require!(field == 0.0 || model == Model::Ising, "h must be zero except in the Ising model");
        if let Model::Potts(q) | Model::Clock(q) = model {
            require!((2..=256).contains(&q), "q must be from 2 to 256, not {q}");
        }
        let first = couplings.first().copied().unwrap_or(0.0);
        let strongest = couplings.iter().fold(0.0, |most, j| j.abs().max(most));
        let uniform = couplings.iter().all(|&j| j == first);
        Ok(Arc::new(Self {
            model,
            lattice,
            coupling: if uniform { first } else { strongest },
            weights: (!uniform).then(|| couplings.iter().map(|j| j / strongest).collect()),
            field,
            equal_strengths: couplings.iter().all(|j| j.abs() == strongest),
            total_strength: couplings.iter().cycle().take(bonds).map(|j| j.abs()).sum(),
            degrees: OnceLock::new(),
            graph: OnceLock::new(),
            colouring: OnceLock::new(),
            stripes: OnceLock::new(),
            flood_order: OnceLock::new(),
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
        let largest = self.coupling.abs().max(self.field.abs());
        if largest > 0.0 { largest } else { 1.0 }
    }

    /// 1/T in the energy unit. It stays finite, and so does its square, at T = 0.
    pub(crate) fn beta(&self, temperature: f64) -> f32 {
        (self.energy_unit() / temperature).min(1e12) as f32
    }

    /// The mean over sites of `Σ |J|`: how firmly aligned neighbours hold a spin.
    pub(crate) fn stiffness(&self) -> f64 {
        2.0 * self.total_strength / self.sites() as f64
    }

    fn single_weights(&self) -> Option<Vec<f32>> {
        self.weights.as_ref().map(|weights| weights.iter().map(|&weight| weight as f32).collect())
    }

    /// Every number of neighbours that some site has, in rising order.
    pub(crate) fn degrees(&self) -> &[usize] {
        self.degrees.get_or_init(|| {
            let mut counts = self.lattice.degrees();
            counts.dedup();
            counts.sort_unstable();
            counts.dedup();
            counts.into_iter().map(|count| count as usize).collect()
        })
    }

    /// The neighbour table with sites in their natural order.
    pub(crate) fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| {
            let slots = (0..self.sites() as u32).collect();
            Graph::new(&self.lattice, self.single_weights().as_deref(), slots, self.sites())
        })
    }

    pub(crate) fn colouring(&self) -> &Colouring {
        self.colouring.get_or_init(|| Colouring::new(&self.lattice, self.single_weights().as_deref()))
    }

    pub(crate) fn stripes(&self) -> &Stripes {
        self.stripes.get_or_init(|| Stripes::new(&self.lattice, self.single_weights().as_deref()))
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

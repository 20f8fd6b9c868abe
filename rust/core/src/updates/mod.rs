//! Updates move a state and keep the Gibbs distribution.

pub(crate) mod bit_clusters;
pub(crate) mod bitwise;
pub(crate) mod cluster;
pub(crate) mod flood;
pub(crate) mod heat_bath;
pub(crate) mod metropolis;
pub(crate) mod overrelaxation;
pub(crate) mod skewed;
pub(crate) mod suwa_todo;
pub(crate) mod sweep;
mod swendsen_wang;
mod wolff;

use crate::error::require;
use crate::{Error, Result, System};

/// A way to move. One step is one sweep, except that it is one cluster for [`Update::Wolff`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Update {
    /// Metropolis in a fixed order of sites.
    Metropolis,
    /// Metropolis at randomly drawn sites.
    RandomMetropolis,
    /// A Metropolis sweep forwards and then one backwards, which together obey detailed balance.
    SymmetricMetropolis,
    /// Each spin in turn is drawn afresh, given its neighbours.
    HeatBath,
    /// Each spin in turn is reflected about its local field. It conserves the energy.
    Overrelaxation,
    /// The irreversible update of Suwa and Todo, for discrete spins.
    SuwaTodo,
    /// Skewed detailed balance (Sakai and Hukushima) with this skew, for Ising spins.
    Skewed(f64),
    /// One cluster, grown from a random site.
    Wolff,
    /// All clusters at once.
    SwendsenWang,
}

/// Updates, each with a number of steps. Doing them in order makes one round.
pub type Schedule = Vec<(Update, usize)>;

/// In a fixed order, moves that are certain to be accepted can lock into cycles. Holding back one
/// move in 16 makes the sweep ergodic.
pub(crate) const MAX_ACCEPTANCE: f64 = 15.0 / 16.0;

/// How an update goes through the lattice, which decides the layouts that suit it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Traversal {
    /// Site by site in a fixed order, so sites that share no term can move at once.
    Forwards,
    ThereAndBack,
    /// Each attempt may depend on the one before, so one chain cannot fill a vector.
    Random,
    OneCluster,
    AllClusters,
}

impl Update {
    /// Every update, by name.
    pub fn all(skew: f64) -> [(&'static str, Self); 9] {
        [
            ("metropolis", Self::Metropolis),
            ("random_metropolis", Self::RandomMetropolis),
            ("symmetric_metropolis", Self::SymmetricMetropolis),
            ("heat_bath", Self::HeatBath),
            ("overrelaxation", Self::Overrelaxation),
            ("suwa_todo", Self::SuwaTodo),
            ("skewed", Self::Skewed(skew)),
            ("wolff", Self::Wolff),
            ("swendsen_wang", Self::SwendsenWang),
        ]
    }

    /// The update with this name. Only `"skewed"` uses `skew`.
    pub fn named(name: &str, skew: f64) -> Result<Self> {
        let all = Self::all(skew);
        all.iter().find(|(known, _)| *known == name).map(|&(_, update)| update).ok_or_else(|| {
            Error::Invalid(format!("update must be one of {:?}, not {name:?}", all.map(|(known, _)| known)))
        })
    }

    /// Refuses, with the reason, an update that does not fit the system.
    pub fn check(self, system: &System) -> Result<()> {
        let (states, abilities) = (system.model().states(), system.model().abilities());
        match self {
            Self::Metropolis | Self::RandomMetropolis | Self::SymmetricMetropolis | Self::HeatBath => {}
            Self::Overrelaxation => {
                require!(
                    states == 0,
                    "update \"overrelaxation\" needs continuous spins: a discrete spin's mirror image about its field is not a state"
                );
            }
            Self::SuwaTodo => {
                require!(
                    states > 0,
                    "update \"suwa_todo\" needs discrete spins: it shares out weight among a finite list of states"
                );
            }
            Self::Skewed(skew) => {
                require!(
                    abilities.signs && !abilities.products,
                    "update \"skewed\" needs Ising spins that interact in pairs: it favours flips of one sign"
                );
                require!((0.0..=1.0).contains(&skew), "skew must be from 0 to 1, not {skew}");
            }
            Self::Wolff | Self::SwendsenWang if abilities.products => {
                require!(
                    abilities.reflections,
                    "a cluster update reverses the signs of spins, so it needs states that are symmetric about zero"
                );
                require!(
                    system.terms.iter().flat_map(|term| &term.powers).all(|power| power % 2 == 0),
                    "a cluster update joins spins along bonds, so apart from bonds and a uniform field it needs terms in which every spin has an even power"
                );
            }
            Self::Wolff | Self::SwendsenWang => {
                require!(
                    abilities.reflections
                        || (0..system.lattice().edges().len()).all(|edge| system.bond(edge) >= 0.0),
                    "a cluster update of the Potts model needs J ≥ 0: its bonds join equal spins only"
                );
            }
        }
        Ok(())
    }

    pub(crate) fn traversal(self) -> Traversal {
        match self {
            Self::Metropolis | Self::HeatBath | Self::Overrelaxation | Self::SuwaTodo => Traversal::Forwards,
            Self::SymmetricMetropolis => Traversal::ThereAndBack,
            Self::RandomMetropolis | Self::Skewed(_) => Traversal::Random,
            Self::Wolff => Traversal::OneCluster,
            Self::SwendsenWang => Traversal::AllClusters,
        }
    }

    /// Whether it obeys detailed balance even when its lanes share a vector.
    pub(crate) fn is_reversible(self) -> bool {
        match self.traversal() {
            Traversal::ThereAndBack | Traversal::OneCluster | Traversal::AllClusters => true,
            Traversal::Forwards | Traversal::Random => false,
        }
    }
}

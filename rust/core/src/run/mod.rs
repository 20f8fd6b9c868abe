//! Running chains: ensembles, tempering, blocks and the pilot.

pub(crate) mod block;
pub(crate) mod convergence;
pub(crate) mod ensemble;
pub(crate) mod histogram;
pub(crate) mod multicanonical;
mod observe;
pub(crate) mod pilot;
pub(crate) mod tempering;

//! Running chains: ensembles, tempering, blocks and the pilot.

pub(crate) mod block;
pub(crate) mod ensemble;
mod observe;
pub(crate) mod pilot;
pub(crate) mod tempering;

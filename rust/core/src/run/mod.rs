//! Running chains: threads and cancellation, ensembles, tempering, jobs and the pilot.

pub(crate) mod driver;
pub(crate) mod ensemble;
pub(crate) mod job;
pub(crate) mod pilot;
pub(crate) mod tempering;

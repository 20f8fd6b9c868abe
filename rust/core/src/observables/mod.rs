//! What can be measured on a configuration.

mod probe;
pub(crate) mod stored;
pub(crate) mod sums;
mod vorticity;
mod walls;

pub use probe::{Probe, Twist};
pub(crate) use sums::Sums;
pub use vorticity::vorticity;
pub use walls::winding_wall;

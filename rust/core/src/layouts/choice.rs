//! Which layout is quickest. The thresholds are where `cargo bench` times two layouts alike.

use super::Layout;
use crate::lanes::bits::BIT_LANES;
use crate::models::bits::{BitModel, planes};
use crate::updates::Traversal;
use crate::updates::bitwise::Acceptance;
use crate::{System, Update};

/// A number of chains that is never reached.
const NEVER: usize = usize::MAX;
/// Beyond this side, sixteen chains of numbers leave the level-2 cache, while one chain fills the vectors too.
const CACHED_SIDE: usize = 128;
/// Beyond this side, a flood through sixteen chains takes more passes than their sixteen queues cost.
const FLOODED_SIDE: usize = 48;

/// A sweep of a vector of bits costs as much as this many chains of numbers: with three values, and for
/// each plane of labels beyond the first.
const FEWEST_SPIN_ONE: usize = 80;
const FEWEST_PER_PLANE: usize = 24;

/// The fewest chains for which it pays to put them side by side, as bits and as numbers.
struct BreakEven {
    bits: usize,
    numbers: usize,
}

/// Against a scalar loop: random orders, and measurements.
const AGAINST_SCALAR: BreakEven = BreakEven { bits: 4, numbers: 3 };
/// To measure a large lattice, the chains must first be transposed.
const MEASURING_LARGE: BreakEven = BreakEven { bits: 24, numbers: NEVER };
/// Against a sweep with lanes across the sites of one chain.
const AGAINST_COLOURS: BreakEven = BreakEven { bits: 8, numbers: 6 };
/// Against a queue for each chain. A flood takes about as many passes as the side is long.
const AGAINST_QUEUES: BreakEven = BreakEven { bits: 24, numbers: 12 };

impl Layout {
    /// The quickest layout for so many chains under these updates; with no updates, for measuring.
    pub fn choose(system: &System, chains: usize, updates: &[Update]) -> Self {
        let has = |traversal| updates.iter().any(|update| update.traversal() == traversal);
        let ordered = has(Traversal::Forwards) || has(Traversal::ThereAndBack);
        let (random, wolff) = (has(Traversal::Random), has(Traversal::OneCluster));
        let side = system.sites().isqrt();
        let up_to = |largest_side, chains| if side > largest_side { NEVER } else { chains };
        let fewest = if updates.is_empty() && side > CACHED_SIDE {
            MEASURING_LARGE
        } else if updates.is_empty() || random {
            AGAINST_SCALAR
        } else if ordered {
            let bits =
                if wolff { (side / 2).clamp(AGAINST_COLOURS.bits, BIT_LANES) } else { AGAINST_COLOURS.bits };
            BreakEven { bits, numbers: up_to(CACHED_SIDE, AGAINST_COLOURS.numbers) }
        } else if wolff {
            BreakEven {
                bits: side.max(AGAINST_QUEUES.bits),
                numbers: up_to(FLOODED_SIDE, AGAINST_QUEUES.numbers),
            }
        } else {
            BreakEven { bits: NEVER, numbers: NEVER }
        };
        let bits = system.bit_model().filter(|_| has_bit_kernels(system, updates));
        let stripes = bits == Some(BitModel::Signs) && ordered && !random;
        let stripes_win = || {
            stripes
                && !wolff
                && chains < BIT_LANES
                && chains * system.stripes().cost <= Self::Packed.sweep_cost(system)
        };
        let fewest_bits = fewest.bits.max(match bits {
            Some(BitModel::SpinOne) => FEWEST_SPIN_ONE,
            Some(BitModel::Labels(q)) if ordered || random => FEWEST_PER_PLANE * (planes(q) - 1),
            _ => 0,
        });
        if bits.is_some() && chains >= fewest_bits && !stripes_win() {
            Self::Packed
        } else if stripes {
            Self::Striped
        } else if chains >= fewest.numbers
            && (random || ordered || bits.is_none_or(|bits| bits == BitModel::SpinOne))
        {
            Self::Lanes
        } else if ordered {
            Self::Coloured
        } else {
            Self::Single
        }
    }
}

fn has_bit_kernels(system: &System, updates: &[Update]) -> bool {
    updates.iter().all(|&update| match update.traversal() {
        Traversal::OneCluster | Traversal::AllClusters => true,
        Traversal::Forwards | Traversal::ThereAndBack | Traversal::Random => {
            Acceptance::of(update, system.model().states()).is_some() && system.suits_bit_kernels()
        }
    })
}

//! Local updates on planes of bits.
//!
//! The products that hold a site have only a few strengths. So the change of energy depends only on
//! how many tests pass in each shell, and its chance can be looked up for all lanes at once.

use fearless_simd::{Simd, SimdBase};

use super::sweep::Sweeps;
use super::{MAX_ACCEPTANCE, Update};
use crate::lanes::bits::{Bits, Word, any, filled, select};
use crate::lanes::coins::{Chances, Coins, Temperatures, Toss};
use crate::lanes::each;
use crate::lanes::random::{Rng, Streams};
use crate::lattice::Stencils;
use crate::models::MOST_TESTS;
use crate::models::bits::{BitSpin, BitSpins};
use crate::{Result, System};

/// Changes of energy that agree this closely, in the system's unit, differ only by rounding.
const TIE: f64 = 1e-12;

/// How the chance of a proposed move follows from its Boltzmann weight.
#[derive(Clone, Copy, PartialEq)]
pub enum Acceptance {
    /// The weight, up to one, times this.
    Metropolis(f64),
    HeatBath,
}

impl Acceptance {
    /// The rule that an update comes down to for so many states, if it is a proposal and a test.
    pub fn of(update: Update, states: usize) -> Option<Self> {
        match update {
            Update::Metropolis | Update::SymmetricMetropolis => Some(Self::Metropolis(MAX_ACCEPTANCE)),
            Update::RandomMetropolis => Some(Self::Metropolis(1.0)),
            Update::SuwaTodo => (states == 2).then_some(Self::Metropolis(MAX_ACCEPTANCE)),
            Update::HeatBath => (states == 2).then_some(Self::HeatBath),
            Update::Overrelaxation | Update::Skewed(_) | Update::Wolff | Update::SwendsenWang => None,
        }
    }

    fn chance(self, change: f64, temperature: f64) -> f64 {
        let weight = if change == 0.0 { 1.0 } else { (-change / temperature).exp() };
        match self {
            Self::Metropolis(most) => most * weight.min(1.0),
            Self::HeatBath => 1.0 / (1.0 + 1.0 / weight),
        }
    }
}

/// For each shell of a site: its products, and the other spins in each.
pub type Shape = [(usize, usize)];

/// Evaluates `$body` with `$shape` bound to a constant for the common shapes, where `$unroll` allows it.
/// That unrolls the kernel, and keeps its counts in registers.
macro_rules! with_shape {
    ($given:expr, $unroll:expr, $shape:ident => $body:expr) => {
        with_shape!($given, $unroll, $shape => $body; [(4, 1)], [(3, 1)], [(6, 1)], [(8, 1)], [(4, 1), (1, 0)])
    };
    ($given:expr, $unroll:expr, $shape:ident => $body:expr; $([$($shell:tt),*]),*) => {
        match $given {
            $([$($shell),*] if const { $unroll } => {
                let $shape = &[$($shell),*];
                $body
            })*
            $shape => $body,
        }
    };
}
pub(crate) use with_shape;

/// The chance of a move in every situation of one kind of site.
pub struct Moves {
    /// That of the site's own spin, in each shell.
    powers: Vec<u8>,
    /// Which of the coins' chances applies, by the tests that pass in each shell, the first shell fastest.
    situations: Vec<u8>,
    pub coins: Coins,
    /// Room for the lanes that are in each situation of the shells after the first.
    members: Vec<Word>,
}

/// The moves of every kind of site, under one rule.
pub struct MoveTable {
    acceptance: Acceptance,
    pub shapes: Vec<Vec<(usize, usize)>>,
    pub kinds: Vec<Moves>,
}

/// The tables of the rules that have been used at the present temperatures.
#[derive(Default)]
pub struct MoveTables {
    pub temperatures: Temperatures,
    tables: Vec<MoveTable>,
}

impl MoveTables {
    pub fn new(temperatures: Temperatures) -> Self {
        Self { temperatures, tables: vec![] }
    }

    pub fn get<M: BitSpins<P>, const P: usize>(&mut self, update: Update, system: &System) -> &mut MoveTable {
        let acceptance = Acceptance::of(update, system.model().states())
            .expect("a layout of bits is chosen only for updates that it has");
        let known =
            self.tables.iter().position(|table| table.acceptance == acceptance).unwrap_or_else(|| {
                self.tables.push(MoveTable::new::<M, P>(acceptance, system, &self.temperatures));
                self.tables.len() - 1
            });
        &mut self.tables[known]
    }
}

impl Moves {
    /// From the change of energy in each situation, in the system's unit.
    fn new(
        powers: Vec<u8>,
        changes: &[f64],
        acceptance: Acceptance,
        unit: f64,
        temperatures: &Temperatures,
    ) -> Self {
        let mut distinct = vec![0.0];
        let situation = |&change: &f64| {
            let change = if acceptance == Acceptance::HeatBath { change } else { change.max(0.0) };
            distinct.iter().position(|known| f64::abs(known - change) < TIE).unwrap_or_else(|| {
                distinct.push(change);
                distinct.len() - 1
            }) as u8
        };
        let situations = changes.iter().map(situation).collect();
        let chances = |&change: &f64| Chances::new(temperatures, |t| acceptance.chance(change * unit, t));
        Self {
            powers,
            situations,
            coins: Coins::new(&distinct.iter().map(chances).collect::<Vec<_>>()),
            members: vec![Word::default(); changes.len()],
        }
    }

    /// The lanes that accept a move from `old` to `new`.
    ///
    /// `entry` gives each spin of the site's stencil, and the lanes in which it reverses its product.
    #[inline(always)]
    pub fn accepted<S: Simd, M: BitSpins<P>, const P: usize>(
        &mut self,
        shape: &Shape,
        (old, new): (BitSpin<S, P>, BitSpin<S, P>),
        entry: impl Fn(usize) -> (BitSpin<S, P>, Bits<S>),
        streams: &mut Streams,
    ) -> Bits<S> {
        let simd = old[0].simd;
        let toss = self.coins.toss(streams);
        let Some((&first, later)) = shape.split_first() else { return toss.wins(simd, 0) };
        let (inner, mut more_than) = (first.0 * M::TESTS, [filled(simd, false); MOST_TESTS]);
        // A reference to the closure would not be inlined.
        #[expect(clippy::redundant_closure)]
        count_passes::<S, M, P>(
            (first, self.powers[0]),
            (old, new),
            #[inline(always)]
            |index| entry(index),
            &mut more_than[..inner],
        );
        if later.is_empty() {
            return look_up(simd, &more_than[..inner], &self.situations, toss);
        }
        let (members, mut known, mut entries) = (&mut self.members[..], 1, first.0 * first.1);
        members[0] = Word([u64::MAX; 4]);
        let mut counts = [filled(simd, false); MOST_TESTS];
        for (&shell, &power) in later.iter().zip(&self.powers[1..]) {
            let (tests, mut higher) = (shell.0 * M::TESTS, filled(simd, false));
            counts[..tests].fill(higher);
            count_passes::<S, M, P>(
                (shell, power),
                (old, new),
                #[inline(always)]
                |index| entry(entries + index),
                &mut counts[..tests],
            );
            for passed in (0..=tests).rev() {
                let at_least = if passed == 0 { filled(simd, true) } else { counts[passed - 1] };
                for earlier in 0..known {
                    let lanes = members[earlier].load(simd) & at_least & !higher;
                    members[passed * known + earlier] = Word(lanes.to_array());
                }
                higher = at_least;
            }
            (known, entries) = (known * (tests + 1), entries + shell.0 * shell.1);
        }
        let mut accepted = filled(simd, false);
        for (lanes, row) in members[..known].iter().zip(self.situations.chunks_exact(inner + 1)) {
            // Some counts never occur for a spin that is squared.
            if !M::HAS_VACANCIES || any(lanes.load(simd)) {
                accepted |= lanes.load(simd) & look_up(simd, &more_than[..inner], row, toss);
            }
        }
        accepted
    }
}

/// Sets the lanes in which more than 0, 1, 2, ... of a shell's tests pass. They must start clear.
#[inline(always)]
fn count_passes<S: Simd, M: BitSpins<P>, const P: usize>(
    ((count, others), power): ((usize, usize), u8),
    (old, new): (BitSpin<S, P>, BitSpin<S, P>),
    entry: impl Fn(usize) -> (BitSpin<S, P>, Bits<S>),
    more_than: &mut [Bits<S>],
) {
    let (nobody, old, new) = (filled(old[0].simd, false), M::raised(old, power), M::raised(new, power));
    for index in 0..count {
        let (mut product, mut negated) = ([nobody; P], nobody);
        for factor in 0..others {
            let (spin, reverses) = entry(index * others + factor);
            (product, negated) = (M::times(product, spin), negated ^ reverses);
        }
        for which in 0..M::TESTS {
            let passes = M::test(which, old, new, product) ^ negated;
            // Four tests for each product are too many to unroll. A fixed length keeps the counts in registers.
            let reached = if M::TESTS > 2 { more_than.len() - 1 } else { index * M::TESTS + which };
            for level in (0..reached).rev() {
                more_than[level + 1] |= more_than[level] & passes;
            }
            more_than[0] |= passes;
        }
    }
}

/// In each lane, the win of the situation that its count of passed tests names.
#[inline(always)]
fn look_up<S: Simd>(simd: S, more_than: &[Bits<S>], situations: &[u8], toss: Toss) -> Bits<S> {
    let situations = &situations[..=more_than.len()];
    let mut won = toss.wins(simd, situations[0].into());
    for (&lanes, &situation) in more_than.iter().zip(&situations[1..]) {
        won = select(lanes, toss.wins(simd, situation.into()), won);
    }
    won
}

/// All chains of a bundle, and their sources of chance.
pub struct BitChains<'a, M, const P: usize> {
    pub model: M,
    pub spins: &'a mut [[Word; P]],
    pub streams: &'a mut Streams,
    pub rng: &'a mut Rng,
}

#[inline(always)]
pub fn load<S: Simd, const P: usize>(simd: S, spin: &[Word; P]) -> BitSpin<S, P> {
    each(
        #[inline(always)]
        |plane| spin[plane].load(simd),
    )
}

impl MoveTable {
    fn new<M: BitSpins<P>, const P: usize>(
        acceptance: Acceptance,
        system: &System,
        temperatures: &Temperatures,
    ) -> Self {
        let (mut shapes, mut kinds) = (vec![], vec![]);
        for shells in &system.stencils().kinds {
            let mut changes = vec![0.0];
            for shell in shells {
                let tests = shell.count * M::TESTS;
                let own =
                    |passed: usize| M::TEST_ENERGY * shell.coupling * (tests as f64 - 2.0 * passed as f64);
                changes = (0..=tests)
                    .flat_map(|passed| changes.iter().map(move |change| change + own(passed)))
                    .collect();
            }
            shapes.push(shells.iter().map(|shell| (shell.count, shell.others)).collect());
            let powers = shells.iter().map(|shell| shell.power).collect();
            kinds.push(Moves::new(powers, &changes, acceptance, system.energy_unit(), temperatures));
        }
        Self { acceptance, shapes, kinds }
    }

    /// Sweeps with lanes across chains.
    #[inline(always)]
    pub fn sweep<S: Simd, M: BitSpins<P>, const P: usize>(
        &mut self,
        simd: S,
        stencils: &Stencils,
        chains: BitChains<M, P>,
        sweeps: &mut Sweeps,
    ) -> Result<()> {
        let uniform = self.shapes.len() == 1 && stencils.negated.is_empty();
        // Where all sites have one shape, the whole loop can be compiled for it.
        macro_rules! unrolled_for {
            ($($shape:expr, if $applies:expr;)*) => {$(
                if const { $applies } && uniform && self.shapes[0] == $shape {
                    return self.sweep_shape(simd, Some(&$shape), stencils, chains, sweeps);
                }
            )*};
        }
        unrolled_for! {
            [(4, 1)], if true; // square
            [(6, 1)], if P < 3 && !M::HAS_VACANCIES; // cubic and triangular
            [(3, 1)], if M::TESTS == 1; // honeycomb
            [(4, 1), (1, 0)], if M::TESTS == 1 || M::HAS_VACANCIES; // square, in a field, and Blume–Capel
            [(4, 1), (4, 1)], if M::TESTS == 1; // J₁–J₂
            [(6, 2)], if M::TESTS == 1; // Baxter–Wu
            [(4, 3)], if M::TESTS == 1; // cubic gauge theory
        }
        self.sweep_shape(simd, None, stencils, chains, sweeps)
    }

    /// `uniform` promises that every site has this shape, and that no product is negated.
    #[inline(always)]
    fn sweep_shape<S: Simd, M: BitSpins<P>, const P: usize>(
        &mut self,
        simd: S,
        uniform: Option<&Shape>,
        stencils: &Stencils,
        BitChains { model, spins, streams, rng }: BitChains<M, P>,
        sweeps: &mut Sweeps,
    ) -> Result<()> {
        let (rows, shapes, kinds) = (stencils.others.rows(), &self.shapes[..], &mut self.kinds[..]);
        sweeps.run(
            sweeps.attempts(spins.len()),
            #[inline(always)]
            |site, lazy| {
                let (kind, span) = match uniform {
                    Some(shape) => {
                        let length: usize = shape.iter().map(|(count, others)| count * others).sum();
                        (0, site * length..(site + 1) * length)
                    }
                    None => (stencils.kind_of[site] as usize, rows.span(site)),
                };
                let (first, others, old) = (span.start, &rows.entries[span], load(simd, &spins[site]));
                let new = model.other(old, rng);
                let mut accepted = with_shape!(uniform.unwrap_or_else(|| &shapes[kind]), M::TESTS == 1, shape => {
                    kinds[kind].accepted::<S, M, P>(shape, (old, new), #[inline(always)] |entry| {
                        let negated = uniform.is_none() && stencils.negated.get(first + entry) == Some(&true);
                        (load(simd, &spins[others[entry] as usize]), filled(simd, negated))
                    }, streams)
                });
                if lazy {
                    accepted &= rng.bits(simd);
                }
                spins[site] = each(
                    #[inline(always)]
                    |plane| Word(select(accepted, new[plane], old[plane]).to_array()),
                );
            },
        )
    }
}

//! Products of any number of spins, and what each site sees of them.

use std::collections::HashMap;

use super::Table;

/// A sum of products of spins that share a coupling and a form. Its energy is `-coupling Σ Π s^power`.
#[derive(Debug, Clone, Default)]
pub struct Term {
    /// The J of every product.
    pub coupling: f64,
    /// The power of each spin of a product.
    pub powers: Vec<u8>,
    /// The different sites of each product, one product after another.
    pub sites: Vec<u32>,
    /// The products whose coupling has the opposite sign. Empty if none has.
    pub(crate) negated: Vec<bool>,
}

impl Term {
    /// `sites` holds as many sites for each product as there are `powers`.
    pub fn new(coupling: f64, powers: Vec<u8>, sites: Vec<u32>) -> Self {
        Self { coupling, powers, sites, negated: vec![] }
    }

    /// The number of products.
    pub(crate) fn count(&self) -> usize {
        self.sites.len() / self.powers.len()
    }

    /// The sites of one product.
    #[inline(always)]
    pub(crate) fn product(&self, index: usize) -> &[u32] {
        &self.sites[index * self.powers.len()..][..self.powers.len()]
    }

    #[inline(always)]
    pub(crate) fn is_negated(&self, index: usize) -> bool {
        self.negated.get(index) == Some(&true)
    }

    pub(crate) fn fits(&self, sites: usize) -> bool {
        let distinct = |product: &[u32]| (1..product.len()).all(|k| !product[..k].contains(&product[k]));
        !self.powers.is_empty()
            && !self.powers.contains(&0)
            && self.sites.len().is_multiple_of(self.powers.len())
            && self.sites.iter().all(|&site| (site as usize) < sites)
            && self.sites.chunks(self.powers.len()).all(distinct)
    }
}

/// Products that look alike from one site, such as its four nearest bonds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shell {
    pub coupling: f64,
    /// The power of the site's own spin.
    pub power: u8,
    /// The other factors of each product. A spin that is squared counts twice.
    pub others: usize,
    /// The number of products.
    pub count: usize,
}

/// For each slot, the products that hold it, shell by shell.
pub struct Stencils {
    /// Each list of shells that some slot has. A periodic lattice needs one for each site of its cell.
    pub kinds: Vec<Vec<Shell>>,
    pub kind_of: Vec<u32>,
    /// The slots of the other factors.
    pub others: Table<u32>,
    /// For each entry of `others`, whether it reverses the sign of its product. Empty if none does.
    pub negated: Vec<bool>,
}

impl Stencils {
    /// `slots` gives the place of each site among `capacity` slots. Couplings are divided by `unit`.
    pub fn new(terms: &[Term], unit: f64, slots: &[u32], capacity: usize) -> Self {
        let (mut kinds, mut kind_of) = (vec![vec![]], vec![0; capacity]);
        let (mut entries, mut signs) = (vec![], vec![]);
        for (shell, members) in shells(terms, unit) {
            let mut counts = vec![0; capacity];
            for (term, place) in members {
                for index in 0..term.count() {
                    let product = term.product(index);
                    let slot = slots[product[place] as usize];
                    counts[slot as usize] += 1;
                    if term.is_negated(index) {
                        signs.push(entries.len());
                    }
                    for other in (0..product.len()).filter(|&other| other != place) {
                        let entry = (slot, slots[product[other] as usize]);
                        entries.extend(std::iter::repeat_n(entry, term.powers[other].into()));
                    }
                }
            }
            kinds = split_kinds(&kinds, &mut kind_of, shell, &counts);
        }
        let mut negated = vec![];
        if !signs.is_empty() {
            let mut flags: Vec<_> = entries.iter().map(|&(slot, _)| (slot, false)).collect();
            signs.iter().for_each(|&entry| flags[entry].1 = true);
            negated = Table::new(capacity, flags.iter().copied()).entries;
        }
        Self { kinds, kind_of, others: Table::new(capacity, entries.iter().copied()), negated }
    }
}

/// Each kind of shell, with the terms, and the places within them, that give rise to it.
fn shells(terms: &[Term], unit: f64) -> Vec<(Shell, Vec<(&Term, usize)>)> {
    let mut shells: Vec<(Shell, Vec<_>)> = vec![];
    for term in terms {
        let factors: usize = term.powers.iter().map(|&power| usize::from(power)).sum();
        for (place, &power) in term.powers.iter().enumerate() {
            let others = factors - usize::from(power);
            let shell = Shell { coupling: term.coupling / unit, power, others, count: 0 };
            match shells.iter_mut().find(|(known, _)| *known == shell) {
                Some((_, members)) => members.push((term, place)),
                None => shells.push((shell, vec![(term, place)])),
            }
        }
    }
    shells
}

/// Adds a shell to every slot's kind. Slots with different `counts` of it get different kinds.
fn split_kinds(kinds: &[Vec<Shell>], kind_of: &mut [u32], shell: Shell, counts: &[usize]) -> Vec<Vec<Shell>> {
    let (mut split, mut known, mut latest) = (vec![], HashMap::new(), None);
    for (kind, &count) in kind_of.iter_mut().zip(counts) {
        let key = (*kind, count);
        *kind = match latest {
            Some((same, new)) if same == key => new,
            _ => *known.entry(key).or_insert_with(|| {
                let added = (count > 0).then_some(Shell { count, ..shell });
                split.push(kinds[key.0 as usize].iter().copied().chain(added).collect());
                split.len() as u32 - 1
            }),
        };
        latest = Some((key, *kind));
    }
    split
}

//! Measurements summed by energy, which is all that reweighting needs of them.

use std::collections::HashMap;

/// Sums of some columns, over the records that share a bin of energy and a group of chains.
#[derive(Debug, Clone, Default)]
pub struct Histogram {
    width: f64,
    columns: Vec<usize>,
    groups: usize,
    rows: HashMap<(i64, usize), usize>,
    table: Vec<f64>,
}

impl Histogram {
    /// The first of `columns` is the energy, whose bins have this `width`. With no columns, nothing is kept.
    pub fn new(width: f64, columns: Vec<usize>, groups: usize) -> Self {
        Self { width, columns, groups: groups.max(1), ..Self::default() }
    }

    pub(crate) fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// `measured` is `[column][chain]`. Chains that are so many `ladders` apart belong to one group.
    pub(crate) fn add(&mut self, measured: &[Vec<f64>], ladders: usize) {
        let Some(&energy) = self.columns.first() else { return };
        for (chain, value) in measured[energy].iter().enumerate() {
            let group = chain % ladders % self.groups;
            let first = *self.rows.entry(((value / self.width).round() as i64, group)).or_insert_with(|| {
                let first = self.table.len();
                self.table.resize(first + 2 + self.columns.len(), 0.0);
                self.table[first] = group as f64;
                first
            });
            self.table[first + 1] += 1.0;
            for (sum, &column) in self.table[first + 2..].iter_mut().zip(&self.columns) {
                *sum += measured[column][chain];
            }
        }
    }

    /// Row by row: the group, the number of records, and the sum of each column.
    pub fn into_table(self) -> Vec<f64> {
        self.table
    }
}

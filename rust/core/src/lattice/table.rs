//! A list for each row, stored end to end.

pub struct Table<T> {
    starts: Vec<u32>,
    /// The length of every row, or zero if they differ. Knowing it spares a dependent load.
    pub width: usize,
    pub entries: Vec<T>,
}

/// A table by value, so that a kernel keeps its pointers in registers.
#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    starts: &'a [u32],
    width: usize,
    pub entries: &'a [T],
}

impl<T: Copy + Default> Table<T> {
    /// Sorts `(row, entry)` pairs into rows, keeping their order within each.
    pub fn new(rows: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0u32; rows + 2];
        pairs.clone().for_each(|(row, _)| starts[row as usize + 2] += 1);
        let width =
            if starts[2..].iter().all(|&length| length == starts[rows + 1]) { starts[rows + 1] } else { 0 };
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut entries = vec![T::default(); starts[rows + 1] as usize];
        pairs.for_each(|(row, entry)| {
            let next = &mut starts[row as usize + 1];
            entries[*next as usize] = entry;
            *next += 1;
        });
        starts.pop();
        Self { starts, width: width as usize, entries }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn rows(&self) -> Rows<'_, T> {
        Rows { starts: &self.starts, width: self.width, entries: &self.entries }
    }
}

impl<'a, T> Rows<'a, T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn span(&self, row: usize) -> std::ops::Range<usize> {
        if self.width > 0 {
            return row * self.width..(row + 1) * self.width;
        }
        let bounds = &self.starts[row..row + 2];
        bounds[0] as usize..bounds[1] as usize
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.entries[self.span(row)]
    }
}

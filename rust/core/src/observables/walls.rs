//! Domain walls that wind round a periodic lattice.

use crate::error::require;
use crate::lattice::Table;
use crate::meter::Watch;
use crate::{Lattice, Result};

/// For each configuration of one-byte states: do domains of two different states both wind round
/// the lattice? Then the wall between them does too.
///
/// `crossings` gives each bond a number that says which edges of the box it crosses, and that adds
/// up to zero round a loop only if the loop does not wind.
pub fn winding_wall(
    lattice: &Lattice,
    crossings: &[i64],
    configurations: &[u8],
    watch: &Watch,
) -> Result<Vec<bool>> {
    let sites = lattice.sites();
    require!(crossings.len() == lattice.edges().len(), "crossings must have one entry for each bond");
    require!(configurations.len().is_multiple_of(sites), "configurations must have {sites} sites each");
    let bonds = lattice.edges().iter().zip(crossings);
    let ways = Table::new(
        sites,
        bonds.clone().flat_map(|(&[a, b], &crossing)| [(a, (b, crossing)), (b, (a, -crossing))]),
    );
    // A domain that winds has a bond across the edge, so only those need to be searched.
    let roots: Vec<u32> = bonds.filter(|(_, crossing)| **crossing != 0).map(|(edge, _)| edge[0]).collect();
    let batches = configurations.chunks(sites * (1usize << 16).div_ceil(sites)).collect();
    let found = watch.each(batches, |batch: &[u8], meter| {
        let (mut offsets, mut pending) = (vec![None; sites], vec![]);
        let search = |states: &[u8]| {
            meter.spend(10 * sites)?;
            offsets.fill(None);
            let mut winding_state = None;
            for &root in &roots {
                let state = states[root as usize];
                if offsets[root as usize].is_some() || winding_state == Some(state) {
                    continue;
                }
                offsets[root as usize] = Some(0);
                pending.clear();
                pending.push((root, 0i64));
                'domain: while let Some((site, offset)) = pending.pop() {
                    for &(other, crossing) in
                        ways.rows().row(site as usize).iter().filter(|way| states[way.0 as usize] == state)
                    {
                        match offsets[other as usize].replace(offset + crossing) {
                            None => pending.push((other, offset + crossing)),
                            Some(known) if known == offset + crossing => {}
                            Some(_) if winding_state.replace(state).is_some() => return Ok(true),
                            Some(_) => break 'domain,
                        }
                    }
                }
            }
            Ok(false)
        };
        batch.chunks(sites).map(search).collect::<Result<Vec<bool>>>()
    })?;
    Ok(found.concat())
}

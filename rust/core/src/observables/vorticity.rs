//! The winding number of planar spins round each plaquette of a square lattice.

use crate::Result;
use crate::error::require;
use crate::lanes::real::{Float, singles};
use crate::lanes::{LANES, each, vectorised};
use crate::meter::Watch;

/// So many angles and their windings fit in the level-1 cache.
const CACHED_SITES: usize = 4096;

/// The winding of angles in `[0, turn)` at (x, y), (x + 1, y), (x + 1, y + 1) and (x, y + 1).
///
/// Each bond is wrapped once, along +x or +y, into [-half, half). Its two plaquettes therefore agree
/// on a difference of exactly half a turn, and the windings on a torus add up to zero.
#[inline(always)]
pub(crate) fn winding<R: Float>([a, b, c, d]: [R; 4], turn: f32) -> R {
    turns_added(b - a, turn) + turns_added(c - b, turn) - turns_added(c - d, turn) - turns_added(d - a, turn)
}

#[inline(always)]
fn turns_added<R: Float>(difference: R, turn: f32) -> R {
    let (one, half) = (difference.splat(1.0), difference.splat(turn / 2.0));
    one.only(difference.less(-half)) - one.only(half.at_most(difference))
}

/// Writes the vorticity at each site of each `[rows, columns]` matrix of angles in `[0, turn)`.
///
/// The plaquette of a site reaches to the next row and column, round the edges if need be.
pub fn vorticity(
    angles: &[f32],
    [rows, columns]: [usize; 2],
    turn: f32,
    out: &mut [i8],
    watch: &Watch,
) -> Result<()> {
    let sites = rows * columns;
    require!(
        sites > 0 && angles.len() == out.len() && angles.len().is_multiple_of(sites),
        "angles must be whole {rows}×{columns} matrices"
    );
    let batch = sites * (1usize << 16).div_ceil(sites);
    watch.each(angles.chunks(batch).zip(out.chunks_mut(batch)).collect(), |(angles, out), meter| {
        // A copy of some rows and the next, with the first column repeated, so that every corner is a plain load.
        let stride = columns + 1;
        let height = rows.min(CACHED_SITES.div_ceil(stride));
        let mut padded = vec![0.0; (height + 1) * stride + LANES];
        let mut windings = vec![0.0; height * stride + LANES];
        for (matrix, out) in angles.chunks(sites).zip(out.chunks_mut(sites)) {
            for (out, top) in out.chunks_mut(height * columns).zip((0..).step_by(height)) {
                let band = matrix[top * columns..].chunks(columns).chain([&matrix[..columns]]);
                for (copy, row) in padded[..(height + 1) * stride].chunks_exact_mut(stride).zip(band) {
                    copy[..columns].copy_from_slice(row);
                    copy[columns] = row[0];
                }
                vectorised!(simd => {
                    for first in (0..height * stride - 1).step_by(LANES) {
                        let offsets = [0, 1, stride + 1, stride];
                        let corners = each(#[inline(always)] |corner| singles(simd).read(&padded[first + offsets[corner]..]));
                        winding(corners, turn).write(&mut windings[first..]);
                    }
                    for (row, windings) in out.chunks_mut(columns).zip(windings.chunks(stride)) {
                        for (entry, &winding) in row.iter_mut().zip(windings) {
                            *entry = i8::from(winding > 0.5) - i8::from(winding < -0.5);
                        }
                    }
                });
            }
            meter.spend(sites)?;
        }
        Ok(())
    })?;
    Ok(())
}

//! Finding the hits that lie on one path. These functions take slices, so kernels and the host both call them.
//!
//! The hits are in the order of their sectors, and those of sector `s` are `offsets[s]..offsets[s + 1]`.

use super::detector::{LAYERS, RADII, SECTORS, STEPS_IN_SECTOR, radians, turned};

/// How far a particle can get between the first two layers, around the beam and along it.
const MOST_TURN: f32 = 0.015;
const MOST_ADVANCE: f32 = 4.2;
/// How far a later hit may be from where the two before it point.
const PHI_WINDOW: f32 = 1.2e-3;
const Z_WINDOW: f32 = 0.04;

/// A hit in each layer.
#[derive(Clone, Copy, puna::Element)]
#[repr(C)]
pub struct Candidate {
    pub phi: [u32; LAYERS],
    pub z: [f32; LAYERS],
}

/// Visits the hits of every sector of `layer` that comes within `reach` radians of `phi`.
#[puna::func]
fn for_each_near(
    offsets: &[u32],
    layer: usize,
    phi: u32,
    reach: f32,
    mut visit: impl FnMut(usize),
) {
    let first = (turned(phi, -reach) / STEPS_IN_SECTOR) as usize;
    let end = (turned(phi, reach) / STEPS_IN_SECTOR) as usize + 1;
    let start_of = |sector: usize| offsets[layer * SECTORS + sector] as usize;
    // Past the last sector of the layer comes its first.
    let (start, whole) = (start_of(first), start_of(SECTORS) - start_of(0));
    let stop = if first < end { start_of(end) } else { start_of(end) + whole };
    for hit in start..stop {
        visit(if hit < start_of(SECTORS) { hit } else { hit - whole });
    }
}

/// The hit of `layer` that is nearest to the line through `earlier` and `latest`, which are in the two layers before.
#[puna::func]
fn next_hit(
    offsets: &[u32],
    phi: &[u32],
    z: &[f32],
    layer: usize,
    earlier: usize,
    latest: usize,
) -> Option<usize> {
    let further = (RADII[layer] - RADII[layer - 1]) / (RADII[layer - 1] - RADII[layer - 2]);
    let expected_phi = turned(phi[latest], further * radians(phi[earlier], phi[latest]));
    let expected_z = z[latest] + further * (z[latest] - z[earlier]);
    let (mut nearest, mut least) = (None, 1.0);
    for_each_near(offsets, layer, expected_phi, PHI_WINDOW, |hit| {
        let across = radians(expected_phi, phi[hit]) * (1.0 / PHI_WINDOW);
        let along = (z[hit] - expected_z) * (1.0 / Z_WINDOW);
        let distance = across * across + along * along;
        if distance < least {
            nearest = Some(hit);
            least = distance;
        }
    });
    nearest
}

/// Pairs `first`, a hit of the innermost layer, with each that could follow it, and follows the pair outwards.
#[puna::func]
pub fn for_each_candidate(
    offsets: &[u32],
    phi: &[u32],
    z: &[f32],
    first: usize,
    mut found: impl FnMut(Candidate),
) {
    for_each_near(offsets, 1, phi[first], MOST_TURN, |second| {
        if (z[second] - z[first]).abs() > MOST_ADVANCE {
            return;
        }
        let Some(third) = next_hit(offsets, phi, z, 2, first, second) else { return };
        let Some(fourth) = next_hit(offsets, phi, z, 3, second, third) else { return };
        found(Candidate {
            phi: [phi[first], phi[second], phi[third], phi[fourth]],
            z: [z[first], z[second], z[third], z[fourth]],
        });
    });
}

//! What an event comes to: the places along the beam that many tracks start from.

use puna::HostSoa;

/// Tracks whose `z` are further apart, with none between, belong to different vertices.
pub const GAP: f32 = 0.02;
pub const LEAST_TRACKS: usize = 4;

/// The scalars are totals of the whole event.
#[derive(Clone, Copy, Debug, puna::Value, puna::Soa)]
#[scalars(pub all_hits: u32, pub all_tracks: u32)]
pub struct Vertex {
    pub z: f32,
    pub tracks: u32,
    /// The sum of its tracks' transverse momenta.
    pub momentum: f32,
}

/// A reconstructed event, on the host.
#[derive(Debug)]
pub struct Summary {
    pub hits: u32,
    pub tracks: u32,
    /// In the order of their `z`.
    pub vertices: Vec<Vertex>,
}

impl Summary {
    pub fn of(found: &HostSoa<Vertex>) -> Self {
        let (columns, mut vertices) = (found.columns(), Vec::from_iter(found.iter()));
        vertices.sort_by(|one, other| one.z.total_cmp(&other.z));
        Self { hits: *columns.all_hits, tracks: *columns.all_tracks, vertices }
    }

    /// Tracks with the same `z` may be added in either order, so sums can differ in their last bits.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let are_alike = |(one, other): (&Vertex, &Vertex)| {
            one.tracks == other.tracks
                && (one.z - other.z).abs() < 1e-4
                && (one.momentum / other.momentum - 1.0).abs() < 1e-3
        };
        (self.hits, self.tracks, self.vertices.len())
            == (other.hits, other.tracks, other.vertices.len())
            && self.vertices.iter().zip(&other.vertices).all(are_alike)
    }
}

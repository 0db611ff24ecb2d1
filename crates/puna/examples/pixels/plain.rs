//! The same reconstruction in plain Rust on one thread, which each event on the device has to agree with.

use puna::HostSoa;

use super::detector::{Calibration, Hit, LAYERS, LEAST_CHARGE, Pixel, PixelColumns, SECTORS};
use super::filter::{Track, fit};
use super::tracking::for_each_candidate;
use super::vertex::{GAP, LEAST_TRACKS, Summary, Vertex};

/// Keeps its memory from one event to the next.
#[derive(Default)]
pub struct Plain {
    links: Vec<u32>,
    sums: Vec<[u32; 3]>,
    hits: Vec<Hit>,
    offsets: Vec<u32>,
    phi: Vec<u32>,
    z: Vec<f32>,
    tracks: Vec<Track>,
}

impl Plain {
    pub fn reconstruct(&mut self, calibrations: &[Calibration], event: &HostSoa<Pixel>) -> Summary {
        self.find_hits(calibrations, event);
        self.group_hits();
        let Self { offsets, phi, z, tracks, .. } = self;
        tracks.clear();
        for first in 0..offsets[SECTORS] as usize {
            for_each_candidate(offsets, phi, z, first, |candidate| tracks.extend(fit(candidate)));
        }
        tracks.sort_unstable_by(|one, other| one.z.total_cmp(&other.z));
        let runs = tracks.chunk_by(|one, next| next.z - one.z <= GAP);
        let vertices = runs.filter(|run| run.len() >= LEAST_TRACKS).map(|run| Vertex {
            z: run.iter().map(|track| track.z).sum::<f32>() / run.len() as f32,
            tracks: run.len() as u32,
            momentum: run.iter().map(|track| track.momentum).sum(),
        });
        let vertices = vertices.collect();
        Summary { hits: self.hits.len() as u32, tracks: tracks.len() as u32, vertices }
    }

    fn find_hits(&mut self, calibrations: &[Calibration], event: &HostSoa<Pixel>) {
        let (PixelColumns { module, column, row, count }, mut end) = (event.columns(), 0);
        self.hits.clear();
        for same in module.chunk_by(|one, next| one == next) {
            let (module, own) = (usize::from(same[0]), end..end + same.len());
            end = own.end;
            let (columns, rows) = (&column[own.clone()], &row[own.clone()]);
            self.link(columns, rows);
            self.sums.clear();
            self.sums.resize(same.len(), [0; 3]);
            for (pixel, &count) in count[own].iter().enumerate() {
                // Earlier pixels link straight to the first of their cluster by now.
                let first = self.links[self.links[pixel] as usize];
                self.links[pixel] = first;
                let (charge, sums) =
                    (calibrations[module].charge(count), &mut self.sums[first as usize]);
                sums[0] += charge;
                sums[1] += charge * u32::from(rows[pixel]);
                sums[2] += charge * u32::from(columns[pixel]);
            }
            for &[charge, rows, columns] in &self.sums {
                if charge >= LEAST_CHARGE {
                    self.hits.push(Hit::of_cluster(module, charge, rows, columns));
                }
            }
        }
    }

    /// Links each pixel of a module to an earlier one of its cluster, and the first to itself.
    fn link(&mut self, columns: &[u8], rows: &[u8]) {
        let links = &mut self.links;
        links.clear();
        for (pixel, (&column, &row)) in columns.iter().zip(rows).enumerate() {
            let mut first = pixel as u32;
            links.push(first);
            for other in (0..pixel).rev().take_while(|&other| column - columns[other] <= 1) {
                if row.abs_diff(rows[other]) <= 1 {
                    let mut its_first = links[other];
                    while links[its_first as usize] != its_first {
                        its_first = links[its_first as usize];
                    }
                    links[first.max(its_first) as usize] = first.min(its_first);
                    first = first.min(its_first);
                }
            }
        }
    }

    /// A counting sort by sector.
    fn group_hits(&mut self) {
        let Self { hits, offsets, phi, z, .. } = self;
        offsets.clear();
        offsets.resize(LAYERS * SECTORS + 1, 0);
        hits.iter().for_each(|hit| offsets[usize::from(hit.sector)] += 1);
        let mut total = 0;
        for offset in offsets.iter_mut() {
            total += *offset;
            *offset = total;
        }
        phi.resize(hits.len(), 0);
        z.resize(hits.len(), 0.0);
        for hit in hits.iter().rev() {
            let place = &mut offsets[usize::from(hit.sector)];
            *place -= 1;
            (phi[*place as usize], z[*place as usize]) = (hit.phi, hit.z);
        }
    }
}

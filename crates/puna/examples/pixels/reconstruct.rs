//! From the pixels of an event to its vertices, on a device.
//!
//! [`reconstruct`] is the whole pipeline, and the kernels follow in the order in which it launches them. The host never
//! learns how many hits or tracks there are: each list keeps its length on the device, and is the range of the next
//! launch.

use std::collections::VecDeque;

use puna::prelude::*;
use puna::{DeviceSoa, HostSoa, RangeItem, SharedAtomic};

use super::detector::{
    Calibration, Hit, HitAppend, HitOut, HitTable, LAYERS, LEAST_CHARGE, MODULES, Pixel, PixelIn,
    SECTORS,
};
use super::filter::{Track, TrackAppend, TrackTable, fit};
use super::tracking::{Candidate, for_each_candidate};
use super::vertex::{GAP, LEAST_TRACKS, Summary, Vertex, VertexAppend};

/// A frame clusters its module in shared storage, which has room for this many.
const MOST_PIXELS_IN_MODULE: usize = 256;
const MOST_VERTICES: usize = 512;

puna::global! { static CALIBRATIONS: [Calibration; MODULES]; }

/// Gives a device the calibration that all its later events use.
pub fn configure(device: &Device, calibrations: &[Calibration]) -> puna::Result<()> {
    device.queue()?.write(calibrations, CALIBRATIONS.view_mut(device)?)
}

/// Reconstructs `events` in turn, while up to `in_flight` later ones are queued, each on a queue of its own.
pub fn process<'a>(
    device: &Device,
    mut events: impl Iterator<Item = &'a HostSoa<Pixel>>,
    in_flight: usize,
) -> puna::Result<Vec<Summary>> {
    let (mut running, mut summaries) = (VecDeque::new(), Vec::new());
    loop {
        for event in events.by_ref().take(in_flight - running.len()) {
            let queue = device.queue()?;
            running.push_back((reconstruct(&queue, event)?, queue));
        }
        let Some((vertices, queue)) = running.pop_front() else { return Ok(summaries) };
        summaries.push(Summary::of(&vertices.download(&queue)?));
    }
}

/// Queues all the work of one event, and waits for none of it. The lists that it drops last as long as that work does.
fn reconstruct(queue: &Queue, event: &HostSoa<Pixel>) -> puna::Result<DeviceSoa<Vertex>> {
    let (pixels, count) = (DeviceSoa::upload(queue, event)?, event.len());

    let (mut charges, mut sizes) = (queue.alloc(count)?, queue.alloc(MODULES)?);
    queue.fill(&mut sizes, 0)?;
    queue.launch(count, calibrate(&pixels, &mut charges, &mut sizes))?;

    // Segments cut the columns into a part for each module. There cannot be more hits than pixels.
    let modules = queue.segments_from_lengths(&sizes, count)?;
    let mut found = DeviceSoa::<Hit>::with_capacity(queue, count)?;
    let module = ModuleArgs {
        columns: (pixels.columns().column, &modules),
        rows: (pixels.columns().row, &modules),
        charges: (&charges, &modules),
    };
    queue.launch(&modules, cluster(module, &mut found))?;

    let mut order = DeviceVec::with_capacity(queue, count)?;
    let sectors = queue.group_by_key(found.columns().sector, LAYERS * SECTORS, &mut order)?;
    let mut hits = DeviceSoa::<Hit>::with_capacity(queue, count)?;
    queue.launch(&order, arrange(&order, &found, &mut hits))?;

    // An event with more candidates than this fails, with an error that says so.
    let most_tracks = count / LAYERS;
    let mut candidates = DeviceVec::with_capacity(queue, most_tracks)?;
    queue.launch(&hits, find_candidates(&hits, sectors.offsets(), &mut candidates))?;
    let mut tracks = DeviceSoa::<Track>::with_capacity(queue, most_tracks)?;
    queue.launch(&candidates, fit_tracks(&candidates, &mut tracks))?;

    let columns = tracks.columns_mut();
    queue.sort_by_key(columns.z, columns.momentum)?;
    let mut vertices = DeviceSoa::<Vertex>::with_capacity(queue, MOST_VERTICES)?;
    queue.launch(&tracks, find_vertices(&tracks, &mut vertices))?;

    let totals = vertices.columns_mut();
    queue.launch(1, count_all(&hits, &tracks, totals.all_hits, totals.all_tracks))?;
    Ok(vertices)
}

#[puna::kernel]
fn calibrate(i: Item, pixels: PixelIn<'_>, mut charges: Out<u32>, mut sizes: Bins<u32>) {
    let module = pixels.module[i] as usize;
    charges[i] = CALIBRATIONS.get(i)[module].charge(pixels.count[i]);
    sizes.add(i, module, 1);
}

/// The pixels of one module.
#[derive(puna::Arguments)]
struct Module<'a> {
    columns: PartIn<'a, u8>,
    rows: PartIn<'a, u8>,
    charges: PartIn<'a, u32>,
}

/// Makes a hit of each group of touching pixels that has enough charge. A frame takes one module.
#[puna::kernel]
fn cluster(mut frame: Frame1<64>, module: Module<'_>, mut hits: HitAppend<'_>) {
    let (number, count) = (frame.index(), module.rows.len());
    assert!(
        count <= MOST_PIXELS_IN_MODULE,
        "module {number} has {count} pixels, which is too many"
    );

    // Each pixel links to an earlier one of its cluster, and the first to itself.
    let mut links = frame.shared_array::<u32, MOST_PIXELS_IN_MODULE>();
    frame.for_range(count, |p| links[p] = p.index() as u32);
    frame.for_range(count, |p| {
        let mut other = p.index();
        while other > 0 && module.columns[p] - module.columns[other - 1] <= 1 {
            other -= 1;
            if module.rows[p].abs_diff(module.rows[other]) <= 1 {
                join(p, links.atomic(), other);
            }
        }
    });

    // The first pixel of each cluster collects its sums.
    let mut charges = frame.shared_array::<u32, MOST_PIXELS_IN_MODULE>();
    let mut rows = frame.shared_array::<u32, MOST_PIXELS_IN_MODULE>();
    let mut columns = frame.shared_array::<u32, MOST_PIXELS_IN_MODULE>();
    frame.for_range(count, |p| {
        let (mut first, charge) = (p.index(), module.charges[p]);
        while links[first] as usize != first {
            first = links[first] as usize;
        }
        charges.at(p, first).fetch_add(charge);
        rows.at(p, first).fetch_add(charge * module.rows[p] as u32);
        columns.at(p, first).fetch_add(charge * module.columns[p] as u32);
    });
    frame.for_range(count, |p| {
        if charges[p] >= LEAST_CHARGE {
            hits.push(p, Hit::of_cluster(number, charges[p], rows[p], columns[p]));
        }
    });
}

/// Puts the position's pixel in one cluster with `other`, while other positions do the same.
#[puna::func]
fn join(p: RangeItem, links: SharedAtomic<u32>, other: usize) {
    let (mut earlier, mut later) = (links.at(p, other).load(), p.index() as u32);
    while earlier != later {
        let old = links.at(p, later as usize).fetch_min(earlier);
        if old == later {
            return;
        }
        // It had a link already and can keep only one, so the two targets have to be joined.
        later = old.max(earlier);
        earlier = old.min(earlier);
    }
}

/// This assigns every column, so `to` gets the length of the launch.
#[puna::kernel]
fn arrange(i: Item, order: In<u32>, from: HitTable<'_>, mut to: HitOut<'_>) {
    to.set(i, from.row(order[i] as usize));
}

#[puna::kernel]
fn find_candidates(i: Item, hits: HitTable<'_>, offsets: Table<u32>, mut found: Append<Candidate>) {
    if (hits.sector[i] as usize) < SECTORS {
        let (phi, z) = (&hits.phi[..], &hits.z[..]);
        for_each_candidate(&offsets[..], phi, z, i.index(), |candidate| found.push(i, candidate));
    }
}

#[puna::kernel]
fn fit_tracks(i: Item, candidates: In<Candidate>, mut tracks: TrackAppend<'_>) {
    if let Some(track) = fit(candidates[i]) {
        tracks.push(i, track);
    }
}

/// The tracks are sorted by `z`. Each that follows a gap adds up those before the next gap.
#[puna::kernel]
fn find_vertices(i: Item, tracks: TrackTable<'_>, mut vertices: VertexAppend<'_>) {
    let follows_gap = |k: usize| k == 0 || k == tracks.len() || tracks.z[k] - tracks.z[k - 1] > GAP;
    if follows_gap(i.index()) {
        let (mut end, mut z, mut momentum) = (i.index() + 1, tracks.z[i], tracks.momentum[i]);
        while !follows_gap(end) {
            z += tracks.z[end];
            momentum += tracks.momentum[end];
            end += 1;
        }
        let count = end - i.index();
        if count >= LEAST_TRACKS {
            vertices.push(i, Vertex { z: z / count as f32, tracks: count as u32, momentum });
        }
    }
}

/// The totals go home as scalars of the vertices, in the same copy.
#[puna::kernel]
fn count_all(
    i: Item,
    hits: HitTable<'_>,
    tracks: TrackTable<'_>,
    mut all_hits: Out<u32>,
    mut all_tracks: Out<u32>,
) {
    all_hits[i] = hits.len() as u32;
    all_tracks[i] = tracks.len() as u32;
}

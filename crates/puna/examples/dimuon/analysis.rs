//! The kernels, and the queues that feed them.

use puna::prelude::*;

use crate::histogram::{Axis, Histogram};

/// In GeV.
pub const MUON_MASS: f64 = 0.105_658_375_5;
const QUEUES: usize = 3;
const LARGEST_BATCH: usize = 1 << 15;

/// The momenta of two muons, in GeV.
pub type Pair = [[f64; 3]; 2];

puna::global! { static PARTICLE_MASS: f64; }

#[puna::func]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The invariant mass of two particles of mass `m`.
#[puna::func]
fn invariant_mass(a: [f64; 3], b: [f64; 3], m: f64) -> f64 {
    let energies = (dot(a, a) + m * m).sqrt() * (dot(b, b) + m * m).sqrt();
    // Rounding must not take parallel tracks below their mass at rest.
    (2.0 * (m * m + (energies - dot(a, b)).max(m * m))).sqrt()
}

#[puna::kernel]
fn weigh(i: Item, pairs: In<Pair>, mut masses: Out<f64>, mut least: Min<f64>, mut most: Max<f64>) {
    let [first, second] = pairs[i];
    masses[i] = invariant_mass(first, second, PARTICLE_MASS.get(i));
    least.add(i, masses[i]);
    most.add(i, masses[i]);
}

#[puna::kernel]
fn count(i: Item, masses: In<f64>, low: f64, width: f64, mut counts: Bins<u32>) {
    let bin = ((masses[i] - low) / width) as usize;
    counts.add(i, bin.min(counts.len() - 1), 1);
}

/// Compiles the kernels for `device`. Their first launches would do so otherwise.
pub fn prepare(device: &Device) -> puna::Result<()> {
    let (pairs, mut masses) = (device.alloc(0)?, device.alloc(0)?);
    let (mut least, mut most, mut counts) = (device.alloc(1)?, device.alloc(1)?, device.alloc(1)?);
    device.prepare(0, weigh(&pairs, &mut masses, &mut least, &mut most))?;
    device.prepare(0, count(&masses, 0.0, 1.0, &mut counts))
}

/// The mass of each pair, and their histogram.
pub fn analyse(device: &Device, pairs: &[Pair]) -> puna::Result<(Vec<f64>, Histogram)> {
    // Kernels on every queue of the device will wait for this write.
    device.queue()?.write_global(&PARTICLE_MASS, MUON_MASS)?;

    let mut lanes = (0..QUEUES).map(|_| Lane::new(device)).collect::<puna::Result<Vec<_>>>()?;
    let batch_len = pairs.len().div_ceil(QUEUES).clamp(1, LARGEST_BATCH);
    let batches = pairs.chunks(batch_len).enumerate();
    let batches = batches.map(|(number, batch)| lanes[number % QUEUES].send(batch));
    let batches = batches.collect::<puna::Result<Vec<_>>>()?;

    let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
    for lane in &lanes {
        least = least.min(lane.queue.download(&lane.least)?[0]);
        most = most.max(lane.queue.download(&lane.most)?[0]);
    }
    let axis = Axis::covering(least, most);

    // No events are needed: this queue waits for the others wherever it reads what they wrote.
    let queue = device.queue()?;
    let mut counts = queue.upload(&vec![0; axis.bins])?;
    let mut masses = Vec::with_capacity(pairs.len());
    for batch in &batches {
        queue.launch(batch.len(), count(batch, axis.low, axis.width, &mut counts))?;
        masses.extend(queue.download(batch)?);
    }
    Ok((masses, Histogram { axis, counts: queue.download(&counts)? }))
}

/// A queue with extremes of its own, since queues that wrote to the same ones would take turns.
struct Lane {
    queue: Queue,
    least: Buffer<f64>,
    most: Buffer<f64>,
    pinned: HostBuffer<Pair>,
}

impl Lane {
    fn new(device: &Device) -> puna::Result<Self> {
        let queue = device.queue()?;
        Ok(Self {
            least: queue.upload(&[f64::INFINITY])?,
            most: queue.upload(&[f64::NEG_INFINITY])?,
            pinned: queue.alloc_mapped(LARGEST_BATCH)?,
            queue,
        })
    }

    /// Queues the work for a batch, and returns the buffer that will hold its masses.
    fn send(&mut self, batch: &[Pair]) -> puna::Result<Buffer<f64>> {
        let Self { queue, least, most, pinned } = self;
        // This waits until the previous batch has been copied out.
        pinned.write()?[..batch.len()].copy_from_slice(batch);

        let (mut pairs, mut masses) = (queue.alloc(batch.len())?, queue.alloc(batch.len())?);
        queue.copy(pinned.slice(..batch.len())?, &mut pairs)?;
        queue.launch(batch.len(), weigh(&pairs, &mut masses, least, most))?;
        // `pairs` is dropped while the kernel may be reading it, and is not reused too early.
        Ok(masses)
    }
}

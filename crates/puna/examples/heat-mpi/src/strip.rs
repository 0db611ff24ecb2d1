//! One rank's rows, and the exchange of halos with its neighbours.

use std::ops::Range;

use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use puna::prelude::*;
use puna::{Priority, QueueOptions, Result};

use crate::plate::diffuse;

/// The fields have a rim of one point, which holds a neighbour's row or else stays zero.
pub struct Strip {
    /// Computes the rows that need nothing from a neighbour.
    interior: Queue,
    /// Exchanges halos and computes the two rows beside them, meanwhile and in the same buffers.
    edges: Queue,
    old: Buffer<f32, 2>,
    new: Buffer<f32, 2>,
    /// Towards the rank above, and the rank below.
    halos: [Halo; 2],
}

/// One row in each direction, in pinned memory.
struct Halo {
    outgoing: HostBuffer<f32, 2>,
    incoming: HostBuffer<f32, 2>,
}

impl Strip {
    pub fn new(device: &Device, start: &[f32], columns: usize) -> Result<Self> {
        let (queue, rows) = (device.queue()?, start.len() / columns);
        let mut old = queue.alloc([rows + 2, columns + 2])?;
        let mut new = queue.alloc_like(&old)?;
        queue.fill(&mut old, 0.0)?;
        queue.fill(&mut new, 0.0)?;
        queue.write(start, old.slice_mut([1..rows + 1, 1..columns + 1])?)?;

        let row = || queue.alloc_mapped([1, columns + 2]);
        let halo = || Result::Ok(Halo { outgoing: row()?, incoming: row()? });
        let edges = device.queue_with(QueueOptions::new().priority(Priority::High))?;
        Ok(Self { halos: [halo()?, halo()?], interior: queue, edges, old, new })
    }

    pub fn step(&mut self, world: &SimpleCommunicator) -> Result<()> {
        let Self { interior, edges, old, new, halos } = self;
        let [height, width] = old.extents();
        let (first, last) = (1, height - 2);
        let row = |index: usize| [index..index + 1, 0..width];

        for (halo, own) in halos.iter_mut().zip([first, last]) {
            edges.copy(old.slice(row(own))?, &mut halo.outgoing)?;
        }
        advance(interior, old, new, first + 1..last)?;

        // `read` waits for the copies alone, so MPI works while the device computes the interior.
        // Even ranks begin below and odd ranks above, so that neighbours meet at once.
        let sides = [(0, world.rank() - 1, first - 1), (1, world.rank() + 1, last + 1)];
        let order = if world.rank() % 2 == 0 { [sides[1], sides[0]] } else { sides };
        for (side, neighbour, rim) in order {
            if (0..world.size()).contains(&neighbour) {
                let Halo { outgoing, incoming } = &mut halos[side];
                let peer = world.process_at_rank(neighbour);
                send_receive_into(outgoing.read()?, &peer, incoming.overwrite()?, &peer);
                edges.copy(incoming, old.slice_mut(row(rim))?)?;
            }
        }

        // These boxes are apart from all that the interior's kernel writes, so they do not wait for it.
        advance(edges, old, new, first..first + 1)?;
        advance(edges, old, new, last..last + 1)?;
        std::mem::swap(old, new);
        Ok(())
    }

    pub fn download(&self) -> Result<Vec<f32>> {
        let [height, width] = self.old.extents();
        self.interior.download(self.old.slice([1..height - 1, 1..width - 1])?)
    }
}

fn advance(
    queue: &Queue,
    old: &Buffer<f32, 2>,
    new: &mut Buffer<f32, 2>,
    rows: Range<usize>,
) -> Result<()> {
    let [_, width] = old.extents();
    let old = old.slice([rows.start - 1..rows.end + 1, 0..width])?;
    let new = new.slice_mut([rows, 1..width - 1])?;
    queue.launch(new.extents(), diffuse((old, Border::Halo), new))
}

//! The steps whose one call has many allocations, or queues several operations: batches, scans and vectors.

use puna::algorithms::{Plus, Transform};
use puna::prelude::*;
use puna::{Batch, BatchMut, Overwrite};

use super::kernels::stir_in;
use super::work::views;
use super::{BufferBox, Interpreter};
use crate::model::{Area, Effect};
use crate::program::BoxPick;

#[puna::kernel]
fn keep_odd(i: Item, input: In<u32>, mut kept: Append<u32>) {
    if input[i] % 2 == 1 {
        kept.push(i, input[i]);
    }
}

#[puna::kernel]
fn add_up(i: Item, input: In<u32>, mut total: Sum<u32>) {
    total.add(i, input[i]);
}

#[derive(Clone, Copy, puna::Value)]
struct Tripled;

#[puna::func]
impl Transform<u32> for Tripled {
    type Output = u32;

    fn apply(self, element: u32) -> u32 {
        element.wrapping_mul(3)
    }
}

impl Interpreter {
    /// Takes a row of each buffer within the queue's reach, and stirs one half of those into the other in one launch.
    pub(super) fn batch(&mut self, lane: usize, first: BoxPick) -> anyhow::Result<()> {
        let (queue, count) = (self.lanes[lane].queue.clone(), self.buffers.len());
        let mut rows =
            Vec::from_iter((0..count).map(|buffer| self.place(BoxPick { buffer, ..first })));
        rows.retain(|&(index, _)| self.is_in_reach(&queue, index));
        if rows.len() < 2 {
            return Ok(());
        }
        let turn = first.buffer % rows.len();
        rows.rotate_left(turn);
        rows.truncate(rows.len() / 2 * 2);
        let length = rows.iter().map(|(_, area)| area.extents[1]).min().unwrap_or(1);
        rows.iter_mut().for_each(|(_, area)| *area = area.within([1, length]));
        let (from, to) = rows.split_at(rows.len() / 2);

        let reads = from.iter().map(|&row| (row, Effect::Reads));
        self.admit(
            lane,
            &Vec::from_iter(reads.chain(to.iter().map(|&row| (row, Effect::Updates)))),
        );
        from.iter().zip(to).for_each(|(&from, &to)| self.stir_model(from, to, 0));

        let mut buffers = Vec::from_iter(self.buffers.iter_mut().map(Some));
        let mut row_of = |&(index, area): &BufferBox| {
            buffers[index].take().expect("a buffer has one row").view_mut(area)?.reshape(length)
        };
        let inputs = from.iter().map(&mut row_of).collect::<puna::Result<Vec<_>>>()?;
        let outputs = to.iter().map(&mut row_of).collect::<puna::Result<Vec<_>>>()?;
        let (inputs, mut outputs) = (Batch::new(length, inputs)?, BatchMut::new(length, outputs)?);
        let outcome = queue.launch(outputs.extents(), stir_in(&inputs, &mut outputs));
        drop((inputs, outputs));
        to.iter().try_for_each(|&(index, _)| self.submitted(lane, outcome.clone(), Some(index)))
    }

    /// Writes the running sums of a row to another.
    pub(super) fn scan(&mut self, lane: usize, from: BoxPick, to: BoxPick) -> anyhow::Result<()> {
        let queue = self.lanes[lane].queue.clone();
        let Some((from, to)) = self.two_reachable_places(&queue, from, to, 1) else {
            return self.copy(lane, from, to);
        };
        // Its first pass reads a shorter box, which counts during this step and still does after it.
        self.grids[from.0].boxes += 1;
        self.admit(lane, &[(from, Effect::Reads), (to, Effect::Replaces)]);
        self.grids[from.0].boxes += 1;
        let mut sums = self.grids[from.0].get(from.1);
        (1..sums.len()).for_each(|at| sums[at] = sums[at].wrapping_add(sums[at - 1]));
        self.grids[to.0].set(to.1, &sums);
        let (input, output) = views(&mut self.buffers, from, to)?;
        let outcome =
            queue.inclusive_scan(input.reshape(sums.len())?, output.reshape(sums.len())?, Plus);
        self.submitted(lane, outcome, Some(to.0))
    }

    /// Sums three times the odd elements of a row into one element, through two vectors whose length the host never learns.
    pub(super) fn pipeline(
        &mut self,
        lane: usize,
        from: BoxPick,
        to: BoxPick,
    ) -> anyhow::Result<()> {
        let queue = self.lanes[lane].queue.clone();
        let Some((from, row)) = self.two_reachable_places(&queue, from, to, 1) else {
            return self.copy(lane, from, to);
        };
        let (length, to) = (from.1.count(), (row.0, Area { extents: [1, 1], ..row.1 }));
        self.admit(lane, &[(from, Effect::Reads), (to, Effect::Replaces)]);
        let odd = self.grids[from.0].get(from.1).into_iter().filter(|element| element % 2 == 1);
        self.grids[to.0].set(to.1, &[odd.map(|odd| Tripled.apply(odd)).fold(0, u32::wrapping_add)]);
        let (input, output) = views(&mut self.buffers, from, row)?;
        let (input, total) = (input.reshape(length)?, output.reshape(length)?.slice(..1)?);
        let outcome = (|| {
            let mut kept = DeviceVec::with_capacity(&queue, length)?;
            let mut tripled = DeviceVec::with_capacity(&queue, length)?;
            queue.launch(length, keep_odd(input, &mut kept))?;
            queue.transform(&kept, &mut tripled, Tripled)?;
            queue.launch(&tripled, add_up(&tripled, Overwrite(total)))
        })();
        self.submitted(lane, outcome, Some(to.0))
    }
}

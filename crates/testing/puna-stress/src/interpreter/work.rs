//! The steps that queue work.

use puna::{Result, View, ViewMut};
use puna_conformance::kit::pattern;

use super::memory::AnyBuffer;
use super::{BufferBox, Interpreter};
use crate::model::History;
use crate::program::BoxPick;

/// What tasks and kernels compute. It does not commute, so operations that swap places change the result.
#[puna::func]
pub(super) fn stir(old: u32, input: u32) -> u32 {
    old.wrapping_mul(5).wrapping_add(input)
}

impl Interpreter {
    pub(super) fn fill(
        &mut self,
        lane: usize,
        (index, area): BufferBox,
        value: u32,
    ) -> anyhow::Result<()> {
        self.admit(lane, &[], Some((index, area)));
        self.grids[index].set(area, &[value].repeat(area.count()));
        let outcome = self.lanes[lane].queue.fill(self.buffers[index].view_mut(area)?, value);
        self.submitted(lane, outcome, Some(index))
    }

    pub(super) fn write(
        &mut self,
        lane: usize,
        (index, area): BufferBox,
        seed: u32,
    ) -> anyhow::Result<()> {
        let data = pattern(area.count(), seed);
        self.admit(lane, &[], Some((index, area)));
        self.grids[index].set(area, &data);
        let outcome = self.lanes[lane].queue.write(&data, self.buffers[index].view_mut(area)?);
        self.submitted(lane, outcome, Some(index))
    }

    pub(super) fn copy(&mut self, lane: usize, from: BoxPick, to: BoxPick) -> anyhow::Result<()> {
        let (from, to) = alike(self.place(from), self.place(to), usize::MAX);
        self.admit(lane, &[from.0], Some(to));
        let elements = self.grids[from.0].get(from.1);
        self.grids[to.0].set(to.1, &elements);
        let queue = &self.lanes[lane].queue;
        let outcome = if from.0 == to.0 {
            let whole = self.buffers[to.0].view_mut(self.grids[to.0].area(None))?;
            queue.copy_within(whole, from.1.ranges(), to.1.ranges())
        } else {
            let (source, target) = views(&mut self.buffers, from, to)?;
            queue.copy(source, target)
        };
        self.submitted(lane, outcome, Some(to.0))
    }

    /// Queues a host task that applies `stir` to rows of two host buffers. Without two, it copies instead.
    pub(super) fn task(&mut self, lane: usize, from: BoxPick, to: BoxPick) -> anyhow::Result<()> {
        let Some((from, to)) =
            self.two_places(from, to, 1, |index| self.buffers[index].is_on_host())
        else {
            return self.copy(lane, from, to);
        };
        self.admit(lane, &[from.0, to.0], Some(to));
        self.stir_model(from, to, 0);
        let operands = views(&mut self.buffers, from, to)?;
        let outcome = self.lanes[lane].queue.host_task(operands, |(input, output)| {
            output.iter_mut().zip(input).for_each(|(old, input)| *old = stir(*old, *input));
        });
        self.submitted(lane, outcome, Some(to.0))
    }

    pub(super) fn failing_task(&mut self, lane: usize) -> anyhow::Result<()> {
        self.follow(lane, History { gates: 0, faults: 1 << self.position });
        let fault = format!("fault {};", self.position);
        let outcome = self.lanes[lane].queue.try_host_task((), |()| Err(fault.into()));
        self.submitted(lane, outcome, None)
    }

    /// Equal boxes of at most `rows` rows, in two different buffers that both `suit`.
    pub(super) fn two_places(
        &self,
        from: BoxPick,
        to: BoxPick,
        rows: usize,
        suit: impl Fn(usize) -> bool,
    ) -> Option<(BufferBox, BufferBox)> {
        let from = self.place_where(from, &suit)?;
        Some(alike(from, self.place_where(to, |index| index != from.0 && suit(index))?, rows))
    }

    pub(super) fn stir_model(&mut self, from: BufferBox, to: BufferBox, offset: u32) {
        let (input, old) = (self.grids[from.0].get(from.1), self.grids[to.0].get(to.1));
        let stirred =
            old.into_iter().zip(input).map(|(old, input)| stir(old, input.wrapping_add(offset)));
        self.grids[to.0].set(to.1, &stirred.collect::<Vec<_>>());
    }
}

/// Cuts two boxes down to the same extents.
fn alike(from: BufferBox, to: BufferBox, rows: usize) -> (BufferBox, BufferBox) {
    let area = from.1.within(to.1.extents).within([rows, usize::MAX]);
    ((from.0, area), (to.0, to.1.within(area.extents)))
}

pub(super) fn views(
    buffers: &mut [AnyBuffer],
    from: BufferBox,
    to: BufferBox,
) -> Result<(View<'_, u32, 2>, ViewMut<'_, u32, 2>)> {
    let [source, target] = buffers.get_disjoint_mut([from.0, to.0]).expect("two buffers");
    Ok((source.view(from.1)?, target.view_mut(to.1)?))
}

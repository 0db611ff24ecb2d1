//! The steps that queue work.

use puna::{Result, View, ViewMut};
use puna_conformance::kit::pattern;

use super::memory::AnyBuffer;
use super::{BufferBox, Interpreter, SHALLOW_STAGING_BYTES};
use crate::model::{Area, Effect, History, MOST_BOXES};
use crate::program::{BoxPick, QueuePace};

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
        self.admit(lane, &[((index, area), Effect::Replaces)]);
        self.grids[index].set(area, &[value].repeat(area.count()));
        let outcome = self.lanes[lane].queue.fill(self.buffers[index].view_mut(area)?, value);
        self.submitted(lane, outcome, Some(index))
    }

    /// Fills single elements all over `area`.
    pub(super) fn speckle(
        &mut self,
        lane: usize,
        (index, area): BufferBox,
        seed: u32,
    ) -> anyhow::Result<()> {
        let values = pattern(area.count().min(MOST_BOXES + 6), seed);
        for (number, &value) in values.iter().enumerate() {
            let at = number * area.count() / values.len();
            let corner =
                [area.corner[0] + at / area.extents[1], area.corner[1] + at % area.extents[1]];
            self.fill(lane, (index, Area { corner, extents: [1, 1] }), value)?;
        }
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        lane: usize,
        (index, area): BufferBox,
        seed: u32,
    ) -> anyhow::Result<()> {
        let data = pattern(area.count(), seed);
        // A long slice goes in pieces, each with a box of its own. They count during this step, and still do after it.
        let is_cut = self.lanes[lane].pace == QueuePace::Shallow
            && size_of_val(&*data) > SHALLOW_STAGING_BYTES;
        let pieces = if is_cut { MOST_BOXES } else { 0 };
        self.grids[index].boxes += pieces;
        self.admit(lane, &[((index, area), Effect::Replaces)]);
        self.grids[index].boxes += pieces;
        self.grids[index].set(area, &data);
        let outcome = self.lanes[lane].queue.write(&data, self.buffers[index].view_mut(area)?);
        self.submitted(lane, outcome, Some(index))
    }

    pub(super) fn copy(&mut self, lane: usize, from: BoxPick, to: BoxPick) -> anyhow::Result<()> {
        let (from, to) = alike(self.place(from), self.place(to), usize::MAX);
        self.admit(lane, &[(from, Effect::Reads), (to, Effect::Replaces)]);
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

    /// Queues a host task that applies `stir` to two rows of host memory. Without two, it copies instead.
    pub(super) fn task(&mut self, lane: usize, from: BoxPick, to: BoxPick) -> anyhow::Result<()> {
        let Some((from, to)) =
            self.two_places(from, to, 1, |index| self.buffers[index].is_on_host())
        else {
            return self.copy(lane, from, to);
        };
        self.admit(lane, &[(from, Effect::Reads), (to, Effect::Updates)]);
        self.stir_model(from, to, 0);
        let operands = views(&mut self.buffers, from, to)?;
        let outcome = self.lanes[lane].queue.host_task(operands, |(input, output)| {
            output.iter_mut().zip(input).for_each(|(old, input)| *old = stir(*old, *input));
        });
        self.submitted(lane, outcome, Some(to.0))
    }

    pub(super) fn failing_task(&mut self, lane: usize) -> anyhow::Result<()> {
        self.follow(lane, History::fault(self.position));
        let fault = format!("fault {};", self.position);
        let outcome = self.lanes[lane].queue.try_host_task((), |()| Err(fault.into()));
        self.submitted(lane, outcome, None)
    }

    /// Equal boxes of at most `rows` rows, which are apart, in buffers that `suit`.
    fn two_places(
        &self,
        from: BoxPick,
        to: BoxPick,
        rows: usize,
        suit: impl Fn(usize) -> bool,
    ) -> Option<(BufferBox, BufferBox)> {
        let from = self.place_where(from, &suit)?;
        let first_choice = alike(from, self.place_where(to, &suit)?, rows);
        if first_choice.0.1.axis_apart_from(first_choice.1.1).is_some() {
            return Some(first_choice);
        }
        Some(alike(from, self.place_where(to, |index| index != from.0 && suit(index))?, rows))
    }

    /// The same, in buffers that a kernel on `queue` can use.
    pub(super) fn two_reachable_places(
        &self,
        queue: &puna::Queue,
        from: BoxPick,
        to: BoxPick,
        rows: usize,
    ) -> Option<(BufferBox, BufferBox)> {
        self.two_places(from, to, rows, |index| self.is_in_reach(queue, index))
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
    if from.0 == to.0 {
        return views_within(&mut buffers[from.0], from.1, to.1);
    }
    let [source, target] = buffers.get_disjoint_mut([from.0, to.0]).expect("two buffers");
    Ok((source.view(from.1)?, target.view_mut(to.1)?))
}

/// Splits `buffer` between two boxes that are apart.
fn views_within(
    buffer: &mut AnyBuffer,
    from: Area,
    to: Area,
) -> Result<(View<'_, u32, 2>, ViewMut<'_, u32, 2>)> {
    let axis = from.axis_apart_from(to).expect("the boxes are apart");
    let extents = [0, 1].map(|axis| from.corner[axis].max(to.corner[axis]) + to.extents[axis]);
    let cut = from.corner[axis].max(to.corner[axis]);
    let (before, after) = buffer.view_mut(Area { corner: [0, 0], extents })?.split_at(axis, cut)?;
    let (source, target) = if to.corner[axis] == cut { (before, after) } else { (after, before) };
    let in_its_side = |mut area: Area| {
        area.corner[axis] %= cut;
        area.ranges()
    };
    Ok((source.slice(in_its_side(from))?.into(), target.slice(in_its_side(to))?))
}

//! Uses of one buffer conflict where their boxes intersect, and nowhere else.

use std::array::from_fn;
use std::ops::Range;

use puna::prelude::*;
use puna::{Batch, BatchMut, ErrorKind, MemoryLocation, Result, View, ViewMut};

use crate::kit::{
    Gate, Outcome, Probe, SIZES, Subject, assert_filled, assert_same, enrol, expect_error,
    let_others_run, pattern,
};

enrol![
    ghost_faces_are_unpacked_while_the_interior_is_held,
    boxes_that_share_a_byte_take_turns,
    each_of_many_columns_goes_its_own_way,
    a_failure_covers_the_box_that_was_written,
    a_download_in_pieces_is_pending_until_the_last,
];
enrol![
    under each policy:
    the_host_and_the_next_owner_wait_for_every_box,
];

/// Whether queues can use separate boxes of such memory at once. OpenCL does not allow that for a `cl_mem`.
fn is_divisible(subject: &Subject, location: MemoryLocation) -> bool {
    location != MemoryLocation::Device || subject.device().capabilities().allows_concurrent_changes
}

/// Checks that `queue` has work which does not end by itself.
#[track_caller]
fn assert_held(queue: &Queue) -> Result<()> {
    let event = queue.record();
    let_others_run(queue.device())?;
    assert!(!event.is_complete(), "{queue:?} did not wait");
    Ok(())
}

#[puna::kernel]
fn add_neighbours<const D: usize>(i: Item<D>, u: Window<u32, D, 1>, mut sums: Out<u32, D>) {
    let mut sum = 0u32;
    for axis in 0..D {
        let mut offset = [0isize; D];
        offset[axis] = 1;
        sum = sum.wrapping_add(u.get(i, offset));
        offset[axis] = -1;
        sum = sum.wrapping_add(u.get(i, offset));
    }
    sums[i] = sum;
}

/// One step of a stencil, from and to grids with a layer of ghosts.
struct Step<'a, const D: usize> {
    old: ViewMut<'a, u32, D>,
    new: ViewMut<'a, u32, D>,
}

impl<const D: usize> Step<'_, D> {
    /// All but `margin` layers on every side.
    fn inset(&self, margin: usize) -> [Range<usize>; D] {
        self.old.extents().map(|extent| margin..extent - margin)
    }

    /// The layers at `depth` from each side, within `margin` along the other axes.
    fn faces(&self, depth: usize, margin: usize) -> Vec<[Range<usize>; D]> {
        let face = |side: usize| {
            let (axis, mut face) = (side / 2, self.inset(margin));
            let index = [depth, self.old.extents()[axis] - 1 - depth][side % 2];
            face[axis] = index..index + 1;
            face
        };
        (0..2 * D).map(face).collect()
    }

    fn compute(&mut self, queue: &Queue, cells: [Range<usize>; D]) -> Result<()> {
        let around = cells.clone().map(|range| range.start - 1..range.end + 1);
        let (old, new) = (self.old.view().slice(around)?, self.new.view_mut().slice(cells)?);
        queue.launch(new.extents(), add_neighbours((old, Border::Halo), new))
    }

    fn check(mut self, subject: &Subject) -> Outcome {
        let ([inner, outer], extents) = (subject.queues()?, self.old.extents());
        let values = pattern(self.old.len(), 1);
        let arrived = HostBuffer::from(values.clone()).into_shape(extents)?;
        let own = self.inset(1);
        inner.fill(&mut self.old, 0)?;
        inner.fill(&mut self.new, 0)?;
        inner.copy(arrived.slice(own.clone())?, self.old.view_mut().slice(own.clone())?)?;

        let gate = Gate::on(&inner)?;
        self.compute(&inner, self.inset(2))?;
        for ghosts in self.faces(0, 0) {
            outer.copy(arrived.slice(ghosts.clone())?, self.old.view_mut().slice(ghosts)?)?;
        }
        self.faces(1, 1).into_iter().try_for_each(|cells| self.compute(&outer, cells))?;
        match is_divisible(subject, self.old.location()) {
            true => outer.wait()?,
            false => assert_held(&outer)?,
        }
        let sums = Probe::pending(outer.download_async(self.new.view().slice(own.clone())?));
        gate.open();

        let strides = arrived.strides();
        let is_own = |at: &usize| {
            (0..D).all(|axis| own[axis].contains(&(at / strides[axis] % extents[axis])))
        };
        let sum = |at: usize| {
            let neighbours = strides.iter().flat_map(|step| [values[at - step], values[at + step]]);
            neighbours.fold(0, u32::wrapping_add)
        };
        assert_same(&sums.finish()?, &Vec::from_iter((0..values.len()).filter(is_own).map(sum)));
        Ok(())
    }
}

fn check_halo_exchange<const D: usize>(subject: &Subject) -> Outcome {
    let (queue, extents) = (subject.queue()?, from_fn::<_, D, _>(|axis| 6 + 3 * axis));
    let (mut old, mut new) = (queue.alloc(extents)?, queue.alloc_pitched(extents)?);
    Step { old: old.view_mut(), new: new.view_mut() }.check(subject)?;
    let (mut old, mut new) = (queue.alloc_mapped(extents)?, queue.alloc_mapped(extents)?);
    if queue.can_access(&old) {
        Step { old: old.view_mut(), new: new.view_mut() }.check(subject)?;
    }
    Ok(())
}

fn ghost_faces_are_unpacked_while_the_interior_is_held(subject: &Subject) -> Outcome {
    check_halo_exchange::<1>(subject)?;
    check_halo_exchange::<2>(subject)?;
    check_halo_exchange::<3>(subject)
}

fn boxes_that_share_a_byte_take_turns(subject: &Subject) -> Outcome {
    /// Queues setting every byte of some view of a cube of 4 × 4 × 4.
    type Paint = fn(&Queue, ViewMut<'_, u32, 3>, u8) -> Result<()>;
    let paints: [Paint; 10] = [
        |queue, cube, byte| queue.memset(cube, byte),
        |queue, cube, byte| queue.memset(cube.slice([1..3, 1..3, 1..3])?, byte),
        |queue, cube, byte| queue.memset(cube.slice((.., .., 0))?, byte),
        |queue, cube, byte| queue.memset(cube.index_axis(1, 3)?, byte),
        |queue, cube, byte| queue.memset(cube.split_at(2, 3)?.1, byte),
        |queue, cube, byte| queue.memset(cube.reshape(64)?.slice(23..25)?, byte),
        |queue, cube, byte| queue.memset(cube.reshape([8, 8])?.slice((.., 1))?, byte),
        |queue, cube, byte| queue.memset(cube.cast::<u8>()?.slice((.., 1..3, 3..5))?, byte),
        |queue, cube, byte| queue.memset(cube.cast::<[u32; 2]>()?.slice((3, ..3, 1))?, byte),
        |queue, cube, byte| {
            let (left, right) = cube.split_at(2, 2)?;
            let mut halves = BatchMut::new([4, 4, 2], [left, right])?;
            queue.memset(halves.slice_mut((.., ..2, 0, 1))?, byte)
        },
    ];
    let [held, free] = subject.queues()?;
    let mut cube = held.alloc::<u32, 3>([4; 3])?;
    let mut painted = |first: Paint, second: Paint, meanwhile: &dyn Fn() -> Result<()>| {
        held.fill(&mut cube, 0)?;
        let gate = Gate::on(&held)?;
        first(&held, cube.view_mut(), 1)?;
        second(&free, cube.view_mut(), 2)?;
        meanwhile()?;
        gate.open();
        free.download(cube.view().cast::<u8>()?)
    };
    let alone = paints.map(|paint| painted(paint, |_, _, _| Ok(()), &|| Ok(())));
    let alone = alone.into_iter().collect::<Result<Vec<_>>>()?;
    for (first, below) in paints.into_iter().zip(&alone) {
        for (second, above) in paints.into_iter().zip(&alone) {
            let both = || below.iter().zip(above).map(|(&below, &above)| (below, 2 * above));
            let overlaps = is_divisible(subject, MemoryLocation::Device)
                && both().all(|(below, above)| below == 0 || above == 0);
            // A wait for too much hangs here, and one for too little lets the first paint cover the second.
            let found = painted(first, second, &|| match overlaps {
                true => free.wait(),
                false => {
                    assert!(!free.is_idle(), "a box did not wait");
                    Ok(())
                }
            })?;
            assert_same(&found, &Vec::from_iter(both().map(|(below, above)| below.max(above))));
        }
    }
    Ok(())
}

fn each_of_many_columns_goes_its_own_way(subject: &Subject) -> Outcome {
    // Beyond 64 boxes, only the order is promised.
    for (columns, overlaps) in [(64, is_divisible(subject, MemoryLocation::Device)), (300, false)] {
        let [held, free, reader] = subject.queues()?;
        let mut table = free.alloc::<u32, 2>([columns, 5])?;
        free.fill(&mut table, 0)?;
        let gate = Gate::on(&held)?;
        for column in 0..columns {
            let queue = if column % 2 == 0 { &held } else { &free };
            queue.fill(table.slice_mut((column, ..))?, column as u32 + 1)?;
        }
        if overlaps {
            assert_filled(&reader.download(table.slice((1, ..))?)?, 2);
            free.wait()?;
        }
        let last_held = Probe::pending(reader.download_async(table.slice((columns - 2, 4))?));
        let across = Probe::pending(free.download_async(table.slice((.., 0))?));
        gate.open();
        assert_eq!(last_held.finish()?, [columns as u32 - 1]);
        assert_same(&across.finish()?, &Vec::from_iter(1..=columns as u32));
    }
    Ok(())
}

fn a_failure_covers_the_box_that_was_written(subject: &Subject) -> Outcome {
    let read = |view: View<'_, u32, 2>| subject.queue()?.download(view);
    let expect_failure = |result| expect_error(result, ErrorKind::TaskFailed, &["no beam"]);
    let [failing, healthy] = subject.queues()?;
    let mut grid = healthy.upload(&[1; 400])?.into_shape([100, 4])?;
    failing.try_host_task((), |()| Err("no beam".into()))?;
    failing.fill(grid.slice_mut((.., 1))?, 2)?;
    expect_error(failing.wait(), ErrorKind::TaskFailed, &[]);
    if is_divisible(subject, MemoryLocation::Device) {
        healthy.fill(grid.slice_mut((.., 2))?, 3)?;
        assert_eq!(read(grid.slice((0, 2..))?)?, [3, 1]);
    }
    expect_failure(read(grid.slice((7, ..2))?));

    // It outlasts boxes that come and go, and a write of its own box.
    for row in 0..100 {
        drop(read(grid.slice((row, 3))?));
    }
    expect_failure(read(grid.slice((99, 1))?));
    subject.queue()?.fill(grid.slice_mut((.., 1))?, 4)?;
    expect_failure(read(grid.view()));
    subject.queue()?.fill(&mut grid, 5)?;
    assert_filled(&read(grid.slice((.., 1))?)?, 5);
    Ok(())
}

/// A batch whose members are in different places is copied a member at a time.
fn a_download_in_pieces_is_pending_until_the_last(subject: &Subject) -> Outcome {
    let [held, reader] = subject.queues()?;
    let (first, mut second) = (reader.upload(&[1, 2])?, HostBuffer::heap(2)?);
    let gate = Gate::on(&held)?;
    held.fill(&mut second, 3)?;
    let download = reader.download_async(&Batch::new(2, [first.view(), second.view()])?);
    let_others_run(subject.device())?;
    let download = Probe::pending(download);
    gate.open();
    assert_eq!(download.finish()?, [1, 2, 3, 3]);
    Ok(())
}

fn the_host_and_the_next_owner_wait_for_every_box(subject: &Subject) -> Outcome {
    for len in SIZES {
        let [owner, held] = subject.queues()?;
        let (mut on_device, mut on_host) = (owner.alloc::<u32, 1>(len)?, owner.alloc_mapped(len)?);
        owner.fill(on_device.slice_mut(..7)?, 1)?;
        owner.copy(on_device.slice(..7)?, on_host.slice_mut(..7)?)?;
        let gate = Gate::on(&held)?;
        held.fill(on_device.slice_mut(7..)?, 1)?;
        held.copy(on_device.slice(7..)?, on_host.slice_mut(7..)?)?;
        drop(on_device);
        let mut next = owner.alloc::<u32, 1>(len)?;
        owner.fill(&mut next, 2)?;
        owner.wait()?;
        let seen = Probe::pending(on_host.read_async());
        gate.open();
        assert_filled(seen.finish()?, 1);
        assert_filled(&owner.download(&next)?, 2);
    }
    Ok(())
}

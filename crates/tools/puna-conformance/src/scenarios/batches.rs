//! Batches as the ends of copies and fills, and the views that they give.

use puna::{Batch, BatchMut, Buffer, ErrorKind, HostBuffer, Queue, Result};

use crate::kit::{Outcome, Subject, assert_filled, assert_same, enrol, expect_error, pattern};

enrol![copies_and_fills, members_in_different_places, members_must_agree];

/// Four patches of 2 × 3. Each element's digits are its coordinates.
fn patches(queue: &Queue) -> Result<Vec<Buffer<u32, 2>>> {
    let patch = |first: u32| {
        let mut patch = queue.alloc_pitched([2, 3])?;
        queue.write(&[0, 1, 2, 10, 11, 12].map(|cell| first + cell), &mut patch)?;
        Ok(patch)
    };
    [0, 100, 200, 300].into_iter().map(patch).collect()
}

fn copies_and_fills(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (mut some, mut others) = (patches(&queue)?, patches(&queue)?);
    let (mut batch, mut other) =
        (BatchMut::new([2, 3], &mut some)?, BatchMut::new([2, 3], others.iter_mut().rev())?);
    assert_eq!(batch.extents(), [4, 2, 3]);
    assert_same(&queue.download(batch.slice((1.., 1, 1..))?)?, &[111, 112, 211, 212, 311, 312]);
    assert_same(&queue.download(batch.view().index_axis(0, 2)?.slice((0, ..))?)?, &[200, 201, 202]);
    assert_same(&queue.download(batch.view().index_axis(1, 0)?.slice((2.., 2))?)?, &[202, 302]);

    // Each patch takes the last column of the one before, and then a row of its mirror image.
    queue.copy_within(&mut batch, (..3, .., 2), (1.., .., 0))?;
    assert_same(&queue.download(batch.slice((.., 1, 0))?)?, &[10, 12, 112, 212]);
    queue.copy(other.slice((.., 1, ..))?, batch.slice_mut((.., 0, ..))?)?;
    assert_same(&queue.download(batch.slice((.., 0, 1))?)?, &[311, 211, 111, 11]);

    let (numbers, mut whole) = (pattern(24, 1), queue.alloc([4, 2, 3])?);
    queue.write(&numbers, &mut other)?;
    queue.copy(&other, &mut whole)?;
    queue.copy(&whole, &mut batch)?;
    queue.fill(other.slice_mut((1..3, .., 1..))?, 0x0102_0304)?;
    queue.memset(other.slice_mut((..2, .., 0))?, 0)?;
    assert_same(&queue.download(&some[3])?, &numbers[18..]);
    assert_same(&queue.download(&others[2])?, &[0, 0x0102_0304, 0x0102_0304].repeat(2));
    assert_same(&queue.download(&others[0])?, &numbers[18..]);

    let mut empty = BatchMut::new([2, 3], &mut some[..0])?;
    queue.fill(&mut empty, 1)?;
    queue.copy(whole.slice((..0, .., ..))?, &mut empty)?;
    assert_eq!((empty.extents(), queue.download(&empty)?), ([0, 2, 3], vec![]));
    Ok(())
}

fn members_in_different_places(subject: &Subject) -> Outcome {
    let (queue, numbers) = (subject.queue()?, pattern(15, 1));
    let (mut here, mut there) = (queue.alloc(5)?, subject.second_device()?.alloc(5)?);
    let mut on_heap = HostBuffer::from(vec![0; 5]);
    let mut batch = BatchMut::new(5, [here.view_mut(), on_heap.view_mut(), there.view_mut()])?;
    queue.fill(&mut batch, 7)?;
    assert_filled(&queue.download(&batch)?, 7);
    queue.write(&numbers, &mut batch)?;
    queue.copy_within(&mut batch, (..2, ..), (1.., ..))?;
    assert_same(on_heap.read()?, &numbers[..5]);
    assert_same(&queue.download(&there)?, &numbers[5..10]);
    Ok(())
}

fn members_must_agree(subject: &Subject) -> Outcome {
    const INVALID: ErrorKind = ErrorKind::InvalidArgument;
    let queue = subject.queue()?;
    let (narrow, wide) = (queue.alloc::<u32, 2>([2, 3])?, queue.alloc([2, 4])?);
    let batch = |members: [_; 2]| Batch::<u32, 3>::new([2, 3], members);
    expect_error(batch([narrow.view(), wide.view()]), INVALID, &["member 1", "[2, 4]", "[2, 3]"]);
    expect_error(batch([narrow.view(), wide.slice((.., ..3))?]), INVALID, &["member 1", "strides"]);

    // The members are not one run of memory.
    let pair = batch([narrow.view(); 2])?;
    expect_error(Batch::<u32, 4>::new([2, 2, 3], [&pair]), INVALID, &["another batch"]);
    expect_error(pair.view().reshape(12), INVALID, &["gaps"]);
    expect_error(pair.slice((1..3, .., ..)), INVALID, &["dimension 0"]);
    let on_heap = HostBuffer::from(vec![1u8; 9]);
    let bytes = Batch::new(4, [on_heap.slice(..4)?, on_heap.slice(5..)?])?;
    expect_error(bytes.view().cast::<u32>(), INVALID, &["aligned"]);
    expect_error(queue.host_task(bytes.view(), |_| ()), INVALID, &[]);
    // SAFETY: the work does nothing.
    let native = unsafe { queue.enqueue_native(pair.view(), |_, _| Ok(())) };
    expect_error(native, INVALID, &["one at a time"]);
    Ok(())
}

//! Waits, failures and odd shapes on the CPU. They are small enough for Miri.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread::ThreadId;

use puna_core::*;

/// Holds `queue` until the result is dropped.
pub fn gate(queue: &Queue) -> Result<mpsc::Sender<()>> {
    let (opener, opened) = mpsc::channel();
    queue.host_task((), move |()| _ = opened.recv())?;
    Ok(opener)
}

fn queue() -> Result<Queue> {
    puna_host::device()?.queue()
}

#[test]
fn a_task_that_waits_for_itself_through_other_queues_gets_an_error() -> Result<()> {
    let (own, relay, last, unrelated) = (queue()?, queue()?, queue()?, queue()?);
    let (sender, outcomes) = mpsc::channel();
    // The relay is blocked on this first, so the cycle shows only while the task is waiting.
    let held = gate(&unrelated)?;
    relay.wait_event(&unrelated.record())?;
    let (inner, waited_for) = (own.clone(), last.clone());
    own.try_host_task((), move |()| {
        let (mut first, mut second) = (inner.alloc::<u8, 1>(1)?, inner.alloc(1)?);
        inner.fill(&mut first, 1)?;
        relay.copy(&first, &mut second)?;
        let download = waited_for.download_async(&second);
        drop(held);
        Ok(sender.send((waited_for.wait(), download))?)
    })?;
    own.wait()?;
    let (outcome, download) = outcomes.recv().unwrap();
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::WouldDeadlock);
    assert_eq!(pollster::block_on(download)?, [1]);
    last.wait()
}

#[test]
fn a_tasks_error_is_not_dropped_inside_the_submission_that_forgets_it() -> Result<()> {
    #[derive(Debug)]
    struct Telling(mpsc::Sender<ThreadId>);
    impl std::error::Error for Telling {}
    impl std::fmt::Display for Telling {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("telling")
        }
    }
    impl Drop for Telling {
        fn drop(&mut self) {
            _ = self.0.send(std::thread::current().id());
        }
    }

    let (failing, (sender, dropped_on)) = (queue()?, mpsc::channel());
    let mut buffer = HostBuffer::<u8>::heap(1)?;
    let blocking = failing.device().queue_with(QueueOptions::new().blocking(true))?;
    failing.try_host_task(&mut buffer, move |_| Err(Telling(sender).into()))?;
    assert!(failing.wait().is_err());
    drop(failing);
    blocking.fill(&mut buffer, 1)?;
    assert_ne!(dropped_on.recv().unwrap(), std::thread::current().id());
    Ok(())
}

#[test]
fn a_block_that_an_allocator_hands_out_again_carries_no_failure() -> Result<()> {
    #[derive(Debug)]
    struct Again(Device, Mutex<Option<Block>>);
    impl Allocator for Again {
        fn device(&self) -> &Device {
            &self.0
        }
        fn location(&self) -> MemoryLocation {
            MemoryLocation::Device
        }
        fn allocate(&self, _: &AllocRequest<'_>) -> Result<Block> {
            Ok(self.1.lock().unwrap().take().unwrap())
        }
    }

    let failing = queue()?;
    let mut spoiled = failing.alloc::<u8, 1>(2)?;
    failing.try_host_task((), |()| Err("spoiled".into()))?;
    failing.fill(&mut spoiled, 0)?;
    assert!(failing.wait().is_err());
    assert!(queue()?.download(&failing.upload(&[1u8, 2])?).is_err());

    let again = Again(failing.device().clone(), Mutex::new(Some(spoiled.into_block())));
    let healthy = failing.device().queue_with(QueueOptions::new().allocator(Arc::new(again)))?;
    assert_eq!(healthy.download(&healthy.upload(&[1u8, 2])?)?, [1, 2]);
    Ok(())
}

#[test]
fn a_vector_comes_back_with_the_length_of_its_buffer() -> Result<()> {
    let queue = queue()?;
    let shorter = Buffer::<u8>::from_block(queue.upload_vec(vec![1u8, 2, 3])?.into_block(), 2)?;
    assert_eq!(queue.download_vec(shorter)?, [1, 2]);
    let longer = HostBuffer::<()>::from_block(HostBuffer::from(vec![(); 2]).into_block(), 5)?;
    assert_eq!(longer.into_vec()?.len(), 5);
    Ok(())
}

#[test]
fn zero_sized_elements_rank_zero_and_huge_empty_extents_all_work() -> Result<()> {
    for queue in [queue()?, crate::fake::device(|_| Ok(())).queue()?] {
        let mut units = queue.alloc_pitched::<(), 2>([usize::MAX / 2, 2])?;
        queue.fill(&mut units, ())?;
        queue.copy_within(&mut units, [0..1, 0..2], [5..6, 0..2])?;
        assert_eq!(queue.download(&units)?.len(), usize::MAX - 1);
        assert_eq!(queue.download_vec(queue.upload_vec(vec![(); 3])?)?.len(), 3);
        assert!(units.view().cast::<u8>()?.is_empty());
        assert!(queue.alloc::<(), 2>([usize::MAX, 2]).is_err());

        let mut scalar = queue.alloc_pitched::<[u32; 3], 0>([])?;
        queue.write(&[[1, 2, 3]], &mut scalar)?;
        assert_eq!(queue.download(&scalar)?, [[1, 2, 3]]);
        assert!(scalar.view().split_at(0, 0).is_err() && scalar.view().cast::<u8>().is_err());

        let mut empty = queue.alloc_mapped::<u64, 3>([usize::MAX, 0, usize::MAX])?;
        queue.fill(empty.slice_mut([7.., 0.., usize::MAX..])?, 1)?;
        queue.host_task(&mut empty, |elements| assert!(elements.is_empty()))?;
        assert!(queue.download(&empty)?.is_empty() && empty.view().cast::<u8>().is_err());
    }
    Ok(())
}

#[test]
fn memory_outlives_its_buffers_until_their_work_has_ended() -> Result<()> {
    for queue in [queue()?, crate::fake::device(|_| Ok(())).queue()?] {
        let held = gate(&queue)?;
        let mut grid = queue.alloc_pitched::<u16, 2>([3, 4])?;
        queue.write(&(0..12).collect::<Vec<_>>(), &mut grid)?;
        queue.copy_within(&mut grid, [0..2, 0..3], [1..3, 1..4])?;
        queue.fill(grid.slice_mut([0..3, 0..1])?, 0x0102)?;
        let mut on_heap = HostBuffer::from(vec![0; 12]).into_shape([3, 4])?;
        queue.device().queue()?.copy(&grid, &mut on_heap)?;
        queue.host_task(on_heap.slice_mut([0..1, 1..3])?, |pair| pair.reverse())?;
        drop((queue.download_async(&grid), grid, held));
        assert_eq!(on_heap.into_vec()?, [258, 2, 1, 3, 258, 0, 1, 2, 258, 4, 5, 6]);
    }
    Ok(())
}

/// The retry after running out of memory relies on this.
#[test]
fn memory_whose_work_was_seen_to_end_is_freed_by_the_next_clean_up() -> Result<()> {
    let (queue, mut memory, alive) = (queue()?, vec![0u8], Arc::new(()));
    let (start, owner) = (memory.as_mut_ptr().cast(), (memory, alive.clone()));
    // SAFETY: the owner holds the vector, whose element stays where it is.
    let mut buffer = unsafe { Buffer::<u8>::from_raw_parts(queue.device(), start, 1, owner) }?;
    let held = gate(&queue)?;
    queue.fill(&mut buffer, 1)?;
    // This stops the thread that completes the fill just before it gets to the buffer.
    let (block, stop) = (buffer.into_block(), Arc::new(Barrier::new(2)));
    let stopped = stop.clone();
    block.marks().when_passed(move || _ = (stopped.wait(), stopped.wait()));
    drop((block, held));
    stop.wait();
    queue.wait()?;
    let cleaner = std::thread::spawn(move || {
        internal::run_deferred();
        Arc::strong_count(&alive)
    });
    std::thread::spawn(|| ()).join().unwrap();
    stop.wait();
    assert_eq!(cleaner.join().unwrap(), 1);
    Ok(())
}

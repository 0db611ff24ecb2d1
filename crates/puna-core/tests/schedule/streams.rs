//! Drivers that block or refuse at the worst moment.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};

use puna_core::internal::Binding;
use puna_core::{Device, Error, ErrorKind, HostBuffer, Result};

use crate::fake;
use crate::host::gate;

/// A device on which the first call named `blocking` meets the barrier twice: on entry, and to go on.
fn blocking_in(blocking: &'static str) -> (Device, Arc<Barrier>) {
    let (barrier, is_first) = (Arc::new(Barrier::new(2)), AtomicBool::new(true));
    let inside = barrier.clone();
    let device = fake::device(move |call| {
        if call == blocking && is_first.swap(false, SeqCst) {
            inside.wait();
            inside.wait();
        }
        Ok(())
    });
    (device, barrier)
}

#[test]
fn a_copy_that_blocks_in_the_driver_holds_up_nothing_that_came_before() -> Result<()> {
    let (device, copy) = blocking_in("copy");
    let (queue, other) = (device.queue()?, device.queue()?);
    let (mut shared, mut own) = (queue.alloc::<u32, 1>(2)?, queue.alloc::<u32, 1>(2)?);
    queue.fill(&mut shared, 7)?;
    let filled = queue.wait_async();
    queue.copy(&HostBuffer::from(vec![1, 2]), &mut own)?;
    copy.wait();
    assert_eq!(other.download(&shared)?, [7, 7]);
    pollster::block_on(filled)?;
    assert!(!queue.is_idle());
    copy.wait();
    assert_eq!(queue.download(&own)?, [1, 2]);
    Ok(())
}

#[test]
fn native_code_may_wait_for_somebody_who_waits_for_earlier_work() -> Result<()> {
    let queue = fake::device(|_| Ok(())).queue()?;
    let (held, (release, released)) = (gate(&queue)?, mpsc::channel::<()>());
    let mut buffer = queue.alloc::<u8, 1>(1)?;
    queue.fill(&mut buffer, 1)?;
    let earlier = queue.record();
    // SAFETY: it touches nothing.
    unsafe { queue.enqueue_native((), move |_, ()| Ok(_ = released.recv())) }?;
    let later = queue.record();
    drop(held);
    while !earlier.is_complete() {
        std::thread::yield_now();
    }
    drop(release);
    later.wait()
}

#[test]
fn an_abort_is_not_lost_when_a_later_fence_cannot_be_recorded() -> Result<()> {
    let (records, is_first_wait) = (AtomicUsize::new(0), AtomicBool::new(true));
    let watcher = Arc::new(Barrier::new(2));
    let inside = watcher.clone();
    let device = fake::device(move |call| match call {
        "record" if records.fetch_add(1, SeqCst) == 1 => Err(Error::new(ErrorKind::Driver, "no")),
        "wait" if is_first_wait.swap(false, SeqCst) => Ok(_ = (inside.wait(), inside.wait())),
        _ => Ok(()),
    });
    let queue = device.queue()?;
    let mut buffer = queue.alloc::<u8, 1>(1)?;
    fake::launch_abort(&queue, &[Binding::write(buffer.view_mut())])?;
    let aborted = queue.record();
    watcher.wait();
    queue.fill(&mut buffer, 1)?;
    let outcomes = [queue.wait(), aborted.wait()];
    watcher.wait();
    assert_eq!(outcomes.map(|outcome| outcome.unwrap_err().kind()), [ErrorKind::KernelAborted; 2]);
    Ok(())
}

#[test]
fn work_within_one_queue_costs_no_fence_until_somebody_waits() -> Result<()> {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = calls.clone();
    let device = fake::device(move |call| {
        log.lock().unwrap().push(call.to_owned());
        Ok(())
    });
    let queue = device.queue()?;
    let mut buffer = queue.alloc::<u8, 1>(1)?;
    for _ in 0..3 {
        queue.fill(&mut buffer, 1)?;
        // SAFETY: it touches nothing.
        unsafe { queue.enqueue_native(&buffer, |_, _| Ok(())) }?;
    }
    assert_eq!(*calls.lock().unwrap(), ["fill"; 3]);
    queue.wait()
}

#[test]
fn fills_are_aligned_within_a_buffer_whose_handle_is_not_its_address() -> Result<()> {
    let queue = fake::device(|_| Ok(())).queue()?;
    let value: [u8; 16] = std::array::from_fn(|index| index as u8);
    for skipped in [0, 8, 16, 3] {
        let mut bytes = queue.alloc::<u8, 1>(skipped + 48)?;
        queue.fill(bytes.slice_mut(skipped..)?.cast()?, value)?;
        assert_eq!(queue.download(bytes.slice(skipped..)?)?, value.repeat(3));
    }
    Ok(())
}

#[test]
fn a_failure_is_not_reported_again_by_the_device_that_helped_with_a_copy() -> Result<()> {
    let (owner, queue) = (fake::device(|_| Ok(())), fake::device(|_| Ok(())).queue()?);
    let (foreign, mut copy) = (owner.alloc::<u8, 1>(1)?, HostBuffer::heap(1)?);
    fake::launch_abort(&queue, &[])?;
    queue.copy(&foreign, &mut copy)?;
    while !queue.is_idle() {
        std::thread::yield_now();
    }
    owner.wait()?;
    assert_eq!(copy.read().unwrap_err().kind(), ErrorKind::KernelAborted);
    Ok(())
}

#[test]
fn a_guarded_kernel_is_held_for_another_queue_only_if_that_may_fail() -> Result<()> {
    for (may_fail, is_copied) in [(false, false), (false, true), (true, false), (true, true)] {
        // No fence passes until the gate opens, so the host cannot know how the first queue fared.
        let (gate, issued) = (Arc::new(std::sync::RwLock::new(())), Arc::new(AtomicUsize::new(0)));
        let (waits, counts) = (gate.clone(), issued.clone());
        let device = fake::device(move |call| {
            if call == "wait" {
                drop(waits.read());
            }
            counts.fetch_add(usize::from(call == "guarded"), SeqCst);
            Ok(())
        });
        let (first, second) = (device.queue()?, device.queue()?);
        let (mut result, mut copy) = (first.alloc::<u8, 1>(1)?, second.alloc::<u8, 1>(1)?);
        let closed = gate.write().unwrap();
        match may_fail {
            true => fake::launch_abort(&first, &[Binding::write(result.view_mut())])?,
            false => first.fill(&mut result, 1)?,
        }
        if is_copied {
            second.copy(&result, &mut copy)?;
        }
        fake::launch_guarded(
            &second,
            &[Binding::read(if is_copied { &copy } else { &result }.view())],
        )?;
        assert_eq!(issued.load(SeqCst), usize::from(!may_fail));
        drop(closed);
        assert_eq!(
            second.wait().err().map(|error| error.kind()),
            may_fail.then_some(ErrorKind::KernelAborted)
        );
        assert_eq!(issued.load(SeqCst), usize::from(!may_fail));
    }
    Ok(())
}

//! Queues over streams that other code made, and direct copies between devices.

use std::ptr::null_mut;
use std::sync::mpsc::{self, TryRecvError};

use puna::{Api, ErrorKind, Queue, QueueOptions};

use super::foreign::Foreign;
use crate::kit::{Gate, Outcome, SIZES, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    a_queue_borrows_a_stream_until_its_work_has_ended,
    a_stream_of_another_device_is_refused,
    copies_work_with_or_without_peer_access,
];

fn a_queue_borrows_a_stream_until_its_work_has_ended(subject: &Subject) -> Outcome {
    let (device, options) = (subject.device(), QueueOptions::new());
    if device.api() == Api::Host {
        // SAFETY: null is allowed.
        let refused = unsafe { Queue::from_raw_parts(device, null_mut(), options, ()) };
        expect_error(refused, ErrorKind::Unsupported, &["no streams"]);
        return Ok(());
    }
    let (stream, other, data) = (Foreign::of(device)?.stream(), subject.queue()?, pattern(99, 3));
    // The second round shows that the stream outlives the first queue.
    for _ in 0..2 {
        let (owner, released) = mpsc::channel::<()>();
        // SAFETY: the stream is dropped only after `owner`.
        let queue =
            unsafe { Queue::from_raw_parts(device, stream.handle, options.clone(), owner) }?;
        assert_eq!(queue.native_handle().as_ptr(), stream.handle);
        let (mut source, mut target) = (other.alloc(data.len())?, other.alloc(data.len())?);
        let gate = Gate::on(&other)?;
        other.write(&data, &mut source)?;
        queue.copy(&source, &mut target)?;
        drop(queue);
        puna_core::internal::run_deferred();
        assert_eq!(released.try_recv(), Err(TryRecvError::Empty), "the owner went before the copy");
        gate.open();
        assert_same(&other.download(&target)?, &data);
        assert!(released.recv().is_err());
        assert_ne!(device.queue()?.native_handle().as_ptr(), stream.handle, "puna kept the stream");
    }
    Ok(())
}

fn a_stream_of_another_device_is_refused(subject: &Subject) -> Outcome {
    let stream = Foreign::of(&subject.sibling()?)?.stream();
    // SAFETY: the stream is live, and is refused.
    let refused =
        unsafe { Queue::from_raw_parts(subject.device(), stream.handle, QueueOptions::new(), ()) };
    expect_error(refused, ErrorKind::InvalidArgument, &["not in the device's context"]);
    Ok(())
}

fn copies_work_with_or_without_peer_access(subject: &Subject) -> Outcome {
    let (device, other) = (subject.device(), subject.second_device()?);
    let is_direct = device.enable_peer_access(&other)?;
    assert_eq!(other.enable_peer_access(device)?, is_direct, "asking again changes nothing");
    assert!(!is_direct || device.api() == other.api());
    let (here, there) = (subject.queue()?, other.queue()?);
    for len in SIZES {
        let data = pattern(len, 7);
        let (mut near, mut far) = (here.alloc(len)?, there.alloc(len)?);
        there.copy(&here.upload(&data)?, &mut far)?;
        there.copy(&far, &mut near)?;
        assert_same(&here.download(&near)?, &data);
    }
    Ok(())
}

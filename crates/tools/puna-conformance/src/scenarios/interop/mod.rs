//! Working beside code that calls CUDA, HIP or OpenCL itself.

mod foreign;
mod modules;
mod streams;

use std::sync::mpsc::{self, TryRecvError};

use puna::{Api, Buffer, Error, ErrorKind, QueueOptions};

use crate::kit::{
    Gate, Outcome, SIZES, Subject, assert_filled, assert_same, enrol, expect_error, pattern,
};
use foreign::Foreign;

enrol![
    native_handles_are_the_apis_own,
    foreign_work_is_ordered_with_other_queues,
    a_failure_in_foreign_code_fails_what_depends_on_it,
    adopted_memory_is_freed_after_its_work,
    the_callers_current_context_is_left_as_found,
];

fn native_handles_are_the_apis_own(subject: &Subject) -> Outcome {
    let device = subject.device();
    subject.require(device.api() != Api::Host, "a driver")?;
    assert_eq!(Foreign::of(device)?.device_name(), device.name());

    let (queue, other, (sender, receiver)) = (subject.queue()?, subject.queue()?, mpsc::channel());
    // SAFETY: the code only looks at the handle.
    unsafe {
        queue.enqueue_native((), move |stream, ()| {
            let _ = sender.send(stream);
            Ok(())
        })?;
    }
    queue.wait()?;
    assert_eq!(receiver.try_recv(), Ok(queue.native_handle()));
    assert!(!queue.native_handle().as_ptr().is_null());
    assert_ne!(queue.native_handle(), other.native_handle());
    Ok(())
}

fn foreign_work_is_ordered_with_other_queues(subject: &Subject) -> Outcome {
    for len in SIZES {
        let (before, queue, after) = (subject.queue()?, subject.queue()?, subject.queue()?);
        let mut numbers = before.alloc::<u32, 1>(len)?;
        let gate = Gate::on(&before)?;
        before.fill(&mut numbers, 1)?;
        let foreign = Foreign::of(subject.device())?;
        // SAFETY: the one call fills the operand, on the stream.
        unsafe {
            queue.enqueue_native(numbers.slice_mut(3..len - 2)?, move |stream, inner| {
                foreign.fill(stream, inner, 2);
                Ok(())
            })?;
        }
        let mut copy = after.alloc_like(&numbers)?;
        after.copy(&numbers, &mut copy)?;
        drop(numbers);
        assert!(!after.is_idle());
        gate.open();
        assert_same(&after.download(&copy)?, &[&[1; 3][..], &vec![2; len - 5], &[1; 2]].concat());
    }
    Ok(())
}

fn a_failure_in_foreign_code_fails_what_depends_on_it(subject: &Subject) -> Outcome {
    for (kind, panics) in [(ErrorKind::Driver, false), (ErrorKind::TaskFailed, true)] {
        subject.require(!panics || cfg!(panic = "unwind"), "a build whose panics unwind")?;
        let queue = subject.queue()?;
        let mut numbers = queue.upload(&[1, 2, 3])?;
        let gate = Gate::on(&queue)?;
        // SAFETY: the code touches nothing.
        unsafe {
            queue.enqueue_native(&mut numbers, move |_, _| match panics {
                // Unlike `panic!`, this prints nothing.
                true => std::panic::resume_unwind(Box::new("the library gave up")),
                false => Err(Error::new(kind, "the library gave up")),
            })?;
        }
        gate.open();
        expect_error(subject.queue()?.download(&numbers), kind, &["the library gave up"]);
    }
    Ok(())
}

fn adopted_memory_is_freed_after_its_work(subject: &Subject) -> Outcome {
    for len in SIZES {
        let (queue, data) = (subject.queue()?, pattern(len, 5));
        let allocation = Foreign::of(subject.device())?.allocate(4 * len);
        let (handle, (alive, freed)) = (allocation.handle(), mpsc::channel::<()>());
        // SAFETY: the memory is this device's, holds `len` elements, and lives as long as its owner.
        let mut adopted = unsafe {
            Buffer::<u32>::from_raw_parts(subject.device(), handle, len, (allocation, alive))
        }?;
        queue.write(&data, &mut adopted)?;

        let mut copy = queue.alloc_like(&adopted)?;
        let gate = Gate::on(&queue)?;
        queue.copy(&adopted, &mut copy)?;
        drop(adopted);
        puna_core::internal::run_deferred();
        assert_eq!(freed.try_recv(), Err(TryRecvError::Empty), "the owner went before the copy");
        gate.open();
        assert!(freed.recv().is_err());
        assert_same(&queue.download(&copy)?, &data);
    }
    Ok(())
}

fn the_callers_current_context_is_left_as_found(subject: &Subject) -> Outcome {
    let device = subject.device();
    subject
        .require(matches!(device.api(), Api::Cuda | Api::Hip), "an API with a current context")?;
    let own = Foreign::of(device)?;
    let use_everything = || -> Outcome {
        let found = own.current();
        let check = || assert_eq!(own.current(), found);
        let queue = device.queue_with(QueueOptions::new().timing(true))?;
        let (start, mut numbers) = (queue.record(), queue.upload(&[1; 64])?);
        check();
        drop((device.alloc_mapped::<u8, 1>(8)?, device.alloc::<u8, 1>(8)?, device.free_bytes()?));
        check();
        modules::add(&queue, &modules::compile(device)?, &mut numbers, 2)?;
        check();
        let foreign = Foreign::of(device)?;
        // SAFETY: the code touches no memory.
        unsafe {
            queue.enqueue_native((), move |_, ()| {
                assert_eq!(
                    foreign.current(),
                    foreign.make_current(),
                    "foreign code runs in its queue's context"
                );
                Ok(())
            })?;
        }
        assert_filled(&queue.download(&numbers)?, 3);
        let end = queue.record();
        end.wait().and_then(|()| end.elapsed_since(&start))?;
        drop((queue, numbers, start, end));
        check();
        Ok(())
    };
    // A scenario's thread is new, so at first it has no CUDA context at all.
    use_everything()?;
    for other in puna::discover(device.api()).devices() {
        Foreign::of(other)?.make_current();
        use_everything()?;
    }
    Ok(())
}

//! Marks with many queues: what they cost, counted in uses looked at, and that skipping loses nothing.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::*;
use crate::hal::{Address, Backend, Capabilities, Engine};
use crate::interop::NativeDevice;
use crate::transfer::OneThread;
use crate::{Api, DeviceKind, Error, MemoryLocation, Properties, Result};

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn count_step() {
    STEPS.set(STEPS.get() + 1);
}

/// A device with no memory, whose timelines move only when a test moves them.
struct Idle;

// SAFETY: it hands out no memory.
unsafe impl Backend for Idle {
    fn engine(&self) -> Engine<'_> {
        Engine::Cpu(&OneThread)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::CPU
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::new(0, 0))
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(0)
    }

    fn allocate(&self, _: MemoryLocation, _: usize) -> Result<Address> {
        Err(Error::unsupported("it has no memory"))
    }

    unsafe fn free(&self, _: MemoryLocation, _: Address, _: usize) -> Result<()> {
        Ok(())
    }
}

/// That many timelines of one new device.
fn timelines(count: usize) -> Vec<Arc<Timeline>> {
    let properties = Properties::new("idle".to_owned(), DeviceKind::Cpu);
    let device = Device::register(Api::Host, 0, properties, Idle);
    (0..count).map(|_| Timeline::new(device.clone(), None, None)).collect()
}

/// The last operation that a new one has to wait for, on each timeline.
fn record(
    marks: &mut Marks,
    timeline: &Arc<Timeline>,
    number: u64,
    access: Access,
) -> BTreeMap<QueueId, u64> {
    let mut dependencies = Dependencies::new();
    marks.record(timeline, number, access, &mut dependencies);
    latest(dependencies.iter().map(|Dependency { after, .. }| (after.timeline.id(), after.number)))
}

fn latest(operations: impl Iterator<Item = (QueueId, u64)>) -> BTreeMap<QueueId, u64> {
    let mut sorted = Vec::from_iter(operations);
    sorted.sort();
    sorted.into_iter().collect()
}

#[test]
fn a_submission_looks_at_a_few_uses_however_many_queues_wait() {
    for access in [Access::Read, Access::Atomic] {
        for count in [2_000, 20_000] {
            let (mut marks, queues) = (Marks::default(), timelines(count + 1));
            let (writer, waiting) = (&queues[0], &queues[1..]);
            record(&mut marks, writer, 1, Access::Write);
            STEPS.set(0);
            for number in 1..=3 {
                for queue in waiting {
                    assert_eq!(
                        record(&mut marks, queue, number, access),
                        [(writer.id(), 1)].into()
                    );
                }
            }
            assert!(STEPS.get() <= 5 * 3 * count, "{} steps for {count} queues", STEPS.get());
            assert!(marks.uses.len() <= 2 * count + 1);
            let all = waiting.iter().map(|queue| (queue.id(), 3)).collect();
            assert_eq!(record(&mut marks, writer, 2, Access::Write), all);
        }
    }
}

#[test]
fn a_crowd_that_has_passed_is_forgotten() {
    let (mut marks, queues) = (Marks::default(), timelines(100));
    queues.iter().for_each(|queue| drop(record(&mut marks, queue, 1, Access::Read)));
    queues.iter().for_each(|queue| queue.completed.publish(1));
    (2..=101).for_each(|number| drop(record(&mut marks, &queues[0], number, Access::Read)));
    assert_eq!(Vec::from_iter(marks.queues()), [(queues[0].id(), 101)]);
}

#[test]
fn dependencies_are_those_that_a_list_of_every_use_gives() {
    let queues = [timelines(30), timelines(10)].concat();
    let (mut random, mut marks) = (fastrand::Rng::with_seed(1), Marks::default());
    let mut history = Vec::<(&Arc<Timeline>, u64, Access)>::new();
    let mut access = Access::Read;
    for number in 1..5_000 {
        let queue = &queues[random.usize(..queues.len())];
        // Long runs of one kind let crowds form.
        if access == Access::Write || random.u8(..40) == 0 {
            access = [Access::Read, Access::Atomic, Access::Write][random.usize(..3)];
        }
        match random.u8(..100) {
            0 => _ = marks.prune(),
            1..10 => queues[random.usize(..queues.len())].completed.publish(number - 1),
            _ => {}
        }
        let conflicts = history.iter().filter(|&&(other, earlier, kind)| {
            let commutes = kind == access
                && (kind == Access::Read
                    || kind == Access::Atomic && other.device() == queue.device());
            other.id() != queue.id() && !other.has_passed(earlier) && !commutes
        });
        let expected = latest(conflicts.map(|&(other, earlier, _)| (other.id(), earlier)));
        assert_eq!(record(&mut marks, queue, number, access), expected, "at {number}");
        if access == Access::Write {
            history.clear();
        }
        history.push((queue, number, access));
    }
}

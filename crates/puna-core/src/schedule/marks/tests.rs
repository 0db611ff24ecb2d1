//! Marks with many queues and boxes: what they cost, counted in uses looked at, and that skipping and merging lose
//! nothing.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::*;
use crate::hal::{Address, Backend, Capabilities, Engine};
use crate::interop::NativeDevice;
use crate::transfer::OneThread;
use crate::{Api, Device, DeviceKind, Error, MemoryLocation, Properties, Result};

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
    marks.record(Use { timeline, number, access }, None, &mut dependencies);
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
            assert!(marks.all().count() <= 2 * count + 1);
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

fn record_range(marks: &mut Marks, new: Use<'_>, range: Option<Range<usize>>) -> Dependencies {
    let mut dependencies = Dependencies::new();
    marks.record(new, range.map(ByteBox::solid).as_ref(), &mut dependencies);
    dependencies
}

#[test]
fn a_submission_looks_at_a_few_uses_however_many_queues_have_a_box_each() {
    for access in [Access::Read, Access::Write] {
        let (mut marks, queues) = (Marks::default(), timelines(5_000));
        STEPS.set(0);
        for (start, timeline) in queues.iter().enumerate() {
            record_range(&mut marks, Use { timeline, number: 1, access }, Some(start..start + 2));
        }
        assert!(STEPS.get() <= 10 * queues.len(), "{} steps", STEPS.get());
        assert_eq!(marks.zones.len(), MOST_ZONES);
    }
}

#[test]
fn zones_go_once_the_whole_is_written_or_they_are_over() {
    let (mut marks, timeline) = (Marks::default(), &timelines(1)[0]);
    let mut zones_after = |number, access, range| {
        record_range(&mut marks, Use { timeline, number, access }, range);
        marks.zones.len()
    };
    assert_eq!(zones_after(1, Access::Write, Some(0..1)), 1);
    assert_eq!(zones_after(2, Access::Write, None), 0);
    assert_eq!(zones_after(3, Access::Write, Some(0..1)), 1);
    assert_eq!(zones_after(4, Access::Read, None), 1);
    timeline.completed.publish(3);
    assert_eq!(zones_after(5, Access::Read, None), 0);
}

/// An operation of a random history.
struct Past {
    timeline: Arc<Timeline>,
    access: Access,
    range: Range<usize>,
    /// The last operation of each queue that it comes after, directly or not.
    after: BTreeMap<QueueId, u64>,
}

/// Checks each use of one of `boxes` random ranges against all uses before it, and returns the most zones that it saw.
fn check_history(seed: u64, boxes: usize) -> usize {
    let (random, mut queues) = (&mut fastrand::Rng::with_seed(seed), timelines(12));
    let starts = Vec::from_iter((0..boxes).map(|_| random.usize(..1000)));
    let ranges =
        Vec::from_iter(starts.into_iter().map(|at| at..at + random.usize(1..2000 / boxes)));
    let (mut marks, mut most_zones) = (Marks::default(), 0);
    // An operation's number is its position plus one. Failures before `cleared` have been overwritten.
    let (mut history, mut cleared) = (Vec::<Past>::new(), 0);
    for number in 1..=600 {
        let lane = random.usize(..queues.len());
        if queues[lane].has_failed(number) {
            queues[lane] = Timeline::new(queues[lane].device().clone(), None, None);
        }
        let timeline = &queues[lane];
        let partial = (random.u8(..) > 2).then(|| ranges[random.usize(..boxes)].clone());
        let access = [Access::Read, Access::Atomic, Access::Write, Access::Overwrite]
            [random.usize(..3 + usize::from(partial.is_none()))];
        let range = partial.clone().unwrap_or(0..usize::MAX);
        let conflicts = |past: &Past| {
            past.range.start.max(range.start) < past.range.end.min(range.end)
                && (past.access != access || access.is_exclusive())
        };

        let previous = history.iter().rfind(|past| past.timeline.id() == timeline.id());
        let mut after = previous.map(|past| past.after.clone()).unwrap_or_default();
        let mut has_failed = random.u8(..100) == 0;
        for Dependency { after: mark, uses } in
            record_range(&mut marks, Use { timeline, number, access }, partial)
        {
            let past = &history[mark.number as usize - 1];
            assert!(boxes > MOST_ZONES || conflicts(past), "{number} waits for no reason");
            for (&queue, &last) in &past.after {
                after.entry(queue).and_modify(|known| *known = last.max(*known)).or_insert(last);
            }
            has_failed |= mark.timeline.has_failed(uses);
        }
        after.insert(timeline.id(), number);
        cleared = if access == Access::Overwrite { number } else { cleared };
        for (past, earlier) in history.iter().zip(1..).filter(|(past, _)| conflicts(past)) {
            let is_ordered = after.get(&past.timeline.id()) >= Some(&earlier);
            assert!(
                is_ordered || past.timeline.has_passed(earlier),
                "{number} overtakes {earlier}"
            );
            let is_spoiled = past.access != Access::Read && past.timeline.has_failed(earlier);
            assert!(has_failed || !is_spoiled || earlier < cleared, "{number} loses {earlier}");
        }
        if has_failed {
            timeline.fail(number, Error::invalid("it failed"));
        }
        // An operation passes only after all that it comes after.
        if random.u8(..40) == 0 {
            for (past, earlier) in history.iter().zip(1..) {
                if after.get(&past.timeline.id()) >= Some(&earlier) {
                    past.timeline.completed.publish(earlier);
                }
            }
        }
        history.push(Past { timeline: timeline.clone(), access, range, after });
        most_zones = most_zones.max(marks.zones.len());
    }
    most_zones
}

#[test]
fn a_few_boxes_wait_for_exactly_the_uses_that_they_conflict_with() {
    (0..5).for_each(|seed| _ = check_history(seed, 30));
}

#[test]
fn merging_boxes_loses_no_dependency_and_no_failure() {
    (0..10).for_each(|seed| assert_eq!(check_history(seed, 200), MOST_ZONES));
}

//! What it costs in driver calls when queues share buffers.

use puna::prelude::*;

use super::*;

/// The most operations between two fences.
const FENCE_INTERVAL: usize = 64;
const ROUNDS: usize = 5 * FENCE_INTERVAL;

#[puna::kernel]
fn calibrate(
    i: Item,
    gains: Table<u32>,
    pedestals: In<u32>,
    seen: Atomic<u32>,
    mut energies: Out<u32>,
) {
    energies[i] += gains[0] + pedestals[i];
    seen.at(i, 0).fetch_add(1);
}

/// Words in the names of the calls that give a stream nothing: they select the device, or look after events.
const BOOKKEEPING: [&str; 8] = [
    "CtxPush",
    "CtxPop",
    "GetDevice",
    "SetDevice",
    "CaptureMode",
    "EventCreate",
    "EventQuery",
    "EventSynchronize",
];

/// The calls of `work`, but for bookkeeping: launches and the like, event records, and event waits.
///
/// The device stands still meanwhile, so no dependency is spared by having passed.
fn calls_of(platform: Platform, work: impl FnOnce() -> Result<()>) -> [usize; 3] {
    let _pause = platform.driver.pause();
    let calls = platform.driver.calls_during(|| work().unwrap());
    let count = |words: &[&str]| -> usize {
        let counts = calls.iter().filter(|(name, _)| words.iter().any(|word| name.contains(word)));
        counts.map(|(_, count)| *count as usize).sum()
    };
    let (events, waits) = (count(&["EventRecord"]), count(&["StreamWaitEvent"]));
    let all = calls.values().sum::<u64>() as usize;
    [all - count(&BOOKKEEPING) - events - waits, events, waits]
}

/// How many events make up a fence.
fn events_per_fence(platform: Platform) -> Result<usize> {
    let queue = platform.device(0).queue()?;
    let mut buffer = platform.device(0).alloc::<u32, 1>(1)?;
    queue.fill(&mut buffer, 0)?;
    let [_, events, _] = calls_of(platform, || {
        drop(queue.record());
        Ok(())
    });
    queue.wait().map(|()| events)
}

#[test]
fn a_launch_that_reads_shared_tables_is_one_call() {
    for_each_vendor(|platform| {
        let (device, fence) = (platform.device(0), events_per_fence(platform)?);
        let (loader, queues) = (device.queue()?, [device.queue()?, device.queue()?]);
        let (mut gains, seen) = (loader.upload(&[2])?, loader.upload(&[0])?);
        let pedestals = loader.alloc_mapped::<u32, 1>(4 + ROUNDS)?;
        let mut energies = [loader.upload(&[0; 4])?, loader.upload(&[0; 4])?];
        let mut run = |gains: &Buffer<u32>| {
            for round in 0..ROUNDS {
                for (queue, energies) in queues.iter().zip(&mut energies) {
                    let pedestals = pedestals.slice(round..round + 4)?;
                    queue.launch(4, calibrate(gains, pedestals, &seen, energies))?;
                }
            }
            Ok(())
        };
        run(&gains)?;
        device.wait()?;
        let periodic = 2 * ROUNDS / FENCE_INTERVAL;
        assert_eq!(calls_of(platform, || run(&gains)), [2 * ROUNDS, periodic * fence, 0]);
        device.wait()?;

        // New gains cost each queue one wait, and the first few readers a fence.
        let [calls, events, waits] =
            calls_of(platform, || loader.fill(&mut gains, 3).and_then(|()| run(&gains)));
        assert_eq!([calls, waits], [1 + 2 * ROUNDS, 2]);
        assert!(events <= (periodic + 9) * fence, "{events} events");
        assert_eq!(loader.download(&seen)?, [3 * 2 * 4 * ROUNDS as u32]);
        Ok(())
    });
}

#[test]
fn so_is_one_whose_table_lies_in_the_buffer_that_it_writes() {
    for_each_vendor(|platform| {
        let (device, fence) = (platform.device(0), events_per_fence(platform)?);
        let queues = [device.queue()?, device.queue()?];
        let (mut columns, seen) = (queues[0].upload(&[1; 12])?, queues[0].upload(&[0])?);
        let mut run = || {
            (0..2 * ROUNDS).try_for_each(|n| {
                let (table, outputs) = columns.view_mut().split_at(0, 4)?;
                let own = outputs.slice(n % 2 * 4..n % 2 * 4 + 4)?;
                queues[n % 2].launch(4, calibrate(table.view(), table.view(), &seen, own))
            })
        };
        // The uploads changed hands, which is remembered for a while after they are over.
        for _ in 0..2 {
            run().and_then(|()| device.wait())?;
        }
        let periodic = 2 * ROUNDS / FENCE_INTERVAL;
        assert_eq!(calls_of(platform, run), [2 * ROUNDS, periodic * fence, 0]);
        assert_eq!(queues[0].download(&columns)?[4..], [1 + 3 * 2 * ROUNDS as u32; 8]);
        Ok(())
    });
}

#[test]
fn queues_that_keep_to_their_own_halves_never_wait() {
    for_each_vendor(|platform| {
        let (device, fence) = (platform.device(0), events_per_fence(platform)?);
        let (queues, mut grid) = ([device.queue()?, device.queue()?], device.alloc([3, 2])?);
        let [_, events, waits] = calls_of(platform, || {
            (0..2 * ROUNDS)
                .try_for_each(|n| queues[n % 2].fill(grid.slice_mut((.., n % 2))?, n as u32))
        });
        assert_eq!([events, waits], [2 * ROUNDS / FENCE_INTERVAL * fence, 0]);
        let last = 2 * ROUNDS as u32 - 2;
        assert_eq!(queues[0].download(&grid)?, [last, last + 1].repeat(3));
        Ok(())
    });
}

/// A fence that is placed only when the other queue asks would stand behind later work too.
#[test]
fn a_buffer_that_changes_hands_has_a_fence_right_behind_each_use() {
    for_each_vendor(|platform| {
        let (device, fence) = (platform.device(0), events_per_fence(platform)?);
        let (producer, consumer) = (device.queue()?, device.queue()?);
        let (mut handed, mut copy) = (device.alloc::<u32, 1>(1)?, device.alloc(1)?);
        producer.fill(&mut handed, 0)?;
        consumer.copy(&handed, &mut copy)?;
        for round in 1..100 {
            assert_eq!(calls_of(platform, || producer.fill(&mut handed, round))[1], fence);
            assert_eq!(calls_of(platform, || consumer.copy(&handed, &mut copy))[1], fence);
        }
        assert_eq!(consumer.download(&copy)?, [99]);
        Ok(())
    });
}

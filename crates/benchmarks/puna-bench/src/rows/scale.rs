//! Whether an operation costs the same, and memory stays bounded, with ten times as much of something.

use anyhow::{Result, ensure};
use puna::prelude::*;

use super::alloc::{allocate_and_drop, caching_allocator, pages, queue_on};
use super::kernels::{self, SCALAR, count_up};
use crate::measure::{Bench, Measurement, device};

/// Each turn covers as many elements: one launch over the large arrays, or ten over the usual ones.
pub fn elements(bench: &Bench) -> Result<Measurement> {
    let (queue, usual) =
        (device("host")?.queue_with(QueueOptions::new().blocking(true))?, bench.size(1 << 25, 100));
    let prepare = |len: usize| -> Result<_> {
        let (mut ones, mut sums) = (queue.alloc::<f64, 1>(len)?, queue.alloc(len)?);
        queue.fill(&mut ones, 1.0)?;
        queue.fill(&mut sums, 0.0)?;
        Ok((ones, sums))
    };
    let (mut large, mut small) = (prepare(10 * usual)?, prepare(usual)?);
    let triad = |(ones, sums): &mut (Buffer<f64>, Buffer<f64>)| {
        queue.launch(ones.len(), kernels::triad(SCALAR, &*ones, &*ones, sums))
    };
    let measurement = bench.race(
        queue.device(),
        10 * usual,
        &mut [&mut || Ok(triad(&mut large)?), &mut || {
            Ok((0..10).try_for_each(|_| triad(&mut small))?)
        }],
    )?;
    ensure!(
        queue.download(large.1.slice(10 * usual - 1..)?)? == [1.0 + SCALAR],
        "the last element is wrong"
    );
    Ok(measurement)
}

pub fn buffers(bench: &Bench) -> Result<Measurement> {
    let (usual, count) = (bench.size(10_000, 10), bench.size(200_000, 100));
    let (crowded, calm) = (caching_allocator()?, caching_allocator()?);
    let (among_many, among_few) = (queue_on(&crowded)?, queue_on(&calm)?);
    let _live = [pages(&among_many, 10 * usual)?, pages(&among_few, usual)?];
    let measurement = bench.race(
        among_few.device(),
        count,
        &mut [&mut || allocate_and_drop(&among_many, count), &mut || {
            allocate_and_drop(&among_few, count)
        }],
    )?;
    let stats = crowded.stats();
    ensure!(stats.peak_reserved_bytes <= stats.requested_bytes + (4 << 20), "memory grew: {stats}");
    Ok(measurement)
}

/// A launch and a wait on each queue in turn.
pub fn queues(bench: &Bench) -> Result<Measurement> {
    let (device, usual, count) = (device("host")?, bench.size(100, 2), bench.size(100_000, 20));
    let lanes = |queues: usize| -> puna::Result<Vec<(Queue, Buffer<u32>)>> {
        (0..queues)
            .map(|_| device.queue().and_then(|queue| Ok((queue.clone(), queue.upload(&[0])?))))
            .collect()
    };
    let (mut many, mut few) = (lanes(10 * usual)?, lanes(usual)?);
    let take_turns = |lanes: &mut [(Queue, Buffer<u32>)]| -> Result<()> {
        for _ in 0..count / lanes.len() {
            for (queue, counter) in &mut *lanes {
                queue.launch(1, count_up(counter))?;
                queue.wait()?;
            }
        }
        Ok(())
    };
    let measurement = bench.race(
        &device,
        count,
        &mut [&mut || take_turns(&mut many), &mut || take_turns(&mut few)],
    )?;
    let total = |lanes: &[(Queue, Buffer<u32>)]| {
        lanes.iter().map(|(queue, counter)| Ok(queue.download(counter)?[0])).sum::<Result<u32>>()
    };
    ensure!(total(&many)? == total(&few)?, "a launch was lost");
    Ok(measurement)
}

/// Queues that each wait to read one table, and then run: 20,000 at once, against ten times 2,000.
pub fn waiting(bench: &Bench) -> Result<Measurement> {
    let (device, usual) = (device("host")?, bench.size(2_000, 10));
    let fan_out = |readers: usize| -> Result<()> {
        let (writer, (open, gate)) = (device.queue()?, std::sync::mpsc::channel::<()>());
        let (mut table, mut copies) = (writer.alloc::<u32, 1>(1)?, Vec::with_capacity(readers));
        writer.host_task((), move |()| _ = gate.recv())?;
        writer.fill(&mut table, 5)?;
        for _ in 0..readers {
            let queue = device.queue()?;
            let mut copy = queue.alloc(1)?;
            queue.copy(&table, &mut copy)?;
            copies.push(copy);
        }
        drop(open);
        device.wait()?;
        ensure!(writer.download(&copies[readers - 1])? == [5], "a reader did not wait");
        Ok(())
    };
    bench.race(
        &device,
        10 * usual,
        &mut [&mut || fan_out(10 * usual), &mut || (0..10).try_for_each(|_| fan_out(usual))],
    )
}

/// A million launches before one wait, against ten times 100,000.
pub fn operations(bench: &Bench) -> Result<Measurement> {
    let (queue, usual) = (device("host")?.queue()?, bench.size(100_000, 10));
    let (mut of_long, mut of_short) = (queue.upload(&[0u32])?, queue.upload(&[0u32])?);
    let drain = |counter: &mut Buffer<u32>, launches: usize| -> Result<()> {
        (0..launches).try_for_each(|_| queue.launch(1, count_up(&mut *counter)))?;
        Ok(queue.wait()?)
    };
    let before = resident_bytes();
    let measurement = bench.race(
        queue.device(),
        10 * usual,
        &mut [&mut || drain(&mut of_long, 10 * usual), &mut || {
            (0..10).try_for_each(|_| drain(&mut of_short, usual))
        }],
    )?;
    ensure!(queue.download(&of_long)? == queue.download(&of_short)?, "a launch was lost");
    let growth = resident_bytes().saturating_sub(before);
    ensure!(growth < 8 << 20, "the process grew by {growth} bytes");
    Ok(measurement)
}

fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
}

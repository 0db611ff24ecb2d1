//! The allocators and the pinned resource, on the CPU device.

use std::hint::black_box;
use std::sync::{Arc, mpsc};

use anyhow::{Result, ensure};
use puna::pinned::{PinnedVec, pinned_memory_resource};
use puna::{
    AllocatorOptions, AllocatorPolicy, Buffer, DeviceAllocator, MemoryLocation, Queue, QueueOptions,
};

use crate::measure::{Bench, Measurement, device};

const PAGE: usize = 4096;

pub fn caching_allocator() -> Result<Arc<DeviceAllocator>> {
    let options = AllocatorOptions::new().policy(AllocatorPolicy::Caching);
    Ok(DeviceAllocator::new(&device("host")?, MemoryLocation::Device, options)?)
}

pub fn queue_on(allocator: &Arc<DeviceAllocator>) -> Result<Queue> {
    Ok(device("host")?
        .queue_with(QueueOptions::new().allocator(allocator.clone()).depth(1 << 20))?)
}

pub fn pages(queue: &Queue, count: usize) -> Result<Vec<Buffer<u8>>> {
    Ok((0..count).map(|_| queue.alloc(PAGE)).collect::<puna::Result<_>>()?)
}

pub fn allocate_and_drop(queue: &Queue, count: usize) -> Result<()> {
    for _ in 0..count {
        drop(black_box(queue.alloc::<u8, 1>(black_box(PAGE))?));
    }
    Ok(())
}

struct CBlock(*mut libc::c_void);

impl CBlock {
    fn aligned() -> Result<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: the pointer is to a local, and the alignment is a power of two.
        let status = unsafe { libc::posix_memalign(&mut start, 64, black_box(PAGE)) };
        ensure!(status == 0, "posix_memalign failed");
        Ok(Self(start))
    }
}

impl Drop for CBlock {
    fn drop(&mut self) {
        // SAFETY: it came from the C allocator, and is freed once.
        unsafe { libc::free(self.0) }
    }
}

pub fn hit(bench: &Bench) -> Result<Measurement> {
    let (live, count) = (bench.size(10_000, 100), bench.size(200_000, 100));
    let allocator = caching_allocator()?;
    let queue = queue_on(&allocator)?;
    let _ours = pages(&queue, live)?;
    let _theirs = (0..live).map(|_| CBlock::aligned()).collect::<Result<Vec<_>>>()?;
    let misses = allocator.stats().misses;
    let measurement = bench.race(
        queue.device(),
        count,
        &mut [&mut || allocate_and_drop(&queue, count), &mut || {
            (0..count).try_for_each(|_| CBlock::aligned().map(|block| drop(black_box(block))))
        }],
    )?;
    ensure!(allocator.stats().misses <= misses + 1, "the cache was missed");
    Ok(measurement)
}

pub fn threads(bench: &Bench) -> Result<Measurement> {
    let (live, count) = (bench.size(10_000, 100), bench.size(1_000_000, 100));
    let allocator = caching_allocator()?;
    let queues = [queue_on(&allocator)?, queue_on(&allocator)?];
    let _live = [pages(&queues[0], live / 2)?, pages(&queues[1], live / 2)?];
    let on_threads = |queues: &[Queue]| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = queues
                .iter()
                .map(|queue| scope.spawn(|| allocate_and_drop(queue, count)))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("allocating does not panic"))
        })
    };
    bench.race(
        queues[0].device(),
        count,
        &mut [&mut || on_threads(&queues), &mut || on_threads(&queues[..1])],
    )
}

pub fn busy(bench: &Bench) -> Result<Measurement> {
    let (pending, count) = (bench.size(10_000, 100), bench.size(200_000, 100));
    let (crowded, calm) = (caching_allocator()?, caching_allocator()?);
    let (gated, beside_it, alone) = (queue_on(&crowded)?, queue_on(&crowded)?, queue_on(&calm)?);
    let (_gate, opened) = mpsc::channel::<()>();
    gated.host_task((), move |()| _ = opened.recv())?;
    for mut page in pages(&gated, pending)? {
        gated.fill(&mut page, 1)?;
    }
    let _live = [pages(&beside_it, pending)?, pages(&alone, pending)?];
    let measurement = bench.race(
        gated.device(),
        count,
        &mut [&mut || allocate_and_drop(&beside_it, count), &mut || {
            allocate_and_drop(&alone, count)
        }],
    )?;
    ensure!(
        !gated.is_idle() && crowded.stats().cached_bytes >= pending * PAGE,
        "nothing was pending"
    );
    Ok(measurement)
}

pub fn large(bench: &Bench) -> Result<Measurement> {
    let (bytes, count) = (bench.size(64 << 20, 1 << 20), bench.size(4, 1));
    let queue = queue_on(&caching_allocator()?)?;
    let with_puna = || -> Result<()> {
        let mut buffer = queue.alloc::<u8, 2>([bytes / PAGE, PAGE])?;
        queue.fill(buffer.slice_mut([0..bytes / PAGE, 0..1])?, 1)?;
        Ok(queue.wait()?)
    };
    let with_malloc = || -> Result<()> {
        // SAFETY: `malloc` takes any size.
        let block = CBlock(unsafe { libc::malloc(bytes) });
        ensure!(!block.0.is_null(), "malloc failed");
        // SAFETY: each offset is within the block.
        (0..bytes)
            .step_by(PAGE)
            .for_each(|offset| unsafe { block.0.cast::<u8>().add(offset).write_volatile(1) });
        Ok(())
    };
    bench.race(
        queue.device(),
        count,
        &mut [&mut || (0..count).try_for_each(|_| with_puna()), &mut || {
            (0..count).try_for_each(|_| with_malloc())
        }],
    )
}

/// The median of several seeds, since one run's peak is largely luck.
pub fn waste(bench: &Bench, live: usize) -> Result<Measurement> {
    let (replacements, largest) = (bench.size(100_000, 200), bench.size(64 << 20, 1 << 20) as f64);
    let peaks = |seed: u64| -> Result<(f64, f64)> {
        let (allocator, mut random) = (caching_allocator()?, fastrand::Rng::with_seed(seed));
        let queue = queue_on(&allocator)?;
        let mut blocks: Vec<Option<Buffer<u8>>> = (0..live).map(|_| None).collect();
        for step in 0..live + replacements {
            let slot = &mut blocks[if step < live { step } else { random.usize(..live) }];
            *slot = None;
            *slot = Some(queue.alloc((256.0 * (largest / 256.0).powf(random.f64())) as usize)?);
        }
        let stats = allocator.stats();
        Ok((stats.peak_reserved_bytes as f64, stats.peak_requested_bytes as f64))
    };
    let mut runs = (1..=bench.size(9, 1) as u64).map(peaks).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let (puna, baseline) = runs[runs.len() / 2];
    Ok(Measurement {
        device: device("host")?,
        unit: "B",
        puna,
        baseline,
        ratio: puna / baseline,
        rayon_ratio: None,
        copy_ratio: None,
    })
}

pub fn pinned_vec(bench: &Bench) -> Result<Measurement> {
    let (device, count) = (device("host")?, bench.size(500_000, 100));
    let resource = pinned_memory_resource(&device);
    bench.race(
        &device,
        count,
        &mut [
            &mut || {
                for _ in 0..count {
                    drop(black_box(PinnedVec::<u8>::with_capacity_in(black_box(PAGE), resource)?));
                }
                Ok(())
            },
            &mut || {
                (0..count).for_each(|_| drop(black_box(Vec::<u8>::with_capacity(black_box(PAGE)))));
                Ok(())
            },
        ],
    )
}

//! The CUDA back end, against hand-written CUDA C and direct driver calls.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use puna::cuda::check;
use puna::interop::{Function, Module};
use puna::prelude::*;
use puna::{AllocatorOptions, AllocatorPolicy, DeviceAllocator, MemoryLocation, Pod};

use super::kernels::{self, SCALAR};
use crate::baseline::cuda::RawCuda;
use crate::measure::{Bench, Measurement, Skip, device, median, verify};

const THREADS: usize = 256;
/// Launches in each turn, so that the wait at the end is a small part of it.
pub const REPEATS: usize = 10;

const ADD: &str = r#"
extern "C" __global__ void add(const float *a, const float *b, float *sum) {
    sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}"#;

pub fn by_hand(queue: &Queue, name: &str) -> Result<Function> {
    Ok(Module::compile(queue.device(), include_str!("../../c/kernels.cu"))?.function(name)?)
}

fn ramp(queue: &Queue, len: usize) -> Result<Buffer<f64>> {
    let mut buffer = queue.alloc(len)?;
    queue.launch(len, kernels::fill_ramp(&mut buffer))?;
    Ok(buffer)
}

pub fn repeated(queue: &Queue, mut launch: impl FnMut() -> puna::Result<()>) -> Result<()> {
    (0..REPEATS).try_for_each(|_| launch())?;
    Ok(queue.wait()?)
}

fn verify_buffers<T: Pod + Into<f64>, const D: usize>(
    queue: &Queue,
    ours: &Buffer<T, D>,
    theirs: &Buffer<T, D>,
    tolerance: f64,
) -> Result<()> {
    verify(&queue.download(ours)?, &queue.download(theirs)?, tolerance)
}

pub fn triad(bench: &Bench) -> Result<Measurement> {
    let (queue, len) = (device("cuda")?.queue()?, bench.size(1 << 28, 1 << 12));
    let (b, c, function) = (ramp(&queue, len)?, ramp(&queue, len)?, by_hand(&queue, "triad")?);
    let (mut ours, mut theirs) = (queue.alloc_like(&b)?, queue.alloc_like(&b)?);
    let measurement = bench.race(
        queue.device(),
        REPEATS,
        &mut [
            &mut || {
                repeated(&queue, || queue.launch(len, kernels::triad(SCALAR, &b, &c, &mut ours)))
            },
            &mut || {
                repeated(&queue, || {
                    let call = function.call([len / 2 / THREADS, 1, 1], [THREADS, 1, 1]);
                    // SAFETY: each thread takes two elements.
                    unsafe {
                        queue.launch_native(call.value(SCALAR).read(&b).read(&c).write(&mut theirs))
                    }
                })
            },
        ],
    )?;
    verify_buffers(&queue, &ours, &theirs, 1e-15)?;
    Ok(measurement)
}

pub fn dot(bench: &Bench) -> Result<Measurement> {
    let (queue, len) = (device("cuda")?.queue()?, bench.size(1 << 28, 1 << 12));
    let (a, b, function) = (ramp(&queue, len)?, ramp(&queue, len)?, by_hand(&queue, "dot")?);
    let (mut ours, mut theirs) = (queue.alloc::<f64, 1>(1)?, queue.alloc::<f64, 1>(1)?);
    let blocks = queue.device().properties().multiprocessors * 8;
    let measurement = bench.race(
        queue.device(),
        REPEATS,
        &mut [
            &mut || {
                repeated(&queue, || {
                    queue.fill(&mut ours, 0.0)?;
                    queue.launch(len, kernels::dot(&a, &b, &mut ours))
                })
            },
            &mut || {
                repeated(&queue, || {
                    queue.fill(&mut theirs, 0.0)?;
                    let call =
                        function.call([blocks, 1, 1], [THREADS, 1, 1]).value((len / 2) as u32);
                    // SAFETY: the kernel strides over this many pairs.
                    unsafe { queue.launch_native(call.read(&a).read(&b).write(&mut theirs)) }
                })
            },
        ],
    )?;
    verify_buffers(&queue, &ours, &theirs, 1e-10)?;
    Ok(measurement)
}

pub fn stencil(bench: &Bench) -> Result<Measurement> {
    let (queue, side) = (device("cuda")?.queue()?, bench.size(16384, 64));
    let cells: Vec<f32> = (0..side * side).map(|index| kernels::ramp(index) as f32).collect();
    let (input, function) =
        (queue.upload(&cells)?.into_shape([side, side])?, by_hand(&queue, "stencil")?);
    let (mut ours, mut theirs) = (queue.alloc_like(&input)?, queue.alloc_like(&input)?);
    let measurement = bench.race(
        queue.device(),
        REPEATS,
        &mut [
            &mut || {
                repeated(&queue, || {
                    queue.launch([side, side], kernels::stencil((&input, Border::Clamp), &mut ours))
                })
            },
            &mut || {
                repeated(&queue, || {
                    let call =
                        function.call([side / 64, side / 4, 1], [64, 4, 1]).value(side as u32);
                    // SAFETY: there is a thread for each cell.
                    unsafe { queue.launch_native(call.read(&input).write(&mut theirs)) }
                })
            },
        ],
    )?;
    verify_buffers(&queue, &ours, &theirs, 1e-6)?;
    Ok(measurement)
}

/// Memory from the driver's pool, for a baseline, which is freed with the stream's last work.
struct Pooled<'c>(&'c RawCuda, u64);

impl<'c> Pooled<'c> {
    fn new(raw: &'c RawCuda, bytes: usize) -> Result<Self> {
        let mut pointer = 0;
        // SAFETY: the stream is live, and the pointer is to a local.
        check(unsafe { (raw.calls.allocate)(&mut pointer, bytes, raw.stream) })?;
        Ok(Self(raw, pointer))
    }
}

impl Drop for Pooled<'_> {
    fn drop(&mut self) {
        // SAFETY: only this stream used the memory.
        unsafe { (self.0.calls.free)(self.1, self.0.stream) };
    }
}

fn raw_with_pool(device: &Device) -> Result<RawCuda> {
    if !device.properties().supports_pools {
        return Err(Skip(format!("the baseline needs a memory pool, and {device} has none")).into());
    }
    let raw = RawCuda::new(device)?;
    raw.keep_pooled_memory()?;
    Ok(raw)
}

pub fn launch(bench: &Bench) -> Result<Measurement> {
    let (queue, count) = (device("cuda")?.queue()?, bench.size(10_000, 10));
    let (a, b, mut sum) =
        (queue.upload(&[1.0f32; 32])?, queue.upload(&[2.0f32; 32])?, queue.alloc(32)?);
    let mut raw = raw_with_pool(queue.device())?;
    let function = raw.compile(ADD, c"add")?;
    let theirs = [Pooled::new(&raw, 128)?, Pooled::new(&raw, 128)?, Pooled::new(&raw, 128)?];
    let mut arguments =
        theirs.each_ref().map(|memory| (&raw const memory.1).cast_mut().cast::<c_void>());
    let measurement = bench.race(
        queue.device(),
        count,
        &mut [
            &mut || {
                (0..count).try_for_each(|_| queue.launch(32, kernels::add(&a, &b, &mut sum)))?;
                Ok(queue.wait()?)
            },
            &mut || {
                for _ in 0..count {
                    // SAFETY: the arguments point to three pointers to 32 floats, one for each thread.
                    check(unsafe {
                        (raw.calls.launch)(
                            function,
                            1,
                            1,
                            1,
                            32,
                            1,
                            1,
                            0,
                            raw.stream,
                            arguments.as_mut_ptr(),
                            null_mut(),
                        )
                    })?;
                }
                raw.wait()
            },
        ],
    )?;
    verify(&queue.download(&sum)?, &[3.0; 32], 0.0)?;
    Ok(measurement)
}

pub fn alloc(bench: &Bench) -> Result<Measurement> {
    let (device, count, bytes) = (device("cuda")?, bench.size(100_000, 10), 1 << 20);
    let caching = AllocatorOptions::new().policy(AllocatorPolicy::Caching);
    let allocator = DeviceAllocator::new(&device, MemoryLocation::Device, caching)?;
    let (queue, raw) = (
        device.queue_with(QueueOptions::new().allocator(allocator.clone()))?,
        raw_with_pool(&device)?,
    );
    let measurement = bench.race(
        &device,
        count,
        &mut [
            &mut || Ok((0..count).try_for_each(|_| queue.alloc::<u8, 1>(bytes).map(drop))?),
            &mut || {
                (0..count).try_for_each(|_| Pooled::new(&raw, bytes).map(drop))?;
                raw.wait()
            },
        ],
    )?;
    ensure!(allocator.stats().misses == 1, "the cache was missed");
    Ok(measurement)
}

pub fn upload(bench: &Bench) -> Result<Measurement> {
    let (queue, bytes) = (device("cuda")?.queue()?, bench.size(256 << 20, 1 << 16));
    let (mut pinned, mut ours) = (queue.alloc_mapped::<u8, 1>(bytes)?, queue.alloc(bytes)?);
    pinned.write()?.iter_mut().enumerate().for_each(|(index, byte)| *byte = (index % 251) as u8);
    let raw = raw_with_pool(queue.device())?;
    let theirs = Pooled::new(&raw, bytes)?;
    let measurement = bench.race(
        queue.device(),
        1,
        &mut [
            &mut || {
                queue.copy(&pinned, &mut ours)?;
                Ok(queue.wait()?)
            },
            &mut || {
                // SAFETY: both ends hold this many bytes, and outlive the wait.
                check(unsafe {
                    (raw.calls.upload)(theirs.1, pinned.read()?.as_ptr().cast(), bytes, raw.stream)
                })?;
                raw.wait()
            },
        ],
    )?;
    ensure!(queue.download(&ours)? == pinned.read()?, "the upload differs");
    Ok(measurement)
}

/// The buffers of one batch in flight.
struct Slot {
    input: HostBuffer<f32>,
    before: Buffer<f32>,
    after: Buffer<f32>,
    output: HostBuffer<f32>,
}

pub fn overlap(bench: &Bench) -> Result<Measurement> {
    let (device, len, batches) = (device("cuda")?, bench.size(4 << 20, 256), bench.size(64, 8));
    let (queues, rounds) =
        ([device.queue()?, device.queue()?, device.queue()?], bench.size(1000, 3) as u32);
    let slot = |_| -> puna::Result<Slot> {
        let (mut input, output) = (device.alloc_mapped(len)?, device.alloc_mapped(len)?);
        input.write()?.fill(1.0);
        Ok(Slot { input, output, before: device.alloc(len)?, after: device.alloc(len)? })
    };
    let slots = std::cell::RefCell::new((0..4).map(slot).collect::<puna::Result<Vec<_>>>()?);
    let run = |[uploads, computes, downloads]: [bool; 3]| -> Result<()> {
        let slots = &mut *slots.borrow_mut();
        for batch in 0..batches {
            let Slot { input, before, after, output } = &mut slots[batch % 4];
            if uploads {
                queues[0].copy(&*input, &mut *before)?;
            }
            if computes {
                queues[1].launch(len, kernels::add_repeatedly(rounds, &*before, &mut *after))?;
            }
            if downloads {
                queues[2].copy(&*after, output)?;
            }
        }
        Ok(queues.iter().try_for_each(Queue::wait)?)
    };
    let times = bench.time(&mut [
        &mut || run([true; 3]),
        &mut || run([true, false, false]),
        &mut || run([false, true, false]),
        &mut || run([false, false, true]),
    ])?;
    for slot in &*slots.borrow() {
        verify(slot.output.read()?, &vec![rounds as f32; len], 0.0)?;
    }
    let slowest = |round: usize| times[1..].iter().map(|stage| stage[round]).fold(0.0, f64::max);
    let of_rounds = |figure: &dyn Fn(usize) -> f64| median((0..times[0].len()).map(figure));
    Ok(Measurement {
        device,
        unit: "s",
        puna: of_rounds(&|round| times[0][round]),
        baseline: of_rounds(&slowest),
        ratio: of_rounds(&|round| times[0][round] / slowest(round)),
        rayon_ratio: None,
        copy_ratio: None,
    })
}

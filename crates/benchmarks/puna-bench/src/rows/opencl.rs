//! The OpenCL back end, against `opencl3` used by hand on the same device.

use std::ptr::null_mut;

use anyhow::{Result, anyhow};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use puna::Device;
use puna::prelude::*;

use super::kernels::{self, SCALAR, ramp};
use crate::measure::{Bench, Measurement, Skip, device, verify};

const EMPTY: &str = "kernel void empty(void) {}";
const TRIAD: &str = "
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void triad(double scalar, global const double *restrict b, global const double *restrict c,
                  global double *restrict a) {
    const size_t i = get_global_id(0);
    a[i] = b[i] + scalar * c[i];
}";

struct ByHand {
    kernel: Kernel,
    queue: CommandQueue,
    context: Context,
}

impl ByHand {
    fn new(device: &Device, source: &str, name: &str) -> Result<Self> {
        let id = std::ptr::with_exposed_provenance_mut(device.native_handle()?.device());
        let context = Context::from_device(&opencl3::device::Device::new(id))?;
        let program = Program::create_and_build_from_source(&context, source, "")
            .map_err(|log| anyhow!(log))?;
        let (kernel, queue) =
            (Kernel::create(&program, name)?, CommandQueue::create_default(&context, 0)?);
        Ok(Self { kernel, queue, context })
    }

    fn upload(&self, data: &[f64]) -> Result<Buffer<f64>> {
        let (flags, start) =
            (CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads the slice, during this call.
        Ok(unsafe { Buffer::create(&self.context, flags, data.len(), start)? })
    }

    /// # Safety
    ///
    /// The kernel's arguments are set, and hold `items` elements.
    unsafe fn launch(&self, items: usize) -> Result<()> {
        // SAFETY: the caller's promise. With no local size the driver chooses one.
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                self.kernel.get(),
                1,
                null_mut(),
                &items,
                null_mut(),
                &[],
            )?
        };
        Ok(())
    }
}

pub fn triad(bench: &Bench) -> Result<Measurement> {
    let (device, len) = (device("opencl")?, bench.size(1 << 25, 1 << 10));
    if !device.properties().supports_f64 {
        return Err(Skip(format!("{device} has no f64")).into());
    }
    let (queue, by_hand) = (device.queue()?, ByHand::new(&device, TRIAD, "triad")?);
    let mut host: Vec<f64> = (0..len).map(ramp).collect();
    let (b, c, mut a) = (queue.upload(&host)?, queue.upload(&host)?, queue.upload(&host)?);
    let theirs = [by_hand.upload(&host)?, by_hand.upload(&host)?, by_hand.upload(&host)?];
    // SAFETY: these are the kernel's parameters, in order.
    unsafe {
        by_hand.kernel.set_arg(0, &SCALAR)?;
        (1..)
            .zip(&theirs)
            .try_for_each(|(index, buffer)| by_hand.kernel.set_arg(index, &buffer.get()))?;
    }
    let measurement = bench.race(
        &device,
        1,
        &mut [
            &mut || {
                queue.launch(len, kernels::triad(SCALAR, &b, &c, &mut a))?;
                Ok(queue.wait()?)
            },
            &mut || {
                // SAFETY: each buffer has `len` elements.
                unsafe { by_hand.launch(len)? };
                Ok(by_hand.queue.finish()?)
            },
        ],
    )?;
    // SAFETY: the read is blocking, and the slice is as long as the buffer.
    unsafe { by_hand.queue.enqueue_read_buffer(&theirs[2], CL_BLOCKING, 0, &mut host, &[])? };
    verify(&queue.download(&a)?, &host, 1e-15)?;
    Ok(measurement)
}

pub fn launch(bench: &Bench) -> Result<Measurement> {
    let (device, count) = (device("opencl")?, bench.size(10_000, 10));
    let (queue, by_hand) = (device.queue()?, ByHand::new(&device, EMPTY, "empty")?);
    bench.race(
        &device,
        count,
        &mut [
            &mut || {
                (0..count).try_for_each(|_| queue.launch(1, kernels::empty()))?;
                Ok(queue.wait()?)
            },
            &mut || {
                // SAFETY: the kernel has no arguments.
                (0..count).try_for_each(|_| unsafe { by_hand.launch(1) })?;
                Ok(by_hand.queue.finish()?)
            },
        ],
    )
}

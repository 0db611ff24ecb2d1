//! The OpenCL back end, against `opencl3` used by hand on the same device.

use anyhow::Result;
use opencl3::memory::ClMem;
use opencl3::types::CL_BLOCKING;
use puna::prelude::*;

use super::kernels::{self, SCALAR, ramp};
use crate::baseline::opencl::ByHand;
use crate::measure::{Bench, Measurement, device, device_with_f64, verify};

const EMPTY: &str = "kernel void empty(void) {}";
const TRIAD: &str = "
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void triad(double scalar, global const double *restrict b, global const double *restrict c,
                  global double *restrict a) {
    const size_t i = get_global_id(0);
    a[i] = b[i] + scalar * c[i];
}";

pub fn triad(bench: &Bench) -> Result<Measurement> {
    let (device, len) = (device_with_f64("opencl")?, bench.size(1 << 25, 1 << 10));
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
                unsafe { by_hand.launch(&[len])? };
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
                (0..count).try_for_each(|_| unsafe { by_hand.launch(&[1]) })?;
                Ok(by_hand.queue.finish()?)
            },
        ],
    )
}

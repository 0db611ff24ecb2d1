//! Timing one `everyday` kernel against its baseline, in the language of its device.

use anyhow::{Result, bail};
use opencl3::memory::ClMem;
use opencl3::types::CL_BLOCKING;
use puna::prelude::*;
use puna::{Api, Pod};

use crate::baseline::opencl::ByHand;
use crate::baseline::openmp;
use crate::measure::{Bench, Measurement, Turn};

/// Launches in each turn, so that the wait at the end is a small part of it.
const REPEATS_ON_CARD: usize = 10;

/// A call of the function `name` of `everyday.c`, or of that kernel of `everyday.cl` or `everyday.cu`.
pub struct Baseline<'a, T, U> {
    pub name: &'static str,
    /// The launch is this long in each of `rank` dimensions.
    pub side: usize,
    pub rank: usize,
    pub inputs: &'a [&'a [T]],
    pub output: &'a mut [U],
    /// For a list, how much of the output was filled.
    pub length: Option<&'a mut u32>,
}

/// Times `launch` against OpenMP C if the queue is the CPU's, and otherwise against CUDA C or OpenCL C on its device.
/// On the CPU a turn is `repeats` launches.
///
/// # Safety
///
/// The baseline's arrays have the types and sizes that its function expects for `side`.
pub unsafe fn race<T: Pod, U: Pod>(
    bench: &Bench,
    queue: &Queue,
    repeats: usize,
    baseline: Baseline<'_, T, U>,
    mut launch: impl FnMut() -> puna::Result<()>,
) -> Result<Measurement> {
    let api = queue.device().api();
    let repeats = match api {
        Api::Host => bench.size(repeats, 1),
        Api::Cuda => bench.size(REPEATS_ON_CARD, 1),
        _ => 1,
    };
    let mut ours = || {
        (0..repeats).try_for_each(|_| launch())?;
        Ok(queue.wait()?)
    };
    let mut race =
        |theirs: Turn<'_>| bench.race(queue.device(), repeats, &mut [&mut ours, &mut || theirs()]);
    // SAFETY: the caller's promise.
    unsafe {
        match api {
            Api::Host => baseline.in_c(|once| race(&mut || (0..repeats).try_for_each(|_| once()))),
            Api::Cuda => baseline.in_cuda(queue, repeats, race),
            _ => baseline.in_opencl(queue, race),
        }
    }
}

/// Each method gives `race` a turn that runs the baseline once, and relies on the promise of [`race`].
impl<T: Pod, U: Pod> Baseline<'_, T, U> {
    unsafe fn in_c(
        self,
        race: impl FnOnce(Turn<'_>) -> Result<Measurement>,
    ) -> Result<Measurement> {
        type Array = *mut u8;
        let mut arrays: Vec<Array> =
            self.inputs.iter().map(|input| input.as_ptr().cast_mut().cast()).collect();
        arrays.push(self.output.as_mut_ptr().cast());
        arrays.extend(self.length.map(|length| std::ptr::from_mut(length).cast()));
        macro_rules! call {
            ($($array:ident)*) => {{
                type Function = unsafe extern "C" fn(usize, $($array: Array),*);
                // SAFETY: the function takes the size, and a pointer to each array.
                let function: Function = unsafe { openmp::function(self.name)? };
                race(&mut || {
                    // SAFETY: the arrays fit, and only the outputs are written.
                    unsafe { function(self.side, $($array),*) };
                    Ok(())
                })
            }};
        }
        match arrays[..] {
            [a] => call!(a),
            [a, b] => call!(a b),
            [a, b, c] => call!(a b c),
            [a, b, c, d] => call!(a b c d),
            _ => bail!("`{}` has too many arrays", self.name),
        }
    }

    unsafe fn in_opencl(
        self,
        queue: &Queue,
        race: impl FnOnce(Turn<'_>) -> Result<Measurement>,
    ) -> Result<Measurement> {
        let by_hand =
            ByHand::new(queue.device(), include_str!("../../../c/everyday.cl"), self.name)?;
        let inputs = self.inputs.iter().map(|input| by_hand.upload(input));
        let (inputs, output) = (inputs.collect::<Result<Vec<_>>>()?, by_hand.upload(self.output)?);
        let mut length = self.length.is_some().then(|| by_hand.upload(&[0u32])).transpose()?;
        let arrays = inputs.iter().map(ClMem::get).chain([output.get()]);
        // SAFETY: these are the kernel's parameters, in order.
        unsafe {
            by_hand.kernel.set_arg(0, &i32::try_from(self.side)?)?;
            for (index, array) in (1..).zip(arrays.chain(length.as_ref().map(ClMem::get))) {
                by_hand.kernel.set_arg(index, &array)?;
            }
        }
        let extents = vec![self.side; self.rank];
        let measurement = race(&mut || {
            // SAFETY: the length is one `u32`, and the arrays fit the launch.
            unsafe {
                if let Some(length) = &mut length {
                    by_hand.queue.enqueue_fill_buffer(length, &[0], 0, size_of::<u32>(), &[])?;
                }
                by_hand.launch(&extents)?;
            }
            Ok(by_hand.queue.finish()?)
        })?;
        // SAFETY: the reads are blocking, and each slice is as long as its buffer.
        unsafe {
            by_hand.queue.enqueue_read_buffer(&output, CL_BLOCKING, 0, self.output, &[])?;
            if let Some((from, to)) = length.zip(self.length) {
                let to = std::slice::from_mut(to);
                by_hand.queue.enqueue_read_buffer(&from, CL_BLOCKING, 0, to, &[])?;
            }
        }
        Ok(measurement)
    }
}

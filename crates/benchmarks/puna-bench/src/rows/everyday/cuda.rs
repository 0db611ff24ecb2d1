//! The `everyday` baselines in CUDA C, which a module compiles with `--fmad=false`.

use anyhow::Result;
use puna::Pod;
use puna::interop::Module;
use puna::prelude::*;

use super::contest::Baseline;
use crate::measure::{Measurement, Turn};

/// The usual blocks for a launch of each rank.
const BLOCKS: [[usize; 3]; 3] = [[256, 1, 1], [32, 8, 1], [32, 4, 2]];

impl<T: Pod, U: Pod> Baseline<'_, T, U> {
    /// Gives `race` a turn that launches the baseline `repeats` times and waits.
    ///
    /// # Safety
    ///
    /// As for [`race`](super::contest::race).
    pub(super) unsafe fn in_cuda(
        self,
        queue: &Queue,
        repeats: usize,
        race: impl FnOnce(Turn<'_>) -> Result<Measurement>,
    ) -> Result<Measurement> {
        let source = include_str!("../../../c/everyday.cu");
        let kernel = Module::compile(queue.device(), source)?.function(self.name)?;
        let inputs = self.inputs.iter().map(|input| queue.upload(input));
        let (inputs, mut output) =
            (inputs.collect::<puna::Result<Vec<_>>>()?, queue.upload(self.output)?);
        let mut length = self.length.is_some().then(|| queue.alloc::<u32, 1>(1)).transpose()?;
        let (side, block) = (i32::try_from(self.side)?, BLOCKS[self.rank - 1]);
        let grid = [0, 1, 2]
            .map(|axis| if axis < self.rank { self.side.div_ceil(block[axis]) } else { 1 });
        let measurement = race(&mut || {
            for _ in 0..repeats {
                let call = kernel.call(grid, block).value(side);
                let mut call =
                    inputs.iter().fold(call, |call, input| call.read(input)).write(&mut output);
                if let Some(length) = &mut length {
                    queue.fill(&mut *length, 0)?;
                    call = call.write(length);
                }
                // SAFETY: these are the kernel's parameters in order, and threads beyond the size do nothing.
                unsafe { queue.launch_native(call) }?;
            }
            Ok(queue.wait()?)
        })?;
        self.output.copy_from_slice(&queue.download(&output)?);
        if let Some((from, to)) = length.zip(self.length) {
            *to = queue.download(&from)?[0];
        }
        Ok(measurement)
    }
}

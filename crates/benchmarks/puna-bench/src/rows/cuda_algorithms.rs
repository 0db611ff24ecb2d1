//! The algorithms on CUDA, against CUB and against a copy of their input.

use anyhow::Result;
use puna::algorithms::Plus;
use puna::prelude::*;

use super::cuda::{REPEATS, by_hand, repeated};
use crate::baseline::cub::{self, Cub};
use crate::measure::{Bench, Measurement, Turn, device, median_ratio, verify};

/// The threads and the elements of a block of the hand-written twins.
const THREADS: usize = 256;
const TILE: usize = 4096;

struct Contest {
    queue: Queue,
    numbers: Vec<u32>,
    input: Buffer<u32>,
}

impl Contest {
    fn new(bench: &Bench, length: usize) -> Result<Self> {
        let (queue, mut random) = (device("cuda")?.queue()?, fastrand::Rng::with_seed(1));
        let numbers = Vec::from_iter((0..bench.size(length, 3 * TILE)).map(|_| random.u32(..)));
        Ok(Self { input: queue.upload(&numbers)?, queue, numbers })
    }

    /// Times `ours` beside CUB's function `name`, or without that beside only a copy. Both must give `expected`.
    fn race(
        &self,
        bench: &Bench,
        name: &str,
        expected: &[u32],
        ours: impl Fn(&mut Buffer<u32>) -> puna::Result<()>,
    ) -> Result<Measurement> {
        let Self { queue, input, .. } = self;
        let (mut out, mut copy) = (queue.alloc(expected.len())?, queue.alloc_like(input)?);
        let mut cub = cub::is_available(bench).then(|| Cub::new(queue, name, input)).transpose()?;
        let mut by_puna = || repeated(queue, || ours(&mut out));
        let mut by_copy = || repeated(queue, || queue.copy(input, &mut copy));
        let mut by_cub = cub.as_mut().map(|cub| || repeated(queue, || cub.run(queue)));
        let mut turns: Vec<Turn<'_>> = vec![&mut by_puna, &mut by_copy];
        turns.extend(by_cub.as_mut().map(|turn| turn as Turn<'_>));
        let times = bench.time(&mut turns)?;
        for out in cub.iter().map(|cub| &cub.out).chain([&out]) {
            verify(&queue.download(out.slice(..expected.len())?)?, expected, 0.0)?;
        }
        Ok(Measurement {
            copy_ratio: Some(median_ratio(&times[0], &times[1])),
            ..Measurement::of_times(queue.device(), REPEATS, &times[0], &times[times.len() - 1])
        })
    }

    /// The scan by the kernels whose machine code `cargo xtask matrix sass` sets beside puna's.
    fn scan_by_twins(&self) -> Result<Vec<u32>> {
        let (Self { queue, input, .. }, tiles) = (self, self.input.len() / TILE);
        let (mut totals, mut out) = (queue.alloc::<u32, 1>(tiles)?, queue.alloc_like(input)?);
        let (reduce, scan) = (by_hand(queue, "reduce_tiles")?, by_hand(queue, "scan_tiles")?);
        let (grid, block) = ([tiles, 1, 1], [THREADS, 1, 1]);
        // SAFETY: there is a block and a total for each whole tile.
        unsafe {
            queue.launch_native(reduce.call(grid, block).read(input).write(&mut totals))?;
            queue.inclusive_scan_in_place(&mut totals, Plus)?;
            queue
                .launch_native(scan.call(grid, block).read(input).read(&totals).write(&mut out))?;
        }
        Ok(queue.download(&out)?)
    }
}

pub fn reduce(bench: &Bench) -> Result<Measurement> {
    let contest @ Contest { queue, numbers, input } = &Contest::new(bench, 1 << 28)?;
    let sum = numbers.iter().copied().fold(0, u32::wrapping_add);
    contest.race(bench, "reduce", &[sum], |out| queue.reduce(input, out, 0, Plus))
}

pub fn scan(bench: &Bench) -> Result<Measurement> {
    let contest @ Contest { queue, numbers, input } = &Contest::new(bench, 1 << 28)?;
    let mut sums = numbers.clone();
    (1..sums.len()).for_each(|at| sums[at] = sums[at].wrapping_add(sums[at - 1]));
    verify(&contest.scan_by_twins()?, &sums, 0.0)?;
    contest.race(bench, "scan", &sums, |out| queue.inclusive_scan(input, out, Plus))
}

/// puna sorts in place, so its turn includes a copy of the input, which CUB does not need.
pub fn sort(bench: &Bench) -> Result<Measurement> {
    let contest @ Contest { queue, numbers, input } = &Contest::new(bench, 1 << 26)?;
    let mut sorted = numbers.clone();
    sorted.sort_unstable();
    contest.race(bench, "sort", &sorted, |out| {
        queue.copy(input, &mut *out)?;
        queue.sort(out)
    })
}

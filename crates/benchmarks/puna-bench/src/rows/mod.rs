//! Every benchmark, with its target.

mod alloc;
mod cpu;
mod cuda;
mod cuda_algorithms;
mod download;
mod euler;
mod everyday;
mod kernels;
mod opencl;
mod parts;
mod pixels;
mod queue;
mod scale;
mod scattered;
mod short_list;
mod sorting;
pub mod start;

use anyhow::{Result, ensure};

use self::everyday::on_cpu;
use self::queue::{Waiting, launches};
use crate::baseline::cub;
use crate::measure::{Bench, Measurement};

/// What a line of the report says besides its figures.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub name: &'static str,
    /// The highest ratio that meets the target, if there is one.
    pub at_most: Option<f64>,
    /// What the baseline is.
    pub against: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub goal: Goal,
    pub run: fn(&Bench) -> Result<Measurement>,
}

impl Row {
    /// Its goal on this machine. The targets against CUB say nothing of what stands in for that.
    pub fn goal_here(&self, bench: &Bench) -> Goal {
        match self.goal.against == CUB && !cub::is_available(bench) {
            true => Goal { at_most: None, against: "a device copy, for want of nvcc", ..self.goal },
            false => self.goal,
        }
    }
}

const fn row(
    name: &'static str,
    at_most: f64,
    against: &'static str,
    run: fn(&Bench) -> Result<Measurement>,
) -> Row {
    Row { goal: Goal { name, at_most: Some(at_most), against }, run }
}

const fn start_row(name: &'static str, run: fn(&Bench) -> Result<Measurement>) -> Row {
    Row { goal: Goal { name, at_most: None, against: "empty caches" }, run }
}

const C: &str = "OpenMP C";
const CUB: &str = "CUB";
const REGION: &str = "an empty OpenMP region";
const A_TENTH: &str = "a tenth as many";

const ROWS: &[Row] = &[
    row("everyday.forces", 0.90, C, |bench| on_cpu(bench, everyday::forces)),
    row("everyday.product", 1.10, C, |bench| on_cpu(bench, everyday::product)),
    row("everyday.blur", 1.15, C, |bench| on_cpu(bench, everyday::blur)),
    row("everyday.mandelbrot", 0.30, C, |bench| on_cpu(bench, everyday::mandelbrot)),
    row("everyday.stencil3", 1.05, C, |bench| on_cpu(bench, everyday::stencil3)),
    row("everyday.pair_mass", 1.15, C, |bench| on_cpu(bench, everyday::pair_mass)),
    row("everyday.transpose", 1.25, "tiled OpenMP C", |bench| on_cpu(bench, everyday::transpose)),
    row("everyday.select_above", 1.00, "serial C with no branch", |bench| {
        on_cpu(bench, everyday::select_above)
    }),
    row("cpu.copy", 0.90, C, cpu::copy),
    row("cpu.triad", 0.90, C, cpu::triad),
    row("cpu.dot", 1.05, C, cpu::dot),
    row("cpu.triad_cached", 1.15, "C on one thread", cpu::triad_cached),
    row("cpu.stencil", 1.10, C, cpu::stencil),
    row("cpu.nbody", 1.10, C, cpu::nbody::<16>),
    row("cpu.nbody_64", 1.10, C, cpu::nbody::<64>),
    row("cpu.nbody_256", 1.10, C, cpu::nbody::<256>),
    row("cpu.matmul", 1.15, C, cpu::matmul),
    row("cpu.histogram", 1.25, C, cpu::histogram),
    row("cpu.math", 1.25, C, cpu::math),
    row("cpu.scan", 1.00, C, cpu::scan),
    row("irregular.red_black", 1.15, "an unsafe Scatter", scattered::red_black),
    row("irregular.batch", 1.25, "one buffer", scattered::batch),
    row("irregular.lines", 1.25, C, parts::lines),
    row("irregular.segments", 1.25, C, parts::segments),
    row("algorithms.sort", 0.50, "rayon's par_sort_unstable", sorting::sort),
    row("algorithms.sort_by_key", 0.60, "rayon's par_sort_by", sorting::sort_by_key),
    row("algorithms.group_by_key", 1.00, "a serial counting sort in C", sorting::group_by_key),
    row("algorithms.short_list", 1.25, "a length on the host", short_list::short_list),
    row("program.pixels", 1.15, "plain Rust, with rayon over events", pixels::events),
    row("program.euler", 1.10, C, euler::steps),
    row("queue.blocking", 0.25, REGION, |bench| launches(bench, Waiting::InEachLaunch)),
    row("queue.round_trip", 0.25, REGION, |bench| launches(bench, Waiting::AfterEachLaunch)),
    row("queue.throughput", 0.5, REGION, |bench| launches(bench, Waiting::AtTheEnd)),
    row("queue.wake", 1.25, REGION, queue::wake),
    row("alloc.hit", 1.0, "posix_memalign and free", alloc::hit),
    row("alloc.threads", 1.3, "one thread", alloc::threads),
    row("alloc.busy", 1.5, "no block pending", alloc::busy),
    row("alloc.large", 0.05, "malloc and free", alloc::large),
    row("alloc.waste_100", 1.45, "the bytes requested", |bench| alloc::waste(bench, 100)),
    row("alloc.waste_1000", 1.25, "the bytes requested", |bench| alloc::waste(bench, 1000)),
    row("pinned.vec", 1.5, "Vec", alloc::pinned_vec),
    row("opencl.triad", 1.10, "OpenCL C through opencl3", opencl::triad),
    row("opencl.launch", 1.15, "opencl3", opencl::launch),
    row("opencl.everyday", 1.15, "plain OpenCL C", |bench| everyday::on_driver(bench, "opencl")),
    row("cuda.triad", 1.02, "CUDA C", cuda::triad),
    row("cuda.dot", 1.05, "CUDA C", cuda::dot),
    row("cuda.stencil", 1.05, "CUDA C", cuda::stencil),
    row("cuda.reduce", 1.10, CUB, cuda_algorithms::reduce),
    row("cuda.scan", 1.60, CUB, cuda_algorithms::scan),
    row("cuda.sort", 2.00, CUB, cuda_algorithms::sort),
    row("cuda.launch", 1.10, "cuLaunchKernel", cuda::launch),
    row("cuda.alloc", 0.25, "cuMemAllocAsync and cuMemFreeAsync", cuda::alloc),
    row("cuda.upload", 1.02, "cuMemcpyHtoDAsync", cuda::upload),
    row("cuda.download", 1.10, "double-buffered copies through pinned memory", download::on_cuda),
    row("cuda.everyday", 1.05, "plain CUDA C", |bench| everyday::on_driver(bench, "cuda")),
    row("cuda.overlap", 1.15, "the slowest stage alone", cuda::overlap),
    row("scale.elements", 1.25, A_TENTH, scale::elements),
    row("scale.buffers", 1.25, A_TENTH, scale::buffers),
    row("scale.queues", 1.25, A_TENTH, scale::queues),
    row("scale.waiting", 1.25, A_TENTH, scale::waiting),
    row("scale.operations", 1.25, A_TENTH, scale::operations),
    start_row("start.host", |bench| start::first_launch(bench, "host")),
    start_row("start.opencl", |bench| start::first_launch(bench, "opencl")),
    start_row("start.cuda", |bench| start::first_launch(bench, "cuda")),
];

/// The row named `filter`, or else those whose names contain it.
pub fn matching(filter: &str) -> Result<Vec<&'static Row>> {
    let is_exact = ROWS.iter().any(|row| row.goal.name == filter);
    let rows: Vec<_> = ROWS
        .iter()
        .filter(
            |row| if is_exact { row.goal.name == filter } else { row.goal.name.contains(filter) },
        )
        .collect();
    let names: Vec<_> = ROWS.iter().map(|row| row.goal.name).collect();
    ensure!(!rows.is_empty(), "no benchmark matches `{filter}`; there are {}", names.join(", "));
    Ok(rows)
}

/// The geometric mean of the `everyday` rows, if they are all among the results.
pub fn everyday_mean(results: &[(Goal, Measurement)]) -> Option<(Goal, Measurement)> {
    let rows = results.iter().filter(|(goal, _)| goal.name.starts_with("everyday."));
    let each: Vec<_> = rows.map(|(_, measurement)| measurement).collect();
    let goal = Goal { name: "everyday.mean", at_most: Some(0.90), against: "each row's baseline" };
    (each.len() == everyday::ALL.len()).then(|| (goal, Measurement::geometric_mean(&each)))
}

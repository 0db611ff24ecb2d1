//! Runs the random kernels on a device, which must give the outputs or a failure that plain Rust gives.

use std::fmt::Debug;

use puna::prelude::*;
use puna::{DeviceSoa, Element, ErrorKind, HostSoa, LaunchRange, Length};
use puna_random_kernels::{
    Case, FAILING, Grid, ItemFailure, Problem, Purpose, RISKS, Sample, Written, marked_source,
};

use crate::TestResult;

/// Makes `$name`, a buffer of rank 2, a view: of that buffer, or of a batch with a copy of each of its rows.
#[allow(unused_macros, reason = "what is used depends on the seeds")]
macro_rules! maybe_batch {
    ($queue:ident, $problem:ident, $number:literal, $name:ident) => {
        let is_batch = $problem.batches >> $number & 1 == 1;
        let [count, columns] = $name.extents();
        let rows = (0..if is_batch { count } else { 0 }).map(|_| $queue.alloc(columns));
        let mut rows = rows.collect::<puna::Result<Vec<_>>>()?;
        let mut batch = puna::BatchMut::new(columns, &mut rows)?;
        if is_batch {
            $queue.copy(&$name, &mut batch)?;
        }
        let mut $name = if is_batch { batch.view_mut() } else { $name.view_mut() };
    };
}

/// Makes `$name`, a buffer of rank 1, a view: of that buffer, or of a vector with its elements and more room.
#[allow(unused_macros, reason = "what is used depends on the seeds")]
macro_rules! maybe_vector {
    ($queue:ident, $problem:ident, $number:literal, $name:ident) => {
        let mut vector =
            DeviceVec::upload($queue, &$queue.download(&$name)?, $name.len() + SPARE_ROOM)?;
        let is_vector = $problem.vectors >> $number & 1 == 1;
        let mut $name = if is_vector { vector.view_mut() } else { $name.view_mut() };
    };
}

#[allow(
    warnings,
    arithmetic_overflow,
    unconditional_panic,
    clippy::all,
    reason = "the code is random"
)]
mod marked {
    use puna::algorithms::Operator;
    use puna::{Overwrite, Reduce, SharedSlice, Value};
    use puna_random_kernels::bits;

    use super::*;
    include!(marked_source!());
}

type Launcher = fn(&Queue, &Problem) -> puna::Result<Written>;

/// Rows that are long and aligned enough for a GPU's packs, and that no frame or block divides.
pub const ALIGNED: [usize; 2] = [5, 140];
/// Rows that start at odd addresses. In one dimension its last pack is partial.
const RAGGED: [usize; 2] = [7, 131];
/// Smaller than a window's radius.
const TINY: [usize; 2] = [2, 1];
/// Enough items for the CPU to share them among its threads.
const LARGE: [usize; 2] = [67, 1028];
/// A launch in which any item fails shows no values, so a program that may fail also runs this many items alone.
const LONE_ITEMS: u64 = 48;

/// Rows with a group of every width and a tail, even within a window's rim; several tiles; and rows for the narrowest group.
const GROUPED: [[usize; 2]; 3] = [[5, 64 + 32 + 16 + 8 + 5], [33, 131], [9, 13]];
/// A launch with groups, and one so small that it runs item by item.
const AT_RISK: [[usize; 2]; 2] = [[5, 37], [2, 7]];
/// How many items of a grouped kernel meet each of its risks in turn.
const ITEMS_AT_RISK: u32 = 6;
/// The most elements that a kernel appends for each item, on average.
const MOST_PUSHES: usize = 32;

/// By how much the capacity of a vector exceeds its length.
const SPARE_ROOM: usize = 300;

/// As `Row` of the plain form.
#[derive(Clone, Copy, puna::Value, puna::Soa)]
struct Row {
    tag: u8,
    wide: u64,
    pair: [i16; 2],
    real: f32,
}

fn list_room(problem: &Problem) -> usize {
    MOST_PUSHES * problem.extents::<1>()[0] + SPARE_ROOM
}

#[allow(dead_code, reason = "what is used depends on the seeds")]
fn collection(queue: &Queue, problem: &Problem, rows: &[Row]) -> puna::Result<DeviceSoa<Row>> {
    let mut collection = DeviceSoa::with_capacity(queue, list_room(problem))?;
    collection.write(queue, &HostSoa::from_rows(rows)?)?;
    Ok(collection)
}

fn sorted(mut elements: Vec<u64>) -> Vec<u64> {
    elements.sort_unstable();
    elements
}

/// The items of a launch of rank 1 as the length of a vector, if the problem asks for that.
#[allow(dead_code, reason = "what is used depends on the seeds")]
fn range_on_device(queue: &Queue, problem: &Problem) -> puna::Result<Option<Length>> {
    let [items] = problem.extents();
    let vector = DeviceVec::upload(queue, &vec![0u8; items], items + SPARE_ROOM)?;
    Ok((problem.vectors == !0).then(|| vector.length()))
}

/// Launches `call`. One thread takes all of a small launch, which the CPU might cut into shares that fill no group.
fn start<K: puna::__kernel::Kernel<D>, const D: usize>(
    queue: &Queue,
    problem: &Problem,
    extents: [usize; D],
    on_device: Option<impl LaunchRange<D>>,
    call: puna::Call<'_, K, D>,
    is_grouped: bool,
) -> puna::Result<()> {
    if let Some(range) = on_device {
        return queue.launch(range, call);
    }
    if !is_grouped {
        return queue.launch(extents, call);
    }
    assert_eq!(call.why_ungrouped()?, None, "the kernel is there to be grouped");
    match queue.device().frame_spec(puna::Executor::Serial, extents) {
        Ok(serial) if problem.shape != ALIGNED => queue.launch(serial, call),
        _ => queue.launch(extents, call),
    }
}

fn upload<T: Element, const D: usize>(
    queue: &Queue,
    grid: &Grid<T, D>,
) -> puna::Result<Buffer<T, D>> {
    queue.upload(&grid.elements)?.into_shape(grid.extents)
}

#[allow(dead_code, reason = "what is used depends on the seeds")]
fn border<T: Sample>(problem: &Problem) -> Border<T> {
    use puna_random_kernels::Border as Plain;
    match problem.border() {
        Plain::Clamp => Border::Clamp,
        Plain::Wrap => Border::Wrap,
        Plain::Mirror => Border::Mirror,
        Plain::Constant(value) => Border::Constant(value),
        Plain::Halo => Border::Halo,
    }
}

/// A random kernel in both of its forms.
#[derive(Clone, Copy)]
pub struct RandomKernel {
    pub case: &'static Case,
    launcher: Launcher,
}

impl RandomKernel {
    pub fn all() -> impl Iterator<Item = Self> {
        let pairs = puna_random_kernels::CASES.iter().zip(marked::LAUNCHERS);
        pairs.map(|(case, &launcher)| Self { case, launcher })
    }

    pub fn problem(self, shape: [usize; 2]) -> Problem {
        Problem {
            seed: self.case.seed,
            shape,
            program: 0,
            border: puna_random_kernels::Border::Wrap,
            halo: [0; 2],
            batches: 0,
            vectors: 0,
        }
    }

    /// PoCL compiles a kernel again for each size of block, so the long kernels get few shapes.
    fn problems(self) -> Vec<Problem> {
        let mut problems = match self.case.purpose {
            Purpose::Programs => {
                let whole = (0..3).map(|program| Problem { program, ..self.problem(ALIGNED) });
                let lone = (0..LONE_ITEMS).map(|seed| Problem { seed, ..self.problem([1, 1]) });
                whole.chain(lone).collect()
            }
            Purpose::Frames => [ALIGNED, TINY].map(|shape| self.problem(shape)).to_vec(),
            Purpose::Groups | Purpose::GroupedPhases => return self.grouped_problems(),
            Purpose::Lines | Purpose::Ranges => {
                let each =
                    (0..=FAILING).map(|program| Problem { program, ..self.problem(ALIGNED) });
                each.chain([self.problem(TINY)]).collect()
            }
            Purpose::Light => [ALIGNED, RAGGED, TINY].map(|shape| self.problem(shape)).to_vec(),
        };
        if self.case.has_window {
            let borders = puna_random_kernels::Border::ALL;
            let each_border = |problem| borders.map(|border| Problem { border, ..problem });
            problems = problems.into_iter().flat_map(each_border).collect();
        }
        let mut variations = Vec::new();
        for (number, &problem) in problems.iter().enumerate() {
            if self.case.has_window {
                variations.push(Problem { halo: [number % 3, 2 - number / 3 % 3], ..problem });
            }
            // Each choice of batches is compiled separately. This one leaves out a parameter, or none.
            if self.case.rank == 2 && problem.shape != [1, 1] {
                variations.push(Problem { batches: !(2 << (self.case.seed % 7)), ..problem });
            }
            // So is each choice of vectors.
            if self.case.rank == 1 && problem.shape != [1, 1] {
                let left_out = (self.case.seed % 3 == 1).then_some(self.case.seed % 4);
                variations.push(Problem {
                    vectors: left_out.map_or(!0, |number| !(1 << number)),
                    ..problem
                });
            }
        }
        problems.extend(variations);
        problems.extend((self.case.purpose == Purpose::Light).then(|| self.problem(LARGE)));
        problems
    }

    fn grouped_problems(self) -> Vec<Problem> {
        let whole = [ALIGNED].into_iter().chain(GROUPED).zip(0..);
        let whole =
            whole.map(|(shape, number)| Problem { program: RISKS * number, ..self.problem(shape) });
        let at_risk = AT_RISK.into_iter().flat_map(|shape @ [rows, columns]| {
            let item =
                move |number: u32| (2 * columns as u32 + 5 * number) % (rows * columns) as u32;
            let programs = (0..ITEMS_AT_RISK)
                .flat_map(move |number| (1..RISKS).map(move |risk| RISKS * item(number) + risk));
            programs.map(move |program| Problem { program, ..self.problem(shape) })
        });
        let borders = puna_random_kernels::Border::ALL.into_iter().cycle();
        let in_vectors =
            (self.case.rank == 1).then(|| Problem { vectors: !0, ..self.problem(GROUPED[1]) });
        whole
            .chain(at_risk)
            .chain(in_vectors)
            .zip(borders)
            .map(|(problem, border)| Problem { border, ..problem })
            .collect()
    }

    pub fn compare_all(self, device: &Device) -> TestResult {
        self.problems().iter().try_for_each(|problem| self.compare(device, problem))
    }

    pub fn compare(self, device: &Device, problem: &Problem) -> TestResult {
        let disagree = |what: &str, expected: &dyn Debug, found: &dyn Debug| {
            let (seed, source) = (self.case.seed, marked_source!());
            Err(format!(
                "`seed_{seed}` in {source}\nwith {problem:?}\n{what}:\n\
                 plain Rust gives {expected:?}\n{device} gives {found:?}"
            )
            .into())
        };
        match ((self.case.run)(problem), (self.launcher)(&device.queue()?, problem)) {
            (Ok(expected), Ok(found)) => {
                for ((name, expected), (_, found)) in expected.iter().zip(&found) {
                    if expected.len() != found.len() {
                        return disagree(
                            &format!("the length of `{name}`"),
                            &expected.len(),
                            &found.len(),
                        );
                    }
                    if let Some(at) = (0..expected.len()).find(|&at| expected[at] != found[at]) {
                        return disagree(
                            &format!("the bits of `{name}[{at}]`"),
                            &expected[at],
                            &found[at],
                        );
                    }
                }
                Ok(())
            }
            // If several items fail, a launch reports any one of them.
            (Err(failures), Err(error)) if failures.iter().any(|one| is_report_of(&error, one)) => {
                Ok(())
            }
            (expected, found) => {
                let first = expected.map(drop).map_err(|failures| failures[0].clone());
                disagree("the outcome", &first, &found.map(drop).map_err(|error| error.to_string()))
            }
        }
    }
}

fn is_report_of(error: &puna::Error, ItemFailure { line, message, place }: &ItemFailure) -> bool {
    let end = format!("marked.rs:{line}: {message}");
    let index = error.kernel_failure().and_then(|at| at.item.as_ref().or(at.frame_origin.as_ref()));
    let is_there =
        |index: &Vec<usize>| place.iter().zip(index).all(|(along, at)| along.contains(at));
    error.kind() == ErrorKind::KernelAborted
        && error.message().ends_with(&end)
        && index.is_some_and(is_there)
}

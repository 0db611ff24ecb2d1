//! Reductions repeat, can overwrite their results, and take any value and operator.

use puna::algorithms::Operator;
use puna::prelude::*;
use puna::{ErrorKind, Overwrite, Reduce, SharedSlice};

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    float_totals_repeat_to_the_bit,
    totals_can_overwrite_their_elements,
    totals_follow_a_length_on_the_device,
    any_value_reduces_by_its_operator,
    an_operator_can_fail_in_the_merge,
    bins_leave_a_shared_slice_its_room,
];

/// Adds each component.
#[derive(Clone, Copy, puna::Value)]
struct Each;

#[puna::func]
impl<const N: usize> Operator<[f32; N]> for Each {
    fn combine(self, first: [f32; N], second: [f32; N]) -> [f32; N] {
        std::array::from_fn(|k| first[k] + second[k])
    }
}

#[derive(puna::Arguments)]
struct Totals<'a> {
    sum: Sum<'a, f32>,
    moments: Reduce<'a, [f32; 2], Each>,
    least: Min<'a, f32>,
    greatest: Max<'a, i32>,
}

#[puna::kernel]
fn total_up(i: Item<2>, terms: In<f32, 2>, mut totals: Totals<'_>) {
    totals.sum.add(i, terms[i]);
    totals.moments.add(i, [terms[i], terms[i] * terms[i]]);
    totals.least.add(i, terms[i]);
    totals.greatest.add(i, terms[i] as i32);
}

struct Results {
    sum: Buffer<f32>,
    moments: Buffer<[f32; 2]>,
    least: Buffer<f32>,
    greatest: Buffer<i32>,
}

impl Results {
    fn new(queue: &Queue, start: f32) -> puna::Result<Self> {
        let (sum, least) = (queue.upload(&[start])?, queue.upload(&[start])?);
        let (moments, greatest) = (queue.upload(&[[start; 2]])?, queue.upload(&[start as i32])?);
        Ok(Self { sum, moments, least, greatest })
    }

    fn overwrite(&mut self, queue: &Queue, terms: View<'_, f32, 2>) -> puna::Result<[f32; 5]> {
        let mut totals = TotalsArgs {
            sum: Overwrite(&mut self.sum),
            moments: (Overwrite(&mut self.moments), [0.0; 2], Each),
            least: Overwrite(&mut self.least),
            greatest: Overwrite(&mut self.greatest),
        };
        queue.launch(terms.extents(), total_up(terms, &mut totals))?;
        self.read(queue)
    }

    fn add(&mut self, queue: &Queue, terms: View<'_, f32, 2>) -> puna::Result<[f32; 5]> {
        let Self { sum, moments, least, greatest } = self;
        let totals = TotalsArgs { sum, moments: (moments, [0.0; 2], Each), least, greatest };
        queue.launch(terms.extents(), total_up(terms, totals))?;
        self.read(queue)
    }

    fn read(&self, queue: &Queue) -> puna::Result<[f32; 5]> {
        let [first, second] = queue.download(&self.moments)?[0];
        let (sum, least) = (queue.download(&self.sum)?[0], queue.download(&self.least)?[0]);
        Ok([sum, first, second, least, queue.download(&self.greatest)?[0] as f32])
    }
}

#[puna::kernel]
fn add_doubles(i: Item<2>, terms: In<f32, 2>, mut sum: Sum<f64>) {
    sum.add(i, terms[i] as f64 / 3.0);
}

fn float_totals_repeat_to_the_bit(subject: &Subject) -> Outcome {
    let (queue, columns) = (subject.queue()?, subject.at_most(20_011));
    // Their magnitudes differ so much that any other order would round differently.
    let term = |number: u32| (number as i32) as f32 * 0.5f32.powi((number % 41) as i32);
    let terms = Vec::from_iter(pattern(3 * columns, 5).into_iter().map(term));
    let on_device = queue.upload(&terms)?.into_shape([3, columns])?;
    let (mut results, mut double, mut runs) = (Results::new(&queue, 9.0)?, queue.alloc(1)?, vec![]);
    for _ in 0..if subject.is_interpreter() { 2 } else { 10 } {
        queue.fill(&mut double, 0.0)?;
        if subject.device().properties().supports_f64 {
            queue.launch([3, columns], add_doubles(&on_device, &mut double))?;
        }
        let singles = results.overwrite(&queue, on_device.view())?;
        runs.push((singles.map(f32::to_bits), queue.download(&double)?[0].to_bits()));
    }
    assert_same(&runs, &vec![runs[0]; runs.len()]);
    let sum_of = |of: fn(f64) -> f64| terms.iter().map(|&term| of(term.into())).sum::<f64>();
    let error = f64::from(f32::from_bits(runs[0].0[0])) - sum_of(|term| term);
    assert!(error.abs() < 2e-7 * sum_of(f64::abs), "the sum is off by {error}");
    Ok(())
}

#[puna::kernel]
fn spoil(i: Item, mut sum: Sum<f32>) {
    sum.add(i, 1.0);
    abort!("spoilt");
}

fn totals_can_overwrite_their_elements(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let twos = queue.upload(&[2.0; 2100])?.into_shape([3, 700])?;
    let mut results = Results::new(&queue, 1.0)?;
    assert_eq!(results.add(&queue, twos.view())?, [4201.0, 4201.0, 8401.0, 1.0, 2.0]);
    assert_eq!(results.add(&queue, twos.slice((.., ..0))?)?, [4201.0, 4201.0, 8401.0, 1.0, 2.0]);
    assert_eq!(results.overwrite(&queue, twos.view())?, [4200.0, 4200.0, 8400.0, 2.0, 2.0]);
    assert_eq!(results.overwrite(&queue, twos.slice((..1, ..1))?)?, [2.0, 2.0, 4.0, 2.0, 2.0]);
    let of_none = results.overwrite(&queue, queue.alloc([1 << 40, 0])?.view())?;
    assert!(matches!(of_none, [0.0, 0.0, 0.0, least, _] if least.is_nan()), "{of_none:?}");
    assert_eq!(of_none[4], i32::MIN as f32);

    subject.queue()?.launch(1, spoil(&mut results.sum))?;
    assert_eq!(results.overwrite(&queue, twos.view())?[0], 4200.0, "the failure is cleared");

    // No atomic addition of a driver's gets to flush these.
    let tiny = queue.upload(&[f32::from_bits(3); 2100])?.into_shape([3, 700])?;
    let [sum, by_operator, ..] = results.overwrite(&queue, tiny.view())?;
    assert_eq!(sum.to_bits(), by_operator.to_bits());
    Ok(())
}

#[puna::kernel]
fn copy_and_add(i: Item, terms: In<u32>, mut copy: Out<u32>, mut sum: Sum<u32>) {
    copy[i] = terms[i];
    sum.add(i, terms[i]);
}

fn totals_follow_a_length_on_the_device(subject: &Subject) -> Outcome {
    let (queue, capacity) = (subject.queue()?, 3000);
    let (mut copy, mut sum) = (DeviceVec::with_capacity(&queue, capacity)?, queue.upload(&[9])?);
    for length in [2500, 1, 0] {
        let terms = DeviceVec::upload(&queue, &vec![3; length], capacity)?;
        queue.launch(&terms, copy_and_add(&terms, &mut copy, Overwrite(&mut sum)))?;
        queue.launch(length, copy_and_add(&terms, &mut copy, &mut sum))?;
        assert_eq!(queue.download(&sum)?, [6 * length as u32]);
        assert_eq!(copy.length().download(&queue)?, length);
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, puna::Element)]
#[repr(C)]
struct Candidate {
    value: f32,
    index: u32,
}

/// Keeps the candidate whose value is nearest to this, and of equals the earliest.
#[derive(Clone, Copy, puna::Value)]
struct NearestTo(f32);

#[puna::func]
impl Operator<Candidate> for NearestTo {
    fn combine(self, first: Candidate, second: Candidate) -> Candidate {
        let (one, other) = ((first.value - self.0).abs(), (second.value - self.0).abs());
        if other < one || other == one && second.index < first.index { second } else { first }
    }
}

const WIDE: usize = 100;

#[puna::kernel]
fn survey(
    mut frame: Frame1<96>,
    values: In<u32>,
    mut nearest: Reduce<Candidate, NearestTo>,
    mut counts: Reduce<[f32; WIDE], Each>,
    _unused: Reduce<[f32; 1], Each>,
) {
    frame.for_each(|i| {
        nearest.add(i, Candidate { value: (values[i] % 500) as f32, index: i.index() as u32 });
        let mut one = [0.0; WIDE];
        one[values[i] as usize % WIDE] = 1.0;
        counts.add(i, one);
    });
}

fn any_value_reduces_by_its_operator(subject: &Subject) -> Outcome {
    let (queue, nobody) = (subject.queue()?, Candidate { value: f32::INFINITY, index: u32::MAX });
    for length in [0, 1, 97, subject.at_most(2500)] {
        let (values, operator) = (pattern(length, 6), NearestTo(77.2));
        let (mut nearest, mut counts, mut unused) =
            (queue.alloc(1)?, queue.upload(&[[1.0; WIDE]])?, queue.upload(&[[5.0]])?);
        let on_device = queue.upload(&values)?;
        let call = survey(
            &on_device,
            (Overwrite(&mut nearest), nobody, operator),
            (&mut counts, [0.0; WIDE], Each),
            (&mut unused, [0.0], Each),
        );
        queue.launch(length, call)?;
        let (mut best, mut expected) = (nobody, [1.0; WIDE]);
        for (index, value) in (0..).zip(values) {
            best = operator.combine(best, Candidate { value: (value % 500) as f32, index });
            expected[value as usize % WIDE] += 1.0;
        }
        assert_eq!(queue.download(&nearest)?, [best]);
        assert_eq!(queue.download(&counts)?, [expected]);
        assert_eq!(queue.download(&unused)?, [[5.0]]);
    }
    Ok(())
}

#[derive(Clone, Copy, puna::Value)]
struct UpTo(u32);

#[puna::func]
impl Operator<u32> for UpTo {
    fn combine(self, first: u32, second: u32) -> u32 {
        assert!(first + second <= self.0, "the total passes {}", self.0);
        first + second
    }
}

#[puna::kernel]
fn count_items(i: Item, mut count: Reduce<u32, UpTo>) {
    count.add(i, 1);
}

fn an_operator_can_fail_in_the_merge(subject: &Subject) -> Outcome {
    let (queue, items) = (subject.queue()?, 1000);
    let mut count = queue.alloc(1)?;
    queue.launch(items, count_items((Overwrite(&mut count), 0, UpTo(1000))))?;
    assert_eq!(queue.download(&count)?, [1000]);
    queue.launch(items, count_items((Overwrite(&mut count), 0, UpTo(999))))?;
    let error = expect_error(queue.download(&count), ErrorKind::KernelAborted, &["passes 999"]);
    let failure = error.kernel_failure().expect("a kernel has failed");
    assert_eq!((&failure.item, &failure.frame_origin), (&None, &None));

    let mut two = queue.alloc(2)?;
    let refused = subject.queue()?.launch(0, count_items((Overwrite(&mut two), 0, UpTo(1))));
    expect_error(refused, ErrorKind::InvalidArgument, &["`count` has 2 elements"]);
    Ok(())
}

#[puna::kernel]
fn tally(mut frame: Frame1<32>, keys: In<u32>, mut kept: SharedSlice<u32>, mut bins: Bins<u32>) {
    frame.for_each(|i| kept[i] = keys[i]);
    frame.for_each(|i| bins.add(i, kept[i] as usize % bins.len(), 1));
}

fn bins_leave_a_shared_slice_its_room(subject: &Subject) -> Outcome {
    let (queue, keys) = (subject.queue()?, pattern(100, 7));
    let most = subject.device().properties().shared_bytes_per_block.min(64 << 10) - 1024;
    for (slice_bytes, count) in [(128, 16), (most, 16), (most, 3000)] {
        let (mut bins, mut expected) = (queue.upload(&vec![0; count])?, vec![0; count]);
        queue.launch(100, tally(&queue.upload(&keys)?, slice_bytes / 4, &mut bins))?;
        keys.iter().for_each(|&key| expected[key as usize % count] += 1);
        assert_same(&queue.download(&bins)?, &expected);
    }
    Ok(())
}

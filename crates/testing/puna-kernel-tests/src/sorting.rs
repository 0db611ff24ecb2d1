//! The sorts, and what is built on them, at ten million elements.

use puna::algorithms::Operator;
use puna::bytemuck::cast_slice;
use puna::prelude::*;

const LENGTH: usize = 10_000_000;
const GROUPS: usize = 70_000;

/// Chains two affine maps, each a factor and a term. It does not commute.
#[derive(Clone, Copy, puna::Value)]
struct Chain;

#[puna::func]
impl Operator<[u32; 2]> for Chain {
    fn combine(self, first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
        [first[0] * second[0], first[1] * second[0] + second[1]]
    }
}

/// Unlike `assert_eq!`, it does not print the lists.
fn report<T: PartialEq>(what: &str, found: &[T], expected: &[T]) {
    let difference = found.iter().zip(expected).position(|(found, expected)| found != expected);
    assert_eq!((found.len(), difference), (expected.len(), None), "{what}");
    println!("  {what} ... ok");
}

pub fn long_lists_agree_with_std(queue: &Queue) -> puna::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    sorts(queue, &mut random)?;
    groups(queue, &mut random)
}

fn sorts(queue: &Queue, random: &mut fastrand::Rng) -> puna::Result<()> {
    // One in 256 is a NaN, and most have an equal.
    let floats = Vec::from_iter((0..LENGTH).map(|_| f32::from_bits(random.u32(..) & 0xffe0_7f0f)));
    let mut order = Vec::from_iter(0..LENGTH as u32);
    let (mut keys, mut positions) = (queue.upload(&floats)?, queue.upload(&order)?);
    queue.sort_by_key(&mut keys, &mut positions)?;
    order.sort_by(|&a, &b| floats[a as usize].total_cmp(&floats[b as usize]));
    report("sort_by_key", &queue.download(&positions)?, &order);

    let mut bits = Vec::from_iter(order.iter().map(|&at| floats[at as usize].to_bits()));
    let mut alone = queue.upload(&floats)?;
    queue.sort(&mut alone)?;
    report("sort", cast_slice(&queue.download(&alone)?), &bits);

    queue.lower_bound(&keys, &alone, &mut positions)?;
    let runs = bits.chunk_by(u32::eq).scan(0, |end, run| {
        *end += run.len();
        Some(std::iter::repeat_n((*end - run.len()) as u32, run.len()))
    });
    report("lower_bound", &queue.download(&positions)?, &Vec::from_iter(runs.flatten()));

    let mut distinct = DeviceVec::with_capacity(queue, LENGTH)?;
    queue.unique(&keys, &mut distinct)?;
    bits.dedup();
    report("unique", cast_slice(&queue.download(&distinct)?), &bits);
    Ok(())
}

fn groups(queue: &Queue, random: &mut fastrand::Rng) -> puna::Result<()> {
    let keys = Vec::from_iter((0..LENGTH).map(|_| random.u32(..GROUPS as u32)));
    let maps = Vec::from_iter((0..LENGTH).map(|_| [random.u32(..) | 1, random.u32(..)]));
    let mut order = queue.alloc(LENGTH)?;
    let segments = queue.group_by_key(&queue.upload(&keys)?, GROUPS, &mut order)?;
    let mut expected = Vec::from_iter(0..LENGTH as u32);
    expected.sort_by_key(|&at| keys[at as usize]);
    report("group_by_key", &queue.download(&order)?, &expected);

    let (mut grouped, mut scanned) = (queue.alloc(LENGTH)?, queue.alloc(LENGTH)?);
    let mut totals = queue.alloc(GROUPS)?;
    queue.gather(&queue.upload(&maps)?, &order, &mut grouped)?;
    queue.segmented_inclusive_scan(&grouped, &segments, &mut scanned, Chain)?;
    queue.segmented_reduce(&grouped, &segments, &mut totals, [1, 0], Chain)?;
    let mut so_far = vec![[1, 0]; GROUPS];
    let running = Vec::from_iter(expected.iter().map(|&at| {
        let total = &mut so_far[keys[at as usize] as usize];
        *total = Chain.combine(*total, maps[at as usize]);
        *total
    }));
    report("segmented_inclusive_scan", &queue.download(&scanned)?, &running);
    report("segmented_reduce", &queue.download(&totals)?, &so_far);
    Ok(())
}

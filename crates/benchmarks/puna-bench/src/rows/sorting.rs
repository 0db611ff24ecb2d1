//! Sorting and grouping on the CPU device. Each turn of a sort starts by copying the unsorted list, on both sides.

use anyhow::Result;
use puna::prelude::*;
use rayon::prelude::*;

use super::cpu::{self, scrambled, unit_float};
use crate::baseline::{Array, openmp};
use crate::measure::{Bench, Measurement, verify};

fn copy_in_parallel<T: Copy + Send + Sync>(from: &[T], to: &mut [T]) {
    const PIECE: usize = 1 << 16;
    to.par_chunks_mut(PIECE)
        .zip(from.par_chunks(PIECE))
        .for_each(|(to, from)| to.copy_from_slice(from));
}

pub fn sort(bench: &Bench) -> Result<Measurement> {
    let (queue, len) = (cpu::queue()?, bench.size(1 << 24, 40_001));
    let given = Array::from_fn(len, scrambled);
    let (unsorted, mut ours, mut by_rayon) =
        (queue.upload(&given)?, queue.alloc(len)?, Array::zeros(len));
    let mut puna = || {
        queue.copy(&unsorted, &mut ours)?;
        Ok(queue.sort(&mut ours)?)
    };
    let mut rayon = || {
        copy_in_parallel(&given, &mut by_rayon);
        by_rayon.par_sort_unstable();
        Ok(())
    };
    let measurement = bench.race(queue.device(), 1, &mut [&mut puna, &mut rayon])?;
    verify(&queue.download(&ours)?, &by_rayon, 0.0)?;
    Ok(measurement)
}

pub fn sort_by_key(bench: &Bench) -> Result<Measurement> {
    let (queue, len) = (cpu::queue()?, bench.size(1 << 22, 40_001));
    let key = |index| 2.0 * unit_float(index) - 1.0;
    // The bits of a key, and its value.
    let given = Array::from_fn(len, |index| [key(index).to_bits(), index as u32]);
    let unsorted_keys = queue.upload(&Array::from_fn(len, key))?;
    let unsorted_values = queue.upload(&Array::from_fn(len, |index| index as u32))?;
    let (mut keys, mut values, mut by_rayon) =
        (queue.alloc(len)?, queue.alloc(len)?, Array::zeros(len));
    let mut puna = || {
        queue.copy(&unsorted_keys, &mut keys)?;
        queue.copy(&unsorted_values, &mut values)?;
        Ok(queue.sort_by_key(&mut keys, &mut values)?)
    };
    let mut rayon = || {
        copy_in_parallel(&given, &mut by_rayon);
        by_rayon.par_sort_by(|a, b| f32::from_bits(a[0]).total_cmp(&f32::from_bits(b[0])));
        Ok(())
    };
    let measurement = bench.race(queue.device(), 1, &mut [&mut puna, &mut rayon])?;
    let (sorted_keys, sorted_values): (Vec<_>, Vec<_>) =
        by_rayon.iter().map(|&[bits, value]| (f32::from_bits(bits), value)).unzip();
    verify(&queue.download(&keys)?, &sorted_keys, 0.0)?;
    verify(&queue.download(&values)?, &sorted_values, 0.0)?;
    Ok(measurement)
}

pub fn group_by_key(bench: &Bench) -> Result<Measurement> {
    type Group = unsafe extern "C" fn(usize, *const u32, usize, *mut u32, *mut u32);
    // SAFETY: this is its type in `exact.c`.
    let c_group: Group = unsafe { openmp::function("group_by_key")? };
    let (queue, len, groups) =
        (cpu::queue()?, bench.size(1 << 22, 40_001), bench.size(1 << 14, 300));
    let keys = Array::from_fn(len, |index| scrambled(index) % groups as u32);
    let (input, mut order, mut offsets) =
        (queue.upload(&keys)?, queue.alloc(len)?, queue.alloc(groups + 1)?);
    let (mut c_order, mut c_offsets) = (Array::zeros(len), Array::zeros(groups + 2));
    let mut puna = || {
        let segments = queue.group_by_key(&input, groups, &mut order)?;
        Ok(queue.copy(segments.offsets(), &mut offsets)?)
    };
    let mut c = || {
        // SAFETY: each key is below `groups`, and the arrays have the lengths that the function asks for.
        unsafe {
            c_group(len, keys.as_ptr(), groups, c_offsets.as_mut_ptr(), c_order.as_mut_ptr())
        };
        Ok(())
    };
    let measurement = bench.race(queue.device(), 1, &mut [&mut puna, &mut c])?;
    verify(&queue.download(&order)?, &c_order, 0.0)?;
    verify(&queue.download(&offsets)?, &c_offsets[..=groups], 0.0)?;
    Ok(measurement)
}

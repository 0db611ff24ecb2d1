//! A list whose length is on the CPU device, against the same with its length on the host.

use anyhow::Result;
use puna::algorithms::Plus;
use puna::prelude::*;

use super::cpu;
use crate::measure::{Bench, Measurement, verify};

#[puna::kernel]
fn weigh(i: Item, values: In<u32>, mut weights: Out<u32>) {
    weights[i] = values[i] % 8 + 1;
}

pub fn short_list(bench: &Bench) -> Result<Measurement> {
    let (queue, repeats) = (cpu::queue()?, bench.size(2000, 1));
    let (length, capacity) = (bench.size(10_000, 100), bench.size(1_000_000, 3000));
    let values = Vec::from_iter((0..length as u32).map(|k| k.wrapping_mul(0x9e37_79b9) >> 7));
    let vector = |data: &[u32]| DeviceVec::upload(&queue, data, capacity);
    let (list, mut weights, mut ours) = (vector(&values)?, vector(&[])?, vector(&[])?);
    let (buffer, mut known_weights) = (queue.upload(&values)?, queue.alloc(length)?);
    let mut known = queue.alloc(length)?;
    let mut on_device = || {
        for _ in 0..repeats {
            queue.launch(&list, weigh(&list, &mut weights))?;
            queue.inclusive_scan(&weights, &mut ours, Plus)?;
        }
        Ok(())
    };
    let mut on_host = || {
        for _ in 0..repeats {
            queue.launch(length, weigh(&buffer, &mut known_weights))?;
            queue.inclusive_scan(&known_weights, &mut known, Plus)?;
        }
        Ok(())
    };
    let measurement = bench.race(queue.device(), repeats, &mut [&mut on_device, &mut on_host])?;
    let mut total = 0;
    let expected = Vec::from_iter(values.iter().map(|value| {
        total += value % 8 + 1;
        total
    }));
    verify(&queue.download(&ours)?, &expected, 0.0)?;
    verify(&queue.download(&known)?, &expected, 0.0)?;
    Ok(measurement)
}

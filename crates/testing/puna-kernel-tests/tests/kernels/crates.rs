//! Helpers, structs, kernels and globals of another crate.

use puna::prelude::*;
use puna_kernel_tests::{CALLS, OFFSET, Scale, count, offset};

use crate::TestResult;

#[puna::kernel]
fn scaled(i: Item<2>, factor: u32, mut out: Out<u32, 2>) {
    out[i] = Scale::new(factor) * offset(i, i.linear() as u32) + OFFSET.get(i);
}

pub fn run(device: Device) -> TestResult {
    let queue = device.queue()?;
    let (mut row, mut grid) = (queue.alloc(2)?, queue.alloc([2, 2])?);
    // The other device's test runs at the same time and writes another value, which must not show here.
    let (own, zero) = (device.api().name().len() as u32, queue.read_global(&CALLS)?);
    assert_eq!((queue.read_global(&OFFSET)?, zero), (7, 0));
    queue.write_global(&OFFSET, own)?;
    queue.launch(2, count(&mut row))?;
    queue.launch([2, 2], scaled(10, &mut grid))?;
    assert_eq!(queue.download(&row)?, [own, own + 1]);
    assert_eq!(queue.download(&grid)?, [0, 10, 20, 30].map(|scaled| scaled + 11 * own));
    assert_eq!(queue.read_global(&CALLS)?, 6);

    queue.launch([2, 2], scaled(0, &mut grid))?;
    let error = queue.wait().expect_err("the scale is zero").to_string();
    assert!(error.contains("lib.rs:") && error.contains("a scale of zero"), "{error}");
    Ok(())
}

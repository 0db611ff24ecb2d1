//! Each rule of the stand-in fires, and its lawful neighbour does not.
#![allow(missing_docs, reason = "the condition below can empty the crate")]
#![cfg(standin)]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "every test is a run of driver calls, which the stand-in checks"
)]

mod control;
mod kernels;
mod memory;
mod streams;

use puna_standin::entry::cuda::*;
use puna_standin::{Driver, Rule, Vendor};

/// Runs a test in its own process, with CUDA device 0 current.
fn with_cuda(test: impl FnOnce(&'static Driver)) {
    puna_standin::isolated(|standin| {
        assert_eq!(unsafe { cuInit(0) }, 0);
        make_current(0);
        test(standin.driver(Vendor::Cuda));
    });
}

/// The result of a call that must succeed.
#[track_caller]
fn get<T: Default>(call: impl FnOnce(*mut T) -> i32) -> T {
    let mut result = T::default();
    assert_eq!(call(&mut result), 0);
    result
}

#[track_caller]
fn ok(status: i32) {
    assert_eq!(status, 0);
}

#[track_caller]
fn breaks(driver: &Driver, rule: Rule, call: impl FnOnce() -> i32) {
    let violations = driver.violations_during(|| assert_ne!(call(), 0));
    assert_eq!(violations.iter().map(|violation| violation.rule).collect::<Vec<_>>(), [rule]);
}

fn make_current(device: i32) {
    ok(unsafe { cuCtxSetCurrent(get(|context| cuDevicePrimaryCtxRetain(context, device))) });
}

fn stream() -> usize {
    get(|stream| unsafe { cuStreamCreateWithPriority(stream, 1, 0) })
}

fn event() -> usize {
    get(|event| unsafe { cuEventCreate(event, 0) })
}

fn alloc(len: usize) -> usize {
    get(|address| unsafe { cuMemAlloc_v2(address, len) })
}

fn download(address: usize, count: usize, stream: usize) -> Vec<u32> {
    let mut values = vec![0; count];
    ok(unsafe { cuMemcpyAsync(values.as_mut_ptr() as usize, address, 4 * count, stream) });
    ok(unsafe { cuStreamSynchronize(stream) });
    values
}

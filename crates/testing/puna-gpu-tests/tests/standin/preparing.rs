//! A preparation with empty arguments compiles all that longer ones need.

use puna::DeviceVec;
use puna::algorithms::{DeviceAlgorithmsExt, Plus, QueueAlgorithmsExt, Transform};

use super::*;

#[derive(Clone, Copy, puna::Value)]
struct IsOdd;

#[puna::func]
impl Transform<u16> for IsOdd {
    type Output = bool;

    fn apply(self, number: u16) -> bool {
        number % 2 == 1
    }
}

/// The arguments come from `queue`, and `on` runs the algorithms.
fn use_algorithms(on: &impl QueueAlgorithmsExt, queue: &Queue, length: usize) -> Result<()> {
    let numbers = vec![1u16; length];
    let (input, mut out) = (queue.upload(&numbers)?, queue.alloc(length)?);
    let (mut value, mut index) = (queue.alloc(1)?, queue.alloc(1)?);
    let mut vector = DeviceVec::upload(queue, &numbers, length * length)?;
    on.arg_min(&input, &mut value, &mut index)?;
    on.exclusive_scan(&input, &mut out, 0, Plus)?;
    on.integer_histogram(&input, &mut queue.alloc(length.min(3))?, ..)?;
    on.reduce(&vector, &mut value, 0, Plus)?;
    on.inclusive_scan_in_place(&mut vector, Plus)?;
    on.filter(&input, &mut vector, IsOdd)
}

fn use_sorts(on: &impl QueueAlgorithmsExt, queue: &Queue, length: usize) -> Result<()> {
    let (mut keys, mut values) =
        (queue.upload(&vec![1u8; length])?, queue.alloc::<u16, 1>(length)?);
    let mut order = queue.alloc(length)?;
    on.sort_by_key(&mut keys, &mut values)?;
    on.unique(&keys, &mut DeviceVec::with_capacity(queue, length)?)?;
    let groups = on.group_by_key(&keys, length.min(2), &mut order)?;
    on.segmented_reduce(&order, &groups, &mut queue.alloc(groups.len())?, 0, Plus)
}

#[test]
fn prepared_algorithms_compile_nothing_more() {
    puna_standin::isolated(|standin| {
        let platform = Platform::new(standin, Vendor::Cuda);
        let (device, calls) = (platform.device(0), || platform.driver.calls());
        let queue = device.queue().unwrap();
        use_algorithms(&device.prepare_algorithms().unwrap(), &queue, 0).unwrap();
        use_sorts(&device.prepare_algorithms().unwrap(), &queue, 0).unwrap();
        let prepared = calls();
        assert!(!prepared.contains_key("cuLaunchKernel"), "{prepared:?}");
        use_algorithms(&queue, &queue, 8200).unwrap();
        // Over 16 tiles, whose counts take a launch of their own.
        use_sorts(&queue, &queue, 70_000).unwrap();
        queue.wait().unwrap();
        assert_eq!(calls()["cuModuleGetFunction"], prepared["cuModuleGetFunction"]);
    });
}

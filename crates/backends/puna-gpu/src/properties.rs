//! Asking the driver what a device is.

use std::ffi::{c_char, c_int};

use puna_core::{DeviceKind, Properties, Result};

use crate::{Vendor, output, text};

/// What every supported card of both vendors allows.
const MAX_ARGUMENT_BYTES: usize = 4096;

/// The device's properties and its greatest pitch. This makes no context.
pub(crate) fn describe(vendor: &dyn Vendor, index: usize) -> Result<(Properties, usize)> {
    let (calls, attributes, id) = (vendor.calls(), vendor.attributes(), vendor.device_id(index)?);
    // HIP casts some unsigned limits to `int`, so a negative value is a large one.
    let get = |attribute: c_int| {
        // SAFETY: the driver checks both numbers.
        let value = output(|value| unsafe { calls.device_attribute.call(value, attribute, id) })?;
        Result::<usize>::Ok(usize::try_from(value).unwrap_or(c_int::MAX as usize))
    };
    let has = |attribute: c_int| get(attribute).map(|value| value != 0);
    let get_each = |[x, y, z]: [c_int; 3]| Result::<[usize; 3]>::Ok([get(x)?, get(y)?, get(z)?]);

    let mut name: [c_char; 256] = [0; 256];
    // SAFETY: the driver is not told of the last byte, which ends the string.
    let name = unsafe {
        calls.device_name.call(name.as_mut_ptr(), 255, id).map(|()| text(name.as_ptr()))
    }?;
    let mut properties = Properties::new(name.unwrap_or_default(), DeviceKind::Gpu);
    // SAFETY: the driver checks the number.
    properties.memory_bytes = output(|bytes| unsafe { calls.device_memory.call(bytes, id) })?;
    properties.multiprocessors = get(attributes.multiprocessors)?;
    properties.warp_size = get(attributes.warp_size)?;
    properties.shared_bytes_per_block = get(attributes.shared_bytes_per_block)?;
    properties.max_threads_per_block = get(attributes.max_threads_per_block)?;
    properties.max_block_extents = get_each(attributes.max_block)?;
    properties.max_grid_extents = get_each(attributes.max_grid)?;
    for (blocks, threads) in
        properties.max_grid_extents.iter_mut().zip(properties.max_block_extents)
    {
        // HIP limits the threads of a whole grid. Capping the blocks keeps even the largest within that.
        *blocks = (vendor.max_threads_per_dimension() / threads.max(1) as u64).min(*blocks as u64)
            as usize;
    }
    properties.max_argument_bytes = MAX_ARGUMENT_BYTES;
    properties.simd_bytes = 16;
    properties.supports_f64 = true;
    properties.supports_atomic64 = true;
    properties.supports_mapped = has(attributes.can_map_host_memory)?;
    properties.supports_unified =
        has(attributes.managed_memory)? && has(attributes.concurrent_managed_access)?;
    properties.supports_pools = calls.pools.is_some() && has(attributes.memory_pools)?;
    Ok((properties, get(attributes.max_pitch)?))
}

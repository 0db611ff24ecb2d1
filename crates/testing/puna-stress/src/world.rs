//! What all programs of a run share, whichever thread they are on.

use std::sync::Arc;

use puna::{AllocatorOptions, AllocatorPolicy, Device, DeviceAllocator, MemoryLocation, Result};
use puna_conformance::kit::POLICIES;

/// Keeps what all the allocators cache well within the memory of a stand-in device.
const MOST_CACHED_BYTES: usize = 32 << 20;

/// A device, with its allocators of device and of mapped memory under one policy.
#[derive(Clone)]
pub struct DeviceAllocators {
    pub device: Device,
    pub allocators: [Arc<DeviceAllocator>; 2],
}

/// Every device under every policy.
pub struct World(Vec<(AllocatorPolicy, Vec<DeviceAllocators>)>);

impl World {
    pub fn new(devices: &[Device]) -> Result<Self> {
        let under = |policy| {
            let sites = devices.iter().map(|device| DeviceAllocators::new(device, policy));
            Ok((policy, sites.collect::<Result<_>>()?))
        };
        POLICIES.into_iter().map(under).collect::<Result<_>>().map(Self)
    }

    pub fn sites(&self, policy: AllocatorPolicy) -> &[DeviceAllocators] {
        self.0.iter().find(|(known, _)| *known == policy).map_or(&[], |(_, sites)| sites)
    }

    pub fn allocators(&self) -> impl Iterator<Item = &Arc<DeviceAllocator>> {
        self.0.iter().flat_map(|(_, sites)| sites).flat_map(|site| &site.allocators)
    }
}

impl DeviceAllocators {
    fn new(device: &Device, policy: AllocatorPolicy) -> Result<Self> {
        // Switches, unlike a policy, fall back where there is no pool, as `PUNA_ALLOCATOR` does.
        let switches = puna::AllocatorSwitches::new()
            .caching(policy == AllocatorPolicy::Caching)
            .asynchronous(policy == AllocatorPolicy::Asynchronous);
        let options =
            AllocatorOptions::new().switches(switches).max_cached_bytes(MOST_CACHED_BYTES);
        let allocator = |location| DeviceAllocator::new(device, location, options);
        let allocators = [allocator(MemoryLocation::Device)?, allocator(MemoryLocation::Mapped)?];
        Ok(Self { device: device.clone(), allocators })
    }
}

//! How an allocator is set up.

use puna_core::{Device, Error, ErrorKind, MemoryLocation, Result};

use crate::{AllocatorPolicy, AllocatorSwitches};

/// The policy and limits of a [`DeviceAllocator`](crate::DeviceAllocator).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct AllocatorOptions {
    policy: Option<AllocatorPolicy>,
    switches: Option<AllocatorSwitches>,
    max_total_bytes: usize,
    max_cached_bytes: usize,
    max_cached_fraction: f64,
    fill_pattern: Option<u8>,
}

/// The options, as they apply to one location of one device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) policy: AllocatorPolicy,
    pub(crate) max_total_bytes: usize,
    pub(crate) max_cached_bytes: usize,
    pub(crate) fill_pattern: Option<u8>,
}

impl AllocatorOptions {
    /// The policy that `PUNA_ALLOCATOR` leaves on, and no limit but that on the cached fraction.
    pub const fn new() -> Self {
        Self {
            policy: None,
            switches: None,
            max_total_bytes: usize::MAX,
            max_cached_bytes: usize::MAX,
            max_cached_fraction: 0.8,
            fill_pattern: None,
        }
    }

    /// Exactly this policy, or an error where the device cannot offer it.
    pub const fn policy(self, policy: AllocatorPolicy) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// Chooses the policy with these switches instead of those of `PUNA_ALLOCATOR`.
    pub const fn switches(self, switches: AllocatorSwitches) -> Self {
        Self { switches: Some(switches), ..self }
    }

    /// The most that the allocator holds at once, in use or cached. Past it, allocating fails.
    pub const fn max_total_bytes(self, max_total_bytes: usize) -> Self {
        Self { max_total_bytes, ..self }
    }

    /// The most unused memory to keep. Past it, segments go back as soon as they are wholly free.
    pub const fn max_cached_bytes(self, max_cached_bytes: usize) -> Self {
        Self { max_cached_bytes, ..self }
    }

    /// The same limit as a fraction of the device's memory, 0.8 by default. The lower one holds.
    pub const fn max_cached_fraction(self, max_cached_fraction: f64) -> Self {
        Self { max_cached_fraction, ..self }
    }

    /// Sets every byte of each new block to `byte`, which shows up code that reads before it writes.
    pub const fn fill_pattern(self, byte: u8) -> Self {
        Self { fill_pattern: Some(byte), ..self }
    }

    /// These options for a device's mapped memory, for which no driver has a pool.
    pub(crate) fn for_mapped(self) -> Self {
        match self.policy {
            Some(AllocatorPolicy::Asynchronous) => self.policy(AllocatorPolicy::Synchronous),
            _ => self,
        }
    }

    #[track_caller]
    pub(crate) fn settle(self, device: &Device, location: MemoryLocation) -> Result<Settings> {
        let (fraction, properties) = (self.max_cached_fraction, device.properties());
        if !(0.0..=1.0).contains(&fraction) {
            let message = format!("a cached fraction of {fraction} is not between 0 and 1");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let select =
            |switches| AllocatorPolicy::best(location, properties.supports_pools, switches);
        let policy = match (self.policy, self.switches) {
            (Some(policy), _) => policy,
            (None, Some(switches)) => select(switches),
            (None, None) => select(AllocatorSwitches::from_env()?),
        };
        if policy == AllocatorPolicy::Asynchronous
            && select(AllocatorSwitches::new().caching(false)) != policy
        {
            let message = format!(
                "{device} cannot offer the asynchronous policy for {location} memory: \
                 that needs the device memory pools of CUDA 11.2 or HIP 5.5"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let by_fraction = (properties.memory_bytes as f64 * fraction) as usize;
        Ok(Settings {
            policy,
            max_total_bytes: self.max_total_bytes,
            max_cached_bytes: self.max_cached_bytes.min(by_fraction),
            fill_pattern: self.fill_pattern,
        })
    }
}

impl Default for AllocatorOptions {
    fn default() -> Self {
        Self::new()
    }
}

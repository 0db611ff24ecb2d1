//! Which allocator serves which memory.

use std::fmt;

use puna_core::{Api, Error, ErrorKind, MemoryLocation, Result};

/// How an allocator obtains its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum AllocatorPolicy {
    /// Each block is one call to the driver, and goes back once its work has ended.
    Synchronous = 0,
    /// Blocks come from the driver's pool, in the order of the queue's stream.
    Asynchronous = 1,
    /// Blocks are cut from large segments, which puna keeps for reuse.
    Caching = 2,
}

impl AllocatorPolicy {
    /// The best policy that the switches leave on.
    ///
    /// | Memory | Default | Caching off | Both off |
    /// |---|---|---|---|
    /// | CUDA or HIP device memory, with pools | caching | asynchronous | synchronous |
    /// | other device memory, and mapped memory | caching | synchronous | synchronous |
    /// | unified and heap memory | synchronous | synchronous | synchronous |
    ///
    /// ```
    /// # use puna::{AllocatorPolicy, AllocatorSwitches};
    /// # use puna::{Api, MemoryLocation};
    /// const UNCACHED: AllocatorSwitches = AllocatorSwitches::new().caching(false);
    /// const POLICY: AllocatorPolicy =
    ///     AllocatorPolicy::select(Api::Cuda, MemoryLocation::Device, true, UNCACHED);
    /// assert_eq!(POLICY, AllocatorPolicy::Asynchronous);
    /// ```
    pub const fn select(
        api: Api,
        location: MemoryLocation,
        supports_pools: bool,
        switches: AllocatorSwitches,
    ) -> Self {
        // No other API has pools, whatever the caller says.
        let has_pools = supports_pools && matches!(api, Api::Cuda | Api::Hip);
        Self::best(location, has_pools, switches)
    }

    /// What [`select`](Self::select) gives for a real device, whose back end says whether it has pools.
    pub(crate) const fn best(
        location: MemoryLocation,
        supports_pools: bool,
        switches: AllocatorSwitches,
    ) -> Self {
        match location {
            MemoryLocation::Device | MemoryLocation::Mapped if switches.caching => Self::Caching,
            MemoryLocation::Device if supports_pools && switches.asynchronous => Self::Asynchronous,
            _ => Self::Synchronous,
        }
    }
}

impl fmt::Display for AllocatorPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Synchronous => "synchronous",
            Self::Asynchronous => "asynchronous",
            Self::Caching => "caching",
        })
    }
}

/// Which policies [`AllocatorPolicy::select`] may choose, besides the synchronous one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct AllocatorSwitches {
    caching: bool,
    asynchronous: bool,
}

impl AllocatorSwitches {
    /// Both on.
    pub const fn new() -> Self {
        Self { caching: true, asynchronous: true }
    }

    /// What `PUNA_ALLOCATOR` says: `caching` or nothing leaves both on, `async` turns caching off,
    /// and `sync` turns both off.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for any other value.
    #[track_caller]
    pub fn from_env() -> Result<Self> {
        let setting = std::env::var_os("PUNA_ALLOCATOR").unwrap_or_default();
        match &*setting.to_string_lossy().trim().to_ascii_lowercase() {
            "" | "caching" => Ok(Self::new()),
            "async" => Ok(Self::new().caching(false)),
            "sync" => Ok(Self::new().caching(false).asynchronous(false)),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("PUNA_ALLOCATOR is {setting:?}; use one of caching, async, sync"),
            )),
        }
    }

    /// Whether the caching policy may be chosen.
    pub const fn caching(self, caching: bool) -> Self {
        Self { caching, ..self }
    }

    /// Whether the asynchronous policy may be chosen.
    pub const fn asynchronous(self, asynchronous: bool) -> Self {
        Self { asynchronous, ..self }
    }
}

impl Default for AllocatorSwitches {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::AllocatorPolicy::{Asynchronous, Caching, Synchronous};
    use super::*;

    #[test]
    fn follows_the_table() {
        let on = AllocatorSwitches::new();
        let columns = [on, on.caching(false), on.caching(false).asynchronous(false)];
        let row = |api, location, pools| {
            columns.map(|s| AllocatorPolicy::select(api, location, pools, s))
        };
        for api in [Api::Cuda, Api::Hip] {
            assert_eq!(
                row(api, MemoryLocation::Device, true),
                [Caching, Asynchronous, Synchronous]
            );
        }
        for &api in Api::ALL {
            assert_eq!(
                row(api, MemoryLocation::Device, false),
                [Caching, Synchronous, Synchronous]
            );
            assert_eq!(row(api, MemoryLocation::Mapped, true), [Caching, Synchronous, Synchronous]);
            assert_eq!(row(api, MemoryLocation::Unified, true), [Synchronous; 3]);
        }
        assert_eq!([Synchronous, Asynchronous, Caching].map(|policy| policy as u8), [0, 1, 2]);
    }
}

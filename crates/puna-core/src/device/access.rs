//! Which memory a device's kernels can reach.

use crate::internal::{Binding, Record};
use crate::memory::binding::check_aliasing;
use crate::memory::length::ONLY_ON_DEVICE;
use crate::{Device, Error, ErrorKind, MemoryLocation, Pod, Queue, Result, View};

impl Device {
    /// Whether kernels on this device can use the memory of `view`. Every launch checks this.
    ///
    /// | Memory | Reached by |
    /// |---|---|
    /// | `Device` | the device that it is on |
    /// | `Heap` | the CPU |
    /// | `Mapped`, `Unified` | the CPU, and the devices of its API that support that location |
    ///
    /// On OpenCL, only the device that allocated such memory shares it with the CPU.
    #[doc(alias = "isDataAccessible")]
    pub fn can_access<'a, T: Pod, const D: usize>(&self, view: impl Into<View<'a, T, D>>) -> bool {
        let mut reaches_all = true;
        Binding::each_read(view.into(), |part| {
            // Only an empty view of a batch is left with the batch's own record.
            reaches_all &= part.record().members().is_some() || self.reaches(part.record());
        });
        reaches_all
    }

    #[inline]
    fn reaches(&self, record: &Record) -> bool {
        match record.location() {
            MemoryLocation::Device => record.device() == Some(self),
            _ if self.runs_on_host() => true,
            location => self.supports(location) && self.shares_driver_with_owner(record),
        }
    }

    pub(crate) fn shares_driver_with_owner(&self, record: &Record) -> bool {
        record.device().is_some_and(|owner| self.shares_driver_with(owner))
    }

    fn supports(&self, location: MemoryLocation) -> bool {
        match location {
            MemoryLocation::Device => true,
            MemoryLocation::Heap => self.runs_on_host(),
            MemoryLocation::Mapped => self.properties().supports_mapped,
            MemoryLocation::Unified => self.properties().supports_unified,
        }
    }

    /// Checks that kernels here can reach every binding, and that none could race with another.
    #[track_caller]
    #[inline]
    pub(crate) fn check_bindings(&self, name: &str, bindings: &[Binding<'_>]) -> Result<()> {
        for binding in bindings {
            if binding.ignores_length {
                return Err(Error::invalid(format!(
                    "`{name}` cannot take a collection: {ONLY_ON_DEVICE}"
                )));
            } else if binding.record().members().is_some() {
                check_batch(name, binding)?;
            } else if !self.reaches(binding.record()) {
                return Err(self.out_of_reach(name, binding.record()));
            }
        }
        check_aliasing(name, bindings)
    }

    #[track_caller]
    #[cold]
    fn out_of_reach(&self, name: &str, record: &Record) -> Error {
        let location = record.location();
        if location != MemoryLocation::Heap && !self.supports(location) {
            return Error::unsupported(format!(
                "`{name}`: kernels on {self} cannot use {location} memory"
            ));
        }
        let memory = record.describe();
        let message =
            format!("`{name}` on {self} cannot reach {memory}; copy it to that device first");
        Error::new(ErrorKind::Inaccessible, message)
    }
}

impl Queue {
    /// [`Device::can_access`], for this queue's device.
    pub fn can_access<'a, T: Pod, const D: usize>(&self, view: impl Into<View<'a, T, D>>) -> bool {
        self.device().can_access(view)
    }
}

/// Whoever can use a batch binds its members. The batch itself has no memory, and suits only an empty view.
#[track_caller]
#[cold]
fn check_batch(name: &str, binding: &Binding<'_>) -> Result<()> {
    if binding.is_empty() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "`{name}` needs each view in one allocation; pass the members of a batch one at a time"
    )))
}

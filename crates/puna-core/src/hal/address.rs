//! Where memory is, in a back end's terms.

use crate::Device;

/// A byte within an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The back end's name for the whole allocation: a device pointer, or a `cl_mem`.
    pub handle: usize,
    /// Bytes from the start of the allocation.
    pub offset: usize,
    /// The same byte for the host, with the offset applied. Null in a driver's device memory.
    pub host: *mut u8,
}

// SAFETY: an address is only a number; whoever dereferences it answers for the access.
unsafe impl Send for Address {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address {}

impl Address {
    /// The address of an empty allocation.
    pub const NULL: Self = Self::on_device(0);

    /// The start of an allocation that the host cannot reach.
    pub const fn on_device(handle: usize) -> Self {
        Self { handle, offset: 0, host: std::ptr::null_mut() }
    }

    /// The start of an allocation that host and device know by the same pointer.
    pub fn on_host(host: *mut u8) -> Self {
        Self { handle: host.expose_provenance(), offset: 0, host }
    }

    /// The address `bytes` further on.
    #[must_use]
    #[inline]
    pub fn advanced(self, bytes: usize) -> Self {
        let host = if self.host.is_null() { self.host } else { self.host.wrapping_add(bytes) };
        Self { handle: self.handle, offset: self.offset + bytes, host }
    }

    /// The device pointer, on APIs whose handles are pointers.
    #[inline]
    pub fn device_pointer(self) -> usize {
        self.handle + self.offset
    }

    /// A number with this address's alignment. `owner` is the device that allocated the memory, if any.
    /// An opaque allocation hides where it starts, but that start suits every type.
    #[inline]
    pub fn position(self, owner: Option<&Device>) -> usize {
        match self {
            _ if !self.host.is_null() => self.host.addr(),
            _ if self.is_opaque(owner) => self.offset,
            _ => self.device_pointer(),
        }
    }

    /// Whether this is device memory of `owner` to which there is no pointer.
    #[inline]
    pub(crate) fn is_opaque(self, owner: Option<&Device>) -> bool {
        self.host.is_null()
            && owner.is_some_and(|owner| owner.capabilities().has_opaque_allocations)
    }
}

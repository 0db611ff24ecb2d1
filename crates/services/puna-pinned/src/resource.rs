//! The interface of a resource, and a handle to any.

use std::alloc::Layout;
use std::any::Any;
use std::fmt::Debug;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use puna_core::{Device, MemoryLocation, Result};

/// A source of raw host memory.
///
/// # Safety
///
/// `allocate` returns memory that fits the layout, is in `location` of `device`, and that nothing
/// else uses until it is deallocated or the resource is dropped. Moving the resource does not move
/// it. `location` and `device` always give the same answer.
pub unsafe trait MemoryResource: Any + Debug + Send + Sync {
    /// Memory of any size, zero included, and any alignment. It may be uninitialised.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`, or the driver's.
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>>;

    /// Returns memory.
    ///
    /// # Safety
    ///
    /// `start` came from `allocate` of an equal resource, with this layout, and is not used again.
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout);

    /// Where the memory is. It is never `Device`.
    fn location(&self) -> MemoryLocation;

    /// The device whose driver the memory comes from, unless it is on the heap.
    fn device(&self) -> Option<&Device>;

    /// Whether either resource can deallocate the other's memory. By default, only if they are one.
    fn is_equal(&self, other: &dyn MemoryResource) -> bool {
        std::ptr::addr_eq(self, other) && self.type_id() == other.type_id()
    }
}

/// A cloneable handle to a resource of any type, made from an `Arc` or a `'static` reference.
#[derive(Clone, Debug)]
pub struct ResourceHandle(Held);

#[derive(Clone, Debug)]
enum Held {
    /// A static resource has no reference count for threads to contend on.
    Forever(&'static dyn MemoryResource),
    Counted(Arc<dyn MemoryResource>),
}

impl Deref for ResourceHandle {
    type Target = dyn MemoryResource;

    #[inline]
    fn deref(&self) -> &dyn MemoryResource {
        match &self.0 {
            Held::Forever(resource) => *resource,
            Held::Counted(resource) => &**resource,
        }
    }
}

impl<R: MemoryResource> From<&'static R> for ResourceHandle {
    #[inline]
    fn from(resource: &'static R) -> Self {
        Self(Held::Forever(resource))
    }
}

impl<R: MemoryResource> From<Arc<R>> for ResourceHandle {
    fn from(resource: Arc<R>) -> Self {
        Self(Held::Counted(resource))
    }
}

impl From<Arc<dyn MemoryResource>> for ResourceHandle {
    fn from(resource: Arc<dyn MemoryResource>) -> Self {
        Self(Held::Counted(resource))
    }
}

impl PartialEq for ResourceHandle {
    fn eq(&self, other: &Self) -> bool {
        self.is_equal(&**other)
    }
}

// SAFETY: it passes everything on to the one resource that it keeps alive.
unsafe impl MemoryResource for ResourceHandle {
    #[inline]
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>> {
        (**self).allocate(layout)
    }

    #[inline]
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { (**self).deallocate(start, layout) }
    }

    fn location(&self) -> MemoryLocation {
        (**self).location()
    }

    fn device(&self) -> Option<&Device> {
        (**self).device()
    }

    fn is_equal(&self, other: &dyn MemoryResource) -> bool {
        match (other as &dyn Any).downcast_ref::<Self>() {
            Some(handle) => self.is_equal(&**handle),
            None => (**self).is_equal(other),
        }
    }
}

//! puna's objects in an API's own terms.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut;

use crate::hal::Address;
use crate::memory::Shape;
use crate::{Pod, View};

/// A device's handles, which puna owns and which stay valid for as long as the process runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NativeDevice {
    device: usize,
    context: usize,
}

impl NativeDevice {
    #[doc(hidden)]
    pub fn new(device: usize, context: usize) -> Self {
        Self { device, context }
    }

    /// The `CUdevice`, the HIP device number or the `cl_device_id`; zero on the CPU.
    pub fn device(self) -> usize {
        self.device
    }

    /// The primary `CUcontext` or the `cl_context`; null for HIP and the CPU.
    pub fn context(self) -> *mut c_void {
        with_exposed_provenance_mut(self.context)
    }
}

/// A queue's stream, which [`Queue::enqueue_native`](crate::Queue::enqueue_native) lends to foreign code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NativeStream(usize);

impl NativeStream {
    pub(crate) fn new(handle: usize) -> Self {
        Self(handle)
    }

    /// The `CUstream`, `hipStream_t` or `cl_command_queue`; null on the CPU.
    pub fn as_ptr(self) -> *mut c_void {
        with_exposed_provenance_mut(self.0)
    }
}

/// A view as foreign code needs it: where it starts, and how it is laid out.
pub struct NativeView<T, const D: usize = 1> {
    address: Address,
    is_cl_mem: bool,
    shape: Shape<D>,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod, const D: usize> NativeView<T, D> {
    pub(crate) fn of(view: View<'_, T, D>) -> Self {
        let address = view.address();
        let is_cl_mem = address.is_opaque(view.device());
        let shape = Shape { extents: view.extents(), strides: view.strides() };
        Self { address, is_cl_mem, shape, element: PhantomData }
    }

    /// The first element, as the device's kernels see it. OpenCL device memory has no pointer, so
    /// this is null there; use [`cl_mem`](Self::cl_mem).
    pub fn as_ptr(&self) -> *mut T {
        match self.address {
            _ if self.is_cl_mem => std::ptr::null_mut(),
            Address { host, .. } if !host.is_null() => host.cast(),
            address => with_exposed_provenance_mut(address.device_pointer()),
        }
    }

    /// For OpenCL device memory, the `cl_mem` and the offset of the first element in bytes.
    pub fn cl_mem(&self) -> Option<(*mut c_void, usize)> {
        self.is_cl_mem
            .then(|| (with_exposed_provenance_mut(self.address.handle), self.address.offset))
    }

    /// The length of each dimension, slowest first.
    pub fn extents(&self) -> [usize; D] {
        self.shape.extents
    }

    /// The elements from one index of each dimension to the next.
    pub fn strides(&self) -> [usize; D] {
        self.shape.strides
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.len()
    }

    /// Whether any extent is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements follow each other with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.shape.is_contiguous()
    }

    /// The elements of a contiguous view of memory that the host can reach.
    pub(crate) fn host_elements(&self) -> *mut [T] {
        let has_bytes = self.len() * size_of::<T>() > 0;
        let start = if has_bytes { self.address.host.cast() } else { std::ptr::dangling_mut() };
        std::ptr::slice_from_raw_parts_mut(start, self.len())
    }
}

impl<T, const D: usize> Clone for NativeView<T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for NativeView<T, D> {}

impl<T, const D: usize> fmt::Debug for NativeView<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("NativeView").field("address", &self.address))
            .field("extents", &self.shape.extents)
            .field("strides", &self.shape.strides)
            .finish()
    }
}

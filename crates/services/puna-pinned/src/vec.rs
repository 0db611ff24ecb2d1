//! A growable array in a resource's memory.

use std::alloc::Layout;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::ptr::NonNull;

use puna_core::{Error, ErrorKind, HostBuffer, MemoryLocation, Pod, Result};

use crate::{HeapResource, MemoryResource, ResourceHandle, pinned_memory_resource};

/// A `Vec` in the memory of any resource, usually a pinned one, that can become a [`HostBuffer`] and
/// come back without a copy.
///
/// Pinned memory is scarce, so growing returns an error where `Vec` would abort.
///
/// ```
/// # use puna::pinned::*;
/// let queue = puna::default_device()?.queue()?;
/// let mut counts = PinnedVec::new_in(pinned_memory_resource(queue.device()));
/// counts.extend_from_slice(&[1, 2, 3])?;
///
/// let mut buffer = counts.into_host_buffer()?;
/// queue.fill(buffer.slice_mut(1..)?, 0)?;
/// let counts = PinnedVec::from_host_buffer(buffer)?; // waits for the fill
/// assert_eq!(*counts, [1, 0, 0]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct PinnedVec<T> {
    storage: VecStorage,
    len: usize,
    element: PhantomData<T>,
}

/// One allocation of a resource, or none if the layout is empty.
struct VecStorage {
    start: NonNull<u8>,
    layout: Layout,
    resource: ResourceHandle,
}

// SAFETY: the storage owns its bytes, and resources can be used from any thread.
unsafe impl Send for VecStorage {}
// SAFETY: a shared storage gives no way to change the bytes.
unsafe impl Sync for VecStorage {}

impl Drop for VecStorage {
    #[inline]
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: this resource gave it with this layout, and its owner is going.
            unsafe { self.resource.deallocate(self.start, self.layout) };
        }
    }
}

impl<T: Pod> PinnedVec<T> {
    /// An empty vector, which allocates nothing yet.
    #[inline]
    pub fn new_in(resource: impl Into<ResourceHandle>) -> Self {
        let layout = Layout::new::<[T; 0]>();
        let storage =
            VecStorage { start: layout.dangling_ptr(), layout, resource: resource.into() };
        Self { storage, len: 0, element: PhantomData }
    }

    /// An empty vector with room for `capacity` elements.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`, or the driver's. So it is for every method that can grow the vector, which is
    /// then unchanged.
    #[track_caller]
    #[inline]
    pub fn with_capacity_in(capacity: usize, resource: impl Into<ResourceHandle>) -> Result<Self> {
        let mut vec = Self::new_in(resource);
        vec.reserve(capacity)?;
        Ok(vec)
    }

    /// The resource that its memory comes from.
    pub fn resource(&self) -> &ResourceHandle {
        &self.storage.resource
    }

    /// How many elements fit without growing.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.storage.layout.size().checked_div(size_of::<T>()).unwrap_or(usize::MAX)
    }

    /// Makes room for `additional` more elements.
    ///
    /// # Errors
    ///
    /// See [`with_capacity_in`](Self::with_capacity_in).
    #[track_caller]
    #[inline]
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        if additional <= self.capacity() - self.len {
            return Ok(());
        }
        let Some(Ok(exact)) = self.len.checked_add(additional).map(Layout::array::<T>) else {
            return Err(Error::new(
                ErrorKind::OutOfMemory,
                format!("{additional} more elements overflow"),
            ));
        };
        let (site, resource) = (Location::caller(), self.storage.resource.clone());
        let allocate = |layout| resource.allocate(layout).map(|start| (start, layout));
        // Doubling keeps pushes cheap. If that much is refused, the exact size is tried.
        let doubled = Layout::array::<T>(self.capacity().saturating_mul(2)).ok();
        let roomy = doubled.filter(|doubled| doubled.size() > exact.size()).map(allocate);
        let (start, layout) = match roomy {
            Some(Ok(granted)) => granted,
            _ => allocate(exact).map_err(|error| error.at(site))?,
        };
        // SAFETY: the new memory is separate, aligned for `T` and longer than the elements.
        unsafe { start.cast::<T>().copy_from_nonoverlapping(self.start(), self.len) };
        self.storage = VecStorage { start, layout, resource };
        Ok(())
    }

    /// Appends an element.
    ///
    /// # Errors
    ///
    /// See [`with_capacity_in`](Self::with_capacity_in).
    #[track_caller]
    #[inline]
    pub fn push(&mut self, value: T) -> Result<()> {
        self.extend_from_slice(&[value])
    }

    /// Appends the elements of a slice.
    ///
    /// # Errors
    ///
    /// See [`with_capacity_in`](Self::with_capacity_in).
    #[track_caller]
    #[inline]
    pub fn extend_from_slice(&mut self, values: &[T]) -> Result<()> {
        self.reserve(values.len())?;
        // SAFETY: there is room after the elements, and `values` cannot borrow it.
        unsafe {
            self.start()
                .add(self.len)
                .as_ptr()
                .copy_from_nonoverlapping(values.as_ptr(), values.len())
        };
        self.len += values.len();
        Ok(())
    }

    /// Cuts the vector to `len`, or fills it up to there with `value`.
    ///
    /// # Errors
    ///
    /// See [`with_capacity_in`](Self::with_capacity_in).
    #[track_caller]
    #[inline]
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        self.reserve(len.saturating_sub(self.len))?;
        // SAFETY: each index is within the capacity.
        (self.len..len).for_each(|index| unsafe { self.start().add(index).write(value) });
        self.len = len;
        Ok(())
    }

    /// Removes the last element.
    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.len -= 1;
        Some(last)
    }

    /// Keeps at most `len` elements, and all the memory.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Removes all elements, and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The same memory as a buffer, which queues can use. If the buffer is dropped, the memory goes
    /// back to the resource once their work has ended.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the resource's location and device contradict each other.
    #[track_caller]
    pub fn into_host_buffer(self) -> Result<HostBuffer<T>> {
        let (resource, start) = (self.resource().clone(), self.start().as_ptr());
        // SAFETY: the elements are initialised, the resource vouches for where they are, and the
        // storage that owns them moves into the buffer.
        unsafe {
            HostBuffer::from_raw_parts(
                resource.location(),
                resource.device(),
                start,
                self.len,
                self.storage,
            )
        }
    }

    /// Waits for the work that uses `buffer`, and makes it a vector. One that came from
    /// [`into_host_buffer`](Self::into_host_buffer) is not copied. Any other is, to the shared pinned
    /// resource of its device, or to the heap.
    ///
    /// # Errors
    ///
    /// Those of [`HostBuffer::write`], and of growing.
    #[track_caller]
    pub fn from_host_buffer(mut buffer: HostBuffer<T>) -> Result<Self> {
        let len = buffer.write()?.len();
        let resource: ResourceHandle = match buffer.device() {
            Some(device) if buffer.location() != MemoryLocation::Heap => {
                pinned_memory_resource(device).into()
            }
            _ => (&HeapResource).into(),
        };
        match buffer.into_block().into_owner::<VecStorage>() {
            Ok(storage) if storage.start.cast::<T>().is_aligned() => {
                Ok(Self { storage, len, element: PhantomData })
            }
            // Only a buffer with no bytes can have been given a type that it is not aligned for.
            Ok(storage) => Ok(Self { len, ..Self::new_in(storage.resource.clone()) }),
            Err(block) => {
                let mut vec = Self::new_in(resource);
                vec.extend_from_slice(HostBuffer::<T>::from_block(block, len)?.read()?)?;
                Ok(vec)
            }
        }
    }

    #[inline]
    fn start(&self) -> NonNull<T> {
        self.storage.start.cast()
    }
}

impl<T: Pod> Deref for PinnedVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the storage is aligned for `T`, and its first `len` elements are initialised.
        unsafe { std::slice::from_raw_parts(self.start().as_ptr(), self.len) }
    }
}

impl<T: Pod> DerefMut for PinnedVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the vector is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(self.start().as_ptr(), self.len) }
    }
}

impl<T: Pod> AsRef<[T]> for PinnedVec<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> AsMut<[T]> for PinnedVec<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<'a, T: Pod> IntoIterator for &'a PinnedVec<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Pod> IntoIterator for &'a mut PinnedVec<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T: Pod + PartialEq> PartialEq for PinnedVec<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Pod + Eq> Eq for PinnedVec<T> {}

impl<T: Pod + fmt::Debug> fmt::Debug for PinnedVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

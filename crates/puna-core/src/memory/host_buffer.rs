//! Host memory that queued work can use.

use std::marker::PhantomData;

use super::{Shape, buffer_methods};
use crate::internal::Access;
use crate::schedule::{Dependencies, Passing};
use crate::{Block, Device, Error, IntoExtents, MemoryLocation, Pod, Result, View, ViewMut};

/// A dense array of rank `D` in heap, mapped or unified memory, which both the host and queues use.
///
/// [`read`](Self::read) and [`write`](Self::write) wait for the queued work that conflicts with
/// them, and then lend the elements as a plain slice, slowest dimension first.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let mut pinned = queue.alloc_mapped::<u32, 1>(3)?;
/// pinned.write()?.copy_from_slice(&[1, 2, 3]);
/// let mut on_device = queue.alloc_like(&pinned)?;
/// queue.copy(&pinned, &mut on_device)?;
/// pinned.write()?[0] = 9; // waits for the copy
/// assert_eq!(queue.download(&on_device)?, [1, 2, 3]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct HostBuffer<T, const D: usize = 1> {
    block: Block,
    shape: Shape<D>,
    element: PhantomData<fn() -> T>,
}

buffer_methods!(HostBuffer);

impl<T: Pod, const D: usize> HostBuffer<T, D> {
    /// A buffer of zeros on the heap.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`, also if the size overflows.
    #[track_caller]
    pub fn heap(extents: impl IntoExtents<D>) -> Result<Self> {
        let shape = Shape::dense::<T>(extents.into_extents())?;
        Ok(Self::from_parts(Block::on_heap(shape.layout::<T>()?)?, shape))
    }

    /// A buffer of zeros in `location`, straight from the driver of `device`.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for device memory, `Unsupported` if the device lacks the location, and
    /// `OutOfMemory`.
    #[track_caller]
    pub fn new_in(
        location: MemoryLocation,
        device: &Device,
        extents: impl IntoExtents<D>,
    ) -> Result<Self> {
        if location == MemoryLocation::Device {
            return Err(Error::invalid(
                "a host buffer cannot be in device memory; use `device.alloc`",
            ));
        }
        let shape = Shape::dense::<T>(extents.into_extents())?;
        Ok(Self::from_parts(device.allocate(location, shape.layout::<T>()?)?, shape))
    }

    /// A buffer in `block`.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` unless the block is host memory, large enough and aligned for `T`.
    #[track_caller]
    pub fn from_block(block: Block, extents: impl IntoExtents<D>) -> Result<Self> {
        let shape = Shape::dense::<T>(extents.into_extents())?;
        if block.location() == MemoryLocation::Device || !block.holds(shape.layout::<T>()?) {
            let extents = shape.extents;
            return Err(Error::invalid(format!(
                "{block:?} cannot hold a host buffer of {extents:?}"
            )));
        }
        Ok(Self::from_parts(block, shape))
    }

    /// The device that allocated the memory, unless it is on the heap.
    pub fn device(&self) -> Option<&Device> {
        self.block.device()
    }

    /// Waits for queued writes, and lends the elements.
    ///
    /// # Errors
    ///
    /// The failure of the work that wrote them. `WouldDeadlock` inside a task that such work is
    /// queued behind.
    #[track_caller]
    pub fn read(&self) -> Result<&[T]> {
        self.wait_for(Access::Read)?;
        // SAFETY: no write is unfinished, and queueing one takes `&mut self`.
        Ok(unsafe { &*self.view().host_elements() })
    }

    /// Waits for all queued uses, and lends the elements for changing.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    #[track_caller]
    pub fn write(&mut self) -> Result<&mut [T]> {
        self.wait_for(Access::Write)?;
        // SAFETY: all uses have ended.
        Ok(unsafe { self.claim() })
    }

    /// Like [`write`](Self::write), for a caller that will replace every element. It clears the
    /// failure of earlier work instead of returning it.
    ///
    /// # Errors
    ///
    /// `WouldDeadlock` inside a task that a use of the buffer is queued behind.
    #[track_caller]
    pub fn overwrite(&mut self) -> Result<&mut [T]> {
        self.wait_for(Access::Overwrite)?;
        // SAFETY: all uses have ended.
        Ok(unsafe { self.claim() })
    }

    /// The future form of [`read`](Self::read).
    ///
    /// # Errors
    ///
    /// As for `read`.
    pub async fn read_async(&self) -> Result<&[T]> {
        all_passed(self.blocking(Access::Read)).await?;
        self.read()
    }

    /// The future form of [`write`](Self::write).
    ///
    /// # Errors
    ///
    /// As for `write`.
    pub async fn write_async(&mut self) -> Result<&mut [T]> {
        all_passed(self.blocking(Access::Write)).await?;
        self.write()
    }

    /// The future form of [`overwrite`](Self::overwrite).
    ///
    /// # Errors
    ///
    /// As for `overwrite`.
    pub async fn overwrite_async(&mut self) -> Result<&mut [T]> {
        all_passed(self.blocking(Access::Overwrite)).await?;
        self.overwrite()
    }

    /// Waits for all queued uses, and returns the elements. A buffer that was made from a `Vec`
    /// gives it back without a copy.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), and `OutOfMemory`.
    #[track_caller]
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        let (len, shape) = (self.write()?.len(), self.shape);
        match self.block.into_vec(len) {
            Ok(vec) => Ok(vec),
            Err(block) => {
                let mut vec = zeroed_vec(len)?;
                vec.copy_from_slice(Self::from_parts(block, shape).read()?);
                Ok(vec)
            }
        }
    }

    /// The first element, for foreign code. Nothing waits: call [`write`](Self::write) first, and
    /// queue no use of the buffer while the pointer is in use.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.view().host_elements().cast()
    }

    fn blocking(&self, access: Access) -> Dependencies {
        self.record().lock_marks().blocking(access)
    }

    #[track_caller]
    fn wait_for(&self, access: Access) -> Result<()> {
        for dependency in self.blocking(access) {
            dependency.wait()?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// No queued use is unfinished.
    unsafe fn claim(&mut self) -> &mut [T] {
        self.block.forget_failures();
        // SAFETY: nothing else uses the memory, and queueing a use takes a borrow of `self`.
        unsafe { &mut *self.view().host_elements() }
    }
}

/// Makes a heap buffer of the vector's elements, without a copy.
impl<T: Pod> From<Vec<T>> for HostBuffer<T> {
    fn from(vec: Vec<T>) -> Self {
        let shape = Shape { extents: [vec.len()], strides: [1] };
        Self::from_parts(Block::from_vec(vec, None), shape)
    }
}

async fn all_passed(dependencies: Dependencies) -> Result<()> {
    for dependency in dependencies {
        Passing::new(dependency).await?;
    }
    Ok(())
}

#[track_caller]
pub(crate) fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    match bytemuck::try_zeroed_vec(len) {
        Ok(vec) => Ok(vec),
        Err(()) => Err(super::block::heap_exhausted(len.saturating_mul(size_of::<T>()))),
    }
}

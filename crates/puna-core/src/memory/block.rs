//! Untyped memory with one owner, and the record that tracks its use.

use std::alloc::Layout;
use std::any::Any;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::members::MemberList;
use crate::hal::Address;
use crate::internal::{Marks, Mutex, MutexGuard};
use crate::runtime::reaper;
use crate::{Device, Error, ErrorKind, MemoryLocation, Result, Si};

/// Keeps memory allocated for as long as it lives.
pub(crate) type Owner = Box<dyn Any + Send>;

/// An allocator, as the blocks that it has handed out see it.
pub trait Recycler: Send + Sync {
    /// Takes back a dropped block's record, whose marks may not have passed. It must not block.
    fn recycle(self: Arc<Self>, record: Box<Record>);
}

/// What core knows of one allocation.
pub struct Record {
    device: Option<Device>,
    location: MemoryLocation,
    address: Address,
    bytes: usize,
    /// The bytes of its buffer's elements, without padding. A view with this many is the whole buffer,
    /// so overwriting it clears a failure.
    payload: usize,
    /// Whether several mutable views of it can exist, which the borrow checker then cannot see.
    is_aliasable: bool,
    marks: Mutex<Marks>,
    /// What it stands for, if it is a batch's and has no memory of its own.
    members: Option<Box<MemberList>>,
    /// Where its block goes when dropped. Kept here, it leaves a block small enough for a register.
    origin: BlockOrigin,
    #[cfg(loom)]
    serial: u64,
    /// A number for the recycler's own use.
    pub tag: usize,
}

impl Record {
    /// The record of memory that no work uses.
    ///
    /// # Safety
    ///
    /// `address` is the start of `bytes` bytes in `location`, of `device` unless that is `Heap`,
    /// initialised if the host can reach them. While a block made from this record lives, and until
    /// its marks have passed, they stay allocated and nothing else uses them.
    #[inline]
    pub unsafe fn new(
        device: Option<Device>,
        location: MemoryLocation,
        address: Address,
        bytes: usize,
    ) -> Box<Self> {
        let (marks, tag) = (Mutex::default(), 0);
        Box::new(Self {
            device,
            location,
            address,
            bytes,
            payload: bytes,
            is_aliasable: false,
            marks,
            members: None,
            origin: BlockOrigin::Nowhere,
            #[cfg(loom)]
            serial: crate::QueueId::fresh().get(),
            tag,
        })
    }

    /// The record of a batch, which is said to be where its first member is.
    pub(super) fn of_batch(members: MemberList) -> Box<Self> {
        let first = members.records().next();
        let location = first.map_or(MemoryLocation::Heap, Self::location);
        // SAFETY: there are no bytes to answer for.
        let mut record =
            unsafe { Self::new(first.and_then(Self::device).cloned(), location, Address::NULL, 0) };
        record.is_aliasable = members.records().any(Self::is_aliasable);
        record.members = Some(Box::new(members));
        record
    }

    #[inline]
    pub(crate) fn members(&self) -> Option<&MemberList> {
        self.members.as_deref()
    }

    /// The first byte.
    #[inline]
    pub fn address(&self) -> Address {
        self.address
    }

    /// The length.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Points a recycled record at other bytes of the same device and location.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), except that the marks may cover work that still uses the bytes.
    #[inline]
    pub unsafe fn reassign(&mut self, address: Address, bytes: usize) {
        (self.address, self.bytes, self.is_aliasable) = (address, bytes, false);
    }

    /// Like [`reassign`](Self::reassign), with the same start.
    ///
    /// # Safety
    ///
    /// As for `reassign`.
    #[inline]
    pub unsafe fn resize(&mut self, bytes: usize) {
        (self.bytes, self.is_aliasable) = (bytes, false);
    }

    /// The work that uses the memory.
    ///
    /// # Safety
    ///
    /// When the record next becomes a block, its marks cover all unfinished work on its bytes.
    #[inline]
    pub unsafe fn marks_mut(&mut self) -> &mut Marks {
        self.marks.get_mut()
    }

    /// Records are locked in this order: by address, or under loom by a serial number, since each run of a
    /// model must take the same order and addresses vary.
    #[inline]
    pub(crate) fn lock_rank(&self) -> impl Ord + use<> {
        #[cfg(loom)]
        return self.serial;
        #[cfg(not(loom))]
        std::ptr::from_ref(self)
    }

    #[inline]
    pub(crate) fn lock_marks(&self) -> MutexGuard<'_, Marks> {
        self.marks.lock()
    }

    #[inline]
    pub(crate) fn device(&self) -> Option<&Device> {
        self.device.as_ref()
    }

    #[inline]
    pub(crate) fn location(&self) -> MemoryLocation {
        self.location
    }

    #[inline]
    pub(crate) fn payload(&self) -> usize {
        self.payload
    }

    #[inline]
    pub(crate) fn is_aliasable(&self) -> bool {
        self.is_aliasable
    }

    /// Whether users can touch the memory from the host.
    #[inline]
    pub(crate) fn is_host_visible(&self) -> bool {
        self.location != MemoryLocation::Device
    }

    /// Whether queues may use separate boxes of the memory at once, even if one of them writes.
    #[inline]
    pub(crate) fn is_divisible(&self) -> bool {
        self.is_host_visible()
            || self.device().is_some_and(|device| device.capabilities().allows_concurrent_changes)
    }

    /// A number with the alignment of the byte at `offset`.
    #[inline]
    pub fn position(&self, offset: usize) -> usize {
        match &self.members {
            Some(members) => members.position(offset),
            None => self.address.advanced(offset).position(self.device()),
        }
    }

    pub(crate) fn describe(&self) -> String {
        match &self.device {
            _ if self.members.is_some() => "the members of a batch".to_owned(),
            Some(device) => format!("{} memory of {device}", self.location),
            None => format!("{} memory", self.location),
        }
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", Si::bytes(self.bytes), self.describe())
    }
}

/// Untyped memory from an [`Allocator`](crate::Allocator).
///
/// Dropping a block never blocks. The memory goes back to where it came from, and is not used again
/// before the work that was queued on it allows. [`Buffer::from_block`](crate::Buffer::from_block)
/// and [`HostBuffer::from_block`](crate::HostBuffer::from_block) give it a type.
pub struct Block {
    record: ManuallyDrop<Box<Record>>,
}

#[derive(Default)]
enum BlockOrigin {
    #[default]
    Nowhere,
    /// Ordinary memory of the process, which any thread can free at once.
    Heap(Owner),
    /// Freeing it may block, or run the user's code.
    Foreign(Owner),
    Allocator(Arc<dyn Recycler>),
}

// SAFETY: only the owner is not `Sync`, and a shared block reads nothing of it but its type.
unsafe impl Sync for BlockOrigin {}

impl Block {
    #[inline]
    fn new(mut record: Box<Record>, origin: BlockOrigin) -> Self {
        record.origin = origin;
        Self { record: ManuallyDrop::new(record) }
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.record.bytes
    }

    /// Whether the length is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where the memory is.
    pub fn location(&self) -> MemoryLocation {
        self.record.location
    }

    /// The device that the memory belongs to, unless it is on the heap.
    pub fn device(&self) -> Option<&Device> {
        self.record.device()
    }

    /// A block that returns its record to `recycler` when dropped.
    ///
    /// # Safety
    ///
    /// The record is as [`Record::new`] and [`Record::marks_mut`] require.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn recycled_by(record: Box<Record>, recycler: Arc<dyn Recycler>) -> Self {
        Self::new(record, BlockOrigin::Allocator(recycler))
    }

    /// A block of no bytes.
    #[doc(hidden)]
    pub fn empty(device: Option<&Device>, location: MemoryLocation) -> Self {
        // SAFETY: there are no bytes to answer for.
        let record = unsafe { Record::new(device.cloned(), location, Address::NULL, 0) };
        Self::new(record, BlockOrigin::Nowhere)
    }

    /// What core knows of the memory.
    #[doc(hidden)]
    #[inline]
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The work that uses the memory, as of now.
    #[doc(hidden)]
    pub fn marks(&self) -> Marks {
        self.record.lock_marks().clone()
    }

    /// Keeps the memory from reuse until `marks` have passed too.
    #[doc(hidden)]
    pub fn inherit(&mut self, marks: &Marks) {
        self.record.marks.get_mut().inherit(marks);
    }

    /// Whether this block can hold `layout` in `location`.
    #[doc(hidden)]
    #[inline]
    pub fn fits(&self, device: &Device, location: MemoryLocation, layout: Layout) -> bool {
        self.location() == location
            && (location == MemoryLocation::Heap || self.device() == Some(device))
            && self.holds(layout)
    }

    #[inline]
    pub(crate) fn holds(&self, layout: Layout) -> bool {
        let is_aligned = self.record.position(0) & (layout.align() - 1) == 0;
        layout.size() == 0 || (self.len() >= layout.size() && is_aligned)
    }

    /// A block that drops `owner` on a background thread, once its marks have passed.
    pub(crate) fn with_owner(record: Box<Record>, owner: Owner) -> Self {
        Self::new(record, BlockOrigin::Foreign(owner))
    }

    /// Like `with_owner`, for an owner that only frees ordinary memory, which needs no other thread.
    pub(crate) fn with_quick_owner(record: Box<Record>, owner: Owner) -> Self {
        Self::new(record, BlockOrigin::Heap(owner))
    }

    /// Zeroed memory from the global allocator.
    #[track_caller]
    pub(crate) fn on_heap(layout: Layout) -> Result<Self> {
        if layout.size() == 0 {
            return Ok(Self::empty(None, MemoryLocation::Heap));
        }
        // SAFETY: the size is not zero.
        let start = unsafe { std::alloc::alloc_zeroed(layout) };
        if start.is_null() {
            return Err(heap_exhausted(layout.size()));
        }
        let address = Address::on_host(start);
        // SAFETY: the bytes are fresh and zeroed, and live until the owner is dropped.
        let record = unsafe { Record::new(None, MemoryLocation::Heap, address, layout.size()) };
        let origin = BlockOrigin::Heap(Box::new(HeapMemory { address, layout }));
        Ok(Self::new(record, origin))
    }

    /// The elements of `vec`, as heap memory, or as device memory of the CPU `device`.
    pub(crate) fn from_vec<T: crate::Pod>(mut vec: Vec<T>, device: Option<&Device>) -> Self {
        let location = device.map_or(MemoryLocation::Heap, |_| MemoryLocation::Device);
        let bytes = size_of_val(&*vec);
        let address = Address::on_host(vec.as_mut_ptr().cast());
        // SAFETY: a `Pod` has no uninitialised bytes, and the block owns the vector from here on.
        let record = unsafe { Record::new(device.cloned(), location, address, bytes) };
        Self::new(record, BlockOrigin::Heap(Box::new(PodVec(vec))))
    }

    pub(crate) fn is_vec<T: crate::Pod>(&self) -> bool {
        matches!(&self.record.origin, BlockOrigin::Heap(owner) if owner.is::<PodVec<T>>())
    }

    /// The vector that `from_vec` was given, cut to `len`, if no work uses it. Elements of no size
    /// are refused, since the buffer may have been given more of them than the vector has.
    pub(crate) fn into_vec<T: crate::Pod>(self, len: usize) -> Result<Vec<T>, Self> {
        if size_of::<T>() == 0 {
            return Err(self);
        }
        let PodVec(mut vec) = self.into_owner()?;
        vec.truncate(len);
        Ok(vec)
    }

    /// Takes back the owner, if it is an `O` and no work uses the memory.
    #[doc(hidden)]
    pub fn into_owner<O: Any>(mut self) -> Result<O, Self> {
        let (BlockOrigin::Heap(owner) | BlockOrigin::Foreign(owner)) = &self.record.origin else {
            return Err(self);
        };
        if !owner.is::<O>() || !self.marks().prune() {
            return Err(self);
        }
        match std::mem::take(&mut self.record.origin) {
            BlockOrigin::Heap(owner) | BlockOrigin::Foreign(owner) => {
                owner.downcast().map(|owner| *owner).map_err(|_| self)
            }
            BlockOrigin::Nowhere | BlockOrigin::Allocator(_) => Err(self),
        }
    }

    #[inline]
    pub(crate) fn set_payload(&mut self, bytes: usize) {
        self.record.payload = bytes;
    }

    pub(crate) fn make_aliasable(&mut self) {
        self.record.is_aliasable = true;
    }

    /// Keeps the order that earlier work imposes, and drops its failures.
    #[doc(hidden)]
    #[inline]
    pub fn forget_failures(&mut self) {
        self.record.marks.get_mut().disown();
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut record = unsafe { ManuallyDrop::take(&mut self.record) };
        match std::mem::take(&mut record.origin) {
            BlockOrigin::Allocator(recycler) => recycler.recycle(record),
            BlockOrigin::Heap(owner) => release(*record, owner, true),
            BlockOrigin::Foreign(owner) => release(*record, owner, false),
            BlockOrigin::Nowhere => {}
        }
    }
}

fn release(mut record: Record, owner: Owner, is_quick: bool) {
    let mut marks = std::mem::take(record.marks.get_mut());
    if marks.prune() && is_quick {
        drop(owner);
    } else {
        marks.when_passed(|| reaper::defer(|| drop(owner)));
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Block({:?})", self.record())
    }
}

// A panic cannot interrupt an update of the marks, under whose lock no user code runs.
impl std::panic::UnwindSafe for Block {}
impl std::panic::RefUnwindSafe for Block {}

#[track_caller]
pub(crate) fn heap_exhausted(bytes: usize) -> Error {
    Error::new(
        ErrorKind::OutOfMemory,
        format!("cannot allocate {} of heap memory", Si::bytes(bytes)),
    )
}

struct HeapMemory {
    address: Address,
    layout: Layout,
}

impl Drop for HeapMemory {
    fn drop(&mut self) {
        // SAFETY: `on_heap` allocated it with this layout, and its marks have passed.
        unsafe { std::alloc::dealloc(self.address.host, self.layout) }
    }
}

struct PodVec<T>(Vec<T>);

// SAFETY: a `Pod` is only bytes, which puna copies between threads anyway.
unsafe impl<T: crate::Pod> Send for PodVec<T> {}

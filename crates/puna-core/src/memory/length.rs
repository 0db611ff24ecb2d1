//! Lengths that only a device knows.
//!
//! A *collection* is one allocation: a `u32` length, any scalars, and then columns that all have that length. The view
//! of a column has the capacity as its extent, and carries the length with it. Whatever takes a view either follows that
//! length or refuses the view. Nothing trusts the word: it is compared with the capacity wherever it is read.

use std::alloc::Layout;
use std::fmt;
use std::sync::Arc;

use super::Shape;
use crate::internal::SharedBuffer;
use crate::{
    Block, Buffer, Device, Error, ErrorKind, MemoryLocation, Pod, Queue, Result, View, ViewMut,
};

/// Columns start at multiples of this many bytes, as allocations on a GPU do.
pub const COLUMN_ALIGNMENT: usize = 256;

/// A number of elements that the host knows, or the length of a collection such as a [`DeviceVec`](crate::DeviceVec).
///
/// It is the range of a launch. It borrows nothing, so the launch can also change the elements. For a collection it
/// stands for whatever the length is when the launch runs, and keeps the memory alive.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn double(i: Item, mut values: Out<u32>) {
///     values[i] *= 2;
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut values = DeviceVec::upload(&queue, &[1, 2, 3], 100)?;
/// queue.launch(values.length(), double(&mut values))?;
/// assert_eq!(queue.download(&values)?, [2, 4, 6]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Length {
    most: usize,
    collection: Option<Arc<Collection>>,
    scale: LengthScale,
}

/// Makes `word.div_ceil(divisor) * factor` of a collection's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LengthScale {
    /// Not zero.
    pub divisor: u32,
    /// Not zero.
    pub factor: u32,
}

impl LengthScale {
    /// Changes nothing.
    pub const ONE: Self = Self { divisor: 1, factor: 1 };

    /// What it makes of `word`.
    pub fn of(self, word: usize) -> usize {
        word.div_ceil(self.divisor as usize) * self.factor as usize
    }
}

/// What a collection holds.
#[derive(Clone, Copy, Debug)]
pub struct CollectionShape {
    /// Of the whole allocation.
    pub layout: Layout,
    /// The bytes of the length and the scalars, which come first.
    pub header: usize,
    /// The room of each column.
    pub capacity: usize,
    /// How many columns have the length.
    pub columns: usize,
}

impl CollectionShape {
    /// Only a length, which [`add_scalar`](Self::add_scalar) and then [`add_column`](Self::add_column) extend.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the length could not count that far.
    #[track_caller]
    pub fn new(capacity: usize) -> Result<Self> {
        if capacity >= u32::MAX as usize {
            let message = format!("a capacity of {capacity} is more than a `u32` length can count");
            return Err(Error::invalid(message));
        }
        Ok(Self { layout: Layout::new::<u32>(), header: size_of::<u32>(), capacity, columns: 0 })
    }

    /// Adds one value, and gives its offset.
    ///
    /// # Errors
    ///
    /// `OutOfMemory` if the size overflows.
    #[track_caller]
    pub fn add_scalar(&mut self, value: Layout) -> Result<usize> {
        let offset = self.add(value, 1, 1)?;
        self.header = self.layout.size();
        Ok(offset)
    }

    /// Adds a column of such elements, and gives its offset.
    ///
    /// # Errors
    ///
    /// `OutOfMemory` if the size overflows.
    #[track_caller]
    pub fn add_column(&mut self, element: Layout) -> Result<usize> {
        self.columns += 1;
        self.add(element, self.capacity, COLUMN_ALIGNMENT)
    }

    #[track_caller]
    fn add(&mut self, element: Layout, count: usize, spacing: usize) -> Result<usize> {
        let offset = self.layout.size().next_multiple_of(spacing.max(element.align()));
        let end = element.size().saturating_mul(count).saturating_add(offset);
        let Ok(layout) = Layout::from_size_align(end, self.layout.align().max(element.align()))
        else {
            let message = format!("the size of {} rows overflows", self.capacity);
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        };
        self.layout = layout;
        Ok(offset)
    }

    /// Rounds the allocation up to whole `unit`s, and aligns it as one.
    ///
    /// # Errors
    ///
    /// `OutOfMemory` if the size overflows.
    #[track_caller]
    pub fn pad_to(&mut self, unit: Layout) -> Result<()> {
        self.add(unit, 0, unit.size()).map(drop)
    }

    /// Checks a value of the length.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if it is past the capacity.
    #[track_caller]
    pub fn checked(&self, length: usize) -> Result<usize> {
        match self.capacity {
            capacity if length <= capacity => Ok(length),
            capacity => Err(Error::invalid(format!(
                "a length of {length} is past the capacity of {capacity}"
            ))),
        }
    }

    /// Whether there is more than the columns and their length.
    pub fn has_scalars(&self) -> bool {
        self.header > size_of::<u32>()
    }
}

/// The memory of a collection. It lends mutable views freely, since each operation refuses those that could race.
#[derive(Debug)]
pub struct Collection {
    memory: SharedBuffer<u8>,
    shape: CollectionShape,
}

impl Collection {
    /// What it holds.
    #[inline]
    pub fn shape(&self) -> &CollectionShape {
        &self.shape
    }

    /// Where it is.
    pub fn device(&self) -> &Device {
        self.memory.view().device().expect("device memory has a device")
    }

    /// The whole allocation.
    #[inline]
    pub fn bytes(&self) -> ViewMut<'_, u8> {
        self.memory.view_mut()
    }

    /// The length.
    #[inline]
    pub fn word(&self) -> ViewMut<'_, u32> {
        self.elements(0, 1)
    }

    /// `count` elements from `offset` bytes on.
    ///
    /// # Panics
    ///
    /// Unless they lie within the allocation, and are aligned.
    pub fn elements<T: Pod>(&self, offset: usize, count: usize) -> ViewMut<'_, T> {
        let (layout, end) = (self.shape.layout, size_of::<T>().saturating_mul(count));
        assert!(end.saturating_add(offset) <= layout.size() && align_of::<T>() <= layout.align());
        assert!(offset.is_multiple_of(align_of::<T>()));
        let shape = Shape { extents: [count], strides: [1] };
        ViewMut::from_exclusive(View::at(self.memory.view().record(), offset, shape))
    }

    /// Queues setting the length.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for a length on the host that is past the capacity.
    #[track_caller]
    pub fn set_length(&self, queue: &Queue, length: &Length) -> Result<()> {
        match length.collection() {
            None => queue.fill(self.word(), self.shape.checked(length.most)? as u32),
            Some(_) if length.scale != LengthScale::ONE => Err(Error::invalid(
                "a collection cannot take a length that is derived from another",
            )),
            Some(other) if std::ptr::eq(self, other) => Ok(()),
            Some(other) => queue.copy(other.word(), self.word()),
        }
    }

    /// Says that nothing of the contents will be read again before it is written, which clears their failure.
    ///
    /// # Errors
    ///
    /// On a blocking queue, those of [`Queue::wait`].
    #[track_caller]
    pub fn discard(&self, queue: &Queue) -> Result<()> {
        queue.declare_overwrite(crate::schedule::OperationLabel::here("discard"), &mut self.bytes())
    }

    /// Queues making it as it was when new: empty, with scalars of zero, and with no failure.
    ///
    /// # Errors
    ///
    /// As for [`discard`](Self::discard).
    #[track_caller]
    pub fn clear(&self, queue: &Queue) -> Result<()> {
        self.discard(queue)?;
        self.zero_header(queue)
    }

    /// Queues setting the length and the scalars to zero.
    ///
    /// # Errors
    ///
    /// As for [`discard`](Self::discard).
    #[track_caller]
    pub fn zero_header(&self, queue: &Queue) -> Result<()> {
        queue.fill(self.elements::<u8>(0, self.shape.header), 0)
    }
}

impl Length {
    /// The length of a new collection, all of whose contents are arbitrary.
    #[doc(hidden)]
    #[track_caller]
    pub fn of_new_collection(queue: &Queue, shape: CollectionShape) -> Result<Self> {
        Self::of_block(queue.allocate(MemoryLocation::Device, shape.layout)?, shape)
    }

    /// The length of a new collection that is a copy of `whole`.
    ///
    /// # Panics
    ///
    /// Unless that has the shape's layout.
    #[doc(hidden)]
    #[track_caller]
    pub fn of_upload<T: Pod>(queue: &Queue, whole: &[T], shape: CollectionShape) -> Result<Self> {
        assert_eq!(Layout::for_value(whole), shape.layout);
        Self::of_block(queue.upload(whole)?.block, shape)
    }

    #[track_caller]
    fn of_block(block: Block, shape: CollectionShape) -> Result<Self> {
        let bytes = Buffer::from_parts(block, Shape::dense::<u8>([shape.layout.size()])?);
        let collection = Collection { memory: SharedBuffer::new(bytes), shape };
        Ok(Self { collection: Some(Arc::new(collection)), ..shape.capacity.into() })
    }

    /// The most that it can be.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.most
    }

    /// The number, if the host knows it.
    #[inline]
    pub fn on_host(&self) -> Option<usize> {
        self.collection.is_none().then_some(self.most)
    }

    /// The number. For a collection this waits for the work that sets it.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if it is past the capacity, and the errors of [`Queue::download`].
    #[track_caller]
    pub fn download(&self, queue: &Queue) -> Result<usize> {
        match self.collection() {
            None => Ok(self.most),
            Some(collection) => self.given(queue.download(collection.word())?[0]),
        }
    }

    /// What it is if its collection's length is `word`.
    #[track_caller]
    pub(crate) fn given(&self, word: u32) -> Result<usize> {
        match self.collection() {
            None => Ok(self.most),
            Some(collection) => Ok(self.scale.of(collection.shape.checked(word as usize)?)),
        }
    }

    /// Whose length it follows, unless it is on the host.
    #[doc(hidden)]
    #[inline]
    pub fn collection(&self) -> Option<&Collection> {
        self.collection.as_deref()
    }

    #[doc(hidden)]
    #[inline]
    pub fn scale(&self) -> LengthScale {
        self.scale
    }

    /// Whether the two are equal whatever any device holds.
    #[doc(hidden)]
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.collection.as_ref().map(Arc::as_ptr) == other.collection.as_ref().map(Arc::as_ptr)
            && (self.most, self.scale) == (other.most, other.scale)
    }

    /// How many parts of `size` cover it.
    ///
    /// # Panics
    ///
    /// If `size` is zero; or after [`times`](Self::times), unless it divides that factor or is a multiple of it.
    #[doc(hidden)]
    #[must_use]
    pub fn div_ceil(&self, size: usize) -> Self {
        let (divisor, factor) = (self.scale.divisor as usize, self.scale.factor as usize);
        if factor.is_multiple_of(size) {
            return self.scaled(self.most / size, divisor, factor / size);
        }
        assert!(size.is_multiple_of(factor), "a length has no such scale");
        self.scaled(self.most.div_ceil(size), divisor.saturating_mul(size / factor), 1)
    }

    /// # Panics
    ///
    /// If `factor` is zero, or the factors of a length on a device pass `u32::MAX`.
    #[doc(hidden)]
    #[must_use]
    pub fn times(&self, factor: usize) -> Self {
        let LengthScale { divisor, factor: earlier } = self.scale;
        let most = self.most.saturating_mul(factor);
        self.scaled(most, divisor as usize, factor.saturating_mul(earlier as usize))
    }

    fn scaled(&self, most: usize, divisor: usize, factor: usize) -> Self {
        if self.collection.is_none() {
            return most.into();
        }
        let factor = u32::try_from(factor).ok().filter(|&factor| factor > 0);
        // A larger divisor makes the same of every `u32`.
        let divisor = u32::try_from(divisor).unwrap_or(u32::MAX);
        let scale = LengthScale { divisor, factor: factor.expect("a length has no such scale") };
        Self { most, collection: self.collection.clone(), scale }
    }
}

impl From<usize> for Length {
    #[inline]
    fn from(length: usize) -> Self {
        Self { most: length, collection: None, scale: LengthScale::ONE }
    }
}

impl From<&Length> for Length {
    fn from(length: &Length) -> Self {
        length.clone()
    }
}

impl fmt::Debug for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.collection() {
            None => write!(f, "Length({})", self.most),
            Some(collection) => write!(f, "Length(up to {} on {})", self.most, collection.device()),
        }
    }
}

impl<'a, T: Pod> View<'a, T> {
    /// How many elements it has. For the view of a collection, that is on the device, and [`len`](Self::len) is
    /// the capacity.
    #[inline]
    pub fn length(&self) -> Length {
        self.length.map_or_else(|| self.len().into(), Length::clone)
    }

    /// The first `length` elements of its storage.
    #[doc(hidden)]
    #[track_caller]
    pub fn up_to(self, length: &'a Length) -> Result<Self> {
        let mut view = self.storage().slice(..length.most)?;
        view.length = length.collection().and(Some(length));
        Ok(view)
    }
}

impl<'a, T: Pod, const D: usize> View<'a, T, D> {
    /// Its length, if that is on a device. The rank is then 1.
    #[doc(hidden)]
    #[inline]
    pub fn device_length(&self) -> Option<&'a Length> {
        if const { D == 1 } { self.length } else { None }
    }

    /// The collection that it is a column of.
    #[doc(hidden)]
    pub fn collection(&self) -> Option<&'a Collection> {
        let length = self.device_length().filter(|length| length.scale == LengthScale::ONE)?;
        length.collection().filter(|owner| std::ptr::eq(owner.bytes().record(), self.record()))
    }

    /// The collection that has no other contents than this view's.
    #[doc(hidden)]
    pub fn vector(&self) -> Option<&'a Collection> {
        self.collection().filter(|owner| owner.shape.columns == 1 && !owner.shape.has_scalars())
    }

    /// All the elements that there is room for.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn storage(mut self) -> Self {
        self.length = None;
        self
    }

    /// Refuses to do `what` if only a device knows the length.
    #[track_caller]
    #[inline]
    pub(crate) fn require_known_length(&self, what: &str) -> Result<()> {
        match self.device_length() {
            None => Ok(()),
            Some(_) => Err(Error::invalid(format!("cannot {what} {self:?}: {ONLY_ON_DEVICE}"))),
        }
    }
}

/// The end of an error about a view whose length is not known.
pub(crate) const ONLY_ON_DEVICE: &str =
    "its length is on the device; the collection's `storage` is all its room, as a plain view";

impl<'a, T: Pod> ViewMut<'a, T> {
    /// As [`View::length`].
    #[inline]
    pub fn length(&self) -> Length {
        self.0.length()
    }

    /// As [`View::up_to`].
    #[doc(hidden)]
    #[track_caller]
    pub fn up_to(self, length: &'a Length) -> Result<Self> {
        self.0.up_to(length).map(Self)
    }

    /// Its storage, and its length if it is a vector, for work that sets both.
    #[doc(hidden)]
    #[track_caller]
    pub fn into_parts(self) -> Result<(Self, Option<ViewMut<'a, u32>>)> {
        match (self.0.device_length(), self.0.collection()) {
            (None, _) => Ok((self, None)),
            (_, Some(owner)) if owner.shape.columns == 1 => {
                Ok((self.storage(), Some(owner.word())))
            }
            _ => Err(Error::invalid(format!(
                "{self:?} cannot get a length of its own: the columns of a collection have one length"
            ))),
        }
    }
}

impl<'a, T: Pod, const D: usize> ViewMut<'a, T, D> {
    /// As [`View::device_length`].
    #[doc(hidden)]
    #[inline]
    pub fn device_length(&self) -> Option<&'a Length> {
        self.0.device_length()
    }

    /// As [`View::collection`].
    #[doc(hidden)]
    pub fn collection(&self) -> Option<&'a Collection> {
        self.0.collection()
    }

    /// As [`View::storage`].
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn storage(self) -> Self {
        Self(self.0.storage())
    }
}

impl Length {
    /// Its collection's column at `offset`.
    ///
    /// # Panics
    ///
    /// Unless it is the length of a collection that has room for such a column.
    #[doc(hidden)]
    pub fn column<T: Pod>(&self, offset: usize) -> ViewMut<'_, T> {
        let collection = self.collection().expect("the length is a collection's");
        let mut column = collection.elements(offset, self.most);
        column.0.length = Some(self);
        column
    }
}

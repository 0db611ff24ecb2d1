//! Offsets that cut a buffer into ranges of any lengths.

use std::fmt::Display;

use puna_core::{Buffer, Error, ErrorKind, Queue, Result, View};

/// Consecutive ranges of a buffer, of any lengths: the hits of each module, or the entries of each sparse row.
///
/// It is a list of offsets on a device that is known not to decrease, since only [`upload`](Self::upload) and the
/// algorithms `segments_from_lengths` and `group_by_key` make one and nothing can change it. So each item or frame can own one
/// range, as a [`Part`](crate::Part). As the range of a launch, it gives an item or a whole frame to each segment.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let modules = puna::Segments::upload(&queue, &[0, 3, 3, 10])?;
/// assert_eq!((modules.len(), modules.capacity()), (3, 10));
/// assert!(puna::Segments::upload(&queue, &[0, 3, 2]).is_err());
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct Segments {
    offsets: Buffer<u32>,
    capacity: usize,
}

impl Segments {
    /// Segment `k` is `offsets[k]..offsets[k + 1]`. With no offsets or with one, there are no segments.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if an offset is less than the one before it, or does not fit a `u32`; and the errors of
    /// [`Queue::upload`].
    #[track_caller]
    pub fn upload<N: Copy + Display + TryInto<u32>>(queue: &Queue, offsets: &[N]) -> Result<Self> {
        let (mut checked, mut last) = (Vec::with_capacity(offsets.len()), 0);
        for (position, &offset) in offsets.iter().enumerate() {
            let problem = match offset.try_into() {
                Ok(next) if next >= last => {
                    last = next;
                    checked.push(next);
                    continue;
                }
                Ok(_) => format!("is less than the {last} before it"),
                Err(_) => "does not fit a `u32`".to_owned(),
            };
            let message = format!("offset {position} of the segments is {offset}, which {problem}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let offsets = queue.upload(if checked.is_empty() { &[0] } else { &checked[..] })?;
        Ok(Self { offsets, capacity: last as usize })
    }

    /// # Safety
    ///
    /// `offsets` is not empty. Unless the work that writes it fails, it does not decrease or pass `capacity`.
    #[doc(hidden)]
    pub unsafe fn from_offsets(offsets: Buffer<u32>, capacity: usize) -> Self {
        Self { offsets, capacity }
    }

    /// The number of segments.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no segments.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements that a view needs for these segments to cut it. No segment ends beyond that.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Where each segment starts, and then where the last one ends.
    pub fn offsets(&self) -> View<'_, u32> {
        self.offsets.view()
    }
}

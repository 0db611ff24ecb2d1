//! The algorithms as users call them, with the checks on their arguments.

use std::ops::Range;

use puna_core::{Error, ErrorKind, Queue, Result, View, ViewMut};
use puna_kernel::{Element, Float, Number, QueueKernelExt, Segments};

use crate::function::Identity;
use crate::lengths::range_of;
use crate::prepare::{OnQueue, sealed};
use crate::{Operator, Transform, compact, elementwise, even_bins, reduce, scan, segments};

/// Parallel algorithms on a [`Queue`].
///
/// Each queues its work and returns. Reductions and scans combine elements in order, grouped in a way that
/// depends only on the device and the length, so a float result repeats exactly on one device.
///
/// ```
/// use puna::algorithms::Maximum;
/// use puna::prelude::*;
///
/// let queue = puna::default_device()?.queue()?;
/// let mut highest = queue.alloc(1)?;
/// queue.reduce(&queue.upload(&[3, 9, 4])?, &mut highest, 0, Maximum)?;
/// assert_eq!(queue.download(&highest)?, [9]);
/// # puna::Result::<()>::Ok(())
/// ```
///
/// # Errors
///
/// Each gives `InvalidArgument` if its views do not fit each other, `OutOfMemory` if there is no room for about a
/// thousandth of the input or for a histogram's edges, and the errors of [`launch`](QueueKernelExt::launch).
pub trait QueueAlgorithmsExt: sealed::Sealed {
    /// Fills `out` with `first`, `first + step` and so on, in row-major order.
    #[track_caller]
    fn iota<'o, T: Number, const D: usize>(
        &self,
        out: impl Into<ViewMut<'o, T, D>>,
        first: T,
        step: T,
    ) -> Result<()> {
        let out = out.into();
        self.queue().launch(range_of(out.view()), elementwise::iota(first, step, out))
    }

    /// Sets each element of `out` to `function` of the same element of `input`.
    #[track_caller]
    fn transform<'i, 'o, T: Element, U: Element, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        out: impl Into<ViewMut<'o, U, D>>,
        function: impl Transform<T, Output = U>,
    ) -> Result<()> {
        let (input, out) = (input.into(), out.into());
        self.queue().launch(range_of(input), elementwise::transform(input, out, function))
    }

    /// Sets the one element of `result` to the combination of `initial` and all of `input`.
    #[track_caller]
    fn reduce<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        result: impl Into<ViewMut<'o, T>>,
        initial: T,
        operator: impl Operator<T>,
    ) -> Result<()> {
        self.transform_reduce(input, result, initial, Identity, operator)
    }

    /// Like [`reduce`](Self::reduce), over `function` of each element.
    #[track_caller]
    fn transform_reduce<'i, 'o, T: Element, U: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        result: impl Into<ViewMut<'o, U>>,
        initial: U,
        function: impl Transform<T, Output = U>,
        operator: impl Operator<U>,
    ) -> Result<()> {
        let result = result.into();
        require_length("the result of a reduction", result.len(), 1)?;
        reduce::transform_reduce(self.queue(), input.into(), result, initial, function, operator)
    }

    /// Sets each element of `out` to the combination of `input` up to and including the same element.
    #[track_caller]
    fn inclusive_scan<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        out: impl Into<ViewMut<'o, T>>,
        operator: impl Operator<T>,
    ) -> Result<()> {
        let (input, out) = (input.into(), out.into());
        require_length("the output of a scan", out.len(), input.len())?;
        scan::inclusive(self.queue(), input, out, operator)
    }

    /// Sets each element of `out` to the combination of `initial` and the earlier elements of `input`.
    #[track_caller]
    fn exclusive_scan<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        out: impl Into<ViewMut<'o, T>>,
        initial: T,
        operator: impl Operator<T>,
    ) -> Result<()> {
        let (input, out) = (input.into(), out.into());
        require_length("the output of a scan", out.len(), input.len())?;
        scan::exclusive(self.queue(), input, out, initial, operator)
    }

    /// Segments of these `lengths`, one after another from zero, for views of at least `capacity` elements.
    ///
    /// If the lengths add up to more than that, or to `u32::MAX` or more, the queue fails with `KernelAborted`, and
    /// no kernel writes through the segments.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let cells = queue.scan_segments(&queue.upload(&[2, 0, 3])?, 8)?;
    /// assert_eq!(queue.download(cells.offsets())?, [0, 2, 2, 5]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn scan_segments<'i>(
        &self,
        lengths: impl Into<View<'i, u32>>,
        capacity: usize,
    ) -> Result<Segments> {
        segments::from_lengths(self.queue(), lengths.into(), capacity)
    }

    /// Copies the elements that `keep` accepts to the start of `out`, in order, and sets the one element of
    /// `kept` to their number. If they do not fit, the queue fails with `KernelAborted`.
    #[track_caller]
    fn copy_if<'i, 'o, 'k, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        out: impl Into<ViewMut<'o, T>>,
        kept: impl Into<ViewMut<'k, u32>>,
        keep: impl Transform<T, Output = bool>,
    ) -> Result<()> {
        let (input, kept) = (input.into(), kept.into());
        require_length("the count of `copy_if`", kept.len(), 1)?;
        require_countable("copy_if", input.len())?;
        compact::copy_if(self.queue(), input, out.into(), kept, keep)
    }

    /// Sets `bins`, which divide `range` evenly, to how many elements of `input` fall in each. NaNs and elements
    /// outside the range are not counted.
    ///
    /// A bin holds its lower edge and not its upper. Each edge is worked out exactly and then rounded to `T`, so
    /// with ten bins of `0.0..1.0`, the value `0.3` is in bin 3.
    #[track_caller]
    fn histogram<'i, 'o, T: Float, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        bins: impl Into<ViewMut<'o, u32>>,
        range: Range<T>,
    ) -> Result<()> {
        let (input, mut bins, Range { start: low, end: high }) = (input.into(), bins.into(), range);
        let bins_per_unit = bins.len().cast::<T>() / (high - low);
        if !(low < high && (high - low).is_finite() && bins_per_unit.is_finite()) {
            return Err(invalid(format!(
                "the range {low}..{high} cannot be divided into {} bins",
                bins.len()
            )));
        }
        require_countable("histogram", input.len())?;
        if bins.is_empty() {
            return Ok(());
        }
        let queue = self.queue();
        let edges = queue.upload(&even_bins::edges(low..high, bins.len())?)?;
        queue.fill(bins.view_mut(), 0)?;
        let call = even_bins::histogram(input, &edges, bins, [low, high], bins_per_unit);
        queue.launch(input.extents(), call)
    }

    /// Like [`histogram`](Self::histogram), where `bin_of` gives each element's bin. A bin past the last is not
    /// counted.
    #[track_caller]
    fn histogram_by<'i, 'o, T: Element, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        bins: impl Into<ViewMut<'o, u32>>,
        bin_of: impl Transform<T, Output = usize>,
    ) -> Result<()> {
        let (input, mut bins) = (input.into(), bins.into());
        require_countable("histogram", input.len())?;
        self.queue().fill(bins.view_mut(), 0)?;
        self.queue().launch(input.extents(), elementwise::histogram(input, bins, bin_of))
    }
}

impl QueueAlgorithmsExt for Queue {}

#[track_caller]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

#[track_caller]
fn require_length(what: &str, length: usize, needed: usize) -> Result<()> {
    if length == needed {
        Ok(())
    } else {
        Err(invalid(format!("{what} has {length} elements, and needs {needed}")))
    }
}

#[track_caller]
fn require_countable(algorithm: &str, length: usize) -> Result<()> {
    match u32::try_from(length) {
        Ok(_) => Ok(()),
        Err(_) => Err(invalid(format!(
            "`{algorithm}` counts in `u32`, and its input has {length} elements"
        ))),
    }
}

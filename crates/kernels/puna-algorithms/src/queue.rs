//! The algorithms as users call them, with the checks on their arguments.

use std::ops::{Range, RangeBounds};

use puna_core::{DeviceVec, Queue, Result, View, ViewMut};
use puna_kernel::{Element, Float, Integer, Number, QueueKernelExt, Segments};

use crate::function::Identity;
use crate::lengths::{fit, fit_exactly, invalid, range_of};
use crate::prepare::{OnQueue, sealed};
use crate::{
    Maximum, Minimum, Operator, Transform, compact, elementwise, even_bins, extreme, group,
    integer_bins, reduce, scan, search, segmented, segments, sort, unique,
};

/// Parallel algorithms on a [`Queue`].
///
/// Each queues its work and returns. Reductions and scans combine elements in order, grouped in a way that
/// depends only on the device and the length, so a float result repeats exactly on one device.
///
/// An input of rank 1 can be a [`DeviceVec`], and an output that is one gets the length of the result.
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
/// Each gives `InvalidArgument` if its views do not fit each other, `OutOfMemory` if there is no room for its working
/// memory, and the errors of [`launch`](QueueKernelExt::launch).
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
        self.transform_reduce_nd(input, result, initial, function, operator)
    }

    /// Like [`reduce`](Self::reduce), over a view of any rank in row-major order. Its rows may have gaps between them.
    #[track_caller]
    fn reduce_nd<'i, 'o, T: Element, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        result: impl Into<ViewMut<'o, T>>,
        initial: T,
        operator: impl Operator<T>,
    ) -> Result<()> {
        self.transform_reduce_nd(input, result, initial, Identity, operator)
    }

    /// Like [`reduce_nd`](Self::reduce_nd), over `function` of each element.
    #[track_caller]
    fn transform_reduce_nd<'i, 'o, T: Element, U: Element, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        result: impl Into<ViewMut<'o, U>>,
        initial: U,
        function: impl Transform<T, Output = U>,
        operator: impl Operator<U>,
    ) -> Result<()> {
        let (input, result) = (input.into(), result.into());
        reduce::transform_reduce(self.queue(), input, result, initial, function, operator)
    }

    /// Like [`reduce_nd`](Self::reduce_nd), over `function` of each pair of elements of two views of the same extents.
    ///
    /// ```
    /// use puna::algorithms::{Plus, Transform};
    /// use puna::prelude::*;
    ///
    /// #[derive(Clone, Copy, puna::Value)]
    /// struct Product;
    ///
    /// #[puna::func]
    /// impl Transform<(f32, u8)> for Product {
    ///     type Output = f32;
    ///
    ///     fn apply(self, (weight, count): (f32, u8)) -> f32 {
    ///         weight * count as f32
    ///     }
    /// }
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let (weights, counts) = (queue.upload(&[0.5f32, 2.0])?, queue.upload(&[4u8, 3])?);
    /// let mut total = queue.alloc(1)?;
    /// queue.zip_reduce(&weights, &counts, &mut total, 0.0, Product, Plus)?;
    /// assert_eq!(queue.download(&total)?, [8.0]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn zip_reduce<'a, 'b, 'o, A: Element, B: Element, U: Element, const D: usize>(
        &self,
        first: impl Into<View<'a, A, D>>,
        second: impl Into<View<'b, B, D>>,
        result: impl Into<ViewMut<'o, U>>,
        initial: U,
        function: impl Transform<(A, B), Output = U>,
        operator: impl Operator<U>,
    ) -> Result<()> {
        let inputs = (first.into(), second.into());
        reduce::zip_reduce(self.queue(), inputs, result.into(), initial, function, operator)
    }

    /// Sets the one element of `value` to the least of `input`, and that of `index` to the first place that has it, in
    /// row-major order.
    ///
    /// NaNs are ignored, and the two zeros are equal. If there is no number, the index is `u32::MAX`, and the value
    /// is NaN or the greatest integer.
    #[track_caller]
    fn arg_min<'i, 'v, 'x, T: Number, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        value: impl Into<ViewMut<'v, T>>,
        index: impl Into<ViewMut<'x, u32>>,
    ) -> Result<()> {
        let input = input.into();
        require_countable("arg_min", input.len())?;
        extreme::find(self.queue(), input, (value.into(), index.into()), Minimum, T::MAX)
    }

    /// Like [`arg_min`](Self::arg_min), for the greatest.
    #[track_caller]
    fn arg_max<'i, 'v, 'x, T: Number, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        value: impl Into<ViewMut<'v, T>>,
        index: impl Into<ViewMut<'x, u32>>,
    ) -> Result<()> {
        let input = input.into();
        require_countable("arg_max", input.len())?;
        extreme::find(self.queue(), input, (value.into(), index.into()), Maximum, T::MIN)
    }

    /// Sets each element of `out` to the combination of `input` up to and including the same element.
    #[track_caller]
    fn inclusive_scan<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        out: impl Into<ViewMut<'o, T>>,
        operator: impl Operator<T>,
    ) -> Result<()> {
        let input = input.into();
        let length = input.length();
        let out = fit(self.queue(), "the output of a scan", out.into(), &length)?;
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
        let input = input.into();
        let length = input.length();
        let out = fit(self.queue(), "the output of a scan", out.into(), &length)?;
        scan::exclusive(self.queue(), input, out, initial, operator)
    }

    /// Like [`inclusive_scan`](Self::inclusive_scan), where the results replace the elements.
    #[track_caller]
    fn inclusive_scan_in_place<'v, T: Element>(
        &self,
        values: impl Into<ViewMut<'v, T>>,
        operator: impl Operator<T>,
    ) -> Result<()> {
        scan::inclusive_in_place(self.queue(), values.into(), operator)
    }

    /// Like [`exclusive_scan`](Self::exclusive_scan), where the results replace the elements.
    #[track_caller]
    fn exclusive_scan_in_place<'v, T: Element>(
        &self,
        values: impl Into<ViewMut<'v, T>>,
        initial: T,
        operator: impl Operator<T>,
    ) -> Result<()> {
        scan::exclusive_in_place(self.queue(), values.into(), initial, operator)
    }

    /// Segments of these `lengths`, one after another from zero, for views of at least `capacity` elements.
    ///
    /// If the lengths add up to more than that, or to `u32::MAX` or more, the queue fails with `KernelAborted`, and
    /// no kernel writes through the segments. The host must know their number, so `lengths` cannot be a [`DeviceVec`].
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let cells = queue.segments_from_lengths(&queue.upload(&[2, 0, 3])?, 8)?;
    /// assert_eq!(queue.download(cells.offsets())?, [0, 2, 2, 5]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn segments_from_lengths<'i>(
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
        let input = input.into();
        require_countable("copy_if", input.len())?;
        let kept = fit_exactly(self.queue(), "the count of `copy_if`", kept.into(), 1)?;
        compact::copy_if(self.queue(), input, out.into(), Some(kept), keep)
    }

    /// Like [`copy_if`](Self::copy_if), where the length of `out` is the count.
    #[track_caller]
    fn filter<'i, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        out: &mut DeviceVec<T>,
        keep: impl Transform<T, Output = bool>,
    ) -> Result<()> {
        let input = input.into();
        require_countable("filter", input.len())?;
        compact::copy_if(self.queue(), input, out.view_mut(), None, keep)
    }

    /// Sets `bins`, which divide `range` evenly, to how many elements of `input` fall in each. NaNs and elements
    /// outside the range are not counted.
    ///
    /// A bin holds its lower edge and not its upper. Each edge is worked out exactly and then rounded to `T`, so
    /// with ten bins of `0.0..1.0`, the value `0.3` is in bin 3. A [`DeviceVec`] gets as many bins as its capacity.
    #[track_caller]
    fn histogram<'i, 'o, T: Float, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        bins: impl Into<ViewMut<'o, u32>>,
        range: Range<T>,
    ) -> Result<()> {
        let (input, bins, Range { start: low, end: high }) = (input.into(), bins.into(), range);
        let count = bins.len();
        let bins_per_unit = count.cast::<T>() / (high - low);
        if !(low < high && (high - low).is_finite() && bins_per_unit.is_finite()) {
            return Err(invalid(format!(
                "the range {low}..{high} cannot be divided into {count} bins"
            )));
        }
        require_countable("histogram", input.len())?;
        let queue = self.queue();
        let mut bins = fit_exactly(queue, "the bins", bins, count)?;
        if count == 0 && !queue.is_rehearsal() {
            return Ok(());
        }
        let edges = queue.upload(&even_bins::edges(low..high, count)?)?;
        queue.fill(bins.view_mut(), 0)?;
        let call = even_bins::histogram(input, &edges, bins, [low, high], bins_per_unit);
        queue.launch(range_of(input), call)
    }

    /// Like [`histogram`](Self::histogram), for integers in any kind of range.
    ///
    /// With `n` bins of a range of `width` numbers from `low` on, a value is in bin `(value - low) * n / width`, worked
    /// out exactly and rounded down.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let mut bins = queue.alloc(4)?;
    /// queue.integer_histogram(&queue.upload(&[0u8, 63, 64, 255])?, &mut bins, ..)?;
    /// assert_eq!(queue.download(&bins)?, [2, 1, 0, 1]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn integer_histogram<'i, 'o, T: Integer, const D: usize>(
        &self,
        input: impl Into<View<'i, T, D>>,
        bins: impl Into<ViewMut<'o, u32>>,
        range: impl RangeBounds<T>,
    ) -> Result<()> {
        let input = input.into();
        require_countable("integer_histogram", input.len())?;
        integer_bins::histogram(self.queue(), input, bins.into(), range)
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
        let (input, bins) = (input.into(), bins.into());
        require_countable("histogram", input.len())?;
        let count = bins.len();
        let mut bins = fit_exactly(self.queue(), "the bins", bins, count)?;
        self.queue().fill(bins.view_mut(), 0)?;
        self.queue().launch(range_of(input), elementwise::histogram(input, bins, bin_of))
    }

    /// Sorts `keys` in place, from the least to the greatest. Floats are ordered as by [`f64::total_cmp`].
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let mut energies = queue.upload(&[2.5, -1.0, f32::INFINITY, 0.5])?;
    /// queue.sort(&mut energies)?;
    /// assert_eq!(queue.download(&energies)?, [-1.0, 0.5, 2.5, f32::INFINITY]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn sort<'k, K: Number>(&self, keys: impl Into<ViewMut<'k, K>>) -> Result<()> {
        sort::sort(self.queue(), keys.into())
    }

    /// Like [`sort`](Self::sort), and moves each of the `values` with its key. Equal keys stay in order.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let (mut layers, mut hits) = (queue.upload(&[2u8, 0, 2, 1])?, queue.upload(&[10, 11, 12, 13])?);
    /// queue.sort_by_key(&mut layers, &mut hits)?;
    /// assert_eq!(queue.download(&hits)?, [11, 13, 10, 12]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn sort_by_key<'k, 'v, K: Number, V: Element>(
        &self,
        keys: impl Into<ViewMut<'k, K>>,
        values: impl Into<ViewMut<'v, V>>,
    ) -> Result<()> {
        sort::sort_by_key(self.queue(), keys.into(), values.into())
    }

    /// Lists the positions of each key below `groups`: segment `k` of `order` gets those that hold the key `k`, in
    /// rising order. Any other key fails the queue with `KernelAborted`.
    ///
    /// ```
    /// use puna::algorithms::Plus;
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let (module, charge) = (queue.upload(&[2, 0, 2, 0])?, queue.upload(&[1.0, 2.0, 4.0, 8.0])?);
    /// let (mut order, mut grouped, mut totals) = (queue.alloc(4)?, queue.alloc(4)?, queue.alloc(3)?);
    /// let modules = queue.group_by_key(&module, 3, &mut order)?;
    /// assert_eq!(queue.download(&order)?, [1, 3, 0, 2]);
    ///
    /// queue.gather(&charge, &order, &mut grouped)?;
    /// queue.segmented_reduce(&grouped, &modules, &mut totals, 0.0, Plus)?;
    /// assert_eq!(queue.download(&totals)?, [10.0, 0.0, 5.0]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn group_by_key<'k, 'o, K: Integer>(
        &self,
        keys: impl Into<View<'k, K>>,
        groups: usize,
        order: impl Into<ViewMut<'o, u32>>,
    ) -> Result<Segments> {
        group::group_by_key(self.queue(), keys.into(), groups, order.into())
    }

    /// Sets each of the `totals` to the combination of `initial` and one segment of `input`.
    #[track_caller]
    fn segmented_reduce<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        segments: &Segments,
        totals: impl Into<ViewMut<'o, T>>,
        initial: T,
        operator: impl Operator<T>,
    ) -> Result<()> {
        segmented::reduce(self.queue(), input.into(), segments, totals.into(), initial, operator)
    }

    /// An [`inclusive_scan`](Self::inclusive_scan) of each segment. Elements of `out` that lie in none are not written.
    ///
    /// ```
    /// use puna::algorithms::Plus;
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let (rows, mut sums) = (Segments::upload(&queue, &[0, 3, 5])?, queue.alloc(5)?);
    /// queue.segmented_inclusive_scan(&queue.upload(&[1, 2, 3, 4, 5])?, &rows, &mut sums, Plus)?;
    /// assert_eq!(queue.download(&sums)?, [1, 3, 6, 4, 9]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn segmented_inclusive_scan<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        segments: &Segments,
        out: impl Into<ViewMut<'o, T>>,
        operator: impl Operator<T>,
    ) -> Result<()> {
        segmented::scan(self.queue(), input.into(), segments, out.into(), None, operator)
    }

    /// An [`exclusive_scan`](Self::exclusive_scan) of each segment. Elements of `out` that lie in none are not written.
    #[track_caller]
    fn segmented_exclusive_scan<'i, 'o, T: Element>(
        &self,
        input: impl Into<View<'i, T>>,
        segments: &Segments,
        out: impl Into<ViewMut<'o, T>>,
        initial: T,
        operator: impl Operator<T>,
    ) -> Result<()> {
        segmented::scan(self.queue(), input.into(), segments, out.into(), Some(initial), operator)
    }

    /// Sets each element of `out` to the element of `source` that the same one of `indices` names. An index outside
    /// `source` fails the queue with `KernelAborted`.
    #[track_caller]
    fn gather<'s, 'i, 'o, T: Element, I: Integer, const D: usize>(
        &self,
        source: impl Into<View<'s, T>>,
        indices: impl Into<View<'i, I, D>>,
        out: impl Into<ViewMut<'o, T, D>>,
    ) -> Result<()> {
        search::gather(self.queue(), source.into(), indices.into(), out.into())
    }

    /// Makes `out` the elements of `input` that differ from the one before them. Floats are equal if their bits are,
    /// as in [`sort`](Self::sort). If the elements do not fit, the queue fails with `KernelAborted`.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let mut modules = DeviceVec::with_capacity(&queue, 5)?;
    /// queue.unique(&queue.upload(&[3, 3, 8, 8, 3])?, &mut modules)?;
    /// assert_eq!(queue.download(&modules)?, [3, 8, 3]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn unique<'i, T: Number>(
        &self,
        input: impl Into<View<'i, T>>,
        out: &mut DeviceVec<T>,
    ) -> Result<()> {
        unique::unique(self.queue(), input.into(), out)
    }

    /// Sets each element of `out` to how many elements of `sorted` come before the same one of `wanted`.
    ///
    /// The order is that of [`sort`](Self::sort). If `sorted` is in another, the results are some positions up to its
    /// length.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let mut places = queue.alloc(3)?;
    /// queue.lower_bound(&queue.upload(&[1, 4, 4, 7])?, &queue.upload(&[4, 0, 9])?, &mut places)?;
    /// assert_eq!(queue.download(&places)?, [1, 0, 4]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    fn lower_bound<'s, 'w, 'o, T: Number, const D: usize>(
        &self,
        sorted: impl Into<View<'s, T>>,
        wanted: impl Into<View<'w, T, D>>,
        out: impl Into<ViewMut<'o, u32, D>>,
    ) -> Result<()> {
        search::lower_bound(self.queue(), sorted.into(), wanted.into(), out.into())
    }
}

impl QueueAlgorithmsExt for Queue {}

#[track_caller]
pub(crate) fn require_countable(algorithm: &str, length: usize) -> Result<()> {
    match u32::try_from(length) {
        Ok(_) => Ok(()),
        Err(_) => Err(invalid(format!(
            "`{algorithm}` counts in `u32`, and its input has {length} elements"
        ))),
    }
}

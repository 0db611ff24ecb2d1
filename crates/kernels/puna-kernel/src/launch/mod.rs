//! From a call of a kernel to an operation on a queue.
//!
//! The first launch of a kernel lowers it to a [`Program`], and the first on each device readies it there.
//! Later launches find both without a lock, a hash or an allocation.

mod batches;
#[expect(missing_docs, reason = "some of it is public only for generated code")]
pub(crate) mod cpu;
mod disk;
mod geometry;
mod lengths;
mod merge;
mod native;
mod program;
#[cfg(test)]
mod walkthrough;

use std::borrow::BorrowMut;
use std::fmt;

use puna_core::{Device, DeviceVec, Executor, FrameSpec, Length, Pod, Queue, Result};

use program::Program;
pub use program::Programs;

use crate::bind::arguments::NativeArguments;
use crate::bind::batches::InPlace;
use crate::bind::{Binder, Bound};
use crate::lang::item::Work;
use crate::param::Parameter;
use crate::param::segments::Segments;
use crate::sealed::Sealed;
use crate::soa::{DeviceSoa, Soa};
use crate::twin::Callee;

/// Larger arguments are bound on a stack with room for them and then boxed, since an unoptimised build copies
/// them at each of the many calls between here and the queue.
const MOST_UNBOXED_BYTES: usize = 1 << 10;

/// One instantiation of a [`#[kernel]`](macro@crate::kernel) function of rank `D`.
///
/// # Safety
///
/// Only the macro implements it.
pub unsafe trait Kernel<const D: usize>: 'static {
    #[doc(hidden)]
    type Work: Work<D>;
    #[doc(hidden)]
    type Parameters: Parameter;
    #[doc(hidden)]
    type Levels: cpu::levels::Levels;
    #[doc(hidden)]
    const NAMES: &'static [&'static str];

    /// Runs one item or frame on the CPU.
    ///
    /// # Safety
    ///
    /// Both arguments were opened at one place of one launch.
    #[doc(hidden)]
    unsafe fn run<'k>(
        work: <Self::Work as Work<D>>::Open<'k>,
        parameters: <Self::Parameters as Parameter>::Open<'k>,
    );

    /// Why it has no grouped form, if it has none.
    #[doc(hidden)]
    const UNGROUPED: Option<&'static str>;
    /// Whether the items of a group may take different numbers of passes through a loop.
    #[doc(hidden)]
    const HAS_UNEVEN_LOOPS: bool = false;
    /// Whether it declines a group at an edge.
    #[doc(hidden)]
    const MAY_DECLINE: bool = false;
    /// Whether a loop that only some lanes run may pass a table to a function.
    #[doc(hidden)]
    const MAY_GATHER: bool = false;
    /// How many of its reads have a stage.
    #[doc(hidden)]
    const STAGES: usize = 0;

    /// Runs `WIDTH` neighbouring items in step. If the kernel's types do not allow that, or it declines the group, it
    /// gives `false` and has done nothing.
    ///
    /// # Safety
    ///
    /// The group has that many lanes.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn run_group<const WIDTH: usize>(_group: &mut impl Group<Self, D>) -> bool {
        false
    }

    /// Its loop for parts that exceed the cache. Only a kernel that has parts names one, so no other pays to compile it.
    #[doc(hidden)]
    #[inline(always)]
    fn streaming_loop() -> Option<cpu::piece::PieceLoop<Self, D>>
    where
        Self: Sized,
    {
        None
    }

    #[doc(hidden)]
    fn describe() -> Callee;

    /// Shared by all the instantiations of the function.
    #[doc(hidden)]
    fn programs() -> &'static Programs;
}

/// Neighbouring items of one row of a running launch.
pub trait Group<K: Kernel<D> + ?Sized, const D: usize> {
    /// The arguments of one item.
    ///
    /// # Safety
    ///
    /// The group has this lane.
    unsafe fn __puna_open(&mut self, lane: usize) -> Opened<'_, K, D>;
}

pub(crate) type Opened<'k, K, const D: usize> = (
    <<K as Kernel<D>>::Work as Work<D>>::Open<'k>,
    <<K as Kernel<D>>::Parameters as Parameter>::Open<'k>,
);

/// A kernel with its arguments, which [`launch`](QueueKernelExt::launch) queues.
#[must_use = "a kernel runs only when a queue launches it"]
pub struct Call<'a, K: Kernel<D>, const D: usize> {
    arguments: <K::Parameters as Parameter>::Bound<'a>,
    overwrites: bool,
}

impl<'a, K: Kernel<D>, const D: usize> Call<'a, K, D> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(arguments: <K::Parameters as Parameter>::Bound<'a>) -> Self {
        const { assert!(D > 0, "a kernel has at least one dimension") };
        Self { arguments, overwrites: false }
    }

    /// Why the CPU runs this kernel's items one at a time, or `None` if it runs them in groups.
    ///
    /// The items of a group go through the kernel's loops in step, so that each operation is one vector instruction
    /// for all of them. The results are the same either way. A kernel without loops is vectorised as it is.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn halvings(i: Item, input: In<f32>, mut out: Out<u32>) {
    ///     let mut left = input[i];
    ///     out[i] = 0;
    ///     while left > 1.0 {
    ///         left /= 2.0;
    ///         out[i] += 1;
    ///     }
    /// }
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// assert_eq!(halvings(&queue.alloc(9)?, &mut queue.alloc(9)?).why_ungrouped()?, None);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Compile`, if no device can run the kernel.
    #[track_caller]
    pub fn why_ungrouped(&self) -> Result<Option<String>> {
        Ok(Program::of::<K, D>()?.why_ungrouped.map(str::to_owned))
    }

    /// Says that the kernel assigns every element of its outputs, which the IR cannot see of a
    /// `Scatter` or an `Atomic`. They then lose any failure that they carried.
    #[doc(hidden)]
    pub fn overwriting(self) -> Self {
        Self { overwrites: true, ..self }
    }
}

impl<K: Kernel<D>, const D: usize> fmt::Debug for Call<'_, K, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(&K::NAMES).finish()
    }
}

/// What a launch runs over: a length, an array of lengths, a [`FrameSpec`], [`Frames`] or `&`[`Segments`]; or a length
/// on the device, as `&`[`DeviceVec`], `&`[`DeviceSoa`] or a [`Length`].
///
/// A frame kernel has a frame of its own, and takes only the extents and the executor from a spec.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of rank {D}, which this kernel needs",
    note = "pass `[usize; {D}]`, such as `buffer.extents()`, a `FrameSpec<{D}>`, or in one dimension a `usize`"
)]
pub trait LaunchRange<const D: usize>: Sealed {
    #[doc(hidden)]
    fn into_range(self) -> Range<D>;
}

#[derive(Debug)]
pub struct Range<const D: usize> {
    extents: [usize; D],
    spec: Option<FrameSpec<D>>,
    /// Whether `extents` are numbers of whole frames.
    counts_frames: bool,
    /// What the device lowers the one extent to.
    on_device: Option<Length>,
}

/// A range of so many whole frames along each axis, such as one for each [`Part`](crate::Part). In an item kernel they
/// are items.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn number(mut frame: Frame1<64>, mut patch: Part<u32, 2>) {
///     frame.for_range(patch.len(), |p| patch[p] = p.index() as u32);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut patches = queue.alloc([2, 1, 3])?;
/// queue.launch(Frames([2]), number((&mut patches, Along([1, 2]))))?;
/// assert_eq!(queue.download(&patches)?, [0, 1, 2, 0, 1, 2]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frames<const D: usize>(pub [usize; D]);

impl<const D: usize> Sealed for Frames<D> {}
impl Sealed for &Segments {}

impl<const D: usize> LaunchRange<D> for Frames<D> {
    #[inline]
    fn into_range(self) -> Range<D> {
        Range { counts_frames: true, ..self.0.into_range() }
    }
}

impl LaunchRange<1> for &Segments {
    #[inline]
    fn into_range(self) -> Range<1> {
        Frames([self.len()]).into_range()
    }
}

impl LaunchRange<1> for usize {
    #[inline]
    fn into_range(self) -> Range<1> {
        [self].into_range()
    }
}

impl<const D: usize> LaunchRange<D> for [usize; D] {
    #[inline]
    fn into_range(self) -> Range<D> {
        Range { extents: self, spec: None, counts_frames: false, on_device: None }
    }
}

impl<const D: usize> LaunchRange<D> for FrameSpec<D> {
    #[inline]
    fn into_range(self) -> Range<D> {
        Range { spec: Some(self), ..self.extents().into_range() }
    }
}

impl Sealed for Length {}
impl Sealed for &Length {}
impl<T> Sealed for &DeviceVec<T> {}
impl<R> Sealed for &DeviceSoa<R> {}
impl<const D: usize> Sealed for Range<D> {}

impl LaunchRange<1> for Length {
    #[inline]
    fn into_range(self) -> Range<1> {
        let (capacity, on_device) = (self.capacity(), self.on_host().is_none().then_some(self));
        Range { on_device, ..capacity.into_range() }
    }
}

impl LaunchRange<1> for &Length {
    #[inline]
    fn into_range(self) -> Range<1> {
        self.clone().into_range()
    }
}

impl<T: Pod> LaunchRange<1> for &DeviceVec<T> {
    #[inline]
    fn into_range(self) -> Range<1> {
        self.length().into_range()
    }
}

impl<R: Soa> LaunchRange<1> for &DeviceSoa<R> {
    #[inline]
    fn into_range(self) -> Range<1> {
        self.length().into_range()
    }
}

impl<const D: usize> LaunchRange<D> for Range<D> {
    #[inline]
    fn into_range(self) -> Self {
        self
    }
}

/// The range with an item for each element of `view`.
#[inline]
pub fn range_of<T: Pod, const D: usize>(view: puna_core::View<'_, T, D>) -> Range<D> {
    Range { on_device: view.device_length().cloned(), ..view.extents().into_range() }
}

impl<const D: usize> Range<D> {
    /// `range`, counted in the items of `K`.
    #[inline]
    fn of<K: Kernel<D>>(range: impl LaunchRange<D>) -> Self {
        let mut range = range.into_range();
        if let (true, Some(frame)) = (range.counts_frames, <K::Work as Work<D>>::FRAME) {
            range.extents =
                std::array::from_fn(|axis| range.extents[axis].saturating_mul(frame[axis]));
        }
        range
    }

    #[inline]
    fn executor(&self) -> Executor {
        self.spec.map_or(Executor::Any, |spec| spec.executor())
    }
}

/// Launching kernels on a [`Queue`].
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn number(i: Item<2>, first: u32, mut out: Out<u32, 2>) {
///     out[i] = first + i.linear() as u32;
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut out = queue.alloc([2, 3])?;
/// queue.launch(out.extents(), number(10, &mut out))?;
/// assert_eq!(queue.download(&out)?, [10, 11, 12, 13, 14, 15]);
/// # puna::Result::<()>::Ok(())
/// ```
pub trait QueueKernelExt: Sealed {
    /// Queues a kernel, to run once for each index or frame of `range`.
    ///
    /// The queue tracks the memory of the arguments, and the globals that the kernel names. The first launch
    /// of a kernel on a CUDA, HIP or OpenCL device compiles it.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if an argument's extents do not suit the range, or the device's limits are exceeded;
    /// `Inaccessible` if the device cannot reach an argument; `Aliased` if the kernel writes a global that it
    /// also reads by name; `Unsupported` if the device lacks what the kernel needs; `Compile`. A kernel that
    /// fails while it runs is reported as `KernelAborted` by whatever waits for it.
    #[doc(alias("cudaLaunchKernel", "enqueue", "parallel_for"))]
    #[track_caller]
    fn launch<K: Kernel<D>, const D: usize>(
        &self,
        range: impl LaunchRange<D>,
        call: Call<'_, K, D>,
    ) -> Result<()>;
}

impl QueueKernelExt for Queue {
    #[inline]
    fn launch<K: Kernel<D>, const D: usize>(
        &self,
        range: impl LaunchRange<D>,
        call: Call<'_, K, D>,
    ) -> Result<()> {
        submit(self.device(), (!self.is_rehearsal()).then_some(self), &Range::of::<K>(range), call)
    }
}

/// Compiling kernels for a [`Device`] ahead of their use.
pub trait DeviceKernelExt: Sealed {
    /// Compiles what [`launch`](QueueKernelExt::launch) would need for these arguments, and runs nothing.
    ///
    /// Later launches then never wait for the compiler, unless they are over 2³¹ elements, or past the
    /// limits of the device's grid, where this one was not. The arguments may be empty.
    ///
    /// # Errors
    ///
    /// Those that `launch` gives for the kernel and the extents.
    #[track_caller]
    fn prepare<K: Kernel<D>, const D: usize>(
        &self,
        range: impl LaunchRange<D>,
        call: Call<'_, K, D>,
    ) -> Result<()>;
}

impl DeviceKernelExt for Device {
    fn prepare<K: Kernel<D>, const D: usize>(
        &self,
        range: impl LaunchRange<D>,
        call: Call<'_, K, D>,
    ) -> Result<()> {
        submit(self, None, &Range::of::<K>(range), call)
    }
}

/// Does all but queue the work if there is no `queue`.
#[track_caller]
#[inline]
fn submit<K: Kernel<D>, const D: usize>(
    device: &Device,
    queue: Option<&Queue>,
    range: &Range<D>,
    call: Call<'_, K, D>,
) -> Result<()> {
    let ready = Program::of::<K, D>()?.on(device)?;
    if let Some(spec) = &range.spec {
        geometry::check_spec(
            device,
            ready.program,
            spec.executor(),
            &spec.frame(),
            spec.items_per_worker(),
        )?;
    }
    let mut place = None;
    let arguments =
        ready.native.as_ref().map(|native| NativeArguments::new_in(&mut place, &native.layout));
    // SAFETY: only the binder gets this reference, which has to last as long as the arguments for its types to agree.
    // The binder ends with this call, and what it hands on borrows nothing.
    let on_device = range.on_device.as_ref().map(|length| unsafe { &*std::ptr::from_ref(length) });
    let mut binder = Binder::new(
        &ready.program.kernel,
        &ready.program.summary,
        (device, queue),
        (&range.extents, on_device),
        call.overwrites,
        arguments,
    );
    let (extents, least_share) = (range.extents, 1);
    let bytes = size_of::<<K::Parameters as Parameter>::Bound<'_>>();
    if const { size_of::<<K::Parameters as Parameter>::Bound<'_>>() <= MOST_UNBOXED_BYTES } {
        let raw = K::Parameters::bind(call.arguments, &mut binder);
        let job = cpu::CpuLaunch::<K, D> { raw, extents, ready, least_share, parts: binder.parts };
        // SAFETY: the binder has just bound the job's parameters, for this range.
        unsafe { dispatch(device, queue, range, &mut binder, job) }
    } else {
        let mut unbound = Some(call.arguments);
        let need = cpu::stack::need_of_parameters(ready.program.kernel.ports.len(), bytes);
        let job = cpu::stack::with_room(need, || {
            let raw = K::Parameters::bind(unbound.take().expect("this runs once"), &mut binder);
            Box::new(cpu::CpuLaunch::<K, D> {
                raw,
                extents,
                ready,
                least_share,
                parts: binder.parts,
            })
        });
        let site = std::panic::Location::caller();
        // SAFETY: as above.
        unsafe {
            dispatch::<K, D>(
                device,
                queue,
                range,
                &mut binder,
                job.map_err(|error| error.at(site))?,
            )
        }
    }
}

/// Hands a launch to its device's engine. Only the CPU needs more of `job` than its program.
///
/// # Safety
///
/// `binder` has bound the parameters of `job`, for `range` on `device`.
#[track_caller]
#[inline]
unsafe fn dispatch<K: Kernel<D>, const D: usize>(
    device: &Device,
    queue: Option<&Queue>,
    range: &Range<D>,
    binder: &mut Binder<'_, '_>,
    job: impl BorrowMut<cpu::CpuLaunch<K, D>> + Send + 'static,
) -> Result<()> {
    let bound = binder.finish(&job.borrow().ready.globals)?;
    if binder.shared_bytes > 0 {
        let program = job.borrow().ready.program;
        program.check_shared_bytes(device, program.kernel.shared_bytes(), binder.shared_bytes)?;
    }
    let mut batches = binder.take_batches();
    // Staging a batch for a launch of no items could copy back what nothing has written.
    let staging_queue = queue.filter(|_| bound.items > 0);
    let in_place = match &mut batches {
        Some(batches) => batches.start(staging_queue)?,
        None => Box::default(),
    };
    // SAFETY: the caller's promise.
    unsafe { run(device, queue, range, binder, bound, in_place, job)? };
    batches.map_or(Ok(()), |mut batches| batches.finish(staging_queue))
}

/// # Safety
///
/// As for [`dispatch`], and the binder has given `bound` and `batches`.
#[track_caller]
#[inline(always)]
unsafe fn run<K: Kernel<D>, const D: usize>(
    device: &Device,
    queue: Option<&Queue>,
    range: &Range<D>,
    binder: &mut Binder<'_, '_>,
    bound: Bound,
    mut batches: Box<[InPlace]>,
    mut job: impl BorrowMut<cpu::CpuLaunch<K, D>> + Send + 'static,
) -> Result<()> {
    let (ready, mut extents) = (job.borrow().ready, range.extents);
    for axis in bound.row_axis..D - 1 {
        // This wraps only if another extent is zero.
        extents[D - 1] = extents[D - 1].wrapping_mul(std::mem::replace(&mut extents[axis], 1));
    }
    if bound.items == 0 && queue.is_some() {
        let checks_lengths = bound.lengths.as_ref().is_some_and(|lengths| lengths.needs_no_items());
        if !binder.overwrites_total && !checks_lengths {
            return Ok(());
        }
        // The other extents may be too large to walk.
        (extents, batches) = ([0; D], Box::default());
    }
    match (&ready.native, queue) {
        (Some(native), _) => {
            let native = match &bound.lengths {
                Some(lengths) => native.following(device, binder, lengths)?,
                None => native,
            };
            let frame = range.spec.map(|spec| spec.frame());
            let tiling = frame
                .as_ref()
                .zip(range.spec)
                .map(|(frame, spec)| (&frame[..], spec.items_per_worker()));
            // SAFETY: the binder made the bindings and the arguments together, for this program.
            unsafe {
                if batches.is_empty() {
                    native.launch(device, queue, binder, &extents, tiling)
                } else {
                    native.launch_batches(device, queue, binder, &batches, &extents, tiling)
                }
            }
        }
        (None, Some(queue)) => {
            let least_share = range.spec.map_or(1, |spec| spec.frame().iter().product::<usize>());
            let is_serial = range.executor() == Executor::Serial;
            let least_share =
                if is_serial { usize::MAX } else { least_share.max(bound.private_elements) };
            (job.borrow_mut().extents, job.borrow_mut().least_share) = (extents, least_share);
            // SAFETY: the job's parameters are the ones that the binder bound, for these extents.
            unsafe {
                cpu::CpuLaunch::launch(
                    job,
                    queue,
                    binder.bindings(),
                    range.extents,
                    batches,
                    bound.lengths,
                )
            }
        }
        (None, None) => Ok(()),
    }
}

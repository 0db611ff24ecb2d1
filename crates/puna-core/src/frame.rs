//! Executors, and the tilings that a launch runs over.

use std::fmt;

use crate::extents::checked_count;
use crate::{Device, Error, IntoExtents, Pod, Result};

/// The most workers in a frame that puna chooses.
const MOST_WORKERS: usize = 512;
/// Enough independent vectors to hide the latency of each.
const VECTORS_PER_WORKER: usize = 4;

/// What runs the frames of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Executor {
    /// The device's [default](Device::default_executor).
    #[default]
    Any,
    /// One CPU thread.
    Serial,
    /// All CPU threads.
    Threads,
    /// The blocks or work-groups of a CUDA, HIP or OpenCL device.
    Gpu,
}

impl fmt::Display for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Any => "any",
            Self::Serial => "serial",
            Self::Threads => "threads",
            Self::Gpu => "gpu",
        })
    }
}

/// A range of indices, cut into equal frames, and the executor that runs them.
///
/// The last frame of each dimension may reach past the extents. A launch skips those indices.
///
/// ```
/// # use puna::Executor;
/// let spec = puna::default_device()?.frame_spec(Executor::Any, [100, 100])?;
/// assert_eq!(spec.frame(), [4, 128]);
/// assert_eq!(spec.frames(), [25, 1]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameSpec<const D: usize> {
    executor: Executor,
    extents: [usize; D],
    frame: [usize; D],
    items_per_worker: usize,
}

impl<const D: usize> FrameSpec<D> {
    /// A tiling of your own choice. The launch checks it against its device.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the frame is empty, or either size overflows.
    #[track_caller]
    pub fn new(
        executor: Executor,
        extents: impl IntoExtents<D>,
        frame: impl IntoExtents<D>,
    ) -> Result<Self> {
        let (extents, frame) = (extents.into_extents(), frame.into_extents());
        if checked_count(&extents).is_none() {
            return Err(Error::invalid(format!(
                "extents {extents:?} hold too many items to count"
            )));
        }
        if matches!(checked_count(&frame), None | Some(0)) {
            return Err(Error::invalid(format!("a frame of {frame:?} is empty or overflows")));
        }
        Ok(Self { executor, extents, frame, items_per_worker: 1 })
    }

    /// What runs the frames.
    pub fn executor(&self) -> Executor {
        self.executor
    }

    /// The range that the launch covers.
    pub fn extents(&self) -> [usize; D] {
        self.extents
    }

    /// The extents of one frame.
    pub fn frame(&self) -> [usize; D] {
        self.frame
    }

    /// The number of frames in each dimension.
    pub fn frames(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.extents[axis].div_ceil(self.frame[axis]))
    }

    /// How many of a frame's items each worker takes, along the fastest dimension.
    pub fn items_per_worker(&self) -> usize {
        self.items_per_worker
    }
}

impl Device {
    /// The executors that this device has, the default first.
    pub fn executors(&self) -> &'static [Executor] {
        match self.runs_on_host() {
            true => &[Executor::Threads, Executor::Serial],
            false => &[Executor::Gpu],
        }
    }

    /// The executor that [`Executor::Any`] stands for here.
    pub fn default_executor(&self) -> Executor {
        self.executors()[0]
    }

    /// Replaces `Any` by the default, and refuses an executor that the device lacks.
    #[doc(hidden)]
    #[track_caller]
    pub fn resolve_executor(&self, executor: Executor) -> Result<Executor> {
        match executor {
            Executor::Any => Ok(self.default_executor()),
            _ if self.executors().contains(&executor) => Ok(executor),
            _ => Err(Error::unsupported(format!(
                "{self} has no {executor} executor; it has {:?}",
                self.executors()
            ))),
        }
    }

    /// A tiling that covers `extents` and fits this device: frames of up to 512 items, a power of
    /// two in each dimension, filled from the fastest dimension outwards.
    ///
    /// # Errors
    ///
    /// `Unsupported` if the device lacks the executor; `InvalidArgument` if the extents overflow.
    #[track_caller]
    pub fn frame_spec<const D: usize>(
        &self,
        executor: Executor,
        extents: impl IntoExtents<D>,
    ) -> Result<FrameSpec<D>> {
        self.tile(executor, extents.into_extents(), 1)
    }

    /// Like [`frame_spec`](Self::frame_spec), with frames widened so that each worker takes several
    /// SIMD vectors of `T`.
    ///
    /// # Errors
    ///
    /// As for `frame_spec`.
    #[track_caller]
    pub fn simd_frame_spec<T: Pod, const D: usize>(
        &self,
        executor: Executor,
        extents: impl IntoExtents<D>,
    ) -> Result<FrameSpec<D>> {
        let lanes = self.properties().simd_bytes / size_of::<T>().max(1);
        let items_per_worker = power_of_two_within(lanes) * VECTORS_PER_WORKER;
        self.tile(executor, extents.into_extents(), items_per_worker)
    }

    #[track_caller]
    fn tile<const D: usize>(
        &self,
        executor: Executor,
        extents: [usize; D],
        items_per_worker: usize,
    ) -> Result<FrameSpec<D>> {
        let most_workers = self.properties().max_threads_per_block.min(MOST_WORKERS);
        let mut workers_left = power_of_two_within(most_workers);
        let mut frame = [1; D];
        for axis in (0..D).rev() {
            let items = if axis + 1 == D { items_per_worker } else { 1 };
            let workers = extents[axis].div_ceil(items).min(workers_left).next_power_of_two();
            workers_left /= workers;
            frame[axis] = workers * items;
        }
        let spec = FrameSpec::new(self.resolve_executor(executor)?, extents, frame)?;
        Ok(FrameSpec { items_per_worker, ..spec })
    }
}

fn power_of_two_within(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

//! The user's own code as an operation of a queue.

use super::{Bindings, Operands, RawOperands};
use crate::interop::NativeStream;
use crate::schedule::{Dependencies, OperationLabel, Work};
use crate::{Error, ErrorKind, Queue, Result};

/// What a host task gets for its [`Operands`]: `&[T]` or `&mut [T]` in the place of each.
pub type HostOperands<'t, 'a, O> = <<O as Operands<'a>>::Raw as RawOperands>::Slices<'t>;

/// What native code gets for its [`Operands`]: a [`NativeView`](crate::interop::NativeView) in the
/// place of each.
pub type NativeOperands<'a, O> = <<O as Operands<'a>>::Raw as RawOperands>::Native;

type TaskResult = std::result::Result<(), Box<dyn std::error::Error + Send + Sync>>;

impl Queue {
    /// Queues `task` to run on one of puna's threads, with each host buffer or view of `operands` as
    /// a slice: `&[T]` for a shared borrow and `&mut [T]` for a mutable one.
    ///
    /// The task may block, and may use puna. A panic fails the queue. If the queue has failed
    /// already, the task is dropped without running.
    ///
    /// ```
    /// # use puna::HostBuffer;
    /// let queue = puna::default_device()?.queue()?;
    /// let terms = HostBuffer::from(vec![1, 2, 3]);
    /// let mut total = HostBuffer::from(vec![0]);
    /// queue.host_task((&terms, &mut total), |(terms, total)| total[0] = terms.iter().sum())?;
    /// assert_eq!(total.read()?, [6]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Inaccessible` for device memory; `InvalidArgument` for a view that is not contiguous.
    #[doc(alias("cudaLaunchHostFunc", "cudaStreamAddCallback"))]
    #[track_caller]
    pub fn host_task<'a, O: Operands<'a>>(
        &self,
        operands: O,
        task: impl for<'t> FnOnce(HostOperands<'t, 'a, O>) + Send + 'static,
    ) -> Result<()> {
        let mut bindings = Bindings::new();
        let raw = operands.bind(&mut bindings);
        self.submit_task(&bindings, raw, infallible::<O::Raw>(task))
    }

    /// Like [`host_task`](Self::host_task), for a task whose error fails the queue. The error is the
    /// [source](std::error::Error::source) of a `TaskFailed` one.
    ///
    /// # Errors
    ///
    /// As for `host_task`.
    #[track_caller]
    pub fn try_host_task<'a, O: Operands<'a>>(
        &self,
        operands: O,
        task: impl for<'t> FnOnce(HostOperands<'t, 'a, O>) -> TaskResult + Send + 'static,
    ) -> Result<()> {
        let mut bindings = Bindings::new();
        let raw = operands.bind(&mut bindings);
        self.submit_task(&bindings, raw, task)
    }

    #[track_caller]
    fn submit_task<R: RawOperands>(
        &self,
        bindings: &Bindings<'_>,
        raw: R,
        task: impl for<'t> FnOnce(R::Slices<'t>) -> TaskResult + Send + 'static,
    ) -> Result<()> {
        if let Some(binding) = bindings.iter().find(|binding| !binding.record().is_host_visible()) {
            let message = format!("a host task cannot reach {}", binding.record().describe());
            return Err(Error::new(ErrorKind::Inaccessible, message));
        }
        if !raw.are_contiguous() {
            return Err(Error::invalid("a host task gets slices, so its views must be contiguous"));
        }
        let work = Work::Task(Box::new(move || {
            // SAFETY: the operands are contiguous host memory, bound as they are borrowed here. The
            // task takes any lifetime, so it cannot keep them.
            task(unsafe { raw.into_slices() }).map_err(Error::from_task)
        }));
        self.submit_user_code(OperationLabel::here("a host task"), bindings, work)
    }

    /// Queues foreign code, such as a cuBLAS call, as one tracked operation.
    ///
    /// When its turn comes, `issue` gets the queue's stream and a
    /// [`NativeView`](crate::interop::NativeView) of each operand, with the device's context
    /// current. It gives the stream its work and returns; on the CPU it does the work itself. Its
    /// error or panic fails the queue.
    ///
    /// ```
    /// let queue = puna::find_device("host")?.queue()?;
    /// let mut bytes = queue.alloc::<u8, 1>(4)?;
    /// // SAFETY: only the operand is written, and on the CPU its pointer is the host's.
    /// unsafe {
    ///     queue.enqueue_native(&mut bytes, |_stream, bytes| {
    ///         bytes.as_ptr().write_bytes(7, bytes.len());
    ///         Ok(())
    ///     })?;
    /// }
    /// assert_eq!(queue.download(&bytes)?, [7; 4]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Inaccessible` or `Unsupported` if the device cannot reach an operand.
    ///
    /// # Safety
    ///
    /// Of puna's memory, the work touches only the operands, and writes only those that are borrowed
    /// mutably. It is all ordered on the stream, does not make the stream wait for the host, and
    /// leaves the stream as it found it.
    #[track_caller]
    pub unsafe fn enqueue_native<'a, O: Operands<'a>>(
        &self,
        operands: O,
        issue: impl FnOnce(NativeStream, NativeOperands<'a, O>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (label, mut bindings) = (OperationLabel::here("native code"), Bindings::new());
        let raw = operands.bind(&mut bindings);
        self.device().check_bindings(label.name, &bindings)?;
        self.submit_user_code(label, &bindings, foreign(raw, issue))
    }

    #[track_caller]
    fn submit_user_code(
        &self,
        label: OperationLabel,
        bindings: &Bindings<'_>,
        work: Work,
    ) -> Result<()> {
        self.submit(|timeline, _| timeline.submit_work(label, bindings, Dependencies::new(), work))
    }
}

// These closures are made where the operands' lifetime is not in scope, so that they are `'static`.

fn infallible<R: RawOperands>(
    task: impl for<'t> FnOnce(R::Slices<'t>) + Send + 'static,
) -> impl for<'t> FnOnce(R::Slices<'t>) -> TaskResult + Send + 'static {
    |slices| {
        task(slices);
        Ok(())
    }
}

fn foreign<R: RawOperands>(
    raw: R,
    issue: impl FnOnce(NativeStream, R::Native) -> Result<()> + Send + 'static,
) -> Work {
    Work::Foreign(Box::new(|stream| issue(NativeStream::new(stream), raw.into_native())))
}

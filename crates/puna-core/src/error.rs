//! The one error type.

use std::any::Any;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The result of anything in puna that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The place in the user's program that asked for something.
pub(crate) type Site = &'static Location<'static>;

type SharedCause = Arc<dyn std::error::Error + Send + Sync>;

/// What went wrong, for programs that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or an environment variable is out of range, or does not fit another.
    InvalidArgument,
    /// No device matches the request.
    NoDevice,
    /// The device or its driver lacks a capability.
    Unsupported,
    /// The memory is not there, or a limit forbids using it.
    OutOfMemory,
    /// The device cannot reach the memory that it was given.
    Inaccessible,
    /// One operation reaches the same memory twice, in ways that could race.
    Aliased,
    /// A host task waited for itself, or for work that is queued behind it or depends on it.
    WouldDeadlock,
    /// A kernel aborted or failed a check.
    KernelAborted,
    /// A host task panicked or returned an error.
    TaskFailed,
    /// The device's compiler rejected a kernel or a module.
    Compile,
    /// A driver call failed; see [`Error::driver_status`].
    Driver,
    /// The driver reported a fault after which nothing on the device can be trusted.
    DeviceLost,
}

/// A failed driver call, in the driver's own terms.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DriverStatus {
    /// The function that failed, such as `cuMemAlloc`.
    pub call: String,
    /// The name of the status, such as `CUDA_ERROR_OUT_OF_MEMORY`.
    pub name: String,
    /// The number of the status.
    pub code: i32,
    /// What the driver says that the status means.
    pub description: String,
}

/// Where a kernel failed. An error shows this after its message.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn gather(i: Item, rows: In<u32>, image: Table<f32, 2>, mut out: Out<f32>) {
///     out[i] = image[[rows[i] as usize, 0]];
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let (rows, image) = (queue.upload(&[0, 1, 9])?, queue.alloc([4, 4])?);
/// queue.launch(3, gather(&rows, &image, &mut queue.alloc(3)?))?;
/// let error = queue.wait().unwrap_err();
/// assert_eq!(error.kernel_failure().unwrap().item, Some(vec![2]));
/// assert!(error.to_string().contains("for length 4, along axis 0 of `image`, in item 2"));
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelFailure {
    /// The index of the item, slowest dimension first. The code between phases has no item. On the CPU a failed
    /// `check` has none if another one fails among its neighbours too, or in a launch of 2³² items or more.
    pub item: Option<Vec<usize>>,
    /// Where a frame failed outside its items' code, the index of its first item.
    pub frame_origin: Option<Vec<usize>>,
    /// The kernel's parameter, if an index or an offset into one was out of bounds, or it was full.
    pub parameter: Option<String>,
    /// The axis of that parameter along which it was out of bounds.
    pub axis: Option<usize>,
}

impl KernelFailure {
    /// Continues the sentence of the message.
    fn write_clauses(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.parameter, self.axis) {
            (Some(name), Some(axis)) => write!(f, ", along axis {axis} of `{name}`")?,
            (Some(name), None) => write!(f, ", for `{name}`")?,
            (None, _) => {}
        }
        for (words, index) in [("item", &self.item), ("the frame at", &self.frame_origin)] {
            match index.as_deref() {
                Some([index]) => write!(f, ", in {words} {index}")?,
                Some(index) => write!(f, ", in {words} {index:?}")?,
                None => {}
            }
        }
        Ok(())
    }
}

/// A failure, with its cause and the line of the program that led to it.
///
/// Queued work fails after the call that queued it has returned. The error that a later wait gives
/// still points at that call.
///
/// ```
/// # use puna::{ErrorKind, HostBuffer};
/// let error = HostBuffer::<f64>::heap(usize::MAX).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfMemory);
/// assert_eq!(error.location().line(), line!() - 2);
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    site: Site,
    driver: Option<DriverStatus>,
    kernel: Option<KernelFailure>,
    source: Option<SharedCause>,
    /// Whether a wait has handed this failure to the user.
    observed: AtomicBool,
}

impl Error {
    /// An error at the caller's line, for allocators and other extensions.
    #[track_caller]
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            kind,
            message: message.into(),
            site: Location::caller(),
            driver: None,
            kernel: None,
            source: None,
            observed: AtomicBool::new(false),
        }))
    }

    /// A failed driver call.
    #[doc(hidden)]
    #[track_caller]
    #[cold]
    pub fn driver(kind: ErrorKind, call: &str, name: &str, code: i32, description: &str) -> Self {
        let status = DriverStatus {
            call: call.to_owned(),
            name: name.to_owned(),
            code,
            description: description.to_owned(),
        };
        Self::new(kind, format!("{call} failed with {name} ({code}): {description}"))
            .edited(|details| details.driver = Some(status))
    }

    /// Points a fresh error at `site`. One that is already shared keeps its place.
    #[doc(hidden)]
    #[must_use]
    pub fn at(self, site: &'static Location<'static>) -> Self {
        self.edited(|details| details.site = site)
    }

    /// Says what a fresh error interrupted.
    #[doc(hidden)]
    #[must_use]
    pub fn context(self, context: impl fmt::Display) -> Self {
        self.edited(|details| details.message = format!("{context}: {}", details.message))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in words, without the location or a [kernel's item](Self::kernel_failure).
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The call that failed, or that queued the work that failed.
    pub fn location(&self) -> &'static Location<'static> {
        self.0.site
    }

    /// The driver's own account, if a driver call failed.
    pub fn driver_status(&self) -> Option<&DriverStatus> {
        self.0.driver.as_ref()
    }

    /// The item and the parameter, if a kernel aborted or failed a check.
    pub fn kernel_failure(&self) -> Option<&KernelFailure> {
        self.0.kernel.as_ref()
    }

    pub(crate) fn from_kernel(message: String, failure: KernelFailure) -> Self {
        Self::new(ErrorKind::KernelAborted, message)
            .edited(|details| details.kernel = Some(failure))
    }

    #[track_caller]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    #[track_caller]
    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn from_task(source: Box<dyn std::error::Error + Send + Sync>) -> Self {
        Self::new(ErrorKind::TaskFailed, format!("a host task failed: {source}"))
            .edited(|details| details.source = Some(source.into()))
    }

    pub(crate) fn from_panic(kind: ErrorKind, what: &str, payload: &(dyn Any + Send)) -> Self {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("no message");
        Self::new(kind, format!("{what} panicked: {text}"))
    }

    pub(crate) fn observed(self) -> Self {
        self.0.observed.store(true, Ordering::Relaxed);
        self
    }

    pub(crate) fn was_observed(&self) -> bool {
        self.0.observed.load(Ordering::Relaxed)
    }

    fn edited(mut self, edit: impl FnOnce(&mut Details)) -> Self {
        if let Some(details) = Arc::get_mut(&mut self.0) {
            edit(details);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, site, kernel, .. } = &*self.0;
        f.write_str(message)?;
        kernel.iter().try_for_each(|failure| failure.write_clauses(f))?;
        write!(f, " (at {}:{})", site.file(), site.line())
    }
}

// `main` prints a returned error with `Debug`, so this form has to read well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

// Nothing in an error changes once it is shared, so a panic cannot leave it half updated.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}

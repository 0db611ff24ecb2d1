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

    /// The cause in words, without the location.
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
        let Details { message, site, .. } = &*self.0;
        write!(f, "{message} (at {}:{})", site.file(), site.line())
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

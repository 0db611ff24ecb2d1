//! What a caller must not do, and how a call fails.

use std::ffi::c_int;
use std::fmt;

/// Status codes. `CUresult` and `hipError_t` agree on all of these.
pub(crate) mod status {
    use std::ffi::c_int;

    pub const INVALID_VALUE: c_int = 1;
    pub const OUT_OF_MEMORY: c_int = 2;
    pub const NOT_INITIALIZED: c_int = 3;
    pub const INVALID_DEVICE: c_int = 101;
    pub const INVALID_IMAGE: c_int = 200;
    pub const INVALID_CONTEXT: c_int = 201;
    pub const NO_BINARY_FOR_GPU: c_int = 209;
    pub const INVALID_HANDLE: c_int = 400;
    pub const NOT_FOUND: c_int = 500;
    pub const NOT_READY: c_int = 600;
    pub const ILLEGAL_ADDRESS: c_int = 700;
    pub const PEER_ACCESS_UNSUPPORTED: c_int = 217;
    pub const PEER_ACCESS_ALREADY_ENABLED: c_int = 704;
    pub const MISALIGNED_ADDRESS: c_int = 716;
    pub const LAUNCH_FAILED: c_int = 719;
    pub const NOT_PERMITTED: c_int = 800;
    pub const NOT_SUPPORTED: c_int = 801;
}

/// Something that the vendors' headers forbid or leave undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// A CUDA call came before `cuInit`.
    NotInitialised,
    /// No context is current, or another than the one that owns the handle.
    WrongContext,
    /// A stream callback called the driver.
    CallInCallback,
    /// Memory or a module was released while the caller could not know that its work had ended.
    /// This is judged by what the caller has waited for, never by timing.
    FreeUnderWork,
    /// A HIP event was recorded again while its last record may still be pending.
    RecordUnderWork,
    /// Work names memory that has been freed, or a call looks at a HIP event whose stream is destroyed.
    UseAfterFree,
    /// Work names stream-ordered memory without being ordered after its allocation.
    UseBeforeAllocation,
    /// An event, function, pool or pointer belongs to another device than the stream.
    WrongDevice,
    /// A handle is null, destroyed or of another kind, or a pointer goes to the wrong free call.
    BadHandle,
    /// A copy or fill leaves its allocation.
    OutOfBounds,
    /// The source and destination of a copy overlap.
    OverlappingCopy,
    /// A flag, size, pitch, alignment or reserved field is outside its documented range.
    BadArgument,
    /// The threads of a block or warp did not all meet at the same barrier or shuffle.
    Divergence,
    /// A thread that is not in relaxed capture mode allocated, freed or waited during a
    /// [capture](crate::Driver::capture).
    CallDuringCapture,
    /// The header allows the call, but the source of a supported release shows that it goes wrong.
    KnownDefect,
}

impl Rule {
    pub(crate) fn status(self) -> c_int {
        match self {
            Self::NotInitialised => status::NOT_INITIALIZED,
            Self::WrongContext => status::INVALID_CONTEXT,
            Self::CallInCallback => status::NOT_PERMITTED,
            Self::WrongDevice | Self::BadHandle => status::INVALID_HANDLE,
            _ => status::INVALID_VALUE,
        }
    }
}

/// One breach of a [`Rule`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// The entry point that broke it.
    pub call: &'static str,
    /// The particulars.
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {}: {}", self.rule, self.call, self.detail)
    }
}

pub(crate) enum Failure {
    /// An answer that a correct caller can get.
    Status(c_int),
    Broken(Rule, String),
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// Breaks the rule unless the condition holds.
macro_rules! require {
    ($holds:expr, $rule:ident, $($detail:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::machine::rules::broken!($rule, $($detail)+));
        }
    };
}

macro_rules! broken {
    ($rule:ident, $($detail:tt)+) => {
        $crate::machine::rules::Failure::Broken($crate::Rule::$rule, format!($($detail)+))
    };
}

pub(crate) use {broken, require};

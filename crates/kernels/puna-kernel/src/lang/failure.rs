//! How an item fails its launch, in words that every engine shares.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, Location};

use puna_compiler::messages::{Pieces, ZERO_STEP, check_number};
use puna_core::hal::AbortSite;

use super::integer::Integer;

/// Fails the launch from inside a kernel, and ends the item that calls it.
///
/// The error has the message, the file and the line. The message takes up to two integers, as `{}`
/// or `{name}`. `assert!`, `assert_eq!`, `assert_ne!`, `panic!` and `unreachable!` work alike. On
/// the host, outside a launch, it panics.
///
/// ```
/// use puna::abort;
///
/// #[puna::func]
/// fn thickness(layer: u32) -> f32 {
///     match layer {
///         0 => 0.3,
///         1..=3 => 0.5,
///         _ => abort!("there is no layer {layer}"),
///     }
/// }
/// assert_eq!(thickness(2), 0.5);
/// ```
#[macro_export]
macro_rules! abort {
    (@imported) => {};
    ($($message:tt)*) => {
        ::core::compile_error!("`abort!` is for the bodies of `#[kernel]` and `#[func]` functions")
    };
}

pub(crate) fn site(
    pieces: &[impl AsRef<str>],
    signed: impl IntoIterator<Item = bool>,
    file: &'static str,
    line: u32,
) -> AbortSite {
    let mut marks = signed
        .into_iter()
        .map(|signed| if signed { AbortSite::SIGNED } else { AbortSite::UNSIGNED });
    let mut message = String::new();
    for piece in pieces {
        message.push_str(piece.as_ref());
        message.extend(marks.next());
    }
    AbortSite { message, value_names: &[], file, line }
}

/// An integer in a message.
#[derive(Clone, Copy, Debug)]
pub struct Reported {
    bits: u64,
    is_signed: bool,
}

#[inline(always)]
pub fn reported<T: Integer>(value: T) -> Reported {
    Reported { bits: value.cast(), is_signed: T::SCALAR.is_signed() }
}

/// Why an item on the CPU gave up.
pub(crate) struct Failure {
    pub site: AbortSite,
    pub values: [u64; 2],
}

thread_local! {
    static IS_IN_LAUNCH: Cell<bool> = const { Cell::new(false) };
}

#[inline(always)]
#[track_caller]
pub fn abort<const N: usize>(pieces: Pieces, values: [Reported; N]) -> ! {
    abort_at(Location::caller(), pieces, &values)
}

#[cold]
#[inline(never)]
pub(crate) fn abort_at(
    location: &'static Location<'static>,
    pieces: Pieces,
    reported: &[Reported],
) -> ! {
    let site = site(
        pieces,
        reported.iter().map(|value| value.is_signed),
        location.file(),
        location.line(),
    );
    let values =
        std::array::from_fn(|position| reported.get(position).map_or(0, |value| value.bits));
    if cfg!(panic = "unwind") && IS_IN_LAUNCH.get() {
        // This skips the panic hook: the launch reports the failure as an error.
        std::panic::resume_unwind(Box::new(Failure { site, values }));
    }
    panic!("{}:{}: {}", site.file, site.line, site.text(values))
}

/// Runs items. Any other panic goes on to core.
#[inline]
pub(crate) fn catch<T>(items: impl FnOnce() -> T) -> Result<T, Box<Failure>> {
    let was_in_launch = IS_IN_LAUNCH.replace(true);
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(items));
    IS_IN_LAUNCH.set(was_in_launch);
    outcome.map_err(|payload| {
        payload.downcast().unwrap_or_else(|other| std::panic::resume_unwind(other))
    })
}

/// What a string literal is in kernel code: the message of a [`check`](crate::Item::check).
#[derive(Clone, Copy, Debug)]
pub struct Message(pub(crate) u32);

pub const fn message(text: &str, file: &str, line: u32) -> Message {
    Message(check_number(text, file, line))
}

#[inline(always)]
#[track_caller]
pub fn step(step: usize) -> usize {
    if step == 0 {
        abort(ZERO_STEP, []);
    }
    step
}

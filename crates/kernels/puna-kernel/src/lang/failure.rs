//! How an item fails its launch, in words that every engine shares.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, Location};

use puna_compiler::messages::{Pieces, ZERO_STEP, check_number};

use super::culprit;
use super::integer::Integer;
use crate::ir::{MOST_REPORTED_NUMBERS, PortId, Subject, Wording};

const _: () = assert!(MOST_REPORTED_NUMBERS == puna_core::hal::ABORT_VALUES);

/// Fails the launch from inside a kernel, and ends the item that calls it.
///
/// The error has the message, the file, the line and the item. The message is a format string, whose
/// values have up to 30 numbers in all. `assert!`, `assert_eq!`, `assert_ne!`, `panic!` and `unreachable!`
/// work alike. On the host, outside a launch, it panics.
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
    pub location: &'static Location<'static>,
    pub message: String,
    pub subject: Option<Subject>,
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
    give_up(Failure { location, message: worded(pieces, reported), subject: None })
}

/// Like [`abort_at`], for a failure that is about a parameter.
#[cold]
#[inline(never)]
pub(crate) fn abort_about(
    (port, axis): (PortId, Option<usize>),
    location: &'static Location<'static>,
    pieces: Pieces,
    reported: &[Reported],
) -> ! {
    let subject = Some(Subject { port, axis });
    give_up(Failure { location, message: worded(pieces, reported), subject })
}

#[cold]
#[inline(never)]
#[track_caller]
pub fn abort_with(message: impl Display) -> ! {
    give_up(Failure { location: Location::caller(), message: message.to_string(), subject: None })
}

fn worded(pieces: Pieces, reported: &[Reported]) -> String {
    let (bits, is_signed): (Vec<_>, _) =
        reported.iter().map(|value| (value.bits, value.is_signed)).unzip();
    Wording::Pieces(pieces.iter().map(|&piece| piece.to_owned()).collect(), is_signed).text(&bits)
}

/// The manual names it as the place for a breakpoint.
#[inline(never)]
fn give_up(failure: Failure) -> ! {
    if cfg!(panic = "unwind") && IS_IN_LAUNCH.get() {
        culprit::start_trail();
        // This skips the panic hook: the launch reports the failure as an error.
        std::panic::resume_unwind(Box::new(failure));
    }
    let Failure { location, message, .. } = failure;
    panic!("{}:{}: {message}", location.file(), location.line())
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

//! Panics of plain Rust, as the failures that a launch should report for them.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Why an item ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemFailure {
    /// The line of the generated source, which is the same with and without puna's attributes.
    pub line: u32,
    /// The message, in puna's words.
    pub message: String,
    /// The coordinates of its item, or of the items of its frame.
    pub place: Vec<Range<usize>>,
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<Vec<ItemFailure>> = const { RefCell::new(Vec::new()) };
}

/// Calls `run` with each of `units`, even after it has panicked with some. Each comes with its first item, and
/// has `size` items.
pub(crate) fn catch_each<T, const D: usize>(
    units: impl Iterator<Item = ([usize; D], T)>,
    size: [usize; D],
    mut run: impl FnMut(T),
) -> Result<(), Vec<ItemFailure>> {
    // Only a hook learns where a panic happened.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            match info.location().filter(|_| IS_CATCHING.get()) {
                Some(place) => {
                    let message = in_punas_words(info.payload_as_str().unwrap_or_default());
                    CAUGHT.with_borrow_mut(|all| {
                        all.push(ItemFailure { line: place.line(), message, place: Vec::new() })
                    });
                }
                None => usual(info),
            }
        }));
    });
    IS_CATCHING.set(true);
    for (origin, unit) in units {
        if panic::catch_unwind(AssertUnwindSafe(|| run(unit))).is_err() {
            let place = Vec::from_iter((0..D).map(|axis| origin[axis]..origin[axis] + size[axis]));
            CAUGHT.with_borrow_mut(|all| all.last_mut().expect("the hook has run").place = place);
        }
    }
    IS_CATCHING.set(false);
    let failures = CAUGHT.take();
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

fn in_punas_words(message: &str) -> String {
    let bounds = message.strip_prefix("index out of bounds: the len is ");
    match bounds.and_then(|rest| rest.split_once(" but the index is ")) {
        Some((length, index)) => format!("index {index} is out of bounds for length {length}"),
        None if message.ends_with("by zero") || message.ends_with("divisor of zero") => {
            "division by zero".to_owned()
        }
        None => message.to_owned(),
    }
}

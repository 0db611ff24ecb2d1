//! What other threads may do while some library captures a graph.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::Ordering;

use super::Driver;
use super::rules::{Outcome, require};

const GLOBAL: c_int = 0;
const RELAXED: c_int = 2;
/// Parts of the names of what `cuda.h` calls potentially unsafe calls, which no graph could replay.
const UNSAFE_CALLS: [&str; 8] =
    ["Alloc", "Malloc", "Free", "Trim", "Synchronize", "Query", "ModuleLoad", "ModuleUnload"];

thread_local! {
    /// The thread's capture mode for each vendor.
    static MODES: [Cell<c_int>; 2] = const { [Cell::new(GLOBAL), Cell::new(GLOBAL)] };
}

/// A capture in the global mode on some other thread, which lasts until this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Capture<'a>(&'a Driver);

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        self.0.captures.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Driver {
    /// Acts as if another library had begun to capture a graph.
    pub fn capture(&self) -> Capture<'_> {
        self.captures.fetch_add(1, Ordering::SeqCst);
        Capture(self)
    }

    pub(crate) fn exchange_capture_mode(&self, mode: &mut c_int) -> Outcome {
        require!((GLOBAL..=RELAXED).contains(mode), BadArgument, "capture mode {mode}");
        *mode = MODES.with(|modes| modes[self.vendor as usize].replace(*mode));
        Ok(())
    }

    pub(super) fn check_capture(&self, call: &str) -> Outcome {
        let is_forbidden = self.captures.load(Ordering::SeqCst) > 0
            && MODES.with(|modes| modes[self.vendor as usize].get()) == GLOBAL
            && UNSAFE_CALLS.iter().any(|part| call.contains(part));
        require!(!is_forbidden, CallDuringCapture, "this invalidates another thread's capture");
        Ok(())
    }
}

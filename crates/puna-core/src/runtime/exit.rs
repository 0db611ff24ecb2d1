//! Keeps puna's threads out of drivers that the exiting process is tearing down.
//!
//! # The race: a call into a driver that has gone
//!
//! 1. One of puna's threads sees that the process is not exiting.
//! 2. The exit handler sets `EXITING`, sees no thread inside a driver, and returns. The driver unloads.
//! 3. The thread counts itself in `INSIDE`, and calls the driver.
//!
//! So a thread counts itself first and looks second, and the handler sets its flag first and counts
//! second. Either the thread sees the flag and stops, or the handler sees the thread and waits.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::threads;

/// How long an exit waits for threads to leave the drivers once the streams are drained. One that
/// stays longer is most likely in the user's code, which may be waiting for a thread that has stopped.
const PATIENCE: Duration = Duration::from_secs(3);

static EXITING: AtomicBool = AtomicBool::new(false);
/// How many of puna's threads are inside a driver.
static INSIDE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static NESTING: Cell<usize> = const { Cell::new(0) };
    static IS_EXITING_THREAD: Cell<bool> = const { Cell::new(false) };
    static LAST_WORD: LastWord = const { LastWord };
}

/// Holds up the process's exit while it lives.
#[derive(Debug)]
pub struct DriverCall {
    counted: bool,
    stays_on_its_thread: PhantomData<*const ()>,
}

/// Announces driver calls. Once the process is exiting, one of puna's own threads stops here for
/// good. Core does this around the calls that it makes.
#[inline]
pub fn driver_call() -> DriverCall {
    let counted = threads::on_own_thread();
    if counted && NESTING.replace(NESTING.get() + 1) == 0 {
        INSIDE.fetch_add(1, Ordering::SeqCst);
        if EXITING.load(Ordering::SeqCst) && !IS_EXITING_THREAD.get() {
            INSIDE.fetch_sub(1, Ordering::SeqCst);
            loop {
                std::thread::park();
            }
        }
    }
    DriverCall { counted, stays_on_its_thread: PhantomData }
}

impl Drop for DriverCall {
    #[inline]
    fn drop(&mut self) {
        if self.counted && NESTING.replace(NESTING.get() - 1) == 1 {
            INSIDE.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

/// Registers puna's exit handler, which registering a driver's device does already.
///
/// Handlers run in reverse order. A back end whose driver sets up more state later, such as a
/// compiler on its first build, calls this again afterwards so that puna's still runs first.
pub fn guard_exit() {
    register_handler();
    _ = LAST_WORD.try_with(|_| ());
}

/// Registers the handler once more as its thread ends. `exit` runs the calling thread's destructors
/// before any handler. So this registration is later than any that drivers have made from their own
/// threads, and puna's handler runs before theirs.
struct LastWord;

impl Drop for LastWord {
    fn drop(&mut self) {
        register_handler();
    }
}

fn register_handler() {
    // Under loom and Miri there is no driver to leave.
    if cfg!(not(any(loom, miri))) {
        // SAFETY: the handler is a plain function that stays valid, and does not unwind.
        unsafe { libc::atexit(leave_drivers) };
    }
}

/// Whether puna's threads have stopped doing what needs a driver.
#[cfg(not(loom))]
pub(super) fn is_exiting() -> bool {
    EXITING.load(Ordering::SeqCst)
}

extern "C" fn leave_drivers() {
    IS_EXITING_THREAD.set(true);
    if EXITING.swap(true, Ordering::SeqCst) {
        return;
    }
    drain_streams();
    let (this_thread, start) = (usize::from(NESTING.get() > 0), Instant::now());
    while INSIDE.load(Ordering::SeqCst) > this_thread && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
    drain_streams();
}

/// A driver's own threads must not be running kernels while it unloads.
fn drain_streams() {
    for device in crate::Device::registered() {
        device.timelines().iter().for_each(|timeline| timeline.quiesce());
    }
}

//! Keeping out of the way of a graph that another library captures.
//!
//! While any thread captures in the usual, global mode, a call that allocates, frees or waits is refused on every other
//! thread, and spoils the capture. Only a thread in relaxed mode is exempt. puna's streams are never part of the graph,
//! so it relaxes the thread for such calls.

use std::ffi::c_int;
use std::marker::PhantomData;

use crate::{Entry, Vendor};

/// Keeps this thread in relaxed capture mode until dropped.
#[must_use]
pub(crate) struct Relaxed {
    exchange: &'static Entry<(*mut c_int,)>,
    previous: c_int,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Relaxed {
    /// `None` if the driver has no such mode.
    pub(crate) fn new(vendor: &'static dyn Vendor) -> Option<Self> {
        let exchange = vendor.calls().exchange_capture_mode.as_ref()?;
        let mut mode = vendor.flags().relaxed_capture;
        // SAFETY: the place holds a mode.
        unsafe { exchange.call(&mut mode) }.ok()?;
        Some(Self { exchange, previous: mode, stays_on_its_thread: PhantomData })
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        // SAFETY: the place holds the mode that the driver gave. Only a driver that is shutting down refuses that.
        drop(unsafe { self.exchange.call(&mut self.previous) });
    }
}

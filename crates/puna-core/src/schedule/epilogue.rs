//! Work for the host that belongs to an operation on a stream, such as printing a kernel's lines.
//!
//! # The race: a wait that returns before the lines are printed
//!
//! 1. Two threads settle the same fence. The first takes the epilogue, and starts on it.
//! 2. The second finds nothing left to do, and moves the completed count.
//! 3. The user's wait returns, and the operation's memory is reused while the first thread reads it.
//!
//! So an epilogue runs under a lock of its own, for which the second thread waits.

use std::sync::Arc;

use crate::runtime::contain_and_log;
use crate::runtime::sync::Mutex;

pub(crate) struct Epilogue(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Epilogue {
    pub(crate) fn new(work: impl FnOnce() + Send + 'static) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(Box::new(work)))))
    }

    /// Once this has returned on any thread, the work is over or will never start.
    pub(super) fn finish(&self, should_run: bool) {
        let mut work = self.0.lock();
        if let Some(work) = work.take().filter(|_| should_run) {
            contain_and_log("an operation's epilogue", work);
        }
    }
}

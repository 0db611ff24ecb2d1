//! What the pool is built from. Under `--cfg loom` these are the model checker's.

#[cfg(loom)]
pub(super) use modelled::*;
#[cfg(not(loom))]
pub(super) use real::*;

#[cfg(not(loom))]
mod real {
    pub use std::sync::Condvar;
    pub use std::sync::atomic::AtomicUsize;
    use std::time::{Duration, Instant};

    /// How long a thread stays awake for what it is waiting for. Waking one takes about as long.
    const SPIN: Duration = Duration::from_micros(60);
    /// What a main thread usually has. A kernel that may need much of it brings a stack of its own.
    const STACK_BYTES: usize = 8 << 20;

    pub fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        std::thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(body).map(drop)
    }

    /// Polls `done` for a moment, and says whether it came true.
    pub fn spin_until(done: impl Fn() -> bool) -> bool {
        let start = Instant::now();
        while start.elapsed() < SPIN {
            for _ in 0..64 {
                if done() {
                    return true;
                }
                std::hint::spin_loop();
            }
            std::thread::yield_now();
        }
        false
    }
}

#[cfg(loom)]
mod modelled {
    pub use loom::sync::Condvar;
    pub use loom::sync::atomic::AtomicUsize;

    /// In words: loom's default is too small to unwind on.
    const STACK: usize = 1 << 15;

    pub fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        loom::thread::Builder::new().name(name).stack_size(STACK).spawn(body).map(drop)
    }

    /// A model has no clock, so one look stands for the whole spin.
    pub fn spin_until(done: impl Fn() -> bool) -> bool {
        done()
    }
}

//! The model behind both vendors' entry points.

mod capture;
mod clock;
pub(crate) mod context;
pub(crate) mod control;
mod event;
pub(crate) mod memory;
pub(crate) mod module;
mod peers;
pub(crate) mod rules;
mod storage;
mod stream;
pub(crate) mod transfer;

use std::collections::HashMap;
use std::ffi::c_int;
use std::fmt;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError, RwLock};

pub use capture::Capture;
use clock::{Clock, Observed};
use control::{Control, Fault};
use rules::{Failure, Outcome, Rule, Violation, require};

pub(crate) const DEVICES: usize = 2;
pub(crate) const DEVICE_BYTES: usize = 512 << 20;
pub(crate) const MAX_THREADS: u32 = 1024;
pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub(crate) const MAX_SHARED_BYTES: usize = 48 << 10;
/// What a CUDA function can ask for.
pub(crate) const MAX_SHARED_BYTES_ON_REQUEST: usize = 96 << 10;
pub(crate) const MULTIPROCESSORS: c_int = 4;
/// Real cards allow 2 GiB, which these memories could never reach.
pub(crate) const MAX_PITCH: usize = 1 << 20;

/// Whose driver is stood in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    /// The CUDA driver and NVRTC. Device 0 is `sm_90`; device 1 is newer than the compiler.
    Cuda,
    /// The HIP runtime and hiprtc. Device 0 has warps of 64, and device 1 of 32.
    Hip,
}

impl Vendor {
    /// Both vendors.
    pub const ALL: [Self; 2] = [Self::Cuda, Self::Hip];

    pub(crate) fn driver(self) -> &'static Driver {
        static DRIVERS: LazyLock<[Driver; 2]> = LazyLock::new(|| Vendor::ALL.map(Driver::new));
        &DRIVERS[self as usize]
    }

    pub(crate) fn warp_size(self, device: usize) -> usize {
        if (self, device) == (Self::Hip, 0) { 64 } else { 32 }
    }
}

/// A stream, event, module, function, pool or program. None is ever reused.
pub(crate) type Handle = usize;

pub(crate) fn new_handle(device: usize) -> Handle {
    static SERIAL: AtomicUsize = AtomicUsize::new(0x1000);
    (SERIAL.fetch_add(1, Ordering::Relaxed) << 8) | (device << 4)
}

pub(crate) fn device_of(handle: Handle) -> usize {
    (handle >> 4) & 1
}

/// A panicking test must not take the driver from the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
pub(crate) struct State {
    observed: Observed,
    memory: memory::Memory,
    streams: HashMap<Handle, stream::Stream>,
    events: HashMap<Handle, event::Event>,
    modules: HashMap<Handle, module::Module>,
    functions: HashMap<Handle, module::Function>,
    retained: [usize; DEVICES],
    peers: peers::Peers,
    /// What a null stream stands for on each device, or null.
    default_streams: [Handle; DEVICES],
    pub programs: HashMap<Handle, crate::entry::rtc::Program>,
}

/// One vendor's driver, and the controls that tests have over it.
pub struct Driver {
    pub(crate) vendor: Vendor,
    pub(crate) initialised: AtomicBool,
    state: Mutex<State>,
    control: Mutex<Control>,
    resumed: Condvar,
    captures: AtomicUsize,
    /// The status of each device's fault, or zero.
    lost: [AtomicI32; DEVICES],
    /// Shared by running operations, so that a device is quiet by the time it is lost.
    running: [RwLock<()>; DEVICES],
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Driver").field(&self.vendor).finish()
    }
}

impl Driver {
    fn new(vendor: Vendor) -> Self {
        Self {
            vendor,
            initialised: AtomicBool::new(vendor == Vendor::Hip),
            state: Mutex::default(),
            control: Mutex::default(),
            resumed: Condvar::new(),
            captures: AtomicUsize::new(0),
            lost: Default::default(),
            running: Default::default(),
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Runs one entry point: counts it, applies any injected fault, and reports a broken rule.
    pub(crate) fn call(&self, name: &'static str, body: impl FnOnce() -> Outcome) -> c_int {
        let fault = lock(&self.control).count(name);
        let checked = || {
            require!(!context::in_callback(), CallInCallback, "callbacks must not call the driver");
            let exempt = ["cuInit", "cuDriverGetVersion", "cuGetError", "nvrtc"];
            require!(
                self.initialised.load(Ordering::Acquire)
                    || exempt.iter().any(|call| name.starts_with(call)),
                NotInitialised,
                "cuInit has not succeeded"
            );
            self.check_capture(name)?;
            match fault {
                None => body(),
                Some(Fault::LoseDevice(device)) => {
                    self.lose(device, rules::status::ILLEGAL_ADDRESS);
                    body()
                }
                Some(Fault::Status(code)) => {
                    // A caller can do nothing more about a failed release, so it is not a leak.
                    if ["Free", "Destroy", "Unload", "Pop", "Release"]
                        .iter()
                        .any(|verb| name.contains(verb))
                    {
                        body()?;
                    }
                    Err(Failure::Status(code))
                }
            }
        };
        let code = match checked() {
            Ok(()) => {
                // ROCm 6 keeps the status of every call, and so forgets "not ready" at the next.
                if context::LAST_HIP_ERROR.get() == rules::status::NOT_READY {
                    context::LAST_HIP_ERROR.set(0);
                }
                return 0;
            }
            Err(Failure::Status(code)) => code,
            Err(Failure::Broken(rule, detail)) => {
                self.report(rule, name, detail);
                rule.status()
            }
        };
        if name.starts_with("hip") && !name.starts_with("hiprtc") {
            context::LAST_HIP_ERROR.set(code);
        }
        code
    }

    fn report(&self, rule: Rule, call: &'static str, detail: String) {
        let violation = Violation { rule, call, detail };
        if let Some(caught) = &mut lock(&self.control).caught {
            return caught.push(violation);
        }
        // Written past the test harness's capture, which the abort would discard.
        let trace = std::backtrace::Backtrace::force_capture();
        let _ = writeln!(std::io::stderr(), "stand-in driver: {violation}\n{trace}");
        std::process::abort();
    }

    fn lose(&self, device: usize, code: c_int) {
        let _quiet = self.running[device].write();
        let _ = self.lost[device].compare_exchange(0, code, Ordering::SeqCst, Ordering::SeqCst);
    }

    /// A fault is sticky: every later call on the device returns it.
    pub(crate) fn alive(&self, device: usize) -> Outcome {
        match self.lost[device].load(Ordering::SeqCst) {
            0 => Ok(()),
            code => Err(Failure::Status(code)),
        }
    }

    /// Whether some operation in `work` is neither seen finished nor ordered before `stream`'s next.
    fn is_unordered(&self, state: &State, work: &Clock, stream: Option<Handle>) -> bool {
        let ordered = stream.and_then(|stream| state.streams.get(&stream));
        work.ahead_of(&state.observed).any(|(on, count)| {
            self.alive(device_of(on)).is_ok()
                && ordered.is_none_or(|stream| stream.clock.get(on) < count)
        })
    }
}

/// Looks a handle up in its table.
fn find<'a, T>(
    table: &'a mut HashMap<Handle, T>,
    handle: Handle,
    kind: &str,
) -> Outcome<&'a mut T> {
    table
        .get_mut(&handle)
        .ok_or_else(|| rules::broken!(BadHandle, "{handle:#x} is not a live {kind}"))
}

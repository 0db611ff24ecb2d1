//! A driver in memory, as lazy as a driver may be: work runs only when a fence behind it is waited
//! for, so a wait that core leaves out shows as a wrong value.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use puna_core::hal::*;
use puna_core::internal::{Binding, launch_native};
use puna_core::interop::NativeDevice;
use puna_core::{
    Api, Device, DeviceKind, Error, ErrorKind, MemoryLocation, Properties, Queue, Result,
};

/// Called with the name of each driver call, before it takes effect. It may block, or refuse.
pub type Hook = Arc<dyn Fn(&str) -> Result<()> + Send + Sync>;

pub fn device(hook: impl Fn(&str) -> Result<()> + Send + Sync + 'static) -> Device {
    let mut properties = Properties::new("fake".to_owned(), DeviceKind::Gpu);
    properties.memory_bytes = 1 << 30;
    Device::register(
        Api::OpenCl,
        0,
        properties,
        Fake { machine: Arc::default(), hook: Arc::new(hook) },
    )
}

/// Queues a kernel that aborts, as a write of `bindings`.
pub fn launch_abort(queue: &Queue, bindings: &[Binding<'_>]) -> Result<()> {
    launch(queue, bindings, false)
}

/// Queues a guarded kernel that does nothing. The hook hears of it as `guarded`.
pub fn launch_guarded(queue: &Queue, bindings: &[Binding<'_>]) -> Result<()> {
    launch(queue, bindings, true)
}

fn launch(queue: &Queue, bindings: &[Binding<'_>], is_guarded: bool) -> Result<()> {
    static SITES: LazyLock<[AbortSite; 1]> = LazyLock::new(|| {
        [AbortSite { source: Default::default(), message: Box::new(|_| "it always does".into()) }]
    });
    let mut launch = NativeLaunch {
        name: "abort",
        function: Arc::new(Aborts),
        grid: [1; 3],
        block: [1; 3],
        dynamic_shared_bytes: 0,
        args: Args::default(),
        abort_sites: if is_guarded { &[] } else { &*SITES },
        range: Default::default(),
        is_guarded,
    };
    // SAFETY: the kernel touches no memory.
    unsafe { launch_native(queue, bindings, &mut launch) }
}

struct Aborts;

impl Function for Aborts {
    fn max_threads_per_block(&self) -> usize {
        1
    }

    fn preferred_threads_per_block(&self) -> usize {
        1
    }

    fn blocks_per_multiprocessor(&self, _threads: usize) -> Result<usize> {
        Ok(1)
    }
}

enum Step {
    Run(Box<dyn FnOnce() + Send>),
    Abort(u32),
    WaitFor { stream: usize, steps: usize },
}

#[derive(Default)]
struct Line {
    pending: VecDeque<Step>,
    done: usize,
    abort: Option<AbortRecord>,
}

/// The streams of one device. Nothing under its lock is known to loom, so a model never pauses there.
#[derive(Default)]
struct Machine(Vec<Line>);

impl Machine {
    fn run(&mut self, stream: usize, steps: usize) {
        while self.0[stream].done < steps {
            match self.0[stream].pending.pop_front().unwrap() {
                Step::Run(work) => work(),
                Step::Abort(ticket) => {
                    self.0[stream]
                        .abort
                        .get_or_insert(AbortRecord { ticket, ..Default::default() });
                }
                Step::WaitFor { stream, steps } => self.run(stream, steps),
            }
            self.0[stream].done += 1;
        }
    }
}

#[derive(Clone)]
struct Fake {
    machine: Arc<Mutex<Machine>>,
    hook: Hook,
}

/// As with a `cl_mem`, a handle is aligned to nothing in particular, and is not where the memory is.
const HANDLE_SKEW: usize = 8;

fn pointer(address: Address) -> *mut u8 {
    match address.host.is_null() {
        true => std::ptr::with_exposed_provenance_mut(address.device_pointer() - HANDLE_SKEW),
        false => address.host,
    }
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 256).unwrap()
}

// SAFETY: each allocation is zeroed heap memory of its own.
unsafe impl Backend for Fake {
    fn engine(&self) -> Engine<'_> {
        Engine::Native(self)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            dialect: None,
            has_opaque_allocations: true,
            allows_concurrent_changes: false,
            row_alignment: 256,
            ..Capabilities::CPU
        }
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::new(0, 0))
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(0)
    }

    fn allocate(&self, location: MemoryLocation, bytes: usize) -> Result<Address> {
        // SAFETY: core never asks for zero bytes.
        let start = unsafe { std::alloc::alloc_zeroed(layout(bytes)) };
        assert!(!start.is_null());
        Ok(match location {
            MemoryLocation::Device => Address::on_device(start.expose_provenance() + HANDLE_SKEW),
            _ => Address::on_host(start),
        })
    }

    unsafe fn free(&self, _: MemoryLocation, address: Address, bytes: usize) -> Result<()> {
        // SAFETY: `allocate` made it with this layout.
        unsafe { std::alloc::dealloc(pointer(address), layout(bytes)) };
        Ok(())
    }
}

// SAFETY: a line runs its steps in order.
unsafe impl Driver for Fake {
    fn create_stream(&self, _: StreamOptions) -> Result<Box<dyn Stream>> {
        let lines = &mut self.machine.lock().unwrap().0;
        lines.push(Line::default());
        Ok(Box::new(Point { fake: self.clone(), stream: lines.len() - 1, steps: 0 }))
    }

    fn is_peer(&self, _: &Device) -> bool {
        false
    }

    fn longest_fill_pattern(&self) -> usize {
        16
    }

    fn with_context(&self, work: &mut dyn FnMut()) -> Result<()> {
        work();
        Ok(())
    }

    unsafe fn build(&self, _: Source<'_>) -> Result<Arc<dyn Module>> {
        Err(Error::new(ErrorKind::Unsupported, "the fake has no compiler"))
    }

    fn compiler_identity(&self) -> Result<String> {
        Ok(String::new())
    }
}

/// A place in a line: its end as a stream, or an earlier end as a fence.
#[derive(Clone)]
struct Point {
    fake: Fake,
    stream: usize,
    steps: usize,
}

impl Point {
    fn push(&mut self, call: &str, step: Step) -> Result<()> {
        (self.fake.hook)(call)?;
        self.fake.machine.lock().unwrap().0[self.stream].pending.push_back(step);
        self.steps += 1;
        Ok(())
    }

    fn reach(&self, call: &str) -> Result<Option<AbortRecord>> {
        (self.fake.hook)(call)?;
        let mut machine = self.fake.machine.lock().unwrap();
        machine.run(self.stream, self.steps);
        Ok(machine.0[self.stream].abort)
    }
}

// SAFETY: a fence's wait runs all steps before it, in order.
unsafe impl Stream for Point {
    fn native_handle(&self) -> usize {
        self.stream
    }

    unsafe fn copy(&mut self, copy: &BoxCopy) -> Result<()> {
        let copy = copy.clone();
        let run = move || {
            for (plane, row) in (0..copy.planes * copy.rows).map(|n| (n / copy.rows, n % copy.rows))
            {
                let [from, to] = [&copy.from, &copy.to].map(|end| {
                    pointer(end.address.advanced(plane * end.plane_pitch + row * end.row_pitch))
                });
                // SAFETY: the row is within both boxes, which are the copy's until a fence passes.
                unsafe { to.copy_from_nonoverlapping(from, copy.row_bytes) };
            }
        };
        self.push("copy", Step::Run(Box::new(run)))
    }

    unsafe fn fill(&mut self, to: Address, pattern: &[u8], count: usize) -> Result<()> {
        if !to.offset.is_multiple_of(pattern.len()) {
            return Err(Error::new(ErrorKind::Driver, "the fill is not aligned to its pattern"));
        }
        let bytes = pattern.repeat(count);
        // SAFETY: the range is the fill's until a fence passes.
        let run = move || unsafe { pointer(to).copy_from(bytes.as_ptr(), bytes.len()) };
        self.push("fill", Step::Run(Box::new(run)))
    }

    unsafe fn launch(&mut self, launch: &NativeLaunch, ticket: u32) -> Result<()> {
        if launch.is_guarded {
            return self.push("guarded", Step::Run(Box::new(|| {})));
        }
        self.push("launch", Step::Abort(ticket))
    }

    fn record(&mut self, _timed: bool) -> Result<Arc<dyn Fence>> {
        (self.fake.hook)("record")?;
        Ok(Arc::new(self.clone()))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let Self { stream, steps, .. } = *(fence as &dyn std::any::Any).downcast_ref().unwrap();
        self.push("wait_for", Step::WaitFor { stream, steps })
    }

    fn synchronize(&mut self) -> Result<()> {
        self.reach("synchronize").map(drop)
    }
}

impl Fence for Point {
    fn wait(&self) -> Result<Option<AbortRecord>> {
        self.reach("wait")
    }

    fn elapsed_since(&self, _: &dyn Fence) -> Result<Duration> {
        Ok(Duration::ZERO)
    }
}

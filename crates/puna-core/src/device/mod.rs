//! Devices: their identity, their properties and the queues that they own.

mod access;
mod api;
mod memory;
mod per_device;
mod properties;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock};

pub use api::{Api, DeviceKind, Discovery};
pub use per_device::PerDevice;
pub use properties::Properties;

use crate::hal::{Backend, Capabilities, Driver, Engine, Stream, StreamOptions};
use crate::internal::Mutex;
use crate::interop::{ForeignStream, NativeDevice};
use crate::memory::Allocators;
use crate::profile::Recorder;
use crate::runtime::{exit, reaper};
use crate::schedule::{Dependency, Mark, Passing, Timeline};
use crate::{Error, Event, Queue, QueueId, QueueOptions, Result};

/// How many drained streams a device keeps for later queues.
const MOST_IDLE_STREAMS: usize = 64;

static REGISTERED: RwLock<Vec<Device>> = RwLock::new(Vec::new());

/// A processor that runs kernels: the CPU, or one accelerator of one API.
///
/// A device lives as long as the process. Handles are cheap to clone, work from any thread, and are
/// equal when they name the same device.
///
/// ```
/// let device = puna::default_device()?;
/// println!("{device} has {} multiprocessors", device.properties().multiprocessors);
/// let queue = device.queue()?;
/// assert_eq!(queue.device(), &device);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Device(&'static DeviceState);

struct DeviceState {
    /// The position among all devices of all APIs, in the order found.
    ordinal: usize,
    api: Api,
    index: usize,
    properties: Properties,
    capabilities: Capabilities,
    backend: &'static dyn Backend,
    engine: Engine<'static>,
    queues: Mutex<Queues>,
    idle_streams: Mutex<Vec<(Box<dyn Stream>, StreamOptions)>>,
    /// What new queues allocate from, if not from the driver.
    allocators: Mutex<Allocators>,
}

#[derive(Default)]
struct Queues {
    /// Those that have a handle or unfinished work.
    open: BTreeMap<QueueId, Arc<Timeline>>,
    /// The failure of a closed queue that nobody waited for.
    orphaned_failure: Option<Error>,
}

impl Device {
    /// Gives a physical device its one identity. A back end does this once for each.
    #[doc(hidden)]
    pub fn register(api: Api, index: usize, properties: Properties, backend: impl Backend) -> Self {
        let backend: &'static dyn Backend = Box::leak(Box::new(backend));
        let (engine, capabilities) = (backend.engine(), backend.capabilities());
        if let Engine::Native(_) = engine {
            exit::guard_exit();
        }
        let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
        let device = Self(Box::leak(Box::new(DeviceState {
            ordinal: registered.len(),
            api,
            index,
            properties,
            capabilities,
            backend,
            engine,
            queues: Mutex::default(),
            idle_streams: Mutex::default(),
            allocators: Mutex::default(),
        })));
        registered.push(device.clone());
        device
    }

    /// The API that drives this device.
    #[inline]
    pub fn api(&self) -> Api {
        self.0.api
    }

    /// The position among the devices of its API, as in `PUNA_DEVICE=cuda:1`.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The name that its maker gave it.
    pub fn name(&self) -> &str {
        &self.0.properties.name
    }

    /// What sort of processor it is.
    pub fn kind(&self) -> DeviceKind {
        self.0.properties.kind
    }

    /// Its sizes, limits and capabilities.
    #[doc(alias = "cudaGetDeviceProperties")]
    #[inline]
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// How much device memory is free now. Memory in an allocator's cache counts as used.
    ///
    /// # Errors
    ///
    /// The driver's, if it cannot say.
    #[doc(alias = "cudaMemGetInfo")]
    #[track_caller]
    pub fn free_bytes(&self) -> Result<usize> {
        self.call_backend(|backend| backend.free_bytes())
    }

    /// The API's own handles for this device.
    ///
    /// # Errors
    ///
    /// The driver's, if it cannot make the device's context.
    #[track_caller]
    pub fn native_handle(&self) -> Result<NativeDevice> {
        self.call_backend(|backend| backend.native_handle())
    }

    /// A new non-blocking queue. Queues are cheap enough to make one for each piece of work.
    ///
    /// # Errors
    ///
    /// The driver's, if it cannot make a stream. `OutOfMemory` if the system refuses the two threads
    /// that start with a process's first queue.
    #[doc(alias("cudaStreamCreate", "makeQueue"))]
    #[track_caller]
    pub fn queue(&self) -> Result<Queue> {
        self.queue_with(QueueOptions::new())
    }

    /// A new queue with the given options.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for options out of range; otherwise as for [`queue`](Self::queue).
    #[track_caller]
    pub fn queue_with(&self, options: QueueOptions) -> Result<Queue> {
        Queue::new(self, options, None)
    }

    /// Has copies between this device and `other` go straight from one's memory to the other's, in both directions
    /// and for the rest of the process. Returns whether they can: only some pairs of CUDA or HIP cards are wired for it.
    ///
    /// Copies work either way, and without this the driver may take them through the host. It is not the default
    /// because the driver then maps each allocation on both cards, which makes allocating slower. Kernels still
    /// reach only their own device's memory.
    ///
    /// ```
    /// if let [first, second, ..] = &puna::devices()[..] {
    ///     println!("direct copies: {}", first.enable_peer_access(second)?);
    /// }
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// The driver's, as when a card has too many peers.
    #[track_caller]
    pub fn enable_peer_access(&self, other: &Self) -> Result<bool> {
        if self == other || !self.shares_driver_with(other) {
            return Ok(self == other);
        }
        self.call_backend(|_| self.driver()?.enable_peer_access(other))
    }

    /// An event that has passed already.
    pub fn event(&self) -> Event {
        Event::passed(self)
    }

    /// Blocks until all that was submitted to this device's queues has ended.
    ///
    /// # Errors
    ///
    /// The failure of one of its queues: a live one, or a dropped one that nobody waited for.
    /// `WouldDeadlock` inside one of the device's own tasks.
    #[doc(alias = "cudaDeviceSynchronize")]
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        let ends = self.ends();
        for end in &ends {
            end.timeline.check_can_wait(end.number)?;
        }
        let mut outcome = Ok(());
        for end in &ends {
            end.timeline.wait_until_passed(end.number)?;
            outcome = outcome.and_then(|()| end.timeline.own_outcome(end.number));
        }
        outcome.and_then(|()| self.take_orphaned_failure())
    }

    /// The future form of [`wait`](Self::wait), for what was submitted before this call.
    pub fn wait_async(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (device, ends) = (self.clone(), self.ends());
        async move {
            for end in &ends {
                Passing::new(Dependency { after: end.clone(), uses: 0 }).await?;
            }
            ends.iter().try_for_each(|end| end.timeline.own_outcome(end.number))?;
            device.take_orphaned_failure()
        }
    }

    /// The back end behind this device, if it is a `B`.
    #[doc(hidden)]
    pub fn backend<B: Backend>(&self) -> Option<&'static B> {
        (self.0.backend as &dyn Any).downcast_ref()
    }

    /// What runs this device's work.
    #[doc(hidden)]
    #[inline]
    pub fn engine(&self) -> Engine<'static> {
        self.0.engine
    }

    /// Whether the host's own threads run this device's work, in the host's own memory.
    #[doc(hidden)]
    #[inline]
    pub fn runs_on_host(&self) -> bool {
        matches!(self.0.engine, Engine::Cpu(_))
    }

    /// What the back end reports of this device, for the rest of puna.
    #[doc(hidden)]
    #[inline]
    pub fn capabilities(&self) -> &'static Capabilities {
        &self.0.capabilities
    }

    /// The streams and compiler of any device but the CPU.
    #[doc(hidden)]
    #[track_caller]
    #[inline]
    pub fn driver(&self) -> Result<&'static dyn Driver> {
        match self.0.engine {
            Engine::Native(driver) => Ok(driver),
            Engine::Cpu(_) => Err(Error::unsupported(format!("{self} runs no native modules"))),
        }
    }

    #[track_caller]
    fn call_backend<R>(&self, call: impl FnOnce(&dyn Backend) -> Result<R>) -> Result<R> {
        let (site, _call) = (std::panic::Location::caller(), exit::driver_call());
        call(self.0.backend).map_err(|error| error.at(site))
    }

    pub(crate) fn registered() -> Vec<Self> {
        REGISTERED.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether the streams of this device can wait for those of `other`, and copy its memory.
    pub(crate) fn shares_driver_with(&self, other: &Self) -> bool {
        let Engine::Native(driver) = self.engine() else {
            return false;
        };
        self == other || (self.api() == other.api() && driver.is_peer(other))
    }

    #[track_caller]
    pub(crate) fn open_timeline(
        &self,
        mut options: StreamOptions,
        profile: Option<&crate::Profile>,
        foreign: Option<ForeignStream>,
    ) -> Result<Arc<Timeline>> {
        let recorder = Recorder::new(self, profile)?;
        options.timing |= recorder.is_some();
        let stream = match self.engine() {
            Engine::Cpu(_) => None,
            Engine::Native(driver) if let Some(foreign) = foreign => {
                Some((self.call_backend(|_| foreign.adopt(driver, options))?, options))
            }
            Engine::Native(driver) => Some(match self.take_idle_stream(options) {
                Some(stream) => stream,
                None => (self.call_backend(|_| driver.create_stream(options))?, options),
            }),
        };
        let timeline = Timeline::new(self.clone(), stream, recorder);
        timeline.trace_opening();
        self.0.queues.lock().open.insert(timeline.id(), timeline.clone());
        Ok(timeline)
    }

    fn take_idle_stream(&self, options: StreamOptions) -> Option<(Box<dyn Stream>, StreamOptions)> {
        let mut idle = self.0.idle_streams.lock();
        let index = idle.iter().rposition(|(_, made_with)| *made_with == options)?;
        Some(idle.swap_remove(index))
    }

    pub(crate) fn recycle_stream(&self, stream: Box<dyn Stream>, options: StreamOptions) {
        let mut idle = self.0.idle_streams.lock();
        if idle.len() < MOST_IDLE_STREAMS && stream.is_reusable() {
            idle.push((stream, options));
        } else {
            reaper::defer(|| drop(stream));
        }
    }

    pub(crate) fn forget_timeline(&self, id: QueueId, mut unobserved: Option<Error>) {
        let mut queues = self.0.queues.lock();
        let _timeline = queues.open.remove(&id);
        if queues.orphaned_failure.as_ref().is_none_or(Error::was_observed) {
            std::mem::swap(&mut queues.orphaned_failure, &mut unobserved);
        }
        drop(queues);
    }

    fn take_orphaned_failure(&self) -> Result<()> {
        let failure = self.0.queues.lock().orphaned_failure.take();
        failure.filter(|error| !error.was_observed()).map_or(Ok(()), |error| Err(error.observed()))
    }

    pub(crate) fn timelines(&self) -> Vec<Arc<Timeline>> {
        self.0.queues.lock().open.values().cloned().collect()
    }

    fn ends(&self) -> Vec<Mark> {
        self.timelines().iter().map(Timeline::end).collect()
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.ordinal.hash(state);
    }
}

/// The name that `PUNA_DEVICE` knows it by, then its maker's: `cuda:0 (NVIDIA H100)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{} ({})", self.api(), self.index(), self.name()))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

// A device's mutable state is behind locks under which no user code runs.
impl std::panic::UnwindSafe for Device {}
impl std::panic::RefUnwindSafe for Device {}

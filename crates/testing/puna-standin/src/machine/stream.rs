//! Streams: a thread each, which runs operations in order.

use std::ffi::c_int;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, MutexGuard, OnceLock};
use std::time::Instant;

use super::clock::{Clock, Observed};
use super::rules::{Failure, Outcome, require};
use super::{Driver, Handle, State, context, device_of, find, new_handle};

/// A point in a stream.
#[derive(Clone)]
pub(super) struct Marker {
    pub reached: Arc<OnceLock<Instant>>,
    /// All that has finished once it is reached.
    pub clock: Clock,
}

enum Operation {
    /// Skipped on a lost device. A failure loses it.
    Run(Box<dyn FnOnce() -> Outcome + Send>),
    Reach(Arc<OnceLock<Instant>>),
    WaitFor(Arc<OnceLock<Instant>>),
    Callback(Clock, Box<dyn FnOnce(c_int) + Send>),
}

pub(super) struct Stream {
    handle: Handle,
    priority: c_int,
    issued: u64,
    /// All that its next operation comes after.
    pub clock: Clock,
    operations: Sender<Operation>,
}

impl Stream {
    /// The number of its next operation.
    pub fn next(&self) -> u64 {
        self.issued + 1
    }

    fn push(&mut self, operation: Operation) {
        self.issued += 1;
        self.clock.advance(self.handle, self.issued);
        self.operations.send(operation).expect("a stream's thread outlives the stream");
    }

    pub fn run(&mut self, work: impl FnOnce() -> Outcome + Send + 'static) {
        self.push(Operation::Run(Box::new(work)));
    }

    pub fn mark(&mut self) -> Marker {
        let reached = Arc::new(OnceLock::new());
        self.push(Operation::Reach(reached.clone()));
        Marker { reached, clock: self.clock.clone() }
    }

    pub fn wait_for(&mut self, marker: &Marker, observed: &Observed) {
        self.clock.join(&marker.clock);
        self.clock.forget(observed);
        self.push(Operation::WaitFor(marker.reached.clone()));
    }
}

impl Driver {
    /// `priority` is clamped to `range`, which is the least and the greatest.
    pub(crate) fn create_stream(
        &'static self,
        flags: u32,
        priority: c_int,
        range: [c_int; 2],
    ) -> Outcome<Handle> {
        let device = self.current_alive()?;
        require!(flags <= 1, BadArgument, "stream flags {flags:#x}");
        let (operations, queued) = channel();
        let thread = std::thread::Builder::new().name("stand-in stream".into());
        thread.spawn(move || self.serve(device, queued)).expect("a thread for the stream");
        let (handle, priority) = (new_handle(device), priority.clamp(range[1], range[0]));
        let stream = Stream { handle, priority, issued: 0, clock: Clock::default(), operations };
        let mut state = self.state();
        state.streams.insert(handle, stream);
        state.observed.open(handle);
        Ok(handle)
    }

    /// Gives the current device a default stream. Without this, a null stream is taken for a mistake.
    pub fn open_default_stream(&'static self) {
        let stream = self.create_stream(0, 0, [0; 2]).ok().expect("a live device is current");
        self.state().default_streams[device_of(stream)] = stream;
    }

    /// The stream that an argument names.
    pub(crate) fn named_stream(&self, stream: Handle) -> Handle {
        match (stream, self.current_device()) {
            (0, Some(device)) => self.state().default_streams[device],
            _ => stream,
        }
    }

    pub(crate) fn stream_device(&self, stream: Handle) -> Outcome<usize> {
        find(&mut self.state().streams, stream, "stream").map(|_| device_of(stream))
    }

    fn serve(&self, device: usize, queued: Receiver<Operation>) {
        for operation in queued {
            self.wait_while_paused();
            match operation {
                Operation::Run(work) => {
                    let running = self.running[device].read();
                    let outcome = self.alive(device).and_then(|()| work());
                    drop(running);
                    match outcome {
                        Ok(()) => {}
                        Err(Failure::Status(code)) => self.lose(device, code),
                        Err(Failure::Broken(rule, detail)) => self.report(rule, "a kernel", detail),
                    }
                }
                Operation::Reach(reached) => drop(reached.set(Instant::now())),
                Operation::WaitFor(reached) => drop(reached.wait()),
                Operation::Callback(clock, callback) => {
                    self.state().observed.join(&clock);
                    let code = self.lost[device].load(std::sync::atomic::Ordering::SeqCst);
                    context::as_callback(|| callback(code));
                }
            }
        }
    }

    /// The checks before any work is queued. Returns the stream's device.
    pub(super) fn begin(&self, stream: Handle) -> Outcome<(MutexGuard<'_, State>, usize)> {
        let mut state = self.state();
        find(&mut state.streams, stream, "stream")?;
        let device = self.owner(stream)?;
        self.alive(device).map(|()| (state, device))
    }

    /// Queued work still runs, as the headers promise.
    pub(crate) fn destroy_stream(&self, stream: Handle) -> Outcome {
        let mut state = self.state();
        let end = find(&mut state.streams, stream, "stream")?.issued;
        let device = self.owner(stream)?;
        state.streams.remove(&stream);
        state.observed.close(stream, end);
        self.alive(device)
    }

    pub(crate) fn stream_priority(&self, stream: Handle) -> Outcome<c_int> {
        Ok(find(&mut self.begin(stream)?.0.streams, stream, "stream")?.priority)
    }

    pub(super) fn await_marker(&self, marker: &Marker, device: usize) -> Outcome {
        marker.reached.wait();
        self.state().observed.join(&marker.clock);
        self.alive(device)
    }

    pub(crate) fn synchronise_stream(&self, stream: Handle) -> Outcome {
        let (mut state, device) = self.begin(stream)?;
        let marker = find(&mut state.streams, stream, "stream")?.mark();
        drop(state);
        self.await_marker(&marker, device)
    }

    pub(crate) fn synchronise_device(&self) -> Outcome {
        let device = self.current_alive()?;
        let mut state = self.state();
        let streams =
            state.streams.values_mut().filter(|stream| device_of(stream.handle) == device);
        let markers: Vec<Marker> = streams.map(Stream::mark).collect();
        drop(state);
        markers.iter().try_for_each(|marker| self.await_marker(marker, device))
    }

    /// The callback gets the device's status.
    pub(crate) fn add_callback(
        &self,
        stream: Handle,
        callback: impl FnOnce(c_int) + Send + 'static,
    ) -> Outcome {
        let (mut state, _) = self.begin(stream)?;
        let stream = find(&mut state.streams, stream, "stream")?;
        stream.push(Operation::Callback(stream.clock.clone(), Box::new(callback)));
        Ok(())
    }
}

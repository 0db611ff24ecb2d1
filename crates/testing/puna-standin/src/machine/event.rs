//! Events: each holds the point at which it was last recorded.

use std::sync::{Arc, Mutex};

use super::rules::{Failure, Outcome, require, status};
use super::stream::Marker;
use super::{Driver, Handle, Vendor, device_of, find, lock, new_handle};

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

#[derive(Clone)]
pub(super) struct Event {
    timed: bool,
    spins: bool,
    recorded: Option<Marker>,
    /// Where it was last recorded.
    stream: Handle,
    /// ROCm holds an event's lock while a thread waits for it, which holds up a stream's wait too.
    hip_lock: Option<Arc<Mutex<()>>>,
}

impl Driver {
    pub(crate) fn create_event(&self, flags: u32) -> Outcome<Handle> {
        let event = new_handle(self.current_alive()?);
        require!(
            flags & !(BLOCKING_SYNC | DISABLE_TIMING) == 0,
            BadArgument,
            "event flags {flags:#x}"
        );
        self.state().events.insert(
            event,
            Event {
                timed: flags & DISABLE_TIMING == 0,
                spins: flags & BLOCKING_SYNC == 0 || self.vendor == Vendor::Hip,
                recorded: None,
                stream: 0,
                hip_lock: (self.vendor == Vendor::Hip).then(Arc::default),
            },
        );
        Ok(event)
    }

    fn event(&self, event: Handle) -> Outcome<Event> {
        find(&mut self.state().events, event, "event").cloned()
    }

    /// ROCm 6.2 reads an event's stream whenever it asks how the event is doing.
    fn event_to_ask(&self, handle: Handle) -> Outcome<Event> {
        let event = self.event(handle)?;
        let dangles = event.recorded.is_some() && !self.state().streams.contains_key(&event.stream);
        require!(
            !dangles || self.vendor == Vendor::Cuda,
            UseAfterFree,
            "the event's stream is destroyed"
        );
        Ok(event)
    }

    pub(crate) fn destroy_event(&self, event: Handle) -> Outcome {
        self.event(event)?;
        let device = self.owner(event)?;
        self.state().events.remove(&event);
        self.alive(device)
    }

    pub(crate) fn record_event(&self, event: Handle, stream: Handle) -> Outcome {
        let (mut state, device) = self.begin(stream)?;
        let state = &mut *state;
        let earlier = find(&mut state.events, event, "event")?
            .recorded
            .as_ref()
            .map(|marker| marker.clock.clone());
        let is_pending = earlier.is_some_and(|clock| self.is_unordered(state, &clock, None));
        require!(
            !is_pending || self.vendor == Vendor::Cuda,
            RecordUnderWork,
            "nothing has waited for the event's last record"
        );
        let Event { recorded, stream: recorded_on, .. } = find(&mut state.events, event, "event")?;
        require!(
            device_of(event) == device,
            WrongDevice,
            "the event and the stream are on different devices"
        );
        *recorded = Some(find(&mut state.streams, stream, "stream")?.mark());
        *recorded_on = stream;
        Ok(())
    }

    /// The event may be another device's.
    pub(crate) fn wait_for_event(&self, stream: Handle, event: Handle, flags: u32) -> Outcome {
        require!(flags == 0, BadArgument, "wait flags {flags:#x} outside a capture");
        drop(self.event(event)?.hip_lock.as_deref().map(lock));
        let (mut state, _) = self.begin(stream)?;
        let state = &mut *state;
        if let Some(marker) = &find(&mut state.events, event, "event")?.recorded {
            self.alive(device_of(event))?;
            find(&mut state.streams, stream, "stream")?.wait_for(marker, &state.observed);
        }
        Ok(())
    }

    /// The one call on a handle whose header lists no context error.
    pub(crate) fn query_event(&self, event: Handle) -> Outcome {
        let recorded = self.event_to_ask(event)?.recorded;
        self.alive(device_of(event))?;
        match recorded {
            None => Ok(()),
            Some(marker) if marker.reached.get().is_none() => {
                Err(Failure::Status(status::NOT_READY))
            }
            Some(marker) => self.await_marker(&marker, device_of(event)),
        }
    }

    pub(crate) fn synchronise_event(&self, event: Handle) -> Outcome {
        let Event { recorded, hip_lock, spins, .. } = self.event_to_ask(event)?;
        let is_pending = recorded.as_ref().is_some_and(|marker| marker.reached.get().is_none());
        lock(&self.control).spinning_waits += u64::from(spins && is_pending);
        let _locked = hip_lock.as_deref().map(lock);
        let device = self.owner(event)?;
        self.alive(device)?;
        recorded.map_or(Ok(()), |marker| self.await_marker(&marker, device))
    }

    pub(crate) fn elapsed_milliseconds(&self, start: Handle, end: Handle) -> Outcome<f32> {
        let time = |handle: Handle| {
            let event = self.event_to_ask(handle)?;
            require!(event.timed, BadHandle, "the event was made with timing disabled");
            require!(event.recorded.is_some(), BadHandle, "the event was never recorded");
            let reached = event.recorded.and_then(|marker| marker.reached.get().copied());
            reached.ok_or(Failure::Status(status::NOT_READY))
        };
        require!(
            device_of(start) == device_of(end),
            WrongDevice,
            "the events are on different devices"
        );
        self.alive(self.owner(start)?)?;
        let (start, end) = (time(start)?, time(end)?);
        Ok(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    }
}

//! What a test can ask of a driver: faults, pauses, counts and reports.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::PoisonError;

use super::rules::{Violation, status};
use super::{Driver, lock};

/// What happens to a chosen call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It returns this status and does nothing, except that a release still releases.
    Status(c_int),
    /// The device with this index is lost just before it, as by [`Driver::lose_device`].
    LoseDevice(usize),
}

/// What has been made and not released. A leak is a difference between two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each field counts what it is named after")]
pub struct Live {
    pub device_allocations: usize,
    pub device_bytes: usize,
    /// Pinned and managed allocations.
    pub host_allocations: usize,
    pub streams: usize,
    pub events: usize,
    pub modules: usize,
    pub pools: usize,
    pub programs: usize,
}

/// What a driver's kernels have done since the process began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The threads of all launches.
    pub threads: u64,
    /// How often the lanes of a warp met, for a shuffle or a vote.
    pub warp_operations: u64,
}

/// Holds every stream of a driver before its next operation, until dropped.
#[derive(Debug)]
#[must_use]
pub struct Pause<'a>(&'a Driver);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        lock(&self.0.control).pauses -= 1;
        self.0.resumed.notify_all();
    }
}

struct Injection {
    /// Any call if `None`.
    call: Option<String>,
    skip: u64,
    fault: Fault,
}

#[derive(Default)]
pub(super) struct Control {
    calls: BTreeMap<&'static str, u64>,
    injections: Vec<Injection>,
    fired: Vec<&'static str>,
    pauses: usize,
    pub work: Work,
    pub spinning_waits: u64,
    pub caught: Option<Vec<Violation>>,
}

impl Control {
    /// Counts a call and returns the fault that is due, if any.
    pub fn count(&mut self, name: &'static str) -> Option<Fault> {
        *self.calls.entry(name).or_default() += 1;
        let mut due = None;
        self.injections.retain_mut(|injection| {
            let is_of_poll = name.ends_with("EventQuery") || name.ends_with("CaptureMode");
            if injection.call.as_ref().map_or(is_of_poll, |call| call != name) {
                return true;
            }
            if injection.skip == 0 && due.is_none() {
                due = Some(injection.fault);
                return false;
            }
            injection.skip = injection.skip.saturating_sub(1);
            true
        });
        self.fired.extend(due.map(|_| name));
        due
    }
}

impl Driver {
    /// Lets `skip` calls pass, from any thread, and applies the fault to the next. Polls of events, and the
    /// changes of capture mode around them, do not count, since how many there are is a matter of timing.
    pub fn inject(&self, skip: u64, fault: Fault) {
        lock(&self.control).injections.push(Injection { call: None, skip, fault });
    }

    /// Like [`inject`](Self::inject), counting only calls of one exported symbol.
    pub fn inject_into(&self, call: &str, skip: u64, fault: Fault) {
        let exported = crate::entry::all().any(|(name, _)| name == call);
        assert!(exported, "the stand-in exports no `{call}`");
        let call = Some(call.to_owned());
        lock(&self.control).injections.push(Injection { call, skip, fault });
    }

    /// Withdraws the faults that are still due, and names the calls that the others hit.
    pub fn end_injection(&self) -> Vec<&'static str> {
        let mut control = lock(&self.control);
        control.injections.clear();
        std::mem::take(&mut control.fired)
    }

    /// Faults a device for good: its queued work is dropped, and its calls return error 700.
    pub fn lose_device(&self, device: usize) {
        self.lose(device, status::ILLEGAL_ADDRESS);
    }

    /// Holds the streams, so that a test can look at work that is issued and unfinished.
    pub fn pause(&self) -> Pause<'_> {
        lock(&self.control).pauses += 1;
        Pause(self)
    }

    pub(super) fn wait_while_paused(&self) {
        let resumed = self.resumed.wait_while(lock(&self.control), |control| control.pauses > 0);
        drop(resumed.unwrap_or_else(PoisonError::into_inner));
    }

    /// How often each symbol has been called since the process began.
    pub fn calls(&self) -> BTreeMap<&'static str, u64> {
        lock(&self.control).calls.clone()
    }

    /// How often each symbol is called, from any thread, while `work` runs.
    pub fn calls_during(&self, work: impl FnOnce()) -> BTreeMap<&'static str, u64> {
        let before = self.calls();
        work();
        let mut calls = self.calls();
        calls.retain(|name, count| {
            *count -= before.get(name).unwrap_or(&0);
            *count > 0
        });
        calls
    }

    /// Counts the work of the launches that have finished.
    pub fn work(&self) -> Work {
        lock(&self.control).work
    }

    /// How many waits for an unfinished event would have kept a core busy. ROCm spins in each, whatever the
    /// event's flags.
    pub fn spinning_waits(&self) -> u64 {
        lock(&self.control).spinning_waits
    }

    /// Counts what is live now.
    pub fn live(&self) -> Live {
        let state = self.state();
        Live {
            streams: state.streams.len(),
            events: state.events.len(),
            modules: state.modules.len(),
            programs: state.programs.len(),
            ..state.memory.live()
        }
    }

    /// Collects the violations while `work` runs, which would otherwise abort the process.
    pub fn violations_during(&self, work: impl FnOnce()) -> Vec<Violation> {
        lock(&self.control).caught = Some(Vec::new());
        work();
        lock(&self.control).caught.take().unwrap_or_default()
    }
}

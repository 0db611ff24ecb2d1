//! What each host thread has made current.

use std::cell::Cell;
use std::ffi::c_int;

use super::rules::{Failure, Outcome, broken, require, status};
use super::{DEVICES, Driver, Handle, Vendor, device_of};

// None of these has a destructor, so that they still work while a thread exits.
thread_local! {
    /// CUDA's context stack, two bits an entry with the top lowest: the device plus one.
    static CONTEXTS: Cell<u128> = const { Cell::new(0) };
    pub(crate) static HIP_DEVICE: Cell<usize> = const { Cell::new(0) };
    pub(crate) static LAST_HIP_ERROR: Cell<c_int> = const { Cell::new(0) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

pub(super) fn as_callback(callback: impl FnOnce()) {
    IN_CALLBACK.set(true);
    callback();
    IN_CALLBACK.set(false);
}

pub(crate) fn ordinal(device: c_int) -> Outcome<usize> {
    let known = usize::try_from(device).ok().filter(|&device| device < DEVICES);
    known.ok_or(Failure::Status(status::INVALID_DEVICE))
}

pub(crate) fn primary_context(device: usize) -> Handle {
    0x1000 | (device << 4)
}

impl Driver {
    /// The device whose context is current on the calling thread. HIP always has one.
    pub fn current_device(&self) -> Option<usize> {
        match self.vendor {
            Vendor::Cuda => ((CONTEXTS.get() & 3) as usize).checked_sub(1),
            Vendor::Hip => Some(HIP_DEVICE.get()),
        }
    }

    pub(crate) fn current(&self) -> Outcome<usize> {
        self.current_device().ok_or_else(|| broken!(WrongContext, "no context is current"))
    }

    /// The current device, for a call that makes something on it.
    pub(crate) fn current_alive(&self) -> Outcome<usize> {
        let device = self.current()?;
        self.alive(device).map(|()| device)
    }

    /// Requires the handle's own device to be current, and returns it.
    pub(super) fn owner(&self, handle: Handle) -> Outcome<usize> {
        let (current, owner) = (self.current()?, device_of(handle));
        require!(
            current == owner,
            WrongContext,
            "device {current} is current, but {handle:#x} is on device {owner}"
        );
        Ok(owner)
    }

    pub(crate) fn retain_context(&self, device: usize) -> Handle {
        self.state().retained[device] += 1;
        primary_context(device)
    }

    pub(crate) fn release_context(&self, device: usize) -> Outcome {
        let retained = &mut self.state().retained[device];
        require!(
            *retained > 0,
            WrongContext,
            "the primary context of device {device} is not retained"
        );
        *retained -= 1;
        Ok(())
    }

    pub(crate) fn context_device(&self, context: Handle) -> Outcome<usize> {
        let device = device_of(context);
        let live = context == primary_context(device) && self.state().retained[device] > 0;
        require!(live, WrongContext, "{context:#x} is not a retained context");
        Ok(device)
    }

    pub(crate) fn push_context(&self, context: Handle) -> Outcome {
        let device = self.context_device(context)?;
        require!(
            CONTEXTS.get() >> 126 == 0,
            WrongContext,
            "64 contexts were pushed and never popped"
        );
        CONTEXTS.set((CONTEXTS.get() << 2) | (device as u128 + 1));
        Ok(())
    }

    pub(crate) fn pop_context(&self) -> Outcome<Handle> {
        let device = self.current()?;
        CONTEXTS.set(CONTEXTS.get() >> 2);
        Ok(primary_context(device))
    }

    /// Replaces the top of the stack. A null context only pops it.
    pub(crate) fn set_context(&self, context: Handle) -> Outcome {
        CONTEXTS.set(CONTEXTS.get() >> 2);
        if context == 0 { Ok(()) } else { self.push_context(context) }
    }
}

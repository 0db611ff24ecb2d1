//! One value for each device.

use std::convert::Infallible;
use std::fmt;
use std::sync::OnceLock;

use crate::Device;
use crate::internal::Mutex;

/// Each group of slots is eight times the one before, so that slots never move.
const GROUP_BITS: usize = 3;
const GROUPS: usize = 7;

/// A value for each device, made on first use. Finding it again takes no lock.
///
/// It suits data that every queue of a device reads, such as calibration tables.
///
/// ```
/// # use puna::{Buffer, PerDevice};
/// static GAINS: PerDevice<Buffer<f32>> = PerDevice::new();
///
/// let queue = puna::default_device()?.queue()?;
/// let gains = GAINS.get_or_try_init(queue.device(), || queue.upload(&[1.0, 0.5]))?;
/// assert_eq!(queue.download(gains)?, [1.0, 0.5]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct PerDevice<T> {
    groups: [OnceLock<Box<[DeviceSlot<T>]>>; GROUPS],
}

struct DeviceSlot<T> {
    value: OnceLock<T>,
    /// Held while the value is made, so that it is made once.
    making: Mutex<()>,
}

impl<T> PerDevice<T> {
    /// No value for any device yet.
    pub const fn new() -> Self {
        Self { groups: [const { OnceLock::new() }; GROUPS] }
    }

    /// The value for `device`, if it has been made.
    #[inline]
    pub fn get(&self, device: &Device) -> Option<&T> {
        let (group, index) = place(device);
        self.groups[group].get()?[index].value.get()
    }

    /// The value for `device`, made by `make` if need be. Threads that ask meanwhile wait, so `make`
    /// must not ask for the same value.
    #[inline]
    pub fn get_or_init(&self, device: &Device, make: impl FnOnce() -> T) -> &T {
        let Ok(value) = self.get_or_try_init(device, || Ok::<T, Infallible>(make()));
        value
    }

    /// Like [`get_or_init`](Self::get_or_init), for a value that may fail to be made.
    ///
    /// # Errors
    ///
    /// That of `make`. The next call tries again.
    #[inline]
    pub fn get_or_try_init<E>(
        &self,
        device: &Device,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        match self.get(device) {
            Some(value) => Ok(value),
            None => self.make(device, make),
        }
    }

    #[cold]
    fn make<E>(&self, device: &Device, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        let (group, index) = place(device);
        let empty = |_| DeviceSlot { value: OnceLock::new(), making: Mutex::new(()) };
        let slots = self.groups[group].get_or_init(|| (0..group_len(group)).map(empty).collect());
        let _making = slots[index].making.lock();
        if let Some(value) = slots[index].value.get() {
            return Ok(value);
        }
        let value = make()?;
        Ok(slots[index].value.get_or_init(|| value))
    }
}

fn group_len(group: usize) -> usize {
    1 << (GROUP_BITS * (group + 1))
}

#[inline]
fn place(device: &Device) -> (usize, usize) {
    let (mut group, mut index) = (0, device.0.ordinal);
    while index >= group_len(group) {
        index -= group_len(group);
        group += 1;
    }
    (group, index)
}

impl<T> Default for PerDevice<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for PerDevice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices = Device::registered();
        f.debug_map().entries(devices.iter().filter_map(|d| Some((d, self.get(d)?)))).finish()
    }
}

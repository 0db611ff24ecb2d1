//! A device with neither `f64` nor 64-bit atomics, which no driver at hand has.

use puna::prelude::*;
use puna::{Api, DeviceKind, Error, ErrorKind, MemoryLocation, Properties, Result};
use puna_core::hal::{Address, Backend, Capabilities, Engine};
use puna_core::interop::NativeDevice;

use crate::TestResult;

struct Modest(Device);

// SAFETY: it hands out no memory.
unsafe impl Backend for Modest {
    fn engine(&self) -> Engine<'_> {
        self.0.engine()
    }

    fn capabilities(&self) -> Capabilities {
        *self.0.capabilities()
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        self.0.native_handle()
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(0)
    }

    fn allocate(&self, _: MemoryLocation, _: usize) -> Result<Address> {
        Err(Error::new(ErrorKind::OutOfMemory, "it has none"))
    }

    unsafe fn free(&self, _: MemoryLocation, _: Address, _: usize) -> Result<()> {
        Ok(())
    }
}

#[puna::kernel]
fn halve<T: Float>(i: Item, mut out: Out<f32>) {
    out[i] = (out[i].cast::<T>() * T::of(0.5)).cast();
}

#[puna::kernel]
fn bump<T: puna::AtomicNumber>(i: Item, counts: Atomic<T>) {
    counts.at(i, 0).fetch_add(T::ONE);
}

#[puna::kernel]
fn tally(i: Item, mut bins: Bins<u64>) {
    bins.add(i, 0, 1);
}

pub fn run() -> TestResult {
    let (host, properties) =
        (puna::find_device("host")?, Properties::new("modest".to_owned(), DeviceKind::Cpu));
    let device = Device::register(Api::Host, 1, properties, Modest(host));
    device.prepare(0, halve::<f32>(&mut device.alloc(0)?))?;
    device.prepare(0, bump::<u32>(&device.alloc(0)?))?;
    for (prepared, need) in [
        (device.prepare(0, halve::<f64>(&mut device.alloc(0)?)), "`halve` needs `f64`"),
        (device.prepare(0, bump::<i64>(&device.alloc(0)?)), "`bump` needs 64-bit atomics"),
        (device.prepare(0, tally(&mut device.alloc(0)?)), "`tally` needs 64-bit atomics"),
    ] {
        let error = prepared.expect_err(need);
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert_eq!(error.message(), format!("kernel {need}, which {device} lacks"));
    }
    Ok(())
}

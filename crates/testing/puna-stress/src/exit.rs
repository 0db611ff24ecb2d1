//! A program that ends without waiting for anything.

use std::cell::RefCell;
use std::sync::Mutex;

use puna::{Buffer, Device, DownloadFuture, Event, HostBuffer, Queue, Result};
use puna_conformance::kit::{Gate, SIZES, pattern};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Ending {
    /// Drop every handle, and return from `main`.
    Return,
    /// Call `process::exit` with the handles alive.
    Exit,
    /// Leave the handles in a static.
    Static,
    /// Leave them in thread-locals, of the main thread and of one that ends.
    ThreadLocal,
    /// Return while another thread goes on submitting.
    BusyThread,
    /// Call `process::exit` from a host task, while the main thread waits for it.
    InTask,
}

/// One of every kind of handle, for work that is running and for work that is held for ever.
struct Pending {
    queues: [Queue; 2],
    _handles: (Buffer<u32>, HostBuffer<u32>, Event, DownloadFuture<u32>, Gate),
}

impl Pending {
    fn on(device: &Device) -> Result<Self> {
        let [running, held] = [device.queue()?, device.queue()?];
        let mut on_device = running.upload(&pattern(SIZES[1], 0))?;
        let mut on_host = running.alloc_mapped(SIZES[1])?;
        for value in 0..8 {
            running.fill(&mut on_device, value)?;
            running.copy(&on_device, &mut on_host)?;
            running.copy(&on_host, &mut device.alloc_like(&on_host)?)?;
        }
        let gate = Gate::on(&held)?;
        let download = held.download_async(&on_device);
        let handles = (on_device, on_host, held.record(), download, gate);
        Ok(Self { queues: [running, held], _handles: handles })
    }
}

static IN_STATIC: Mutex<Vec<Pending>> = Mutex::new(Vec::new());

thread_local! {
    static IN_THREAD: RefCell<Vec<Pending>> = const { RefCell::new(Vec::new()) };
}

pub fn run(devices: &[Device], ending: Ending) -> anyhow::Result<()> {
    // Touching the thread-local creates it before any of puna's own, so it is destroyed after them.
    IN_THREAD.take();
    let devices = devices.to_vec();
    let start = move || devices.iter().map(Pending::on).collect::<Result<Vec<_>>>();
    let pending = start()?;
    match ending {
        Ending::Return => drop(pending),
        Ending::Exit => std::process::exit(0),
        Ending::Static => *IN_STATIC.lock().expect("no panic") = pending,
        Ending::ThreadLocal => {
            IN_THREAD.set(pending);
            let other = std::thread::spawn(move || {
                IN_THREAD.take();
                start().map(|pending| IN_THREAD.set(pending))
            });
            other.join().expect("the thread ends quietly")?;
        }
        Ending::BusyThread => {
            std::thread::spawn(move || while start().is_ok() {});
            pending[0].queues[0].wait()?;
        }
        Ending::InTask => {
            let [queue, _] = &pending[pending.len() - 1].queues;
            queue.host_task((), |()| std::process::exit(0))?;
            queue.wait()?;
            anyhow::bail!("the task did not end the process");
        }
    }
    Ok(())
}

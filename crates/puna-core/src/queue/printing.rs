//! Queueing a kernel that prints, on a driver's device.
//!
//! Its lines matter most when it fails, and a failed queue runs nothing more. So clearing their buffer, the launch
//! and reading the buffer back are one operation, whose epilogue hands the lines over.

use std::sync::Arc;

use crate::hal::{Address, NativeLaunch, Stream};
use crate::internal::Binding;
use crate::schedule::{Command, Epilogue, OperationLabel};
use crate::transfer::{CopyCommand, Plan, TransferEnd};
use crate::{Buffer, HostBuffer, Queue, Result};

struct PrintingLaunch {
    parts: Vec<NativeLaunch>,
    lines: Address,
    read_back: CopyCommand,
    epilogue: Arc<Epilogue>,
}

impl Command for PrintingLaunch {
    unsafe fn issue(&mut self, stream: &mut dyn Stream, ticket: u32) -> Result<()> {
        // SAFETY: the operation has bound the buffer of lines, which is not empty, and its copy on the host.
        // `launch_printing`'s caller vouched for the launch.
        unsafe {
            stream.fill(self.lines, &[0; 4], 2)?;
            self.parts.issue(stream, ticket)?;
            self.read_back.issue(stream, ticket)
        }
    }

    fn may_block(&self) -> bool {
        self.read_back.may_block()
    }

    fn as_launch(&self) -> Option<&NativeLaunch> {
        self.parts.first()
    }

    fn epilogue(&self) -> Option<Arc<Epilogue>> {
        Some(self.epilogue.clone())
    }
}

/// Like [`launch_native_in_parts`](super::launch_native_in_parts), for a kernel that also writes to `lines`, whose
/// first element starts as zero. `print` gets the elements when the kernel has ended, well or not, and before any wait
/// for it does.
///
/// # Safety
///
/// As for `launch_native_in_parts`. `lines` is memory of the queue's device, and is not empty.
#[track_caller]
pub unsafe fn launch_printing(
    queue: &Queue,
    name: &'static str,
    bindings: &[Binding<'_>],
    parts: Vec<NativeLaunch>,
    mut lines: Buffer<u64>,
    print: impl FnOnce(&[u64]) + Send + 'static,
) -> Result<()> {
    let device = queue.device();
    device.driver()?;
    device.check_bindings(name, bindings)?;
    let mut copy = HostBuffer::<u64>::heap(lines.len())?;
    let (start, length) = (copy.as_mut_ptr().expose_provenance(), copy.len());
    let epilogue = Epilogue::new(move || {
        // SAFETY: the copy has ended, and memory is not reused before the epilogue of its last use has.
        print(unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), length)
        });
    });
    let read_back = CopyCommand {
        plan: Plan::new(lines.view(), copy.view()),
        from: TransferEnd::new(lines.view(), device),
        to: TransferEnd::new(copy.view(), device),
    };
    let label = OperationLabel::here(name);
    let command = PrintingLaunch { parts, lines: lines.view().address(), read_back, epilogue };
    let own = [Binding::overwrite(lines.view_mut()), Binding::overwrite(copy.view_mut())];
    let bindings = [bindings, &own].concat();
    queue.submit(|timeline, _| timeline.submit_command(label, &bindings, command))
}

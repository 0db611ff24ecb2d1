//! Launches over batches on a driver's device.
//!
//! Each batch is passed as a table, which the launch uploads. Where memory has addresses, the table holds those of
//! the members, and one launch does. Where allocations are opaque, each member has to be an argument, and the table
//! holds offsets. The launch then comes in *parts*, each with as many members as the device has room for.

use puna_compiler::layout::Layout;
use puna_core::hal::Address;
use puna_core::internal::Binding;
use puna_core::{Device, Queue, Result};

use super::native::Native;
use super::program::Program;
use crate::bind::Binder;
use crate::bind::batches::InPlace;

/// Bounds the size of the source, on a device that sets hardly any limit.
const MOST_MEMBERS_IN_PART: usize = 256;

impl Native {
    /// Like [`launch`](Self::launch), with some ports as `batches`.
    ///
    /// # Safety
    ///
    /// As for `launch`, and the binder has given `batches`.
    #[track_caller]
    pub unsafe fn launch_batches(
        &self,
        device: &Device,
        queue: Option<&Queue>,
        binder: &mut Binder<'_, '_>,
        batches: &[InPlace],
        extents: &[usize],
        tiling: Option<(&[usize], usize)>,
    ) -> Result<()> {
        let range = binder.range();
        let (bindings, arguments) =
            binder.native_parts().expect("a launch on a driver gathers its arguments");
        let (native, kernel) = (self.for_batches(device, batches)?, &self.program.kernel);
        let is_opaque = native.layout.part.is_some();
        let entry = |member: &Address| match (is_opaque, member.host.is_null()) {
            (false, _) => member.device_pointer() as u64,
            (true, true) => member.offset as u64,
            // Memory that the host can reach is passed by its address, whatever the API.
            (true, false) => 0,
        };
        let entries = Vec::from_iter(batches.iter().flat_map(|batch| &batch.members).map(entry));
        let table = queue.map(|queue| queue.upload(&entries)).transpose()?;
        let lines = self.lines(queue, arguments)?;

        let thickness = kernel.frame.as_ref().map_or(1, |frame| frame[0]);
        let units = extents[0].div_ceil(thickness).max(1);
        let step = if is_opaque { native.layout.batches[0].allocations.len() } else { units };
        let (mut parts, mut part) = (Vec::new(), extents.to_vec());
        for start in (0..units).step_by(step) {
            let (mut arguments, end) = (arguments.clone(), units.min(start + step));
            arguments.start_part(&native.layout, start..end);
            let mut next = table.as_ref().map_or(Address::NULL, |table| table.view().address());
            for InPlace { port, members, .. } in batches {
                arguments.batch(*port, next.advanced(start * size_of::<u64>()), &members[start..]);
                next = next.advanced(members.len() * size_of::<u64>());
            }
            part[0] = extents[0].min(end * thickness) - start * thickness;
            parts.push(native.describe(device, &mut arguments, range, extents, &part, tiling)?);
        }

        let (Some(queue), Some(table)) = (queue, &table) else { return Ok(()) };
        let bindings = [bindings, &[Binding::read(table.view())]].concat();
        // SAFETY: as in `launch`. The table lists the members that the binder has bound, and the parts cover the
        // first axis once. A program keeps its functions.
        unsafe { native.launch_parts(queue, &bindings, parts, lines) }
    }

    /// The form of the kernel in which exactly these ports are batches.
    #[track_caller]
    fn for_batches(&self, device: &Device, batches: &[InPlace]) -> Result<&'static Self> {
        let pointers =
            || batches.iter().map(|batch| self.layout.ports[batch.port].views[0].pointer);
        let mut known = self.with_batches.lock();
        let suits =
            |native: &&Self| native.layout.batches.iter().map(|batch| batch.pointer).eq(pointers());
        if let Some(native) = known.iter().copied().find(suits) {
            return Ok(native);
        }
        let (Program { kernel, summary, .. }, is_opaque) =
            (self.program, device.capabilities().has_opaque_allocations);
        let ports = Vec::from_iter(batches.iter().map(|batch| batch.port));
        let layout = |members| Layout::with_batches(kernel, summary, is_opaque, &ports, members);
        let members = if is_opaque {
            let room = device.properties().max_argument_bytes.saturating_sub(layout(1).bytes());
            (1 + room / (size_of::<u64>() * ports.len())).min(MOST_MEMBERS_IN_PART)
        } else {
            0
        };
        // A program lasts as long as the process.
        let native = Box::leak(Box::new(Self::with_layout(self.program, device, layout(members))?));
        known.push(native);
        Ok(native)
    }
}

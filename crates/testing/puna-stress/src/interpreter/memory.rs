//! Making and dropping buffers.

use puna::{Buffer, HostBuffer, Result, View, ViewMut};
use puna_conformance::kit::pattern;

use super::Interpreter;
use crate::model::{Area, BufferModel};
use crate::program::{BufferKind, NewBuffer, Pick};

pub enum AnyBuffer {
    Device(Buffer<u32, 2>),
    Host(HostBuffer<u32, 2>),
}

impl AnyBuffer {
    pub fn view(&self, area: Area) -> Result<View<'_, u32, 2>> {
        match self {
            Self::Device(buffer) => buffer.slice(area.ranges()),
            Self::Host(buffer) => buffer.slice(area.ranges()),
        }
    }

    pub fn view_mut(&mut self, area: Area) -> Result<ViewMut<'_, u32, 2>> {
        match self {
            Self::Device(buffer) => buffer.slice_mut(area.ranges()),
            Self::Host(buffer) => buffer.slice_mut(area.ranges()),
        }
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }
}

impl Interpreter {
    pub(super) fn replace_buffer(&mut self, old: Pick, new: NewBuffer) -> anyhow::Result<()> {
        let old = old % self.buffers.len();
        self.buffers.remove(old);
        self.grids.remove(old);
        self.add_buffer(new)
    }

    pub(super) fn add_buffer(&mut self, new: NewBuffer) -> anyhow::Result<()> {
        let (lane, extents) = (&self.lanes[self.lane(new.allocated_on)], new.extents);
        let (queue, device) = (&lane.queue, lane.queue.device());
        let mut memory = match new.kind {
            BufferKind::Device => AnyBuffer::Device(queue.alloc(extents)?),
            BufferKind::Pitched => AnyBuffer::Device(queue.alloc_pitched(extents)?),
            BufferKind::FromDriver => AnyBuffer::Device(device.alloc(extents)?),
            BufferKind::Unified if device.properties().supports_unified => {
                AnyBuffer::Host(queue.alloc_unified(extents)?)
            }
            BufferKind::Mapped | BufferKind::Unified => {
                AnyBuffer::Host(queue.alloc_mapped(extents)?)
            }
            BufferKind::Heap => AnyBuffer::Host(HostBuffer::heap(extents)?),
        };
        // Only a queue's device memory may be handed out while that queue's work still uses it.
        let is_in_order = matches!(new.kind, BufferKind::Device | BufferKind::Pitched);
        let gates = if is_in_order { lane.history.gates } else { 0 };
        let is_divisible = memory.is_on_host() || device.capabilities().allows_concurrent_changes;
        let mut grid = BufferModel::new(extents, gates, is_divisible);
        let seed = (self.position + 1000 * new.written_on) as u32;
        let is_written = match &mut memory {
            AnyBuffer::Host(buffer) if new.host_writes => {
                grid.elements = pattern(buffer.len(), seed);
                buffer.write()?.copy_from_slice(&grid.elements);
                true
            }
            _ => false,
        };
        self.buffers.push(memory);
        self.grids.push(grid);
        if is_written {
            return Ok(());
        }
        self.write(self.lane(new.written_on), self.whole(self.grids.len() - 1), seed)
    }
}

//! The steps that launch kernels, and the global that those read.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use puna::prelude::*;

use super::Interpreter;
use super::work::{stir, views};
use crate::model::{Effect, History, StepSet};
use crate::program::BoxPick;

puna::global! { static OFFSET: u32 = 0; }

#[puna::kernel]
pub(super) fn stir_in(i: Item<2>, input: In<u32, 2>, mut output: Out<u32, 2>) {
    output[i] = stir(output[i], input[i]);
}

#[puna::kernel]
fn stir_in_with_offset(i: Item<2>, input: In<u32, 2>, mut output: Out<u32, 2>) {
    output[i] = stir(output[i], input[i].wrapping_add(OFFSET.get(i)));
}

#[puna::kernel]
fn fail(i: Item, position: u32) {
    if i.index() == 70 {
        abort!("fault {position};");
    }
}

/// The model of `OFFSET`. All programs share the global, so it belongs to one at a time.
pub struct Offsets {
    _turn: MutexGuard<'static, ()>,
    instances: HashMap<Device, OffsetModel>,
}

#[derive(Clone, Copy, Default)]
struct OffsetModel {
    value: u32,
    written: History,
    used: StepSet,
}

impl Offsets {
    pub fn claim() -> Option<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        Some(Self { _turn: TURN.try_lock().ok()?, instances: HashMap::new() })
    }
}

impl Interpreter {
    /// Launches a kernel that applies `stir` to two boxes. If the queue's device cannot reach
    /// two that are apart, it copies instead.
    pub(super) fn launch(&mut self, lane: usize, from: BoxPick, to: BoxPick) -> anyhow::Result<()> {
        let queue = self.lanes[lane].queue.clone();
        let Some((from, to)) = self.two_reachable_places(&queue, from, to, usize::MAX) else {
            return self.copy(lane, from, to);
        };
        // Until this program has written the device's global, it holds whatever an earlier program left,
        // so the kernel must not read it.
        let offset = self.offset_on(queue.device()).copied();
        let OffsetModel { value, written, .. } = offset.unwrap_or_default();
        let history =
            self.admit_after(written, lane, &[(from, Effect::Reads), (to, Effect::Updates)]);
        if let Some(instance) = self.offset_on(queue.device()) {
            instance.used |= history.gates;
        }
        self.stir_model(from, to, value);
        let (input, output) = views(&mut self.buffers, from, to)?;
        let outcome = match offset {
            Some(_) => queue.launch(to.1.extents, stir_in_with_offset(input, output)),
            None => queue.launch(to.1.extents, stir_in(input, output)),
        };
        self.submitted(lane, outcome, Some(to.0))
    }

    pub(super) fn is_in_reach(&self, queue: &Queue, index: usize) -> bool {
        self.buffers[index].view(self.whole(index).1).is_ok_and(|view| queue.can_access(view))
    }

    pub(super) fn aborting_launch(&mut self, lane: usize) -> anyhow::Result<()> {
        self.follow(lane, History::fault(self.position));
        let outcome = self.lanes[lane].queue.launch(100, fail(self.position as u32));
        self.submitted(lane, outcome, None)
    }

    pub(super) fn write_global(&mut self, lane: usize, value: u32) -> anyhow::Result<()> {
        let Some(mut offsets) = self.offsets.take() else {
            return Ok(());
        };
        let queue = self.lanes[lane].queue.clone();
        let instance = offsets.instances.entry(queue.device().clone()).or_default();
        let written = self.follow(lane, History::behind(instance.used));
        *instance = OffsetModel { value, written, used: written.gates };
        self.offsets = Some(offsets);
        self.submitted(lane, queue.write_global(&OFFSET, value), None)
    }

    fn offset_on(&mut self, device: &Device) -> Option<&mut OffsetModel> {
        self.offsets.as_mut()?.instances.get_mut(device)
    }
}

//! Runs a program on real queues and on the model, step by step.
//!
//! Before a call that blocks, the interpreter opens the gates that the model says the call may wait for,
//! and no others. A missing dependency in puna then shows as a wrong result, and a needless one as a
//! hang.

mod composites;
mod kernels;
mod memory;
mod waits;
mod work;

use anyhow::Context;
use puna::{DownloadFuture, Event, Queue, QueueOptions};
use puna_conformance::kit::Gate;

use crate::model::{Area, BufferModel, Effect, History, StepSet};
use crate::program::{BoxPick, NewQueue, Pick, ProgramStep, QueuePace, RandomProgram};
use crate::world::{DeviceAllocators, World};
use kernels::Offsets;
use memory::AnyBuffer;

const SHALLOW_STAGING_BYTES: usize = 20_000;

/// A real queue, and the model of it. The code calls its index in `Interpreter::lanes` a lane.
struct TrackedQueue {
    queue: Queue,
    pace: QueuePace,
    history: History,
    /// The gates that are certain to hold this queue.
    held_by: StepSet,
}

/// A box of the buffer with this index.
type BufferBox = (usize, Area);

struct Interpreter {
    sites: Vec<DeviceAllocators>,
    lanes: Vec<TrackedQueue>,
    /// Each buffer, and at the same index its model.
    buffers: Vec<AnyBuffer>,
    grids: Vec<BufferModel>,
    gates: Vec<(StepSet, Gate)>,
    events: Vec<(Event, History, StepSet)>,
    downloads: Vec<(DownloadFuture<u32>, History, Vec<u32>)>,
    /// Futures that are neither polled nor dropped, which to puna is the same as `mem::forget`. They are
    /// dropped when the program ends, so that any growth of memory is a leak in puna.
    forgotten: Vec<Box<dyn Send>>,
    /// `None` while another thread's program has the global.
    offsets: Option<Offsets>,
    /// The position of the current step.
    position: usize,
}

pub fn run(world: &World, program: &RandomProgram) -> anyhow::Result<()> {
    let sites = world.sites(program.policy);
    let mut interpreter = Interpreter {
        sites: program.devices.iter().map(|pick| sites[pick % sites.len()].clone()).collect(),
        lanes: Vec::new(),
        buffers: Vec::new(),
        grids: Vec::new(),
        gates: Vec::new(),
        events: Vec::new(),
        downloads: Vec::new(),
        forgotten: Vec::new(),
        offsets: Offsets::claim(),
        position: 0,
    };
    for &new in &program.queues {
        interpreter.lanes.push(interpreter.new_lane(new)?);
    }
    for &new in &program.buffers {
        interpreter.add_buffer(new).context("at the start")?;
    }
    for (position, step) in program.steps.iter().enumerate() {
        interpreter.position = position;
        interpreter.take(step).with_context(|| format!("step {position}, {step:?}"))?;
    }
    interpreter.finish().context("at the end")
}

impl Interpreter {
    fn take(&mut self, step: &ProgramStep) -> anyhow::Result<()> {
        match *step {
            ProgramStep::ReplaceQueue(old, new) => {
                let old = self.lane(old);
                self.lanes[old] = self.new_lane(new)?;
                Ok(())
            }
            ProgramStep::ReplaceBuffer(old, new) => self.replace_buffer(old, new),
            ProgramStep::Fill(queue, to, value) => {
                self.fill(self.lane(queue), self.place(to), value)
            }
            ProgramStep::Speckle(queue, within, seed) => {
                self.speckle(self.lane(queue), self.place(within), seed)
            }
            ProgramStep::Write(queue, to, seed) => {
                self.write(self.lane(queue), self.place(to), seed)
            }
            ProgramStep::Copy { queue, from, to } => self.copy(self.lane(queue), from, to),
            ProgramStep::Task { queue, from, to } => self.task(self.lane(queue), from, to),
            ProgramStep::FailingTask(queue) => self.failing_task(self.lane(queue)),
            ProgramStep::Launch { queue, from, to } => self.launch(self.lane(queue), from, to),
            ProgramStep::Batch(queue, first) => self.batch(self.lane(queue), first),
            ProgramStep::Scan { queue, from, to } => self.scan(self.lane(queue), from, to),
            ProgramStep::Pipeline { queue, from, to } => self.pipeline(self.lane(queue), from, to),
            ProgramStep::AbortingLaunch(queue) => self.aborting_launch(self.lane(queue)),
            ProgramStep::WriteGlobal(queue, value) => self.write_global(self.lane(queue), value),
            ProgramStep::Download(queue, from) => self.download(self.lane(queue), self.place(from)),
            ProgramStep::StartDownload(queue, from) => {
                self.start_download(self.lane(queue), self.place(from))
            }
            ProgramStep::EndDownload(download, fate) => self.end_download(download, fate),
            ProgramStep::Guard(part, guard, fate, value) => self.guard(part, guard, fate, value),
            ProgramStep::Record(queue) => {
                let TrackedQueue { queue, history, held_by, .. } = &self.lanes[self.lane(queue)];
                self.events.push((queue.record(), *history, *held_by));
                Ok(())
            }
            ProgramStep::WaitOnQueue { queue, event } => {
                self.wait_on_queue(self.lane(queue), event)
            }
            ProgramStep::WaitOnHost(event, fate) => self.wait_on_host(event, fate),
            ProgramStep::CloseGate(queue) => self.close_gate(self.lane(queue)),
            ProgramStep::OpenGate(gate) => {
                take_one(&mut self.gates, gate);
                Ok(())
            }
            ProgramStep::Trim(site) => {
                let allocators = &self.sites[site % self.sites.len()].allocators;
                Ok(allocators.iter().try_for_each(|allocator| allocator.trim())?)
            }
        }
    }

    fn new_lane(&self, NewQueue { device, pace }: NewQueue) -> puna::Result<TrackedQueue> {
        let DeviceAllocators { device, allocators: [on_device, mapped] } =
            &self.sites[device % self.sites.len()];
        let options = match pace {
            QueuePace::Unbounded => QueueOptions::new().depth(usize::MAX).staging_bytes(usize::MAX),
            QueuePace::Shallow => QueueOptions::new().depth(2).staging_bytes(SHALLOW_STAGING_BYTES),
            QueuePace::Blocking => QueueOptions::new().blocking(true),
        };
        let queue =
            device.queue_with(options.allocator(on_device.clone()).allocator(mapped.clone()))?;
        Ok(TrackedQueue { queue, pace, history: History::default(), held_by: 0 })
    }

    fn lane(&self, pick: Pick) -> usize {
        pick % self.lanes.len()
    }

    fn place(&self, part: BoxPick) -> BufferBox {
        let index = part.buffer % self.grids.len();
        (index, self.grids[index].area(part.inset))
    }

    /// Like `place`, moving on to the next buffer that `suits`.
    fn place_where(&self, part: BoxPick, suits: impl Fn(usize) -> bool) -> Option<BufferBox> {
        let mut places = (0..self.grids.len())
            .map(|skip| self.place(BoxPick { buffer: part.buffer + skip, ..part }));
        places.find(|(index, _)| suits(*index))
    }

    /// Enters an operation in the model, and opens the gates before it if submitting it can block.
    fn admit(&mut self, lane: usize, uses: &[(BufferBox, Effect)]) -> History {
        self.admit_after(History::default(), lane, uses)
    }

    /// Like `admit`, for an operation that also reads something that is not a buffer.
    fn admit_after(
        &mut self,
        other: History,
        lane: usize,
        uses: &[(BufferBox, Effect)],
    ) -> History {
        let inputs =
            uses.iter().map(|&((index, area), effect)| self.grids[index].before(area, effect));
        let history = self.follow(lane, inputs.fold(other, History::and));
        for &((index, area), effect) in uses {
            self.grids[index].add_use(area, effect, history);
        }
        history
    }

    fn follow(&mut self, lane: usize, inputs: History) -> History {
        self.lanes[lane].history.follow(inputs);
        let TrackedQueue { history, pace, .. } = self.lanes[lane];
        if pace != QueuePace::Unbounded {
            self.open(history.gates);
        }
        history
    }

    /// Judges what a submitting call returned. Only a blocking queue reports failed work there.
    fn submitted(
        &mut self,
        lane: usize,
        outcome: puna::Result<()>,
        to: Option<usize>,
    ) -> anyhow::Result<()> {
        let TrackedQueue { history, pace, .. } = self.lanes[lane];
        if pace != QueuePace::Blocking {
            return Ok(outcome?);
        }
        // A call of several operations stops at the first that fails, so its target may or may not
        // have been reached.
        match (history.judge(outcome)?, to) {
            (None, Some(index)) => self.on_new_lane(|interpreter, lane| {
                interpreter.fill(lane, interpreter.whole(index), 0)
            }),
            _ => Ok(()),
        }
    }

    fn on_new_lane(
        &mut self,
        work: impl FnOnce(&mut Self, usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.lanes
            .push(self.new_lane(NewQueue { device: self.position, pace: QueuePace::Unbounded })?);
        work(self, self.lanes.len() - 1)?;
        self.lanes.pop();
        Ok(())
    }

    fn whole(&self, index: usize) -> BufferBox {
        (index, self.grids[index].area(None))
    }

    fn open(&mut self, gates: StepSet) {
        self.gates.retain(|(gate, _)| gate & gates == 0);
    }

    fn finish(&mut self) -> anyhow::Result<()> {
        for index in 0..self.buffers.len() {
            self.on_new_lane(|interpreter, lane| {
                interpreter.start_download(lane, interpreter.whole(index))
            })?;
        }
        // Ending the last download first opens the gates in another order than they were closed in.
        while !self.downloads.is_empty() {
            self.end_download(self.downloads.len() - 1, crate::program::Fate::Block)?;
        }
        self.gates.clear();
        self.lanes.iter().try_for_each(|lane| lane.history.judge(lane.queue.wait()).map(drop))
    }
}

fn take_one<T>(list: &mut Vec<T>, pick: Pick) -> Option<T> {
    pick.checked_rem(list.len()).map(|index| list.swap_remove(index))
}

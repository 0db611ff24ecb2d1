//! Runs a program on real queues and on the model, step by step.
//!
//! Before a call that blocks, the machine opens the gates that the model says the call may wait for,
//! and no others. A missing dependency in puna then shows as a wrong result, and a needless one as a
//! hang.

mod kernels;
mod memory;
mod waits;
mod work;

use anyhow::Context;
use puna::{DownloadFuture, Event, Queue, QueueOptions};
use puna_conformance::kit::Gate;

use crate::model::{Area, Grid, History, Steps};
use crate::program::{NewQueue, Pace, Part, Pick, Program, Step};
use crate::world::{Site, World};
use kernels::Offsets;
use memory::Memory;

struct Lane {
    queue: Queue,
    pace: Pace,
    history: History,
    /// The gates that are certain to hold this queue.
    held_by: Steps,
}

/// A box of the buffer with this index.
type Place = (usize, Area);

struct Machine {
    sites: Vec<Site>,
    lanes: Vec<Lane>,
    /// Each buffer, and at the same index its model.
    buffers: Vec<Memory>,
    grids: Vec<Grid>,
    gates: Vec<(Steps, Gate)>,
    events: Vec<(Event, History, Steps)>,
    downloads: Vec<(DownloadFuture<u32>, History, Vec<u32>)>,
    /// To puna these are forgotten. They go when the program has ended, so that a leak stands out.
    forgotten: Vec<Box<dyn Send>>,
    /// `None` while another thread's program has the global.
    offsets: Option<Offsets>,
    /// The position of the current step.
    position: usize,
}

pub fn run(world: &World, program: &Program) -> anyhow::Result<()> {
    let sites = world.sites(program.policy);
    let mut machine = Machine {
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
        machine.lanes.push(machine.new_lane(new)?);
    }
    for &new in &program.buffers {
        machine.add_buffer(new).context("at the start")?;
    }
    for (position, step) in program.steps.iter().enumerate() {
        machine.position = position;
        machine.take(step).with_context(|| format!("step {position}, {step:?}"))?;
    }
    machine.finish().context("at the end")
}

impl Machine {
    fn take(&mut self, step: &Step) -> anyhow::Result<()> {
        match *step {
            Step::ReplaceQueue(old, new) => {
                let old = self.lane(old);
                self.lanes[old] = self.new_lane(new)?;
                Ok(())
            }
            Step::ReplaceBuffer(old, new) => self.replace_buffer(old, new),
            Step::Fill(queue, to, value) => self.fill(self.lane(queue), self.place(to), value),
            Step::Write(queue, to, seed) => self.write(self.lane(queue), self.place(to), seed),
            Step::Copy { queue, from, to } => self.copy(self.lane(queue), from, to),
            Step::Task { queue, from, to } => self.task(self.lane(queue), from, to),
            Step::FailingTask(queue) => self.failing_task(self.lane(queue)),
            Step::Launch { queue, from, to } => self.launch(self.lane(queue), from, to),
            Step::AbortingLaunch(queue) => self.aborting_launch(self.lane(queue)),
            Step::WriteGlobal(queue, value) => self.write_global(self.lane(queue), value),
            Step::Download(queue, from) => self.download(self.lane(queue), self.place(from)),
            Step::StartDownload(queue, from) => {
                self.start_download(self.lane(queue), self.place(from))
            }
            Step::EndDownload(download, fate) => self.end_download(download, fate),
            Step::Guard(part, guard, fate, value) => self.guard(part, guard, fate, value),
            Step::Record(queue) => {
                let Lane { queue, history, held_by, .. } = &self.lanes[self.lane(queue)];
                self.events.push((queue.record(), *history, *held_by));
                Ok(())
            }
            Step::WaitOnQueue { queue, event } => self.wait_on_queue(self.lane(queue), event),
            Step::WaitOnHost(event, fate) => self.wait_on_host(event, fate),
            Step::CloseGate(queue) => self.close_gate(self.lane(queue)),
            Step::OpenGate(gate) => {
                take_one(&mut self.gates, gate);
                Ok(())
            }
            Step::Trim(site) => {
                let allocators = &self.sites[site % self.sites.len()].allocators;
                Ok(allocators.iter().try_for_each(|allocator| allocator.trim())?)
            }
        }
    }

    fn new_lane(&self, NewQueue { device, pace }: NewQueue) -> puna::Result<Lane> {
        let Site { device, allocators: [on_device, mapped] } =
            &self.sites[device % self.sites.len()];
        let options = match pace {
            Pace::Unbounded => QueueOptions::new().depth(usize::MAX).staging_bytes(usize::MAX),
            Pace::Shallow => QueueOptions::new().depth(2).staging_bytes(20_000),
            Pace::Blocking => QueueOptions::new().blocking(true),
        };
        let queue =
            device.queue_with(options.allocator(on_device.clone()).allocator(mapped.clone()))?;
        Ok(Lane { queue, pace, history: History::default(), held_by: 0 })
    }

    fn lane(&self, pick: Pick) -> usize {
        pick % self.lanes.len()
    }

    fn place(&self, part: Part) -> Place {
        let index = part.buffer % self.grids.len();
        (index, self.grids[index].area(part.inset))
    }

    /// Like `place`, moving on to the next buffer that `suits`.
    fn place_where(&self, part: Part, suits: impl Fn(usize) -> bool) -> Option<Place> {
        let mut places = (0..self.grids.len())
            .map(|skip| self.place(Part { buffer: part.buffer + skip, ..part }));
        places.find(|(index, _)| suits(*index))
    }

    /// Enters an operation in the model, and clears the way if submitting it can block. It reads the
    /// buffers in `reads`, and writes `to`.
    fn admit(&mut self, lane: usize, reads: &[usize], to: Option<Place>) -> History {
        self.admit_after(History::default(), lane, reads, to)
    }

    /// Like `admit`, for an operation that also reads something that is not a buffer.
    fn admit_after(
        &mut self,
        other: History,
        lane: usize,
        reads: &[usize],
        to: Option<Place>,
    ) -> History {
        let written = to.map(|(index, area)| self.grids[index].before_writing(area));
        let inputs = reads.iter().map(|&index| self.grids[index].written).chain(written);
        let history = self.follow(lane, inputs.fold(other, History::and));
        reads.iter().for_each(|&index| self.grids[index].used |= history.gates);
        if let Some((index, _)) = to {
            (self.grids[index].written, self.grids[index].used) = (history, history.gates);
        }
        history
    }

    fn follow(&mut self, lane: usize, inputs: History) -> History {
        self.lanes[lane].history.follow(inputs);
        let Lane { history, pace, .. } = self.lanes[lane];
        if pace != Pace::Unbounded {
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
        let Lane { history, pace, .. } = self.lanes[lane];
        if pace != Pace::Blocking {
            return Ok(outcome?);
        }
        // A call of several operations stops at the first that fails, so its target may or may not
        // have been reached.
        match (history.judge(outcome)?, to) {
            (None, Some(index)) => {
                self.on_new_lane(|machine, lane| machine.fill(lane, machine.whole(index), 0))
            }
            _ => Ok(()),
        }
    }

    fn on_new_lane(
        &mut self,
        work: impl FnOnce(&mut Self, usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.lanes.push(self.new_lane(NewQueue { device: self.position, pace: Pace::Unbounded })?);
        work(self, self.lanes.len() - 1)?;
        self.lanes.pop();
        Ok(())
    }

    fn whole(&self, index: usize) -> Place {
        (index, self.grids[index].area(None))
    }

    fn open(&mut self, gates: Steps) {
        self.gates.retain(|(gate, _)| gate & gates == 0);
    }

    fn finish(&mut self) -> anyhow::Result<()> {
        for index in 0..self.buffers.len() {
            self.on_new_lane(|machine, lane| machine.start_download(lane, machine.whole(index)))?;
        }
        // From the last, which opens the gates in another order than they were closed in.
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

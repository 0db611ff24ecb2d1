//! The steps that wait, or that hold work up.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};

use anyhow::ensure;
use pollster::block_on;
use puna_conformance::kit::{Gate, pattern};

use super::memory::AnyBuffer;
use super::{BufferBox, Interpreter, take_one};
use crate::model::{Effect, History};
use crate::program::{BoxPick, Fate, Guard, Pick, QueuePace};

/// A future that borrows a buffer cannot be stored until the program ends, so forgetting one really
/// leaks it. A run leaks this many, and drops the rest.
static LEAKS_LEFT: AtomicUsize = AtomicUsize::new(2000);

fn poll_once<T>(future: &mut (impl Future<Output = T> + Unpin)) -> Poll<T> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

impl Interpreter {
    pub(super) fn download(&mut self, lane: usize, (index, area): BufferBox) -> anyhow::Result<()> {
        let history = self.admit(lane, &[((index, area), Effect::Reads)]);
        self.open(history.gates);
        let found = self.lanes[lane].queue.download(self.buffers[index].view(area)?);
        history.compare(found, &self.grids[index].get(area))
    }

    pub(super) fn start_download(
        &mut self,
        lane: usize,
        (index, area): BufferBox,
    ) -> anyhow::Result<()> {
        let history = self.admit(lane, &[((index, area), Effect::Reads)]);
        let download = self.lanes[lane].queue.download_async(self.buffers[index].view(area)?);
        self.downloads.push((download, history, self.grids[index].get(area)));
        Ok(())
    }

    pub(super) fn end_download(&mut self, pick: Pick, fate: Fate) -> anyhow::Result<()> {
        let Some((download, history, expected)) = take_one(&mut self.downloads, pick) else {
            return Ok(());
        };
        self.meet(download, history, fate).map_or(Ok(()), |found| history.compare(found, &expected))
    }

    pub(super) fn wait_on_queue(&mut self, lane: usize, pick: Pick) -> anyhow::Result<()> {
        let Some((event, history, _)) =
            pick.checked_rem(self.events.len()).map(|index| self.events[index].clone())
        else {
            return Ok(());
        };
        let history = self.follow(lane, history);
        match self.lanes[lane].queue.wait_event(&event) {
            // A queue need not wait for its own event, even if it is a blocking one.
            Ok(()) => Ok(()),
            refusal => history.judge(refusal).map(drop),
        }
    }

    pub(super) fn wait_on_host(&mut self, pick: Pick, fate: Fate) -> anyhow::Result<()> {
        let Some((event, history, held_by)) = take_one(&mut self.events, pick) else {
            return Ok(());
        };
        let is_held = self.gates.iter().any(|(gate, _)| gate & held_by != 0);
        ensure!(!(is_held && event.is_complete()), "an event passed a closed gate");
        let outcome = if let Fate::Block = fate {
            self.open(history.gates);
            Some(event.wait())
        } else {
            self.meet(event.into_future(), history, fate)
        };
        outcome.map_or(Ok(()), |outcome| history.judge(outcome).map(drop))
    }

    /// Polls a future while its gates are closed, and then awaits, drops or forgets it, as `fate` says.
    fn meet<T>(
        &mut self,
        mut future: impl Future<Output = T> + Unpin + Send + 'static,
        history: History,
        fate: Fate,
    ) -> Option<T> {
        match (poll_once(&mut future), fate) {
            (Poll::Ready(output), _) => return Some(output),
            (_, Fate::Block | Fate::Await) => {
                self.open(history.gates);
                return Some(block_on(future));
            }
            (_, Fate::Drop) => drop(future),
            (_, Fate::Forget) => self.forgotten.push(Box::new(future)),
        }
        None
    }

    pub(super) fn guard(
        &mut self,
        part: BoxPick,
        guard: Guard,
        fate: Fate,
        seed: u32,
    ) -> anyhow::Result<()> {
        let Some((index, area)) = self.place_where(part, |index| self.buffers[index].is_on_host())
        else {
            return Ok(());
        };
        let effect = match guard {
            Guard::Read => Effect::Reads,
            Guard::Write => Effect::Updates,
            Guard::Overwrite => Effect::Replaces,
        };
        let history = self.grids[index].before(self.whole(index).1, effect);
        if let Fate::Block | Fate::Await = fate {
            self.open(history.gates);
        }
        let (AnyBuffer::Host(buffer), grid) = (&mut self.buffers[index], &mut self.grids[index])
        else {
            unreachable!("a host buffer was chosen");
        };
        let outcome = match (guard, fate) {
            (Guard::Read, Fate::Block) => return history.compare(buffer.read(), &grid.elements),
            (Guard::Read, _) => {
                let found = borrow(buffer.read_async(), fate);
                return found.map_or(Ok(()), |found| history.compare(found, &grid.elements));
            }
            (Guard::Write, Fate::Block) => Some(buffer.write()),
            (Guard::Write, _) => borrow(buffer.write_async(), fate),
            (Guard::Overwrite, Fate::Block) => Some(buffer.overwrite()),
            (Guard::Overwrite, _) => borrow(buffer.overwrite_async(), fate),
        };
        let Some(elements) = outcome.map(|outcome| history.judge(outcome)).transpose()?.flatten()
        else {
            return Ok(());
        };
        let area = if let Guard::Overwrite = guard { grid.area(None) } else { area };
        grid.set(area, &pattern(area.count(), seed));
        grid.rows(area).for_each(|row| elements[row.clone()].copy_from_slice(&grid.elements[row]));
        grid.add_use(grid.area(None), effect, History::default());
        history.compare(Ok(elements), &grid.elements)
    }

    pub(super) fn close_gate(&mut self, lane: usize) -> anyhow::Result<()> {
        let (history, gate) = (self.follow(lane, History::default()), 1 << self.position);
        let lane = &mut self.lanes[lane];
        if lane.pace != QueuePace::Blocking {
            self.gates.push((gate, Gate::on(&lane.queue)?));
            lane.history.gates |= gate;
            // A queue that has failed drops its tasks without running them, so the gate does not hold it.
            lane.held_by |= if history.faults == 0 { gate } else { 0 };
        }
        Ok(())
    }
}

/// Like `meet`, for a future that borrows a buffer. If it is awaited, its gates are open.
fn borrow<T>(future: impl Future<Output = T>, fate: Fate) -> Option<T> {
    let mut future = Box::pin(future);
    let may_leak = || {
        LEAKS_LEFT
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
            .is_ok()
    };
    match (poll_once(&mut future), fate) {
        (Poll::Ready(output), _) => return Some(output),
        (_, Fate::Block | Fate::Await) => return Some(block_on(future)),
        (_, Fate::Forget) if may_leak() => std::mem::forget(future),
        (_, Fate::Drop | Fate::Forget) => drop(future),
    }
    None
}

//! Best fit over segments, whose free regions may still be in use by queued work.
//!
//! A free region is *clean*, or *pending* on the queues that its marks name. Clean neighbours merge,
//! and so do neighbours that are pending on the same one queue, which alone may take them. Pending
//! regions are kept in the order in which they will pass, so finding those that have looks at one
//! busy region for each queue.

use std::collections::BTreeSet;

use puna_core::hal::Address;
use puna_core::internal::Marks;
use puna_core::{Block, QueueId};
use slab::Slab;

use super::{GRANULE, LARGEST_SMALL_BLOCK};

/// How many other queues a miss asks whether their regions have passed.
const QUEUES_PER_MISS: usize = 64;
/// Fewer pending regions than this are left until the next miss.
const LEAST_TO_SWEEP: usize = 32;

/// A region that has been handed out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeapPiece {
    region: usize,
    pub(crate) size: usize,
    /// A number with the alignment of its first byte.
    pub(crate) position: usize,
}

struct HeapSegment {
    block: Block,
    position: usize,
    is_for_small_blocks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RegionState {
    Clean,
    /// Only this queue has unfinished work on it, and may take it.
    PendingOn(QueueId),
    /// Nobody may take it yet.
    Pending,
    Taken,
}

struct HeapRegion {
    segment: usize,
    offset: usize,
    size: usize,
    before: Option<usize>,
    after: Option<usize>,
    state: RegionState,
    marks: Marks,
}

/// Orders free regions for best fit: by kind of segment, state, size, and then place.
type FitKey = (bool, RegionState, usize, usize, usize, usize);
/// Orders pending regions by one queue that they wait for, and their last use there.
type PendingKey = (QueueId, u64, usize);

pub(crate) struct Heap {
    /// Whether a segment can be shared. Otherwise each is one block.
    splits: bool,
    /// Whether a queue takes regions that are pending on it. If not, pending regions are not
    /// merged, since the one that passes first would then have to wait for the other.
    reuses_in_order: bool,
    segments: Slab<HeapSegment>,
    regions: Slab<HeapRegion>,
    by_fit: BTreeSet<FitKey>,
    pending: BTreeSet<PendingKey>,
    /// Where [`some_busy_queues`](Self::some_busy_queues) left off.
    last_visited: Option<QueueId>,
    /// How many regions were still pending after the last [`sweep`](Self::sweep).
    left_by_sweep: usize,
    /// Clean regions that are a whole segment, by size.
    unused: BTreeSet<(usize, usize)>,
    free_bytes: usize,
}

impl Heap {
    pub(crate) fn new(splits: bool, reuses_in_order: bool) -> Self {
        Self {
            splits,
            reuses_in_order,
            segments: Slab::new(),
            regions: Slab::new(),
            by_fit: BTreeSet::new(),
            pending: BTreeSet::new(),
            last_visited: None,
            left_by_sweep: 0,
            unused: BTreeSet::new(),
            free_bytes: 0,
        }
    }

    pub(crate) fn splits(&self) -> bool {
        self.splits
    }

    /// Bytes in free regions, clean or pending.
    pub(crate) fn free_bytes(&self) -> usize {
        self.free_bytes
    }

    /// The closest fit among the regions for blocks of this size that are clean or pending on `queue`.
    pub(crate) fn take(
        &mut self,
        size: usize,
        alignment: usize,
        queue: Option<QueueId>,
    ) -> Option<HeapPiece> {
        self.take_from(size <= LARGEST_SMALL_BLOCK, size, alignment, queue)
    }

    /// Like `take`, from the segments meant for the other blocks: a last resort.
    pub(crate) fn take_elsewhere(
        &mut self,
        size: usize,
        alignment: usize,
        queue: Option<QueueId>,
    ) -> Option<HeapPiece> {
        self.take_from(size > LARGEST_SMALL_BLOCK, size, alignment, queue)
    }

    fn take_from(
        &mut self,
        small: bool,
        size: usize,
        alignment: usize,
        queue: Option<QueueId>,
    ) -> Option<HeapPiece> {
        let (least, most) = match self.splits {
            true => (size.checked_add(alignment.saturating_sub(GRANULE))?, usize::MAX),
            false => (size, size.saturating_add(size / 4)),
        };
        let best = |state: RegionState| {
            let sizes = (small, state, least, 0, 0, 0)..=(small, state, most, usize::MAX, 0, 0);
            self.by_fit.range(sizes).next().map(|&(_, _, size, _, _, region)| (size, region))
        };
        // On a tie the queue's own wins, which leaves the clean one to whoever needs it.
        let candidates =
            [queue.and_then(|queue| best(RegionState::PendingOn(queue))), best(RegionState::Clean)];
        let (_, region) = candidates.into_iter().flatten().min_by_key(|&(size, _)| size)?;
        self.unlist(region);
        Some(self.cut(region, size, alignment))
    }

    /// Adds a segment, which is aligned for a block of `size`, and takes that block from its start.
    pub(crate) fn grow(&mut self, block: Block, position: usize, size: usize) -> HeapPiece {
        let (whole, mut marks) = (block.len(), block.marks());
        marks.disown();
        let is_for_small_blocks = size <= LARGEST_SMALL_BLOCK;
        let segment = self.segments.insert(HeapSegment { block, position, is_for_small_blocks });
        let region = HeapRegion {
            segment,
            offset: 0,
            size: whole,
            before: None,
            after: None,
            state: RegionState::Taken,
            marks,
        };
        let region = self.regions.insert(region);
        self.cut(region, size, 1)
    }

    /// Where a piece starts, and the work that may still use it.
    pub(crate) fn hand_over(&mut self, piece: HeapPiece) -> (Address, Marks) {
        let region = &mut self.regions[piece.region];
        let start = self.segments[region.segment].block.record().address();
        (start.advanced(region.offset), std::mem::take(&mut region.marks))
    }

    pub(crate) fn give_back(&mut self, piece: HeapPiece, marks: Marks) {
        self.regions[piece.region].marks = marks;
        self.free(piece.region);
        if self.pending.len() >= LEAST_TO_SWEEP.max(2 * self.left_by_sweep) {
            self.sweep();
        }
    }

    /// Reclaims all that has passed. A pending region keeps its queue's state alive, and a segment has room for
    /// thousands before anything misses.
    #[cold]
    pub(crate) fn sweep(&mut self) {
        self.reclaim(&self.busy_queues());
        self.left_by_sweep = self.pending.len();
    }

    /// Every queue that a region is pending on.
    pub(crate) fn busy_queues(&self) -> Vec<QueueId> {
        self.busy_queues_after(None).collect()
    }

    /// `own`, and the next few queues that a region is pending on. Successive calls go round them all, so
    /// a miss costs the same however many queues are waiting.
    pub(crate) fn some_busy_queues(&mut self, own: Option<QueueId>) -> Vec<QueueId> {
        let last = self.last_visited;
        let wrapped = self.busy_queues_after(None).take_while(|&queue| Some(queue) <= last);
        let mut queues: Vec<_> =
            self.busy_queues_after(last).chain(wrapped).take(QUEUES_PER_MISS).collect();
        // While one call covers them all, each starts from the first.
        self.last_visited = queues.get(QUEUES_PER_MISS - 1).copied();
        queues.extend(
            own.filter(|&own| !queues.contains(&own) && self.first_pending_on(own).is_some()),
        );
        queues
    }

    fn busy_queues_after(&self, queue: Option<QueueId>) -> impl Iterator<Item = QueueId> {
        let following = |&queue: &QueueId| {
            self.pending.range((queue, u64::MAX, usize::MAX)..).next().map(|key| key.0)
        };
        let first =
            queue.map_or_else(|| self.pending.first().map(|key| key.0), |queue| following(&queue));
        std::iter::successors(first, following)
    }

    fn first_pending_on(&self, queue: QueueId) -> Option<PendingKey> {
        self.pending.range((queue, 0, 0)..).next().copied().filter(|key| key.0 == queue)
    }

    /// Frees anew the regions whose work on `queues` has passed, and says whether there were any. Each is
    /// then clean, or pending on another queue.
    pub(crate) fn reclaim(&mut self, queues: &[QueueId]) -> bool {
        let mut has_changed = false;
        for &queue in queues {
            while let Some((_, _, region)) = self.first_pending_on(queue)
                && self.regions[region].marks.has_passed_on(queue)
            {
                self.unlist(region);
                self.free(region);
                has_changed = true;
            }
        }
        has_changed
    }

    /// The marks of the region that is next to pass on each of `queues`.
    pub(crate) fn next_to_pass(&self, queues: &[QueueId]) -> Vec<Marks> {
        let firsts = queues.iter().filter_map(|&queue| self.first_pending_on(queue));
        firsts.map(|(_, _, region)| self.regions[region].marks.clone()).collect()
    }

    /// Removes the smallest segment that nothing uses, as that is the least likely to fit a request.
    pub(crate) fn remove_unused_segment(&mut self) -> Option<Block> {
        let &(_, region) = self.unused.first()?;
        self.unlist(region);
        Some(self.segments.remove(self.regions.remove(region).segment).block)
    }

    /// Trims a taken region down to an aligned piece, and frees the rest.
    fn cut(&mut self, mut region: usize, size: usize, alignment: usize) -> HeapPiece {
        if self.splits {
            let padding = self.position(region).wrapping_neg() % alignment;
            if padding > 0 {
                let aligned = self.split(region, padding);
                self.free(std::mem::replace(&mut region, aligned));
            }
            if self.regions[region].size > size {
                let rest = self.split(region, size);
                self.free(rest);
            }
        }
        HeapPiece { region, size: self.regions[region].size, position: self.position(region) }
    }

    fn position(&self, region: usize) -> usize {
        let HeapRegion { segment, offset, .. } = self.regions[region];
        self.segments[segment].position + offset
    }

    /// Cuts a taken region in two, both with its marks, and returns the second.
    fn split(&mut self, first: usize, size: usize) -> usize {
        let whole = &self.regions[first];
        let second = HeapRegion {
            offset: whole.offset + size,
            size: whole.size - size,
            before: Some(first),
            marks: whole.marks.clone(),
            ..*whole
        };
        let (beyond, second) = (second.after, self.regions.insert(second));
        if let Some(beyond) = beyond {
            self.regions[beyond].before = Some(second);
        }
        (self.regions[first].size, self.regions[first].after) = (size, Some(second));
        second
    }

    /// Makes a taken region free, merging it with its neighbours where that costs no queue anything.
    fn free(&mut self, mut region: usize) {
        let marks = &mut self.regions[region].marks;
        marks.prune();
        let state = match (marks.queues().next(), marks.queues().count()) {
            (None, _) => RegionState::Clean,
            (Some((queue, _)), 1) if self.reuses_in_order => RegionState::PendingOn(queue),
            _ => RegionState::Pending,
        };
        let HeapRegion { before, after, .. } = self.regions[region];
        let merges = |heap: &Self, other: &usize| {
            heap.regions[*other].state == state && state != RegionState::Pending
        };
        if let Some(after) = after.filter(|after| merges(self, after)) {
            self.unlist(after);
            self.absorb(region, after);
        }
        if let Some(before) = before.filter(|before| merges(self, before)) {
            self.unlist(before);
            self.absorb(before, std::mem::replace(&mut region, before));
        }
        self.list(region, state);
    }

    fn absorb(&mut self, first: usize, second: usize) {
        let second = self.regions.remove(second);
        if let Some(beyond) = second.after {
            self.regions[beyond].before = Some(first);
        }
        let first = &mut self.regions[first];
        first.size += second.size;
        first.after = second.after;
        first.marks.inherit(&second.marks);
    }

    fn list(&mut self, region: usize, state: RegionState) {
        self.regions[region].state = state;
        self.free_bytes += self.regions[region].size;
        let (fit, pending, unused) = self.keys(region);
        self.by_fit.insert(fit);
        self.pending.extend(pending);
        self.unused.extend(unused);
    }

    fn unlist(&mut self, region: usize) {
        let (fit, pending, unused) = self.keys(region);
        self.by_fit.remove(&fit);
        pending.map(|key| self.pending.remove(&key));
        unused.map(|key| self.unused.remove(&key));
        self.free_bytes -= self.regions[region].size;
        self.regions[region].state = RegionState::Taken;
    }

    /// Where a free region is listed. Nothing that these depend on changes while it is.
    fn keys(&self, id: usize) -> (FitKey, Option<PendingKey>, Option<(usize, usize)>) {
        let HeapRegion { segment, offset, size, state, ref marks, .. } = self.regions[id];
        let HeapSegment { is_for_small_blocks, ref block, .. } = self.segments[segment];
        (
            (is_for_small_blocks, state, size, segment, offset, id),
            marks.queues().next().map(|(queue, number)| (queue, number, id)),
            (state == RegionState::Clean && size == block.len()).then_some((size, id)),
        )
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for (_, region) in &self.regions {
            self.segments[region.segment].block.inherit(&region.marks);
        }
    }
}

#[cfg(test)]
mod tests {
    use puna_core::{Buffer, Result};

    use super::*;

    #[test]
    fn a_miss_asks_few_queues_and_successive_misses_ask_them_all() -> Result<()> {
        const QUEUES: usize = 5 * QUEUES_PER_MISS + 3;
        let (device, (open, gate)) = (puna_host::device()?, std::sync::mpsc::channel::<()>());
        let (held, mut heap) = (device.queue()?, Heap::new(false, true));
        held.host_task((), move |()| _ = gate.recv())?;
        let mut queues = Vec::new();
        for _ in 0..QUEUES {
            let (queue, mut buffer): (_, Buffer<u8>) = (device.queue()?, device.alloc(GRANULE)?);
            queue.wait_event(&held.record())?;
            queue.fill(&mut buffer, 1)?;
            let piece = heap.grow(buffer.into_block(), 0, GRANULE);
            let (_, marks) = heap.hand_over(piece);
            heap.give_back(piece, marks);
            queues.push(queue);
        }
        let own = queues[QUEUES - 1].id();
        let asked = heap.some_busy_queues(Some(own));
        assert!(asked.len() == QUEUES_PER_MISS + 1 && asked.contains(&own));
        assert!(!heap.reclaim(&asked));

        drop(open);
        queues.iter().try_for_each(|queue| queue.wait())?;
        for _ in 0..QUEUES.div_ceil(QUEUES_PER_MISS) {
            let asked = heap.some_busy_queues(None);
            assert!(asked.len() <= QUEUES_PER_MISS && heap.reclaim(&asked));
        }
        assert_eq!(heap.unused.len(), QUEUES);
        Ok(())
    }

    #[test]
    fn finished_queues_are_let_go_though_nothing_misses() -> Result<()> {
        const QUEUES: usize = 10 * LEAST_TO_SWEEP;
        let (device, mut heap) = (puna_host::device()?, Heap::new(true, true));
        let segment: Buffer<u8> = device.alloc((QUEUES + 1) * GRANULE)?;
        heap.grow(segment.into_block(), 0, GRANULE);
        for _ in 0..QUEUES {
            let (queue, mut buffer): (_, Buffer<u8>) = (device.queue()?, device.alloc(1)?);
            let (open, gate) = std::sync::mpsc::channel::<()>();
            queue.host_task((), move |()| _ = gate.recv())?;
            queue.fill(&mut buffer, 1)?;
            let piece = heap.take(GRANULE, 1, Some(queue.id())).expect("the segment has room");
            heap.give_back(piece, buffer.into_block().marks());
            drop(open);
            queue.wait()?;
            assert!(heap.busy_queues().len() < LEAST_TO_SWEEP);
        }
        Ok(())
    }
}

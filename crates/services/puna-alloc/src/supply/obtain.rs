//! Finding memory for a request that the front's shelf could not serve.
//!
//! # The race: two requests within one limit
//!
//! Bytes are *ordered* while upstream is being asked for them, with no lock held, and *reserved* after.
//!
//! 1. Two threads each find that 60 MB fit under a limit of 100 MB.
//! 2. Both ask upstream, and 120 MB are reserved.
//!
//! So [`reserve`](Supply::reserve) counts bytes as ordered under the lock under which it checks the limit.
//!
//! # The race: giving up just as memory comes free
//!
//! 1. A request finds no room, because a dropped block is still in use.
//! 2. The work on that block ends.
//! 3. The request looks for work to wait for, finds none, and returns `OutOfMemory`.
//!
//! So [`under_pressure`](Supply::under_pressure) notes what is busy before it tries. It then finds that
//! block's marks passed, and tries again.

use std::alloc::Layout;
use std::sync::mpsc;

use puna_core::internal::{DEADLOCK_CHECK_INTERVAL, Marks, Record};
use puna_core::{AllocRequest, Block, Error, ErrorKind, Queue, QueueId, Result, Si};

use super::{Backing, Supply};
use crate::AllocatorPolicy;
use crate::cache::{GRANULE, Heap, HeapPiece, LARGEST_SMALL_BLOCK, rounded};
use crate::front::Front;

/// A huge page on the CPU, and the unit in which GPU drivers map memory.
const SEGMENT_UNIT: usize = 2 << 20;
/// A large segment is at least this part of what is reserved. Blocks pack better into few long
/// segments than into many that each fitted one request, and at most this part is spare.
const GROWTH_DIVISOR: usize = 8;
const LARGEST_GROWTH: usize = 256 << 20;

/// A record, the memory behind it, and whether that was reserved already.
pub(crate) type Supplied = (Box<Record>, Backing, bool);

impl Supply {
    pub(crate) fn provide(&self, front: &Front, request: &AllocRequest<'_>) -> Result<Supplied> {
        let caches = self.settings.policy == AllocatorPolicy::Caching;
        let first_try =
            if caches { self.cached_or_grown(front, request) } else { self.whole(request) };
        match first_try {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.under_pressure(request, error)
            }
            outcome => outcome,
        }
    }

    fn cached_or_grown(&self, front: &Front, request: &AllocRequest<'_>) -> Result<Supplied> {
        let (own, mut asked) = (request.queue().map(Queue::id), Vec::new());
        let mut ask = |heap: &mut Heap| {
            let queues = heap.some_busy_queues(own);
            asked.extend_from_slice(&queues);
            queues
        };
        if let Some(supplied) = self.cached(request, Heap::take, &mut ask) {
            return Ok(supplied);
        }
        let size = rounded(request.layout().size());
        if size <= LARGEST_SMALL_BLOCK {
            front.flush();
            if let Some(supplied) = self.cached(request, Heap::take, &mut ask) {
                return Ok(supplied);
            }
        }
        let store = self.store.lock();
        let (busy, splits, reserved) =
            (store.heap.next_to_pass(&asked), store.heap.splits(), store.reserved_bytes);
        drop(store);
        // These regions' work may have ended with no fence behind it to tell. Asking for fences lets a later
        // miss reclaim them.
        busy.iter().for_each(Marks::watch);

        let generous = match size {
            _ if !splits => size,
            ..=LARGEST_SMALL_BLOCK => SEGMENT_UNIT,
            _ => size
                .max((reserved / GROWTH_DIVISOR).min(LARGEST_GROWTH))
                .next_multiple_of(SEGMENT_UNIT),
        };
        let room = self.settings.max_total_bytes.saturating_sub(reserved);
        // A segment serves only small blocks or only large ones, so near a limit its spare bytes could starve
        // the other kind.
        let is_affordable = generous - size <= self.settings.max_cached_bytes.min(room / 4);
        self.grown(request, if is_affordable { generous } else { size })
    }

    /// A free piece. If there is none, it reclaims what has passed on the queues that `ask` names.
    fn cached(
        &self,
        request: &AllocRequest<'_>,
        take: impl Fn(&mut Heap, usize, usize, Option<QueueId>) -> Option<HeapPiece>,
        ask: impl FnOnce(&mut Heap) -> Vec<QueueId>,
    ) -> Option<Supplied> {
        let (size, alignment) = (rounded(request.layout().size()), request.layout().align());
        let queue = request.queue().map(Queue::id);
        let heap = &mut self.store.lock().heap;
        let piece = take(heap, size, alignment, queue).or_else(|| {
            let queues = ask(heap);
            heap.reclaim(&queues).then(|| take(heap, size, alignment, queue)).flatten()
        })?;
        Some(self.supplied_piece(heap, piece, true))
    }

    fn grown(&self, request: &AllocRequest<'_>, segment_bytes: usize) -> Result<Supplied> {
        let layout = Layout::from_size_align(segment_bytes, request.layout().align().max(GRANULE))
            .map_err(|_| {
                Error::new(ErrorKind::OutOfMemory, "the size overflows when rounded up")
            })?;
        let block =
            self.reserve(layout, || self.upstream.allocate(&request.with_layout(layout)))?;
        let position = block.record().position(0);
        let heap = &mut self.store.lock().heap;
        let piece = heap.grow(block, position, rounded(request.layout().size()));
        Ok(self.supplied_piece(heap, piece, false))
    }

    fn supplied_piece(&self, heap: &mut Heap, piece: HeapPiece, hit: bool) -> Supplied {
        let (address, marks) = heap.hand_over(piece);
        // SAFETY: the piece lies within a segment that the heap keeps while it is taken or pending,
        // no other piece overlaps it, and the marks are those of its earlier uses.
        let record = unsafe {
            let mut record = Record::new(self.owner().cloned(), self.location, address, piece.size);
            *record.marks_mut() = marks;
            record
        };
        (record, Backing::Piece(piece), hit)
    }

    fn whole(&self, request: &AllocRequest<'_>) -> Result<Supplied> {
        let layout = request.layout();
        let uses_pool =
            self.settings.policy == AllocatorPolicy::Asynchronous && layout.align() <= GRANULE;
        let block = self.reserve(layout, || match request.queue() {
            Some(queue) if uses_pool => queue.allocate_from_pool(layout.size()),
            _ => self.upstream.allocate(request),
        })?;
        // SAFETY: the upstream block is kept, unused, until this record's marks have passed or have
        // been added to its own.
        let record = unsafe {
            let mut record = Record::new(
                self.owner().cloned(),
                self.location,
                block.record().address(),
                block.len(),
            );
            record.marks_mut().inherit(&block.marks());
            record
        };
        Ok((record, Backing::Whole(block), false))
    }

    /// Gets a block from `upstream` within the limit, and counts it.
    fn reserve(&self, layout: Layout, upstream: impl FnOnce() -> Result<Block>) -> Result<Block> {
        let (bytes, limit) = (layout.size(), self.settings.max_total_bytes);
        let mut store = self.store.lock();
        if bytes > limit.saturating_sub(store.reserved_bytes.saturating_add(store.ordered_bytes)) {
            return Err(Error::new(
                ErrorKind::OutOfMemory,
                format!("the limit is {}", Si::bytes(limit)),
            ));
        }
        store.ordered_bytes += bytes;
        drop(store);

        let outcome =
            upstream().and_then(|block| match block.fits(&self.device, self.location, layout) {
                true => Ok(block),
                false => Err(Error::new(
                    ErrorKind::InvalidArgument,
                    format!("{:?} answered a request for {layout:?} with {block:?}", self.upstream),
                )),
            });
        let mut store = self.store.lock();
        store.ordered_bytes -= bytes;
        store.reserved_bytes += outcome.as_ref().map_or(0, Block::len);
        store.peak_reserved_bytes = store.peak_reserved_bytes.max(store.reserved_bytes);
        outcome
    }

    /// Tries everything else: all shelves, a trim, an exact fit, and waiting for dropped blocks.
    #[cold]
    fn under_pressure(&self, request: &AllocRequest<'_>, mut refusal: Error) -> Result<Supplied> {
        let size = request.layout().size();
        while self.could_ever_fit(size) {
            self.fronts().iter().for_each(|front| front.flush());
            // Taken before trying, so that work that passes meanwhile leads to another try.
            let busy = self.busy_marks();
            if let Some(supplied) = self.cached(request, Heap::take, |heap| heap.busy_queues()) {
                return Ok(supplied);
            }
            self.trim()?;
            let exact = match self.settings.policy {
                AllocatorPolicy::Caching => self.grown(request, rounded(size)),
                _ => self.whole(request),
            };
            match exact {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => refusal = error,
                outcome => return outcome,
            }
            if let Some(supplied) =
                self.cached(request, Heap::take_elsewhere, |heap| heap.busy_queues())
            {
                return Ok(supplied);
            }
            if !wait_for_any(busy) {
                break;
            }
        }
        let stats = self.stats();
        Err(refusal.context(format!(
            "the {} allocator of {} has no {} of {} memory, with {} live in {} blocks and {} reserved",
            self.settings.policy,
            self.device,
            Si::bytes(size),
            self.location,
            Si::bytes(stats.requested_bytes),
            stats.live_blocks,
            Si::bytes(stats.reserved_bytes),
        )))
    }

    /// Whether `size` would fit beside the live blocks. If not, there is no point in waiting.
    fn could_ever_fit(&self, size: usize) -> bool {
        let mut most = self.settings.max_total_bytes;
        if self.reuses_in_order() {
            most = most.min(self.device.properties().memory_bytes);
        }
        // 64 TiB bounds host memory, for which the device reports no size.
        size <= most.min(1 << 46).saturating_sub(self.stats().requested_bytes)
    }

    fn busy_marks(&self) -> Vec<Marks> {
        let store = self.store.lock();
        let mut busy = store.heap.next_to_pass(&store.heap.busy_queues());
        busy.extend(store.retiring.values().map(|(_, marks)| marks.clone()));
        busy
    }
}

/// Blocks until the first of `busy` has passed. Says no if there is none that can.
fn wait_for_any(mut busy: Vec<Marks>) -> bool {
    let (sender, passed) = mpsc::channel();
    for marks in busy.iter().cloned() {
        let sender = sender.clone();
        marks.when_passed(move || _ = sender.send(()));
    }
    loop {
        busy.retain(Marks::can_be_waited_for);
        if busy.is_empty() {
            return false;
        } else if passed.recv_timeout(DEADLOCK_CHECK_INTERVAL).is_ok() {
            return true;
        }
    }
}

//! One queue's end of an allocator: its live blocks, its counters and its shelf of small blocks.
//!
//! A hit takes only the front's own lock and touches nothing that another queue does, so it costs
//! the same however many threads allocate and however many blocks are live or busy.
//!
//! # The race: a block that is reused too soon
//!
//! A dropped block is *clean* once all its marks have passed, and *pending* until then.
//!
//! 1. Queue P allocates a block. Queue Q is given a kernel that reads it.
//! 2. The user drops the block before that kernel has run.
//! 3. P allocates again, gets the same bytes, and fills them. Q's kernel reads the new contents.
//!
//! So a block comes back with its marks. It goes on P's shelf only if it is clean, or pending on P
//! alone, whose later work comes after anyway. Here it is pending on Q, so it goes to the heap, which
//! offers it only to Q until it is clean. The next owner inherits the marks, so a queue that it
//! passes the block to waits for that kernel too.

use std::sync::Arc;

use puna_core::internal::{Mutex, Record, Recycler};
use puna_core::{AllocRequest, Block, Buffer, HostBuffer, MemoryLocation, QueueId, Result};
use slab::Slab;

use crate::cache::{Shelf, Shelved, rounded};
use crate::supply::{Backing, Supply};
use crate::{AllocatorStats, LiveBlock};

// Each front is written by its own thread, so it keeps its cache lines to itself.
#[repr(align(128))]
pub(crate) struct Front {
    supply: Arc<Supply>,
    /// Its place among the supply's fronts.
    key: usize,
    queue: Option<QueueId>,
    state: Mutex<FrontState>,
}

#[derive(Default)]
struct FrontState {
    /// By the tag in each block's record. A shelved block keeps its entry, so a hit only updates it.
    entries: Slab<BlockEntry>,
    live_blocks: usize,
    shelf: Shelf,
    requested_bytes: usize,
    /// What the supply counts as requested here. It may exceed `requested_bytes` by up to what is on
    /// the shelf, so that a hit need not write to the supply.
    reported_bytes: usize,
    hits: u64,
    misses: u64,
}

struct BlockEntry {
    block: LiveBlock,
    is_live: bool,
    backing: Backing,
}

impl Front {
    pub(crate) fn new(supply: &Arc<Supply>, queue: Option<QueueId>) -> Arc<Self> {
        let state = Mutex::new(FrontState {
            shelf: Shelf::new(supply.shelf_bytes()),
            ..FrontState::default()
        });
        Arc::new_cyclic(|front| Self {
            supply: supply.clone(),
            key: supply.enrol(front.clone()),
            queue,
            state,
        })
    }

    pub(crate) fn supply(&self) -> &Supply {
        &self.supply
    }

    #[inline]
    pub(crate) fn allocate(self: &Arc<Self>, request: &AllocRequest<'_>) -> Result<Block> {
        let (supply, layout) = (&*self.supply, request.layout());
        if layout.size() == 0 {
            return Ok(Block::empty(supply.owner(), supply.location));
        }
        let queue = request.queue().map(puna_core::Queue::id);
        let block = LiveBlock { bytes: layout.size(), queue, call_site: request.call_site() };
        let mut state = self.state.lock();
        let (mut record, hit) = match state.shelf.take(rounded(layout.size()), layout.align()) {
            Some(Shelved { record, .. }) => {
                let entry = &mut state.entries[record.tag];
                (entry.block, entry.is_live) = (block, true);
                (record, true)
            }
            None => {
                drop(state);
                let (mut record, backing, hit) =
                    supply.provide(self, request).map_err(|error| error.at(request.call_site()))?;
                state = self.state.lock();
                record.tag = state.entries.insert(BlockEntry { block, is_live: true, backing });
                (record, hit)
            }
        };
        // SAFETY: the backing starts at this address and is at least this long.
        unsafe { record.resize(layout.size()) };
        *(if hit { &mut state.hits } else { &mut state.misses }) += 1;
        state.live_blocks += 1;
        state.requested_bytes += layout.size();
        self.report(&mut state);
        drop(state);

        supply.trace("allocate", layout.size(), queue, Some(hit));
        // SAFETY: the backing is this block's alone until `recycle`, and the record has its marks.
        let block = unsafe { Block::recycled_by(record, self.clone()) };
        match supply.settings.fill_pattern {
            Some(byte) => self.filled(block, byte, request),
            None => Ok(block),
        }
    }

    /// Host memory is filled at once, since a queued fill could land on top of the user's writes.
    #[cold]
    fn filled(&self, block: Block, byte: u8, request: &AllocRequest<'_>) -> Result<Block> {
        let bytes = block.len();
        if self.supply.location != MemoryLocation::Device {
            let mut buffer = HostBuffer::<u8>::from_block(block, bytes)?;
            buffer.overwrite()?.fill(byte);
            return Ok(buffer.into_block());
        }
        let mut buffer = Buffer::<u8>::from_block(block, bytes)?;
        match request.queue() {
            Some(queue) => queue.memset(&mut buffer, byte)?,
            None => self.supply.device.queue()?.memset(&mut buffer, byte)?,
        }
        let mut block = buffer.into_block();
        block.forget_failures();
        Ok(block)
    }

    #[inline]
    fn report(&self, state: &mut FrontState) {
        let least = state.requested_bytes;
        let due = state.reported_bytes.clamp(least, least + state.shelf.bytes());
        if due != state.reported_bytes {
            self.supply.report_requested(std::mem::replace(&mut state.reported_bytes, due), due);
        }
    }

    /// Hands the shelved blocks back, so that they can merge with their neighbours.
    pub(crate) fn flush(&self) {
        let mut state = self.state.lock();
        let shelved = state.shelf.clear();
        shelved.iter().for_each(|block| drop(state.entries.remove(block.record.tag)));
        self.report(&mut state);
        drop(state);
        for Shelved { record, piece } in shelved {
            self.supply.take_back(record, Backing::Piece(piece), self.queue);
        }
    }

    /// Nothing more will be allocated here.
    pub(crate) fn close(&self) {
        self.state.lock().shelf.close();
        self.flush();
    }

    pub(crate) fn live_blocks(&self) -> Vec<LiveBlock> {
        self.state
            .lock()
            .entries
            .iter()
            .filter_map(|(_, entry)| entry.is_live.then_some(entry.block))
            .collect()
    }

    pub(crate) fn add_figures_to(&self, stats: &mut AllocatorStats) {
        let state = self.state.lock();
        stats.live_blocks += state.live_blocks;
        stats.requested_bytes += state.requested_bytes;
        stats.cached_bytes += state.shelf.bytes();
        stats.hits += state.hits;
        stats.misses += state.misses;
    }
}

impl Recycler for Front {
    fn recycle(self: Arc<Self>, mut record: Box<Record>) {
        // SAFETY: the marks keep all the order that they impose.
        let marks = unsafe { record.marks_mut() };
        marks.disown();
        let is_reusable = marks.prune()
            || self.supply.reuses_in_order()
                && self.queue.is_some_and(|queue| marks.pending_only_on(queue));

        let mut state = self.state.lock();
        let FrontState { entries, shelf, .. } = &mut *state;
        let entry = &mut entries[record.tag];
        let (bytes, queue) = (entry.block.bytes, entry.block.queue);
        entry.is_live = false;
        let refused = match entry.backing {
            Backing::Piece(piece) if is_reusable => {
                shelf.put(rounded(bytes), Shelved { record, piece }).map(|refused| refused.record)
            }
            _ => Some(record),
        };
        let refused = refused.map(|record| (entries.remove(record.tag).backing, record));
        state.live_blocks -= 1;
        state.requested_bytes -= bytes;
        self.report(&mut state);
        drop(state);

        if let Some((backing, record)) = refused {
            self.supply.take_back(record, backing, queue);
        }
        self.supply.trace("free", bytes, queue, None);
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        let FrontState { hits, misses, .. } = *self.state.get_mut();
        self.supply.dismiss(self.key, hits, misses);
    }
}

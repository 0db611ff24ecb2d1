//! What all fronts of one allocator share: the memory held from upstream, and the limits on it.
//!
//! Upstream is called, and its blocks are dropped, only while no lock is held.

mod obtain;
mod release;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use puna_core::internal::{Marks, Mutex};
use puna_core::{Allocator, Block, Device, MemoryLocation, QueueId};
use slab::Slab;

use crate::AllocatorStats;
use crate::cache::{Heap, HeapPiece, LARGEST_SMALL_BLOCK};
use crate::front::Front;
use crate::options::Settings;

/// The most that one queue keeps for itself.
const SHELF_BYTES: usize = 4 * LARGEST_SMALL_BLOCK;

/// The memory behind a live block.
pub(crate) enum Backing {
    /// Part of a cached segment.
    Piece(HeapPiece),
    /// An upstream block of its own.
    Whole(Block),
}

pub(crate) struct Supply {
    pub(crate) device: Device,
    pub(crate) location: MemoryLocation,
    pub(crate) settings: Settings,
    upstream: Arc<dyn Allocator>,
    store: Mutex<Store>,
    roster: Mutex<Roster>,
    requested_bytes: AtomicUsize,
    peak_requested_bytes: AtomicUsize,
}

struct Store {
    heap: Heap,
    /// Dropped blocks of the policies that do not cache, which wait here for their work to pass.
    retiring: std::collections::BTreeMap<u64, (Block, Marks)>,
    retiring_bytes: usize,
    retired_count: u64,
    reserved_bytes: usize,
    /// Requested from upstream and not answered yet, which the limit has to allow for.
    ordered_bytes: usize,
    peak_reserved_bytes: usize,
}

impl Store {
    fn cached_bytes(&self) -> usize {
        self.heap.free_bytes() + self.retiring_bytes
    }
}

#[derive(Default)]
struct Roster {
    fronts: Slab<Weak<Front>>,
    /// The counts of the fronts that have gone.
    hits: u64,
    misses: u64,
}

impl Supply {
    pub(crate) fn new(upstream: Arc<dyn Allocator>, settings: Settings) -> Arc<Self> {
        let (device, location) = (upstream.device().clone(), upstream.location());
        // Two queues may change two blocks of one segment at once, which not every device allows.
        let splits =
            device.capabilities().allows_concurrent_changes || location != MemoryLocation::Device;
        let store = Store {
            heap: Heap::new(splits, location == MemoryLocation::Device),
            retiring: Default::default(),
            retiring_bytes: 0,
            retired_count: 0,
            reserved_bytes: 0,
            ordered_bytes: 0,
            peak_reserved_bytes: 0,
        };
        Arc::new(Self {
            device,
            location,
            settings,
            upstream,
            store: Mutex::new(store),
            roster: Mutex::default(),
            requested_bytes: AtomicUsize::new(0),
            peak_requested_bytes: AtomicUsize::new(0),
        })
    }

    /// The device that blocks belong to.
    pub(crate) fn owner(&self) -> Option<&Device> {
        (self.location != MemoryLocation::Heap).then_some(&self.device)
    }

    /// Whether a queue can take memory that its own earlier work still uses. Not so for host memory,
    /// which the user may touch at once, and would then have to wait for.
    #[inline]
    pub(crate) fn reuses_in_order(&self) -> bool {
        self.location == MemoryLocation::Device
    }

    /// The capacity of a front's shelf. Shelves do not count towards the limit on cached bytes, so under a
    /// low limit there are none.
    pub(crate) fn shelf_bytes(&self) -> usize {
        if self.settings.max_cached_bytes >= 8 * SHELF_BYTES { SHELF_BYTES } else { 0 }
    }

    pub(crate) fn enrol(&self, front: Weak<Front>) -> usize {
        self.roster.lock().fronts.insert(front)
    }

    pub(crate) fn dismiss(&self, key: usize, hits: u64, misses: u64) {
        let mut roster = self.roster.lock();
        roster.fronts.remove(key);
        roster.hits += hits;
        roster.misses += misses;
    }

    pub(crate) fn fronts(&self) -> Vec<Arc<Front>> {
        self.roster.lock().fronts.iter().filter_map(|(_, front)| front.upgrade()).collect()
    }

    /// Replaces one front's share of the requested bytes.
    pub(crate) fn report_requested(&self, old: usize, new: usize) {
        let change = new.wrapping_sub(old);
        let total = self.requested_bytes.fetch_add(change, Ordering::Relaxed).wrapping_add(change);
        if total > self.peak_requested_bytes.load(Ordering::Relaxed) {
            self.peak_requested_bytes.fetch_max(total, Ordering::Relaxed);
        }
    }

    pub(crate) fn stats(&self) -> AllocatorStats {
        let fronts = self.fronts();
        let mut stats = AllocatorStats::default();
        fronts.iter().for_each(|front| front.add_figures_to(&mut stats));
        let (roster, store) = (self.roster.lock(), self.store.lock());
        stats.hits += roster.hits;
        stats.misses += roster.misses;
        stats.cached_bytes += store.cached_bytes();
        stats.reserved_bytes = store.reserved_bytes;
        stats.peak_reserved_bytes = store.peak_reserved_bytes;
        stats.peak_requested_bytes = self.peak_requested_bytes.load(Ordering::Relaxed);
        stats
    }

    #[inline]
    pub(crate) fn trace(
        &self,
        action: &'static str,
        bytes: usize,
        queue: Option<QueueId>,
        hit: Option<bool>,
    ) {
        if tracing::enabled!(target: "puna::alloc", tracing::Level::DEBUG) {
            self.trace_now(action, bytes, queue, hit);
        }
    }

    #[cold]
    fn trace_now(
        &self,
        action: &'static str,
        bytes: usize,
        queue: Option<QueueId>,
        hit: Option<bool>,
    ) {
        let reserved_bytes = self.store.lock().reserved_bytes;
        let requested_bytes = self.requested_bytes.load(Ordering::Relaxed);
        tracing::debug!(
            target: "puna::alloc",
            name = action,
            device = %self.device,
            location = %self.location,
            bytes,
            queue = queue.map(QueueId::get),
            hit,
        );
        // A counter of the Trace Event Format, whose other fields must all be numbers.
        tracing::debug!(
            target: "puna::alloc",
            name = format_args!("{} memory of {}", self.location, self.device),
            ph = "C",
            requested_bytes,
            reserved_bytes,
        );
    }
}

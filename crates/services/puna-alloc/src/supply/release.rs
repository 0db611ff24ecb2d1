//! Taking dropped blocks back, and returning memory upstream.

use std::sync::Arc;

use puna_core::hal;
use puna_core::internal::{self, Marks, MutexGuard, Record};
use puna_core::{Block, QueueId, Result};

use super::{Backing, Store, Supply};
use crate::AllocatorPolicy;

impl Supply {
    /// Takes a block that was allocated on `queue` and is not going on a shelf.
    #[expect(clippy::boxed_local, reason = "records travel boxed, and this is where one ends")]
    pub(crate) fn take_back(
        self: &Arc<Self>,
        mut record: Box<Record>,
        backing: Backing,
        queue: Option<QueueId>,
    ) {
        // SAFETY: the record is not used again; its marks go on with its memory.
        let marks = std::mem::take(unsafe { record.marks_mut() });
        match backing {
            Backing::Piece(piece) => {
                let mut store = self.store.lock();
                let is_over_limit =
                    store.heap.free_bytes() + piece.size > self.settings.max_cached_bytes;
                let to_watch = is_over_limit.then(|| marks.clone());
                store.heap.give_back(piece, marks);
                drop(store);
                if let Some(marks) = to_watch {
                    let supply = Arc::downgrade(self);
                    marks.when_passed(move || {
                        if let Some(supply) = supply.upgrade() {
                            supply.shrink_cache_to(supply.settings.max_cached_bytes);
                        }
                    });
                }
            }
            Backing::Whole(block) => self.retire(block, marks, queue),
        }
    }

    fn retire(self: &Arc<Self>, mut block: Block, mut marks: Marks, queue: Option<QueueId>) {
        block.inherit(&marks);
        // The driver's pool takes a block back in stream order, so it need not be kept until its work has
        // ended, unless it has to count against a limit until then.
        let pool_takes_it = self.settings.policy == AllocatorPolicy::Asynchronous
            && self.settings.max_total_bytes == usize::MAX
            && queue.is_some_and(|queue| marks.pending_only_on(queue));
        if pool_takes_it || marks.prune() {
            return release(self.store.lock(), vec![block]);
        }
        let mut store = self.store.lock();
        store.retired_count += 1;
        store.retiring_bytes += block.len();
        let key = store.retired_count;
        store.retiring.insert(key, (block, marks.clone()));
        drop(store);

        let supply = Arc::downgrade(self);
        marks.when_passed(move || {
            let Some(supply) = supply.upgrade() else { return };
            let mut store = supply.store.lock();
            let retired = store.retiring.remove(&key).map(|(block, _)| block);
            store.retiring_bytes -= retired.as_ref().map_or(0, Block::len);
            release(store, retired.into_iter().collect());
        });
    }

    fn shrink_cache_to(&self, bytes: usize) {
        let mut store = self.store.lock();
        let heap = &mut store.heap;
        heap.sweep();
        let next = || if heap.free_bytes() > bytes { heap.remove_unused_segment() } else { None };
        let unused = std::iter::from_fn(next).collect();
        release(store, unused);
    }

    pub(crate) fn trim(&self) -> Result<()> {
        self.fronts().iter().for_each(|front| front.flush());
        self.shrink_cache_to(0);

        let mut store = self.store.lock();
        let passed = store.retiring.extract_if(.., |_, (_, marks)| marks.prune());
        let passed: Vec<Block> = passed.map(|(_, (block, _))| block).collect();
        store.retiring_bytes -= passed.iter().map(Block::len).sum::<usize>();
        let busy = store.heap.next_to_pass(&store.heap.busy_queues());
        release(store, passed);
        busy.iter().for_each(Marks::watch);

        internal::run_deferred();
        if self.settings.policy == AllocatorPolicy::Asynchronous {
            let _call = hal::driver_call();
            self.device.driver()?.trim_pool()?;
        }
        Ok(())
    }
}

/// Stops counting `blocks`, and then, without the lock, lets them go upstream.
fn release(mut store: MutexGuard<'_, Store>, blocks: Vec<Block>) {
    store.reserved_bytes -= blocks.iter().map(Block::len).sum::<usize>();
    drop(store);
    drop(blocks);
}

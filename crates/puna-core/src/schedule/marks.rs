//! What an allocation remembers of the work that uses it.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Timeline;
use crate::QueueId;
use crate::internal::Access;

/// One operation of one timeline, and with it all before it.
#[derive(Clone)]
pub(crate) struct Mark {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) number: u64,
}

/// Work on another timeline that something has to come after.
#[derive(Clone)]
pub(crate) struct Dependency {
    pub(crate) after: Mark,
    /// The last operation there whose results are used, and whose failure therefore spreads. Zero
    /// if only the order matters.
    pub(crate) uses: u64,
}

pub(crate) type Dependencies = SmallVec<[Dependency; 1]>;

impl From<Mark> for Dependency {
    fn from(after: Mark) -> Self {
        Self { uses: after.number, after }
    }
}

/// One timeline's latest uses of an allocation, with zero for none.
#[derive(Clone)]
struct Uses {
    timeline: Arc<Timeline>,
    write: u64,
    atomic: u64,
    read: u64,
    /// A use by the memory's previous owner. It conflicts with everything and spreads no failure.
    past: u64,
}

impl Uses {
    fn none(timeline: Arc<Timeline>) -> Self {
        Self { timeline, write: 0, atomic: 0, read: 0, past: 0 }
    }

    #[inline]
    fn last(&self) -> u64 {
        self.last_change().max(self.read).max(self.past)
    }

    #[inline]
    fn last_change(&self) -> u64 {
        self.write.max(self.atomic)
    }

    /// Whether these uses are over and have left no failure behind.
    fn is_spent(&self) -> bool {
        self.timeline.has_passed(self.last()) && !self.timeline.has_failed(self.last_change())
    }

    /// Adds what `access` has to wait for. Atomics commute only if they come from one device.
    fn constrain(&self, access: Access, same_device: bool, dependencies: &mut Dependencies) {
        let (after, uses) = match access {
            Access::Read => (self.last_change().max(self.past), self.last_change()),
            Access::Atomic if same_device => (self.write.max(self.read).max(self.past), self.write),
            Access::Atomic | Access::Write => (self.last(), self.last_change()),
            Access::Overwrite => (self.last(), 0),
        };
        if self.timeline.has_passed(after) && !self.timeline.has_failed(uses) {
            return;
        }
        let same = |known: &&mut Dependency| Arc::ptr_eq(&known.after.timeline, &self.timeline);
        if let Some(known) = dependencies.iter_mut().find(same) {
            known.after.number = known.after.number.max(after);
            known.uses = known.uses.max(uses);
        } else {
            let after = Mark { timeline: self.timeline.clone(), number: after };
            dependencies.push(Dependency { after, uses });
        }
    }
}

/// The queued work that uses an allocation.
#[derive(Clone, Default)]
pub struct Marks {
    uses: SmallVec<[Uses; 1]>,
    /// Several queues have used the allocation, so another is likely to wait for the next use.
    is_shared: bool,
}

impl Marks {
    /// Records a use by operation `number`, adds what it has to wait for, and says whether queues
    /// share the allocation.
    #[inline]
    pub(super) fn record(
        &mut self,
        timeline: &Arc<Timeline>,
        number: u64,
        access: Access,
        dependencies: &mut Dependencies,
    ) -> bool {
        if !matches!(&*self.uses, [only] if Arc::ptr_eq(&only.timeline, timeline)) {
            self.bring_to_front(timeline, access, dependencies);
        }
        let own = &mut self.uses[0];
        match access {
            Access::Read => own.read = number,
            Access::Atomic => own.atomic = number,
            Access::Write | Access::Overwrite => own.write = number,
        }
        self.is_shared
    }

    /// Settles with the other timelines, and puts the uses of `timeline` first.
    fn bring_to_front(
        &mut self,
        timeline: &Arc<Timeline>,
        access: Access,
        dependencies: &mut Dependencies,
    ) {
        let is_own = |uses: &Uses| Arc::ptr_eq(&uses.timeline, timeline);
        self.uses.retain(|uses| {
            if is_own(uses) {
                return true;
            }
            self.is_shared = true;
            uses.constrain(access, uses.timeline.device() == timeline.device(), dependencies);
            // A write comes after all other uses, so its mark stands for theirs.
            !access.is_exclusive() && !uses.is_spent()
        });
        let own = self.uses.iter().position(is_own).unwrap_or_else(|| {
            self.uses.push(Uses::none(timeline.clone()));
            self.uses.len() - 1
        });
        self.uses.swap(0, own);
    }

    /// What the host has to wait for before `access`.
    pub(crate) fn blocking(&self, access: Access) -> Dependencies {
        let mut dependencies = Dependencies::new();
        self.uses.iter().for_each(|uses| uses.constrain(access, false, &mut dependencies));
        dependencies
    }

    /// Keeps the order that the marks impose and drops their failures, for a new owner.
    #[inline]
    pub fn disown(&mut self) {
        for uses in &mut self.uses {
            (uses.past, uses.write, uses.atomic, uses.read) = (uses.last(), 0, 0, 0);
        }
        self.is_shared = false;
    }

    /// Forgets the uses that are over, failed or not, and says whether none remain.
    #[inline]
    pub fn prune(&mut self) -> bool {
        if !self.uses.is_empty() {
            self.uses.retain(|uses| !uses.timeline.has_passed(uses.last()));
        }
        self.uses.is_empty()
    }

    /// Whether no other queue has work outstanding.
    #[inline]
    pub fn pending_only_on(&self, queue: QueueId) -> bool {
        self.uses
            .iter()
            .all(|uses| uses.timeline.id() == queue || uses.timeline.has_passed(uses.last()))
    }

    /// Each queue that had work outstanding at the last `prune`, with the number of its last use.
    pub fn queues(&self) -> impl Iterator<Item = (QueueId, u64)> {
        self.uses.iter().map(|uses| (uses.timeline.id(), uses.last()))
    }

    /// Takes on the order that `other` imposes, without its failures.
    pub fn inherit(&mut self, other: &Self) {
        for theirs in &other.uses {
            let same = |uses: &Uses| Arc::ptr_eq(&uses.timeline, &theirs.timeline);
            let index = self.uses.iter().position(same).unwrap_or_else(|| {
                self.uses.push(Uses::none(theirs.timeline.clone()));
                self.uses.len() - 1
            });
            self.uses[index].past = self.uses[index].past.max(theirs.last());
        }
    }

    /// Makes sure that the marks are seen to pass without anybody waiting. This may call a driver.
    pub fn watch(&self) {
        self.uses.iter().for_each(|uses| uses.timeline.watch(uses.last()));
    }

    /// Whether the uses can end while this thread waits: none is known to wait for its own task.
    /// That can come to light later, so a waiter asks again after each `DEADLOCK_CHECK_INTERVAL`.
    pub fn can_be_waited_for(&self) -> bool {
        self.uses.iter().all(|uses| uses.timeline.check_can_wait(uses.last()).is_ok())
    }

    /// Calls `call` once all uses are over, which may be at once. It must not block, and the caller
    /// must hold no lock.
    pub fn when_passed(mut self, call: impl FnOnce() + Send + 'static) {
        self.prune();
        match self.uses.pop() {
            Some(uses) => uses.timeline.when_passed(uses.last(), || self.when_passed(call)),
            None => call(),
        }
    }
}

impl fmt::Debug for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.queues()).finish()
    }
}

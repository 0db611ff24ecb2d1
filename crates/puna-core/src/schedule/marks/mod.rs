//! What an allocation remembers of the work that uses it.
//!
//! It has a list of [`Uses`] for the whole, and one for each *zone*: a box that an operation has named. A use is
//! listed under its own box, and comes after the conflicting uses of every box that intersects it. All the lists are
//! under the allocation's one lock. An allocation that is only used whole has no zones.
//!
//! # The race: a write that hides a read
//!
//! A write waits for every other use that it meets, so it could stand for them all from then on. Suppose that it did:
//!
//! 1. Queue P is given a kernel that reads the whole buffer.
//! 2. Q writes the left half. It waits for P, and replaces P's mark with its own.
//! 3. R writes the right half. It finds only Q's mark, which is for another box, and runs under P's kernel.
//!
//! So a write replaces only the uses of its own box, or all of them if that is the whole. The others stay until they
//! are over, and a write that has failed stays until the whole is written.
//!
//! # Too many zones
//!
//! When the zones run out, those whose uses are over make room. If there are none, a zone grows to hold the new box
//! too. It is only ever wrong for a box to be too small, so this costs overlap and nothing else.

mod sharing;
mod uses;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Timeline;
use crate::QueueId;
use crate::internal::Access;
use crate::memory::ByteBox;
use sharing::Handovers;
use uses::{TimelineUses, Uses};

/// The most zones of one allocation: room for a few dozen columns, or for the faces, edges and interior of a grid.
pub(super) const MOST_ZONES: usize = 64;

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

/// What one operation does to a box.
#[derive(Clone, Copy)]
pub(super) struct Use<'t> {
    pub(super) timeline: &'t Arc<Timeline>,
    pub(super) number: u64,
    pub(super) access: Access,
}

#[derive(Clone)]
struct Zone {
    bytes: ByteBox,
    uses: Uses,
}

/// The queued work that uses an allocation.
#[derive(Clone, Default)]
pub struct Marks {
    whole: Uses,
    zones: Vec<Zone>,
    sharing: Handovers,
}

impl Marks {
    /// Records a use of `bytes`, or else of the whole, and adds what it has to wait for.
    #[inline]
    pub(super) fn record(
        &mut self,
        new: Use<'_>,
        bytes: Option<&ByteBox>,
        dependencies: &mut Dependencies,
    ) {
        let changes_hands = match bytes {
            None if self.zones.is_empty() => self.whole.record(new, dependencies),
            None => self.record_over_zones(new, dependencies),
            Some(bytes) => self.record_in_zone(new, bytes, dependencies),
        };
        self.sharing.note(new.access, changes_hands);
    }

    /// Whether another queue, or the host if it can, is likely to wait for the last use that was recorded.
    #[inline]
    pub(super) fn is_likely_awaited(&self, is_host_visible: bool) -> bool {
        self.sharing.is_likely_awaited(is_host_visible)
    }

    fn record_over_zones(&mut self, new: Use<'_>, dependencies: &mut Dependencies) -> bool {
        let mut changes_hands = self.whole.record(new, dependencies);
        self.zones.retain_mut(|zone| {
            changes_hands |= zone.uses.constrain(new, dependencies);
            !new.access.is_exclusive() && !zone.uses.are_spent()
        });
        changes_hands
    }

    fn record_in_zone(
        &mut self,
        new: Use<'_>,
        bytes: &ByteBox,
        dependencies: &mut Dependencies,
    ) -> bool {
        let own = self.zones.iter().position(|zone| zone.bytes == *bytes);
        let own = own.unwrap_or_else(|| self.make_room(bytes, new.timeline));
        let mut changes_hands = self.whole.constrain(new, dependencies);
        for (index, zone) in self.zones.iter_mut().enumerate() {
            if index == own {
                changes_hands |= zone.uses.record(new, dependencies);
            } else if zone.uses.has_others(new.timeline) && zone.bytes.intersects(bytes) {
                changes_hands |= zone.uses.constrain(new, dependencies);
            }
        }
        changes_hands
    }

    /// The position of a zone that holds `bytes`, which is a new one if there is room.
    fn make_room(&mut self, bytes: &ByteBox, timeline: &Arc<Timeline>) -> usize {
        if self.zones.len() == MOST_ZONES {
            self.zones.retain(|zone| !zone.uses.are_spent());
        }
        if self.zones.len() < MOST_ZONES {
            self.zones.push(Zone { bytes: *bytes, uses: Uses::default() });
            return self.zones.len() - 1;
        }
        // A zone that only this queue uses adds nothing for it to wait for.
        let harm = |&index: &usize| {
            let zone = &self.zones[index];
            let growth = zone.bytes.hull(bytes).span().len() - zone.bytes.len();
            (zone.uses.has_others(timeline), growth)
        };
        let index = (0..MOST_ZONES).min_by_key(harm).unwrap_or(0);
        self.zones[index].bytes = self.zones[index].bytes.hull(bytes);
        index
    }

    /// The uses of every box. A timeline may appear several times.
    #[inline]
    fn all(&self) -> impl Iterator<Item = &TimelineUses> {
        self.whole.iter().chain(self.zones.iter().flat_map(|zone| zone.uses.iter()))
    }

    /// Gives the whole the order that the zones impose, and drops their failures.
    #[inline]
    fn forget_zones(&mut self) {
        if !self.zones.is_empty() {
            let zones = std::mem::take(&mut self.zones);
            self.whole.inherit(zones.iter().flat_map(|zone| zone.uses.iter()));
        }
    }

    /// What the host has to wait for before `access` to the whole.
    pub(crate) fn blocking(&self, access: Access) -> Dependencies {
        let mut dependencies = Dependencies::new();
        self.all().for_each(|uses| _ = uses.constrain(access, false, &mut dependencies));
        dependencies
    }

    /// The last use by `queue`, if it has made one and no other queue has work outstanding.
    pub(crate) fn last_use_by(&self, queue: QueueId) -> Option<u64> {
        let its_uses = self.queues().filter(|(user, _)| *user == queue);
        its_uses.map(|(_, number)| number).max().filter(|_| self.pending_only_on(queue))
    }

    /// Keeps the order that the marks impose and drops their failures, for a new owner.
    #[inline]
    pub fn disown(&mut self) {
        self.forget_zones();
        self.whole.disown();
        self.sharing = Handovers::default();
    }

    /// Forgets the uses that are over, failed or not, and says whether none remain.
    #[inline]
    pub fn prune(&mut self) -> bool {
        self.forget_zones();
        self.whole.prune()
    }

    /// Whether no other queue has work outstanding.
    #[inline]
    pub fn pending_only_on(&self, queue: QueueId) -> bool {
        self.all().all(|uses| uses.timeline.id() == queue || uses.timeline.has_passed(uses.last()))
    }

    /// Whether the uses on `queue` are over.
    pub fn has_passed_on(&self, queue: QueueId) -> bool {
        let mut its_uses = self.all().filter(|uses| uses.timeline.id() == queue);
        its_uses.all(|uses| uses.timeline.has_passed(uses.last()))
    }

    /// Each queue that had work outstanding at the last `prune`, with the number of its last use.
    pub fn queues(&self) -> impl Iterator<Item = (QueueId, u64)> {
        self.all().map(|uses| (uses.timeline.id(), uses.last()))
    }

    /// Takes on the order that `other` imposes, without its failures.
    pub fn inherit(&mut self, other: &Self) {
        self.whole.inherit(other.all());
    }

    /// Makes sure that the marks are seen to pass without anybody waiting. This may call a driver.
    pub fn watch(&self) {
        self.all().for_each(|uses| uses.timeline.watch(uses.last()));
    }

    /// Whether the uses can end while this thread waits: none is known to wait for its own task.
    /// That can come to light later, so a waiter asks again after each `DEADLOCK_CHECK_INTERVAL`.
    pub fn can_be_waited_for(&self) -> bool {
        self.all().all(|uses| uses.timeline.check_can_wait(uses.last()).is_ok())
    }

    /// Calls `call` once all uses are over, which may be at once. It must not block, and the caller
    /// must hold no lock.
    pub fn when_passed(mut self, call: impl FnOnce() + Send + 'static) {
        self.forget_zones();
        self.whole.when_passed(call);
    }
}

impl fmt::Debug for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.queues()).finish()
    }
}

#[cfg(test)]
mod tests;

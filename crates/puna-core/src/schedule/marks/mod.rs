//! What an allocation remembers of the work that uses it.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Timeline;
use crate::internal::Access;
use crate::{Device, QueueId};

/// The longest list that is searched for a timeline. In a longer one, a timeline may appear twice.
const FEW: usize = 8;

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
struct TimelineUses {
    timeline: Arc<Timeline>,
    write: u64,
    atomic: u64,
    read: u64,
    /// A use by the memory's previous owner. It conflicts with everything and spreads no failure.
    past: u64,
}

impl TimelineUses {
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

    fn absorb(&mut self, other: &Self) {
        self.write = self.write.max(other.write);
        self.atomic = self.atomic.max(other.atomic);
        self.read = self.read.max(other.read);
        self.past = self.past.max(other.past);
    }

    /// Adds what `access` has to wait for, and says whether there was anything. If not, there never
    /// will be. Atomics commute only if they come from one device.
    fn constrain(
        &self,
        access: Access,
        same_device: bool,
        dependencies: &mut Dependencies,
    ) -> bool {
        #[cfg(test)]
        tests::count_step();
        let (after, uses) = match access {
            Access::Read => (self.last_change().max(self.past), self.last_change()),
            Access::Atomic if same_device => (self.write.max(self.read).max(self.past), self.write),
            Access::Atomic | Access::Write => (self.last(), self.last_change()),
            Access::Overwrite => (self.last(), 0),
        };
        if self.timeline.has_passed(after) && !self.timeline.has_failed(uses) {
            return false;
        }
        let same = |known: &&mut Dependency| Arc::ptr_eq(&known.after.timeline, &self.timeline);
        if let Some(known) = dependencies.iter_mut().take(FEW).find(same) {
            known.after.number = known.after.number.max(after);
            known.uses = known.uses.max(uses);
        } else {
            let after = Mark { timeline: self.timeline.clone(), number: after };
            dependencies.push(Dependency { after, uses });
        }
        true
    }
}

/// The leading uses of an allocation that one kind of access need not look at.
///
/// Any number of queues may be waiting to read one table, and the next reader conflicts with none of
/// them. It skips them all, at the price that a timeline among them may be listed again further on.
#[derive(Clone)]
struct Crowd {
    len: usize,
    access: Access,
    /// Where the access comes from, if that matters.
    device: Option<Device>,
    /// How many more operations may skip the crowd. The next looks at it all, to drop what has passed
    /// and merge what is repeated. This starts as the crowd's length, which spreads that cost evenly.
    skips_left: usize,
}

/// The queued work that uses an allocation.
#[derive(Clone, Default)]
pub struct Marks {
    uses: SmallVec<[TimelineUses; 1]>,
    /// Without one, each timeline is listed once.
    crowd: Option<Box<Crowd>>,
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
        let own = match &mut *self.uses {
            [only] if Arc::ptr_eq(&only.timeline, timeline) => only,
            _ => self.meet_others(timeline, access, dependencies),
        };
        match access {
            Access::Read => own.read = number,
            Access::Atomic => own.atomic = number,
            Access::Write | Access::Overwrite => own.write = number,
        }
        self.is_shared
    }

    /// Adds what `access` has to wait for on other timelines, and returns the uses of `timeline`.
    fn meet_others(
        &mut self,
        timeline: &Arc<Timeline>,
        access: Access,
        dependencies: &mut Dependencies,
    ) -> &mut TimelineUses {
        let device = (access == Access::Atomic).then(|| timeline.device().clone());
        let is_skippable = |crowd: &mut Box<Crowd>| {
            crowd.access == access && crowd.device == device && crowd.skips_left > 0
        };
        let crowd = self.crowd.take_if(is_skippable);
        self.disband_crowd();

        // `uses[..harmless]` ask nothing of this access, and `uses[harmless..next]` have been added to
        // its dependencies.
        let mut harmless = crowd.as_ref().map_or(0, |crowd| crowd.len);
        let (mut next, mut own) = (harmless, None);
        while let Some(uses) = self.uses.get(next) {
            if Arc::ptr_eq(&uses.timeline, timeline) {
                own = Some(self.uses.swap_remove(next));
                continue;
            }
            self.is_shared = true;
            let conflicts =
                uses.constrain(access, uses.timeline.device() == timeline.device(), dependencies);
            // A write waits for all other uses, so whoever waits for the write has waited for them.
            if access.is_exclusive() || (!conflicts && uses.is_spent()) {
                self.uses.swap_remove(next);
                continue;
            }
            if !conflicts {
                self.uses.swap(harmless, next);
                harmless += 1;
            }
            next += 1;
        }
        self.crowd = match crowd {
            Some(mut crowd) => {
                (crowd.len, crowd.skips_left) = (harmless, crowd.skips_left - 1);
                Some(crowd)
            }
            None => (harmless > FEW)
                .then(|| Box::new(Crowd { len: harmless, access, device, skips_left: harmless })),
        };
        self.uses.push(own.unwrap_or_else(|| TimelineUses::none(timeline.clone())));
        &mut self.uses[next]
    }

    #[inline]
    fn disband_crowd(&mut self) {
        if self.crowd.take().is_some() {
            self.merge_repeats();
        }
    }

    #[cold]
    fn merge_repeats(&mut self) {
        self.uses.sort_by_key(|uses| uses.timeline.id());
        self.uses.dedup_by(|repeat, kept| {
            let is_repeat = Arc::ptr_eq(&repeat.timeline, &kept.timeline);
            if is_repeat {
                kept.absorb(repeat);
            }
            is_repeat
        });
    }

    /// What the host has to wait for before `access`.
    pub(crate) fn blocking(&self, access: Access) -> Dependencies {
        let mut dependencies = Dependencies::new();
        self.uses.iter().for_each(|uses| _ = uses.constrain(access, false, &mut dependencies));
        dependencies
    }

    /// Keeps the order that the marks impose and drops their failures, for a new owner.
    #[inline]
    pub fn disown(&mut self) {
        self.disband_crowd();
        for uses in &mut self.uses {
            (uses.past, uses.write, uses.atomic, uses.read) = (uses.last(), 0, 0, 0);
        }
        self.is_shared = false;
    }

    /// Forgets the uses that are over, failed or not, and says whether none remain.
    #[inline]
    pub fn prune(&mut self) -> bool {
        if !self.uses.is_empty() {
            self.disband_crowd();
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

    /// Whether the uses on `queue` are over.
    pub fn has_passed_on(&self, queue: QueueId) -> bool {
        let mut its_uses = self.uses.iter().filter(|uses| uses.timeline.id() == queue);
        its_uses.all(|uses| uses.timeline.has_passed(uses.last()))
    }

    /// Each queue that had work outstanding at the last `prune`, with the number of its last use.
    pub fn queues(&self) -> impl Iterator<Item = (QueueId, u64)> {
        self.uses.iter().map(|uses| (uses.timeline.id(), uses.last()))
    }

    /// Takes on the order that `other` imposes, without its failures.
    pub fn inherit(&mut self, other: &Self) {
        self.disband_crowd();
        for theirs in &other.uses {
            let same = |uses: &TimelineUses| Arc::ptr_eq(&uses.timeline, &theirs.timeline);
            let index = self.uses.iter().take(FEW).position(same).unwrap_or_else(|| {
                self.uses.push(TimelineUses::none(theirs.timeline.clone()));
                self.uses.len() - 1
            });
            self.uses[index].past = self.uses[index].past.max(theirs.last());
        }
        if self.uses.len() > FEW {
            self.merge_repeats();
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
        self.crowd = None;
        let mut from_the_end = std::iter::from_fn(|| self.uses.pop());
        match from_the_end.find(|uses| !uses.timeline.has_passed(uses.last())) {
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

#[cfg(test)]
mod tests;

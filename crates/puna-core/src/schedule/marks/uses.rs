//! The latest uses of one box of an allocation, by each queue.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Dependencies, Dependency, Mark, Use};
use crate::Device;
use crate::internal::Access;
use crate::schedule::Timeline;

/// The longest list that is searched for a timeline. In a longer one, a timeline may appear twice.
const FEW: usize = 8;

/// One timeline's latest uses of a box, with zero for none.
#[derive(Clone)]
pub(super) struct TimelineUses {
    pub(super) timeline: Arc<Timeline>,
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
    pub(super) fn last(&self) -> u64 {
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

    /// The last use that `access` comes after, and the last whose results it takes. Atomics commute only if they come
    /// from one device.
    #[inline]
    fn conflicts(&self, access: Access, same_device: bool) -> (u64, u64) {
        match access {
            Access::Read => (self.last_change().max(self.past), self.last_change()),
            Access::Atomic if same_device => (self.write.max(self.read).max(self.past), self.write),
            Access::Atomic | Access::Write => (self.last(), self.last_change()),
            Access::Overwrite => (self.last(), 0),
        }
    }

    /// Adds what `access` has to wait for, and says whether there was anything. If not, there never will be.
    pub(super) fn constrain(
        &self,
        access: Access,
        same_device: bool,
        dependencies: &mut Dependencies,
    ) -> bool {
        #[cfg(test)]
        super::tests::count_step();
        let (after, uses) = self.conflicts(access, same_device);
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

/// The leading uses of a box that one kind of access need not look at.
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

/// The queued work that uses one box.
#[derive(Clone, Default)]
pub(super) struct Uses {
    uses: SmallVec<[TimelineUses; 1]>,
    /// Without one, each timeline is listed once.
    crowd: Option<Box<Crowd>>,
}

impl Uses {
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = &TimelineUses> {
        self.uses.iter()
    }

    /// Whether any timeline but this one is listed.
    #[inline]
    pub(super) fn has_others(&self, timeline: &Arc<Timeline>) -> bool {
        match &*self.uses {
            [] => false,
            [only] => !Arc::ptr_eq(&only.timeline, timeline),
            _ => true,
        }
    }

    /// Whether all are over and have left no failure behind.
    pub(super) fn are_spent(&self) -> bool {
        self.uses.iter().rev().all(TimelineUses::is_spent)
    }

    /// Lists a use of this box, adds what it has to wait for, and says whether the box changes hands: whether it met a
    /// conflicting use of another timeline, over or not.
    #[inline]
    pub(super) fn record(&mut self, new: Use<'_>, dependencies: &mut Dependencies) -> bool {
        // A write waits for all other uses, so whoever waits for the write has waited for them.
        let changes_hands = self.has_others(new.timeline)
            && self.meet_others(new, new.access.is_exclusive(), dependencies);
        let own = match self.uses.last_mut() {
            Some(last) if Arc::ptr_eq(&last.timeline, new.timeline) => last,
            _ => self.push(new.timeline),
        };
        match new.access {
            Access::Read => own.read = new.number,
            Access::Atomic => own.atomic = new.number,
            Access::Write | Access::Overwrite => own.write = new.number,
        }
        changes_hands
    }

    /// Like `record`, for a use that is listed under another box, which intersects this one. It replaces nothing here.
    #[inline]
    pub(super) fn constrain(&mut self, new: Use<'_>, dependencies: &mut Dependencies) -> bool {
        self.has_others(new.timeline) && self.meet_others(new, false, dependencies)
    }

    fn push(&mut self, timeline: &Arc<Timeline>) -> &mut TimelineUses {
        let index = self.uses.len();
        self.uses.push(TimelineUses::none(timeline.clone()));
        &mut self.uses[index]
    }

    /// Adds what `new` has to wait for on other timelines, and forgets those if it `replaces` them. The uses of its own
    /// timeline end up last, unless they are in the crowd. Says whether the box changes hands.
    fn meet_others(
        &mut self,
        new: Use<'_>,
        replaces: bool,
        dependencies: &mut Dependencies,
    ) -> bool {
        let Use { timeline, access, .. } = new;
        let device = (access == Access::Atomic).then(|| timeline.device().clone());
        let is_skippable = |crowd: &mut Box<Crowd>| {
            crowd.access == access && crowd.device == device && crowd.skips_left > 0
        };
        let crowd = self.crowd.take_if(is_skippable);
        self.disband_crowd();

        // `uses[..harmless]` ask nothing of this access, and `uses[harmless..next]` have been added to
        // its dependencies.
        let mut harmless = crowd.as_ref().map_or(0, |crowd| crowd.len);
        let (mut next, mut own, mut changes_hands) = (harmless, None, false);
        while let Some(uses) = self.uses.get(next) {
            if Arc::ptr_eq(&uses.timeline, timeline) {
                own = Some(self.uses.swap_remove(next));
                continue;
            }
            let same_device = uses.timeline.device() == timeline.device();
            changes_hands |= uses.conflicts(access, same_device).0 != 0;
            let conflicts = uses.constrain(access, same_device, dependencies);
            if replaces || (!conflicts && uses.is_spent()) {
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
        self.uses.extend(own);
        changes_hands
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

    /// Keeps the order that these impose, and drops their failures.
    #[inline]
    pub(super) fn disown(&mut self) {
        self.disband_crowd();
        for uses in &mut self.uses {
            (uses.past, uses.write, uses.atomic, uses.read) = (uses.last(), 0, 0, 0);
        }
    }

    /// Forgets those that are over, failed or not, and says whether none remain.
    #[inline]
    pub(super) fn prune(&mut self) -> bool {
        if !self.uses.is_empty() {
            self.disband_crowd();
            self.uses.retain(|uses| !uses.timeline.has_passed(uses.last()));
        }
        self.uses.is_empty()
    }

    /// Takes on the order that `others` impose, without their failures.
    pub(super) fn inherit<'a>(&mut self, others: impl Iterator<Item = &'a TimelineUses>) {
        self.disband_crowd();
        for theirs in others {
            let same = |uses: &TimelineUses| Arc::ptr_eq(&uses.timeline, &theirs.timeline);
            let own = match self.uses.iter().take(FEW).position(same) {
                Some(index) => &mut self.uses[index],
                None => self.push(&theirs.timeline),
            };
            own.past = own.past.max(theirs.last());
        }
        if self.uses.len() > FEW {
            self.merge_repeats();
        }
    }

    /// Calls `call` once all are over.
    pub(super) fn when_passed(mut self, call: impl FnOnce() + Send + 'static) {
        self.crowd = None;
        let mut from_the_end = std::iter::from_fn(|| self.uses.pop());
        match from_the_end.find(|uses| !uses.timeline.has_passed(uses.last())) {
            Some(uses) => uses.timeline.when_passed(uses.last(), || self.when_passed(call)),
            None => call(),
        }
    }
}

//! Guessing whether anybody will wait for a use of an allocation.
//!
//! A fence that is placed only when somebody asks for it stands behind all that the stream has been given since, so
//! the waiter waits for that too. One that is placed at once costs a driver call, which may be dearer than the
//! operation's own. A wrong guess costs either of these, and changes no result.

use crate::internal::Access;

/// For how many uses an allocation counts as shared, after one that conflicted with another queue's.
const SHARED_FOR: u8 = 64;
/// After this many reads in a row, or atomic uses, the allocation is taken for a table or a tally. The next use is
/// likely to be one more, which waits for none of them.
const LONGEST_AWAITED_RUN: u8 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Handovers {
    shared_for: u8,
    last_access: Option<Access>,
    /// How many uses just before the last commute with it.
    run: u8,
}

impl Handovers {
    #[inline]
    pub(super) fn note(&mut self, access: Access, changes_hands: bool) {
        let commutes = self.last_access.replace(access) == Some(access) && !access.is_exclusive();
        self.run = if commutes { self.run.saturating_add(1) } else { 0 };
        self.shared_for =
            if changes_hands { SHARED_FOR } else { self.shared_for.saturating_sub(1) };
    }

    #[inline]
    pub(super) fn is_likely_awaited(self, is_host_visible: bool) -> bool {
        (is_host_visible || self.shared_for > 0) && self.run < LONGEST_AWAITED_RUN
    }
}

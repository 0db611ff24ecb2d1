//! How a batch passes for one allocation.
//!
//! A batch has a record of its own, with no memory, in which member `k` is said to start `k` pitches on. Its
//! views are boxes of that, so they are sliced, split and cast as any others are. The pitch leaves a gap after each
//! member, so no such view is contiguous, and a view that lies within one member becomes a view of that member.
//!
//! Whatever wants the memory asks for [`View::members`]. An operation refuses a binding of the batch's own record,
//! so code that forgets to ask gets an error.

use std::ops::Range;
use std::ptr::NonNull;

use super::{ByteBox, Shape};
use crate::hal::Address;
use crate::internal::{Access, Binding, Record};
use crate::{Pod, View, ViewMut};

/// The members of a batch. Their records live for as long as anything can reach this.
pub(crate) struct MemberList {
    members: Vec<Member>,
    /// Their positions, in the order in which operations lock them.
    in_lock_order: Vec<usize>,
    /// The bytes that are said to lie from the start of one to the start of the next.
    pitch: usize,
}

struct Member {
    record: NonNull<Record>,
    /// Bytes from the start of the allocation.
    offset: usize,
    address: Address,
}

// SAFETY: a member stands for a `&Record`, and a record is `Sync`.
unsafe impl Send for Member {}
// SAFETY: as for `Send`.
unsafe impl Sync for Member {}

impl Member {
    #[inline]
    fn record(&self) -> &Record {
        // SAFETY: `MemberList::new`'s caller keeps the records borrowed while the list can be reached.
        unsafe { self.record.as_ref() }
    }

    /// `shape`, from `within` bytes into the member.
    #[inline]
    fn view<T: Pod, const D: usize>(&self, within: usize, shape: Shape<D>) -> View<'_, T, D> {
        View::at(self.record(), self.offset + within, shape)
    }
}

impl MemberList {
    /// # Safety
    ///
    /// The list is used only while the views' borrows last.
    pub(super) unsafe fn new<T: Pod, const E: usize>(
        views: &[View<'_, T, E>],
        pitch: usize,
    ) -> Self {
        let member = |view: &View<'_, T, E>| Member {
            record: view.record().into(),
            offset: view.byte_span().start,
            address: view.address(),
        };
        let mut in_lock_order = Vec::from_iter(0..views.len());
        in_lock_order.sort_unstable_by_key(|&position| views[position].record().lock_rank());
        Self { members: views.iter().map(member).collect(), in_lock_order, pitch }
    }

    pub(crate) fn records(&self) -> impl ExactSizeIterator<Item = &Record> {
        self.members.iter().map(Member::record)
    }

    /// A number that is no better aligned than the byte at `offset` of the batch is, in any member.
    pub(super) fn position(&self, offset: usize) -> usize {
        let within = offset.checked_rem(self.pitch).unwrap_or(0);
        let position = |member: &Member| member.record().position(member.offset + within);
        self.members.iter().map(position).fold(0, |all, one| all | one)
    }

    /// The members that some bytes of the batch lie in, and how far into the first they start.
    #[inline]
    fn holding(&self, span: Range<usize>) -> (Range<usize>, usize) {
        (span.start / self.pitch..(span.end - 1) / self.pitch + 1, span.start % self.pitch)
    }

    /// `view` of the batch, as a view of a member if it lies within one.
    #[cold]
    pub(super) fn narrowed<'a, T: Pod, const D: usize>(
        &'a self,
        view: View<'a, T, D>,
    ) -> View<'a, T, D> {
        if view.byte_span().is_empty() {
            return view;
        }
        match self.holding(view.byte_span()) {
            (members, within) if members.len() == 1 => {
                self.members[members.start].view(within, *view.shape())
            }
            _ => view,
        }
    }
}

/// A view of several members of a batch, whose first axis runs over them.
#[derive(Clone, Copy)]
pub struct Members<'a, T, const D: usize> {
    list: &'a MemberList,
    first: usize,
    /// The bytes from the start of each member to its part of the view.
    within: usize,
    view: View<'a, T, D>,
}

impl<T: Pod, const D: usize> std::fmt::Debug for Members<'_, T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.view.describe("Members", f)
    }
}

impl<'a, T: Pod, const D: usize> View<'a, T, D> {
    /// Where the elements are, if they are in several members of a batch. Such a view has no address.
    #[doc(hidden)]
    #[inline]
    pub fn members(&self) -> Option<Members<'a, T, D>> {
        let list = self.record().members().filter(|_| !self.byte_span().is_empty())?;
        let (members, within) = list.holding(self.byte_span());
        Some(Members { list, first: members.start, within, view: *self })
    }
}

impl<'a, T: Pod, const D: usize> Members<'a, T, D> {
    fn positions(&self) -> Range<usize> {
        self.first..self.first + self.view.extents()[0]
    }

    /// The view's first element in each member.
    pub fn addresses(self) -> impl ExactSizeIterator<Item = Address> {
        let members = self.list.members[self.positions()].iter();
        members.map(move |member| member.address.advanced(self.within))
    }

    /// Binds the view's part of each member, in the order that is cheapest to admit.
    #[inline]
    fn bind_each(self, access: Access, mut bound: impl FnMut(Binding<'a>)) {
        let (MemberList { members, in_lock_order, .. }, positions) = (self.list, self.positions());
        let mut shape = *self.view.shape();
        shape.extents[0] = 1;
        let (bytes, payload) =
            (ByteBox::of::<T, D>(self.within, &shape), shape.len() * size_of::<T>());
        let few;
        let order = if positions.len() < members.len() / 8 {
            few = Vec::from_iter(positions.clone());
            &few
        } else {
            in_lock_order
        };
        for &position in order.iter().filter(|position| positions.contains(position)) {
            let member = &members[position];
            bound(Binding::of(member.record(), bytes.advanced(member.offset), payload, access));
        }
    }
}

impl<'a> Binding<'a> {
    /// Gives `bound` a read of `view`, or of its part of each member of a batch.
    pub fn each_read<T: Pod, const D: usize>(view: View<'a, T, D>, mut bound: impl FnMut(Self)) {
        match view.members() {
            Some(members) => members.bind_each(Access::Read, bound),
            None => bound(Self::read(view)),
        }
    }

    /// Like [`each_read`](Self::each_read), for any access through a mutable borrow.
    pub fn each_exclusive<T: Pod, const D: usize>(
        view: &ViewMut<'a, T, D>,
        access: Access,
        mut bound: impl FnMut(Self),
    ) {
        let Some(members) = view.0.members() else {
            return bound(Self::exclusive(ViewMut::from_exclusive(view.0), access));
        };
        members.bind_each(access, |binding| bound(binding.made_exclusive()));
    }
}

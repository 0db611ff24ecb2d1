//! Views of several members of a batch.
//!
//! A parameter uses a batch *in place* if it can: its first stride becomes zero, and whoever runs the launch moves
//! its start from member to member. Otherwise the batch is *staged*: copied to one buffer before the launch, and
//! back after it.
//!
//! | Device | Uses a batch in place if |
//! |---|---|
//! | one whose kernels can follow a table of pointers | the parameter is movable |
//! | the CPU, and one with opaque allocations | besides, each item or frame keeps to its own member |
//!
//! Any view of the host's memory is staged in the same way if the kernel updates it atomically, and the device's atomics
//! do not reach that far. Such a view is always borrowed mutably, so nothing can tell.

use std::fmt;
use std::rc::Rc;

use puna_core::hal::Address;
use puna_core::internal::{Access, Binding, Members, SharedBuffer};
use puna_core::{Error, Pod, Queue, Result, View, ViewMut};

use super::Binder;
use crate::ir::PortId;
use crate::lang::memory::Region;

/// The batches of one launch.
#[derive(Default)]
pub(crate) struct Batches<'a> {
    pub in_place: Vec<InPlace>,
    before: Vec<Staging<'a>>,
    after: Vec<Staging<'a>>,
    /// Why a batch has no buffer to be staged in.
    error: Option<Error>,
}

type Staging<'a> = Box<dyn FnMut(&Queue) -> Result<()> + 'a>;

#[derive(Debug)]
pub(crate) struct InPlace {
    pub port: PortId,
    /// Its position among the starts that `Parameter::starts` visits.
    pub start: usize,
    /// The view's first element in each member.
    pub members: Vec<Address>,
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("in_place", &self.in_place).finish_non_exhaustive()
    }
}

impl Batches<'_> {
    /// Copies the staged batches to their buffers, if there is a `queue`, and gives the others.
    #[track_caller]
    pub fn start(&mut self, queue: Option<&Queue>) -> Result<Box<[InPlace]>> {
        if let Some(error) = self.error.take() {
            return Err(error.at(std::panic::Location::caller()));
        }
        run_all(&mut self.before, queue)?;
        Ok(std::mem::take(&mut self.in_place).into())
    }

    /// Copies back the staged batches that the launch has written.
    #[track_caller]
    pub fn finish(&mut self, queue: Option<&Queue>) -> Result<()> {
        run_all(&mut self.after, queue)
    }
}

#[track_caller]
fn run_all(copies: &mut [Staging<'_>], queue: Option<&Queue>) -> Result<()> {
    let (Some(queue), site) = (queue, std::panic::Location::caller()) else { return Ok(()) };
    copies.iter_mut().try_for_each(|copy| copy(queue)).map_err(|error| error.at(site))
}

impl<'a> Binder<'a, '_> {
    #[cold]
    pub(super) fn read_batch<T: Pod, const D: usize>(
        &mut self,
        view: View<'a, T, D>,
    ) -> Region<T, D> {
        self.bindings.reserve(view.extents()[0]);
        Binding::each_read(view, |binding| self.bindings.push(binding));
        if let Some(region) = self.in_place(view) {
            return region;
        }
        let Some(buffer) = self.buffer_for(view) else { return self.region(view) };
        let region = self.stand_in(&buffer, Access::Read);
        self.batches().before.push(Box::new(move |queue| queue.copy(view, buffer.view_mut())));
        region
    }

    #[cold]
    pub(super) fn write_batch<T: Pod, const D: usize>(
        &mut self,
        view: ViewMut<'a, T, D>,
        access: Access,
    ) -> Region<T, D> {
        self.bindings.reserve(view.extents()[0]);
        Binding::each_exclusive(&view, access, |binding| self.bindings.push(binding));
        if !self.is_too_far(view.view())
            && let Some(region) = self.in_place(view.view())
        {
            return region;
        }
        let Some(buffer) = self.buffer_for(view.view()) else { return self.region(view.view()) };
        let region = self.stand_in(&buffer, access);
        let view = Rc::new(std::cell::RefCell::new(view));
        if access != Access::Overwrite {
            let (view, buffer) = (view.clone(), buffer.clone());
            self.batches()
                .before
                .push(Box::new(move |queue| queue.copy(view.borrow().view(), buffer.view_mut())));
        }
        self.batches()
            .after
            .push(Box::new(move |queue| queue.copy(buffer.view(), view.borrow_mut().view_mut())));
        region
    }

    /// Whether the device would drop the atomics with which the kernel updates the port's next view.
    #[inline]
    pub(super) fn is_too_far<T: Pod, const D: usize>(&self, view: View<'_, T, D>) -> bool {
        let is_on_host = |address: Address| !address.host.is_null();
        self.native.is_some()
            && !self.device.capabilities().has_host_atomics
            && self.summary.updated_view[self.port()] == Some(self.views)
            && match view.members() {
                Some(members) => members.addresses().any(is_on_host),
                None => is_on_host(view.address()),
            }
    }

    fn batches(&mut self) -> &mut Batches<'a> {
        self.batches.get_or_insert_default()
    }

    fn in_place<T: Pod, const D: usize>(&mut self, view: View<'_, T, D>) -> Option<Region<T, D>> {
        let (port, start, members): (_, _, Members<'_, T, D>) =
            (self.port(), self.start?, view.members()?);
        // Parts and members are counted on the host, and a launch of no items may still have lengths to see to.
        if self.range_on_device.is_some() || self.extents == [0] {
            return None;
        }
        let (extents, mut strides) = (view.extents(), view.strides());
        let units =
            self.extents[0].div_ceil(self.kernel.frame.as_ref().map_or(1, |frame| frame[0]));
        let follows_tables =
            self.native.is_some() && !self.device.capabilities().has_opaque_allocations;
        if !(follows_tables || self.summary.keeps_to_member[port] && extents[0] == units) {
            return None;
        }
        strides[0] = 0;
        let members = Vec::from_iter(members.addresses());
        if let Some(native) = &mut self.native {
            native.longest_span = native.longest_span.max(extents[1].saturating_mul(strides[1]));
            // A pack runs along the last axis, which must not be the members'.
            native.starts_are_aligned &= self.extents.len() > 1;
            if let Some(pack) = self.summary.pack_of(port) {
                members
                    .iter()
                    .for_each(|&member| native.note_alignment(member, &[], size_of::<T>(), pack));
            }
        }
        let region = self.region_at(members[0], extents, strides);
        self.batches().in_place.push(InPlace { port, start, members });
        Some(region)
    }

    /// The buffer to stage `view` in. Without one, nothing is launched.
    fn buffer_for<T: Pod, const D: usize>(
        &mut self,
        view: View<'_, T, D>,
    ) -> Option<Rc<SharedBuffer<T, D>>> {
        let allocated = self.queue?.alloc_like(view);
        let buffer = allocated.map_err(|error| self.batches().error = Some(error)).ok()?;
        Some(Rc::new(SharedBuffer::new(buffer)))
    }

    /// Binds the buffer that a batch is staged in. The caller hands a clone of it to the batches.
    fn stand_in<T: Pod, const D: usize>(
        &mut self,
        buffer: &Rc<SharedBuffer<T, D>>,
        access: Access,
    ) -> Region<T, D> {
        // SAFETY: the batches keep the buffer until the launch has been queued, which is the binding's last use.
        let buffer: &'a SharedBuffer<T, D> = unsafe { &*Rc::as_ptr(buffer) };
        self.bindings.push(Binding::exclusive(buffer.view_mut(), access));
        self.region(buffer.view())
    }
}

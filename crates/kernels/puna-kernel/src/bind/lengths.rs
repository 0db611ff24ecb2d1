//! Ranges and views whose length is on the device.
//!
//! The binder goes on with their capacities, so all that it checks holds for any length that fits. What it cannot check
//! becomes a list of [`LengthStep`]s, which the device takes before any item runs.
//!
//! | Port | Its length |
//! |---|---|
//! | `In`, `Out` | must be the launch's; but a collection takes that, if the kernel overwrites all its columns |
//! | `Table`, `Scatter`, `Atomic` | is its extent |
//! | a part over segments | must reach to their end |

use puna_core::hal::Address;
use puna_core::internal::{Access, Binding, Collection, LengthScale};
use puna_core::{Length, Pod, View};
use smallvec::SmallVec;

use super::Binder;
use crate::ir::{LengthStep, PortId, PortKind};

/// A port whose view has a length on the device.
#[derive(Debug)]
pub(super) struct Counted<'a> {
    port: PortId,
    length: &'a Length,
    /// The position of its binding, if it is a column that the kernel overwrites.
    overwritten: Option<usize>,
    /// The last of its offsets, if it is a part.
    pub end_of_segments: Option<Address>,
}

/// What a launch has to do first.
#[derive(Debug, Default)]
pub(crate) struct Lengths {
    pub steps: SmallVec<[LengthStep; 8]>,
    /// One for each step that takes a word.
    pub words: SmallVec<[Word; 2]>,
    /// One for each `Covers`.
    pub ends_of_segments: Vec<Address>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub address: Address,
    pub capacity: usize,
    pub scale: LengthScale,
}

impl Word {
    #[inline]
    fn of(length: &Length) -> Self {
        let collection = collection_of(length);
        let (address, capacity) = (collection.word().address(), collection.shape().capacity);
        Self { address, capacity, scale: length.scale() }
    }
}

impl Lengths {
    /// Whether a launch of no items has to run.
    pub fn needs_no_items(&self) -> bool {
        self.steps.iter().any(|step| step.needs_no_items())
    }
}

#[inline]
fn collection_of(length: &Length) -> &Collection {
    length.collection().expect("the length is on a device")
}

impl<'a> Binder<'a, '_> {
    /// Notes that the view which is about to be bound for `access` has a length, and gives the access to bind it for.
    #[cold]
    pub(super) fn count<T: Pod, const D: usize>(
        &mut self,
        view: View<'_, T, D>,
        length: &'a Length,
        access: Access,
    ) -> Access {
        let (port, kind) = (self.port(), self.kernel.ports[self.port()].kind);
        let is_followed = match kind {
            PortKind::In | PortKind::Out | PortKind::Table => true,
            PortKind::Scatter | PortKind::Atomic | PortKind::Part { .. } => true,
            PortKind::FrameOut => (self.range_on_device.zip(self.kernel.frame.as_ref()))
                .is_some_and(|(range, frame)| {
                    range.scale().factor == 1 && range.div_ceil(frame[0]).is(length)
                }),
            _ => false,
        };
        if !is_followed {
            self.refuse_length();
        }
        let is_overwritten = kind == PortKind::Out && access == Access::Overwrite;
        let overwritten =
            (is_overwritten && view.collection().is_some()).then_some(self.bindings.len());
        self.counted.push(Counted { port, length, overwritten, end_of_segments: None });
        if access == Access::Overwrite { Access::Write } else { access }
    }

    #[cold]
    pub(super) fn refuse_length(&mut self) {
        self.refuse(format_args!(
            "cannot follow a length on the device; the collection's `storage` is all its room, as a plain view"
        ));
    }

    /// Refuses a range on the device, whose end the border of the current port's view would not follow.
    #[inline]
    pub(crate) fn require_edge_on_host(&mut self) {
        if self.range_on_device.is_some() {
            self.refuse(format_args!(
                "is a window, whose border cannot follow a range on the device: use a `Table`"
            ));
        }
    }

    /// The current port, if its view has a length on the device.
    #[inline]
    pub(super) fn counted_port(&mut self) -> Option<&mut Counted<'a>> {
        let port = self.port();
        self.counted.last_mut().filter(|counted| counted.port == port)
    }

    /// Whether a length on the device decides how many of the current port's elements the launch has, as one for each
    /// of its items or frames. If so, this checks what it can of the `room`, and nothing else need be.
    #[inline]
    pub(super) fn follows_length(&mut self, room: &[usize], items_of_unit: usize) -> bool {
        let is_counted = self.counted_port().is_some();
        let (&[room], &[items], true) =
            (room, self.extents, is_counted || self.range_on_device.is_some())
        else {
            return false;
        };
        self.check_room(room, items.div_ceil(items_of_unit), is_counted);
        true
    }

    #[cold]
    fn check_room(&mut self, room: usize, needed: usize, is_counted: bool) {
        match (is_counted, self.range_on_device) {
            _ if room >= needed => {}
            (true, Some(_)) => {}
            (true, None) => self
                .refuse(format_args!("has a capacity of {room}, but the launch is over {needed}")),
            (false, _) => self.refuse(format_args!(
                "has {room} elements, but a range whose length is on the device may need {needed}"
            )),
        }
    }

    /// Binds the words of the lengths, and says what to do with them.
    #[inline(never)]
    pub(super) fn plan_lengths(&mut self) -> Box<Lengths> {
        let (counted, mut lengths) = (std::mem::take(&mut self.counted), Box::<Lengths>::default());
        let users = |length: &'a Length| counted.iter().filter(move |user| user.length.is(length));
        let range = self.range_on_device;
        if let Some(range) = range {
            self.plan_reading(&mut lengths, range, None, users(range));
        }
        // The first port that has each of the other lengths.
        let firsts = counted.iter().enumerate().filter_map(|(position, user)| {
            let is_known = range.is_some_and(|range| range.is(user.length))
                || counted[..position].iter().any(|earlier| earlier.length.is(user.length));
            (!is_known).then_some(user)
        });
        let overwritten = |length| users(length).filter_map(|user| user.overwritten);
        let is_set = |length| overwritten(length).count() == collection_of(length).shape().columns;
        // No length is set before all have been checked.
        for first in firsts.clone().filter(|first| !is_set(first.length)) {
            self.plan_reading(&mut lengths, first.length, Some(first.port), users(first.length));
        }
        for first in firsts.filter(|first| is_set(first.length)) {
            lengths.words.push(Word::of(first.length));
            lengths.steps.push(LengthStep::Set(first.port));
            self.bind_as_set(collection_of(first.length), overwritten(first.length));
        }
        lengths
    }

    /// Adds the steps that read the length of the port `of`, or of the range, and apply it to its `users`.
    #[inline]
    fn plan_reading<'c>(
        &mut self,
        lengths: &mut Lengths,
        length: &'a Length,
        of: Option<PortId>,
        users: impl Iterator<Item = &'c Counted<'c>>,
    ) {
        self.bindings.push(Binding::read(collection_of(length).word().into()));
        lengths.words.push(Word::of(length));
        lengths.steps.push(LengthStep::Read { of, is_scaled: length.scale() != LengthScale::ONE });
        let mut is_launchs = of.is_none();
        if is_launchs {
            lengths.steps.push(LengthStep::Range);
        }
        for &Counted { port, end_of_segments, .. } in users {
            let step = match self.kernel.ports[port].kind {
                PortKind::In | PortKind::Out if !is_launchs => {
                    is_launchs = true;
                    LengthStep::Equal(port)
                }
                PortKind::In | PortKind::Out | PortKind::FrameOut => continue,
                PortKind::Part { .. } => {
                    lengths.ends_of_segments.extend(end_of_segments);
                    LengthStep::Covers(port)
                }
                _ => LengthStep::Extent(port),
            };
            lengths.steps.push(step);
        }
    }

    /// A collection that gets a new length and new elements keeps nothing but its scalars. Without those it is
    /// overwritten whole, which clears its failure.
    fn bind_as_set(&mut self, collection: &'a Collection, columns: impl Iterator<Item = usize>) {
        if collection.shape().has_scalars() {
            return self.bindings.push(Binding::write(collection.word()));
        }
        for position in columns {
            self.bindings[position] = Binding::write(collection.elements::<u8>(0, 0));
        }
        self.bindings.push(Binding::overwrite(collection.bytes()));
    }
}

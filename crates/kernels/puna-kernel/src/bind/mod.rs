//! Checks a launch's arguments, and gathers what core and a driver need of them.

pub(crate) mod arguments;
pub(crate) mod batches;
pub(crate) mod lengths;
pub(crate) mod part;

use std::fmt;

use puna_compiler::analysis::Summary;
use puna_core::hal::Address;
use puna_core::internal::{Access, Binding};
use puna_core::{Device, Error, ErrorKind, Length, Pod, Queue, Result, View, ViewMut};
use smallvec::SmallVec;

use arguments::NativeArguments;
use batches::Batches;
use lengths::{Counted, Lengths};

use crate::ir::{Kernel, PortId, PortKind};
use crate::lang::memory::{Memory, Region, Strided};
use crate::value::{Value, encoded};

/// Visits the ports of a kernel in order.
#[derive(Debug)]
pub struct Binder<'a, 'p> {
    kernel: &'static Kernel,
    summary: &'static Summary,
    device: &'p Device,
    /// Absent if the kernel is only being compiled.
    queue: Option<&'p Queue>,
    extents: &'p [usize],
    /// The length of the range, if only the device knows it. `extents` then has the most that it can be.
    range_on_device: Option<&'a Length>,
    counted: Vec<Counted<'a>>,
    /// Whether every output is assigned whole, whatever the IR shows.
    overwrites: bool,
    /// Whether a reduction overwrites its element, which even a launch of no items must then do.
    pub(crate) overwrites_total: bool,
    /// How many ports have been reached. The last of them is being bound.
    ports: usize,
    /// How many views of that port have been bound.
    views: usize,
    /// How many ports have been movable, and that port's position among them if it is.
    starts: usize,
    start: Option<usize>,
    batches: Option<Box<Batches<'a>>>,
    bindings: SmallVec<[Binding<'a>; 8]>,
    native: Option<&'p mut NativeArguments>,
    problem: Option<String>,
    /// Whether some view has gaps between the indices of its first axis, and between those of another.
    has_outer_gaps: bool,
    has_inner_gaps: bool,
    private_elements: usize,
    pub(crate) parts: part::PartsSummary,
    /// What the launch adds to each frame's shared memory.
    pub(crate) shared_bytes: usize,
}

/// The argument of an `Atomic`, which may come from either kind of borrow.
pub enum AtomicView<'a, T, const D: usize> {
    Shared(View<'a, T, D>),
    Exclusive(ViewMut<'a, T, D>),
}

impl<T, const D: usize> fmt::Debug for AtomicView<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AtomicView")
    }
}

/// A global on one device.
#[derive(Debug)]
pub(crate) struct GlobalInstance {
    pub view: View<'static, u8>,
    pub is_atomic: bool,
}

impl GlobalInstance {
    #[inline]
    pub fn binding(&self) -> Binding<'static> {
        if self.is_atomic { Binding::atomic(self.view) } else { Binding::read(self.view) }
    }
}

/// What the arguments say about a launch as a whole.
pub(crate) struct Bound {
    pub items: usize,
    /// The first of the axes whose items can be treated as one row. It is the last axis if no others can.
    pub row_axis: usize,
    /// The elements that each CPU worker has to keep to itself and merge.
    pub private_elements: usize,
    pub lengths: Option<Box<Lengths>>,
}

impl<'a, 'p> Binder<'a, 'p> {
    #[inline]
    pub(crate) fn new(
        kernel: &'static Kernel,
        summary: &'static Summary,
        (device, queue): (&'p Device, Option<&'p Queue>),
        (extents, range_on_device): (&'p [usize], Option<&'a Length>),
        overwrites: bool,
        native: Option<&'p mut NativeArguments>,
    ) -> Self {
        let bindings = SmallVec::new();
        Self {
            kernel,
            summary,
            device,
            queue,
            extents,
            range_on_device,
            counted: Vec::new(),
            overwrites,
            overwrites_total: false,
            ports: 0,
            views: 0,
            starts: 0,
            start: None,
            batches: None,
            bindings,
            native,
            problem: None,
            has_outer_gaps: false,
            has_inner_gaps: false,
            private_elements: 0,
            parts: part::PartsSummary::default(),
            shared_bytes: 0,
        }
    }

    /// The items of the launch, or `usize::MAX` if they are too many to count.
    #[inline]
    pub(crate) fn items(&self) -> usize {
        self.extents.iter().fold(1, |items, &extent| items.saturating_mul(extent))
    }

    #[inline]
    pub(crate) fn next_port(&mut self) -> &mut Self {
        (self.ports, self.views, self.start) = (self.ports + 1, 0, None);
        self
    }

    /// Like `next_port`, for a parameter with one view, whose start [`starts`](crate::param::Parameter::starts) visits.
    #[inline]
    pub(crate) fn next_movable_port(&mut self) -> &mut Self {
        self.next_port();
        (self.start, self.starts) = (Some(self.starts), self.starts + 1);
        self
    }

    #[inline]
    fn port(&self) -> PortId {
        PortId(self.ports - 1)
    }

    #[inline]
    pub(crate) fn value<T: Value>(&mut self, value: &T) {
        let port = self.port();
        if let Some(native) = &mut self.native {
            native.value(port, encoded(value).as_slice());
        }
    }

    /// The port's numbers other than the strides and extents of its views, from the `first` on.
    #[inline]
    pub(crate) fn settings(&mut self, first: usize, settings: &[usize]) {
        let port = self.port();
        if let Some(native) = &mut self.native {
            native.settings(port, first, settings);
        }
    }

    #[inline(always)]
    fn region<T: Pod, const D: usize>(&mut self, view: View<'_, T, D>) -> Region<T, D> {
        self.region_at(view.address(), view.extents(), view.strides())
    }

    #[inline(always)]
    fn region_at<T, const D: usize>(
        &mut self,
        address: Address,
        extents: [usize; D],
        strides: [usize; D],
    ) -> Region<T, D> {
        let port = self.port();
        if let Some(native) = &mut self.native {
            native.view(port, self.views, address, &extents, &strides);
            if let Some(pack) = self.summary.pack_of(port) {
                native.note_alignment(address, &strides, size_of::<T>(), pack);
            }
        }
        self.views += 1;
        // References to elements with no size still have to be aligned, and not null.
        let start =
            if size_of::<T>() == 0 { std::ptr::dangling_mut() } else { address.host.cast() };
        Region { strided: Strided { start: Memory(start), strides }, extents, port }
    }

    #[inline]
    pub(crate) fn read<T: Pod, const D: usize>(&mut self, view: View<'a, T, D>) -> Region<T, D> {
        if const { D > 1 } && view.members().is_some() {
            return self.read_batch(view);
        }
        if let Some(length) = view.device_length() {
            self.count(view, length, Access::Read);
        }
        self.bindings.push(Binding::read(view.storage()));
        self.region(view)
    }

    #[inline]
    pub(crate) fn write<T: Pod, const D: usize>(
        &mut self,
        view: ViewMut<'a, T, D>,
    ) -> Region<T, D> {
        let is_overwritten = self.overwrites || self.summary.overwritten[self.port()];
        self.exclusive(view, if is_overwritten { Access::Overwrite } else { Access::Write })
    }

    /// The element of a reduction.
    #[inline]
    pub(crate) fn total<T: Pod>(&mut self, view: ViewMut<'a, T>, overwrites: bool) -> Region<T, 1> {
        let port = self.port();
        self.overwrites_total |= overwrites;
        if let Some(native) = self.native.as_mut().filter(|_| overwrites) {
            native.overwrite(port);
        }
        self.exclusive(view, if overwrites { Access::Overwrite } else { Access::Write })
    }

    #[inline]
    fn exclusive<T: Pod, const D: usize>(
        &mut self,
        view: ViewMut<'a, T, D>,
        access: Access,
    ) -> Region<T, D> {
        if const { D > 1 } && view.view().members().is_some() || self.is_too_far(view.view()) {
            return self.write_batch(view, access);
        }
        let access = match view.device_length() {
            Some(length) => self.count(view.view(), length, access),
            // Elements past the length stay as they were.
            None if self.range_on_device.is_some()
                && self.kernel.ports[self.port()].kind == PortKind::Out =>
            {
                Access::Write
            }
            None => access,
        };
        let region = self.region(view.view());
        self.bindings.push(Binding::exclusive(view.storage(), access));
        region
    }

    #[inline]
    pub(crate) fn atomic<T: Pod, const D: usize>(
        &mut self,
        view: AtomicView<'a, T, D>,
    ) -> Region<T, D> {
        match view {
            AtomicView::Shared(view) => {
                self.bindings.push(Binding::atomic(view));
                self.region(view)
            }
            AtomicView::Exclusive(view) if self.overwrites => {
                self.exclusive(view, Access::Overwrite)
            }
            AtomicView::Exclusive(view) => self.exclusive(view, Access::Write),
        }
    }

    /// Memory with an element for each item.
    #[inline]
    pub(crate) fn per_item<T, const D: usize>(&mut self, region: Region<T, D>) -> Strided<T, D> {
        if !(const { D == 1 } && self.follows_length(&region.extents, 1)) {
            self.require_margins(region.extents, [0; D], 0);
        }
        let Region { strided: Strided { strides, .. }, extents, .. } = region;
        let has_gaps = |axis: usize| strides[axis - 1] != strides[axis].wrapping_mul(extents[axis]);
        self.has_outer_gaps |= (1..D).take(1).any(has_gaps);
        self.has_inner_gaps |= (2..D).any(has_gaps);
        region.strided
    }

    /// Memory with an element for each frame.
    #[inline]
    pub(crate) fn per_frame<T, const D: usize>(&mut self, region: Region<T, D>) -> Strided<T, D> {
        let (extents, launch) = (region.extents, self.extents);
        match &self.kernel.frame {
            Some(frame) if self.follows_length(&extents, frame[0]) => {}
            Some(frame) => {
                let frames = launch.iter().zip(frame).map(|(extent, size)| extent.div_ceil(*size));
                if !frames.clone().eq(extents) {
                    let frames: Vec<_> = frames.collect();
                    self.refuse(format_args!(
                        "has extents {extents:?}, but the launch has {frames:?} frames"
                    ));
                }
            }
            None => {
                self.refuse(format_args!("is a `FrameOut`, which only a frame kernel can have"))
            }
        }
        region.strided
    }

    /// Memory with extents of its own.
    #[inline]
    pub(crate) fn anywhere<T, const D: usize>(&mut self, region: Region<T, D>) -> Region<T, D> {
        if self.kernel.ports[self.port()].kind == PortKind::Bins {
            self.private_elements += region.extents.iter().sum::<usize>();
        }
        region
    }

    /// Memory of one element.
    #[inline]
    pub(crate) fn single<T>(&mut self, region: Region<T, 1>) -> Memory<T> {
        if region.extents != [1] {
            self.refuse(format_args!("has {} elements where one is needed", region.extents[0]));
        }
        region.strided.start
    }

    /// Demands the launch's extents, with a margin more on both sides of each axis.
    #[inline]
    pub(crate) fn require_margins<const D: usize>(
        &mut self,
        extents: [usize; D],
        margins: [usize; D],
        radius: usize,
    ) {
        if let Some(native) = &mut self.native {
            native.starts_are_aligned &= margins == [0; D];
            native.has_rim |= margins.iter().any(|&margin| margin < radius);
        }
        let fits = |axis: usize| {
            let inside =
                margins[axis].checked_mul(2).and_then(|both| extents[axis].checked_sub(both));
            inside == Some(self.extents[axis])
        };
        if self.extents.len() != D || !(0..D).all(fits) {
            self.refuse_extents(extents.to_vec(), margins.to_vec());
        }
    }

    #[cold]
    fn refuse_extents(&mut self, extents: Vec<usize>, margins: Vec<usize>) {
        let launch = self.extents;
        let halo = match margins.iter().max() {
            None | Some(0) => String::new(),
            Some(widest) if margins.iter().all(|margin| margin == widest) => {
                format!(", with a halo of {widest} on every side")
            }
            Some(_) => format!(", with a halo of {margins:?}"),
        };
        self.refuse(format_args!(
            "has extents {extents:?}, but the launch is over {launch:?}{halo}"
        ));
    }

    /// Fails the launch, for a problem with the current port.
    #[cold]
    pub(crate) fn refuse(&mut self, problem: fmt::Arguments<'_>) {
        let name = &self.kernel.ports[self.port()].name;
        self.problem.get_or_insert_with(|| format!("`{name}` {problem}"));
    }

    #[track_caller]
    #[inline]
    pub(crate) fn finish(&mut self, globals: &[GlobalInstance]) -> Result<Bound> {
        let items = match self
            .extents
            .iter()
            .try_fold(1usize, |count, &extent| count.checked_mul(extent))
        {
            _ if self.extents.contains(&0) => Some(0),
            items => items.filter(|&items| isize::try_from(items).is_ok()),
        };
        let (Some(items), None) = (items, &self.problem) else { return Err(self.error()) };
        let has_lengths = self.range_on_device.is_some() || !self.counted.is_empty();
        let lengths = has_lengths.then(|| self.plan_lengths());
        globals.iter().for_each(|global| self.bindings.push(global.binding()));
        if let Some(native) = &mut self.native {
            native.hidden(globals.iter().map(|global| global.view.address()));
        }
        let Self { kernel, summary, .. } = *self;
        let has_members = self.batches.as_ref().is_some_and(|batches| !batches.in_place.is_empty());
        let last_axis = self.extents.len() - 1;
        let row_axis = if kernel.frame.is_some() || summary.uses_coordinates || self.has_inner_gaps
        {
            last_axis
        } else {
            last_axis.min(usize::from(self.has_outer_gaps || has_members))
        };
        if row_axis == 0
            && let Some(native) = &mut self.native
        {
            native.rows_are_aligned = true;
        }
        Ok(Bound { items, row_axis, private_elements: self.private_elements, lengths })
    }

    /// What is left to do about batches, if there are any.
    #[inline]
    pub(crate) fn take_batches(&mut self) -> Option<Box<Batches<'a>>> {
        self.batches.take()
    }

    #[track_caller]
    #[cold]
    fn error(&mut self) -> Error {
        let too_many = || format!("extents {:?} hold too many items to count", self.extents);
        let problem = self.problem.take().unwrap_or_else(too_many);
        Error::new(ErrorKind::InvalidArgument, format!("kernel `{}`: {problem}", self.kernel.name))
    }

    /// The extents of the launch as the user gave them.
    #[inline]
    pub(crate) fn range(&self) -> &'p [usize] {
        self.extents
    }

    #[inline]
    pub(crate) fn bindings(&self) -> &[Binding<'a>] {
        &self.bindings
    }

    #[inline]
    pub(crate) fn native_parts(&mut self) -> Option<(&[Binding<'a>], &mut NativeArguments)> {
        Some((&self.bindings, self.native.as_deref_mut()?))
    }
}

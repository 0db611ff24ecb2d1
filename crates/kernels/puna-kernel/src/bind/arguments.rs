//! The arguments of a launch on a driver's device, each in the place that the kernel's [`Layout`] gives it.

use std::ops::Range;

use puna_compiler::layout::{Layout, PORTS_IN_MASK, ViewLayout};
use puna_core::hal::{Address, Args};
use smallvec::SmallVec;

use super::lengths::Word;
use super::part::SHARED_ALIGNMENT;
use crate::ir::{GlobalId, Kernel, NumberId, PortId, PortKind};

/// The shared memory that a block's bins may take. More would cost occupancy.
const MOST_BYTES_OF_BINS: usize = 16 << 10;

#[derive(Clone, Debug)]
pub(crate) struct NativeArguments {
    layout: &'static Layout,
    args: Args,
    numbers: SmallVec<[u64; 24]>,
    /// The most elements that any view spans.
    pub longest_span: usize,
    /// Whether the views of packed ports start at a multiple of their packs' size.
    pub starts_are_aligned: bool,
    /// Whether their rows do too.
    pub rows_are_aligned: bool,
    /// What the launch adds to each block's shared memory.
    pub shared_bytes: usize,
    /// Whether a window reaches past its halo.
    pub has_rim: bool,
}

impl NativeArguments {
    /// Builds them in `place`, since they are too large to move cheaply.
    #[inline(always)]
    pub fn new_in<'p>(place: &'p mut Option<Self>, layout: &'static Layout) -> &'p mut Self {
        let arguments = place.insert(Self {
            layout,
            args: Args::default(),
            numbers: SmallVec::new(),
            longest_span: 0,
            starts_are_aligned: true,
            rows_are_aligned: true,
            shared_bytes: 0,
            has_rim: false,
        });
        arguments.args.push_nulls(layout.numbers_argument.0 + 1);
        arguments.numbers.extend(std::iter::repeat_n(0, layout.numbers.len()));
        arguments
    }

    /// There are no `places` for numbers that the kernel does not need.
    #[inline(always)]
    fn set_numbers(&mut self, places: &[NumberId], values: &[usize]) {
        for (place, &value) in places.iter().zip(values) {
            self.numbers[place.0] = value as u64;
        }
    }

    #[inline(always)]
    fn pointer(&mut self, view: &ViewLayout, address: Address) {
        self.args.set_memory(view.pointer.0, address);
        // Memory that the host can reach is passed by its address, whatever the API.
        if let Some(place) = view.offset.filter(|_| address.host.is_null()) {
            self.numbers[place.0] = address.offset as u64;
        }
    }

    /// Sets a port's view at `position` among its views.
    #[inline(always)]
    pub fn view(
        &mut self,
        port: PortId,
        position: usize,
        address: Address,
        extents: &[usize],
        strides: &[usize],
    ) {
        let view = &self.layout.ports[port].views[position];
        self.pointer(view, address);
        self.set_numbers(&view.strides, &strides[..strides.len().saturating_sub(1)]);
        self.set_numbers(&view.extents, extents);
        let span = extents
            .first()
            .zip(strides.first())
            .map_or(1, |(extent, stride)| extent.saturating_mul(*stride));
        self.longest_span = extents.iter().copied().fold(span.max(self.longest_span), usize::max);
    }

    /// Notes whether a view suits packs of `pack` elements. Both sizes are powers of two.
    #[inline(always)]
    pub fn note_alignment(
        &mut self,
        address: Address,
        strides: &[usize],
        element_bytes: usize,
        pack: usize,
    ) {
        self.starts_are_aligned &= address.device_pointer() & (pack * element_bytes - 1) == 0;
        self.rows_are_aligned &=
            strides.iter().rev().skip(1).all(|stride| stride & (pack - 1) == 0);
    }

    #[inline]
    pub fn settings(&mut self, port: PortId, first: usize, settings: &[usize]) {
        self.set_numbers(&self.layout.ports[port].settings[first..], settings);
    }

    #[inline]
    pub fn value(&mut self, port: PortId, bytes: &[u8]) {
        if let Some(argument) = self.layout.ports[port].value {
            self.args.set_value(argument.0, bytes);
        }
    }

    /// Has a reduction ignore what its element holds.
    pub fn overwrite(&mut self, port: PortId) {
        let merge = self.layout.merge.as_ref().expect("the kernel has a reduction");
        self.numbers[merge.overwritten[port.0 / PORTS_IN_MASK].0] |= 1 << (port.0 % PORTS_IN_MASK);
    }

    /// Adds shared memory for each set of bins that fits, where a block has `free` bytes before the launch adds any.
    pub fn place_bins(&mut self, kernel: &Kernel, free: usize) {
        // A driver may keep some for itself.
        let mut room = (free.saturating_sub(self.shared_bytes) / 2).min(MOST_BYTES_OF_BINS);
        for (id, port) in kernel.ports.entries().filter(|(_, port)| port.kind == PortKind::Bins) {
            let count = self.numbers[self.layout.ports[id].views[0].extents[0].0] as usize;
            let bytes = (count * port.element.size()).next_multiple_of(SHARED_ALIGNMENT);
            if bytes <= room {
                self.settings(id, 0, &[count, self.shared_bytes]);
                (self.shared_bytes, room) = (self.shared_bytes + bytes, room - bytes);
            }
        }
        if kernel.ports.iter().any(|port| port.kind == PortKind::Bins) {
            // OpenCL cannot pass memory of no size.
            self.shared_bytes = self.shared_bytes.max(SHARED_ALIGNMENT);
        }
    }

    /// Sets the buffers that no parameter names: the globals, and then the constants that have one.
    #[inline]
    pub fn hidden(&mut self, addresses: impl Iterator<Item = Address>) {
        let views = self.layout.globals.iter().chain(self.layout.constants.iter().flatten());
        addresses.zip(views).for_each(|(address, view)| self.pointer(view, address));
    }

    /// Sets a global of which each launch has its own instance.
    pub fn global(&mut self, global: GlobalId, address: Address) {
        self.pointer(&self.layout.globals[global], address);
    }

    /// Changes to `layout`, which has lengths on the device, and sets their words.
    pub fn lengths(&mut self, layout: &'static Layout, words: &[Word]) {
        self.layout = layout;
        self.numbers.resize(layout.numbers.len(), 0);
        self.args.push_nulls(words.len());
        for (place, &Word { address, capacity, scale }) in layout.words.iter().zip(words) {
            self.pointer(&place.view, address);
            self.set_numbers(
                &place.numbers,
                &[capacity, scale.divisor as usize, scale.factor as usize],
            );
        }
    }

    /// Changes to `layout`, which has batches, and sets the run of the first axis that this part of a launch has.
    pub fn start_part(&mut self, layout: &'static Layout, units: Range<usize>) {
        self.layout = layout;
        self.numbers.resize(layout.numbers.len(), 0);
        self.args.push_nulls(layout.batches.iter().map(|batch| batch.allocations.len()).sum());
        self.set_numbers(
            layout.part.as_ref().map_or(&[], |part| part),
            &[units.start, units.len()],
        );
    }

    /// Sets a port that is a batch, from its table and from the members of this part.
    pub fn batch(&mut self, port: PortId, table: Address, members: &[Address]) {
        let view = &self.layout.ports[port].views[0];
        self.pointer(view, table);
        let batch = self.layout.batch(view.pointer).expect("the layout was made for these batches");
        for (argument, &member) in batch.allocations.iter().zip(members) {
            self.args.set_memory(argument.0, member);
        }
    }

    /// Adds the numbers of the launch as a whole, and hands over all the arguments.
    #[inline]
    pub fn finish(&mut self, extents: &[usize], is_packed: bool) -> Args {
        self.set_numbers(&self.layout.extents, extents);
        self.numbers[self.layout.is_packed.0] = is_packed.into();
        self.args.set_value(self.layout.numbers_argument.0, bytemuck::cast_slice(&self.numbers));
        std::mem::take(&mut self.args)
    }
}

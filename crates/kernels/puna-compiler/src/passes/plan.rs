//! What all passes share: the decisions that come before them, and the variables that say where a thread is.

use crate::analysis::Summary;
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::{
    Computation, GridQuery, IdList, Kernel, NumberId, Operand, Place, Pointer, PortId, Root,
    Scalar, Statement, Variable,
};
use crate::layout::{Layout, StreamLayout, ViewLayout};
use crate::{DeviceProfile, USUAL_THREADS, Variant};

/// The largest block of any kernel, which leaves each thread 128 registers on NVIDIA's cards.
const MOST_THREADS: usize = 512;

/// It never changes while passes run.
#[derive(Debug)]
pub struct ThreadPlan<'a> {
    /// The kernel before any pass.
    pub source: &'a Kernel,
    pub summary: &'a Summary,
    pub layout: &'a Layout,
    pub profile: DeviceProfile,
    pub variant: Variant,
    /// The size of a block in a frame kernel, and otherwise the largest.
    pub threads: usize,
    /// The items that a thread takes at once, if it takes several.
    pub pack: Option<usize>,
    /// The type of coordinates, extents and offsets.
    pub index: Scalar,
    pub(super) at: Whereabouts,
}

/// Variables that one pass assigns and others read.
#[derive(Debug, Default)]
pub(super) struct Whereabouts {
    /// From `addresses`, at the start: the launch's numbers, and the thread's number in its block.
    pub numbers: IdList<NumberId, Variable>,
    pub thread: Variable,
    /// From `grid`: the position of the frame, or of the pack in its row.
    pub frame: Vec<Variable>,
    pub pack: Variable,
    /// From `phases`: the frame's first item, which of its turns the thread is at, that turn's slot, and the
    /// slot's place in the frame.
    pub origin: Vec<Variable>,
    pub turn: Variable,
    pub slot: Variable,
    pub local: Vec<Variable>,
    /// The item's coordinates, from whichever of `grid`, `packs` and `phases` finds the item.
    pub item: Vec<Variable>,
}

impl<'a> ThreadPlan<'a> {
    /// The plan, and the copy of `source` for the passes to change.
    pub fn new(
        source: &'a Kernel,
        summary: &'a Summary,
        layout: &'a Layout,
        profile: DeviceProfile,
        variant: Variant,
    ) -> (Self, Kernel) {
        // Only a block that is one loop over its threads gains from them.
        let gains = profile.prefers_wide_indices && !may_have_barriers(source, summary);
        let index = if variant == Variant::Wide || gains { Scalar::U64 } else { Scalar::U32 };
        let (mut kernel, mut at) = (source.clone(), Whereabouts::default());
        rebuild(&mut kernel, |b, body| {
            let axes = |name| {
                (0..source.rank).map(|axis| b.variable(index, &format!("{name}{axis}"))).collect()
            };
            at = Whereabouts {
                numbers: layout.numbers.iter().map(|name| b.variable(index, name)).collect(),
                thread: b.variable(Scalar::U32, "thread"),
                frame: axes("frame"),
                pack: b.variable(index, "pack"),
                origin: axes("origin"),
                turn: b.variable(Scalar::U32, "turn"),
                slot: b.variable(Scalar::U32, "slot"),
                local: axes("local"),
                item: axes("item"),
            };
            b.extend(body);
        });
        let pack = profile.pack(summary);
        let threads = threads(source, &profile);
        (Self { source, summary, layout, profile, variant, threads, pack, index, at }, kernel)
    }

    pub(super) fn size(&self, value: usize) -> Operand {
        Operand::Constant(self.index, value as u64)
    }

    pub(super) fn signed_index(&self) -> Scalar {
        if self.index == Scalar::U64 { Scalar::I64 } else { Scalar::I32 }
    }

    pub(super) fn number(&self, number: NumberId) -> Operand {
        self.at.numbers[number].into()
    }

    /// The launch's extent along `axis`.
    pub(super) fn extent(&self, axis: usize) -> Operand {
        self.number(self.layout.extents[axis])
    }

    /// The item's coordinates.
    pub(super) fn item(&self) -> Vec<Operand> {
        self.at.item.iter().map(|&coordinate| coordinate.into()).collect()
    }

    pub(super) fn position(&self, b: &Builder<'_>, position: GridQuery, axis: usize) -> Operand {
        b.compute(self.index, Computation::Position(position, axis))
    }

    /// Whether this is the first thread of the first block.
    pub(super) fn is_first_of_grid(&self, b: &Builder<'_>) -> Operand {
        (0..3).fold(b.equal(self.at.thread, word(0)), |is_first, axis| {
            b.and(is_first, b.equal(self.position(b, GridQuery::Block, axis), self.size(0)))
        })
    }

    /// The product of a size over x, y and z, as a `u32`.
    pub(super) fn volume(&self, b: &Builder<'_>, size: GridQuery) -> Operand {
        let [x, y, z] =
            [0, 1, 2].map(|axis| b.compute(Scalar::U32, Computation::Position(size, axis)));
        b.mul(b.mul(x, y), z)
    }

    /// The threads that the block has at run time, as a `u32`.
    pub(super) fn block_size(&self, b: &Builder<'_>) -> Operand {
        match self.source.frame {
            Some(_) => Operand::Constant(Scalar::U32, self.threads as u64),
            None => self.volume(b, GridQuery::BlockSize),
        }
    }

    /// The view that holds a port's elements.
    pub(super) fn view(&self, port: PortId) -> &ViewLayout {
        &self.layout.ports[port].views[0]
    }

    /// If `port` is a batch, points it at this member for the accesses that follow.
    pub(super) fn choose_member(&self, b: &Builder<'_>, port: PortId, member: Operand) {
        let pointer = self.view(port).pointer;
        // Where members are arguments, `grid` has chosen already.
        if self.layout.batch(pointer).is_some() && self.layout.part.is_none() {
            b.push(Statement::Member(pointer, member));
        }
    }

    pub(super) fn pointer(
        &self,
        b: &Builder<'_>,
        port: PortId,
        coordinates: &[Operand],
    ) -> Pointer {
        let view = self.view(port);
        if let Some(&first) = coordinates.first() {
            self.choose_member(b, port, first);
        }
        let strides = view.strides.iter().map(|&stride| self.number(stride)).chain([self.size(1)]);
        let terms = coordinates.iter().zip(strides);
        let offset = terms
            .fold(self.size(0), |sum, (&coordinate, stride)| b.add(sum, b.mul(coordinate, stride)));
        Pointer::new(view.pointer, offset)
    }

    /// The element of `port` that `pointer` leads to.
    pub(super) fn element(&self, port: PortId, pointer: Pointer) -> Place {
        Place::whole(Root::Memory(pointer), self.source.ports[port].element.clone())
    }

    /// The type of a port that holds numbers.
    pub(super) fn scalar(&self, port: PortId) -> Scalar {
        self.source.ports[port].element.scalar().expect("reductions and bins hold numbers")
    }

    pub fn stream(&self) -> StreamLayout {
        self.layout.stream.expect("the layout has the stream's arguments if the kernel uses them")
    }

    /// One of the stream's scratch words, as a number of 32 bits.
    pub(super) fn scratch(&self, word: Operand, ty: Scalar) -> Place {
        Place::whole(Root::Memory(Pointer::new(self.stream().scratch, word)), ty.into())
    }
}

pub(super) fn may_have_barriers(kernel: &Kernel, summary: &Summary) -> bool {
    kernel.frame.is_some() || summary.merges
}

/// A frame that is larger than a block takes several turns, of equal size where it can.
fn threads(kernel: &Kernel, profile: &DeviceProfile) -> usize {
    let fitting = super::reductions::most_threads(kernel, profile.shared_bytes);
    let (most, items) =
        (profile.most_threads.min(fitting).clamp(1, MOST_THREADS), kernel.frame_items());
    if kernel.frame.is_none() {
        return most;
    }
    let turns = if items <= most { 1 } else { items.div_ceil(most.min(USUAL_THREADS)) };
    // Shuffles need whole warps.
    items.div_ceil(turns).next_multiple_of(profile.shuffle_width.unwrap_or(1))
}

//! How a launch's arguments reach the C function.
//!
//! The printer declares the function's parameters from a [`Layout`], the passes find their sizes through
//! it, and the binder in `puna-kernel` puts each pointer, value and size where it says.
//!
//! Pointers and values are arguments of their own. All sizes go in one array of *numbers*, since OpenCL
//! takes a call for each argument. Last come the arguments that the driver's stream adds.
//!
//! A launch with batches, or with lengths on the device, has a layout of its own. That only adds to the ordinary one,
//! so the binder can start before it knows which it needs.

use crate::analysis::Summary;
use crate::ir::{
    ArgumentId, ConstantId, GlobalId, IdList, Kernel, NumberId, Port, PortId, PortKind, Scalar,
    Type,
};

/// A larger constant is slow to compile, and is passed in a buffer.
const MOST_BYTES_OF_LITERAL: usize = 4 << 10;
/// Half the constant memory that every OpenCL device has.
const MOST_BYTES_OF_LITERALS: usize = 32 << 10;

/// Where a window's settings lie among those of its port.
pub mod window {
    /// A [`border_rule`](crate::ir::border_rule).
    pub const RULE: usize = 0;
    /// The first of one for each axis: where the launch's index zero lies in the view.
    pub const MARGINS: usize = 1;
}

/// Where a part's settings lie.
pub mod part {
    /// 1 if its second view holds offsets, which then cut up the extent that follows.
    pub const HAS_SEGMENTS: usize = 0;
    /// The first of its extents. Its strides follow, and then its step along each axis of the launch.
    pub const EXTENTS: usize = 1;
}

/// Where the settings of a shared slice lie, and those of the shared memory for bins.
pub mod shared_slice {
    pub const LENGTH: usize = 0;
    /// The bytes before it, in the shared memory that the launch adds.
    pub const OFFSET: usize = 1;
    pub const SETTINGS: usize = 2;
}

/// How many ports one number of [`MergeLayout::overwritten`] covers, which fits any type of index.
pub const PORTS_IN_MASK: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The parameters of the C function, in order.
    pub arguments: IdList<ArgumentId, ArgumentKind>,
    /// What each number is called in the output.
    pub numbers: IdList<NumberId, String>,
    /// The argument that holds the numbers, as `u64`. It is the last that the binder sets, but for lengths and batches.
    pub numbers_argument: ArgumentId,
    /// The extents of the launch.
    pub extents: Vec<NumberId>,
    /// 1 if all views are aligned for packs, and otherwise 0.
    pub is_packed: NumberId,
    pub ports: IdList<PortId, PortLayout>,
    pub globals: IdList<GlobalId, ViewLayout>,
    /// The buffer of each constant that is not written out in the source.
    pub constants: IdList<ConstantId, Option<ViewLayout>>,
    pub merge: Option<MergeLayout>,
    pub stream: Option<StreamLayout>,
    /// One for each of the kernel's length steps that takes a word.
    pub words: Vec<WordLayout>,
    pub batches: Vec<BatchLayout>,
    /// Where members are arguments, one launch takes only some: the first of its units along the first axis, and
    /// how many it has.
    pub part: Option<[NumberId; 2]>,
}

/// A length on the device.
#[derive(Clone, Debug)]
pub struct WordLayout {
    pub view: ViewLayout,
    /// Its capacity, and the divisor and the factor of its scale.
    pub numbers: [NumberId; 3],
}

/// How the blocks of a kernel with reductions pass on their subtotals, as `passes/reductions.rs` describes.
#[derive(Clone, Debug)]
pub struct MergeLayout {
    /// It has an entry for each block, with the subtotal of each reduction.
    pub list: ViewLayout,
    pub entry_bytes: usize,
    /// The entry of this launch's first block.
    pub first_entry: NumberId,
    /// How many entries this launch combines.
    pub listed: NumberId,
    /// 1 if this launch has one block, which writes the elements and no entry.
    pub is_last: NumberId,
    /// A bit for each port, which is set if the launch ignores what its element holds.
    pub overwritten: Vec<NumberId>,
}

/// A view that is a batch. Its pointer leads to a table with a `u64` for each member, and its first stride is zero.
#[derive(Clone, Debug)]
pub struct BatchLayout {
    pub pointer: ArgumentId,
    /// If there are none, the table holds addresses. Otherwise it holds offsets into these, for one part's members.
    pub allocations: Vec<ArgumentId>,
}

#[derive(Clone, Debug)]
pub enum ArgumentKind {
    Value(Type),
    Pointer {
        element: Type,
        sharing: Sharing,
        /// Where only whole allocations can be passed: the bytes from its start to the first element.
        offset: Option<NumberId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Nothing writes the elements during the launch.
    ReadOnly,
    /// No other pointer or thread reaches the same elements.
    Exclusive,
    Contended,
}

#[derive(Clone, Debug, Default)]
pub struct PortLayout {
    /// In the order in which the parameter binds them.
    pub views: Vec<ViewLayout>,
    pub settings: Vec<NumberId>,
    /// Absent if the port takes no value, or one with no size.
    pub value: Option<ArgumentId>,
}

#[derive(Clone, Debug)]
pub struct ViewLayout {
    pub pointer: ArgumentId,
    /// As in [`ArgumentKind::Pointer`].
    pub offset: Option<NumberId>,
    /// Of all dimensions but the last, whose stride is 1.
    pub strides: Vec<NumberId>,
    /// Empty if the launch implies them.
    pub extents: Vec<NumberId>,
}

/// The arguments that a stream adds, in the order that `puna_core::hal::Stream::launch` gives.
#[derive(Clone, Copy, Debug)]
pub struct StreamLayout {
    pub record: ArgumentId,
    pub scratch: ArgumentId,
    pub ticket: ArgumentId,
    /// Which of the two scratch words this launch sets if it fails.
    pub turn: ArgumentId,
}

/// What one kind of port takes.
struct PortNeeds {
    /// Its own view: how that is shared, and whether it has extents of its own.
    view: Option<(Sharing, bool)>,
    /// A second view, of `u32`: a length, or offsets.
    counter: bool,
    settings: usize,
    /// A value of the element's type.
    value: bool,
}

impl PortNeeds {
    fn of(&Port { kind, rank, .. }: &Port, kernel: &Kernel) -> Self {
        let nothing = Self { view: None, counter: false, settings: 0, value: false };
        let view = |sharing, has_extents| Self { view: Some((sharing, has_extents)), ..nothing };
        match kind {
            PortKind::Value => Self { value: true, ..nothing },
            PortKind::In => view(Sharing::ReadOnly, false),
            PortKind::Out | PortKind::FrameOut => view(Sharing::Exclusive, false),
            PortKind::Table => view(Sharing::ReadOnly, true),
            PortKind::Window { .. } => Self {
                settings: window::MARGINS + rank,
                value: true,
                ..view(Sharing::ReadOnly, true)
            },
            PortKind::Reduction(_) => view(Sharing::Exclusive, false),
            PortKind::Bins => {
                Self { settings: shared_slice::SETTINGS, ..view(Sharing::Contended, true) }
            }
            PortKind::Atomic | PortKind::Scatter => view(Sharing::Contended, true),
            PortKind::Append => Self { counter: true, ..view(Sharing::Exclusive, true) },
            PortKind::AppendedColumn => view(Sharing::Exclusive, false),
            PortKind::Part { is_writable } => {
                let sharing = match (is_writable, &kernel.frame) {
                    (false, _) => Sharing::ReadOnly,
                    (true, None) => Sharing::Exclusive,
                    (true, Some(_)) => Sharing::Contended,
                };
                let settings = part::EXTENTS + 2 * rank + kernel.rank;
                Self { counter: rank == 1 && kernel.rank == 1, settings, ..view(sharing, false) }
            }
            PortKind::Shared => Self { settings: shared_slice::SETTINGS, ..nothing },
        }
    }
}

impl Layout {
    /// `passes_offsets` is for devices whose kernels take whole allocations.
    pub fn new(kernel: &Kernel, summary: &Summary, passes_offsets: bool) -> Self {
        Self::with_batches(kernel, summary, passes_offsets, &[], 0)
    }

    /// The layout in which the ports in `batches` are batches, with arguments for `members` of each. If that is
    /// not zero, each of those ports [keeps to a member](Summary::keeps_to_member).
    pub fn with_batches(
        kernel: &Kernel,
        summary: &Summary,
        passes_offsets: bool,
        batches: &[PortId],
        members: usize,
    ) -> Self {
        let mut layout = Self::default();
        layout.extents = layout.add_numbers("extent", kernel.rank);
        layout.is_packed = layout.numbers.push("is_packed".to_owned());
        let view =
            |layout: &mut Self, name: &str, element: &Type, sharing, rank: usize, has_extents| {
                let offset = passes_offsets.then(|| layout.numbers.push(format!("{name}_offset")));
                let pointer = layout.arguments.push(ArgumentKind::Pointer {
                    element: element.clone(),
                    sharing,
                    offset,
                });
                let strides = layout.add_numbers(&format!("{name}_stride"), rank.saturating_sub(1));
                let extents = layout
                    .add_numbers(&format!("{name}_extent"), if has_extents { rank } else { 0 });
                ViewLayout { pointer, offset, strides, extents }
            };

        for (id, port) in kernel.ports.entries() {
            let (takes, name, mut views) =
                (PortNeeds::of(port, kernel), id.to_string(), Vec::new());
            if let Some((sharing, has_extents)) = takes.view {
                views.push(view(
                    &mut layout,
                    &name,
                    &port.element,
                    sharing,
                    port.rank,
                    has_extents,
                ));
            }
            if takes.counter {
                views.push(view(
                    &mut layout,
                    &name,
                    &Scalar::U32.into(),
                    Sharing::Contended,
                    1,
                    false,
                ));
            }
            let settings = layout.add_numbers(&format!("{name}_setting"), takes.settings);
            let value = (takes.value && port.element.size() > 0)
                .then(|| layout.arguments.push(ArgumentKind::Value(port.element.clone())));
            layout.ports.push(PortLayout { views, settings, value });
        }
        for (id, global) in kernel.globals.entries() {
            let sharing = if global.is_atomic { Sharing::Contended } else { Sharing::ReadOnly };
            let view = view(&mut layout, &id.to_string(), &global.ty, sharing, 0, false);
            layout.globals.push(view);
        }
        let mut room = MOST_BYTES_OF_LITERALS;
        for (id, (ty, bytes)) in kernel.constants.entries() {
            // C has no constant expression for the bits of an infinity or a NaN.
            let is_literal = ty.size() <= room.min(MOST_BYTES_OF_LITERAL) && ty.is_finite(bytes);
            room -= if is_literal { ty.size() } else { 0 };
            let buffer = (!is_literal)
                .then(|| view(&mut layout, &id.to_string(), ty, Sharing::ReadOnly, 0, false));
            layout.constants.push(buffer);
        }
        if kernel.reductions().next().is_some() {
            let entry = Type::tuple(kernel.reductions().map(|(id, _)| kernel.ports[id].subtotal()));
            let list = view(&mut layout, "list", &entry, Sharing::Contended, 0, false);
            let [first_entry, listed, is_last] = ["first_entry", "listed", "is_last"]
                .map(|name| layout.numbers.push(name.to_owned()));
            let overwritten =
                layout.add_numbers("overwritten", kernel.ports.len().div_ceil(PORTS_IN_MASK));
            let entry_bytes = entry.size();
            layout.merge =
                Some(MergeLayout { list, entry_bytes, first_entry, listed, is_last, overwritten });
        }

        let words = kernel.lengths.iter().filter(|(step, _)| step.takes_word()).enumerate();
        let words = Vec::from_iter(words.map(|(position, _)| {
            let mut number = |name| layout.numbers.push(format!("length{position}_{name}"));
            (
                ["capacity", "divisor", "factor"].map(&mut number),
                passes_offsets.then(|| number("offset")),
            )
        }));
        layout.part = (members > 0).then(|| {
            ["part_start", "part_length"].map(|name| layout.numbers.push(name.to_owned()))
        });
        let numbers = Type::Array(Type::from(Scalar::U64).into(), layout.numbers.len());
        layout.numbers_argument = layout.arguments.push(ArgumentKind::Value(numbers));
        for (numbers, offset) in words {
            let (element, sharing) = (Scalar::U32.into(), Sharing::Contended);
            let pointer = layout.arguments.push(ArgumentKind::Pointer { element, sharing, offset });
            let view = ViewLayout { pointer, offset, strides: Vec::new(), extents: Vec::new() };
            layout.words.push(WordLayout { view, numbers });
        }
        for &port in batches {
            let whole = ArgumentKind::Pointer {
                element: Scalar::U8.into(),
                sharing: Sharing::Contended,
                offset: None,
            };
            let allocations = (0..members).map(|_| layout.arguments.push(whole.clone())).collect();
            layout
                .batches
                .push(BatchLayout { pointer: layout.ports[port].views[0].pointer, allocations });
        }
        if !kernel.sites.is_empty() || summary.is_guarded {
            let words = ArgumentKind::Pointer {
                element: Scalar::U32.into(),
                sharing: Sharing::Contended,
                offset: None,
            };
            let word = ArgumentKind::Value(Scalar::U32.into());
            let [record, scratch, ticket, turn] = [words.clone(), words, word.clone(), word]
                .map(|argument| layout.arguments.push(argument));
            layout.stream = Some(StreamLayout { record, scratch, ticket, turn });
        }
        layout
    }

    /// The batch that `pointer` stands for, if it is one.
    pub fn batch(&self, pointer: ArgumentId) -> Option<&BatchLayout> {
        self.batches.iter().find(|batch| batch.pointer == pointer)
    }

    fn add_numbers(&mut self, name: &str, count: usize) -> Vec<NumberId> {
        (0..count).map(|position| self.numbers.push(format!("{name}{position}"))).collect()
    }

    /// What counts against a device's limit on arguments, wherever the driver puts padding.
    pub fn bytes(&self) -> usize {
        let bytes = |argument: &ArgumentKind| match argument {
            ArgumentKind::Value(ty) => ty.size().next_multiple_of(8),
            ArgumentKind::Pointer { .. } => 8,
        };
        self.arguments.iter().map(bytes).sum()
    }
}

#[cfg(test)]
mod tests;

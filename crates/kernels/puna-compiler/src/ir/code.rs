//! Statements and what they are made of.
//!
//! Each enum lists what every stage has, then what only items have, then what only threads have.

use super::{
    ArgumentId, Comparison, ConstantId, GlobalId, NumberId, PortId, Scalar, SiteId, StorageId,
    Target, Type, Variable,
};

pub type Code = Vec<Statement>;

#[derive(Clone, Debug)]
pub enum Statement {
    Define(Variable, Computation),
    Store(Place, Operand),
    If(Operand, Code, Code),
    /// Repeats until a jump leaves it. It has the most passes that it makes, if that is a constant.
    Loop(Option<usize>, Code),
    Labelled(Target, Code),
    /// Leaves the enclosing `Labelled`.
    Exit(Target),
    /// Fails the launch at a site, with the values for its message. The pass `culprits` puts one more first.
    Report(SiteId, Vec<Operand>),
    /// Other blocks see this thread's earlier accesses before its later ones.
    Fence,

    /// Leaves the item, the scan operator or, between phases, the frame.
    Abandon,
    Accumulate {
        port: PortId,
        value: Operand,
    },
    Bin {
        port: PortId,
        bin: Operand,
        weight: Operand,
    },
    Phase(Participants, Code),
    Scan(Box<Scan>),
    Exchange(Exchange),
    /// All that one item does in an item kernel or a phase. Passes may make several versions of it.
    Item(Code),

    For(Box<CountedLoop>),
    /// All threads of the block wait here, and then see each other's writes.
    Barrier,
    /// Does nothing, but a compiler cannot merge the code before it with the like end of another path.
    Divider,
    /// Writes an array in one access, to an address that is a multiple of its size.
    StorePack(Pointer, Operand),
    /// Points an argument that is a batch at its member of this number.
    Member(ArgumentId, Operand),
}

/// Runs `body` while `counter`, which rises from `start` by `step`, is below `end`.
#[derive(Clone, Debug)]
pub struct CountedLoop {
    pub counter: Variable,
    pub start: Operand,
    pub end: Operand,
    pub step: Operand,
    pub unroll: Unroll,
    pub body: Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    /// The driver's compiler decides.
    Freely,
    Fully,
    Never,
}

/// Who runs a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Participants {
    /// The frame's items that lie within the launch.
    Items,
    First,
    /// Every slot of an array of this length.
    Slots(usize),
}

/// Combines the per-item values of a frame, in order.
#[derive(Clone, Debug)]
pub struct Scan {
    pub storage: StorageId,
    pub kind: ScanKind,
    /// How many slots take part, from the first. Without it, those of the live items do.
    pub length: Option<Operand>,
    /// `operator` reads these two and leaves its answer in `combined`.
    pub operands: [Variable; 2],
    pub operator: Code,
    pub combined: Operand,
    pub total: Variable,
}

/// Each slot of a frame, live or not, fetches the per-item value of another in its *warp*: its run of `width` slots.
#[derive(Clone, Copy, Debug)]
pub struct Exchange {
    pub values: StorageId,
    pub fetched: StorageId,
    /// For each slot, the `u32` position in its warp of a slot that exists. Without these it is a ballot: the values
    /// are `bool`, and each slot fetches all its warp's as the bits of a `u64`, which lanes 64 apart share.
    pub sources: Option<StorageId>,
    pub width: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum ScanKind {
    TotalOnly,
    Inclusive,
    /// With the first value.
    Exclusive(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The bits, zero-extended.
    Constant(Scalar, u64),
    Variable(Variable),
}

impl From<Variable> for Operand {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl Operand {
    pub fn index(value: usize) -> Self {
        Self::Constant(Scalar::USIZE, value as u64)
    }

    pub fn truth(value: bool) -> Self {
        Self::Constant(Scalar::Bool, u64::from(value))
    }
}

#[derive(Clone, Debug)]
pub enum Computation {
    Copy(Operand),
    Zero,
    Load(Place),
    /// An integer divisor is not zero.
    Binary(BinaryOp, Operand, Operand),
    Compare(Comparison, Operand, Operand),
    Negate(Operand),
    Not(Operand),
    /// `as`, to the variable's type.
    Convert(Operand),
    Reinterpret(Operand),
    Math(Math, Vec<Operand>),
    Atomic(AtomicOp, Place, Vec<Operand>),
    /// The second operand if the first is true, and otherwise the third.
    Select(Operand, Operand, Operand),

    Coordinate(Coordinate, usize),
    /// The position of this item or slot in its frame or array.
    Slot,
    Extent {
        port: PortId,
        axis: usize,
    },
    /// The offsets lie within the window's radius.
    Neighbour {
        port: PortId,
        offsets: Vec<Operand>,
    },
    /// Between phases: whether any thread of the block has brought `true`, to this vote or an earlier one.
    Vote(Operand),

    /// Where the thread is along x, y or z.
    Position(GridQuery, usize),
    /// A number of the launch, cut to the variable's type.
    Number(NumberId),
    /// The value that the thread so many lanes below has, if there is one. The whole warp takes part.
    ShuffleUp(Operand, Operand),
    /// The value that the thread in this lane has. The whole warp takes part.
    Shuffle(Operand, Operand),
    /// A `u64` with a bit for each lane whose thread has `true`. The whole warp takes part.
    Ballot(Operand),
    /// Reads an array in one access, from an address that is a multiple of its size.
    LoadPack(Pointer),
    /// Whether the address is a multiple of this many bytes.
    IsAligned(Pointer, usize),
}

/// What a thread can ask about its place in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridQuery {
    Thread,
    Block,
    BlockSize,
    GridSize,
}

/// The element `offset` and then `shift` elements after the one that an argument points to.
///
/// The offset has no sign and may wrap, so a compiler cannot fold a constant out of it. The shift has one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointer {
    pub base: ArgumentId,
    pub offset: Operand,
    pub shift: Operand,
}

impl Pointer {
    pub fn new(base: ArgumentId, offset: Operand) -> Self {
        Self { base, offset, shift: Operand::Constant(Scalar::I32, 0) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub root: Root,
    pub path: Vec<Step>,
    pub ty: Type,
}

impl Place {
    pub fn whole(root: Root, ty: Type) -> Self {
        Self { root, path: Vec::new(), ty }
    }
}

/// Every index in a root or a step is in bounds, unless the user wrote `unsafe`.
#[derive(Clone, Debug, PartialEq)]
pub enum Root {
    Variable(Variable),
    Constant(ConstantId),
    Shared(StorageId, Operand),

    /// A port that is passed by value.
    Argument(PortId),
    /// The item's element of a port, or the frame's.
    Own(PortId),
    Element(PortId, Vec<Operand>, Safety),
    /// The length of an `Append`.
    Counter(PortId),
    Global(GlobalId),
    PerItem(StorageId),

    /// An argument of the C function that is passed by value.
    Passed(ArgumentId),
    Memory(Pointer),
}

/// Why an access is in bounds and free of races.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    /// The types and the checks before it see to that, whatever the data.
    Checked,
    /// The user wrote `unsafe`, and may rely on any earlier check having passed.
    Promised,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Field(usize),
    Index(Operand),
    /// The only step from an element of a port: so many elements of its row, from that one on, as an array.
    Chunk(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinate {
    Item,
    Local,
    Frame,
    Origin,
    Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    Abs,
    Min,
    Max,
    CountOnes,
    LeadingZeros,
    /// Of a signed index outside an extent, and a [border rule](super::border_rule): the index inside that
    /// stands for it.
    Fold,
    /// Its operand, by a way that a compiler cannot see through.
    Opaque,
    /// The function of this name in C's maths library, whose arguments and result have one type.
    Library(&'static str),
}

/// Each gives the value that it found, except that `Store` gives the one that it wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Swap,
    CompareExchange,
    Load,
    Store,
}

impl AtomicOp {
    /// What a function for it calls its operands.
    pub fn operands(self) -> &'static [&'static str] {
        match self {
            Self::Load => &[],
            Self::CompareExchange => &["expected", "value"],
            _ => &["value"],
        }
    }
}

//! The typed IR of one kernel.
//!
//! Every call is inlined and every check is spelled out, so what remains is assignments to numbered
//! variables, structured control flow, and the few collective steps that each API does in its own way.
//! It holds no text of the user's that an emitter could print.

pub mod analysis;
mod bytes;
mod label;
mod types;
pub mod visit;

use std::any::Any;

pub use bytes::Bytes;
pub use label::Label;
pub use puna_syntax::Comparison;
pub use types::{Scalar, Type};

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: &'static str,
    pub rank: usize,
    /// The extents of a frame, or `None` in an item kernel.
    pub frame: Option<Vec<usize>>,
    pub ports: Vec<Port>,
    pub globals: Vec<GlobalUse>,
    pub constants: Vec<(Type, Vec<u8>)>,
    pub storage: Vec<Storage>,
    pub variables: Vec<Type>,
    pub sites: Vec<Site>,
    /// For each `check`, the number by which the CPU reports it, and its site.
    pub checks: Vec<(u32, usize)>,
    /// The bytes of the largest value that the CPU copies to its stack.
    pub largest_value: usize,
    pub body: Block,
}

/// One parameter, or one field of a struct of them.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub kind: PortKind,
    pub element: Type,
    pub rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortKind {
    Value,
    In,
    Out,
    Table,
    Window {
        radius: usize,
    },
    /// `Add`, `Min` or `Max` into one element.
    Reduction(AtomicOp),
    Bins,
    Atomic,
    Append,
    Scatter,
    FrameOut,
}

impl Port {
    pub fn is_float_sum(&self) -> bool {
        self.kind == PortKind::Reduction(AtomicOp::Add) && self.element == Scalar::F32.into()
    }
}

impl PortKind {
    /// Whether each item has an element of its own.
    pub fn is_per_item(self) -> bool {
        matches!(self, Self::In | Self::Out | Self::Window { .. })
    }
}

#[derive(Clone, Debug)]
pub struct GlobalUse {
    /// Whatever stands for the global in the runtime. The compiler only compares its address.
    pub declaration: &'static (dyn Any + Send + Sync),
    pub ty: Type,
    pub is_atomic: bool,
}

/// A place in the source that can fail the launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The text of the message, around its values.
    pub pieces: Vec<String>,
    /// For each value, whether it has a sign.
    pub is_signed: Vec<bool>,
    pub file: &'static str,
    pub line: u32,
}

/// What a window reads beyond the edge, as the number that a launch passes.
pub mod border_rule {
    pub const CLAMP: u32 = 0;
    pub const WRAP: u32 = 1;
    pub const MIRROR: u32 = 2;
    pub const CONSTANT: u32 = 3;
}

/// An array that belongs to a frame.
#[derive(Clone, Debug)]
pub struct Storage {
    pub element: Type,
    pub extents: Vec<usize>,
    /// If not, each item reaches its own slot only.
    pub is_shared: bool,
}

impl Storage {
    pub fn slots(&self) -> usize {
        self.extents.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.slots().saturating_mul(self.element.size())
    }
}

pub type Block = Vec<Statement>;
pub type Variable = usize;
pub type Target = usize;

#[derive(Clone, Debug)]
pub enum Statement {
    Define(Variable, Computation),
    Store(Place, Operand),
    If(Operand, Block, Block),
    /// With the most passes that it makes, if that is known.
    Loop(Option<usize>, Block),
    Labelled(Target, Block),
    /// Leaves the enclosing `Labelled`.
    Exit(Target),
    /// Fails the launch at a site, with the values for its message.
    Report(usize, Vec<Operand>),
    /// Leaves the item, the scan operator or, between phases, the frame. It passes no barrier that
    /// other threads reach.
    Abandon,
    /// Between phases: all threads leave the frame if this is true in any. The block may then leave its
    /// later frames here too.
    StopIfAny(Operand),
    Accumulate {
        port: usize,
        value: Operand,
    },
    Bin {
        port: usize,
        bin: Operand,
        weight: Operand,
    },
    Phase(Participants, Block),
    Scan(Box<Scan>),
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
    pub storage: usize,
    pub kind: ScanKind,
    /// `operator` reads these two and leaves its answer in `combined`.
    pub operands: [Variable; 2],
    pub operator: Block,
    pub combined: Operand,
    pub total: Variable,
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
    Coordinate(Coordinate, usize),
    /// The position of this item or slot in its frame or array.
    Slot,
    Extent {
        port: usize,
        axis: usize,
    },
    /// The offsets lie within the window's radius.
    Neighbour {
        port: usize,
        offsets: Vec<Operand>,
    },
    Atomic(AtomicOp, Place, Vec<Operand>),
}

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    pub path: Vec<Step>,
    pub ty: Type,
}

/// Every index in a root or a step is in bounds, unless the user wrote `unsafe`.
#[derive(Clone, Debug)]
pub enum Root {
    Variable(Variable),
    Constant(usize),
    /// A port that is passed by value.
    Argument(usize),
    /// The item's element of a port, or the frame's.
    Own(usize),
    Element(usize, Vec<Operand>, Safety),
    /// The length of an `Append`.
    Counter(usize),
    Global(usize),
    Shared(usize, Operand),
    PerItem(usize),
}

/// Why an access is in bounds and free of races.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    /// The types and the checks before it see to that, whatever the data.
    Checked,
    /// The user wrote `unsafe`, and may rely on any earlier check having passed.
    Promised,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Field(usize),
    Index(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// The function of this name in C's maths library, whose arguments and result have one type.
    Library(&'static str),
}

/// Each gives the value that it found.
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
}

impl Kernel {
    /// 1 in an item kernel.
    #[inline]
    pub fn frame_items(&self) -> usize {
        self.frame.iter().flatten().product()
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Constant(scalar, _) => scalar.into(),
            Operand::Variable(variable) => self.variables[variable].clone(),
        }
    }
}

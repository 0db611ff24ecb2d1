//! The typed IR of one kernel.
//!
//! Every call is inlined and every check is spelled out, so what remains is assignments to numbered
//! variables and structured control flow. It starts as what one *item* or frame does. The
//! [passes](crate::passes) replace its operations, a few at a time, until it says what one *thread* does.
//!
//! This file has a kernel's tables, and `code` its statements.

pub mod build;
mod bytes;
mod code;
mod ids;
mod label;
mod lengths;
mod text;
mod types;
mod variants;
pub mod verify;
pub mod visit;
mod wording;

use std::any::Any;
use std::collections::BTreeMap;

pub use bytes::Bytes;
pub use code::*;
pub use ids::*;
pub use label::{Convention, Label};
pub use lengths::LengthStep;
pub use puna_syntax::{Comparison, Output};
pub use types::{Scalar, Type};
pub use wording::*;

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: &'static str,
    pub rank: usize,
    /// The extents of a frame, or `None` in an item kernel.
    pub frame: Option<Vec<usize>>,
    pub ports: IdList<PortId, Port>,
    pub globals: IdList<GlobalId, GlobalUse>,
    pub constants: IdList<ConstantId, (Type, Vec<u8>)>,
    pub storage: IdList<StorageId, Storage>,
    pub variables: IdList<Variable, Type>,
    /// What passes call their variables, for those who read the output. No name is the user's.
    pub names: BTreeMap<Variable, String>,
    /// How many targets have been handed out.
    pub targets: usize,
    pub sites: IdList<SiteId, FailureSite>,
    /// For each `check`, the number by which the CPU reports it, and its site.
    pub checks: Vec<(u32, SiteId)>,
    pub prints: Option<Prints>,
    /// The operator of each [custom](Reducer::Custom) reduction that it adds to.
    pub operators: BTreeMap<PortId, Operator>,
    /// The ports of which it takes slices. The CPU needs their elements side by side.
    pub sliced: Vec<PortId>,
    /// The bytes of the largest value that the CPU copies to its stack.
    pub largest_value: usize,
    /// What comes before the body, and where each step fails. Lowering leaves none.
    pub lengths: Vec<(LengthStep, Option<SiteId>)>,
    pub body: Code,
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
    /// Many values into one element.
    Reduction(Reducer),
    Bins,
    Atomic,
    Append,
    /// A further column of the nearest `Append` before it, which is then a list of rows.
    AppendedColumn,
    Scatter,
    FrameOut,
    /// A piece of a view for each item or frame. The port's rank and extents are the piece's.
    Part {
        is_writable: bool,
    },
    /// An array in shared memory, whose length the launch gives.
    Shared,
}

/// How a reduction combines its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Sum,
    Min,
    Max,
    /// By the user's operator. The port's [companion](PortId::companion) is a value: the identity, and the operator.
    /// An item combines its values with its [own](Root::Own) element, which stands for its thread's subtotal.
    Custom,
}

/// Code that reads two operands and leaves its answer in `combined`, for use after the items have ended.
#[derive(Clone, Debug)]
pub struct Operator {
    pub operands: [Variable; 2],
    pub code: Code,
    pub combined: Operand,
}

impl PortId {
    /// The second port of a [`Shape::WithValue`](crate::input::Shape::WithValue).
    pub fn companion(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Port {
    /// What threads and blocks pass on of a reduction: the value, and in a sum of `f32` its rounding error too.
    pub fn subtotal(&self) -> Type {
        let is_float_sum =
            self.kind == PortKind::Reduction(Reducer::Sum) && self.element == Scalar::F32.into();
        Type::tuple(vec![self.element.clone(); 1 + usize::from(is_float_sum)])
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
#[derive(Clone, Debug, PartialEq)]
pub struct FailureSite {
    pub wording: Wording,
    pub subject: Option<Subject>,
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
    /// The port that gives its length and its place, in which case its `extents` count for nothing.
    pub sized_by: Option<PortId>,
}

impl Storage {
    pub fn per_item(element: Type, extents: Vec<usize>) -> Self {
        Self { element, extents, is_shared: false, sized_by: None }
    }

    pub fn shared(element: Type, extents: Vec<usize>) -> Self {
        Self { element, extents, is_shared: true, sized_by: None }
    }

    pub fn sized_by(port: PortId, element: Type) -> Self {
        Self { element, extents: vec![0], is_shared: true, sized_by: Some(port) }
    }

    pub fn slots(&self) -> usize {
        self.extents.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.slots().saturating_mul(self.element.size())
    }
}

impl Kernel {
    pub fn new_target(&mut self) -> Target {
        self.targets += 1;
        Target(self.targets)
    }

    pub fn reductions(&self) -> impl Iterator<Item = (PortId, Reducer)> {
        self.ports.entries().filter_map(|(id, port)| match port.kind {
            PortKind::Reduction(reducer) => Some((id, reducer)),
            _ => None,
        })
    }

    /// 1 in an item kernel.
    #[inline]
    pub fn frame_items(&self) -> usize {
        self.frame.iter().flatten().product()
    }

    /// Whether `root` lies in memory that the kernel can change, and that all the items of a frame reach.
    pub fn is_common(&self, root: &Root) -> bool {
        let is_common =
            |kind| matches!(kind, PortKind::Part { is_writable: true } | PortKind::Shared);
        match root {
            Root::Element(port, ..) => self.frame.is_some() && is_common(self.ports[*port].kind),
            other => matches!(other, Root::Shared(..)),
        }
    }

    /// The shared memory that a block takes before its launch adds any, wherever the driver puts padding.
    pub fn shared_bytes(&self) -> usize {
        let bytes = |storage: &Storage| {
            storage.element.size().max(1).saturating_mul(storage.slots().max(1)).next_multiple_of(8)
        };
        let is_fixed = |storage: &&Storage| storage.is_shared && storage.sized_by.is_none();
        self.storage.iter().filter(is_fixed).map(bytes).sum()
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Constant(scalar, _) => scalar.into(),
            Operand::Variable(variable) => self.variables[variable].clone(),
        }
    }
}

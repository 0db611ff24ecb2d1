//! The syntax tree of a kernel function, which `puna-macros` writes and `puna-compiler` reads. It is outside
//! puna's compatibility promise.
//!
//! The tree has no types, and does not say what a name means, because a macro cannot know either. Wherever rustc
//! has to be asked, it holds a number under which the answer is found: a [`SlotId`], a [`LineId`] or a
//! [`Name::Asked`]. It travels as a byte string, which costs rustc nothing to check however long the function is.

#![doc(hidden)]
#![allow(missing_docs, reason = "most variants are named after the Rust that they stand for")]

use std::ops::Bound;

use serde::{Deserialize, Serialize};

/// A question about a type, a callee or a constant. Each instantiation of a function has its own answers.
pub type SlotId = usize;
/// A position in the function's list of line numbers.
pub type LineId = usize;
/// A variable or a jump target, unique within its function.
pub type Id = u32;

#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// Whether failures are reported at the caller's line.
    pub tracks_caller: bool,
    pub receiver: Receiver,
    pub code: Callable,
    /// Every slot, in the order in which the answers arrive.
    pub slots: Vec<SlotId>,
}

impl Function {
    pub fn to_bytes(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_allocvec(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> postcard::Result<Self> {
        postcard::from_bytes(bytes)
    }
}

/// How a method takes `self`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Receiver {
    Value,
    Shared,
    Exclusive,
}

/// What a function and a closure have in common.
#[derive(Debug, Serialize, Deserialize)]
pub struct Callable {
    /// Each with the slot that names its type.
    pub parameters: Vec<(Pattern, SlotId)>,
    /// The slot that names the type of the result.
    pub result: SlotId,
    pub body: Node,
}

/// The variable or the label that a name refers to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Name {
    /// Only one in scope has this spelling.
    Only(Id),
    /// Several have. This is a position in the list of those that rustc chose.
    Asked(usize),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Node {
    Literal(SlotId, Literal),
    /// A literal `usize`.
    Position(u64),
    Message(String, LineId),
    Constant(SlotId),
    /// With a slot if an item may have the same name. The slot says which of the two is meant.
    Variable(Name, Option<SlotId>),
    Tuple(Vec<Node>),
    Array(SlotId, Vec<Node>),
    Repeat(SlotId, Box<Node>),
    /// A struct or a variant: its name, the fields that are given, and the value that supplies the others.
    Struct(SlotId, String, Vec<(String, Node)>, Option<Box<Node>>),
    Some(Box<Node>),
    /// The slot has the type, if that is plain data.
    None(SlotId),
    /// With whether the end is included.
    Range(Box<Node>, Box<Node>, bool),
    Field(Box<Node>, String, LineId),
    /// The slot leads to the user's `impl Index`, if that is what is called.
    Index(Box<Node>, Box<Node>, SlotId, LineId),
    /// What is sliced, and the start and the end of the range.
    Slice(Box<Node>, Box<Node>, Box<Bound<Node>>, LineId),
    /// With whether it is `&mut`.
    Borrow(Box<Node>, bool),
    Deref(Box<Node>, LineId),
    Cast(SlotId, Box<Node>),
    /// A value that rustc has coerced to the type which the slot names.
    Coerced(SlotId, Box<Node>, LineId),
    Call(Path, Vec<Node>, LineId),
    /// Two factors, whose product is fused with the sum that it is an operand of, if they are floats.
    Product(SlotId, Vec<Node>, LineId),
    /// The receiver, and the other arguments.
    Method(SlotId, Box<Node>, Vec<Node>, LineId),
    /// Under `move`, with the `mut` variables that it may name.
    Closure(Box<Callable>, Option<Vec<Id>>),
    /// A function that is passed in place of a closure.
    Function(Path, LineId),
    /// A call of a closure.
    Invoke(Box<Node>, Vec<Node>, LineId),
    Equal(SlotId, Box<Node>, Box<Node>, LineId),
    NotEqual(SlotId, Box<Node>, Box<Node>, LineId),
    Order(Comparison, Box<Node>, Box<Node>),
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    Assign(Box<Node>, Box<Node>),
    /// `_` on the left of an assignment.
    Discard,
    Update(Box<Update>),
    Let(Pattern, Option<Box<Node>>),
    /// The value, and the block after `else`.
    LetElse(Pattern, Box<Node>, Box<Node>),
    /// `let` in a condition. It is true if the pattern matches, and has then made its variables.
    Matches(Pattern, Box<Node>),
    /// `?`, with the body that it leaves.
    Try(Id, Box<Node>),
    /// With whether the last node is the block's value.
    Block(Vec<Node>, bool),
    Labelled(Id, Box<Node>),
    If(Box<Node>, Box<Node>, Box<Node>),
    Match(Box<Node>, Vec<Arm>),
    Loop(Id, Box<Node>),
    For(Id, Pattern, Box<Node>, Box<Node>),
    Break(Name, Box<Node>),
    Continue(Name),
    Fail(Text, LineId),
    Print(Text, Output, LineId),
}

impl Node {
    pub const UNIT: Self = Self::Tuple(Vec::new());
}

/// What a failure or a print says.
#[derive(Debug, Serialize, Deserialize)]
pub struct Text {
    pub template: String,
    pub values: Vec<Node>,
    /// The slot that formats the values. Without one, the template is the whole text.
    pub formatter: Option<SlotId>,
}

/// Where a print goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    Standard,
    Error,
}

/// A function or an operator.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Path {
    /// The slot of the marked function that kernel code calls.
    pub callee: SlotId,
    /// The slot that says whether plain Rust would call the same one, if it could be another.
    pub identity: Option<SlotId>,
}

/// `+=` or one of its kin.
#[derive(Debug, Serialize, Deserialize)]
pub struct Update {
    pub operator: SlotId,
    pub target: Node,
    pub value: Node,
    /// Rust evaluates the value first between primitives, and otherwise the target. Where that can matter, this
    /// slot says which it is.
    pub order: Option<SlotId>,
    pub line: LineId,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Literal {
    /// In two's complement. Also `bool`.
    Integer(u64),
    /// The bits as an `f32` and as an `f64`, each rounded once.
    Float(u32, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Node>,
    pub body: Node,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Pattern {
    Any,
    /// `..` among parts.
    Rest,
    /// With whether it is `mut`, and what follows `@`.
    Bind(Id, bool, Box<Pattern>),
    /// A bare name in a `match`. The slot says whether it is a constant or a new variable.
    BindOrEqual(Id, SlotId),
    Deref(Box<Pattern>),
    Parts(Vec<Pattern>),
    Fields(Vec<(String, Pattern)>),
    /// Of an array or a slice.
    Elements(Vec<Pattern>),
    /// The name of a struct or a variant, and the pattern of its fields.
    Named(String, Box<Pattern>),
    /// The name of a variant that has no fields.
    Unit(String),
    /// The cases, and the variables that each of them makes.
    Either(Vec<Pattern>, Vec<Id>),
    Equal(Limit),
    /// With whether the end is included.
    Range(Option<Limit>, Option<Limit>, bool),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Limit {
    Literal(Literal),
    Constant(SlotId),
}

//! The syntax tree that the macros leave in a static beside each function.
//!
//! It has no types. A node that needs one, or a callee or a constant, holds a [`SlotId`] into the
//! function's witnesses, which differ for each instantiation of its generics.

pub use crate::ir::Comparison;

/// A position in a function's list of witnesses.
pub type SlotId = usize;
/// A variable or a jump target, unique within its function.
pub type Id = u32;
/// A line of the function's file.
pub type Line = u32;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    /// Whether failures are reported at the caller's line.
    pub tracks_caller: bool,
    pub receiver: Receiver,
    pub parameters: &'static [Pattern],
    pub body: Node,
}

/// How a method takes `self`.
#[derive(Clone, Copy, Debug)]
pub enum Receiver {
    Value,
    Shared,
    Exclusive,
}

#[derive(Debug)]
pub enum Node {
    Literal(SlotId, Literal),
    Message(&'static str, Line),
    Constant(SlotId),
    Variable(Id),
    Tuple(&'static [Node]),
    Array(SlotId, &'static [Node]),
    Repeat(SlotId, &'static Node),
    /// The fields that are given, and the value that supplies the others.
    Struct(SlotId, &'static [(&'static str, Node)], Option<&'static Node>),
    Field(&'static Node, &'static str),
    Index(&'static Node, &'static Node, Line),
    /// With whether it is `&mut`.
    Borrow(&'static Node, bool),
    Deref(&'static Node),
    Cast(SlotId, &'static Node),
    /// A function or an operator.
    Call(SlotId, &'static [Node], Line),
    Method(SlotId, &'static Node, &'static [Node], Line),
    Closure(&'static [Pattern], &'static Node),
    /// A function that is passed in place of a closure.
    Function(SlotId, Line),
    /// A call of a closure.
    Invoke(&'static Node, &'static [Node]),
    Equal(SlotId, &'static Node, &'static Node, Line),
    NotEqual(SlotId, &'static Node, &'static Node, Line),
    Order(Comparison, &'static Node, &'static Node),
    And(&'static Node, &'static Node),
    Or(&'static Node, &'static Node),
    Assign(&'static Node, &'static Node),
    /// `_` on the left of an assignment.
    Discard,
    /// `+=` and its kin.
    Update(SlotId, &'static Node, &'static Node, Line),
    Let(Pattern, Option<&'static Node>),
    /// With whether the last node is the block's value.
    Block(&'static [Node], bool),
    Labelled(Id, &'static Node),
    If(&'static Node, &'static Node, &'static Node),
    Match(&'static Node, &'static [Arm]),
    Loop(Id, &'static Node),
    For(Id, Pattern, &'static Sequence, &'static Node),
    Break(Id, &'static Node),
    Continue(Id),
    /// The text around the values, and the values.
    Fail(&'static [&'static str], &'static [Node], Line),
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    /// In two's complement. Also `bool`.
    Integer(u64),
    /// The bits as an `f32` and as an `f64`, each rounded once.
    Float(u32, u64),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Node>,
    pub body: Node,
}

#[derive(Debug)]
pub enum Pattern {
    Any,
    /// `..` among parts.
    Rest,
    /// With whether it is `mut`, and what follows `@`.
    Bind(Id, bool, &'static Pattern),
    Deref(&'static Pattern),
    Parts(&'static [Pattern]),
    Fields(&'static [(&'static str, Pattern)]),
    Either(&'static [Pattern]),
    Equal(Limit),
    /// With whether the end is included.
    Range(Option<Limit>, Option<Limit>, bool),
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Literal(Literal),
    Constant(SlotId),
}

/// What a `for` runs over.
#[derive(Debug)]
pub enum Sequence {
    /// With whether the end is included.
    Range(Node, Node, bool),
    Elements(Node),
    Reversed(&'static Sequence),
    Numbered(&'static Sequence),
    Stepped(&'static Sequence, Node, Line),
}

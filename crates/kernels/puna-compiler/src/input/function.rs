//! What a function says about itself: its syntax tree, and rustc's answers to the questions in it.

use std::sync::OnceLock;

use puna_syntax::Function;

use super::Intrinsic;
use crate::ir::{Bytes, Formatter, GlobalUse, Type};

/// What all the instantiations of one function share.
#[derive(Debug)]
pub struct Source {
    encoded: &'static [u8],
    decoded: OnceLock<Option<Function>>,
    pub(crate) file: &'static str,
    pub(crate) module: &'static str,
    /// The number of each `LineId`.
    pub(crate) lines: &'static [u32],
    /// The variable or the label of each `Name::Asked`.
    pub(crate) names: &'static [puna_syntax::Id],
}

impl Source {
    pub const fn new(
        encoded: &'static [u8],
        file: &'static str,
        module: &'static str,
        lines: &'static [u32],
        names: &'static [puna_syntax::Id],
    ) -> Self {
        Self { encoded, decoded: OnceLock::new(), file, module, lines, names }
    }

    /// `None` if the macros are from another version of puna.
    pub(crate) fn function(&self) -> Option<&Function> {
        self.decoded.get_or_init(|| Function::from_bytes(self.encoded).ok()).as_ref()
    }
}

/// One instantiation of a function.
#[derive(Debug)]
pub struct Callee(pub(crate) Definition);

#[derive(Debug)]
pub(crate) enum Definition {
    Intrinsic(Intrinsic),
    Function(&'static Source, Fact),
}

impl Callee {
    pub fn intrinsic(intrinsic: Intrinsic) -> Self {
        Self(Definition::Intrinsic(intrinsic))
    }

    /// # Safety
    ///
    /// The source and the facts describe one function that rustc has checked.
    #[expect(unsafe_code, reason = "launches trust what is lowered from a function")]
    pub unsafe fn function(source: &'static Source, facts: Fact) -> Self {
        Self(Definition::Function(source, facts))
    }
}

/// What rustc found out about one slot. Each is a constant, so a long function adds data and no code.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// The facts of the slots that this one was split into.
    Group(&'static [Fact]),
    Type(fn() -> Type),
    /// Of a type that need not be data, as `type_name` gives it.
    TypeName(fn() -> &'static str),
    Callee(fn() -> Callee),
    /// The `type_name`s of the twin that a path leads to, and of the function that it names in plain Rust.
    Identity(fn() -> [&'static str; 2]),
    BuiltInIndexing,
    /// The user's `impl Index`, or with `true` its `impl IndexMut`, and the `type_name` of the index.
    Indexing(fn(bool) -> Option<Callee>, fn() -> &'static str),
    Meaning(fn() -> Meaning),
    /// The type of the values in a format string, as nested pairs, and what writes them.
    Format(fn() -> Type, Formatter),
    /// Whether an update is between primitives, and so evaluates its value before its target.
    IsPrimitive(bool),
}

impl Fact {
    /// Visits the facts that are not groups, in order.
    pub(crate) fn for_each_leaf(self, visit: &mut impl FnMut(Fact)) {
        match self {
            Self::Group(facts) => facts.iter().for_each(|fact| fact.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }
}

/// What a name or a constant expression stands for.
#[derive(Debug)]
pub enum Meaning {
    Variable,
    Value(Type, Bytes),
    /// A reference to this value.
    Reference(Type, Bytes),
    Global(GlobalUse),
    /// An item that kernel code cannot use as a value, such as a function.
    Unusable,
}

/// The type of a parameter that a `#[cfg]` has removed.
#[derive(Debug)]
pub struct Absent;

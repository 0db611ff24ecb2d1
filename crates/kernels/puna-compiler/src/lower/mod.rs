//! From syntax trees and their witnesses to the IR.
//!
//! Lowering is an interpreter whose run-time values are IR. It inlines every call, so references,
//! closures and parameters such as `In` exist only here, as `Val`s. rustc has checked the program
//! already; the few things that it accepts and a device cannot run are refused, with their place.

mod access;
mod append;
mod call;
mod choice;
mod closure;
mod control;
mod convention;
mod cursor;
mod equality;
mod expr;
mod frame;
mod fuse;
mod holder;
mod iterator;
mod memory;
mod pattern;
mod place;
mod range;
mod report;
mod resolve;
mod sequence;
mod slice;
mod value;
mod variant;
mod warp;

use std::collections::HashMap;

use puna_syntax::{Function, Id, LineId};

use crate::input::{Callee, Definition, Fact, Shape, Source};
use crate::ir::{
    Code, Kernel, Label, Operand, Port, PortKind, Root, Statement, StorageId, Type, Variable,
};

use control::Join;
pub use expr::MOST_DEPTH;
use frame::Phase;
use holder::Holder;
use value::Val;

/// Why lowering left an expression without a value.
enum Stop {
    /// Control never gets past it.
    Diverged,
    Refused(String),
}

type Flow<T> = Result<T, Stop>;

#[derive(Clone, Copy)]
struct Location {
    file: &'static str,
    line: u32,
}

/// One inlined call.
struct Activation {
    /// No other call has this number.
    number: usize,
    source: &'static Source,
    function: &'static Function,
    /// One for each slot.
    facts: Vec<Fact>,
    caller: Location,
    variables: HashMap<Id, Val>,
    breaks: HashMap<Id, Join>,
    continues: HashMap<Id, Join>,
}

struct Lowering {
    kernel: Kernel,
    /// The statements of the block that is being built.
    block: Code,
    activations: Vec<Activation>,
    /// The activation whose names are in scope: the last, except inside a closure.
    current: usize,
    /// How many expressions are being evaluated, each inside the last.
    depth: usize,
    /// The parts of the arrays and tuples that never change, so that constants among them stay constants.
    known_parts: HashMap<Variable, Vec<Operand>>,
    /// The products that wait to be fused, with their factors.
    products: Vec<(Operand, [Operand; 2])>,
    holders: Vec<Holder>,
    /// The copies that `move` closures have taken.
    moved: Vec<Variable>,
    /// How many calls have been inlined.
    calls: usize,
    phase: Option<Phase>,
    /// The per-item storage in which scans and warps work.
    scratch: Vec<StorageId>,
    /// The latest line seen, for refusals.
    location: Location,
}

/// The IR of a kernel, or why there is none.
pub fn lower(
    callee: Callee,
    shape: Shape,
    rank: usize,
    frame: Option<Vec<usize>>,
) -> Result<Kernel, String> {
    let Definition::Function(source, _) = callee.0 else {
        return Err("an intrinsic is not a kernel".into());
    };
    let function = source.function().ok_or(call::OTHER_VERSION)?;
    let work = if frame.is_some() { Val::Frame } else { Val::Item };
    let kernel = Kernel {
        name: &function.name,
        rank,
        frame,
        variables: [Type::record([])].into_iter().collect(),
        ..Kernel::default()
    };
    let location = Location { file: source.file, line: 0 };
    let mut lowering = Lowering {
        kernel,
        block: Vec::new(),
        activations: Vec::new(),
        current: 0,
        depth: 0,
        known_parts: HashMap::new(),
        products: Vec::new(),
        holders: Vec::new(),
        moved: Vec::new(),
        calls: 0,
        phase: None,
        scratch: Vec::new(),
        location,
    };
    let Val::Group(parameters) = lowering.open("", shape) else {
        return Err("a kernel takes a list".into());
    };
    let arguments =
        std::iter::once(work).chain(parameters.into_iter().map(|(_, parameter)| parameter));
    let started = lowering.zero_shared_slices();
    match started.and_then(|()| lowering.apply(callee, arguments.collect(), location)) {
        Ok(_) | Err(Stop::Diverged) => {
            access::delegate_writes(&lowering.kernel, &mut lowering.block);
            Ok(Kernel { body: lowering.block, ..lowering.kernel })
        }
        Err(Stop::Refused(reason)) => {
            Err(format!("kernel `{}` cannot run: {reason}", function.name))
        }
    }
}

impl Lowering {
    /// Adds a parameter's ports to the kernel.
    fn open(&mut self, name: &str, shape: Shape) -> Val {
        match shape {
            Shape::Port(mut port) => {
                let (kind, ty) = (port.kind, port.element.clone());
                port.name = name.to_owned();
                let number = self.kernel.ports.push(port);
                if kind == PortKind::Value {
                    Val::fixed(Root::Argument(number), ty)
                } else {
                    Val::Port(number)
                }
            }
            Shape::WithValue(port, element) => {
                let opened = self.open(name, Shape::Port(port));
                let value = Port { name: String::new(), kind: PortKind::Value, element, rank: 0 };
                self.open(name, Shape::Port(value));
                opened
            }
            Shape::Group(members) => {
                let open = |(label, shape): (Label, Shape)| {
                    let is_field = !label.name.is_empty() && !label.name.starts_with('[');
                    let dot = if is_field && !name.is_empty() { "." } else { "" };
                    let member = self.open(&format!("{name}{dot}{}", label.name), shape);
                    (label, member)
                };
                Val::Group(members.into_iter().map(open).collect())
            }
        }
    }

    fn activation(&mut self) -> &mut Activation {
        &mut self.activations[self.current]
    }

    /// Where a failure at `line` of the current function is reported.
    fn locate(&mut self, line: LineId) -> Location {
        let Activation { function, caller, .. } = *self.activation();
        self.location = if function.tracks_caller { caller } else { self.written_at(line) };
        self.location
    }

    fn written_at(&self, line: LineId) -> Location {
        let source = self.activations[self.current].source;
        Location { file: source.file, line: source.lines[line] }
    }

    fn refuse<T>(&self, reason: &str) -> Flow<T> {
        let name = self
            .activations
            .get(self.current)
            .map_or(self.kernel.name, |activation| &activation.function.name);
        let Location { file, line } = self.location;
        let line = if line == 0 { String::new() } else { format!(":{line}") };
        Err(Stop::Refused(format!("in `{name}`, near {file}{line}, {reason}")))
    }

    fn variable(&mut self, ty: Type) -> Variable {
        self.note_copy(&ty);
        self.kernel.variables.push(ty)
    }

    fn note_copy(&mut self, ty: &Type) {
        self.kernel.largest_value = self.kernel.largest_value.max(ty.size());
    }

    fn emit(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    /// Builds a block of its own. Its result is `None` if control never reaches its end.
    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Code, Option<T>)> {
        let outer = std::mem::take(&mut self.block);
        let result = build(self);
        let block = std::mem::replace(&mut self.block, outer);
        match result {
            Ok(value) => Ok((block, Some(value))),
            Err(Stop::Diverged) => Ok((block, None)),
            Err(refusal) => Err(refusal),
        }
    }
}

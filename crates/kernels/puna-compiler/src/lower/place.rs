//! Expressions that name a place, and assignments to them.

use puna_syntax::{LineId, Node, SlotId};

use super::value::Val;
use super::{Flow, Location, Lowering};
use crate::input::Fact;
use crate::ir::Scalar;

impl Lowering {
    /// What `node` stands for. `is_exclusive` says that it may be written, and so chooses `IndexMut` over `Index`.
    pub(super) fn place(&mut self, node: &'static Node, is_exclusive: bool) -> Flow<Val> {
        match node {
            Node::Field(base, name, line) => {
                let (base, _) = (self.base(base, is_exclusive)?, self.locate(*line));
                self.field(base, name)
            }
            Node::Index(base, index, slot, line) => {
                let base = self.base(base, is_exclusive)?;
                self.indexed(base, index, *slot, *line, is_exclusive)
            }
            Node::Slice(base, start, end, line) => {
                let (base, start) = (self.base(base, is_exclusive)?, self.data(start)?);
                let base = if is_exclusive { self.borrow(base, true)?.referent() } else { base };
                self.slice(base, start, end, *line)
            }
            _ => self.evaluate(node),
        }
    }

    fn base(&mut self, node: &'static Node, is_exclusive: bool) -> Flow<Val> {
        let base = self.place(node, is_exclusive)?;
        self.settled(base)
    }

    fn indexed(
        &mut self,
        base: Val,
        node: &'static Node,
        slot: SlotId,
        line: LineId,
        is_exclusive: bool,
    ) -> Flow<Val> {
        let (mut index, at) = (self.value(node)?, self.locate(line));
        let Fact::Indexing(callee, index_type) = self.fact(slot) else {
            return self.built_in_index(base, index, at);
        };
        let Some(callee) = callee(is_exclusive) else {
            return self
                .refuse("`IndexMut` needs `#[puna::func]`, and no more bounds than `Index` has");
        };
        if let (Node::Position(_), Some(ty)) = (node, integer_named(index_type())) {
            let position = self.operand(index)?;
            index = Val::Data(self.convert(position, ty));
        }
        let base = self.borrow(base, is_exclusive)?;
        let found = self.apply(callee, vec![base, index], at)?;
        self.dereference(found)
    }

    fn built_in_index(&mut self, base: Val, index: Val, at: Location) -> Flow<Val> {
        match base {
            Val::Choice(choice) => self.dispatch_to_place(choice, &mut |lowering, base| {
                lowering.built_in_index(base, index.clone(), at)
            }),
            Val::Slice(_) | Val::Group(_) => {
                let (position, length) = (self.operand(index)?, self.length_of(&base)?);
                self.check_bounds(position, length, at);
                self.element_at(base, position)
            }
            _ => self.index(base, index, at),
        }
    }

    /// `*reference`.
    pub(super) fn dereference(&mut self, reference: Val) -> Flow<Val> {
        match self.current_value(reference)? {
            Val::Reference(referent) => Ok(*referent),
            _ => self.refuse("`*` works on references only, as kernel code cannot use `Deref`"),
        }
    }

    /// What lies behind any number of references, and of variables that hold them.
    pub(super) fn settled(&mut self, val: Val) -> Flow<Val> {
        match val.referent() {
            held if held.is_held() => self.current_value(held).and_then(|val| self.settled(val)),
            other => Ok(other),
        }
    }

    /// What `val` holds if it is a variable that holds no data, and otherwise `val`.
    pub(super) fn current_value(&mut self, val: Val) -> Flow<Val> {
        match val {
            Val::Held(holder) => self.held(holder),
            Val::Choice(choice) if val.is_held() => self.dispatch(choice, &mut Self::current_value),
            other => Ok(other),
        }
    }

    pub(super) fn assign(&mut self, target: &'static Node, value: Val) -> Flow<()> {
        match *target {
            Node::Discard => Ok(()),
            Node::Tuple(ref targets) => targets
                .iter()
                .zip(self.parts(value)?)
                .try_for_each(|(target, part)| self.assign(target, part)),
            Node::Variable(name, _)
                if let id = self.resolve(name)
                    && matches!(self.activation().variables.get(&id), Some(Val::Unset)) =>
            {
                let place = self.mutable(value)?;
                self.activation().variables.insert(id, place);
                Ok(())
            }
            _ => {
                let target = self.place(target, true)?;
                self.put(target, value)
            }
        }
    }

    pub(super) fn put(&mut self, target: Val, value: Val) -> Flow<()> {
        match target {
            Val::Held(holder) => self.hold(holder, value),
            Val::Group(members) => (members.into_iter().zip(self.parts(value)?))
                .try_for_each(|((_, member), part)| self.put(member, part)),
            Val::Choice(choice) => {
                let put = &mut |lowering: &mut Self, target| {
                    lowering.put(target, value.clone()).map(|()| Val::UNIT)
                };
                self.dispatch(choice, put).map(drop)
            }
            _ => match self.natural_type(&target) {
                Some(ty) => self.operand_as(value, &ty).and_then(|value| self.store(target, value)),
                None => self.refuse(
                    "only data, references and tables can be assigned: use a new `let`, or assign a reference to it",
                ),
            },
        }
    }
}

/// The integer type of this `type_name`.
fn integer_named(name: &str) -> Option<Scalar> {
    Some(match name {
        "i8" => Scalar::I8,
        "i16" => Scalar::I16,
        "i32" => Scalar::I32,
        "i64" => Scalar::I64,
        "isize" => Scalar::ISIZE,
        "u8" => Scalar::U8,
        "u16" => Scalar::U16,
        "u32" => Scalar::U32,
        "u64" => Scalar::U64,
        _ => return None,
    })
}

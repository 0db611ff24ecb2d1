//! Expressions.

use puna_syntax::{Literal, Name, Node, SlotId};

use super::iterator::Chain;
use super::value::{Val, extended, part_of};
use super::{Flow, Lowering};
use crate::input::Meaning;
use crate::ir::{Computation, GlobalUse, Operand, Place, Root, Scalar, Statement, Step, Type};

/// How deeply expressions and calls may nest. rustc refuses recursion unless it goes through generics or operators,
/// and this stops the rest.
pub const MOST_DEPTH: usize = 4096;

impl Lowering {
    /// The value of `node`, read at once.
    pub(super) fn value(&mut self, node: &'static Node) -> Flow<Val> {
        let val = self.evaluate(node)?;
        Ok(self.read(val))
    }

    pub(super) fn values(&mut self, nodes: &'static [Node]) -> Flow<Vec<Val>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    pub(super) fn data(&mut self, node: &'static Node) -> Flow<Operand> {
        let val = self.evaluate(node)?;
        self.operand(val)
    }

    /// What `node` stands for, which is a place if it names one.
    pub(super) fn evaluate(&mut self, node: &'static Node) -> Flow<Val> {
        if self.depth == MOST_DEPTH {
            let reason = format!(
                "kernel code cannot contain recursion, or nest more than {MOST_DEPTH} levels deep"
            );
            return self.refuse(&reason);
        }
        self.depth += 1;
        let val = self.evaluate_node(node);
        self.depth -= 1;
        val
    }

    fn evaluate_node(&mut self, node: &'static Node) -> Flow<Val> {
        let truth = |value| move |_: &mut Self| Ok(Val::Data(Operand::truth(value)));
        Ok(match node {
            &Node::Literal(slot, literal) => match self.witnessed_type(slot)? {
                Type::Scalar(ty) => Val::Data(typed_literal(literal, ty)),
                _ => return self.refuse("a literal is not a number"),
            },
            &Node::Position(position) => Val::Data(Operand::Constant(Scalar::USIZE, position)),
            Node::Message(text, line) => Val::Message(text, self.written_at(*line)),
            &Node::Constant(slot) => self.named_constant(slot)?,
            &Node::Variable(name, item) => self.name(name, item)?,
            Node::Tuple(parts) => Val::tuple(self.values(parts)?),
            Node::Array(slot, elements) => {
                let ty = self.witnessed_type(*slot)?;
                let elements = elements.iter().map(|element| self.element_for(&ty, element));
                let elements = elements.collect::<Flow<_>>()?;
                Val::Data(self.aggregate(ty, elements))
            }
            Node::Repeat(slot, element) => self.repeat(*slot, element)?,
            Node::Struct(slot, name, fields, rest) => {
                self.record(*slot, name, fields, rest.as_deref())?
            }
            Node::Some(inside) => self.value(inside).and_then(|inside| self.some(inside))?,
            &Node::None(slot) => self.none(slot)?,
            Node::Range(start, end, is_closed) => {
                Val::iterator(Chain::Range(self.data(start)?, self.data(end)?, *is_closed))
            }
            Node::Field(..) | Node::Index(..) | Node::Slice(..) => self.place(node, false)?,
            Node::Borrow(place, is_exclusive) => {
                let place = self.place(place, *is_exclusive)?;
                self.borrow(place, *is_exclusive)?
            }
            Node::Deref(reference, line) => {
                let (reference, _) = (self.evaluate(reference)?, self.locate(*line));
                self.dereference(reference)?
            }
            Node::Cast(slot, value) => match (self.data(value)?, self.witnessed_type(*slot)?) {
                (value, Type::Scalar(to)) => Val::Data(self.cast(value, to)?),
                (value, _) => Val::Data(value),
            },
            Node::Coerced(slot, value, line) => {
                let (value, _) = (self.evaluate(value)?, self.locate(*line));
                self.confirm_type(&value, *slot).map(|()| value)?
            }
            Node::Call(path, arguments, line) => {
                let arguments = self.values(arguments)?;
                self.call(*path, arguments, *line)?
            }
            Node::Product(slot, factors, line) => self.product(*slot, factors, *line)?,
            Node::Method(slot, receiver, arguments, line) => {
                self.method(*slot, receiver, arguments, *line)?
            }
            Node::Closure(code, moved) => self.closure(code, moved.as_deref())?,
            &Node::Function(path, line) => {
                let at = self.locate(line);
                Val::Function(self.callee_at(path)?, at)
            }
            Node::Invoke(closure, arguments, line) => {
                self.locate(*line);
                let (closure, arguments) = (self.value(closure)?, self.values(arguments)?);
                self.invoke(closure, arguments)?
            }
            Node::Equal(slot, left, right, line) => {
                Val::Data(self.equal(*slot, left, right, *line)?)
            }
            Node::NotEqual(slot, left, right, line) => {
                let is_equal = self.equal(*slot, left, right, *line)?;
                Val::Data(self.compute(Scalar::Bool, Computation::Not(is_equal)))
            }
            Node::Order(comparison, left, right) => {
                let (left, right) = (self.data(left)?, self.data(right)?);
                Val::Data(self.compare_numbers(*comparison, left, right)?)
            }
            Node::And(left, right) => {
                self.conditional(left, |lowering| lowering.value(right), truth(false))?
            }
            Node::Or(left, right) => {
                let left = self.data(left)?;
                self.branch(left, truth(true), |lowering| lowering.value(right))?
            }
            Node::Assign(target, value) => {
                let value = self.value(value)?;
                self.assign(target, value).map(|()| Val::UNIT)?
            }
            Node::Discard => return self.refuse("`_` is not a value"),
            Node::Update(update) => self.update(update)?,
            Node::Let(pattern, value) => {
                let value = value.as_ref().map_or(Ok(Val::Unset), |value| self.evaluate(value))?;
                self.bind(pattern, value).map(|()| Val::UNIT)?
            }
            Node::LetElse(pattern, value, otherwise) => {
                let value = self.evaluate(value)?;
                let matches = self.test(pattern, value.clone())?;
                self.branch(matches, |_| Ok(Val::UNIT), |lowering| lowering.value(otherwise))?;
                self.bind(pattern, value).map(|()| Val::UNIT)?
            }
            Node::Block(nodes, has_value) => {
                let last = nodes.iter().try_fold(Val::UNIT, |_, node| self.value(node))?;
                if *has_value { last } else { Val::UNIT }
            }
            Node::Labelled(id, body) => self.labelled(*id, |lowering| lowering.value(body))?,
            Node::If(condition, then, otherwise) => self.conditional(
                condition,
                |lowering| lowering.value(then),
                |lowering| lowering.value(otherwise),
            )?,
            Node::Matches(..) => self.conditional(node, truth(true), truth(false))?,
            Node::Try(body, value) => self.propagate(*body, value)?,
            Node::Match(subject, arms) => self.choose(subject, arms)?,
            &Node::Loop(id, ref body) => {
                self.labelled(id, |lowering| lowering.forever(|lowering| lowering.pass(id, body)))?
            }
            Node::For(id, pattern, sequence, body) => {
                self.for_loop(*id, pattern, sequence, body)?
            }
            Node::Break(label, value) => {
                let value = self.value(value)?;
                return self.jump(|activation| &mut activation.breaks, self.resolve(*label), value);
            }
            &Node::Continue(label) => {
                return self.jump(
                    |activation| &mut activation.continues,
                    self.resolve(label),
                    Val::UNIT,
                );
            }
            Node::Fail(text, line) => return self.fail(text, *line),
            Node::Print(text, output, line) => self.print(text, *output, *line)?,
        })
    }

    /// A variable, unless the slot `item` says that the name is an item's.
    fn name(&mut self, name: Name, item: Option<SlotId>) -> Flow<Val> {
        if let Some(slot) = item.filter(|&slot| !matches!(self.meaning(slot), Meaning::Variable)) {
            return self.named_constant(slot);
        }
        let id = self.resolve(name);
        let variable = self.activation().variables.get(&id).cloned();
        variable.map_or_else(|| self.refuse("a variable is used before it has a value"), Ok)
    }

    pub(super) fn named_constant(&mut self, slot: SlotId) -> Flow<Val> {
        match self.meaning(slot) {
            Meaning::Value(ty, bytes) => Ok(self.constant(ty, bytes)),
            Meaning::Reference(ty, bytes) => Ok(Val::reference(self.constant(ty, bytes))),
            Meaning::Global(global) => self.use_global(global),
            Meaning::Variable => self.refuse("a variable stands where only a constant can"),
            Meaning::Unusable => {
                self.refuse("an item that is not data has the name of a variable: rename one")
            }
        }
    }

    fn use_global(&mut self, global: GlobalUse) -> Flow<Val> {
        let globals = &mut self.kernel.globals;
        match globals.find(|known| std::ptr::addr_eq(known.declaration, global.declaration)) {
            Some(number)
                if globals[number].ty == global.ty
                    && globals[number].is_atomic == global.is_atomic =>
            {
                Ok(Val::Global(number))
            }
            Some(_) => self.refuse("one global is used with two types"),
            None => Ok(Val::Global(globals.push(global))),
        }
    }

    fn repeat(&mut self, slot: SlotId, element: &'static Node) -> Flow<Val> {
        let ty = self.witnessed_type(slot)?;
        let element = self.element_for(&ty, element)?;
        let Type::Array(element_type, length) = ty.clone() else {
            return self.refuse("an array has another type");
        };
        let array = self.variable(ty.clone());
        let whole = Place { root: Root::Variable(array), path: Vec::new(), ty };
        self.count(Operand::index(0), Operand::index(length), |lowering, position| {
            lowering.emit(Statement::Store(
                extended(&whole, Step::Index(position), &element_type),
                element,
            ));
            Ok(())
        })?;
        Ok(Val::Data(Operand::Variable(array)))
    }

    /// A struct, or the variant `name` of an enum.
    fn record(
        &mut self,
        slot: SlotId,
        name: &str,
        given: &'static [(String, Node)],
        rest: Option<&'static Node>,
    ) -> Flow<Val> {
        let values: Vec<_> =
            given.iter().map(|(_, value)| self.value(value)).collect::<Flow<_>>()?;
        let ty = self.witnessed_type(slot)?;
        let (record, place) = if ty.variants().is_some() {
            self.start_variant(ty, name)?
        } else {
            let record = self.variable(ty.clone());
            if let Some(rest) = rest {
                let rest = self.data(rest)?;
                self.emit(Statement::Define(record, Computation::Copy(rest)));
            }
            (record.into(), Place::whole(Root::Variable(record), ty))
        };
        let Type::Record(fields) = &place.ty else {
            return self.refuse("a struct has another type");
        };
        for ((name, _), value) in given.iter().zip(values) {
            let position = self.field_position(fields.iter().map(|(label, _)| label), name)?;
            let value = self.operand_as(value, &fields[position].1)?;
            self.emit(Statement::Store(part_of(&place, position), value));
        }
        Ok(Val::Data(record))
    }

    /// The value of `node`, as an element of the array `ty`.
    fn element_for(&mut self, ty: &Type, node: &'static Node) -> Flow<Operand> {
        let Type::Array(element, _) = ty else { return self.refuse("an array has another type") };
        self.evaluate(node).and_then(|value| self.operand_as(value, element))
    }
}

pub(super) fn typed_literal(literal: Literal, ty: Scalar) -> Operand {
    let bits = match literal {
        Literal::Integer(bits) => ty.truncate(bits),
        Literal::Float(single, _) if ty == Scalar::F32 => u64::from(single),
        Literal::Float(_, double) => double,
    };
    Operand::Constant(ty, bits)
}

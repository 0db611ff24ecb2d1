//! Expressions.

use super::value::{Val, extended, part_of};
use super::{Flow, Location, Lowering, Stop};
use crate::ir::{Computation, Operand, Place, Root, Scalar, Statement, Step, Type};
use crate::twin::Fact;
use crate::twin::syntax::{Literal, Node, SlotId};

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
    ///
    /// The nodes that nest deepest come first and keep this frame small: in a debug build the others
    /// would fill a thread's stack.
    pub(super) fn evaluate(&mut self, node: &'static Node) -> Flow<Val> {
        match *node {
            Node::Call(slot, arguments, line) => {
                self.values(arguments).and_then(|values| self.call(slot, values, line))
            }
            Node::Method(slot, receiver, arguments, line) => {
                self.method(slot, receiver, arguments, line)
            }
            Node::Update(slot, target, value, line) => self.update(slot, target, value, line),
            Node::Let(ref pattern, value) => {
                let value = value.map_or(Ok(Val::Unset), |value| self.evaluate(value));
                value.and_then(|value| self.bind(pattern, value)).map(|()| Val::UNIT)
            }
            Node::Block(nodes, has_value) => {
                let last = nodes.iter().try_fold(Val::UNIT, |_, node| self.value(node));
                last.map(|last| if has_value { last } else { Val::UNIT })
            }
            Node::Labelled(id, body) => self.labelled(id, |lowering| lowering.value(body)),
            Node::If(condition, then, otherwise) => self.data(condition).and_then(|condition| {
                self.branch(
                    condition,
                    |lowering| lowering.value(then),
                    |lowering| lowering.value(otherwise),
                )
            }),
            Node::Match(subject, arms) => self.choose(subject, arms),
            Node::Loop(id, body) => {
                self.labelled(id, |lowering| lowering.forever(|lowering| lowering.pass(id, body)))
            }
            Node::For(id, ref pattern, sequence, body) => {
                self.for_loop(id, pattern, sequence, body)
            }
            _ => self.evaluate_simple(node),
        }
    }

    fn evaluate_simple(&mut self, node: &'static Node) -> Flow<Val> {
        Ok(match *node {
            Node::Literal(slot, literal) => match self.witnessed_type(slot)? {
                Type::Scalar(ty) => Val::Data(typed_literal(literal, ty)),
                _ => return self.refuse("a literal is not a number"),
            },
            Node::Message(text, line) => {
                Val::Message(text, Location { file: self.activation().function.file, line })
            }
            Node::Constant(slot) => self.named_constant(slot)?,
            Node::Variable(id) => match self.activation().variables.get(&id) {
                Some(val) => val.clone(),
                None => return self.refuse("a variable is used before it has a value"),
            },
            Node::Tuple(parts) => Val::tuple(self.values(parts)?),
            Node::Array(slot, elements) => {
                let elements =
                    elements.iter().map(|element| self.data(element)).collect::<Flow<_>>()?;
                Val::Data(self.aggregate(self.witnessed_type(slot)?, elements))
            }
            Node::Repeat(slot, element) => self.repeat(slot, element)?,
            Node::Struct(slot, fields, rest) => self.record(slot, fields, rest)?,
            Node::Field(base, name) => {
                let base = self.evaluate(base)?;
                self.field(base, name)?
            }
            Node::Index(base, index, line) => {
                let (base, index, at) =
                    (self.evaluate(base)?.referent(), self.value(index)?, self.locate(line));
                self.index(base, index, at)?
            }
            Node::Borrow(place, is_exclusive) => {
                let place = self.evaluate(place)?;
                self.borrow(place, is_exclusive)?
            }
            Node::Deref(reference) => match self.evaluate(reference)? {
                Val::Reference(referent) => *referent,
                _ => return self.refuse("`*` works on references only"),
            },
            Node::Cast(slot, value) => match (self.data(value)?, self.witnessed_type(slot)?) {
                (value, Type::Scalar(to)) => Val::Data(self.convert(value, to)),
                (value, _) => Val::Data(value),
            },
            Node::Closure(parameters, body) => {
                Val::Closure { parameters, body, activation: self.current }
            }
            Node::Function(slot, line) => match *self.fact(slot) {
                Fact::Callee(callee) => Val::Function(callee, self.locate(line)),
                _ => return self.refuse("a path is not a function"),
            },
            Node::Invoke(closure, arguments) => {
                let (closure, arguments) = (self.value(closure)?, self.values(arguments)?);
                self.invoke(closure, arguments)?
            }
            Node::Equal(slot, left, right, line) => Val::Data(self.equal(slot, left, right, line)?),
            Node::NotEqual(slot, left, right, line) => {
                let is_equal = self.equal(slot, left, right, line)?;
                Val::Data(self.compute(Scalar::Bool, Computation::Not(is_equal)))
            }
            Node::Order(comparison, left, right) => {
                let (left, right) = (self.data(left)?, self.data(right)?);
                Val::Data(self.compare(comparison, left, right))
            }
            Node::And(left, right) => {
                let left = self.data(left)?;
                self.branch(
                    left,
                    |lowering| lowering.value(right),
                    |_| Ok(Val::Data(Operand::truth(false))),
                )?
            }
            Node::Or(left, right) => {
                let left = self.data(left)?;
                self.branch(
                    left,
                    |_| Ok(Val::Data(Operand::truth(true))),
                    |lowering| lowering.value(right),
                )?
            }
            Node::Assign(target, value) => {
                let value = self.value(value)?;
                self.assign(target, value)?;
                Val::UNIT
            }
            Node::Break(id, value) => {
                let value = self.value(value)?;
                return self.jump(|activation| &mut activation.breaks, id, value);
            }
            Node::Continue(id) => {
                return self.jump(|activation| &mut activation.continues, id, Val::UNIT);
            }
            Node::Fail(pieces, values, line) => {
                let values = values.iter().map(|value| self.data(value)).collect::<Flow<_>>()?;
                let at = self.locate(line);
                let (report, _) = self.report(pieces, values, at);
                self.block.extend([report, Statement::Abandon]);
                return Err(Stop::Diverged);
            }
            _ => return self.refuse("`_` is not a value"),
        })
    }

    pub(super) fn named_constant(&mut self, slot: SlotId) -> Flow<Val> {
        match self.fact(slot) {
            Fact::Value(ty, bytes) => Ok(self.constant(ty.clone(), bytes.clone())),
            Fact::Global(global) => {
                let (global, globals) = (global.clone(), &mut self.kernel.globals);
                match globals
                    .iter()
                    .position(|known| std::ptr::addr_eq(known.declaration, global.declaration))
                {
                    Some(number)
                        if globals[number].ty == global.ty
                            && globals[number].is_atomic == global.is_atomic =>
                    {
                        Ok(Val::Global(number))
                    }
                    Some(_) => self.refuse("one global is used with two types"),
                    None => {
                        globals.push(global);
                        Ok(Val::Global(globals.len() - 1))
                    }
                }
            }
            _ => self.refuse("a path is not a constant"),
        }
    }

    fn repeat(&mut self, slot: SlotId, element: &'static Node) -> Flow<Val> {
        let (element, ty) = (self.data(element)?, self.witnessed_type(slot)?);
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

    fn record(
        &mut self,
        slot: SlotId,
        given: &'static [(&str, Node)],
        rest: Option<&'static Node>,
    ) -> Flow<Val> {
        let values: Vec<_> =
            given.iter().map(|(_, value)| self.data(value)).collect::<Flow<_>>()?;
        let ty = self.witnessed_type(slot)?;
        let Type::Record(fields) = ty.clone() else {
            return self.refuse("a struct has another type");
        };
        let record = self.variable(ty.clone());
        if let Some(rest) = rest {
            let rest = self.data(rest)?;
            self.emit(Statement::Define(record, Computation::Copy(rest)));
        }
        let whole = Place { root: Root::Variable(record), path: Vec::new(), ty };
        for ((name, _), value) in given.iter().zip(values) {
            match fields.iter().position(|(label, _)| label == name) {
                Some(position) => self.emit(Statement::Store(part_of(&whole, position), value)),
                None => {
                    return self
                        .refuse("a function's name starts with a capital, as only a struct's may");
                }
            }
        }
        Ok(Val::Data(Operand::Variable(record)))
    }

    fn assign(&mut self, target: &'static Node, value: Val) -> Flow<()> {
        match *target {
            Node::Discard => Ok(()),
            Node::Tuple(targets) => targets
                .iter()
                .zip(self.parts(value)?)
                .try_for_each(|(target, part)| self.assign(target, part)),
            Node::Variable(id)
                if matches!(self.activation().variables.get(&id), Some(Val::Unset)) =>
            {
                let place = self.mutable(value)?;
                self.activation().variables.insert(id, place);
                Ok(())
            }
            _ => {
                let (value, target) = (self.operand(value)?, self.evaluate(target)?);
                self.store(target, value)
            }
        }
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

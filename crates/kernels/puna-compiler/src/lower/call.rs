//! Calls, which are all inlined, and the intrinsics on numbers.

use std::collections::HashMap;

use puna_syntax::{Callable, LineId, Node, Path, Receiver, SlotId, Update};

use super::value::Val;
use super::{Activation, Flow, Location, Lowering};
use crate::input::{Callee, Definition, Fact, Intrinsic};
use crate::ir::{Comparison, Computation, Math, Operand, Scalar, Type};

pub(super) const OTHER_VERSION: &str =
    "a function was translated by another version of puna's macros";

impl Lowering {
    pub(super) fn call(&mut self, path: Path, arguments: Vec<Val>, line: LineId) -> Flow<Val> {
        let at = self.locate(line);
        self.apply(self.callee_at(path)?(), arguments, at)
    }

    pub(super) fn apply(&mut self, callee: Callee, arguments: Vec<Val>, at: Location) -> Flow<Val> {
        let (source, all_facts) = match callee.0 {
            Definition::Intrinsic(intrinsic) => return self.intrinsic(intrinsic, arguments, at),
            Definition::Function(source, facts) => (source, facts),
        };
        for argument in &arguments {
            if let Val::Data(operand) = *argument {
                self.take_factors(operand);
            }
        }
        let Some(function) = source.function() else { return self.refuse(OTHER_VERSION) };
        let (mut facts, mut slots) =
            (vec![Fact::Group(&[]); function.slots.len()], function.slots.iter());
        all_facts.for_each_leaf(&mut |fact| {
            slots.next().into_iter().for_each(|&slot| facts[slot] = fact)
        });
        let (variables, breaks, continues) = (HashMap::new(), HashMap::new(), HashMap::new());
        self.activations.push(Activation {
            source,
            function,
            facts,
            caller: at,
            variables,
            breaks,
            continues,
        });
        let result = self.enter(self.activations.len() - 1, &function.code, arguments);
        self.activations.pop();
        self.location = at;
        result
    }

    pub(super) fn invoke(&mut self, closure: Val, arguments: Vec<Val>) -> Flow<Val> {
        match closure.referent() {
            Val::Closure { code, activation } => self.enter(activation, code, arguments),
            Val::Function(callee, at) => self.apply(callee(), arguments, at),
            _ => self.refuse("only closures and `#[func]` functions can be called"),
        }
    }

    fn enter(
        &mut self,
        activation: usize,
        code: &'static Callable,
        arguments: Vec<Val>,
    ) -> Flow<Val> {
        let outer = std::mem::replace(&mut self.current, activation);
        let result = self.run(code, arguments);
        self.current = outer;
        result
    }

    fn run(&mut self, code: &'static Callable, arguments: Vec<Val>) -> Flow<Val> {
        let parameters =
            Vec::from_iter(code.parameters.iter().filter(|(_, slot)| !self.is_absent(*slot)));
        for ((pattern, slot), argument) in parameters.into_iter().zip(arguments) {
            self.confirm_type(&argument, *slot)?;
            self.bind(pattern, argument)?;
        }
        let result = self.value(&code.body)?;
        self.confirm_type(&result, code.result).map(|()| result)
    }

    pub(super) fn method(
        &mut self,
        slot: SlotId,
        receiver: &'static Node,
        rest: &'static [Node],
        line: LineId,
    ) -> Flow<Val> {
        let (callee, receiver) = (self.callee(slot)?(), self.evaluate(receiver)?.referent());
        let receiver = match &callee.0 {
            Definition::Function(source, _) => {
                match source.function().map(|function| function.receiver) {
                    Some(Receiver::Shared) => self.borrow(receiver, false)?,
                    Some(Receiver::Exclusive) => self.borrow(receiver, true)?,
                    Some(Receiver::Value) | None => self.read(receiver),
                }
            }
            Definition::Intrinsic(Intrinsic::Length) => receiver,
            Definition::Intrinsic(_) => self.read(receiver),
        };
        let mut arguments = self.values(rest)?;
        arguments.insert(0, receiver);
        let at = self.locate(line);
        self.apply(callee, arguments, at)
    }

    pub(super) fn equal(
        &mut self,
        callee: SlotId,
        left: &'static Node,
        right: &'static Node,
        line: LineId,
    ) -> Flow<Operand> {
        let operands = [self.value(left)?, self.value(right)?]
            .map(|operand| Val::Reference(Box::new(operand)));
        let is_equal = self.call(Path { callee, identity: None }, operands.into(), line)?;
        self.operand(is_equal)
    }

    pub(super) fn update(&mut self, update: &'static Update) -> Flow<Val> {
        let (target, value) = match update.order.map(|slot| self.fact(slot)) {
            Some(Fact::IsPrimitive(false)) => {
                (self.evaluate(&update.target)?, self.value(&update.value)?)
            }
            _ => {
                let value = self.value(&update.value)?;
                (self.evaluate(&update.target)?, value)
            }
        };
        let (at, callee) = (self.locate(update.line), self.callee(update.operator)?());
        if matches!(callee.0, Definition::Function(..)) {
            let target = self.borrow(target, true)?;
            return self.apply(callee, vec![target, value], at);
        }
        let result = self.apply(callee, vec![target.clone(), value], at)?;
        let result = self.operand(result)?;
        self.store(target, result).map(|()| Val::UNIT)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: Vec<Val>, at: Location) -> Flow<Val> {
        let arguments: Vec<_> = arguments.into_iter().map(Val::referent).collect();
        match arguments.first() {
            _ if matches!(intrinsic, Intrinsic::Fence) => {
                self.memory_intrinsic(intrinsic, &arguments, at)
            }
            Some(Val::Item | Val::Frame | Val::Storage(_)) => {
                self.frame_intrinsic(intrinsic, &arguments)
            }
            Some(array) if matches!(intrinsic, Intrinsic::Length) => match self.data_type(array)? {
                Type::Array(_, length) => Ok(Val::Data(Operand::index(length))),
                _ => self.misapplied(),
            },
            Some(first) if !first.is_data() => self.memory_intrinsic(intrinsic, &arguments, at),
            _ => {
                let operands = arguments
                    .into_iter()
                    .map(|argument| self.operand(argument))
                    .collect::<Flow<Vec<_>>>()?;
                self.number_intrinsic(intrinsic, &operands, at).map(Val::Data)
            }
        }
    }

    fn number_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        operands: &[Operand],
        at: Location,
    ) -> Flow<Operand> {
        if operands.iter().any(|&operand| self.kernel.type_of(operand).scalar().is_none()) {
            return self.misapplied();
        }
        Ok(match (intrinsic, operands) {
            (Intrinsic::Binary(op), &[left, right])
                if let Some(sum) = self.fused(op, left, right) =>
            {
                sum
            }
            (Intrinsic::Binary(op), &[left, right]) => self.checked_binary(op, left, right, at)?,
            (Intrinsic::Equal, &[left, right]) => self.compare(Comparison::Equal, left, right),
            (Intrinsic::Negate, &[value]) => {
                self.compute(self.kernel.type_of(value), Computation::Negate(value))
            }
            (Intrinsic::Not, &[value]) => {
                self.compute(self.kernel.type_of(value), Computation::Not(value))
            }
            (Intrinsic::Convert(to), &[value]) => self.convert(value, to),
            (Intrinsic::Reinterpret(to), &[value]) => {
                self.compute(to, Computation::Reinterpret(value))
            }
            (Intrinsic::Math(function), &[first, ..]) => {
                let is_count = matches!(function, Math::CountOnes | Math::LeadingZeros);
                let ty = if is_count { Scalar::U32 } else { self.scalar_type(first)? };
                self.compute(ty, Computation::Math(function, operands.to_vec()))
            }
            _ => return self.misapplied(),
        })
    }

    pub(super) fn misapplied<T>(&self) -> Flow<T> {
        self.refuse("a built-in method is reached through `Deref`, which kernel code cannot use: name the field")
    }
}

//! Calls, which are all inlined, and the intrinsics on numbers.

use std::collections::HashMap;

use puna_syntax::{Callable, LineId, Node, Path, Receiver, SlotId, Update};

use super::iterator::Chain;
use super::value::Val;
use super::{Activation, Flow, Location, Lowering};
use crate::input::{Adaptor, Callee, Definition, Fact, General, Intrinsic};
use crate::ir::{Comparison, Computation, Math, Operand, Scalar};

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
        self.calls += 1;
        self.activations.push(Activation {
            number: self.calls,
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

    pub(super) fn enter(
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
        let (callee, _) = (self.callee(slot)?(), self.locate(line));
        let taken = match callee.0 {
            Definition::Function(source, _) => {
                source.function().map_or(Receiver::Value, |function| function.receiver)
            }
            Definition::Intrinsic(Intrinsic::General(ref general)) => general.receiver(),
            Definition::Intrinsic(Intrinsic::Length) => Receiver::Shared,
            Definition::Intrinsic(_) => Receiver::Value,
        };
        let receiver = match callee.0 {
            // An array and a reference to one have different elements.
            Definition::Intrinsic(Intrinsic::General(General::Adapt(
                Adaptor::IntoIter,
                Receiver::Value,
            ))) => self.value(receiver)?,
            _ => self.receiver(receiver, taken)?,
        };
        let mut arguments = self.values(rest)?;
        arguments.insert(0, receiver);
        let at = self.locate(line);
        self.apply(callee, arguments, at)
    }

    fn receiver(&mut self, node: &'static Node, taken: Receiver) -> Flow<Val> {
        let is_exclusive = matches!(taken, Receiver::Exclusive);
        let written = self.place(node, is_exclusive)?;
        if matches!(taken, Receiver::Value) {
            let value = self.current_value(written.clone())?;
            self.refuse_borrowed_iterator(&value)?;
        }
        let mut place = written.referent();
        while place.is_held() {
            match self.current_value(place.clone())? {
                reference @ Val::Reference(_) => place = reference.referent(),
                // The method may assign to the variable itself.
                _ if is_exclusive => break,
                value => place = value,
            }
        }
        match taken {
            Receiver::Value => Ok(self.read(place)),
            Receiver::Shared | Receiver::Exclusive => self.borrow(place, is_exclusive),
        }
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
                (self.place(&update.target, true)?, self.value(&update.value)?)
            }
            _ => {
                let value = self.value(&update.value)?;
                (self.place(&update.target, true)?, value)
            }
        };
        let (at, callee) = (self.locate(update.line), self.callee(update.operator)?());
        if matches!(callee.0, Definition::Function(..)) {
            let target = self.borrow(target, true)?;
            return self.apply(callee, vec![target, value], at);
        }
        let result = self.apply(callee, vec![target.clone(), value], at)?;
        self.put(target, result).map(|()| Val::UNIT)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: Vec<Val>, at: Location) -> Flow<Val> {
        if let Intrinsic::General(general) = intrinsic {
            return self.general_intrinsic(general, arguments, at);
        }
        let arguments: Vec<_> =
            arguments.into_iter().map(|argument| self.settled(argument)).collect::<Flow<_>>()?;
        // An operand that was chosen among references is read first, so that a product beside it is fused only once.
        let is_operator = matches!(intrinsic, Intrinsic::Binary(_));
        let read = |argument| if is_operator { self.read(argument) } else { argument };
        let arguments = Vec::from_iter(arguments.into_iter().map(read));
        for (position, argument) in arguments.iter().enumerate() {
            if let Val::Choice(choice) = argument {
                return self.dispatch(choice.clone(), &mut |lowering, one| {
                    let mut arguments = arguments.clone();
                    arguments[position] = one;
                    lowering.intrinsic(intrinsic.clone(), arguments, at)
                });
            }
        }
        match arguments.first() {
            Some(inside) if let Intrinsic::Wrap(ty) = &intrinsic => {
                self.wrap(ty.clone(), inside.clone())
            }
            Some(record) if matches!(intrinsic, Intrinsic::Unwrap) => {
                self.unwrap(record.clone()).map(Val::Data)
            }
            _ if matches!(intrinsic, Intrinsic::Fence) => {
                self.memory_intrinsic(intrinsic, &arguments, at)
            }
            Some(Val::Item | Val::Frame | Val::Storage(_)) => {
                self.frame_intrinsic(intrinsic, &arguments)
            }
            Some(array) if matches!(intrinsic, Intrinsic::Length) => {
                self.length_of(array).map(Val::Data)
            }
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

    fn general_intrinsic(
        &mut self,
        general: General,
        arguments: Vec<Val>,
        at: Location,
    ) -> Flow<Val> {
        match (general, &*arguments) {
            (General::EqualParts(None), [left, right]) => {
                self.equal_parts(left.clone(), right.clone()).map(Val::Data)
            }
            (General::EqualParts(Some(ty)), _) => self.refuse(&format!(
                "`==` on `{ty}` does not compare field by field: compare the fields, or give this type an `impl PartialEq` with `#[puna::func]`"
            )),
            (General::Contains, [range, value])
                if let Val::Iterator(chain) = range.clone().referent()
                    && let Chain::Range(start, end, is_closed) = *chain =>
            {
                let value = self.operand(value.clone())?;
                let below = if is_closed { Comparison::LessOrEqual } else { Comparison::Less };
                let is_after = self.compare(Comparison::LessOrEqual, start, value);
                let is_before = self.compare(below, value, end);
                Ok(Val::Data(self.both(is_after, is_before)))
            }
            (General::Next, [iterator]) => self.next(iterator.clone()),
            (General::SplitAt, [whole, middle]) => self.split(whole.clone(), middle.clone()),
            (General::Adapt(adaptor, _), _) => self.adapt(adaptor, arguments, at).map(Val::iterator),
            _ => self.misapplied(),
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

//! Writing IR, for passes and tests.

use std::cell::RefCell;
use std::collections::HashMap;

use super::visit::{each_mut, rewrite};
use super::{
    AtomicOp, BinaryOp, Code, Comparison, Computation, CountedLoop, Kernel, Math, Operand, Place,
    Root, Scalar, Statement, Step, Storage, StorageId, Target, Type, Unroll, Variable,
};

/// Appends statements to the code that is being built. Its methods take `&self`, so that calls can nest.
#[derive(Debug)]
pub struct Builder<'k> {
    kernel: RefCell<&'k mut Kernel>,
    code: RefCell<Code>,
}

/// Gives `kernel` the body that `build` writes. `build` gets the old one.
pub fn rebuild(kernel: &mut Kernel, build: impl FnOnce(&Builder<'_>, Code)) {
    let old = std::mem::take(&mut kernel.body);
    let builder = Builder { kernel: RefCell::new(kernel), code: RefCell::default() };
    build(&builder, old);
    kernel.body = builder.code.into_inner();
}

macro_rules! operators {
    ($($name:ident $op:ident),*; $($test:ident $comparison:ident),*) => {
        $(pub fn $name(&self, left: impl Into<Operand>, right: impl Into<Operand>) -> Operand {
            self.binary(BinaryOp::$op, left.into(), right.into())
        })*
        $(pub fn $test(&self, left: impl Into<Operand>, right: impl Into<Operand>) -> Operand {
            self.compute(Scalar::Bool, Computation::Compare(Comparison::$comparison, left.into(), right.into()))
        })*
    };
}

impl Builder<'_> {
    pub fn push(&self, statement: Statement) {
        self.code.borrow_mut().push(statement);
    }

    pub fn extend(&self, code: Code) {
        self.code.borrow_mut().extend(code);
    }

    /// The code that `build` writes, which is not appended.
    pub fn nested(&self, build: impl FnOnce()) -> Code {
        let outer = self.code.take();
        build();
        self.code.replace(outer)
    }

    /// Appends `code`, with each statement replaced by what `replace` writes for it, innermost first.
    pub fn rewrite(&self, mut code: Code, mut replace: impl FnMut(Statement)) {
        rewrite(&mut code, &mut |statement, new| new.extend(self.nested(|| replace(statement))));
        self.extend(code);
    }

    /// A copy of `code` with labels of its own, so that both can be in the kernel.
    pub fn duplicate(&self, code: &[Statement]) -> Code {
        let (mut copy, mut renamed) = (code.to_vec(), HashMap::new());
        each_mut(&mut copy, &mut |statement| {
            if let Statement::Labelled(target, _) = statement {
                renamed.insert(*target, self.kernel.borrow_mut().new_target());
            }
            if let Statement::Labelled(target, _) | Statement::Exit(target) = statement {
                *target = renamed.get(target).copied().unwrap_or(*target);
            }
        });
        copy
    }

    pub fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.kernel.borrow().type_of(operand.into())
    }

    pub fn variable(&self, ty: impl Into<Type>, name: &str) -> Variable {
        let mut kernel = self.kernel.borrow_mut();
        let variable = kernel.variables.push(ty.into());
        kernel.names.insert(variable, name.to_owned());
        variable
    }

    /// A new variable that starts as `value`.
    pub fn named(&self, name: &str, value: impl Into<Operand>) -> Variable {
        let value = value.into();
        let variable = self.variable(self.type_of(value), name);
        self.set(variable, value);
        variable
    }

    /// A new array in shared memory.
    pub fn shared(&self, element: impl Into<Type>, length: usize) -> StorageId {
        let storage = Storage::shared(element.into(), vec![length]);
        self.kernel.borrow_mut().storage.push(storage)
    }

    pub fn slot(&self, storage: StorageId, slot: impl Into<Operand>) -> Place {
        let ty = self.kernel.borrow().storage[storage].element.clone();
        Place::whole(Root::Shared(storage, slot.into()), ty)
    }

    /// An element of the array in `array`.
    pub fn element(&self, array: Variable, index: impl Into<Operand>) -> Place {
        let Type::Array(element, _) = self.type_of(array) else {
            panic!("{array} is not an array")
        };
        let path = vec![Step::Index(index.into())];
        Place { root: Root::Variable(array), path, ty: Type::clone(&element) }
    }

    pub fn define(&self, variable: Variable, computation: Computation) {
        self.push(Statement::Define(variable, computation));
    }

    pub fn set(&self, variable: Variable, value: impl Into<Operand>) {
        self.define(variable, Computation::Copy(value.into()));
    }

    pub fn compute(&self, ty: impl Into<Type>, computation: Computation) -> Operand {
        let variable = self.kernel.borrow_mut().variables.push(ty.into());
        self.define(variable, computation);
        variable.into()
    }

    pub fn load(&self, place: Place) -> Operand {
        self.compute(place.ty.clone(), Computation::Load(place))
    }

    pub fn store(&self, place: Place, value: impl Into<Operand>) {
        self.push(Statement::Store(place, value.into()));
    }

    pub fn atomic(&self, op: AtomicOp, place: Place, value: impl Into<Operand>) -> Operand {
        self.compute(place.ty.clone(), Computation::Atomic(op, place, vec![value.into()]))
    }

    /// Leaves out what changes no integer, such as adding zero. The result may then be `left` or `right`
    /// itself, and so is good only until those are assigned.
    pub fn binary(&self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        let is = |operand, wanted| matches!(operand, Operand::Constant(ty, bits) if !ty.is_float() && bits == wanted);
        match op {
            BinaryOp::Add | BinaryOp::Sub if is(right, 0) => left,
            BinaryOp::Add if is(left, 0) => right,
            BinaryOp::Mul | BinaryOp::Div if is(right, 1) => left,
            BinaryOp::Mul if is(left, 0) => left,
            BinaryOp::BitAnd if left == Operand::truth(true) => right,
            _ => self.compute(self.type_of(left), Computation::Binary(op, left, right)),
        }
    }

    operators!(
        add Add, sub Sub, mul Mul, div Div, rem Rem, and BitAnd, or BitOr;
        equal Equal, differ NotEqual, less Less, at_most LessOrEqual
    );

    pub fn math(&self, function: Math, operands: &[Operand]) -> Operand {
        self.compute(self.type_of(operands[0]), Computation::Math(function, operands.to_vec()))
    }

    pub fn select(
        &self,
        condition: impl Into<Operand>,
        then: Operand,
        otherwise: Operand,
    ) -> Operand {
        self.compute(self.type_of(then), Computation::Select(condition.into(), then, otherwise))
    }

    pub fn convert(&self, value: impl Into<Operand>, to: Scalar) -> Operand {
        match value.into() {
            Operand::Constant(from, bits) => Operand::Constant(to, from.convert(bits, to)),
            value if self.type_of(value) == to.into() => value,
            value => self.compute(to, Computation::Convert(value)),
        }
    }

    pub fn branch(
        &self,
        condition: impl Into<Operand>,
        then: impl FnOnce(),
        otherwise: impl FnOnce(),
    ) {
        self.push(Statement::If(condition.into(), self.nested(then), self.nested(otherwise)));
    }

    pub fn when(&self, condition: impl Into<Operand>, then: impl FnOnce()) {
        self.branch(condition, then, || {});
    }

    pub fn labelled(&self, body: impl FnOnce(Target)) {
        let target = self.kernel.borrow_mut().new_target();
        self.push(Statement::Labelled(target, self.nested(|| body(target))));
    }

    pub fn count(
        &self,
        counter: Variable,
        [start, end, step]: [Operand; 3],
        unroll: Unroll,
        body: impl FnOnce(),
    ) {
        let body = self.nested(body);
        self.push(Statement::For(Box::new(CountedLoop {
            counter,
            start,
            end,
            step,
            unroll,
            body,
        })));
    }

    pub fn barrier(&self) {
        self.push(Statement::Barrier);
    }
}

/// A `u32`, the type in which a block counts its threads, slots and lanes.
pub fn word(value: usize) -> Operand {
    Operand::Constant(Scalar::U32, value as u64)
}

/// `value` as a number of type `ty`.
pub fn real(ty: Scalar, value: f64) -> Operand {
    Operand::Constant(ty, Scalar::F64.convert(value.to_bits(), ty))
}

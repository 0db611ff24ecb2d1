//! Removes the checks that cannot fail.
//!
//! Variables change, so facts are kept about *values*: each assignment makes a new one, unless it only
//! copies. Two kinds of fact are known, both for integers with no sign: the most that a value can be, and
//! that one is less than another, because a branch or an earlier check has shown it.

use std::collections::HashMap;

use super::ThreadPlan;
use crate::ir::visit::{Mention, assigned};
use crate::ir::{
    BinaryOp, Code, Comparison, Computation, Coordinate, IdList, Kernel, Math, Operand,
    Participants, Place, PortId, Root, Scalar, Statement, Variable,
};

pub(super) fn run(kernel: &mut Kernel, _: &ThreadPlan<'_>) {
    let mut body = std::mem::take(&mut kernel.body);
    let mut facts = Facts {
        kernel,
        values: Vec::new(),
        current: kernel.variables.iter().map(|_| None).collect(),
        fixed: HashMap::new(),
        less: Vec::new(),
        slots: None,
    };
    facts.code(&mut body);
    kernel.body = body;
}

/// The condition, if `statement` does nothing but fail the launch unless that holds.
pub(super) fn condition_of_check(statement: &Statement) -> Option<Operand> {
    let Statement::If(condition, then, otherwise) = statement else { return None };
    let fails = matches!(
        otherwise[..],
        [Statement::Report(..)] | [Statement::Report(..), Statement::Abandon]
    );
    (then.is_empty() && fails).then_some(*condition)
}

/// A position in `Facts::values`.
type ValueId = usize;

#[derive(Clone, Copy)]
struct KnownValue {
    /// `u64::MAX` for all but unsigned integers.
    most: u64,
    is_constant: bool,
    /// For a `bool`: it is true exactly if the first of these is less than the second.
    is_less: Option<(ValueId, ValueId)>,
}

/// What has one value wherever an item kernel or a phase asks for it.
#[derive(PartialEq, Eq, Hash)]
enum Fixed {
    Constant(u64),
    Extent(PortId, usize),
    Coordinate(Coordinate, usize),
}

struct Facts<'k> {
    kernel: &'k Kernel,
    values: Vec<KnownValue>,
    /// The value of each variable, or `None` if nothing is known of it.
    current: IdList<Variable, Option<ValueId>>,
    fixed: HashMap<Fixed, ValueId>,
    /// The pairs that are known to be in order here.
    less: Vec<(ValueId, ValueId)>,
    /// How many slots the current phase has.
    slots: Option<usize>,
}

/// The greatest value of a type, if it is an integer with no sign.
fn unsigned_limit(ty: Option<Scalar>) -> Option<u64> {
    ty.filter(|ty| *ty == ty.unsigned()).map(|ty| ty.truncate(u64::MAX))
}

impl Facts<'_> {
    fn code(&mut self, code: &mut Code) {
        let outer = self.less.len();
        code.retain_mut(|statement| {
            let cannot_fail =
                condition_of_check(statement).is_some_and(|condition| self.holds(condition));
            if !cannot_fail {
                self.statement(statement);
            }
            !cannot_fail
        });
        self.less.truncate(outer);
    }

    fn statement(&mut self, statement: &mut Statement) {
        if let Statement::Define(variable, computation) = statement {
            self.current[*variable] = self.computed(*variable, computation);
            return;
        }
        if let Statement::If(condition, then, otherwise) = statement {
            let (condition, outer) = (self.value(*condition), self.less.len());
            let order = self.values[condition].is_less;
            self.less.extend(order);
            self.nested(then);
            self.less.truncate(outer);
            self.nested(otherwise);
            let leaves = matches!(otherwise.last(), Some(Statement::Abandon | Statement::Exit(_)));
            return self.less.extend(order.filter(|_| leaves));
        }
        statement.variables(&mut |&variable, mention| {
            if mention != Mention::Read {
                self.current[variable] = None;
            }
        });
        let outer_slots = self.slots;
        if let Statement::Phase(participants, _) = statement {
            self.slots = Some(match participants {
                Participants::Items | Participants::First => self.kernel.frame_items(),
                Participants::Slots(slots) => *slots,
            });
        }
        let repeats = statement.repeats();
        for inner in statement.nested_mut() {
            if repeats {
                self.forget(inner);
            }
            self.nested(inner);
        }
        self.slots = outer_slots;
    }

    /// Code that may run in part, or not at all.
    fn nested(&mut self, code: &mut Code) {
        self.code(code);
        self.forget(code);
    }

    fn forget(&mut self, code: &[Statement]) {
        assigned(code).into_iter().for_each(|variable| self.current[variable] = None);
    }

    fn holds(&mut self, condition: Operand) -> bool {
        let value = self.value(condition);
        let Some((left, right)) = self.values[value].is_less else { return false };
        let KnownValue { most: limit, is_constant, .. } = self.values[right];
        self.less.contains(&(left, right)) || is_constant && self.most(left) < limit
    }

    fn most(&self, value: ValueId) -> u64 {
        let greater = self.less.iter().filter(|(less, _)| *less == value);
        greater
            .map(|&(_, greater)| self.values[greater].most.saturating_sub(1))
            .fold(self.values[value].most, u64::min)
    }

    fn new_value(&mut self, most: u64) -> ValueId {
        self.values.push(KnownValue { most, is_constant: false, is_less: None });
        self.values.len() - 1
    }

    fn fixed(&mut self, fixed: Fixed, most: u64) -> ValueId {
        let value = self.fixed.get(&fixed).copied().unwrap_or_else(|| self.new_value(most));
        self.values[value].is_constant = matches!(fixed, Fixed::Constant(_));
        *self.fixed.entry(fixed).or_insert(value)
    }

    fn value(&mut self, operand: Operand) -> ValueId {
        let limit = unsigned_limit(self.kernel.type_of(operand).scalar());
        match operand {
            Operand::Constant(_, bits) if limit.is_some() => {
                self.fixed(Fixed::Constant(bits), bits)
            }
            Operand::Constant(..) => self.new_value(u64::MAX),
            Operand::Variable(variable) => {
                let value = self.current[variable]
                    .unwrap_or_else(|| self.new_value(limit.unwrap_or(u64::MAX)));
                *self.current[variable].insert(value)
            }
        }
    }

    fn most_of(&mut self, operand: Operand) -> u64 {
        let value = self.value(operand);
        self.most(value)
    }

    /// Whatever this does not know of a computation only keeps a check, so it may pass over operations.
    fn computed(&mut self, variable: Variable, computation: &Computation) -> Option<ValueId> {
        let kernel = self.kernel;
        let is_unsigned = |operand| unsigned_limit(kernel.type_of(operand).scalar()).is_some();
        match *computation {
            Computation::Copy(value) => return Some(self.value(value)),
            Computation::Load(Place { root: Root::Variable(whole), ref path, .. })
                if path.is_empty() =>
            {
                return Some(self.value(whole.into()));
            }
            Computation::Compare(Comparison::Less, left, right) if is_unsigned(left) => {
                let (order, value) =
                    ((self.value(left), self.value(right)), self.new_value(u64::MAX));
                self.values[value].is_less = Some(order);
                return Some(value);
            }
            _ => {}
        }
        let limit = unsigned_limit(kernel.variables[variable].scalar())?;
        let most = match *computation {
            Computation::Extent { port, axis } => {
                return Some(self.fixed(Fixed::Extent(port, axis), limit));
            }
            Computation::Coordinate(kind, axis) => {
                let frame = kernel.frame.as_ref().filter(|_| kind == Coordinate::Local);
                let most = frame.map_or(limit, |frame| (frame[axis] as u64).saturating_sub(1));
                return Some(self.fixed(Fixed::Coordinate(kind, axis), most));
            }
            Computation::Slot => (self.slots? as u64).saturating_sub(1),
            Computation::Convert(value) if is_unsigned(value) && self.most_of(value) <= limit => {
                return Some(self.value(value));
            }
            Computation::Math(Math::Min, ref values) => {
                self.most_of(values[0]).min(self.most_of(values[1]))
            }
            Computation::Binary(op, left, right) => {
                let (most_left, most_right) = (self.most_of(left), self.most_of(right));
                match (op, right) {
                    (BinaryOp::Add, _) => most_left.checked_add(most_right)?,
                    (BinaryOp::Mul, _) => most_left.checked_mul(most_right)?,
                    (BinaryOp::BitAnd, _) => most_left.min(most_right),
                    (BinaryOp::Rem, _) => most_right.saturating_sub(1),
                    (BinaryOp::Div, Operand::Constant(_, divisor)) => {
                        most_left.checked_div(divisor)?
                    }
                    (BinaryOp::Div | BinaryOp::Shr, _) => most_left,
                    _ => return None,
                }
            }
            _ => return None,
        };
        // A sum or a product that may wrap can be anything.
        Some(self.new_value(most.min(limit)))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    /// How many checks are left of those that `build` writes in a phase of 8 items.
    fn left(build: impl FnOnce(&Builder<'_>)) -> usize {
        count(&after("checks", &frame_kernel(8, |b| phase(b, || build(b))), WARPS), "report")
    }

    #[test]
    fn a_check_goes_if_the_index_cannot_reach_the_limit() {
        let below = |limit, index: fn(&Builder<'_>) -> Operand| {
            left(|b| check(b, b.less(b.convert(index(b), Scalar::USIZE), Operand::index(limit))))
        };
        let indices: [fn(&Builder<'_>) -> Operand; 6] = [
            slot,
            |b| b.rem(unknown(b), word(8)),
            |b| b.and(unknown(b), word(7)),
            |b| b.math(Math::Min, &[unknown(b), word(7)]),
            |b| b.add(b.mul(b.rem(unknown(b), word(2)), word(4)), word(3)),
            |b| b.div(b.convert(b.convert(unknown(b), Scalar::U8), Scalar::U32), word(32)),
        ];
        for index in indices {
            assert_eq!([below(8, index), below(7, index)], [0, 1]);
        }
    }

    #[test]
    fn what_may_wrap_or_be_negative_keeps_its_check() {
        let small = |b: &Builder<'_>| b.rem(unknown(b), word(4));
        assert_eq!(left(|b| check(b, b.less(b.sub(small(b), word(1)), word(8)))), 1);
        assert_eq!(
            left(|b| check(
                b,
                b.less(b.add(small(b), word(u32::MAX as usize - 1)), word(u32::MAX as usize))
            )),
            1
        );
        let signed = |b: &Builder<'_>| {
            b.rem(b.convert(unknown(b), Scalar::I32), Operand::Constant(Scalar::I32, 4))
        };
        assert_eq!(left(|b| check(b, b.less(b.convert(signed(b), Scalar::U32), word(8)))), 1);
    }

    #[test]
    fn a_loop_or_a_branch_vouches_for_its_index() {
        assert_eq!(left(|b| counted(b, 4, |k| check(b, b.less(k, word(4))))), 0);
        assert_eq!(left(|b| counted(b, 5, |k| check(b, b.less(k, word(4))))), 1);
        let fits = |b: &Builder<'_>, index| b.less(index, extent(b));
        let in_both_sides_and_after = |b: &Builder<'_>| {
            let index = b.convert(unknown(b), Scalar::USIZE);
            b.branch(fits(b, index), || check(b, fits(b, index)), || check(b, fits(b, index)));
            check(b, fits(b, index));
            check(b, fits(b, index));
        };
        assert_eq!(left(in_both_sides_and_after), 2);
    }

    #[test]
    fn an_assignment_ends_what_was_known() {
        let changing = |change: fn(&Builder<'_>, &dyn Fn(), &dyn Fn())| {
            left(|b| {
                let index = b.named("index", word(0));
                change(b, &|| check(b, b.less(index, word(4))), &|| b.set(index, unknown(b)));
            })
        };
        assert_eq!(changing(|_, check, change| _ = (check(), change())), 0);
        assert_eq!(changing(|b, check, change| _ = (b.when(coin(b), change), check())), 1);
        assert_eq!(changing(|b, check, change| counted(b, 2, |_| _ = (check(), change()))), 1);
    }

    #[test]
    fn a_check_that_lets_the_item_go_on_proves_nothing() {
        let twice = |b: &Builder<'_>| {
            let fits = b.less(unknown(b), word(4));
            b.branch(fits, || {}, || b.push(Statement::Report(SiteId(0), Vec::new())));
            check(b, fits);
        };
        assert_eq!(left(twice), 2);
    }
}

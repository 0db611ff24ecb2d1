//! Gives an innermost loop over a range a second version, without the checks that a test before it can decide.
//!
//! A check in a loop is an exit that some threads may take, which stops a CPU's driver from vectorising. If its index
//! moves one way with the counter, it holds in every pass once it holds in the first and the last. Where that test
//! fails, the loop runs as it was, and so reports the same failure.

use std::collections::{HashMap, HashSet};

use super::ThreadPlan;
use super::checks::condition_of_check;
use super::plan::may_have_barriers;
use crate::ir::build::{Builder, rebuild};
use crate::ir::visit::{any, assigned, each, rewrite};
use crate::ir::{
    BinaryOp, Code, Comparison, Computation, Kernel, Operand, Place, Root, Scalar, Statement, Step,
    Variable,
};

/// A longer loop is not worth a second copy.
const MOST_STATEMENTS: usize = 400;

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    // In a kernel with barriers, PoCL 3.1 can send the threads past the edge of the launch into the second version.
    if plan.profile.may_loop_over_threads && may_have_barriers(plan.source, plan.summary) {
        return;
    }
    let mut assignments = HashMap::new();
    for variable in assigned(&kernel.body) {
        *assignments.entry(variable).or_insert(0) += 1;
    }
    rebuild(kernel, |b, body| {
        b.rewrite(body, |statement| match &statement {
            Statement::Loop(passes, body)
                if let Some((test, unchecked)) = version(b, body, &assignments) =>
            {
                let unchecked = Statement::Loop(*passes, unchecked);
                b.branch(test, || b.push(unchecked), || b.push(statement));
            }
            _ => b.push(statement),
        });
    });
}

/// Writes the test, and returns it with the body that may run if it holds.
fn version(
    b: &Builder<'_>,
    body: &Code,
    assignments: &HashMap<Variable, usize>,
) -> Option<(Operand, Code)> {
    let (counter, end) = range_of(body)?;
    let (changing, mut statements) = (assigned(body), Vec::new());
    each(body, &mut |statement| statements.push(statement));
    let is_counted = changing.iter().filter(|&&variable| variable == counter).count() == 1
        && !changing.iter().any(|&variable| end == variable.into());
    let is_check = |statement: &Statement| condition_of_check(statement).is_some();
    if !is_counted
        || unsigned(b, counter.into()).is_none()
        || statements.len() > MOST_STATEMENTS
        || any(body, &Statement::repeats)
        || !any(body, &is_check)
    {
        return None;
    }
    let mut ends = Ends { b, changing: changing.into_iter().collect(), known: HashMap::new() };
    let (mut decided, mut test) = (Vec::new(), Operand::truth(true));
    let before = b.nested(|| {
        let one = Operand::Constant(unsigned(b, end).unwrap_or(Scalar::USIZE), 1);
        let (is_valid, values) = (b.less(counter, end), [counter.into(), b.sub(end, one)]);
        ends.known.insert(counter, Course { values, direction: Direction::Rising, is_valid });
        for statement in statements {
            if let Statement::Define(variable, computation) = statement
                && assignments[variable] == 1
                && let Some(course) = ends.of_computation(*variable, computation)
            {
                ends.known.insert(*variable, course);
            }
            if let Some(condition) = condition_of_check(statement)
                && let Some(Course { values: [first, last], is_valid, .. }) = ends.of(condition)
            {
                test = b.and(b.and(test, is_valid), b.and(first, last));
                decided.push(condition);
            }
        }
    });
    if decided.is_empty() {
        return None;
    }
    b.extend(before);
    let mut unchecked = b.duplicate(body);
    rewrite(&mut unchecked, &mut |statement, code| {
        if !condition_of_check(&statement).is_some_and(|condition| decided.contains(&condition)) {
            code.push(statement);
        }
    });
    Some((test, unchecked))
}

/// The counter and the end of a loop that has the form of `for counter in counter..end`.
fn range_of(body: &[Statement]) -> Option<(Variable, Operand)> {
    let [
        Statement::Define(has_more, Computation::Compare(Comparison::Less, tested, end)),
        Statement::If(condition, then, otherwise),
        ..,
        Statement::Define(
            counter,
            Computation::Binary(BinaryOp::Add, stepped, Operand::Constant(_, 1)),
        ),
    ] = body
    else {
        return None;
    };
    let leaves = *condition == (*has_more).into()
        && then.is_empty()
        && matches!(otherwise[..], [Statement::Exit(_)]);
    (leaves && [*tested, *stepped] == [(*counter).into(); 2]).then_some((*counter, *end))
}

fn unsigned(b: &Builder<'_>, value: Operand) -> Option<Scalar> {
    b.type_of(value).scalar().filter(|ty| *ty == ty.unsigned() && *ty != Scalar::Bool)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Fixed,
    Rising,
    Falling,
}

/// What a value does over the passes, if `is_valid` holds: it goes one way, and never wraps.
#[derive(Clone, Copy)]
struct Course {
    /// In the first pass and the last.
    values: [Operand; 2],
    direction: Direction,
    is_valid: Operand,
}

/// Works out before a loop what its values are at both ends. All that it writes is free of effects and cannot fail.
struct Ends<'a, 'k> {
    b: &'a Builder<'k>,
    changing: HashSet<Variable>,
    known: HashMap<Variable, Course>,
}

impl Ends<'_, '_> {
    fn fixed(value: Operand) -> Course {
        Course { values: [value; 2], direction: Direction::Fixed, is_valid: Operand::truth(true) }
    }

    fn of(&self, operand: Operand) -> Option<Course> {
        match operand {
            Operand::Variable(variable) if self.changing.contains(&variable) => {
                self.known.get(&variable).copied()
            }
            _ => Some(Self::fixed(operand)),
        }
    }

    fn of_computation(&self, variable: Variable, computation: &Computation) -> Option<Course> {
        let (b, ty) = (self.b, self.b.type_of(variable).scalar()?);
        let again = || Some(Self::fixed(b.compute(ty, computation.clone())));
        match *computation {
            Computation::Copy(value) => self.of(value),
            Computation::Extent { .. } | Computation::Coordinate(..) => again(),
            Computation::Load(Place { root: Root::Variable(whole), ref path, .. })
                if path.is_empty() =>
            {
                self.of(whole.into())
            }
            Computation::Load(Place { ref root, ref path, .. }) => {
                let stays = matches!(root, Root::Argument(_))
                    || matches!(root, Root::Variable(whole) if !self.changing.contains(whole));
                let is_inside = |step: &Step| !matches!(step, Step::Index(Operand::Variable(_)));
                (stays && path.iter().all(is_inside)).then(again)?
            }
            Computation::Convert(value) => {
                let (from, course) = (unsigned(b, value)?, self.of(value)?);
                let widens =
                    unsigned(b, variable.into())?.truncate(u64::MAX) >= from.truncate(u64::MAX);
                widens.then(|| Course {
                    values: course.values.map(|end| b.convert(end, ty)),
                    ..course
                })
            }
            Computation::Binary(
                op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul),
                left,
                right,
            ) => self.of_operation(op, unsigned(b, left)?, self.of(left)?, self.of(right)?),
            // Whoever checks it needs it to hold at both ends, and then it holds between them.
            Computation::Compare(Comparison::Less, index, length) => {
                let (_, index, length) = (unsigned(b, index)?, self.of(index)?, self.of(length)?);
                (length.direction == Direction::Fixed).then(|| Course {
                    values: index.values.map(|end| b.less(end, length.values[0])),
                    is_valid: b.and(index.is_valid, length.is_valid),
                    ..index
                })
            }
            _ => None,
        }
    }

    fn of_operation(
        &self,
        op: BinaryOp,
        ty: Scalar,
        left: Course,
        right: Course,
    ) -> Option<Course> {
        use Direction::{Falling, Fixed, Rising};
        let direction = match (op, left.direction, right.direction) {
            (BinaryOp::Sub, Fixed, Rising) => Falling,
            (BinaryOp::Sub, Fixed, Falling) => Rising,
            (_, Fixed, moving) | (_, moving, Fixed) => moving,
            _ => return None,
        };
        let b = self.b;
        let [first, last] = [0, 1]
            .map(|end| b.compute(ty, Computation::Binary(op, left.values[end], right.values[end])));
        let mut is_valid = b.and(left.is_valid, right.is_valid);
        if direction != Fixed && op == BinaryOp::Mul {
            let half = Operand::Constant(ty, ty.truncate(u64::MAX).isqrt());
            for factor in left.values.into_iter().chain(right.values) {
                is_valid = b.and(is_valid, b.at_most(factor, half));
            }
        } else if direction != Fixed {
            // A sum covers less than its type's range, so a wrap would put its ends in the wrong order.
            let (low, high) = if direction == Rising { (first, last) } else { (last, first) };
            is_valid = b.and(is_valid, b.at_most(low, high));
        }
        Some(Course { values: [first, last], direction, is_valid })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn versioned(index: impl FnOnce(&Builder<'_>, Operand, Operand) -> Operand) -> Kernel {
        let kernel = item_kernel(|b| {
            let row = unknown(b);
            counted(b, 9, |k| {
                check(b, b.less(b.convert(index(b, row, k), Scalar::USIZE), extent(b)))
            });
        });
        after("versions", &kernel, WARPS)
    }

    const TWICE: &str = "until(if(loop(unless(exit)), loop(unless(exit) unless(report abandon))))";

    #[test]
    fn an_index_that_moves_one_way_is_checked_at_both_ends() {
        assert_eq!(outline(&versioned(|_, _, k| k)), TWICE);
        assert_eq!(outline(&versioned(|b, row, k| b.sub(row, k))), TWICE);
    }

    #[test]
    fn sums_and_products_must_not_wrap() {
        let kernel = versioned(|b, row, k| b.add(b.mul(k, row), word(3)));
        assert_eq!(outline(&kernel), TWICE);
        assert_eq!([count(&kernel, ", 65535"), count(&kernel, "less_or_equal")], [4, 5]);
    }

    #[test]
    fn a_frame_has_versions_only_where_its_threads_are_real() {
        let kernel = frame_kernel(8, |b| {
            phase(b, || counted(b, 9, |k| check(b, b.less(b.convert(k, Scalar::USIZE), extent(b)))))
        });
        let loops =
            |profile| outline(&after("versions", &kernel, profile)).matches("loop(").count();
        assert_eq!([loops(WARPS), loops(LOOPS)], [2, 1]);
    }

    #[test]
    fn any_other_index_is_checked_in_each_pass() {
        for kernel in [
            versioned(|b, _, k| b.mul(k, k)),
            versioned(|b, row, k| b.rem(k, row)),
            versioned(|b, _, k| b.add(k, b.load(own(OUT)))),
        ] {
            assert_eq!(outline(&kernel), "until(loop(unless(exit) unless(report abandon)))");
        }
    }
}

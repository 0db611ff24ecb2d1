//! Moves a check out of a loop if it would give the same answer in every pass.
//!
//! The same failure has to be reported, so the check moves only if the loop surely reaches it: the loop
//! has a constant length of at least one, and nothing before the check can fail, jump or loop.

use std::collections::{HashMap, HashSet};

use super::ThreadPlan;
use super::checks::condition_of_check;
use crate::ir::visit::{Mention, assigned, each, rewrite};
use crate::ir::{Code, Comparison, Computation, Kernel, Operand, Place, Root, Statement, Variable};

pub(super) fn run(kernel: &mut Kernel, _: &ThreadPlan<'_>) {
    let mut assignments = HashMap::new();
    for variable in assigned(&kernel.body) {
        *assignments.entry(variable).or_insert(0) += 1;
    }
    rewrite(&mut kernel.body, &mut |mut statement, code| {
        if let Statement::Loop(Some(1..), body) = &mut statement {
            hoist(body, &assignments, code);
        }
        code.push(statement);
    });
}

/// Moves the leading checks of `body` to the end of `before`, with the values that they need.
fn hoist(body: &mut Code, assignments: &HashMap<Variable, usize>, before: &mut Code) {
    let start = if starts_with_test_of_counter(body) { 2 } else { 0 };
    let mut changing: HashSet<_> = assigned(body).into_iter().collect();
    let (mut unchanging, mut needed) = (Vec::new(), 0);
    for (position, statement) in body.iter().enumerate().skip(start) {
        let mut is_unchanging = true;
        each(std::slice::from_ref(statement), &mut |inner| {
            inner.variables(&mut |variable, mention| {
                is_unchanging &= mention != Mention::Read || !changing.contains(variable);
            })
        });
        match statement {
            Statement::Define(variable, computation) => {
                if is_unchanging
                    && assignments[variable] == 1
                    && depends_on_operands_alone(computation)
                {
                    changing.remove(variable);
                    unchanging.push(position);
                }
            }
            Statement::Store(..) => {}
            check if is_unchanging && condition_of_check(check).is_some() => {
                unchanging.push(position);
                needed = unchanging.len();
            }
            _ => break,
        }
    }
    let mut positions = 0..;
    before.extend(body.extract_if(.., |_| {
        positions.next().is_some_and(|at| unchanging[..needed].binary_search(&at).is_ok())
    }));
}

/// Whether a loop of constant length starts as that of a range does, by a test which its first pass meets.
fn starts_with_test_of_counter(body: &[Statement]) -> bool {
    let [
        Statement::Define(
            has_more,
            Computation::Compare(Comparison::Less, tested, Operand::Constant(ty, end)),
        ),
        Statement::If(condition, then, otherwise),
        ..,
        Statement::Define(counter, _),
    ] = body
    else {
        return false;
    };
    let leaves = *condition == (*has_more).into()
        && then.is_empty()
        && matches!(otherwise[..], [Statement::Exit(_)]);
    leaves && *tested == (*counter).into() && ty.integer(*end) > 0
}

/// Memory may change from pass to pass, and is best read where the kernel reads it.
fn depends_on_operands_alone(computation: &Computation) -> bool {
    match computation {
        Computation::Load(Place { root, .. }) => {
            matches!(root, Root::Variable(_) | Root::Argument(_))
        }
        other => !other.has_effects() && !matches!(other, Computation::Neighbour { .. }),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn hoisted(passes: usize, body: impl FnOnce(&Builder<'_>, Operand, Operand)) -> String {
        let kernel = item_kernel(|b| {
            let row = unknown(b);
            counted(b, passes, |k| body(b, row, k));
        });
        outline(&after("hoisting", &kernel, WARPS))
    }

    fn check_index(b: &Builder<'_>, index: Operand) {
        check(b, b.less(b.convert(index, Scalar::USIZE), extent(b)));
    }

    #[test]
    fn a_leading_check_of_unchanging_values_leaves_the_loop() {
        let outline = hoisted(4, |b, row, k| _ = (check_index(b, row), check_index(b, k)));
        assert_eq!(
            outline,
            "until(unless(report abandon) loop(unless(exit) unless(report abandon)))"
        );
    }

    #[test]
    fn a_check_stays_if_the_loop_may_not_reach_it() {
        let stays = |outline: String| outline.starts_with("until(loop(");
        assert!(stays(hoisted(0, |b, row, _| check_index(b, row))));
        assert!(stays(hoisted(4, |b, row, k| _ = (check_index(b, k), check_index(b, row)))));
        assert!(stays(hoisted(4, |b, row, _| b.when(coin(b), || check_index(b, row)))));
    }

    #[test]
    fn a_check_of_memory_stays() {
        assert!(hoisted(4, |b, _, _| check_index(b, b.load(own(OUT)))).starts_with("until(loop("));
    }
}

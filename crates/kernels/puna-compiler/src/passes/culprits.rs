//! Has each report say who failed, as `puna_core::hal::Culprit` gives it: the item, or else the frame.
//!
//! The number is worked out just before the report, so an item that does not fail pays nothing for it.

use super::ThreadPlan;
use crate::ir::build::{Builder, rebuild};
use crate::ir::{Code, Computation, Coordinate, Kernel, Operand, Participants, Scalar, Statement};

const FRAME_BIT: Operand = Operand::Constant(Scalar::U64, 1 << 63);

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, mut body| {
        blame(b, plan, &mut body, plan.source.frame.is_none());
        b.extend(body);
    });
}

fn blame(b: &Builder<'_>, plan: &ThreadPlan<'_>, code: &mut Code, has_item: bool) {
    for mut statement in std::mem::take(code) {
        if let Statement::Report(_, values) = &mut statement {
            code.extend(b.nested(|| values.insert(0, culprit(b, plan, has_item))));
        }
        let has_item = has_item
            || matches!(statement, Statement::Phase(Participants::Items | Participants::First, _));
        statement.nested_mut().for_each(|inner| blame(b, plan, inner, has_item));
        code.push(statement);
    }
}

fn culprit(b: &Builder<'_>, plan: &ThreadPlan<'_>, has_item: bool) -> Operand {
    let ask = |kind, axis| b.compute(Scalar::U64, Computation::Coordinate(kind, axis));
    let kind = if has_item { Coordinate::Item } else { Coordinate::Origin };
    let number = (1..plan.source.rank).fold(ask(kind, 0), |rows, axis| {
        b.add(b.mul(rows, ask(Coordinate::Extent, axis)), ask(kind, axis))
    });
    if has_item { number } else { b.or(number, FRAME_BIT) }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_a_failure_outside_an_items_code_blames_the_frame() {
        let blames_frame =
            |kernel| count(&after("culprits", &kernel, WARPS), "9223372036854775808") == 1;
        let fails = |b: &Builder<'_>| check(b, b.less(argument(b), word(1)));
        assert!(!blames_frame(item_kernel(fails)));
        assert!(!blames_frame(frame_kernel(8, |b| phase(b, || fails(b)))));
        assert!(blames_frame(frame_kernel(8, fails)));
    }
}

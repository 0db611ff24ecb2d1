//! Marks the code of one item, and turns each `abandon` into a jump: to the end of the item, of the scan's
//! operator or, between phases, of the frame. So no thread jumps past a barrier that others reach.

use super::ThreadPlan;
use crate::ir::build::{Builder, rebuild};
use crate::ir::visit::each_mut;
use crate::ir::{Code, Kernel, Statement};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, mut body| {
        each_mut(&mut body, &mut |statement| {
            if let Statement::Phase(_, body) = statement {
                *body = vec![Statement::Item(with_exit(b, std::mem::take(body)))];
            } else if let Statement::Scan(scan) = statement {
                // An operator that fails leaves its left operand as the answer.
                let [left, _] = scan.operands;
                let mut operator = std::mem::take(&mut scan.operator);
                operator.extend(b.nested(|| b.set(left, scan.combined)));
                (scan.operator, scan.combined) = (with_exit(b, operator), left.into());
            }
        });
        let body = with_exit(b, body);
        match plan.source.frame {
            Some(_) => b.extend(body),
            None => b.push(Statement::Item(body)),
        }
    });
}

fn with_exit(b: &Builder<'_>, mut code: Code) -> Code {
    b.nested(|| {
        b.labelled(|end| {
            each_mut(&mut code, &mut |statement| {
                if matches!(statement, Statement::Abandon) {
                    *statement = Statement::Exit(end);
                }
            });
            b.extend(code);
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_item_leaves_its_phase_and_the_frame_leaves_them_all() {
        let kernel = frame_kernel(8, |b| {
            _ = (b.push(Statement::Abandon), phase(b, || b.push(Statement::Abandon)))
        });
        let expected = "until end2 { exit end2 phase items { item { until end1 { exit end1 } } } }";
        assert_eq!(body_text(&after("items", &kernel, WARPS)), expected);
    }
}

//! Adds the barriers that PoCL 3.1 needs, which runs a block as loops between them.
//!
//! Where the block can skip a barrier, PoCL may take a branch near it to be one that all threads take alike, and send
//! them all one way. It does so at two kinds of branch:
//!
//! | A branch that | Is prevented by |
//! |---|---|
//! | lies between a barrier and a point which the block can also reach without it | one more barrier at the end of each branch or labelled block that has any, and of the kernel |
//! | is all that follows a lone barrier in its basic block, as when LLVM shares a test among phases | barriers in pairs, which PoCL later merges. It would put a lone one where a path to a barrier starts, so a pair goes there too |

use super::ThreadPlan;
use crate::ir::visit::{any, each, rewrite};
use crate::ir::{Code, Kernel, Statement};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    if !plan.profile.may_loop_over_threads {
        return;
    }
    if close(&mut kernel.body, true) {
        kernel.body.iter_mut().for_each(pair_within);
    } else {
        // With no barriers the block is one loop, which dividers would only keep from vectorising.
        rewrite(&mut kernel.body, &mut |statement, code| {
            code.extend((!matches!(statement, Statement::Divider)).then_some(statement));
        });
    }
}

/// Returns whether `code` has barriers.
fn close(code: &mut Code, needs_end: bool) -> bool {
    let mut has_barriers = false;
    for statement in code.iter_mut() {
        // PoCL ends the passes of a loop by itself.
        let needs_end = !statement.repeats();
        has_barriers |= is_barrier(statement);
        statement.nested_mut().for_each(|inner| has_barriers |= close(inner, needs_end));
    }
    let has_open_end =
        !matches!(code.last(), Some(Statement::Barrier | Statement::Exit(_) | Statement::Loop(..)));
    code.extend((has_barriers && needs_end && has_open_end).then_some(Statement::Barrier));
    has_barriers
}

fn pair_within(outer: &mut Statement) {
    let is_branch = matches!(outer, Statement::If(..) | Statement::For(_));
    for code in outer.nested_mut() {
        let Some(last) = code.iter().rposition(|statement| statement.any(&is_barrier)) else {
            continue;
        };
        let statements = std::mem::take(code);
        if is_branch {
            end_with_pair(code);
        }
        for (position, mut statement) in statements.into_iter().enumerate() {
            let needs_pair = is_barrier(&statement) || position < last && may_leave(&statement);
            if !is_barrier(&statement) {
                pair_within(&mut statement);
                code.push(statement);
            }
            if needs_pair {
                end_with_pair(code);
            }
        }
    }
}

fn end_with_pair(code: &mut Code) {
    if !code.last().is_some_and(is_barrier) {
        code.extend([Statement::Barrier, Statement::Barrier]);
    }
}

fn is_barrier(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier)
}

/// Whether it can skip what follows it.
fn may_leave(statement: &Statement) -> bool {
    let (code, mut own) = (std::slice::from_ref(statement), Vec::new());
    each(code, &mut |inner| {
        if let Statement::Labelled(target, _) = inner {
            own.push(*target);
        }
    });
    any(code, &|inner| matches!(inner, Statement::Exit(target) if !own.contains(target)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn write_then_read(b: &Builder<'_>) {
        let tile = b.shared(Scalar::U32, 8);
        phase(b, || b.store(b.slot(tile, slot(b)), word(1)));
        phase(b, || b.store(own(OUT), b.load(b.slot(tile, word(0)))));
    }

    fn closed(profile: DeviceProfile, build: impl FnOnce(&Builder<'_>)) -> String {
        outline(&after("closing", &frame_kernel(8, build), profile)).replace("barrier", "|")
    }

    #[test]
    fn barriers_that_cannot_be_skipped_stay_single() {
        assert_eq!(closed(LOOPS, write_then_read), "if() | if() |");
        assert_eq!(closed(WARPS, write_then_read), "if() | if()");
    }

    #[test]
    fn a_branch_with_barriers_starts_and_ends_with_a_pair() {
        let skippable =
            |b: &Builder<'_>| b.when(b.less(argument(b), word(1)), || write_then_read(b));
        assert_eq!(closed(LOOPS, skippable), "if(| | if() divider | | if() divider | |) |");
    }

    #[test]
    fn a_pair_follows_an_early_end() {
        let kernel = |b: &Builder<'_>| {
            b.when(b.less(argument(b), word(1)), || b.push(Statement::Abandon));
            write_then_read(b);
        };
        assert_eq!(closed(LOOPS, kernel), "until(if(exit) | | if() | | if() | |) |");
    }
}

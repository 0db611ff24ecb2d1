//! Deals the slots of each phase to the threads of a block. A thread takes every `threads`-th slot, in *turns*.

use super::ThreadPlan;
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::{Kernel, Operand, Participants, Statement, Unroll};

/// Up to here turns are unrolled, which keeps per-item values in registers.
const MOST_UNROLLED_TURNS: usize = 16;

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let (Some(frame), at) = (&plan.source.frame, &plan.at) else { return };
    rebuild(kernel, |b, body| {
        for (axis, &size) in frame.iter().enumerate() {
            b.set(at.origin[axis], b.mul(at.frame[axis], plan.size(size)));
        }
        b.rewrite(body, |statement| match statement {
            Statement::Phase(Participants::Items, body) => {
                each_turn(b, plan, plan.source.frame_items(), || {
                    b.when(find_item(b, plan), || b.extend(body))
                })
            }
            Statement::Phase(Participants::First, body) => each_turn(b, plan, 1, || {
                find_item(b, plan);
                b.when(b.less(at.slot, word(1)), || b.extend(body));
            }),
            Statement::Phase(Participants::Slots(slots), body) => each_turn(b, plan, slots, || {
                b.when(b.less(at.slot, word(slots)), || b.extend(body))
            }),
            other => b.push(other),
        });
    });
}

/// Runs `body` in all threads, as often as it takes to cover `slots`. The last turn's slots may lie past those.
pub(super) fn each_turn(b: &Builder<'_>, plan: &ThreadPlan<'_>, slots: usize, body: impl FnOnce()) {
    let (at, turns) = (&plan.at, slots.div_ceil(plan.threads));
    if turns == 1 {
        b.set(at.turn, word(0));
        b.set(at.slot, at.thread);
        return body();
    }
    let unrolls = turns <= MOST_UNROLLED_TURNS && !plan.profile.may_loop_over_threads;
    let unroll = if unrolls { Unroll::Fully } else { Unroll::Freely };
    b.count(at.turn, [word(0), word(turns), word(1)], unroll, || {
        b.set(at.slot, b.add(at.thread, b.mul(at.turn, word(plan.threads))));
        body();
    });
}

/// Sets the coordinates of the item in the current slot, and returns whether it lies within the launch.
pub(super) fn find_item(b: &Builder<'_>, plan: &ThreadPlan<'_>) -> Operand {
    let (at, mut below) = (&plan.at, plan.source.frame_items());
    let mut is_live = b.less(at.slot, word(below));
    for (axis, &size) in plan.source.frame.iter().flatten().enumerate() {
        below /= size;
        b.set(
            at.local[axis],
            b.convert(b.rem(b.div(at.slot, word(below)), word(size)), plan.index),
        );
        b.set(at.item[axis], b.add(at.origin[axis], at.local[axis]));
        is_live = b.and(is_live, b.less(at.item[axis], plan.extent(axis)));
    }
    is_live
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_frame_that_is_larger_than_its_block_takes_turns() {
        let loops = |items, profile| {
            let kernel = after(
                "phases",
                &frame_kernel(items, |b| phase(b, || b.store(own(OUT), word(1)))),
                profile,
            );
            ["for turn", "0..4 by 1, unrolled"].map(|text| count(&kernel, text))
        };
        assert_eq!(
            [loops(512, WARPS), loops(1024, WARPS), loops(1024, LOOPS)],
            [[0, 0], [1, 1], [1, 0]]
        );
    }

    #[test]
    fn only_a_phase_of_items_stops_at_the_edge_of_the_launch() {
        let tests_extent = |participants| {
            let kernel = frame_kernel(8, |b| {
                b.push(Statement::Phase(
                    participants,
                    b.nested(|| check(b, b.less(argument(b), word(1)))),
                ))
            });
            count(&after("nesting", &kernel, WARPS), "less item0") > 0
        };
        assert_eq!(
            [Participants::Items, Participants::First, Participants::Slots(20)].map(tests_extent),
            [true, false, false]
        );
    }
}

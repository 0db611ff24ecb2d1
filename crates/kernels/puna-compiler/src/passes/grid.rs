//! Has each thread find its *units* of work in the grid: its items or packs, or its block's frames.
//!
//! x runs along the last dimension, y along the one before, and z along all others together. The launch
//! lays the grid out to match, in `puna-kernel`'s `launch/geometry.rs`.

use super::ThreadPlan;
use crate::Variant;
use crate::ir::build::{Builder, rebuild};
use crate::ir::{GridQuery, Kernel, Math, Operand, Statement, Unroll, Variable};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, body| {
        let mut units = units(b, plan);
        let part = plan.layout.part.map(|[start, length]| {
            let in_part = (b.variable(plan.index, "in_part"), plan.number(length));
            (std::mem::replace(&mut units[0], in_part).0, plan.number(start), in_part.0)
        });
        let (leading, fastest) = units.split_at(units.len().saturating_sub(2));
        let mut axes: Vec<_> = fastest.iter().rev().copied().collect();
        let plane = b.variable(plan.index, "plane");
        axes.extend(
            leading
                .iter()
                .map(|&(_, count)| count)
                .reduce(|all, count| b.mul(all, count))
                .map(|all| (plane, all)),
        );

        let mut code = b.nested(|| {
            let mut rest = Operand::from(plane);
            for (axis, &(position, count)) in leading.iter().enumerate().rev() {
                b.set(position, if axis == 0 { rest } else { b.rem(rest, count) });
                rest = b.div(rest, count);
            }
            // A part of a launch has a run of the first axis, and an argument for each member there.
            if let Some((position, start, in_part)) = part {
                b.set(position, b.add(start, in_part));
                let batches = plan.layout.batches.iter();
                batches.for_each(|batch| b.push(Statement::Member(batch.pointer, in_part.into())));
            }
            b.extend(body);
        });
        for (axis, &(position, count)) in axes.iter().enumerate() {
            code = b.nested(|| walk(b, plan, axis, position, count, || b.extend(code)));
        }
        b.extend(code);
    });
}

/// For each dimension, the variable for a unit's position and the number of units.
fn units(b: &Builder<'_>, plan: &ThreadPlan<'_>) -> Vec<(Variable, Operand)> {
    let covering =
        |axis, size: usize| b.div(b.add(plan.extent(axis), plan.size(size - 1)), plan.size(size));
    let of_axis = |axis| match (&plan.source.frame, plan.pack) {
        (Some(frame), _) => (plan.at.frame[axis], covering(axis, frame[axis])),
        (None, Some(pack)) if axis + 1 == plan.source.rank => {
            let is_packed = b.differ(plan.number(plan.layout.is_packed), plan.size(0));
            (plan.at.pack, b.select(is_packed, covering(axis, pack), plan.extent(axis)))
        }
        (None, _) => (plan.at.item[axis], plan.extent(axis)),
    };
    (0..plan.source.rank).map(of_axis).collect()
}

/// Runs `body` for each of this thread's positions below `count`, along x, y or z.
fn walk(
    b: &Builder<'_>,
    plan: &ThreadPlan<'_>,
    axis: usize,
    position: Variable,
    count: Operand,
    body: impl FnOnce(),
) {
    let (ask, is_frame) =
        (|position| plan.position(b, position, axis), plan.source.frame.is_some());
    let (block, width) =
        (ask(GridQuery::Block), if is_frame { plan.size(1) } else { ask(GridQuery::BlockSize) });
    let start = if is_frame { block } else { b.add(b.mul(block, width), ask(GridQuery::Thread)) };
    if !is_frame && plan.profile.is_cpu && plan.source.has_range_on_device() {
        // The grid is small, and a CPU runs each thread to its end. Strides would take it through memory many times.
        let threads = b.mul(ask(GridQuery::GridSize), width);
        let run = b.add(b.div(count, threads), plan.size(1));
        let first = b.mul(start, run);
        let end = b.math(Math::Min, &[b.add(first, run), count]);
        return b.count(position, [first, end, plan.size(1)], Unroll::Freely, body);
    }
    if plan.variant != Variant::Direct {
        return b.count(
            position,
            [start, count, b.mul(ask(GridQuery::GridSize), width)],
            Unroll::Freely,
            body,
        );
    }
    b.set(position, start);
    if is_frame {
        // There is exactly one block for each frame.
        body();
    } else if axis == 0 && plan.profile.may_loop_over_threads {
        // A test of the whole block lets a CPU's compiler drop the masks from its vector accesses.
        let is_whole = b.at_most(b.mul(b.add(block, plan.size(1)), width), count);
        b.when(b.or(is_whole, b.less(position, count)), body);
    } else {
        b.when(b.less(position, count), body);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn walk(rank: usize, variant: Variant) -> Kernel {
        let kernel = Kernel { rank, ..item_kernel(hazard) };
        stage("grid", &kernel, WARPS, variant)
    }

    #[test]
    fn a_grid_has_up_to_three_axes_and_tests_or_strides_along_each() {
        let start =
            |rank, variant| outline(&walk(rank, variant)).split("until").next().map(str::to_owned);
        assert_eq!(start(1, Variant::Direct).unwrap(), "if(");
        assert_eq!(start(2, Variant::Striding).unwrap(), "for(for(");
        assert_eq!(start(5, Variant::Direct).unwrap(), "if(if(if(");
        assert_eq!(count(&walk(5, Variant::Direct), "= rem"), 2);
    }

    #[test]
    fn only_the_wide_variant_counts_in_64_bits() {
        assert_eq!(
            [Variant::Striding, Variant::Wide]
                .map(|variant| count(&walk(1, variant), "u64 = block 0")),
            [0, 1]
        );
    }

    #[test]
    fn a_direct_frame_is_its_block_with_no_test() {
        assert_eq!(outline(&after("grid", &frame_kernel(8, |_| {}), WARPS)), "until()");
    }
}

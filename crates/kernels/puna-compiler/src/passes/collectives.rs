//! Writes out what all threads of a block do together: votes, and a frame's reduce and scan.
//!
//! For a scan, threads form *groups*: warps, or where there are no shuffles, runs in shared memory. Each
//! turn scans within the groups, and then every thread folds the groups' totals in order.

use super::ThreadPlan;
use super::phases::{each_turn, find_item};
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::visit::{any, each};
use crate::ir::{
    BinaryOp, Computation, Kernel, Math, Operand, Place, Root, Scalar, Scan, ScanKind, Statement,
    StorageId, Type, Unroll, Variable,
};

/// The threads of a group where there are no shuffles.
const RUN: usize = 16;

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, body| {
        let is_vote =
            |statement: &Statement| matches!(statement, Statement::Define(_, Computation::Vote(_)));
        let ballot = any(&body, &is_vote).then(|| b.slot(b.shared(Scalar::Bool, 1), word(0)));
        if let Some(ballot) = &ballot {
            b.when(b.equal(plan.at.thread, word(0)), || {
                b.store(ballot.clone(), Operand::truth(false))
            });
            b.barrier();
        }
        let spaces = Space::for_each_type(b, plan, &body);
        b.rewrite(body, |statement| match (statement, &ballot) {
            (Statement::Define(outcome, Computation::Vote(vote)), Some(ballot)) => {
                b.when(vote, || b.store(ballot.clone(), Operand::truth(true)));
                b.barrier();
                b.define(outcome, Computation::Load(ballot.clone()));
                // No thread may cast its next vote before all have read this one.
                b.barrier();
            }
            (Statement::Scan(scan), _) => {
                // Values with no size have no space, and nothing to combine.
                if let Some(space) = spaces.iter().find(|space| space.ty == b.type_of(scan.total)) {
                    ScanWriter { b, plan, scan: &scan, space }.all_turns();
                }
            }
            (other, _) => b.push(other),
        });
    });
}

/// A value that may be missing, since an operator has no identity and a partial frame has holes.
#[derive(Clone, Copy)]
struct Maybe {
    value: Variable,
    is_present: Variable,
}

/// The memory and the variables that all scans of one type use.
struct Space {
    ty: Type,
    /// One value for each warp, or for each thread where there are no shuffles.
    values: StorageId,
    presence: StorageId,
    /// Of all turns and groups so far.
    total: Maybe,
    /// Of the turns and groups before this thread's.
    prefix: Maybe,
    /// Of this thread's group: up to and with this thread, and up to it only.
    own: Maybe,
    before: Maybe,
    other: Maybe,
}

impl Space {
    fn for_each_type(b: &Builder<'_>, plan: &ThreadPlan<'_>, body: &[Statement]) -> Vec<Self> {
        let (length, mut spaces) =
            (plan.threads / plan.profile.shuffle_width.unwrap_or(1), Vec::<Self>::new());
        each(body, &mut |statement| {
            let Statement::Scan(scan) = statement else { return };
            let ty = b.type_of(scan.total);
            if ty.size() == 0 || spaces.iter().any(|space| space.ty == ty) {
                return;
            }
            let [total, prefix, own, before, other] = ["total", "prefix", "own", "before", "other"]
                .map(|name| Maybe {
                    value: b.variable(ty.clone(), name),
                    is_present: b.variable(Scalar::Bool, &format!("has_{name}")),
                });
            let values = b.shared(ty.clone(), length);
            let presence = spaces
                .first()
                .map_or_else(|| b.shared(Scalar::Bool, length), |space| space.presence);
            spaces.push(Self { ty, values, presence, total, prefix, own, before, other });
        });
        spaces
    }
}

struct ScanWriter<'a, 'k> {
    b: &'a Builder<'k>,
    plan: &'a ThreadPlan<'a>,
    scan: &'a Scan,
    space: &'a Space,
}

impl ScanWriter<'_, '_> {
    fn all_turns(&self) {
        let Self { b, plan, scan, space: &Space { total, .. } } = *self;
        self.clear(total);
        if let ScanKind::Exclusive(first) = scan.kind {
            b.set(total.value, first);
            b.set(total.is_present, Operand::truth(true));
        }
        each_turn(b, plan, plan.source.frame_items(), || self.turn());
        b.set(scan.total, total.value);
    }

    fn turn(&self) {
        let Self { b, plan, scan, space: &Space { total, prefix, own, before, other, ref ty, .. } } =
            *self;
        let item = Place::whole(Root::PerItem(scan.storage), ty.clone());
        let is_live = match scan.length {
            Some(length) => b.less(plan.at.slot, b.convert(length, Scalar::U32)),
            None => find_item(b, plan),
        };
        [prefix, own, before].into_iter().for_each(|maybe| self.clear(maybe));
        b.set(own.is_present, is_live);
        b.when(is_live, || b.define(own.value, Computation::Load(item.clone())));
        let size = plan.profile.shuffle_width.unwrap_or(RUN);
        match plan.profile.shuffle_width {
            Some(width) => self.within_warps(width),
            None => self.within_runs(),
        }

        let group = b.variable(Scalar::U32, "group");
        b.count(
            group,
            [word(0), word(plan.threads.div_ceil(size)), word(1)],
            Unroll::Freely,
            || {
                b.when(b.equal(group, b.div(plan.at.thread, word(size))), || {
                    self.copy(prefix, total)
                });
                let total_of_group = match plan.profile.shuffle_width {
                    Some(_) => group.into(),
                    None => b.math(
                        Math::Min,
                        &[b.add(b.mul(group, word(RUN)), word(RUN - 1)), word(plan.threads - 1)],
                    ),
                };
                self.load(other, total_of_group);
                self.join(total, total, other);
            },
        );
        let within_group = match scan.kind {
            ScanKind::TotalOnly => None,
            ScanKind::Inclusive => Some(own),
            ScanKind::Exclusive(_) => Some(before),
        };
        if let Some(within_group) = within_group {
            b.when(is_live, || {
                self.join(other, prefix, within_group);
                b.store(item, other.value);
            });
        }
        // The next turn or scan writes the same shared memory.
        b.barrier();
    }

    /// Scans `own` by shuffles, sets `before`, and leaves each warp's total in shared memory.
    fn within_warps(&self, width: usize) {
        let Self { b, plan, space: &Space { own, before, other, .. }, .. } = *self;
        let lane = b.rem(plan.at.thread, word(width));
        let from_below = |to: Maybe, distance: Operand| {
            b.define(to.value, Computation::ShuffleUp(own.value.into(), distance));
            let presence = b.convert(own.is_present, Scalar::U32);
            let presence = b.compute(Scalar::U32, Computation::ShuffleUp(presence, distance));
            b.set(to.is_present, b.and(b.differ(presence, word(0)), b.at_most(distance, lane)));
        };
        each_power_of_two(b, width, |power| {
            from_below(other, power);
            self.join(own, other, own);
        });
        from_below(before, word(1));
        b.when(b.equal(lane, word(width - 1)), || {
            self.store(b.div(plan.at.thread, word(width)), own)
        });
        b.barrier();
    }

    /// Like [`within_warps`](Self::within_warps), in shared memory. The first thread of each run scans it.
    fn within_runs(&self) {
        let Self { b, plan, space: &Space { own, before, other, .. }, .. } = *self;
        let thread = Operand::from(plan.at.thread);
        self.store(thread, own);
        b.barrier();
        b.when(b.equal(b.rem(thread, word(RUN)), word(0)), || {
            let (next, end) = (
                b.variable(Scalar::U32, "next"),
                b.math(Math::Min, &[b.add(thread, word(RUN)), word(plan.threads)]),
            );
            b.count(next, [b.add(thread, word(1)), end, word(1)], Unroll::Freely, || {
                self.load(other, next.into());
                self.join(own, own, other);
                self.store(next.into(), own);
            });
        });
        b.barrier();
        self.load(own, thread);
        b.when(b.differ(b.rem(thread, word(RUN)), word(0)), || {
            self.load(before, b.sub(thread, word(1)))
        });
    }

    /// Sets `result` to the combination of `left` and `right`, or to whichever of them there is.
    fn join(&self, result: Maybe, left: Maybe, right: Maybe) {
        let Self { b, scan, .. } = *self;
        let combine = || {
            b.set(scan.operands[0], left.value);
            b.set(scan.operands[1], right.value);
            b.extend(b.duplicate(&scan.operator));
            b.set(result.value, scan.combined);
            b.set(result.is_present, Operand::truth(true));
        };
        let choose =
            || b.branch(left.is_present, || self.copy(result, left), || self.copy(result, right));
        b.branch(b.and(left.is_present, right.is_present), combine, choose);
    }

    fn clear(&self, maybe: Maybe) {
        self.b.define(maybe.value, Computation::Zero);
        self.b.set(maybe.is_present, Operand::truth(false));
    }

    fn copy(&self, to: Maybe, from: Maybe) {
        if to.value != from.value {
            self.b.set(to.value, from.value);
            self.b.set(to.is_present, from.is_present);
        }
    }

    fn load(&self, to: Maybe, slot: Operand) {
        let Self { b, space, .. } = *self;
        b.define(to.value, Computation::Load(b.slot(space.values, slot)));
        b.define(to.is_present, Computation::Load(b.slot(space.presence, slot)));
    }

    fn store(&self, slot: Operand, from: Maybe) {
        let Self { b, space, .. } = *self;
        b.store(b.slot(space.values, slot), from.value);
        b.store(b.slot(space.presence, slot), from.is_present);
    }
}

/// Runs `body` with 1, 2, 4 and so on, below `end`.
pub(super) fn each_power_of_two(b: &Builder<'_>, end: usize, body: impl FnOnce(Operand)) {
    let (level, levels) = (b.variable(Scalar::U32, "level"), end.next_power_of_two().ilog2());
    b.count(level, [word(0), word(levels as usize), word(1)], Unroll::Freely, || {
        body(b.binary(BinaryOp::Shl, word(1), level.into()))
    });
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn scanning(scans: usize, kind: ScanKind) -> Kernel {
        let mut kernel = frame_kernel(128, |b| {
            for _ in 0..scans {
                let [left, right, total] =
                    ["left", "right", "total"].map(|name| b.variable(Scalar::U32, name));
                let mut combined = word(0);
                let operator =
                    b.nested(|| combined = b.binary(BinaryOp::BitXor, left.into(), right.into()));
                let scan = Scan {
                    storage: StorageId(0),
                    kind,
                    length: None,
                    operands: [left, right],
                    operator,
                    combined,
                    total,
                };
                phase(b, || {
                    b.store(Place::whole(Root::PerItem(StorageId(0)), Scalar::U32.into()), word(1))
                });
                b.push(Statement::Scan(Box::new(scan)));
            }
        });
        kernel.storage.push(Storage::per_item(Scalar::U32.into(), vec![128]));
        kernel
    }

    #[test]
    fn warps_shuffle_and_other_blocks_use_shared_memory() {
        let cost = |profile| {
            let kernel = after("collectives", &scanning(1, ScanKind::TotalOnly), profile);
            (count(&kernel, "shuffle_up"), count(&kernel, "barrier"), kernel.shared_bytes())
        };
        assert_eq!(cost(WARPS), (4, 2, 4 * 4 + 8));
        assert_eq!(cost(LOOPS), (0, 3, 128 * 5));
    }

    #[test]
    fn scans_of_one_type_share_their_memory() {
        let bytes = |scans| {
            after("collectives", &scanning(scans, ScanKind::Inclusive), LOOPS).shared_bytes()
        };
        assert_eq!(bytes(3), bytes(1));
    }

    #[test]
    fn a_reduce_spares_the_last_combination() {
        let operators = |kind| count(&after("collectives", &scanning(1, kind), WARPS), "bit_xor");
        assert_eq!(
            [ScanKind::TotalOnly, ScanKind::Inclusive, ScanKind::Exclusive(word(0))].map(operators),
            [2, 3, 3]
        );
    }

    #[test]
    fn a_vote_is_read_between_two_barriers() {
        let kernel = frame_kernel(8, |b| {
            _ = b.compute(Scalar::Bool, Computation::Vote(Operand::truth(true)))
        });
        let kernel = after("collectives", &kernel, WARPS);
        assert_eq!(outline(&kernel), "if() barrier until(if() barrier barrier)");
        assert!(body_text(&kernel).contains("= s0[0] barrier"));
    }
}

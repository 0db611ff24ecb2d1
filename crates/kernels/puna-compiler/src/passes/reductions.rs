//! `Sum`, `Min` and `Max`. A thread keeps its own total, a block combines those by halves, and one atomic
//! update for each block reaches the element.
//!
//! An `f32` sum would lose most of its digits that way, so it carries its rounding errors. A thread feeds
//! each into its next term (Kahan's summation). A block works out what its atomic addition rounded away
//! and adds that to a scratch word of the stream, and the last block adds that word to the element.

use super::ThreadPlan;
use super::collectives::each_power_of_two;
use crate::ir::build::{Builder, real, rebuild, word};
use crate::ir::{
    AtomicOp, GridQuery, Kernel, Math, Operand, Place, PortId, PortKind, Scalar, Statement,
    StorageId, Variable,
};

/// The scratch word that counts the blocks which have merged.
const MERGED_BLOCKS: usize = 2;
/// From this scratch word on, each `f32` sum has one for its rounding errors.
pub const FIRST_ERROR_WORD: usize = 3;

struct Reduction {
    port: PortId,
    op: AtomicOp,
    ty: Scalar,
    total: Variable,
    /// A slot for each thread's total. Reductions of one type share it.
    totals: StorageId,
    carry: Option<Carry>,
}

struct Carry {
    /// By how much the thread's total is too large.
    excess: Variable,
    /// The scratch word for the errors of all blocks.
    errors: Place,
}

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, body| {
        let mut all: Vec<Reduction> = Vec::new();
        for (port, description) in plan.source.ports.entries() {
            let PortKind::Reduction(op) = description.kind else { continue };
            let ty = plan.scalar(port);
            let totals = all
                .iter()
                .find(|other| other.ty == ty)
                .map_or_else(|| b.shared(ty, plan.threads), |other| other.totals);
            let carry = description.is_float_sum().then(|| {
                let earlier = all.iter().filter(|other| other.carry.is_some()).count();
                let errors = plan.scratch(word(FIRST_ERROR_WORD + earlier), ty);
                Carry { excess: b.named(&format!("{port}_excess"), real(ty, 0.0)), errors }
            });
            let total = b.named(&format!("{port}_total"), identity(op, ty));
            all.push(Reduction { port, op, ty, total, totals, carry });
        }
        b.rewrite(body, |statement| match statement {
            Statement::Accumulate { port, value } => all
                .iter()
                .filter(|reduction| reduction.port == port)
                .for_each(|reduction| reduction.accumulate(b, value)),
            other => b.push(other),
        });
        all.iter().for_each(|reduction| reduction.merge(b, plan));
        if plan.summary.float_sums > 0 {
            add_errors(b, plan, &all);
        }
    });
}

/// The value that changes nothing. A float's `min` and `max` ignore a NaN, where an infinity would count.
fn identity(op: AtomicOp, ty: Scalar) -> Operand {
    let value = match op {
        AtomicOp::Min | AtomicOp::Max if ty.is_float() => f64::NAN,
        AtomicOp::Min => f64::INFINITY,
        AtomicOp::Max => f64::NEG_INFINITY,
        _ => 0.0,
    };
    real(ty, value)
}

/// A rounding error, or zero where the sum has overflowed: carrying that would make a NaN of an infinity.
fn if_finite(b: &Builder<'_>, error: Operand) -> Operand {
    let is_finite = b.at_most(b.math(Math::Abs, &[error]), real(Scalar::F32, f32::MAX.into()));
    b.select(is_finite, error, real(Scalar::F32, 0.0))
}

impl Reduction {
    fn combine(&self, b: &Builder<'_>, left: Operand, right: Operand) -> Operand {
        match self.op {
            AtomicOp::Min => b.math(Math::Min, &[left, right]),
            AtomicOp::Max => b.math(Math::Max, &[left, right]),
            _ => b.add(left, right),
        }
    }

    fn element(&self, plan: &ThreadPlan<'_>, b: &Builder<'_>) -> Place {
        plan.element(self.port, plan.pointer(b, self.port, &[]))
    }

    fn accumulate(&self, b: &Builder<'_>, value: Operand) {
        let Some(Carry { excess, .. }) = self.carry else {
            return b.set(self.total, self.combine(b, self.total.into(), value));
        };
        let term = b.sub(value, excess);
        let sum = b.add(self.total, term);
        b.set(excess, if_finite(b, b.sub(b.sub(sum, self.total), term)));
        b.set(self.total, sum);
    }

    fn merge(&self, b: &Builder<'_>, plan: &ThreadPlan<'_>) {
        let (thread, threads) = (plan.at.thread, plan.block_size(b));
        let slot = |slot: Operand| b.slot(self.totals, slot);
        b.store(slot(thread.into()), self.total);
        b.barrier();
        each_power_of_two(b, plan.threads, |power| {
            let distance = b.div(word(plan.threads.next_power_of_two() / 2), power);
            let partner = b.add(thread, distance);
            b.when(b.and(b.less(thread, distance), b.less(partner, threads)), || {
                b.store(
                    slot(thread.into()),
                    self.combine(b, b.load(slot(thread.into())), b.load(slot(partner))),
                );
            });
            b.barrier();
        });
        b.when(b.equal(thread, word(0)), || {
            let total = b.load(slot(word(0)));
            let is_nan_when_empty = self.ty.is_float() && self.op != AtomicOp::Add;
            let counts = if is_nan_when_empty {
                b.equal(total, total)
            } else {
                b.differ(total, identity(self.op, self.ty))
            };
            b.when(counts, || {
                let found = b.atomic(self.op, self.element(plan, b), total);
                if let Some(Carry { errors, .. }) = &self.carry {
                    // Knuth's two-sum, which is exact whichever is larger.
                    let sum = b.add(found, total);
                    let added = b.sub(sum, found);
                    let error = b.add(b.sub(found, b.sub(sum, added)), b.sub(total, added));
                    add_unless_zero(b, errors.clone(), if_finite(b, error));
                }
            });
        });
    }
}

fn add_unless_zero(b: &Builder<'_>, place: Place, value: Operand) {
    b.when(b.differ(value, real(Scalar::F32, 0.0)), || _ = b.atomic(AtomicOp::Add, place, value));
}

/// The last block to merge moves the errors to the elements, and leaves the scratch words zero.
fn add_errors(b: &Builder<'_>, plan: &ThreadPlan<'_>, all: &[Reduction]) {
    let merged = plan.scratch(word(MERGED_BLOCKS), Scalar::U32);
    b.when(b.equal(plan.at.thread, word(0)), || {
        b.push(Statement::Fence);
        let earlier = b.atomic(AtomicOp::Add, merged.clone(), word(1));
        b.when(b.equal(b.add(earlier, word(1)), plan.volume(b, GridQuery::GridSize)), || {
            b.push(Statement::Fence);
            b.atomic(AtomicOp::Swap, merged, word(0));
            for reduction in all {
                if let Some(Carry { errors, .. }) = &reduction.carry {
                    let error = b.atomic(AtomicOp::Swap, errors.clone(), real(Scalar::F32, 0.0));
                    add_unless_zero(b, reduction.element(plan, b), error);
                }
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn reducing(op: AtomicOp, ty: Scalar) -> Kernel {
        let kernel = item_kernel_with(PortKind::Reduction(op), ty, |b| {
            b.push(Statement::Accumulate { port: EXTRA, value: b.convert(unknown(b), ty) })
        });
        stage("reductions", &kernel, LOOPS, Variant::Striding)
    }

    #[test]
    fn a_block_merges_by_halves_and_makes_one_update() {
        assert_eq!(
            outline(&reducing(AtomicOp::Add, Scalar::U64)),
            "for(until()) barrier for(if() barrier) if(if(atomic))"
        );
    }

    #[test]
    fn a_total_starts_as_what_changes_nothing() {
        let starts = [
            (AtomicOp::Min, Scalar::F32, "NaN"),
            (AtomicOp::Max, Scalar::F64, "NaN"),
            (AtomicOp::Min, Scalar::U32, "4294967295"),
            (AtomicOp::Max, Scalar::I32, "-2147483648"),
        ];
        for (op, ty, start) in starts {
            assert_eq!(body_text(&reducing(op, ty)).split(' ').nth(3), Some(start));
        }
    }

    #[test]
    fn only_a_sum_of_f32_carries_its_errors() {
        let last_block =
            "if(if(atomic if(atomic))) if(fence atomic if(fence atomic atomic if(atomic)))";
        assert!(outline(&reducing(AtomicOp::Add, Scalar::F32)).ends_with(last_block));
        assert_eq!(count(&reducing(AtomicOp::Add, Scalar::F64), "excess"), 0);
    }
}

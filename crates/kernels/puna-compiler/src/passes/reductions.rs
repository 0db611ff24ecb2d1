//! `Sum`, `Min`, `Max` and `Reduce`. A thread keeps a subtotal, and a block combines those by halves.
//!
//! Blocks end in any order, so each only leaves its subtotal in a list. A second launch of the same function, with one
//! block and no items, combines the list in the same way and writes the element. The grouping then depends on the grid
//! alone, so a float result repeats. No atomic is needed, and no block has to see another's writes.
//!
//! An `f32` sum would lose most of its digits, so its subtotals carry their rounding errors.

use super::ThreadPlan;
use super::collectives::each_power_of_two;
use crate::ir::build::{Builder, real, rebuild, word};
use crate::ir::visit::each_mut;
use crate::ir::{
    BinaryOp, GridQuery, Kernel, Math, Operand, Operator, Place, Pointer, PortId, PortKind,
    Reducer, Root, Scalar, Statement, Step, StorageId, Type, Unroll, Variable,
};
use crate::layout::{MergeLayout, PORTS_IN_MASK};

/// Stands for `puna_core::hal::Culprit::NOBODY`.
const NOBODY: Operand = Operand::Constant(Scalar::U64, u64::MAX);

struct ReductionWriter<'a, 'k> {
    b: &'a Builder<'k>,
    plan: &'a ThreadPlan<'a>,
    port: PortId,
    reducer: Reducer,
    /// Its field in each entry of the list.
    position: usize,
    /// The thread's subtotal, and in an `f32` sum by how much that is too large.
    own: Vec<Variable>,
    /// Slots for the subtotals of half the threads. Reductions of one type share them.
    slots: StorageId,
}

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let Some(merge) = &plan.layout.merge else { return };
    rebuild(kernel, |b, body| {
        let mut all: Vec<ReductionWriter<'_, '_>> = Vec::new();
        for (position, (port, reducer)) in plan.source.reductions().enumerate() {
            let ty = plan.source.ports[port].subtotal();
            if ty.size() == 0 {
                continue;
            }
            let is_alike =
                |other: &&ReductionWriter<'_, '_>| plan.source.ports[other.port].subtotal() == ty;
            let slots = (all.iter().find(is_alike))
                .map_or_else(|| b.shared(ty.clone(), half(plan)), |other| other.slots);
            let start = |((_, ty), name): ((_, &Type), _)| {
                b.named(&format!("{port}_{name}"), identity(b, port, reducer, ty))
            };
            let own = ty.parts().zip(["total", "excess"]).map(start).collect();
            all.push(ReductionWriter { b, plan, port, reducer, position, own, slots });
        }
        // The second launch has the first one's arguments, so that its lengths pass or fail the same checks.
        let listed = plan.number(merge.listed);
        b.when(b.differ(listed, plan.size(0)), || {
            let part_length = plan.layout.part.map(|[_, length]| length);
            for &extent in plan.layout.extents.iter().chain(&part_length) {
                b.set(plan.at.numbers[extent], plan.size(0));
            }
        });
        let of = |port| all.iter().find(|reduction| reduction.port == port);
        b.rewrite(body, |mut statement| {
            if let Some(place) = statement.place_mut()
                && let Root::Own(port) = place.root
                && let Some(reduction) = of(port)
            {
                place.root = Root::Variable(reduction.own[0]);
            }
            match statement {
                Statement::Accumulate { port, value } => {
                    of(port).into_iter().for_each(|reduction| reduction.accumulate(value))
                }
                other => b.push(other),
            }
        });
        let entry = b.variable(Scalar::U32, "entry");
        let entries = [plan.at.thread.into(), b.convert(listed, Scalar::U32), plan.block_size(b)];
        b.count(entry, entries, Unroll::Freely, || {
            all.iter().for_each(|each| each.take_in(&each.load(each.listed(merge, entry.into()))))
        });
        all.iter().for_each(ReductionWriter::combine_block);
        b.when(b.equal(plan.at.thread, word(0)), || {
            let write = || all.iter().for_each(|each| each.write_element(merge));
            let list = || {
                let entry = b.add(plan.number(merge.first_entry), block_number(b, plan));
                all.iter().for_each(|each| each.store(each.listed(merge, entry)));
            };
            b.branch(b.differ(plan.number(merge.is_last), plan.size(0)), write, list);
        });
    });
}

/// The distance between the first threads that combine their subtotals.
fn half(plan: &ThreadPlan<'_>) -> usize {
    plan.threads.next_power_of_two().div_ceil(2)
}

fn block_number(b: &Builder<'_>, plan: &ThreadPlan<'_>) -> Operand {
    let ask = |query, axis| plan.position(b, query, axis);
    [1, 0].into_iter().fold(ask(GridQuery::Block, 2), |outer, axis| {
        b.add(b.mul(outer, ask(GridQuery::GridSize, axis)), ask(GridQuery::Block, axis))
    })
}

/// The value that changes nothing. A float's `min` and `max` ignore a NaN, where an infinity would count.
fn identity(b: &Builder<'_>, port: PortId, reducer: Reducer, ty: &Type) -> Operand {
    let value = match reducer {
        Reducer::Custom => {
            let (root, path) = (Root::Argument(port.companion()), vec![Step::Field(0)]);
            return b.load(Place { root, path, ty: ty.clone() });
        }
        Reducer::Sum => 0.0,
        _ if ty.scalar().is_some_and(Scalar::is_float) => f64::NAN,
        Reducer::Min => f64::INFINITY,
        Reducer::Max => f64::NEG_INFINITY,
    };
    real(ty.scalar().expect("only a custom reduction holds more than a number"), value)
}

/// A rounding error, or zero where the sum has overflowed: carrying that would make a NaN of an infinity.
fn if_finite(b: &Builder<'_>, error: Operand) -> Operand {
    let is_finite = b.at_most(b.math(Math::Abs, &[error]), real(Scalar::F32, f32::MAX.into()));
    b.select(is_finite, error, real(Scalar::F32, 0.0))
}

impl ReductionWriter<'_, '_> {
    fn accumulate(&self, value: Operand) {
        let (b, &[total, excess]) = (self.b, &self.own[..]) else { return self.take_in(&[value]) };
        // Kahan's summation feeds each error into the next term.
        let term = b.sub(value, excess);
        let sum = b.add(total, term);
        b.set(excess, if_finite(b, b.sub(b.sub(sum, total), term)));
        b.set(total, sum);
    }

    /// Combines the thread's subtotal with another.
    fn take_in(&self, other: &[Operand]) {
        let (b, total) = (self.b, self.own[0]);
        match self.reducer {
            Reducer::Sum if self.own.len() == 2 => self.add_with_errors(other),
            Reducer::Sum => b.set(total, b.add(total, other[0])),
            Reducer::Min => b.set(total, b.math(Math::Min, &[total.into(), other[0]])),
            Reducer::Max => b.set(total, b.math(Math::Max, &[total.into(), other[0]])),
            Reducer::Custom => match self.plan.source.operators.get(&self.port) {
                Some(operator) => self.apply(operator, other[0]),
                // Nothing is ever added, so the thread's own is the identity.
                None => b.set(total, other[0]),
            },
        }
    }

    fn add_with_errors(&self, other: &[Operand]) {
        let (b, total, excess) = (self.b, self.own[0], self.own[1]);
        // Knuth's two-sum, which is exact whichever is larger.
        let sum = b.add(total, other[0]);
        let added = b.sub(sum, total);
        let lost = b.add(b.sub(total, b.sub(sum, added)), b.sub(other[0], added));
        let too_much =
            other[1..].iter().fold(b.sub(excess, if_finite(b, lost)), |a, &c| b.add(a, c));
        b.set(total, b.sub(sum, too_much));
        b.set(excess, if_finite(b, b.add(b.sub(total, sum), too_much)));
    }

    /// An operator that fails here blames no item, and leaves the subtotal as it is.
    fn apply(&self, Operator { operands, code, combined }: &Operator, other: Operand) {
        let (b, mut code) = (self.b, self.b.duplicate(code));
        b.set(operands[0], self.own[0]);
        b.set(operands[1], other);
        b.labelled(|end| {
            each_mut(&mut code, &mut |statement| match statement {
                Statement::Report(_, values) => values.insert(0, NOBODY),
                Statement::Abandon => *statement = Statement::Exit(end),
                _ => {}
            });
            b.extend(code);
            b.set(self.own[0], *combined);
        });
    }

    fn fields(&self, subtotal: Place) -> impl Iterator<Item = Place> {
        self.own.iter().enumerate().map(move |(field, &variable)| Place {
            root: subtotal.root.clone(),
            path: [&subtotal.path[..], &[Step::Field(field)]].concat(),
            ty: self.b.type_of(variable),
        })
    }

    fn load(&self, subtotal: Place) -> Vec<Operand> {
        self.fields(subtotal).map(|field| self.b.load(field)).collect()
    }

    fn store(&self, subtotal: Place) {
        self.fields(subtotal).zip(&self.own).for_each(|(field, &own)| self.b.store(field, own));
    }

    fn listed(&self, merge: &MergeLayout, entry: Operand) -> Place {
        Place {
            root: Root::Memory(Pointer::new(merge.list.pointer, entry)),
            path: vec![Step::Field(self.position)],
            ty: self.plan.source.ports[self.port].subtotal(),
        }
    }

    /// Leaves the block's subtotal with its first thread.
    fn combine_block(&self) {
        let Self { b, plan, .. } = *self;
        let (thread, threads, half) = (plan.at.thread, plan.block_size(b), word(half(plan)));
        let slot = |thread: Operand| b.slot(self.slots, b.rem(thread, half));
        b.when(b.at_most(half, thread), || self.store(slot(thread.into())));
        b.barrier();
        each_power_of_two(b, plan.threads, |power| {
            let distance = b.div(half, power);
            let partner = b.add(thread, distance);
            b.when(b.less(thread, distance), || {
                b.when(b.less(partner, threads), || self.take_in(&self.load(slot(partner))));
                self.store(slot(thread.into()));
            });
            b.barrier();
        });
    }

    fn write_element(&self, merge: &MergeLayout) {
        let Self { b, plan, port, .. } = *self;
        let (element, total) = (plan.element(port, plan.pointer(b, port, &[])), self.own[0]);
        let mask = plan.number(merge.overwritten[port.0 / PORTS_IN_MASK]);
        let bit = b.binary(BinaryOp::BitAnd, mask, plan.size(1 << (port.0 % PORTS_IN_MASK)));
        let add_to_element = || {
            // With nothing to add, the element keeps its bits: a NaN's, or a zero's sign.
            let counts = match self.reducer {
                Reducer::Sum => b.differ(total, real(plan.scalar(port), 0.0)),
                Reducer::Min | Reducer::Max => b.equal(total, total),
                Reducer::Custom => Operand::truth(true),
            };
            b.when(counts, || {
                self.take_in(&[b.load(element.clone())]);
                b.store(element.clone(), total);
            });
        };
        b.branch(b.equal(bit, plan.size(0)), add_to_element, || b.store(element.clone(), total));
    }
}

/// The most threads whose subtotals of the user's own types take a fair part of `shared_bytes`.
pub(super) fn most_threads(kernel: &Kernel, shared_bytes: usize) -> usize {
    let custom =
        kernel.ports.iter().filter(|port| port.kind == PortKind::Reduction(Reducer::Custom));
    let slots = (shared_bytes / 4).checked_div(custom.map(|port| port.element.size()).sum());
    slots.map_or(usize::MAX, |slots| 2 << slots.max(1).ilog2())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn reducing(reducer: Reducer, ty: Scalar) -> Kernel {
        let kernel = item_kernel_with(PortKind::Reduction(reducer), ty, |b| {
            b.push(Statement::Accumulate { port: EXTRA, value: b.convert(unknown(b), ty) })
        });
        stage("reductions", &kernel, LOOPS, Variant::Striding)
    }

    #[test]
    fn a_block_combines_by_halves_and_needs_no_atomic() {
        for (reducer, ty) in [(Reducer::Sum, Scalar::F32), (Reducer::Min, Scalar::F64)] {
            assert_eq!(
                outline(&reducing(reducer, ty)),
                "if() for(until()) for() if() barrier for(if(if()) barrier) if(if(if(if(), ), ))"
            );
        }
    }

    #[test]
    fn a_total_starts_as_what_changes_nothing() {
        let starts = [
            (Reducer::Min, Scalar::F32, "NaN"),
            (Reducer::Max, Scalar::F64, "NaN"),
            (Reducer::Min, Scalar::U32, "4294967295"),
            (Reducer::Max, Scalar::I32, "-2147483648"),
        ];
        for (reducer, ty, start) in starts {
            assert_eq!(body_text(&reducing(reducer, ty)).split(' ').nth(3), Some(start));
        }
    }

    #[test]
    fn only_a_sum_of_f32_carries_its_errors_and_in_no_more_shared_memory() {
        let [single, double] = [Scalar::F32, Scalar::F64].map(|ty| reducing(Reducer::Sum, ty));
        assert!(count(&single, "excess") > 0 && count(&double, "excess") == 0);
        assert_eq!(single.shared_bytes(), 512 * size_of::<f32>());
    }
}

//! Histograms. A block fills bins of its own in shared memory, and adds them to the real ones at the end.
//! The launch adds that memory, and only as much as its bins need. Where it has too many, items add to the real ones.

use super::ThreadPlan;
use crate::ir::build::{Builder, real, rebuild};
use crate::ir::{
    AtomicOp, Kernel, Operand, PortId, PortKind, Scalar, Statement, Storage, StorageId, Unroll,
};
use crate::layout::shared_slice;

struct Histogram {
    port: PortId,
    shared: StorageId,
    /// Whether the launch has given `shared` room for the bins.
    fits: Operand,
}

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let ports = plan.source.ports.entries().filter(|(_, port)| port.kind == PortKind::Bins);
    let ports =
        Vec::from_iter(ports.map(|(id, port)| {
            (id, kernel.storage.push(Storage::sized_by(id, port.element.clone())))
        }));
    if ports.is_empty() {
        return;
    }
    rebuild(kernel, |b, body| {
        let zero = |port| real(plan.scalar(port), 0.0);
        let real_bin =
            |port, bin| plan.element(port, plan.pointer(b, port, &[b.convert(bin, plan.index)]));
        let start = |&(port, shared): &(PortId, StorageId)| {
            let length = plan.number(plan.layout.ports[port].settings[shared_slice::LENGTH]);
            let histogram = Histogram { port, shared, fits: b.differ(length, plan.size(0)) };
            histogram
                .each_shared_bin(b, plan, |bin| b.store(b.slot(histogram.shared, bin), zero(port)));
            histogram
        };
        let all: Vec<_> = ports.iter().map(start).collect();
        b.barrier();
        b.rewrite(body, |statement| match statement {
            Statement::Bin { port, bin, weight } => {
                for Histogram { shared, fits, .. } in
                    all.iter().filter(|histogram| histogram.port == port)
                {
                    let add = |place| _ = b.atomic(AtomicOp::Add, place, weight);
                    b.branch(*fits, || add(b.slot(*shared, bin)), || add(real_bin(port, bin)));
                }
            }
            other => b.push(other),
        });
        b.barrier();
        for histogram @ &Histogram { port, shared, .. } in &all {
            histogram.each_shared_bin(b, plan, |bin| {
                let weight = b.load(b.slot(shared, bin));
                b.when(b.differ(weight, zero(port)), || {
                    _ = b.atomic(AtomicOp::Add, real_bin(port, bin), weight)
                });
            });
        }
    });
}

impl Histogram {
    /// Deals the bins to the block's threads, if they are in shared memory.
    fn each_shared_bin(&self, b: &Builder<'_>, plan: &ThreadPlan<'_>, body: impl FnOnce(Operand)) {
        b.when(self.fits, || {
            let bin = b.variable(Scalar::U32, "bin");
            let count = b.convert(plan.number(plan.view(self.port).extents[0]), Scalar::U32);
            b.count(
                bin,
                [plan.at.thread.into(), count, plan.block_size(b)],
                Unroll::Freely,
                || body(bin.into()),
            );
        });
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn binning() -> Kernel {
        let kernel = item_kernel_with(PortKind::Bins, Scalar::U32, |b| {
            b.push(Statement::Bin { port: EXTRA, bin: unknown(b), weight: word(1) })
        });
        stage("bins", &kernel, LOOPS, Variant::Striding)
    }

    #[test]
    fn shared_bins_are_cleared_filled_and_merged_between_barriers() {
        let expected =
            "if(for()) barrier for(until(if(atomic, atomic))) barrier if(for(if(atomic)))";
        assert_eq!(outline(&binning()), expected);
    }

    #[test]
    fn bins_take_only_the_shared_memory_that_a_launch_adds() {
        assert_eq!(binning().shared_bytes(), 0);
    }
}

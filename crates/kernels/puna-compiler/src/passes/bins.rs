//! Histograms. A block fills bins of its own in shared memory, and adds them to the real ones at the end.
//! Where the launch has more bins than fit there, items add to the real ones.

use super::ThreadPlan;
use crate::ir::build::{Builder, real, rebuild};
use crate::ir::{
    AtomicOp, Kernel, Operand, PortId, PortKind, Scalar, Statement, StorageId, Unroll,
};

/// The shared memory that a block's bins may take. More would cost occupancy.
const MOST_BYTES: usize = 16 << 10;

struct Histogram {
    port: PortId,
    shared: StorageId,
    /// Whether the launch's bins fit `shared`.
    fits: Operand,
}

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let ports = plan.source.ports.entries().filter(|(_, port)| port.kind == PortKind::Bins);
    let ports: Vec<_> = ports.map(|(port, _)| port).collect();
    if ports.is_empty() {
        return;
    }
    // A driver may keep some shared memory for itself.
    let room =
        (plan.profile.shared_bytes.saturating_sub(kernel.shared_bytes()) / 2).min(MOST_BYTES);
    rebuild(kernel, |b, body| {
        let zero = |port| real(plan.scalar(port), 0.0);
        let real_bin =
            |port, bin| plan.element(port, plan.pointer(b, port, &[b.convert(bin, plan.index)]));
        let start = |&port: &PortId| {
            let capacity = room / ports.len() / plan.scalar(port).size();
            let fits = b.at_most(plan.number(plan.view(port).extents[0]), plan.size(capacity));
            let histogram = Histogram { port, shared: b.shared(plan.scalar(port), capacity), fits };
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

    fn binning(shared_bytes: usize) -> Kernel {
        let kernel = item_kernel_with(PortKind::Bins, Scalar::U32, |b| {
            b.push(Statement::Bin { port: EXTRA, bin: unknown(b), weight: word(1) })
        });
        stage("bins", &kernel, Profile { shared_bytes, ..LOOPS }, Variant::Striding)
    }

    #[test]
    fn shared_bins_are_cleared_filled_and_merged_between_barriers() {
        let expected =
            "if(for()) barrier for(until(if(atomic, atomic))) barrier if(for(if(atomic)))";
        assert_eq!(outline(&binning(48 << 10)), expected);
    }

    #[test]
    fn bins_take_at_most_half_of_the_shared_memory() {
        assert_eq!(
            [48 << 10, 4 << 10].map(|bytes| binning(bytes).shared_bytes()),
            [16 << 10, 2 << 10]
        );
    }
}

//! Which arguments a kernel reads and changes in one atomic step. Not all memory allows that.

use crate::ir::visit::each;
use crate::ir::{AtomicOp, Computation, IdList, Kernel, PortId, PortKind, Root, Statement};

/// For each port, the position of that view among its own.
pub(super) fn updated_views(kernel: &Kernel) -> IdList<PortId, Option<usize>> {
    let mut views: IdList<PortId, _> =
        kernel.ports.iter().map(|port| (port.kind == PortKind::Bins).then_some(0)).collect();
    each(&kernel.body, &mut |statement| {
        if let Statement::Define(_, Computation::Atomic(op, place, _)) = statement
            && !matches!(op, AtomicOp::Load | AtomicOp::Store)
        {
            if let Root::Element(port, ..) | Root::Own(port) = place.root {
                views[port] = Some(0);
            } else if let Root::Counter(port) = place.root {
                views[port] = Some(1);
            }
        }
    });
    views
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_store_alone_is_no_update() {
        let updated = |op| {
            let kernel = item_kernel_with(PortKind::Atomic, Scalar::U32, |b| {
                b.atomic(op, extra(word(0)), word(1));
            });
            Summary::of(&kernel).updated_view.iter().flatten().count()
        };
        assert_eq!([AtomicOp::Store, AtomicOp::Or].map(updated), [0, 1]);
    }
}

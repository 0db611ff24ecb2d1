//! Whether the CPU runs a kernel's items in groups, or one by one.

use puna_compiler::analysis::{Summary, Variation, Variations};

use crate::ir::{self, PortKind};
use crate::lang::stage::Stage;
use crate::launch::{Group, Kernel, Opened};

/// A group with enough vectors of sums to hide the time that an addition takes.
pub(super) const LONG_GROUP: usize = 64;
/// A group for parts that do not fit the cache. Each pass of its loops reads long runs of memory, which the CPU fetches
/// ahead, where a shorter group would jump to another plane after a few cache lines.
pub(super) const STREAMING_GROUP: usize = 4096;
/// A group takes as many passes through a loop as its slowest item, so it is shorter where items differ.
pub(super) const UNEVEN_GROUP: usize = 32;
/// The group that takes what those leave of a row.
pub(super) const LEAST_GROUP: usize = 16;
/// And where a launch has many rows, one for what is still left of each, or for the rows of small patches.
pub(super) const ROW_GROUP: usize = 8;

/// How many times the stack of the item-by-item form the grouped form may need.
pub(in crate::launch) const COPIES_OF_BODY: usize = 8;

/// The stack for one read's stages: the shorter groups and the copies on the way take no more than the longest.
pub(super) const BYTES_OF_STAGES: usize = 2 * size_of::<Stage<LONG_GROUP>>();

/// A compiler unrolls loops of up to about this many statements in all, and then vectorises the items by itself.
const MOST_UNROLLED_COST: usize = 256;
/// The grouped form has room for each variable in each lane, even in a build that never uses it.
pub(in crate::launch) const MOST_VALUE_BYTES: usize = 1024;

/// Why a kernel has no grouped form that its types suit, if it has none.
pub(in crate::launch) fn why_no_form<K: Kernel<D>, const D: usize>(
    kernel: &ir::Kernel,
) -> Option<&'static str> {
    struct NoItems;
    impl<K: Kernel<D>, const D: usize> Group<K, D> for NoItems {
        unsafe fn __puna_open(&mut self, _: usize) -> Opened<'_, K, D> {
            unreachable!("a group of no lanes opens none")
        }
    }
    if const { K::UNGROUPED.is_some() } {
        K::UNGROUPED
    } else if K::MAY_GATHER && has_port(kernel, PortKind::Table) {
        Some("its loop differs from item to item, and reads a table inside a call")
    } else if kernel.largest_value > MOST_VALUE_BYTES {
        Some("it has a large variable")
    } else {
        // SAFETY: the group has no lanes, and needs none.
        let is_suited = unsafe { K::run_group::<0>(&mut NoItems) };
        (!is_suited).then_some("a variable that lives across a loop is a reference, a parameter or a long array, or it changes a parameter that it takes by value or takes apart, or takes the sine of something other than a float, or has a part inside another parameter")
    }
}

/// Why a kernel that has a grouped form should not use it, if it should not.
pub(in crate::launch) fn why_not_grouped(
    kernel: &ir::Kernel,
    summary: &Summary,
) -> Option<&'static str> {
    if kernel.prints.is_some() {
        Some("it prints")
    } else if can_items_meet(kernel) {
        Some("its items can affect each other, through atomics or a `Scatter`")
    } else if !has_port(kernel, PortKind::Table)
        && !summary.has_angles
        && !kernel.ports.iter().any(|port| matches!(port.kind, PortKind::Part { .. }))
        && summary.cost.is_some_and(|cost| cost <= MOST_UNROLLED_COST)
    {
        Some("its loops are short enough to vectorise without groups")
    } else if summary.cost.is_some_and(|cost| cost <= 2 * MOST_UNROLLED_COST)
        && works_on_arrays(kernel)
    {
        Some("it does little work on short arrays, which are vectors already")
    } else {
        None
    }
}

/// Whether taking arrays apart into lanes would cost more than it gains: each item writes one, reads only arrays at
/// positions of its own, and has none of the slow operations that are worth sharing among lanes.
fn works_on_arrays(kernel: &ir::Kernel) -> bool {
    use ir::{BinaryOp, Computation, Math, Root, Statement};
    let is_array = |port: &ir::Port| matches!(port.element, ir::Type::Array(..));
    if !kernel.ports.iter().any(|port| port.kind == PortKind::Out && is_array(port)) {
        return false;
    }
    let variations = Variations::new(kernel);
    let gains_from_lanes = |statement: &Statement| {
        if let Some(ir::Place { root: Root::Element(port, index, _), .. }) = statement.place() {
            let varies = index.iter().any(|&at| variations.of(at) != Variation::Uniform);
            return varies && !is_array(&kernel.ports[*port]);
        }
        match statement {
            Statement::Define(_, Computation::Math(Math::Library(name), _)) => *name != "fma",
            Statement::Define(result, Computation::Binary(BinaryOp::Div, ..)) => {
                kernel.variables[*result].scalar().is_some_and(ir::Scalar::is_float)
            }
            _ => false,
        }
    };
    !ir::visit::any(&kernel.body, &gains_from_lanes)
}

/// Whether an item could wait for another in a loop. It would hold that one up if the two were in one group.
pub(in crate::launch) fn can_items_meet(kernel: &ir::Kernel) -> bool {
    has_port(kernel, PortKind::Atomic)
        || has_port(kernel, PortKind::Scatter)
        || kernel.globals.iter().any(|global| global.is_atomic)
        || ir::visit::any(&kernel.body, &|statement| {
            let ir::Statement::Define(_, ir::Computation::Atomic(_, place, _)) = statement else {
                return false;
            };
            kernel.is_common(&place.root)
        })
}

fn has_port(kernel: &ir::Kernel, kind: PortKind) -> bool {
    kernel.ports.iter().any(|port| port.kind == kind)
}

//! Writes the code of an item that reads windows twice. In the *interior* every neighbour lies in the view,
//! and is read with no test. On the *rim* each index is tested, and folded back by the border's rule.

use super::ThreadPlan;
use crate::ir::build::{Builder, rebuild};
use crate::ir::visit::any;
use crate::ir::{
    Code, Computation, Kernel, Math, Operand, Place, Pointer, PortId, PortKind, Root, Statement,
    Variable, border_rule,
};
use crate::layout::window;

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let is_neighbour = |statement: &Statement| {
        matches!(statement, Statement::Define(_, Computation::Neighbour { .. }))
    };
    rebuild(kernel, |b, body| {
        let version =
            |code: Code, read: fn(&Builder<'_>, &ThreadPlan<'_>, Variable, PortId, &[Operand])| {
                b.rewrite(code, |statement| match statement {
                    Statement::Define(variable, Computation::Neighbour { port, offsets }) => {
                        read(b, plan, variable, port, &offsets)
                    }
                    other => b.push(other),
                })
            };
        b.rewrite(body, |statement| match statement {
            Statement::Item(code) if largest_radius(plan) == 0 => version(code, in_interior),
            Statement::Item(code) if any(&code, &is_neighbour) => {
                let copy = b.duplicate(&code);
                b.branch(
                    is_interior(b, plan, &plan.item(), 1),
                    || version(copy, in_interior),
                    || version(code, on_rim),
                );
            }
            Statement::Item(code) => b.extend(code),
            other => b.push(other),
        });
    });
}

/// The same kernel for a launch in which no window reaches past its halo, and which therefore has no rim.
pub fn within_halos(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    for port in (0..kernel.ports.len()).map(PortId) {
        if let PortKind::Window { radius } = &mut kernel.ports[port].kind {
            *radius = 0;
        }
    }
    kernel
}

fn largest_radius(plan: &ThreadPlan<'_>) -> usize {
    let radius = |kind| if let PortKind::Window { radius } = kind { radius } else { 0 };
    plan.source.ports.iter().map(|port| radius(port.kind)).max().unwrap_or(0)
}

/// Whether `items` items of a row, from `start`, lie in the launch with every window's radius around them.
pub(super) fn is_interior(
    b: &Builder<'_>,
    plan: &ThreadPlan<'_>,
    start: &[Operand],
    items: usize,
) -> Operand {
    let radius = largest_radius(plan);
    start.iter().enumerate().fold(Operand::truth(true), |mut holds, (axis, &coordinate)| {
        if radius > 0 {
            holds = b.and(holds, b.at_most(plan.size(radius), coordinate));
        }
        let reach = radius + if axis + 1 == start.len() { items } else { 1 };
        b.and(holds, b.at_most(b.add(coordinate, plan.size(reach)), plan.extent(axis)))
    })
}

/// The coordinates in the view, `offsets` from the item's. Axes that have no offset keep the item's.
fn moved(
    b: &Builder<'_>,
    plan: &ThreadPlan<'_>,
    port: PortId,
    offsets: &[Operand],
) -> Vec<Operand> {
    let margins = &plan.layout.ports[port].settings[window::MARGINS..];
    let placed = |(own, &margin)| b.add(own, plan.number(margin));
    let mut coordinates: Vec<_> = plan.item().into_iter().zip(margins).map(placed).collect();
    for (coordinate, &offset) in coordinates.iter_mut().zip(offsets) {
        *coordinate = b.add(*coordinate, b.convert(offset, plan.index));
    }
    coordinates
}

fn in_interior(
    b: &Builder<'_>,
    plan: &ThreadPlan<'_>,
    variable: Variable,
    port: PortId,
    offsets: &[Operand],
) {
    let (&along, across) = offsets.split_last().expect("a launch has a dimension");
    let row = plan.pointer(b, port, &moved(b, plan, port, across));
    let pointer = Pointer { shift: b.convert(along, plan.signed_index()), ..row };
    b.define(variable, Computation::Load(plan.element(port, pointer)));
}

fn on_rim(
    b: &Builder<'_>,
    plan: &ThreadPlan<'_>,
    variable: Variable,
    port: PortId,
    offsets: &[Operand],
) {
    let layout = &plan.layout.ports[port];
    let (rule, is_outside) =
        (plan.number(layout.settings[window::RULE]), b.named("is_outside", Operand::truth(false)));
    let mut inside = Vec::new();
    for (coordinate, &extent) in
        moved(b, plan, port, offsets).into_iter().zip(&plan.view(port).extents)
    {
        let (index, extent) = (b.named("index", coordinate), plan.number(extent));
        // An index below zero has wrapped to a large one.
        b.when(b.at_most(extent, index), || {
            let operands =
                [index.into(), extent, rule].map(|operand| b.convert(operand, plan.signed_index()));
            b.define(index, Computation::Convert(b.math(Math::Fold, &operands)));
            b.set(is_outside, Operand::truth(true));
        });
        inside.push(index.into());
    }
    b.define(variable, Computation::Load(plan.element(port, plan.pointer(b, port, &inside))));
    let outside = Root::Passed(layout.value.expect("the elements of a window have a size"));
    b.when(b.and(is_outside, b.equal(rule, plan.size(border_rule::CONSTANT as usize))), || {
        b.define(variable, Computation::Load(Place::whole(outside, b.type_of(variable))));
    });
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_the_rim_tests_and_folds_its_indices() {
        let kernel = item_kernel_with(PortKind::Window { radius: 2 }, Scalar::U32, |b| {
            b.store(own(OUT), neighbour(b, word(1)))
        });
        let kernel = after("rim", &kernel, LOOPS);
        assert_eq!(outline(&kernel), "if(until(), until(if(fold) if()))");
        assert_eq!(
            [count(&kernel, "less_or_equal 2, item0"), count(&kernel, "less_or_equal p4_extent0")],
            [1, 1]
        );
    }

    #[test]
    fn within_halos_nothing_is_tested() {
        let kernel = item_kernel_with(PortKind::Window { radius: 2 }, Scalar::U32, |b| {
            b.store(own(OUT), neighbour(b, word(1)))
        });
        assert_eq!(outline(&after("rim", &super::within_halos(&kernel), LOOPS)), "until()");
    }

    #[test]
    fn an_item_with_no_neighbours_is_written_once() {
        assert_eq!(
            outline(&after("rim", &item_kernel(|b| b.store(own(OUT), word(1))), LOOPS)),
            "until()"
        );
    }
}

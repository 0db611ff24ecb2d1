//! Replaces ports, globals and per-item storage by the arguments and variables that hold them, and an item's
//! coordinates by the thread's. It starts the kernel by reading the launch's numbers.

use super::ThreadPlan;
use crate::ir::build::{Builder, rebuild};
use crate::ir::{
    Computation, Coordinate, GridQuery, IdList, Kernel, Operand, Place, Pointer, PortKind, Root,
    Scalar, Statement, Step, StorageId, Type, Variable,
};
use crate::layout::ViewLayout;

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, body| {
        for (number, &variable) in plan.at.numbers.entries() {
            b.define(variable, Computation::Number(number));
        }
        b.set(plan.at.thread, thread(b, plan));
        // A thread keeps the values of its own items: one for each turn.
        let arrays = plan.source.storage.entries().map(|(id, storage)| {
            let turns = if storage.is_shared { 0 } else { storage.slots().div_ceil(plan.threads) };
            b.variable(Type::Array(storage.element.clone().into(), turns), &id.to_string())
        });
        let arrays = arrays.collect();
        b.rewrite(body, |mut statement| {
            if let Some(place) = statement.place_mut() {
                resolve(b, plan, &arrays, place);
            }
            if let Statement::Define(_, computation) = &mut statement
                && let Some(index) = index_for(plan, computation)
            {
                *computation = Computation::Convert(index);
            }
            b.push(statement);
        });
    });
}

/// The thread's number within its block. A frame's block is a row.
fn thread(b: &Builder<'_>, plan: &ThreadPlan<'_>) -> Operand {
    let ask = |position, axis| b.compute(Scalar::U32, Computation::Position(position, axis));
    if plan.source.frame.is_some() {
        return ask(GridQuery::Thread, 0);
    }
    [1, 0].into_iter().fold(ask(GridQuery::Thread, 2), |outer, axis| {
        b.add(b.mul(outer, ask(GridQuery::BlockSize, axis)), ask(GridQuery::Thread, axis))
    })
}

/// Where the thread has the answer, if `computation` asks for a coordinate or an extent.
fn index_for(plan: &ThreadPlan<'_>, computation: &Computation) -> Option<Operand> {
    let in_frame = |variable: Variable| {
        if plan.source.frame.is_some() { variable.into() } else { plan.size(0) }
    };
    Some(match *computation {
        Computation::Coordinate(kind, axis) => match kind {
            Coordinate::Item => plan.at.item[axis].into(),
            Coordinate::Extent => plan.extent(axis),
            Coordinate::Local => in_frame(plan.at.local[axis]),
            Coordinate::Frame => in_frame(plan.at.frame[axis]),
            Coordinate::Origin => in_frame(plan.at.origin[axis]),
        },
        Computation::Slot => in_frame(plan.at.slot),
        Computation::Extent { port, axis } => plan.number(plan.view(port).extents[axis]),
        _ => return None,
    })
}

fn resolve(
    b: &Builder<'_>,
    plan: &ThreadPlan<'_>,
    arrays: &IdList<StorageId, Variable>,
    place: &mut Place,
) {
    let (layout, start) =
        (plan.layout, |view: &ViewLayout| Root::Memory(Pointer::new(view.pointer, plan.size(0))));
    place.root = match place.root {
        Root::Argument(port) => {
            Root::Passed(layout.ports[port].value.expect("`unused` removes what has no size"))
        }
        Root::Own(port) if plan.source.ports[port].kind == PortKind::FrameOut => {
            let frame: Vec<_> = plan.at.frame.iter().map(|&position| position.into()).collect();
            Root::Memory(plan.pointer(b, port, &frame))
        }
        Root::Own(port) => Root::Memory(plan.pointer(b, port, &plan.item())),
        Root::Element(port, ref position, _) => {
            let position: Vec<_> =
                position.iter().map(|&index| b.convert(index, plan.index)).collect();
            Root::Memory(plan.pointer(b, port, &position))
        }
        Root::Counter(port) => start(&layout.ports[port].views[1]),
        Root::Global(global) => start(&layout.globals[global]),
        Root::Constant(constant) => {
            layout.constants[constant].as_ref().map_or(Root::Constant(constant), start)
        }
        Root::PerItem(storage) => {
            place.path.insert(0, Step::Index(plan.at.turn.into()));
            Root::Variable(arrays[storage])
        }
        Root::Shared(storage, slot) => Root::Shared(storage, b.convert(slot, Scalar::U32)),
        Root::Variable(_) | Root::Passed(_) | Root::Memory(_) => return,
    };
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn all_but_the_last_coordinate_are_multiplied_by_a_stride() {
        let mut kernel = Kernel { rank: 3, ..item_kernel(|b| b.store(own(OUT), word(7))) };
        kernel.ports[OUT].rank = 3;
        let kernel = after("addresses", &kernel, LOOPS);
        assert_eq!(
            ["mul item0", "mul item1", "mul item2", ", p2_stride", "a2["]
                .map(|text| count(&kernel, text)),
            [1, 1, 0, 2, 1]
        );
    }

    #[test]
    fn a_thread_keeps_a_per_item_value_for_each_turn() {
        let place = || Place::whole(Root::PerItem(StorageId(0)), Scalar::U32.into());
        let mut kernel = frame_kernel(1024, |b| {
            phase(b, || _ = (b.store(place(), word(1)), b.store(own(OUT), b.load(place()))))
        });
        kernel.storage.push(Storage::per_item(Scalar::U32.into(), vec![1024]));
        let kernel = after("addresses", &kernel, WARPS);
        assert!(kernel.variables.contains(&array(4)));
        assert_eq!(count(&kernel, "[turn_"), 2);
    }
}

//! Gives each thread of a memory-bound kernel a *pack* of neighbouring items, whose elements it moves in
//! one wide access.
//!
//! The launch says whether the views are aligned for that. If not, a thread has one item. A pack at an edge,
//! or too near one for a window, runs its items one by one.

use super::ThreadPlan;
use super::rim::is_interior;
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::{
    Code, Computation, Kernel, Math, Operand, Pointer, PortId, PortKind, Root, Scalar, Statement,
    Step, Type, Unroll, Variable,
};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let Some(size) = plan.pack else { return };
    rebuild(kernel, |b, body| {
        let [Statement::Item(item)] = &body[..] else {
            unreachable!("`items` has marked the item")
        };
        let (item, last) = (b.duplicate(item), plan.source.rank - 1);
        let is_packed = b.differ(plan.number(plan.layout.is_packed), plan.size(0));
        let step = b.select(is_packed, plan.size(size), plan.size(1));
        let mut start = plan.item();
        start[last] = b.named("first", b.mul(plan.at.pack, step)).into();
        let one_by_one = || {
            let end = b.math(Math::Min, &[b.add(start[last], step), plan.extent(last)]);
            b.count(plan.at.item[last], [start[last], end, plan.size(1)], Unroll::Never, || {
                b.extend(body)
            });
        };
        let pack = Pack { b, plan, size, start: &start, part: b.variable(Scalar::U32, "part") };
        b.branch(
            b.and(is_packed, is_interior(b, plan, &start, size)),
            || pack.whole(item),
            one_by_one,
        );
    });
}

struct Pack<'a, 'k> {
    b: &'a Builder<'k>,
    plan: &'a ThreadPlan<'a>,
    size: usize,
    /// The coordinates of its first item.
    start: &'a [Operand],
    /// Which of its items is running.
    part: Variable,
}

impl Pack<'_, '_> {
    fn type_of(&self, port: PortId) -> Type {
        Type::Array(self.plan.source.ports[port].element.clone().into(), self.size)
    }

    /// Loads the packs of the inputs, runs the items on those, and stores the packs of the outputs.
    fn whole(&self, item: Code) {
        let Self { b, plan, part, start, .. } = *self;
        let mut packs: Vec<(PortId, Variable, Pointer)> = Vec::new();
        for (id, port) in plan.source.ports.entries() {
            if matches!(port.kind, PortKind::In | PortKind::Out)
                && plan.summary.pack_of(id).is_some()
            {
                let pack = b.variable(self.type_of(id), &format!("{id}_pack"));
                let pointer = plan.pointer(b, id, start);
                b.define(
                    pack,
                    if plan.summary.overwritten[id] {
                        Computation::Zero
                    } else {
                        Computation::LoadPack(pointer)
                    },
                );
                packs.push((id, pack, pointer));
            }
        }
        b.count(part, [word(0), word(self.size), word(1)], Unroll::Fully, || {
            let last = start.len() - 1;
            b.set(plan.at.item[last], b.add(start[last], b.convert(part, plan.index)));
            b.rewrite(item, |mut statement| {
                if let Statement::Define(variable, Computation::Neighbour { port, offsets }) =
                    &statement
                {
                    return self.neighbour(*variable, *port, offsets);
                }
                if let Some(place) = statement.place_mut()
                    && let Root::Own(port) = place.root
                    && let Some((_, pack, _)) = packs.iter().find(|(packed, ..)| *packed == port)
                {
                    place.root = Root::Variable(*pack);
                    place.path.insert(0, Step::Index(part.into()));
                }
                b.push(statement);
            });
        });
        for (port, pack, pointer) in packs {
            if plan.source.ports[port].kind == PortKind::Out {
                b.push(Statement::StorePack(pointer, pack.into()));
            }
        }
    }

    /// The neighbours that lie straight above or below the pack form a pack themselves. Once the loop over the
    /// parts is unrolled, the test for that is a constant, and a compiler loads each such pack once.
    fn neighbour(&self, variable: Variable, port: PortId, offsets: &[Operand]) {
        let Self { b, plan, part, .. } = *self;
        let (&along, across) = offsets.split_last().expect("a launch has a dimension");
        let mut start = self.start.to_vec();
        for (coordinate, &offset) in start.iter_mut().zip(across) {
            *coordinate = b.add(*coordinate, b.convert(offset, plan.index));
        }
        let row = plan.pointer(b, port, &start);
        let column = b.add(b.convert(part, Scalar::I32), b.convert(along, Scalar::I32));
        let alone = || {
            b.define(
                variable,
                Computation::Load(plan.element(port, Pointer { shift: column, ..row })),
            )
        };
        if plan.summary.pack_of(port).is_none() || matches!(along, Operand::Variable(_)) {
            return alone();
        }
        let column = b.convert(column, Scalar::U32);
        let from_pack = || {
            let pack = b.variable(self.type_of(port), "neighbours");
            b.define(pack, Computation::LoadPack(row));
            b.define(variable, Computation::Load(b.element(pack, b.rem(column, word(self.size)))));
        };
        b.branch(b.less(column, word(self.size)), from_pack, alone);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn copy(b: &Builder<'_>) {
        b.store(own(OUT), b.load(own(IN)));
    }

    #[test]
    fn a_whole_pack_moves_in_one_access_for_each_port() {
        let packed = |build: fn(&Builder<'_>)| outline(&after("packs", &item_kernel(build), WARPS));
        assert_eq!(packed(copy), "if(load_pack for(until()) store_pack, for(item(until())))");
        // An output that is read, or not always written, is loaded too.
        assert!(packed(|b| b.when(coin(b), || copy(b))).starts_with("if(load_pack load_pack for("));
    }

    #[test]
    fn costly_items_and_looping_drivers_get_no_packs() {
        let costly = item_kernel(|b| counted(b, 1000, |_| copy(b)));
        assert_eq!(count(&after("packs", &costly, WARPS), "_pack"), 0);
        assert_eq!(count(&after("packs", &item_kernel(copy), LOOPS), "_pack"), 0);
    }

    #[test]
    fn neighbours_come_from_a_pack_if_their_offset_is_a_constant() {
        let packs = |offset: fn(&Builder<'_>) -> Operand| {
            let kernel = item_kernel_with(PortKind::Window { radius: 1 }, Scalar::U32, |b| {
                b.store(own(OUT), neighbour(b, offset(b)))
            });
            count(&after("packs", &kernel, WARPS), "neighbours_")
        };
        assert!(packs(|_| word(1)) > 0 && packs(unknown) == 0);
    }
}

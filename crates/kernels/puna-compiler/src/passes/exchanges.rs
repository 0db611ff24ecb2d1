//! How the slots of a warp fetch each other's values: by shuffles if the warp lies within one of the hardware's, and
//! otherwise through shared memory.

use super::ThreadPlan;
use super::phases::each_turn;
use crate::ir::build::{rebuild, word};
use crate::ir::{
    Computation, Exchange, Kernel, Operand, Participants, Place, Root, Scalar, Statement,
    StorageId, Type,
};

/// The hardware's warp, if warps of `width` slots divide it. A block is a whole number of those.
fn hardware_width(plan: &ThreadPlan<'_>, width: usize) -> Option<usize> {
    plan.profile.shuffle_width.filter(|hardware| hardware.is_multiple_of(width))
}

fn own(plan: &ThreadPlan<'_>, storage: StorageId) -> Place {
    Place::whole(Root::PerItem(storage), plan.source.storage[storage].element.clone())
}

/// Turns the exchanges that cannot be shuffles into two phases, which `barriers` then keeps apart.
pub(super) fn through_memory(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let (slots, mut spaces) = (plan.source.frame_items(), Vec::<(Type, StorageId)>::new());
    rebuild(kernel, |b, body| {
        b.rewrite(body, |statement| match statement {
            Statement::Exchange(Exchange { values, fetched, sources, width })
                if hardware_width(plan, width).is_none() =>
            {
                let ty = own(plan, values).ty;
                let known = spaces.iter().find(|(known, _)| *known == ty).map(|&(_, space)| space);
                let space = known.unwrap_or_else(|| b.shared(ty.clone(), slots));
                spaces.push((ty, space));
                let phase = |body: &dyn Fn(Operand)| {
                    let body = b.nested(|| body(b.compute(Scalar::USIZE, Computation::Slot)));
                    b.push(Statement::Phase(Participants::Slots(slots), body));
                };
                phase(&|slot| b.store(b.slot(space, slot), b.load(own(plan, values))));
                phase(&|slot| {
                    let first = b.sub(slot, b.rem(slot, Operand::index(width)));
                    let source = b.add(first, b.convert(b.load(own(plan, sources)), Scalar::USIZE));
                    b.store(own(plan, fetched), b.load(b.slot(space, source)));
                });
            }
            other => b.push(other),
        });
    });
}

/// Turns the rest into shuffles, in which the threads that have no slot take part too.
pub(super) fn by_shuffles(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let (slots, thread) = (plan.source.frame_items(), plan.at.thread);
    rebuild(kernel, |b, body| {
        b.rewrite(body, |statement| match statement {
            Statement::Exchange(Exchange { values, fetched, sources, width })
                if let Some(hardware) = hardware_width(plan, width) =>
            {
                each_turn(b, plan, slots, || {
                    let has_slot = b.less(plan.at.slot, word(slots));
                    let [value, source] = [values, sources].map(|storage| {
                        let (place, name) = (own(plan, storage), "offered");
                        let variable = b.variable(place.ty.clone(), name);
                        b.define(variable, Computation::Zero);
                        b.when(has_slot, || b.define(variable, Computation::Load(place)));
                        Operand::from(variable)
                    });
                    let first = b.sub(b.rem(thread, word(hardware)), b.rem(thread, word(width)));
                    let shuffle = Computation::Shuffle(value, b.add(first, source));
                    let value = b.compute(b.type_of(value), shuffle);
                    b.when(has_slot, || b.store(own(plan, fetched), value));
                })
            }
            other => b.push(other),
        });
    });
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    /// The shuffles, barriers and bytes of shared memory of two exchanges in a frame of 128.
    fn cost(width: usize, profile: Profile) -> (usize, usize, usize) {
        let [values, fetched, sources] = [0, 1, 2].map(StorageId);
        let exchange = Statement::Exchange(Exchange { values, fetched, sources, width });
        let mut kernel = frame_kernel(128, |b| {
            let own = |storage| Place::whole(Root::PerItem(storage), Scalar::U32.into());
            phase(b, || [values, sources].into_iter().for_each(|id| b.store(own(id), word(0))));
            b.extend(vec![exchange; 2]);
        });
        for _ in 0..3 {
            kernel.storage.push(Storage::per_item(Scalar::U32.into(), vec![128]));
        }
        let kernel = after("shuffles", &kernel, profile);
        (count(&kernel, "= shuffle "), count(&kernel, "barrier"), kernel.shared_bytes())
    }

    #[test]
    fn a_width_that_divides_the_hardware_warp_needs_no_memory() {
        let wide = Profile { shuffle_width: Some(64), ..WARPS };
        assert_eq!([cost(8, WARPS), cost(32, WARPS), cost(64, wide)], [(2, 0, 0); 3]);
        assert_eq!([cost(64, WARPS), cost(6, wide), cost(8, LOOPS)], [(0, 3, 512); 3]);
    }
}

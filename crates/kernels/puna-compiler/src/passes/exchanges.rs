//! How the slots of a warp fetch each other's values: by shuffles if the warp lies within one of the hardware's, and
//! otherwise through shared memory.

use super::ThreadPlan;
use super::phases::each_turn;
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::{
    BinaryOp, Computation, Exchange, Kernel, Math, Operand, Participants, Place, Root, Scalar,
    Statement, StorageId, Type,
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
                    let value = match sources {
                        Some(sources) => {
                            let lane = b.convert(b.load(own(plan, sources)), Scalar::USIZE);
                            b.load(b.slot(space, b.add(first, lane)))
                        }
                        None => gather_bits(b, space, first, [width, slots]),
                    };
                    b.store(own(plan, fetched), value);
                });
            }
            other => b.push(other),
        });
    });
}

/// A bit for each of the `width` truths in `space` from the slot `first` on, or for as many as it has.
fn gather_bits(
    b: &Builder<'_>,
    space: StorageId,
    first: Operand,
    [width, slots]: [usize; 2],
) -> Operand {
    let (bits, lane) =
        (b.named("bits", Operand::Constant(Scalar::U64, 0)), b.named("lane", Operand::index(0)));
    let lanes = b.math(Math::Min, &[Operand::index(width), b.sub(Operand::index(slots), first)]);
    b.labelled(|end| {
        let pass = b.nested(|| {
            b.branch(b.less(lane, lanes), || {}, || b.push(Statement::Exit(end)));
            let vote = b.convert(b.load(b.slot(space, b.add(first, lane))), Scalar::U64);
            b.set(bits, b.or(bits, b.binary(BinaryOp::Shl, vote, b.rem(lane, Operand::index(64)))));
            b.set(lane, b.add(lane, Operand::index(1)));
        });
        b.push(Statement::Loop(Some(width), pass));
    });
    bits.into()
}

/// Turns the rest into shuffles and ballots, in which the threads that have no slot take part too.
pub(super) fn by_shuffles(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let (slots, thread) = (plan.source.frame_items(), plan.at.thread);
    rebuild(kernel, |b, body| {
        b.rewrite(body, |statement| match statement {
            Statement::Exchange(Exchange { values, fetched, sources, width })
                if let Some(hardware) = hardware_width(plan, width) =>
            {
                each_turn(b, plan, slots, || {
                    let has_slot = b.less(plan.at.slot, word(slots));
                    let offer = |storage| {
                        let (place, name) = (own(plan, storage), "offered");
                        let variable = b.variable(place.ty.clone(), name);
                        b.define(variable, Computation::Zero);
                        b.when(has_slot, || b.define(variable, Computation::Load(place)));
                        Operand::from(variable)
                    };
                    let value = offer(values);
                    let first = b.sub(b.rem(thread, word(hardware)), b.rem(thread, word(width)));
                    let value = match sources.map(offer) {
                        Some(lane) => b.compute(
                            b.type_of(value),
                            Computation::Shuffle(value, b.add(first, lane)),
                        ),
                        None => {
                            let bits = b.compute(Scalar::U64, Computation::Ballot(value));
                            let mask = Operand::Constant(Scalar::U64, u64::MAX >> (64 - width));
                            b.and(b.binary(BinaryOp::Shr, bits, first), mask)
                        }
                    };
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
    fn cost(width: usize, profile: DeviceProfile) -> (usize, usize, usize) {
        let [values, fetched, sources] = [0, 1, 2].map(StorageId);
        let exchange =
            Statement::Exchange(Exchange { values, fetched, sources: Some(sources), width });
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
    fn a_ballot_is_one_operation_of_the_hardware_or_one_barrier() {
        let cost = |width, profile| {
            let [values, fetched] = [0, 1].map(StorageId);
            let mut kernel = frame_kernel(128, |b| {
                phase(b, || {
                    b.store(Place::whole(Root::PerItem(values), Scalar::Bool.into()), coin(b))
                });
                b.push(Statement::Exchange(Exchange { values, fetched, sources: None, width }));
            });
            for ty in [Scalar::Bool, Scalar::U64] {
                kernel.storage.push(Storage::per_item(ty.into(), vec![128]));
            }
            let kernel = after("shuffles", &kernel, profile);
            [count(&kernel, "= ballot "), count(&kernel, "barrier")]
        };
        assert_eq!([cost(8, WARPS), cost(64, WARPS), cost(8, LOOPS)], [[1, 0], [0, 1], [0, 1]]);
    }

    #[test]
    fn a_width_that_divides_the_hardware_warp_needs_no_memory() {
        let wide = DeviceProfile { shuffle_width: Some(64), ..WARPS };
        assert_eq!([cost(8, WARPS), cost(32, WARPS), cost(64, wide)], [(2, 0, 0); 3]);
        assert_eq!([cost(64, WARPS), cost(6, wide), cost(8, LOOPS)], [(0, 3, 512); 3]);
    }
}

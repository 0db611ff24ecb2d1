//! Finds the piece of each `Part` that belongs to the item or the frame, and puts shared slices in shared memory.
//!
//! A part starts at a fixed step from its neighbour's, or where a list of offsets says. The launch chooses, so one
//! compiled kernel serves both. Offsets are kept within the view whatever they hold.

use super::ThreadPlan;
use crate::ir::build::{Builder, rebuild};
use crate::ir::{
    Computation, IdList, Kernel, Math, Operand, Place, Pointer, PortId, PortKind, Root, Scalar,
    Statement, Storage, StorageId,
};
use crate::layout::{part, shared_slice};

/// Where the elements of a port lie.
enum PartLocation {
    Part { start: Operand, extents: Vec<Operand>, strides: Vec<Operand> },
    Shared { storage: StorageId, length: Operand },
}

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    let slices = plan.source.ports.entries().map(|(id, port)| {
        let storage = || Storage::sized_by(id, port.element.clone());
        (port.kind == PortKind::Shared).then(|| kernel.storage.push(storage()))
    });
    let slices: IdList<PortId, _> = slices.collect();
    rebuild(kernel, |b, body| {
        let pieces = plan.source.ports.entries().map(|(id, port)| match (port.kind, slices[id]) {
            (PortKind::Part { .. }, _) => Some(find_part(b, plan, id)),
            (_, Some(storage)) => {
                let length = plan.number(plan.layout.ports[id].settings[shared_slice::LENGTH]);
                Some(PartLocation::Shared { storage, length })
            }
            _ => None,
        });
        let pieces: IdList<PortId, _> = pieces.collect();
        b.rewrite(body, |mut statement| {
            if let Some(place) = statement.place_mut()
                && let Root::Element(port, position, _) = &place.root
                && let Some(piece) = &pieces[*port]
            {
                place.root = piece.element(b, plan, *port, position);
            }
            if let Statement::Define(_, computation) = &mut statement
                && let Computation::Extent { port, axis } = *computation
                && let Some(piece) = &pieces[port]
            {
                *computation = Computation::Convert(match piece {
                    PartLocation::Part { extents, .. } => extents[axis],
                    PartLocation::Shared { length, .. } => *length,
                });
            }
            b.push(statement);
        });
    });
}

fn find_part(b: &Builder<'_>, plan: &ThreadPlan<'_>, port: PortId) -> PartLocation {
    let (layout, rank) = (&plan.layout.ports[port], plan.source.ports[port].rank);
    let settings = Vec::from_iter(layout.settings.iter().map(|&number| plan.number(number)));
    let (mut extents, rest) = (settings[part::EXTENTS..][..rank].to_vec(), part::EXTENTS + rank);
    let (strides, steps) = settings[rest..].split_at(rank);
    let owner = if plan.source.frame.is_some() { &plan.at.frame } else { &plan.at.item };
    plan.choose_member(b, port, owner[0].into());
    let terms = owner.iter().zip(steps);
    let start = terms.fold(plan.size(0), |sum, (&index, &step)| b.add(sum, b.mul(index, step)));
    let start = b.named("start", start);
    if let ([_, offsets], [length]) = (&layout.views[..], &mut extents[..]) {
        let (limit, own_length) = (*length, b.named("length", *length));
        b.when(b.differ(settings[part::HAS_SEGMENTS], plan.size(0)), || {
            let [first, end] = [0, 1].map(|next| {
                let pointer = Pointer::new(offsets.pointer, b.add(owner[0], plan.size(next)));
                let offset = b.load(Place::whole(Root::Memory(pointer), Scalar::U32.into()));
                b.math(Math::Min, &[b.convert(offset, plan.index), limit])
            });
            b.set(start, first);
            b.set(own_length, b.sub(b.math(Math::Max, &[first, end]), first));
        });
        *length = own_length.into();
    }
    PartLocation::Part { start: start.into(), extents, strides: strides.to_vec() }
}

impl PartLocation {
    fn element(
        &self,
        b: &Builder<'_>,
        plan: &ThreadPlan<'_>,
        port: PortId,
        position: &[Operand],
    ) -> Root {
        match self {
            Self::Shared { storage, .. } => Root::Shared(*storage, position[0]),
            Self::Part { start, strides, .. } => {
                let offset = position.iter().zip(strides).fold(*start, |sum, (&index, &stride)| {
                    b.add(sum, b.mul(b.convert(index, plan.index), stride))
                });
                Root::Memory(Pointer::new(plan.view(port).pointer, offset))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn writing(kind: PortKind, frame: Option<Vec<usize>>) -> Kernel {
        let write = |b: &Builder<'_>| (0..3).for_each(|at| b.store(extra(word(at)), word(1)));
        let kernel = item_kernel_with(kind, Scalar::U32, |b| match frame {
            Some(_) => b.push(Statement::Phase(Participants::First, b.nested(|| write(b)))),
            None => write(b),
        });
        Kernel { frame, ..kernel }
    }

    #[test]
    fn an_item_or_a_frame_reads_its_two_offsets_once() {
        for (frame, owner) in [(None, "mul item0"), (Some(vec![8]), "mul frame0")] {
            let kernel =
                after("parts", &writing(PortKind::Part { is_writable: true }, frame), WARPS);
            assert_eq!([owner, "= a5[", "a4["].map(|text| count(&kernel, text)), [1, 2, 3]);
        }
    }

    #[test]
    fn a_shared_slice_lies_in_the_memory_that_the_launch_adds() {
        let kernel = writing(PortKind::Shared, Some(vec![8]));
        let [cuda, opencl] =
            [WARPS, LOOPS].map(|profile| output(&kernel, profile, Variant::Direct));
        assert!(cuda.source.contains("extern __shared__ u64 sized[];"), "{}", cuda.source);
        assert!(opencl.source.contains("__local u64* sized,"), "{}", opencl.source);
        assert_eq!([cuda.shared_bytes, opencl.shared_bytes], [0; 2]);
    }
}

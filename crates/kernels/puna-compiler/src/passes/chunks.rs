//! Moves a *chunk*, some neighbouring elements that a thread reads or writes as one array.
//!
//! Where the chunk lies at a multiple of 16 bytes, a GPU moves that many in each access. The test is made on the address,
//! so it holds for any view, row or member of a batch.

use super::ThreadPlan;
use crate::analysis::PACK_BYTES;
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::{
    Computation, Kernel, Operand, Place, Pointer, Root, Scalar, Statement, Step, Type, Variable,
};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    rebuild(kernel, |b, body| {
        b.rewrite(body, |statement| {
            let Some(Place { root: Root::Memory(start), path, ty: Type::Array(element, _) }) =
                statement.place()
            else {
                return b.push(statement);
            };
            let [Step::Chunk(length)] = path[..] else { return b.push(statement) };
            let (array, is_read) = match statement {
                Statement::Define(array, _) => (array, true),
                Statement::Store(_, Operand::Variable(array)) => (array, false),
                _ => unreachable!("a chunk is read into a variable, or written from one"),
            };
            let chunk = Chunk { b, start: *start, element, length, array, is_read };
            let bytes = element.size();
            let has_packs = !plan.profile.may_loop_over_threads
                && PACK_BYTES.is_multiple_of(bytes)
                && (length * bytes).is_multiple_of(PACK_BYTES);
            if has_packs {
                let is_aligned =
                    b.compute(Scalar::Bool, Computation::IsAligned(*start, PACK_BYTES));
                b.branch(is_aligned, || chunk.by_packs(PACK_BYTES / bytes), || chunk.one_by_one());
            } else {
                chunk.one_by_one();
            }
        })
    });
}

struct Chunk<'a, 'k> {
    b: &'a Builder<'k>,
    start: Pointer,
    element: &'a Type,
    length: usize,
    array: Variable,
    is_read: bool,
}

impl Chunk<'_, '_> {
    fn pointer(&self, position: usize) -> Pointer {
        Pointer { shift: Operand::Constant(Scalar::I32, position as u64), ..self.start }
    }

    /// Moves an element between the array and `other`.
    fn transfer(&self, position: usize, other: Place) {
        let (b, own) = (self.b, self.b.element(self.array, word(position)));
        if self.is_read { b.store(own, b.load(other)) } else { b.store(other, b.load(own)) }
    }

    fn one_by_one(&self) {
        for position in 0..self.length {
            let in_memory = Root::Memory(self.pointer(position));
            self.transfer(position, Place::whole(in_memory, self.element.clone()));
        }
    }

    fn by_packs(&self, size: usize) {
        let b = self.b;
        for first in (0..self.length).step_by(size) {
            let pack = b.variable(Type::Array(self.element.clone().into(), size), "pack");
            if self.is_read {
                b.define(pack, Computation::LoadPack(self.pointer(first)));
            }
            (0..size).for_each(|part| self.transfer(first + part, b.element(pack, word(part))));
            if !self.is_read {
                b.push(Statement::StorePack(self.pointer(first), pack.into()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    /// The tests of alignment, and the packs that are stored.
    fn copying(length: usize, profile: DeviceProfile) -> [usize; 2] {
        let kernel = item_kernel_with(PortKind::Scatter, Scalar::U32, |b| {
            let chunk =
                |first| Place { path: vec![Step::Chunk(length)], ty: array(length), ..first };
            b.store(chunk(extra(argument(b))), b.load(chunk(table(argument(b)))));
        });
        let kernel = frame_kernel_like(kernel);
        ["is_aligned", "store_pack"].map(|text| count(&after("chunks", &kernel, profile), text))
    }

    /// An item kernel would get packs of its own.
    fn frame_kernel_like(kernel: Kernel) -> Kernel {
        let body = vec![Statement::Phase(Participants::Items, kernel.body.clone())];
        Kernel { frame: Some(vec![8]), body, ..kernel }
    }

    #[test]
    fn only_a_gpu_moves_packs_and_only_whole_ones() {
        assert_eq!(
            [copying(12, WARPS), copying(6, WARPS), copying(12, LOOPS)],
            [[2, 3], [0, 0], [0, 0]]
        );
    }
}

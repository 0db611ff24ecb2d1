//! Items, frames, their storage and their phases.

use super::value::Val;
use super::{Flow, Location, Lowering};
use crate::input::Intrinsic;
use crate::ir::{
    BinaryOp, Code, Computation, Operand, Participants, Place, Root, Scalar, Scan, ScanKind,
    Statement, Storage, StorageId, Type, Variable,
};
use crate::messages::check_number;

/// What the phase that is being lowered has touched. The types rule out a race already, and a device
/// relies on this second look.
#[derive(Default)]
pub(super) struct Phase {
    /// Variables before this one belong to the whole frame.
    first_variable: Variable,
    /// The operands that are known to name the item's own slot.
    own_slots: Vec<Operand>,
    written: Vec<StorageId>,
    read_widely: Vec<StorageId>,
}

impl Lowering {
    pub(super) fn note_read(&mut self, root: &Root) {
        if let (Root::Shared(storage, slot), Some(phase)) = (root, &mut self.phase)
            && !phase.own_slots.contains(slot)
        {
            phase.read_widely.push(*storage);
        }
    }

    pub(super) fn note_write(&mut self, root: &Root) -> Flow<()> {
        match (root, &mut self.phase) {
            (Root::Shared(storage, _), Some(phase)) => phase.written.push(*storage),
            (Root::Variable(variable), Some(phase)) if *variable < phase.first_variable => {
                return self.refuse(
                    "a phase writes a variable of its frame; use `frame.per_item` or a `Sum`",
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn in_phase<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Code, Option<T>)> {
        if self.phase.is_some() {
            return self.refuse("a phase, or a write of all slots, is inside another phase");
        }
        self.phase = Some(Phase {
            first_variable: Variable(self.kernel.variables.len()),
            ..Phase::default()
        });
        let built = self.nested(body)?;
        let Phase { written, read_widely, .. } = self.phase.take().unwrap_or_default();
        if written.iter().any(|storage| read_widely.contains(storage)) {
            return self.refuse("a phase writes shared storage and reads other items' slots of it");
        }
        Ok(built)
    }

    pub(super) fn phase(
        &mut self,
        participants: Participants,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<Val> {
        let (block, _) = self.in_phase(body)?;
        self.emit(Statement::Phase(participants, block));
        Ok(Val::UNIT)
    }

    fn own_slot(&mut self, storage: StorageId) -> Place {
        let root = if self.kernel.storage[storage].is_shared {
            let slot = self.compute(Scalar::USIZE, Computation::Slot);
            self.phase.iter_mut().for_each(|phase| phase.own_slots.push(slot));
            Root::Shared(storage, slot)
        } else {
            Root::PerItem(storage)
        };
        Place { root, path: Vec::new(), ty: self.kernel.storage[storage].element.clone() }
    }

    pub(super) fn slot_of(&mut self, storage: StorageId, index: Val, at: Location) -> Flow<Place> {
        if matches!(index, Val::Item) {
            return Ok(self.own_slot(storage));
        }
        let mut slot = None;
        for (coordinate, extent) in
            self.coordinates(index)?.into_iter().zip(self.kernel.storage[storage].extents.clone())
        {
            self.check_bounds(coordinate, Operand::index(extent), at);
            let before = slot.map(|slot| self.binary(BinaryOp::Mul, slot, Operand::index(extent)));
            slot = Some(
                before.map_or(coordinate, |before| self.binary(BinaryOp::Add, before, coordinate)),
            );
        }
        let root = Root::Shared(storage, slot.unwrap_or(Operand::index(0)));
        Ok(Place { root, path: Vec::new(), ty: self.kernel.storage[storage].element.clone() })
    }

    /// New storage, with a slot for each item unless `length` is given.
    fn allocate(
        &mut self,
        element: Type,
        length: Option<usize>,
        is_shared: bool,
        initial: Computation,
    ) -> Flow<StorageId> {
        let initial = self.compute(element.clone(), initial);
        let extents = length
            .map_or_else(|| self.kernel.frame.clone().unwrap_or_default(), |length| vec![length]);
        let storage = self.kernel.storage.push(Storage { element, extents, is_shared });
        self.set_slots(storage, |_| Ok(initial))?;
        Ok(storage)
    }

    fn set_slots(
        &mut self,
        storage: StorageId,
        value: impl FnOnce(&mut Self) -> Flow<Operand>,
    ) -> Flow<Val> {
        self.phase(Participants::Slots(self.kernel.storage[storage].slots()), |lowering| {
            let (value, slot) = (value(lowering)?, lowering.own_slot(storage));
            lowering.store(Val::Place(slot), value)
        })
    }

    /// The position in `storage` of the slot that is being filled.
    fn slot_position(&mut self, storage: StorageId) -> Val {
        let (mut rest, mut coordinates) =
            (self.compute(Scalar::USIZE, Computation::Slot), Vec::new());
        for extent in self.kernel.storage[storage].extents.clone().into_iter().skip(1).rev() {
            coordinates.insert(0, self.binary(BinaryOp::Rem, rest, Operand::index(extent)));
            rest = self.binary(BinaryOp::Div, rest, Operand::index(extent));
        }
        if coordinates.is_empty() {
            Val::Data(rest)
        } else {
            self.position([vec![rest], coordinates].concat())
        }
    }

    fn invoke_for_data(&mut self, closure: &Val, arguments: Vec<Val>) -> Flow<Operand> {
        let result = self.invoke(closure.clone(), arguments)?;
        self.operand(result)
    }

    fn scan(&mut self, storage: StorageId, kind: ScanKind, closure: &Val) -> Flow<Val> {
        let ty = self.kernel.storage[storage].element.clone();
        let (operands, total) =
            ([self.variable(ty.clone()), self.variable(ty.clone())], self.variable(ty));
        let arguments = operands.map(|operand| Val::Data(Operand::Variable(operand))).into();
        let (operator, combined) =
            self.in_phase(|lowering| lowering.invoke_for_data(closure, arguments))?;
        let combined = combined.unwrap_or(Operand::Variable(operands[0]));
        self.emit(Statement::Scan(Box::new(Scan {
            storage,
            kind,
            operands,
            operator,
            combined,
            total,
        })));
        Ok(Val::Data(Operand::Variable(total)))
    }

    pub(super) fn frame_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val]) -> Flow<Val> {
        match (intrinsic, arguments) {
            (Intrinsic::Coordinates(kind), [_]) => {
                let axes = 0..self.kernel.rank;
                let coordinates = axes
                    .map(|axis| self.compute(Scalar::USIZE, Computation::Coordinate(kind, axis)))
                    .collect();
                Ok(self.position(coordinates))
            }
            (Intrinsic::LocalSlot, [_]) => {
                Ok(Val::Data(self.compute(Scalar::USIZE, Computation::Slot)))
            }
            (Intrinsic::Check, [_, condition, Val::Message(text, at)]) => {
                let condition = self.operand(condition.clone())?;
                let (report, site) = self.report(&[text], Vec::new(), *at);
                self.kernel.checks.push((check_number(text, at.file, at.line), site));
                self.emit(Statement::If(condition, Vec::new(), vec![report]));
                Ok(Val::UNIT)
            }
            (intrinsic @ (Intrinsic::ForEach | Intrinsic::Once), [_, closure]) => {
                let participants = if matches!(intrinsic, Intrinsic::Once) {
                    Participants::First
                } else {
                    Participants::Items
                };
                self.phase(participants, |lowering| {
                    lowering.invoke(closure.clone(), vec![Val::Item]).map(drop)
                })
            }
            (Intrinsic::Map(ty), [_, closure]) => {
                let storage = self.allocate(ty, None, false, Computation::Zero)?;
                self.phase(Participants::Items, |lowering| {
                    let (value, slot) = (
                        lowering.invoke_for_data(closure, vec![Val::Item])?,
                        lowering.own_slot(storage),
                    );
                    lowering.store(Val::Place(slot), value)
                })?;
                Ok(Val::Storage(storage))
            }
            (Intrinsic::PerItem, [_, initial]) => {
                let initial = self.operand(initial.clone())?;
                self.allocate(self.kernel.type_of(initial), None, false, Computation::Copy(initial))
                    .map(Val::Storage)
            }
            (Intrinsic::Shared(ty), [_]) => {
                self.allocate(ty, None, true, Computation::Zero).map(Val::Storage)
            }
            (Intrinsic::SharedArray(ty, length), [_]) => {
                self.allocate(ty, Some(length), true, Computation::Zero).map(Val::Storage)
            }
            (Intrinsic::Fill, [Val::Storage(storage), value]) => {
                let value = self.operand(value.clone())?;
                self.set_slots(*storage, |_| Ok(value))
            }
            (Intrinsic::FillWith, &[_, Val::Storage(storage), ref closure]) => {
                self.set_slots(storage, |lowering| {
                    let position = lowering.slot_position(storage);
                    lowering.invoke_for_data(closure, vec![position])
                })
            }
            (Intrinsic::Reduce, [_, Val::Storage(storage), closure]) => {
                self.scan(*storage, ScanKind::TotalOnly, closure)
            }
            (Intrinsic::Scan, [_, Val::Storage(storage), closure]) => {
                self.scan(*storage, ScanKind::Inclusive, closure)
            }
            (Intrinsic::ExclusiveScan, [_, Val::Storage(storage), first, closure]) => {
                let first = self.operand(first.clone())?;
                self.scan(*storage, ScanKind::Exclusive(first), closure)
            }
            (Intrinsic::StoreForFrame, &[_, Val::Port(port), ref value]) => {
                let (value, element) =
                    (self.operand(value.clone())?, self.in_port(Root::Own(port), port));
                self.phase(Participants::First, |lowering| {
                    lowering.store(Val::Place(element), value)
                })
            }
            _ => self.misapplied(),
        }
    }
}

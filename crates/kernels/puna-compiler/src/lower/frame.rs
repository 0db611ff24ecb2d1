//! Items, frames, their storage and their phases.

use super::access::{CommonElement, common_element, race};
use super::value::Val;
use super::{Flow, Location, Lowering};
use crate::input::Intrinsic;
use crate::ir::{
    BinaryOp, Code, Computation, Operand, Participants, Place, Root, Scalar, Scan, ScanKind,
    Statement, Storage, StorageId, Type, Variable,
};
use crate::messages::check_number;

/// The phase that is being lowered.
#[derive(Default)]
pub(super) struct Phase {
    /// Variables before this one belong to the whole frame.
    first_variable: Variable,
    /// The elements that were named by the item itself.
    own: Vec<CommonElement>,
    /// In a phase over a range, the item's position in that.
    position: Option<Operand>,
}

impl Lowering {
    pub(super) fn note_own(&mut self, root: &Root) {
        if let Some(phase) = &mut self.phase {
            phase.own.extend(common_element(&self.kernel, root));
        }
    }

    pub(super) fn note_write(&mut self, root: &Root) -> Flow<()> {
        match (root, &self.phase) {
            (Root::Variable(variable), Some(phase)) if *variable < phase.first_variable => self
                .refuse("a phase writes a variable of its frame; use `frame.per_item` or a `Sum`"),
            _ => Ok(()),
        }
    }

    pub(super) fn enter_position(&mut self, position: Operand) {
        self.phase.iter_mut().for_each(|phase| phase.position = Some(position));
    }

    fn range_position(&self) -> Option<Operand> {
        self.phase.as_ref()?.position
    }

    /// The item of a range has no place in the launch, and so no axes.
    pub(super) fn item_rank(&self) -> usize {
        if self.range_position().is_some() { 0 } else { self.kernel.rank }
    }

    /// The item's number in its frame, or in the range of its phase.
    pub(super) fn own_number(&mut self) -> Operand {
        self.range_position().unwrap_or_else(|| self.compute(Scalar::USIZE, Computation::Slot))
    }

    /// `is_alone` says that one item runs it.
    fn in_phase<T>(
        &mut self,
        is_alone: bool,
        body: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(Code, Option<T>)> {
        if self.phase.is_some() {
            return self.refuse("a phase, or a write of all slots, is inside another phase");
        }
        self.phase = Some(Phase {
            first_variable: Variable(self.kernel.variables.len()),
            ..Phase::default()
        });
        let built = self.nested(body)?;
        let Phase { own, .. } = self.phase.take().unwrap_or_default();
        match race(&self.kernel, &built.0, &own) {
            Some(reason) if !is_alone => self.refuse(&reason),
            _ => Ok(built),
        }
    }

    pub(super) fn phase(
        &mut self,
        participants: Participants,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<Val> {
        let (block, _) = self.in_phase(participants == Participants::First, body)?;
        self.emit(Statement::Phase(participants, block));
        Ok(Val::UNIT)
    }

    fn own_slot(&mut self, storage: StorageId) -> Place {
        let root = match self.kernel.storage[storage].is_shared {
            true => Root::Shared(storage, self.own_number()),
            false => Root::PerItem(storage),
        };
        self.note_own(&root);
        Place { root, path: Vec::new(), ty: self.kernel.storage[storage].element.clone() }
    }

    pub(super) fn get_own(&mut self, storage: StorageId) -> Operand {
        let place = self.own_slot(storage);
        self.compute(place.ty.clone(), Computation::Load(place))
    }

    pub(super) fn set_own(&mut self, storage: StorageId, value: Operand) -> Flow<()> {
        let place = self.own_slot(storage);
        self.store(Val::Place(place), value)
    }

    pub(super) fn slot_of(&mut self, storage: StorageId, index: Val, at: Location) -> Flow<Place> {
        if matches!(index, Val::Item) {
            let (place, slots) = (self.own_slot(storage), self.kernel.storage[storage].slots());
            if let Root::Shared(_, slot) = place.root
                && (self.item_rank() == 0 || slots < self.kernel.frame_items())
            {
                self.check_bounds(slot, Operand::index(slots), at);
            }
            return Ok(place);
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
        let kind = if is_shared { Storage::shared } else { Storage::per_item };
        let storage = self.kernel.storage.push(kind(element, extents));
        self.set_slots(storage, |_| Ok(initial))?;
        Ok(storage)
    }

    /// Zeroed per-item storage of each type, which the next operation may take for itself.
    pub(super) fn scratch<const N: usize>(&mut self, types: [Type; N]) -> Flow<[StorageId; N]> {
        let mut taken = Vec::new();
        for ty in types {
            let storage = &mut self.kernel.storage;
            let suits = |id: &StorageId| storage[*id].element == ty && !taken.contains(id);
            let id = self.scratch.iter().copied().find(suits).unwrap_or_else(|| {
                let extents = self.kernel.frame.clone().unwrap_or_default();
                let id = storage.push(Storage::per_item(ty.clone(), extents));
                self.scratch.push(id);
                id
            });
            self.set_slots(id, |lowering| Ok(lowering.compute(ty, Computation::Zero)))?;
            taken.push(id);
        }
        Ok(std::array::from_fn(|position| taken[position]))
    }

    fn set_slots(
        &mut self,
        storage: StorageId,
        value: impl FnOnce(&mut Self) -> Flow<Operand>,
    ) -> Flow<Val> {
        self.phase(Participants::Slots(self.kernel.storage[storage].slots()), |lowering| {
            value(lowering).and_then(|value| lowering.set_own(storage, value))
        })
    }

    /// The position in `storage` of the slot that is being filled.
    fn slot_position(&mut self, storage: StorageId) -> Val {
        let (slot, extents) = (self.own_number(), self.extents_of(storage));
        match self.unravel(slot, &extents)[..] {
            [only] => Val::Data(only),
            ref coordinates => self.position(coordinates.to_vec()),
        }
    }

    fn extents_of(&self, storage: StorageId) -> Vec<Operand> {
        self.kernel.storage[storage].extents.iter().copied().map(Operand::index).collect()
    }

    pub(super) fn invoke_for_data(&mut self, closure: &Val, arguments: Vec<Val>) -> Flow<Operand> {
        let result = self.invoke(closure.clone(), arguments)?;
        self.operand(result)
    }

    pub(super) fn scan(
        &mut self,
        storage: StorageId,
        kind: ScanKind,
        length: Option<Operand>,
        closure: &Val,
    ) -> Flow<Val> {
        let ty = self.kernel.storage[storage].element.clone();
        let (operands, total) =
            ([self.variable(ty.clone()), self.variable(ty.clone())], self.variable(ty));
        let arguments = operands.map(|operand| Val::Data(Operand::Variable(operand))).into();
        let (operator, combined) =
            self.in_phase(false, |lowering| lowering.invoke_for_data(closure, arguments))?;
        let combined = combined.unwrap_or(Operand::Variable(operands[0]));
        self.emit(Statement::Scan(Box::new(Scan {
            storage,
            kind,
            length,
            operands,
            operator,
            combined,
            total,
        })));
        Ok(Val::Data(Operand::Variable(total)))
    }

    pub(super) fn frame_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val]) -> Flow<Val> {
        match (intrinsic, arguments) {
            (Intrinsic::Coordinates(kind), [asker]) => {
                let axes =
                    0..if matches!(asker, Val::Item) { self.item_rank() } else { self.kernel.rank };
                let coordinates = axes
                    .map(|axis| self.compute(Scalar::USIZE, Computation::Coordinate(kind, axis)))
                    .collect();
                Ok(self.position(coordinates))
            }
            (Intrinsic::LocalSlot, [_]) => Ok(Val::Data(self.own_number())),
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
                self.scan(*storage, ScanKind::TotalOnly, None, closure)
            }
            (Intrinsic::Scan, [_, Val::Storage(storage), closure]) => {
                self.scan(*storage, ScanKind::Inclusive, None, closure)
            }
            (Intrinsic::ExclusiveScan, [_, Val::Storage(storage), first, closure]) => {
                let first = self.operand(first.clone())?;
                self.scan(*storage, ScanKind::Exclusive(first), None, closure)
            }
            (Intrinsic::StoreForFrame, &[_, Val::Port(port), ref value]) => {
                let (value, element) =
                    (self.operand(value.clone())?, self.in_port(Root::Own(port), port));
                self.phase(Participants::First, |lowering| {
                    lowering.store(Val::Place(element), value)
                })
            }
            (Intrinsic::Receiver, [receiver]) => Ok(receiver.clone()),
            (Intrinsic::Extents, &[Val::Storage(storage)]) => {
                Ok(self.position(self.extents_of(storage)))
            }
            (Intrinsic::Volume, &[Val::Storage(storage)]) => {
                Ok(Val::Data(Operand::index(self.kernel.storage[storage].slots())))
            }
            (Intrinsic::Cell, &[Val::Storage(storage), Val::Item, ref position]) => {
                self.slot_of(storage, position.clone(), self.location).map(Val::Cell)
            }
            (Intrinsic::ForRange, [_, length, closure]) => {
                let length = self.operand(length.clone())?;
                self.range_phase(length, |lowering| {
                    lowering.invoke(closure.clone(), vec![Val::Item]).map(drop)
                })
            }
            (Intrinsic::ReduceRange, [_, length, first, value, operator]) => {
                let operands = [self.operand(length.clone())?, self.operand(first.clone())?];
                self.reduce_range(operands, value, operator)
            }
            (Intrinsic::ScanElements, [_, memory, first, operator]) => {
                let first = self.operand(first.clone())?;
                self.scan_elements(memory, first, operator)
            }
            (Intrinsic::InclusiveScanElements(ty), [_, memory, operator]) => {
                self.scan_elements_inclusively(ty, memory, operator)
            }
            (Intrinsic::ShortcutOfCpu, _) => Ok(Val::Data(Operand::truth(false))),
            (Intrinsic::WarpBallot(width), &[_, Val::Storage(values)]) => {
                let fetched = self.allocate(Scalar::U64.into(), None, false, Computation::Zero)?;
                self.emit(Statement::Exchange(crate::ir::Exchange {
                    values,
                    fetched,
                    sources: None,
                    width,
                }));
                Ok(Val::Storage(fetched))
            }
            (Intrinsic::WarpScan(width), &[_, Val::Storage(values), ref operator]) => {
                self.combine_in_warps([values; 2], width, true, operator)
            }
            (
                intrinsic @ (Intrinsic::WarpReduce(width) | Intrinsic::WarpShuffle(width)),
                &[_, Val::Storage(values), ref closure],
            ) => {
                let ty = self.kernel.storage[values].element.clone();
                let results = self.allocate(ty, None, false, Computation::Zero)?;
                match intrinsic {
                    Intrinsic::WarpShuffle(_) => {
                        self.shuffle_in_warps([values, results], width, closure)
                    }
                    _ => self.combine_in_warps([values, results], width, false, closure),
                }?;
                Ok(Val::Storage(results))
            }
            _ => self.misapplied(),
        }
    }
}

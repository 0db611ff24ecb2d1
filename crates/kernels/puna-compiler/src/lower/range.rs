//! Phases, reductions and scans over a range that is known at run time, and the elements that they reach.
//!
//! A frame of `N` items deals position `p` to its slot `p % N`, even if the frame is partial.

use super::value::Val;
use super::{Flow, Location, Lowering};
use crate::ir::{
    BinaryOp, Comparison, Computation, Coordinate, Math, Operand, Participants, Place, PortId,
    PortKind, Root, Safety, Scalar, ScanKind, Statement, StorageId, Type,
};

impl Lowering {
    /// An element of a part or of a shared slice.
    pub(super) fn part_element(&mut self, port: PortId, index: Val, at: Location) -> Flow<Place> {
        if !matches!(index, Val::Item) {
            return self.element_of(port, index, Some(at));
        }
        if self.kernel.frame.is_none() {
            return self.refuse("an item owns the whole of its part: index that by a position");
        }
        let rank = self.kernel.ports[port].rank;
        let extents = Vec::from_iter((0..rank).map(|axis| self.extent(port, axis)));
        let position = if rank == 1 || rank == self.item_rank() {
            let local = |(axis, &extent): (usize, &Operand)| {
                let local = match rank {
                    1 => self.own_number(),
                    _ => self
                        .compute(Scalar::USIZE, Computation::Coordinate(Coordinate::Local, axis)),
                };
                self.check_axis((port, axis), local, extent, at);
                local
            };
            extents.iter().enumerate().map(local).collect()
        } else {
            let (number, length) = (self.own_number(), self.volume(&extents));
            self.check_bounds(number, length, at);
            self.unravel(number, &extents)
        };
        let place = self.in_port(Root::Element(port, position, Safety::Checked), port);
        self.note_own(&place.root);
        Ok(place)
    }

    pub(super) fn volume(&mut self, extents: &[Operand]) -> Operand {
        let multiply = |product, factor| self.binary(BinaryOp::Mul, product, factor);
        extents.iter().copied().reduce(multiply).unwrap_or(Operand::index(1))
    }

    /// The position that is `number` in row-major order. No extent is zero.
    pub(super) fn unravel(&mut self, mut number: Operand, extents: &[Operand]) -> Vec<Operand> {
        let mut position = Vec::new();
        for &extent in extents.iter().skip(1).rev() {
            position.insert(0, self.binary(BinaryOp::Rem, number, extent));
            number = self.binary(BinaryOp::Div, number, extent);
        }
        position.splice(..0, extents.first().map(|_| number));
        position
    }

    /// Runs `body` for `start`, and for every value that is a whole number of frames after it and below `end`.
    fn stride(
        &mut self,
        start: Operand,
        end: Operand,
        body: impl FnOnce(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        let (step, done) = (self.kernel.frame_items(), self.kernel.new_target());
        let counter = self.variable(Scalar::USIZE.into());
        self.emit(Statement::Define(counter, Computation::Copy(start)));
        let (mut pass, _) = self.nested(|lowering| {
            let has_more = lowering.compare(Comparison::Less, counter.into(), end);
            lowering.emit(Statement::If(has_more, Vec::new(), vec![Statement::Exit(done)]));
            body(lowering, counter.into())
        })?;
        let passes = match end {
            Operand::Constant(_, end) => usize::try_from(end).ok().map(|end| end.div_ceil(step)),
            Operand::Variable(_) => None,
        };
        // `hoisting` takes a loop of constant length to run at least once. Past one frame, every slot's does.
        if matches!(passes, Some(0 | 1)) {
            self.emit(Statement::Labelled(done, pass));
        } else {
            let next = Computation::Binary(BinaryOp::Add, counter.into(), Operand::index(step));
            pass.push(Statement::Define(counter, next));
            self.emit(Statement::Labelled(done, vec![Statement::Loop(passes, pass)]));
        }
        Ok(())
    }

    /// A phase in which `body` runs once for each position below `length`.
    pub(super) fn range_phase(
        &mut self,
        length: Operand,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<Val> {
        self.phase(Participants::Slots(self.kernel.frame_items()), |lowering| {
            let slot = lowering.compute(Scalar::USIZE, Computation::Slot);
            lowering.stride(slot, length, |lowering, position| {
                lowering.enter_position(position);
                body(lowering)
            })
        })
    }

    /// A phase for the `live` positions from `base` on, which are at most one frame.
    fn chunk_phase(
        &mut self,
        [base, live]: [Operand; 2],
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<Val> {
        self.phase(Participants::Slots(self.kernel.frame_items()), |lowering| {
            let slot = lowering.compute(Scalar::USIZE, Computation::Slot);
            let (is_live, position) = (
                lowering.compare(Comparison::Less, slot, live),
                lowering.binary(BinaryOp::Add, base, slot),
            );
            lowering.enter_position(position);
            let (code, _) = lowering.nested(body)?;
            lowering.emit(Statement::If(is_live, code, Vec::new()));
            Ok(())
        })
    }

    /// How many positions from `base` on are below `length` and within one frame.
    fn chunk_length(&mut self, base: Operand, length: Operand) -> Operand {
        let left = self.binary(BinaryOp::Sub, length, base);
        let most = Operand::index(self.kernel.frame_items());
        self.compute(Scalar::USIZE, Computation::Math(Math::Min, vec![left, most]))
    }

    /// Copies each slot's value to its position's element of `memory`.
    fn store_chunk(
        &mut self,
        chunk: [Operand; 2],
        values: StorageId,
        memory: &Val,
        at: Location,
    ) -> Flow<()> {
        let write = |lowering: &mut Self| {
            let (value, element) =
                (lowering.get_own(values), lowering.index(memory.clone(), Val::Item, at)?);
            lowering.store(element, value)
        };
        self.chunk_phase(chunk, write).map(drop)
    }

    /// Combines `first` with the `value` of each position, a frame's worth at a time. With `scanned`, each position's
    /// element of that memory becomes the combination of what came before it.
    fn combine_range(
        &mut self,
        [length, first]: [Operand; 2],
        value: impl FnOnce(&mut Self) -> Flow<Operand>,
        operator: &Val,
        scanned: Option<&Val>,
    ) -> Flow<Val> {
        let (ty, at) = (self.kernel.type_of(first), self.location);
        let [values] = self.scratch([ty.clone()])?;
        let total = self.variable(ty);
        self.emit(Statement::Define(total, Computation::Copy(first)));
        self.stride(Operand::index(0), length, |lowering, base| {
            let live = lowering.chunk_length(base, length);
            lowering.chunk_phase([base, live], |lowering| {
                let value = value(lowering)?;
                lowering.set_own(values, value)
            })?;
            let kind = ScanKind::Exclusive(total.into());
            let so_far = lowering.scan(values, kind, Some(live), operator)?;
            let so_far = lowering.operand(so_far)?;
            lowering.emit(Statement::Define(total, Computation::Copy(so_far)));
            scanned.map_or(Ok(()), |memory| lowering.store_chunk([base, live], values, memory, at))
        })?;
        Ok(Val::Data(total.into()))
    }

    pub(super) fn reduce_range(
        &mut self,
        length_and_first: [Operand; 2],
        value: &Val,
        operator: &Val,
    ) -> Flow<Val> {
        let value = |lowering: &mut Self| lowering.invoke_for_data(value, vec![Val::Item]);
        self.combine_range(length_and_first, value, operator, None)
    }

    pub(super) fn scan_elements(
        &mut self,
        memory: &Val,
        first: Operand,
        operator: &Val,
    ) -> Flow<Val> {
        let (length, at) = (self.length_of_memory(memory)?, self.location);
        let value = |lowering: &mut Self| {
            let element = lowering.index(memory.clone(), Val::Item, at)?;
            lowering.operand(element)
        };
        self.combine_range([length, first], value, operator, Some(memory))
    }

    /// With no first value to start from, the total of the earlier chunks joins the first element of each later one.
    pub(super) fn scan_elements_inclusively(
        &mut self,
        ty: Type,
        memory: &Val,
        operator: &Val,
    ) -> Flow<Val> {
        let (length, at) = (self.length_of_memory(memory)?, self.location);
        let [values] = self.scratch([ty.clone()])?;
        let total = self.variable(ty);
        self.emit(Statement::Define(total, Computation::Zero));
        self.stride(Operand::index(0), length, |lowering, base| {
            let live = lowering.chunk_length(base, length);
            lowering.chunk_phase([base, live], |lowering| {
                let element = lowering.index(memory.clone(), Val::Item, at)?;
                let element = Val::Data(lowering.operand(element)?);
                let slot = lowering.compute(Scalar::USIZE, Computation::Slot);
                let is_first = lowering.compare(Comparison::Equal, slot, Operand::index(0));
                let is_later = lowering.compare(Comparison::NotEqual, base, Operand::index(0));
                let joins = lowering.binary(BinaryOp::BitAnd, is_first, is_later);
                let operands = vec![Val::Data(total.into()), element.clone()];
                let join = |lowering: &mut Self| {
                    lowering.invoke_for_data(operator, operands).map(Val::Data)
                };
                let value = lowering.branch(joins, join, |_| Ok(element))?;
                let value = lowering.operand(value)?;
                lowering.set_own(values, value)
            })?;
            let so_far = lowering.scan(values, ScanKind::Inclusive, Some(live), operator)?;
            let so_far = lowering.operand(so_far)?;
            lowering.emit(Statement::Define(total, Computation::Copy(so_far)));
            lowering.store_chunk([base, live], values, memory, at)
        })?;
        Ok(Val::UNIT)
    }

    fn length_of_memory(&mut self, memory: &Val) -> Flow<Operand> {
        match *memory {
            Val::Storage(storage) => Ok(Operand::index(self.kernel.storage[storage].slots())),
            Val::Port(port) => Ok(self.extent(port, 0)),
            _ => self.misapplied(),
        }
    }

    /// Starts a frame by zeroing its shared slices.
    pub(super) fn zero_shared_slices(&mut self) -> Flow<()> {
        let slices = self.kernel.ports.entries().filter(|(_, port)| port.kind == PortKind::Shared);
        let slices = Vec::from_iter(slices.map(|(id, port)| (id, port.element.clone())));
        if !slices.is_empty() && self.kernel.frame.is_none() {
            return self.refuse("only a frame kernel can have a `SharedSlice`");
        }
        for (port, ty) in slices {
            let length = self.extent(port, 0);
            self.range_phase(length, |lowering| {
                let root = Root::Element(port, vec![lowering.own_number()], Safety::Checked);
                lowering.note_own(&root);
                let zero = lowering.compute(ty, Computation::Zero);
                lowering.store(Val::Place(lowering.in_port(root, port)), zero)
            })?;
        }
        Ok(())
    }
}

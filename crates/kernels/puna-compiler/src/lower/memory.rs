//! Indexing, and the methods of parameters and globals.

use super::value::{Val, extended, part_of};
use super::{Flow, Location, Lowering, Stop};
use crate::input::Intrinsic;
use crate::ir::{
    AtomicOp, BinaryOp, Comparison, Computation, Coordinate, GlobalId, Math, Operand, Operator,
    Place, PortId, PortKind, Root, Safety, Scalar, Statement, Step, Subject, Type,
};
use crate::messages::{BEYOND_RADIUS, OUT_OF_BOUNDS, TILE_OUT_OF_BOUNDS};

impl Lowering {
    pub(super) fn index(&mut self, base: Val, index: Val, at: Location) -> Flow<Val> {
        match (base, index) {
            (Val::Port(port), Val::Item)
                if matches!(self.kernel.ports[port].kind, PortKind::In | PortKind::Out) =>
            {
                Ok(Val::Place(self.in_port(Root::Own(port), port)))
            }
            (Val::Port(port), index) if self.kernel.ports[port].kind == PortKind::Table => {
                let position = match index {
                    Val::Item => {
                        self.frame_intrinsic(Intrinsic::Coordinates(Coordinate::Item), &[index])?
                    }
                    _ => index,
                };
                self.element_of(port, position, Some(at)).map(Val::Place)
            }
            (Val::Port(port), index)
                if matches!(
                    self.kernel.ports[port].kind,
                    PortKind::Part { .. } | PortKind::Shared
                ) =>
            {
                self.part_element(port, index, at).map(Val::Place)
            }
            (Val::Tile { port, origin, extents }, index) => {
                let mut position = self.coordinates(index)?;
                for (axis, coordinate) in position.iter_mut().enumerate() {
                    self.check_axis((port, axis), *coordinate, Operand::index(extents[axis]), at);
                    *coordinate = self.binary(BinaryOp::Add, origin[axis], *coordinate);
                }
                Ok(Val::Place(self.in_port(Root::Element(port, position, Safety::Checked), port)))
            }
            (Val::Storage(storage), index) => self.slot_of(storage, index, at).map(Val::Place),
            (array, index) => {
                let index = self.operand(index)?;
                self.project(array, |lowering, place| lowering.array_element(place, index, at))
            }
        }
    }

    fn array_element(&mut self, array: &Place, index: Operand, at: Location) -> Flow<Place> {
        let Type::Array(element, length) = &array.ty else {
            return self.refuse("only arrays can be indexed");
        };
        self.check_bounds(index, Operand::index(*length), at);
        if *length == 0 {
            // No index passes the check, and C has no such array.
            self.emit(Statement::Abandon);
            return Err(Stop::Diverged);
        }
        Ok(extended(array, Step::Index(index), element))
    }

    pub(super) fn check_bounds(&mut self, index: Operand, length: Operand, at: Location) {
        let is_inside = self.compare(Comparison::Less, index, length);
        self.require(is_inside, OUT_OF_BOUNDS, &[index, length], at);
    }

    /// A position as one number for each dimension.
    pub(super) fn coordinates(&mut self, position: Val) -> Flow<Vec<Operand>> {
        let parts = match self.data_type(&position)? {
            Type::Scalar(_) => vec![position],
            _ => self.parts(position)?,
        };
        parts.into_iter().map(|part| self.operand(part)).collect()
    }

    pub(super) fn in_port(&self, root: Root, port: PortId) -> Place {
        Place { root, path: Vec::new(), ty: self.kernel.ports[port].element.clone() }
    }

    pub(super) fn extent(&mut self, port: PortId, axis: usize) -> Operand {
        self.compute(Scalar::USIZE, Computation::Extent { port, axis })
    }

    /// With `checked_at`, a position out of bounds fails there.
    pub(super) fn element_of(
        &mut self,
        port: PortId,
        position: Val,
        checked_at: Option<Location>,
    ) -> Flow<Place> {
        let position = self.coordinates(position)?.into_iter();
        let position = Vec::from_iter(position.map(|number| self.convert(number, Scalar::USIZE)));
        if let Some(at) = checked_at {
            for (axis, &coordinate) in position.iter().enumerate() {
                let extent = self.extent(port, axis);
                self.check_axis((port, axis), coordinate, extent, at);
            }
        }
        let is_safe = checked_at.is_some() && self.kernel.ports[port].kind != PortKind::Scatter;
        let safety = if is_safe { Safety::Checked } else { Safety::Promised };
        Ok(self.in_port(Root::Element(port, position, safety), port))
    }

    fn global(&self, global: GlobalId) -> Place {
        Place {
            root: Root::Global(global),
            path: Vec::new(),
            ty: self.kernel.globals[global].ty.clone(),
        }
    }

    pub(super) fn memory_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Val],
        at: Location,
    ) -> Flow<Val> {
        Ok(match (intrinsic, arguments) {
            (Intrinsic::GlobalValue, &[Val::Global(global), _]) => {
                let whole = self.global(global);
                self.note_copy(&whole.ty);
                Val::Fixed(whole)
            }
            (Intrinsic::GlobalReference, &[Val::Global(global), _]) => {
                Val::Reference(Box::new(Val::Fixed(self.global(global))))
            }
            (Intrinsic::Cell, [Val::Global(global), Val::Item, position]) => {
                let (whole, position) = (self.global(*global), self.coordinates(position.clone())?);
                Val::Cell(
                    position
                        .into_iter()
                        .try_fold(whole, |array, index| self.array_element(&array, index, at))?,
                )
            }
            (Intrinsic::Atomic(op), [Val::Cell(place), operands @ ..]) => {
                let operands = operands
                    .iter()
                    .map(|operand| self.operand(operand.clone()))
                    .collect::<Flow<_>>()?;
                let found = self
                    .compute(place.ty.clone(), Computation::Atomic(op, place.clone(), operands));
                if op == AtomicOp::Store { Val::UNIT } else { Val::Data(found) }
            }
            (Intrinsic::Fence, [Val::Item]) => {
                self.emit(Statement::Fence);
                Val::UNIT
            }
            (Intrinsic::Append, [list, Val::Item, value]) => self.append(list, value, at)?,
            (Intrinsic::TryAppend, [list, Val::Item, value]) => self.try_append(list, value)?,
            (intrinsic, [Val::Port(port), rest @ ..]) => {
                self.port_intrinsic(intrinsic, *port, rest, at)?
            }
            _ => return self.misapplied(),
        })
    }

    fn port_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        port: PortId,
        arguments: &[Val],
        at: Location,
    ) -> Flow<Val> {
        match (intrinsic, arguments) {
            (Intrinsic::Extents, []) => {
                let extents =
                    (0..self.kernel.ports[port].rank).map(|axis| self.extent(port, axis)).collect();
                return Ok(self.position(extents));
            }
            (Intrinsic::Volume, []) => {
                let axes = 0..self.kernel.ports[port].rank;
                let extents = Vec::from_iter(axes.map(|axis| self.extent(port, axis)));
                return Ok(Val::Data(self.volume(&extents)));
            }
            (Intrinsic::Receiver, []) => return Ok(Val::Port(port)),
            (Intrinsic::Read { checked }, [.., position]) => {
                let element = self.element_of(port, position.clone(), checked.then_some(at))?;
                return Ok(self.read(Val::Place(element)));
            }
            (Intrinsic::Cell, [Val::Item, position]) => {
                return self.element_of(port, position.clone(), Some(at)).map(Val::Cell);
            }
            (Intrinsic::Tile(extents), [origin]) => {
                return self.tile(port, extents, origin.clone(), at);
            }
            (Intrinsic::Neighbour, [Val::Item, offset]) => {
                return self.neighbour(port, offset.clone(), at);
            }
            (Intrinsic::Write { checked }, [Val::Item, position, value]) => {
                let element = self.element_of(port, position.clone(), checked.then_some(at))?;
                let value = self.operand(value.clone())?;
                self.emit(Statement::Store(element, value));
            }
            (Intrinsic::Accumulate, [Val::Item, value]) => {
                let value = self.operand(value.clone())?;
                self.emit(Statement::Accumulate { port, value });
            }
            (Intrinsic::AccumulateWith, [Val::Item, value, combine]) => {
                let value = self.operand(value.clone())?;
                self.accumulate_with(port, value, combine)?;
            }
            (Intrinsic::ReadChunk(length), [.., position]) => {
                let chunk = self.chunk(port, position.clone(), length)?;
                return Ok(Val::Data(self.compute(chunk.ty.clone(), Computation::Load(chunk))));
            }
            (Intrinsic::WriteChunk(length), [Val::Item, position, elements]) => {
                let chunk = self.chunk(port, position.clone(), length)?;
                let elements = self.operand(elements.clone())?;
                self.emit(Statement::Store(chunk, elements));
            }
            (Intrinsic::Bin, [Val::Item, bin, weight]) => {
                let (bin, weight, count) = (
                    self.operand(bin.clone())?,
                    self.operand(weight.clone())?,
                    self.extent(port, 0),
                );
                self.check_axis((port, 0), bin, count, at);
                self.emit(Statement::Bin { port, bin, weight });
            }
            _ => return self.misapplied(),
        }
        Ok(Val::UNIT)
    }

    fn chunk(&mut self, port: PortId, position: Val, length: usize) -> Flow<Place> {
        let first = self.element_of(port, position, None)?;
        Ok(extended(&first, Step::Chunk(length), &Type::Array(first.ty.clone().into(), length)))
    }

    /// Combines `value` with the thread's subtotal of a custom reduction.
    fn accumulate_with(&mut self, port: PortId, value: Operand, combine: &Val) -> Flow<()> {
        let (own, companion) = (self.in_port(Root::Own(port), port), port.companion());
        let operator = Val::Fixed(part_of(&self.in_port(Root::Argument(companion), companion), 1));
        let apply = |lowering: &mut Self, first: Operand, second: Operand| {
            lowering.invoke_for_data(
                combine,
                vec![operator.clone(), Val::Data(first), Val::Data(second)],
            )
        };
        if !self.kernel.operators.contains_key(&port) {
            let operands = [(); 2].map(|()| self.variable(own.ty.clone()));
            let [first, second] = operands.map(Operand::from);
            let (code, combined) = self.nested(|lowering| apply(lowering, first, second))?;
            let combined = combined.unwrap_or(first);
            self.kernel.operators.insert(port, Operator { operands, code, combined });
        }
        let subtotal = self.compute(own.ty.clone(), Computation::Load(own.clone()));
        let combined = apply(self, subtotal, value)?;
        self.emit(Statement::Store(own, combined));
        Ok(())
    }

    /// An array of `usize`.
    pub(super) fn position(&mut self, coordinates: Vec<Operand>) -> Val {
        let ty = Type::Array(Type::from(Scalar::USIZE).into(), coordinates.len());
        Val::Data(self.aggregate(ty, coordinates))
    }

    fn tile(&mut self, port: PortId, extents: [usize; 2], origin: Val, at: Location) -> Flow<Val> {
        let origin = self.coordinates(origin)?;
        for (axis, (&start, size)) in origin.iter().zip(extents).enumerate() {
            let extent = self.extent(port, axis);
            let starts_inside = self.compare(Comparison::LessOrEqual, start, extent);
            let left = self.binary(BinaryOp::Sub, extent, start);
            let ends_inside = self.compare(Comparison::LessOrEqual, Operand::index(size), left);
            let fits = self.binary(BinaryOp::BitAnd, starts_inside, ends_inside);
            let subject = Some(Subject { port, axis: Some(axis) });
            self.require_of(subject, fits, TILE_OUT_OF_BOUNDS, &[start, extent], at);
        }
        Ok(Val::Tile { port, origin, extents })
    }

    fn neighbour(&mut self, port: PortId, offset: Val, at: Location) -> Flow<Val> {
        let PortKind::Window { radius } = self.kernel.ports[port].kind else {
            return self.misapplied();
        };
        let (offsets, radius) = (self.coordinates(offset)?, Operand::index(radius));
        for (axis, &offset) in offsets.iter().enumerate() {
            let distance = match offset {
                Operand::Constant(ty, bits) => {
                    Operand::Constant(ty, ty.truncate(ty.integer(bits).unsigned_abs() as u64))
                }
                Operand::Variable(_) => {
                    self.compute(Scalar::ISIZE, Computation::Math(Math::Abs, vec![offset]))
                }
            };
            let distance = self.convert(distance, Scalar::USIZE);
            let is_near = self.compare(Comparison::LessOrEqual, distance, radius);
            let subject = Some(Subject { port, axis: Some(axis) });
            self.require_of(subject, is_near, BEYOND_RADIUS, &[offset, radius], at);
        }
        Ok(Val::Data(self.compute(
            self.kernel.ports[port].element.clone(),
            Computation::Neighbour { port, offsets },
        )))
    }
}

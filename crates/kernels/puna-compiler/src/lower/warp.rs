//! Operations within *warps*: runs of a constant number of a frame's slots.
//!
//! All are built from [`Exchange`]s, in which each slot fetches another's value. The steps depend on the width
//! alone, and `puna-kernel`'s `lang/warp.rs` takes the same ones, so every device combines in the same order.
//! A value travels with whether it is present, since a partial frame has holes.

use super::value::Val;
use super::{Flow, Lowering};
use crate::ir::{
    BinaryOp, Comparison, Computation, Exchange, Operand, Participants, Scalar, Statement,
    StorageId, Type,
};

/// The per-item storage of one operation.
#[derive(Clone, Copy)]
struct WarpStorage {
    width: usize,
    /// Pairs of a value and whether it is present: the slot's own, and the one that it has fetched.
    own: StorageId,
    fetched: StorageId,
    sources: StorageId,
}

impl Lowering {
    /// Marks the live items' `values` as present.
    fn enter_warps(&mut self, values: StorageId, width: usize) -> Flow<WarpStorage> {
        let pair = Type::tuple([self.kernel.storage[values].element.clone(), Scalar::Bool.into()]);
        let [own, fetched, sources] =
            self.scratch([pair.clone(), pair.clone(), Scalar::U32.into()])?;
        self.phase(Participants::Items, |lowering| {
            let value = lowering.get_own(values);
            let pair = lowering.aggregate(pair, vec![value, Operand::truth(true)]);
            lowering.set_own(own, pair)
        })?;
        Ok(WarpStorage { width, own, fetched, sources })
    }

    fn lane(&mut self, width: usize) -> Operand {
        let slot = self.compute(Scalar::USIZE, Computation::Slot);
        self.binary(BinaryOp::Rem, slot, Operand::index(width))
    }

    /// Has the slot fetch from lane `source`, or from itself if its warp has no such lane.
    fn set_source(&mut self, warps: WarpStorage, source: Operand) -> Flow<()> {
        let (slot, lane) = (self.compute(Scalar::USIZE, Computation::Slot), self.lane(warps.width));
        let first = self.binary(BinaryOp::Sub, slot, lane);
        let target = self.binary(BinaryOp::Add, first, source);
        let in_warp = self.compare(Comparison::Less, source, Operand::index(warps.width));
        let in_frame =
            self.compare(Comparison::Less, target, Operand::index(self.kernel.frame_items()));
        let exists = self.binary(BinaryOp::BitAnd, in_warp, in_frame);
        let source = self.compute(Scalar::USIZE, Computation::Select(exists, source, lane));
        let source = self.convert(source, Scalar::U32);
        self.set_own(warps.sources, source)
    }

    fn exchange(&mut self, WarpStorage { width, own, fetched, sources }: WarpStorage) {
        self.emit(Statement::Exchange(Exchange {
            values: own,
            fetched,
            sources: Some(sources),
            width,
        }));
    }

    /// The value in the slot's pair, and whether it is present.
    fn halves(&mut self, pairs: StorageId) -> Flow<(Operand, Operand)> {
        let pair = self.get_own(pairs);
        let [value, is_present] = &self.parts(Val::Data(pair))?[..] else {
            return self.misapplied();
        };
        Ok((self.operand(value.clone())?, self.operand(is_present.clone())?))
    }

    /// Doubles the blocks of `size` lanes. In a reduction all lanes of a block hold its total, and each combines that
    /// with the neighbouring block's. In a scan each lane of an upper block takes in the lower block's last.
    fn double(
        &mut self,
        warps: WarpStorage,
        size: usize,
        is_scan: bool,
        operator: &Val,
    ) -> Flow<()> {
        let everyone = Participants::Slots(self.kernel.frame_items());
        let is_upper = |lowering: &mut Self, lane| {
            let bit = lowering.binary(BinaryOp::BitAnd, lane, Operand::index(size));
            lowering.compare(Comparison::NotEqual, bit, Operand::index(0))
        };
        self.phase(everyone, |lowering| {
            let lane = lowering.lane(warps.width);
            let start = lowering.binary(BinaryOp::BitAnd, lane, Operand::index(!(size - 1)));
            let source = if is_scan {
                let (is_upper, last) = (
                    is_upper(lowering, lane),
                    lowering.binary(BinaryOp::Sub, start, Operand::index(1)),
                );
                lowering.compute(Scalar::USIZE, Computation::Select(is_upper, last, lane))
            } else {
                lowering.binary(BinaryOp::BitXor, start, Operand::index(size))
            };
            lowering.set_source(warps, source)
        })?;
        self.exchange(warps);
        let combine = |lowering: &mut Self| {
            let (lane, source) = (lowering.lane(warps.width), lowering.get_own(warps.sources));
            let source = lowering.convert(source, Scalar::USIZE);
            let ((own, has_own), (other, has_other)) =
                (lowering.halves(warps.own)?, lowering.halves(warps.fetched)?);
            let is_other = lowering.compare(Comparison::NotEqual, source, lane);
            let has_other = lowering.binary(BinaryOp::BitAnd, is_other, has_other);
            let both = |lowering: &mut Self| {
                let (is_upper, ty) = (is_upper(lowering, lane), lowering.kernel.type_of(own));
                let operands = [(other, own), (own, other)].map(|(upper, lower)| {
                    Val::Data(
                        lowering.compute(ty.clone(), Computation::Select(is_upper, upper, lower)),
                    )
                });
                lowering.invoke_for_data(operator, operands.into()).map(Val::Data)
            };
            let take_in = |lowering: &mut Self| {
                let value = lowering.branch(has_own, both, |_| Ok(Val::Data(other)))?;
                let pair =
                    lowering.operand(Val::tuple(vec![value, Val::Data(Operand::truth(true))]))?;
                lowering.set_own(warps.own, pair).map(|()| Val::UNIT)
            };
            lowering.branch(has_other, take_in, |_| Ok(Val::UNIT)).map(drop)
        };
        self.phase(everyone, combine).map(drop)
    }

    /// Leaves each warp's total in all its items' `results`, or in a scan the total up to each item.
    pub(super) fn combine_in_warps(
        &mut self,
        [values, results]: [StorageId; 2],
        width: usize,
        is_scan: bool,
        operator: &Val,
    ) -> Flow<Val> {
        let warps = self.enter_warps(values, width)?;
        let lanes = width.min(self.kernel.frame_items());
        for level in 0..lanes.next_power_of_two().ilog2() {
            self.double(warps, 1 << level, is_scan, operator)?;
        }
        self.phase(Participants::Items, |lowering| {
            let (value, _) = lowering.halves(warps.own)?;
            lowering.set_own(results, value)
        })
    }

    pub(super) fn shuffle_in_warps(
        &mut self,
        [values, results]: [StorageId; 2],
        width: usize,
        source: &Val,
    ) -> Flow<Val> {
        let warps = self.enter_warps(values, width)?;
        self.phase(Participants::Items, |lowering| {
            let source = lowering.invoke_for_data(source, vec![Val::Item])?;
            let source = lowering.binary(BinaryOp::Rem, source, Operand::index(width));
            lowering.set_source(warps, source)
        })?;
        self.exchange(warps);
        self.phase(Participants::Items, |lowering| {
            let (own, (other, is_present)) =
                (lowering.get_own(values), lowering.halves(warps.fetched)?);
            let value = lowering
                .compute(lowering.kernel.type_of(own), Computation::Select(is_present, other, own));
            lowering.set_own(results, value)
        })
    }
}

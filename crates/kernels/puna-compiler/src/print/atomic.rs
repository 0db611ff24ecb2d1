//! Atomic operations: the dialect's own where it has one, and otherwise a loop of exchanges.

use super::Printer;
use super::dialect::NativeAtomic;
use super::types::scalar_name;
use crate::ir::{AtomicOp, BinaryOp, Math, Scalar};

/// What a pointer leads to. OpenCL wants to be told.
#[derive(Clone, Copy, Debug)]
pub(super) enum AddressSpace {
    Global,
    Shared,
}

/// 2⁻¹⁰¹. Adding a subnormal to an `f32` of this size changes nothing, and its sum with any other is zero or normal.
/// So from here on a term gives the right sum even where subnormals are flushed.
const LEAST_UNFLUSHED_TERM: &str = "0x1p-101f";

impl Printer<'_> {
    /// What `op` leaves in an element that holds `found`.
    fn combined(&self, op: AtomicOp, ty: Scalar, found: &str, value: &str) -> String {
        let binary = |op| self.binary(op, ty, found, value);
        let math = |function| self.math(function, ty, &[found.to_owned(), value.to_owned()]);
        match op {
            AtomicOp::Add => binary(BinaryOp::Add),
            AtomicOp::And => binary(BinaryOp::BitAnd),
            AtomicOp::Or => binary(BinaryOp::BitOr),
            AtomicOp::Xor => binary(BinaryOp::BitXor),
            AtomicOp::Min => math(Math::Min),
            AtomicOp::Max => math(Math::Max),
            AtomicOp::Swap | AtomicOp::CompareExchange | AtomicOp::Store => value.to_owned(),
            AtomicOp::Load => found.to_owned(),
        }
    }

    pub(super) fn pointer_to(&self, ty: Scalar, memory: AddressSpace) -> String {
        let space = match memory {
            AddressSpace::Global => self.dialect.to_global,
            AddressSpace::Shared => self.dialect.to_shared,
        };
        format!("{space}{}*", scalar_name(ty))
    }

    /// A function that takes a pointer and the operands, and returns what it found.
    pub(super) fn atomic(&self, op: AtomicOp, ty: Scalar, memory: AddressSpace) -> String {
        let name = scalar_name(ty);
        let operands = op.operands();
        let call = |native: &NativeAtomic| {
            let operands: Vec<_> =
                operands.iter().map(|operand| self.reinterpret(ty, native.ty, operand)).collect();
            let place = format!("({})place", self.pointer_to(native.ty, memory));
            let found = format!("{}({place}, {})", native.function, operands.join(", "));
            format!("    return {};", self.reinterpret(native.ty, ty, &found))
        };
        self.helper(name, format!("{memory:?}{op:?}_{name}"), || {
            let exchanges = || self.exchange_loop(op, ty, memory);
            let may_flush = self.dialect.flushes_atomic_sums
                && matches!((op, ty, memory), (AtomicOp::Add, Scalar::F32, AddressSpace::Global));
            let body = match (self.dialect.atomic)(op, ty) {
                _ if matches!(op, AtomicOp::Load | AtomicOp::Store) => self.access(op, ty, memory),
                Some(native @ NativeAtomic { unless: Some(is_lacking), .. }) => {
                    format!("#if {is_lacking}\n{}\n#else\n{}\n#endif", exchanges(), call(&native))
                }
                Some(native) if may_flush => {
                    let is_large = format!("fabsf(value) >= {LEAST_UNFLUSHED_TERM}");
                    format!("    if ({is_large})\n    {}\n{}", call(&native), exchanges())
                }
                Some(native) => call(&native),
                None => exchanges(),
            };
            let parameters: String =
                operands.iter().map(|operand| format!(", {name} {operand}")).collect();
            format!("({} place{parameters}) {{\n{body}\n}}", self.pointer_to(ty, memory))
        })
    }

    /// A relaxed load or store. All three dialects have those only as `volatile` accesses, which their compilers
    /// neither split, repeat nor keep in a register.
    fn access(&self, op: AtomicOp, ty: Scalar, memory: AddressSpace) -> String {
        // No dialect can exchange a narrower number.
        let must_exchange = !self.plan.profile.has_atomic_volatile && ty.size() >= 4;
        let element = format!("*(volatile {})place", self.pointer_to(ty, memory));
        match (op, must_exchange) {
            (AtomicOp::Load, false) => format!("    return {element};"),
            (AtomicOp::Load, true) => {
                format!(
                    "    return {}(place, 0, 0);",
                    self.atomic(AtomicOp::CompareExchange, ty, memory)
                )
            }
            (_, false) => format!("    {element} = value;\n    return value;"),
            (_, true) => {
                format!(
                    "    {}(place, value);\n    return value;",
                    self.atomic(AtomicOp::Swap, ty, memory)
                )
            }
        }
    }

    /// It starts from what the element holds, so a minimum or maximum that changes nothing makes no exchange.
    fn exchange_loop(&self, op: AtomicOp, ty: Scalar, memory: AddressSpace) -> String {
        let bits = ty.unsigned();
        let (name, bits_name, pointer) =
            (scalar_name(ty), scalar_name(bits), self.pointer_to(bits, memory));
        let exchange = self.atomic(AtomicOp::CompareExchange, bits, memory);
        let (found, combined) =
            (self.reinterpret(bits, ty, "guess"), self.combined(op, ty, "found", "value"));
        let (load, wanted) =
            (self.atomic(AtomicOp::Load, bits, memory), self.reinterpret(ty, bits, "next"));
        format!(
            "    {bits_name} guess = {load}(({pointer})place);
    for (;;) {{
        const {name} found = {found}, next = {combined};
        const {bits_name} wanted = {wanted};
        if (wanted == guess) return found;
        const {bits_name} seen = {exchange}(({pointer})place, guess, wanted);
        if (seen == guess) return found;
        guess = seen;
    }}"
        )
    }
}

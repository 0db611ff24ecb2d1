//! Atomic operations: the API's own where every device of it has one, and otherwise a loop of exchanges.

use super::dialect::Space;
use super::types::scalar_name;
use super::{Dialect, Emitter};
use crate::ir::{AtomicOp, BinaryOp, Math, Scalar};

impl Emitter<'_> {
    /// What `op` leaves in an element that holds `found`.
    pub(super) fn combined(&self, op: AtomicOp, ty: Scalar, found: &str, value: &str) -> String {
        let binary = |op| self.binary(op, ty, found, value);
        let math = |function| self.math(function, ty, &[found.to_owned(), value.to_owned()]);
        match op {
            AtomicOp::Add => binary(BinaryOp::Add),
            AtomicOp::And => binary(BinaryOp::BitAnd),
            AtomicOp::Or => binary(BinaryOp::BitOr),
            AtomicOp::Xor => binary(BinaryOp::BitXor),
            AtomicOp::Min => math(Math::Min),
            AtomicOp::Max => math(Math::Max),
            AtomicOp::Swap | AtomicOp::CompareExchange => value.to_owned(),
        }
    }

    /// A function that takes a pointer and the operands, and returns what it found.
    pub(super) fn atomic(&mut self, op: AtomicOp, ty: Scalar, space: Space) -> String {
        let (name, pointee) = (scalar_name(ty), self.dialect.pointee(space));
        self.helper(format!("{space:?}{op:?}_{name}"), |emitter| {
            let operands: &[&str] = if op == AtomicOp::CompareExchange { &["expected", "value"] } else { &["value"] };
            let body = match native(emitter.dialect, op, ty) {
                Some((function, as_type)) => {
                    let operands: Vec<_> = operands.iter().map(|operand| emitter.reinterpret(ty, as_type, operand)).collect();
                    let call = format!("{function}(({pointee}{}*)place, {})", scalar_name(as_type), operands.join(", "));
                    let direct = format!("    return {};", emitter.reinterpret(as_type, ty, &call));
                    if (emitter.dialect, as_type) == (Dialect::Cuda, Scalar::F64) {
                        // Cards before Pascal cannot add a `double`.
                        let exchanges = emitter.exchange_loop(op, ty, space);
                        format!("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n{exchanges}\n#else\n{direct}\n#endif")
                    } else {
                        direct
                    }
                }
                None => emitter.exchange_loop(op, ty, space),
            };
            let parameters: String = operands.iter().map(|operand| format!(", {name} {operand}")).collect();
            (name.to_owned(), format!("({pointee}{name}* place{parameters}) {{\n{body}\n}}"))
        })
    }

    /// It starts from a guess, since a plain read would race.
    fn exchange_loop(&mut self, op: AtomicOp, ty: Scalar, space: Space) -> String {
        let (bits, pointee) = (ty.unsigned(), self.dialect.pointee(space));
        let (name, bits_name, exchange) = (
            scalar_name(ty),
            scalar_name(bits),
            self.atomic(AtomicOp::CompareExchange, bits, space),
        );
        let (found, combined) =
            (self.reinterpret(bits, ty, "guess"), self.combined(op, ty, "found", "value"));
        let wanted = self.reinterpret(ty, bits, "next");
        format!(
            "    {bits_name} guess = 0;
    for (u8 is_known = 0;; is_known = 1) {{
        const {name} found = {found}, next = {combined};
        const {bits_name} wanted = {wanted};
        if (is_known && wanted == guess) return found;
        const {bits_name} seen = {exchange}(({pointee}{bits_name}*)place, guess, wanted);
        if (seen == guess) return found;
        guess = seen;
    }}"
        )
    }
}

/// The API's function for `op`, and the type to call it with.
fn native(dialect: Dialect, op: AtomicOp, ty: Scalar) -> Option<(String, Scalar)> {
    let (is_wide, is_opencl) = (ty.size() == 8, dialect == Dialect::OpenCl);
    let (vendors, opencl) = match op {
        AtomicOp::Add => ("Add", "add"),
        AtomicOp::Min => ("Min", "min"),
        AtomicOp::Max => ("Max", "max"),
        AtomicOp::And => ("And", "and"),
        AtomicOp::Or => ("Or", "or"),
        AtomicOp::Xor => ("Xor", "xor"),
        AtomicOp::Swap => ("Exch", "xchg"),
        AtomicOp::CompareExchange => ("CAS", "cmpxchg"),
    };
    let as_type = match op {
        AtomicOp::Swap | AtomicOp::CompareExchange => ty.unsigned(),
        AtomicOp::Add if ty.is_float() => (!is_opencl).then_some(ty)?,
        AtomicOp::Add => ty.unsigned(),
        // The rest are a second extension there.
        _ if ty.is_float() || is_wide && is_opencl => return None,
        AtomicOp::Min | AtomicOp::Max => {
            (ty != Scalar::I64 || dialect == Dialect::Cuda).then_some(ty)?
        }
        AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => ty.unsigned(),
    };
    let function = match (is_opencl, is_wide) {
        (false, _) => format!("atomic{vendors}"),
        (true, false) => format!("atomic_{opencl}"),
        (true, true) => format!("atom_{opencl}"),
    };
    Some((function, as_type))
}

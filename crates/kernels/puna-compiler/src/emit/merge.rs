//! Reductions and histograms. A thread keeps its own total, and a block its own bins where they fit, so the
//! real ones get few atomic updates.

use super::dialect::{Position, Space};
use super::types::{literal, scalar_name};
use super::{Emitter, put};
use crate::ir::{AtomicOp, Operand, PortKind, Scalar};

/// The shared memory that a block's bins may take. More would cost occupancy.
const MOST_BIN_BYTES: usize = 16 << 10;

/// The scratch word that counts the blocks which have merged. Those after it gather rounding errors.
const MERGED_BLOCKS: usize = 2;
pub const FIRST_ERROR_WORD: usize = 3;

/// The value that changes nothing. `fmin` and `fmax` ignore a NaN.
fn identity(op: AtomicOp, ty: Scalar) -> u64 {
    let limit = match op {
        AtomicOp::Min | AtomicOp::Max if ty.is_float() => f64::NAN,
        AtomicOp::Min => f64::INFINITY,
        AtomicOp::Max => f64::NEG_INFINITY,
        _ => 0.0,
    };
    Scalar::F64.convert(limit.to_bits(), ty)
}

impl Emitter<'_> {
    fn port_scalar(&self, port: usize) -> Scalar {
        self.kernel.ports[port].element.scalar().expect("reductions and bins hold numbers")
    }

    fn ports_where<T>(&self, select: impl Fn(PortKind) -> Option<T>) -> Vec<(usize, T)> {
        self.kernel
            .ports
            .iter()
            .enumerate()
            .filter_map(|(number, port)| Some((number, select(port.kind)?)))
            .collect()
    }

    fn reductions(&self) -> Vec<(usize, AtomicOp)> {
        self.ports_where(|kind| if let PortKind::Reduction(op) = kind { Some(op) } else { None })
    }

    fn histograms(&self) -> Vec<usize> {
        self.ports_where(|kind| (kind == PortKind::Bins).then_some(()))
            .into_iter()
            .map(|(port, ())| port)
            .collect()
    }

    /// Comes after all other shared memory is declared, since bins take what is left.
    pub(super) fn start_merges(&mut self) {
        self.name_thread();
        for (port, op) in self.reductions() {
            let ty = self.port_scalar(port);
            put!(
                self,
                "{} m{port}_total = {};",
                scalar_name(ty),
                literal(self.dialect, ty, identity(op, ty))
            );
            if self.kernel.ports[port].is_float_sum() {
                put!(self, "float m{port}_excess = 0;");
            }
            self.shared_array(&format!("partial_{}", scalar_name(ty)), &ty.into(), self.threads);
        }
        let histograms = self.histograms();
        // A driver may keep some shared memory for itself.
        let room =
            (self.target.shared_bytes.saturating_sub(self.shared_bytes) / 2).min(MOST_BIN_BYTES);
        self.shared_bins = vec![0; self.kernel.ports.len()];
        for &port in &histograms {
            let ty = self.port_scalar(port);
            let capacity = room / histograms.len() / ty.size();
            self.shared_bins[port] = capacity;
            self.shared_array(&format!("m{port}_bins"), &ty.into(), capacity);
            self.each_shared_bin(port, &format!("m{port}_bins[bin] = 0;"));
        }
        if !histograms.is_empty() {
            self.barrier();
        }
    }

    fn each_shared_bin(&mut self, port: usize, statement: &str) {
        put!(self, "if (m{port}_extent0 <= {}) {{", self.shared_bins[port]);
        put!(self, "for (u32 bin = thread; bin < m{port}_extent0; bin += threads) {statement}");
        put!(self, "}}");
    }

    pub(super) fn accumulate(&mut self, port: usize, value: Operand) {
        if self.kernel.ports[port].is_float_sum() {
            // Kahan's summation.
            let (total, excess) = (format!("m{port}_total"), format!("m{port}_excess"));
            put!(self, "{{");
            put!(
                self,
                "const float term = {} - {excess}, next = {total} + term;",
                self.operand(value)
            );
            put!(self, "const float excess = (next - {total}) - term;");
            put!(self, "{total} = next; {excess} = {} ? excess : 0;", self.is_finite("excess"));
            put!(self, "}}");
        } else if let PortKind::Reduction(op) = self.kernel.ports[port].kind {
            let total = format!("m{port}_total");
            put!(
                self,
                "{total} = {};",
                self.combined(op, self.port_scalar(port), &total, &self.operand(value))
            );
        }
    }

    fn is_finite(&self, value: &str) -> String {
        let most = literal(self.dialect, Scalar::F32, f32::MAX.to_bits().into());
        format!("{}({value}) <= {most}", self.dialect.math("fabs", Scalar::F32))
    }

    fn error_word(&self, port: usize) -> String {
        let earlier = self.kernel.ports[..port].iter().filter(|port| port.is_float_sum()).count();
        format!(
            "({}float*)(scratch + {})",
            self.dialect.pointee(Space::Global),
            FIRST_ERROR_WORD + earlier
        )
    }

    /// The last block to merge adds what the others' additions rounded away.
    fn add_rounding_errors(&mut self) {
        let [count, reset] =
            [AtomicOp::Add, AtomicOp::Swap].map(|op| self.atomic(op, Scalar::U32, Space::Global));
        let [add, take] =
            [AtomicOp::Add, AtomicOp::Swap].map(|op| self.atomic(op, Scalar::F32, Space::Global));
        let blocks =
            [0, 1, 2].map(|axis| self.dialect.position(Position::GridSize, axis)).join(" * ");
        put!(self, "if (thread == 0) {{");
        self.line(self.dialect.fence());
        put!(self, "if ({count}(scratch + {MERGED_BLOCKS}, 1u) == {blocks} - 1) {{");
        self.line(self.dialect.fence());
        put!(self, "{reset}(scratch + {MERGED_BLOCKS}, 0u);");
        for port in
            (0..self.kernel.ports.len()).filter(|&port| self.kernel.ports[port].is_float_sum())
        {
            put!(self, "const float error{port} = {take}({}, 0.0f);", self.error_word(port));
            put!(self, "if (error{port} != 0) {add}(m{port}, error{port});");
        }
        put!(self, "}}");
        put!(self, "}}");
    }

    pub(super) fn bin(&mut self, port: usize, bin: Operand, weight: Operand) {
        let ty = self.port_scalar(port);
        let (shared, global) = (
            self.atomic(AtomicOp::Add, ty, Space::Shared),
            self.atomic(AtomicOp::Add, ty, Space::Global),
        );
        let (bin, weight) = (self.operand(bin), self.operand(weight));
        put!(
            self,
            "if (m{port}_extent0 <= {}) {shared}(&m{port}_bins[(u32){bin}], {weight});",
            self.shared_bins[port]
        );
        put!(self, "else {global}(&m{port}[(idx){bin}], {weight});");
    }

    pub(super) fn finish_merges(&mut self) {
        for port in self.histograms() {
            let add = self.atomic(AtomicOp::Add, self.port_scalar(port), Space::Global);
            self.barrier();
            self.each_shared_bin(
                port,
                &format!("if (m{port}_bins[bin] != 0) {add}(&m{port}[bin], m{port}_bins[bin]);"),
            );
        }
        for (port, op) in self.reductions() {
            let ty = self.port_scalar(port);
            let (partial, merge) =
                (format!("partial_{}", scalar_name(ty)), self.atomic(op, ty, Space::Global));
            let (own, other) =
                (format!("{partial}[thread]"), format!("{partial}[thread + distance]"));
            put!(self, "{own} = m{port}_total;");
            self.barrier();
            put!(
                self,
                "for (u32 distance = {}; distance > 0; distance /= 2) {{",
                self.threads.next_power_of_two() / 2
            );
            put!(
                self,
                "if (thread < distance && thread + distance < threads) {own} = {};",
                self.combined(op, ty, &own, &other)
            );
            self.barrier();
            put!(self, "}}");
            let changes = match op {
                AtomicOp::Min | AtomicOp::Max if ty.is_float() => format!("== {partial}[0]"),
                _ => format!("!= {}", literal(self.dialect, ty, identity(op, ty))),
            };
            put!(self, "if (thread == 0 && {partial}[0] {changes}) {{");
            if self.kernel.ports[port].is_float_sum() {
                put!(self, "const float term = {partial}[0], found = {merge}(m{port}, term);");
                put!(self, "const float sum = found + term, added = sum - found;");
                put!(self, "const float error = (found - (sum - added)) + (term - added);");
                put!(
                    self,
                    "if (error != 0 && {}) {merge}({}, error);",
                    self.is_finite("error"),
                    self.error_word(port)
                );
            } else {
                put!(self, "{merge}(m{port}, {partial}[0]);");
            }
            put!(self, "}}");
        }
        if self.summary.float_sums > 0 {
            self.add_rounding_errors();
        }
    }
}

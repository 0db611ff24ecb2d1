//! Statements, and how a thread reports a failure.

use super::dialect::{Position, Space};
use super::{Dialect, Emitter, put};
use crate::ir::{AtomicOp, Computation, Operand, Scalar, Statement, Variable};

impl Emitter<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.statement(statement);
        }
    }

    /// Ends the kernel if an earlier one on the stream has failed, and passes that on to the next.
    pub(super) fn guard(&mut self) {
        if self.summary.is_guarded {
            let places = [Position::Thread, Position::Block]
                .into_iter()
                .flat_map(|position| [0, 1, 2].map(|axis| self.dialect.position(position, axis)));
            let places = places.collect::<Vec<_>>().join(" | ");
            put!(self, "if (scratch[1 - flag] != 0) {{");
            put!(self, "if (({places}) == 0) scratch[flag] = 1;");
            put!(self, "return;");
            put!(self, "}}");
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let had_read_shared = self.has_read_shared;
        // Any path through the statement may be the last before whatever comes next, or before its own next pass.
        let may_have_read = had_read_shared || self.reads_shared(statement);
        match statement {
            Statement::Define(variable, _) if self.kernel.variables[*variable].size() == 0 => {}
            Statement::Define(variable, computation) => self.define(*variable, computation),
            Statement::Store(place, _) if place.ty.size() == 0 => {}
            Statement::Store(place, value) => {
                put!(self, "{} = {};", self.place(place), self.operand(*value))
            }
            Statement::If(condition, then, otherwise) => {
                put!(
                    self,
                    "if ({}{}) {{",
                    if then.is_empty() { "!" } else { "" },
                    self.operand(*condition)
                );
                self.block(then);
                if !then.is_empty() && !otherwise.is_empty() {
                    put!(self, "}} else {{");
                }
                self.has_read_shared = had_read_shared;
                self.block(otherwise);
                put!(self, "}}");
            }
            Statement::Loop(_, body) => {
                self.has_read_shared = may_have_read;
                put!(self, "for (;;) {{");
                self.block(body);
                put!(self, "}}");
            }
            Statement::Labelled(target, body) => {
                self.block(body);
                put!(self, "after{target}_{}:;", self.copy);
            }
            Statement::Exit(target) => put!(self, "goto after{target}_{};", self.copy),
            Statement::Report(site, values) => self.report(*site, values),
            Statement::StopIfAny(condition) => return self.stop_if_any(*condition),
            Statement::Abandon => put!(self, "goto {};", self.exit),
            Statement::Accumulate { port, value } => self.accumulate(*port, *value),
            Statement::Bin { port, bin, weight } => self.bin(*port, *bin, *weight),
            Statement::Phase(participants, body) => return self.phase(*participants, body),
            Statement::Scan(scan) => self.scan(scan),
        }
        self.has_read_shared = may_have_read;
    }

    fn define(&mut self, variable: Variable, computation: &Computation) {
        let ty = &self.kernel.variables[variable];
        let scalar = ty.scalar().unwrap_or(Scalar::U8);
        let value = match computation {
            Computation::Copy(operand) => self.operand(*operand),
            Computation::Zero => {
                let name = self.type_name(ty);
                return put!(self, "{{ const {name} zero = {{0}}; v{variable} = zero; }}");
            }
            Computation::Load(place) => self.place(place),
            Computation::Binary(op, a, b) => {
                self.binary(*op, scalar, &self.operand(*a), &self.operand(*b))
            }
            Computation::Compare(comparison, a, b) => self.compare(*comparison, *a, *b),
            Computation::Negate(operand) => self.negate(scalar, &self.operand(*operand)),
            Computation::Not(operand) => self.not(scalar, &self.operand(*operand)),
            Computation::Convert(operand) => self.convert(*operand, scalar),
            Computation::Reinterpret(operand) => {
                self.reinterpret(self.scalar_of(*operand), scalar, &self.operand(*operand))
            }
            Computation::Math(function, operands) => {
                self.math(*function, self.scalar_of(operands[0]), &self.operands(operands))
            }
            Computation::Coordinate(kind, axis) => self.coordinate(*kind, *axis),
            Computation::Slot => {
                (if self.kernel.frame.is_some() { "slot" } else { "0" }).to_owned()
            }
            Computation::Extent { port, axis } => format!("m{port}_extent{axis}"),
            Computation::Neighbour { port, offsets } => {
                return self.neighbour(variable, *port, offsets);
            }
            Computation::Atomic(op, place, operands) => {
                let function = self.atomic(*op, scalar, Space::Global);
                format!(
                    "{function}(&{}, {})",
                    self.place(place),
                    self.operands(operands).join(", ")
                )
            }
        };
        put!(self, "v{variable} = {value};");
    }

    fn operands(&self, operands: &[Operand]) -> Vec<String> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    /// Fills in an `AbortRecord`, if this thread is the first on its stream to fail.
    fn report(&mut self, site: usize, values: &[Operand]) {
        let fail = self.helper("fail".to_owned(), |emitter| {
            let exchange = emitter.atomic(AtomicOp::CompareExchange, Scalar::U32, Space::Global);
            let global = emitter.dialect.pointee(Space::Global);
            // The record is across the bus there, where a million atomics would take seconds.
            let look = if emitter.dialect == Dialect::OpenCl {
                ""
            } else {
                "*(volatile u32*)record != 0 || "
            };
            let body = format!(
                "({global}u32* record, {global}u32* has_failed, u32 ticket, u32 site, u64 first, u64 second) {{
    if ({look}{exchange}(record, 0u, ticket) != 0) return;
    *has_failed = 1;
    record[1] = site;
    (({global}u64*)record)[1] = first;
    (({global}u64*)record)[2] = second;
}}"
            );
            ("void".to_owned(), body)
        });
        let value = |position: usize| {
            values
                .get(position)
                .map_or("0".to_owned(), |&value| format!("(u64){}", self.operand(value)))
        };
        put!(self, "{fail}(record, scratch + flag, ticket, {site}, {}, {});", value(0), value(1));
    }
}

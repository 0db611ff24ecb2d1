//! The kernel's parameters, in the order in which `launch::binder` passes them, and the elements behind them.

use super::dialect::Space;
use super::expr::index_sum;
use super::{Dialect, Emitter, put};
use crate::ir::border_rule as rule;
use crate::ir::{Operand, PortKind, Scalar, Type, Variable};

#[derive(Default)]
pub(super) struct Signature {
    pub parameters: Vec<String>,
    pub bytes: usize,
    numbers: usize,
}

impl Signature {
    fn push(&mut self, parameter: String, size: usize) {
        self.parameters.push(parameter);
        self.bytes += size.next_multiple_of(8);
    }

    fn next_number(&mut self) -> String {
        self.numbers += 1;
        format!("numbers.e[{}]", self.numbers - 1)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    /// No other pointer or thread reaches the same elements.
    Exclusive,
    Contended,
}

impl Emitter<'_> {
    /// Names all that the launch passes.
    pub(super) fn open_ports(&mut self) -> Signature {
        let mut signature = Signature::default();
        self.name_numbers(&mut signature, (0..self.kernel.rank).map(|axis| format!("e{axis}")));
        self.name_numbers(&mut signature, ["is_packed".to_owned()]);
        for (number, port) in self.kernel.ports.iter().enumerate() {
            let usage = match port.kind {
                PortKind::Value => {
                    self.value_parameter(&mut signature, &format!("a{number}"), &port.element);
                    continue;
                }
                PortKind::In | PortKind::Table | PortKind::Window { .. } => Use::Read,
                PortKind::Out | PortKind::FrameOut | PortKind::Append => Use::Exclusive,
                PortKind::Reduction(_) | PortKind::Bins | PortKind::Atomic | PortKind::Scatter => {
                    Use::Contended
                }
            };
            self.pointer_parameter(&mut signature, &format!("m{number}"), &port.element, usage);
            self.name_numbers(
                &mut signature,
                (1..port.rank).map(|axis| format!("m{number}_stride{}", axis - 1)),
            );
            if !matches!(
                port.kind,
                PortKind::In | PortKind::Out | PortKind::FrameOut | PortKind::Reduction(_)
            ) {
                self.name_numbers(
                    &mut signature,
                    (0..port.rank).map(|axis| format!("m{number}_extent{axis}")),
                );
            }
            if let PortKind::Window { .. } = port.kind {
                self.name_numbers(
                    &mut signature,
                    ["margin", "rule"].map(|name| format!("m{number}_{name}")),
                );
                self.value_parameter(&mut signature, &format!("m{number}_outside"), &port.element);
            } else if port.kind == PortKind::Append {
                self.pointer_parameter(
                    &mut signature,
                    &format!("m{number}_length"),
                    &Scalar::U32.into(),
                    Use::Contended,
                );
            }
        }
        for (number, global) in self.kernel.globals.iter().enumerate() {
            let usage = if global.is_atomic { Use::Contended } else { Use::Read };
            self.pointer_parameter(&mut signature, &format!("g{number}"), &global.ty, usage);
        }
        for (number, (ty, _)) in self.kernel.constants.iter().enumerate() {
            if self.summary.is_uploaded[number] {
                self.pointer_parameter(&mut signature, &format!("k{number}"), ty, Use::Read);
            }
        }
        let numbers = Type::Array(Type::from(Scalar::U64).into(), signature.numbers);
        self.value_parameter(&mut signature, "numbers", &numbers);
        if !self.kernel.sites.is_empty() || self.summary.is_guarded || self.summary.float_sums > 0 {
            signature.push(format!("{}u32* record", self.dialect.pointee(Space::Global)), 8);
            signature.push(format!("{}u32* scratch", self.dialect.pointee(Space::Global)), 8);
            signature.push("u32 ticket, u32 flag".to_owned(), 8);
        }
        signature
    }

    fn name_numbers(&mut self, signature: &mut Signature, names: impl IntoIterator<Item = String>) {
        for name in names {
            put!(self, "const idx {name} = (idx){};", signature.next_number());
        }
    }

    fn value_parameter(&mut self, signature: &mut Signature, name: &str, ty: &Type) {
        if ty.size() > 0 {
            signature.push(format!("const {} {name}", self.type_name(ty)), ty.size());
        }
    }

    fn pointer_parameter(
        &mut self,
        signature: &mut Signature,
        name: &str,
        element: &Type,
        usage: Use,
    ) {
        let qualifiers = format!(
            "{}{}",
            self.dialect.pointee(Space::Global),
            if usage == Use::Read { "const " } else { "" }
        );
        let restrict = if usage == Use::Contended { "" } else { self.dialect.restrict() };
        let pointer = format!("{qualifiers}{}*", self.type_name(element));
        if self.dialect == Dialect::OpenCl {
            signature.push(format!("{qualifiers}u8* {restrict} {name}_whole"), 8);
            put!(
                self,
                "{pointer} const {name} = ({pointer})({name}_whole + {});",
                signature.next_number()
            );
        } else {
            signature.push(format!("{pointer} {restrict} {name}"), 8);
        }
    }

    /// The distance of the element at `coordinates` from the start of a port's view.
    pub(super) fn offset(&self, port: usize, coordinates: &[String]) -> String {
        index_sum(coordinates.iter().enumerate().map(|(axis, coordinate)| {
            match coordinates.len() - axis {
                1 => coordinate.clone(),
                _ => format!("{coordinate} * m{port}_stride{axis}"),
            }
        }))
    }

    /// The variables `letter` of all dimensions.
    pub(super) fn axes(&self, letter: char) -> Vec<String> {
        (0..self.kernel.rank).map(|axis| format!("{letter}{axis}")).collect()
    }

    /// The coordinates of a pack's first item.
    pub(super) fn pack_start(&self) -> Vec<String> {
        let mut coordinates = self.axes('c');
        coordinates[self.kernel.rank - 1] = "first".to_owned();
        coordinates
    }

    pub(super) fn own_element(&self, port: usize) -> String {
        let description = &self.kernel.ports[port];
        if self.is_packed && self.summary.pack_of(port).is_some() {
            return format!("m{port}_pack.e[part]");
        }
        let letter = if description.kind == PortKind::FrameOut { 'f' } else { 'c' };
        format!("m{port}[{}]", self.offset(port, &self.axes(letter)))
    }

    pub(super) fn neighbour(&mut self, variable: Variable, port: usize, offsets: &[Operand]) {
        if self.is_packed {
            return self.packed_neighbour(variable, port, offsets);
        }
        let offsets: Vec<_> = offsets.iter().map(|&offset| self.operand(offset)).collect();
        if self.is_interior {
            let (along, across) = offsets.split_last().expect("a launch has a dimension");
            let mut own: Vec<_> =
                self.axes('c').iter().map(|own| format!("({own} + m{port}_margin)")).collect();
            own.iter_mut()
                .zip(across)
                .for_each(|(own, offset)| *own = format!("({own} + (idx){offset})"));
            return put!(
                self,
                "v{variable} = (m{port} + ({}))[(sidx){along}];",
                self.offset(port, &own)
            );
        }
        let fold = self.helper("fold".to_owned(), |_| {
            let (wrap, mirror) = (rule::WRAP, rule::MIRROR);
            let body = format!(
                "(sidx index, sidx extent, idx rule) {{
    if (rule != {wrap} && rule != {mirror}) return index < 0 ? 0 : extent - 1;
    const sidx rest = index % extent, laps = index / extent - (rest < 0), inside = rest < 0 ? rest + extent : rest;
    return rule == {mirror} && (laps & 1) ? extent - 1 - inside : inside;
}}"
            );
            ("idx".to_owned(), body)
        });
        put!(self, "{{");
        put!(self, "u8 is_outside = 0;");
        for (axis, offset) in offsets.iter().enumerate() {
            let extent = format!("m{port}_extent{axis}");
            put!(self, "idx n{axis} = c{axis} + m{port}_margin + (idx){offset};");
            put!(
                self,
                "if (n{axis} >= {extent}) {{ is_outside = 1; n{axis} = {fold}((sidx)n{axis}, (sidx){extent}, m{port}_rule); }}"
            );
        }
        put!(self, "v{variable} = m{port}[{}];", self.offset(port, &self.axes('n')));
        put!(
            self,
            "if (is_outside && m{port}_rule == {}) v{variable} = m{port}_outside;",
            rule::CONSTANT
        );
        put!(self, "}}");
    }

    /// The neighbours that lie straight above or below the pack form a pack themselves, and are loaded as one.
    fn packed_neighbour(&mut self, variable: Variable, port: usize, offsets: &[Operand]) {
        let (&along, across) = offsets.split_last().expect("a launch has a dimension");
        let mut start = self.pack_start();
        for (coordinate, &offset) in start.iter_mut().zip(across) {
            *coordinate = format!("({coordinate} + (idx){})", self.operand(offset));
        }
        let row = format!("(m{port} + ({}))", self.offset(port, &start));
        let column = format!("(i32)part + (i32){}", self.operand(along));
        if let (Some(pack), Operand::Constant(..)) = (self.summary.pack_of(port), along) {
            put!(self, "if ((u32)({column}) < {pack}) {{");
            put!(self, "const pack{port} whole = *(const pack{port}*){row};");
            put!(self, "v{variable} = whole.e[(u32)({column}) % {pack}];");
            put!(self, "}} else");
        }
        put!(self, "v{variable} = {row}[{column}];");
    }
}

//! Places and computations, with Rust's meaning wherever C's is another or is undefined.

use super::types::{literal, scalar_name};
use super::{Dialect, Emitter};
use crate::ir::{BinaryOp, Comparison, Coordinate, Math, Operand, Place, Root, Scalar, Step};

pub(super) fn index_sum(terms: impl Iterator<Item = String>) -> String {
    terms.reduce(|sum, term| format!("{sum} + {term}")).unwrap_or_else(|| "0".to_owned())
}

/// An unsigned type that C does not promote, and in which arithmetic therefore wraps.
fn wrapping(ty: Scalar) -> &'static str {
    if ty.size() == 8 { "u64" } else { "u32" }
}

impl Emitter<'_> {
    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Constant(ty, bits) => literal(self.dialect, ty, bits),
            Operand::Variable(variable) => format!("v{variable}"),
        }
    }

    pub(super) fn scalar_of(&self, operand: Operand) -> Scalar {
        self.kernel.type_of(operand).scalar().expect("lowering computes on numbers only")
    }

    pub(super) fn place(&self, place: &Place) -> String {
        let mut text = match &place.root {
            Root::Variable(variable) => format!("v{variable}"),
            Root::Constant(constant) if self.summary.is_uploaded[*constant] => {
                format!("k{constant}[0]")
            }
            Root::Constant(constant) => format!("k{constant}"),
            Root::Argument(port) => format!("a{port}"),
            Root::Own(port) => self.own_element(*port),
            Root::Element(port, position, _) => {
                let position: Vec<_> =
                    position.iter().map(|&index| format!("(idx){}", self.operand(index))).collect();
                format!("m{port}[{}]", self.offset(*port, &position))
            }
            Root::Counter(port) => format!("m{port}_length[0]"),
            Root::Global(global) => format!("g{global}[0]"),
            Root::Shared(storage, slot) => format!("s{storage}[(u32){}]", self.operand(*slot)),
            Root::PerItem(storage) => format!("s{storage}[turn]"),
        };
        for step in &place.path {
            text += &match step {
                Step::Field(position) => format!(".f{position}"),
                Step::Index(index) => format!(".e[{}]", self.operand(*index)),
            };
        }
        text
    }

    pub(super) fn binary(&self, op: BinaryOp, ty: Scalar, a: &str, b: &str) -> String {
        let symbol = match op {
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitOr => "|",
            BinaryOp::BitXor => "^",
            BinaryOp::Shl => "<<",
            BinaryOp::Shr => ">>",
        };
        let (name, wide, mask) = (scalar_name(ty), wrapping(ty), ty.bits() - 1);
        match op {
            BinaryOp::Rem if ty.is_float() => {
                format!("{}({a}, {b})", self.dialect.math("fmod", ty))
            }
            _ if ty.is_float() => format!("{a} {symbol} {b}"),
            BinaryOp::Div if ty.is_signed() => {
                format!("({name})({b} == -1 ? ({name})(0 - ({wide}){a}) : {a} / {b})")
            }
            BinaryOp::Rem if ty.is_signed() => format!("({name})({b} == -1 ? 0 : {a} % {b})"),
            BinaryOp::Shl => format!("({name})(({wide}){a} << ((u32){b} & {mask}))"),
            BinaryOp::Shr => format!("({name})({a} >> ((u32){b} & {mask}))"),
            _ if name == wide => format!("{a} {symbol} {b}"),
            _ => format!("({name})(({wide}){a} {symbol} ({wide}){b})"),
        }
    }

    pub(super) fn compare(&self, comparison: Comparison, a: Operand, b: Operand) -> String {
        let symbol = match comparison {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        };
        format!("{} {symbol} {}", self.operand(a), self.operand(b))
    }

    pub(super) fn negate(&self, ty: Scalar, value: &str) -> String {
        if ty.is_float() {
            format!("-{value}")
        } else {
            format!("({})(0 - ({}){value})", scalar_name(ty), wrapping(ty))
        }
    }

    pub(super) fn not(&self, ty: Scalar, value: &str) -> String {
        if ty == Scalar::Bool {
            format!("!{value}")
        } else {
            format!("({})~{value}", scalar_name(ty))
        }
    }

    pub(super) fn convert(&self, operand: Operand, to: Scalar) -> String {
        let (from, value, name) = (self.scalar_of(operand), self.operand(operand), scalar_name(to));
        if !from.is_float() || to.is_float() {
            return format!("({name}){value}");
        }
        // Both limits are zero or a power of two, so a float holds them exactly.
        let (least, most) = to.range();
        let real = |limit: i128| {
            literal(self.dialect, from, Scalar::F64.convert((limit as f64).to_bits(), from))
        };
        let whole = |limit: i128| literal(self.dialect, to, to.truncate(limit as u64));
        format!(
            "{value} != {value} ? {} : {value} <= {} ? {} : {value} >= {} ? {} : ({name}){value}",
            whole(0),
            real(least),
            whole(least),
            real(most + 1),
            whole(most),
        )
    }

    pub(super) fn reinterpret(&self, from: Scalar, to: Scalar, value: &str) -> String {
        match (from.is_float(), to.is_float()) {
            (true, false) => self.dialect.float_to_bits(from, value),
            (false, true) => self.dialect.float_from_bits(to, value),
            _ => format!("({}){value}", scalar_name(to)),
        }
    }

    pub(super) fn math(&self, function: Math, ty: Scalar, arguments: &[String]) -> String {
        let library =
            |name: &str| format!("{}({})", self.dialect.math(name, ty), arguments.join(", "));
        let (a, b) = (&arguments[0], &arguments[arguments.len() - 1]);
        let (is_wide, bits) =
            (ty.size() == 8, format!("({})({}){a}", wrapping(ty), scalar_name(ty.unsigned())));
        match function {
            // PoCL 3.1 rounds through an integer, and so makes zero of a NaN that it sees while compiling.
            Math::Library(name @ ("floor" | "ceil" | "trunc" | "round" | "rint"))
                if self.dialect == Dialect::OpenCl =>
            {
                let always_whole = if is_wide { "0x1p52" } else { "0x1p23f" };
                format!("fabs({a}) < {always_whole} ? {} : {a}", library(name))
            }
            Math::Library(name) => library(name),
            Math::Abs if ty.is_float() => library("fabs"),
            Math::Min if ty.is_float() => library("fmin"),
            Math::Max if ty.is_float() => library("fmax"),
            Math::Abs if ty.is_signed() => format!("{a} < 0 ? {} : {a}", self.negate(ty, a)),
            Math::Abs => a.clone(),
            Math::Min => format!("{a} < {b} ? {a} : {b}"),
            Math::Max => format!("{a} > {b} ? {a} : {b}"),
            Math::CountOnes => format!("(u32){}({bits})", self.dialect.count_ones(is_wide)),
            Math::LeadingZeros => {
                format!(
                    "(u32){}({bits}) - {}",
                    self.dialect.leading_zeros(is_wide),
                    32u32.saturating_sub(ty.bits())
                )
            }
        }
    }

    pub(super) fn coordinate(&self, kind: Coordinate, axis: usize) -> String {
        match kind {
            Coordinate::Item => format!("c{axis}"),
            Coordinate::Extent => format!("e{axis}"),
            Coordinate::Local if self.kernel.frame.is_none() => "0".to_owned(),
            Coordinate::Local => format!("l{axis}"),
            Coordinate::Frame => format!("f{axis}"),
            Coordinate::Origin => format!("o{axis}"),
        }
    }
}

//! Places and computations, with Rust's meaning wherever C's is another or is undefined.

use super::Printer;
use super::atomic::AddressSpace;
use super::dialect::for_size;
use super::types::{float_from_bits, literal, scalar_name};
use crate::ir::{
    BinaryOp, Comparison, Computation, Math, Operand, Place, Pointer, Root, Scalar, Step, Type,
};

/// An unsigned type that C does not promote, and in which arithmetic therefore wraps.
fn wrapping(ty: Scalar) -> &'static str {
    if ty.size() == 8 { "u64" } else { "u32" }
}

impl Printer<'_> {
    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Constant(ty, bits) => literal(self.dialect, ty, bits),
            Operand::Variable(variable) => self.kernel.name_of(variable),
        }
    }

    fn scalar_of(&self, operand: Operand) -> Scalar {
        self.kernel.type_of(operand).scalar().expect("only numbers are computed on")
    }

    /// The value that a variable of type `ty` gets.
    pub(super) fn computation(&self, ty: &Type, computation: &Computation) -> String {
        let (scalar, text) =
            (ty.scalar().unwrap_or(Scalar::U8), |operand: &Operand| self.operand(*operand));
        let all = |operands: &[Operand]| operands.iter().map(text).collect::<Vec<_>>();
        match computation {
            Computation::Copy(value) => text(value),
            Computation::Load(place) => self.place(place),
            Computation::Binary(op, left, right) => {
                self.binary(*op, scalar, &text(left), &text(right))
            }
            Computation::Compare(comparison, left, right) => {
                self.compare(*comparison, *left, *right)
            }
            Computation::Negate(value) => self.negate(scalar, &text(value)),
            Computation::Not(value) => self.not(scalar, &text(value)),
            Computation::Convert(value) => self.convert(*value, scalar),
            Computation::Reinterpret(value) => {
                self.reinterpret(self.scalar_of(*value), scalar, &text(value))
            }
            Computation::Math(function, values) => {
                self.math(*function, self.scalar_of(values[0]), &all(values))
            }
            Computation::Atomic(op, place, values) => {
                let memory = if matches!(place.root, Root::Shared(..)) {
                    AddressSpace::Shared
                } else {
                    AddressSpace::Global
                };
                let pointer =
                    format!("({})&{}", self.pointer_to(scalar, memory), self.place(place));
                let arguments = [vec![pointer], all(values)].concat().join(", ");
                format!("{}({arguments})", self.atomic(*op, scalar, memory))
            }
            Computation::Select(condition, then, otherwise) => {
                format!("{} ? {} : {}", text(condition), text(then), text(otherwise))
            }
            Computation::Position(position, axis) => {
                format!("({}){}", scalar_name(scalar), (self.dialect.position)(*position, *axis))
            }
            Computation::Number(number) => format!(
                "({}){}.e[{}]",
                scalar_name(scalar),
                self.plan.layout.numbers_argument,
                number.0
            ),
            Computation::ShuffleUp(value, distance) => {
                let shuffle = self.shuffle("shuffle_up", self.dialect.shuffle_up, ty);
                format!("{shuffle}({}, {})", text(value), text(distance))
            }
            Computation::Ballot(value) => {
                let call = self.dialect.ballot.expect("only a profile with shuffles leads to one");
                format!("(u64){call}{})", text(value))
            }
            Computation::Shuffle(value, lane) => {
                let shuffle = self.shuffle("shuffle", self.dialect.shuffle, ty);
                format!("{shuffle}({}, {})", text(value), text(lane))
            }
            Computation::IsAligned(pointer, bytes) => {
                format!("(u64)&{} % {bytes} == 0", self.pointee(pointer))
            }
            Computation::LoadPack(pointer) => {
                format!("{}(&{})", self.load_pack(ty), self.pointee(pointer))
            }
            Computation::Zero => unreachable!("this takes a statement of its own"),
            Computation::Coordinate(..)
            | Computation::Slot
            | Computation::Extent { .. }
            | Computation::Neighbour { .. }
            | Computation::Vote(_) => unreachable!("the passes replace {computation:?}"),
        }
    }

    pub(super) fn pointee(&self, &Pointer { base, offset, shift }: &Pointer) -> String {
        match shift {
            Operand::Constant(_, 0) => format!("{base}[{}]", self.operand(offset)),
            _ => format!("({base} + {})[{}]", self.operand(offset), self.operand(shift)),
        }
    }

    pub(super) fn place(&self, place: &Place) -> String {
        let mut text = match &place.root {
            Root::Variable(variable) => self.kernel.name_of(*variable),
            Root::Constant(constant) => constant.to_string(),
            Root::Shared(storage, slot) => format!("{storage}[{}]", self.operand(*slot)),
            Root::Passed(argument) => argument.to_string(),
            Root::Memory(pointer) => self.pointee(pointer),
            Root::Argument(_)
            | Root::Own(_)
            | Root::Element(..)
            | Root::Counter(_)
            | Root::Global(_)
            | Root::PerItem(_) => unreachable!("the passes replace {:?}", place.root),
        };
        for step in &place.path {
            text += &match step {
                Step::Field(position) => format!(".f{position}"),
                Step::Chunk(_) => unreachable!("the passes replace a chunk"),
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
                (self.dialect.math)("fmod", ty, &[a.to_owned(), b.to_owned()])
            }
            BinaryOp::BitAnd | BinaryOp::BitOr if ty == Scalar::Bool => {
                format!("{a} {symbol}{symbol} {b}")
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

    fn compare(&self, comparison: Comparison, a: Operand, b: Operand) -> String {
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

    fn negate(&self, ty: Scalar, value: &str) -> String {
        if ty.is_float() {
            format!("-{value}")
        } else {
            format!("({})(0 - ({}){value})", scalar_name(ty), wrapping(ty))
        }
    }

    fn not(&self, ty: Scalar, value: &str) -> String {
        if ty == Scalar::Bool {
            format!("!{value}")
        } else {
            format!("({})~{value}", scalar_name(ty))
        }
    }

    fn convert(&self, operand: Operand, to: Scalar) -> String {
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
            (true, false) => format!(
                "({}){}({value})",
                scalar_name(to),
                for_size(self.dialect.float_to_bits, from)
            ),
            (false, true) => float_from_bits(self.dialect, to, value),
            _ => format!("({}){value}", scalar_name(to)),
        }
    }

    pub(super) fn math(&self, function: Math, ty: Scalar, arguments: &[String]) -> String {
        let library = |name: &str| (self.dialect.math)(name, ty, arguments);
        let (a, b) = (&arguments[0], &arguments[arguments.len() - 1]);
        let bits = format!("({})({}){a}", wrapping(ty), scalar_name(ty.unsigned()));
        match function {
            Math::Fold => format!("{}({})", self.fold(ty), arguments.join(", ")),
            Math::Opaque => format!("{}({a})", self.opaque(ty)),
            Math::Library(name) => library(name),
            Math::Abs if ty.is_float() => library("fabs"),
            Math::Min if ty.is_float() => library("fmin"),
            Math::Max if ty.is_float() => library("fmax"),
            Math::Abs if ty.is_signed() => format!("{a} < 0 ? {} : {a}", self.negate(ty, a)),
            Math::Abs => a.clone(),
            Math::Min => format!("{a} < {b} ? {a} : {b}"),
            Math::Max => format!("{a} > {b} ? {a} : {b}"),
            Math::CountOnes => format!("(u32){}({bits})", for_size(self.dialect.count_ones, ty)),
            Math::LeadingZeros => {
                format!(
                    "(u32){}({bits}) - {}",
                    for_size(self.dialect.leading_zeros, ty),
                    32u32.saturating_sub(ty.bits())
                )
            }
        }
    }
}

//! Random statements, one on each line, so that a failure's line names it.

use crate::scope::{Generator, INTEGERS, SCALARS, Scalar};

/// The fields of the test's struct `Mixed`, each with its length if it is an array.
const FIELDS: [(&str, usize, Scalar); 5] = [
    ("byte", 0, "u8"),
    ("real", 0, "f64"),
    ("shorts[#]", 3, "i16"),
    ("pair.0", 0, "bool"),
    ("pair.1", 0, "f32"),
];

/// Folds `value` into the variable `trace`.
pub fn traced(value: &str, ty: Scalar) -> String {
    match ty {
        "f32" | "f64" => format!("trace = mix(trace, real_bits({value} as f64));\n"),
        _ => format!("trace = mix(trace, {value} as u64);\n"),
    }
}

impl Generator {
    /// `nesting` is how many more blocks may open inside them.
    pub fn statements(&mut self, count: usize, nesting: usize) -> String {
        (0..count).map(|_| self.statement(nesting)).collect()
    }

    fn block(&mut self, nesting: usize) -> String {
        let count = 1 + self.below(3);
        self.scoped(|generator| generator.statements(count, nesting))
    }

    fn statement(&mut self, nesting: usize) -> String {
        match self.below(if nesting > 0 { 14 } else { 10 }) {
            0..3 => self.variable(),
            3 => self.aggregate(),
            4..8 => self.assignment(),
            8..10 => self.jump(),
            10 => {
                let test = self.expression("bool", 2);
                let [then, otherwise] = [nesting - 1; 2].map(|nesting| self.block(nesting));
                format!("if {test} {{\n{then}}} else {{\n{otherwise}}}\n")
            }
            _ => self.scoped(|generator| generator.repetition(nesting - 1)),
        }
    }

    fn variable(&mut self) -> String {
        let (ty, name, is_mutable) = (self.pick(&SCALARS), self.name("v"), self.random.bool());
        let value = self.expression(ty, 3);
        self.declare(&name, ty, is_mutable);
        format!(
            "let {}{name} = {value};\n{}",
            if is_mutable { "mut " } else { "" },
            traced(&name, ty)
        )
    }

    fn aggregate(&mut self) -> String {
        let (ty, name, length) = (self.pick(&SCALARS), self.name("a"), 1 + self.below(4));
        let value = match self.below(4) {
            0 => {
                let [byte, real, short, truth, single] =
                    FIELDS.map(|(_, _, ty)| self.expression(ty, 1));
                for (field, length, ty) in FIELDS {
                    self.declare_array(format!("{name}.{field}"), length, ty, true);
                }
                let pair = format!("pair: ({truth}, {single})");
                return format!(
                    "let mut {name} = Mixed {{ {pair}, shorts: [{short}; 3], real: {real}, byte: {byte} }};\n"
                );
            }
            1 => self.sealed(|generator| {
                generator.declare("position", "usize", false);
                let element = generator.expression(ty, 2);
                format!("std::array::from_fn(|position: usize| {element})")
            }),
            _ => format!(
                "[{}]",
                Vec::from_iter((0..length).map(|_| self.expression(ty, 1))).join(", ")
            ),
        };
        self.declare_array(format!("{name}[#]"), length, ty, true);
        format!("let mut {name}: [{ty}; {length}] = {value};\n")
    }

    fn assignment(&mut self) -> String {
        let Some(place) = self.find(|place| place.is_mutable) else { return self.variable() };
        let operators: &[_] = match place.ty {
            "bool" => &["", "^", "|", "&"],
            "f32" | "f64" => &["", "+", "-", "*", "/"],
            _ => &["", "", "+", "-", "*", "/", "%", "^", "|", "<<", ">>"],
        };
        let (operator, target) = (self.pick(operators), self.place(&place, 1));
        let value = match operator {
            "/" | "%" if INTEGERS.contains(&place.ty) => self.divisor(place.ty, 2),
            _ => self.expression(place.ty, 3),
        };
        format!("{target} {operator}= {value};\n{}", traced(&target, place.ty))
    }

    fn jump(&mut self) -> String {
        let mut jumps = Vec::new();
        for label in &self.loops {
            jumps.extend([format!("break {label}"), format!("continue {label}")]);
        }
        // A return that every item took would hide the rest of its function.
        if let Some(exit) = self.exit.clone().filter(|_| jumps.is_empty()) {
            return format!("if trace % 8 == 0 {{ {exit}; }}\n");
        }
        if jumps.is_empty() {
            return self.variable();
        }
        format!("if {} {{ {}; }}\n", self.expression("bool", 2), self.pick(&jumps))
    }

    fn repetition(&mut self, nesting: usize) -> String {
        let (label, name, ty) = (self.name("'l"), self.name("k"), self.pick(INTEGERS));
        let (start, passes) = (self.expression(ty, 1), self.below(7));
        let array = self.find(|place| place.is_mutable && place.text.ends_with("[#]"));
        let head = match (self.below(4), array) {
            (0, _) => {
                let test = self.expression("bool", 2);
                self.declare(&name, "u8", false);
                format!(
                    "let mut {name} = {passes}u8;\n{label}: while {name} > 0 && {test} {{\n{name} -= 1;"
                )
            }
            (1, Some(array)) => {
                self.declare(format!("{name}.0"), "usize", false);
                self.declare(format!("{name}.1"), array.ty, false);
                let array = array.text.trim_end_matches("[#]");
                format!("{label}: for {name} in {array}.into_iter().enumerate().rev() {{")
            }
            _ => {
                let limits = self.pick(&["..", "..="]);
                let adaptors = self.pick(&["", "", ".rev()", ".step_by(2)", ".rev().step_by(3)"]);
                self.declare(&name, ty, false);
                let range = format!("({name}{limits}{name}.saturating_add({passes})){adaptors}");
                format!(
                    "let {name} = {start};\n{label}: for {name} in {range} {{\n{}",
                    traced(&name, ty).trim_end()
                )
            }
        };
        self.loops.push(label);
        let body = self.block(nesting);
        self.loops.pop();
        format!("{head}\n{body}}}\n")
    }
}

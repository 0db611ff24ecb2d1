//! Random statements. Each has a line of its own, so that a failure's line names it, and folds what it
//! computes into the variable `trace`.

use crate::scope::{Construct, Generator, NamedPlace};
use crate::types::{INTEGERS, STRUCTS, TypeName, digest};

pub fn traced(value: &str, ty: TypeName) -> String {
    format!("trace = mix(trace, {});\n", digest(value, ty))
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

    /// Chooses the variable that the next statement's operands compete for.
    pub fn watch_a_variable(&mut self) {
        let fits = |at: &NamedPlace| at.is_mutable && !at.is_indexed() && INTEGERS.contains(&at.ty);
        let is_wanted = self.writes(Construct::Effects) && !self.one_in(3);
        self.watched = self.find(fits).filter(|_| is_wanted);
    }

    fn statement(&mut self, nesting: usize) -> String {
        self.watch_a_variable();
        match self.below(if nesting > 0 { 17 } else { 12 }) {
            0..3 => self.variable(),
            3 => {
                let (name, ty) = (self.name(), self.any_type());
                self.array(&name, ty)
            }
            4..9 => self.assignment(),
            9 if self.may_fail => {
                let test = self.expression("bool", 1);
                format!(
                    "assert!({test} || trace % 8 > 0, \"the trace is {{}}, or {{:e}} and {{trace:#x}}\", trace % 1000, trace as f32);\n"
                )
            }
            9 => self.double_assignment(),
            10 | 11 => self.jump(),
            12 => {
                let test = self.expression("bool", 2);
                let [then, otherwise] = [nesting - 1; 2].map(|nesting| self.block(nesting));
                format!("if {test} {{\n{then}}} else {{\n{otherwise}}}\n")
            }
            13 => self.borrowing(nesting - 1),
            _ => self.scoped(|generator| generator.repetition(nesting - 1)),
        }
    }

    fn variable(&mut self) -> String {
        let (ty, name, is_mutable) = (self.any_type(), self.name(), !self.one_in(3));
        let value = self.expression(ty, 3);
        let (declared, used) = (self.declare(&name, ty, is_mutable), self.spell(&name));
        let keyword = if is_mutable { "let mut" } else { "let" };
        format!("{keyword} {declared} = {value};\n{}", traced(&used, ty))
    }

    /// Declares an array of `ty` as `name`.
    pub fn array(&mut self, name: &str, ty: TypeName) -> String {
        let length = 2 + self.below(3);
        let value = match self.one_in(3) {
            true => self.sealed(|generator| {
                let position = generator.name();
                let position = generator.declare(&position, "usize", false);
                format!("std::array::from_fn(|{position}: usize| {})", generator.expression(ty, 2))
            }),
            false => {
                let elements = Vec::from_iter((0..length).map(|_| self.expression(ty, 1)));
                format!("[{}]", elements.join(", "))
            }
        };
        self.hide(name);
        self.declare_part(name, "%[#]", &[length], ty, true);
        format!("let mut {}: [{ty}; {length}] = {value};\n", self.spell(name))
    }

    /// A place to assign to. Elements of arrays come often, since their indices are operands too.
    fn target(&mut self) -> Option<NamedPlace> {
        let wants_element = self.random.bool();
        self.find(|place| wants_element && place.is_mutable && place.pattern == "%[#]")
            .or_else(|| self.find(|place| place.is_mutable))
    }

    /// Traces all that an assignment to `place` may have changed, so that one to the wrong element shows.
    fn trace_all_of(&mut self, place: &NamedPlace) -> String {
        let pattern = place.pattern.replace('%', &self.spell(&place.variable));
        // A raw name holds a `#` too.
        let each_index = |texts: Vec<String>, &length| {
            let fill =
                |text: String| (0..length).map(move |k| text.replacen("[#", &format!("[{k}"), 1));
            texts.into_iter().flat_map(fill).collect()
        };
        let elements = place.lengths.iter().fold(vec![pattern], each_index);
        elements.iter().map(|element| traced(element, place.ty)).collect()
    }

    /// For two numbers Rust evaluates `place += value` from the right, and for a struct from the left.
    fn assignment(&mut self) -> String {
        let Some(place) = self.target() else { return self.variable() };
        let target = self.place(&place, 1);
        let operators: &[_] = match place.ty {
            _ if STRUCTS.contains(&place.ty) => &[""],
            "bool" => &["", "^", "|", "&"],
            "f32" | "f64" => &["", "+", "-", "*", "/"],
            _ => &["", "", "+", "-", "*", "/", "%", "^", "|", "<<", ">>"],
        };
        let change = match self.pick(operators) {
            _ if let Some(update) = self.update(&place) => update,
            operator @ ("/" | "%") if INTEGERS.contains(&place.ty) => {
                format!("{operator}= {}", self.divisor(place.ty, 2))
            }
            operator => format!("{operator}= {}", self.expression(place.ty, 3)),
        };
        format!("{target} {change};\n{}", self.trace_all_of(&place))
    }

    fn double_assignment(&mut self) -> String {
        let Some((first, second)) = self.target().zip(self.target()) else {
            return self.variable();
        };
        let places = [&first, &second];
        let targets = places.map(|place| self.place(place, 0)).join(", ");
        let values = places.map(|place| self.expression(place.ty, 1)).join(", ");
        format!("({targets}) = ({values});\n{}", places.map(|at| self.trace_all_of(at)).concat())
    }

    /// A block that works on a place through a reference.
    fn borrowing(&mut self, nesting: usize) -> String {
        let Some(place) = self.target() else { return self.variable() };
        let (name, target) = (self.name(), self.place_to_borrow(&place, 1));
        let block = self.scoped(|generator| {
            generator.hide(&place.variable);
            // The way out of a function may name the variable that is borrowed.
            generator.exit = None;
            let name = generator.declare_reference(&name, place.ty, true);
            format!("{{\nlet {name} = &mut {target};\n{}}}\n", generator.block(nesting))
        });
        block + &self.trace_all_of(&place)
    }

    fn jump(&mut self) -> String {
        if !self.loops.is_empty() {
            let (keyword, label) =
                (self.pick(&["break", "continue"]), self.pick(&self.loops.clone()));
            return format!("if {} {{ {keyword} {label}; }}\n", self.expression("bool", 2));
        }
        // A return that every item took would hide the rest of its function.
        match &self.exit {
            Some(exit) => format!("if trace % 8 == 0 {{ {exit}; }}\n"),
            None => self.variable(),
        }
    }

    fn repetition(&mut self, nesting: usize) -> String {
        let (label, name, passes) = (self.label(), self.name(), self.below(7));
        let array = self.find(|place| place.is_mutable && place.pattern == "%[#]");
        let head = match (self.below(4), array) {
            (0, _) => {
                let [left, again] = [(); 2].map(|()| self.declare(&name, "u8", false));
                let test = self.expression("bool", 2);
                format!(
                    "let mut {left} = {passes}u8;\n{label}: while {again} > 0 && {test} {{\n{left} -= 1;\n"
                )
            }
            (1, Some(array)) => {
                let [elements, pair] = [&array.variable, &name].map(|name| self.spell(name));
                self.hide(&name);
                self.declare_part(&name, "%.0", &[], "usize", false);
                self.declare_part(&name, "%.1", &[], array.ty, false);
                format!("{label}: for {pair} in {elements}.into_iter().enumerate().rev() {{\n")
            }
            _ => {
                let ty = self.pick(INTEGERS);
                let (start, limits) = (self.expression(ty, 1), self.pick(&["..", "..="]));
                let adaptors = self.pick(&["", "", ".rev()", ".step_by(2)", ".rev().step_by(3)"]);
                let [first, each] = [(); 2].map(|()| self.declare(&name, ty, false));
                let range = format!("({first}{limits}{each}.saturating_add({passes})){adaptors}");
                let trace = traced(&first, ty);
                format!("let {first} = {start};\n{label}: for {each} in {range} {{\n{trace}")
            }
        };
        self.loops.push(label);
        let body = self.block(nesting);
        // Random statements seldom nest two loops and also leave the outer one.
        let inner = match self.random.bool() {
            true => self.inner_loop(),
            false => String::new(),
        };
        format!("{{\n{head}{inner}{{\n{body}}}\n}}\n}}\n")
    }

    fn inner_loop(&mut self) -> String {
        let (own, outer) = (self.label(), self.pick(&self.loops.clone()));
        let keyword = self.pick(&["break", "continue"]);
        format!(
            "{own}: for _ in 0..2u32 {{\ntrace = mix(trace, 1);\nif trace % 5 == 0 {{ {keyword} {outer}; }}\n}}\n"
        )
    }
}

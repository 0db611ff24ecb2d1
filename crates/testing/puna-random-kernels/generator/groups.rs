//! Kernels and phases that the CPU runs in groups.
//!
//! Their loops stand outside expressions, and their reads follow the item's position, since anything else stays inside
//! its item. They may fail at several numbered *risks*. The argument `program` opens one of those, for one item.

use crate::kernel::GeneratedKernel;
use crate::parameter::ParameterList;
use crate::scope::Generator;
use crate::types::{INTEGERS, SCALARS, TypeName, digest, is_float};

/// The library's `RISKS`.
const RISKS: usize = 4;
/// Frames whose rows are whole groups, and whole groups with a tail.
const FRAMES: [&[&[usize]]; 2] = [&[&[32], &[41], &[100]], &[&[2, 16], &[3, 35]]];
/// Statements in a kernel and in a helper. Much longer code would not be grouped.
const LENGTHS: [usize; 2] = [18, 7];

fn traced(value: &str, ty: TypeName) -> String {
    format!("trace = trace.rotate_left(9) * 5 + {};\n", digest(value, ty))
}

/// Writes the body of one kernel, phase or helper.
struct GroupWriter<'a> {
    generator: &'a mut Generator,
    /// A helper has none.
    parameters: Option<&'a ParameterList>,
    rank: usize,
    is_phase: bool,
    /// Each takes a trace, a `u8` that must be odd, a risk, and the length of some of its loops.
    helpers: &'a [String],
    /// Variables of type `usize`: those that all items share, which are below 8, and those that step from item to item,
    /// which are at most `last`.
    uniforms: Vec<String>,
    positions: Vec<String>,
    statements_left: usize,
}

impl Generator {
    pub fn groups(&mut self, rank: usize, is_phase: bool) -> GeneratedKernel {
        let frame = is_phase.then(|| self.pick(FRAMES[rank - 1]).to_vec());
        let mut parameters = ParameterList::new(rank, frame, "u64");
        (self.is_grouped, parameters.is_grouped) = (true, !is_phase);
        parameters.add_input("wholes", "[u64; 3]");
        parameters.add_input("reals", "[f64; 3]");
        self.add_field(&mut parameters);
        // A window gives the launch a rim, whose items fill no group.
        if rank > 1 && !is_phase || self.one_in(4) {
            self.add_window(&mut parameters);
        } else {
            self.add_reductions(&mut parameters);
        }
        parameters.add_list();
        if rank == 1 {
            self.add_columns(&mut parameters);
        }

        // The quick run has an item kernel and a phase with the option, and one of each whose helpers have it.
        parameters.fuses = (rank == 1) == is_phase;
        let (mut source, mut helpers) = (String::new(), Vec::new());
        for _ in 0..1 + usize::from(rank == 1 && !is_phase) {
            let (name, fuses) = (self.unique("looping"), !parameters.fuses);
            source += &self.scoped(|generator| generator.looping_helper(&name, fuses, &helpers));
            helpers.push(name);
        }
        self.fuses = parameters.fuses;
        let write =
            |generator: &mut Self| generator.grouped_kernel(&parameters, rank, is_phase, &helpers);
        source += &if self.random.bool() { self.template(write) } else { self.scoped(write) };
        GeneratedKernel { source, parameters }
    }

    fn looping_helper(&mut self, name: &str, fuses: bool, helpers: &[String]) -> String {
        (self.fuses, self.exit) = (fuses, Some("return trace".to_owned()));
        let variables = self.unpack_some();
        let body = GroupWriter::new(self, None, 0, helpers).body();
        // The last assertion fails for an item that was not called, whose arguments are zeros.
        format!(
            "#[puna::func{}]\nfn {name}(mut trace: u64, odd: u8, risk: usize, size: usize) -> u64 {{\n\
             let (whole, real) = ([trace, trace >> 7, odd as u64], [trace as i16 as f64 / 7.0, odd as f64 / 3.0, 0.1]);\n\
             {variables}{body}assert!(odd % 2 == 1, \"this item was not called\");\ntrace\n}}\n",
            if fuses { "(fuse)" } else { "" },
        )
    }

    fn grouped_kernel(
        &mut self,
        parameters: &ParameterList,
        rank: usize,
        is_phase: bool,
        helpers: &[String],
    ) -> String {
        self.exit = Some("return".to_owned());
        let (position, variables) = (["[x]", "[y, x]"][rank - 1], self.unpack_some());
        let body =
            GroupWriter { is_phase, ..GroupWriter::new(self, Some(parameters), rank, helpers) }
                .body();
        let body = format!(
            "let (whole, real, mut trace) = (wholes[i], reals[i], i.linear() as u64);\n\
             let {position} = i.coordinates();\nlet (size, last) = (program as usize % 3 + 2, field.extents()[0] - 8);\n\
             let risk = if i.linear() == program as usize / {RISKS} {{ program as usize % {RISKS} }} else {{ 0 }};\n\
             {variables}{body}{}out[i] ^= trace;\n",
            self.contributions(parameters, "trace"),
        );
        match is_phase {
            true => format!(
                "{} {{\nlet mut tile = frame.shared::<u64>();\nframe.for_each(|i| tile[i] = wholes[i][0]);\n\
                 frame.for_each(|i| {{\n{body}}});\n}}\n",
                parameters.signature()
            ),
            false => format!("{} {{\n{body}}}\n", parameters.signature()),
        }
    }

    /// Declares a few variables from the arrays `whole` and `real`.
    fn unpack_some(&mut self) -> String {
        let types = [self.pick(INTEGERS), self.pick(INTEGERS), "f32", "f64"];
        let declare = |ty| {
            let (name, position) = (self.unique("n"), self.below(3));
            // Most of the samples are edges, at which nothing is rounded.
            let value = match is_float(ty) {
                true => {
                    format!("((real[{position}] % 9.0).max(-9.0) + (trace % 999) as f64 / 7.0)")
                }
                false => format!("whole[{position}]"),
            };
            format!("let mut {} = {value} as {ty};\n", self.declare(&name, ty, true))
        };
        types.map(declare).concat()
    }
}

impl<'a> GroupWriter<'a> {
    fn new(
        generator: &'a mut Generator,
        parameters: Option<&'a ParameterList>,
        rank: usize,
        helpers: &'a [String],
    ) -> Self {
        Self {
            generator,
            parameters,
            rank,
            is_phase: false,
            helpers,
            uniforms: vec!["size".to_owned()],
            positions: Vec::from_iter(parameters.map(|_| "x".to_owned())),
            statements_left: LENGTHS[usize::from(parameters.is_none())],
        }
    }

    fn body(mut self) -> String {
        let mut text = String::new();
        if self.parameters.is_some() {
            // Until an item has had an effect, a group that meets an edge gives up.
            let (read, edge) = (self.read(), self.edge());
            let (then, otherwise) = (self.read(), self.read());
            text += &format!(
                "{read}if x < size {{\nout[i] += trace;\nreturn;\n}}\nif {edge} {{\n{then}}} else {{\n{otherwise}}}\n"
            );
        }
        if self.rank == 2 {
            // It reads across the rows, so the CPU walks the launch in tiles.
            text += "trace += field[[x, y]] as u64;\n";
        }
        // Every function has a loop that items leave at different times, with a risk and a call in it.
        text += &self.scoped(|writer| {
            let (head, risk) = (writer.uneven_head(), writer.risk());
            let call = if writer.helpers.is_empty() { String::new() } else { writer.call() };
            head + &risk + &call + &writer.block(1) + "}\n"
        });
        text += &(self.fold() + &self.own_array());
        while self.statements_left > 0 {
            text += &self.statement(if self.parameters.is_some() { 3 } else { 2 });
        }
        text
    }

    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let generator = &self.generator;
        let outer = (
            generator.places.clone(),
            generator.loops.clone(),
            self.uniforms.len(),
            self.positions.len(),
        );
        let text = write(self);
        (self.generator.places, self.generator.loops) = (outer.0, outer.1);
        self.uniforms.truncate(outer.2);
        self.positions.truncate(outer.3);
        text
    }

    fn block(&mut self, nesting: usize) -> String {
        let count = (2 + self.generator.below(3)).min(self.statements_left.max(1));
        self.scoped(|writer| (0..count).map(|_| writer.statement(nesting)).collect())
    }

    /// `nesting` is how many more blocks may open inside it.
    fn statement(&mut self, nesting: usize) -> String {
        self.statements_left = self.statements_left.saturating_sub(1);
        self.generator.watch_a_variable();
        let is_kernel = self.parameters.is_some();
        match self.generator.below(if nesting > 0 { 22 } else { 16 }) {
            0 | 1 => self.variable(),
            2..5 => self.assignment(),
            5 | 6 => format!("if {} {{ {}; }}\n", self.test(), self.jump()),
            // Loops around helpers' loops would take long to run.
            7 | 8 if !self.helpers.is_empty() && self.generator.loops.len() <= 1 => self.call(),
            9 => self.risk(),
            10 => self.shared_variable(),
            11..14 if is_kernel => self.read(),
            14 | 15 if is_kernel => self.effect(),
            7..16 => self.assignment(),
            16 | 17 => self.scoped(|writer| writer.uniform_loop(nesting - 1)),
            18 | 19 => {
                self.scoped(|writer| writer.uneven_head() + &writer.block(nesting - 1) + "}\n")
            }
            _ => self.branch(nesting - 1),
        }
    }

    fn uniform(&mut self) -> String {
        self.generator.pick(&self.uniforms)
    }

    /// A condition that all items share, or one that splits them.
    fn test(&mut self) -> String {
        match self.generator.below(5) {
            0 => format!("{} % 2 == 0", self.uniform()),
            1 => self.generator.expression("bool", 1),
            2 if !self.positions.is_empty() => self.edge(),
            _ => format!("(trace >> {}) % 3 == 0", self.generator.below(9)),
        }
    }

    fn jump(&mut self) -> String {
        let generator = &mut *self.generator;
        if generator.loops.is_empty() || generator.one_in(6) {
            // A return that a third of the items took would hide too much of the rest.
            return format!(
                "if trace % 4 == 0 {{ {}; }}",
                generator.exit.clone().unwrap_or_default()
            );
        }
        let label = if generator.random.bool() {
            String::new()
        } else {
            generator.pick(&generator.loops.clone())
        };
        format!("{} {label}", generator.pick(&["break", "continue"]))
    }

    /// An expression, from the middle of which some items may jump.
    fn value(&mut self, ty: TypeName) -> String {
        let value = self.generator.expression(ty, 2);
        match self.generator.one_in(5) {
            true => format!("({{ if {} {{ {}; }} {value} }})", self.test(), self.jump()),
            false => value,
        }
    }

    fn variable(&mut self) -> String {
        let (ty, name) = (self.generator.pick(SCALARS), self.generator.name());
        let (value, is_mutable) = (self.value(ty), self.generator.random.bool());
        let (name, keyword) = (
            self.generator.declare(&name, ty, is_mutable),
            ["let", "let mut"][is_mutable as usize],
        );
        format!("{keyword} {name} = {value};\n{}", traced(&name, ty))
    }

    fn assignment(&mut self) -> String {
        let Some(place) = self.generator.find(|place| place.is_mutable) else {
            return self.variable();
        };
        let (target, ty) = (self.generator.place(&place, 0), place.ty);
        let change = if is_float(ty) && self.generator.fuses {
            // In plain Rust the product is no number, which would change the order of side effects.
            let [first, second] = [0, 1]
                .map(|depth| self.generator.sealed(|generator| generator.expression(ty, depth)));
            format!("{}= {first} * Fused({second})", self.generator.pick(&["+", "-"]))
        } else {
            let operator = if ty == "bool" { "^" } else { self.generator.pick(&["", "+", "-"]) };
            format!("{operator}= {}", self.value(ty))
        };
        format!("{target} {change};\n{}", traced(&target, ty))
    }

    /// A variable that all items share, or a position. Either may shadow another.
    fn shared_variable(&mut self) -> String {
        let (is_shadow, uniform) = (self.generator.random.bool(), self.uniform());
        if self.positions.is_empty() || self.generator.random.bool() {
            let name = if is_shadow { uniform.clone() } else { self.generator.unique("u") };
            self.uniforms.push(name.clone());
            return format!("let {name} = ({uniform} * 3 + 1) % 5;\n{}", traced(&name, "usize"));
        }
        let (value, old) = (self.position(), self.generator.pick(&self.positions));
        let name = if is_shadow && old != "x" { old } else { self.generator.unique("p") };
        self.positions.push(name.clone());
        format!("let {name} = {value};\n{}", traced(&name, "usize"))
    }

    /// A position that is at most `last`.
    fn position(&mut self) -> String {
        let earlier = self.generator.pick(&self.positions);
        // Most of these change their step in some group.
        let forms = [
            "P",
            "P",
            "(last - P)",
            "(2 * x + U)",
            "((-(x as isize) * -2) as usize)",
            "(P + U).min(last - 70 % last)",
            "P.saturating_sub(U * 9)",
            "((P as isize - 5).clamp(0, U as isize * 20).min(last as isize) as usize)",
            "((P + U) % (U * 9 + 23) % (last + 1))",
            "((P + U) % (last - U))",
            "(P / (U * 9 + 23))",
            "((x as u32 + 3) as usize)",
            "((P as i32 - 21).max(0) as usize)",
            "(if E { P } else { last - P })",
        ];
        let (form, uniform) = (self.generator.pick(&forms), self.uniform());
        form.replace('P', &earlier).replace('U', &uniform).replace('E', &self.edge())
    }

    /// A condition on which most groups agree.
    fn edge(&mut self) -> String {
        let forms = [
            "P < U * 7",
            "P + U >= last / 2",
            "(P as i32 - 19) * 3 > U as i32",
            "(x - 20 < U * 9 || P == 70)",
            "!(x > U && P != 33)",
            "(x as u32 + (u32::MAX - 40)) > 99",
        ];
        let (form, position) = (self.generator.pick(&forms), self.generator.pick(&self.positions));
        form.replace('P', &position).replace('U', &self.uniform())
    }

    fn element(&mut self, position: &str) -> String {
        match (self.rank, self.generator.below(3)) {
            (1, _) => format!("field[{position}] as u64"),
            (_, 0) => format!("field[[{position}, y]] as u64"),
            (_, 1) => format!("field[[{}, {position}]] as u64", self.uniform()),
            _ => format!("field[[y, {position}]] as u64"),
        }
    }

    fn read(&mut self) -> String {
        let (position, uniform) = (self.position(), self.uniform());
        let has_window = self.parameters.is_some_and(ParameterList::has_window);
        let value = match self.generator.below(6) {
            // Some of its group's positions are out of bounds, but not those that are read.
            0 => format!(
                "if x >= {uniform} {{ {} }} else {{ 1 }}",
                self.element(&format!("x - {uniform}"))
            ),
            1 if self.is_phase && self.rank == 1 => format!("tile[{uniform}]"),
            1 if self.is_phase => format!("tile[[1, {uniform}]]"),
            1 => self.element(&uniform),
            2 | 3 if has_window => {
                let offsets = ["", "-1, "][self.rank - 1];
                format!("real_bits(window.get(i, [{offsets}{uniform} as isize % 3 - 1]) as f64)")
            }
            _ => self.element(&format!("{position} + {uniform}")),
        };
        traced(&format!("({value})"), "u64")
    }

    /// What a waiting item must not do.
    fn effect(&mut self) -> String {
        match self.parameters {
            // The list has room for only so many pushes.
            Some(parameters) if self.generator.loops.len() <= 1 && self.generator.one_in(3) => {
                self.generator.contributions(parameters, "trace")
            }
            _ => "out[i] = out[i] * 3 + trace;\n".to_owned(),
        }
    }

    fn call(&mut self) -> String {
        let mut call = |argument: Option<String>| {
            let argument = argument.unwrap_or_else(|| format!("trace + {}", self.value("u64")));
            let (helper, size) = (self.generator.pick(self.helpers), self.uniform());
            let size = if self.generator.one_in(3) { "trace as usize % 3" } else { &size };
            format!("{helper}({argument}, trace as u8 | 1, risk, {size})")
        };
        let (first, second) = (call(None), call(Some("trace >> 3".to_owned())));
        let nested = call(Some(first.clone()));
        let forms = [
            format!("^= {first}"),
            format!("= trace * 3 + {first} - {second}"),
            format!("+= {nested}.swap_bytes()"),
        ];
        format!("trace {};\n", self.generator.pick(&forms))
    }

    /// An iterator chain that the grouped form writes out as a loop.
    fn fold(&mut self) -> String {
        let forms = [
            "+= (0..U).map(|k| (trace >> k) % 7 + E).sum::<u64>()",
            "^= (1..=trace % 4).map(|k| { let odd = trace * k | 1; odd >> 3 }).product::<u64>()",
            "= trace * 3 + (0..U).filter(|&k| (trace >> k) + E & 1 == 0).count() as u64",
            "+= (0..U).rev().map(|k| trace >> k).fold(1u64, |total, k| total * 3 + k)",
            "-= (0..U).fold(0, |total, k| total ^ (0..k).map(|j| trace >> j).sum::<u64>())",
        ];
        let element =
            if self.parameters.is_some() { self.element("x + k") } else { "odd as u64".to_owned() };
        let (form, uniform) = (self.generator.pick(&forms), self.uniform());
        format!("trace {};\n", form.replace('E', &format!("({element})")).replace('U', &uniform))
    }

    /// An array that lives across the passes of a loop.
    fn own_array(&mut self) -> String {
        let (name, ty) =
            (self.generator.unique("own"), self.generator.pick(&["u16", "u32", "u64"]));
        format!(
            "let mut {name} = [trace as {ty}, 1, (trace >> 9) as {ty}];\n\
             for pass in 0..{} {{ for k in 0..3 {{ {name}[k] += {name}[(k + 1) % 3] * 3 + pass as {ty}; }} }}\n\
             trace += {name}[trace as usize % 3] as u64;\n",
            self.uniform()
        )
    }

    fn risk(&mut self) -> String {
        let (risk, far) = (1 + self.generator.below(RISKS - 1), self.generator.unique("far"));
        let is_open = format!("(program as usize % {RISKS} == {risk}) as usize");
        match self.generator.below(if self.parameters.is_some() { 5 } else { 2 }) {
            0 => format!("assert!(risk != {risk}, \"the trace is {{}}\", trace % 1000);\n"),
            1 => format!("trace += trace / (risk != {risk}) as u64 % 7;\n"),
            // Plain Rust stops a frame at its first failure, so it would not know those of the other items.
            2 if !self.is_phase => {
                format!(
                    "let {far} = {is_open};\ntrace += {};\n",
                    self.element(&format!("x - {far}"))
                )
            }
            _ => {
                let element = self.element(&format!("x + {far} * last * 2"));
                format!(
                    "let {far} = {is_open};\nif {far} == 0 || risk > 0 {{ trace += {element}; }}\n"
                )
            }
        }
    }

    fn branch(&mut self, nesting: usize) -> String {
        let test = self.test();
        // Only a branch with a loop is taken apart.
        let mut arm = |has_loop: bool| match has_loop {
            true => {
                self.scoped(|writer| writer.uniform_loop(nesting.saturating_sub(1)))
                    + &self.block(0)
            }
            false => self.block(nesting),
        };
        let (first, second) = (arm(true), arm(false));
        match self.generator.below(4) {
            0 => format!("if {test} {{\n{first}}}\n"),
            1 => format!("if {test} {{\n{second}}} else if {} {{\n{first}}}\n", self.test()),
            _ => format!("if {test} {{\n{first}}} else {{\n{second}}}\n"),
        }
    }

    fn uniform_loop(&mut self, nesting: usize) -> String {
        let (label, counter, end) =
            (self.generator.unique("'l"), self.generator.unique("k"), self.uniform());
        let range = self
            .generator
            .pick(&["0..#", "1..=#", "(0..#).rev()", "(0..=#).step_by(2)"])
            .replace('#', &end);
        self.uniforms.push(counter.clone());
        self.generator.loops.push(label.clone());
        format!("{label}: for {counter} in {range} {{\n{}}}\n", self.block(nesting))
    }

    /// Opens a loop whose length differs between items.
    fn uneven_head(&mut self) -> String {
        let (label, left) = (self.generator.unique("'l"), self.generator.unique("left"));
        let start = format!("let mut {left} = trace % 4;\n{label}:");
        let head = match self.generator.below(4) {
            0 => format!("{start} while {left} > 0 {{\n{left} -= 1;\n"),
            1 => format!("{start} loop {{\nif {left} == 0 {{ break; }}\n{left} -= 1;\n"),
            _ => {
                let (ty, name) = (self.generator.pick(INTEGERS), self.generator.name());
                let (first, limits) =
                    (self.generator.expression(ty, 1), self.generator.pick(&["..", "..="]));
                let counter = self.generator.declare(&name, ty, false);
                format!(
                    "let {left} = {first};\n{label}: for {counter} in {left}{limits}{left}.saturating_add((trace % 4) as {ty}) {{\n{}",
                    traced(&counter, ty)
                )
            }
        };
        self.generator.loops.push(label);
        head
    }
}

//! Whole kernels, each with the types and functions that it uses. Every kernel is named `random`.

use crate::expression::constant_declarations;
use crate::parameter::ParameterList;
use crate::scope::Generator;
use crate::statement::traced;
use crate::types::{INTEGERS, NUMBERS, STRUCT_DECLARATIONS, STRUCT_DIGESTS, STRUCTS};

/// The library's `Purpose`, which says what each is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Programs,
    Frames,
    Light,
    Groups,
    GroupedPhases,
    Lines,
    Ranges,
}

impl Purpose {
    pub const ALL: [Self; 7] = [
        Self::Programs,
        Self::Frames,
        Self::Light,
        Self::Groups,
        Self::GroupedPhases,
        Self::Lines,
        Self::Ranges,
    ];
}

pub struct GeneratedKernel {
    pub source: String,
    pub parameters: ParameterList,
}

impl Generator {
    pub fn kernel(mut self, purpose: Purpose, rank: usize) -> GeneratedKernel {
        let mut source = constant_declarations();
        if matches!(purpose, Purpose::Programs | Purpose::Frames) {
            source = source + STRUCT_DECLARATIONS + STRUCT_DIGESTS + &self.method_declarations();
            source += &self.template(Self::helper);
            source += &self.scoped(Self::helper);
        }
        let kernel = match purpose {
            Purpose::Programs => self.programs(rank),
            Purpose::Frames => self.frames(rank),
            Purpose::Light => self.light(rank),
            Purpose::Groups => self.groups(rank, false),
            Purpose::GroupedPhases => self.groups(rank, true),
            Purpose::Lines => self.lines(rank),
            Purpose::Ranges => self.ranges(rank),
        };
        GeneratedKernel { source: source + &kernel.source, ..kernel }
    }

    fn helper(&mut self) -> String {
        let (name, value, ty) = (self.unique("helper"), self.name(), self.pick(NUMBERS));
        let value = self.declare(&value, ty, false);
        self.declare_reference("borrowed", ty, true);
        self.exit = Some("return *borrowed".to_owned());
        let (start, body) = (traced(&value, ty), self.statements(3, 1));
        let result = self.expression(ty, 2);
        self.helpers.push((name.clone(), ty));
        format!(
            "#[puna::func]\nfn {name}({value}: {ty}, borrowed: &mut {ty}) -> {ty} {{\n\
             let mut trace = 0u64;\n{start}{body}(trace % 4) as {ty} + {result}\n}}\n"
        )
    }

    /// The parameters of a kernel that computes a trace from arrays of three integers and of three floats.
    pub fn tracing_parameters(&mut self, rank: usize, frame: Option<Vec<usize>>) -> ParameterList {
        let mut parameters = ParameterList::new(rank, frame, "u64");
        parameters.add_input("wholes", "[u64; 3]");
        parameters.add_input("reals", "[f64; 3]");
        self.add_table(&mut parameters);
        parameters
    }

    /// Declares a variable of every number type, from the arrays `whole` and `real`.
    pub fn unpack(&mut self) -> String {
        let declare = |&ty| {
            let name = if self.one_in(4) { self.name() } else { self.unique("n") };
            let (array, position) =
                (if INTEGERS.contains(&ty) { "whole" } else { "real" }, self.below(3));
            format!("let mut {} = {array}[{position}] as {ty};\n", self.declare(&name, ty, true))
        };
        NUMBERS.iter().map(declare).collect()
    }

    /// The variables that a program starts with: numbers, an array of them, and an array of structs.
    fn prologue(&mut self) -> String {
        let mut text = self.unpack();
        for (name, types) in [("numbers", NUMBERS), ("structs", STRUCTS)] {
            let ty = self.pick(types);
            text += &self.array(name, ty);
        }
        text
    }

    /// Three programs share a kernel, and so the time that a driver takes to compile one. The first may fail,
    /// and uses the parameters. The others are functions, of which one comes from a template.
    fn programs(&mut self, rank: usize) -> GeneratedKernel {
        let mut parameters = self.tracing_parameters(rank, None);
        // A window doubles the kernel's code, since items away from the edges get a copy of their own.
        if self.one_in(3) {
            self.add_window(&mut parameters);
        }
        if self.random.bool() {
            self.add_reductions(&mut parameters);
        }
        parameters.add_list();
        if self.random.bool() {
            self.add_atomic(&mut parameters);
        }
        parameters.add_rows();
        if self.random.bool() {
            self.add_columns(&mut parameters);
        }
        let functions = self.template(|generator| generator.program("templated"))
            + &self.scoped(|generator| generator.program("ordinary"));

        self.may_fail = true;
        self.declare_reads(&parameters);
        self.exit = Some("return".to_owned());
        let mut body = self.prologue() + &self.statements(8, 2);
        body.extend(self.every_read().iter().map(|(read, ty)| traced(read, ty)));
        body += &self.contributions(&parameters, "trace");
        (self.may_fail, self.places) = (false, Vec::new());
        let source = format!(
            "{functions}{} {{\nlet (whole, real, mut trace) = (wholes[i], reals[i], i.linear() as u64);\n\
             match program {{\n0 => {{\n{body}}}\n1 => trace = templated(whole, real),\n\
             _ => trace = ordinary(whole, real),\n}}\n{}out[i] = trace;\n}}\n",
            parameters.signature(),
            self.contributions(&parameters, "trace"),
        );
        GeneratedKernel { source, parameters }
    }

    fn program(&mut self, name: &str) -> String {
        self.exit = Some("return trace".to_owned());
        let body = self.prologue() + &self.statements(10, 2);
        format!(
            "#[puna::func]\nfn {name}(whole: [u64; 3], real: [f64; 3]) -> u64 {{\n\
             let mut trace = 0u64;\n{body}trace\n}}\n"
        )
    }

    /// A kernel that does so little for each item that its speed is that of memory.
    fn light(&mut self, rank: usize) -> GeneratedKernel {
        self.is_light = true;
        let (input, output) = (self.element(), self.element());
        let mut parameters = ParameterList::new(rank, None, output);
        parameters.add_input("input", input);
        if rank > 1 || self.random.bool() {
            self.add_window(&mut parameters);
        }
        match self.below(4) {
            0 => self.add_reductions(&mut parameters),
            1 => self.add_table(&mut parameters),
            2 => self.add_columns(&mut parameters),
            _ => {}
        }
        let source = self.template(|generator| {
            generator.declare_reads(&parameters);
            generator.declare_part("input", "%[i]", &[], input, false);
            let (name, is_overwritten) = (generator.name(), generator.random.bool());
            let mut body =
                format!("let mut {} = input[i];\n", generator.declare(&name, input, true));
            // An output that is only assigned need not be loaded.
            if !is_overwritten {
                generator.declare_part("out", "%[i]", &[], output, true);
            }
            generator.watch_a_variable();
            let mut value = format!("{} - input[i] as {output}", generator.expression(output, 2));
            for (read, _) in generator.every_read() {
                value = format!("{read} as {output} - ({value})");
            }
            body += &match is_overwritten {
                true => format!("out[i] = {value};\n"),
                false => format!("if (i.linear() + 1) % 7 > 0 {{ out[i] += {value}; }}\n"),
            };
            body += &generator.contributions(&parameters, "i.linear() as u64");
            format!("{} {{\n{body}}}\n", parameters.signature())
        });
        GeneratedKernel { source, parameters }
    }
}

//! Whole kernels. Each is named `random`, and takes the number of a program, the inputs and the traces.

use crate::scope::{Generator, INTEGERS, NUMBERS};
use crate::statement::traced;

/// The programs that share an item kernel, and so the time that a driver takes to compile one.
const PROGRAMS: usize = 3;
/// The loops and `if`s around a kernel's phases. PoCL's time to compile grows exponentially with them.
const MOST_BRANCHES: usize = 2;
const PARAMETERS: &str = "program: u32, inputs: In<Input>, mut out: Out<u64>";

/// The source, and how many programs it holds.
pub fn generate(seed: u64) -> (String, usize) {
    let mut generator = Generator::new(seed);
    let helpers: String = (0..2).map(|_| generator.scoped(Generator::helper)).collect();
    match seed % 2 {
        0 => (helpers + &generator.item_kernel(), PROGRAMS),
        _ => (helpers + &generator.frame_kernel(), 1),
    }
}

impl Generator {
    fn helper(&mut self) -> String {
        let (name, ty) = (self.name("helper"), self.pick(NUMBERS));
        self.declare("value", ty, false);
        self.declare("(*borrowed)", ty, true);
        self.exit = Some("return *borrowed".to_owned());
        let (start, body) = (traced("value", ty), self.statements(3, 1));
        self.exit = None;
        let result = self.expression(ty, 2);
        self.helpers.push((name.clone(), ty));
        format!(
            "#[puna::func]\nfn {name}(value: {ty}, borrowed: &mut {ty}) -> {ty} {{\n\
             let mut trace = 0u64;\n{start}{body}{result} + (trace % 4) as {ty}\n}}\n"
        )
    }

    /// Declares a variable of every number type, from `input`.
    fn unpack(&mut self) -> String {
        let declare = |&ty| {
            let (name, position) = (self.name("n"), self.below(3));
            let field = if INTEGERS.contains(&ty) { "wholes" } else { "reals" };
            self.declare(&name, ty, true);
            format!("let mut {name} = input.{field}[{position}] as {ty};\n")
        };
        NUMBERS.iter().map(declare).collect()
    }

    fn item_kernel(&mut self) -> String {
        let (mut text, mut arms) = (String::new(), String::new());
        self.exit = Some("return trace".to_owned());
        for program in 0..PROGRAMS {
            self.may_fail = program == 0;
            let body = self.scoped(|generator| generator.unpack() + &generator.statements(12, 2));
            text += &format!(
                "#[puna::func]\nfn program{program}(input: Input) -> u64 {{\nlet mut trace = 0u64;\n{body}trace\n}}\n"
            );
            arms += &format!("{program} => program{program}(inputs[i]), ");
        }
        format!(
            "{text}#[puna::kernel]\npub fn random(i: Item, {PARAMETERS}) {{\n\
             out[i] = match program {{ {arms}_ => 0 }};\n}}\n"
        )
    }

    /// Its frames have a trace of their own, one for each item, and two shared arrays.
    fn frame_kernel(&mut self) -> String {
        let size = self.pick(&[1, 7, 32, 33, 100, 600]);
        let steps = self.steps(8, 2, size);
        format!(
            "#[puna::kernel]\npub fn random(mut frame: Frame1<{size}>, {PARAMETERS}) {{\n\
             let (mut trace, mut own) = (frame.index() as u64, frame.map(|i| inputs[i].wholes[0]));\n\
             let (mut tile0, mut tile1) = (frame.shared::<u64>(), frame.shared::<u64>());\n\
             {steps}frame.for_each(|i| out[i] = mix(mix(own[i], trace), tile0[i] ^ tile1[i]));\n}}\n"
        )
    }

    fn steps(&mut self, count: usize, nesting: usize, size: usize) -> String {
        self.scoped(|generator| (0..count).map(|_| generator.step(nesting, size)).collect())
    }

    fn step(&mut self, nesting: usize, size: usize) -> String {
        let (written, read) = self.pick(&[("tile0", "tile1"), ("tile1", "tile0")]);
        let choice = self.below(if nesting > 0 && self.branches < MOST_BRANCHES { 12 } else { 9 });
        self.branches += usize::from(choice >= 9);
        match choice {
            0..3 => {
                let body = self.sealed(|generator| {
                    generator.declare_array(format!("{read}[#]"), size, "u64", false);
                    generator.exit = Some("return".to_owned());
                    generator.unpack() + &generator.statements(3, 1)
                });
                let target = self.pick(&["own", written]);
                format!(
                    "frame.for_each(|i| {{\nlet input = inputs[i];\n\
                     let mut trace = mix(own[i] ^ trace, {read}[(i.local() + 1) % {size}]);\n\
                     {body}{target}[i] = trace;\n}});\n"
                )
            }
            3 => format!("trace = mix(trace, {read}[trace as usize % {size}]);\n"),
            4 => format!("frame.once(|i| {written}[i] = mix(own[i], {read}[{size} - 1]));\n"),
            5 => format!(
                "frame.fill_with(&mut {written}, |slot| mix(trace, {read}[{size} - 1 - slot]));\n"
            ),
            6 | 7 => {
                let call =
                    self.pick(&["reduce(&own", "scan(&mut own", "exclusive_scan(&mut own, trace"]);
                format!("trace ^= frame.{call}, compose);\n")
            }
            8 if !self.loops.is_empty() => {
                let label = self.pick(&self.loops.clone());
                format!("if trace % 3 == 0 {{ {} {label}; }}\n", self.pick(&["break", "continue"]))
            }
            8 => format!("{written}.fill(trace);\n"),
            9 => {
                let [then, otherwise] = [2, 1].map(|count| self.steps(count, nesting - 1, size));
                format!("if trace % 2 == 0 {{\n{then}}} else {{\n{otherwise}}}\n")
            }
            _ => {
                let label = self.name("'f");
                self.loops.push(label.clone());
                let body = self.steps(3, nesting - 1, size);
                self.loops.pop();
                format!(
                    "{label}: for pass in 0..trace % 4 {{\ntrace = mix(trace, pass);\n{body}}}\n"
                )
            }
        }
    }
}

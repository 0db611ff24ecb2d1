//! Frame kernels. A frame has a trace of its own, one for each item, and two shared arrays.

use crate::kernel::GeneratedKernel;
use crate::parameter::ParameterList;
use crate::scope::Generator;
use crate::statement::traced;

/// The loops and `if`s around a kernel's phases. PoCL's time to compile grows exponentially with them.
const MOST_BRANCHES: usize = 2;
/// Frames of less than a warp, of one, of a little more, and of more items than a block has threads.
const EXTENTS: [&[&[usize]]; 2] =
    [&[&[7], &[32], &[33], &[100], &[600]], &[&[1, 7], &[4, 8], &[3, 11], &[9, 2], &[17, 40]]];

const TILES: [&str; 2] = ["tile0", "tile1"];

/// Writes the steps of one kernel: its phases, and the code between them.
struct FrameWriter<'a> {
    parameters: &'a ParameterList,
    extents: &'a [usize],
    /// How many loops and `if`s hold phases so far.
    branches: usize,
}

impl Generator {
    pub fn frames(&mut self, rank: usize) -> GeneratedKernel {
        let extents = self.pick(EXTENTS[rank - 1]);
        let mut parameters = self.tracing_parameters(rank, Some(extents.to_vec()));
        match self.below(3) {
            0 => self.add_window(&mut parameters),
            1 => self.add_reductions(&mut parameters),
            _ => {}
        }
        // The CPU runs no groups in a kernel with atomics, so most have none.
        if self.one_in(3) {
            self.add_atomic(&mut parameters);
        }
        let source = self.template(|generator| {
            let [first, second] = TILES;
            let mut steps = FrameWriter { parameters: &parameters, extents, branches: 0 };
            let (start, end) = (steps.several(generator, 4, 2), steps.several(generator, 3, 1));
            let origin = if rank == 1 { "frame.origin()" } else { "frame.origin()[0] * 999 + frame.origin()[1]" };
            generator.declare_reads(&parameters);
            let reads = generator.every_read();
            let reads: String = reads.iter().map(|(read, ty)| traced(read, ty)).collect();
            // The scan in the middle is one that every frame reaches.
            format!(
                "{} {{\nlet (mut trace, mut own) = (({origin}) as u64, frame.map(|i| wholes[i][0]));\n\
                 let (mut {first}, mut {second}) = (frame.shared::<u64>(), frame.shared::<u64>());\n\
                 {start}trace ^= frame.scan(&mut own, compose);\n{end}\
                 frame.for_each(|i| {{\nlet mut trace = mix(mix(own[i], trace), {first}[i] + 3 * {second}[i]);\n\
                 {reads}{}out[i] = trace;\n}});\n}}\n",
                parameters.signature(),
                generator.contributions(&parameters, "trace"),
            )
        });
        GeneratedKernel { source, parameters }
    }
}

impl FrameWriter<'_> {
    fn size(&self) -> usize {
        self.extents.iter().product()
    }

    /// The index of the slot that is `number` in row-major order, where `number` is taken modulo the size.
    fn slot(&self, number: &str) -> String {
        match self.extents {
            [rows, columns] => format!("[({number}) / {columns} % {rows}, ({number}) % {columns}]"),
            _ => format!("({number}) % {}", self.size()),
        }
    }

    fn several(&mut self, generator: &mut Generator, count: usize, nesting: usize) -> String {
        (0..count).map(|_| self.one(generator, nesting)).collect()
    }

    fn one(&mut self, generator: &mut Generator, nesting: usize) -> String {
        let [first, second] = TILES;
        let (written, read) = generator.pick(&[(first, second), (second, first)]);
        let may_branch = nesting > 0 && self.branches < MOST_BRANCHES;
        let choice = generator.below(if may_branch { 12 } else { 9 });
        self.branches += usize::from(choice >= 9);
        let last = self.size() - 1;
        match choice {
            0..3 => self.phase(generator, written, read),
            3 => format!("trace = mix(trace, {read}[{}]);\n", self.slot("trace as usize")),
            4 => {
                let slot = self.slot(&format!("{last}usize"));
                format!("frame.once(|i| {written}[i] = mix(own[i], {read}[{slot}]));\n")
            }
            5 => {
                let mirrored = match self.extents {
                    [_, columns] => self.slot(&format!("{last} - slot[0] * {columns} - slot[1]")),
                    _ => self.slot(&format!("{last} - slot")),
                };
                format!("frame.fill_with(&mut {written}, |slot| mix(trace, {read}[{mirrored}]));\n")
            }
            6 | 7 => {
                let calls = ["reduce(&own", "scan(&mut own", "exclusive_scan(&mut own, trace"];
                format!("trace ^= frame.{}, compose);\n", generator.pick(&calls))
            }
            8 if !generator.loops.is_empty() => {
                let label = generator.pick(&generator.loops.clone());
                let keyword = generator.pick(&["break", "continue"]);
                format!("if trace % 3 == 0 {{ {keyword} {label}; }}\n")
            }
            8 => format!("{written}.fill(trace);\n"),
            9 => {
                let [then, otherwise] =
                    [2, 1].map(|count| self.several(generator, count, nesting - 1));
                format!("if trace % 2 == 0 {{\n{then}}} else {{\n{otherwise}}}\n")
            }
            _ => {
                let label = generator.unique("'f");
                generator.loops.push(label.clone());
                let body = self.several(generator, 3, nesting - 1);
                generator.loops.pop();
                format!(
                    "{label}: for pass in 0..trace % 4 {{\ntrace = mix(trace, pass);\n{body}}}\n"
                )
            }
        }
    }

    /// A phase of random statements, which read one tile and write the other or the item's own trace.
    fn phase(&self, generator: &mut Generator, written: &str, read: &str) -> String {
        let body = generator.sealed(|generator| {
            let pattern = if self.extents.len() == 1 { "%[#]" } else { "%[[#, #]]" };
            generator.declare_part(read, pattern, self.extents, "u64", false);
            generator.declare_reads(self.parameters);
            generator.exit = Some("return".to_owned());
            generator.unpack() + &generator.statements(3, 1)
        });
        let (target, next) = (generator.pick(&["own", written]), self.slot("i.local_linear() + 1"));
        format!(
            "frame.for_each(|i| {{\nlet (whole, real) = (wholes[i], reals[i]);\n\
             let mut trace = mix(own[i] ^ trace, {read}[{next}]);\n{body}{target}[i] = trace;\n}});\n"
        )
    }
}

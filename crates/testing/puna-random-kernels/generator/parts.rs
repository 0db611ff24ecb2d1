//! Kernels that own parts: items that walk their lines, and frames that work over ranges and in warps.
//!
//! Each has a part `line` and a read-only part `given` of the same length, which may be zero. If `program` is
//! `FAILING`, one read lies past the end.

use crate::kernel::GeneratedKernel;
use crate::parameter::ParameterList;
use crate::scope::Generator;

/// The library's `FAILING`.
const FAILING: u32 = 4;
/// Frames of less than a warp, of a few, and of more items than a block has threads.
const FRAMES: [&[&[usize]]; 2] = [&[&[7], &[64], &[100], &[600]], &[&[4, 8], &[3, 35], &[17, 40]]];
/// A part, a shared array and a shared slice.
const MEMORIES: [&str; 3] = ["line", "array", "slice"];
/// The kind of step that sorts. It has a loop of phases, so PoCL is not asked to compile it inside another.
const SORT: usize = 8;

/// The element of `memory` that `number` chooses, if it has any.
fn element(memory: &str, number: &str) -> String {
    format!(
        "(if {memory}.is_empty() {{ 1 }} else {{ {memory}[({number}) as usize % {memory}.len()] }})"
    )
}

impl Generator {
    /// A random function of `number`. Both are `u64`.
    fn scrambled(&mut self, number: &str) -> String {
        self.sealed(|generator| {
            let seen = generator.declare("seen", "u64", false);
            format!("({{ let {seen} = {number}; {seen} + {} }})", generator.expression("u64", 1))
        })
    }

    pub fn lines(&mut self, rank: usize) -> GeneratedKernel {
        let mut parameters = ParameterList::new(rank, None, "u64");
        (self.is_grouped, parameters.is_grouped) = (true, true);
        // The CPU runs groups only if the parts lie along a slow axis.
        let axis = if self.one_in(3) { self.cut(rank) } else { Some(self.below(rank)) };
        parameters.add_parts(axis);
        let sweeps: String = (0..3).map(|_| self.sweep()).collect();
        let source = format!(
            "{} {{\nlet (n, mut trace) = (line.len(), i.linear() as u64);\n{sweeps}\
             for k in 0..n {{\ntrace += given[k + (program == {FAILING}) as usize];\n}}\n\
             out[i] = mix(trace, {});\n}}\n",
            parameters.signature(),
            element("line", "trace"),
        );
        GeneratedKernel { source, parameters }
    }

    /// The axis that a part spans, or none for segments.
    fn cut(&mut self, rank: usize) -> Option<usize> {
        (rank > 1 || self.one_in(4)).then(|| self.below(rank + 1))
    }

    fn sweep(&mut self) -> String {
        let range = self.pick(&["0..n", "(0..n).rev()", "1..line.len()", "(0..n).step_by(2)"]);
        let step = |_| {
            let [to, from] = [(); 2].map(|()| self.pick(&["k", "k", "n - 1 - k", "0"]));
            match self.below(7) {
                0 => format!("if trace % 5 == 0 {{ {}; }}\n", self.pick(&["break", "continue"])),
                1 => format!("if k > 0 {{ line[k] += line[k - 1] ^ given[{from}]; }}\n"),
                2 => format!("if trace % 3 == 0 {{ line[{to}] = line[{from}] + 1; }}\n"),
                3 => format!("trace = mix(trace, {}[{from}]);\n", self.pick(&["line", "given"])),
                _ => format!(
                    "line[{to}] {}= {};\n",
                    self.pick(&["", "^", "-"]),
                    self.scrambled("trace")
                ),
            }
        };
        let steps: String = (0..3).map(step).collect();
        format!("for k in {range} {{\ntrace = mix(trace, line[k] + given[k]);\n{steps}}}\n")
    }

    pub fn ranges(&mut self, rank: usize) -> GeneratedKernel {
        let mut parameters =
            ParameterList::new(rank, Some(self.pick(FRAMES[rank - 1]).to_vec()), "u64");
        parameters.add_input("wholes", "u64");
        parameters.add_parts(self.cut(rank));
        parameters.add_shared_slice();
        // Every kind of step comes once, in any order. One pair lies in a branch, and one step in a loop.
        let mut kinds = Vec::from_iter(0..8);
        self.random.shuffle(&mut kinds);
        let mut steps = Vec::from_iter(kinds.into_iter().map(|kind| self.frame_step(kind)));
        let [then, otherwise, repeated] = [(); 3].map(|()| steps.remove(2));
        steps.insert(2, format!("if trace % 2 == 0 {{\n{then}}} else {{\n{otherwise}}}\n"));
        steps.insert(4, format!("for pass in 0..trace % 3 {{\ntrace += pass;\n{repeated}}}\n"));
        steps.insert(self.below(steps.len()), self.frame_step(SORT));
        let source = format!(
            "{} {{\nlet (mut own, mut array) = (frame.map(|i| wholes[i]), frame.shared_array::<u64, {}>());\n\
             let (late, mut trace) = ((program == {FAILING}) as usize, {});\n\
             frame.for_range(line.len(), |p| line[p] += given[p.index() + late]);\n{}\
             let all = array.len().max(slice.len());\n\
             trace = frame.reduce_range(all, trace, |p| mix({}, {}), compose);\n\
             frame.for_each(|i| out[i] = mix(own[i], trace));\n}}\n",
            parameters.signature(),
            self.pick(&[1, 40, 300]),
            element("given", "5u64"),
            steps.concat(),
            element("array", "p.index()"),
            element("slice", "p.index()"),
        );
        GeneratedKernel { source, parameters }
    }

    /// A phase, or code between phases, that writes one memory and reads another.
    fn frame_step(&mut self, kind: usize) -> String {
        let mut memories = MEMORIES;
        self.random.shuffle(&mut memories);
        let (written, read) = (memories[0], if self.one_in(3) { "given" } else { memories[1] });
        let length =
            self.pick(&[&format!("{read}.len()"), "trace as usize % 200", "3", "130"]).to_owned();
        let of_position =
            format!("mix(trace + p.index() as u64, {})", element(read, "p.index() * 7"));
        match kind {
            0 => {
                let value = self.scrambled(&of_position);
                format!(
                    "frame.for_range({written}.len(), |p| {{\nif {written}[p] % 7 == 3 {{ return; }}\n\
                     {written}[p] = mix({written}[p], {value});\n}});\n"
                )
            }
            1 => format!(
                "frame.for_each(|i| {{\nif i.local_linear() < {written}.len() {{ {written}[i] ^= own[i]; }}\n\
                 own[i] += {};\n}});\n",
                element(read, "own[i]")
            ),
            // One commutative operation gives the same result in any order.
            2 => {
                let operation = self.pick(&["add", "sub", "min", "max", "or", "xor"]);
                let (phase, value) = match self.random.bool() {
                    true => (format!("for_range({length}, |p|"), of_position),
                    false => ("for_each(|p|".to_owned(), "own[p]".to_owned()),
                };
                format!(
                    "frame.{phase} {{\nlet (value, count) = ({value}, {written}.len());\n\
                     if count > 0 {{ {written}.at(p, (value >> 9) as usize % count).fetch_{operation}(value); }}\n}});\n"
                )
            }
            3 => format!(
                "frame.once(|i| {{\nfor k in 0..{written}.len().min(9) {{\nlet value = {} + {} + own[i];\n\
                 let last = {written}.len() - 1;\n{written}[last - k] += value;\n}}\n}});\n",
                element(written, "k * 3"),
                element(read, "k"),
            ),
            4 => format!(
                "if !{written}.is_empty() {{\nlet at = trace as usize % {written}.len();\n\
                 trace = mix(trace, {written}[at]);\n{written}[at] = trace;\n}}\n"
            ),
            5 if self.random.bool() => {
                format!(
                    "trace = frame.reduce_range({length}, trace, |p| {of_position}, compose);\n"
                )
            }
            5 if self.random.bool() => format!("frame.scan_all(&mut {written}, compose);\n"),
            5 => format!("trace ^= frame.exclusive_scan_all(&mut {written}, trace, compose);\n"),
            SORT => {
                let key = self.pick(&["% 5", "as i8", "as i64", "as i32 as f32"]);
                format!(
                    "{{\nlet (mut order, count) = (frame.shared_array::<u32, 150>(), ({length}).min(150));\n\
                     frame.sort_order(&mut order, count, |k| mix(trace, {}) {key});\n\
                     trace = frame.reduce_range(count, trace, |p| mix(trace, order[p] as u64), compose);\n}}\n",
                    element(read, "k")
                )
            }
            _ => self.warp_step(kind == 6),
        }
    }

    fn warp_step(&mut self, is_vote: bool) -> String {
        let warps = format!("frame.warps::<{}>()", self.pick(&[1, 2, 5, 8, 32, 48, 64]));
        let call = match (is_vote, self.below(4)) {
            (true, 0) => "any(|i| own[i] % 16 == 0)",
            (true, 1) => "all(|i| own[i] % 16 > 0)",
            (true, _) => "ballot(|i| own[i] % 3 == 0)",
            (false, 0) => return format!("{warps}.scan(&mut own, compose);\n"),
            (false, 1) => "reduce(&own, compose)",
            (false, 2) => "shuffle(&own, |i| (own[i] >> 20) as usize)",
            (false, _) => "broadcast(&own, trace as usize)",
        };
        format!(
            "{{\nlet got = {warps}.{call};\nframe.for_each(|i| own[i] = mix(own[i], got[i] as u64));\n}}\n"
        )
    }
}

//! The parameters of a kernel, and the code that binds them: in a launch, and in a loop of plain Rust.

use crate::scope::Generator;
use crate::types::{INTEGERS, NUMBERS, TypeName, digest, is_float};

/// The types that sums, extremes and bins take.
const TOTALS: [TypeName; 6] = ["i32", "u32", "i64", "u64", "f32", "f64"];
/// The extents of a table of rank 2. One of rank 1 has the last.
const TABLE: [usize; 2] = [3, 7];
/// The identity and the operator of a `Reduce`.
const BLEND: [&str; 2] = ["0x5a5a_5a5a_0000_0000", "Blend(0x5a5a_5a5a)"];
/// Follows a narrow index of a table. Plain Rust gets a cast in its place.
pub const NARROW: &str = " /* narrow */";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    In,
    Out,
    Table {
        rank: usize,
    },
    Window {
        radius: usize,
    },
    /// `Sum`, `Min`, `Max`, or `Reduce` by a `Blend`.
    Total {
        kind: &'static str,
        overwrites: bool,
    },
    Bins {
        count: usize,
    },
    /// A table of the launch's rank, each of whose extents is over twice the launch's greatest.
    Field,
    /// An `Append`.
    List,
    /// Each item loads and stores one element: its own, or that of its mirror image along the first axis.
    Atomic {
        is_mirrored: bool,
    },
    /// A `Part` or a `PartIn` along this axis, or else over segments.
    Part {
        is_writable: bool,
        axis: Option<usize>,
    },
    SharedSlice,
    /// A collection of `Row`s, as the parameter that the derive declares for this kind.
    Rows(&'static str),
    /// An array of `Out`.
    Columns {
        count: usize,
    },
}

#[derive(Clone)]
struct KernelParameter {
    name: &'static str,
    role: Role,
    element: TypeName,
}

pub struct ParameterList {
    rank: usize,
    /// The extents of the frame, unless it is an item kernel.
    frame: Option<Vec<usize>>,
    all: Vec<KernelParameter>,
    /// Whether the kernel has the option `fuse`.
    pub fuses: bool,
    /// Whether the CPU has to run it in groups.
    pub is_grouped: bool,
}

impl KernelParameter {
    fn is_written(&self) -> bool {
        self.is_reduction()
            || matches!(
                self.role,
                Role::Out
                    | Role::Columns { .. }
                    | Role::List
                    | Role::Atomic { .. }
                    | Role::Part { is_writable: true, .. }
                    | Role::Rows("RowOut" | "RowAppend")
            )
    }

    fn is_reduction(&self) -> bool {
        matches!(self.role, Role::Total { .. } | Role::Bins { .. })
    }

    /// Whether a vector can be its argument, in a launch of this rank.
    fn takes_vector(&self, rank: usize) -> bool {
        match self.role {
            Role::Table { rank } => rank == 1,
            Role::In | Role::Out | Role::Field | Role::Atomic { .. } => rank == 1,
            _ => false,
        }
    }

    /// Whether it has rank 2, in a launch of this rank.
    fn has_rows(&self, rank: usize) -> bool {
        let rank = if let Role::Table { rank } = self.role { rank } else { rank };
        rank == 2 && !self.is_reduction()
    }

    /// The name of its type, and what goes between the angle brackets after the element.
    fn ty(&self, rank: usize) -> (&'static str, String) {
        match self.role {
            Role::In => ("In", format!(", {rank}")),
            Role::Out | Role::Columns { .. } => ("Out", format!(", {rank}")),
            Role::Table { rank } => ("Table", format!(", {rank}")),
            Role::Window { radius } => ("Window", format!(", {rank}, {radius}")),
            Role::Total { kind: "Reduce", .. } => ("Reduce", ", Blend".to_owned()),
            Role::Total { kind, .. } => (kind, String::new()),
            Role::Bins { .. } => ("Bins", String::new()),
            Role::Field => ("Table", format!(", {rank}")),
            Role::List => ("Append", String::new()),
            Role::Atomic { .. } => ("Atomic", format!(", {rank}")),
            Role::Part { is_writable, .. } => {
                (if is_writable { "Part" } else { "PartIn" }, String::new())
            }
            Role::SharedSlice => ("SharedSlice", String::new()),
            Role::Rows(name) => (name, String::new()),
        }
    }

    /// An expression for its contents before the launch. `number` tells it from the other parameters.
    fn contents(&self, number: usize, rank: usize) -> String {
        let element = self.element;
        match self.role {
            Role::In | Role::Out | Role::Atomic { .. } => {
                format!("problem.grid::<{element}, {rank}>({number}, extents)")
            }
            Role::Columns { count } => format!(
                "std::array::from_fn::<_, {count}, _>(|k| problem.grid::<{element}, {rank}>(100 + k as u64, extents))"
            ),
            Role::Table { rank } => {
                format!("problem.grid::<{element}, {rank}>({number}, {:?})", &TABLE[2 - rank..])
            }
            Role::Window { radius } => {
                format!("problem.window::<{element}, {rank}>({number}, {radius})")
            }
            Role::Total { .. } => format!("problem.totals::<{element}>({number}, 1)"),
            Role::Bins { count } => format!("problem.totals::<{element}>({number}, {count})"),
            Role::Field => format!("problem.field::<{element}, {rank}>({number})"),
            Role::List => format!("Vec::<{element}>::new()"),
            Role::Part { axis, .. } => format!("problem.pieces({number}, &units, {axis:?})"),
            Role::SharedSlice => "problem.slice_length()".to_owned(),
            Role::Rows(name) => {
                let count = match name {
                    "RowOut" => "extents[0]",
                    _ => "7",
                };
                format!(
                    "Vec::from_iter(problem.grid::<u64, 1>({number}, [{count}]).elements.into_iter().map(row_of))"
                )
            }
        }
    }
}

impl ParameterList {
    pub fn new(rank: usize, frame: Option<Vec<usize>>, out: TypeName) -> Self {
        Self {
            rank,
            frame,
            all: vec![KernelParameter { name: "out", role: Role::Out, element: out }],
            fuses: false,
            is_grouped: false,
        }
    }

    pub fn add_input(&mut self, name: &'static str, element: TypeName) {
        self.all.push(KernelParameter { name, role: Role::In, element });
    }

    pub fn add_list(&mut self) {
        self.all.push(KernelParameter { name: "list", role: Role::List, element: "u64" });
    }

    pub fn add_rows(&mut self) {
        let own = (self.rank == 1).then_some(("own_rows", "RowOut"));
        let listed = (self.rank == 1).then_some(("listed_rows", "RowTable"));
        for (name, kind) in own.into_iter().chain(listed).chain([("new_rows", "RowAppend")]) {
            self.all.push(KernelParameter { name, role: Role::Rows(kind), element: "'_" });
        }
    }

    pub fn add_parts(&mut self, axis: Option<usize>) {
        for (name, is_writable) in [("line", true), ("given", false)] {
            self.all.push(KernelParameter {
                name,
                role: Role::Part { is_writable, axis },
                element: "u64",
            });
        }
    }

    pub fn add_shared_slice(&mut self) {
        self.all.push(KernelParameter { name: "slice", role: Role::SharedSlice, element: "u64" });
    }

    /// Statements that declare the launch's `extents`, and its `units`: how many items or frames it has along each axis.
    fn range(&self) -> String {
        let (rank, frame) = (self.rank, self.frame.clone().unwrap_or(vec![1; self.rank]));
        format!(
            "let extents = problem.extents::<{rank}>(); \
             let units: [usize; {rank}] = std::array::from_fn(|axis| extents[axis].div_ceil({frame:?}[axis]));"
        )
    }

    pub fn has_reductions(&self) -> bool {
        self.all.iter().any(|parameter| matches!(parameter.role, Role::Total { .. }))
    }

    pub fn has_window(&self) -> bool {
        self.all.iter().any(|parameter| matches!(parameter.role, Role::Window { .. }))
    }

    /// All of the kernel before its body.
    pub fn signature(&self) -> String {
        let mut list = match self.frame.as_deref() {
            None => format!("i: Item<{}>", self.rank),
            Some([size]) => format!("mut frame: Frame1<{size}>"),
            Some(sizes) => format!("mut frame: Frame2<{}, {}>", sizes[0], sizes[1]),
        } + ", program: u32";
        for parameter @ KernelParameter { name, element, .. } in &self.all {
            let (ty, rest) = parameter.ty(self.rank);
            let mutability = if parameter.is_written() || parameter.role == Role::SharedSlice {
                "mut "
            } else {
                ""
            };
            list += &match parameter.role {
                Role::Columns { count } => {
                    format!(", mut {name}: [{ty}<{element}{rest}>; {count}]")
                }
                _ => format!(", {mutability}{name}: {ty}<{element}{rest}>"),
            };
        }
        format!("#[puna::kernel{}]\nfn random({list})", if self.fuses { "(fuse)" } else { "" })
    }

    /// A function, on one line, that launches the kernel and returns what it wrote.
    pub fn launcher(&self) -> String {
        let (mut buffers, mut arguments, mut results) =
            (String::new(), String::new(), String::new());
        for (number, parameter @ KernelParameter { name, role, .. }) in self.all.iter().enumerate()
        {
            let contents = parameter.contents(number, self.rank);
            if *role == Role::List {
                buffers += &format!(
                    "let mut {name} = DeviceVec::with_capacity(queue, list_room(problem))?; "
                );
                arguments += &format!(", &mut {name}");
                results += &format!("({name:?}, sorted(queue.download(&{name})?)), ");
                continue;
            }
            if let Role::Rows(kind) = *role {
                buffers += &format!("let mut {name} = collection(queue, problem, &{contents})?; ");
                arguments +=
                    &format!(", &{}{name}", if parameter.is_written() { "mut " } else { "" });
                results += &digests(name, kind, &format!("{name}.download(queue)?.iter()"));
                continue;
            }
            if let Role::Columns { count } = *role {
                buffers += &format!(
                    "let mut {name} = {contents}.map(|grid| upload(queue, &grid).unwrap()); "
                );
                arguments += &format!(", &mut {name}");
                results.extend(
                    (0..count)
                        .map(|k| format!("({name:?}, bits(&queue.download(&{name}[{k}])?)), ")),
                );
                continue;
            }
            if *role == Role::SharedSlice {
                arguments += &format!(", {name}");
                buffers += &format!("let {name} = {contents}; ");
                continue;
            }
            if let Role::Part { is_writable, axis } = *role {
                let (rank, cut) = match axis {
                    Some(axis) => (self.rank + 1, format!("Along([{axis}])")),
                    None => (1, "&Segments::upload(queue, &pieces.offsets)?".to_owned()),
                };
                buffers += &format!(
                    "let pieces = {contents}; let shape: [usize; {rank}] = pieces.extents.try_into().unwrap(); \
                     let mut {name} = queue.upload(&pieces.elements)?.into_shape(shape)?; "
                );
                arguments +=
                    &format!(", (&{}{name}, {cut})", if is_writable { "mut " } else { "" });
                results += &format!("({name:?}, queue.download(&{name})?), ");
                continue;
            }
            buffers += &format!("let mut {name} = upload(queue, &{contents})?; ");
            if parameter.has_rows(self.rank) {
                buffers += &format!("maybe_batch!(queue, problem, {number}, {name}); ");
            }
            if parameter.takes_vector(self.rank) {
                buffers += &format!("maybe_vector!(queue, problem, {number}, {name}); ");
            }
            arguments += &match role {
                Role::Window { radius } => {
                    format!(", (&{name}, border(problem), problem.halo({radius}))")
                }
                &Role::Total { kind, overwrites } => {
                    let result =
                        format!("{}(&mut {name})", if overwrites { "Overwrite" } else { "" });
                    match kind {
                        "Reduce" => format!(", ({result}, {})", BLEND.join(", ")),
                        _ => format!(", {result}"),
                    }
                }
                _ if parameter.is_written() => format!(", &mut {name}"),
                _ => format!(", &{name}"),
            };
            if parameter.is_written() {
                results += &format!("({name:?}, bits(&queue.download(&{name})?)), ");
            }
        }
        // A window refuses a range on the device, and the parts and arrays have no spare room for one.
        let needs_extents = |each: &KernelParameter| {
            matches!(each.role, Role::Window { .. } | Role::Part { .. } | Role::Columns { .. })
        };
        let on_device = match self.rank == 1 && !self.all.iter().any(needs_extents) {
            true => "range_on_device(queue, problem)?",
            false => "None::<Frames<_>>",
        };
        format!(
            "pub fn launch(queue: &Queue, problem: &Problem) -> puna::Result<Written> {{ \
             {} {buffers}\
             start(queue, problem, extents, {on_device}, random(problem.program{arguments}), {})?; Ok(vec![{results}]) }}",
            self.range(),
            self.is_grouped
        )
    }

    /// A function, on one line, that calls the plain kernel for each item or frame.
    pub fn plain_loop(&self) -> String {
        let (mut grids, mut arguments, mut results) = (String::new(), String::new(), String::new());
        for (number, parameter @ KernelParameter { name, role, .. }) in self.all.iter().enumerate()
        {
            grids += &format!("let mut {name} = {}; ", parameter.contents(number, self.rank));
            if let Role::Total { kind, overwrites: true } = *role {
                let identity = match kind {
                    "Reduce" => BLEND[0].to_owned(),
                    "Sum" => "Default::default()".to_owned(),
                    _ if is_float(parameter.element) => format!("{}::NAN", parameter.element),
                    "Min" => format!("{}::MAX", parameter.element),
                    _ => format!("{}::MIN", parameter.element),
                };
                grids += &format!("{name}.elements[0] = {identity}; ");
            }
            let (ty, _) = parameter.ty(self.rank);
            arguments += &match role {
                Role::Window { .. } => format!(", Window(&{name}, problem.border())"),
                Role::Total { kind: "Reduce", .. } => {
                    format!(", Reduce(&mut {name}, {})", BLEND[1])
                }
                Role::Part { .. } => format!(", &mut {name}_lines[unit]"),
                Role::Rows("RowAppend") => format!(", Append(&mut {name})"),
                Role::Columns { .. } => format!(", {name}.each_mut().map({ty})"),
                Role::SharedSlice => format!(", Line(vec![0; {name}])"),
                _ if parameter.is_written() => format!(", {ty}(&mut {name})"),
                _ => format!(", {ty}(&{name})"),
            };
            if *role == Role::List {
                results += &format!("({name:?}, {{ {name}.sort(); {name} }}), ");
            } else if let Role::Rows(kind) = role {
                results += &digests(name, kind, &format!("{name}.into_iter()"));
            } else if matches!(role, Role::Part { .. }) {
                grids += &format!("let mut {name}_lines = {name}.lines(); ");
                results += &format!("({name:?}, {name}.with({name}_lines)), ");
            } else if let Role::Columns { count } = *role {
                results.extend(
                    (0..count).map(|k| format!("({name:?}, bits(&{name}[{k}].elements)), ")),
                );
            } else if parameter.is_written() {
                results += &format!("({name:?}, bits(&{name}.elements)), ");
            }
        }
        let each = match &self.frame {
            None => "each_item(extents".to_owned(),
            Some(sizes) => format!("each_frame(extents, {sizes:?}"),
        };
        format!(
            "pub fn run(problem: &Problem) -> Result<Written, Vec<ItemFailure>> {{ \
             {} {grids}\
             {each}, |first| {{ let unit = first.unit(); random(first, problem.program{arguments}) }})?; \
             Ok(vec![{results}]) }}",
            self.range()
        )
    }
}

/// The entry of a result for the collection `name`, whose rows come from the iterator `rows`.
fn digests(name: &str, kind: &str, rows: &str) -> String {
    let order = if kind == "RowAppend" { "all.sort();" } else { "" };
    format!("({name:?}, {{ let mut all = Vec::from_iter({rows}.map(row_bits)); {order} all }}), ")
}

impl Generator {
    pub fn add_table(&mut self, parameters: &mut ParameterList) {
        let (role, element) = (Role::Table { rank: 1 + self.below(2) }, self.element());
        parameters.all.push(KernelParameter { name: "table", role, element });
    }

    pub fn add_field(&mut self, parameters: &mut ParameterList) {
        let element = self.pick(INTEGERS);
        parameters.all.push(KernelParameter { name: "field", role: Role::Field, element });
    }

    pub fn add_window(&mut self, parameters: &mut ParameterList) {
        let (role, element) = (Role::Window { radius: 1 + self.below(2) }, self.element());
        parameters.all.push(KernelParameter { name: "window", role, element });
    }

    pub fn add_reductions(&mut self, parameters: &mut ParameterList) {
        // A block keeps the few bins in shared memory, and not the many.
        let bins = Role::Bins { count: self.pick(&[5, 9000]) };
        for (name, kind) in
            [("sum", "Sum"), ("extreme", self.pick(&["Min", "Max"])), ("blend", "Reduce")]
        {
            let role = Role::Total { kind, overwrites: self.random.bool() };
            let element = if kind == "Reduce" { "u64" } else { self.pick(&TOTALS) };
            parameters.all.push(KernelParameter { name, role, element });
        }
        parameters.all.push(KernelParameter {
            name: "bins",
            role: bins,
            element: self.pick(&TOTALS),
        });
    }

    pub fn add_atomic(&mut self, parameters: &mut ParameterList) {
        let (role, element) = (Role::Atomic { is_mirrored: self.random.bool() }, self.element());
        parameters.all.push(KernelParameter { name: "cells", role, element });
    }

    pub fn add_columns(&mut self, parameters: &mut ParameterList) {
        // The CPU's loop has room for four outputs, and reaches any others in another way.
        let (role, element) = (Role::Columns { count: self.pick(&[1, 2, 5]) }, self.element());
        parameters.all.push(KernelParameter { name: "columns", role, element });
    }

    /// A type that a buffer can hold.
    pub fn element(&mut self) -> TypeName {
        self.pick(NUMBERS)
    }

    /// Brings the elements of the table and of the window into scope, for an item `i`.
    pub fn declare_reads(&mut self, parameters: &ParameterList) {
        for &KernelParameter { name, role, element } in &parameters.all {
            match role {
                Role::Table { rank: 1 } => {
                    let narrow = format!("%[(#) as {}{NARROW}]", self.pick(&["u8", "u16", "u32"]));
                    for pattern in ["%[#]", &narrow] {
                        self.declare_part(name, pattern, &TABLE[1..], element, false);
                    }
                }
                Role::Table { .. } => self.declare_part(name, "%[[#, #]]", &TABLE, element, false),
                Role::Window { radius } => {
                    let offsets = vec![format!("(#) as isize - {radius}"); parameters.rank];
                    let pattern = format!("%.get(i, [{}])", offsets.join(", "));
                    let lengths = vec![2 * radius + 1; parameters.rank];
                    self.declare_part(name, &pattern, &lengths, element, false);
                    // Constant offsets get other code.
                    for _ in 0..3 {
                        let offset = |_| self.below(2 * radius + 1) as isize - radius as isize;
                        let offsets = Vec::from_iter((0..parameters.rank).map(offset));
                        self.declare_part(
                            name,
                            &format!("%.get(i, {offsets:?})"),
                            &[],
                            element,
                            false,
                        );
                    }
                }
                _ => {}
            }
        }
    }

    /// A read of each place that [`declare_reads`](Self::declare_reads) gave, with its type.
    pub fn every_read(&mut self) -> Vec<(String, TypeName)> {
        let mut places = self.places.clone();
        places.retain(|place| matches!(&*place.variable, "table" | "window"));
        places.iter().map(|place| (self.place(place, 0), place.ty)).collect()
    }

    /// Statements that add to each reduction, list, atomic and column. What they add depends on `seed`, a `u64`.
    pub fn contributions(&mut self, parameters: &ParameterList, seed: &str) -> String {
        let mut text = String::new();
        for &KernelParameter { name, role, element } in &parameters.all {
            self.watch_a_variable();
            let bin = match role {
                Role::Total { .. } => String::new(),
                Role::Bins { count } => {
                    let count = count + usize::from(self.may_fail && self.one_in(4));
                    format!("({} + {seed} as usize) % {count}, ", self.expression("usize", 0))
                }
                Role::List => {
                    let pushes = (0..2).map(|k| {
                        format!("if ({seed} >> {k}) % 3 == 0 {{ {name}.push(i, {seed} + {k}); }}\n")
                    });
                    text.extend(pushes);
                    text += &format!(
                        "if {seed} % 5 == 0 {{ assert!({name}.try_push(i, !{seed}).is_some()); }}\n"
                    );
                    continue;
                }
                Role::Rows(kind) => {
                    text += &match kind {
                        "RowOut" => {
                            format!("{name}.set(i, row_of(row_bits({name}.row(i)) + {seed}));\n")
                        }
                        "RowTable" => format!(
                            "{seed} = mix({seed}, row_bits({name}.row({seed} as usize % {name}.len())));\n"
                        ),
                        _ => format!(
                            "for k in 0..{seed} % 3 {{ {name}.push(i, row_of({seed} + k)); }}\n\
                             if {seed} % 7 == 0 {{ assert!({name}.try_push(i, row_of(!{seed})).is_some()); }}\n"
                        ),
                    };
                    continue;
                }
                Role::Atomic { is_mirrored } => {
                    let mirror = format!("at[0] = {name}.extents()[0] - 1 - at[0];");
                    text += &format!(
                        "{{ let added = ({seed}) as i8 as {element}; let mut at = i.coordinates(); {} \
                         let found = {name}.load(i, at); i.fence(); {name}.store(i, at, found + added); }}\n",
                        if is_mirrored { &mirror } else { "" },
                    );
                    continue;
                }
                Role::Columns { count } => {
                    let (chosen, fixed) =
                        (format!("({seed}) as usize % {count}"), self.below(count));
                    let value = format!("(({seed}) >> 3) as i8 as {element}");
                    let forms = [
                        format!("{name}[{chosen}][i] = {value};"),
                        format!(
                            "{{ let found = {name}[{chosen}][i]; {name}[{fixed}][i] -= found; }}"
                        ),
                        format!(
                            "for k in 0..{name}.len() {{ {name}[k][i] += {value} + k as {element}; }}"
                        ),
                        format!(
                            "for (k, column) in {name}.iter_mut().enumerate() {{ column[i] = {value} - k as {element}; }}"
                        ),
                    ];
                    text.extend((0..2).map(|_| format!("{}\n", forms[self.below(forms.len())])));
                    continue;
                }
                _ => continue,
            };
            let ty = self.pick(INTEGERS);
            let whole = format!("({} + {seed})", digest(&self.expression(ty, 0), ty));
            let value = match role {
                // Adding zero hides which of two zeros wins.
                Role::Total { kind: "Min" | "Max", .. } if is_float(element) => {
                    format!("{} + {whole} as i32 as {element} + 0.0", self.expression(element, 0))
                }
                // Small whole numbers have the same sum in any order.
                _ if is_float(element) => format!("{whole} as i8 as {element}"),
                _ => format!("{whole} as {element}"),
            };
            text += &format!("{name}.add(i, {bin}{value});\n");
        }
        text
    }
}

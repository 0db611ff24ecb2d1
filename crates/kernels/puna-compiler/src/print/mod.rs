//! From the IR of threads to header-free C. Nothing is decided here: each statement has one spelling in each
//! [`Spelling`].
//!
//! Every name in the source is the compiler's, so no text of the user's can change its meaning. Only the
//! kernel's name shows, cut down to letters and digits, for profilers.
//!
//! | Names | Meaning |
//! |---|---|
//! | `a1`, `k1`, `s1`, `t1` | an argument, a constant, an array in shared memory, a type |
//! | `v1`, or a word and `_1` | a variable |

mod atomic;
mod batch;
mod cuda;
mod dialect;
mod helpers;
mod hip;
mod opencl;
mod statement;
mod types;
mod value;

use std::cell::RefCell;
use std::collections::BTreeSet;

pub use cuda::CUDA;
pub use dialect::Spelling;
pub use hip::HIP;
pub use opencl::OPENCL;

use crate::ir::visit::each;
use crate::ir::{Kernel, Type};
use crate::layout::{ArgumentKind, Sharing, shared_slice};
use crate::passes::ThreadPlan;

struct Printer<'a> {
    kernel: &'a Kernel,
    plan: &'a ThreadPlan<'a>,
    dialect: &'static Spelling,
    definitions: RefCell<Definitions>,
}

/// What comes before the kernel. Each is written at its first use, and so after all that it needs.
#[derive(Default)]
struct Definitions {
    text: String,
    /// The arrays and records, in the order of their names.
    types: Vec<Type>,
    helpers: BTreeSet<String>,
}

/// The name of the C function, and the whole source. `kernel` has been through all passes.
pub fn function(kernel: &Kernel, plan: &ThreadPlan<'_>) -> (String, String) {
    let dialect = plan.profile.dialect;
    let printer = Printer { kernel, plan, dialect, definitions: RefCell::default() };
    printer.define_constants();
    let (parameters, pointers) = printer.parameters();
    let mut body = printer.shared_arrays() + &pointers + &printer.variables();
    printer.code(&kernel.body, 1, &mut body);

    let letters =
        kernel.name.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_');
    let name: String = "puna_".chars().chain(letters).collect();
    let (preamble, head) = (printer.preamble(), (dialect.kernel_head)(plan.threads));
    let (definitions, parameters) =
        (printer.definitions.into_inner().text, parameters.join(",\n    "));
    let source =
        format!("{preamble}{definitions}\n{head} {name}(\n    {parameters})\n{{\n{body}}}\n");
    (name, source)
}

impl Printer<'_> {
    fn preamble(&self) -> String {
        let (dialect, summary) = (self.dialect, self.plan.summary);
        let needs = [
            (summary.uses_f64, dialect.enable_f64),
            (summary.uses_wide_atomics, dialect.enable_wide_atomics),
        ];
        let mut text: String =
            needs.into_iter().filter_map(|(is_used, line)| is_used.then_some(line)).collect();
        for (bits, name) in [(8, "char"), (16, "short"), (32, "int"), (64, dialect.long)] {
            text += &format!("typedef signed {name} i{bits}; typedef unsigned {name} u{bits};\n");
        }
        text
    }

    /// The declarations of the arguments, and the lines that add offsets to whole allocations.
    fn parameters(&self) -> (Vec<String>, String) {
        let (layout, mut pointers) = (self.plan.layout, String::new());
        let declare = |(name, argument): (_, &ArgumentKind)| match argument {
            ArgumentKind::Value(ty) => format!("const {} {name}", self.type_name(ty)),
            ArgumentKind::Pointer { offset, .. } if layout.batch(name).is_some() => {
                let offset =
                    offset.map(|offset| format!("{}.e[{}]", layout.numbers_argument, offset.0));
                let (parameter, lines) = self.batch_parameter(name, offset);
                pointers += &lines;
                parameter
            }
            ArgumentKind::Pointer { element, sharing, offset } => {
                let constness = if *sharing == Sharing::ReadOnly { "const " } else { "" };
                let restrict =
                    if *sharing == Sharing::Contended { "" } else { self.dialect.restrict };
                let qualifiers = format!("{}{constness}", self.dialect.to_global);
                let pointer = format!("{qualifiers}{}*", self.type_name(element));
                let Some(offset) = offset else { return format!("{pointer} {restrict}{name}") };
                let offset = format!("{}.e[{}]", layout.numbers_argument, offset.0);
                pointers += &format!(
                    "    {pointer} const {name} = ({pointer})({name}_whole + {offset});\n"
                );
                format!("{qualifiers}u8* {restrict}{name}_whole")
            }
        };
        let mut parameters = Vec::from_iter(layout.arguments.entries().map(declare));
        if let Some((declaration, true)) = self.sized_memory() {
            // It follows all that the binder sets.
            parameters.insert(
                layout.stream.map_or(parameters.len(), |stream| stream.record.0),
                declaration.to_owned(),
            );
        }
        (parameters, pointers)
    }

    fn sized_memory(&self) -> Option<(&'static str, bool)> {
        let is_needed = self.kernel.storage.iter().any(|storage| storage.sized_by.is_some());
        is_needed.then_some(self.dialect.sized_memory)
    }

    fn shared_arrays(&self) -> String {
        let shared = self.kernel.storage.entries().filter(|(_, storage)| storage.is_shared);
        let lines = shared.map(|(name, storage)| {
            let (ty, length) = (self.type_name(&storage.element), storage.slots().max(1));
            let Some(port) = storage.sized_by else {
                return format!("    {} {ty} {name}[{length}];\n", self.dialect.shared);
            };
            let (layout, space) = (self.plan.layout, self.dialect.to_shared);
            let offset = layout.ports[port].settings[shared_slice::OFFSET].0;
            let start = format!("({space}u8*)sized + {}.e[{offset}]", layout.numbers_argument);
            format!("    {space}{ty}* const {name} = ({space}{ty}*)({start});\n")
        });
        let sized = self.sized_memory().filter(|(_, is_parameter)| !is_parameter);
        sized
            .map(|(declaration, _)| format!("    {declaration};\n"))
            .into_iter()
            .chain(lines)
            .collect()
    }

    /// All at the top, where no jump passes them.
    fn variables(&self) -> String {
        let (mut used, mut groups) = (BTreeSet::new(), Vec::<(String, Vec<String>)>::new());
        each(&self.kernel.body, &mut |statement| {
            statement.variables(&mut |&variable, _| _ = used.insert(variable))
        });
        for variable in used {
            let (ty, name) =
                (self.type_name(&self.kernel.variables[variable]), self.kernel.name_of(variable));
            match groups.iter_mut().find(|(known, _)| *known == ty) {
                Some((_, names)) => names.push(name),
                None => groups.push((ty, vec![name])),
            }
        }
        let lines = groups.iter().flat_map(|(ty, names)| {
            names.chunks(12).map(move |names| format!("    {ty} {};\n", names.join(", ")))
        });
        lines.collect()
    }

    /// Defines `name` once, and returns it.
    fn define_once(&self, name: String, definition: impl FnOnce(&str) -> String) -> String {
        if self.definitions.borrow_mut().helpers.insert(name.clone()) {
            let text = definition(&name) + "\n";
            self.definitions.borrow_mut().text += &text;
        }
        name
    }

    /// Defines a function once, and returns its name. `rest` writes what follows the name.
    fn helper(&self, result: &str, name: String, rest: impl FnOnce() -> String) -> String {
        self.define_once(name, |name| format!("{} {result} {name}{}", self.dialect.inline, rest()))
    }
}

#[cfg(test)]
mod tests;

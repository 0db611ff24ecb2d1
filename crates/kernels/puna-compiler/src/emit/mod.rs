//! From the IR to header-free C for NVRTC, hiprtc and OpenCL.
//!
//! Every name in the source is made here, from a letter and a number, so no text of the user's can change its
//! meaning. Only the kernel's name shows, cut down to letters and digits, for profilers.
//!
//! | Names | Meaning |
//! |---|---|
//! | `v`, `t`, `k`, `s` | a variable, a type, a constant, a frame's storage |
//! | `m`, `a`, `g` | a port's memory, a port's value, a global |
//! | `e`, `c` | the launch's extent, and the item's coordinate, in one dimension |
//! | `f`, `o`, `l` | the frame's position, its origin, and the item's place in it |

mod atomic;
mod dialect;
mod expr;
mod frame;
mod grid;
mod merge;
mod ports;
mod scan;
mod statement;
mod types;

use std::collections::BTreeSet;

pub use dialect::Dialect;
pub use merge::FIRST_ERROR_WORD;

use crate::ir::analysis::Summary;
use crate::ir::visit::any;
use crate::ir::{Kernel, Statement, Type};
use crate::passes::lifetimes::variable_bytes;

/// A block that suits the GPUs of all vendors.
pub const USUAL_THREADS: usize = 256;
/// The largest block of any kernel, which leaves each thread 128 registers on NVIDIA's cards.
const MOST_THREADS: usize = 512;

/// How threads find their work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The grid covers the launch, and indices have 32 bits.
    Direct,
    /// The grid strides over the launch.
    Striding,
    /// The grid strides, and indices have 64 bits.
    Wide,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub dialect: Dialect,
    pub variant: Variant,
    pub most_threads: usize,
    pub warp_size: usize,
    pub shared_bytes: usize,
}

#[derive(Debug)]
pub struct Emitted {
    pub text: String,
    pub name: String,
    /// The size of a block in a frame kernel, and otherwise the largest.
    pub threads: usize,
    pub shared_bytes: usize,
    pub argument_bytes: usize,
}

/// Appends a line to the kernel's body.
macro_rules! put {
    ($emitter:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $emitter.line(&line);
    }};
}
use put;

struct Emitter<'a> {
    kernel: &'a Kernel,
    summary: &'a Summary,
    target: Target,
    dialect: Dialect,
    threads: usize,
    /// The arrays and records that have been given names.
    types: Vec<Type>,
    /// Types, constants and helper functions, each after those that it uses.
    definitions: String,
    /// The names of the helper functions and the shared arrays so far.
    defined: BTreeSet<String>,
    shared: String,
    shared_bytes: usize,
    body: String,
    depth: usize,
    /// Tells apart the labels of code that is written more than once.
    copy: usize,
    copies: usize,
    /// Where `Abandon` leads.
    exit: String,
    /// Whether the code being written is for a whole pack of items, away from every edge.
    is_packed: bool,
    /// Whether it is for one item, away from every edge.
    is_interior: bool,
    /// Whether a thread may have read shared memory since the last barrier.
    has_read_shared: bool,
    /// For each port, how many bins fit in shared memory.
    shared_bins: Vec<usize>,
}

pub fn emit(kernel: &Kernel, summary: &Summary, target: &Target) -> Emitted {
    let dialect = target.dialect;
    let mut emitter = Emitter {
        kernel,
        summary,
        target: *target,
        dialect,
        threads: threads(kernel, target),
        types: Vec::new(),
        definitions: String::new(),
        defined: BTreeSet::new(),
        shared: String::new(),
        shared_bytes: 0,
        body: String::new(),
        depth: 1,
        copy: 0,
        copies: 0,
        exit: String::new(),
        is_packed: false,
        is_interior: false,
        has_read_shared: false,
        shared_bins: Vec::new(),
    };
    emitter.define_constants();
    let signature = emitter.open_ports();
    emitter.declare_variables();
    emitter.declare_storage();
    emitter.guard();
    emitter.start_merges();
    emitter.clear_failure();
    emitter.walk_grid();
    emitter.finish_merges();
    // Where a block can jump past barriers, PoCL 3.1 sends all threads the way of the first at a branch
    // that no barrier follows.
    if dialect == Dialect::OpenCl && emitter.body.contains(dialect.barrier()) {
        emitter.barrier();
    }

    let name: String = "puna_"
        .chars()
        .chain(kernel.name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_'))
        .collect();
    let Emitter { definitions, shared, body, threads, shared_bytes, .. } = emitter;
    let (preamble, head) =
        (dialect.preamble(summary, target.variant), dialect.kernel_head(threads));
    let parameters = signature.parameters.join(",\n    ");
    let text = format!(
        "{preamble}{definitions}\n{head} {name}(\n    {parameters})\n{{\n{shared}{body}}}\n"
    );
    Emitted { text, name, threads, shared_bytes, argument_bytes: signature.bytes }
}

pub fn threads(kernel: &Kernel, target: &Target) -> usize {
    let most = target.most_threads.clamp(1, MOST_THREADS);
    match kernel.frame_items() {
        _ if kernel.frame.is_none() => most,
        items => {
            let rounds = if items <= most { 1 } else { items.div_ceil(most.min(USUAL_THREADS)) };
            // Shuffles need whole warps.
            items.div_ceil(rounds).next_multiple_of(if target.dialect.has_warps() {
                target.warp_size
            } else {
                1
            })
        }
    }
}

/// The bytes of one thread's variables, in a block of `threads`.
pub fn private_bytes(kernel: &Kernel, threads: usize) -> usize {
    /// A scan holds this many values besides the item's own.
    const SCAN_VALUES: usize = 6;
    let storage = kernel.storage.iter().enumerate().filter(|(_, storage)| !storage.is_shared);
    let own = storage.map(|(number, storage)| {
        let is_scanned = any(
            &kernel.body,
            &|statement| matches!(statement, Statement::Scan(scan) if scan.storage == number),
        );
        (storage.slots().div_ceil(threads) + SCAN_VALUES * usize::from(is_scanned))
            * storage.element.size()
    });
    own.fold(variable_bytes(kernel), usize::saturating_add)
}

impl Emitter<'_> {
    /// Indents by the braces at the line's ends.
    fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.body.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
        self.depth += usize::from(line.ends_with('{'));
    }

    /// Defines a helper function once, and returns its name. `define` gives its result type and what follows the name.
    fn helper(
        &mut self,
        name: String,
        define: impl FnOnce(&mut Self) -> (String, String),
    ) -> String {
        if self.defined.insert(name.clone()) {
            let (result, rest) = define(self);
            self.definitions += &format!("{} {result} {name}{rest}\n", self.dialect.inline());
        }
        name
    }

    /// Declares an array in shared memory once.
    fn shared_array(&mut self, name: &str, element: &Type, length: usize) {
        if self.defined.insert(name.to_owned()) {
            let (space, ty, length) =
                (self.dialect.shared(), self.type_name(element), length.max(1));
            self.shared += &format!("    {space} {ty} {name}[{length}];\n");
            self.shared_bytes += (element.size().max(1) * length).next_multiple_of(8);
        }
    }

    /// Writes code in which `Abandon` leads to the end.
    fn abandonable(&mut self, write: impl FnOnce(&mut Self)) {
        self.copies += 1;
        let (exit, copy) = (format!("end{}", self.copies), self.copies);
        let outer =
            (std::mem::replace(&mut self.exit, exit), std::mem::replace(&mut self.copy, copy));
        write(self);
        put!(self, "{}:;", self.exit);
        (self.exit, self.copy) = outer;
    }
}

//! What launches and passes need to know about a kernel.

use std::collections::HashMap;

use crate::ir::visit::any;
use crate::ir::{
    Computation, IdList, Kernel, Math, Participants, Place, Port, PortId, PortKind, Root, Safety,
    Scalar, Statement, Target,
};

/// The widest access that a GPU thread makes at once, and the most items that are packed into it.
pub const PACK_BYTES: usize = 16;
const MOST_PACKED_ITEMS: usize = 4;
/// A costlier item is limited by its arithmetic rather than by memory.
const MEMORY_BOUND_COST: usize = 128;
/// Statements that a maths function is assumed to be worth.
const LIBRARY_CALL_COST: usize = 16;
/// LLVM takes neighbouring elements of up to eight numbers apart with shuffles. With AVX-512 it gathers and scatters each
/// number of a wider one, which is slower than leaving the items apart, as it does with AVX2.
const WIDEST_SHUFFLED_ELEMENT: usize = 8 * size_of::<f64>();

#[derive(Debug)]
pub struct Summary {
    /// For each port, whether it is an `Out` that every item writes whole before reading it.
    pub overwritten: IdList<PortId, bool>,
    /// For each port, whether an item or frame reaches it only at its own index of the first axis.
    pub keeps_to_member: IdList<PortId, bool>,
    /// For each port, which of its views the kernel reads and changes atomically, if any.
    pub updated_view: IdList<PortId, Option<usize>>,
    pub uses_f64: bool,
    pub uses_wide_atomics: bool,
    /// Whether results depend on how the items are arranged in dimensions.
    pub uses_coordinates: bool,
    pub has_windows: bool,
    /// Whether workers keep reductions or bins to themselves, and merge them at the end.
    pub merges: bool,
    /// Roughly the statements that one item runs, unless that depends on its data.
    pub cost: Option<usize>,
    /// The bytes of the elements that belong to one item.
    pub bytes_per_item: usize,
    /// How many neighbouring items a GPU thread should load and store at once, if that helps.
    pub pack: Option<usize>,
    is_packable: IdList<PortId, bool>,
    pub prefers_wide_vectors: bool,
    /// Whether a CPU keeps more of its reads in the cache if it walks the launch in tiles.
    pub prefers_tiles: bool,
    /// Whether it calls `sin`, `cos` or `tan`.
    pub has_angles: bool,
    /// Whether it must not run on what a failed kernel left unwritten.
    pub is_guarded: bool,
    /// How deep its statements nest. Passes recurse that far.
    pub depth: usize,
}

impl Summary {
    pub fn of(kernel: &Kernel) -> Self {
        let mut outputs =
            Outputs { read_first: vec![false; kernel.ports.len()], exits: HashMap::new() };
        let written = outputs.code(&kernel.body, Some(vec![false; kernel.ports.len()]));
        let overwritten = kernel.ports.iter().enumerate().map(|(number, port)| {
            let is_written = written.as_ref().is_some_and(|written| written[number]);
            port.kind == PortKind::Out && is_written && !outputs.read_first[number]
        });
        let elements = kernel.ports.iter().map(|port| &port.element);
        let mut types = (kernel.variables.iter().chain(elements))
            .chain(kernel.globals.iter().map(|global| &global.ty))
            .chain(kernel.constants.iter().map(|(ty, _)| ty));
        let merges_wide = |port: &Port| port.kind == PortKind::Bins && port.element.size() == 8;
        let cost = cost(&kernel.body).map(|cost| cost.max(1));
        let is_memory_bound =
            kernel.frame.is_none() && cost.is_some_and(|cost| cost <= MEMORY_BOUND_COST);
        let largest_packed = kernel
            .ports
            .iter()
            .filter(|port| is_packable(port))
            .map(|port| port.element.size())
            .max();
        let calls_library = any(&kernel.body, &|statement| {
            matches!(statement, Statement::Define(_, Computation::Math(Math::Library(_), _)))
        });
        let has_port = |test: fn(PortKind) -> bool| kernel.ports.iter().any(|port| test(port.kind));
        let has_windows = has_port(|kind| matches!(kind, PortKind::Window { .. }));
        let stores_wide_elements =
            kernel.storage.iter().any(|storage| storage.element.size() > WIDEST_SHUFFLED_ELEMENT);
        Self {
            overwritten: overwritten.collect(),
            keeps_to_member: super::members::keeps_to_member(kernel),
            updated_view: super::updates::updated_views(kernel),
            uses_f64: types.any(|ty| ty.contains(Scalar::F64)),
            uses_wide_atomics: kernel.ports.iter().any(merges_wide)
                || any(
                    &kernel.body,
                    &|statement| matches!(statement, Statement::Define(_, Computation::Atomic(_, place, _)) if place.ty.size() == 8),
                ),
            // The CPU's unchecked reads of a window must not rest on what the twin says of them.
            uses_coordinates: has_windows
                || any(&kernel.body, &|statement| {
                    matches!(statement, Statement::Define(_, Computation::Coordinate(..)))
                }),
            has_windows,
            merges: has_port(|kind| matches!(kind, PortKind::Reduction(_) | PortKind::Bins)),
            cost,
            bytes_per_item: kernel
                .ports
                .iter()
                .filter(|port| port.kind.is_per_item())
                .map(|port| port.element.size())
                .sum(),
            pack: largest_packed
                .filter(|_| is_memory_bound)
                .map(|size| (PACK_BYTES / size).min(MOST_PACKED_ITEMS)),
            is_packable: kernel.ports.iter().map(is_packable).collect(),
            prefers_wide_vectors: (calls_library || !is_memory_bound) && !stores_wide_elements,
            prefers_tiles: super::locality::prefers_tiles(kernel),
            has_angles: any(&kernel.body, &|statement| {
                matches!(
                    statement,
                    Statement::Define(
                        _,
                        Computation::Math(Math::Library("sin" | "cos" | "tan"), _)
                    )
                )
            }),
            // Parts would overlap if their offsets came from a scan that failed.
            is_guarded: any(&kernel.body, &is_hazard)
                || has_port(|kind| kind == PortKind::Part { is_writable: true }),
            depth: depth(&kernel.body),
        }
    }

    /// How many elements of a port make a pack, if it takes part in them.
    #[inline]
    pub fn pack_of(&self, port: PortId) -> Option<usize> {
        self.pack.filter(|_| self.is_packable[port])
    }
}

/// Whether a statement must not run on arbitrary values: a loop whose length is not a constant may never
/// end, and `unsafe` code may rely on a check that failed.
pub fn is_hazard(statement: &Statement) -> bool {
    let is_unsafe = |place: &Place| matches!(place.root, Root::Element(_, _, Safety::Promised));
    matches!(statement, Statement::Loop(None, _)) || statement.place().is_some_and(is_unsafe)
}

fn depth(code: &[Statement]) -> usize {
    code.iter().flat_map(Statement::nested).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

fn is_packable(port: &Port) -> bool {
    port.kind.is_per_item()
        && port.element.size().is_power_of_two()
        && port.element.size() <= PACK_BYTES
}

fn cost(code: &[Statement]) -> Option<usize> {
    let one = |statement: &Statement| match statement {
        Statement::Loop(passes, body) => cost(body)?.checked_mul((*passes)?),
        Statement::Define(_, Computation::Math(Math::Library(_), _)) => Some(LIBRARY_CALL_COST),
        _ => statement.nested().try_fold(1usize, |sum, inner| sum.checked_add(cost(inner)?)),
    };
    code.iter().try_fold(0usize, |sum, statement| sum.checked_add(one(statement)?))
}

/// Which ports are surely written at some point of an item, or `None` if no item gets there.
type Written = Option<Vec<bool>>;

fn meet(a: Written, b: Written) -> Written {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.iter().zip(b).map(|(a, b)| *a && b).collect()),
        (a, b) => a.or(b),
    }
}

struct Outputs {
    read_first: Vec<bool>,
    exits: HashMap<Target, Written>,
}

impl Outputs {
    fn code(&mut self, code: &[Statement], written: Written) -> Written {
        code.iter().fold(written, |written, statement| self.statement(statement, written?))
    }

    fn statement(&mut self, statement: &Statement, mut written: Vec<bool>) -> Written {
        match statement {
            Statement::Define(_, Computation::Load(Place { root: Root::Own(port), .. })) => {
                self.read_first[port.0] |= !written[port.0];
            }
            Statement::Store(Place { root: Root::Own(port), path, .. }, _) => {
                written[port.0] |= path.is_empty()
            }
            Statement::If(_, then, otherwise) => {
                return meet(
                    self.code(then, Some(written.clone())),
                    self.code(otherwise, Some(written)),
                );
            }
            // Later passes have written no less than the first, and only an exit leads out.
            Statement::Loop(_, body) => return self.code(body, Some(written)).and(None),
            Statement::Labelled(target, body) => {
                let through = self.code(body, Some(written));
                return meet(through, self.exits.remove(target).flatten());
            }
            Statement::Exit(target) => {
                let earlier = self.exits.remove(target).flatten();
                self.exits.insert(*target, meet(earlier, Some(written)));
                return None;
            }
            // The outputs of a failed launch are never handed to anyone.
            Statement::Abandon => return None,
            // One item's writes say nothing about the others'.
            Statement::Phase(Participants::First, body) => {
                drop(self.code(body, Some(written.clone())))
            }
            Statement::Phase(_, body) => return self.code(body, Some(written)),
            Statement::Item(body) => return self.code(body, Some(written)),
            // These write no output whole, or only come from passes, which run after this.
            Statement::Define(..)
            | Statement::Store(..)
            | Statement::Report(..)
            | Statement::Accumulate { .. }
            | Statement::Bin { .. }
            | Statement::Scan(_)
            | Statement::Exchange(_)
            | Statement::For(_)
            | Statement::Barrier
            | Statement::Divider
            | Statement::Fence
            | Statement::Member(..)
            | Statement::StorePack(..) => {}
        }
        Some(written)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_output_is_overwritten_if_every_path_writes_it_before_reading() {
        let is_overwritten =
            |build: fn(&Builder<'_>)| Summary::of(&item_kernel(build)).overwritten[OUT];
        assert!(is_overwritten(|b| b.store(own(OUT), word(1))));
        assert!(!is_overwritten(|b| b.store(own(OUT), b.load(own(OUT)))));
        assert!(!is_overwritten(|b| b.when(coin(b), || b.store(own(OUT), word(1)))));
        assert!(is_overwritten(|b| b.branch(
            coin(b),
            || b.store(own(OUT), word(1)),
            || b.push(Statement::Abandon)
        )));
    }

    #[test]
    fn a_frame_that_stores_wide_elements_avoids_the_widest_vectors() {
        let prefers_wide_vectors = |words| {
            let mut kernel = frame_kernel(64, |_| ());
            kernel.storage.push(crate::ir::Storage::shared(array(words), vec![64]));
            Summary::of(&kernel).prefers_wide_vectors
        };
        assert!(prefers_wide_vectors(4) && !prefers_wide_vectors(28));
    }

    #[test]
    fn only_unbounded_loops_and_unsafe_accesses_need_a_guard() {
        let is_guarded = |build: fn(&Builder<'_>)| Summary::of(&item_kernel(build)).is_guarded;
        assert!(is_guarded(hazard));
        assert!(is_guarded(|b| _ = b.load(Place::whole(
            Root::Element(TABLE, vec![word(0)], Safety::Promised),
            Scalar::U32.into()
        ))));
        assert!(!is_guarded(|b| counted(b, 1000, |k| _ = b.load(table(k)))));
    }
}

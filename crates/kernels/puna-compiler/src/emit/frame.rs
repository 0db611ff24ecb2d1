//! Frames and their phases. A block runs one frame at a time, and a thread takes every `threads`-th slot in turn.

use super::{Emitter, Variant, put};
use crate::ir::visit::any;
use crate::ir::{Computation, Operand, Participants, Place, PortKind, Root, Scalar, Statement};

/// Up to here turns are unrolled, which keeps per-item values in registers.
const MOST_UNROLLED_TURNS: usize = 16;
/// The shared flag by which a failed item stops its frame.
const HAS_FAILED: &str = "has_failed";

impl Emitter<'_> {
    pub(super) fn declare_storage(&mut self) {
        for (number, storage) in self.kernel.storage.iter().enumerate() {
            if storage.is_shared {
                self.shared_array(&format!("s{number}"), &storage.element, storage.slots());
            } else {
                let ty = self.type_name(&storage.element);
                put!(self, "{ty} s{number}[{}];", storage.slots().div_ceil(self.threads));
            }
        }
        if any(&self.kernel.body, &|statement| matches!(statement, Statement::StopIfAny(_))) {
            self.shared_array(HAS_FAILED, &Scalar::U32.into(), 1);
        }
        let scanned = (0..self.kernel.storage.len()).filter(|&storage| {
            any(
                &self.kernel.body,
                &|statement| matches!(statement, Statement::Scan(scan) if scan.storage == storage),
            )
        });
        for storage in scanned.collect::<Vec<_>>() {
            self.declare_scan_space(&self.kernel.storage[storage].element);
        }
    }

    pub(super) fn clear_failure(&mut self) {
        if self.defined.contains(HAS_FAILED) {
            put!(self, "u32 must_stop;");
            put!(self, "if (thread == 0) {HAS_FAILED}[0] = 0;");
            self.barrier();
        }
    }

    pub(super) fn stop_if_any(&mut self, condition: Operand) {
        put!(self, "if ({}) {HAS_FAILED}[0] = 1;", self.operand(condition));
        self.barrier();
        put!(self, "must_stop = {HAS_FAILED}[0];");
        self.barrier();
        put!(self, "if (must_stop) goto {};", self.exit);
    }

    pub(super) fn frame(&mut self) {
        for (axis, size) in self.kernel.frame.iter().flatten().enumerate() {
            put!(self, "const idx o{axis} = f{axis} * {size};");
        }
        // The block may have run another frame.
        self.has_read_shared = self.target.variant != Variant::Direct;
        self.abandonable(|emitter| emitter.block(&emitter.kernel.body));
    }

    pub(super) fn barrier(&mut self) {
        self.line(self.dialect.barrier());
        self.has_read_shared = false;
    }

    pub(super) fn reads_shared(&self, statement: &Statement) -> bool {
        let is_read = |statement: &Statement| {
            matches!(
                statement,
                Statement::Define(_, Computation::Load(Place { root: Root::Shared(..), .. }))
            )
        };
        !self.kernel.storage.is_empty() && any(std::slice::from_ref(statement), &is_read)
    }

    /// Opens a loop over this thread's share of `slots`, and names each as `slot`.
    pub(super) fn open_turns(&mut self, slots: usize) {
        let turns = slots.div_ceil(self.threads);
        if turns == 1 {
            put!(self, "{{");
            put!(self, "const u32 turn = 0;");
        } else {
            if turns <= MOST_UNROLLED_TURNS && self.dialect.has_warps() {
                put!(self, "#pragma unroll");
            }
            put!(self, "for (u32 turn = 0; turn < {turns}; turn++) {{");
        }
        put!(self, "const u32 slot = thread + turn * threads;");
    }

    /// Names the coordinates of the item in `slot`, and returns the test of whether it is live.
    pub(super) fn name_item(&mut self) -> String {
        let (mut is_live, mut below) =
            (format!("slot < {}", self.kernel.frame_items()), self.kernel.frame_items());
        for (axis, size) in self.kernel.frame.iter().flatten().enumerate() {
            below /= size;
            put!(self, "const idx l{axis} = slot / {below} % {size}, c{axis} = o{axis} + l{axis};");
            is_live += &format!(" && c{axis} < e{axis}");
        }
        is_live
    }

    pub(super) fn phase(&mut self, participants: Participants, body: &[Statement]) {
        let writes_shared = any(body, &|statement| {
            matches!(statement, Statement::Store(Place { root: Root::Shared(..), .. }, _))
        });
        let meets_others_in_memory = any(body, &|statement| match statement {
            Statement::Define(_, Computation::Atomic(..)) => true,
            Statement::Define(_, Computation::Load(place)) | Statement::Store(place, _) => {
                matches!(place.root, Root::Element(port, ..) if self.kernel.ports[port].kind == PortKind::Scatter)
            }
            _ => false,
        });
        if writes_shared && self.has_read_shared {
            self.barrier();
        }
        let slots = match participants {
            Participants::Items => self.kernel.frame_items(),
            Participants::First => 1,
            Participants::Slots(slots) => slots,
        };
        self.open_turns(slots);
        let mut takes_part = format!("slot < {slots}");
        if !matches!(participants, Participants::Slots(_)) {
            let is_live = self.name_item();
            takes_part = if participants == Participants::Items { is_live } else { takes_part };
        }
        put!(self, "if ({takes_part}) {{");
        self.item_code(body);
        put!(self, "}}");
        put!(self, "}}");
        if writes_shared || meets_others_in_memory {
            self.barrier();
        }
    }
}

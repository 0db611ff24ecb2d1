//! A frame's reduce and scan.
//!
//! Threads form groups: warps, or without them runs in shared memory. Each turn scans within the groups, and
//! then every thread folds the groups' totals in order. An operator has no identity and a partial frame has
//! holes, so each value `x` has a flag `has_x` beside it.

use super::{Emitter, put};
use crate::ir::{Scalar, Scan, ScanKind, Type};

/// The threads of a group where there are no warps.
const RUN: usize = 16;

impl Emitter<'_> {
    fn group_size(&self) -> usize {
        if self.dialect.has_warps() { self.target.warp_size } else { RUN }
    }

    pub(super) fn declare_scan_space(&mut self, element: &Type) {
        let length =
            if self.dialect.has_warps() { self.threads / self.group_size() } else { self.threads };
        let name = self.type_name(element);
        self.shared_array(&format!("scanned_{name}"), element, length);
        self.shared_array("has_scanned", &Scalar::U8.into(), length);
    }

    /// Sets `result` to the combination of `left` and `right`, or to whichever of them there is.
    fn join(&mut self, scan: &Scan, result: &str, left: &str, right: &str) {
        let [a, b] = scan.operands;
        put!(self, "if (has_{left} && has_{right}) {{");
        put!(self, "v{a} = {left}; v{b} = {right};");
        self.abandonable(|emitter| {
            emitter.block(&scan.operator);
            put!(emitter, "v{a} = {};", emitter.operand(scan.combined));
        });
        put!(self, "{result} = v{a}; has_{result} = 1;");
        put!(self, "}} else if (has_{left}) {{");
        put!(self, "{result} = {left}; has_{result} = 1;");
        put!(self, "}} else {{");
        put!(self, "{result} = {right}; has_{result} = has_{right};");
        put!(self, "}}");
    }

    pub(super) fn scan(&mut self, scan: &Scan) {
        let element = &self.kernel.storage[scan.storage].element;
        if element.size() == 0 {
            return;
        }
        let (ty, size, values) =
            (self.type_name(element), self.group_size(), format!("s{}[turn]", scan.storage));
        put!(self, "{{");
        put!(self, "{ty} total = {{0}};");
        put!(self, "u8 has_total = 0;");
        if let ScanKind::Exclusive(first) = scan.kind {
            put!(self, "total = {}; has_total = 1;", self.operand(first));
        }
        self.open_turns(self.kernel.frame_items());
        let is_live = self.name_item();
        put!(self, "const u8 is_live = {is_live};");
        put!(self, "{ty} own = total, before = total, other = total, prefix = total;");
        put!(self, "u8 has_own = is_live, has_before = 0, has_other = 0, has_prefix = 0;");
        put!(self, "if (is_live) own = {values};");
        let last_of_group = if self.dialect.has_warps() {
            self.scan_warps(scan, element)
        } else {
            self.scan_runs(scan, &ty)
        };
        put!(self, "for (u32 group = 0; group < {}; group++) {{", self.threads.div_ceil(size));
        put!(self, "if (group == thread / {size}) {{ prefix = total; has_prefix = has_total; }}");
        put!(
            self,
            "other = scanned_{ty}[{last_of_group}]; has_other = has_scanned[{last_of_group}];"
        );
        self.join(scan, "total", "total", "other");
        put!(self, "}}");
        if !matches!(scan.kind, ScanKind::TotalOnly) {
            put!(self, "if (is_live) {{");
            self.join(
                scan,
                "other",
                "prefix",
                if matches!(scan.kind, ScanKind::Inclusive) { "own" } else { "before" },
            );
            put!(self, "{values} = other;");
            put!(self, "}}");
        }
        self.barrier();
        put!(self, "}}");
        put!(self, "v{} = total;", scan.total);
        put!(self, "}}");
    }

    /// Scans `own` within its group, sets `before`, and returns where the total of `group` is in shared memory.
    fn scan_warps(&mut self, scan: &Scan, element: &Type) -> String {
        let (ty, size) = (self.type_name(element), self.group_size());
        let below = self.helper(format!("below_{ty}"), |emitter| {
            let (words, shuffled) = (
                element.size().div_ceil(4),
                emitter.dialect.shuffle_up("parts.words[word]", "distance"),
            );
            let body = format!(
                "({ty} value, u32 distance) {{
    union {{ u32 words[{words}]; {ty} whole; }} parts = {{}};
    parts.whole = value;
    #pragma unroll
    for (u32 word = 0; word < {words}; word++) parts.words[word] = {shuffled};
    return parts.whole;
}}"
            );
            (ty.clone(), body)
        });
        let has_below = |distance| {
            format!("{} && lane >= {distance}", self.dialect.shuffle_up("(u32)has_own", distance))
        };
        let (has_other, has_before) = (has_below("distance"), has_below("1"));
        put!(self, "const u32 lane = thread % {size};");
        put!(self, "for (u32 distance = 1; distance < {size}; distance *= 2) {{");
        put!(self, "other = {below}(own, distance); has_other = {has_other};");
        self.join(scan, "own", "other", "own");
        put!(self, "}}");
        put!(self, "before = {below}(own, 1); has_before = {has_before};");
        put!(
            self,
            "if (lane == {}) {{ scanned_{ty}[thread / {size}] = own; has_scanned[thread / {size}] = has_own; }}",
            size - 1
        );
        self.barrier();
        "group".to_owned()
    }

    /// Like [`scan_warps`](Self::scan_warps). The first thread of each run scans it.
    fn scan_runs(&mut self, scan: &Scan, ty: &str) -> String {
        put!(self, "scanned_{ty}[thread] = own; has_scanned[thread] = has_own;");
        self.barrier();
        put!(self, "if (thread % {RUN} == 0) {{");
        put!(
            self,
            "for (u32 next = thread + 1; next < thread + {RUN} && next < threads; next++) {{"
        );
        put!(self, "other = scanned_{ty}[next]; has_other = has_scanned[next];");
        self.join(scan, "own", "own", "other");
        put!(self, "scanned_{ty}[next] = own; has_scanned[next] = has_own;");
        put!(self, "}}");
        put!(self, "}}");
        self.barrier();
        put!(self, "own = scanned_{ty}[thread]; has_own = has_scanned[thread];");
        put!(
            self,
            "if (thread % {RUN} != 0) {{ before = scanned_{ty}[thread - 1]; has_before = has_scanned[thread - 1]; }}"
        );
        format!("min(group * {RUN} + {}, threads - 1)", RUN - 1)
    }
}

//! The operations that take several lines of C. Each is a function, defined at its first use.

use super::Printer;
use super::atomic::AddressSpace;
use super::types::scalar_name;
use crate::ir::{AtomicOp, Scalar, Type, border_rule};

impl Printer<'_> {
    /// Fills in the abort record, if this thread is the first on its stream to fail. The fields are those of
    /// `puna_core::hal::AbortRecord`, and there are `count` from the culprit on.
    ///
    /// Threads compete for the scratch word. The record may be across a bus that drops atomics.
    pub(super) fn fail(&self, count: usize) -> String {
        self.helper("void", format!("fail{count}"), || {
            let exchange =
                self.atomic(AtomicOp::CompareExchange, Scalar::U32, AddressSpace::Global);
            let global = self.dialect.to_global;
            let parameters = String::from_iter((1..=count).map(|field| format!(", u64 n{field}")));
            let store = |field| format!("    (({global}u64*)record)[{field}] = n{field};\n");
            let stores = String::from_iter((1..=count).map(store));
            format!(
                "({global}u32* record, {global}u32* has_failed, u32 ticket, u32 site{parameters}) {{
    if ({exchange}(has_failed, 0u, 1u) != 0) return;
    record[0] = ticket;
    record[1] = site;
{stores}}}"
            )
        })
    }

    pub(super) fn fold(&self, ty: Scalar) -> String {
        let (ty, wrap, mirror) = (scalar_name(ty), border_rule::WRAP, border_rule::MIRROR);
        self.helper(ty, format!("fold_{ty}"), || {
            format!(
                "({ty} index, {ty} extent, {ty} rule) {{
    if (rule != {wrap} && rule != {mirror}) return index < 0 ? 0 : extent - 1;
    const {ty} rest = index % extent, laps = index / extent - (rest < 0), inside = rest < 0 ? rest + extent : rest;
    return rule == {mirror} && (laps & 1) ? extent - 1 - inside : inside;
}}"
            )
        })
    }

    pub(super) fn opaque(&self, ty: Scalar) -> String {
        let ty = scalar_name(ty);
        self.helper(ty, format!("opaque_{ty}"), || {
            format!("({ty} value) {{\n    volatile {ty} copy = value;\n    return copy;\n}}")
        })
    }

    /// Shuffles a value of any type, a word at a time.
    pub(super) fn shuffle(&self, name: &str, call: Option<&str>, ty: &Type) -> String {
        let shuffle = call.expect("only a profile with shuffles leads to one");
        let (words, ty) = (ty.size().div_ceil(4), self.type_name(ty));
        self.helper(&ty, format!("{name}_{ty}"), || {
            format!(
                "({ty} value, u32 lanes) {{
    union {{ u32 words[{words}]; {ty} whole; }} parts = {{}};
    parts.whole = value;
    #pragma unroll
    for (u32 word = 0; word < {words}; word++) parts.words[word] = {shuffle}parts.words[word], lanes);
    return parts.whole;
}}"
            )
        })
    }

    /// A struct around an array, whose alignment lets a compiler move it in one access.
    fn aligned(&self, array: &Type) -> String {
        let (bytes, ty) = (array.size(), self.type_name(array));
        self.define_once(format!("pack_{ty}"), |name| {
            format!("struct alignas({bytes}) {name} {{ {ty} whole; }};")
        })
    }

    pub(super) fn load_pack(&self, array: &Type) -> String {
        let (pack, ty) = (self.aligned(array), self.type_name(array));
        self.helper(&ty, format!("load_{pack}"), || {
            format!("(const void* from) {{ const {pack} pack = *(const {pack}*)from; return pack.whole; }}")
        })
    }

    pub(super) fn store_pack(&self, array: &Type) -> String {
        let (pack, ty) = (self.aligned(array), self.type_name(array));
        self.helper("void", format!("store_{pack}"), || {
            format!(
                "(void* to, {ty} whole) {{ const {pack} pack = {{whole}}; *({pack}*)to = pack; }}"
            )
        })
    }
}

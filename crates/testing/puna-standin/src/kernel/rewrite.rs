//! The parts of CUDA C that macros cannot turn into C++.

use std::fmt::Write;
use std::sync::LazyLock;

use regex_lite::Regex;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Rewrites preprocessed source, and appends a description of each kernel with C linkage.
pub(super) fn rewrite(source: &str) -> String {
    static BOUNDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"__puna_bounds_begin([^@]*)@"));
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+)\s*\("));
    static DYNAMIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"extern\s+__shared__([^;]*);"));

    // The patterns are slow on long text, and the prelude has nothing for them.
    let (prelude, source) = source.split_once("__puna_prelude_end").unwrap_or(("", source));
    let mut descriptions = String::new();
    for (at, _) in source.match_indices("__global__") {
        let start = source[..at].rfind([';', '}', '{']).map_or(0, |end| end + 1);
        let Some(end) = source[at..].find(['{', ';']).map(|end| at + end) else {
            continue;
        };
        let head = &source[start..end];
        let bounds = BOUNDS.captures(head).map_or("1024".to_owned(), |bounds| bounds[1].to_owned());
        let head = BOUNDS.replace(head, "");
        let is_definition = source[end..].starts_with('{') && !head.contains("template");
        if is_definition && let Some(name) = NAME.captures(&head) {
            let name = &name[1];
            let _ = writeln!(
                descriptions,
                "extern \"C\" const auto __puna_kernel_{name} = __puna::describe<{name}>({bounds});"
            );
        }
    }
    let source = BOUNDS.replace_all(source, "");
    let source = DYNAMIC.replace_all(&source, r#"extern $1 __asm__("__puna_dynamic_shared");"#);
    let source = source.replace("__global__", "").replace("static __shared__", "__shared__");
    let source = source.replace("__shared__", r#"static __attribute__((section("puna_shared")))"#);
    format!("{prelude}{source}\n{descriptions}")
}

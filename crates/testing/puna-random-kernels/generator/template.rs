//! Functions that a `macro_rules` macro writes.
//!
//! The caller passes the names `a`, `b` and so on, which the macro knows as `$a` and `$b`. So its `a` and its
//! `$a` are two variables with one spelling, which only hygiene tells apart. A label is passed in the same way.

use crate::scope::{Author, Construct, Generator, SHARED_LABEL, SHARED_NAMES};
use crate::types::TypeName;

impl Generator {
    /// The function that `write` gives, within a macro if templates are switched on.
    pub fn template(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        if !self.writes(Construct::Templates) {
            return self.scoped(write);
        }
        self.author = Author::Template;
        let function = self.scoped(write);
        self.author = Author::Module;

        let mut inputs = Vec::new();
        for name in SHARED_NAMES {
            inputs.push((format!("${name}:ident"), self.spell(name)));
        }
        inputs.push((format!("${SHARED_LABEL}:lifetime"), format!("'{SHARED_LABEL}")));
        for (number, fragment) in self.fragments.drain(..).enumerate() {
            inputs.push((format!("$fragment{number}:expr"), fragment));
        }
        let (parameters, arguments): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        let (name, parameters, arguments) =
            (self.unique("template"), parameters.join(", "), arguments.join(",\n"));
        format!(
            "macro_rules! {name} {{ ({parameters}) => {{\n{function}}}; }}\n{name}!({arguments});\n"
        )
    }

    /// An expression that the caller passes in, and which therefore sees only the caller's variables.
    pub fn fragment(&mut self, ty: TypeName, depth: usize) -> String {
        self.author = Author::Caller;
        let text = self.scoped(|generator| {
            let is_callers = |text: &str| text.starts_with('$');
            // The item `i` is the macro's.
            generator.places.retain(|at| is_callers(&at.variable) && !at.pattern.contains("[i]"));
            generator.expression(ty, depth)
        });
        self.author = Author::Template;
        // Without parentheses, only the fragment's invisible group keeps its operators from mixing with
        // those around it. rustc itself misreads a bare comparison or `if` in some places, so a `bool` keeps them.
        let text = if ty == "bool" { &text } else { without_parentheses(&text) };
        self.fragments.push(text.replace('$', ""));
        format!("$fragment{}", self.fragments.len() - 1)
    }
}

fn without_parentheses(text: &str) -> &str {
    let stays_open = |inner: &&str| {
        let depth = inner.chars().try_fold(0usize, |depth, symbol| match symbol {
            '(' => Some(depth + 1),
            ')' => depth.checked_sub(1),
            _ => Some(depth),
        });
        depth.is_some()
    };
    text.strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .filter(stays_open)
        .unwrap_or(text)
}

//! Blocks and their statements.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use puna_syntax::{Node, Pattern, SlotId};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Block, Expr, Ident, Item, Pat, Stmt, Type};

use super::slots::Run;
use super::{Code, Form, Walker, unsupported};
use crate::names;

/// The constants and imports of one block, any of which hides a variable from outside that has its name.
#[derive(Default)]
pub struct Items {
    /// How many bindings were in scope outside the block.
    pub depth: usize,
    names: Vec<String>,
    has_glob: bool,
    /// For each spelling that was asked about, the slot that says whether an item has it.
    pub probes: HashMap<String, SlotId>,
    /// The statements that fill those slots, which open the block.
    pub prelude: TokenStream,
}

impl Items {
    pub fn may_declare(&self, spelling: &str) -> bool {
        self.has_glob || self.names.iter().any(|name| name == spelling)
    }

    fn add(&mut self, name: &Ident) {
        self.names.push(names::spelling(name));
    }
}

impl Visit<'_> for Items {
    fn visit_item_const(&mut self, constant: &syn::ItemConst) {
        self.add(&constant.ident);
    }

    fn visit_use_name(&mut self, import: &syn::UseName) {
        self.add(&import.ident);
    }

    fn visit_use_rename(&mut self, import: &syn::UseRename) {
        self.add(&import.rename);
    }

    fn visit_use_glob(&mut self, _: &syn::UseGlob) {
        self.has_glob = true;
    }
}

impl Walker {
    pub(super) fn block(&mut self, block: &Block) -> syn::Result<Code> {
        let mut items = Items { depth: self.scopes.bindings.len(), ..Items::default() };
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                items.visit_item(item);
            }
        }
        self.items.push(items);
        let outer = std::mem::take(&mut self.open);
        let (mut runs, syntax) = self.scoped(|walker| walker.statements(&block.stmts))?;
        runs.splice(
            0..0,
            self.items.pop().map(|items| Run { rust: items.prelude, open: Vec::new() }),
        );
        let Run { rust, open } = self.slots.join(runs);
        self.open = outer;
        self.open.extend(open);
        Ok(Code { rust: quote_spanned!(block.brace_token.span.join()=> { #rust }), syntax })
    }

    fn statements(&mut self, statements: &[Stmt]) -> syn::Result<(Vec<Run>, Node)> {
        let (mut runs, mut nodes, mut has_value) = (Vec::new(), Vec::new(), false);
        for statement in statements {
            let (Code { mut rust, syntax }, semicolon) = match statement {
                Stmt::Local(local) => (self.local(local)?, Some(local.semi_token)),
                Stmt::Expr(Expr::Verbatim(nothing), _) if nothing.is_empty() => continue,
                Stmt::Expr(expr, semicolon) => (self.expr(expr)?, *semicolon),
                Stmt::Macro(call) => (self.failure(&call.mac)?, call.semi_token),
                Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                    runs.push(Run { rust: item.to_token_stream(), open: Vec::new() });
                    continue;
                }
                Stmt::Item(item) => {
                    return Err(unsupported(item, "a nested item", "move it out of the function"));
                }
            };
            semicolon.to_tokens(&mut rust);
            runs.push(Run { rust, open: std::mem::take(&mut self.open) });
            nodes.push(syntax);
            has_value = semicolon.is_none();
        }
        Ok((runs, Node::Block(nodes, has_value)))
    }

    fn local(&mut self, local: &syn::Local) -> syn::Result<Code> {
        let syn::Local { attrs, let_token, pat, init, .. } = local;
        let (mut value, mut syntax) = (TokenStream::new(), None);
        if let Some(init) = init {
            let mut code = self.expr(&init.expr)?;
            if let Pat::Type(typed) = pat {
                code = self.coerced(code, &typed.ty);
            }
            let (equals, Code { rust, syntax: node }) = (init.eq_token, code);
            value = quote!(#equals #rust);
            if let Some((keyword, otherwise)) = &init.diverge {
                let Code { rust: otherwise, syntax: other_node } = self.expr(otherwise)?;
                let (pattern, questions) = self.asking(|walker| walker.refutable_pattern(pat))?;
                let questions = (!questions.is_empty()).then(|| quote!(; { #questions }));
                return Ok(Code {
                    rust: quote!(#(#attrs)* #let_token #pat #value #keyword #otherwise #questions),
                    syntax: Node::LetElse(pattern, node.into(), other_node.into()),
                });
            }
            syntax = Some(node.into());
        }
        let pattern = self.pattern(pat)?;
        if let (Pattern::Bind(..), Pat::Ident(_), Some(init)) = (&pattern, pat, init)
            && let Some(variable) = self.scopes.bindings.last_mut()
        {
            variable.is_exclusive_reference =
                matches!(&*init.expr, Expr::Reference(borrow) if borrow.mutability.is_some());
        }
        Ok(Code {
            rust: quote!(#(#attrs)* #let_token #pat #value),
            syntax: Node::Let(pattern, syntax),
        })
    }

    /// A value that rustc brings to the type `ty`, perhaps through a `Deref` that devices do not have.
    fn coerced(&mut self, code: Code, ty: &Type) -> Code {
        let is_number = matches!(ty, Type::Path(path) if path.path.get_ident().is_some_and(names::is_primitive));
        if is_number || self.form == Form::Cpu {
            return code;
        }
        let (Code { rust, syntax }, (slot, id), span) = (code, self.slot(), ty.span());
        Code {
            rust: quote_spanned!(span=> __puna::declared::<#ty>(#slot, #rust)),
            syntax: Node::Coerced(id, syntax.into(), self.lines.id(span)),
        }
    }
}

/// The syntax tree cannot follow a `#[cfg]`, so the two forms would differ.
pub fn refuse_conditions(block: &Block) -> syn::Result<()> {
    struct FindCondition(Option<syn::Error>);
    impl Visit<'_> for FindCondition {
        fn visit_attribute(&mut self, attribute: &syn::Attribute) {
            let lists_condition = names::is_attribute(attribute, "cfg_attr")
                && crate::attributes::words(attribute).iter().any(|word| word == "cfg");
            if lists_condition || names::is_attribute(attribute, "cfg") {
                self.0 = Some(unsupported(attribute, "`#[cfg]`", "use `if cfg!(..)`"));
            }
        }
    }
    let mut find = FindCondition(None);
    find.visit_block(block);
    find.0.map_or(Ok(()), Err)
}

//! Patterns. The Rust code keeps them as written, so only their syntax is produced.

use proc_macro2::TokenStream;
use puna_syntax::{Limit, Pattern};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Expr, Pat, PatIdent, RangeLimits, Type, UnOp};

use super::expr::literal_syntax;
use super::scope::Namespace;
use super::{Form, Walker, name, unsupported};
use crate::function::closure_signature;
use crate::names;

/// What a bare name can be in the pattern that is being walked.
enum Context<'a> {
    /// The pattern always matches, so it is a new variable.
    Irrefutable,
    /// A variable or a constant. The statements that ask rustc are added to `questions`.
    Arm { questions: &'a mut TokenStream, is_alternative: bool },
}

impl Walker {
    /// A pattern that always matches.
    pub(super) fn pattern(&mut self, pattern: &Pat) -> syn::Result<Pattern> {
        self.any_pattern(pattern, &mut Context::Irrefutable)
    }

    /// The pattern of a `match` arm. The arm's body has to start with the statements that are added to `questions`.
    pub(super) fn refutable_pattern(
        &mut self,
        pattern: &Pat,
        questions: &mut TokenStream,
    ) -> syn::Result<Pattern> {
        self.any_pattern(pattern, &mut Context::Arm { questions, is_alternative: false })
    }

    pub(super) fn typed_pattern(&mut self, pattern: &Pat, ty: &Type) -> syn::Result<Pattern> {
        let syntax = self.pattern(pattern)?;
        if let (Pat::Ident(_), Some(variable)) = (pattern, self.scopes.bindings.last_mut()) {
            variable.is_exclusive_reference =
                matches!(ty, Type::Reference(reference) if reference.mutability.is_some());
            variable.is_frame = crate::kernel::is_frame(ty);
            variable.is_closure = closure_signature(ty).is_some();
        }
        Ok(syntax)
    }

    fn any_pattern(&mut self, pattern: &Pat, context: &mut Context<'_>) -> syn::Result<Pattern> {
        Ok(match pattern {
            Pat::Paren(inner) => return self.any_pattern(&inner.pat, context),
            Pat::Type(typed) => return self.typed_pattern(&typed.pat, &typed.ty),
            Pat::Wild(_) => Pattern::Any,
            Pat::Rest(_) => Pattern::Rest,
            Pat::Ident(binding) => return self.named_pattern(binding, context),
            Pat::Reference(reference) => {
                Pattern::Deref(self.any_pattern(&reference.pat, context)?.into())
            }
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::Slice(syn::PatSlice { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                Pattern::Parts(self.patterns(elems, context)?)
            }
            Pat::Struct(record) => {
                let labels = record.fields.iter().map(|field| names::label(&field.member));
                let parts =
                    self.patterns(record.fields.iter().map(|field| &*field.pat), context)?;
                Pattern::Fields(labels.zip(parts).collect())
            }
            Pat::Or(choices) => return self.alternatives(choices, context),
            Pat::Lit(literal) => {
                Pattern::Equal(Limit::Literal(literal_syntax(&literal.lit, false)?))
            }
            Pat::Path(path) => Pattern::Equal(self.pattern_constant(path, context)),
            Pat::Range(range) => Pattern::Range(
                self.limit(range.start.as_deref(), context)?,
                self.limit(range.end.as_deref(), context)?,
                matches!(range.limits, RangeLimits::Closed(_)),
            ),
            _ => return Err(unsupported(pattern, "this kind of pattern", "match on numbers")),
        })
    }

    fn named_pattern(
        &mut self,
        binding: &PatIdent,
        context: &mut Context<'_>,
    ) -> syn::Result<Pattern> {
        if let Some(keyword) = binding.by_ref {
            return Err(unsupported(keyword, "`ref`", "borrow the value with `&`"));
        }
        let (name, is_mutable, id) =
            (&binding.ident, binding.mutability.is_some(), self.fresh_id());
        let inner = match (&binding.subpat, &mut *context) {
            (Some((_, inner)), _) if matches!(**inner, Pat::Rest(_)) => {
                return Err(unsupported(
                    binding,
                    "a name for the rest of an array",
                    "index the array",
                ));
            }
            (Some((_, inner)), _) => self.any_pattern(inner, context)?,
            (None, Context::Arm { is_alternative: true, .. }) if !is_mutable => {
                return Ok(Pattern::Equal(self.pattern_constant(name, context)));
            }
            (None, Context::Arm { questions, .. }) if !is_mutable => {
                let (slot, probe) = self.slot();
                questions.extend((self.form == Form::Witness).then(|| name::probe(&slot, name)));
                self.scopes.declare(Namespace::Variable, name, id).probe = Some(probe);
                return Ok(Pattern::BindOrEqual(id, probe));
            }
            (None, _) => Pattern::Any,
        };
        self.scopes.declare(Namespace::Variable, name, id).is_mutable = is_mutable;
        Ok(Pattern::Bind(id, is_mutable, inner.into()))
    }

    /// rustc demands that a variable is in every case, so a name that one case lacks is a constant.
    fn alternatives(
        &mut self,
        choices: &syn::PatOr,
        context: &mut Context<'_>,
    ) -> syn::Result<Pattern> {
        let cases: Vec<_> = choices.cases.iter().map(bare_names).collect();
        let is_in_all = |name: &String| cases.iter().all(|case| case.contains(name));
        let may_bind = cases
            .iter()
            .flatten()
            .any(|name| is_in_all(name) && !name.starts_with(char::is_uppercase));
        let declared = self.scopes.bindings.len();
        let parts = match context {
            Context::Arm { questions, .. } => self
                .patterns(&choices.cases, &mut Context::Arm { questions, is_alternative: true })?,
            Context::Irrefutable => self.patterns(&choices.cases, context)?,
        };
        if may_bind || self.scopes.bindings.len() != declared {
            return Err(unsupported(
                choices,
                "a variable inside `|`",
                "write one arm for each case",
            ));
        }
        Ok(Pattern::Either(parts))
    }

    fn patterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        context: &mut Context<'_>,
    ) -> syn::Result<Vec<Pattern>> {
        patterns.into_iter().map(|pattern| self.any_pattern(pattern, context)).collect()
    }

    fn limit(
        &mut self,
        limit: Option<&Expr>,
        context: &mut Context<'_>,
    ) -> syn::Result<Option<Limit>> {
        Ok(Some(match limit {
            None => return Ok(None),
            Some(Expr::Lit(literal)) => Limit::Literal(literal_syntax(&literal.lit, false)?),
            Some(Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }))
                if let Expr::Lit(literal) = &**expr =>
            {
                Limit::Literal(literal_syntax(&literal.lit, true)?)
            }
            Some(path) => self.pattern_constant(path, context),
        }))
    }

    fn pattern_constant(&mut self, path: &impl ToTokens, context: &mut Context<'_>) -> Limit {
        // A pattern that always matches is never tested.
        let (Form::Witness, Context::Arm { questions, .. }) = (self.form, context) else {
            return Limit::Constant(0);
        };
        let (witness, slot) = self.constant(path);
        questions.extend(quote!(#witness;));
        Limit::Constant(slot)
    }
}

fn bare_names(pattern: &Pat) -> Vec<String> {
    struct BareNames(Vec<String>);
    impl Visit<'_> for BareNames {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            self.0.push(names::spelling(&binding.ident).trim_start_matches('_').to_owned());
        }
    }
    let mut found = BareNames(Vec::new());
    found.visit_pat(pattern);
    found.0
}

//! Patterns. The Rust code keeps them as written, so only their syntax is produced.

use proc_macro2::TokenStream;
use puna_syntax::{Id, Limit, Pattern, SlotId};
use quote::{ToTokens, quote};
use syn::{Expr, Pat, PatIdent, RangeLimits, Type, UnOp};

use super::expr::literal_syntax;
use super::scope::Namespace;
use super::unit_paths::{is_variant, may_be_constant};
use super::{Form, Walker, unsupported};
use crate::group::bindings;
use crate::names;

/// What a bare name can be in the pattern that is being walked.
#[derive(Clone, Copy, Default)]
struct NameMeaning<'a> {
    /// If not, the pattern always matches, so the name is a new variable. Otherwise rustc is asked.
    is_refutable: bool,
    /// Inside `|`, the variables that every case makes. Any other name is a constant.
    shared: Option<&'a [CommonBinding]>,
}

/// A variable that every case of a `|` makes, with the slot that says whether it is a constant instead.
#[derive(Clone)]
struct CommonBinding {
    spelling: String,
    id: Id,
    probe: Option<SlotId>,
}

impl Walker {
    /// A pattern that always matches.
    pub(super) fn pattern(&mut self, pattern: &Pat) -> syn::Result<Pattern> {
        self.any_pattern(pattern, NameMeaning::default())
    }

    /// One that need not match. It has to be walked inside [`asking`](Self::asking).
    pub(super) fn refutable_pattern(&mut self, pattern: &Pat) -> syn::Result<Pattern> {
        self.any_pattern(pattern, NameMeaning { is_refutable: true, shared: None })
    }

    /// Also returns the statements with which the code that is guarded by the patterns in `walk` has to start.
    pub(super) fn asking<T>(
        &mut self,
        walk: impl FnOnce(&mut Self) -> syn::Result<T>,
    ) -> syn::Result<(T, TokenStream)> {
        let outer = std::mem::take(&mut self.questions);
        let walked = walk(self)?;
        Ok((walked, std::mem::replace(&mut self.questions, outer)))
    }

    pub(super) fn typed_pattern(&mut self, pattern: &Pat, ty: &Type) -> syn::Result<Pattern> {
        let syntax = self.pattern(pattern)?;
        if let (Pat::Ident(_), Some(variable)) = (pattern, self.scopes.bindings.last_mut()) {
            variable.is_exclusive_reference =
                matches!(ty, Type::Reference(reference) if reference.mutability.is_some());
            variable.is_frame = crate::kernel::is_frame(ty);
            variable.is_own_element = crate::kernel::is_named_as(ty, &["In", "Out"]);
        }
        Ok(syntax)
    }

    fn any_pattern(&mut self, pattern: &Pat, context: NameMeaning<'_>) -> syn::Result<Pattern> {
        let named =
            |path: &syn::Path, fields: Pattern| Pattern::Named(last_name(path), fields.into());
        Ok(match pattern {
            Pat::Paren(inner) => return self.any_pattern(&inner.pat, context),
            Pat::Type(typed) if context.is_refutable => {
                return self.any_pattern(&typed.pat, context);
            }
            Pat::Type(typed) => return self.typed_pattern(&typed.pat, &typed.ty),
            Pat::Wild(_) => Pattern::Any,
            Pat::Rest(_) => Pattern::Rest,
            Pat::Ident(binding) if binding.ident == "None" => Pattern::Unit("None".to_owned()),
            Pat::Ident(binding) => return self.named_pattern(binding, context),
            Pat::Reference(reference) => {
                Pattern::Deref(self.any_pattern(&reference.pat, context)?.into())
            }
            Pat::Tuple(tuple) => Pattern::Parts(self.patterns(&tuple.elems, context)?),
            Pat::Slice(slice) => Pattern::Elements(self.patterns(&slice.elems, context)?),
            Pat::TupleStruct(tuple) => {
                named(&tuple.path, Pattern::Parts(self.patterns(&tuple.elems, context)?))
            }
            Pat::Struct(record) => {
                let labels = record.fields.iter().map(|field| names::label(&field.member));
                let parts =
                    self.patterns(record.fields.iter().map(|field| &*field.pat), context)?;
                named(&record.path, Pattern::Fields(labels.zip(parts).collect()))
            }
            Pat::Or(choices) => return self.alternatives(choices, context),
            Pat::Lit(literal) => {
                Pattern::Equal(Limit::Literal(literal_syntax(&literal.lit, false)?))
            }
            Pat::Path(path) if self.unit_paths.is_some() && may_be_constant(&path.path) => {
                let (witness, slot) = self.constant(path);
                self.unit_paths.get_or_insert_default().push(witness);
                Pattern::Equal(Limit::Constant(slot))
            }
            // Away from its pattern, the variant of a generic enum has no type.
            Pat::Path(path) if is_variant(&path.path) => Pattern::Unit(last_name(&path.path)),
            Pat::Path(path) => Pattern::Equal(self.pattern_constant(path, context)),
            Pat::Range(range) => Pattern::Range(
                self.limit(range.start.as_deref(), context)?,
                self.limit(range.end.as_deref(), context)?,
                matches!(range.limits, RangeLimits::Closed(_)),
            ),
            _ => return Err(unsupported(pattern, "this kind of pattern", "write it out")),
        })
    }

    fn named_pattern(
        &mut self,
        binding: &PatIdent,
        context: NameMeaning<'_>,
    ) -> syn::Result<Pattern> {
        if let Some(keyword) = binding.by_ref {
            return Err(unsupported(keyword, "`ref`", "borrow the value with `&` or `&mut`"));
        }
        let inner = match &binding.subpat {
            Some((_, inner)) if matches!(**inner, Pat::Rest(_)) => {
                return Err(unsupported(
                    binding,
                    "a name for the rest of an array",
                    "slice it, as in `&array[1..]`",
                ));
            }
            Some((_, inner)) => self.any_pattern(inner, context)?,
            None => Pattern::Any,
        };
        let spelling = names::spelling(&binding.ident);
        let CommonBinding { id, probe, .. } = match context.shared {
            None => self.declare_in_pattern(binding, context),
            Some(all)
                if let Some(shared) = all.iter().find(|shared| shared.spelling == spelling) =>
            {
                shared.clone()
            }
            Some(_) if binding.subpat.is_some() || binding.mutability.is_some() => {
                return Err(unsupported(
                    binding,
                    "a variable with a capital inside `|`",
                    "rename it",
                ));
            }
            Some(_) => return Ok(Pattern::Equal(self.pattern_constant(&binding.ident, context))),
        };
        Ok(match probe {
            Some(probe) if binding.subpat.is_none() => Pattern::BindOrEqual(id, probe),
            _ => Pattern::Bind(id, binding.mutability.is_some(), inner.into()),
        })
    }

    fn declare_in_pattern(
        &mut self,
        binding: &PatIdent,
        context: NameMeaning<'_>,
    ) -> CommonBinding {
        let (name, is_mutable, id) =
            (&binding.ident, binding.mutability.is_some(), self.fresh_id());
        let probe = (context.is_refutable && !is_mutable && binding.subpat.is_none()).then(|| {
            let (question, probe) = self.probe(name);
            self.questions.extend(question);
            probe
        });
        let variable = self.scopes.declare(Namespace::Variable, name, id);
        (variable.is_mutable, variable.probe) = (is_mutable, probe);
        CommonBinding { spelling: names::spelling(name), id, probe }
    }

    /// rustc demands that a variable is in every case, so a name that one case lacks is a constant.
    fn alternatives(
        &mut self,
        choices: &syn::PatOr,
        context: NameMeaning<'_>,
    ) -> syn::Result<Pattern> {
        let cases: Vec<_> = choices.cases.iter().map(bindings).collect();
        let spelled = |case: &[&PatIdent], spelling: &str| {
            case.iter().any(|binding| names::spelling(&binding.ident) == spelling)
        };
        let mut shared = context.shared.unwrap_or_default().to_vec();
        shared.retain(|outer| spelled(&cases[0], &outer.spelling));
        if context.shared.is_none() {
            for &binding in &cases[0] {
                let spelling = names::spelling(&binding.ident);
                // It is seen again where a case has a `|` of its own.
                let is_new = shared.iter().all(|known| known.spelling != spelling);
                if is_new
                    && !names::is_capitalised(&binding.ident)
                    && cases.iter().all(|case| spelled(case, &spelling))
                {
                    shared.push(self.declare_in_pattern(binding, context));
                }
            }
        }
        let ids = Vec::from_iter(shared.iter().map(|variable| variable.id));
        let parts =
            self.patterns(&choices.cases, NameMeaning { shared: Some(&shared), ..context })?;
        if !context.is_refutable && !ids.is_empty() && has_constant(choices) {
            return Err(unsupported(
                choices,
                "constants beside variables in a `let` with `|`",
                "use `match`",
            ));
        }
        if ids.iter().any(|&id| parts.iter().any(|part| times_bound(part, id) > 1)) {
            return Err(unsupported(choices, "two variables of one name inside `|`", "rename one"));
        }
        Ok(Pattern::Either(parts, ids))
    }

    fn patterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        context: NameMeaning<'_>,
    ) -> syn::Result<Vec<Pattern>> {
        patterns.into_iter().map(|pattern| self.any_pattern(pattern, context)).collect()
    }

    fn limit(
        &mut self,
        limit: Option<&Expr>,
        context: NameMeaning<'_>,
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

    fn pattern_constant(&mut self, path: &impl ToTokens, context: NameMeaning<'_>) -> Limit {
        // A pattern that always matches is never tested.
        if self.form == Form::Cpu || !context.is_refutable {
            return Limit::Constant(0);
        }
        let (witness, slot) = self.constant(path);
        self.questions.extend(quote!(#witness;));
        Limit::Constant(slot)
    }
}

fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|last| names::spelling(&last.ident)).unwrap_or_default()
}

/// How often one match of `pattern` makes this variable.
fn times_bound(pattern: &Pattern, wanted: Id) -> usize {
    match pattern {
        Pattern::Bind(id, _, inner) => usize::from(*id == wanted) + times_bound(inner, wanted),
        Pattern::BindOrEqual(id, _) => usize::from(*id == wanted),
        Pattern::Deref(inner) | Pattern::Named(_, inner) => times_bound(inner, wanted),
        Pattern::Parts(parts) | Pattern::Elements(parts) => {
            parts.iter().map(|part| times_bound(part, wanted)).sum()
        }
        Pattern::Fields(fields) => fields.iter().map(|(_, field)| times_bound(field, wanted)).sum(),
        Pattern::Either(_, ids) => usize::from(ids.contains(&wanted)),
        Pattern::Any
        | Pattern::Rest
        | Pattern::Unit(_)
        | Pattern::Equal(_)
        | Pattern::Range(..) => 0,
    }
}

/// Whether rustc would have to be asked about something in the cases, to choose among them.
fn has_constant(choices: &syn::PatOr) -> bool {
    struct FindConstant(bool);
    impl syn::visit::Visit<'_> for FindConstant {
        fn visit_pat(&mut self, pattern: &Pat) {
            self.0 |= match pattern {
                Pat::Ident(binding) => {
                    names::is_capitalised(&binding.ident) && binding.ident != "None"
                }
                Pat::Path(path) => !is_variant(&path.path),
                _ => matches!(pattern, Pat::Range(_)),
            };
            syn::visit::visit_pat(self, pattern);
        }
    }
    let mut find = FindConstant(false);
    syn::visit::Visit::visit_pat_or(&mut find, choices);
    find.0
}

//! Patterns: whether one matches, and the variables that it makes.

use puna_syntax::{Id, Limit, Pattern};

use super::expr::typed_literal;
use super::value::Val;
use super::{Flow, Lowering, Stop};
use crate::input::Meaning;
use crate::ir::{BinaryOp, Comparison, Operand};

impl Lowering {
    pub(super) fn bind(&mut self, pattern: &'static Pattern, val: Val) -> Flow<()> {
        let variable = match *pattern {
            Pattern::Bind(id, is_mutable, _) => Some((id, is_mutable)),
            Pattern::BindOrEqual(id, _) => Some((id, false)),
            _ => None,
        };
        if let Some((id, is_mutable)) = variable {
            if let Val::Fixed(place) = &val {
                self.note_copy(&place.ty);
            }
            let value =
                if is_mutable { self.mutable(val.clone())? } else { self.read(val.clone()) };
            self.activation().variables.insert(id, value);
        }
        if let Pattern::Either(cases, variables) = pattern {
            return self.bind_either(cases, variables, &val);
        }
        self.subpatterns(pattern, val)?
            .into_iter()
            .try_for_each(|(pattern, part)| self.bind(pattern, part))
    }

    /// Gives each variable its value in the first case that matches.
    fn bind_either(&mut self, cases: &'static [Pattern], variables: &[Id], val: &Val) -> Flow<()> {
        if variables.is_empty() {
            return Ok(());
        }
        let values = self.first_match(cases, variables, val)?;
        for (id, value) in variables.iter().zip(self.parts(values)?) {
            let last = self.activation().variables.get(id);
            let is_mutable = matches!(last, Some(Val::Place(_) | Val::Held(_) | Val::Group(_)));
            let value = if is_mutable { self.mutable(value)? } else { value };
            self.activation().variables.insert(*id, value);
        }
        Ok(())
    }

    fn first_match(&mut self, cases: &'static [Pattern], variables: &[Id], val: &Val) -> Flow<Val> {
        let (case, others) = cases.split_first().ok_or(Stop::Diverged)?;
        let matches =
            if others.is_empty() { Operand::truth(true) } else { self.test(case, val.clone())? };
        let take = |lowering: &mut Self| {
            lowering.bind(case, val.clone())?;
            let made = &lowering.activation().variables;
            Ok(Val::tuple(variables.iter().filter_map(|id| made.get(id).cloned()).collect()))
        };
        self.branch(matches, take, |lowering| lowering.first_match(others, variables, val))
    }

    pub(super) fn test(&mut self, pattern: &'static Pattern, val: Val) -> Flow<Operand> {
        let (op, tests) = match *pattern {
            Pattern::Equal(limit) => return self.test_limit(Comparison::Equal, val, limit),
            Pattern::BindOrEqual(_, slot) if !matches!(self.meaning(slot), Meaning::Variable) => {
                return self.test_limit(Comparison::Equal, val, Limit::Constant(slot));
            }
            Pattern::Unit(ref name) => {
                let val = self.settled(val)?;
                if self.natural_type(&val).is_some_and(|ty| ty.variants().is_none()) {
                    return self.refuse(&format!(
                        "the constant `{name}` is named as a variant is: use capitals"
                    ));
                }
                return self.is_variant(val, name);
            }
            Pattern::Range(start, end, is_closed) => {
                let below = if is_closed { Comparison::LessOrEqual } else { Comparison::Less };
                let limits = [
                    start.map(|start| (Comparison::GreaterOrEqual, start)),
                    end.map(|end| (below, end)),
                ];
                let test = |(comparison, limit)| self.test_limit(comparison, val.clone(), limit);
                (
                    BinaryOp::BitAnd,
                    limits.into_iter().flatten().map(test).collect::<Flow<Vec<_>>>()?,
                )
            }
            // What lies inside may be read only once it is known to be there.
            Pattern::Named(..) | Pattern::Elements(_) => {
                let has_form = self.has_form(pattern, val.clone())?;
                let inside = |lowering: &mut Self| lowering.test_parts(pattern, val).map(Val::Data);
                let matches =
                    self.branch(has_form, inside, |_| Ok(Val::Data(Operand::truth(false))))?;
                return self.operand(matches);
            }
            Pattern::Either(ref cases, _) => (
                BinaryOp::BitOr,
                cases.iter().map(|case| self.test(case, val.clone())).collect::<Flow<_>>()?,
            ),
            _ => return self.test_parts(pattern, val),
        };
        Ok(tests.into_iter().reduce(|a, b| self.binary(op, a, b)).unwrap_or(Operand::truth(true)))
    }

    fn test_parts(&mut self, pattern: &'static Pattern, val: Val) -> Flow<Operand> {
        let mut all = Operand::truth(true);
        for (pattern, part) in self.subpatterns(pattern, val)? {
            let matches = self.test(pattern, part)?;
            all = self.both(all, matches);
        }
        Ok(all)
    }

    /// Whether `val` is the pattern's variant, or has its length.
    fn has_form(&mut self, pattern: &Pattern, val: Val) -> Flow<Operand> {
        let val = self.settled(val)?;
        match pattern {
            Pattern::Named(name, _) => self.is_variant(val, name),
            Pattern::Elements(patterns) => {
                let (length, has_rest) = (self.length_of(&val)?, rest_of(patterns).is_some());
                let comparison =
                    if has_rest { Comparison::GreaterOrEqual } else { Comparison::Equal };
                let named = Operand::index(patterns.len() - usize::from(has_rest));
                Ok(self.compare(comparison, length, named))
            }
            _ => Ok(Operand::truth(true)),
        }
    }

    fn test_limit(&mut self, comparison: Comparison, val: Val, limit: Limit) -> Flow<Operand> {
        let limit = match limit {
            Limit::Literal(literal) => {
                let value = self.operand(val)?;
                let limit = typed_literal(literal, self.scalar_type(value)?);
                return Ok(self.compare(comparison, value, limit));
            }
            Limit::Constant(slot)
                if let Meaning::Value(ty, bytes) = self.meaning(slot)
                    && let Some((label, fields)) = ty.variant_in(bytes.as_slice())
                    && fields.size() == 0 =>
            {
                return self.settled(val).and_then(|val| self.is_variant(val, &label.name));
            }
            Limit::Constant(slot) => self.named_constant(slot)?,
        };
        match limit {
            Val::Data(limit @ Operand::Constant(..)) => {
                let value = self.operand(val)?;
                Ok(self.compare(comparison, value, limit))
            }
            Val::Reference(_) => self.refuse("a constant in a pattern cannot be a reference"),
            // rustc takes a constant as a pattern only if its `PartialEq` is derived.
            _ => self.equal_parts(val, limit),
        }
    }

    /// The patterns directly inside `pattern`, each with its share of `val`.
    fn subpatterns(
        &mut self,
        pattern: &'static Pattern,
        val: Val,
    ) -> Flow<Vec<(&'static Pattern, Val)>> {
        let val = match pattern {
            Pattern::Deref(_)
            | Pattern::Parts(_)
            | Pattern::Fields(_)
            | Pattern::Elements(_)
            | Pattern::Named(..) => self.current_value(val)?,
            _ => val,
        };
        // Taking a reference apart yields references.
        let is_borrowed = matches!(val, Val::Reference(_));
        let as_given = |part| if is_borrowed { Val::Reference(Box::new(part)) } else { part };
        Ok(match (pattern, val) {
            (Pattern::Bind(_, _, inner), val) => vec![(&**inner, val)],
            (Pattern::Deref(inner), Val::Reference(referent)) => vec![(&**inner, *referent)],
            (
                Pattern::Parts(_) | Pattern::Fields(_) | Pattern::Elements(_) | Pattern::Named(..),
                val,
            ) if is_borrowed && val.clone().referent().is_held() => {
                return self.refuse(
                    "a pattern borrows a variable that holds a reference: match on its value",
                );
            }
            (Pattern::Named(_, inner), Val::Unset) => vec![(&**inner, Val::Unset)],
            (Pattern::Named(name, inner), val) => {
                vec![(&**inner, as_given(self.fields_of(val.referent(), name)?))]
            }
            (Pattern::Elements(patterns), val)
                if matches!(val.clone().referent(), Val::Slice(_) | Val::Choice(_)) =>
            {
                let (slice, rest) = (val.referent(), rest_of(patterns).unwrap_or(patterns.len()));
                let (length, mut found) = (self.length_of(&slice)?, Vec::new());
                for (number, pattern) in
                    patterns.iter().enumerate().filter(|(number, _)| *number != rest)
                {
                    let position = if number < rest {
                        Operand::index(number)
                    } else {
                        self.binary(BinaryOp::Sub, length, Operand::index(patterns.len() - number))
                    };
                    found.push((pattern, as_given(self.element_at(slice.clone(), position)?)));
                }
                found
            }
            (Pattern::Parts(patterns) | Pattern::Elements(patterns), Val::Unset) => {
                patterns.iter().map(|part| (part, Val::Unset)).collect()
            }
            (Pattern::Parts(patterns) | Pattern::Elements(patterns), val) => {
                let mut parts = self.parts(val.referent())?;
                if let Some(rest) = rest_of(patterns) {
                    let skipped = (parts.len() + 1).saturating_sub(patterns.len());
                    let rest = rest.min(parts.len());
                    parts.splice(rest..rest + skipped, [Val::UNIT]);
                }
                patterns.iter().zip(parts.into_iter().map(as_given)).collect()
            }
            (Pattern::Fields(fields), val) => {
                let field = |(name, pattern): &'static (String, Pattern)| {
                    Ok((pattern, as_given(self.field(val.clone(), name)?)))
                };
                fields.iter().map(field).collect::<Flow<_>>()?
            }
            _ => Vec::new(),
        })
    }
}

/// The position of `..` among the patterns.
fn rest_of(patterns: &[Pattern]) -> Option<usize> {
    patterns.iter().position(|part| matches!(part, Pattern::Rest))
}

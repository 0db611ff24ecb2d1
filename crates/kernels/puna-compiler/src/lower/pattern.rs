//! Patterns: whether one matches, and the variables that it makes.

use puna_syntax::{Limit, Pattern};

use super::expr::typed_literal;
use super::value::Val;
use super::{Flow, Lowering};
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
        self.subpatterns(pattern, val)?
            .into_iter()
            .try_for_each(|(pattern, part)| self.bind(pattern, part))
    }

    pub(super) fn test(&mut self, pattern: &'static Pattern, val: Val) -> Flow<Operand> {
        let (op, tests) = match *pattern {
            Pattern::Equal(limit) => return self.test_limit(Comparison::Equal, val, limit),
            Pattern::BindOrEqual(_, slot) if !matches!(self.meaning(slot), Meaning::Variable) => {
                return self.test_limit(Comparison::Equal, val, Limit::Constant(slot));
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
            Pattern::Either(ref cases) => (
                BinaryOp::BitOr,
                cases.iter().map(|case| self.test(case, val.clone())).collect::<Flow<_>>()?,
            ),
            _ => {
                let parts = self.subpatterns(pattern, val)?.into_iter();
                (
                    BinaryOp::BitAnd,
                    parts.map(|(pattern, part)| self.test(pattern, part)).collect::<Flow<_>>()?,
                )
            }
        };
        Ok(tests.into_iter().reduce(|a, b| self.binary(op, a, b)).unwrap_or(Operand::truth(true)))
    }

    fn test_limit(&mut self, comparison: Comparison, val: Val, limit: Limit) -> Flow<Operand> {
        let value = self.operand(val.referent())?;
        let limit = match limit {
            Limit::Literal(literal) => typed_literal(literal, self.scalar_type(value)?),
            Limit::Constant(slot) => match self.named_constant(slot)? {
                Val::Data(limit @ Operand::Constant(..)) => limit,
                _ => return self.refuse("a constant in a pattern must be a number"),
            },
        };
        Ok(self.compare(comparison, value, limit))
    }

    /// The patterns directly inside `pattern`, each with its share of `val`.
    fn subpatterns(
        &mut self,
        pattern: &'static Pattern,
        val: Val,
    ) -> Flow<Vec<(&'static Pattern, Val)>> {
        // Taking a reference apart yields references.
        let is_borrowed = matches!(val, Val::Reference(_));
        let as_given = |part| if is_borrowed { Val::Reference(Box::new(part)) } else { part };
        Ok(match (pattern, val) {
            (Pattern::Bind(_, _, inner), val) => vec![(&**inner, val)],
            (Pattern::Deref(inner), Val::Reference(referent)) => vec![(&**inner, *referent)],
            (Pattern::Parts(patterns), Val::Unset) => {
                patterns.iter().map(|part| (part, Val::Unset)).collect()
            }
            (Pattern::Parts(patterns), val) => {
                let mut parts = self.parts(val.referent())?;
                if let Some(rest) = patterns.iter().position(|part| matches!(part, Pattern::Rest)) {
                    let skipped = (parts.len() + 1).saturating_sub(patterns.len());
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

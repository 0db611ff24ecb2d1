//! Expressions that use enums, `Option`, closures, slices, iterators and chosen references.

use crate::scope::Generator;
use crate::types::{INTEGERS, NUMBERS, TypeName};

// In a form, `VALUE` stands for an operand of the result's type `TYPE`, `COUNT` for a `u32` and `TEST` for a `bool`.
// `INNER` and `HOLDS` are a value and a `bool` that change nothing, and may read the variable `EACH`. A closure
// borrows what it reads, so no other operand comes between one and its last call.

const OF_ANY_TYPE: &[&str] = &[
    "TEST.then_some(VALUE).or(TEST.then_some(VALUE)).unwrap_or(VALUE)",
    "TEST.then_some(VALUE).filter(|&EACH| HOLDS).map_or(VALUE, |EACH| INNER)",
    "(if let Some(EACH) = TEST.then_some(VALUE) && HOLDS { INNER } else { Some(VALUE).unwrap() })",
    "(match bag(COUNT, VALUE, VALUE) { Bag::One(EACH) | Bag::Two { second: EACH, .. } if HOLDS => INNER, \
     Bag::Two { first, .. } => first, Bag::One(_) | Bag::Nothing => VALUE })",
    "({ let (mut one, mut other) = (VALUE, VALUE); *(if TEST { &mut one } else { &mut other }) = VALUE; \
     *(if TEST { &other } else { &one }) })",
    "[VALUE, VALUE, VALUE].get(COUNT as usize % 5).copied().unwrap_or(VALUE)",
    "({ let (mut kept, all) = (None, [VALUE, VALUE]); for EACH in all { if HOLDS { kept = Some(INNER); } } \
     kept.unwrap_or(all[0]) })",
];
const OF_NUMBERS: &[&str] = &[
    "([VALUE, VALUE, VALUE].into_iter().filter(|&EACH| HOLDS).count() as TYPE)",
    "[VALUE, VALUE].into_iter().map(|EACH| INNER).sum::<TYPE>()",
    "[VALUE, VALUE].iter().zip(&[VALUE, VALUE, VALUE]).fold(VALUE, |total, (left, right)| total - left + right)",
    "(level(COUNT) as i64 as TYPE)",
];
const OF_INTEGERS: &[&str] = &[
    "VALUE.checked_add(VALUE).and(VALUE.checked_mul(VALUE)).unwrap_or(VALUE)",
    "VALUE.checked_sub(VALUE).xor(VALUE.checked_div(VALUE)).unwrap_or_default()",
    "VALUE.checked_pow(COUNT % 9).or(VALUE.checked_shl(COUNT % 99)).unwrap_or(3)",
    "(level(COUNT) as TYPE)",
];
const OF_BOOL: &[&str] = &[
    "(bag(COUNT, VALUE, VALUE) == bag(COUNT, VALUE, VALUE))",
    "(TEST.then_some(level(COUNT)) != Some(Level::High))",
    "[VALUE, VALUE].into_iter().any(|EACH| HOLDS)",
    "[VALUE, VALUE].iter().all(|&EACH| HOLDS)",
];
/// These would keep a kernel from running in groups.
const UNGROUPED: &[&str] = &[
    "({ let mut EACH = VALUE; let mut change = || EACH = INNER; change(); change(); EACH })",
    "({ let (one, other) = (TEST.then_some(VALUE), VALUE); \
     apply(one, |one: Option<TYPE>| { let EACH = one?; HOLDS.then_some(INNER) }).unwrap_or(other) })",
    "('found: { let otherwise = VALUE; let Bag::One(EACH) = bag(COUNT, VALUE, otherwise) else { break 'found otherwise }; \
     INNER })",
    "({ let mut ring = Ring([VALUE, VALUE, VALUE]); let (at, new) = (COUNT, VALUE); ring[at] = new; ring[COUNT] })",
    "({ let (mut all, start) = ([VALUE, VALUE, VALUE], COUNT as usize % 4); all[start..].reverse(); \
     all[..start].iter().copied().rev().find(|&EACH| HOLDS).unwrap_or(all[2]) })",
    "({ let (all, mut last) = ([VALUE, VALUE, VALUE], VALUE); let mut rest = all.into_iter().skip(COUNT as usize % 3); \
     while let Some(EACH) = rest.next() && HOLDS { last = INNER; } rest.next().unwrap_or(last) })",
    "({ let all = [VALUE, VALUE, VALUE]; let mut best = &all[0]; for other in &all[1..] { let EACH = *other; \
     if HOLDS { best = other; } } *best })",
];

impl Generator {
    pub fn library_form(&mut self, ty: TypeName, depth: usize) -> String {
        let lists = [
            (OF_ANY_TYPE, true),
            (OF_NUMBERS, NUMBERS.contains(&ty)),
            (OF_INTEGERS, INTEGERS.contains(&ty)),
            (OF_BOOL, ty == "bool"),
            (UNGROUPED, !self.is_grouped),
        ];
        let forms = Vec::from_iter(lists.iter().filter(|list| list.1).flat_map(|list| list.0));
        let (form, each, label) = (self.pick(&forms), self.unique("each"), self.unique("'found"));
        let fill = |word: &str| {
            // A form has many operands, so most of them are leaves.
            let depth = if self.one_in(4) { depth } else { 0 };
            let inside = |generator: &mut Self, result| {
                generator.declare(&each, ty, false);
                let depth = usize::from(generator.random.bool());
                generator.expression(result, depth)
            };
            match word {
                "VALUE" => self.expression(ty, depth),
                "COUNT" => self.expression("u32", depth),
                "TEST" => self.expression("bool", depth),
                "INNER" => self.sealed(|generator| inside(generator, ty)),
                "HOLDS" => self.sealed(|generator| inside(generator, "bool")),
                "EACH" => each.clone(),
                "TYPE" => ty.to_owned(),
                other => other.to_owned(),
            }
        };
        let form = form.replace("'found", &label);
        let is_capital = |byte: &u8| byte.is_ascii_uppercase();
        let words = form.as_bytes().chunk_by(|one, next| is_capital(one) == is_capital(next));
        words.map(|word| str::from_utf8(word).expect("the forms are ASCII")).map(fill).collect()
    }
}

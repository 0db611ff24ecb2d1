//! Random methods, traits and operators for the structs, and calls of them.
//!
//! Several methods share each name: a trait's provided one, its replacements, and inherent ones with other
//! receivers. They all take and return the same types, so a call is valid whichever of them Rust chooses.

use crate::scope::{Construct, Generator, NamedPlace};
use crate::types::{NUMBERS, STRUCTS, TypeName, digest};

/// Names that the kernel language gives to methods of its own types, and names that it does not.
const NAMES: [[&str; 4]; 2] = [["abs", "min", "len", "get"], ["weigh", "turn", "nudge", "probe"]];
/// Each binary operator's trait, method and symbol.
const OPERATORS: [(&str, &str, &str); 5] = [
    ("Add", "add", "+"),
    ("Sub", "sub", "-"),
    ("Div", "div", "/"),
    ("BitXor", "bitxor", "^"),
    ("Shl", "shl", "<<"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SelfMode {
    Value,
    Shared,
    Mutable,
}

impl SelfMode {
    const ALL: [Self; 3] = [Self::Value, Self::Shared, Self::Mutable];

    /// What goes before `self` in a signature, and before the first argument of a call by path.
    fn prefix(self) -> &'static str {
        ["", "&", "&mut "][self as usize]
    }
}

/// What a call of one name on one type may reach.
#[derive(Clone)]
struct Method {
    owner: TypeName,
    name: &'static str,
    argument: TypeName,
    of_trait: SelfMode,
    inherent: Option<SelfMode>,
}

/// `owner symbol right`, which also has an assigning form.
#[derive(Clone)]
struct StructOperator {
    owner: TypeName,
    symbol: &'static str,
    right: TypeName,
}

/// What the kernel's module declares.
#[derive(Default)]
pub struct Methods {
    named: Vec<Method>,
    /// A struct that has these also has `-` and `==`.
    binary: Vec<StructOperator>,
}

impl Generator {
    pub fn method_declarations(&mut self) -> String {
        if !self.writes(Construct::Methods) {
            return String::new();
        }
        // No body knows of the other methods, so that none recurses and all are cheap to inline.
        let mut declared = Methods::default();
        let mut text = self.named_methods(&mut declared);
        for &owner in STRUCTS {
            text += &self.operators(owner, &mut declared);
        }
        self.methods = declared;
        text
    }

    fn named_methods(&mut self, declared: &mut Methods) -> String {
        // On a number, a second `abs` or `min` would be ambiguous.
        let extends_numbers = self.random.bool();
        let owners = [STRUCTS, if extends_numbers { &["u32"] } else { &[] }].concat();
        let (mut of_trait, mut generic) = (String::new(), String::new());
        let mut blocks = vec![[String::new(), String::new()]; owners.len()];
        for name in NAMES[usize::from(extends_numbers)] {
            let (argument, result) = (self.pick(NUMBERS), self.pick(NUMBERS));
            let (receiver, is_provided) = (self.pick(&SelfMode::ALL), self.random.bool());
            let head = |receiver: SelfMode| {
                format!("fn {name}({}self, value: {argument}) -> {result}", receiver.prefix())
            };
            of_trait += &match is_provided {
                true => format!("{} {}", head(receiver), self.provided(receiver, argument, result)),
                false => format!("{};\n", head(receiver)),
            };
            generic += &format!(
                "#[puna::func]\nfn {name}_of<S: Shape>(mut shape: S, value: {argument}) -> {result} \
                 {{ Shape::{name}({}shape, value) }}\n",
                receiver.prefix()
            );
            for (&owner, [implementation, own]) in owners.iter().zip(&mut blocks) {
                let write = |generator: &mut Self, receiver| {
                    format!(
                        "{} {}",
                        head(receiver),
                        generator.body(owner, receiver, argument, result)
                    )
                };
                if !is_provided || self.random.bool() {
                    *implementation += &write(self, receiver);
                }
                let has_inherent = STRUCTS.contains(&owner) && self.random.bool();
                let inherent = has_inherent.then(|| self.pick(&SelfMode::ALL));
                own.extend(inherent.map(|receiver| write(self, receiver)));
                let of_trait = receiver;
                declared.named.push(Method { owner, name, argument, of_trait, inherent });
            }
        }
        let mut text = format!(
            "#[puna::func]\ntrait Shape: Value {{\nfn digest(&self) -> u64;\nfn stir(&mut self, by: u64);\n\
             {of_trait}}}\n{generic}"
        );
        for (owner, [implementation, own]) in owners.into_iter().zip(blocks) {
            let stirred = match owner {
                "Mixed" => "self.byte += by as u8",
                "Pair" => "self.1 += by as i64",
                _ => "*self += by as u32",
            };
            text += &format!(
                "#[puna::func]\nimpl Shape for {owner} {{\nfn digest(&self) -> u64 {{ {} }}\n\
                 fn stir(&mut self, by: u64) {{ {stirred}; }}\n{implementation}}}\n",
                digest("(*self)", owner)
            );
            if !own.is_empty() {
                text += &format!("#[puna::func]\nimpl {owner} {{\n{own}}}\n");
            }
        }
        text
    }

    /// A body that knows `self` only through the trait.
    fn provided(&mut self, receiver: SelfMode, argument: TypeName, result: TypeName) -> String {
        let change = if receiver == SelfMode::Mutable { "self.stir(value as u64);\n" } else { "" };
        let value = self.scoped(|generator| {
            generator.declare("value", argument, false);
            generator.expression(result, 1)
        });
        format!("{{\n{change}(self.digest() as {result}) + {value}\n}}\n")
    }

    /// A body that reads `self` and `value`, and changes `self` if it may. No two give the same results.
    fn body(
        &mut self,
        owner: TypeName,
        receiver: SelfMode,
        argument: TypeName,
        result: TypeName,
    ) -> String {
        self.scoped(|generator| {
            let is_mutable = receiver == SelfMode::Mutable;
            match receiver {
                SelfMode::Value => generator.declare("self", owner, false),
                _ => generator.declare_reference("self", owner, is_mutable),
            };
            generator.declare("value", argument, false);
            let mut text = String::new();
            if let Some(part) = generator.find(|at| at.is_mutable && NUMBERS.contains(&at.ty)) {
                let (target, value) = (generator.place(&part, 0), digest("value", argument));
                text += &format!("{target} += {value} as {} + 1 as {0};\n", part.ty);
            }
            let own = digest(if receiver == SelfMode::Value { "self" } else { "(*self)" }, owner);
            let (salt, value) = (generator.random.u32(..), digest("value", argument));
            let mixed = format!("mix({own} + {salt}, {value})");
            text += &match result {
                "()" => String::new(),
                "bool" => format!("{mixed} % 2 == 0"),
                "Pair" => format!("Pair({mixed} as u32, {})", generator.expression("i64", 1)),
                "Mixed" => format!(
                    "Mixed {{ byte: {mixed} as u8, ..{} }}",
                    generator.expression(result, 0)
                ),
                _ => format!("({mixed} as {result}) + {}", generator.expression(result, 1)),
            };
            format!("{{\n{text}\n}}\n")
        })
    }

    fn operators(&mut self, owner: TypeName, declared: &mut Methods) -> String {
        let implement = |name: &str, items: String| {
            format!("#[puna::func]\nimpl std::{name} for {owner} {{\n{items}}}\n")
        };
        let (mut text, first) = (String::new(), self.below(OPERATORS.len()));
        for (name, method, symbol) in OPERATORS.into_iter().cycle().skip(first).take(2) {
            let number = self.pick(NUMBERS);
            let right = self.pick(&[owner, number]);
            let body = self.body(owner, SelfMode::Value, right, owner);
            let items =
                format!("type Output = Self;\nfn {method}(self, value: {right}) -> Self {body}");
            text += &implement(&format!("ops::{name}<{right}>"), items);
            let body = self.body(owner, SelfMode::Mutable, right, "()");
            let items = format!("fn {method}_assign(&mut self, value: {right}) {body}");
            text += &implement(&format!("ops::{name}Assign<{right}>"), items);
            declared.binary.push(StructOperator { owner, symbol, right });
        }
        let body = self.body(owner, SelfMode::Value, "u8", owner);
        let items =
            format!("type Output = Self;\nfn neg(self) -> Self {{\nlet value = 1u8;\n{body}}}\n");
        text += &implement("ops::Neg", items);
        let body = self.body(owner, SelfMode::Shared, owner, "bool");
        let items =
            format!("fn eq(&self, other: &Self) -> bool {{\nlet value = *other;\n{body}}}\n");
        text + &implement("cmp::PartialEq", items)
    }

    /// A call of a method in one of Rust's notations, converted to `ty`.
    pub fn method_call(&mut self, ty: TypeName, depth: usize) -> Option<String> {
        if self.methods.named.is_empty() || !NUMBERS.contains(&ty) {
            return None;
        }
        let Method { owner, name, argument, of_trait, inherent } =
            self.pick(&self.methods.named.clone());
        // `None` is the notation with a dot, which may reach either method.
        let (path, receiver) = match self.below(7) {
            0 => (Some(format!("Shape::{name}")), of_trait),
            1 => (Some(format!("<{owner} as Shape>::{name}")), of_trait),
            2 => (Some(format!("{owner}::{name}")), inherent.unwrap_or(of_trait)),
            3 => (Some(format!("{name}_of")), SelfMode::Value),
            _ => (None, of_trait.max(inherent.unwrap_or(of_trait))),
        };
        let fits = |place: &NamedPlace| {
            place.ty == owner && (place.is_mutable || receiver != SelfMode::Mutable)
        };
        let place = self.find(fits).filter(|_| !self.one_in(4));
        let (subject, value) = self.scoped(|generator| {
            let subject = match &place {
                Some(place) => generator.place_to_borrow(place, depth),
                // The block makes a temporary of what might be a place.
                None => format!("({{ {} }})", generator.expression(owner, depth)),
            };
            if let Some(place) = &place {
                generator.borrow(place, receiver, path.is_none() && subject.find('[').is_none());
            }
            (subject, generator.expression(argument, depth))
        });
        Some(match path {
            Some(path) => format!("({path}({}{subject}, {value}) as {ty})", receiver.prefix()),
            None => format!("({subject}.{name}({value}) as {ty})"),
        })
    }

    /// Restricts what later operands may do with `place`. Until the call, they can still read one that Rust
    /// borrows mutably by itself, in two phases.
    fn borrow(&mut self, place: &NamedPlace, receiver: SelfMode, has_two_phases: bool) {
        match receiver {
            SelfMode::Value if !place.is_indexed() => {}
            SelfMode::Shared if !place.is_indexed() => self.freeze(&place.variable),
            SelfMode::Mutable if has_two_phases => self.freeze(&place.variable),
            _ => self.hide(&place.variable),
        }
    }

    fn operator_of(&mut self, owner: TypeName) -> Option<StructOperator> {
        let all = self.methods.binary.iter().filter(|operator| operator.owner == owner);
        let all = Vec::from_iter(all.cloned());
        (!all.is_empty() && !self.one_in(4)).then(|| self.pick(&all))
    }

    /// An operator of the struct `ty`, applied.
    pub fn operation(&mut self, ty: TypeName, depth: usize) -> Option<String> {
        let StructOperator { symbol, right, .. } = self.operator_of(ty)?;
        let left = self.expression(ty, depth);
        Some(match self.one_in(4) {
            true => format!("(-{left})"),
            false => format!("({left} {symbol} {})", self.expression(right, depth)),
        })
    }

    /// What follows `place` in a compound assignment, if it is a struct.
    pub fn update(&mut self, place: &NamedPlace) -> Option<String> {
        let StructOperator { symbol, right, .. } = self.operator_of(place.ty)?;
        self.scoped(|generator| {
            generator.borrow(place, SelfMode::Mutable, !place.pattern.contains('['));
            Some(format!("{symbol}= {}", generator.expression(right, 2)))
        })
    }

    /// `==` or `!=` of two structs.
    pub fn comparison(&mut self, depth: usize) -> Option<String> {
        let (ty, symbol) = (self.pick(STRUCTS), self.pick(&["==", "!="]));
        self.operator_of(ty)?;
        let [left, right] = [(); 2].map(|()| self.expression(ty, depth));
        // The block copies the left operand, which the right one may then change.
        Some(format!("(({{ {left} }}) {symbol} {right})"))
    }
}

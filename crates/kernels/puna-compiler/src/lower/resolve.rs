//! rustc's answers about the function that is being lowered, and the refusal of what it resolved to code that only
//! the CPU has.

use puna_syntax::{Id, Name, Path, SlotId};

use super::value::Val;
use super::{Flow, Lowering};
use crate::input::{Absent, Callee, Fact, Meaning};
use crate::ir::{Label, Type};

/// What the macros add to the name of a function to name its twin.
const TWIN_SUFFIX: &str = "__marked_with_puna_func";

impl Lowering {
    pub(super) fn fact(&self, slot: SlotId) -> Fact {
        self.activations[self.current].facts[slot]
    }

    pub(super) fn witnessed_type(&self, slot: SlotId) -> Flow<Type> {
        match self.fact(slot) {
            Fact::Type(describe) => Ok(describe()),
            _ => self.refuse("an expression has no type"),
        }
    }

    pub(super) fn meaning(&self, slot: SlotId) -> Meaning {
        match self.fact(slot) {
            Fact::Meaning(meaning) => meaning(),
            _ => Meaning::Unusable,
        }
    }

    pub(super) fn resolve(&self, name: Name) -> Id {
        match name {
            Name::Only(id) => id,
            Name::Asked(question) => self.activations[self.current].source.names[question],
        }
    }

    pub(super) fn callee(&self, slot: SlotId) -> Flow<fn() -> Callee> {
        match self.fact(slot) {
            Fact::Callee(callee) => Ok(callee),
            _ => self.refuse("a call has no callee"),
        }
    }

    pub(super) fn callee_at(&self, path: Path) -> Flow<fn() -> Callee> {
        if let Some(Fact::Identity(names)) = path.identity.map(|slot| self.fact(slot))
            && let [twin, plain] = names()
            && !is_twin_of(twin, plain)
        {
            return self.refuse(&format!(
                "`{plain}` lacks `#[puna::func]`, and hides a function of its name that has it"
            ));
        }
        self.callee(path.callee)
    }

    fn type_name(&self, slot: SlotId) -> &'static str {
        match self.fact(slot) {
            Fact::TypeName(name) => name(),
            _ => "",
        }
    }

    /// Whether the parameter with this slot is one that a `#[cfg]` has removed.
    pub(super) fn is_absent(&self, slot: SlotId) -> bool {
        self.type_name(slot) == std::any::type_name::<Absent>()
    }

    /// Refuses a struct that arrives where the slot names another type. Only a `Deref` can have let it through.
    pub(super) fn confirm_type(&self, val: &Val, slot: SlotId) -> Flow<()> {
        let mut declared = self.type_name(slot);
        while let Some(referent) = declared.strip_prefix("&mut ").or(declared.strip_prefix('&')) {
            declared = referent;
        }
        match self.stranger(val, &|owner| owner == declared, declared) {
            Some(owner) => self.refuse(&format!(
                "a `{owner}` is used as a `{declared}`, but kernel code cannot use `Deref`: name the field"
            )),
            None => Ok(()),
        }
    }

    /// The name of a struct in `val` that is not `expected`. A tuple's members need only occur in `declared`.
    fn stranger(
        &self,
        val: &Val,
        expected: &dyn Fn(&str) -> bool,
        declared: &str,
    ) -> Option<&'static str> {
        let owner = |fields: &mut dyn Iterator<Item = &Label>| {
            fields.next().map(|label| label.owner).filter(|owner| !owner.is_empty())
        };
        let found = match val {
            Val::Reference(referent) => return self.stranger(referent, expected, declared),
            Val::Variant(_, fields) => return self.stranger(fields, expected, declared),
            Val::Choice(choice) => {
                let mut candidates = choice.candidates.iter();
                return candidates.find_map(|(_, val)| self.stranger(val, expected, declared));
            }
            Val::Group(members) => match owner(&mut members.iter().map(|(label, _)| label)) {
                None => {
                    let occurs = |owner: &str| declared.contains(owner);
                    return members
                        .iter()
                        .find_map(|(_, member)| self.stranger(member, &occurs, declared));
                }
                found => found,
            },
            Val::Data(_) | Val::Fixed(_) | Val::Place(_) => match self.data_type(val).ok()? {
                Type::Record(fields) => owner(&mut fields.iter().map(|(label, _)| label)),
                Type::Scalar(_) | Type::Array(..) => None,
            },
            _ => None,
        };
        found.filter(|owner| !expected(owner))
    }

    /// The position of the field that `name` means in the current function.
    pub(super) fn field_position<'a>(
        &self,
        mut labels: impl Iterator<Item = &'a Label>,
        name: &str,
    ) -> Flow<usize> {
        let module = self.activations[self.current].source.module;
        labels.position(|label| label.name == name && label.is_visible_in(module)).map_or_else(
            || {
                self.refuse(&format!(
                    "the field `{name}` is reached through `Deref`, which kernel code cannot use"
                ))
            },
            Ok,
        )
    }
}

/// Whether two `type_name`s are those of a function's twin and of the function.
fn is_twin_of(twin: &str, plain: &str) -> bool {
    let (twin, plain) = (twin.split(TWIN_SUFFIX).next().unwrap_or(twin), without_generics(plain));
    let is_in_std = ["core::", "std::"].iter().any(|root| plain.starts_with(root))
        || [" as core::", "<impl core::"].iter().any(|mark| plain.contains(mark));
    // A free function's twin belongs to a struct, whose `impl` may be named in full.
    let Some(holder) =
        twin.strip_suffix("::Function::twin").or(twin.strip_suffix("::Function>::twin"))
    else {
        // puna's traits, and the user's on numbers, stand in for the methods of `std`.
        return twin == plain || is_in_std || is_stand_in(twin, plain);
    };
    let before = holder.strip_suffix(plain);
    before.is_some_and(|before| before.is_empty() || before.ends_with("<impl "))
        || is_in_std && holder.starts_with("puna_kernel::")
}

/// Whether `twin` is puna's form of `plain`, a function of a crate whose types kernels have.
fn is_stand_in(twin: &str, plain: &str) -> bool {
    let is_theirs =
        ["half::", "nalgebra::", "num_complex::"].iter().any(|root| plain.starts_with(root));
    is_theirs && twin.contains(" as puna_kernel::ecosystem::")
}

/// A function's `type_name` without the arguments at its end.
fn without_generics(name: &str) -> &str {
    let mut depth = 0;
    for (position, character) in name.char_indices().rev() {
        match character {
            '>' if !name[..position].ends_with('-') => depth += 1,
            '<' if depth == 1 => return &name[..position],
            '<' => depth -= 1,
            _ if depth == 0 => break,
            _ => {}
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::is_twin_of;

    #[test]
    fn a_twin_belongs_to_the_function_beside_it_only() {
        let free = "a::b::<impl a::b::f::Function>::twin__marked_with_puna_func<u8>";
        assert!(is_twin_of(free, "a::b::f<fn(u8) -> a::P<u8>>"));
        assert!(!is_twin_of(free, "a::f") && !is_twin_of(free, "b::f"));
        assert!(!is_twin_of(free, "core::cmp::f"));

        let method = "<a::P<u8> as a::Shape>::area__marked_with_puna_func";
        assert!(is_twin_of(method, "<a::P<u8> as a::Shape>::area"));
        assert!(!is_twin_of(method, "a::P<u8>::area"));
    }
}

//! The names of fields. They serve lowering, and never reach emitted code.

use std::borrow::Cow;

use super::Type;

/// A field of a struct, a variant of an enum, a member of a tuple, or a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: Cow<'static, str>,
    /// The `type_name` of the struct that has the field. Otherwise it is empty.
    pub(crate) owner: &'static str,
    /// The module within which the field is visible, or empty if it is visible everywhere.
    scope: String,
    /// For a variant, the number that `as` makes of it, in two's complement.
    pub(crate) discriminant: u64,
    /// For the first field of a struct, that of the struct.
    convention: Convention,
}

/// What a struct of another crate does in its own code, which lowering has to do in its place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    None,
    /// It holds the bits of a float of 16 bits, and is compared as that float.
    ShortFloat { infinity: u16 },
    /// It holds a struct of an array of columns, whose elements its `Deref` names as `x`, `y`, `m11` and so on.
    Matrix,
}

impl Type {
    pub(crate) fn convention(&self) -> Convention {
        let Self::Record(fields) = self else { return Convention::None };
        fields.first().map_or(Convention::None, |(label, _)| label.convention)
    }
}

impl Label {
    /// A field of `T`, which is declared in `module` as `pub(in visibility)`. For `pub` that path is empty.
    pub fn field<T>(name: &'static str, module: &'static str, visibility: &str) -> Self {
        let mut scope: Vec<_> = module.split("::").collect();
        for step in visibility.split("::") {
            match step {
                "" => scope.clear(),
                "self" => {}
                "crate" => scope.truncate(1),
                "super" => drop(scope.pop()),
                inner => scope.push(inner),
            }
        }
        let owner = std::any::type_name::<T>();
        Self { name: name.into(), owner, scope: scope.join("::"), ..Self::default() }
    }

    pub fn following(self, convention: Convention) -> Self {
        Self { convention, ..self }
    }

    /// A variant of the enum `T`.
    pub fn variant<T>(name: &'static str, discriminant: u64) -> Self {
        Self { owner: std::any::type_name::<T>(), discriminant, ..name.into() }
    }

    pub(crate) fn position(position: usize) -> Self {
        Self { name: position.to_string().into(), ..Self::default() }
    }

    pub(crate) fn element(position: usize) -> Self {
        Self { name: format!("[{position}]").into(), ..Self::default() }
    }

    pub(crate) fn is_visible_in(&self, module: &str) -> bool {
        let rest = module.strip_prefix(&self.scope);
        self.scope.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    }
}

impl From<&'static str> for Label {
    fn from(name: &'static str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

//! How generated items are named, and what a name says about its owner.
//!
//! What a spelling suggests only decides which code is generated. That code then has rustc confirm it.

use proc_macro2::Span;
use quote::format_ident;
use syn::Ident;
use syn::ext::IdentExt;

/// Methods of numbers and arrays that must not be `std`'s: those panic without the user's line, depend on the build
/// profile, or do not vectorise.
const REPLACED: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt clamp cos cosh div_ceil div_euclid erf erfc \
    exp exp2 exp_m1 hypot ilog2 ln ln_1p log log10 log2 max midpoint min next_power_of_two pow powf powi \
    rem_euclid rsqrt sin sin_cos sinh swap tan tanh wrapping_div wrapping_rem";

const PRIMITIVES: &str = "bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";

/// The name without `r#`, which is no part of it.
pub fn spelling(name: &Ident) -> String {
    name.unraw().to_string()
}

/// The name of a method's twin. It is worded for the error that a missing twin causes.
pub fn twin(name: &Ident) -> Ident {
    format_ident!("{}__marked_with_puna_func", name, span = name.span())
}

/// The name under which the CPU form calls a method. Exactly the methods with a twin have one, so rustc resolves
/// the two alike.
pub fn alias(name: &Ident) -> Ident {
    format_ident!("{}__with_puna_func", name, span = name.span())
}

/// The name of the constant that stands beside a marked inherent method.
pub fn inherent_mark(name: &Ident) -> Ident {
    format_ident!("{}__is_marked", name)
}

/// A variable that the user's code cannot see.
pub fn hidden(prefix: &str, number: usize) -> Ident {
    format_ident!("__{}{}", prefix, number, span = Span::mixed_site())
}

pub fn is_replaced(name: &Ident) -> bool {
    let name = spelling(name);
    REPLACED.split_whitespace().any(|replaced| replaced == name)
}

pub fn is_primitive(name: &Ident) -> bool {
    let name = spelling(name);
    PRIMITIVES.split(' ').any(|primitive| primitive == name)
}

/// Whether it is a primitive, or one of the short floats that kernels have.
pub fn is_scalar(name: &Ident) -> bool {
    is_primitive(name) || cfg!(feature = "half") && (name == "f16" || name == "bf16")
}

/// Whether a path that goes on after this name is taken to lead into a type, and not into a module.
pub fn is_type(name: &Ident) -> bool {
    is_capitalised(name) || is_scalar(name)
}

/// Whether Rust's naming conventions make this a type or a constant.
pub fn is_capitalised(name: &Ident) -> bool {
    spelling(name).trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether they make it a type or a variant, and not a constant.
pub fn is_camel_case(name: &Ident) -> bool {
    let spelling = spelling(name);
    is_capitalised(name) && spelling.contains(char::is_lowercase) && !spelling.contains('_')
}

/// Whether `path` is spelled as this variant of `Option`.
pub fn is_of_option(path: &syn::Path, variant: &str) -> bool {
    let mut segments = path.segments.iter().rev();
    segments.next().is_some_and(|last| last.ident == variant)
        && segments.next().is_none_or(|owner| owner.ident == "Option")
}

/// Whether `module::name` is spelled as one of the functions of `std` for which `puna-kernel` has a twin.
pub fn is_standard(module: &Ident, name: &Ident) -> bool {
    let path = format!("{module}::{name}");
    ["array::from_fn", "cmp::max", "cmp::min", "mem::replace", "mem::swap", "mem::take"]
        .contains(&&*path)
}

/// Whether the attribute is the built-in one of this name.
pub fn is_attribute(attribute: &syn::Attribute, name: &str) -> bool {
    attribute.path().get_ident().is_some_and(|found| spelling(found) == name)
}

/// A field's name or number.
pub fn label(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => spelling(name),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}

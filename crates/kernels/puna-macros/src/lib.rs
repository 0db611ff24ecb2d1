//! The macros of puna's kernel language. Use them through `puna` or `puna-kernel`.
//!
//! Each function is translated twice. The *CPU form* is the user's function with its operators replaced by ones
//! that behave the same in every build. The *twin* never runs: it repeats the body in dead code so that rustc
//! infers the types and resolves the names, and its return type leads to the body's syntax tree and to what rustc
//! found. `puna-compiler` turns the two into IR.
//!
//! ```text
//! #[func] fn norm(x: f32) -> f32      fn norm(x: f32) -> f32
//!                                     mod norm  with  fn twin(x: f32) -> (f32, impl Witness)
//! ```

mod attributes;
mod body;
mod derive;
mod fallback;
mod func;
mod function;
mod group;
mod hiding;
mod kernel;
mod manual;
mod method;
mod names;
mod operator;
mod options;
mod soa;
mod twin;
mod variants;

use proc_macro::TokenStream;

use options::Options;

/// Turns a function into a kernel, which runs on any device.
///
/// The first parameter is an `Item<D>` or a frame. The function that remains takes the other arguments and
/// returns a call for `queue.launch`. Write `#[kernel(crate = path)]` when puna is not at `::puna`.
///
/// Under `#[kernel(fuse)]`, a product of floats that is added or subtracted at once, as in `a * b + c` or
/// `sum += a * b`, becomes a `mul_add` on every device. Of two products, that is the second.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn scale(i: Item, factor: f32, mut values: Out<f32>) {
///     values[i] *= factor;
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut values = queue.upload(&[1.0, 2.0])?;
/// queue.launch(2, scale(3.0, &mut values))?;
/// assert_eq!(queue.download(&values)?, [3.0, 6.0]);
/// # puna::Result::<()>::Ok(())
/// ```
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = syn::parse_macro_input!(options as Options);
    options.shares_fallbacks = true;
    let expand = |item| match item {
        syn::Item::Fn(function) => kernel::expand(&options, &function),
        other => Err(syn::Error::new_spanned(other, "`#[kernel]` goes on a function")),
    };
    fallback::expanded(syn::parse_macro_input!(item as syn::Item), expand).into()
}

/// Makes a function, or every function of an `impl` block or a trait, callable from kernels.
///
/// It stays callable from the host. It takes the options of [`#[kernel]`](macro@kernel).
///
/// ```
/// #[derive(Clone, Copy, puna::Value)]
/// struct Line { slope: f32, offset: f32 }
///
/// #[puna::func]
/// impl Line {
///     fn at(self, x: f32) -> f32 {
///         self.slope * x + self.offset
///     }
/// }
/// assert_eq!(Line { slope: 2.0, offset: 1.0 }.at(3.0), 7.0);
/// ```
#[proc_macro_attribute]
pub fn func(options: TokenStream, item: TokenStream) -> TokenStream {
    let options = syn::parse_macro_input!(options as Options);
    let item = syn::parse_macro_input!(item as syn::Item);
    fallback::expanded(item, |item| func::expand(&options, item)).into()
}

/// Lets kernels use a `Copy` struct or enum in variables, constants and by-value parameters.
///
/// A buffer cannot hold an enum, since not every number is a variant. So an enum without fields also gets
/// `from_discriminant`, which takes any integer and undoes `as`, in kernels and on the host.
///
/// ```
/// #[derive(Clone, Copy, Debug, PartialEq, puna::Value)]
/// enum Charge { Negative = -1, Positive = 1 }
///
/// assert_eq!(Charge::from_discriminant(-1i8), Some(Charge::Negative));
/// assert_eq!(Charge::from_discriminant(0u32), None);
/// ```
///
/// `#[puna(crate = path)]` names puna when it is not at `::puna`.
#[proc_macro_derive(Value, attributes(puna))]
pub fn derive_value(item: TokenStream) -> TokenStream {
    run_derive(item, derive::value)
}

/// Derives `Value` and `bytemuck::Pod` for a `#[repr(C)]` struct with no padding, so that buffers can hold it.
///
/// `#[puna(crate = path)]` names puna when it is not at `::puna`.
#[proc_macro_derive(Element, attributes(puna))]
pub fn derive_element(item: TokenStream) -> TokenStream {
    run_derive(item, derive::element)
}

/// Makes a struct of kernel parameters a parameter itself.
///
/// For `Tracks<'a>` it also declares `TracksArgs`, whose fields take the arguments at the launch. A `&mut` of
/// that is an argument too, which leaves it for the next launch.
/// `#[puna(crate = path)]` names puna when it is not at `::puna`.
///
/// ```
/// use puna::prelude::*;
///
/// #[derive(puna::Arguments)]
/// struct Tracks<'a> { px: In<'a, f32>, py: In<'a, f32> }
///
/// #[puna::kernel]
/// fn transverse(i: Item, tracks: Tracks<'_>, mut out: Out<f32>) {
///     out[i] = tracks.px[i].hypot(tracks.py[i]);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let (px, py, mut out) = (queue.upload(&[3.0])?, queue.upload(&[4.0])?, queue.alloc(1)?);
/// queue.launch(1, transverse(TracksArgs { px: &px, py: &py }, &mut out))?;
/// assert!((queue.download(&out)?[0] - 5.0).abs() < 1e-5);
/// # puna::Result::<()>::Ok(())
/// ```
#[proc_macro_derive(Arguments, attributes(puna))]
pub fn derive_arguments(item: TokenStream) -> TokenStream {
    run_derive(item, derive::arguments)
}

/// Lets a `HostSoa` and a `DeviceSoa` keep a struct's fields in columns. The struct derives `Value` too, and each field
/// is an element.
///
/// `#[scalars(name: Type, ..)]` adds values of which a collection has one each. For `Hit`, the derive declares:
///
/// | Type | Is | Has |
/// |---|---|---|
/// | `HitColumns` | what `columns` and `columns_mut` give | a slice or a view for each column and scalar |
/// | `HitIn<'_>` | a parameter for `&hits` | an `In` for each column, and `row(i)` |
/// | `HitOut<'_>` | a parameter for `&mut hits` | an `Out` for each column, `row(i)` and `set(i, row)` |
/// | `HitTable<'_>` | a parameter for `&hits` | a `Table` for each column, `row(position)`, `len()` and `is_empty()` |
/// | `HitAppend<'_>` | a parameter for `&mut hits` | `push(i, row)` and `try_push(i, row)` |
///
/// The first three parameters have a method that reads each scalar. `#[puna(crate = path)]` names puna when it is not at
/// `::puna`.
///
/// ```
/// use puna::prelude::*;
/// use puna::{DeviceSoa, HostSoa};
///
/// #[derive(Clone, Copy, puna::Value, puna::Soa)]
/// #[scalars(step: f32)]
/// struct Particle { x: f32, speed: f32 }
///
/// #[puna::kernel]
/// fn drift(i: Item, mut particles: ParticleOut<'_>) {
///     particles.x[i] += particles.speed[i] * particles.step();
/// }
///
/// fn main() -> puna::Result<()> {
///     let queue = puna::default_device()?.queue()?;
///     let mut host = HostSoa::from_rows(&[Particle { x: 1.0, speed: 0.5 }])?;
///     *host.columns_mut().step = 4.0;
///     let mut particles = DeviceSoa::upload(&queue, &host)?;
///     queue.launch(particles.length(), drift(&mut particles))?;
///     assert_eq!(particles.download(&queue)?.columns().x, [3.0]);
///     Ok(())
/// }
/// ```
#[proc_macro_derive(Soa, attributes(puna, scalars))]
pub fn derive_soa(item: TokenStream) -> TokenStream {
    run_derive(item, soa::derive)
}

/// The text of the manual's page of this name, for the facade's rustdoc.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(name: TokenStream) -> TokenStream {
    manual::page(&syn::parse_macro_input!(name as syn::Ident))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

fn run_derive(
    item: TokenStream,
    derive: fn(&Options, &syn::DeriveInput) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::DeriveInput);
    Options::from_attributes(&item.attrs)
        .and_then(|options| derive(&options, &item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

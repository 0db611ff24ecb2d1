//! The data that kernels can hold.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use crate::ir::{Bytes, Scalar, Type, Words};

/// A type that a kernel can keep in a variable, name as a constant or take by value.
///
/// These are the numbers of up to 64 bits, `bool`, and arrays, tuples, `Option`s, `Result`s and
/// [derived](macro@crate::Value) structs and enums of them.
///
/// ```
/// #[derive(Clone, Copy, puna::Value)]
/// struct Cut { threshold: f32, keep_above: bool }
/// ```
///
/// # Safety
///
/// Derive it. The hidden items describe the type to a device. Unless they are derived, all zeros must be a valid value.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot hold `{Self}` as a value",
    note = "it can hold numbers of up to 64 bits, `bool`, arrays, tuples, `Option`, and structs and enums with `#[derive(puna::Value)]`"
)]
pub unsafe trait Value: Copy + Send + Sync + 'static {
    /// The alignment of the encoded form.
    #[doc(hidden)]
    const ALIGN: usize;

    /// The value that a device holds as all zeros. Of an enum, that is the first variant.
    #[doc(hidden)]
    // SAFETY: a type for which zeros are not valid replaces this.
    const BLANK: Self = unsafe { std::mem::zeroed() };

    /// Whether Rust holds it as all zeros too.
    #[doc(hidden)]
    const IS_BLANK_ZEROS: bool = true;

    #[doc(hidden)]
    fn describe() -> Type;

    /// Appends the value, laid out as `describe` says.
    #[doc(hidden)]
    fn encode(&self, bytes: &mut Bytes);

    /// Rebuilds a value from the numbers that a device has sent of it, whatever they are.
    #[doc(hidden)]
    fn decode(words: &mut Words<'_>) -> Self;
}

/// A [`Value`] that buffers and globals can hold: one with no `bool` and no padding.
///
/// ```
/// #[derive(Clone, Copy, puna::Element)]
/// #[repr(C)]
/// struct Hit { position: [f32; 3], layer: u32 }
/// ```
#[diagnostic::on_unimplemented(
    message = "kernels cannot reach memory that holds `{Self}`",
    note = "elements are numbers, arrays, and `#[repr(C)]` structs with `#[derive(puna::Element)]`",
    note = "keep a `bool`, an enum or an `Option` as a number; `from_discriminant` makes an enum of it again"
)]
pub trait Element: Value + Pod {}

impl<T: Value + Pod> Element for T {}

pub(crate) const fn zeroed<T: Value>() -> T {
    T::BLANK
}

/// A value as a device's compiler lays it out.
#[inline]
pub(crate) fn encoded(value: &impl Value) -> Bytes {
    let mut bytes = Bytes::default();
    value.encode(&mut bytes);
    bytes
}

/// The alignment of a record whose fields have these.
pub const fn largest(alignments: &[usize]) -> usize {
    match alignments {
        [] => 1,
        [first, rest @ ..] => {
            let rest = largest(rest);
            if *first > rest { *first } else { rest }
        }
    }
}

macro_rules! from_word {
    (bool, $word:expr) => {
        $word != 0
    };
    (f32, $word:expr) => {
        f32::from_bits($word as u32)
    };
    (f64, $word:expr) => {
        f64::from_bits($word)
    };
    ($integer:ident, $word:expr) => {
        $word as $integer
    };
}

macro_rules! scalars {
    ($($ty:ident: $scalar:ident),*) => {$(
        // SAFETY: the scalar has this type's size and meaning.
        unsafe impl Value for $ty {
            const ALIGN: usize = size_of::<Self>();

            fn describe() -> Type {
                Scalar::$scalar.into()
            }

            #[inline]
            fn encode(&self, bytes: &mut Bytes) {
                bytes.align(Self::ALIGN);
                bytes.push(bytemuck::bytes_of(self));
            }

            fn decode(words: &mut Words<'_>) -> Self {
                from_word!($ty, words.next().copied().unwrap_or(0))
            }
        }
    )*};
}
scalars!(bool: Bool, f32: F32, f64: F64);
scalars!(i8: I8, i16: I16, i32: I32, i64: I64, isize: ISIZE);
scalars!(u8: U8, u16: U16, u32: U32, u64: U64, usize: USIZE);

// SAFETY: an array is its elements, one after another.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const ALIGN: usize = if N == 0 { 1 } else { T::ALIGN };
    const BLANK: Self = [T::BLANK; N];
    const IS_BLANK_ZEROS: bool = T::IS_BLANK_ZEROS;

    fn describe() -> Type {
        Type::Array(Arc::new(T::describe()), N)
    }

    #[inline]
    fn encode(&self, bytes: &mut Bytes) {
        self.iter().for_each(|element| element.encode(bytes));
    }

    fn decode(words: &mut Words<'_>) -> Self {
        std::array::from_fn(|_| T::decode(words))
    }
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> Value for PhantomData<T> {
    const ALIGN: usize = 1;

    fn describe() -> Type {
        Type::record([])
    }

    fn encode(&self, _: &mut Bytes) {}

    fn decode(_: &mut Words<'_>) -> Self {
        Self
    }
}

// SAFETY: it is laid out as the tuple of a tag and the value inside, which is blank in a `None`.
unsafe impl<T: Value> Value for Option<T> {
    const ALIGN: usize = <(u32, T)>::ALIGN;
    const BLANK: Self = None;
    const IS_BLANK_ZEROS: bool = false;

    fn describe() -> Type {
        Type::option(T::describe())
    }

    #[inline]
    fn encode(&self, bytes: &mut Bytes) {
        (u32::from(self.is_some()), self.unwrap_or(T::BLANK)).encode(bytes);
    }

    fn decode(words: &mut Words<'_>) -> Self {
        let (tag, inside) = <(u32, T)>::decode(words);
        (tag % 2 == 1).then_some(inside)
    }
}

// SAFETY: as for `Option`.
unsafe impl<T: Value, E: Value> Value for Result<T, E> {
    const ALIGN: usize = <(u32, T, E)>::ALIGN;
    const BLANK: Self = Ok(T::BLANK);
    const IS_BLANK_ZEROS: bool = false;

    fn describe() -> Type {
        Type::enumeration([("Ok".into(), <(T,)>::describe()), ("Err".into(), <(E,)>::describe())])
    }

    #[inline]
    fn encode(&self, bytes: &mut Bytes) {
        (u32::from(self.is_err()), self.unwrap_or(T::BLANK), self.err().unwrap_or(E::BLANK))
            .encode(bytes);
    }

    fn decode(words: &mut Words<'_>) -> Self {
        let (tag, success, failure) = <(u32, T, E)>::decode(words);
        if tag % 2 == 0 { Ok(success) } else { Err(failure) }
    }
}

macro_rules! tuples {
    ($(($($part:ident $position:tt)*))*) => {$(
        // SAFETY: the description and the encoding list the same parts.
        unsafe impl<$($part: Value),*> Value for ($($part,)*) {
            const ALIGN: usize = largest(&[$($part::ALIGN),*]);
            const BLANK: Self = ($($part::BLANK,)*);
            const IS_BLANK_ZEROS: bool = true $(&& $part::IS_BLANK_ZEROS)*;

            fn describe() -> Type {
                Type::tuple([$($part::describe()),*])
            }

            #[inline]
            fn encode(&self, bytes: &mut Bytes) {
                bytes.align(Self::ALIGN);
                $(self.$position.encode(bytes);)*
                bytes.align(Self::ALIGN);
            }

            #[allow(clippy::unused_unit, reason = "one of the tuples is empty")]
            fn decode(_words: &mut Words<'_>) -> Self {
                ($($part::decode(_words),)*)
            }
        }
    )*};
}
tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

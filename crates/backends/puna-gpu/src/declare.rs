//! A vendor's types and numbers, for a build without the crate that binds its header.

/// Declares constants, enums and structs under the names that the module `$bindings` has for them. Where the calling
/// crate's feature `bindings` is on, it adds a test that both agree in every value, size and offset.
#[doc(hidden)]
#[macro_export]
macro_rules! declare {
    (
        like $bindings:path;
        $(const $constant:ident = $value:expr;)*
        $(enum $enum:ident { $($variant:ident = $number:expr),* $(,)? })*
        $(struct $struct:ident { $($field:ident: $type:ty),* $(,)? })*
    ) => {
        $(pub const $constant: std::ffi::c_uint = $value;)*
        $(
            #[derive(Clone, Copy)]
            #[repr(u32)]
            pub enum $enum { $($variant = $number),* }
        )*
        $(
            #[repr(C)]
            pub struct $struct { $(pub $field: $type),* }
        )*

        #[test]
        #[cfg(feature = "bindings")]
        fn the_declarations_agree_with_the_bindings() {
            use std::alloc::Layout;
            use std::mem::offset_of;
            use $bindings as bound;

            fn layout_of<S, F>(_field: fn(&S) -> &F) -> Layout {
                Layout::new::<F>()
            }
            $(assert_eq!($constant, bound::$constant, stringify!($constant));)*
            $(
                assert_eq!(Layout::new::<$enum>(), Layout::new::<bound::$enum>(), stringify!($enum));
                $(assert_eq!($enum::$variant as u32, bound::$enum::$variant as u32, stringify!($variant));)*
            )*
            $(
                assert_eq!(Layout::new::<$struct>(), Layout::new::<bound::$struct>(), stringify!($struct));
                $(assert_eq!(
                    (offset_of!($struct, $field), Layout::new::<$type>()),
                    (offset_of!(bound::$struct, $field), layout_of(|all: &bound::$struct| &all.$field)),
                    stringify!($field)
                );)*
            )*
        }
    };
}

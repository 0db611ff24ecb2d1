//! Entry points, held in private tables.
//!
//! The binding crates declare statuses as Rust enums, for which a newer driver's codes would be
//! undefined behaviour. So puna looks each function up by its name in the bindings, checks the
//! signature against theirs while compiling, and calls it with an integer for a result. puna
//! therefore defines none of the vendors' symbols, and the program's own calls are unaffected.

use std::ffi::c_int;
use std::fmt;

use puna_core::Result;

use crate::{Explain, Library};

/// A context, stream, event, pool, module, function or program, or a device pointer.
pub type Handle = usize;

/// A function that takes the tuple `A` and returns a status.
pub struct Entry<A: Signature> {
    name: &'static str,
    function: A::Function<c_int>,
    explain: Explain,
}

impl<A: Signature> fmt::Debug for Entry<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl<A: Signature> Entry<A> {
    /// The outcome of a call that gave this status.
    #[inline]
    pub(crate) fn outcome(&self, status: c_int) -> Result<()> {
        if status == 0 { Ok(()) } else { Err((self.explain)(self.name, status)) }
    }
}

/// A tuple of arguments.
pub trait Signature {
    /// The C function that takes them.
    type Function<R>: Copy + Send + Sync;
    /// The size of each, padded with zeros.
    const SIZES: [usize; 12];
}

const fn padded(sizes: &[usize]) -> [usize; 12] {
    let mut all = [0; 12];
    all.split_at_mut(sizes.len()).0.copy_from_slice(sizes);
    all
}

macro_rules! signatures {
    ($(($($value:ident: $type:ident),*))*) => {$(
        impl<$($type),*> Signature for ($($type,)*) {
            type Function<R> = unsafe extern "C" fn($($type),*) -> R;
            const SIZES: [usize; 12] = padded(&[$(size_of::<$type>()),*]);
        }

        impl<$($type),*> Entry<($($type,)*)> {
            /// Calls the function.
            ///
            /// # Errors
            ///
            /// For any status but success.
            ///
            /// # Safety
            ///
            /// The call is as the vendor's header demands.
            #[inline]
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn call(&self, $($value: $type),*) -> Result<()> {
                // SAFETY: the caller vouches for the arguments.
                self.outcome(unsafe { self.status($($value),*) })
            }

            /// Like `call`, but returns the status, for a query where one such as "not ready" is no error.
            ///
            /// # Safety
            ///
            /// As for `call`.
            #[inline]
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn status(&self, $($value: $type),*) -> c_int {
                // SAFETY: the caller vouches for the arguments.
                unsafe { (self.function)($($value),*) }
            }
        }
    )*};
}

signatures! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K)
}

/// Makes entries of one library's functions.
#[derive(Clone, Copy)]
pub struct EntryLoader {
    /// Where the functions are.
    pub library: Library,
    /// Turns their failures into errors.
    pub explain: Explain,
}

impl fmt::Debug for EntryLoader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.library.fmt(f)
    }
}

impl EntryLoader {
    /// Looks up a function that no binding crate declares.
    ///
    /// # Errors
    ///
    /// `Unsupported` if the library lacks it.
    ///
    /// # Safety
    ///
    /// It takes `A` and returns a status.
    pub unsafe fn entry<A: Signature>(&self, name: &'static str) -> Result<Entry<A>> {
        // SAFETY: the caller vouches for the type.
        Ok(Entry { name, function: unsafe { self.library.function(name) }?, explain: self.explain })
    }

    /// Like `entry`, and fails to compile unless `A` has the sizes of the declared arguments `D`.
    /// The closure is never called, so nothing is linked.
    ///
    /// # Errors
    ///
    /// As for `entry`.
    ///
    /// # Safety
    ///
    /// Each of `A` means what the declaration's does.
    pub unsafe fn declared<A: Signature, D: Signature, R>(
        &self,
        name: &'static str,
        _declaration: impl FnOnce() -> D::Function<R>,
    ) -> Result<Entry<A>> {
        const {
            assert!(size_of::<R>() == size_of::<c_int>());
            let mut index = 0;
            while index < A::SIZES.len() {
                assert!(
                    A::SIZES[index] == D::SIZES[index],
                    "an argument differs from the bindings'"
                );
                index += 1;
            }
        }
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.entry(name) }
    }
}

/// The entry for a function of the module `sys`, given with a name for each of its arguments. The module declares the
/// function only where the calling crate's feature `bindings` is on.
#[doc(hidden)]
#[macro_export]
macro_rules! bind {
    (@infer $argument:ident) => { _ };
    ($binder:expr, $sys:ident::$name:ident($($argument:ident),*)) => {{
        #[cfg(feature = "bindings")]
        let entry = $binder.declared::<_, ($($crate::bind!(@infer $argument),)*), _>(stringify!($name), || $sys::$name);
        #[cfg(not(feature = "bindings"))]
        let entry = $binder.entry(stringify!($name));
        entry?
    }};
}

/// What `call` writes through its pointer.
///
/// # Errors
///
/// Those of `call`.
#[inline]
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

//! The handle that a global's name stands for.

use std::fmt;
use std::marker::PhantomData;

use puna_core::{Device, Pod, Result, View, ViewMut};

use crate::declaration::{Declaration, MAX_ALIGNMENT};
use crate::global_mode;

/// A variable of type `T` with one instance on each device. [`global!`](crate::global!) declares one.
///
/// Its views have elements `E` and rank `D`. For an array those are the innermost type and the depth of
/// nesting; anything else is a view of one element. `M` is its [`global_mode`].
///
/// These methods are the host's. Kernel code has `get`, `get_ref`, `cell` and `at`, from the traits
/// `ReadGlobal` and `UpdateGlobal` of `puna::language`.
///
/// ```
/// puna::global! { const WEIGHTS: [u32; 4] = [1, 3, 3, 1]; }
///
/// let queue = puna::default_device()?.queue()?;
/// assert_eq!(queue.download(WEIGHTS.view(queue.device())?.slice(2..)?)?, [3, 1]);
/// # puna::Result::<()>::Ok(())
/// ```
#[doc(alias("__constant__", "cudaMemcpyToSymbol"))]
pub struct Global<T, E = T, const D: usize = 1, M = global_mode::Plain> {
    declaration: &'static Declaration,
    extents: [usize; D],
    types: PhantomData<fn(T, E, M)>,
}

impl<T: Pod, E: Pod, const D: usize, M> Global<T, E, D, M> {
    /// For `global!`, which calls it at compile time, where a mismatch is an error.
    ///
    /// # Safety
    ///
    /// No other global is made from this declaration with other types or another mode.
    #[doc(hidden)]
    pub const unsafe fn new(declaration: &'static Declaration, extents: [usize; D]) -> Self {
        let (mut bytes, mut axis) = (size_of::<E>(), 0);
        while axis < D {
            bytes = bytes.saturating_mul(extents[axis]);
            axis += 1;
        }
        assert!(
            bytes == size_of::<T>() && bytes == declaration.bytes(),
            "a global's sizes disagree"
        );
        assert!(bytes > 0, "a global cannot be empty");
        let is_aligned = align_of::<T>() <= MAX_ALIGNMENT && align_of::<E>() <= MAX_ALIGNMENT;
        assert!(is_aligned, "a global cannot be aligned to more than 64 bytes");
        Self { declaration, extents, types: PhantomData }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn declaration(&self) -> &'static Declaration {
        self.declaration
    }

    /// The name under which it was declared.
    pub fn name(&self) -> &'static str {
        self.declaration.name()
    }

    /// The extents of its views.
    #[inline(always)]
    pub fn extents(&self) -> [usize; D] {
        self.extents
    }

    /// The instance on `device`, to download or copy from, or to pass to a kernel.
    ///
    /// # Errors
    ///
    /// On first use, `OutOfMemory` or a driver's failure.
    #[track_caller]
    pub fn view(&self, device: &Device) -> Result<View<'static, E, D>> {
        self.declaration.instance(device)?.view().cast()?.reshape(self.extents)
    }

    /// The instance on `device`, to write, fill or copy to, or to pass to a kernel as an output.
    ///
    /// An operation that writes it and also reaches it in another way fails with `Aliased`.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    #[track_caller]
    pub fn view_mut(&self, device: &Device) -> Result<ViewMut<'static, E, D>>
    where
        M: global_mode::Writable,
    {
        self.declaration.instance(device)?.view_mut().cast()?.reshape(self.extents)
    }
}

impl<T, E, const D: usize, M> Clone for Global<T, E, D, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, E, const D: usize, M> Copy for Global<T, E, D, M> {}

impl<T, E, const D: usize, M> fmt::Debug for Global<T, E, D, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.declaration.fmt(f)
    }
}

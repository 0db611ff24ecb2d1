//! The one element in which a reduction ends, and whether it starts from what that holds.

use puna_core::{Pod, ViewMut};

use super::reuse::Reborrow;
use super::{Memory, Share};
use crate::bind::Binder;
use crate::ir::PortId;

/// The argument of a reduction that ignores what its element holds, so that nothing need be set first.
///
/// If no item contributes, a [`Sum`](crate::Sum) gives zero. A [`Min`](crate::Min) or a [`Max`](crate::Max) gives NaN, or
/// the greatest or least integer. Like any overwrite of a whole buffer, it clears an earlier failure.
///
/// ```
/// use puna::Overwrite;
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn norm_squared(i: Item, x: In<f32>, mut total: Sum<f32>) {
///     total.add(i, x[i] * x[i]);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let (x, mut total) = (queue.upload(&[3.0, 4.0])?, queue.alloc(1)?);
/// queue.launch(2, norm_squared(&x, Overwrite(&mut total)))?;
/// assert_eq!(queue.download(&total)?, [25.0]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Overwrite<V>(pub V);

impl<'a, V: Reborrow<'a>> Reborrow<'a> for Overwrite<V> {
    type Short = Overwrite<V::Short>;

    fn reborrow(&'a mut self) -> Self::Short {
        Overwrite(self.0.reborrow())
    }
}

/// What a reduction was given for its result.
#[derive(Debug)]
pub struct Destination<'a, T: Pod> {
    view: ViewMut<'a, T>,
    overwrites: bool,
}

/// A mutable view of one element, alone or in an [`Overwrite`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take the result of a reduction of `{T}`",
    note = "pass `&mut buffer` or `Overwrite(&mut buffer)`"
)]
pub trait IntoDestination<'a, T: Pod> {
    fn into_destination(self) -> Destination<'a, T>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: Pod, V: Into<ViewMut<'a, T>>> IntoDestination<'a, T> for V {
    #[inline(always)]
    fn into_destination(self) -> Destination<'a, T> {
        Destination { view: self.into(), overwrites: false }
    }
}

impl<'a, T: Pod, V: Into<ViewMut<'a, T>>> IntoDestination<'a, T> for Overwrite<V> {
    #[inline(always)]
    fn into_destination(self) -> Destination<'a, T> {
        Destination { view: self.0.into(), overwrites: true }
    }
}

/// A bound [`Destination`].
#[derive(Clone, Debug)]
pub struct Total<T> {
    element: Memory<T>,
    port: PortId,
    overwrites: bool,
}

impl<T: Pod> Total<T> {
    #[inline(always)]
    pub(super) fn bind<'a>(
        Destination { view, overwrites }: Destination<'a, T>,
        binder: &mut Binder<'a, '_>,
    ) -> Self {
        let region = binder.next_port().total(view, overwrites);
        Self { port: region.port, element: binder.single(region), overwrites }
    }

    /// Hands in a share's subtotal. The last share sets the element to `result` of the whole and of what the element
    /// holds, unless the launch overwrites that.
    ///
    /// # Safety
    ///
    /// The launch is running, and each of its shares calls this once.
    #[inline]
    pub(super) unsafe fn merge<S: Send + 'static>(
        &self,
        share: Share<'_>,
        subtotal: S,
        combine: impl Fn(S, S) -> S,
        result: impl FnOnce(S, Option<T>) -> T,
    ) {
        if let Some(whole) = share.merge(self.port, subtotal, combine) {
            // SAFETY: the launch holds the element, and only one share gets here.
            unsafe { *self.element.0 = result(whole, (!self.overwrites).then(|| *self.element.0)) };
        }
    }
}

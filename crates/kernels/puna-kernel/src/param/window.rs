//! Neighbours within a constant radius.

use std::marker::PhantomData;
use std::panic::Location;

use puna_compiler::layout::window;
use puna_compiler::messages::BEYOND_RADIUS;
use puna_core::View;

use super::{Argument, Cursor, Needs, Parameter, Region, Shape};
use crate::bind::Binder;
use crate::func;
use crate::ir::{PortKind, border_rule as rule};
use crate::lang::failure::{abort_about, reported};
use crate::lang::index::Position;
use crate::lang::item::Item;
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;
use crate::value::{Element, zeroed};

/// What a [`Window`] reads beyond the edge of the launch, or beyond a halo around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border<T> {
    /// The nearest element.
    Clamp,
    /// The element from the other side, as on a torus.
    Wrap,
    /// The reflection: one step outside is the edge's element, and two steps the one before it.
    Mirror,
    /// This value.
    Constant(T),
    /// The view's own elements: it is larger than the launch by the radius on every side.
    Halo,
}

/// An input of which each item reads the elements within `R` steps of its own, in every dimension.
///
/// Its argument is a pair of the memory and a [`Border`]. Away from the edges no read needs a check.
///
/// ```
/// use puna::{Item, Out, Window};
///
/// #[puna::kernel]
/// fn laplacian(i: Item<2>, u: Window<f32, 2, 1>, mut out: Out<f32, 2>) {
///     let around = u.get(i, [-1, 0]) + u.get(i, [1, 0]) + u.get(i, [0, -1]) + u.get(i, [0, 1]);
///     out[i] = around - 4.0 * u.get(i, [0, 0]);
/// }
/// ```
///
/// A third member gives each axis a halo of its own: the view is larger than the launch by that much on both
/// sides, and the border lies beyond it. This strip has ghost rows, and is periodic from left to right:
///
/// ```
/// # use puna::prelude::*;
/// #[puna::kernel]
/// fn above_left(i: Item<2>, u: Window<u32, 2, 1>, mut out: Out<u32, 2>) {
///     out[i] = u.get(i, [-1, -1]);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let strip = queue.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?.into_shape([3, 3])?;
/// let mut out = queue.alloc([1, 3])?;
/// queue.launch([1, 3], above_left((&strip, Border::Wrap, [1, 0]), &mut out))?;
/// assert_eq!(queue.download(&out)?, [3, 1, 2]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Window<'a, T, const D: usize, const R: usize> {
    raw: RawWindow<T, D>,
    is_interior: bool,
    borrow: PhantomData<&'a T>,
}

#[derive(Clone, Copy, Debug)]
pub struct RawWindow<T, const D: usize> {
    region: Region<T, D>,
    /// Where the launch's index zero lies in the view.
    margins: [usize; D],
    rule: u32,
    outside: T,
}

#[func(crate = crate)]
impl<T: Element, const D: usize, const R: usize> Window<'_, T, D, R> {
    /// The element at `offset` from the item's own. An offset beyond the radius fails the launch.
    #[intrinsic(Intrinsic::Neighbour)]
    #[track_caller]
    pub fn get(&self, item: Item<'_, D>, offset: impl Position<isize, D>) -> T {
        let RawWindow { region, margins, rule, outside } = &self.raw;
        let (offset, mut index) = (offset.coordinates(), item.index);
        for axis in 0..D {
            if offset[axis].unsigned_abs() > R {
                let values = [reported(offset[axis]), reported(R)];
                abort_about((region.port, Some(axis)), Location::caller(), BEYOND_RADIUS, &values);
            }
            index[axis] = (index[axis] + margins[axis]).wrapping_add_signed(offset[axis]);
        }
        if !self.is_interior {
            for axis in 0..D {
                if index[axis] >= region.extents[axis] {
                    if *rule == rule::CONSTANT {
                        return *outside;
                    }
                    index[axis] =
                        fold(index[axis].cast_signed(), region.extents[axis].cast_signed(), *rule);
                }
            }
        }
        // SAFETY: an interior item is `R` steps from every edge, and the others were brought inside.
        unsafe { *region.strided.element(&index) }
    }
}

/// The index within `0..extent` that stands for one outside it.
fn fold(index: isize, extent: isize, rule: u32) -> usize {
    let inside = match rule {
        rule::WRAP => index.rem_euclid(extent),
        rule::MIRROR if index.div_euclid(extent) % 2 == 0 => index.rem_euclid(extent),
        rule::MIRROR => extent - 1 - index.rem_euclid(extent),
        _ => index.clamp(0, extent - 1),
    };
    inside.cast_unsigned()
}

impl<T, const D: usize, const R: usize> Lend for Window<'_, T, D, R> {}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, V: Into<View<'a, T, D>>, const D: usize, const R: usize>
    Argument<'a, Window<'static, T, D, R>> for (V, Border<T>)
{
    #[inline(always)]
    fn bind(self) -> (View<'a, T, D>, Border<T>, [usize; D]) {
        let margin = if matches!(self.1, Border::Halo) { R } else { 0 };
        (self.0.into(), self.1, [margin; D])
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, V: Into<View<'a, T, D>>, const D: usize, const R: usize>
    Argument<'a, Window<'static, T, D, R>> for (V, Border<T>, [usize; D])
{
    #[inline(always)]
    fn bind(self) -> (View<'a, T, D>, Border<T>, [usize; D]) {
        (self.0.into(), self.1, self.2)
    }
}

// SAFETY: items only read, and the cursor is interior only at `R` or more steps from every edge of the view.
unsafe impl<T: Element, const D: usize, const R: usize> Parameter for Window<'static, T, D, R> {
    type Bound<'a> = (View<'a, T, D>, Border<T>, [usize; D]);
    type Raw = RawWindow<T, D>;
    type State = ();
    type Open<'k> = Window<'k, T, D, R>;
    const NEEDS: Needs = {
        assert!(
            R < 1 << 16 && size_of::<T>() > 0,
            "a window has a radius below 65536, and elements with a size"
        );
        Needs { radius: R, ..Needs::NOTHING }
    };

    fn shape() -> Shape {
        super::port::<T>(PortKind::Window { radius: R }, D)
    }

    #[inline(always)]
    fn bind<'a>(
        (view, border, margins): Self::Bound<'a>,
        binder: &mut Binder<'a, '_>,
    ) -> Self::Raw {
        let (rule, outside) = match border {
            Border::Clamp | Border::Halo => (rule::CLAMP, zeroed()),
            Border::Wrap => (rule::WRAP, zeroed()),
            Border::Mirror => (rule::MIRROR, zeroed()),
            Border::Constant(value) => (rule::CONSTANT, value),
        };
        let region = binder.next_movable_port().read(view);
        if let (Border::Halo, Some(axis)) = (border, margins.iter().position(|&margin| margin < R))
        {
            binder.refuse(format_args!(
                "has a radius of {R}, which reaches past its halo on axis {axis}: \
                 say what lies there with another `Border`, such as `Clamp`"
            ));
        }
        binder.require_edge_on_host();
        binder.require_margins(region.extents, margins, R);
        let region = binder.anywhere(region);
        binder.settings(window::RULE, &[rule as usize]);
        binder.settings(window::MARGINS, &margins);
        binder.value(&outside);
        RawWindow { region, margins, rule, outside }
    }

    #[inline(always)]
    fn start(_: &Self::Raw, _: bool) {}

    #[inline(always)]
    fn fetch_ahead(raw: &Self::Raw, at: &[usize], count: usize) {
        let mut leading: [usize; D] = std::array::from_fn(|axis| at[axis] + raw.margins[axis]);
        leading[0] += R;
        raw.region.strided.fetch_ahead(&leading, count);
    }

    #[inline(always)]
    fn rim(raw: &Self::Raw, axis: usize) -> usize {
        R.saturating_sub(raw.margins[axis])
    }

    #[inline(always)]
    fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
        raw.region.strided.start.visit(visit);
    }

    #[inline(always)]
    unsafe fn open<'k>(raw: &'k Self::Raw, (): &mut (), cursor: &mut Cursor<'_>) -> Self::Open<'k> {
        Window { raw: *raw, is_interior: cursor.is_interior, borrow: PhantomData }
    }
}

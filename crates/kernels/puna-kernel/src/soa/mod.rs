//! Collections that keep each field of a row in a column of its own.
//!
//! [`#[derive(Soa)]`](macro@crate::Soa) on `Hit` declares `HitColumns<F>`, which has a field for each column and each
//! scalar. The [`Form`] `F` says what those are:
//!
//! | Form | From | A column | A scalar |
//! |---|---|---|---|
//! | [`Slices`] | [`HostSoa::columns`] | `&[T]` | `&T` |
//! | [`SlicesMut`] | [`HostSoa::columns_mut`] | `&mut [T]` | `&mut T` |
//! | [`Views`] | [`DeviceSoa::columns`] | a `View` that carries the length | a `View` of one element |
//! | [`ViewsMut`] | [`DeviceSoa::columns_mut`] | likewise, a `ViewMut` | likewise, a `ViewMut` |

mod device;
mod host;

use std::alloc::Layout;

use bytemuck::{Pod, Zeroable};
use puna_core::Result;
use puna_core::internal::CollectionShape;

pub use crate::param::append_rows::AppendRows;
pub use device::{DeviceSoa, Views, ViewsMut};
pub use host::{HostSoa, Slices, SlicesMut};

use crate::ir::Type;
use crate::sealed::Sealed;
use crate::value::{Element, Value};

/// The row of a [`HostSoa`] or a [`DeviceSoa`]. [Derive it](macro@crate::Soa).
///
/// # Safety
///
/// The hidden items list the same scalars and fields, in one order. The columns are all the struct's fields, in
/// the order of their declaration, and there is at least one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` needs `#[derive(puna::Soa)]` to be kept in columns"
)]
pub unsafe trait Soa: Value {
    /// The struct with a field for each column and scalar.
    type Columns<F: Form>;

    #[doc(hidden)]
    const SCALARS: &'static [Field];
    #[doc(hidden)]
    const COLUMNS: &'static [Field];

    /// Asks `form` for each scalar, and then for each column.
    #[doc(hidden)]
    fn columns<F: Form>(form: F) -> Self::Columns<F>;

    /// The bytes of each, in that order.
    #[doc(hidden)]
    fn bytes<'a>(columns: Self::Columns<Slices<'a>>) -> Vec<&'a [u8]>;

    #[doc(hidden)]
    fn row(columns: &Self::Columns<Slices<'_>>, position: usize) -> Self;

    #[doc(hidden)]
    fn store(self, columns: &mut Self::Columns<SlicesMut<'_>>, position: usize);
}

/// One way to borrow the columns and scalars of a collection.
pub trait Form: Sealed {
    /// What stands for a column.
    type Column<T: Element>;
    /// What stands for a scalar.
    type Scalar<T: Element>;

    #[doc(hidden)]
    fn next_column<T: Element>(&mut self) -> Self::Column<T>;
    #[doc(hidden)]
    fn next_scalar<T: Element>(&mut self) -> Self::Scalar<T>;
}

/// A column or a scalar.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) layout: Layout,
    /// Where a column's element lies within a row.
    pub(crate) in_row: usize,
    pub(crate) describe: fn() -> Type,
}

impl Field {
    pub const fn of<T: Element>(name: &'static str, in_row: usize) -> Self {
        assert!(
            size_of::<T>() > 0 && align_of::<T>() <= align_of::<AlignedLine>(),
            "a column or a scalar has a size, and an alignment of up to 64"
        );
        Self { name, layout: Layout::new::<T>(), in_row, describe: T::describe }
    }
}

/// The unit of a collection's memory, which aligns it on the host.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
struct AlignedLine([u8; 64]);

// SAFETY: it is bytes, with no padding.
unsafe impl Zeroable for AlignedLine {}
// SAFETY: as above.
unsafe impl Pod for AlignedLine {}

/// Where all that a collection holds lies. It is the same on the host and on every device.
#[derive(Clone, Debug)]
struct Arrangement {
    shape: CollectionShape,
    /// Of each scalar, and then of each column. They rise.
    offsets: Vec<usize>,
}

impl Arrangement {
    #[track_caller]
    fn of<R: Soa>(capacity: usize) -> Result<Self> {
        let (mut shape, mut offsets) = (CollectionShape::new(capacity)?, Vec::new());
        for scalar in R::SCALARS {
            offsets.push(shape.add_scalar(scalar.layout)?);
        }
        for column in R::COLUMNS {
            offsets.push(shape.add_column(column.layout)?);
        }
        shape.pad_to(Layout::new::<AlignedLine>())?;
        Ok(Self { shape, offsets })
    }

    fn lines(&self) -> usize {
        self.shape.layout.size() / size_of::<AlignedLine>()
    }
}

/// The next of a collection's offsets.
#[inline]
fn next(offsets: &mut &[usize]) -> usize {
    *offsets.split_off_first().expect("a row asks for the fields that it lists")
}

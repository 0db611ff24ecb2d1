//! The arrays of `ndarray`, to and from buffers.

use ndarray::{Array, ArrayView, ArrayViewMut, AsArray, Dim, Dimension};

use crate::{Buffer, Error, ErrorKind, Pod, Queue, Result, View, ViewMut};

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::Queue {}
}

/// The methods of a [`Queue`] for the arrays of `ndarray` 0.17, with the feature of that name.
///
/// An array may have any layout: by columns, sliced in steps, reversed or broadcast. Its element at an index
/// becomes the buffer's at that index. Give an `ArrayD` its rank first, with `into_dimensionality`.
///
/// ```
/// use puna::prelude::*;
///
/// let queue = puna::default_device()?.queue()?;
/// let matrix = ndarray::array![[1, 2, 3], [4, 5, 6]];
/// let transposed = queue.upload_array(matrix.t())?;
/// assert_eq!(transposed.extents(), [3, 2]);
/// assert_eq!(queue.download_array(transposed.slice((1.., ..))?)?, ndarray::array![[2, 5], [3, 6]]);
/// # puna::Result::<()>::Ok(())
/// ```
pub trait QueueArrayExt: sealed::Sealed {
    /// A new buffer with the shape and the elements of `array`.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`.
    #[track_caller]
    fn upload_array<'a, T: Pod, const D: usize>(
        &self,
        array: impl AsArray<'a, T, Dim<[usize; D]>>,
    ) -> Result<Buffer<T, D>>
    where
        Dim<[usize; D]>: Dimension;

    /// Queues writing the elements of `array` to those of `to`. They are copied aside before this returns.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the shapes differ; otherwise those of [`Queue::write`].
    #[track_caller]
    fn write_array<'a, 'b, T: Pod, const D: usize>(
        &self,
        array: impl AsArray<'a, T, Dim<[usize; D]>>,
        to: impl Into<ViewMut<'b, T, D>>,
    ) -> Result<()>
    where
        Dim<[usize; D]>: Dimension;

    /// Waits for the work that `view` depends on, and returns an array of its shape, in standard layout.
    ///
    /// # Errors
    ///
    /// Those of [`Queue::download`]. `InvalidArgument` for extents that `ndarray` cannot hold, which only an empty
    /// view can have.
    #[track_caller]
    fn download_array<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<View<'a, T, D>>,
    ) -> Result<Array<T, Dim<[usize; D]>>>
    where
        Dim<[usize; D]>: Dimension;
}

impl QueueArrayExt for Queue {
    fn upload_array<'a, T: Pod, const D: usize>(
        &self,
        array: impl AsArray<'a, T, Dim<[usize; D]>>,
    ) -> Result<Buffer<T, D>>
    where
        Dim<[usize; D]>: Dimension,
    {
        let array = array.into();
        let flat = match array.as_slice() {
            Some(elements) => self.upload(elements)?,
            None => self.upload_vec(in_rows(&array)?)?,
        };
        flat.into_shape(extents_of(&array))
    }

    fn write_array<'a, 'b, T: Pod, const D: usize>(
        &self,
        array: impl AsArray<'a, T, Dim<[usize; D]>>,
        to: impl Into<ViewMut<'b, T, D>>,
    ) -> Result<()>
    where
        Dim<[usize; D]>: Dimension,
    {
        let (array, to) = (array.into(), to.into());
        if extents_of(&array) != to.extents() {
            let message = format!("cannot write an array of shape {:?} to {to:?}", array.shape());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        match array.as_slice() {
            Some(elements) => self.write(elements, to),
            None => self.write(&in_rows(&array)?, to),
        }
    }

    fn download_array<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<View<'a, T, D>>,
    ) -> Result<Array<T, Dim<[usize; D]>>>
    where
        Dim<[usize; D]>: Dimension,
    {
        let (view, mut shape) = (view.into(), Dim::<[usize; D]>::zeros(D));
        (0..D).for_each(|axis| shape[axis] = view.extents()[axis]);
        let elements = self.download(view)?;
        if view.device_length().is_some() {
            shape[0] = elements.len();
        }
        match Array::from_shape_vec(shape, elements) {
            Ok(array) => Ok(array),
            Err(error) => {
                let message = format!("no array has the extents of {view:?}: {error}");
                Err(Error::new(ErrorKind::InvalidArgument, message))
            }
        }
    }
}

fn extents_of<T, const D: usize>(array: &ArrayView<'_, T, Dim<[usize; D]>>) -> [usize; D]
where
    Dim<[usize; D]>: Dimension,
{
    std::array::from_fn(|axis| array.shape()[axis])
}

/// The elements in row-major order. A broadcast array can be far larger than memory, so a refusal is an error.
#[track_caller]
fn in_rows<T: Pod, S: Dimension>(array: &ArrayView<'_, T, S>) -> Result<Vec<T>> {
    let Ok(mut elements) = bytemuck::try_zeroed_vec(array.len()) else {
        let message = format!("no room on the host to reorder an array of {:?}", array.shape());
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    };
    ArrayViewMut::from_shape(array.raw_dim(), &mut elements)
        .expect("the vector has an element for each of the array's")
        .assign(array);
    Ok(elements)
}

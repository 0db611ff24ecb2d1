//! The arrays of `ndarray` keep their shape and their elements, whatever their layout.

use ndarray::{Array, Array3, ArrayView3, ShapeBuilder, s};
use puna::ErrorKind;
use puna::prelude::*;

use crate::TestResult;

pub fn run(device: Device) -> TestResult {
    let (queue, number) = (device.queue()?, |(z, y, x)| (100 * z + 10 * y + x) as u16);
    let by_rows = Array3::from_shape_fn((2, 3, 4), number);
    let by_columns = Array3::from_shape_fn((2, 3, 4).f(), number);
    let row = by_rows.slice(s![1, 2, ..]);
    let layouts: [ArrayView3<'_, u16>; 6] = [
        by_rows.view(),
        by_columns.view(),
        by_rows.view().permuted_axes([1, 2, 0]),
        by_rows.slice(s![..;-1, 1.., ..;2]),
        by_columns.slice(s![.., ..0, ..]),
        row.broadcast((2, 2, 4)).ok_or("the row has 4 elements")?,
    ];
    for array in layouts {
        let buffer = queue.upload_array(array)?;
        assert_eq!(buffer.extents(), array.shape());
        assert_eq!(queue.download(&buffer)?, Vec::from_iter(array.iter().copied()));
        let mut pitched = queue.alloc_pitched(buffer.extents())?;
        queue.write_array(array, &mut pitched)?;
        assert_eq!(queue.download_array(&pitched)?, array);
    }

    let mut buffer = queue.upload_array(&by_columns)?;
    let plane = buffer.view().index_axis(1, 2)?.slice((.., 1..))?;
    assert_eq!(queue.download_array(plane)?, by_rows.slice(s![.., 2, 1..]));
    let kind = |error: puna::Error| error.kind();
    assert_eq!(
        queue.write_array(by_rows.t(), &mut buffer).map_err(kind),
        Err(ErrorKind::InvalidArgument)
    );
    let one = Array::from_elem(1, 0u64);
    let vast = one.broadcast(isize::MAX as usize / 2).ok_or("one element broadcasts")?;
    assert_eq!(queue.upload_array(vast).map(drop).map_err(kind), Err(ErrorKind::OutOfMemory));
    let hollow = queue.alloc::<u8, 3>([0, usize::MAX, 2])?;
    assert_eq!(
        queue.download_array(&hollow).map(drop).map_err(kind),
        Err(ErrorKind::InvalidArgument)
    );
    Ok(())
}

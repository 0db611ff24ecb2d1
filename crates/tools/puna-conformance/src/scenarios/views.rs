//! Boxes given by mixed ranges, and views that drop an axis.

use puna::ErrorKind;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error};

enrol![mixed_ranges, dropped_axes];

/// Each element's digits are its coordinates.
fn numbered(queue: &puna::Queue) -> puna::Result<puna::Buffer<u32, 3>> {
    let (mut cube, number) =
        (queue.alloc_pitched([3, 4, 5])?, |k: u32| k / 20 * 100 + k / 5 % 4 * 10 + k % 5);
    queue.write(&Vec::from_iter((0..60).map(number)), &mut cube)?;
    Ok(cube)
}

fn mixed_ranges(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut cube = numbered(&queue)?;
    let column = cube.slice((.., 1..3, 3))?;
    assert_eq!(column.extents(), [3, 2, 1]);
    assert_same(&queue.download(column)?, &[13, 23, 113, 123, 213, 223]);
    queue.copy_within(&mut cube, (2, ..=1, 3..), (0, 2.., ..2))?;
    assert_same(&queue.download(cube.slice((0, 2.., ..3))?)?, &[203, 204, 22, 213, 214, 32]);
    for index in [4, usize::MAX] {
        expect_error(cube.slice((.., index, ..)), ErrorKind::InvalidArgument, &["dimension 1"]);
    }
    Ok(())
}

fn dropped_axes(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (mut cube, mut plane) = (numbered(&queue)?, queue.alloc([3, 2])?);
    queue.copy(cube.slice((.., .., 3..))?.index_axis(1, 2)?, &mut plane)?;
    assert_same(&queue.download(&plane)?, &[23, 24, 123, 124, 223, 224]);
    queue.fill(cube.view_mut().index_axis(0, 1)?.index_axis(0, 3)?, 7)?;
    assert_same(&queue.download(cube.slice((.., 2.., 4))?)?, &[24, 34, 124, 7, 224, 234]);

    // The last axis can go if that leaves no gaps in a row.
    assert_same(&queue.download(cube.slice((.., 1, ..))?.index_axis(2, 4)?)?, &[14, 114, 214]);
    assert_eq!(cube.slice((..0, .., ..))?.index_axis(2, 4)?.strides()[1], 1);
    expect_error(cube.view().index_axis(2, 0), ErrorKind::InvalidArgument, &["last", "`slice`"]);
    expect_error(cube.view().index_axis(1, 4), ErrorKind::InvalidArgument, &["no index 4"]);
    expect_error(cube.view().index_axis(3, 0), ErrorKind::InvalidArgument, &["dimension 3"]);
    Ok(())
}

//! What a failure says beside its place: its values, its item, and the parameter of a bad index.

use puna::prelude::*;
use puna::{Error, ErrorKind};

use crate::kit::{Outcome, Subject, enrol, expect_error};

enrol![
    a_message_is_formatted_as_rust_does,
    a_bad_index_names_its_item_parameter_and_axis,
    a_failure_in_a_loop_names_its_item,
    a_failure_in_a_frame_names_its_item_or_the_frame,
];

#[derive(Clone, Copy, Debug, puna::Value)]
struct Track {
    is_fitted: bool,
    momentum: [f32; 3],
    charge: i8,
}

const TRACK: Track = Track { is_fitted: true, momentum: [0.1, -0.0, f32::INFINITY], charge: -1 };

#[puna::kernel]
fn complain(i: Item, track: Track, widths: In<u32>) {
    let (width, energy) = (widths[i] as usize, -1.0e-7 * i.index() as f32);
    assert!(width == 0, "{energy:e} {:>width$.1} {track:?} {0:#x} {}", u64::MAX, "GeV");
}

fn a_message_is_formatted_as_rust_does(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    queue.launch(4, complain(TRACK, &queue.upload(&[0, 0, 0, 23])?))?;
    let error = expect_error(queue.wait(), ErrorKind::KernelAborted, &[]);
    let (energy, most) = (-1.0e-7f32 * 3.0, u64::MAX);
    let text = format!(": {energy:e} {most:>23} {TRACK:?} {most:#x} GeV");
    assert!(error.message().ends_with(&text), "{error}");
    assert!(error.to_string().contains(&format!("{text}, in item 3 (at ")), "{error}");
    Ok(())
}

#[derive(puna::Arguments)]
struct Geometry<'a> {
    gains: Table<'a, u32, 2>,
}

#[puna::func]
fn look_up(table: Table<u32, 2>, position: [usize; 2]) -> u32 {
    table[position]
}

#[puna::func]
fn beyond(way: usize, wanted: usize) -> usize {
    if way == wanted { 9 } else { 0 }
}

/// It does not ask where its item is, so a launch runs as one row.
#[puna::kernel]
fn stray(
    i: Item<3>,
    ways: In<u32, 3>,
    pedestals: Table<u32, 2>,
    geometry: Geometry<'_>,
    mut counts: Bins<u32>,
    mut out: Out<u32, 3>,
) {
    let way = ways[i] as usize;
    let tile = pedestals.tile::<2, 2>([0, beyond(way, 4)]);
    out[i] = look_up(pedestals, [beyond(way, 1), 0])
        + look_up(geometry.gains, [beyond(way, 2), beyond(way, 3)]);
    out[i] += tile[[0, beyond(way, 5)]] + [1, 2][beyond(way, 6)];
    counts.add(i, beyond(way, 7), 1);
}

fn a_bad_index_names_its_item_parameter_and_axis(subject: &Subject) -> Outcome {
    let (pedestals, gains) = (Some("pedestals"), Some("geometry.gains"));
    let expected = [
        (pedestals, Some(0)),
        (gains, Some(0)),
        (gains, Some(1)),
        (pedestals, Some(1)),
        (pedestals, Some(1)),
        (None, None),
        (Some("counts"), Some(0)),
    ];
    let extents = [3, 5, if subject.is_interpreter() { 40 } else { 4000 }];
    for (way, (parameter, axis)) in (1..).zip(expected) {
        let (queue, item) = (subject.queue()?, [2, way % 5, extents[2] - way]);
        let mut ways = vec![0; extents.iter().product()];
        ways[(item[0] * extents[1] + item[1]) * extents[2] + item[2]] = way as u32;
        let (ways, table) = (queue.upload(&ways)?.into_shape(extents)?, queue.alloc([2, 2])?);
        let (mut counts, mut out) = (queue.alloc(2)?, queue.alloc(extents)?);
        let geometry = GeometryArgs { gains: &table };
        queue.launch(extents, stray(&ways, &table, geometry, &mut counts, &mut out))?;
        let error = expect_error(queue.wait(), ErrorKind::KernelAborted, &["length 2"]);
        let failure = error.kernel_failure().expect("a kernel has failed");
        assert_eq!((failure.parameter.as_deref(), failure.axis), (parameter, axis), "{error}");
        assert_eq!(item_of(&error), Some(&item[..]), "{error}");
    }
    Ok(())
}

fn item_of(error: &Error) -> Option<&[usize]> {
    error.kernel_failure()?.item.as_deref()
}

/// The CPU runs it in groups. With `is_in_range`, the failure is in an expression that a group evaluates once.
#[puna::kernel]
fn halve(
    i: Item<2>,
    is_in_range: bool,
    steps: Table<u32>,
    input: In<u32, 2>,
    mut out: Out<u32, 2>,
) {
    let mut left = input[i];
    if left > 100 {
        left &= !1;
        if is_in_range {
            for _ in 0..steps[1] {
                left /= 2;
            }
        }
    }
    while left > 1 {
        assert!(left != 101, "{left:>4} is odd");
        left /= 2;
    }
    out[i] = left;
}

fn a_failure_in_a_loop_names_its_item(subject: &Subject) -> Outcome {
    for (is_in_range, column) in [(false, 0), (false, 53), (false, 99), (true, 53)] {
        let (queue, mut input) = (subject.queue()?, [64; 200]);
        input[100 + column] = 404;
        let (input, mut out) =
            (queue.upload(&input)?.into_shape([2, 100])?, queue.alloc([2, 100])?);
        let steps = queue.alloc(1)?;
        let call = halve(is_in_range, &steps, &input, &mut out);
        assert_eq!(call.why_ungrouped()?, None);
        queue.launch([2, 100], call)?;
        let words = if is_in_range { "out of bounds" } else { " 101 is odd" };
        let error = expect_error(queue.wait(), ErrorKind::KernelAborted, &[words]);
        assert_eq!(item_of(&error), Some(&[1, column][..]), "{error}");
    }
    Ok(())
}

#[puna::kernel]
fn tiled(mut frame: Frame2<4, 32>, way: u32, passes: u32) {
    let way = if frame.index() == [1, 2] { way } else { 0 };
    assert!(way != 1);
    frame.once(|_| assert!(way != 2));
    frame.for_each(|i| {
        for pass in 0..passes {
            assert!(way != 3 || pass < 2 || i.local() != [2, 19]);
        }
    });
    let values = frame.map(|i| {
        assert!(way != 4 || i.local() != [1, 5]);
        i.check(way != 5 || i.local() != [3, 30], "a check");
        1u32
    });
    frame.reduce(&values, |a, b| if way == 6 { abort!("in an operator") } else { a + b });
}

fn a_failure_in_a_frame_names_its_item_or_the_frame(subject: &Subject) -> Outcome {
    let places = [
        "the frame at [4, 64]",
        "item [4, 64]",
        "item [6, 83]",
        "item [5, 69]",
        "item [7, 94]",
        "the frame at [4, 64]",
    ];
    for (way, place) in (1..).zip(places) {
        let queue = subject.queue()?;
        queue.launch([9, 100], tiled(way, 3))?;
        let error = expect_error(queue.wait(), ErrorKind::KernelAborted, &[]);
        assert!(error.to_string().contains(&format!(", in {place} (at ")), "{error}");
    }
    Ok(())
}

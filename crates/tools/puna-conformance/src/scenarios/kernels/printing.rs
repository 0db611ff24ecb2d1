//! Kernels that print.

use puna::prelude::*;
use puna::{ErrorKind, PrintCapture};

use crate::kit::{Outcome, Subject, enrol, expect_error};

enrol![
    prints_are_formatted_as_rust_does,
    a_launch_says_how_many_lines_it_dropped,
    a_failing_kernel_keeps_its_lines_and_later_ones_have_none,
    a_frame_prints_once_between_phases,
];

#[derive(Clone, Copy, Debug, puna::Element)]
#[repr(C)]
struct Hit {
    position: [f32; 2],
    layer: i32,
}

#[puna::func]
fn doubled<T: Number>(value: &T) -> T {
    dbg!(*value + *value) // the first `dbg!`
}

#[puna::kernel]
fn show(i: Item, hits: In<Hit>, mut out: Out<f32>) {
    const UNIT: (u8, bool) = (7, true);
    out[i] = 0.0;
    if i.index() == 2 {
        let (hit, digits) = (hits[i], 3);
        print!("{{{}}} ", i.index());
        println!(
            "{hit:?} {:+.digits$} {UNIT:?} {name:<4}|{}",
            hit.position[0],
            'é',
            name = hit.layer
        );
        for x in hit.position.iter() {
            eprintln!("{x:e}");
        }
        println!();
        let (first, _) = dbg!(doubled(&hit.position[1]), hit.layer < 0); // the second `dbg!`
        out[i] = first;
    }
}

/// Where `dbg!` is on the line that ends with `mark`, as it says so itself.
fn place(mark: &str) -> String {
    let mut lines = (1..).zip(include_str!("printing.rs").lines());
    let (number, line) = lines.find(|(_, line)| line.ends_with(mark)).expect("a line has the mark");
    format!("[{}:{number}:{}]", file!(), line.find("dbg!").expect("it has the macro") + 1)
}

fn prints_are_formatted_as_rust_does(subject: &Subject) -> Outcome {
    let (queue, hit) = (subject.queue()?, Hit { position: [0.1, -2.5e-9], layer: -3 });
    let (capture, mut out) = (PrintCapture::start(), queue.alloc(300)?);
    queue.launch(300, show(&queue.upload(&[hit; 300])?, &mut out))?;
    assert_eq!(queue.download(&out)?[..4], [0.0, 0.0, -5.0e-9, 0.0]);
    let (first, second) = (place("the first `dbg!`"), place("the second `dbg!`"));
    let expected = format!(
        "{{2}} {hit:?} +0.100 (7, true) -3  |é\n1e-1\n-2.5e-9\n\n\
         {first} *value + *value = -5e-9\n\
         {second} doubled(&hit.position[1]) = -5e-9\n\
         {second} hit.layer < 0 = true\n"
    );
    assert_eq!(capture.take(), expected);
    Ok(())
}

#[puna::kernel]
fn count_aloud(i: Item, passes: u32, failing: usize) {
    for pass in 0..passes {
        println!("{} {pass}", i.index());
    }
    assert!(i.index() != failing);
}

fn a_launch_says_how_many_lines_it_dropped(subject: &Subject) -> Outcome {
    let (queue, capture) = (subject.queue()?, PrintCapture::start());
    for (items, dropped) in [(1100, 304), (1024, 0)] {
        queue.launch(items, count_aloud(4, usize::MAX))?;
        queue.wait()?;
        let text = capture.take();
        let mut lines: Vec<_> = text.lines().collect();
        if dropped > 0 {
            let notice = format!(
                "puna: dropped {dropped} lines of kernel `count_aloud` after the first 4096"
            );
            assert_eq!(lines.pop(), Some(&*notice));
        }
        assert_eq!(lines.len(), 4096);
        // Each item's lines are whole, in order, and there once.
        let mut passes = vec![0; items];
        for line in lines {
            let item: usize =
                line.split(' ').next().and_then(|item| item.parse().ok()).expect(line);
            assert_eq!(line, format!("{item} {}", passes[item]));
            passes[item] += 1;
        }
    }
    Ok(())
}

fn a_failing_kernel_keeps_its_lines_and_later_ones_have_none(subject: &Subject) -> Outcome {
    let (queue, capture) = (subject.queue()?, PrintCapture::start());
    queue.launch(1, count_aloud(1, usize::MAX))?;
    queue.launch(1, count_aloud(2, 0))?;
    let later = queue.launch(1, count_aloud(3, usize::MAX));
    expect_error(later.and_then(|()| queue.wait()), ErrorKind::KernelAborted, &["failing"]);
    assert_eq!(capture.take(), "0 0\n0 0\n0 1\n");
    Ok(())
}

#[puna::kernel]
fn total_aloud(mut frame: Frame1<96>, input: In<u32>) {
    println!("{:?} live", frame.live());
    let values = frame.map(|i| if i.local() == 70 { announced(input[i]) } else { input[i] });
    println!("{} in all", frame.sum(&values));
}

#[puna::func]
fn announced(value: u32) -> u32 {
    println!("{value} in a phase");
    value
}

fn a_frame_prints_once_between_phases(subject: &Subject) -> Outcome {
    let (queue, capture) = (subject.queue()?, PrintCapture::start());
    queue.launch(80, total_aloud(&queue.upload(&[2; 80])?))?;
    queue.wait()?;
    assert_eq!(capture.take(), "[80] live\n2 in a phase\n160 in all\n");
    Ok(())
}

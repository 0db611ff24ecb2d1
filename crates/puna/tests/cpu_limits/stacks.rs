//! Everything within the manual's limits runs from a thread with the 2 MiB of stack that Rust gives by default.

use std::array::from_fn;

use puna::prelude::*;
use puna::{ErrorKind, Result};

const WORDS: usize = 16 << 10;
/// The largest value that a kernel may hold.
type Large = [u32; WORDS];

/// The queue is blocking, so the thread runs each launch itself, with the pool's help if it is long.
fn on_ordinary_thread(test: fn(&Queue) -> Result<()>) -> Result<()> {
    let queue = crate::cpu().queue_with(QueueOptions::new().blocking(true))?;
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(move || test(&queue));
    thread.expect("a thread starts").join().expect("the test passes")
}

/// Elements whose words are `first` for the first, `first + 1` for the next, and so on.
fn numbered(queue: &Queue, first: u32, count: usize) -> Result<Buffer<Large>> {
    queue.upload(&Vec::from_iter((first..).take(count).map(|number| [number; WORDS])))
}

fn last_words(queue: &Queue, elements: &Buffer<Large>) -> Result<Vec<u32>> {
    Ok(queue.download(elements)?.iter().map(|element| element[WORDS - 1]).collect())
}

/// Holds two large variables of its own while `next` runs.
#[puna::func]
fn holding(seed: u32, next: impl Fn(u32) -> u32) -> u32 {
    let (mut first, mut second) = ([seed; WORDS], [0; WORDS]);
    first[seed as usize % WORDS] += 1;
    second[seed as usize % WORDS] = next(seed + 1);
    first[seed as usize % WORDS] - seed + second[seed as usize % WORDS]
}

#[puna::func]
fn holding_eight(seed: u32, next: impl Fn(u32) -> u32) -> u32 {
    holding(seed, |a| holding(a, |b| holding(b, |c| holding(c, |d| next(d)))))
}

#[puna::kernel]
pub fn hoard(i: Item, mut total: Sum<u32>) {
    let seed = i.index() as u32;
    assert!(seed < 100, "item {} is too far", seed);
    total.add(
        i,
        holding_eight(seed, |a| {
            holding_eight(a, |b| {
                holding_eight(b, |c| holding_eight(c, |d| holding_eight(d, |e| e - seed)))
            })
        }),
    );
}

#[test]
fn forty_large_variables_and_a_failure_among_them() -> Result<()> {
    on_ordinary_thread(|queue| {
        let mut total = queue.upload(&[0])?;
        queue.launch(70, hoard(&mut total))?;
        assert_eq!(queue.download(&total)?, [70 * 40]);
        let error = queue.launch(101, hoard(&mut total)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::KernelAborted);
        assert!(error.message().ends_with("item 100 is too far"), "{error}");
        Ok(())
    })
}

#[puna::func]
fn twice(value: Large, step: impl Fn(Large) -> Large) -> Large {
    step(step(value))
}

#[puna::kernel]
fn hand_on(i: Item, input: In<Large>, mut out: Out<Large>) {
    out[i] = twice(input[i], |a| twice(a, |b| twice(b, |c| twice(c, |d| twice(d, |e| e)))));
}

#[test]
fn a_large_value_passed_through_many_calls() -> Result<()> {
    on_ordinary_thread(|queue| {
        let mut out = queue.alloc(3)?;
        queue.launch(3, hand_on(&numbered(queue, 5, 3)?, &mut out))?;
        assert_eq!(last_words(queue, &out)?, [5, 6, 7]);
        Ok(())
    })
}

#[puna::kernel]
fn mirror(mut frame: Frame1<4096>, mut out: Out<u32>) {
    let mut own = frame.map(|i| [i.index() as u32; 16]);
    let (mut tile, [live]) = (frame.shared::<[u32; 16]>(), frame.live());
    frame.for_each(|i| tile[i] = own[i]);
    frame.for_each(|i| own[i] = tile[live - 1 - i.local()]);
    frame.for_each(|i| out[i] = own[i][15]);
}

#[test]
fn a_frame_with_all_the_storage_that_it_may_have() -> Result<()> {
    on_ordinary_thread(|queue| {
        let mut out = queue.alloc(5000)?;
        queue.launch(5000, mirror(&mut out))?;
        assert!(queue.download(&out)?.into_iter().eq((0..4096).rev().chain((4096..5000).rev())));
        Ok(())
    })
}

#[puna::kernel]
fn list<const N: usize>(i: Item, mut list: Append<[u32; N]>, mut again: Append<[u32; N]>) {
    list.push(i, [i.index() as u32; N]);
    again.push(i, [i.index() as u32; N]);
}

#[test]
fn lists_of_elements_that_fill_a_batch_or_exceed_it() -> Result<()> {
    fn check<const N: usize>(queue: &Queue) -> Result<()> {
        let (mut kept, mut length) = (queue.alloc::<[u32; N], 1>(50)?, queue.upload(&[0])?);
        let (mut again, mut again_length) = (queue.alloc(50)?, queue.upload(&[0])?);
        let mut launch = |items| {
            queue.launch(items, list((&mut kept, &mut length), (&mut again, &mut again_length)))
        };
        launch(50)?;
        let mut found = queue.download(&kept)?;
        found.sort_unstable_by_key(|element| element[0]);
        assert!(
            (0..).zip(&found).all(|(number, element)| element.iter().all(|&word| word == number))
        );
        assert_eq!(queue.download(&length)?, [50]);
        let past_the_end = list((&mut kept, &mut length), (&mut again, &mut again_length));
        let other = queue.device().queue()?;
        other.launch(1, past_the_end)?;
        assert_eq!(other.wait().unwrap_err().kind(), ErrorKind::KernelAborted);
        Ok(())
    }
    on_ordinary_thread(|queue| {
        check::<75>(queue)?;
        check::<256>(queue)?;
        check::<WORDS>(queue)
    })
}

#[puna::kernel]
fn neighbours(i: Item, left: Window<Large, 1, 1>, right: Window<Large, 1, 1>, mut out: Out<Large>) {
    out[i] = left.get(i, -1);
    out[i][WORDS - 1] += right.get(i, 1)[0];
}

#[test]
fn windows_of_large_elements() -> Result<()> {
    on_ordinary_thread(|queue| {
        let (input, mut out) = (numbered(queue, 1, 3)?, queue.alloc(3)?);
        let call =
            neighbours((&input, Border::Constant([50; WORDS])), (&input, Border::Wrap), &mut out);
        queue.launch(3, call)?;
        assert_eq!(last_words(queue, &out)?, [52, 4, 3]);
        Ok(())
    })
}

#[puna::kernel]
fn pick(
    i: Item,
    mut a: Out<u32>,
    b: In<u32>,
    c: In<u32>,
    d: In<u32>,
    e: In<u32>,
    f: In<u32>,
    first: [u32; WORDS / 4],
    second: [u32; WORDS / 4],
) {
    a[i] = first[b[i] as usize + c[i] as usize] + second[(d[i] + e[i] + f[i]) as usize];
}

#[test]
fn all_the_bytes_of_arguments_that_a_kernel_may_take() -> Result<()> {
    on_ordinary_thread(|blocking| {
        for queue in [blocking, &blocking.device().queue()?] {
            let (at, mut out) = (queue.upload(&[1, 1000])?, queue.alloc(2)?);
            let words = from_fn(|position| position as u32);
            queue.launch(2, pick(&mut out, &at, &at, &at, &at, &at, words, words))?;
            assert_eq!(queue.download(&out)?, [5, 5000]);
        }
        Ok(())
    })
}

puna::global! { static WEIGHTS: [u32; WORDS]; }

#[puna::kernel]
fn add_weights(i: Item, mut out: Out<Large>) {
    let weights = WEIGHTS.get(i);
    out[i][WORDS - 1] += weights[i.index()];
}

#[test]
fn fills_and_globals_of_large_elements() -> Result<()> {
    on_ordinary_thread(|queue| {
        let (mut out, words) = (queue.alloc(3)?, from_fn(|position| position as u32));
        queue.fill(&mut out, words)?;
        queue.write_global(&WEIGHTS, words)?;
        queue.launch(3, add_weights(&mut out))?;
        assert_eq!(last_words(queue, &out)?, [16383, 16384, 16385]);
        assert!(queue.read_global(&WEIGHTS)? == words);
        Ok(())
    })
}

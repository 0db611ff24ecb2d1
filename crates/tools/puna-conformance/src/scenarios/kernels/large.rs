//! Kernels that are large in some way, and within the limits.

use puna::prelude::*;
use puna::{ErrorKind, Executor, FrameSpec};

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    items_hold_the_largest_variables,
    frames_hold_the_largest_variables,
    too_many_large_variables_are_refused,
    the_largest_elements_are_appended,
    large_constants_keep_every_bit,
    long_chains_of_branches_compile,
];

/// As many `u32` as one variable can hold.
const WORDS: usize = 16 << 10;
/// The items of each launch: more than one block, whatever its size.
const ITEMS: usize = 600;

fn require_speed(subject: &Subject) -> Outcome {
    subject.require(!subject.is_interpreter(), "a device that compiles its kernels")
}

/// Fills an array in an order that no compiler can foresee, and reads one element.
#[puna::func]
fn shuffled(step: usize, start: usize) -> u32 {
    let mut words = [0u32; WORDS];
    for k in 0..64 {
        words[(k * step + start) % WORDS] += k as u32;
    }
    words[(5 * step + 2 * start) % WORDS]
}

#[puna::kernel]
fn shuffle_items(i: Item, step: usize, mut out: Out<u32>, mut total: Sum<u32>) {
    out[i] = shuffled(step, i.index()) + shuffled(step + 1, i.index());
    total.add(i, out[i]);
}

fn items_hold_the_largest_variables(subject: &Subject) -> Outcome {
    let (queue, items) = (subject.queue()?, if subject.is_interpreter() { 2 } else { ITEMS });
    let expected: Vec<_> = (0..items).map(|item| shuffled(7, item) + shuffled(8, item)).collect();
    let (mut out, mut total) = (queue.alloc(items)?, queue.upload(&[0])?);
    queue.launch(items, shuffle_items(7, &mut out, &mut total))?;
    assert_same(&queue.download(&out)?, &expected);

    let widest = subject.device().properties().max_threads_per_block.min(512).min(items);
    let spec = FrameSpec::new(Executor::Any, items, widest)?;
    queue.fill(&mut out, 0)?;
    queue.launch(spec, shuffle_items(7, &mut out, &mut total))?;
    assert_same(&queue.download(&out)?, &expected);
    assert_eq!(queue.download(&total)?, [2 * expected.iter().sum::<u32>()]);
    Ok(())
}

/// Its per-item storage is at the limit too.
#[puna::kernel]
fn shuffle_frames(mut frame: Frame1<512>, step: usize, mut out: Out<u32>) {
    let rows = frame.map(|i| [shuffled(step, i.index()); 127]);
    let firsts = frame.map(|i| rows[i][step]);
    let total = frame.sum(&firsts);
    frame.for_each(|i| out[i] = total + rows[i][i.local() % 127]);
}

fn frames_hold_the_largest_variables(subject: &Subject) -> Outcome {
    require_speed(subject)?;
    let values: Vec<_> = (0..ITEMS).map(|item| shuffled(7, item)).collect();
    let with_total = |frame: &[u32]| {
        let total: u32 = frame.iter().sum();
        frame.iter().map(|value| total + value).collect::<Vec<_>>()
    };
    let queue = subject.queue()?;
    let mut out = queue.alloc(ITEMS)?;
    queue.launch(ITEMS, shuffle_frames(7, &mut out))?;
    let expected: Vec<_> = values.chunks(512).flat_map(with_total).collect();
    assert_same(&queue.download(&out)?, &expected);
    Ok(())
}

/// Holds four of the largest variables while `inner` runs.
#[puna::func]
fn hoard(at: usize, inner: impl Fn() -> u32) -> u32 {
    let (a, b, c, d) = ([1; WORDS], [2; WORDS], [3; WORDS], [4; WORDS]);
    inner() + a[at] + b[at] + c[at] + d[at]
}

#[puna::kernel]
fn hoard_twenty(i: Item, mut out: Out<u32>) {
    let at = i.index();
    out[i] = hoard(at, || hoard(at, || hoard(at, || hoard(at, || hoard(at, || 0)))));
}

fn too_many_large_variables_are_refused(subject: &Subject) -> Outcome {
    let (device, queue) = (subject.device(), subject.queue()?);
    subject.require(device.executors().contains(&Executor::Gpu), "a driver")?;
    let refused = queue.launch(1, hoard_twenty(&mut queue.alloc(1)?));
    let words = ["hoard_twenty", "bytes of variables", "the limit", &device.to_string()];
    expect_error(refused, ErrorKind::InvalidArgument, &words);
    Ok(())
}

#[puna::kernel]
fn keep_all(i: Item, input: In<[u32; WORDS]>, mut list: Append<[u32; WORDS]>) {
    list.push(i, input[i]);
}

fn the_largest_elements_are_appended(subject: &Subject) -> Outcome {
    const ROWS: usize = 70;
    require_speed(subject)?;
    let queue = subject.queue()?;
    let rows: Vec<_> = (0..ROWS as u32).map(|row| [row; WORDS]).collect();
    let (mut list, mut length) = (queue.alloc(ROWS)?, queue.upload(&[0])?);
    queue.launch(ROWS, keep_all(&queue.upload(&rows)?, (&mut list, &mut length)))?;
    let mut kept = queue.download(&list)?;
    kept.sort_by_key(|row| row[0]);
    assert!(kept == rows && queue.download(&length)? == [ROWS as u32]);
    Ok(())
}

/// Larger than one variable may be, and than the constant memory of most cards.
static EDGES: [f32; 20_000] = {
    let mut edges = [1.5; 20_000];
    (edges[0], edges[1], edges[19_999]) = (f32::NEG_INFINITY, -0.0, f32::INFINITY);
    edges[2] = f32::from_bits(0xffc0_1234);
    edges
};
const LIMITS: [(bool, f32); 12] = {
    let mut limits = [(true, 2.5); 12];
    limits[7] = (false, f32::INFINITY);
    limits
};
const SCALES: [u32; 32] = [3; 32];

#[puna::kernel]
fn look_up(i: Item, places: In<u32>, mut out: Out<[u32; 2]>) {
    let place = places[i] as usize;
    let (is_open, limit) = LIMITS[place % 12];
    out[i] = [EDGES[place].to_bits(), if is_open { SCALES[place % 32] } else { limit.to_bits() }];
}

fn large_constants_keep_every_bit(subject: &Subject) -> Outcome {
    let (queue, places) = (subject.queue()?, [0, 1, 2, 3, 19_999]);
    let mut out = queue.alloc(places.len())?;
    queue.launch(places.len(), look_up(&queue.upload(&places)?, &mut out))?;
    let expected = places.map(|place| {
        [EDGES[place as usize].to_bits(), if place % 12 == 7 { f32::INFINITY.to_bits() } else { 3 }]
    });
    assert_eq!(queue.download(&out)?, expected);
    Ok(())
}

macro_rules! chain {
    ($($limit:tt)*) => {
        /// Has more branches than the 256 brackets that Clang lets a function nest.
        #[puna::kernel]
        fn classify(i: Item, mut out: Out<usize>) {
            let x = i.index();
            out[i] = if x == 0 { 1000 } $(else if x < $limit { $limit })* else { 0 };
        }
    };
}

chain!(
    1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34
    35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65
    66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96
    97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120
    121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138 139 140 141 142 143
    144 145 146 147 148 149 150 151 152 153 154 155 156 157 158 159 160 161 162 163 164 165 166
    167 168 169 170 171 172 173 174 175 176 177 178 179 180 181 182 183 184 185 186 187 188 189
    190 191 192 193 194 195 196 197 198 199 200 201 202 203 204 205 206 207 208 209 210 211 212
    213 214 215 216 217 218 219 220 221 222 223 224 225 226 227 228 229 230 231 232 233 234 235
    236 237 238 239 240 241 242 243 244 245 246 247 248 249 250 251 252 253 254 255 256 257 258
    259 260 261 262 263 264 265 266 267 268 269 270 271 272 273 274 275 276 277 278 279 280 281
    282 283 284 285 286 287 288 289 290 291 292 293 294 295 296 297 298 299 300
);

fn long_chains_of_branches_compile(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut out = queue.alloc(302)?;
    queue.launch(302, classify(&mut out))?;
    let expected: Vec<_> = [1000].into_iter().chain(2..=300).chain([0, 0]).collect();
    assert_same(&queue.download(&out)?, &expected);
    Ok(())
}

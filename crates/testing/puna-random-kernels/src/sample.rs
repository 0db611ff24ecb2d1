//! The values that kernels are given: mostly the edges of their types.

const WHOLES: [u64; 18] = [
    0,
    1,
    2,
    5,
    31,
    32,
    64,
    !0,
    !1,
    !99,
    0x7f,
    0x80,
    0x7fff,
    0x8000,
    0x7fff_ffff,
    1 << 31,
    !0 >> 1,
    1 << 63,
];
/// Each also comes negated. The middle ones are where casts to integers saturate.
const REALS: [f64; 16] = [
    0.0,
    0.5,
    1.0,
    2.5,
    127.5,
    256.0,
    (1u64 << 31) as f64,
    (1u64 << 32) as f64,
    (1u64 << 63) as f64,
    u64::MAX as f64,
    1e-42,
    1e-310,
    3.4e38,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// An element of a buffer.
pub trait Sample: Copy {
    /// A value for the random number `draw`. One in three is not an edge.
    fn sample(draw: u64) -> Self;
}

/// An element of a buffer that a kernel writes.
pub trait OutputSample: Sample {
    /// `byte as Self`.
    fn from_byte(byte: i8) -> Self;
    /// Equal for equal values, and for all NaNs.
    fn bits(self) -> u64;
}

/// The elements in a form that can be compared. All NaNs are alike.
pub fn bits<T: OutputSample>(elements: &[T]) -> Vec<u64> {
    elements.iter().map(|element| element.bits()).collect()
}

/// Scatters the bits of two numbers. Integers wrap in this crate.
pub(crate) fn hash(first: u64, second: u64) -> u64 {
    let round = |bits: u64| (bits ^ bits >> 31) * 0xbf58_476d_1ce4_e5b9 + 1;
    round(round(round(first) + second)).rotate_left(32)
}

fn edge<T: Copy>(edges: &[T], draw: u64) -> Option<T> {
    edges.get((draw % (edges.len() as u64 * 3 / 2)) as usize).copied()
}

fn whole(draw: u64) -> u64 {
    edge(&WHOLES, draw).unwrap_or(draw)
}

fn real(draw: u64) -> f64 {
    let sign = if draw >> 63 == 0 { 1.0 } else { -1.0 };
    edge(&REALS, draw).map_or(f64::from((draw >> 32) as i32) / 1e6, |edge| sign * edge)
}

macro_rules! numbers {
    ($sample:ident, $bits:expr, $($ty:ty)*) => {$(
        impl Sample for $ty {
            fn sample(draw: u64) -> Self {
                $sample(draw) as $ty
            }
        }

        impl OutputSample for $ty {
            fn from_byte(byte: i8) -> Self {
                byte as $ty
            }

            fn bits(self) -> u64 {
                $bits(self as _)
            }
        }
    )*};
}
numbers!(whole, |whole: u64| whole, i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
numbers!(real, |real: f64| if real.is_nan() { 1 } else { real.to_bits() }, f32 f64);

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn sample(draw: u64) -> Self {
        std::array::from_fn(|position| T::sample(hash(draw, position as u64)))
    }
}

//! Running one text as a kernel and as plain Rust.

use std::fmt::Debug;

use puna::{Element, Queue};

/// Applies the closure to each input, in a kernel and in plain Rust, and gives the inputs with both results.
macro_rules! both {
    ($queue:expr, $inputs:expr, |$input:tt: $In:ty| -> $Out:ty $body:block) => {{
        #[puna::kernel]
        fn apply(i: puna::Item, inputs: puna::In<$In>, mut outputs: puna::Out<$Out>) {
            let $input = inputs[i];
            outputs[i] = $body;
        }
        let inputs: Vec<$In> = $inputs;
        let mut outputs = $queue.alloc(inputs.len())?;
        let uploaded = $queue.upload(&inputs)?;
        let call = apply(&uploaded, &mut outputs);
        puna::QueueKernelExt::launch($queue, inputs.len(), call)?;
        let expected = Vec::from_iter(inputs.iter().map(|&$input| -> $Out { $body }));
        crate::compare::Results { inputs, expected, found: $queue.download(&outputs)? }
    }};
}
pub(crate) use both;

#[must_use]
pub struct Results<I, O> {
    pub inputs: Vec<I>,
    pub expected: Vec<O>,
    pub found: Vec<O>,
}

impl<I: Debug, O: Element> Results<I, O> {
    /// Takes each result as numbers of type `T`. `agree` gets each one that is expected, and the one that was found.
    #[track_caller]
    pub fn assert_agree<T: Element + Debug>(&self, agree: impl Fn(T, T) -> bool) {
        for ((input, expected), found) in self.inputs.iter().zip(&self.expected).zip(&self.found) {
            let [expected, found]: [&[T]; 2] =
                [expected, found].map(|result| bytemuck::cast_slice(std::slice::from_ref(result)));
            for (position, (&expected, &found)) in expected.iter().zip(found).enumerate() {
                assert!(
                    agree(expected, found),
                    "number {position} of the result for {input:?} is {found:?}, not {expected:?}"
                );
            }
        }
    }

    /// The floats have the same bits, or are both NaNs.
    #[track_caller]
    pub fn assert_same<T: Element + Debug + Into<f64>>(&self) {
        self.assert_agree(|expected: T, found: T| is_same(expected.into(), found.into()));
    }
}

pub fn is_same(expected: f64, found: f64) -> bool {
    expected.to_bits() == found.to_bits() || expected.is_nan() && found.is_nan()
}

/// Values made of floats of type `T`. Half are small whole numbers, which make ties, zeros of both signs and singular
/// matrices.
pub fn samples<T: puna::Float, V: Element>(count: usize) -> Vec<V> {
    let mut random = fastrand::Rng::with_seed(size_of::<V>() as u64);
    let sample = |number: usize| {
        let mut draw = || match number % 2 {
            0 => random.f64() * 4.0 - 2.0,
            _ => [0.0, -0.0, 1.0, -1.0, 2.0][random.usize(..5)],
        };
        let floats = Vec::from_iter((0..size_of::<V>() / size_of::<T>()).map(|_| T::of(draw())));
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&floats))
    };
    (0..count).map(sample).collect()
}

/// The text of the error with which the queue fails.
pub fn failure(queue: &Queue) -> String {
    queue.wait().expect_err("the launch fails").to_string()
}

//! Runs the generator's kernels on two devices, which must give the same traces or the same failures.

use puna::prelude::*;

use crate::Outcome;

pub use random::CASES;

const ITEMS: usize = 701;
/// How many items run alone when some item fails, since a launch reports only one failure.
const LONE_ITEMS: usize = 48;
const SOURCE: &str = concat!(env!("OUT_DIR"), "/random.rs");

#[allow(warnings, clippy::all, reason = "the code is random")]
mod random {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/random.rs"));
}

#[derive(Clone, Copy, Debug, puna::Element)]
#[repr(C)]
struct Input {
    wholes: [u64; 3],
    reals: [f64; 3],
}

#[derive(Clone, Copy, puna::Value)]
#[allow(dead_code, reason = "what is used depends on the seeds")]
struct Mixed {
    byte: u8,
    real: f64,
    shorts: [i16; 3],
    pair: (bool, f32),
}

#[puna::func]
fn mix(trace: u64, value: u64) -> u64 {
    let mixed = (trace ^ value) * 0x9e37_79b9_7f4a_7c15 + 1;
    mixed ^ mixed >> 29
}

/// Which NaN an operation gives is up to the device.
#[puna::func]
#[allow(dead_code, reason = "what is used depends on the seeds")]
fn real_bits(real: f64) -> u64 {
    if real.is_nan() { 1 } else { real.to_bits() }
}

#[puna::func]
#[allow(dead_code, reason = "what is used depends on the seeds")]
fn nonzero<T: Integer>(value: T) -> T {
    if value == T::ZERO { !value } else { value }
}

#[puna::func]
#[allow(dead_code, reason = "what is used depends on the seeds")]
fn exchange<T: puna::Value>(value: T, place: &mut T) -> T {
    std::mem::replace(place, value)
}

/// One affine map after another, each as a factor and a term: associative, and not commutative.
#[puna::func]
#[allow(dead_code, reason = "what is used depends on the seeds")]
fn compose(first: u64, second: u64) -> u64 {
    let factor = (second >> 32) as u32 | 1;
    let product = ((first >> 32) as u32 | 1) * factor;
    u64::from(product) << 32 | u64::from(first as u32 * factor + second as u32)
}

fn inputs(seed: u64) -> Vec<Input> {
    let mut wholes = vec![0, 1, 2, 5, 31, 32, 64, !0, !1, !99];
    wholes.extend([7, 15, 31, 63].into_iter().flat_map(|bit| [1 << bit, (1 << bit) - 1]));
    let mut reals =
        vec![0.0, 0.5, 1.0, 2.5, 127.5, 256.0, 1e-42, 1e-310, 3.4e38, f64::MAX, f64::INFINITY];
    reals.extend([31, 32, 63, 64].map(|power| f64::from(power).exp2()));
    reals.extend(reals.clone().into_iter().map(|real| -real).chain([f64::NAN]));
    let input = |item: usize| {
        let draw = |field: usize| mix(mix(seed, item as u64), field as u64);
        // One in three is not an edge.
        let whole = |draw: u64| {
            wholes.get(draw as usize % (wholes.len() * 3 / 2)).map_or(draw, |&edge| edge)
        };
        let ordinary = |draw: u64| f64::from((draw >> 32) as i32) / 1e6;
        let real = |draw: u64| {
            reals.get(draw as usize % (reals.len() * 3 / 2)).map_or(ordinary(draw), |&edge| edge)
        };
        Input { wholes: [0, 1, 2].map(draw).map(whole), reals: [3, 4, 5].map(draw).map(real) }
    };
    (0..ITEMS).map(input).collect()
}

pub struct Case {
    pub seed: u64,
    programs: u32,
    launch: fn(&Queue, u32, &Buffer<Input>, &mut Buffer<u64>) -> puna::Result<()>,
}

impl Case {
    /// The traces, or the message of an abort.
    fn run(
        &self,
        device: &Device,
        program: u32,
        inputs: &[Input],
    ) -> puna::Result<Result<Vec<u64>, String>> {
        let queue = device.queue()?;
        let mut traces = queue.alloc(inputs.len())?;
        (self.launch)(&queue, program, &queue.upload(inputs)?, &mut traces)?;
        match queue.download(&traces) {
            Err(error) if error.kind() == puna::ErrorKind::KernelAborted => {
                Ok(Err(error.message().to_owned()))
            }
            traces => traces.map(Ok),
        }
    }

    pub fn compare(&self, device: &Device) -> Outcome {
        let (host, inputs) = (puna::find_device("host")?, inputs(self.seed));
        for program in 0..self.programs {
            let run = |inputs| {
                puna::Result::<_>::Ok([
                    self.run(&host, program, inputs)?,
                    self.run(device, program, inputs)?,
                ])
            };
            let differ = |item: usize, cpu: &dyn std::fmt::Debug, other: &dyn std::fmt::Debug| {
                let input = inputs[item];
                Err(format!(
                    "program {program} of `seed_{}` in {SOURCE}, item {item}, {input:?}:\n\
                     the CPU gives {cpu:?}\n{device} gives {other:?}",
                    self.seed
                )
                .into())
            };
            match run(&inputs)? {
                [Ok(cpu), Ok(other)] => {
                    if let Some(item) = (0..ITEMS).find(|&item| cpu[item] != other[item]) {
                        return differ(item, &cpu[item], &other[item]);
                    }
                }
                [Err(_), Err(_)] => {
                    for item in 0..LONE_ITEMS {
                        let [cpu, other] = run(&inputs[item..=item])?;
                        if cpu != other {
                            return differ(item, &cpu, &other);
                        }
                    }
                }
                [cpu, other] => return differ(0, &cpu.err(), &other.err()),
            }
        }
        Ok(())
    }
}

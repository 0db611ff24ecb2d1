//! Filling with patterns of 8 and 16 bytes, for which the drivers have no call.

use std::sync::{Arc, OnceLock};

use puna_core::hal::{Address, Args, Function, NativeLaunch, Source};
use puna_core::{Error, ErrorKind, Result};

use crate::device::Gpu;

const SOURCE: &str = r#"
typedef unsigned long long u64;
extern "C" __global__ void puna_fill(u64* to, u64 words, u64 even, u64 odd) {
    const u64 step = (u64)gridDim.x * blockDim.x;
    for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < words; i += step) to[i] = i % 2 ? odd : even;
}
"#;
const WORD: usize = size_of::<u64>();
const THREADS: usize = 256;
/// Enough to fill any card many times over. Beyond that the threads stride.
const MOST_BLOCKS: usize = 1 << 14;

/// `None` if it could not be built, as on a machine with no compiler. Core then fills by copies.
#[derive(Default)]
pub(crate) struct FillKernel(OnceLock<Option<Arc<dyn Function>>>);

impl FillKernel {
    pub(crate) fn prepare(&self, gpu: &'static Gpu, pattern_bytes: usize) -> bool {
        let build = || {
            // SAFETY: it is not a binary.
            let module = unsafe { gpu.build(Source::Text(SOURCE)) };
            (module.and_then(|module| module.function("puna_fill")))
                .inspect_err(|error| tracing::debug!(%error, "fills will go without a kernel"))
                .ok()
        };
        pattern_bytes <= 2 * WORD && self.0.get_or_init(build).is_some()
    }

    /// The launch that writes `count` copies of a pattern of one or two words.
    pub(crate) fn launch(&self, to: Address, pattern: &[u8], count: usize) -> Result<NativeLaunch> {
        let (Some(Some(function)), Some(even), Some(odd)) =
            (self.0.get(), pattern.first_chunk::<WORD>(), pattern.last_chunk::<WORD>())
        else {
            return Err(Error::new(ErrorKind::Unsupported, "no fill is prepared for this pattern"));
        };
        let (words, mut args) = (pattern.len() / WORD * count, Args::default());
        args.push_memory(to);
        for value in [&(words as u64).to_ne_bytes(), even, odd] {
            args.push_value(value);
        }
        let grid = [words.div_ceil(THREADS).min(MOST_BLOCKS), 1, 1];
        Ok(NativeLaunch {
            args,
            ..NativeLaunch::plain("fill", function.clone(), grid, [THREADS, 1, 1])
        })
    }
}

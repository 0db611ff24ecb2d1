//! HIP C++, as hiprtc takes it. It is CUDA's but for these.

use super::cuda;
use super::dialect::{NativeAtomic, Spelling};
use crate::ir::Scalar;

pub static HIP: Spelling = Spelling {
    extension: "hip",
    // ROCm before 6.2 has no form with a mask.
    shuffle_up: Some("__shfl_up("),
    shuffle: Some("__shfl("),
    ballot: Some("__ballot("),
    atomic: |op, ty| {
        // Not every release has `atomicMin` and `atomicMax` for `long long`.
        let native = cuda::atomic(op, ty).filter(|native| native.ty != Scalar::I64)?;
        Some(NativeAtomic { unless: None, ..native })
    },
    ..cuda::SPELLING
};

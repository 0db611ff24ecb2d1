//! CUDA C++, as NVRTC takes it with no header.

use super::dialect::{NativeAtomic, Spelling};
use crate::ir::{AtomicOp, GridQuery, Scalar};

pub static CUDA: Spelling = SPELLING;

pub(super) const SPELLING: Spelling = Spelling {
    extension: "cu",
    enable_f64: "",
    enable_wide_atomics: "",
    long: "long long",
    long_suffix: "ull",
    kernel_head: |threads| format!("extern \"C\" __global__ void __launch_bounds__({threads})"),
    inline: "static __device__ inline",
    shared: "__shared__",
    constant: "static __device__ const",
    restrict: "__restrict__ ",
    to_global: "",
    to_shared: "",
    barrier: "__syncthreads();",
    fence: "__threadfence();",
    position,
    shuffle_up: Some("__shfl_up_sync(0xffffffffu, "),
    shuffle: Some("__shfl_sync(0xffffffffu, "),
    ballot: Some("__ballot_sync(0xffffffffu, "),
    sized_memory: ("extern __shared__ u64 sized[]", false),
    math: |name, ty, arguments| {
        format!("{name}{}({})", if ty == Scalar::F32 { "f" } else { "" }, arguments.join(", "))
    },
    float_from_bits: ["__uint_as_float", "__longlong_as_double"],
    float_to_bits: ["__float_as_uint", "__double_as_longlong"],
    count_ones: ["__popc", "__popcll"],
    leading_zeros: ["__clz", "__clzll"],
    atomic,
    flushes_atomic_sums: true,
};

fn position(position: GridQuery, axis: usize) -> String {
    let variable = match position {
        GridQuery::Thread => "threadIdx",
        GridQuery::Block => "blockIdx",
        GridQuery::BlockSize => "blockDim",
        GridQuery::GridSize => "gridDim",
    };
    format!("{variable}.{}", ["x", "y", "z"][axis])
}

pub(super) fn atomic(op: AtomicOp, ty: Scalar) -> Option<NativeAtomic> {
    let (name, ty) = match op {
        AtomicOp::Add => ("Add", if ty.is_float() { ty } else { ty.unsigned() }),
        AtomicOp::Swap => ("Exch", ty.unsigned()),
        AtomicOp::CompareExchange => ("CAS", ty.unsigned()),
        AtomicOp::Load | AtomicOp::Store => return None,
        _ if ty.is_float() => return None,
        AtomicOp::Min => ("Min", ty),
        AtomicOp::Max => ("Max", ty),
        AtomicOp::And => ("And", ty.unsigned()),
        AtomicOp::Or => ("Or", ty.unsigned()),
        AtomicOp::Xor => ("Xor", ty.unsigned()),
    };
    // Cards before Pascal cannot add a `double`.
    let unless = (ty == Scalar::F64).then_some("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600");
    Some(NativeAtomic { function: format!("atomic{name}"), ty, unless })
}

//! OpenCL C 1.2.

use super::dialect::{NativeAtomic, Spelling, for_size};
use crate::ir::{AtomicOp, GridQuery, Scalar};

pub static OPENCL: Spelling = Spelling {
    extension: "cl",
    enable_f64: "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    enable_wide_atomics: "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n",
    long: "long",
    long_suffix: "ul",
    kernel_head: |_| "__kernel void".to_owned(),
    inline: "static inline",
    shared: "__local",
    constant: "__constant",
    restrict: "restrict ",
    to_global: "__global ",
    to_shared: "__local ",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    fence: "mem_fence(CLK_GLOBAL_MEM_FENCE);",
    position,
    shuffle_up: None,
    shuffle: None,
    ballot: None,
    sized_memory: ("__local u64* sized", true),
    math,
    float_from_bits: ["as_float", "as_double"],
    float_to_bits: ["as_uint", "as_long"],
    count_ones: ["popcount"; 2],
    leading_zeros: ["clz"; 2],
    atomic,
    flushes_atomic_sums: false,
};

fn position(position: GridQuery, axis: usize) -> String {
    let function = match position {
        GridQuery::Thread => "get_local_id",
        GridQuery::Block => "get_group_id",
        GridQuery::BlockSize => "get_local_size",
        GridQuery::GridSize => "get_num_groups",
    };
    format!("{function}({axis})")
}

fn math(name: &str, ty: Scalar, arguments: &[String]) -> String {
    let (call, value) = (format!("{name}({})", arguments.join(", ")), &arguments[0]);
    match name {
        // PoCL 3.1 rounds through an integer, and so makes zero of a NaN that it sees while compiling.
        "floor" | "ceil" | "trunc" | "round" | "rint" => {
            let always_whole = for_size(["0x1p23f", "0x1p52"], ty);
            format!("fabs({value}) < {always_whole} ? {call} : {value}")
        }
        _ => call,
    }
}

fn atomic(op: AtomicOp, ty: Scalar) -> Option<NativeAtomic> {
    let (name, ty) = match op {
        AtomicOp::Swap => ("xchg", ty.unsigned()),
        AtomicOp::CompareExchange => ("cmpxchg", ty.unsigned()),
        AtomicOp::Load | AtomicOp::Store => return None,
        _ if ty.is_float() => return None,
        AtomicOp::Add => ("add", ty.unsigned()),
        // For 64 bits the others would need `cl_khr_int64_extended_atomics` as well.
        _ if ty.size() == 8 => return None,
        AtomicOp::Min => ("min", ty),
        AtomicOp::Max => ("max", ty),
        AtomicOp::And => ("and", ty.unsigned()),
        AtomicOp::Or => ("or", ty.unsigned()),
        AtomicOp::Xor => ("xor", ty.unsigned()),
    };
    Some(NativeAtomic {
        function: format!("{}_{name}", for_size(["atomic", "atom"], ty)),
        ty,
        unless: None,
    })
}

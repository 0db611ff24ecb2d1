//! Where CUDA C, HIP and OpenCL C differ in spelling.

use super::Variant;
use crate::ir::Scalar;
use crate::ir::analysis::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Cuda,
    Hip,
    OpenCl,
}

/// The memory that a pointer leads to. OpenCL wants to be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Shared,
}

/// What a thread can ask about its place in the grid.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Thread,
    Block,
    BlockSize,
    GridSize,
}

impl Dialect {
    fn pick<T>(self, vendors: T, opencl: T) -> T {
        if self == Self::OpenCl { opencl } else { vendors }
    }

    pub fn extension(self) -> &'static str {
        self.pick(if self == Self::Cuda { "cu" } else { "hip" }, "cl")
    }

    /// Whether threads take packs of items. OpenCL's CPU devices vectorise across threads instead.
    pub fn packs(self) -> bool {
        self.pick(true, false)
    }

    pub(super) fn has_warps(self) -> bool {
        self.pick(true, false)
    }

    pub(super) fn preamble(self, summary: &Summary, variant: Variant) -> String {
        let mut text = String::new();
        for (is_used, extension) in
            [(summary.uses_f64, "fp64"), (summary.uses_wide_atomics, "int64_base_atomics")]
        {
            if is_used && self == Self::OpenCl {
                text += &format!("#pragma OPENCL EXTENSION cl_khr_{extension} : enable\n");
            }
        }
        for (bits, name) in
            [(8, "char"), (16, "short"), (32, "int"), (64, self.pick("long long", "long"))]
        {
            text += &format!("typedef signed {name} i{bits}; typedef unsigned {name} u{bits};\n");
        }
        let bits = if variant == Variant::Wide { 64 } else { 32 };
        text + &format!("typedef u{bits} idx; typedef i{bits} sidx;\n")
    }

    pub(super) fn kernel_head(self, threads: usize) -> String {
        self.pick(
            format!("extern \"C\" __global__ void __launch_bounds__({threads})"),
            "__kernel void".to_owned(),
        )
    }

    pub(super) fn inline(self) -> &'static str {
        self.pick("static __device__ inline", "static inline")
    }

    pub(super) fn shared(self) -> &'static str {
        self.pick("__shared__", "__local")
    }

    pub(super) fn constant(self) -> &'static str {
        self.pick("static __device__ const", "__constant")
    }

    pub(super) fn restrict(self) -> &'static str {
        self.pick("__restrict__", "restrict")
    }

    /// What comes before the type that a pointer leads to.
    pub(super) fn pointee(self, space: Space) -> &'static str {
        self.pick("", if space == Space::Global { "__global " } else { "__local " })
    }

    pub(super) fn barrier(self) -> &'static str {
        self.pick("__syncthreads();", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")
    }

    /// Orders this thread's accesses to global memory, as all others see them.
    pub(super) fn fence(self) -> &'static str {
        self.pick("__threadfence();", "mem_fence(CLK_GLOBAL_MEM_FENCE);")
    }

    pub(super) fn position(self, position: Position, axis: usize) -> String {
        let (variable, function) = match position {
            Position::Thread => ("threadIdx", "get_local_id"),
            Position::Block => ("blockIdx", "get_group_id"),
            Position::BlockSize => ("blockDim", "get_local_size"),
            Position::GridSize => ("gridDim", "get_num_groups"),
        };
        self.pick(
            format!("(idx){variable}.{}", ["x", "y", "z"][axis]),
            format!("(idx){function}({axis})"),
        )
    }

    /// A function of C's maths library, for a float type.
    pub(super) fn math(self, name: &str, ty: Scalar) -> String {
        format!("{name}{}", self.pick(if ty == Scalar::F32 { "f" } else { "" }, ""))
    }

    /// The float with the bits of an unsigned integer.
    pub(super) fn float_from_bits(self, ty: Scalar, bits: &str) -> String {
        match ty {
            Scalar::F32 => format!("{}({bits})", self.pick("__uint_as_float", "as_float")),
            _ => format!("{}((i64){bits})", self.pick("__longlong_as_double", "as_double")),
        }
    }

    pub(super) fn float_to_bits(self, ty: Scalar, value: &str) -> String {
        match ty {
            Scalar::F32 => format!("{}({value})", self.pick("__float_as_uint", "as_uint")),
            _ => format!("(u64){}({value})", self.pick("__double_as_longlong", "as_long")),
        }
    }

    pub(super) fn count_ones(self, is_wide: bool) -> &'static str {
        self.pick(if is_wide { "__popcll" } else { "__popc" }, "popcount")
    }

    pub(super) fn leading_zeros(self, is_wide: bool) -> &'static str {
        self.pick(if is_wide { "__clzll" } else { "__clz" }, "clz")
    }

    /// The `u32` of the lane `distance` below this one. Every lane of the warp takes part.
    pub(super) fn shuffle_up(self, value: &str, distance: &str) -> String {
        match self {
            Self::Cuda => format!("__shfl_up_sync(0xffffffffu, {value}, {distance})"),
            _ => format!("__shfl_up({value}, {distance})"),
        }
    }
}

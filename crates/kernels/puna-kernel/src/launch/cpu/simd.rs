//! The vectors that this CPU has.

use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub(super) enum Level {
    Sse2,
    Avx2,
    Avx512,
}

macro_rules! has {
    ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
}

pub(super) static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    if !has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt") {
        Level::Sse2
    } else if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        Level::Avx512
    } else {
        Level::Avx2
    }
});

/// Whether AVX-512 leaves the clock as it is, which is so on AMD's CPUs.
pub(super) static KEEPS_ITS_CLOCK: LazyLock<bool> = LazyLock::new(|| {
    raw_cpuid::CpuId::new()
        .get_vendor_info()
        .is_some_and(|vendor| vendor.as_str() == "AuthenticAMD")
});

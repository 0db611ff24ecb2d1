//! The CPU device at the ends of its range: large values, long sums, and a system that refuses memory and threads.
//! What a kernel keeps on its stack depends on the build, so `ci/deep` runs these in a release build too.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod shortage;
mod stacks;
mod sums;

fn cpu() -> puna::Device {
    puna::find_device("host").expect("there is always a CPU")
}

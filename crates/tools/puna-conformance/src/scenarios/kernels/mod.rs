//! Kernels give the same results on every device. A driver takes a second or so to compile each, so one kernel
//! serves as many checks as it can.

mod after_failure;
mod arguments;
mod atomics;
mod batches;
mod conveniences;
mod culprits;
mod driver_totals;
mod edges;
mod enums;
mod failures;
mod frames;
mod globals;
mod grouped_phases;
mod groups;
mod host_memory;
mod items;
mod iterators;
mod language;
mod large;
mod limits;
mod names;
mod numbers;
mod parameters;
mod parts;
mod printing;
mod rearranged;
mod reductions;
mod references;
mod samples;
mod scattering;
mod segments;
mod shared;
mod skipped_phases;
mod unmarked;
#[cfg(debug_assertions)]
mod warp_stacks;
mod warps;

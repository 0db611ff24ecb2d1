//! The scenarios, one topic to a file. Each file lists its own with `enrol!`.

mod algorithms;
mod allocators;
mod batches;
mod boxes;
mod columns;
mod copies;
mod devices;
mod events;
mod failures;
mod futures;
mod in_flight;
#[cfg(unix)]
mod interop;
mod kernels;
mod maths;
mod profiles;
mod queues;
mod random;
mod reducing;
mod rounding;
mod sizes;
mod tasks;
mod vectors;
mod views;

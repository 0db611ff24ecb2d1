//! Copies and fills of boxes of any rank, reduced to what the CPU or a driver can do.

mod host;
mod native;
mod plan;

pub(crate) use host::{OneThread, copy_on_host, fill_on_host};
pub(crate) use native::{CopyCommand, FillCommand, TransferEnd};
pub(crate) use plan::{FillPattern, Plan};

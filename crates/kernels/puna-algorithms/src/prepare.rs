//! Compiling the kernels of algorithms ahead of their use.

use puna_core::{Device, Queue, Result};

use crate::QueueAlgorithmsExt;

/// Has every method of [`QueueAlgorithmsExt`], and compiles what that would launch. Nothing runs, and no argument
/// changes. What a method returns holds only zeros.
///
/// The types of the arguments choose the kernels, so the buffers may be empty.
///
/// ```
/// use puna::algorithms::{DeviceAlgorithmsExt, Plus};
/// use puna::prelude::*;
///
/// let device = puna::default_device()?;
/// let (input, mut out) = (device.alloc::<u32, 1>(0)?, device.alloc(0)?);
/// device.prepare_algorithms()?.inclusive_scan(&input, &mut out, Plus)?;
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct Preparation(Queue);

/// Compiling algorithms for a [`Device`], as [`prepare`](puna_kernel::DeviceKernelExt::prepare) does kernels.
pub trait DeviceAlgorithmsExt: sealed::IsDevice {
    /// A stand-in for a queue, on which each algorithm only compiles.
    ///
    /// # Errors
    ///
    /// Those of [`Device::queue`].
    #[track_caller]
    fn prepare_algorithms(&self) -> Result<Preparation>;
}

impl DeviceAlgorithmsExt for Device {
    fn prepare_algorithms(&self) -> Result<Preparation> {
        // SAFETY: only this crate reaches the queue. Its algorithms return nothing but what they allocate, for which
        // zeros are valid.
        unsafe { Queue::rehearsal(self) }.map(Preparation)
    }
}

impl QueueAlgorithmsExt for Preparation {}

/// The queue behind a [`QueueAlgorithmsExt`].
pub(crate) trait OnQueue: sealed::Sealed {
    fn queue(&self) -> &Queue {
        self.private_queue().0
    }
}

impl<Q: sealed::Sealed + ?Sized> OnQueue for Q {}

pub(crate) mod sealed {
    use super::{Device, Preparation, Queue};

    /// Generic code outside this crate can call a sealed trait's methods, but cannot open this.
    #[derive(Debug)]
    pub struct PrivateQueue<'a>(pub(super) &'a Queue);

    pub trait Sealed {
        fn private_queue(&self) -> PrivateQueue<'_>;
    }

    impl Sealed for Queue {
        fn private_queue(&self) -> PrivateQueue<'_> {
            PrivateQueue(self)
        }
    }

    impl Sealed for Preparation {
        fn private_queue(&self) -> PrivateQueue<'_> {
            PrivateQueue(&self.0)
        }
    }

    pub trait IsDevice {}

    impl IsDevice for Device {}
}

//! Programs that must not compile, since each would race with queued work or misread memory. Each
//! is this one with its last steps replaced:
//!
//! ```
//! let queue = puna_host::device()?.queue()?;
//! let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! let mut on_device = queue.alloc::<u32, 1>(4)?;
//! on_host.write()?[0] = 1;
//! queue.copy(&on_host, &mut on_device)?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! The host reads a slice while a queue is given a write of it:
//!
//! ```compile_fail,E0502
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let seen = on_host.read()?;
//! queue.fill(&mut on_host, 1)?;
//! assert_eq!(seen[0], 0);
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! The host writes a slice while a queue is given a read of it:
//!
//! ```compile_fail,E0502
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let lent = on_host.write()?;
//! queue.copy(&on_host, &mut on_device)?;
//! lent[0] = 1;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! The same, with a future that will lend the slice:
//!
//! ```compile_fail,E0502
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let lent = on_host.write_async();
//! queue.copy(&on_host, &mut on_device)?;
//! drop(lent);
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A write goes through a shared borrow:
//!
//! ```compile_fail,E0277
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! queue.fill(on_host.view(), 1)?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! One operation reads and writes the same elements:
//!
//! ```compile_fail,E0502
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! queue.host_task((&on_host, &mut on_host), |_| ())?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A view outlives its buffer:
//!
//! ```compile_fail,E0505
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let view = on_device.view();
//! drop(on_device);
//! queue.download(view)?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A task keeps its slice:
//!
//! ```compile_fail,E0521
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let (sender, _receiver) = std::sync::mpsc::channel();
//! queue.host_task(&on_host, move |slice| drop(sender.send(slice)))?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A task borrows from a caller that may return first:
//!
//! ```compile_fail,E0373
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let local = vec![1];
//! queue.host_task((), |()| assert_eq!(local.len(), 1))?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! The host reaches device memory:
//!
//! ```compile_fail,E0599
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! on_device.read()?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! Arbitrary bytes are read as a type that has invalid values:
//!
//! ```compile_fail,E0277
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! queue.alloc::<bool, 1>(1)?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A mutable batch has one member twice:
//!
//! ```compile_fail,E0499
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! puna_core::BatchMut::<u32, 2>::new(4, [&mut on_device, &mut on_device])?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A batch of shared borrows is written:
//!
//! ```compile_fail,E0277
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! queue.fill(&mut puna_core::Batch::<u32, 2>::new(4, [&on_device; 2])?, 1)?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! The host writes a member while its batch can still be used:
//!
//! ```compile_fail,E0502
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let batch = puna_core::Batch::<u32, 2>::new(4, [&on_host; 2])?;
//! let mut lent = on_host.write()?;
//! queue.download_async(&batch);
//! lent[0] = 1;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A batch outlives a member:
//!
//! ```compile_fail,E0505
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let batch = puna_core::Batch::<u32, 2>::new(4, [&on_device; 2])?;
//! drop(on_device);
//! queue.download(&batch)?;
//! # puna_core::Result::<()>::Ok(())
//! ```
//!
//! A view outlives its batch:
//!
//! ```compile_fail,E0716
//! # let queue = puna_host::device()?.queue()?;
//! # let mut on_host = queue.alloc_mapped::<u32, 1>(4)?;
//! # let mut on_device = queue.alloc::<u32, 1>(4)?;
//! let view = puna_core::Batch::<u32, 2>::new(4, [&on_device; 2])?.view();
//! queue.download(view)?;
//! # puna_core::Result::<()>::Ok(())
//! ```

//! Where the prints of kernel code go.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::Write;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use puna_core::internal::Mutex;

use crate::ir::{MOST_PRINTS, Output, Prints};

type CapturedText = Arc<Mutex<String>>;

thread_local! {
    /// The captures that are alive on this thread, oldest first.
    static CAPTURES: RefCell<Vec<CapturedText>> = const { RefCell::new(Vec::new()) };
    /// The printer of the launch whose items this thread is running.
    static RUNNING: RefCell<Option<Arc<PrintSink>>> = const { RefCell::new(None) };
}

/// While it lives, it takes what the kernels that this thread launches print, in place of the standard streams.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn show(i: Item, energy: In<f32>) {
///     if energy[i] < 0.0 {
///         println!("item {} has {:.2} GeV", i.index(), energy[i]);
///     }
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let capture = puna::PrintCapture::start();
/// queue.launch(3, show(&queue.upload(&[1.0, -0.25, 2.0])?))?;
/// queue.wait()?;
/// assert_eq!(capture.take(), "item 1 has -0.25 GeV\n");
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
#[must_use = "it captures only while it lives"]
pub struct PrintCapture {
    text: CapturedText,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl PrintCapture {
    /// Starts capturing. Of several captures, the newest gets the text.
    pub fn start() -> Self {
        let text = CapturedText::default();
        _ = CAPTURES.try_with(|captures| captures.borrow_mut().push(text.clone()));
        Self { text, stays_on_its_thread: PhantomData }
    }

    /// What has been printed since the last call. A launch's text is all there once a wait for it has returned.
    pub fn take(&self) -> String {
        std::mem::take(&mut self.text.lock())
    }
}

impl Drop for PrintCapture {
    fn drop(&mut self) {
        let is_other = |text: &CapturedText| !Arc::ptr_eq(text, &self.text);
        _ = CAPTURES.try_with(|captures| captures.borrow_mut().retain(is_other));
    }
}

/// Takes the prints of one launch.
#[derive(Debug)]
pub(crate) struct PrintSink {
    kernel: &'static str,
    capture: Option<CapturedText>,
    count: AtomicU64,
}

impl PrintSink {
    /// For a launch by this thread.
    #[cold]
    pub fn new(kernel: &'static str) -> Arc<Self> {
        let capture = CAPTURES.try_with(|captures| captures.borrow().last().cloned());
        Arc::new(Self { kernel, capture: capture.ok().flatten(), count: AtomicU64::new(0) })
    }

    /// Runs items on the CPU, whose prints come here at once.
    pub fn serve<T>(self: &Arc<Self>, items: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<PrintSink>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                _ = RUNNING.try_with(|running| running.replace(self.0.take()));
            }
        }
        let _outer =
            Restore(RUNNING.try_with(|running| running.replace(Some(self.clone()))).ok().flatten());
        items()
    }

    /// Prints what a driver's device has left in a launch's instance of the global that `prints` describes.
    pub fn print_rows(&self, prints: &Prints, global: &[u64]) {
        let [low, high]: [u32; 2] = bytemuck::cast(global[0]);
        let count = u64::from(high) << 32 | u64::from(low);
        self.count.store(count, Ordering::Relaxed);
        for (row, _) in global[1..].chunks(prints.row_length()).zip(0..count) {
            if let Some((wording, output)) = prints.sites.get(row[0] as usize) {
                self.write(*output, &wording.text(&row[1..]));
            }
        }
        self.finish();
    }

    /// Says how many prints were dropped, if any were.
    pub fn finish(&self) {
        let dropped = self.count.load(Ordering::Relaxed).saturating_sub(MOST_PRINTS as u64);
        if dropped > 0 {
            let (kernel, lines) = (self.kernel, if dropped == 1 { "line" } else { "lines" });
            let notice = format!(
                "puna: dropped {dropped} {lines} of kernel `{kernel}` after the first {MOST_PRINTS}\n"
            );
            self.write(Output::Error, &notice);
        }
    }

    /// `print!` would panic on a closed pipe, and send a test's lines to whichever test started this thread.
    fn write(&self, output: Output, text: &str) {
        match (&self.capture, output) {
            (Some(captured), _) => captured.lock().push_str(text),
            (None, Output::Standard) => _ = std::io::stdout().write_all(text.as_bytes()),
            (None, Output::Error) => _ = std::io::stderr().write_all(text.as_bytes()),
        }
    }
}

#[cold]
#[inline(never)]
pub fn print(output: Output, text: impl Display) {
    print_text(output, &text);
}

fn print_text(output: Output, text: &dyn Display) {
    match (RUNNING.try_with(|running| running.borrow().clone()).ok().flatten(), output) {
        (Some(printer), _) => {
            if printer.count.fetch_add(1, Ordering::Relaxed) < MOST_PRINTS as u64 {
                printer.write(output, &text.to_string());
            }
        }
        // The host has called a `#[func]`.
        (None, Output::Standard) => print!("{text}"),
        (None, Output::Error) => eprint!("{text}"),
    }
}

//! Code that is larger than the limits of rustc and of a thread's stack.

use puna::prelude::*;

use crate::TestResult;

/// Each function adds one to what the next gives.
macro_rules! links {
    ($($name:ident)*, $($next:path)*) => {$(
        #[puna::func]
        pub fn $name(n: u32) -> u32 {
            $next(n) + 1
        }
    )*};
}

/// Each module is a chain of sixteen calls, the last of them into the next module.
macro_rules! chains {
    ($($name:ident)*, $($next:ident)*) => {$(
        mod $name {
            links!(a b c d e f g h i j k l m n o p, b c d e f g h i j k l m n o p super::$next::a);
        }
    )*};
}
chains!(m0 m1 m2 m3 m4 m5 m6 m7 m8 m9, m1 m2 m3 m4 m5 m6 m7 m8 m9 end);

mod end {
    /// Twice the size of the stack on which it is used.
    static TABLE: [u32; 1 << 20] = [5; 1 << 20];

    #[puna::func]
    pub fn a(n: u32) -> u32 {
        TABLE[n as usize]
    }
}

/// rustc instantiates a generic function at most 128 levels deep.
#[puna::kernel]
fn chain(i: Item, position: u32, mut out: Out<u32>) {
    out[i] = m0::a(position);
}

pub fn run(device: Device) -> TestResult {
    let launch = move || -> puna::Result<Vec<u32>> {
        let queue = device.queue()?;
        let mut out = queue.alloc(1)?;
        queue.launch(1, chain((1 << 20) - 1, &mut out))?;
        queue.download(&out)
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(launch)?;
    assert_eq!(thread.join().map_err(|_| "the thread panicked")??, [5 + 160]);
    Ok(())
}

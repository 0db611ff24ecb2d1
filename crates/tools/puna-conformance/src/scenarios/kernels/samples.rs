//! Samples of kernel code that are compiled as plain Rust too, which tells what they must give.

/// Declares a scenario from two blocks of items, of which those after `@func` get `#[func]`. It runs the listed functions, from
/// `i32` to `i32`, on the numbers below 100. No arithmetic in them may overflow, which a debug build refuses.
macro_rules! samples {
    ($scenario:ident: $($sample:ident),*; { $($items:item)* } @func { $($functions:item)* }) => {
        #[allow(clippy::all, reason = "the samples take the long way, to use each construct")]
        mod plain {
            $($items)*
            $($functions)*

            pub fn all(n: i32) -> Vec<(&'static str, i32, i32)> {
                vec![$((stringify!($sample), n, $sample(n))),*]
            }
        }

        #[allow(clippy::all, reason = "the samples take the long way, to use each construct")]
        mod translated {
            $($items)*
            $(#[puna::func] $functions)*

            #[puna::func]
            pub fn all(n: i32) -> [i32; [$(stringify!($sample)),*].len()] {
                [$($sample(n)),*]
            }
        }

        fn $scenario(subject: &crate::kit::Subject) -> crate::kit::Outcome {
            use puna::prelude::*;

            const NAMES: &[&str] = &[$(stringify!($sample)),*];

            #[puna::kernel]
            fn sample(i: Item, mut out: Out<[i32; NAMES.len()]>) {
                out[i] = translated::all(i.index() as i32);
            }

            let queue = subject.queue()?;
            let mut out = queue.alloc(100)?;
            queue.launch(out.extents(), sample(&mut out))?;
            for (n, found) in (0..).zip(queue.download(&out)?) {
                let found = Vec::from_iter(NAMES.iter().zip(found).map(|(&name, value)| (name, n, value)));
                crate::kit::assert_same(&found, &plain::all(n));
            }
            Ok(())
        }
    };
}
pub(super) use samples;

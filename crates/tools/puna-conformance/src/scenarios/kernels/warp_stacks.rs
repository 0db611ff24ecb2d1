//! The stack that warp operations take on the CPU. Only an unoptimised build could keep the copies of each.

use puna::prelude::*;

use crate::kit::{Outcome, Subject, enrol};

enrol![many_scans_of_large_values_fit_the_stack];

macro_rules! scans {
    ($($number:tt)*) => {
        #[puna::kernel]
        fn scan_often(mut frame: Frame1<1024>, mut out: Out<u64>) {
            let mut values = frame.per_item([0u64; 8]);
            $(frame.warps::<2>().scan(&mut values, |_, last| [last[0] + $number; 8]);)*
            frame.for_each(|i| out[i] = values[i][7]);
        }
    };
}

scans!(
    1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34
    35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50
);

fn many_scans_of_large_values_fit_the_stack(subject: &Subject) -> Outcome {
    subject.require(!subject.device().executors().contains(&puna::Executor::Gpu), "the CPU")?;
    let queue = subject.queue()?;
    let mut out = queue.alloc(4)?;
    queue.launch(4, scan_often(&mut out))?;
    assert_eq!(queue.download(&out)?, [0, 1275, 0, 1275]);
    Ok(())
}

use puna::prelude::*;

macro_rules! both {
    ($other:ident) => {
        #[puna::kernel]
        fn clear(mut frame: Frame1<4>, mut $other: Out<u32>, mut out: Out<u32>) {
            frame.for_each(|i| {
                out[i] = 1;
                $other[i] = 2;
            });
        }
    };
}
both!(out);

fn main() {}

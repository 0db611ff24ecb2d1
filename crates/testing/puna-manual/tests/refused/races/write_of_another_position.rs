use puna::prelude::*;

#[puna::kernel]
fn shift(mut frame: Frame1<8>, mut out: Part<u32>) {
    frame.for_range(out.len() - 1, |p| out[p.index() + 1] = 1);
}

#[puna::kernel]
fn smear(mut frame: Frame1<8>, mut slots: puna::SharedSlice<u32>) {
    frame.for_range(slots.len(), |p| slots[p] = slots[0]);
}

fn main() {}

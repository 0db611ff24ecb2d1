use puna::prelude::*;

#[puna::kernel]
fn copy(i: Item, input: In<f32>, mut out: Out<f32>) {
    out[i] = input[i];
}

fn main() -> puna::Result<()> {
    let queue = puna::default_device()?.queue()?;
    let (input, mut out) = (queue.alloc(4)?, queue.alloc(4)?);
    queue.launch([2, 2], copy(&input, &mut out))
}

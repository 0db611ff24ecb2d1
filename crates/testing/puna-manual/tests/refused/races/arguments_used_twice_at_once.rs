use puna::prelude::*;

#[derive(puna::Arguments)]
struct Fields<'a> {
    outs: [Out<'a, f32>; 1],
}

#[puna::kernel]
fn clear(i: Item, mut first: Fields<'_>, mut second: Fields<'_>) {
    first.outs[0][i] = 0.0;
    second.outs[0][i] = 1.0;
}

fn main() -> puna::Result<()> {
    let queue = puna::default_device()?.queue()?;
    let mut numbers: Buffer<f32> = queue.alloc(4)?;
    let fields = FieldsArgs { outs: [&mut numbers] };
    queue.launch(4, clear(fields, fields))
}

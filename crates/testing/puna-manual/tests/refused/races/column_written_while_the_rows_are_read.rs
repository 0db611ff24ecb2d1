use puna::prelude::*;

#[derive(Clone, Copy, puna::Value, puna::Soa)]
struct Hit {
    x: f32,
}

#[puna::kernel]
fn reverse(i: Item, hits: HitTable<'_>, mut x: Out<f32>) {
    x[i] = hits.x[hits.len() - 1 - i.index()];
}

fn main() -> puna::Result<()> {
    let queue = puna::default_device()?.queue()?;
    let mut hits = puna::DeviceSoa::<Hit>::with_capacity(&queue, 4)?;
    queue.launch(4, reverse(&hits, hits.columns_mut().x))
}

use puna::prelude::*;

puna::global! { const GAIN: f32 = 1.0; }

fn main() -> puna::Result<()> {
    let queue = puna::default_device()?.queue()?;
    queue.write_global(&GAIN, 2.0)
}

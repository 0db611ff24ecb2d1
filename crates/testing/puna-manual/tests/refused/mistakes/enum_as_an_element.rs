#[derive(Clone, Copy, puna::Element)]
#[repr(u8)]
enum Mode {
    Fast,
    Exact,
}

fn main() {}

#[derive(Clone, Copy, puna::Value, puna::Soa)]
struct Unnamed(f32, f32);

#[derive(Clone, Copy, puna::Value, puna::Soa)]
struct ScalarAsAField {
    x: f32,
    #[scalars]
    event: u64,
}

#[derive(Clone, Copy, puna::Value, puna::Soa)]
#[scalars(x: u64)]
struct OneNameTwice {
    x: f32,
}

#[derive(Clone, Copy, puna::Value, puna::Soa)]
#[scalars(len: u64)]
struct ScalarNamedAsAMethod {
    x: f32,
}

fn main() {}

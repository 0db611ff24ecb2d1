macro_rules! vector {
    ($layout:meta) => {
        #[derive(Clone, Copy, puna::Element)]
        #[repr(C, $layout)]
        struct Vector<T>(T, T, T);
    };
}
vector!(align(16));

#[derive(Clone, Copy, puna::Element)]
#[r#repr(C, r#align(16))]
struct Raw<T>(T, T, T);

fn main() {}

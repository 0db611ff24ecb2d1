#[derive(Clone, Copy, puna::Value)]
struct Square;

#[puna::func]
trait Shape {
    fn corners(&self) -> u32 {
        0
    }
}

macro_rules! corners {
    ($count:expr) => {
        fn corners(&self) -> u32 {
            $count
        }
    };
}

#[puna::func]
impl Shape for Square {
    corners!(4);
}

#[puna::func]
fn count() -> u32 {
    Square.corners()
}

// The constant is evaluated when a program that calls the method is built. This has it checked sooner.
const _: () = <Square as Shape>::MARKED_WITH_PUNA_FUNC;

fn main() {
    count();
}

//! What the option `fuse` means in plain Rust. Where a kernel has `a * (b) + c`, its plain text has `a * Fused(b) + c`.

#![allow(dead_code, reason = "what is used depends on the seeds")]

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

#[derive(Debug)]
pub struct Fused<T>(pub T);
#[derive(Debug)]
pub struct Product<T>(T, T);

macro_rules! sums {
    ($ty:ty, $operator:ident $method:ident, $update:ident $assign:ident, $signed:path) => {
        impl $operator<$ty> for Product<$ty> {
            type Output = $ty;

            fn $method(self, term: $ty) -> $ty {
                self.0.mul_add(self.1, $signed(term))
            }
        }

        impl $operator<Product<$ty>> for $ty {
            type Output = $ty;

            fn $method(self, Product(first, second): Product<$ty>) -> $ty {
                $signed(first).mul_add(second, self)
            }
        }

        impl $update<Product<$ty>> for $ty {
            fn $assign(&mut self, product: Product<$ty>) {
                *self = self.$method(product);
            }
        }
    };
}

macro_rules! floats {
    ($($ty:ty)*) => {$(
        impl Mul<Fused<$ty>> for $ty {
            type Output = Product<$ty>;

            fn mul(self, Fused(factor): Fused<$ty>) -> Product<$ty> {
                Product(self, factor)
            }
        }
        sums!($ty, Add add, AddAssign add_assign, std::convert::identity);
        sums!($ty, Sub sub, SubAssign sub_assign, Neg::neg);
    )*};
}
floats!(f32 f64);

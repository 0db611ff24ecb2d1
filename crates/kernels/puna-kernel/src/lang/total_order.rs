//! The order in which numbers are sorted: that of `Ord` for integers, and of `total_cmp` for floats.

use super::number::Number;
use crate::func;
use crate::ir::Scalar;

/// How many values of its type come before `number`. So it has no more bits than the type has.
#[func(crate = crate)]
pub fn ordinal<T: Number>(number: T) -> u64 {
    if const { matches!(T::SCALAR, Scalar::F32) } {
        let bits = number.cast::<f32>().to_bits();
        (bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) as u64
    } else if const { matches!(T::SCALAR, Scalar::F64) } {
        let bits = number.cast::<f64>().to_bits();
        bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
    } else {
        (number - T::MIN).cast::<u64>() & last_ordinal::<T>()
    }
}

/// The number that has this [`ordinal`](fn@ordinal).
#[func(crate = crate)]
pub fn from_ordinal<T: Number>(ordinal: u64) -> T {
    if const { matches!(T::SCALAR, Scalar::F32) } {
        let bits = ordinal as u32;
        f32::from_bits(bits ^ ((!bits as i32 >> 31) as u32 | 1 << 31)).cast()
    } else if const { matches!(T::SCALAR, Scalar::F64) } {
        f64::from_bits(ordinal ^ ((!ordinal as i64 >> 63) as u64 | 1 << 63)).cast()
    } else {
        ordinal.cast::<T>() + T::MIN
    }
}

/// The greatest [`ordinal`](fn@ordinal) of a type.
#[func(crate = crate)]
pub fn last_ordinal<T: Number>() -> u64 {
    const { u64::MAX >> (64 - 8 * size_of::<T>()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_rising<T: Number>(numbers: &[T]) {
        let ordinals = Vec::from_iter(numbers.iter().copied().map(ordinal));
        assert!(ordinals.is_sorted_by(|a, b| a < b), "{numbers:?}");
        assert_eq!([ordinals[0], ordinals[numbers.len() - 1]], [0, last_ordinal::<T>()]);
        let restored = Vec::from_iter(ordinals.into_iter().map(from_ordinal::<T>));
        assert_eq!(
            bytemuck::cast_slice::<T, u8>(&restored),
            bytemuck::cast_slice::<T, u8>(numbers)
        );
    }

    #[test]
    fn ordinals_rise_with_their_numbers_and_lead_back_to_them() {
        macro_rules! integers {
            ($($signed:ident $unsigned:ident),*) => {$(
                assert_rising(&[$signed::MIN, -2, -1, 0, 1, $signed::MAX]);
                assert_rising(&[0, 1, $unsigned::MAX / 2, $unsigned::MAX / 2 + 1, $unsigned::MAX]);
            )*};
        }
        integers!(i8 u8, i16 u16, i32 u32, i64 u64, isize usize);
        macro_rules! floats {
            ($($ty:ident),*) => {$(
                let bits = [0, 1, $ty::to_bits(1.5), $ty::INFINITY.to_bits(), $ty::INFINITY.to_bits() + 1, !0 >> 1];
                let positive = bits.map($ty::from_bits);
                assert_rising(&Vec::from_iter(positive.iter().rev().map(|x| -x).chain(positive)));
            )*};
        }
        floats!(f32, f64);
    }
}

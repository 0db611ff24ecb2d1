//! Casts from floats to integers. They give what `as` gives, but LLVM does not vectorise that on x86.

use std::any::Any;

/// An integer to which floats have a quick way.
pub trait Truncated: Sized {
    fn of_f32(value: f32) -> Self;

    fn of_f64(value: f64) -> Self;
}

/// `value as T` if `value` is a float. It takes any type, so that it changes nothing in how types are inferred.
#[inline(always)]
pub fn truncated<T: Truncated, S: 'static>(value: &S) -> Option<T> {
    let value: &dyn Any = value;
    match (value.downcast_ref(), value.downcast_ref()) {
        (Some(&value), _) => Some(T::of_f32(value)),
        (_, Some(&value)) => Some(T::of_f64(value)),
        _ => None,
    }
}

/// For types whose every value the processor's conversion to `$via` gives.
macro_rules! clamped {
    ($via:ident: $($integer:ident)*) => {$(
        impl Truncated for $integer {
            clamped!(of_f32, f32, $via);
            clamped!(of_f64, f64, $via);
        }
    )*};
    ($method:ident, $float:ident, $via:ident) => {
        #[inline(always)]
        fn $method(value: $float) -> Self {
            let (least, beyond) = (Self::MIN as $float, (Self::MAX / 2 + 1) as $float * 2.0);
            let inside = if value > least { value } else { least };
            let inside = if inside < beyond { inside } else { 0.0 };
            // SAFETY: it is a number from the least value to below the greatest plus one.
            let whole = unsafe { inside.to_int_unchecked::<$via>() } as Self;
            if value >= beyond { Self::MAX } else if Self::MIN != 0 && value.is_nan() { 0 } else { whole }
        }
    };
}
clamped!(i32: i8 u8 i16 u16 i32);
clamped!(u32: u32);

/// Few processors convert vectors to 64 bits, so these spare the usual values from the tests for the others.
macro_rules! tested {
    ($($integer:ident)*) => {$(
        impl Truncated for $integer {
            tested!(of_f32, f32);
            tested!(of_f64, f64);
        }
    )*};
    ($method:ident, $float:ident) => {
        #[inline(always)]
        fn $method(value: $float) -> Self {
            let is_usual = if Self::MIN == 0 {
                value.to_bits() < (isize::MAX as $float).to_bits()
            } else {
                value.abs() < isize::MAX as $float
            };
            if is_usual {
                // SAFETY: the limit has rounded up to a power of two at most, and the value is below it.
                unsafe { value.to_int_unchecked::<isize>() as Self }
            } else {
                std::hint::cold_path();
                value as Self
            }
        }
    };
}
tested!(i64 u64 isize usize);

#[cfg(test)]
mod tests {
    use super::truncated;

    #[test]
    fn every_cast_gives_what_as_gives() {
        let powers = (0..66).map(|exponent| 2f64.powi(exponent));
        let near = powers.flat_map(|power| {
            let below = f64::from((power as f32).next_down());
            [
                power,
                power - 0.5,
                power - 1.0,
                power + 0.5,
                power.next_down(),
                power.next_up(),
                below,
            ]
        });
        for value in near.chain([0.0, 0.3, f64::NAN, f64::INFINITY]).flat_map(|each| [each, -each])
        {
            macro_rules! check {
                ($($integer:ident)*) => {$(
                    assert_eq!(truncated(&value), Some(value as $integer), "{value}");
                    assert_eq!(truncated(&(value as f32)), Some(value as f32 as $integer), "{value}");
                )*};
            }
            check!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);
        }
        assert_eq!(truncated::<u8, _>(&300), None);
    }
}
